//! Bringing the tables of a session's passes to one order of rows.

use std::{collections::HashSet, sync::Arc};

use super::{
    automatic::PathIds,
    labels::LabelCheck,
    table::{Table, lay_out},
};
use crate::{
    Column, Missing, MissingKind, Value,
    backend::Backend,
    pass_run::PassRun,
    results::rows::{NO_PARENT, Rows},
};

pub(super) struct Joined {
    /// The samples of all runs.
    pub(super) rows: Arc<Rows>,
    /// For each round, each pass's values in that order. Of a group only the last pass has any.
    pub(super) tables: Vec<Vec<Option<Table>>>,
    pub(super) warnings: Vec<String>,
}

/// A pass's table, in its own order of rows.
struct Unaligned {
    table: Table,
    /// Whether it had the ids of all samples known by then, in their order.
    in_order: bool,
    misplaced: HashSet<u32>,
}

pub(super) fn join<B: Backend>(rounds: &[Vec<Arc<PassRun<B>>>], frame: u32) -> Joined {
    let mut rows: Option<Arc<Rows>> = None;
    let mut check = LabelCheck::new(rounds, frame);
    let mut paths = PathIds::if_needed(rounds.iter().flatten());
    let mut tables: Vec<Vec<_>> = Vec::new();
    for round in rounds {
        let of_run = |run: &Arc<PassRun<B>>| {
            let earlier = match run.plan().group {
                Some(group) if group.index + 1 < group.count => return None,
                Some(group) => &round[group.first..run.index],
                None => &[],
            };
            // Labels are copied from the first pass only, unless another has more samples.
            let table = Table::of_run(run, earlier, frame, rows.is_none(), paths.as_mut());
            let rows = rows.get_or_insert_with(|| table.rows.clone());
            let in_order = table.rows.has_ids_of(rows);
            if !in_order && table.rows.ids().any(|id| rows.find(id).is_none()) {
                let labelled =
                    paths.is_none().then(|| lay_out(&run.snapshot(), frame, true, None).rows);
                add_rows(Arc::make_mut(rows), labelled.as_ref().unwrap_or(&table.rows));
            }
            let runs = earlier.iter().chain([run]);
            let misplaced = runs.flat_map(|run| check.misplaced(run)).collect();
            Some(Unaligned { table, in_order, misplaced })
        };
        tables.push(round.iter().map(of_run).collect());
    }
    let rows = rows.unwrap_or_default();
    let aligned = |(pass, entry): (usize, Option<Unaligned>)| {
        let Unaligned { mut table, in_order, misplaced } = entry?;
        if !in_order || table.rows.len() < rows.len() || !misplaced.is_empty() {
            align(&mut table, &rows, pass, &misplaced);
        }
        Some(table)
    };
    let tables =
        tables.into_iter().map(|round| round.into_iter().enumerate().map(aligned).collect());
    let warnings = check.warning().into_iter().chain(paths.and_then(|paths| paths.warning()));
    Joined { tables: tables.collect(), warnings: warnings.collect(), rows }
}

/// Appends the rows of `other` whose ids `rows` lacks.
fn add_rows(rows: &mut Rows, other: &Rows) {
    let known: Vec<_> = other.ids().map(|id| rows.find(id)).collect();
    let mut new_rows: Vec<u32> = Vec::with_capacity(other.len());
    for (index, (link, details)) in other.links().iter().zip(&other.details).enumerate() {
        let row = known[index].unwrap_or(rows.len());
        new_rows.push(row as u32);
        if known[index].is_none() {
            let parent = new_rows.get(link.parent as usize).copied().unwrap_or(NO_PARENT);
            rows.push(details.frame, link.id, parent, details.kind, other.label(index));
            other.attributes(index).for_each(|(key, value)| rows.attach(row, key, value));
        }
    }
}

/// Puts a table's values in the order of `rows`, leaving out those of the `misplaced` ids.
fn align(table: &mut Table, rows: &Rows, pass: usize, misplaced: &HashSet<u32>) {
    let own = &*table.rows;
    let missing = |reason| Missing::new(MissingKind::NotRecorded, format!("pass {pass} {reason}"));
    let absent = missing("has no such sample");
    let other = missing("has another sample in its place; record in the same order in every pass");
    let source = |id| match own.find(id) {
        Some(_) if misplaced.contains(&id) => Err(&other),
        Some(source) => Ok(source),
        None => Err(&absent),
    };
    let sources: Vec<_> = rows.ids().map(source).collect();
    for (_, column) in &mut table.columns {
        let mut aligned = Column::new(column.value_type());
        aligned.extend(sources.iter().map(|source| {
            let value = source.and_then(|row| column.get(row).ok_or(&absent));
            value.unwrap_or_else(|missing| Value::Missing(missing.clone()))
        }));
        *column = aligned;
    }
}
