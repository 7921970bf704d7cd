//! Finds ids that stand for other work in one pass than in another, as when threads take them
//! from a shared counter. Only labels can show that.

use std::{
    collections::HashSet,
    hash::{DefaultHasher, Hash, Hasher},
    sync::Arc,
};

use super::{automatic::list_names, table::lay_out};
use crate::{
    backend::Backend,
    pass_run::{PassRun, Purpose, Snapshot},
    recording::Recording,
    results::rows::Rows,
};

/// Compares the labels of each run with those of the first that has any.
pub(super) struct LabelCheck<'a, B: Backend> {
    reference: Option<(&'a Arc<PassRun<B>>, Snapshot<B>)>,
    /// Laid out only once a run differs.
    rows: Option<Rows>,
    frame: u32,
    /// The first difference in words, and whether it made values missing.
    finding: Option<(String, bool)>,
}

impl<'a, B: Backend> LabelCheck<'a, B> {
    pub(super) fn new(rounds: &'a [Vec<Arc<PassRun<B>>>], frame: u32) -> Self {
        // The table's rows come from a pass that has values, so the reference must be one.
        let has_values = |run: &&Arc<PassRun<B>>| {
            run.plan().group.is_none_or(|group| group.index + 1 == group.count)
        };
        let reference =
            rounds.iter().flatten().filter(has_values).map(|run| (run, run.snapshot())).find(
                |(_, snapshot)| snapshot.executions().any(|list| !list.log.labels.is_empty()),
            );
        Self { reference, rows: None, frame, finding: None }
    }

    /// The ids that stand for other work in this run.
    pub(super) fn misplaced(&mut self, run: &Arc<PassRun<B>>) -> HashSet<u32> {
        let Some((reference, ours)) = &self.reference else { return HashSet::new() };
        let theirs = run.snapshot();
        if Arc::ptr_eq(reference, run) || have_same_labels(ours, &theirs) {
            return HashSet::new();
        }
        let rows = self.rows.get_or_insert_with(|| lay_out(ours, self.frame, true, None).rows);
        let layout = lay_out(&theirs, self.frame, true, None);
        let Mismatch { misplaced, example } = compare(rows, &layout.rows, &list_names(&layout));
        let is_worse = |finding: &(String, bool)| !finding.1 && !misplaced.is_empty();
        if self.finding.as_ref().is_none_or(is_worse) {
            let names = [reference, run].map(|run| match run.purpose {
                Purpose::Measure { repeat: repeat @ 1.. } => {
                    format!("pass {} of repeat {repeat}", run.index)
                }
                _ => format!("pass {}", run.index),
            });
            let [first, other] = &names;
            let text = match (example, misplaced.iter().min()) {
                (Some((id, [ours, theirs])), _) => {
                    Some(format!("sample {id} is {ours:?} in {first} and {theirs:?} in {other}"))
                }
                (None, id) => {
                    id.map(|id| format!("sample {id} is other work in {other} than in {first}"))
                }
            };
            self.finding = text.map(|text| (text, !misplaced.is_empty()));
        }
        misplaced
    }

    pub(super) fn warning(self) -> Option<String> {
        let (text, cost_values) = self.finding?;
        let outcome = match cost_values {
            true => "values of samples that changed places are missing",
            false => "values are joined by id all the same",
        };
        Some(format!("{text}; {outcome}; give the same work the same id and label in every pass"))
    }
}

/// The usual case, which needs no rows: both recorded the same lists in the same order.
pub(super) fn have_same_labels<B: Backend>(ours: &Snapshot<B>, theirs: &Snapshot<B>) -> bool {
    let [our_calls, their_calls] = [ours, theirs].map(|snapshot| {
        snapshot.lists().flat_map(Recording::accepted_calls).map(|call| (call.parent, &call.ids))
    });
    let mut theirs = theirs.executions();
    ours.executions()
        .all(|list| theirs.next().is_some_and(|other| list.log.has_labels_of(&other.log)))
        && theirs.next().is_none()
        && our_calls.eq(their_calls)
}

/// How the labels of a pass differ from those of the reference.
#[derive(Default)]
struct Mismatch {
    /// The ids whose values belong to other work.
    misplaced: HashSet<u32>,
    /// For a warning, the first sample with two labels: its id, and its label in each.
    example: Option<(u32, [String; 2])>,
}

/// A label alone may differ for a harmless reason, such as the number of the pass in it. So a
/// sample is misplaced only if its labels turn up under another id.
/// The rows that are `automatic` are matched by their labels, and so cannot be misplaced.
fn compare(reference: &Rows, pass: &Rows, automatic: &[Option<&str>]) -> Mismatch {
    let given = pass.ids().enumerate().filter(|&(row, _)| automatic[row].is_none());
    let shared = given.filter_map(|(row, id)| Some((id, [reference.find(id)?, row])));
    let shared: Vec<_> = shared.collect();
    let mut mismatch = Mismatch::default();
    for &(id, [a, b]) in &shared {
        let labels = [reference.label(a), pass.label(b)];
        if labels[0] != labels[1] && mismatch.example.is_none() && !labels.contains(&"") {
            mismatch.example = Some((id, labels.map(String::from)));
        }
    }
    for with_digits in [true, false] {
        let [ours, theirs] = [reference, pass].map(|rows| keys(rows, with_digits));
        for (ours, theirs) in ours.iter().zip(&theirs) {
            let pairs = shared.iter().map(|&(id, [a, b])| (id, [ours[a], theirs[b]]));
            mismatch.misplaced.extend(exchanged(pairs.filter(|(_, [a, b])| a != b).collect()));
        }
    }
    mismatch
}

/// Of the samples whose key differs, those that gave theirs to another or took another's.
fn exchanged(differing: Vec<(u32, [u64; 2])>) -> impl Iterator<Item = u32> {
    let [lost, gained]: [HashSet<u64>; 2] = [0, 1].map(|side| {
        differing.iter().map(|(_, keys)| keys[side]).filter(|&key| key != UNLABELLED).collect()
    });
    let has_moved = move |(_, [a, b]): &(u32, [u64; 2])| gained.contains(a) || lost.contains(b);
    differing.into_iter().filter(has_moved).map(|(id, _)| id)
}

const UNLABELLED: u64 = 0;

/// Two keys per row: of its label with those around it, and with those inside it, in any order.
/// Samples of one label are told apart by these.
fn keys(rows: &Rows, with_digits: bool) -> [Vec<u64>; 2] {
    let key = |row: usize, others: u64| match (rows.label(row), others) {
        ("", UNLABELLED) => UNLABELLED,
        (label, _) => {
            let mut hasher = DefaultHasher::new();
            others.hash(&mut hasher);
            let kept = label.split(|character: char| !with_digits && character.is_ascii_digit());
            kept.for_each(|part| hasher.write(part.as_bytes()));
            hasher.finish()
        }
    };
    let [mut around, mut inside] = [(); 2].map(|()| vec![UNLABELLED; rows.len()]);
    let parents = || rows.links().iter().map(|link| link.parent as usize).enumerate();
    for (row, parent) in parents() {
        around[row] = key(row, around.get(parent).copied().unwrap_or(UNLABELLED));
    }
    for (row, parent) in parents().rev() {
        let own = key(row, inside[row]);
        inside[row] = own;
        inside.get_mut(parent).into_iter().for_each(|sum| *sum = sum.wrapping_add(own));
    }
    [around, inside]
}
