//! One device's frames: which pass each takes, what ran in it, and saving it.

use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicU32, AtomicUsize, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use ash::vk;
use gpa_core::{
    Column, PassGroup, Results,
    backend::{Tap, TapFrame},
};
use gpa_counters::standard;
use gpa_vulkan::{CommandBuffer, CommandList, Context, Error, ListOptions, Submission, Vulkan};
use parking_lot::Mutex;

use super::{
    describe::spell_out,
    fault, finish_at_exit, frame, has_failed, job, log, log_once, refuse, save,
    sharing::{Run, Submissions, Turns},
    steps::{Step, Steps},
};
use crate::{
    protocol::{Event, Job},
    record::Recorded,
};

/// How long to wait for the GPU to finish a frame.
const FRAME_LIMIT: Duration = Duration::from_secs(30);
/// How long a submit call of the program may be held up.
const SUBMIT_LIMIT: Duration = Duration::from_secs(2);
/// How many frames a pass waits for one in which every command buffer was recorded for it.
const PATIENCE: u32 = 8;

#[derive(Default)]
struct Queue {
    /// Its family and index.
    place: (u32, u32),
    labels: Vec<String>,
    /// What it has run in this frame, if that is measured.
    frame: Option<Submissions>,
}

#[derive(Default)]
struct State {
    queues: HashMap<vk::Queue, Queue>,
    steps: Steps,
    turns: Turns,
    /// Whether this frame ran a command buffer of another pass, and how many before it did.
    mixed: (bool, u32),
    /// The frames of the current group's earlier passes.
    group: Vec<TapFrame<Vulkan>>,
    /// Frames that the GPU may still be working on.
    unsaved: Vec<(Step, TapFrame<Vulkan>)>,
    /// The last whole frame before the first that was asked for.
    fallback: Option<(Step, TapFrame<Vulkan>)>,
    next_checkpoint: Option<Instant>,
}

pub(crate) struct Profiler {
    state: Mutex<State>,
    /// The pass that command buffers are recorded for.
    recording: AtomicUsize,
    groups: Vec<Option<PassGroup>>,
    number: u32,
    job: &'static Job,
    tap: Tap<Vulkan>,
    context: Context,
}

/// The pass that stands for `pass`: the first of its group, or itself.
fn first_of(groups: &[Option<PassGroup>], pass: usize) -> usize {
    groups[pass].map_or(pass, |group| group.first)
}

impl Profiler {
    pub(crate) fn start(context: Result<Context, Error>) -> Option<Arc<Self>> {
        static DEVICES: AtomicU32 = AtomicU32::new(0);
        let (job, context) = (job()?, context.map_err(refuse).ok()?);
        let request = context.session(&job.counters).time_limit(SUBMIT_LIMIT);
        let tap =
            Tap::new(&request.check_counter(standard::SAMPLES_PASSED)).map_err(refuse).ok()?;
        let groups = tap.passes();
        let first_of = |pass| first_of(&groups, pass);
        let passes =
            (0..groups.len()).filter(|&pass| job.pass.is_none_or(|only| first_of(pass) == only));
        let frames = job.frames.0.max(frame())..=job.frames.1;
        let steps = Steps::new(frames, job.repeats, passes.collect());

        let mut plan = Results::new(context.device().clone());
        plan.passes = tap.summaries();
        for counter in tap.counters() {
            let no_rows = Column::new(counter.value_type);
            plan.push_column(counter, no_rows, None).map_err(fault).ok()?;
        }
        let number = DEVICES.fetch_add(1, Relaxed);
        let launches = (0..groups.len()).filter(|&pass| first_of(pass) == pass).collect();
        log(Event::Device { device: number, file: save(plan)?, launches });
        finish_at_exit();
        let recording = AtomicUsize::new(steps.current.map_or(0, |step| step.pass));
        let state = Mutex::new(State { steps, ..State::default() });
        Some(Arc::new(Self { state, recording, groups, number, job, tap, context }))
    }

