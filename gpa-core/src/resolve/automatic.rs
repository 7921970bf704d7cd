//! Matching the automatic samples of several passes by their label paths.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use super::{labels::have_same_labels, layout::Layout, table::lay_out};
use crate::{
    Difference, Error,
    backend::Backend,
    pass_run::{PassRun, Snapshot, hash},
    recording::log::Role,
    results::rows::Rows,
};

/// What an automatic sample has in common with itself in another pass.
#[derive(PartialEq, Eq, Hash)]
struct Key {
    /// Its parent's id, after matching.
    parent: Option<u32>,
    label: Box<str>,
    /// If siblings have its label, a hash of its list's name and of the labels inside it.
    contents: Option<u64>,
    /// Among the siblings that even this does not tell apart, its place in execution order and
    /// their number. If a pass has more or fewer, nothing shows which is which.
    place: (u32, u32),
}

/// Gives a label path the same id in every pass: the one that it had in the first, where possible.
#[derive(Default)]
pub(crate) struct PathIds {
    ids: HashMap<Key, u32>,
    used: HashSet<u32>,
    /// How many paths the first pass had.
    expected: Option<usize>,
    /// Whether a later pass had others.
    differs: bool,
}

impl PathIds {
    /// `None` if the ids of these runs can be joined as they are.
    pub(super) fn if_needed<'a, B: Backend>(
        runs: impl Iterator<Item = &'a Arc<PassRun<B>>>,
    ) -> Option<Self> {
        let snapshots: Vec<_> = runs.map(|run| run.snapshot()).collect();
        let (first, others) = snapshots.split_first()?;
        let is_alike = |other: &Snapshot<B>| {
            let [ours, theirs] =
                [first, other].map(|run| run.executions().map(|list| &list.name.name));
            have_same_labels(first, other) && ours.eq(theirs)
        };
        (snapshots.iter().any(Snapshot::has_automatic_ids) && !others.iter().all(is_alike))
            .then(Self::default)
    }

    /// Changes the ids of the automatic rows, which have their labels.
    pub(super) fn apply(&mut self, layout: &mut Layout<'_>) {
        let names = list_names(layout);
        let rows = &mut layout.rows;
        self.used
            .extend(rows.ids().zip(&names).filter(|(_, name)| name.is_none()).map(|(id, _)| id));
        let (mut unused, known, mut count) = (u32::MAX, self.ids.len(), 0);
        for (row, (contents, place)) in places(rows, &names).into_iter().enumerate() {
            if names[row].is_none() {
                continue;
            }
            let link = rows.links()[row];
            let parent = rows.links().get(link.parent as usize).map(|parent| parent.id);
            let key = Key { parent, label: rows.label(row).into(), contents, place };
            let id = *self.ids.entry(key).or_insert_with(|| {
                let mut id = link.id;
                while !self.used.insert(id) {
                    (id, unused) = (unused, unused.wrapping_sub(1));
                }
                id
            });
            rows.set_id(row, id);
            count += 1;
        }
        self.differs |=
            self.expected.is_some_and(|expected| count != expected || self.ids.len() != known);
        self.expected.get_or_insert(count);
    }

    pub(super) fn warning(&self) -> Option<String> {
        let text = "the passes do not have the same label paths; a sample's values are missing for the passes that lack it";
        self.differs.then(|| text.into())
    }
}

/// For each automatic row, the name of its list; an empty one if it is shared.
pub(super) fn list_names<'a>(layout: &Layout<'a>) -> Vec<Option<&'a str>> {
    let mut names = vec![None; layout.rows.len()];
    for execution in layout.executions.iter().filter(|execution| execution.log.has_automatic) {
        for (record, &row) in execution.log.records.iter().zip(&execution.rows) {
            let name = match record.role {
                Role::Origin if record.automatic && !execution.is_copied => execution.name,
                Role::Shared if record.automatic => "",
                _ => continue,
            };
            names[row as usize] = Some(name);
        }
    }
    names
}

/// [`Key::contents`] and [`Key::place`] for each row.
fn places(rows: &Rows, names: &[Option<&str>]) -> Vec<(Option<u64>, (u32, u32))> {
    let path = |row: usize| (rows.links()[row].parent, rows.label(row), names[row].is_some());
    let (mut inside, mut siblings) = (vec![0u64; rows.len()], HashMap::new());
    for row in (0..rows.len()).rev() {
        *siblings.entry(path(row)).or_insert(0u32) += 1;
        let own = hash((rows.label(row), inside[row]));
        let sum = inside.get_mut(rows.links()[row].parent as usize);
        sum.into_iter().for_each(|sum| *sum = sum.wrapping_add(own));
    }
    let mut alike = HashMap::new();
    let number = |row: usize| {
        let contents = (siblings[&path(row)] > 1).then(|| hash((names[row], inside[row])));
        let count = contents.map(|contents| alike.entry((path(row), contents)).or_insert(0));
        (contents, count.map_or(0, |count| std::mem::replace(count, *count + 1)))
    };
    let numbered: Vec<_> = (0..rows.len()).map(number).collect();
    let place = |(row, (contents, place)): (usize, (Option<u64>, u32))| {
        (contents, (place, contents.map_or(1, |contents| alike[&(path(row), contents)])))
    };
    numbered.into_iter().enumerate().map(place).collect()
}

/// Checks that two runs have the same ids or, where those are automatic, the same label paths.
pub(crate) fn check_same_samples<B: Backend>(
    first: &PassRun<B>,
    other: &PassRun<B>,
) -> Result<(), Error> {
    let mut only_in = [first.ids().without(other.ids()), other.ids().without(first.ids())];
    if only_in.iter().all(Vec::is_empty) {
        return Ok(());
    }
    let snapshots = [first, other].map(PassRun::snapshot);
    if snapshots.iter().any(Snapshot::has_automatic_ids) {
        let mut paths = PathIds::default();
        let rows = snapshots.each_ref().map(|run| lay_out(run, 0, true, Some(&mut paths)).rows);
        only_in = [0, 1].map(|side| {
            let lacking = rows[side].ids().filter(|&id| rows[1 - side].find(id).is_none());
            let mut ids: Vec<_> = lacking.collect();
            ids.sort_unstable();
            ids
        });
    }
    match only_in.iter().all(Vec::is_empty) {
        true => Ok(()),
        false => Err(Error::SamplesDiffer(Box::new(Difference {
            passes: [first.index, other.index],
            only_in,
        }))),
    }
}
