//! What a list has recorded. A list writes it, submissions share it, and resolving reads it.

mod ids;
pub(crate) mod log;

use std::{
    sync::{Arc, Weak, atomic::AtomicBool},
    time::Instant,
};

use gpa_counters::RawId;
pub(crate) use ids::{IdCursor, IdSet, PAGE_IDS};
use log::{Record, Role, SampleLog, SampleLogPool};
use parking_lot::Mutex;

use crate::{
    Error, ListName, ListOptions,
    backend::{Backend, Rules},
};

/// A pass as the backend has opened it.
pub(crate) struct OpenedPass<B: Backend> {
    pub(crate) backend: B::Pass,
    pub(crate) rules: Rules,
    /// The raw counters that the backend reads, in its order.
    pub(crate) measured: Vec<RawId>,
    pub(crate) turned_off: Vec<RawId>,
    /// The session plan's identity, and the pass's index (of a group, the first) unless it is idle.
    pub(crate) planned: (u64, Option<usize>),
}

impl<B: Backend> OpenedPass<B> {
    /// Whether the lists of one give the values of the other.
    pub(crate) fn measures_like(&self, other: &Self) -> bool {
        self.planned == other.planned && self.turned_off == other.turned_off
    }
}

/// A submission that reads a list's queries in place.
pub(crate) trait Reader<B: Backend>: Send + Sync {
    /// The queries are about to be reset. Reads them if the GPU has finished by `deadline`, and
    /// otherwise gives their values up.
    fn finish_reading(&self, backend: &B, deadline: Instant) -> Result<(), Error>;
}

/// What comes of an execution of a secondary list.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum CallState {
    Measured,
    /// It has rows, but a refused execution used its queries again.
    Overwritten,
    /// It was refused and recorded anyway. It has no rows, but its queries are reset and kept.
    Refused,
}

/// One execution of a secondary list.
pub(crate) struct SecondaryCall<B: Backend> {
    pub(crate) secondary: Arc<Recording<B>>,
    /// The ids that its samples get, if not their own.
    pub(crate) ids: Option<Box<[u32]>>,
    /// How many records and segments the primary list had before it.
    pub(crate) after_records: u32,
    pub(crate) after_segments: u32,
    /// The record of the innermost sample that was open.
    pub(crate) parent: u32,
    /// As [`Segment::measuring_ancestor`](crate::backend::Segment::measuring_ancestor).
    pub(crate) measuring_ancestor: u32,
    /// The samples in the render area, or 0 outside a render pass.
    pub(crate) area: u64,
    pub(crate) state: CallState,
}

impl<B: Backend> SecondaryCall<B> {
    /// The same call, as the list that executes its caller lists it.
    pub(crate) fn nested(&self) -> Self {
        Self { secondary: self.secondary.clone(), ids: None, ..*self }
    }
}

/// All that a list recorded. Submissions share it, so it lives while the GPU may use its queries.
pub(crate) struct Recording<B: Backend> {
    pub(crate) name: ListName,
    pub(crate) options: ListOptions,
    pub(crate) log: SampleLog,
    /// In execution order, each followed by the calls of its own secondary.
    pub(crate) calls: Vec<SecondaryCall<B>>,
    /// The records that were open when it ended, outermost first.
    pub(crate) left_open: Vec<u32>,
    /// The samples of other lists that it continues.
    pub(crate) continued: Vec<u32>,
    pub(crate) ends_suspended: bool,
    /// The set to which it returns its ids if it is dropped before it ends.
    pub(crate) id_set: Option<Arc<IdSet>>,
    /// The latest submission to read its queries in place.
    pub(crate) reader: Mutex<Option<Weak<dyn Reader<B>>>>,
    /// Whether it was executed against the rules, and so may be in several submissions at once.
    pub(crate) was_refused: AtomicBool,
    /// The backend's part of the list.
    pub(crate) queries: B::List,
    pub(crate) opened_pass: Arc<OpenedPass<B>>,
    pub(crate) log_pool: SampleLogPool,
}

impl<B: Backend> Recording<B> {
    /// This list and the secondary lists whose queries only it uses.
    pub(crate) fn with_own_secondaries(&self) -> impl Iterator<Item = &Self> {
        let secondaries = self.calls.iter().map(|call| &*call.secondary);
        [self].into_iter().chain(secondaries.filter(|secondary| !secondary.options.repeated))
    }

    /// Whether each execution gives its automatic samples new ids, which no pass hands out.
    pub(crate) fn is_renumbered(&self) -> bool {
        self.options.reusable || (self.options.secondary && self.options.repeated)
    }

    /// Its executions of secondaries that have rows.
    pub(crate) fn accepted_calls(&self) -> impl Iterator<Item = &SecondaryCall<B>> {
        self.calls.iter().filter(|call| call.state != CallState::Refused)
    }

    /// The ids of its own records that it takes in a pass.
    pub(crate) fn own_ids(&self) -> impl Iterator<Item = u32> + '_ {
        let takes =
            |record: &&Record| record.owns_id() && !(record.automatic && self.options.reusable);
        self.log.records.iter().filter(takes).map(|record| record.id)
    }

    /// The ids that it takes in a pass, those of copies and of reusable secondaries included.
    pub(crate) fn ids(&self) -> impl Iterator<Item = u32> + '_ {
        let copies = self.calls.iter().filter_map(|call| call.ids.as_deref());
        let kept = self.accepted_calls().filter(|call| call.ids.is_none());
        let reused = kept.map(|call| &call.secondary).filter(|list| list.options.reusable);
        self.own_ids()
            .chain(copies.flatten().copied())
            .chain(reused.flat_map(|list| list.own_ids()))
    }

    /// The ids that it and its secondaries share with other lists.
    pub(crate) fn shared_ids(&self) -> impl Iterator<Item = u32> + '_ {
        let lists = [self].into_iter().chain(self.accepted_calls().map(|call| &*call.secondary));
        let records = lists.flat_map(|list| &list.log.records);
        let shared = records.filter(|record| record.role == Role::Shared && !record.automatic);
        shared.map(|record| record.id)
    }
}

impl<B: Backend> Drop for Recording<B> {
    fn drop(&mut self) {
        if let Some(ids) = self.id_set.take() {
            ids.give_back(self.ids());
        }
        self.log_pool.give(std::mem::take(&mut self.log));
    }
}