    pub(crate) fn handles_queries(&self, family: u32) -> bool {
        self.context.backend().handles_queries(family)
    }

    pub(crate) fn begin_list(
        &self,
        target: CommandBuffer,
        options: ListOptions,
    ) -> Result<(usize, CommandList), Error> {
        let pass = self.recording.load(Relaxed);
        Ok((pass, self.tap.begin_list(pass, target, options)?))
    }

    pub(crate) fn add_queue(&self, queue: vk::Queue, family: u32, index: u32) {
        self.state.lock().queues.entry(queue).or_default().place = (family, index);
    }

    pub(crate) fn begin_label(&self, queue: vk::Queue, label: String) {
        let mut state = self.state.lock();
        let queue = state.queues.entry(queue).or_default();
        queue.frame.iter().for_each(|frame| frame.lock().open(&label));
        queue.labels.push(label);
    }

    pub(crate) fn end_label(&self, queue: vk::Queue) {
        let mut state = self.state.lock();
        let queue = state.queues.entry(queue).or_default();
        queue.frame.iter().for_each(|frame| frame.lock().close());
        queue.labels.pop();
    }

    /// The step that frame `number` measures, if any.
    fn step(&self, state: &State, number: u32) -> Option<Step> {
        let step = state.steps.current.filter(|_| !has_failed())?;
        let stands_in = self.job.any_frame && self.groups[step.pass].is_none();
        (number >= self.job.frames.0)
            .then_some(step)
            .or(stands_in.then_some(Step { frame: number, ..step }))
    }

    /// `lists` are of one pass.
    pub(crate) fn submit(
        &self,
        queue: vk::Queue,
        lists: &[&Recorded],
    ) -> Result<Submission, Error> {
        let state = &mut *self.state.lock();
        let own_pass = lists.first().map_or(0, |list| list.pass);
        let step = self.step(state, frame());
        let wanted = step.filter(|step| first_of(&self.groups, step.pass) == own_pass);
        state.mixed.0 |= step.is_some() && wanted.is_none();
        let ended: Vec<_> = lists.iter().map(|recorded| &recorded.list).collect();
        let (submission, ran) =
            self.tap.submit(wanted.map_or(own_pass, |step| step.pass), &ended, wanted.is_some())?;
        let Queue { labels, frame, .. } = state.queues.entry(queue).or_default();
        let resumed = || {
            let mut frame = TapFrame::default();
            labels.iter().for_each(|label| frame.open(label));
            Arc::new(Mutex::new(frame))
        };
        let measured = wanted.is_some();
        let among =
            if measured { frame.get_or_insert_with(resumed).clone() } else { Arc::default() };
        among.lock().run(ran);
        let run = Run { queue, among, measured };
        for last in lists.iter().flat_map(|recorded| &recorded.simultaneous) {
            if state.turns.take(&self.tap, last, &run, SUBMIT_LIMIT) {
                log_once(Event::RanOnTwoQueues);
            }
        }
        for (ends, begins) in lists.iter().map(|recorded| &recorded.labels) {
            labels.truncate(labels.len().saturating_sub(*ends));
            labels.extend_from_slice(begins);
        }
        Ok(submission)
    }

    /// What has run in this frame, queue by queue.
    fn so_far(state: &State) -> TapFrame<Vulkan> {
        let mut used: Vec<_> =
            state.queues.values().filter_map(|q| Some((q.place, q.frame.as_ref()?))).collect();
        used.sort_by_key(|(place, _)| *place);
        let mut all = TapFrame::default();
        for ((family, index), frame) in &used {
            all.append((used.len() > 1).then(|| format!("queue {family}.{index}")), &frame.lock());
        }
        all
    }

