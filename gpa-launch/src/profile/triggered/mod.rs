//! A launch whose frames are chosen by triggers.
//!
//! Triggers wait in a queue, and only the first is passed on to the layer. So it is always clear which
//! trigger a frame answers, and one that a process leaves unanswered can go to the next.

mod messages;
mod sources;
mod target;

use std::{
    collections::VecDeque,
    fs,
    io::Write,
    thread,
    time::{Duration, Instant},
};

use gpa_core::Results;
use gpa_layer::protocol::TRIGGER_FILE;
use sources::{Sources, Trigger};
use target::{Ended, is_active, rank};

use super::{
    Captured, Error, MAX_FRAMES,
    diagnosis::{Diagnosis, list},
    launch::{Launcher, Request, Running, Stop, cannot_write},
    outcome::{Device, read_devices},
    process::Process,
    progress::Progress,
    table,
};
use crate::trigger::Answer;

const POLL: Duration = Duration::from_millis(10);
/// How long a trigger goes unanswered before the user is told why.
const HINT_AFTER: Duration = Duration::from_secs(5);

struct Run<'a> {
    launcher: &'a Launcher<'a>,
    request: Request,
    running: Running,
    ended: Ended,
    triggers: VecDeque<Trigger>,
    /// Since when the first of them has been the first, until the user has had a hint.
    waiting_since: Option<Instant>,
    /// The devices of each frame that was captured.
    frames: Vec<Vec<Device>>,
    /// Why the last trigger to fail did.
    failure: Option<String>,
}

/// Runs the program until it ends, or has given the one frame that is wanted.
pub(super) fn run(launcher: &Launcher<'_>) -> Result<Results, Error> {
    let Launcher { options, monitor, .. } = *launcher;
    let (mut sources, request) = (Sources::open(options, monitor)?, launcher.first_request());
    monitor.note(&format!("starting {}", launcher.name()));
    let running = launcher.start(&request.job)?;
    let (ended, triggers, frames) = Default::default();
    let mut run = Run {
        launcher,
        request,
        running,
        ended,
        triggers,
        waiting_since: None,
        frames,
        failure: None,
    };
    let mut progress = Progress::new(monitor);
    let stop = loop {
        let stop = launcher.poll(&mut run.running, &run.request)?;
        run.ended.update(&run.running.program, &run.running.processes);
        run.take_frames();
        sources.poll(&run.running).into_iter().for_each(|trigger| run.add(trigger));
        let is_over = !run.frames.is_empty() || run.failure.is_some();
        if let Some(stop) = (is_over && !options.on_demand).then_some(Stop::Answered).or(stop) {
            break stop;
        }
        run.pass_on()?;
        progress.show(run.target());
        thread::sleep(POLL);
    };
    drop((progress, sources));
    run.finish(&stop)
}

