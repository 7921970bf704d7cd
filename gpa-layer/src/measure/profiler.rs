//! One device's frames: which pass each takes, and what ran in it.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU32, AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use ash::vk;
use dashmap::DashMap;
use gpa_core::{
    Column, PassGroup, Results,
    backend::{InjectedSession, unmeasurable},
};
use gpa_counters::standard;
use gpa_vulkan::{
    CommandBuffer, CommandList, Context, ContextDesc, Error, ListOptions, Submission, Vulkan,
};
use parking_lot::Mutex;

use super::{
    Attributes, Queries, Recorded, Replayed, Run, Runs, Sampler,
    frame::{Entry, Frame, LabelStack, Submitted},
    launcher::{self, fault, frame, has_failed, log, refuse},
    queues::Queues,
    request::Request,
    runs,
    sampler::Summary,
    saving::Checkpoints,
    sharing::{QueueLog, Serialiser, Use},
    steps::{Step, Steps},
    triggers,
};
use crate::{
    protocol::{Event, Job, Passes},
    state::Objects,
};

/// How long a call of the program may be held up.
pub(super) const CALL_LIMIT: Duration = Duration::from_secs(2);
/// How long a replay waits for its values after the GPU has finished.
const REPORTS_LIMIT: Duration = Duration::from_secs(60);
/// How many frames a pass waits for one in which every command buffer was recorded for it.
const MAX_MIXED_FRAMES: u32 = 8;

const UNSEEN: &str = "the frame ran command buffers that were recorded before the trigger and could not be stored, so they have no rows; --frames sees all from the start";

/// What profiling must know of the program's device.
pub(crate) struct DeviceFacts {
    pub(crate) objects: Arc<Objects>,
    /// Whether a `vkCmdExecuteCommands` call must not be split, or may lie in a secondary.
    pub(crate) keeps_calls_whole: bool,
    /// Whether its statistics count a dispatch that conditional rendering discards.
    pub(crate) counts_discarded_dispatches: bool,
    /// Reads a timeline semaphore.
    pub(crate) semaphore_value: Box<dyn Fn(vk::Semaphore) -> Option<u64> + Send + Sync>,
}

#[derive(Default)]
pub(super) struct State {
    pub(super) queues: Queues,
    pub(super) steps: Steps,
    serialiser: Serialiser,
    /// Whether this frame ran a command buffer of another pass, or one from before its trigger.
    pub(super) is_mixed: bool,
    /// How many frames in a row did.
    mixed_frames: u32,
    /// What ran in the current group's earlier passes.
    group: Vec<Vec<Queries>>,
    /// Frames that the GPU may still be working on.
    pub(super) unsaved: Vec<Arc<(Step, Frame)>>,
    /// How many measured submissions there have been.
    pub(super) submitted: u64,
    /// Whether the command has been told that there is work to save.
    pub(super) is_busy: bool,
}

pub(crate) struct Profiler {
    /// Held while frames are saved, and taken before `state`.
    pub(super) saving: Mutex<Checkpoints>,
    pub(super) state: Mutex<State>,
    /// The pass that command buffers are recorded for.
    recording: AtomicUsize,
    groups: Vec<Option<PassGroup>>,
    /// Under replay.
    pub(crate) runs: Option<Runs>,
    pub(super) number: u32,
    pub(crate) job: &'static Job,
    pub(crate) device: DeviceFacts,
    pub(super) session: InjectedSession<Vulkan>,
    pub(super) context: Context,
    /// By its hash, what the rows say of each pipeline whose shaders were counted.
    pub(crate) pipelines: DashMap<u64, Attributes>,
    /// As in [`Request`].
    pub(super) left_out: Option<String>,
}

/// The pass that stands for `pass`: the first of its group, or itself.
fn first_of(groups: &[Option<PassGroup>], pass: usize) -> usize {
    groups[pass].map_or(pass, |group| group.first)
}

