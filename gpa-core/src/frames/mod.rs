//! A profiler that stays on in the frame loop, and takes one pass each frame.

mod history;
mod paths;
mod rotation;
mod sample;
mod statistics;

use std::{collections::VecDeque, fmt, sync::Arc, time::Duration, time::Instant};

use history::History;
use rotation::Rotation;
pub use sample::FrameSample;
pub use statistics::Statistics;

use crate::{
    CounterInfo, Error, Pass, Results, SessionBuilder,
    backend::{Backend, CounterLock},
    pass_run::{PassRun, Purpose},
    resolve::{self, table::Table},
    session_plan::SessionPlan,
};

/// Frames that have not finished by the time this many more have begun are given up.
const MAX_IN_FLIGHT: usize = 16;

/// Counters for work that cannot be replayed: each frame measures one pass of the plan.
///
/// Each round of frames has every pass once, in an order that varies, so that periodic work meets
/// them all.
///
/// Samples are matched across frames by their labels and those of their ancestors, so the scene
/// may change. No call waits for the GPU.
pub struct FrameProfiler<B: Backend> {
    in_flight: VecDeque<InFlight<B>>,
    /// The one pass of every frame that is not measured.
    idle: Arc<PassRun<B>>,
    session_plan: Arc<SessionPlan<B>>,
    claim: Option<Arc<CounterLock>>,
    /// For each pass, whether it excludes others; known once it has been opened.
    is_exclusive: Vec<Option<bool>>,
    enabled: bool,
    rotation: Rotation,
    /// How many frames have begun.
    frames: u64,
    finished: Vec<Results>,
    history: History,
    error: Option<Error>,
}

struct InFlight<B: Backend> {
    run: Arc<PassRun<B>>,
    frame: u64,
    /// Keeps others off the hardware counters after the request has changed.
    _claim: Option<Arc<CounterLock>>,
}

fn open<B: Backend>(
    request: SessionBuilder<B>,
    claim: &mut Option<Arc<CounterLock>>,
) -> Result<Arc<SessionPlan<B>>, Error> {
    let request = request.time_limit(Duration::ZERO);
    let selection = request.options.select(request.context.catalog())?;
    let catalog = selection.extended.as_ref().unwrap_or(request.context.catalog());
    let in_group = |&counter: &_| {
        let mut reads = selection.plan.reads(counter).unwrap_or_default().iter();
        reads.any(|read| selection.plan.passes()[read.pass].group().is_some())
    };
    if let Some(counter) = selection.counters.iter().copied().find(in_group) {
        let counter = catalog.counter(counter).info().name.clone();
        return Err(Error::PassGroupInFrames { counter });
    }
    SessionPlan::open(&request, selection, "a frame profiler", claim)
}

impl<B: Backend> SessionBuilder<B> {
    /// Starts a profiler that takes one pass each frame, for work that cannot be replayed.
    pub fn frame_profiler(self) -> Result<FrameProfiler<B>, Error> {
        FrameProfiler::new(self)
    }
}

impl<B: Backend> FrameProfiler<B> {
    fn new(request: SessionBuilder<B>) -> Result<Self, Error> {
        let mut claim = None;
        let session_plan = open(request, &mut claim)?;
        Ok(Self {
            in_flight: VecDeque::new(),
            idle: Arc::new(PassRun::new(&session_plan, 0, Purpose::Off, None)),
            is_exclusive: vec![None; session_plan.passes.len()],
            rotation: Rotation::new(session_plan.passes.len()),
            history: History::new(&session_plan),
            session_plan,
            claim,
            enabled: true,
            frames: 0,
            finished: Vec::new(),
            error: None,
        })
    }

    /// Reads the frames that have finished, and gives the pass to record the next one with.
    ///
    /// A frame is read once the GPU has finished it and its pass and lists have been dropped. One
    /// that is still held 16 frames later is given up, with an [error](Self::take_error).
    ///
    /// The pass measures nothing while the profiler is off, or while it waits for a pass that excludes
    /// the next; recording with it then costs a branch per call.
    pub fn begin_frame(&mut self) -> Pass<B> {
        self.poll();
        let frame = self.frames;
        self.frames += 1;
        let Some(run) = self.enabled.then(|| self.next_run(frame)).flatten() else {
            return Pass(self.idle.clone(), frame as u32);
        };
        if self.in_flight.len() == MAX_IN_FLIGHT {
            self.in_flight.pop_front();
        }
        self.in_flight.push_back(InFlight { run: run.clone(), frame, _claim: self.claim.clone() });
        Pass(run, frame as u32)
    }

    /// Reads the frames that have finished, as [`begin_frame`](Self::begin_frame) does.
    pub fn poll(&mut self) {
        self.finished.clear();
        let now = Instant::now();
        for frame in std::mem::take(&mut self.in_flight) {
            // Whoever holds the pass or one of its lists may still add to the frame.
            let waited = (Arc::strong_count(&frame.run) == 1).then(|| frame.run.wait(now));
            match waited {
                Some(Ok(None)) => self.read(&frame),
                Some(Err(error)) => self.error = Some(error),
                None if self.frames - frame.frame >= MAX_IN_FLIGHT as u64 => {
                    self.error = Some(Error::FrameHeld { frame: frame.frame });
                }
                Some(Ok(Some(_))) | None => self.in_flight.push_back(frame),
            }
        }
    }

