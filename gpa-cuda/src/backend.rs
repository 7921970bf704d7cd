//! CUDA as gpa-core sees it. Work runs as it is launched, so recording a list is running it.

use std::{
    sync::{Arc, Weak},
    time::Duration,
};

use gpa_core::{
    Catalog, DeviceInfo, Error, ListOptions, Source,
    backend::{
        Backend, Begin, Begun, End, Executed, PassDesc, Placement, Progress, Reading, Rules,
        SessionDesc, Submitted,
    },
};
use parking_lot::Mutex;

use crate::{
    StreamHandle,
    gpu::{Event, Gpu, poll},
    ranges::{Limits, Ranges, Replay},
    timing::{Origin, TimingEvents},
};

/// The CUDA backend. It appears only as a type parameter.
pub struct Cuda {
    pub(crate) gpu: Arc<Gpu>,
    /// The group that last had CUPTI's profiler. The lock is held while any list begins.
    replay: Mutex<Weak<Replay>>,
    /// Each timing list that is recording holds a reference.
    timing_lists: Arc<()>,
}

/// What [`Pass::submission`](gpa_core::Pass::submission) returns. The work ran as it was
/// launched, so nothing is left to do.
#[derive(Debug)]
#[non_exhaustive]
pub struct Submission;

pub enum Measures {
    Nothing,
    Times(Origin),
    Counters(Arc<Replay>),
}

pub struct List {
    stream: StreamHandle,
    group_index: u32,
    queries: Queries,
    end: Option<Arc<Event>>,
}

enum Queries {
    None,
    TimingEvents(TimingEvents),
    Ranges(Ranges),
}

fn unsupported<T>(reason: &str) -> Result<T, Error> {
    Err(Error::Unsupported(reason.into()))
}

impl Cuda {
    pub(crate) fn new(gpu: Gpu) -> Self {
        Self { gpu: Arc::new(gpu), replay: Mutex::default(), timing_lists: Arc::default() }
    }

    pub(crate) fn close_replay(&self) -> Result<(), Error> {
        self.replay.lock().upgrade().map_or(Ok(()), |replay| replay.close())
    }

    /// CUPTI's profiler serves one group, and distorts times. So other passes take it away first.
    fn queries(&self, pass: &Measures, stream: StreamHandle, index: u32) -> Result<Queries, Error> {
        let mut holder = self.replay.lock();
        let held = holder.upgrade();
        match pass {
            Measures::Nothing => Ok(Queries::None),
            Measures::Times(origin) => {
                held.map_or(Ok(()), |held| held.close())?;
                TimingEvents::new(&self.gpu, stream, origin, self.timing_lists.clone())
                    .map(Queries::TimingEvents)
            }
            Measures::Counters(_) if Arc::strong_count(&self.timing_lists) > 1 => unsupported(
                "a timing list is still recording, and CUPTI would distort it; end that list first",
            ),
            Measures::Counters(replay) => {
                replay.check_order(index)?;
                let other = held.filter(|held| !Arc::ptr_eq(held, replay));
                other.map_or(Ok(()), |other| other.close())?;
                *holder = Arc::downgrade(replay);
                replay.begin_list(index, stream).map(Queries::Ranges)
            }
        }
    }
}

impl Backend for Cuda {
    type Target = StreamHandle;
    type Recorder<'a> = ();
    type Session = Limits;
    type Pass = Measures;
    type List = List;
    type Submission = Submission;
    /// The events that have not been seen to happen.
    type Completion = Vec<Arc<Event>>;

    fn device(&self) -> &DeviceInfo {
        self.gpu.adapter.info()
    }

    fn catalog(&self) -> &Catalog {
        self.gpu.adapter.catalog()
    }

    fn open_session(&self, desc: &SessionDesc<'_>) -> Result<Limits, Error> {
        Limits::of(desc)
    }

