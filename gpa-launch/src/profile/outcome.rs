//! What one launch measured.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::RangeInclusive,
    path::Path,
};

use gpa_core::Results;
use gpa_report::Capture;

use super::{
    Error,
    diagnosis::Diagnosis,
    launch::{Finished, Launcher, Request},
    parts,
    process::{Activity, Choice, Process, Signature, Stored},
};

const UNSAVED_WORK: &str =
    "frame 0 may be incomplete: it holds only what had run when it was last saved";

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
    /// The passes whose timeline needs a launch without replay.
    pub(super) stalled_passes: BTreeSet<usize>,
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
            let devices = read_devices(
                launch.folder.path(),
                (place, process),
                first..=u32::MAX,
                first_repeat,
            )?;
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
        let diagnosis = Diagnosis {
            name: launcher.name(),
            job,
            processes: &launch.processes,
            stop: &launch.stop,
            program: launch.program,
            allowed,
            measured,
        };

        let mut outcome =
            Self { devices: devices.into_iter().flatten().collect(), ..Self::default() };
        let named =
            |&process: &&Process| (launch.processes.signature(process), process.to_string());
        outcome.processes = diagnosis.measured.iter().map(named).collect();
        outcome.may_trust_secondaries =
            diagnosis.measured.iter().any(|p| p.has_unmeasured_secondaries)
                && !diagnosis.measured.iter().any(|process| process.secondary_ran_twice);
        outcome.stalled_passes =
            diagnosis.measured.iter().flat_map(|p| p.stalled_passes.iter().copied()).collect();
        outcome.failure =
            diagnosis.why_nothing_ran(launcher, &request.choice).or_else(|| diagnosis.failure());
        outcome.has_fault = diagnosis.allowed.iter().any(|process| process.fault.is_some());
        outcome.incomplete = diagnosis.doubts(outcome.failure.is_none());
        outcome.warnings = diagnosis.problems();
        if !is_later {
            outcome.warnings.extend(diagnosis.choices());
            outcome.warnings.extend(diagnosis.ending().filter(|_| outcome.failure.is_none()));
        }
        Ok(outcome)
    }
}

/// The devices of a process that have any of these frames.
pub(super) fn read_devices(
    folder: &Path,
    (place, process): (usize, &Process),
    wanted: RangeInclusive<u32>,
    first_repeat: u32,
) -> Result<Vec<Device>, Error> {
    let load = |file: &str| Capture::load(folder.join(file)).map(|capture| capture.results);
    let mut devices = Vec::new();
    for (&index, device) in &process.devices {
        let is_kept =
            |one: &&Stored| wanted.contains(&one.saved.frame) && process.counts(&one.saved);
        let frames = device.frames.values().filter(is_kept).map(|Stored { saved, parts }| {
            let mut results =
                if parts.is_empty() { load(&saved.file)? } else { parts::load(folder, parts)? };
            let lacks_work = saved.unfinished_frame == Some(0) && device.activity == Activity::Busy;
            results.incomplete.extend(lacks_work.then(|| UNSAVED_WORK.to_owned()));
            Ok(((saved.frame, first_repeat + saved.repeat, saved.pass), results))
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