    /// Turns measuring off or on, from the next frame.
    pub fn set_enabled(&mut self, enabled: bool) {
        self.enabled = enabled;
    }

    /// Measures other counters from the next frame, keeping the history of those that stay. After
    /// an error nothing has changed. The request must come from this profiler's context.
    pub fn set_counters(&mut self, request: SessionBuilder<B>) -> Result<(), Error> {
        if !Arc::ptr_eq(&request.context.0, &self.session_plan.device) {
            return Err(Error::OtherContext);
        }
        let held = self.in_flight.iter().find_map(|frame| frame._claim.clone());
        let mut claim = self.claim.clone().or(held);
        self.session_plan = open(request, &mut claim)?;
        self.claim = claim;
        self.idle = Arc::new(PassRun::new(&self.session_plan, 0, Purpose::Off, None));
        self.is_exclusive = vec![None; self.session_plan.passes.len()];
        self.rotation = Rotation::new(self.session_plan.passes.len());
        self.history.change_counters(&self.session_plan);
        Ok(())
    }

    /// Sets how many values of each counter the median and percentile cover: 120 unless set, and
    /// at least 1. A sample is forgotten when that many rounds of passes have not seen it.
    pub fn set_window(&mut self, values: usize) {
        self.history.set_window(values.max(1));
    }

    /// The counters that it measures.
    pub fn counters(&self) -> &[CounterInfo] {
        self.history.counters()
    }

    /// How many measured frames it takes to see every counter once.
    pub fn pass_count(&self) -> usize {
        self.session_plan.passes.len()
    }

    /// The samples of the latest frame that has finished, parents before their children.
    pub fn samples(&self) -> impl Iterator<Item = FrameSample<'_>> {
        self.history.latest(self.frames)
    }

    /// The sample with these labels, outermost first. Of siblings with one label, the first.
    pub fn find(&self, path: &[&str]) -> Option<FrameSample<'_>> {
        self.history.find(path, self.frames)
    }

    /// The frames that the last [`begin_frame`](Self::begin_frame) or [`poll`](Self::poll) read,
    /// oldest first, each with the counters of its pass.
    pub fn finished_frames(&self) -> &[Results] {
        &self.finished
    }

    /// The latest failure or misuse that made some of a frame's values missing, once. After that,
    /// each name that [`FrameSample::statistics`] was given and that is no counter of this
    /// profiler.
    pub fn take_error(&mut self) -> Option<Error> {
        self.error.take().or_else(|| self.history.take_error())
    }

    /// The next pass in turn. While that must wait, another pass that need not wait runs instead.
    fn next_run(&mut self, frame: u64) -> Option<Arc<PassRun<B>>> {
        let count = self.session_plan.passes.len();
        let due = self.rotation.due();
        for index in (due..count).chain(0..due) {
            // A substitute that excludes others would keep the due pass waiting for ever.
            let must_share = index != due || self.is_excluded(index);
            if must_share && self.is_exclusive[index] == Some(true) {
                continue;
            }
            let run = PassRun::new(
                &self.session_plan,
                index,
                Purpose::Measure { repeat: 0 },
                Some(frame),
            );
            let alone = run.prepare().map(|opened_pass| opened_pass.rules.is_exclusive);
            self.is_exclusive[index] = alone.as_ref().ok().copied();
            if must_share && matches!(alone, Ok(true)) {
                continue;
            }
            if index == due {
                self.rotation.advance();
            }
            match alone {
                Ok(_) => return Some(Arc::new(run)),
                Err(error) => self.error = Some(error),
            }
        }
        None
    }

    fn is_excluded(&self, index: usize) -> bool {
        self.in_flight.iter().any(|InFlight { run, .. }| {
            let same = run.index == index && Arc::ptr_eq(&run.session_plan, &self.session_plan);
            !same && run.opened_pass.get().is_some_and(|opened_pass| opened_pass.rules.is_exclusive)
        })
    }

    fn read(&mut self, InFlight { run, frame, .. }: &InFlight<B>) {
        let submissions = run.submissions();
        // A frame that the engine dropped is no mistake, and has nothing to tell.
        if submissions.is_empty() {
            return;
        }
        run.collect();
        let failure = submissions.iter().find_map(|submission| submission.error());
        if let Some(error) = failure.or_else(|| run.check_ended(true).err()) {
            self.error = Some(error);
        }
        let table = Table::of_run(run, &[], *frame as u32, true, None);
        if table.rows.lacks_text {
            self.error = Some(Error::TooMuchText);
        }
        let results = resolve::single_pass_results(run, &table);
        let current =
            Arc::ptr_eq(&run.session_plan, &self.session_plan).then_some((&**run, &table));
        self.history.add(*frame, &results, current);
        self.finished.push(results);
    }
}

impl<B: Backend> fmt::Debug for FrameProfiler<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "FrameProfiler({} frames, {} in flight)", self.frames, self.in_flight.len())
    }
}
