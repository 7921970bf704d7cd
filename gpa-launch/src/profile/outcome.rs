//! What one launch measured, and what the user should know of how it ended.

use std::collections::{BTreeMap, BTreeSet};

use gpa_core::Results;
use gpa_layer::protocol::{Boundary, Job};
use gpa_report::Capture;

use super::{
    Error,
    launch::{Finished, Launcher, Request, Stop},
    process::{Activity, Choice, Process, Signature},
};

const TWO_QUEUES: &str = "a command buffer was pending on two queues at once, which shared its queries; the values of the work that was pending then are missing";

/// What one device measured in one launch.
pub(super) struct Device {
    /// The place of its process among those measured, and its own in that. Every launch agrees.
    pub(super) place: (usize, u32),
    /// How many devices the launch had created before it.
    pub(super) number: usize,
    /// The number and name of its process.
    pub(super) process: String,
    /// Its plan and counters, without rows.
    pub(super) plan: Results,
    pub(super) launches: Vec<usize>,
    pub(super) skipped_passes: BTreeSet<usize>,
    /// By frame, repeat and pass.
    pub(super) frames: BTreeMap<(u32, u32, usize), Results>,
}

impl Device {
    pub(super) fn has_rows(&self) -> bool {
        self.frames.values().any(|frame| !frame.is_empty())
    }
}

#[derive(Default)]
pub(super) struct Outcome {
    pub(super) devices: Vec<Device>,
    /// The processes that were measured, to find them again and as the user is told of them.
    pub(super) processes: Vec<(Signature, String)>,
    pub(super) warnings: Vec<String>,
    /// Why work may be missing, although the launch went as far as it could.
    pub(super) incomplete: Vec<String>,
    /// Whether the layer stopped profiling.
    pub(super) has_fault: bool,
    /// Why the launch failed, so that no other should follow.
    pub(super) failure: Option<String>,
    /// Whether another launch could sample the secondaries that this one left unmeasured.
    pub(super) may_trust_secondaries: bool,
}

/// A launch, with the processes that count.
struct Reader<'a> {
    name: String,
    job: &'a Job,
    launch: &'a Finished,
    /// Those that the choice allows.
    allowed: Vec<&'a Process>,
    /// Of those, the ones whose frames are kept.
    measured: Vec<&'a Process>,
}

impl Outcome {
    /// `first_repeat` is added to the repeats of the frames.
    pub(super) fn read(
        launcher: &Launcher<'_>,
        request: &Request,
        launch: &Finished,
        first_repeat: u32,
    ) -> Result<Self, Error> {
        let (job, is_later) = (&request.job, matches!(request.choice, Choice::Same(_)));
        let mut allowed = request.choice.among(&launch.processes);
        if let Some(&done) = allowed.iter().find(|(_, process)| process.is_done && !is_later) {
            allowed = vec![done];
        }
        // An earlier frame stands in for the first that was asked for only if that never came.
        let latest = allowed.iter().filter_map(|(_, process)| process.latest_frame()).max();
        let first = job.frames.0.min(latest.unwrap_or(0));
        let mut all = Vec::new();
        for &(place, process) in &allowed {
            let devices = read_devices(launch, (place, process), first, first_repeat)?;
            all.extend((!devices.is_empty()).then_some((process, devices)));
        }
        if !is_later {
            let has_rows = |devices: &[Device]| devices.iter().any(Device::has_rows);
            let any_has_rows = all.iter().any(|(_, devices)| has_rows(devices));
            all.retain(|(_, devices)| has_rows(devices) || !any_has_rows);
            for (place, (_, devices)) in all.iter_mut().enumerate() {
                devices.iter_mut().for_each(|device| device.place.0 = place);
            }
        }
        let (measured, devices): (Vec<_>, Vec<_>) = all.into_iter().unzip();
        let allowed = allowed.into_iter().map(|(_, process)| process).collect();
        let reader = Reader { name: launcher.name(), job, launch, allowed, measured };

        let mut outcome =
            Self { devices: devices.into_iter().flatten().collect(), ..Self::default() };
        let named =
            |&process: &&Process| (launch.processes.signature(process), process.to_string());
        outcome.processes = reader.measured.iter().map(named).collect();
        outcome.may_trust_secondaries =
            reader.measured.iter().any(|p| p.has_unmeasured_secondaries)
                && !reader.measured.iter().any(|process| process.secondary_ran_twice);
        outcome.failure =
            reader.why_nothing_ran(launcher, &request.choice).or_else(|| reader.failure());
        outcome.has_fault = reader.allowed.iter().any(|process| process.fault.is_some());
        outcome.incomplete = reader.doubts(outcome.failure.is_none());
        outcome.warnings = reader.problems();
        if !is_later {
            outcome.warnings.extend(reader.choices());
            outcome.warnings.extend(reader.ending().filter(|_| outcome.failure.is_none()));
        }
        Ok(outcome)
    }
}

