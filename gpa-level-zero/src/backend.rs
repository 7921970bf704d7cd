//! Level Zero as gpa-core sees it.

use std::{
    sync::{Arc, Weak, atomic::Ordering::Relaxed},
    time::{Duration, Instant},
};

use gpa_core::{
    Catalog, DeviceInfo, Error, ListOptions, Missing, MissingKind, Source,
    backend::{
        Backend, Begin, Begun, End, Executed, PassDesc, Placement, Progress, Reading, Rules,
        Segment, SessionDesc, Span, Submitted,
    },
};
use gpa_counters::standard;
use parking_lot::Mutex;

use crate::{
    ListHandle, Submission,
    list::List,
    metrics::Sampling,
    queries::{ContextState, ListQueries, ListValues, Measures, QueryAllocator},
    stream::Streamer,
    submit::Completion,
};

/// The Level Zero backend. It appears only as a type parameter.
pub struct LevelZero {
    pub(crate) shared: Arc<ContextState>,
    /// The open stream, which markers go to.
    pub(crate) streamer: Mutex<Weak<Streamer>>,
}

/// One run of a pass. Finished submissions may keep it, so it keeps no query pool alive.
pub struct PassState {
    pub(crate) index: usize,
    pub(crate) measures: Arc<Measures>,
    allocator: Weak<QueryAllocator>,
}

impl PassState {
    fn allocator(&self) -> Result<Arc<QueryAllocator>, Error> {
        self.allocator.upgrade().ok_or(Error::PassClosed { pass: self.index })
    }

    /// Activates its groups for lists that are about to run.
    fn activate(&self, lists: &[Arc<ListQueries>]) -> Result<(), Error> {
        let allocator = self.allocator()?;
        let (Measures::Metrics(selected), Some(activation), [_, ..]) =
            (&*self.measures, &allocator.activation, lists)
        else {
            return Ok(());
        };
        let groups: Vec<_> = selected.groups.iter().map(|group| group.handle).collect();
        activation.enter(self.index, &groups, lists, allocator.time_limit)
    }
}

impl Backend for LevelZero {
    type Target = ListHandle;
    type Recorder<'a> = ();
    type Session = Arc<QueryAllocator>;
    type Pass = PassState;
    type List = List;
    type Submission = Submission;
    type Completion = Completion;

    fn device(&self) -> &DeviceInfo {
        self.shared.gpu.info()
    }

    fn catalog(&self) -> &Catalog {
        self.shared.gpu.catalog()
    }

    fn open_session(&self, desc: &SessionDesc<'_>) -> Result<Arc<QueryAllocator>, Error> {
        self.shared.dropped_lists.release_finished(Duration::ZERO);
        QueryAllocator::new(&self.shared, desc.hardware, desc.time_limit).map(Arc::new)
    }

    fn open_pass(
        &self,
        allocator: &Arc<QueryAllocator>,
        desc: &PassDesc<'_>,
    ) -> Result<(PassState, Rules), Error> {
        let mut rules = Rules::default();
        let measures = match (desc.raw, desc.source) {
            ([], _) => Measures::Nothing,
            (&[first, ..], Source::Timing) => Measures::Time {
                from_bottom: self.catalog().raw(first).name() == standard::GPU_TIME,
            },
            _ => {
                rules.placement = Placement::OneAtATime;
                // The activation enforces this too, but only the rule lets a frame profiler skip a
                // frame where it would stall.
                rules.is_exclusive = true;
                let metric_catalog = self.shared.gpu.metrics.of(Sampling::Queries);
                Measures::Metrics(metric_catalog.locate(desc.sets, desc.raw)?)
            }
        };
        let (measures, allocator) = (Arc::new(measures), Arc::downgrade(allocator));
        Ok((PassState { index: desc.index, measures, allocator }, rules))
    }

