//! What the layer has reported of each process of a launch, and choosing among them.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    ops::Range,
    time::Instant,
};

use gpa_layer::protocol::{Event, Identity, Message, SavedFrame};

use crate::Replay;

/// Whether a device has work that is not saved.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Activity {
    #[default]
    Unused,
    Busy,
    /// It has had work, and has saved all of it.
    Idle,
    Destroyed,
    /// Its process exited with the device alive.
    Exited,
}

/// Where the layer has put one pass and repeat of a frame.
pub(super) struct Stored {
    pub(super) saved: SavedFrame,
    /// The bytes of each part in its file. Without any, the file is the whole frame.
    pub(super) parts: Vec<(String, Range<u64>)>,
}

#[derive(Default)]
pub(super) struct Device {
    /// How many devices the launch had created before it.
    pub(super) number: usize,
    /// The file with its plan and counters.
    pub(super) plan: String,
    /// The first pass of each launch that the plan needs.
    pub(super) launches: Vec<usize>,
    /// By frame, repeat and pass.
    pub(super) frames: BTreeMap<(u32, u32, usize), Stored>,
    pub(super) skipped_passes: BTreeSet<usize>,
    pub(super) activity: Activity,
}

#[derive(Default)]
pub(super) struct Process {
    pub(super) id: u32,
    pub(super) identity: Identity,
    /// From 0, in the order in which processes created their first device.
    pub(super) number: Option<usize>,
    pub(super) devices: BTreeMap<u32, Device>,
    /// How many frames it is known to have ended.
    pub(super) frames: u32,
    /// The size of each window.
    pub(super) windows: Vec<(u32, u32)>,
    /// When it last ended a frame or answered a trigger.
    pub(super) last_progress: Option<Instant>,
    /// How far the replay has come, if one is going on.
    pub(super) replay: Option<Replay>,
    /// The frames that it has saved for triggers, and that have not been looked at.
    pub(super) captured: Vec<u32>,
    /// How many triggers it has yet to answer.
    pub(super) unanswered: u32,
    /// The passes whose timeline a replay has spoilt.
    pub(super) stalled_passes: BTreeSet<usize>,
    /// The last window that ended frames while there were others.
    pub(super) main_window: Option<u32>,
    pub(super) creation_failures: BTreeSet<String>,
    pub(super) refusals: BTreeSet<String>,
    pub(super) fault: Option<String>,
    pub(super) has_unmeasured_secondaries: bool,
    pub(super) secondary_ran_twice: bool,
    pub(super) ran_on_two_queues: bool,
    pub(super) is_done: bool,
    pub(super) has_stopped: bool,
}

impl Process {
    pub(super) fn has_device(&self, activity: Activity) -> bool {
        self.devices.values().any(|device| device.activity == activity)
    }

    /// Whether a saved frame is one that ended, or all that a program without frames ran.
    pub(super) fn counts(&self, saved: &SavedFrame) -> bool {
        saved.unfinished_frame.is_none_or(|frame| self.frames > frame || self.frames == 0)
    }

    /// The last frame that it saved.
    pub(super) fn latest_frame(&self) -> Option<u32> {
        let saved = self.devices.values().flat_map(|device| device.frames.values());
        let saved = saved.map(|stored| &stored.saved);
        saved.filter(|saved| self.counts(saved)).map(|saved| saved.frame).max()
    }

    fn reach(&mut self, frames: u32) {
        if frames > self.frames {
            (self.frames, self.last_progress, self.replay) = (frames, Some(Instant::now()), None);
        }
    }

    /// Notes a frame, or these `bytes` of its file as a part of it. The whole frame replaces parts, and
    /// parts that follow it begin again at the frame's start.
    fn store(&mut self, device: u32, saved: SavedFrame, bytes: Option<Range<u64>>) {
        self.reach(saved.unfinished_frame.unwrap_or(saved.frame.saturating_add(1)));
        let Some(device) = self.devices.get_mut(&device) else { return };
        let key = (saved.frame, saved.repeat, saved.pass);
        match (bytes.map(|bytes| (saved.file.clone(), bytes)), device.frames.get_mut(&key)) {
            (Some(part), Some(stored)) if !stored.parts.is_empty() => stored.parts.push(part),
            (part, _) => {
                _ = device.frames.insert(key, Stored { saved, parts: Vec::from_iter(part) })
            }
        }
    }
}

impl fmt::Display for Process {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 60;
        let Identity { name, arguments, .. } = &self.identity;
        let command = format!("{name} {arguments}");
        let cut = if command.chars().count() > SHOWN { "…" } else { "" };
        let number = self.number.map(|number| format!(" {number}")).unwrap_or_default();
        write!(f, "process{number} ({:.SHOWN$}{cut})", command.trim_end())
    }
}

/// Every process that has used Vulkan.
#[derive(Default)]
pub(super) struct Processes {
    pub(super) all: Vec<Process>,
    devices: usize,
    numbered: usize,
}

