//! Bringing the tables of a session's passes to one order of rows.

use std::sync::Arc;

use super::table::Table;
use crate::{
    Column, Missing, MissingKind, Value,
    backend::Backend,
    pass::Run,
    results::rows::{NO_PARENT, Rows},
};

/// For each round, each pass's table. Of a group only the last pass has one.
pub(super) type Tables = Vec<Vec<Option<Table>>>;

/// The samples of all runs, and each run's values in their order.
pub(super) fn join<B: Backend>(rounds: &[Vec<Arc<Run<B>>>], frame: u32) -> (Arc<Rows>, Tables) {
    let mut rows: Option<Arc<Rows>> = None;
    let mut tables: Tables = Vec::new();
    let mut all_in_order = true;
    for round in rounds {
        let of_run = |run: &Arc<Run<B>>| {
            let earlier = match run.plan().group {
                Some(group) if group.index + 1 < group.count => return None,
                Some(group) => &round[group.first..run.index],
                None => &[],
            };
            // Labels are copied from the first pass only, unless another has more samples.
            let table = Table::of_run(run, earlier, frame, rows.is_none() || B::IDS_BY_ORDER);
            let rows = rows.get_or_insert_with(|| table.rows.clone());
            let lacks = |rows: &Rows| table.rows.ids().any(|id| rows.find(id).is_none());
            let in_order = table.rows.has_ids_of(rows);
            all_in_order &= in_order;
            if !in_order && lacks(rows) {
                add_rows(Arc::make_mut(rows), &Table::of_run(run, earlier, frame, true).rows);
            }
            Some(table)
        };
        tables.push(round.iter().map(of_run).collect());
    }
    let rows = rows.unwrap_or_default();
    if all_in_order && !B::IDS_BY_ORDER {
        return (rows, tables);
    }
    for (pass, table) in tables.iter_mut().flat_map(|round| round.iter_mut().enumerate()) {
        table.iter_mut().for_each(|table| align(table, &rows, pass, B::IDS_BY_ORDER));
    }
    (rows, tables)
}

/// Appends the rows of `other` whose ids `rows` lacks.
fn add_rows(rows: &mut Rows, other: &Rows) {
    let known: Vec<_> = other.ids().map(|id| rows.find(id)).collect();
    let mut placed: Vec<u32> = Vec::with_capacity(other.len());
    for (index, (link, details)) in other.links().iter().zip(&other.details).enumerate() {
        let row = known[index].unwrap_or(rows.len());
        placed.push(row as u32);
        if known[index].is_none() {
            let parent = placed.get(link.parent as usize).copied().unwrap_or(NO_PARENT);
            rows.push(details.frame, link.id, parent, details.kind, other.label(index));
            other.attributes(index).for_each(|(key, value)| rows.attach(row, key, value));
        }
    }
}

/// Puts a table's values in the order of `rows`. With `by_label`, a sample of another label than
/// its row's is other work, whatever its id.
fn align(table: &mut Table, rows: &Rows, pass: usize, by_label: bool) {
    let own = &*table.rows;
    let agrees = |row, source| !by_label || rows.label(row) == own.label(source);
    if own.has_ids_of(rows) && (!by_label || (0..rows.len()).all(|row| agrees(row, row))) {
        return;
    }
    let missing = |reason| Missing::new(MissingKind::NotRecorded, format!("pass {pass} {reason}"));
    let absent = missing("has no such sample");
    let other = missing("has another sample in its place; record in the same order in every pass");
    let source = |(row, id)| match own.find(id) {
        Some(source) if agrees(row, source) => Ok(source),
        Some(_) => Err(&other),
        None => Err(&absent),
    };
    let sources: Vec<_> = rows.ids().enumerate().map(source).collect();
    for (_, column) in &mut table.columns {
        let mut aligned = Column::new(column.value_type());
        aligned.extend(sources.iter().map(|source| {
            let value = source.and_then(|row| column.get(row).ok_or(&absent));
            value.unwrap_or_else(|missing| Value::Missing(missing.clone()))
        }));
        *column = aligned;
    }
}
