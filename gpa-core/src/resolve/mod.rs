//! From finished passes to one table: rows are joined by id, and then the formulas run.

mod area;
mod automatic;
mod combine;
mod groups;
mod join;
mod labels;
pub(crate) mod layout;
pub(crate) mod repeats;
mod spans;
mod sums;
pub(crate) mod table;

use std::{borrow::Cow, collections::HashMap, sync::Arc};

pub(crate) use automatic::check_same_samples;
use gpa_counters::{CounterId, RawId, Read};
pub(crate) use groups::{mark_group_differences, mark_shared_queries};
use table::Table;

use crate::{
    Column, CounterInfo, Error, Missing, MissingKind, Results, Spread, backend::Backend,
    pass_run::PassRun, results::rows::Rows, session_plan::SessionPlan,
};

/// The samples of one run, with a column per enabled raw counter.
pub(crate) fn raw_results<B: Backend>(run: &PassRun<B>) -> Results {
    let table = Table::of_run(run, &[], 0, true, None);
    let mut results = empty_results(&run.session_plan, table.rows.clone(), [run]);
    results.time_origin = table.time_origin;
    for raw in run.enabled() {
        let counter = run.session_plan.catalog().raw(raw);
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
    session_plan: &SessionPlan<B>,
    rounds: &[Vec<Arc<PassRun<B>>>],
    frame: u32,
) -> Results {
    let join::Joined { rows, tables, warnings } = join::join(rounds, frame);
    let first_round = rounds.iter().take(1).flatten().map(|run| &**run);
    let mut results = empty_results(session_plan, rows, first_round);
    results.warnings.extend(warnings);
    results.repeats = rounds.len().max(1) as u32;
    with_counters(session_plan, results, tables)
}

/// The requested counters, from a table for each pass. They all have these `rows`.
pub(crate) fn joined_results<B: Backend>(
    session_plan: &SessionPlan<B>,
    runs: &[Arc<PassRun<B>>],
    rows: Arc<Rows>,
    tables: Vec<Option<Table>>,
) -> Results {
    let results = empty_results(session_plan, rows, runs.iter().map(|run| &**run));
    with_counters(session_plan, results, vec![tables])
}

/// Adds the requested counters. `tables` has one for every pass of each repeat.
fn with_counters<B: Backend>(
    session_plan: &SessionPlan<B>,
    mut results: Results,
    mut tables: Vec<Vec<Option<Table>>>,
) -> Results {
    if let [round] = &tables[..] {
        results.time_origin = round.iter().flatten().find_map(|table| table.time_origin);
    }
    // The last counter to need a raw column takes it, and most counters are just that column.
    let reads = |counter| session_plan.plan.reads(counter).unwrap_or_default();
    let mut last_reader = HashMap::new();
    for &counter in &session_plan.counters {
        last_reader.extend(reads(counter).iter().map(|read| (read.raw, counter)));
    }
    for &counter in &session_plan.counters {
        let copied = match reads(counter) {
            [read] if session_plan.catalog().counter(counter).is_its_input() => Some(read),
            _ => None,
        };
        let copied = copied.filter(|read| last_reader.get(&read.raw) == Some(&counter));
        let of_round = |round: &mut Vec<Option<Table>>| {
            copied.and_then(|read| round[read.pass].as_mut()?.take(read.raw)).unwrap_or_else(|| {
                let raw = |read: Read| round[read.pass].as_ref()?.column(read.raw);
                session_plan.evaluate(counter, results.len(), |read| raw(read).map(Cow::Borrowed))
            })
        };
        let mut columns: Vec<Column> = tables.iter_mut().map(of_round).collect();
        let info = session_plan.catalog().counter(counter).info().clone();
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
pub(crate) fn single_pass_results<B: Backend>(run: &PassRun<B>, table: &Table) -> Results {
    let session_plan = &run.session_plan;
    let mut results = empty_results(session_plan, table.rows.clone(), [run]);
    results.time_origin = table.time_origin;
    for &counter in session_plan.counters.iter().filter(|&&c| session_plan.completes(run.index, c))
    {
        let measured = |read: Read| table.column(read.raw).map(Cow::Borrowed);
        let column = session_plan.evaluate(counter, results.len(), measured);
        results.add(session_plan.catalog().counter(counter).info().clone(), column, None);
    }
    results
}

fn empty_results<'a, B: Backend>(
    session_plan: &SessionPlan<B>,
    rows: Arc<Rows>,
    runs: impl IntoIterator<Item = &'a PassRun<B>>,
) -> Results {
    let mut results = Results::new(session_plan.device.backend.device().clone());
    results.device.clocks = session_plan.clocks;
    results.warnings.extend(rows.lacks_text.then(|| Error::TooMuchText.to_string()));
    results.rows = rows;
    results.passes.extend(runs.into_iter().map(PassRun::summary));
    results
}

impl<B: Backend> SessionPlan<B> {
    /// Whether `pass` gives all that a counter needs. Pass 0 does for one that the device lacks.
    pub(crate) fn completes(&self, pass: usize, counter: CounterId) -> bool {
        match self.plan.reads(counter) {
            None | Some([]) => pass == 0,
            Some(reads) => reads.iter().all(|&read| read.pass == pass),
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
