//! The driver's state, and the wrapper around every entry point.
#![allow(non_snake_case)]

/// Defines entry points. Each body gets the locked state, and may be made to fail instead.
macro_rules! entries {
    ($(fn $name:ident($driver:ident $(, $argument:ident: $type:ty)*) $body:block)*) => {$(
        pub(super) extern "C" fn $name($($argument: $type),*) -> u32 {
            super::enter(stringify!($name), |$driver| $body)
        }
    )*};
}

pub(crate) mod catalog;
mod commands;
mod control;
mod devices;
mod engine;
mod objects;
mod queries;
mod raw_data;
mod streams;
mod tables;

use std::{
    collections::{HashMap, VecDeque},
    sync::LazyLock,
};

use catalog::{Group, Report};
use engine::{Command, Engine};
use parking_lot::Mutex;

use crate::types::*;

type Handle = usize;
type Outcome<T = ()> = Result<T, u32>;

static DRIVER: LazyLock<Mutex<Driver>> = LazyLock::new(|| Mutex::new(Driver::new()));

#[derive(Default)]
struct Driver {
    groups: Vec<Group>,
    api_version: u32,
    handles: Handle,
    contexts: HashMap<Handle, ()>,
    memory: HashMap<Handle, Vec<u64>>,
    event_pools: HashMap<Handle, ze_event_pool_desc_t>,
    events: HashMap<Handle, objects::Event>,
    lists: HashMap<Handle, commands::List>,
    /// For each queue and each immediate list.
    engines: HashMap<Handle, Engine>,
    pools: HashMap<Handle, queries::Pool>,
    queries: HashMap<Handle, queries::Query>,
    streamers: HashMap<Handle, streams::Streamer>,
    /// The active groups of each tile, or device without tiles.
    active: HashMap<usize, Vec<usize>>,
    /// The timestamp counter.
    ticks: u64,
    settings: control::Settings,
    calls: HashMap<&'static str, u64>,
    violations: u64,
}

impl Driver {
    fn new() -> Self {
        Self { groups: catalog::small(), api_version: 0x1_0004, ..Self::default() }
    }

    /// Handles are never used again, so a stale one is always noticed.
    fn handle(&mut self) -> Handle {
        self.handles += 1;
        0x1000_0000 + self.handles * 16
    }

    fn require(&mut self, holds: bool, rule: &str) -> Outcome {
        if holds {
            return Ok(());
        }
        eprintln!("test driver: {rule}");
        self.violations += 1;
        Err(ZE_RESULT_ERROR_INVALID_ARGUMENT)
    }

    /// Whether a command that has been submitted and has not run refers to the object.
    fn is_busy(&self, object: Handle) -> bool {
        let mut waiting = self.engines.values().flat_map(|engine| &engine.pending);
        waiting.any(|command| command.object() == object)
    }
}

fn enter(call: &'static str, body: impl FnOnce(&mut Driver) -> Outcome) -> u32 {
    let mut driver = DRIVER.lock();
    *driver.calls.entry(call).or_default() += 1;
    if let Some(code) = driver.settings.failure(call) {
        // The API does not promise that the earlier groups outlast an activation that fails.
        if call == "zetContextActivateMetricGroups" {
            driver.active.clear();
        }
        return code;
    }
    let result = body(&mut driver).err().unwrap_or(ZE_RESULT_SUCCESS);
    if result == STALE {
        let _ = driver.require(false, &format!("{call} got a handle that is not alive"));
    }
    result
}

/// What a call answers to a handle that it does not know.
const STALE: u32 = ZE_RESULT_ERROR_INVALID_NULL_HANDLE;

/// An array that the caller passes beside its length.
#[repr(transparent)]
struct Array<T>(*mut T);

impl<T: Copy> Array<T> {
    fn read(&self, length: usize) -> Vec<T> {
        // SAFETY: the API promises that the array is as long as its count.
        (0..length).map(|at| unsafe { self.0.add(at).read_unaligned() }).collect()
    }

    /// Answers a call that is asked for a count when `room` is 0, and else for that many items.
    fn offer(&self, room: usize, items: &[T]) -> usize {
        if room == 0 || self.0.is_null() {
            return items.len();
        }
        let count = room.min(items.len());
        // SAFETY: the API promises that the array has `room` entries.
        unsafe { self.0.cast::<u8>().copy_from(items.as_ptr().cast(), size_of::<T>() * count) };
        count
    }

    fn list(&self, count: &mut u32, items: &[T]) -> Outcome {
        *count = self.offer(*count as usize, items) as u32;
        Ok(())
    }
}

fn text(words: &str) -> [u8; 256] {
    std::array::from_fn(|at| words.as_bytes().get(at).copied().unwrap_or(0))
}

type Pending = VecDeque<Command>;