impl Profiler {
    pub(crate) fn new(
        open: impl Fn(ContextDesc) -> Result<Context, Error>,
        desc: ContextDesc,
        device: DeviceFacts,
    ) -> Option<Self> {
        static DEVICES: AtomicU32 = AtomicU32::new(0);
        let job = launcher::job()?;
        let Request { context, counters, left_out } =
            Request::new(open, desc, job).map_err(refuse).ok()?;
        let request = context.session(counters).time_limit(CALL_LIMIT);
        let replays = job.passes == Passes::Replayed;
        // It shows whether passes that ran different frames did the same work.
        let request =
            if replays { request } else { request.check_counter(standard::SAMPLES_PASSED) };
        let session = InjectedSession::new(&request).map_err(refuse).ok()?;
        let mut plan = Results::new(context.device().clone());
        plan.passes = session.summaries();
        for counter in session.counters() {
            let no_rows = Column::new(counter.value_type);
            plan.push_column(counter, no_rows, None).map_err(fault).ok()?;
        }

        let groups = session.passes();
        let first_of = |pass| first_of(&groups, pass);
        let ordered = runs::ordered(context.backend(), &plan.passes, &groups, job.regions_only);
        let runs = replays.then(|| Runs::new(&ordered, job.repeats));
        // The passes of a replay are one step, and are saved as pass 0.
        let mut passes: Vec<_> =
            if replays { vec![0] } else { ordered.iter().map(|run| run.pass).collect() };
        let launches = passes.iter().copied().filter(|&pass| first_of(pass) == pass).collect();
        passes.retain(|&pass| !matches!(job.passes, Passes::Only(only) if only != first_of(pass)));
        let frames = job.frames.0.max(frame())..=job.frames.1;
        let steps = Steps::new(frames, if replays { 1 } else { job.repeats }, passes);

        let number = DEVICES.fetch_add(1, Relaxed);
        log(Event::Device { device: number, file: launcher::save(number, plan)?, launches });
        let recording = runs.as_ref().map(Runs::real_pass).or(steps.current.map(|step| step.pass));
        let recording = AtomicUsize::new(recording.unwrap_or(0));
        let (saving, state) = (Mutex::default(), Mutex::new(State { steps, ..State::default() }));
        Some(Self {
            saving,
            state,
            recording,
            groups,
            runs,
            number,
            job,
            device,
            session,
            context,
            pipelines: DashMap::new(),
            left_out,
        })
    }

    pub(super) fn handles_queries(&self, family: u32) -> bool {
        self.context.backend().handles_queries(family)
    }

    /// Whether submitted work, or one of `further` waits, needs the program to signal a semaphore.
    pub(crate) fn awaits_program(&self, further: &[(vk::Semaphore, u64)]) -> bool {
        self.device.objects.timelines.await_program(further, &self.device.semaphore_value)
    }

    /// Begins the list of a command buffer whose run is the real one.
    pub(super) fn begin_list(
        &self,
        target: CommandBuffer,
        options: ListOptions,
    ) -> Result<(usize, CommandList), Error> {
        let target = match self.runs {
            Some(Runs { real: None, .. }) => {
                target.unmeasured(unmeasurable("its pass needs replay"))
            }
            _ => target,
        };
        let pass = self.recording.load(Relaxed);
        Ok((pass, self.session.begin_list(pass, target, options)?))
    }

    /// A sampler for a primary command buffer of the layer's, which makes this `run` or else the real one.
    /// No other of its batch has the same `position`.
    pub(crate) fn sampler(
        &self,
        target: CommandBuffer,
        run: Option<Run>,
        position: usize,
    ) -> Result<Sampler, Error> {
        let (pass, list) = match run {
            Some(Run { pass, .. }) => {
                (pass, self.session.begin_list(pass, target, ListOptions::primary())?)
            }
            None => self.begin_list(target, ListOptions::primary())?,
        };
        Ok(Sampler::new(list, Summary { pass, ..Summary::default() }, self, false, false)
            .at(position))
    }

    /// Prepares the submission of a replay.
    pub(crate) fn submit_replay(
        &self,
        all: &[Arc<Recorded>],
    ) -> Result<(Submission, Queries), Error> {
        let lists: Vec<_> = all.iter().map(|recorded| &recorded.list).collect();
        self.session.submit(all.first().map_or(0, |first| first.summary.pass), &lists, true)
    }

