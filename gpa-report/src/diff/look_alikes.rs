//! Finds rises that may come from pairing the wrong look-alikes.
//!
//! Draws of 1 and 50 vertices become one of 49: either grew, or the other shrank. Pairing cannot
//! always tell, so the gate asks whether every new look-alike can have an old one of its own that
//! cost as much. That holds after any removal, shrinking and reordering, and never after rises alone.

use std::collections::{HashMap, HashSet};

use gpa_core::Value;

use super::{
    counters::Compared,
    delta::Delta,
    pairing::{RowMatch, Side},
};
use crate::{
    numbers::order,
    tree::parent_index,
    work::{Work, hash},
};

/// The rows of a pair of frames, in sets that could be taken for each other.
pub(super) struct LookAlikes<'a> {
    matches: &'a [RowMatch],
    /// Those of a set stand together.
    members: Vec<Member>,
}

struct Member {
    set: u64,
    command: u64,
    side: usize,
    row: usize,
    /// Its position in the matches.
    position: usize,
}

impl<'a> LookAlikes<'a> {
    /// `matches` has each row before those inside it.
    pub(super) fn new(sides: [&Side<'_>; 2], matches: &'a [RowMatch]) -> Self {
        let command = |side: usize, at: usize| {
            let target = sides[side].results.row(at).and_then(|row| Work::of(row).target);
            hash((sides[side].signatures[at].identity, target))
        };
        let mut sets: [HashMap<usize, u64>; 2] = Default::default();
        let mut members = Vec::new();
        for (position, &matched) in matches.iter().enumerate() {
            for (side, row) in rows_of(matched) {
                let parent = sides[side].results.row(row).and_then(parent_index);
                let around = parent.and_then(|parent| sets[side].get(&parent));
                let set = hash((around, sides[side].signatures[row].family));
                sets[side].insert(row, set);
                members.push(Member { set, command: command(side, row), side, row, position });
            }
        }
        members.sort_unstable_by_key(|member| member.set);
        // Where a set has the same commands in both frames, none was removed or resized, and so
        // their arguments tell them apart.
        for set in members.chunk_by_mut(|a, b| a.set == b.set) {
            let mut sums = [0u64; 2];
            set.iter().for_each(|m| sums[m.side] = sums[m.side].wrapping_add(m.command));
            if sums[0] == sums[1] {
                set.iter_mut().for_each(|m| m.set = hash((m.set, m.command)));
                set.sort_unstable_by_key(|member| member.set);
            }
        }
        Self { matches, members }
    }

    /// The new rows that have changed, and in whose set a counter need not have risen.
    pub(super) fn without_rise(&self, counter: &Compared<'_>) -> HashSet<usize> {
        // Noise in the rows that stayed the same must not hide what the others did.
        let is_steady = |matched: &RowMatch| match matched.rows() {
            (Some(old), Some(new)) => {
                Delta::new(0, counter, Some(&[old]), Some(&[new])).is_within(counter.limit)
            }
            _ => false,
        };
        let steady: Vec<bool> = self.matches.iter().map(is_steady).collect();
        let is_steady = |member: &Member| steady[member.position];
        let (mut values, mut found) = (Default::default(), HashSet::new());
        for set in self.members.chunk_by(|a, b| a.set == b.set) {
            // Only a row that is not steady can be blamed for a rise.
            let mut suspects = set.iter().filter(|m| m.side == 1 && !is_steady(m)).peekable();
            if suspects.peek().is_some()
                && (has_no_rise(counter, set.iter(), &mut values)
                    || has_no_rise(counter, set.iter().filter(|m| !is_steady(m)), &mut values))
            {
                found.extend(suspects.map(|member| member.row));
            }
        }
        found
    }
}

/// Whether the n-th largest new value of these rows is at most the n-th old one. `values` is room.
fn has_no_rise<'a>(
    counter: &Compared<'_>,
    members: impl Iterator<Item = &'a Member>,
    values: &mut [Vec<Value>; 2],
) -> bool {
    let columns = [counter.old.values, counter.new.values];
    values.iter_mut().for_each(Vec::clear);
    members.for_each(|member| values[member.side].extend(columns[member.side].get(member.row)));
    let largest_first = |a: &Value, b: &Value| order(Some(a), Some(b), false);
    values.iter_mut().for_each(|side| side.sort_by(largest_first));
    let [old, new] = values;
    new.len() <= old.len() && old.iter().zip(new).all(|(a, b)| largest_first(a, b).is_le())
}

/// Its rows, each after its side: 0 for the old capture and 1 for the new.
fn rows_of(matched: RowMatch) -> impl Iterator<Item = (usize, usize)> {
    let (old, new) = matched.rows();
    [old, new].into_iter().enumerate().filter_map(|(side, row)| Some((side, row?)))
}