    fn begin_list(
        &self,
        pass: &PassState,
        target: ListHandle,
        options: &ListOptions,
        _group_index: u32,
    ) -> Result<List, Error> {
        if options.is_secondary() || target.handle.0.is_null() {
            let reason = "a Level Zero list must be primary, and its handle not null";
            return Err(Error::Unsupported(reason.into()));
        }
        let list = List::new(pass, &pass.allocator()?, target);
        if list.target.immediate && list.why_no_counters().is_none() {
            pass.activate(std::slice::from_ref(&list.list_queries))?;
        }
        Ok(list)
    }

    fn skipped(&self, list: &List) -> Vec<(usize, Missing)> {
        let Some(missing) = list.why_no_counters() else { return Vec::new() };
        (0..list.counter_count()).map(|position| (position, missing.clone())).collect()
    }

    fn begin(&self, list: &mut List, _: &mut (), segment: &Begin<'_>) -> Result<Begun, Error> {
        match segment.touches {
            Some(mark) if list.takes_timestamps() => Ok(list.begin_at(mark)),
            _ => list.begin(),
        }
    }

    fn end(&self, list: &mut List, _: &mut (), segment: End) -> Result<u32, Error> {
        list.end(segment.begin)
    }

    fn end_list(&self, list: &mut List, _: &mut ()) -> Result<(), Error> {
        list.finish()
    }

    fn submit(
        &self,
        pass: &PassState,
        _group_index: u32,
        lists: &[Submitted<'_, Self>],
    ) -> Result<(Submission, Completion), Error> {
        let regular = || lists.iter().map(|one| one.list).filter(|list| !list.target.immediate);
        pass.activate(&regular().map(|list| list.list_queries.clone()).collect::<Vec<_>>())?;
        regular().for_each(|list| list.may_run.store(true, Relaxed));
        let submission = Submission {
            api: self.shared.gpu.api,
            lists: regular().map(|list| (list.target.handle, list.list_queries.clone())).collect(),
            cancelled: Arc::default(),
        };
        let lists = lists.iter().map(|one| one.list.list_queries.clone()).collect();
        let cancelled = submission.cancelled.clone();
        Ok((submission, Completion { lists, finished: Vec::new(), cancelled }))
    }

    fn wait(&self, completion: &mut Completion, limit: Duration) -> Result<Progress, Error> {
        completion.wait(limit)
    }

    fn read(
        &self,
        _pass: &PassState,
        completion: &mut Completion,
        execution: &Executed<'_, Self>,
    ) -> Result<Reading, Error> {
        let Executed { list, segments, position, .. } = *execution;
        let failed = |reason: &str| Missing::new(MissingKind::DriverError, reason);
        let is_invalid = |segment: &Segment| list.invalid_segments.contains(&segment.begin);
        match (completion.finished.get_mut(position).and_then(Option::take), self.shared.gpu.clock)
        {
            (Some(ListValues::Failed(error)), _) => Err(error),
            (Some(ListValues::Timestamps(ticks)), Some(clock)) => {
                let at = |mark: u32| ticks.get(mark as usize).copied().flatten();
                let span = |segment: &Segment| {
                    let span = Span { begin: at(segment.begin)?, end: at(segment.end)? };
                    (!is_invalid(segment)).then_some(span)
                };
                Ok(Reading::Spans { clock, spans: segments.iter().map(span).collect() })
            }
            // Segments are numbered as they begin, so the rows are theirs already.
            (Some(ListValues::Values { mut columns, durations }), _) => {
                let missing = failed("the wait for its events could not be appended");
                for &row in &list.invalid_segments {
                    columns
                        .iter_mut()
                        .for_each(|column| column.set_missing(row as usize, &missing));
                }
                Ok(Reading::Values { columns, durations })
            }
            _ => Ok(Reading::Missing(failed("the list's end could not be marked"))),
        }
    }

    fn calibrate(&self) -> Option<(u64, Instant)> {
        let (gpu, mut host, mut ticks) = (&self.shared.gpu, 0, 0);
        // SAFETY: the device is alive, and the call writes two numbers.
        let status =
            unsafe { gpu.api.zeDeviceGetGlobalTimestamps(gpu.device, &mut host, &mut ticks) };
        status.check().ok().map(|()| (ticks, Instant::now()))
    }
}
