//! From finished passes to one table: rows are joined by id, and then the formulas run.

mod area;
mod combine;
mod groups;
pub(crate) mod layout;
pub(crate) mod repeats;
mod spans;
mod sums;
pub(crate) mod table;

use std::{borrow::Cow, sync::Arc};

use gpa_counters::{CounterId, RawId, Read};
pub(crate) use groups::{spoil_differences, spoil_shared_queries};
use table::Table;

use crate::{
    Column, CounterInfo, Missing, MissingKind, Results, Spread,
    backend::Backend,
    pass::Run,
    program::Program,
    results::rows::{NO_PARENT, Rows},
};

/// From this many raw values on, a pass's columns are joined on several threads.
const PARALLEL_CELLS: usize = 1 << 20;

/// The samples of one run, with a column per enabled raw counter.
pub(crate) fn raw_results<B: Backend>(run: &Run<B>) -> Results {
    let table = Table::of_run(run, &[], 0, true);
    let mut results = empty_results(&run.program, table.rows.clone(), [run]);
    results.time_origin = table.time_origin;
    for raw in run.enabled() {
        let counter = run.program.catalog().raw(raw);
        if let Some(column) = table.column(raw) {
            results.add(
                CounterInfo::new(counter.name(), counter.value_type()),
                column.clone(),
                None,
            );
        }
    }
    results
}

/// The requested counters. `rounds` has a run of every pass for each repeat.
pub(crate) fn session_results<B: Backend>(
    program: &Program<B>,
    rounds: &[Vec<Arc<Run<B>>>],
    frame: u32,
) -> Results {
    let mut rows: Option<Arc<Rows>> = None;
    let mut tables: Vec<Vec<Option<Table>>> = Vec::new();
    for round in rounds {
        let of_run = |run: &Arc<Run<B>>| {
            let earlier = match run.plan().group {
                Some(group) if group.index + 1 < group.count => return None,
                Some(group) => &round[group.first..run.index],
                None => &[],
            };
            // Labels are copied from the first pass only, unless another has more samples.
            let table = Table::of_run(run, earlier, frame, rows.is_none());
            let rows = rows.get_or_insert_with(|| table.rows.clone());
            let lacks = |rows: &Rows| table.rows.ids().any(|id| rows.find(id).is_none());
            if !table.rows.has_ids_of(rows) && lacks(rows) {
                add_rows(Arc::make_mut(rows), &Table::of_run(run, earlier, frame, true).rows);
            }
            Some(table)
        };
        tables.push(round.iter().map(of_run).collect());
    }
    let rows = rows.unwrap_or_default();
    for (pass, table) in tables.iter_mut().flat_map(|round| round.iter_mut().enumerate()) {
        table.iter_mut().for_each(|table| align(table, &rows, pass));
    }
    let first_round = rounds.iter().take(1).flatten().map(|run| &**run);
    let mut results = empty_results(program, rows, first_round);
    results.repeats = rounds.len().max(1) as u32;
    if let [round] = &tables[..] {
        results.time_origin = round.iter().flatten().find_map(|table| table.time_origin);
    }
    for &counter in &program.counters {
        let of_round = |round: &Vec<Option<Table>>| {
            let raw = |read: Read| round[program.reading_pass(read)].as_ref()?.column(read.raw);
            program.evaluate(counter, results.len(), |read| raw(read).map(Cow::Borrowed))
        };
        let mut columns: Vec<Column> = tables.iter().map(of_round).collect();
        let info = program.catalog().counter(counter).info().clone();
        match (columns.len() > 1).then(|| Spread::over(&columns)).flatten() {
            Some((median, spread)) => results.add(info, median, Some(spread)),
            None => {
                let column = columns.pop().unwrap_or_else(|| Column::new(info.value_type));
                results.add(info, column, None);
            }
        }
    }
    results
}

/// The requested counters that one run completes.
pub(crate) fn single_pass_results<B: Backend>(run: &Run<B>, table: &Table) -> Results {
    let program = &run.program;
    let mut results = empty_results(program, table.rows.clone(), [run]);
    results.time_origin = table.time_origin;
    for &counter in program.counters.iter().filter(|&&c| program.completes(run.index, c)) {
        let measured = |read: Read| table.column(read.raw).map(Cow::Borrowed);
        let column = program.evaluate(counter, results.len(), measured);
        results.add(program.catalog().counter(counter).info().clone(), column, None);
    }
    results
}

