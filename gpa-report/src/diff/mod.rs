//! Compares two captures sample by sample, and gates the rises.

mod align;
mod counters;
mod delta;
mod frames;
mod html;
mod json;
mod look_alikes;
mod options;
mod pairing;
mod shaders;
mod signature;
mod text;

use std::{collections::HashMap, fmt};

use gpa_core::{Results, Row};

pub use options::DiffOptions;

use self::{
    counters::{Choice, Compared},
    delta::Delta,
    frames::{pair_frames, unpaired},
    look_alikes::LookAlikes,
    pairing::{RowMatch, Side, pair_rows},
    shaders::Growth,
    signature::signatures,
};
use crate::{
    OptionError,
    text::{counted, sample_path},
    tree::{Frame, Tree},
    view::warnings,
    work::Work,
};

/// What the gate concluded.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// Nothing rose past its threshold, or none was set.
    Pass,
    /// A sample or a frame's total rose past its threshold.
    Fail,
    /// A capture is incomplete, a gated frame has no partner, a gated counter is missing or cannot
    /// be gated, or nothing was compared. The text says which. It outranks a failure.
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
    /// Where in their shaders the changes did more work, the most first.
    growth: Vec<Growth>,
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
    /// How many samples of the old frame the new one lacks.
    removed: usize,
    deltas: Vec<Delta>,
}

