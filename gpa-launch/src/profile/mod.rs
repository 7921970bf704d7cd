//! Profiling an unchanged Vulkan program: its launches under the layer, and one table.

mod diagnosis;
mod gaps;
mod launch;
mod layer;
mod monitor;
mod options;
mod outcome;
mod parts;
mod pictures;
mod process;
mod progress;
mod series;
mod table;
mod timeline;
mod triggered;

use gpa_core::Results;
use gpa_report::Merged;
use launch::Launcher;
use layer::Layer;
pub use monitor::{Captured, Monitor};
pub use options::{Boundary, Error, MAX_FRAMES, MAX_REPEATS, Options};

const USED_UP_INPUT: &str = "standard input is a pipe, so what the first launch read of it did not reach the others; redirect it from a file, or leave out --relaunch";

/// What [`profile`] measured.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Profile {
    /// A row for each command, render pass and label.
    pub results: Results,
    /// Why the table lacks frames or passes that were asked for, as after a crash or an interruption.
    /// [`Results::incomplete`] has this and every other reason to doubt that it is whole.
    pub failure: Option<String>,
}

/// Starts a program under gpa's Vulkan layer, and gives what it measured. This is `gpa run`.
///
/// The program shares the caller's folder, environment and standard input; if that is a file, it is
/// rewound for each launch. `main` must have called [`supervise_if_asked`](crate::supervise_if_asked).
pub fn profile(options: &Options, monitor: &dyn Monitor) -> Result<Profile, Error> {
    options.check()?;
    let launcher = Launcher { options, monitor, layer: Layer::unpack()? };
    crate::system::loader::obstacle().into_iter().for_each(|text| monitor.note(text));
    if options.is_triggered() {
        return Ok(Profile { results: triggered::run(&launcher)?, failure: None });
    }
    let series = series::run(&launcher)?;
    let outcomes = &series.outcomes;
    let devices = table::devices(outcomes.iter().flat_map(|outcome| &outcome.devices));
    let failure = outcomes.last().and_then(|last| last.failure.clone());
    let warnings = outcomes.iter().flat_map(|outcome| &outcome.warnings);
    let incomplete = outcomes.iter().flat_map(|outcome| &outcome.incomplete);
    if devices.is_empty() {
        let mut causes: Vec<&str> =
            warnings.chain(incomplete).chain(&failure).map(|s| &**s).collect();
        causes.extend(causes.is_empty().then_some("the frame holds no draw, dispatch or transfer"));
        return Err(Error::NothingMeasured(causes.join("; ")));
    }
    let Merged { mut results, passes_differ, .. } = table::merge(&devices, &launcher)?;
    // A fault of the layer's explains any gap better. Without rows, there is one launch.
    let is_explained = outcomes.iter().any(|outcome| outcome.has_fault) || results.is_empty();
    let failure = failure.or_else(|| gaps::describe(&devices, options).filter(|_| !is_explained));
    let measured = outcomes.iter().take(1).flat_map(|first| &first.processes);
    results.process =
        diagnosis::list(measured.map(|(_, name)| name).collect::<Vec<_>>().into_iter());
    results.warnings.extend(warnings.cloned());
    results.incomplete.extend(incomplete.chain(&failure).cloned());
    if series.has_used_up_input && (passes_differ || !results.incomplete.is_empty()) {
        results.warnings.push(USED_UP_INPUT.into());
    }
    table::remove_repeated_texts(&mut results);
    Ok(Profile { results, failure })
}
