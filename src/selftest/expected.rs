//! What each counter must say of the work.

use std::time::Duration;

use gpa_core::{Catalog, Results, Row};

use super::work::{ALL, Amounts};

type Amount = fn(&Amounts) -> u64;

const TIMES: [&str; 3] = ["GPUTime", "ExecutionDuration", "IsolatedTime"];

/// A name, its value, and how many times that a driver may rightly count.
#[rustfmt::skip]
const COUNTS: &[(&str, Amount, u64)] = &[
    ("IAVertices", |work| 3 * work.triangles, 1),
    ("IAPrimitives", |work| work.triangles, 1),
    // A tile-based GPU shades positions once more, to sort the triangles.
    ("VSInvocations", |work| 3 * work.triangles, 2),
    ("CInvocations", |work| work.triangles, 1),
    ("HSInvocations", |_| 0, 1),
    ("DSInvocations", |_| 0, 1),
    ("GSInvocations", |_| 0, 1),
    // Helper invocations may be counted.
    ("PSInvocations", |work| work.pixels, 2),
    ("CSInvocations", Amounts::invocations, 1),
    ("SamplesPassed", |work| work.pixels, 1),
    ("AnySamplesPassed", |work| work.pixels.min(1), 1),
    // AMD
    ("VSVerticesIn", |work| 3 * work.triangles, 1),
    ("VsGsVerticesIn", |work| 3 * work.triangles, 1),
    ("PrimitivesIn", |work| work.triangles, 1),
    ("PSPixelsOut", |work| work.pixels, 1),
    ("CSThreadGroupsLaunched", |work| work.workgroups, 1),
    ("CSThreadsLaunched", Amounts::invocations, 1),
    // Intel, in Mesa's words
    ("Rasterized Pixels", |work| work.pixels, 1),
    ("Samples Written", |work| work.pixels, 1),
    // NVIDIA
    ("sm__threads_launched_shader_vs.sum", |work| 3 * work.triangles, 1),
    ("sm__ctas_launched.sum", |work| work.workgroups, 1),
];

/// Those that the device offers.
pub(super) fn counters(catalog: &Catalog) -> Vec<&'static str> {
    let is_offered =
        |name: &&str| catalog.find(name).is_some_and(|id| catalog.unavailable(id).is_none());
    TIMES.into_iter().chain(COUNTS.iter().map(|count| count.0)).filter(is_offered).collect()
}

pub(super) enum Verdict {
    /// All of its values that are not missing are right.
    Right,
    /// No command has a value, for this reason.
    Missing(String),
    Wrong(Vec<String>),
}

/// All passes took `elapsed` by the CPU's clock.
pub(super) fn judge(results: &Results, counter: &str, elapsed: Duration) -> Verdict {
    let value = |row: &Row<'_>| row.value(counter)?.as_f64();
    let mut wrong = Vec::new();
    for row in results.rows() {
        let Some(found) = value(&row) else { continue };
        let inside = |one: &Row<'_>| one.parent().is_some_and(|up| up.index() == row.index());
        let (least, most) = match COUNTS.iter().find(|count| count.0 == counter) {
            Some(&(_, amount, times)) => {
                let own = amount(&Amounts::of_sample(row.id()));
                (own as f64, (own * times) as f64)
            }
            // Each value is rounded, and only these times add up.
            None if counter == TIMES[0] && row.parent().is_none() => {
                let parts = results.rows().filter(inside).filter_map(|one| value(&one));
                (parts.map(|time| time - 1.0).sum::<f64>().max(1.0), elapsed.as_nanos() as f64)
            }
            None => (0.0, elapsed.as_nanos() as f64),
        };
        if !(least..=most).contains(&found) {
            let range =
                if least == most { format!("{least}") } else { format!("{least} to {most}") };
            wrong.push(format!("{} has {found}, and not {range}", row.label()));
        }
    }
    let commands = (0..ALL.len() as u32).filter_map(|id| results.sample(id)?.value(counter));
    let reasons: Option<Vec<_>> =
        commands.map(|value| Some(value.missing()?.to_string())).collect();
    match reasons {
        _ if !wrong.is_empty() => Verdict::Wrong(wrong),
        Some(reasons) => Verdict::Missing(reasons.into_iter().next().unwrap_or_default()),
        None => Verdict::Right,
    }
}
