//! What a test can ask of the driver.

use std::{
    collections::HashMap,
    ffi::{CStr, c_char},
};

use super::{DRIVER, Driver, catalog};
use crate::types::*;

#[derive(Default)]
pub(super) struct Settings {
    /// For a call: how many succeed before one fails.
    failures: HashMap<String, u64>,
    pub(super) paused: bool,
    pub(super) lost: bool,
    pub(super) manual_time: bool,
    pub(super) one_set: bool,
    pub(super) other_process: bool,
    /// The weight of the flag that the next query's report has set.
    pub(super) flag: u64,
}

impl Settings {
    pub(super) fn failure(&mut self, call: &str) -> Option<u32> {
        let before = self.failures.get_mut(call)?;
        if *before > 0 {
            *before -= 1;
            return None;
        }
        self.failures.remove(call).map(|_| ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY)
    }
}

/// # Safety
/// `command` is a C string.
#[unsafe(no_mangle)]
unsafe extern "C" fn gpaTestControl(command: *const c_char) -> u64 {
    // SAFETY: as the caller promises.
    let command = unsafe { CStr::from_ptr(command) }.to_string_lossy();
    let number = |word: &str| word.parse::<u64>().expect("a number");
    let driver = &mut *DRIVER.lock();
    let settings = &mut driver.settings;
    match command.split(' ').collect::<Vec<_>>()[..] {
        ["reset"] => *driver = Driver { handles: driver.handles, ..Driver::new() },
        ["load", ..] => driver.groups = catalog::load(&command["load ".len()..]),
        ["api", minor] => driver.api_version = 0x1_0000 + number(minor) as u32,
        ["clock", ticks] => driver.ticks = number(ticks),
        // The call fails once, after it has succeeded so many more times.
        ["fail", call, "after", count] => settings.failures.extend([(call.into(), number(count))]),
        ["flag", name] => settings.flag = catalog::weight(name),
        ["pause"] => settings.paused = true,
        ["resume"] => settings.paused = false,
        ["lose-device"] => {
            settings.lost = true;
            driver.engines.values_mut().for_each(|engine| engine.pending.clear());
        }
        // A root device answers with a single set, as without implicit scaling.
        ["one-set"] => settings.one_set = true,
        // Another process has the kernel's counter stream open.
        ["other-process"] => settings.other_process = true,
        // Streams report only on `tick`, not by the CPU's clock.
        ["manual-time"] => settings.manual_time = true,
        ["tick", periods] => driver.tick(number(periods), None),
        ["tick", periods, "tile", tile] => {
            driver.tick(number(periods), Some(number(tile) as usize))
        }
        ["calls", call] => return driver.calls.get(call).copied().unwrap_or(0),
        ["failures-left"] => return settings.failures.len() as u64,
        ["pools"] => return driver.pools.len() as u64,
        ["violations"] => return std::mem::take(&mut driver.violations),
        ["objects"] => {
            let Driver { contexts, memory, event_pools, lists, pools, streamers, .. } = driver;
            let active = driver.active.values().map(Vec::len).sum();
            let alive = [contexts.len(), memory.len(), event_pools.len(), lists.len(), active];
            return (alive.iter().sum::<usize>() + pools.len() + streamers.len()) as u64;
        }
        _ => panic!("the test driver has no command {command:?}"),
    }
    0
}