    /// Ends frame `number`, and says whether there is nothing more to measure.
    pub(super) fn end_frame(&self, number: u32) -> bool {
        let state = &mut *self.state.lock();
        let (ran, was_measuring) = (Self::so_far(state), state.steps.current.is_some());
        state.queues.values_mut().for_each(|queue| queue.frame = None);
        let mixed = std::mem::take(&mut state.mixed.0);
        match self.step(state, number) {
            None => {}
            Some(step) if number < self.job.frames.0 => state.fallback = Some((step, ran)),
            Some(_) if mixed && state.mixed.1 < PATIENCE => state.mixed.1 += 1,
            Some(step) => {
                (state.fallback, state.mixed.1) = (None, 0);
                state.steps.advance();
                match self.groups[step.pass] {
                    _ if mixed => log(Event::Warning(format!(
                        "pass {} was not measured, because the program does not record its command buffers again; run it without --one-run",
                        step.pass
                    ))),
                    None => state.unsaved.push((step, ran)),
                    Some(group) if group.index + 1 < group.count => state.group.push(ran),
                    // The next frame resets the group's queries.
                    Some(_) => self.save(step, &ran, &std::mem::take(&mut state.group), None),
                }
                state.steps.current.inspect(|next| {
                    self.recording.store(first_of(&self.groups, next.pass), Relaxed)
                });
            }
        }
        let last = was_measuring && state.steps.current.is_none();
        self.save_finished(state, if last || has_failed() { SUBMIT_LIMIT } else { Duration::ZERO });
        state.steps.current.is_none() && state.unsaved.is_empty()
    }

    /// A frame may wait for something that the program does later, so it is not waited out here.
    fn save_finished(&self, state: &mut State, limit: Duration) {
        let finished = state.unsaved.extract_if(.., |(_, ran)| self.tap.wait(ran, limit));
        finished.for_each(|(step, ran)| self.save(step, &ran, &[], None));
    }

    /// Saves the first frame so far, which is all that a program that never presents has, in case
    /// it crashes. Each time takes a small share of the time since the last.
    pub(crate) fn checkpoint(&self) {
        let (mut state, start) = (self.state.lock(), Instant::now());
        self.save_finished(&mut state, Duration::ZERO);
        let due = frame() == 0 && state.next_checkpoint.is_none_or(|next| start >= next);
        let step = self.step(&state, 0).filter(|step| due && self.groups[step.pass].is_none());
        if let Some(step) =
            step.filter(|_| state.queues.values().any(|queue| queue.frame.is_some()))
        {
            self.save(step, &Self::so_far(&state), &[], Some("frame 0 may be incomplete: it holds only what had run by one of the program's waits"));
            state.next_checkpoint = Some(start + 20 * start.elapsed());
        }
    }

    /// Saves what is left when the device is destroyed or the process exits.
    pub(crate) fn finish(&self, cleanly: bool) {
        // At exit, another thread may have stopped inside a hook.
        let Some(mut state) = self.state.try_lock_for(SUBMIT_LIMIT) else { return };
        let whole_run =
            self.step(&state, 0).filter(|step| frame() == 0 && self.groups[step.pass].is_none());
        let last = whole_run.map(|step| (step, Self::so_far(&state))).or(state.fallback.take());
        let State { unsaved, .. } = std::mem::take(&mut *state);
        unsaved.iter().chain(&last).for_each(|(step, ran)| self.save(*step, ran, &[], None));
        log(Event::Ended { frames: frame(), cleanly });
    }

    /// A frame that is still going on has a warning, and is barely waited for.
    fn save(
        &self,
        step: Step,
        ran: &TapFrame<Vulkan>,
        group: &[TapFrame<Vulkan>],
        unfinished: Option<&str>,
    ) {
        self.tap.wait(ran, unfinished.map_or(FRAME_LIMIT, |_| Duration::from_millis(20)));
        let Step { frame, pass, repeat } = step;
        let results = self.tap.results(pass, ran, group, frame).map_err(fault);
        let mut results = results.and_then(|packed| spell_out(&packed).map_err(fault));
        results
            .iter_mut()
            .for_each(|results| results.warnings.extend(unfinished.map(str::to_owned)));
        if let Some(file) = results.ok().and_then(save) {
            log(Event::Frame { device: self.number, frame, pass, repeat, file });
        }
    }
}
