//! Finds rises that may come from pairing the wrong look-alikes.
//!
//! Draws of 1 and 50 vertices become one of 49: either grew, or the other shrank. Pairing cannot
//! always tell, so the gate asks whether every new look-alike can have an old one of its own that
//! cost as much. That holds after any removal, shrinking and reordering, and never after rises alone.

use std::collections::{HashMap, HashSet};

use gpa_core::{Column, Value};

use super::{
    counters::Compared,
    delta::Delta,
    pairing::{RowMatch, Side},
};
use crate::work::{Work, hash};
use crate::{numbers::order, tree::parent_index};

/// The rows of a pair of frames, in sets that could be taken for each other.
pub(super) struct LookAlikes<'a> {
    matches: &'a [RowMatch],
    /// For the old and the new frame, each row's set.
    sets: [HashMap<usize, u64>; 2],
}

impl<'a> LookAlikes<'a> {
    /// `matches` has each row before those inside it.
    pub(super) fn new(sides: [&Side<'_>; 2], matches: &'a [RowMatch]) -> Self {
        let command = |side: usize, at: usize| {
            let target = sides[side].results.row(at).and_then(|row| Work::of(row).target);
            hash((sides[side].signatures[at].identity, target))
        };
        let mut sets: [HashMap<usize, u64>; 2] = Default::default();
        let mut commands: HashMap<u64, [u64; 2]> = HashMap::new();
        for (side, at) in matches.iter().flat_map(|&matched| rows_of(matched)) {
            let parent = sides[side].results.row(at).and_then(parent_index);
            let around = parent.and_then(|parent| sets[side].get(&parent));
            let set = hash((around, sides[side].signatures[at].family));
            sets[side].insert(at, set);
            let sum = &mut commands.entry(set).or_default()[side];
            *sum = sum.wrapping_add(command(side, at));
        }
        // Where a set has the same commands in both frames, none was removed or resized, and so
        // their arguments tell them apart.
        for (side, sets) in sets.iter_mut().enumerate() {
            for (&at, set) in sets {
                if commands.get(set).is_some_and(|[old, new]| old == new) {
                    *set = hash((*set, command(side, at)));
                }
            }
        }
        Self { matches, sets }
    }

    /// The new rows in whose set a counter need not have risen.
    pub(super) fn without_rise(&self, counter: &Compared<'_>) -> HashSet<usize> {
        // Noise in the rows that stayed the same must not hide what the others did.
        let is_steady = |matched: &&RowMatch| match matched.rows() {
            (Some(old), Some(new)) => {
                Delta::new(0, counter, Some(&[old]), Some(&[new])).is_within(counter.limit)
            }
            _ => false,
        };
        let mut sets = self.sets_without_rise(counter, self.matches.iter());
        sets.extend(
            self.sets_without_rise(
                counter,
                self.matches.iter().filter(|matched| !is_steady(matched)),
            ),
        );
        self.sets[1].iter().filter(|(_, set)| sets.contains(set)).map(|(&row, _)| row).collect()
    }

    /// The sets in which, among these rows, the n-th largest new value is at most the n-th old one.
    fn sets_without_rise(
        &self,
        counter: &Compared<'_>,
        matches: impl Iterator<Item = &'a RowMatch>,
    ) -> HashSet<u64> {
        let columns: [&Column; 2] = [counter.old.values, counter.new.values];
        let mut values: HashMap<u64, [Vec<Value>; 2]> = HashMap::new();
        for (side, at) in matches.flat_map(|&matched| rows_of(matched)) {
            values.entry(self.sets[side][&at]).or_default()[side].extend(columns[side].get(at));
        }
        let largest_first = |a: &Value, b: &Value| order(Some(a), Some(b), false);
        values.retain(|_, [old, new]| {
            old.sort_by(largest_first);
            new.sort_by(largest_first);
            new.len() <= old.len() && old.iter().zip(new).all(|(a, b)| largest_first(a, b).is_le())
        });
        values.into_keys().collect()
    }
}

/// Its rows, each after its side: 0 for the old capture and 1 for the new.
fn rows_of(matched: RowMatch) -> impl Iterator<Item = (usize, usize)> {
    let (old, new) = matched.rows();
    [old, new].into_iter().enumerate().filter_map(|(side, row)| Some((side, row?)))
}