fn empty_results<'a, B: Backend>(
    program: &Program<B>,
    rows: Arc<Rows>,
    runs: impl IntoIterator<Item = &'a Run<B>>,
) -> Results {
    let mut results = Results::new(program.context.backend.device().clone());
    results.device.clocks = program.clocks;
    results.rows = rows;
    results.passes.extend(runs.into_iter().map(Run::summary));
    results
}

/// Appends the rows of `other` whose ids `rows` lacks.
fn add_rows(rows: &mut Rows, other: &Rows) {
    let known: Vec<_> = other.ids().map(|id| rows.find(id)).collect();
    let mut placed: Vec<u32> = Vec::with_capacity(other.len());
    for (index, (record, known)) in other.records.iter().zip(known).enumerate() {
        placed.push(known.unwrap_or(rows.len()) as u32);
        if known.is_none() {
            let parent = placed.get(record.parent as usize).copied().unwrap_or(NO_PARENT);
            rows.push(record.frame, record.id, parent, record.kind, other.label(index));
            other
                .attributes(index)
                .for_each(|(key, value)| rows.attach(rows.len() - 1, key, value));
        }
    }
}

/// Puts a table's values in the order of `rows`.
fn align(table: &mut Table, rows: &Rows, pass: usize) {
    if table.rows.has_ids_of(rows) {
        return;
    }
    let absent = Missing::new(MissingKind::NotRecorded, format!("pass {pass} has no such sample"));
    let sources: Vec<_> = rows.ids().map(|id| table.rows.find(id)).collect();
    for (_, column) in &mut table.columns {
        let mut aligned = Column::new(column.value_type());
        aligned.extend(sources.iter().map(|source| {
            let value = source.and_then(|row| column.get(row));
            value.unwrap_or_else(|| crate::Value::Missing(absent.clone()))
        }));
        *column = aligned;
    }
}

impl<B: Backend> Program<B> {
    /// The pass whose table holds an input: of a group, the last.
    pub(crate) fn reading_pass(&self, read: Read) -> usize {
        let group = self.passes[read.pass].group;
        group.map_or(read.pass, |group| group.first + group.count as usize - 1)
    }

    /// Whether `pass` gives all that a counter needs. Pass 0 does for one that the device lacks.
    pub(crate) fn completes(&self, pass: usize, counter: CounterId) -> bool {
        match self.plan.reads(counter) {
            None | Some([]) => pass == 0,
            Some(reads) => reads.iter().all(|&read| self.reading_pass(read) == pass),
        }
    }

    /// Runs a counter's formula. `measured` gives each input that its pass had enabled.
    pub(crate) fn evaluate<'a>(
        &self,
        id: CounterId,
        rows: usize,
        mut measured: impl FnMut(Read) -> Option<Cow<'a, Column>>,
    ) -> Column {
        let counter = self.catalog().counter(id);
        let Some(reads) = self.plan.reads(id) else {
            let lacking = || Missing::new(MissingKind::DeviceLacks, "the device lacks it");
            let missing = self.catalog().unavailable(id).cloned().unwrap_or_else(lacking);
            return Column::all_missing(counter.info().value_type, rows, &missing);
        };
        let input = |&read: &Read| {
            measured(read).unwrap_or_else(|| Cow::Owned(self.unmeasured(read.raw, rows)))
        };
        let inputs: Vec<_> = reads.iter().map(input).collect();
        counter.evaluate(&inputs.iter().map(|input| &**input).collect::<Vec<_>>(), rows)
    }

    fn unmeasured(&self, id: RawId, rows: usize) -> Column {
        let raw = self.catalog().raw(id);
        match raw.unavailable() {
            _ if raw.reads_zero() => Column::from_bits(raw.value_type(), vec![0; rows]),
            Some(missing) => Column::all_missing(raw.value_type(), rows, missing),
            None => Column::all_missing(raw.value_type(), rows, &self.off_reason(id)),
        }
    }
}