impl Processes {
    pub(super) fn add(&mut self, Message { process: id, event }: Message) {
        if let Event::Process(identity) = event {
            return self.all.push(Process { id, identity, ..Process::default() });
        }
        let Some(process) = self.all.iter_mut().rfind(|process| process.id == id) else { return };
        if process.number.is_none() && matches!(event, Event::Device { .. } | Event::Refused(_)) {
            (process.number, self.numbered) = (Some(self.numbered), self.numbered + 1);
        }
        let mut change = |device, change: &mut dyn FnMut(&mut Device)| {
            process.devices.get_mut(&device).map(change);
        };
        match event {
            Event::Process(_) => {}
            Event::Device { device, file, launches } => {
                let new =
                    Device { number: self.devices, plan: file, launches, ..Device::default() };
                process.devices.insert(device, new);
                self.devices += 1;
            }
            Event::Frame { device, saved } => {
                process.store(device, saved, None);
                process.replay = None;
            }
            Event::Part { device, saved, bytes } => process.store(device, saved, Some(bytes)),
            Event::Replaying { submission, submissions, run, runs } => {
                process.replay = Some(Replay { submission, submissions, run, runs });
            }
            Event::Captured(frame) => {
                process.captured.push(frame);
                (process.replay, process.last_progress) = (None, Some(Instant::now()));
            }
            Event::TimelineStalled(pass) => _ = process.stalled_passes.insert(pass),
            Event::Idle { device } => change(device, &mut |device| {
                if device.activity == Activity::Busy {
                    device.activity = Activity::Idle;
                }
            }),
            Event::PassSkipped { device, pass } => {
                change(device, &mut |device| _ = device.skipped_passes.insert(pass));
            }
            Event::Busy { device } => {
                change(device, &mut |device| device.activity = Activity::Busy)
            }
            Event::Ended { device, destroyed } => {
                let activity = if destroyed { Activity::Destroyed } else { Activity::Exited };
                change(device, &mut |device| device.activity = activity);
            }
            Event::Frames(frames) => process.reach(frames),
            Event::Window { width, height } => process.windows.push((width, height)),
            Event::MainWindow(window) => process.main_window = Some(window),
            Event::CreationFailed(text) => _ = process.creation_failures.insert(text),
            Event::Refused(text) => _ = process.refusals.insert(text),
            Event::Fault(text) => (process.fault, process.replay) = (Some(text), None),
            Event::SecondaryUnmeasured => process.has_unmeasured_secondaries = true,
            Event::SecondaryRanTwice => process.secondary_ran_twice = true,
            Event::RanOnTwoQueues => process.ran_on_two_queues = true,
            Event::Done => process.is_done = true,
            Event::Stopped => process.has_stopped = true,
        }
    }

    /// Those that created a device, by their numbers.
    pub(super) fn numbered(&self) -> Vec<&Process> {
        let mut numbered: Vec<_> = self.all.iter().filter(|p| p.number.is_some()).collect();
        numbered.sort_by_key(|process| process.number);
        numbered
    }

    /// What finds `process` in another launch.
    pub(super) fn signature(&self, process: &Process) -> Signature {
        let earlier = self.numbered().into_iter().take_while(|other| other.number < process.number);
        let earlier: Vec<_> = earlier.map(|other| &other.identity).collect();
        let identity = process.identity.clone();
        Signature {
            same_before: earlier.iter().filter(|other| ***other == identity).count(),
            namesakes_before: earlier.iter().filter(|other| other.name == identity.name).count(),
            identity,
        }
    }

    /// The process with the signature's command line.
    pub(super) fn find_exactly(&self, signature: &Signature) -> Option<&Process> {
        let same = |process: &&Process| process.identity == signature.identity;
        self.numbered().into_iter().filter(same).nth(signature.same_before)
    }

    /// The same, or else one of its name: arguments can hold names of temporary files.
    pub(super) fn find(&self, signature: &Signature) -> Option<&Process> {
        let is_namesake = |process: &&Process| process.identity.name == signature.identity.name;
        let namesake =
            || self.numbered().into_iter().filter(is_namesake).nth(signature.namesakes_before);
        self.find_exactly(signature).or_else(namesake)
    }
}

/// A process's command line, and how many like it created a device earlier.
#[derive(Clone)]
pub(super) struct Signature {
    identity: Identity,
    same_before: usize,
    namesakes_before: usize,
}

/// Which processes a launch may measure.
#[derive(Clone)]
pub(super) enum Choice {
    Any,
    /// What the user gave: a number, or the file name of an executable or of a first argument.
    Given(String),
    /// Those that an earlier launch measured.
    Same(Vec<Signature>),
}

impl Choice {
    /// Whether the user's choice allows a process.
    pub(super) fn allows(&self, process: &Process) -> bool {
        let Self::Given(given) = self else { return true };
        let Identity { name, executable, .. } = &process.identity;
        given.parse().is_ok_and(|number| process.number == Some(number))
            || [name, executable].iter().any(|own| own.eq_ignore_ascii_case(given))
    }

    /// The processes that it allows, each after the place that it has in every launch.
    pub(super) fn among<'a>(&self, processes: &'a Processes) -> Vec<(usize, &'a Process)> {
        match self {
            Self::Same(signatures) => {
                let found = signatures.iter().map(|signature| processes.find(signature));
                found.enumerate().filter_map(|(place, process)| Some((place, process?))).collect()
            }
            _ => processes.numbered().into_iter().filter(|p| self.allows(p)).enumerate().collect(),
        }
    }
}
