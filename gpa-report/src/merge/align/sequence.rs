//! Which items of two sequences are surely the same. Items with one key look alike.

use std::{collections::HashMap, ops::Range};

use crate::subsequence::common_subsequence;

/// Positions in our sequence and in theirs.
type Pairs = Vec<(usize, usize)>;

/// A key that each side has once is paired wherever it stands. Look-alikes are paired in order,
/// unless they could be paired another way or something has moved past one of them.
pub(super) fn sure_pairs(ours: &[u64], theirs: &[u64]) -> Pairs {
    if ours == theirs {
        return (0..ours.len()).zip(0..).collect();
    }
    let mut pairs = common_subsequence(ours.iter().copied(), theirs.iter().copied());
    let in_place: Pairs =
        (0..ours.len()).zip(0..theirs.len()).filter(|&(a, b)| ours[a] == theirs[b]).collect();
    // If items were only replaced, their positions settle which is which.
    let is_settled = if ours.len() == theirs.len() && in_place.len() >= pairs.len() {
        pairs = in_place;
        vec![true; pairs.len()]
    } else {
        settled(ours, theirs, &pairs)
    };
    let mut keys = tally(ours, theirs, &pairs);
    mark_reordered(&mut keys, pairs.iter().map(|&(a, _)| ours[a]));
    let look_alikes = pairs.iter().zip(is_settled).filter(|&(&(a, _), is_settled)| {
        is_settled && keys[&ours[a]].counts != [1, 1] && !keys[&ours[a]].is_reordered
    });
    let unique = ours.iter().enumerate().filter(|(_, key)| keys[*key].counts == [1, 1]);
    let unique = unique.map(|(at, key)| (at, keys[key].last_of_theirs));
    look_alikes.map(|(&pair, _)| pair).chain(unique).collect()
}

/// Per pair, whether it has only one place on each side: the earliest fit is also the latest.
fn settled(ours: &[u64], theirs: &[u64], pairs: &Pairs) -> Vec<bool> {
    let common: Vec<u64> = pairs.iter().map(|&(a, _)| ours[a]).collect();
    let mut is_settled = vec![true; common.len()];
    for side in [ours, theirs] {
        let (mut forwards, mut backwards) = (0..side.len(), (0..side.len()).rev());
        let earliest =
            Vec::from_iter(common.iter().map(|&key| forwards.find(|&at| side[at] == key)));
        for (pair, &key) in common.iter().enumerate().rev() {
            is_settled[pair] &= backwards.find(|&at| side[at] == key) == earliest[pair];
        }
    }
    is_settled
}

#[derive(Default)]
struct Key {
    /// How often each side has it.
    counts: [usize; 2],
    last_of_theirs: usize,
    /// Whether each side has it outside the pairs.
    is_left_over: [bool; 2],
    /// The pairs that lie between those places.
    span: Option<Range<usize>>,
    is_reordered: bool,
}

fn tally(ours: &[u64], theirs: &[u64], pairs: &Pairs) -> HashMap<u64, Key> {
    let mut keys: HashMap<u64, Key> = HashMap::new();
    for (side, items) in [ours, theirs].into_iter().enumerate() {
        let mut passed = 0;
        for (at, &item) in items.iter().enumerate() {
            let key = keys.entry(item).or_default();
            key.counts[side] += 1;
            key.last_of_theirs = at;
            if pairs.get(passed).is_some_and(|&(a, b)| [a, b][side] == at) {
                passed += 1;
            } else {
                key.is_left_over[side] = true;
                let span = key.span.get_or_insert(passed..passed);
                *span = span.start.min(passed)..span.end.max(passed);
            }
        }
    }
    keys
}

/// A key that is left over on both sides has moved. Marks it, and the `common` keys that it passed.
fn mark_reordered(keys: &mut HashMap<u64, Key>, common: impl ExactSizeIterator<Item = u64>) {
    // Per pair, the end of the longest move that starts there.
    let mut ends = vec![0; common.len() + 1];
    for key in keys.values_mut().filter(|key| key.is_left_over == [true, true]) {
        key.is_reordered = true;
        key.span.iter().for_each(|span| ends[span.start] = ends[span.start].max(span.end));
    }
    let mut end = 0;
    for (pair, item) in common.enumerate() {
        end = ends[pair].max(end);
        keys.entry(item).or_default().is_reordered |= pair < end;
    }
}