impl Run<'_> {
    fn target(&self) -> Option<&Process> {
        self.ended.target(&self.request.choice, &self.running.processes)
    }

    fn add(&mut self, mut trigger: Trigger) {
        if self.frames.len() + self.triggers.len() >= MAX_FRAMES as usize {
            return self.fail(&mut trigger, format!("at most {MAX_FRAMES} frames can be captured"));
        }
        if self.triggers.is_empty() {
            self.waiting_since = Some(Instant::now());
        }
        self.triggers.push_back(trigger);
    }

    fn next_trigger(&mut self) -> Option<Trigger> {
        self.waiting_since = Some(Instant::now());
        self.triggers.pop_front()
    }

    fn fail(&mut self, trigger: &mut Trigger, cause: String) {
        self.launcher.monitor.note(&cause);
        trigger.answer(&Answer::Failed(cause.clone()));
        self.failure = Some(cause);
    }

    /// Asks for the first trigger's frame, unless the target has been asked, or there is none yet.
    fn pass_on(&mut self) -> Result<(), Error> {
        if self.triggers.is_empty() {
            return Ok(());
        }
        if let Some(fault) = self.target().and_then(|target| target.fault.clone())
            && let Some(mut trigger) = self.next_trigger()
        {
            self.fail(&mut trigger, fault);
        } else if self.target().is_some_and(|target| target.unanswered == 0) {
            let path = self.running.folder.path().join(TRIGGER_FILE);
            let file = fs::File::options().append(true).open(path);
            file.and_then(|mut file| file.write_all(b"\n")).map_err(cannot_write)?;
            self.running.processes.all.iter_mut().for_each(|process| process.unanswered += 1);
        } else if !self.target().is_some_and(|target| target.frames > 0 && is_active(target))
            && self.waiting_since.take_if(|since| since.elapsed() >= HINT_AFTER).is_some()
        {
            let hint = messages::hint(&self.launcher.name(), &self.request.job, self.target());
            self.launcher.monitor.note(&hint);
            self.triggers
                .iter_mut()
                .for_each(|trigger| trigger.answer(&Answer::Note(hint.clone())));
        }
        Ok(())
    }

    /// Keeps each new frame that answers the first trigger, and removes the files of all.
    fn take_frames(&mut self) {
        for at in 0..self.running.processes.all.len() {
            for frame in std::mem::take(&mut self.running.processes.all[at].captured) {
                let unanswered = &mut self.running.processes.all[at].unanswered;
                *unanswered = unanswered.saturating_sub(1);
                let process = &self.running.processes.all[at];
                let is_wanted = process.unanswered == 0
                    && self.request.choice.allows(process)
                    && self.target().is_none_or(|target| rank(target) <= rank(process));
                if is_wanted && let Some(mut trigger) = self.next_trigger() {
                    match self.keep(at, frame) {
                        Ok(()) => trigger.answer(&Answer::Captured(frame)),
                        Err(cause) => self.fail(&mut trigger, cause),
                    }
                }
                for device in self.running.processes.all[at].devices.values_mut() {
                    for (_, stored) in device.frames.extract_if(.., |key, _| key.0 <= frame) {
                        // The whole folder is removed in the end.
                        _ = fs::remove_file(self.running.folder.path().join(stored.saved.file));
                    }
                }
            }
        }
    }

    /// Adds a frame of the process at a position. A failure costs that frame, and not the run.
    fn keep(&mut self, at: usize, number: u32) -> Result<(), String> {
        let process = &self.running.processes.all[at];
        let cannot =
            |error: Error| messages::with_causes(&format!("frame {number} is lost"), &error);
        let place = (process.number.unwrap_or(0), process);
        let devices =
            read_devices(self.running.folder.path(), place, number..=number, 0).map_err(cannot)?;
        if devices.is_empty() {
            return Err(process
                .fault
                .clone()
                .unwrap_or(format!("no device has saved frame {number}")));
        }
        if !self.launcher.options.on_demand {
            self.frames.push(devices);
            return Ok(());
        }
        let frame = self.table(&devices, &Stop::Answered).map_err(cannot)?;
        self.frames.push(devices);
        let all = self.table(self.frames.iter().flatten(), &Stop::Answered);
        let all = all.inspect_err(|_| drop(self.frames.pop())).map_err(cannot)?;
        self.launcher.monitor.captured(Captured { number, frame, all })
    }

    fn diagnosis<'a>(&'a self, devices: &[Vec<&Device>], stop: &'a Stop) -> Diagnosis<'a> {
        let Running { processes, program, .. } = &self.running;
        let allowed: Vec<_> =
            self.request.choice.among(processes).into_iter().map(|(_, p)| p).collect();
        let is_measured =
            |p: &&Process| devices.iter().any(|seen| Some(seen[0].place.0) == p.number);
        let measured = allowed.iter().copied().filter(is_measured).collect();
        let (name, job) = (self.launcher.name(), &self.request.job);
        Diagnosis { name, job, processes, stop, program: program.id(), allowed, measured }
    }

    fn table<'a>(
        &self,
        devices: impl IntoIterator<Item = &'a Device>,
        stop: &Stop,
    ) -> Result<Results, Error> {
        let devices = table::devices(devices);
        let mut results = table::merge(&devices, self.launcher)?.results;
        let diagnosis = self.diagnosis(&devices, stop);
        results.process = list(diagnosis.measured.iter());
        results.warnings.extend(diagnosis.problems().into_iter().chain(diagnosis.choices()));
        // The frames are whole, however the program went on.
        let refusals = diagnosis.measured.iter().flat_map(|process| &process.refusals);
        results.incomplete.extend(refusals.cloned());
        table::remove_repeated_texts(&mut results);
        Ok(results)
    }

    fn finish(mut self, stop: &Stop) -> Result<Results, Error> {
        let mut unanswered = std::mem::take(&mut self.triggers);
        let diagnosis = self.diagnosis(&[], stop);
        let cause = diagnosis.why_nothing_ran(self.launcher, &self.request.choice);
        let cause = cause.unwrap_or_else(|| {
            messages::why_no_frame(&diagnosis, self.launcher.options, !unanswered.is_empty())
        });
        unanswered.iter_mut().for_each(|trigger| trigger.answer(&Answer::Failed(cause.clone())));
        if self.frames.is_empty() {
            return Err(Error::NothingMeasured(self.failure.unwrap_or(cause)));
        }
        let note =
            if unanswered.is_empty() { messages::bad_ending(&diagnosis) } else { Some(cause) };
        note.inspect(|note| self.launcher.monitor.note(note));
        self.table(self.frames.iter().flatten(), stop)
    }
}
