//! One device's frames: which pass each takes, and what ran in it.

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
    backend::{InjectedSession, InjectedSubmission},
};
use gpa_counters::standard;
use gpa_vulkan::{CommandBuffer, CommandList, Context, Error, ListOptions, Submission, Vulkan};
use parking_lot::Mutex;

use super::{
    Recorded,
    frame::{Entry, Frame, LabelStack},
    launcher::{self, fault, frame, has_failed, log, refuse},
    sharing::{QueueLog, Serialiser, Use},
    steps::{Step, Steps},
};
use crate::{
    protocol::{Event, Job, Passes},
    state::Objects,
};

/// How long a call of the program may be held up.
pub(super) const CALL_LIMIT: Duration = Duration::from_secs(2);
/// How many frames a pass waits for one in which every command buffer was recorded for it.
const MAX_MIXED_FRAMES: u32 = 8;

/// What profiling must know of the program's device.
pub(crate) struct DeviceFacts {
    pub(crate) objects: Arc<Objects>,
    /// Whether a `vkCmdExecuteCommands` call must not be split, or may lie in a secondary.
    pub(crate) keeps_calls_whole: bool,
    /// Reads a timeline semaphore.
    pub(crate) semaphore_value: Box<dyn Fn(vk::Semaphore) -> Option<u64> + Send + Sync>,
}

#[derive(Default)]
struct Queue {
    /// Its family and index.
    place: (u32, u32),
    /// The open labels, in the order in which they began.
    labels: Vec<(LabelStack, Arc<str>)>,
    /// What it has run in this frame, if that is measured.
    frame: Option<QueueLog>,
}

impl Queue {
    fn end_label(&mut self, stack: LabelStack) {
        if let Some(innermost) = self.labels.iter().rposition(|label| label.0 == stack) {
            self.labels.remove(innermost);
        }
    }

    /// The log of this frame, which begins with the labels that earlier ones left open.
    fn log(&mut self) -> QueueLog {
        let open = self.labels.iter().map(|(stack, text)| Entry::BeginLabel(*stack, text.clone()));
        self.frame.get_or_insert_with(|| Arc::new(Mutex::new(open.collect()))).clone()
    }
}

#[derive(Default)]
pub(super) struct State {
    queues: HashMap<vk::Queue, Queue>,
    pub(super) steps: Steps,
    serialiser: Serialiser,
    /// Whether this frame ran a command buffer of another pass.
    pub(super) is_mixed: bool,
    /// How many frames in a row did.
    mixed_frames: u32,
    /// What ran in the current group's earlier passes.
    group: Vec<Vec<InjectedSubmission<Vulkan>>>,
    /// Frames that the GPU may still be working on.
    pub(super) unsaved: Vec<(Step, Frame)>,
    /// The last whole frame before the first that was asked for.
    pub(super) fallback: Option<(Step, Frame)>,
    /// How many measured submissions there have been.
    pub(super) submitted: u64,
    /// Whether the device has had work since it began, or was last reported as ended.
    pub(super) is_busy: bool,
}

impl State {
    /// What has run in this frame.
    pub(super) fn frame_so_far(&self) -> Frame {
        let used = self.queues.values().filter_map(|q| Some((q.place, q.frame.as_ref()?)));
        let mut used: Vec<_> = used.map(|(place, log)| (place, log.lock().clone())).collect();
        used.sort_by_key(|(place, _)| *place);
        Frame(used)
    }
}

/// The saves of a first frame that is still going on.
#[derive(Default)]
pub(super) struct Checkpoints {
    /// How many submissions the last one holds, and whether they had all finished.
    pub(super) saved: (u64, bool),
    /// When a thread of the program, and when the watcher, may make the next.
    pub(super) next: [Option<Instant>; 2],
}

pub(crate) struct Profiler {
    /// Held while frames are saved, and taken before `state`.
    pub(super) saving: Mutex<Checkpoints>,
    pub(super) state: Mutex<State>,
    /// The pass that command buffers are recorded for.
    recording: AtomicUsize,
    pub(super) groups: Vec<Option<PassGroup>>,
    pub(super) number: u32,
    pub(super) job: &'static Job,
    pub(super) device: DeviceFacts,
    pub(super) session: InjectedSession<Vulkan>,
    pub(super) context: Context,
}

/// The pass that stands for `pass`: the first of its group, or itself.
fn first_of(groups: &[Option<PassGroup>], pass: usize) -> usize {
    groups[pass].map_or(pass, |group| group.first)
}

impl Profiler {
    pub(crate) fn new(context: Result<Context, Error>, device: DeviceFacts) -> Option<Self> {
        static DEVICES: AtomicU32 = AtomicU32::new(0);
        let (job, context) = (launcher::job()?, context.map_err(refuse).ok()?);
        let request = context.session(&job.counters).time_limit(CALL_LIMIT);
        let session = InjectedSession::new(&request.check_counter(standard::SAMPLES_PASSED))
            .map_err(refuse)
            .ok()?;
        let mut plan = Results::new(context.device().clone());
        plan.passes = session.summaries();
        for counter in session.counters() {
            let no_rows = Column::new(counter.value_type);
            plan.push_column(counter, no_rows, None).map_err(fault).ok()?;
        }

        let groups = session.passes();
        let first_of = |pass| first_of(&groups, pass);
        let mut passes: Vec<usize> = (0..groups.len()).collect();
        // Isolation goes last, so that a run that is cut short has the counts.
        let isolates = |pass: &usize| plan.passes[*pass].enabled == [standard::ISOLATED_TIME];
        passes[1..].sort_by_key(isolates);
        let launches = passes.iter().copied().filter(|&pass| first_of(pass) == pass).collect();
        passes.retain(|&pass| {
            job.passes == Passes::Consecutive || job.passes == Passes::Only(first_of(pass))
        });
        let steps = Steps::new(job.frames.0.max(frame())..=job.frames.1, job.repeats, passes);

        let number = DEVICES.fetch_add(1, Relaxed);
        log(Event::Device { device: number, file: launcher::save(number, plan)?, launches });
        let recording = AtomicUsize::new(steps.current.map_or(0, |step| step.pass));
        let (saving, state) = (Mutex::default(), Mutex::new(State { steps, ..State::default() }));
        Some(Self { saving, state, recording, groups, number, job, device, session, context })
    }

