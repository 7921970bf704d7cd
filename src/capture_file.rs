//! Opens the capture that a command line names.

use std::{io, path::Path};

use anyhow::Context;
use gpa_report::Capture;

use crate::list;

/// Reads a file, or standard input for `-`, and adds the derived counters.
pub(crate) fn open(path: &Path, definitions: &[String]) -> anyhow::Result<Capture> {
    let mut capture = if path == Path::new("-") {
        Capture::read(io::stdin().lock()).context("cannot read standard input")?
    } else {
        Capture::load(path).with_context(|| format!("cannot read {}", path.display()))?
    };
    for definition in definitions {
        capture
            .derive(definition)
            .with_context(|| format!("cannot derive in {}", path.display()))?;
    }
    Ok(capture)
}

/// The items of `--counters`, or none if it was not given.
pub(crate) fn listed(capture: &Capture, lists: &[String]) -> anyhow::Result<Vec<String>> {
    let in_streams = || capture.streams.iter().flat_map(|series| &series.columns);
    list::items_of_all(lists, |name| {
        capture.results.counter_index(name).is_some()
            || in_streams().any(|(info, _)| info.is_named(name))
    })
}
