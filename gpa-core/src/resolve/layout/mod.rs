//! From lists in execution order to rows, and to the row that each segment belongs to.

mod records;

use std::{borrow::Cow, collections::HashMap};

use crate::{
    Missing, MissingKind,
    backend::{Backend, Reading, Segment},
    pass_run::FIRST_RENUMBERED_ID,
    recording::{
        CallState, OpenedPass, Recording,
        log::{NONE, SampleLog},
    },
    results::rows::{Rows, Text},
    submission::{Outcome, PendingSubmission, why_unread},
};

/// The rows that some work counts in: `row` and its ancestors, up to but not including
/// `measuring_ancestor`.
#[derive(Clone, Copy, Debug)]
pub(super) struct RowChain {
    pub(super) row: u32,
    pub(super) measuring_ancestor: u32,
}

/// One execution of a list.
pub(super) struct ListExecution<'a> {
    pub(super) log: &'a SampleLog,
    pub(super) name: &'a str,
    /// Whether it gives its automatic samples new ids.
    is_renumbered: bool,
    /// Whether its samples got ids from the caller's list of them.
    pub(super) is_copied: bool,
    pub(super) reading: Cow<'a, Reading>,
    /// For each record its row, or for a hidden one its parent's.
    pub(super) rows: Vec<u32>,
    /// All of its labels, among those of the rows; none if they are not wanted.
    labels: Text,
    /// The row that measured the whole execution itself.
    outer_measuring_ancestor: u32,
    /// The samples in the render area that it was executed in.
    pub(super) outer_area: u64,
}

impl ListExecution<'_> {
    #[inline]
    pub(super) fn row_chain(&self, record: u32, measuring_ancestor: u32) -> RowChain {
        let measuring_ancestor = self
            .rows
            .get(measuring_ancestor as usize)
            .copied()
            .unwrap_or(self.outer_measuring_ancestor);
        RowChain {
            row: self.rows.get(record as usize).copied().unwrap_or(NONE),
            measuring_ancestor,
        }
    }
}

/// Segments of one execution, with no secondary list between them.
pub(super) struct SegmentRange<'a> {
    pub(super) execution: usize,
    pub(super) first: usize,
    pub(super) segments: &'a [Segment],
}

/// A sample that lies on several lists.
struct ContinuedSample<'a> {
    id: u32,
    /// Its first record, which has the label, though that list may run last.
    origin: Option<(&'a SampleLog, usize)>,
    row: u32,
}

/// What the parts of a shared sample have in common.
#[derive(PartialEq, Eq, Hash)]
enum SharedKey<'a> {
    Id(u32),
    /// The parent's row, and the label.
    Path(u32, &'a str),
}

/// What the executions of one submission, or one list without values, have in common.
struct Readings<'a, 'b, B: Backend> {
    pass: &'b OpenedPass<B>,
    next: &'b mut dyn FnMut() -> Cow<'a, Reading>,
}

/// How rows get their ids.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Numbering {
    /// As the caller gave them.
    Given,
    /// By position.
    InOrder,
}

/// The rows of one run, and where each list's segments and unmeasured work count among them.
pub(crate) struct Layout<'a> {
    pub(crate) rows: Rows,
    pub(super) executions: Vec<ListExecution<'a>>,
    /// In execution order.
    pub(super) ranges: Vec<SegmentRange<'a>>,
    pub(super) unmeasured: Vec<(RowChain, Missing)>,
    /// Sorted by id.
    continued: Vec<ContinuedSample<'a>>,
    /// The row of each shared sample.
    shared: HashMap<SharedKey<'a>, u32>,
    /// For the next automatic sample of a renumbered list.
    next_id: u32,
    numbering: Numbering,
    frame: u32,
    with_text: bool,
}

impl<'a> Layout<'a> {
    pub(crate) fn new(numbering: Numbering, frame: u32, with_text: bool) -> Self {
        Self {
            rows: Rows::default(),
            executions: Vec::new(),
            ranges: Vec::new(),
            unmeasured: Vec::new(),
            continued: Vec::new(),
            shared: HashMap::new(),
            next_id: FIRST_RENUMBERED_ID,
            numbering,
            frame,
            with_text,
        }
    }

