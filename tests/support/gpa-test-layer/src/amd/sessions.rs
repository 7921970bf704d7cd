//! Sessions and samples. A number before a rule is that of its VUID.

use std::{
    collections::{BTreeSet, HashMap},
    sync::atomic::Ordering::SeqCst,
};

use ash::vk;

use super::{PerfCounter, RUNS, Radeon, WRAPS, count};
use crate::{CLOCK_MODE, Control, model::Command};

/// What one of the extension's commands does on the GPU, to a session and a sample of it.
#[derive(Clone, Copy, Debug)]
pub(crate) enum GpaCommand {
    BeginSession(u64),
    EndSession(u64),
    BeginSample(u64, u32),
    EndSample(u64, u32),
    Copy(u64),
}

#[derive(Clone, Copy, Default, PartialEq)]
enum State {
    #[default]
    Reset,
    Open(vk::CommandBuffer),
    Ended,
}

#[derive(Clone)]
struct Sample {
    counters: Vec<PerfCounter>,
    mask: u32,
    /// Where it began, until it ends.
    open_in: Option<vk::CommandBuffer>,
    runs: u64,
    /// `None` unless it last ran in the profiling clock mode.
    values: Option<Vec<u64>>,
}

#[derive(Default)]
struct Session {
    state: State,
    /// For a copy, its source, and how often that had been reset.
    source: Option<(u64, u32)>,
    resets: u32,
    samples: Vec<Sample>,
    /// The first submission that ended it. It looks ready once that has finished, even if it runs again.
    first_run: Option<u64>,
    /// The last submission that used it.
    last_use: u64,
    was_seen_ready: bool,
}

pub(crate) struct Sessions {
    control: &'static Control,
    /// Whether `perfCounters` and `clockModes` are enabled.
    features: [bool; 2],
    all: HashMap<u64, Session>,
    created: u64,
    /// Submit calls are numbered from 1. The driver's one queue finishes them in order.
    submitted: u64,
    finished: u64,
    fences: HashMap<vk::Fence, u64>,
}

impl Sessions {
    pub(crate) fn new(control: &'static Control, features: [bool; 2]) -> Self {
        let (all, fences) = Default::default();
        Self { control, features, all, created: 0, submitted: 0, finished: 0, fences }
    }

    /// An unknown handle gets a session, so that the other checks can go on.
    fn get(&mut self, handle: u64) -> &mut Session {
        self.control.require(self.all.contains_key(&handle), "the session does not exist");
        self.all.entry(handle).or_default()
    }

    pub(crate) fn set_clock_mode(&self, mode: u32) -> vk::Result {
        self.control.require(self.features[1], "12415: clockModes is not enabled");
        self.control.require(matches!(mode, 0 | 2), "the clock mode is not default or profiling");
        if mode == 2 && self.control.lock_busy.load(SeqCst) {
            return vk::Result::ERROR_UNKNOWN;
        }
        if Radeon::from_environment().is_some() {
            eprintln!("{CLOCK_MODE} {mode}");
        }
        self.control.clock_settings.fetch_add((mode == 2).into(), SeqCst);
        self.control.profiling_clocks.store(mode == 2, SeqCst);
        vk::Result::SUCCESS
    }

    pub(crate) fn create(&mut self, source: u64) -> u64 {
        let (control, mut session) = (self.control, Session::default());
        if source != 0 {
            let own = self.get(source);
            control.require(own.state == State::Ended, "12461: the copy's source has not ended");
            (session.state, session.source) = (State::Ended, Some((source, own.resets)));
            session.samples.clone_from(&own.samples);
        }
        self.created += 1;
        self.all.insert(self.created, session);
        self.created
    }

    pub(crate) fn destroy(&mut self, handle: u64) {
        let is_idle = self.get(handle).last_use <= self.finished;
        self.control.require(is_idle, "12408: a pending session is destroyed");
        self.all.remove(&handle);
    }

    pub(crate) fn reset(&mut self, handle: u64) {
        let (control, finished, session) = (self.control, self.finished, self.get(handle));
        control.require(!matches!(session.state, State::Open(_)), "an open session is reset");
        control.require(session.source.is_none(), "a copy is reset");
        control.require(session.last_use <= finished, "a pending session is reset");
        *session = Session { resets: session.resets + 1, ..Session::default() };
    }

    pub(crate) fn destroy_device(&self) {
        self.control.require(self.all.is_empty(), "a session outlives its device");
        let is_restored = !self.control.profiling_clocks.load(SeqCst);
        self.control.require(is_restored, "the clock mode is not restored");
    }

    /// Adds a cumulative sample for [`GpaCommand::BeginSample`], and returns its id.
    pub(crate) fn add_sample(&mut self, handle: u64, counters: &[PerfCounter], mask: u32) -> u32 {
        let control = self.control;
        control.require(self.features[0], "12412: perfCounters is not enabled");
        control.require(!counters.is_empty(), "a sample has no counters");
        let blocks = control.radeon().map_or(&[][..], Radeon::blocks);
        let is_known = |counter: &PerfCounter| blocks.iter().any(|block| block[0] == counter[0]);
        control.require(counters.iter().all(is_known), "the chip has no such block");
        for &[block, instances, last_event, most] in blocks {
            let own = || counters.iter().filter(move |counter| counter[0] == block);
            control.require(own().all(|counter| counter[1] < instances), "no such instance");
            control.require(own().all(|counter| counter[2] <= last_event), "no such event");
            let events: BTreeSet<_> = own().map(|counter| counter[2]).collect();
            control.require(events.len() <= most as usize, "too many events of a block type");
        }
        let samples = &mut self.get(handle).samples;
        samples.push(Sample {
            counters: counters.to_vec(),
            mask,
            open_in: None,
            runs: 0,
            values: None,
        });
        samples.len() as u32 - 1
    }

