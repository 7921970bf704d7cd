//! The counters that place work in time, which a replay spoils by holding up the program.

use gpa_core::{CounterInfo, Results};
use gpa_counters::standard::{EXECUTION_END, EXECUTION_START};

use super::outcome::Device;

pub(super) const WHY_AGAIN: &str = "starting it again for ExecutionStart and ExecutionEnd, because replay held up the program between submissions";

/// Whether a counter is a point in time, counted from the first timestamp of its table.
pub(super) fn is_point_in_time(counter: &CounterInfo) -> bool {
    counter.is_named(EXECUTION_START) || counter.is_named(EXECUTION_END)
}

fn keep(results: &mut Results, is_kept: impl Fn(&CounterInfo) -> bool) {
    let kept = results.counters().iter().filter(|counter| is_kept(counter));
    results.keep_columns(&kept.map(|counter| counter.name.clone()).collect::<Vec<_>>());
}

/// Leaves these counters to the `later` launch wherever it has them, and all others to the replay.
pub(super) fn replace(replayed: &mut [Device], later: &mut [Device]) {
    for device in later {
        let mut same = replayed.iter_mut().find(|other| other.place == device.place);
        for (&(frame, repeat, _), results) in &mut device.frames {
            keep(results, is_point_in_time);
            if let Some(stalled) =
                same.as_mut().and_then(|same| same.frames.get_mut(&(frame, repeat, 0)))
            {
                keep(stalled, |counter| results.column(&counter.name).is_none());
            }
        }
    }
}