    fn open_pass(&self, limits: &Limits, desc: &PassDesc<'_>) -> Result<(Measures, Rules), Error> {
        let mut rules = Rules::default();
        let measures = match desc.source {
            _ if desc.raw.is_empty() => Measures::Nothing,
            Source::Timing => Measures::Times(Origin::new()),
            _ => {
                if limits.innermost_only {
                    rules.placement = Placement::OneAtATime;
                }
                Measures::Counters(Arc::new(Replay::new(self.gpu.clone(), *limits, desc)?))
            }
        };
        Ok((measures, rules))
    }

    fn begin_list(
        &self,
        pass: &Measures,
        stream: StreamHandle,
        options: &ListOptions,
        group_index: u32,
    ) -> Result<List, Error> {
        if options.is_secondary() {
            return unsupported("CUDA has no secondary lists; begin a primary one");
        }
        if !matches!(pass, Measures::Nothing) && self.gpu.is_capturing(stream)? {
            return unsupported(
                "the stream is capturing a graph; sample the graph's launch instead",
            );
        }
        let queries = self.queries(pass, stream, group_index)?;
        Ok(List { stream, group_index, queries, end: None })
    }

    fn begin(&self, list: &mut List, (): &mut (), segment: &Begin<'_>) -> Result<Begun, Error> {
        match (&mut list.queries, segment.touches) {
            (Queries::None, _) => Ok(Begun::At(0)),
            (Queries::TimingEvents(_), Some(shared)) => Ok(Begun::At(shared)),
            (Queries::TimingEvents(timing), None) => {
                timing.mark(&self.gpu, list.stream).map(Begun::At)
            }
            (Queries::Ranges(ranges), _) => ranges.begin(segment.key),
        }
    }

    fn end(&self, list: &mut List, (): &mut (), segment: End) -> Result<u32, Error> {
        match &mut list.queries {
            Queries::None => Ok(0),
            Queries::TimingEvents(timing) => timing.mark(&self.gpu, list.stream),
            Queries::Ranges(ranges) => ranges.end().map(|()| segment.begin),
        }
    }

    fn end_list(&self, list: &mut List, (): &mut ()) -> Result<(), Error> {
        if matches!(list.queries, Queries::None) {
            return Ok(());
        }
        let end = self.gpu.end_list(list.stream);
        match &mut list.queries {
            Queries::None => {}
            Queries::TimingEvents(timing) => timing.recording = None,
            Queries::Ranges(ranges) => ranges.finish(),
        }
        list.end = Some(end?);
        Ok(())
    }

    fn submit(
        &self,
        _pass: &Measures,
        group_index: u32,
        lists: &[Submitted<'_, Self>],
    ) -> Result<(Submission, Self::Completion), Error> {
        let mut events = Vec::new();
        for Submitted { list, .. } in lists {
            if list.group_index != group_index {
                return unsupported(
                    "a CUDA list ran as it was recorded, and cannot serve another pass; launch the \
                     work again on a list of this pass",
                );
            }
            events.extend(list.end.clone());
            if let Queries::TimingEvents(timing) = &list.queries {
                events.push(timing.origin());
            }
        }
        Ok((Submission, events))
    }

    fn wait(&self, events: &mut Self::Completion, limit: Duration) -> Result<Progress, Error> {
        let finished = poll(limit, || {
            while events.last().map_or(Ok(false), |event| event.has_happened())? {
                events.pop();
            }
            Ok(events.is_empty())
        })?;
        Ok(if finished { Progress::Finished } else { Progress::Pending })
    }

    fn read(
        &self,
        _pass: &Measures,
        _completion: &mut Self::Completion,
        execution: &Executed<'_, Self>,
    ) -> Result<Reading, Error> {
        match &execution.list.queries {
            Queries::None => Ok(Reading::Values { columns: Vec::new(), durations: Vec::new() }),
            Queries::TimingEvents(timing) => timing.read(execution.segments),
            Queries::Ranges(ranges) => ranges.read(execution.segments),
        }
    }
}
