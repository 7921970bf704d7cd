//! Matches the rows of two frames, level by level, so that rows match only under the same labels.

use std::collections::HashMap;

use gpa_core::Results;

use super::{align::align, signature::Signature};
use crate::tree::Tree;

/// What became of a row, by its position in each capture.
#[derive(Clone, Copy)]
pub(super) enum RowMatch {
    Kept {
        old: usize,
        new: usize,
        moved: bool,
    },
    /// In the same place under the same label, with another pipeline or other arguments.
    Replaced {
        old: usize,
        new: usize,
    },
    Removed(usize),
    Added(usize),
}

impl RowMatch {
    pub(super) fn rows(self) -> (Option<usize>, Option<usize>) {
        match self {
            Self::Kept { old, new, .. } | Self::Replaced { old, new } => (Some(old), Some(new)),
            Self::Removed(old) => (Some(old), None),
            Self::Added(new) => (None, Some(new)),
        }
    }
}

pub(super) struct Side<'a> {
    pub(super) results: &'a Results,
    pub(super) tree: &'a Tree,
    pub(super) signatures: Vec<Signature>,
}

impl Side<'_> {
    fn inside(&self, row: Option<usize>) -> &[usize] {
        row.map_or(&[], |row| self.tree.children(row))
    }

    fn of(&self, rows: &[usize]) -> Vec<Signature> {
        rows.iter().map(|&row| self.signatures[row]).collect()
    }
}

/// The match of every row at or below the roots, each right before those inside it.
pub(super) fn pair_rows(
    old: &Side<'_>,
    old_roots: &[usize],
    new: &Side<'_>,
    new_roots: &[usize],
) -> Vec<RowMatch> {
    let (mut matches, mut pending) = (Vec::new(), Vec::new());
    let (mut old_rows, mut new_rows) = (old_roots, new_roots);
    loop {
        let siblings = Siblings::pair(old.of(old_rows), new.of(new_rows));
        pending.extend(siblings.matches(old_rows, new_rows).into_iter().rev());
        let Some(matched) = pending.pop() else { return matches };
        matches.push(matched);
        (old_rows, new_rows) = (old.inside(matched.rows().0), new.inside(matched.rows().1));
    }
}

/// Per key, how many more rows the old list has than the new.
fn surplus(old: &[Signature], new: &[Signature], key: fn(&Signature) -> u64) -> HashMap<u64, i64> {
    let mut surplus = HashMap::new();
    old.iter().for_each(|row| *surplus.entry(key(row)).or_default() += 1);
    new.iter().for_each(|row| *surplus.entry(key(row)).or_default() -= 1);
    surplus
}

/// Whether one list has every row of the other, in any order. Then none of them has changed.
fn one_holds_the_other(old: &[Signature], new: &[Signature]) -> bool {
    let surplus = surplus(old, new, |row| row.whole);
    surplus.values().all(|&count| count >= 0) || surplus.values().all(|&count| count <= 0)
}

/// Two lists of siblings. Rows are named by their positions in these.
struct Siblings {
    old: Vec<Signature>,
    new: Vec<Signature>,
    is_taken: Vec<bool>,
    /// Per new row, its old one, and whether it moved.
    partners: Vec<Option<(usize, bool)>>,
}

impl Siblings {
    fn pair(old: Vec<Signature>, new: Vec<Signature>) -> Self {
        let mut pairs = align(&old, &new);
        let is_same = |&(a, b): &(usize, usize)| old[a].whole == new[b].whole;
        if !pairs.iter().all(is_same) && one_holds_the_other(&old, &new) {
            pairs.retain(is_same);
        }
        let (kept, replaced): (Vec<_>, Vec<_>) =
            pairs.into_iter().partition(|&(a, b)| old[a].identity == new[b].identity);
        let (is_taken, partners) = (vec![false; old.len()], vec![None; new.len()]);
        let mut siblings = Self { old, new, is_taken, partners };
        kept.into_iter().for_each(|(a, b)| siblings.join(a, b, false));
        siblings.join_moved(|row| Some(row.whole));
        // One that changed as it moved can be recognised only if no look-alike came or went.
        if siblings.is_taken.contains(&false) && siblings.partners.contains(&None) {
            let surplus = surplus(&siblings.old, &siblings.new, |row| row.identity);
            siblings.join_moved(|row| (surplus[&row.identity] == 0).then_some(row.identity));
        }
        replaced.into_iter().for_each(|(a, b)| siblings.join(a, b, false));
        siblings
    }

    fn join(&mut self, old: usize, new: usize, moved: bool) {
        if !self.is_taken[old] && self.partners[new].is_none() {
            (self.is_taken[old], self.partners[new]) = (true, Some((old, moved)));
        }
    }

    /// Engines sort their draws, so one that left here and turned up there is the same draw.
    fn join_moved(&mut self, key: impl Fn(&Signature) -> Option<u64>) {
        let mut left_over: HashMap<u64, Vec<usize>> = HashMap::new();
        for old in (0..self.old.len()).rev().filter(|&old| !self.is_taken[old]) {
            if let Some(key) = key(&self.old[old]) {
                left_over.entry(key).or_default().push(old);
            }
        }
        for new in 0..self.new.len() {
            if self.partners[new].is_none()
                && let Some(old) =
                    key(&self.new[new]).and_then(|key| left_over.get_mut(&key)?.pop())
            {
                self.join(old, new, true);
            }
        }
    }

    /// In the new order, with each removed row about where it was.
    fn matches(&self, old_rows: &[usize], new_rows: &[usize]) -> Vec<RowMatch> {
        let mut matches = Vec::new();
        let mut removed = (0..self.old.len()).filter(|&old| !self.is_taken[old]).peekable();
        for (b, (&partner, &new)) in self.partners.iter().zip(new_rows).enumerate() {
            let Some((a, moved)) = partner else {
                matches.push(RowMatch::Added(new));
                continue;
            };
            while let Some(earlier) = removed.next_if(|&earlier| earlier < a && !moved) {
                matches.push(RowMatch::Removed(old_rows[earlier]));
            }
            let (old, same) = (old_rows[a], self.old[a].identity == self.new[b].identity);
            matches.push(if same {
                RowMatch::Kept { old, new, moved }
            } else {
                RowMatch::Replaced { old, new }
            });
        }
        matches.extend(removed.map(|a| RowMatch::Removed(old_rows[a])));
        matches
    }
}