/// The devices of a process that have frames from `first` on.
fn read_devices(
    launch: &Finished,
    (place, process): (usize, &Process),
    first: u32,
    first_repeat: u32,
) -> Result<Vec<Device>, Error> {
    let load = |file: &str| {
        let capture = Capture::load(launch.folder.path().join(file));
        capture.map(|capture| capture.results)
    };
    let mut devices = Vec::new();
    for (&index, device) in &process.devices {
        let kept =
            device.frames.values().filter(|saved| saved.frame >= first && process.counts(saved));
        let frames = kept.map(|saved| {
            Ok(((saved.frame, first_repeat + saved.repeat, saved.pass), load(&saved.file)?))
        });
        let frames = frames.collect::<Result<BTreeMap<_, _>, Error>>()?;
        if !frames.is_empty() {
            devices.push(Device {
                place: (place, index),
                number: device.number,
                process: format!("{}: {}", process.number.unwrap_or(0), process.identity.name),
                plan: load(&device.plan)?,
                launches: device.launches.clone(),
                skipped_passes: device.skipped_passes.clone(),
                frames,
            });
        }
    }
    Ok(devices)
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

impl Reader<'_> {
    /// The most frames that a process which counts has ended.
    fn frames(&self) -> u32 {
        let processes = if self.measured.is_empty() { &self.allowed } else { &self.measured };
        processes.iter().map(|process| process.frames).max().unwrap_or(0)
    }

    /// Why no process that the choice allows created a device, if none did.
    fn why_nothing_ran(&self, launcher: &Launcher<'_>, choice: &Choice) -> Option<String> {
        let (name, processes) = (&self.name, &self.launch.processes);
        if !self.allowed.is_empty() || self.launch.stop == Stop::Interrupted {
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
        Some(match &self.launch.stop {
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

    fn failure(&self) -> Option<String> {
        let (name, job, frames) = (&self.name, self.job, self.frames());
        let is_short = frames.max(1) <= job.frames.1 && !job.any_frame;
        let lacks_window =
            |window: &u32| self.allowed.iter().all(|p| p.windows.len() <= *window as usize);
        match &self.launch.stop {
            Stop::Answered => None,
            Stop::Interrupted => Some("interrupted".to_owned()),
            Stop::Exited { status, .. } if status.code().is_none() => {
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
    fn doubts(&self, with_ending: bool) -> Vec<String> {
        let of_layer =
            self.allowed.iter().flat_map(|process| process.refusals.iter().chain(&process.fault));
        let (name, frames) = (&self.name, self.frames());
        let ending = match &self.launch.stop {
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
    fn problems(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        for process in &self.allowed {
            warnings.extend(process.ran_on_two_queues.then(|| TWO_QUEUES.to_owned()));
            let skipped = process.devices.values().flat_map(|device| &device.skipped_passes);
            warnings.extend(skipped.map(|pass| format!(
                "pass {pass} was not measured, because the program does not record its command buffers again; run it without --one-run"
            )));
        }
        if let Stop::Exited { orphans, .. } = &self.launch.stop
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
            (&self.job.boundary, self.frames(), self.allowed.is_empty())
        {
            warnings.push(format!("the label {label:?} never came, so the whole run is one frame"));
        }
        warnings
    }

    /// Which process and window were measured, where the user may have meant others.
    fn choices(&self) -> Vec<String> {
        let all = self.launch.processes.numbered();
        let is_measured = |other: &&Process| self.measured.iter().any(|p| p.number == other.number);
        let others: Vec<_> = all.iter().copied().filter(|other| !is_measured(other)).collect();
        let is_child = self.measured.iter().any(|process| process.id != self.launch.program);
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
            warnings.extend(process.main_windows.last().map(|main| format!(
                "of the windows {}, the presents of {main} end the frames, which hold the work for all; --window chooses another",
                windows(process)
            )));
        }
        warnings
    }

    /// What there is to say of a program that ended before the frames, without a failure.
    fn ending(&self) -> Option<String> {
        let (name, frames) = (&self.name, self.frames());
        match self.launch.stop {
            Stop::Exited { .. } if (1..=self.job.frames.0).contains(&frames) => {
                Some(format!("{name} ended after {frames} frames, so its last is shown"))
            }
            Stop::Exited { .. } if self.measured.iter().any(|p| p.has_device(Activity::Exited)) => {
                Some(format!("{name} exited without destroying its device"))
            }
            _ => None,
        }
    }
}
