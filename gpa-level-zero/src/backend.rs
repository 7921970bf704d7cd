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
    queries::{Harvest, Measures, Record, Shelf, Store},
    stream::Streamer,
    submit::Completion,
};

/// The Level Zero backend. It appears only as a type parameter.
pub struct LevelZero {
    pub(crate) store: Arc<Store>,
    /// The open stream, which markers go to.
    pub(crate) streamer: Mutex<Weak<Streamer>>,
}

/// One run of a pass. Finished submissions may keep it, so it keeps no query pool alive.
pub struct PassState {
    pub(crate) index: usize,
    pub(crate) measures: Arc<Measures>,
    shelf: Weak<Shelf>,
}

impl PassState {
    fn shelf(&self) -> Result<Arc<Shelf>, Error> {
        self.shelf.upgrade().ok_or(Error::PassClosed { pass: self.index })
    }

    /// Activates its groups for lists that are about to run.
    fn activate(&self, lists: &[Arc<Record>]) -> Result<(), Error> {
        let shelf = self.shelf()?;
        let (Measures::Metrics(located), Some(activation), [_, ..]) =
            (&*self.measures, &shelf.activation, lists)
        else {
            return Ok(());
        };
        let groups: Vec<_> = located.groups.iter().map(|group| group.handle).collect();
        activation.enter(self.index, &groups, lists, shelf.time_limit)
    }
}

impl Backend for LevelZero {
    type Target = ListHandle;
    type Recorder<'a> = ();
    type Session = Arc<Shelf>;
    type Pass = PassState;
    type List = List;
    type Submission = Submission;
    type Completion = Completion;

    fn device(&self) -> &DeviceInfo {
        self.store.gpu.info()
    }

    fn catalog(&self) -> &Catalog {
        self.store.gpu.catalog()
    }

    fn open_session(&self, desc: &SessionDesc<'_>) -> Result<Arc<Shelf>, Error> {
        self.store.orphans.reap(Duration::ZERO);
        Shelf::new(&self.store, desc.hardware, desc.time_limit).map(Arc::new)
    }

    fn open_pass(
        &self,
        shelf: &Arc<Shelf>,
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
                // The activation enforces this too, but only the rule lets a frame profiler sit out
                // a frame where it would stall.
                rules.runs_alone = true;
                let offer = self.store.gpu.metrics.of(Sampling::Queries);
                Measures::Metrics(offer.locate(desc.sets, desc.raw)?)
            }
        };
        let (measures, shelf) = (Arc::new(measures), Arc::downgrade(shelf));
        Ok((PassState { index: desc.index, measures, shelf }, rules))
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
        let list = List::new(pass, &pass.shelf()?, target);
        if list.target.immediate && list.inability().is_none() {
            pass.activate(std::slice::from_ref(&list.record))?;
        }
        Ok(list)
    }

    fn skipped(&self, list: &List) -> Vec<(usize, Missing)> {
        let Some(missing) = list.inability() else { return Vec::new() };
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
        pass.activate(&regular().map(|list| list.record.clone()).collect::<Vec<_>>())?;
        regular().for_each(|list| list.may_run.store(true, Relaxed));
        let submission = Submission {
            api: self.store.gpu.api,
            lists: regular().map(|list| (list.target.handle, list.record.clone())).collect(),
            cancelled: Arc::default(),
        };
        let records = lists.iter().map(|one| one.list.record.clone()).collect();
        let cancelled = submission.cancelled.clone();
        Ok((submission, Completion { records, harvests: Vec::new(), cancelled }))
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
        let is_spoilt = |segment: &Segment| list.spoilt.contains(&segment.begin);
        match (completion.harvests.get_mut(position).and_then(Option::take), self.store.gpu.clock) {
            (Some(Harvest::Failed(error)), _) => Err(error),
            (Some(Harvest::Timestamps(ticks)), Some(clock)) => {
                let at = |mark: u32| ticks.get(mark as usize).copied().flatten();
                let span = |segment: &Segment| {
                    let span = Span { begin: at(segment.begin)?, end: at(segment.end)? };
                    (!is_spoilt(segment)).then_some(span)
                };
                Ok(Reading::Spans { clock, spans: segments.iter().map(span).collect() })
            }
            // Segments are numbered as they begin, so the rows are theirs already.
            (Some(Harvest::Values { mut columns, durations }), _) => {
                let missing = failed("the wait for its events could not be appended");
                for &row in &list.spoilt {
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
        let (gpu, mut host, mut ticks) = (&self.store.gpu, 0, 0);
        // SAFETY: the device is alive, and the call writes two numbers.
        let status =
            unsafe { gpu.api.zeDeviceGetGlobalTimestamps(gpu.device, &mut host, &mut ticks) };
        status.check().ok().map(|()| (ticks, Instant::now()))
    }
}
