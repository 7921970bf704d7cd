//! What one launch measured, and how it ended.

use std::{collections::BTreeMap, path::Path, process::ExitStatus};

use anyhow::Context;
use gpa_core::Results;
use gpa_layer::protocol::{Event, Job, Message};
use gpa_report::Capture;

use crate::interrupt;

const TWO_QUEUES: &str = "a command buffer was pending on two queues at once, which shared its queries; the values of the work that was pending then are missing";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) enum Ending {
    #[default]
    Well,
    Badly(String),
}

/// What one device measured in one launch.
pub(super) struct Device {
    identity: (u32, u32),
    /// How many devices the launch had created before it.
    pub(super) number: usize,
    /// Its plan and counters, without rows.
    pub(super) plan: Results,
    pub(super) launches: Vec<usize>,
    /// By frame, repeat and pass.
    pub(super) frames: BTreeMap<(u32, u32, usize), Results>,
}

#[derive(Default)]
pub(super) struct Launch {
    /// Those that did any work, in the order of their creation.
    pub(super) devices: Vec<Device>,
    pub(super) warnings: Vec<String>,
    pub(super) ending: Ending,
    pub(super) spared_secondaries: bool,
    pub(super) secondary_ran_twice: bool,
}

impl Launch {
    /// `first_repeat` is added to the repeats of its frames.
    pub(super) fn read(
        folder: &Path,
        messages: &[Message],
        first_repeat: u32,
    ) -> anyhow::Result<Self> {
        let load = |file: &str| {
            Capture::load(folder.join(file)).context("cannot read what the layer saved")
        };
        let mut launch = Self::default();
        let mut files = BTreeMap::new();
        for Message { process, event } in messages {
            match event {
                Event::Device { device, file, launches } => launch.devices.push(Device {
                    number: launch.devices.len(),
                    identity: (*process, *device),
                    plan: load(file)?.results,
                    launches: launches.clone(),
                    frames: BTreeMap::new(),
                }),
                Event::Frame { device, frame, pass, repeat, file } => {
                    files.insert(
                        ((*process, *device), (*frame, first_repeat + repeat, *pass)),
                        file,
                    );
                }
                Event::SecondarySpared => launch.spared_secondaries = true,
                Event::SecondaryRanTwice => launch.secondary_ran_twice = true,
                Event::RanOnTwoQueues => launch.warnings.push(TWO_QUEUES.into()),
                Event::Warning(text) | Event::Refused(text) => launch.warnings.push(text.clone()),
                Event::Instance | Event::Done | Event::Ended { .. } => {}
            }
        }
        for ((identity, key), file) in files {
            if let Some(device) =
                launch.devices.iter_mut().find(|device| device.identity == identity)
            {
                device.frames.insert(key, load(file)?.results);
            }
        }
        Ok(launch)
    }

    /// Drops what was not asked for, and says how the launch ended. `status` is `None` if the
    /// program was ended from here.
    pub(super) fn judge(
        &mut self,
        job: &Job,
        messages: &[Message],
        status: Option<ExitStatus>,
        name: &str,
    ) {
        let ends = messages.iter().filter_map(|message| match message.event {
            Event::Ended { frames, cleanly } => Some((frames, cleanly)),
            _ => None,
        });
        let created_devices = !self.devices.is_empty();
        for device in &mut self.devices {
            // Frames before the first stand in for it only if it never came.
            let latest = device.frames.keys().map(|&(frame, ..)| frame).max().unwrap_or(0);
            device.frames.retain(|&(frame, ..), _| frame >= job.frames.0.min(latest));
        }
        self.devices.retain(|device| device.frames.values().any(|frame| !frame.is_empty()));
        let frames = ends.clone().map(|(frames, _)| frames).max();
        let failure = match status {
            _ if interrupt::happened() => Some("interrupted".to_owned()),
            _ if messages.is_empty() => Some(format!(
                "{name} never used Vulkan{}; it must use the system's Vulkan loader, and keep its environment",
                status
                    .filter(|status| !status.success())
                    .map(|status| format!(" ({status})"))
                    .unwrap_or_default()
            )),
            Some(status) if status.code().is_none() => Some(format!("{name} crashed ({status})")),
            _ if !created_devices && self.warnings.is_empty() => {
                Some(format!("{name} created no Vulkan device"))
            }
            Some(status) if frames.is_none() && !self.devices.is_empty() => {
                Some(format!("{name} ended abruptly ({status}), before the layer could finish"))
            }
            Some(_)
                if frames.is_some_and(|frames| frames.max(1) <= job.frames.1) && !job.any_frame =>
            {
                Some(format!(
                    "{name} ended after {} frames, before frame {}",
                    frames.unwrap_or(0).max(1),
                    job.frames.1
                ))
            }
            _ => None,
        };
        self.ending = failure.map_or(Ending::Well, Ending::Badly);
        if let Some(status) = status.filter(|_| self.ending == Ending::Well) {
            self.warnings.extend((!status.success()).then(|| format!("{name} failed ({status})")));
            if ends.clone().any(|(_, cleanly)| !cleanly) {
                self.warnings.push(format!("{name} exited without destroying its device"));
            }
            if let Some(frames @ 1..) = frames.filter(|&frames| frames <= job.frames.0) {
                self.warnings
                    .push(format!("{name} ended after {frames} frames, so its last is shown"));
            }
        }
    }
}
