//! Profiling an unchanged Vulkan program: a launch under the layer for each pass, and one table.

mod gaps;
mod launch;
mod layer;
mod options;
mod outcome;
mod process;
mod series;

use std::collections::{BTreeMap, HashSet};

use gpa_core::Results;
use gpa_report::{MergeError, Merged, Merger};
use launch::Launcher;
use layer::Layer;
pub use options::{Boundary, Error, MAX_FRAMES, MAX_REPEATS, Monitor, Options};
use outcome::{Device, Outcome};

const USED_UP_INPUT: &str = "standard input is a pipe, so what the first launch read of it did not reach the others; redirect it from a file, or use --one-run";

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

/// Starts a program under gpa's Vulkan layer, once for each pass, and merges what it measured.
/// This is `gpa run`.
///
/// The program shares the caller's folder, environment and standard input; if that is a file, it is
/// rewound for each launch. `main` must have called [`supervise_if_asked`](crate::supervise_if_asked).
pub fn profile(options: &Options, monitor: &dyn Monitor) -> Result<Profile, Error> {
    options.check()?;
    let launcher = Launcher { options, monitor, layer: Layer::unpack()? };
    let series = series::run(&launcher)?;
    let (outcomes, devices) = (&series.outcomes, devices(&series.outcomes));
    let failure = outcomes.last().and_then(|last| last.failure.clone());
    let warnings = outcomes.iter().flat_map(|outcome| &outcome.warnings);
    let incomplete = outcomes.iter().flat_map(|outcome| &outcome.incomplete);
    if devices.is_empty() {
        let mut causes: Vec<&str> =
            warnings.chain(incomplete).chain(&failure).map(|s| &**s).collect();
        causes.extend(causes.is_empty().then_some("the frame holds no draw, dispatch or transfer"));
        return Err(Error::NothingMeasured(causes.join("; ")));
    }
    let Merged { mut results, passes_differ, .. } = merge(&devices, options)?;
    // A fault of the layer's explains any gap better. Without rows, there is one launch.
    let is_explained = outcomes.iter().any(|outcome| outcome.has_fault) || results.is_empty();
    let failure = failure.or_else(|| gaps::describe(&devices, options).filter(|_| !is_explained));
    let measured = outcomes.iter().take(1).flat_map(|first| &first.processes);
    results.process = outcome::list(measured.map(|(_, name)| name).collect::<Vec<_>>().into_iter());
    results.warnings.extend(warnings.cloned());
    results.incomplete.extend(incomplete.chain(&failure).cloned());
    if series.has_used_up_input && (passes_differ || !results.incomplete.is_empty()) {
        results.warnings.push(USED_UP_INPUT.into());
    }
    for texts in [&mut results.warnings, &mut results.incomplete] {
        let mut seen = HashSet::new();
        texts.retain(|text| seen.insert(text.clone()));
    }
    Ok(Profile { results, failure })
}

/// Every device that did any work, or else every device, each as the launches saw it.
fn devices(outcomes: &[Outcome]) -> Vec<Vec<&Device>> {
    let mut by_place: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for device in outcomes.iter().flat_map(|outcome| &outcome.devices) {
        by_place.entry(device.place).or_default().push(device);
    }
    let has_rows = |launches: &Vec<&Device>| launches.iter().any(|device| device.has_rows());
    let (used, idle): (Vec<_>, _) = by_place.into_values().partition(has_rows);
    if used.is_empty() { idle } else { used }
}

fn merge(devices: &[Vec<&Device>], options: &Options) -> Result<Merged, MergeError> {
    let mut merger = Merger::new().command_rows(!options.regions_only).ignore_names(true);
    let several_processes = devices.iter().any(|other| other[0].place.0 != devices[0][0].place.0);
    for launches in devices {
        let first = launches[0];
        let passes = merger.add_device(&first.plan);
        if devices.len() > 1 {
            passes.attribute("device", format!("{}: {}", first.number, first.plan.device.name));
        }
        if several_processes {
            passes.attribute("process", &first.process);
        }
        for (&(_, repeat, pass), results) in launches.iter().flat_map(|device| &device.frames) {
            passes.add(pass, repeat, results);
        }
    }
    merger.finish()
}
