//! The values of frames, views, systems and phases, as Bevy's diagnostics.

use std::{collections::HashMap, mem::take};

use bevy::{
    diagnostic::{Diagnostic, DiagnosticMeasurement, DiagnosticPath, DiagnosticsStore},
    platform::time::Instant,
    prelude::*,
};
use gpa_wgpu::{Results, SampleKind};

use crate::Gpa;

pub(crate) struct Measurement {
    path: DiagnosticPath,
    suffix: &'static str,
    value: f64,
}

pub(crate) fn add_to(app: &mut App) {
    app.init_resource::<DiagnosticsStore>().add_systems(PreUpdate, store);
}

/// Batches are left out, since thousands would drown a log. So is a value that is missing.
pub(crate) fn measurements(results: &Results) -> Vec<Measurement> {
    let (mut paths, mut seen) = (HashMap::<_, String>::new(), HashMap::new());
    let mut all = Vec::new();
    for row in results.rows().filter(|row| row.kind() != SampleKind::Draw) {
        let label = Some(printable(row.label()).replace('/', "_")).filter(|it| !it.is_empty());
        let mut path = match row.parent().and_then(|parent| paths.get(&parent.index())) {
            Some(parent) => format!("{parent}/{}", label.as_deref().unwrap_or("_")),
            None => "gpa".to_owned(),
        };
        let count = *seen.entry(path.clone()).and_modify(|count| *count += 1).or_insert(1);
        path.extend((count > 1).then(|| format!(" #{count}")));
        for (counter, value) in results.counters().iter().zip(row.values()) {
            let (suffix, scale) = if counter.unit == "ns" { ("ms", 1e-6) } else { ("", 1.0) };
            all.extend(value.as_f64().map(|value| Measurement {
                path: DiagnosticPath::new(format!("{path}/{}", counter.name)),
                suffix,
                value: value * scale,
            }));
        }
        paths.insert(row.index(), path);
    }
    all
}

/// A name may come from a file, and goes to a terminal or into one line of the overlay.
pub(crate) fn printable(label: &str) -> String {
    gpa_report::escape_controls(label).into_owned()
}

fn store(gpa: Res<Gpa>, mut store: ResMut<DiagnosticsStore>) {
    let measurements = take(&mut *gpa.0.measurements.lock());
    for Measurement { path, suffix, value } in measurements {
        if store.get(&path).is_none() {
            store.add(Diagnostic::new(path.clone()).with_suffix(suffix));
        }
        if let Some(diagnostic) = store.get_mut(&path).filter(|it| it.is_enabled) {
            diagnostic.add_measurement(DiagnosticMeasurement { time: Instant::now(), value });
        }
    }
}
