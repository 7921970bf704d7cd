//! Appending queries and timestamps to one command list.

use std::{
    ptr::null,
    sync::{
        Arc, Weak,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use gpa_core::{Error, Missing, MissingKind, backend::Begun};

use crate::{
    Handle,
    backend::PassState,
    metrics::Sampling,
    queries::{ContextState, ListQueries, Measures, QueryAllocator, QueryKind, Resources},
    sys::*,
};

/// Intel's metrics library can make only a render engine skip work.
const CANNOT_SKIP: &str = "this device cannot skip work; Intel's driver can on Tiger Lake, Rocket \
    Lake, Alder Lake, Raptor Lake and DG1, and not on Arc, Ponte Vecchio, Meteor Lake or later";

/// The caller's command list, as [`Pass::begin_list`](gpa_core::Pass::begin_list) takes it.
#[derive(Debug)]
pub struct ListHandle {
    pub(crate) handle: Raw,
    pub(crate) immediate: bool,
    copy_only: bool,
}

impl ListHandle {
    /// A list that is closed and then executed on a queue.
    ///
    /// # Safety
    /// - `list` is an open `ze_command_list_handle_t` of the context and device being profiled.
    /// - It stays open until the profiler's list has ended or is dropped, and no other thread
    ///   appends to it during a call on that.
    /// - It is executed at most once before it is reset, and only after its
    ///   [`Submission`](crate::Submission) has been made.
    pub unsafe fn regular(list: Handle) -> Self {
        Self { handle: Raw(list), immediate: false, copy_only: false }
    }

    /// A list that runs commands as they are appended. Beginning a list on it activates its pass,
    /// and so waits for the work of other hardware passes.
    ///
    /// # Safety
    /// The first two rules of [`regular`](Self::regular), for an immediate list.
    pub unsafe fn immediate(list: Handle) -> Self {
        Self { handle: Raw(list), immediate: true, copy_only: false }
    }

    /// Says that the list is for a copy engine. Its samples get times, and no metrics.
    #[must_use]
    pub fn copy_only(self) -> Self {
        Self { copy_only: true, ..self }
    }
}

/// The backend's part of a list.
pub struct List {
    pub(crate) target: ListHandle,
    pub(crate) list_queries: Arc<ListQueries>,
    /// Whether the device may have been given its commands.
    pub(crate) may_run: AtomicBool,
    /// The begin marks of the open segments.
    open: Vec<u32>,
    /// The begin marks of segments that ended without waiting for their events.
    pub(crate) invalid_segments: Vec<u32>,
    /// Queries that have begun, and whose end could not be appended yet.
    unended: Vec<Raw>,
    /// The execution query inside which work is skipped.
    skipping: Option<Raw>,
    /// `None` once the list has ended.
    resources: Option<Resources>,
    measures: Arc<Measures>,
    allocator: Weak<QueryAllocator>,
    pub(crate) shared: Arc<ContextState>,
}

/// A list records only while its session's allocator is alive, so this is never seen.
fn closed() -> Error {
    Error::Unsupported("the list has ended".into())
}

impl List {
    pub(crate) fn new(
        pass: &PassState,
        allocator: &Arc<QueryAllocator>,
        target: ListHandle,
    ) -> Self {
        Self {
            list_queries: Arc::new(ListQueries::new(pass.index, pass.measures.clone(), allocator)),
            may_run: AtomicBool::new(target.immediate),
            target,
            open: Vec::new(),
            invalid_segments: Vec::new(),
            unended: Vec::new(),
            skipping: None,
            resources: Some(Resources::default()),
            measures: pass.measures.clone(),
            allocator: Arc::downgrade(allocator),
            shared: allocator.shared.clone(),
        }
    }

    /// Why this list has none of its pass's counters, if it has none.
    pub(crate) fn why_no_counters(&self) -> Option<Missing> {
        (self.target.copy_only && matches!(*self.measures, Measures::Metrics(_)))
            .then(|| Missing::new(MissingKind::QueueCannot, "a copy engine has no metric queries"))
    }

    /// How many metrics its pass measures.
    pub(crate) fn counter_count(&self) -> usize {
        if let Measures::Metrics(selected) = &*self.measures { selected.wanted.len() } else { 0 }
    }

    pub(crate) fn begin(&mut self) -> Result<Begun, Error> {
        if let Some(missing) = self.why_no_counters() {
            return Ok(Begun::Declined(missing));
        }
        let mark = match &*self.measures {
            Measures::Nothing => 0,
            &Measures::Time { from_bottom } => self.timestamp(from_bottom)?,
            Measures::Metrics(_) => self.begin_queries()?,
        };
        self.open.push(mark);
        Ok(Begun::At(mark))
    }

    /// Opens a segment at a timestamp that has been taken.
    pub(crate) fn begin_at(&mut self, mark: u32) -> Begun {
        self.open.push(mark);
        Begun::At(mark)
    }

    pub(crate) fn end(&mut self, mark: u32) -> Result<u32, Error> {
        self.open.pop();
        let groups = match &*self.measures {
            Measures::Nothing => return Ok(0),
            Measures::Time { .. } => return self.timestamp(true),
            Measures::Metrics(selected) => selected.groups.len(),
        };
        let segment = mark as usize * groups..(mark as usize + 1) * groups;
        self.unended.extend(&self.resources.as_ref().ok_or_else(closed)?.queries[segment.clone()]);
        let ended = self.end_queries();
        if let (Err(_), Some(resources)) = (&ended, &mut self.resources) {
            resources.queries[segment].fill(Raw::NULL);
        }
        ended.map(|()| mark)
    }

    pub(crate) fn takes_timestamps(&self) -> bool {
        matches!(*self.measures, Measures::Time { .. })
    }

    /// The open segments no longer span what the caller meant them to.
    pub(crate) fn invalidate_open_segments(&mut self) {
        self.invalid_segments.extend(&self.open);
    }

    fn timestamp(&mut self, after_earlier_work: bool) -> Result<u32, Error> {
        let allocator = self.allocator.upgrade().ok_or_else(closed)?;
        let (mark, slot) =
            self.resources.as_mut().ok_or_else(closed)?.slots.timestamp(&allocator)?;
        if after_earlier_work {
            self.barrier(Raw::NULL)?;
        }
        let (api, list) = (self.shared.gpu.api, self.target.handle);
        // SAFETY: the list is open, and the slot is kept until the list has finished.
        unsafe { api.zeCommandListAppendWriteGlobalTimestamp(list, slot, Raw::NULL, 0, null()) }
            .check()
            .map(|()| mark)
    }

    fn begin_queries(&mut self) -> Result<u32, Error> {
        let measures = self.measures.clone();
        let Measures::Metrics(selected) = &*measures else { return Ok(0) };
        self.end_queries()?;
        // A query's begin holds back later commands, but does not wait for earlier ones.
        self.barrier(Raw::NULL)?;
        for group in &selected.groups {
            let query = self.begin_query(group.handle, ZET_METRIC_QUERY_POOL_TYPE_PERFORMANCE);
            let query = query.inspect_err(|_| drop(self.end_queries()))?;
            self.unended.push(query);
        }
        let queries = &mut self.resources.as_mut().ok_or_else(closed)?.queries;
        let mark = queries.len() / selected.groups.len();
        queries.append(&mut self.unended);
        Ok(mark as u32)
    }

    fn begin_query(&mut self, group: Raw, pool_type: u32) -> Result<Raw, Error> {
        let allocator = self.allocator.upgrade().ok_or_else(closed)?;
        let slots = &mut self.resources.as_mut().ok_or_else(closed)?.slots;
        let query = slots.query(&allocator, QueryKind { group, pool_type })?;
        // SAFETY: the list is open, and the query is fresh and kept until the list has finished.
        let status = unsafe {
            self.shared.gpu.api.zetCommandListAppendMetricQueryBegin(self.target.handle, query)
        };
        match (pool_type, status.code) {
            (
                ZET_METRIC_QUERY_POOL_TYPE_EXECUTION,
                ZE_RESULT_ERROR_UNKNOWN | ZE_RESULT_ERROR_UNSUPPORTED_FEATURE,
            ) => Err(Error::Unsupported(CANNOT_SKIP.into())),
            _ => status.check().map(|()| query),
        }
    }

    /// After a failure the rest stay in `unended`, and the next call tries them again.
    fn end_queries(&mut self) -> Result<(), Error> {
        while let Some(&query) = self.unended.last() {
            self.end_query(query)?;
            self.unended.pop();
        }
        Ok(())
    }

    fn end_query(&self, query: Raw) -> Result<(), Error> {
        let (api, list) = (self.shared.gpu.api, self.target.handle);
        // Older validation layers reject a null wait list, even with a count of 0.
        let no_waits = &Raw::NULL;
        // SAFETY: the list is open, and the query has begun on it.
        unsafe { api.zetCommandListAppendMetricQueryEnd(list, query, Raw::NULL, 0, no_waits) }
            .check()
    }

    /// Waits for all earlier commands, and then signals `event` unless it is null.
    fn barrier(&self, event: Raw) -> Result<(), Error> {
        let (api, list) = (self.shared.gpu.api, self.target.handle);
        // SAFETY: the list is open, and the event is null or kept until the list has finished.
        unsafe { api.zeCommandListAppendBarrier(list, event, 0, null()) }.check()
    }

    pub(crate) fn metric_barrier(&self) -> Result<(), Error> {
        // SAFETY: the list is open.
        unsafe { self.shared.gpu.api.zetCommandListAppendMetricMemoryBarrier(self.target.handle) }
            .check()
    }

    pub(crate) fn begin_skipping(&mut self) -> Result<(), Error> {
        if self.skipping.is_some() || self.target.copy_only {
            let reason = "skipped scopes do not nest, and a copy engine has none";
            return Err(Error::Unsupported(reason.into()));
        }
        // An execution pool measures nothing, but validation wants a real group for it.
        let gpu = &self.shared.gpu;
        let Some(group) = gpu.metrics.of(Sampling::Queries).groups.first() else {
            let why = gpu.why_no_hardware_counters().unwrap_or("the device has no queries");
            return Err(Error::Unavailable(format!("work cannot be skipped: {why}")));
        };
        let group = group.handle;
        self.barrier(Raw::NULL)?;
        self.skipping = Some(self.begin_query(group, ZET_METRIC_QUERY_POOL_TYPE_EXECUTION)?);
        Ok(())
    }

    pub(crate) fn skipping(&self) -> Result<Raw, Error> {
        self.skipping.ok_or_else(|| Error::Unsupported("no skipped scope is open to end".into()))
    }

    pub(crate) fn end_skipping(&mut self) -> Result<(), Error> {
        self.end_query(self.skipping()?)?;
        self.skipping = None;
        Ok(())
    }

    /// Closes what is open and appends the marker. Each step is tried, even if others failed.
    pub(crate) fn finish(&mut self) -> Result<(), Error> {
        let left_skipping = self.skipping.map_or(Ok(()), |_| {
            let reason = "the list ends inside a skipped scope; call end_skipping first";
            self.end_skipping().and(Err(Error::Unsupported(reason.into())))
        });
        let ended = self.end_queries();
        let mut resources = self.resources.take().ok_or_else(closed)?;
        let flushed = if resources.slots.has_queries() { self.metric_barrier() } else { Ok(()) };
        if flushed.is_err() {
            resources.queries.fill(Raw::NULL);
        }
        let marked = if resources.slots.is_empty() { Ok(None) } else { self.mark().map(Some) };
        let marked = marked.map(|marker| resources.marker = marker);
        self.list_queries.end(resources);
        left_skipping.and(ended).and(flushed).and(marked)
    }

    fn mark(&self) -> Result<crate::gpu::Event, Error> {
        let event = self.allocator.upgrade().ok_or_else(closed)?.event()?;
        self.barrier(event.handle).map(|()| event)
    }
}

impl Drop for List {
    fn drop(&mut self) {
        if let Some(resources) = self.resources.take() {
            self.list_queries.end(resources);
        }
        match self.may_run.load(Relaxed) {
            true => self.shared.dropped_lists.add(self.list_queries.clone()),
            false => self.list_queries.release(),
        }
    }
}
