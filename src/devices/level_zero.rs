//! The machine's Level Zero devices, and their tiles.

use std::{
    process::Command,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

use gpa_core::{Error, Stream, StreamDesc};
use gpa_level_zero::Adapter;

use super::{Device, Listing, listing, usable};

/// Without this in its environment when it starts, a driver offers no metrics.
const ENABLE_METRICS: &str = "ZET_ENABLE_METRICS";

static SET_HERE: AtomicBool = AtomicBool::new(false);

/// Asks for metrics, unless the user has said whether to.
///
/// # Safety
/// The process has no other thread yet.
pub(crate) unsafe fn enable_metrics() {
    if std::env::var_os(ENABLE_METRICS).is_none() {
        SET_HERE.store(true, Relaxed);
        // SAFETY: no other thread can be reading the environment.
        unsafe { std::env::set_var(ENABLE_METRICS, "1") };
    }
}

/// Undoes that for a program, whose own driver might not start with it.
pub(crate) fn restore_environment(program: &mut Command) {
    if SET_HERE.load(Relaxed) {
        program.env_remove(ENABLE_METRICS);
    }
}

pub(super) fn list() -> Listing {
    listing(gpa_level_zero::adapters(), describe)
}

fn describe(adapter: Adapter) -> Result<Device, Error> {
    let mut notes = vec![match (adapter.why_no_hardware_counters(), adapter.stream_catalog()) {
        (Some(why), _) => format!("no hardware counters: {why}"),
        (None, Err(why)) => why.to_string(),
        (None, Ok(streams)) => {
            let streamed = streams.counters().filter(|&(id, _)| streams.unavailable(id).is_none());
            format!("streams: {} counters", streamed.count())
        }
    }];
    // A driver may list its metrics to a user who cannot read them.
    if adapter.why_no_hardware_counters().is_none() {
        notes.extend(gpa_core::backend::intel::missing_permission());
    }
    if let tiles @ 1.. = adapter.tile_count() {
        notes.push(format!("{tiles} tiles: a counter's value on the first is tile0.NAME"));
    }
    Ok(Device { info: adapter.info().clone(), catalog: adapter.catalog().clone(), notes })
}

/// Opens a stream on the device at this position among the usable ones.
pub(crate) fn stream(position: usize, desc: &StreamDesc) -> Result<Stream, Error> {
    usable(gpa_level_zero::adapters(), position)?.open()?.stream(desc)
}