    pub(super) fn handles_queries(&self, family: u32) -> bool {
        self.context.backend().handles_queries(family)
    }

    pub(super) fn begin_list(
        &self,
        target: CommandBuffer,
        options: ListOptions,
    ) -> Result<(usize, CommandList), Error> {
        let pass = self.recording.load(Relaxed);
        Ok((pass, self.session.begin_list(pass, target, options)?))
    }

    pub(crate) fn add_queue(&self, queue: vk::Queue, family: u32, index: u32) {
        self.state.lock().queues.entry(queue).or_default().place = (family, index);
    }

    pub(crate) fn begin_label(&self, queue: vk::Queue, label: &str) {
        let (mut state, label) = (self.state.lock(), Arc::<str>::from(label));
        let queue = state.queues.entry(queue).or_default();
        let begin = Entry::BeginLabel(LabelStack::Queue, label.clone());
        queue.frame.as_ref().inspect(|log| log.lock().push(begin));
        queue.labels.push((LabelStack::Queue, label));
    }

    pub(crate) fn end_label(&self, queue: vk::Queue) {
        let mut state = self.state.lock();
        let queue = state.queues.entry(queue).or_default();
        queue.frame.as_ref().inspect(|log| log.lock().push(Entry::EndQueueLabel));
        queue.end_label(LabelStack::Queue);
    }

    /// The step that frame `number` measures, if any.
    pub(super) fn step(&self, state: &State, number: u32) -> Option<Step> {
        let step = state.steps.current.filter(|_| !has_failed())?;
        let is_fallback = self.job.any_frame && self.groups[step.pass].is_none();
        (number >= self.job.frames.0)
            .then_some(step)
            .or(is_fallback.then_some(Step { frame: number, ..step }))
    }

    /// `lists` are of one pass.
    pub(super) fn submit(
        &self,
        handle: vk::Queue,
        lists: &[&Recorded],
    ) -> Result<Submission, Error> {
        let state = &mut *self.state.lock();
        if !std::mem::replace(&mut state.is_busy, true) {
            log(Event::Busy { device: self.number });
        }
        let own_pass = lists.first().map_or(0, |list| list.summary.pass);
        let step = self.step(state, frame());
        let wanted = step.filter(|step| first_of(&self.groups, step.pass) == own_pass);
        let is_measured = wanted.is_some();
        state.is_mixed |= step.is_some() && !is_measured;
        state.submitted += u64::from(is_measured);
        let ended: Vec<_> = lists.iter().map(|recorded| &recorded.list).collect();
        let (submission, queries) =
            self.session.submit(wanted.map_or(own_pass, |step| step.pass), &ended, is_measured)?;

        let queue = state.queues.entry(handle).or_default();
        let queue_log = if is_measured { queue.log() } else { QueueLog::default() };
        let commands = lists.iter().map(|recorded| Entry::Commands(recorded.commands.clone()));
        queue_log.lock().extend(commands.chain([Entry::Submission(queries)]));
        let this_use = Use { queue: handle, queue_log, is_measured };
        for summary in lists.iter().map(|recorded| &recorded.summary) {
            for last in &summary.simultaneous {
                if state.serialiser.wait(&self.session, last, &this_use, CALL_LIMIT) {
                    launcher::log_once(Event::RanOnTwoQueues);
                }
            }
            let stack = LabelStack::CommandBuffer;
            (0..summary.ended_labels).for_each(|_| queue.end_label(stack));
            queue.labels.extend(summary.open_labels.iter().map(|text| (stack, text.clone())));
        }
        Ok(submission)
    }

    /// Ends frame `number`, and says whether it was the last to be measured.
    pub(super) fn end_frame(&self, number: u32) -> bool {
        let state = &mut *self.state.lock();
        let ran = state.frame_so_far();
        state.queues.values_mut().for_each(|queue| queue.frame = None);
        let is_mixed = std::mem::take(&mut state.is_mixed);
        match self.step(state, number) {
            None => {}
            Some(step) if number < self.job.frames.0 => state.fallback = Some((step, ran)),
            Some(_) if is_mixed && state.mixed_frames < MAX_MIXED_FRAMES => state.mixed_frames += 1,
            Some(step) => {
                (state.fallback, state.mixed_frames) = (None, 0);
                state.steps.advance();
                match self.groups[step.pass] {
                    _ if is_mixed => {
                        log(Event::PassSkipped { device: self.number, pass: step.pass })
                    }
                    None => state.unsaved.push((step, ran)),
                    Some(group) if group.index + 1 < group.count => {
                        state.group.push(ran.submissions());
                    }
                    // The next frame resets the group's queries.
                    Some(_) => self.save_group(step, &ran, &std::mem::take(&mut state.group)),
                }
                let Some(next) = state.steps.current else { return true };
                self.recording.store(first_of(&self.groups, next.pass), Relaxed);
            }
        }
        false
    }
}
