//! What a list has recorded. A list writes it, submissions share it, and resolving reads it.

mod ids;
pub(crate) mod log;

use std::sync::{
    Arc,
    atomic::{AtomicU32, Ordering::Acquire},
};

use gpa_counters::RawId;
pub(crate) use ids::{IdCursor, IdSet};
use log::{SampleLog, SampleLogPool};

use crate::{
    ListName, ListOptions,
    backend::{Backend, Rules},
};

/// A pass as the backend has opened it.
pub(crate) struct OpenedPass<B: Backend> {
    pub(crate) backend: B::Pass,
    pub(crate) rules: Rules,
    /// The raw counters that the backend reads, in its order.
    pub(crate) measured: Vec<RawId>,
    pub(crate) turned_off: Vec<RawId>,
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
    /// How many submissions have yet to read its queries in place.
    pub(crate) unread: AtomicU32,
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

    /// Whether resetting its queries now would destroy the values of a submission that has not been
    /// read.
    pub(crate) fn awaits_reading(&self) -> bool {
        self.with_own_secondaries().any(|list| list.unread.load(Acquire) != 0)
    }

    /// The ids that it took in its pass, those of copies included.
    pub(crate) fn ids(&self) -> impl Iterator<Item = u32> + '_ {
        let copies = self.calls.iter().filter_map(|call| call.ids.as_deref());
        self.log.ids().chain(copies.flatten().copied())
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