    /// Checks a command as it is recorded in a buffer of this queue family.
    pub(crate) fn record(&mut self, buffer: vk::CommandBuffer, family: u32, command: GpaCommand) {
        let control = self.control;
        let is_allowed = family != 2 || matches!(command, GpaCommand::Copy(_));
        control.require(is_allowed, "a transfer queue cannot sample");
        match command {
            GpaCommand::BeginSession(handle) => {
                let is_alone = self.all.values().all(|other| other.state != State::Open(buffer));
                control.require(is_alone, "12410: two sessions are open in a command buffer");
                let before = std::mem::replace(&mut self.get(handle).state, State::Open(buffer));
                control.require(before == State::Reset, "12409: the session was not reset");
            }
            GpaCommand::EndSession(handle) => {
                let session = self.get(handle);
                let before = std::mem::replace(&mut session.state, State::Ended);
                control.require(matches!(before, State::Open(_)), "12411: it has not begun");
                let is_closed = session.samples.iter().all(|sample| sample.open_in.is_none());
                control.require(is_closed, "a session ends with an open sample");
            }
            GpaCommand::BeginSample(handle, id) => {
                let session = self.get(handle);
                control.require(matches!(session.state, State::Open(_)), "its session is not open");
                session.samples[id as usize].open_in = Some(buffer);
            }
            GpaCommand::EndSample(handle, id) => {
                let sample = self.get(handle).samples.get_mut(id as usize);
                let is_open = sample.and_then(|sample| sample.open_in.take()) == Some(buffer);
                control.require(is_open, "the sample is not open in this command buffer");
            }
            GpaCommand::Copy(handle) => {
                control.require(self.get(handle).source.is_some(), "the session is no copy");
            }
        }
    }

    /// Runs the commands of one submit call.
    pub(crate) fn submit(&mut self, commands: &[Command], fence: vk::Fence) {
        self.submitted += 1;
        self.fences.insert(fence, self.submitted);
        let (mut work, mut open_samples, mut is_suspended, mut suspends) =
            ((0, 0), 0, false, false);
        for command in commands {
            match *command {
                Command::Draw(vertices) => work.0 += vertices,
                Command::Dispatch(workgroups) => work.1 += workgroups,
                Command::RenderPass { inside, suspends: next, .. } => {
                    (is_suspended, suspends) = (!inside && suspends, next);
                }
                Command::Gpa(command) => {
                    self.control.require(!is_suspended, "a render pass is suspended");
                    if let GpaCommand::BeginSample(..) = command {
                        self.control.require(open_samples == 0, "samples nest");
                        (work, open_samples) = ((0, 0), open_samples + 1);
                    }
                    open_samples -= i32::from(matches!(command, GpaCommand::EndSample(..)));
                    self.run(command, work);
                }
                _ => {}
            }
        }
    }

    fn run(&mut self, command: GpaCommand, (vertices, workgroups): (u64, u64)) {
        use GpaCommand::*;
        let (BeginSession(handle)
        | EndSession(handle)
        | Copy(handle)
        | BeginSample(handle, _)
        | EndSample(handle, _)) = command;
        let (control, now) = (self.control, self.submitted);
        let copied = self.get(handle).source.filter(|_| matches!(command, Copy(_))).map(
            |(source, resets)| {
                let source = self.all.get_mut(&source).filter(|source| source.resets == resets);
                let source = source.filter(|source| source.first_run.is_some());
                control.require(source.is_some(), "the copy's source has no results");
                source.map_or_else(Vec::new, |source| {
                    source.last_use = now;
                    source.samples.clone()
                })
            },
        );
        let session = self.get(handle);
        session.last_use = now;
        if let EndSession(_) | Copy(_) = command {
            session.first_run.get_or_insert(now);
        }
        if let Some(copied) = copied {
            session.samples = copied;
        }
        if let EndSample(_, id) = command
            && let Some(sample) = session.samples.get_mut(id as usize)
        {
            sample.runs += 1;
            let values = sample.counters.iter().map(|&counter| match counter {
                RUNS => sample.runs,
                WRAPS if workgroups > 0 => 5_u64.wrapping_sub(u32::MAX.into()),
                _ => count(counter, sample.mask, vertices, workgroups),
            });
            sample.values = control.profiling_clocks.load(SeqCst).then(|| values.collect());
        }
    }

    /// The program has seen this fence signalled, or with none the queue idle.
    pub(crate) fn finish(&mut self, fence: Option<vk::Fence>) {
        let done = fence.map_or(Some(self.submitted), |fence| self.fences.get(&fence).copied());
        self.finished = self.finished.max(done.unwrap_or(0));
    }

    pub(crate) fn is_ready(&mut self, handle: u64) -> bool {
        let (finished, session) = (self.finished, self.get(handle));
        session.was_seen_ready = session.first_run.is_some_and(|first| first <= finished);
        session.was_seen_ready
    }

    pub(crate) fn results(&mut self, handle: u64, id: u32) -> Vec<u64> {
        let (control, finished, session) = (self.control, self.finished, self.get(handle));
        control.require(session.was_seen_ready, "results are read before the status");
        control.require(session.last_use <= finished, "results are read while it runs again");
        let values = session.samples.get(id as usize).map(|sample| sample.values.clone());
        control.require(values.is_some(), "no such sample");
        control.require(values != Some(None), "it was counted without the profiling clock mode");
        values.flatten().unwrap_or_default()
    }
}
