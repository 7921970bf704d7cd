//! The machine's Level Zero devices, and their tiles.

use std::{env, ffi::OsString, process::Command, sync::OnceLock};

use gpa_core::{Error, Stream, StreamDesc};
use gpa_level_zero::Adapter;

use super::{Device, Listing, listing, usable};

/// Without this in its environment when it starts, a driver offers no metrics.
const ENABLE_METRICS: &str = "ZET_ENABLE_METRICS";

/// What the variable held before it was changed here.
static ORIGINAL: OnceLock<Option<OsString>> = OnceLock::new();

/// Asks for metrics unless the user has said not to. Without their libraries it asks for none,
/// whatever the user has said, since Intel's driver would not start.
///
/// # Safety
/// The process has no other thread yet.
pub(crate) unsafe fn enable_metrics() {
    let original = ORIGINAL.get_or_init(|| env::var_os(ENABLE_METRICS));
    if original.as_ref().is_none_or(|value| value == "1") {
        let value = if gpa_level_zero::has_metrics_libraries() { "1" } else { "0" };
        // SAFETY: no other thread can be reading the environment; loading those libraries starts none.
        unsafe { env::set_var(ENABLE_METRICS, value) };
    }
}

/// Undoes that for a program, whose own driver might not start with it.
pub(crate) fn restore_environment(program: &mut Command) {
    match ORIGINAL.get() {
        Some(Some(value)) => _ = program.env(ENABLE_METRICS, value),
        Some(None) => _ = program.env_remove(ENABLE_METRICS),
        None => {}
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
        notes.extend(gpa_intel::missing_permission());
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
