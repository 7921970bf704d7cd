//! The thread that starts a sampler for submissions, and stops it once they have finished.
//!
//! A device fills its buffer in a fraction of a second, and then loses all of it. So the stop
//! cannot wait until the program asks for its results.

use std::{
    sync::{Arc, OnceLock},
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use crossbeam::channel::{Receiver, RecvTimeoutError, Sender, bounded, unbounded};

use super::{Reporter, Reports, Sampler, Settings};
use crate::{Error, Missing, backend::missing_from_error, deadline::deadline_after};

const POLL_PERIOD: Duration = Duration::from_micros(100);
/// How long a sampler stays set up for another submission of its pass. That takes a fifth of a
/// second, but meanwhile no other profiler can count.
const KEEP_TIME: Duration = Duration::from_millis(500);
/// How long an end waits for a thread that is stuck in the driver.
const CLOSE_LIMIT: Duration = Duration::from_secs(10);

type Outcome = Result<Arc<Reports>, Missing>;

struct Request {
    settings: Settings,
    has_finished: Box<dyn Fn() -> bool + Send>,
    /// Dropped once the device reports, or cannot.
    started: Option<Sender<()>>,
    outcome: Arc<OnceLock<Outcome>>,
    /// Dropped once `outcome` is set.
    _done: Sender<()>,
}

/// The reports of a submission, once it has finished.
pub struct PendingReports {
    outcome: Arc<OnceLock<Outcome>>,
    done: Receiver<()>,
}

impl PendingReports {
    /// The reports, or why there are none, unless `limit` passes first.
    pub fn wait(&self, limit: Duration) -> Option<Outcome> {
        match self.done.recv_deadline(deadline_after(limit)) {
            Err(RecvTimeoutError::Timeout) => None,
            _ => Some(
                self.outcome.get().cloned().unwrap_or_else(|| Err(missing_from_error(&ended()))),
            ),
        }
    }
}

fn ended() -> Error {
    Error::Unavailable("the sampler's thread has ended".into())
}

/// Dropping it stops the sampler, and gives up the device's counters.
pub struct SamplerThread {
    /// `None` only while it is dropped.
    requests: Option<Sender<Request>>,
    has_ended: Receiver<()>,
    thread: Option<JoinHandle<()>>,
}

impl SamplerThread {
    /// Starts the thread, but not yet the sampler.
    pub fn spawn(sampler: Arc<dyn Sampler>) -> Result<Self, Error> {
        let ((sender, requests), (ending, has_ended)) = (unbounded(), bounded::<()>(0));
        let run = move || {
            Worker { sampler, requests, open: None, next: None }.run();
            drop(ending);
        };
        let thread = thread::Builder::new().name("gpa-sampler".into()).spawn(run);
        let thread = thread.map_err(|error| {
            Error::Unavailable(format!("cannot start the sampler's thread: {error}"))
        })?;
        Ok(Self { requests: Some(sender), has_ended, thread: Some(thread) })
    }

    /// Makes the device report until `has_finished` holds, or its buffer is full. This waits up to
    /// `limit` for the start, which follows the end of submissions with other settings.
    pub fn start(
        &self,
        settings: Settings,
        has_finished: impl Fn() -> bool + Send + 'static,
        limit: Duration,
    ) -> PendingReports {
        let ((started, has_started), (_done, done)) = (bounded(0), bounded(0));
        let outcome = Arc::<OnceLock<_>>::default();
        let has_finished = Box::new(has_finished);
        let request = Request {
            settings,
            has_finished,
            started: Some(started),
            outcome: outcome.clone(),
            _done,
        };
        // A request that is refused is dropped, which both waits see.
        _ = self.requests.as_ref().map(|requests| requests.send(request));
        _ = has_started.recv_deadline(deadline_after(limit));
        PendingReports { outcome, done }
    }
}

impl Drop for SamplerThread {
    fn drop(&mut self) {
        self.requests = None;
        if self.has_ended.recv_timeout(CLOSE_LIMIT) != Err(RecvTimeoutError::Timeout) {
            _ = self.thread.take().map(JoinHandle::join);
        }
    }
}

struct Worker {
    sampler: Arc<dyn Sampler>,
    requests: Receiver<Request>,
    open: Option<(Settings, Box<dyn Reporter>)>,
    /// One that came during a run which it could not join.
    next: Option<Request>,
}

fn suits(open: &Settings, wanted: &Settings) -> bool {
    (&open.counters, open.period) == (&wanted.counters, wanted.period)
        && open.capacity >= wanted.capacity
}

impl Worker {
    fn run(mut self) {
        loop {
            let next = self.next.take().or_else(|| self.requests.recv_timeout(KEEP_TIME).ok());
            let Some(first) = next.or_else(|| {
                self.open = None;
                self.requests.recv().ok()
            }) else {
                return;
            };
            let mut served = vec![first];
            let outcome =
                self.sample(&mut served).map(Arc::new).map_err(|error| missing_from_error(&error));
            served.iter().for_each(|request| _ = request.outcome.set(outcome.clone()));
        }
    }

    /// One run, for the first of `served` and those that join it.
    fn sample(&mut self, served: &mut Vec<Request>) -> Result<Reports, Error> {
        let wanted = &served[0].settings;
        let (settings, mut reporter) =
            match self.open.take().filter(|(open, _)| suits(open, wanted)) {
                Some(open) => open,
                None => (wanted.clone(), self.sampler.open(wanted)?),
            };
        let (start, room) =
            (Instant::now(), Duration::from_nanos(settings.period * settings.capacity));
        reporter.start()?;
        served[0].started = None;
        while start.elapsed() < room && !served.iter().all(|request| (request.has_finished)()) {
            if self.next.is_some() {
                thread::sleep(POLL_PERIOD);
                continue;
            }
            match self.requests.recv_timeout(POLL_PERIOD) {
                Ok(request)
                    if suits(&settings, &request.settings) && start.elapsed() < room / 4 =>
                {
                    served.push(Request { started: None, ..request });
                }
                Ok(request) => self.next = Some(request),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => break,
            }
        }
        let reports = reporter.stop()?;
        // Without any, the buffer may have overflowed, after which a sampler must be set up anew.
        self.open = (!reports.ends.is_empty()).then_some((settings, reporter));
        Ok(reports)
    }
}
