//! The raw values of one run of one pass.

use std::{borrow::Cow, sync::Arc, time::Instant};

use gpa_counters::{RawId, standard};
use rayon::prelude::*;

use super::{
    area,
    automatic::PathIds,
    combine::{Values, combine},
    groups::mark_group_differences,
    layout::{Layout, Numbering, no_data},
    spans::Timeline,
    sums::Sums,
};
use crate::{
    Column, Missing, MissingKind, ValueType,
    backend::{Backend, Reading},
    pass_run::{PassRun, Snapshot},
    results::rows::Rows,
};

/// From this many raw values on, a pass's columns are joined on several threads.
const PARALLEL_CELLS: usize = 1 << 20;

pub(crate) struct Table {
    pub(crate) rows: Arc<Rows>,
    /// The enabled raw counters, sorted, each with a value per row.
    pub(crate) columns: Vec<(RawId, Column)>,
    pub(crate) time_origin: Option<Instant>,
}

/// With `paths`, automatic samples get the ids that those have for them.
pub(super) fn lay_out<'a, B: Backend>(
    snapshot: &'a Snapshot<B>,
    frame: u32,
    with_text: bool,
    paths: Option<&mut PathIds>,
) -> Layout<'a> {
    let mut layout = Layout::new(Numbering::Given, frame, with_text || paths.is_some());
    layout.reserve_for(&Vec::from_iter(snapshot.lists()));
    snapshot.submissions.iter().for_each(|submission| layout.add_submission(submission));
    snapshot.unsubmitted.iter().for_each(|list| layout.add_unsubmitted(list));
    layout.mark_missing(snapshot.unfinished.iter().cloned());
    if snapshot.is_recording {
        layout.mark_shared(&Missing::new(
            MissingKind::NotReady,
            "a list of its pass is still recording",
        ));
    }
    paths.into_iter().for_each(|paths| paths.apply(&mut layout));
    layout
}

impl Table {
    /// The table of `run`. If that is the last pass of a group, `earlier` are the others.
    pub(crate) fn of_run<B: Backend>(
        run: &PassRun<B>,
        earlier: &[Arc<PassRun<B>>],
        frame: u32,
        with_text: bool,
        mut paths: Option<&mut PathIds>,
    ) -> Self {
        let snapshot = run.snapshot();
        let mut layout = lay_out(&snapshot, frame, with_text, paths.as_deref_mut());
        for other in earlier {
            let snapshot = other.snapshot();
            let failure = snapshot.submissions.iter().find_map(|submission| submission.error());
            let mut theirs = lay_out(&snapshot, frame, paths.is_some(), None);
            let row_of =
                |(id, missing): &(u32, Missing)| Some((theirs.rows.find(*id)?, missing.clone()));
            let unfinished: Vec<_> = snapshot.unfinished.iter().filter_map(row_of).collect();
            paths.iter_mut().for_each(|paths| paths.apply(&mut theirs));
            mark_group_differences(&mut layout, &theirs, failure.map(|error| error.to_string()));
            let links = theirs.rows.links();
            layout.mark_missing(
                unfinished.into_iter().map(|(row, missing)| (links[row].id, missing)),
            );
        }
        Self::of_layout(run, layout)
    }

    pub(crate) fn of_layout<B: Backend>(run: &PassRun<B>, layout: Layout<'_>) -> Self {
        let session_plan = &run.session_plan;
        let opened_pass = run.opened_pass.get();
        let mut enabled = run.enabled();
        enabled.sort_unstable();
        let start = session_plan.catalog().find_raw(standard::EXECUTION_START);
        let end = session_plan.catalog().find_raw(standard::EXECUTION_END);
        let absolute = enabled.iter().any(|&raw| Some(raw) == start || Some(raw) == end);
        let timeline = if absolute { Timeline::new(&layout) } else { Timeline::unrelated() };
        let (sums, no_data) = (Sums::new(&layout), no_data());
        let column_of = |raw: RawId| {
            if Some(raw) == session_plan.render_area {
                return (raw, area::render_areas(&layout));
            }
            let counter = session_plan.catalog().raw(raw);
            let position = opened_pass
                .and_then(|opened_pass| opened_pass.measured.iter().position(|&m| m == raw));
            let read = layout.executions.iter().enumerate().map(|(index, execution)| {
                let (column, durations) = match &*execution.reading {
                    Reading::Missing(missing) => return Err(missing),
                    Reading::Values { columns, durations } => {
                        (position.and_then(|at| columns.get(at)).map(Cow::Borrowed), &durations[..])
                    }
                    Reading::Spans { clock, spans } => {
                        let column = timeline.column(index, *clock, spans, counter.name());
                        (column.map(Cow::Owned), &[][..])
                    }
                };
                let column = column.filter(|column| column.value_type() == counter.value_type());
                Ok((column.ok_or(&no_data)?, durations))
            });
            let read: Vec<_> = read.collect();
            let values = read.iter().map(|read| match read {
                Ok((column, durations)) => Values::Read { column, durations },
                Err(missing) => Values::Missing(missing),
            });
            (raw, combine(&layout, sums.as_ref(), counter, &values.collect::<Vec<_>>()))
        };
        let columns = if enabled.len() * layout.rows.len() >= PARALLEL_CELLS {
            enabled.into_par_iter().map(column_of).collect()
        } else {
            enabled.into_iter().map(column_of).collect()
        };
        let calibration = absolute.then(|| run.calibration()).flatten();
        let time_origin = calibration.and_then(|(ticks, then)| timeline.cpu_origin(ticks, then));
        Self { rows: Arc::new(layout.rows), columns, time_origin }
    }

    /// Takes a column of counts, which no formula has to check.
    pub(super) fn take(&mut self, raw: RawId) -> Option<Column> {
        let at = self.position(raw)?;
        let column = &mut self.columns[at].1;
        (column.value_type() == ValueType::U64)
            .then(|| std::mem::replace(column, Column::new(ValueType::U64)))
    }

    pub(crate) fn column(&self, raw: RawId) -> Option<&Column> {
        let at = self.position(raw)?;
        Some(&self.columns[at].1)
    }

    fn position(&self, raw: RawId) -> Option<usize> {
        self.columns.binary_search_by_key(&raw, |(raw, _)| *raw).ok()
    }
}
