//! The passes of a group add to the same queries, so they must have used them alike.

use std::collections::HashMap;

use super::layout::{Layout, RowChain};
use crate::{Missing, MissingKind, backend::unmeasurable};

/// Makes the samples missing that used other queries in `theirs`, or all if that pass failed.
pub(crate) fn mark_group_differences(
    ours: &mut Layout<'_>,
    theirs: &Layout<'_>,
    failure: Option<String>,
) {
    let missing = match &failure {
        Some(failure) => Missing::new(MissingKind::DriverError, failure.as_str()),
        None => Missing::new(
            MissingKind::NotRecorded,
            "the passes of its group did not record the same segments for it",
        ),
    };
    let theirs = signatures(theirs);
    let differing = signatures(ours).into_iter();
    let differing =
        differing.filter(|(id, ours)| failure.is_some() || theirs.get(id) != Some(ours));
    ours.mark_missing(differing.map(|(id, _)| (id, missing.clone())));
}

/// Makes the samples missing whose query served twice.
pub(crate) fn mark_shared_queries(layout: &mut Layout<'_>) {
    let mut users: HashMap<u32, Vec<RowChain>> = HashMap::new();
    for (query, row_chain) in uses(layout) {
        users.entry(query).or_default().push(row_chain);
    }
    let missing = unmeasurable("a pass group cannot tell it from identical work in the same frame");
    let shared = users.into_values().filter(|users| users.len() > 1).flatten();
    layout.unmeasured.extend(shared.map(|row_chain| (row_chain, missing.clone())));
}

/// For each sample, a digest of the queries that its own segments used, in order.
fn signatures(layout: &Layout<'_>) -> HashMap<u32, u64> {
    let mut digests = vec![0u64; layout.rows.len()];
    for (query, row_chain) in uses(layout) {
        if let Some(digest) = digests.get_mut(row_chain.row as usize) {
            let mixed = digest.rotate_left(29) ^ (u64::from(query) + 1);
            *digest = mixed.wrapping_mul(0x9E37_79B9_7F4A_7C15);
        }
    }
    layout.rows.ids().zip(digests).collect()
}

/// Each segment's query and rows, in execution order.
fn uses<'a>(layout: &'a Layout<'_>) -> impl Iterator<Item = (u32, RowChain)> + 'a {
    layout.ranges.iter().flat_map(|range| {
        let execution = &layout.executions[range.execution];
        range
            .segments
            .iter()
            .map(|s| (s.begin, execution.row_chain(s.record, s.measuring_ancestor)))
    })
}
