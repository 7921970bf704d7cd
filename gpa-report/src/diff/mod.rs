//! Compares two captures sample by sample, and gates the rises.

mod align;
mod counters;
mod delta;
mod json;
mod options;
mod pairing;
mod signature;
mod text;

use std::{collections::HashMap, fmt};

use gpa_core::{Results, Row};

pub use options::DiffOptions;

use self::{
    counters::{Choice, Compared, repeatable},
    delta::Delta,
    pairing::{Fate, Side, pair_rows},
    signature::signatures,
};
use crate::{
    OptionError,
    text::{counted, sample_path},
    tree::{Frame, Tree},
    view::warnings,
};

/// What the gate concluded.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// Nothing rose past its threshold, or none was set.
    Pass,
    /// A sample or a frame's total rose past its threshold.
    Fail,
    /// A gated counter is missing or cannot be gated, or nothing was compared. The text says which.
    Inconclusive(String),
}

/// How two captures differ. Made by [`diff`].
#[must_use]
pub struct Diff<'a> {
    old: &'a Results,
    new: &'a Results,
    counters: Vec<Compared<'a>>,
    frames: Vec<FrameTotals>,
    /// The rows that differ, in execution order.
    changes: Vec<Change>,
    tally: Tally,
    /// Per compared counter, where a gated value is first missing, and in how many places it is.
    gaps: Vec<Option<(String, usize)>>,
    problems: Vec<String>,
    notes: Vec<String>,
    is_gating: bool,
    top: Option<usize>,
}

struct FrameTotals {
    old: u32,
    new: u32,
    deltas: Vec<Delta>,
}

struct Change {
    fate: Fate,
    deltas: Vec<Delta>,
}

impl Change {
    fn fails(&self) -> bool {
        self.deltas.iter().any(|delta| delta.fails)
    }
}

#[derive(Debug, Default, serde::Serialize)]
struct Tally {
    added: usize,
    removed: usize,
    changed: usize,
    unchanged: usize,
    /// Of the changed and the unchanged.
    moved: usize,
    /// Of the added, and of the removed.
    replaced: usize,
    /// Values, of samples and of totals.
    failures: usize,
}

/// Aligns the samples of two captures by label path, pipeline and arguments, and compares them.
///
/// The error is for options that name no counter of either capture, or hold a bad figure.
pub fn diff<'a>(
    old: &'a Results,
    new: &'a Results,
    options: &DiffOptions,
) -> Result<Diff<'a>, OptionError> {
    let Choice { compared, problems, notes } = Choice::new(old, new, options)?;
    let mut diff = Diff {
        old,
        new,
        gaps: vec![None; compared.len()],
        counters: compared,
        frames: Vec::new(),
        changes: Vec::new(),
        tally: Tally::default(),
        problems,
        notes,
        is_gating: options.is_gating(),
        top: options.top,
    };
    let (old_tree, new_tree) = (Tree::new(old), Tree::new(new));
    let (old_columns, new_columns) = repeatable(old, new);
    let before = Side { tree: &old_tree, signatures: signatures(old, &old_tree, &old_columns) };
    let after = Side { tree: &new_tree, signatures: signatures(new, &new_tree, &new_columns) };
    for (old_frame, new_frame) in pair_frames(&old_tree.frames, &new_tree.frames) {
        for fate in pair_rows(&before, &old_frame.roots, &after, &new_frame.roots) {
            diff.compare_rows(fate);
        }
        diff.compare_totals(old_frame, new_frame);
    }
    diff.conclude(old_tree.frames.len(), new_tree.frames.len());
    Ok(diff)
}

/// Frames pair by number, or in order if the captures have no number in common.
fn pair_frames<'a>(old: &'a [Frame], new: &'a [Frame]) -> Vec<(&'a Frame, &'a Frame)> {
    let numbered: HashMap<_, _> = old.iter().map(|frame| (frame.number, frame)).collect();
    let pairs: Vec<_> =
        new.iter().filter_map(|frame| Some((*numbered.get(&frame.number)?, frame))).collect();
    if pairs.is_empty() { old.iter().zip(new).collect() } else { pairs }
}

impl<'a> Diff<'a> {
    /// What the gate concluded.
    pub fn verdict(&self) -> Verdict {
        match (self.problems.is_empty(), self.tally.failures) {
            (false, _) => Verdict::Inconclusive(self.problems.join("; ")),
            (true, 0) => Verdict::Pass,
            (true, _) => Verdict::Fail,
        }
    }

    /// The number of samples that only the new capture has.
    pub fn added(&self) -> usize {
        self.tally.added
    }

