//! The counts of rows that a pass has no partner for, where they are known all the same.

use gpa_core::{CounterInfo, Results, Row, SampleKind, Value};
use gpa_counters::standard::CS_INVOCATIONS;

use super::align::Alignment;

/// Whether commands of this kind do none of the work that a standard counter counts.
fn does_none(kind: SampleKind, counter: &CounterInfo) -> bool {
    match kind {
        SampleKind::Transfer => true,
        SampleKind::Dispatch => !counter.is_named(CS_INVOCATIONS),
        SampleKind::Draw => counter.is_named(CS_INVOCATIONS),
        _ => false,
    }
}

/// A copy has no vertices, and a parent has those of its children. `values` has one for each of
/// `rows`, taken from `pass`.
pub(super) fn fill_known_counts(
    [rows, pass]: [&Results; 2],
    alignment: &Alignment,
    counter: &CounterInfo,
    values: &mut [Value],
) {
    let is_count = counter.additive && ["Geometry", "Shaders", "Pixels"].contains(&&*counter.group);
    if !is_count || alignment.rows.iter().all(Option::is_some) {
        return;
    }
    // Vulkan lets a driver count the shaders with which it copies. This pass shows if it does.
    let count = |row: Row<'_>| row.value(&counter.name)?.as_u64();
    let counted = pass.rows().filter(|&row| count(row).is_some_and(|count| count > 0));
    let counted: std::collections::HashSet<_> = counted.map(|row| row.kind()).collect();

    let mut of_children = vec![Some(0u64); rows.len()];
    for row in rows.rows().rev() {
        let (index, kind) = (row.index(), row.kind());
        if alignment.rows[index].is_none() {
            let known = match kind {
                // A parent that lacks a value of its own pass holds work that has no row.
                SampleKind::RenderPass | SampleKind::Region => of_children[index]
                    .filter(|_| row.values().all(|value| value.missing().is_none())),
                _ => (does_none(kind, counter) && !counted.contains(&kind)).then_some(0),
            };
            known.inspect(|&count| values[index] = Value::U64(count));
        }
        if let Some(parent) = row.parent().map(|parent| parent.index()) {
            let both = of_children[parent].zip(values[index].as_u64());
            of_children[parent] = both.map(|(sum, count)| sum.saturating_add(count));
        }
    }
}