    /// Reads the values of a replay that has finished, before the next one uses its queries.
    pub(crate) fn collect(&self, queries: &Queries) {
        // A sampler's reports take the CPU a while.
        self.session.wait(std::slice::from_ref(queries), REPORTS_LIMIT);
        self.session.collect(queries);
    }

    /// Says how long the batch that is replayed next takes, if that is known.
    pub(crate) fn expect_duration(&self, duration: Option<Duration>) {
        self.context.backend().expect_duration(duration);
    }

    pub(crate) fn add_queue(&self, queue: vk::Queue, family: u32, index: u32) {
        self.state.lock().queues.get(queue).place = (family, index);
    }

    /// Each queue that the program has got, with its family.
    pub(crate) fn queues(&self) -> Vec<(vk::Queue, u32)> {
        self.state.lock().queues.0.iter().map(|(&handle, queue)| (handle, queue.place.0)).collect()
    }

    pub(crate) fn begin_label(&self, queue: vk::Queue, label: &str) {
        self.state.lock().queues.get(queue).begin_label(label.into());
    }

    pub(crate) fn end_label(&self, queue: vk::Queue) {
        self.state.lock().queues.get(queue).end_label();
    }

    /// Follows a command buffer whose labels were not seen, and that may have ended any.
    pub(super) fn forget_labels(&self, queue: vk::Queue) {
        self.state.lock().queues.get(queue).labels.retain(|label| label.0 == LabelStack::Queue);
    }

    /// The group of a step whose passes take consecutive frames.
    pub(super) fn group(&self, step: Step) -> Option<PassGroup> {
        self.groups[step.pass].filter(|_| self.runs.is_none())
    }

    /// The step that frame `number` measures, if any.
    pub(super) fn step(&self, state: &State, number: u32) -> Option<Step> {
        if has_failed() || self.job.on_demand {
            let is_wanted = !has_failed() && triggers::wants(number);
            return is_wanted.then_some(Step { frame: number, pass: 0, repeat: 0 });
        }
        let step = state.steps.current?;
        let is_fallback = self.job.any_frame && self.group(step).is_none();
        (number >= self.job.frames.0)
            .then_some(step)
            .or(is_fallback.then_some(Step { frame: number, ..step }))
    }

    /// Precedes a submit call under replay, and says whether its work is measured.
    pub(crate) fn measures_submission(&self) -> bool {
        self.job.on_demand.then(triggers::note_work);
        let state = self.state.lock();
        self.step(&state, frame()).is_some() && (!state.is_mixed || triggers::is_last_attempt())
    }

    /// Notes that the frame runs work which can get no rows, so that a trigger takes a later one.
    pub(crate) fn note_unseen_work(&self) {
        self.state.lock().is_mixed = true;
    }

    pub(super) fn set_busy(&self, state: &mut State, is_busy: bool) {
        let device = self.number;
        if std::mem::replace(&mut state.is_busy, is_busy) != is_busy {
            log(if is_busy { Event::Busy { device } } else { Event::Idle { device } });
        }
    }

