//! OpenCL as gpa-core sees it.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use gpa_core::{
    Catalog, DeviceInfo, Error, ListOptions, Missing, SampleKind, Source,
    backend::{
        Backend, Begin, Begun, End, Executed, PassDesc, Progress, Reading, Rules, SessionDesc,
        Submitted,
    },
};
use gpa_counters::standard;

use crate::{
    Adapter, Handle, Queue, Raw,
    event::Event,
    failure,
    list::{List, NEEDS_EVENT},
    read,
};

/// OpenCL has no wait with a time limit, so events are looked at this often.
const POLL_INTERVAL: Duration = Duration::from_micros(200);

/// The OpenCL backend. It appears only as a type parameter.
pub struct OpenCl {
    pub(crate) context: Raw,
    pub(crate) adapter: Adapter,
}

/// What [`Pass::submission`](gpa_core::Pass::submission) returns. The queues have been flushed, so
/// nothing is left to do.
#[derive(Debug)]
#[non_exhaustive]
pub struct Submission;

/// What a pass reads from events.
pub enum Measures {
    Nothing,
    BusyTime,
    Spans,
    /// Positions among the set's metrics.
    Metrics(Vec<usize>),
}

/// The events of a submission that have not been seen to finish, by list.
pub struct Completion(Vec<(Arc<Vec<Event>>, usize)>);

impl OpenCl {
    /// # Safety
    /// `context` is a live context of the adapter's device.
    pub(crate) unsafe fn new(context: Handle, adapter: Adapter) -> Result<Self, Error> {
        // SAFETY: as the caller promises.
        unsafe { cl3::context::retain_context(context) }.map_err(failure("clRetainContext"))?;
        Ok(Self { context: Raw(context), adapter })
    }
}

impl Drop for OpenCl {
    fn drop(&mut self) {
        // SAFETY: this value owns one reference.
        if let Err(code) = unsafe { cl3::context::release_context(self.context.0) } {
            tracing::warn!("{}", failure("clReleaseContext")(code));
        }
    }
}

impl Backend for OpenCl {
    type Target = Queue;
    type Recorder<'a> = ();
    type Session = ();
    type Pass = Measures;
    type List = List;
    type Submission = Submission;
    type Completion = Completion;

    fn device(&self) -> &DeviceInfo {
        self.adapter.info()
    }

    fn catalog(&self) -> &Catalog {
        self.adapter.catalog()
    }

    fn open_session(&self, _desc: &SessionDesc<'_>) -> Result<(), Error> {
        Ok(())
    }

    fn open_pass(&self, _: &(), desc: &PassDesc<'_>) -> Result<(Measures, Rules), Error> {
        let mut names = desc.raw.iter().map(|&raw| self.catalog().raw(raw).name()).peekable();
        let measures = match (names.peek(), desc.source, &self.adapter.counters) {
            (Some(&standard::GPU_TIME), ..) => Measures::BusyTime,
            (Some(_), Source::Timing, _) => Measures::Spans,
            (Some(_), _, Ok(counters)) => {
                Measures::Metrics(names.filter_map(|name| counters.set.position(name)).collect())
            }
            _ => Measures::Nothing,
        };
        Ok((measures, Rules::default()))
    }

    fn begin_list(
        &self,
        pass: &Measures,
        queue: Queue,
        options: &ListOptions,
        _group_index: u32,
    ) -> Result<List, Error> {
        if options.is_secondary() || queue.0.device != self.adapter.device {
            let reason = "an OpenCL list must be primary, and its queue of the session's device";
            return Err(Error::Unsupported(reason.into()));
        }
        let metrics = if let Measures::Metrics(metrics) = pass { metrics.len() } else { 0 };
        Ok(List { queue, events: Arc::default(), metrics })
    }

    fn skipped(&self, list: &List) -> Vec<(usize, Missing)> {
        let Err(missing) = &list.queue.0.counting else { return Vec::new() };
        (0..list.metrics).map(|position| (position, missing.clone())).collect()
    }

    fn begin(&self, list: &mut List, _: &mut (), segment: &Begin<'_>) -> Result<Begun, Error> {
        let needs = if segment.kind == SampleKind::Region { 0 } else { NEEDS_EVENT };
        Ok(Begun::At(list.events.len() as u32 | needs))
    }

    fn end(&self, list: &mut List, _: &mut (), _: End) -> Result<u32, Error> {
        Ok(list.events.len() as u32)
    }

    fn submit(
        &self,
        _pass: &Measures,
        _group_index: u32,
        lists: &[Submitted<'_, Self>],
    ) -> Result<(Submission, Completion), Error> {
        // Commands that were never flushed need never start.
        for Submitted { list, .. } in lists {
            cl3::command_queue::flush(list.queue.handle()).map_err(failure("clFlush"))?;
        }
        Ok((Submission, Completion(lists.iter().map(|one| (one.list.events.clone(), 0)).collect())))
    }

    fn wait(&self, completion: &mut Completion, limit: Duration) -> Result<Progress, Error> {
        let start = Instant::now();
        for (events, finished) in &mut completion.0 {
            while let Some(event) = events.get(*finished) {
                if event.status()? <= 0 {
                    *finished += 1;
                } else if let Some(left) = limit.checked_sub(start.elapsed()) {
                    std::thread::sleep(left.min(POLL_INTERVAL));
                } else {
                    return Ok(Progress::Pending);
                }
            }
        }
        Ok(Progress::Finished)
    }

    fn read(
        &self,
        pass: &Measures,
        _completion: &mut Completion,
        execution: &Executed<'_, Self>,
    ) -> Result<Reading, Error> {
        let Executed { list, segments, .. } = *execution;
        Ok(match (pass, &list.queue.0.counting) {
            (Measures::Nothing, _) => {
                Reading::Values { columns: Vec::new(), durations: Vec::new() }
            }
            (Measures::BusyTime, _) => read::busy_time(&list.events, segments),
            (Measures::Spans, _) => read::spans(&list.events, segments),
            (Measures::Metrics(_), Err(missing)) => Reading::Missing(missing.clone()),
            (Measures::Metrics(wanted), Ok(activation)) => {
                read::metrics(activation.set(), wanted, &list.events, segments)
            }
        })
    }
}