struct Change {
    matched: RowMatch,
    /// Whether it replaces the same command with another pipeline.
    has_new_shader: bool,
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
    /// Of the replaced.
    shader_changed: usize,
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
        growth: Vec::new(),
        problems,
        notes,
        is_gating: options.is_gating(),
        top: options.top,
    };
    let (old_tree, new_tree) = (Tree::new(old), Tree::new(new));
    let [old_signatures, new_signatures] = signatures([old, new], [&old_tree, &new_tree]);
    let before = Side { results: old, tree: &old_tree, signatures: old_signatures };
    let after = Side { results: new, tree: &new_tree, signatures: new_signatures };
    for (old_frame, new_frame) in pair_frames(&old_tree.frames, &new_tree.frames) {
        let (first_change, removed) = (diff.changes.len(), diff.tally.removed);
        let matches = pair_rows(&before, &old_frame.roots, &after, &new_frame.roots);
        matches.iter().for_each(|&matched| diff.compare_rows(matched));
        if diff.changes[first_change..].iter().any(Change::fails) {
            diff.pass_look_alikes(&LookAlikes::new([&before, &after], &matches), first_change);
        }
        diff.compare_totals(old_frame, new_frame, diff.tally.removed - removed);
    }
    diff.growth = shaders::growth(&diff);
    diff.conclude(&old_tree.frames, &new_tree.frames);
    Ok(diff)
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

    /// The number of commands that run other shaders with the same arguments. Each also counts as
    /// [`added`](Self::added) and as [`removed`](Self::removed).
    pub fn shader_changed(&self) -> usize {
        self.tally.shader_changed
    }

    /// The number of samples that both have, with values that differ by more than the noise.
    pub fn changed(&self) -> usize {
        self.tally.changed
    }

    /// The number of the other samples that both have.
    pub fn unchanged(&self) -> usize {
        self.tally.unchanged
    }

    fn compare_rows(&mut self, matched: RowMatch) {
        let (old, new) = matched.rows();
        let rows = [old, new].map(|row| row.map(|row| [row]));
        let [old, new] = rows.each_ref().map(|row| row.as_ref().map(|row| row.as_slice()));
        let is_kept = matches!(matched, RowMatch::Kept { .. });
        let mut deltas = Vec::new();
        for at in 0..self.counters.len() {
            let delta = Delta::new(at, &self.counters[at], old, new);
            self.gate(&delta, |diff| diff.row_of(matched).map(sample_path).unwrap_or_default());
            if !is_kept || (self.counters[at].marks_rows && delta.differs() && !delta.is_noise) {
                deltas.push(delta);
            }
        }
        let has_new_shader = !is_kept
            && self.work_of(matched).is_some_and(|[old, new]| {
                old.arguments == new.arguments
                    && old.pipeline.zip(new.pipeline).is_some_and(|(a, b)| a != b)
            });
        let tally = &mut self.tally;
        tally.shader_changed += usize::from(has_new_shader);
        tally.removed += usize::from(!is_kept && old.is_some());
        tally.added += usize::from(!is_kept && new.is_some());
        tally.replaced += usize::from(matches!(matched, RowMatch::Replaced { .. }));
        tally.moved += usize::from(matches!(matched, RowMatch::Kept { moved: true, .. }));
        if is_kept && deltas.is_empty() {
            tally.unchanged += 1;
        } else {
            tally.changed += usize::from(is_kept);
            self.changes.push(Change { matched, has_new_shader, deltas });
        }
    }

    /// Takes back the failures, from `first_change` on, that another pairing would not give.
    fn pass_look_alikes(&mut self, look_alikes: &LookAlikes<'_>, first_change: usize) {
        let mut without_rise = HashMap::new();
        for change in &mut self.changes[first_change..] {
            for delta in change.deltas.iter_mut().filter(|delta| delta.fails) {
                let rows = without_rise
                    .entry(delta.counter)
                    .or_insert_with(|| look_alikes.without_rise(&self.counters[delta.counter]));
                if change.matched.rows().1.is_some_and(|new| rows.contains(&new)) {
                    (delta.fails, delta.is_look_alike) = (false, true);
                    self.tally.failures -= 1;
                }
            }
        }
    }

    fn compare_totals(&mut self, old: &Frame, new: &Frame, removed: usize) {
        let additive =
            self.counters.iter().enumerate().filter(|(_, counter)| counter.info.additive);
        let total = |(at, counter)| Delta::new(at, counter, Some(&old.roots), Some(&new.roots));
        let deltas: Vec<_> = additive.map(total).collect();
        for delta in &deltas {
            self.gate(delta, |_| format!("the total of frame {}", new.number));
        }
        self.frames.push(FrameTotals { old: old.number, new: new.number, removed, deltas });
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

    fn conclude(&mut self, old_frames: &[Frame], new_frames: &[Frame]) {
        for (counter, gap) in self.counters.iter().zip(&self.gaps) {
            if let Some((first, count)) = gap {
                let (name, places) = (&counter.info.name, counted(*count, "place"));
                self.problems
                    .push(format!("the gated counter {name} is missing in {places}, {first}"));
            }
        }
        let in_common = self.tally.changed + self.tally.unchanged + self.tally.replaced;
        if old_frames.is_empty() || self.new.is_empty() {
            let capture = if self.new.is_empty() { "new" } else { "old" };
            self.problems =
                vec![format!("nothing was compared: the {capture} capture has no samples")];
        } else {
            // Where the old frames are all empty, their totals of 0 are what is compared.
            if in_common == 0 && (self.tally.removed > 0 || self.tally.added == 0) {
                self.problems
                    .push("nothing was compared: the captures have no sample in common".into());
            }
            self.check_partners(old_frames, new_frames);
        }
        let mut causes = Vec::new();
        for (capture, results) in [("old", self.old), ("new", self.new)] {
            if !results.incomplete.is_empty() {
                let why = results.incomplete.join(", and ");
                causes.push(format!("the {capture} capture is incomplete: {why}"));
            }
            self.notes
                .extend(warnings(results).iter().map(|text| format!("{capture} capture: {text}")));
        }
        self.problems.splice(..0, causes);
        if !self.problems.is_empty() && self.tally.failures > 0 {
            let values = counted(self.tally.failures, "value");
            self.notes.push(format!("{values} rose past the threshold in what was compared"));
        }
    }

    fn check_partners(&mut self, old_frames: &[Frame], new_frames: &[Frame]) {
        let only_old = unpaired(old_frames, self.frames.iter().map(|pair| pair.old));
        let only_new = unpaired(new_frames, self.frames.iter().map(|pair| pair.new));
        let list = if self.is_gating { &mut self.problems } else { &mut self.notes };
        for (capture, frames) in [("old", only_old), ("new", only_new)] {
            list.extend(frames.map(|frames| {
                format!("not compared: {frames}, which only the {capture} capture has")
            }));
        }
        // A program that ends early gives an earlier frame, which may hold less for that reason.
        let doubtful = self.frames.iter().find(|pair| pair.old != pair.new && pair.removed > 0);
        if let Some(pair) = doubtful.filter(|_| self.is_gating && self.tally.failures == 0) {
            self.problems.push(format!(
                "the frames differ: the new capture has frame {} in place of frame {}, without {} of it; capture the same frames",
                pair.new,
                pair.old,
                counted(pair.removed, "sample"),
            ));
        }
    }

    /// That of the old and the new row, if there are both.
    fn work_of(&self, matched: RowMatch) -> Option<[Work<'a>; 2]> {
        let (old, new) = matched.rows();
        Some([self.old.row(old?)?, self.new.row(new?)?].map(Work::of))
    }

    /// The row in the new capture, or in the old if it was removed.
    fn row_of(&self, matched: RowMatch) -> Option<Row<'a>> {
        let (old, new) = matched.rows();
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