    /// Precedes the real run of `lists`, which are of one pass. Under replay, it is measured only
    /// if it comes with what was `replayed`.
    pub(super) fn submit(
        &self,
        handle: vk::Queue,
        lists: &[&Recorded],
        replayed: Option<&Replayed>,
    ) -> Result<Option<Submission>, Error> {
        let state = &mut *self.state.lock();
        let (own_pass, step) =
            (lists.first().map_or(0, |list| list.summary.pass), self.step(state, frame()));
        let (pass, is_measured) =
            match step.filter(|step| first_of(&self.groups, step.pass) == own_pass) {
                _ if self.runs.is_some() => (own_pass, step.is_some() && replayed.is_some()),
                Some(step) => (step.pass, true),
                None => (own_pass, false),
            };
        state.is_mixed |= self.runs.is_none() && step.is_some() && !is_measured;
        if is_measured {
            state.submitted += 1;
            self.set_busy(state, true);
        }
        let of_replay = replayed.and_then(|replayed| replayed.recorded.as_ref());
        let of_replay: Option<Vec<&Recorded>> =
            of_replay.map(|all| all.iter().map(|one| &**one).collect());
        let ended: Vec<_> = lists.iter().map(|recorded| &recorded.list).collect();
        let submit = || self.session.submit(pass, &ended, is_measured && of_replay.is_none());
        let (submission, real) = (!ended.is_empty()).then(submit).transpose()?.unzip();

        let queue = state.queues.get(handle);
        let queue_log = if is_measured { queue.log() } else { QueueLog::default() };
        for recorded in of_replay.as_deref().unwrap_or(lists) {
            queue_log.lock().push(Entry::Commands(recorded.commands.clone()));
            queue.add_labels(&recorded.summary);
        }
        let mut submitted =
            Submitted { labels_after: queue.labels.clone(), ..Submitted::default() };
        match self.runs.as_ref().zip(replayed) {
            Some((runs, replayed)) => {
                submitted.runs = runs.complete(replayed, real.as_ref());
                submitted.has_stalled = replayed.has_stalled;
                submitted.warning = replayed.warning.clone();
                submitted.shaders = replayed.shaders.clone();
                submitted.details = replayed.details.clone();
            }
            None => submitted.runs.extend(real.clone()),
        }
        queue_log.lock().push(Entry::Submission(Arc::new(Submitted { real, ..submitted })));
        let this_use = Use { queue: handle, queue_log, is_measured };
        for last in lists.iter().flat_map(|recorded| &recorded.summary.simultaneous) {
            if state.serialiser.wait(&self.session, last, &this_use, CALL_LIMIT) {
                launcher::log_once(Event::RanOnTwoQueues);
            }
        }
        Ok(submission)
    }

    /// Whether the frame that is going on has run work, and whether some of it got no rows.
    pub(super) fn progress(&self) -> (bool, bool) {
        let state = self.state.lock();
        (state.queues.have_run(), state.is_mixed)
    }

    /// Ends a frame under `--on-demand`, and keeps it if it `answers` a trigger.
    pub(super) fn end_triggered_frame(&self, number: u32, answers: bool) {
        let state = &mut *self.state.lock();
        let (mut ran, is_mixed) = (state.queues.end_frame(), std::mem::take(&mut state.is_mixed));
        if answers {
            ran.incomplete = is_mixed.then_some(UNSEEN);
            self.keep(state, Step { frame: number, pass: 0, repeat: 0 }, ran);
        }
    }

    fn keep(&self, state: &mut State, step: Step, ran: Frame) {
        state.unsaved.push(Arc::new((step, ran)));
        self.set_busy(state, true);
    }

    /// Ends frame `number`, and says whether it was the last to be measured.
    pub(super) fn end_frame(&self, number: u32) -> bool {
        let state = &mut *self.state.lock();
        let (ran, is_mixed) = (state.queues.end_frame(), std::mem::take(&mut state.is_mixed));
        match self.step(state, number) {
            None => {}
            // It stands in for the first that was asked for, should the program end before that.
            Some(step) if number < self.job.frames.0 => self.keep(state, step, ran),
            Some(_) if is_mixed && state.mixed_frames < MAX_MIXED_FRAMES => state.mixed_frames += 1,
            Some(step) => {
                state.mixed_frames = 0;
                state.steps.advance();
                match self.group(step) {
                    _ if is_mixed => {
                        log(Event::PassSkipped { device: self.number, pass: step.pass })
                    }
                    None => self.keep(state, step, ran),
                    Some(group) if group.index + 1 < group.count => {
                        state.group.push(ran.queries(0))
                    }
                    // The next frame resets the group's queries.
                    Some(_) => self.save_group(step, &ran, &std::mem::take(&mut state.group)),
                }
                let Some(next) = state.steps.current else { return true };
                if self.runs.is_none() {
                    self.recording.store(first_of(&self.groups, next.pass), Relaxed);
                }
            }
        }
        false
    }
}
