//! What the user should know of how a launch went.

use gpa_layer::protocol::{Boundary, Job};

use super::{
    launch::{Launcher, Stop},
    process::{Activity, Choice, Process, Processes},
};

const TWO_QUEUES: &str = "a command buffer was pending on two queues at once, which shared its queries; the values of the work that was pending then are missing";

/// A launch, with the processes that count.
pub(super) struct Diagnosis<'a> {
    pub(super) name: String,
    pub(super) job: &'a Job,
    pub(super) processes: &'a Processes,
    pub(super) stop: &'a Stop,
    /// The process id of the program itself.
    pub(super) program: u32,
    /// Those that the choice allows.
    pub(super) allowed: Vec<&'a Process>,
    /// Of those, the ones whose frames are kept.
    pub(super) measured: Vec<&'a Process>,
}

/// The first few of `items`, and how many more there are.
pub(super) fn list(items: impl ExactSizeIterator<Item = impl ToString>) -> String {
    const SHOWN: usize = 6;
    let more = items.len().checked_sub(SHOWN + 1).map(|more| format!("and {} more", more + 1));
    items.take(SHOWN).map(|item| item.to_string()).chain(more).collect::<Vec<_>>().join(", ")
}

fn windows(process: &Process) -> String {
    let all = process.windows.iter().enumerate();
    list(all.map(|(number, (width, height))| format!("{number} ({width}x{height})")))
}