    /// The number of samples that only the old capture has.
    pub fn removed(&self) -> usize {
        self.tally.removed
    }

    /// The number of samples that both have, with values that differ by more than the noise.
    pub fn changed(&self) -> usize {
        self.tally.changed
    }

    /// The number of the other samples that both have.
    pub fn unchanged(&self) -> usize {
        self.tally.unchanged
    }

    fn compare_rows(&mut self, fate: Fate) {
        let (old, new) = fate.rows();
        let rows = [old, new].map(|row| row.map(|row| [row]));
        let [old, new] = rows.each_ref().map(|row| row.as_ref().map(|row| row.as_slice()));
        let is_kept = matches!(fate, Fate::Kept { .. });
        let mut deltas = Vec::new();
        for at in 0..self.counters.len() {
            let delta = Delta::new(at, &self.counters[at], old, new);
            self.gate(&delta, |diff| diff.row_of(fate).map(sample_path).unwrap_or_default());
            if !is_kept || (self.counters[at].marks_rows && delta.differs() && !delta.is_noise) {
                deltas.push(delta);
            }
        }
        let tally = &mut self.tally;
        tally.removed += usize::from(!is_kept && old.is_some());
        tally.added += usize::from(!is_kept && new.is_some());
        tally.replaced += usize::from(matches!(fate, Fate::Replaced { .. }));
        tally.moved += usize::from(matches!(fate, Fate::Kept { moved: true, .. }));
        if is_kept && deltas.is_empty() {
            tally.unchanged += 1;
        } else {
            tally.changed += usize::from(is_kept);
            self.changes.push(Change { fate, deltas });
        }
    }

    fn compare_totals(&mut self, old: &Frame, new: &Frame) {
        let additive =
            self.counters.iter().enumerate().filter(|(_, counter)| counter.info.additive);
        let total = |(at, counter)| Delta::new(at, counter, Some(&old.roots), Some(&new.roots));
        let deltas: Vec<_> = additive.map(total).collect();
        for delta in &deltas {
            self.gate(delta, |_| format!("the total of frame {}", new.number));
        }
        self.frames.push(FrameTotals { old: old.number, new: new.number, deltas });
    }

    fn gate(&mut self, delta: &Delta, place: impl Fn(&Self) -> String) {
        self.tally.failures += usize::from(delta.fails);
        let is_gated = self.counters[delta.counter].limit.is_some();
        let Some((capture, why)) = delta.gap().filter(|_| is_gated) else { return };
        self.gaps[delta.counter] = Some(match self.gaps[delta.counter].take() {
            Some((first, count)) => (first, count + 1),
            None => (format!("first in the {capture} capture at {}: {why}", place(self)), 1),
        });
    }

    fn conclude(&mut self, old_frames: usize, new_frames: usize) {
        for (counter, gap) in self.counters.iter().zip(&self.gaps) {
            if let Some((first, count)) = gap {
                let (name, places) = (&counter.info.name, counted(*count, "place"));
                self.problems
                    .push(format!("the gated counter {name} is missing in {places}, {first}"));
            }
        }
        if self.old.is_empty() || self.new.is_empty() {
            let capture = if self.new.is_empty() { "new" } else { "old" };
            self.problems =
                vec![format!("nothing was compared: the {capture} capture has no samples")];
        } else if self.tally.changed + self.tally.unchanged + self.tally.replaced == 0 {
            self.problems
                .push("nothing was compared: the captures have no sample in common".into());
        }
        for (capture, results, frames) in
            [("old", self.old, old_frames), ("new", self.new, new_frames)]
        {
            if frames > self.frames.len() {
                let unpaired = counted(frames - self.frames.len(), "frame");
                self.notes
                    .push(format!("not compared: {unpaired} that only the {capture} capture has"));
            }
            self.notes
                .extend(warnings(results).iter().map(|text| format!("{capture} capture: {text}")));
        }
    }

    /// The row in the new capture, or in the old if it was removed.
    fn row_of(&self, fate: Fate) -> Option<Row<'a>> {
        let (old, new) = fate.rows();
        new.map_or_else(|| self.old.row(old?), |new| self.new.row(new))
    }

    /// The changes to list, in execution order. Where `top` cuts, those that fail stay.
    fn listed(&self) -> Vec<&Change> {
        let mut order: Vec<_> = (0..self.changes.len()).collect();
        order.sort_by_key(|&at| !self.changes[at].fails());
        order.truncate(self.top.unwrap_or(usize::MAX));
        order.sort_unstable();
        order.into_iter().map(|at| &self.changes[at]).collect()
    }
}

impl fmt::Debug for Diff<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Diff({:?}, {:?})", self.verdict(), self.tally)
    }
}
