//! From what devices measured to one table.

use std::{
    collections::{BTreeMap, HashSet},
    fs,
};

use gpa_core::Results;
use gpa_layer::protocol::shader_file;
use gpa_report::{MergeError, Merged, Merger};

use super::{launch::Launcher, outcome::Device, pictures};

/// Every device that did any work, or else every device, each as the launches saw it.
pub(super) fn devices<'a>(all: impl IntoIterator<Item = &'a Device>) -> Vec<Vec<&'a Device>> {
    let mut by_place: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for device in all {
        by_place.entry(device.place).or_default().push(device);
    }
    let has_rows = |launches: &Vec<&Device>| launches.iter().any(|device| device.has_rows());
    let (used, idle): (Vec<_>, _) = by_place.into_values().partition(has_rows);
    if used.is_empty() { idle } else { used }
}

pub(super) fn merge(
    devices: &[Vec<&Device>],
    launcher: &Launcher<'_>,
) -> Result<Merged, MergeError> {
    let options = launcher.options;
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
    let mut merged = merger.finish()?;
    for shader in &mut merged.results.shaders {
        let bytes = fs::read(shader_file(launcher.layer.folder(), shader.hash)).ok();
        shader.code = bytes
            .map(|bytes| bytes.as_chunks().0.iter().copied().map(u32::from_ne_bytes).collect());
    }
    if options.explain {
        gpa_report::set_bounds(&mut merged.results);
        pictures::limit(&mut merged.results);
    }
    Ok(merged)
}

pub(super) fn remove_repeated_texts(results: &mut Results) {
    for texts in [&mut results.warnings, &mut results.incomplete] {
        let mut seen = HashSet::new();
        texts.retain(|text| seen.insert(text.clone()));
    }
}