impl Diagnosis<'_> {
    /// The most frames that a process which counts has ended.
    pub(super) fn frames(&self) -> u32 {
        let processes = if self.measured.is_empty() { &self.allowed } else { &self.measured };
        processes.iter().map(|process| process.frames).max().unwrap_or(0)
    }

    /// Why no process that the choice allows created a device, if none did.
    pub(super) fn why_nothing_ran(
        &self,
        launcher: &Launcher<'_>,
        choice: &Choice,
    ) -> Option<String> {
        let (name, processes) = (&self.name, self.processes);
        if !self.allowed.is_empty() || *self.stop == Stop::Interrupted {
            return None;
        }
        let numbered = processes.numbered();
        let failure = processes.all.iter().find_map(|process| process.creation_failures.first());
        let cause = match (choice, failure) {
            (Choice::Given(given), _) if !numbered.is_empty() => {
                format!("no process is {given:?}; there was {}", list(numbered.iter()))
            }
            (Choice::Same(_), _) => format!(
                "in a later launch of {name}, the process that was measured created no Vulkan device"
            ),
            (_, Some(failure)) => format!("in {name}, {failure}"),
            _ if processes.all.is_empty() => launcher.layer.why_unused(name),
            _ => format!("{name} created no Vulkan device"),
        };
        Some(match self.stop {
            Stop::Exited { orphans, .. } if !orphans.is_empty() => format!(
                "{name} ended, and what it left running ({}) created no Vulkan device to measure in time; --timeout sets how long to wait",
                list(orphans.iter())
            ),
            Stop::Exited { status, .. } if !status.success() => format!("{cause} ({status})"),
            Stop::TimedOut(limit) => {
                format!("timed out after {}: {cause}", humantime::format_duration(*limit))
            }
            _ => cause,
        })
    }

    pub(super) fn failure(&self) -> Option<String> {
        let (name, job, frames) = (&self.name, self.job, self.frames());
        let is_short = frames.max(1) <= job.frames.1 && !job.any_frame;
        let lacks_window =
            |window: &u32| self.allowed.iter().all(|p| p.windows.len() <= *window as usize);
        match self.stop {
            Stop::Answered => None,
            Stop::Interrupted => Some("interrupted".to_owned()),
            Stop::Exited { status, .. } if crate::system::has_crashed(*status) => {
                Some(format!("{name} crashed ({status})"))
            }
            _ if let Some(window) = job.window.filter(lacks_window) => {
                let others = self.allowed.iter().find(|process| !process.windows.is_empty());
                let others =
                    others.map(|process| format!("; its windows are {}", windows(process)));
                Some(format!("{name} has no window {window}{}", others.unwrap_or_default()))
            }
            Stop::TimedOut(_) if job.any_frame && frames > 0 => None,
            Stop::TimedOut(limit) => Some(format!(
                "{name} timed out after {} and {frames} frames",
                humantime::format_duration(*limit)
            )),
            Stop::Exited { status, .. }
                if self.allowed.iter().any(|p| p.has_device(Activity::Busy)) =>
            {
                Some(format!("{name} ended abruptly ({status}), before the layer could finish"))
            }
            Stop::Exited { .. } => is_short.then(|| {
                format!(
                    "{name} ended after {} frames, before frame {}",
                    frames.max(1),
                    job.frames.1
                )
            }),
        }
    }

    /// Why the frames may lack work. A launch that failed has said how it ended.
    pub(super) fn doubts(&self, with_ending: bool) -> Vec<String> {
        let of_layer =
            self.allowed.iter().flat_map(|process| process.refusals.iter().chain(&process.fault));
        let (name, frames) = (&self.name, self.frames());
        let ending = match self.stop {
            Stop::Exited { status, .. } if !status.success() => {
                Some(format!("{name} failed ({status})"))
            }
            Stop::TimedOut(_) => {
                Some(format!("{name} timed out after {frames} frames, so its last is shown"))
            }
            _ => None,
        };
        of_layer.cloned().chain(ending.filter(|_| with_ending)).collect()
    }

    /// What else went wrong.
    pub(super) fn problems(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        for process in &self.allowed {
            warnings.extend(process.ran_on_two_queues.then(|| TWO_QUEUES.to_owned()));
            let skipped = process.devices.values().flat_map(|device| &device.skipped_passes);
            warnings.extend(skipped.map(|pass| format!(
                "pass {pass} was not measured, because the program does not record its command buffers again; run it without --one-run"
            )));
        }
        if let Stop::Exited { orphans, .. } = self.stop
            && !orphans.is_empty()
            && !self.measured.is_empty()
        {
            warnings.push(format!(
                "{} left processes running ({}), which were ended before they used Vulkan",
                self.name,
                list(orphans.iter())
            ));
        }
        if let (Boundary::Label(label), 0, false) =
            (&self.job.boundary, self.frames(), self.allowed.is_empty() || self.job.on_demand)
        {
            warnings.push(format!("the label {label:?} never came, so the whole run is one frame"));
        }
        warnings
    }

    /// Which process and window were measured, where the user may have meant others.
    pub(super) fn choices(&self) -> Vec<String> {
        let all = self.processes.numbered();
        let is_measured = |other: &&Process| self.measured.iter().any(|p| p.number == other.number);
        let others: Vec<_> = all.iter().copied().filter(|other| !is_measured(other)).collect();
        let is_child = self.measured.iter().any(|process| process.id != self.program);
        let mut warnings = Vec::new();
        if !self.measured.is_empty() && (all.len() > 1 || is_child) {
            let others = (!others.is_empty()).then(|| format!(", and not {}", list(others.iter())));
            warnings.push(format!(
                "measured {}{}; --process chooses one by its name or number",
                list(self.measured.iter()),
                others.unwrap_or_default(),
            ));
        }
        for process in self.measured.iter().filter(|_| self.job.window.is_none()) {
            warnings.extend(process.main_window.map(|main| format!(
                "of the windows {}, the presents of {main} end the frames, which hold the work for all; --window chooses another",
                windows(process)
            )));
        }
        warnings
    }

    /// What there is to say of a program that ended before the frames, without a failure.
    pub(super) fn ending(&self) -> Option<String> {
        let (name, frames) = (&self.name, self.frames());
        let is_alive =
            |p: &&Process| p.has_device(Activity::Exited) || p.has_device(Activity::Idle);
        match self.stop {
            Stop::Exited { .. } if (1..=self.job.frames.0).contains(&frames) => {
                Some(format!("{name} ended after {frames} frames, so its last is shown"))
            }
            Stop::Exited { .. } if self.measured.iter().any(is_alive) => {
                Some(format!("{name} exited without destroying its device"))
            }
            _ => None,
        }
    }
}