    /// Adds the lists of a submission.
    pub(crate) fn add_submission<B: Backend>(&mut self, submission: &'a PendingSubmission<B>) {
        let absent = |kind, reason| Err(Missing::new(kind, reason));
        let mut readings = match submission.outcome() {
            Some(Outcome::Read(readings, _)) => Ok(readings.iter()),
            Some(Outcome::Lost) => absent(MissingKind::DriverError, "the device was lost"),
            Some(Outcome::Cancelled) => absent(MissingKind::NotReady, "its list never ran"),
            Some(Outcome::Overwritten) => {
                absent(MissingKind::Unmeasurable, "its list ran again before it could be read")
            }
            Some(Outcome::Unread) => {
                absent(MissingKind::NotReady, "the last pass of its group holds the values")
            }
            None => absent(MissingKind::NotReady, "the GPU has not finished its list"),
        };
        for list in &submission.lists {
            self.add_list(list, &submission.opened_pass, &mut || match &mut readings {
                Ok(readings) => match readings.next() {
                    Some(reading) => Cow::Borrowed(reading),
                    None => Cow::Owned(Reading::Missing(no_data())),
                },
                Err(missing) => Cow::Owned(Reading::Missing(missing.clone())),
            });
        }
    }

    pub(crate) fn add_unsubmitted<B: Backend>(&mut self, list: &'a Recording<B>) {
        let missing = Missing::new(MissingKind::NotReady, "its list was never submitted");
        self.add_without_values(list, &missing);
    }

    pub(crate) fn add_without_values<B: Backend>(
        &mut self,
        list: &'a Recording<B>,
        reason: &Missing,
    ) {
        self.add_list(list, &list.opened_pass, &mut || {
            Cow::Owned(Reading::Missing(reason.clone()))
        });
    }

    /// Replaces the rows. `row_of` has, for each present one, the new row that its work counts in.
    pub(crate) fn regroup(&mut self, rows: Rows, row_of: &[Option<u32>]) {
        let moved =
            |row: &mut u32| *row = row_of.get(*row as usize).copied().flatten().unwrap_or(NONE);
        for execution in &mut self.executions {
            execution
                .rows
                .iter_mut()
                .chain([&mut execution.outer_measuring_ancestor])
                .for_each(moved);
        }
        for (RowChain { row, measuring_ancestor }, _) in &mut self.unmeasured {
            [row, measuring_ancestor].into_iter().for_each(moved);
        }
        self.rows = rows;
    }

    /// Makes these samples and their ancestors missing.
    pub(crate) fn mark_missing(&mut self, samples: impl IntoIterator<Item = (u32, Missing)>) {
        for (id, missing) in samples {
            if let Some(row) = self.rows.find(id) {
                self.unmeasured
                    .push((RowChain { row: row as u32, measuring_ancestor: NONE }, missing));
            }
        }
    }

    /// Makes every shared sample and its ancestors missing.
    pub(crate) fn mark_shared(&mut self, missing: &Missing) {
        let chains = self.shared.values().map(|&row| RowChain { row, measuring_ancestor: NONE });
        self.unmeasured.extend(chains.map(|chain| (chain, missing.clone())));
    }

    /// The rows of a chain, innermost first.
    #[inline]
    pub(super) fn rows_in(&self, row_chain: RowChain) -> impl Iterator<Item = usize> + '_ {
        let parent = |&row: &u32| self.rows.links().get(row as usize).map(|link| link.parent);
        let rows = std::iter::successors(Some(row_chain.row), parent);
        rows.take_while(move |&row| row != row_chain.measuring_ancestor && row != NONE)
            .map(|row| row as usize)
    }

    fn add_list<B: Backend>(
        &mut self,
        list: &'a Recording<B>,
        pass: &OpenedPass<B>,
        next: &mut dyn FnMut() -> Cow<'a, Reading>,
    ) {
        let execution = self.push_execution(list, next(), NONE, 0);
        self.add_execution(list, execution, None, &[], &mut Readings { pass, next });
        self.mark_unread(execution, NONE, why_unread(list, CallState::Measured, pass));
    }

    /// Adds the rows of an execution, and the secondaries that it executes. A secondary lies under
    /// `caller`.
    fn add_execution<B: Backend>(
        &mut self,
        list: &'a Recording<B>,
        execution: usize,
        caller: Option<u32>,
        new_ids: &[u32],
        readings: &mut Readings<'a, '_, B>,
    ) {
        self.executions[execution].is_copied = !new_ids.is_empty();
        let (mut new_ids, mut calls, mut done) = (new_ids.iter(), &list.calls[..], 0);
        while let [call, later @ ..] = calls {
            calls = &later[call.secondary.calls.len()..];
            if call.state == CallState::Refused {
                (0..=call.secondary.calls.len()).for_each(|_| _ = (readings.next)());
                continue;
            }
            self.add_records(execution, call.after_records as usize, caller, &mut new_ids);
            self.add_segment_range(execution, done, call.after_segments as usize);
            done = call.after_segments as usize;

            let RowChain { row, measuring_ancestor } =
                self.executions[execution].row_chain(call.parent, call.measuring_ancestor);
            let parent = caller.filter(|_| call.parent == NONE).unwrap_or(row);
            let area = call.area.max(self.executions[execution].outer_area);
            let secondary =
                self.push_execution(&call.secondary, (readings.next)(), measuring_ancestor, area);
            let ids = call.ids.as_deref().unwrap_or_default();
            self.add_execution(&call.secondary, secondary, Some(parent), ids, readings);
            self.mark_unread(
                secondary,
                parent,
                why_unread(&call.secondary, call.state, readings.pass),
            );
        }
        self.add_records(execution, list.log.records.len(), caller, &mut new_ids);
        self.add_segment_range(execution, done, list.log.segments.len());
        self.add_unmeasured(execution);
    }

    /// Makes an execution's rows missing, and those that rely on it from `caller` up. Its segments
    /// do not show which those are if it was recorded for another pass.
    fn mark_unread(&mut self, execution: usize, caller: u32, reason: Option<Missing>) {
        let Some(missing) = reason else { return };
        let ListExecution { rows, outer_measuring_ancestor, .. } = &self.executions[execution];
        let chain = |&row| RowChain { row, measuring_ancestor: *outer_measuring_ancestor };
        let chains = rows.iter().chain([&caller]).map(chain);
        self.unmeasured.extend(chains.map(|chain| (chain, missing.clone())));
    }

    fn push_execution<B: Backend>(
        &mut self,
        list: &'a Recording<B>,
        reading: Cow<'a, Reading>,
        measuring_ancestor: u32,
        area: u64,
    ) -> usize {
        let log = &list.log;
        let rows = Vec::with_capacity(log.records.len());
        let labels = self.rows.store(if self.with_text { &log.labels } else { "" });
        self.executions.push(ListExecution {
            log,
            name: &list.name.name,
            is_renumbered: list.is_renumbered() && log.has_automatic,
            is_copied: false,
            reading,
            rows,
            labels,
            outer_measuring_ancestor: measuring_ancestor,
            outer_area: area,
        });
        self.executions.len() - 1
    }

    fn add_segment_range(&mut self, execution: usize, first: usize, end: usize) {
        let segments = &self.executions[execution].log.segments[first..end];
        if !segments.is_empty() {
            self.ranges.push(SegmentRange { execution, first, segments });
        }
    }

    fn add_unmeasured(&mut self, execution: usize) {
        let execution = &self.executions[execution];
        let unmeasured = execution.log.unmeasured.iter();
        self.unmeasured.extend(
            unmeasured
                .map(|h| (execution.row_chain(h.record, h.measuring_ancestor), h.missing.clone())),
        );
    }
}

pub(super) fn no_data() -> Missing {
    Missing::new(MissingKind::Invalid, "the device returned no value")
}
