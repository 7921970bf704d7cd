//! The launches that a request needs: one with replay, or else one for each pass and repeat.

use std::{
    collections::BTreeSet,
    fs::File,
    io::{self, Seek, SeekFrom},
    time::Duration,
};

use gpa_layer::protocol::Passes;

use super::{
    Error, Options,
    launch::{Launcher, Request},
    outcome::Outcome,
    process::Choice,
    timeline,
};
use crate::system;

/// Standard input, which every launch should read alike.
enum Input {
    /// A file, and where the first launch began in it.
    File(File, u64),
    Pipe,
    Other,
}

impl Input {
    fn new() -> io::Result<Self> {
        Ok(match system::standard_input()? {
            (_, true) => Self::Pipe,
            (mut file, _) if file.metadata()?.is_file() => {
                file.stream_position().map(|start| Self::File(file, start))?
            }
            _ => Self::Other,
        })
    }

    fn rewind(&mut self) -> io::Result<()> {
        match self {
            Self::File(file, start) => file.seek(SeekFrom::Start(*start)).map(drop),
            _ => Ok(()),
        }
    }
}

pub(super) struct Series {
    /// Only the last can have failed.
    pub(super) outcomes: Vec<Outcome>,
    /// Whether the first launch may have read input that the others did not get.
    pub(super) has_used_up_input: bool,
}

/// Starts the program until every pass has been measured often enough, or a launch fails.
pub(super) fn run(launcher: &Launcher<'_>) -> Result<Series, Error> {
    let Launcher { options, monitor, .. } = launcher;
    let (mut input, mut launches) = (Input::new().unwrap_or(Input::Other), 0);
    let mut launch = |request: &Request, repeat| -> Result<(Outcome, Duration), Error> {
        input.rewind().map_err(Error::system("cannot rewind standard input"))?;
        launches += 1;
        let finished = launcher.launch(request)?;
        Ok((Outcome::read(launcher, request, &finished, repeat)?, finished.duration))
    };
    monitor.note(&format!("starting {}", launcher.name()));
    let mut request = launcher.first_request();
    let (mut first, mut duration) = launch(&request, 0)?;
    if options.relaunch && first.may_trust_secondaries && first.failure.is_none() {
        monitor.note(
            "starting it again: no secondary runs twice in a render pass, so all can be sampled",
        );
        request.job.trust_secondaries = true;
        (first, duration) = launch(&request, 0)?;
    }

    let rest = later_launches(&first, options);
    if !options.relaunch && !rest.is_empty() {
        monitor.note(timeline::WHY_AGAIN);
    }
    (request.job.repeats, request.job.split_draws) = (1, false);
    request.choice = Choice::Same(first.processes.iter().map(|(same, _)| same.clone()).collect());
    request.patience = 2 * duration + Duration::from_secs(1);
    let measured = first.devices.iter().flat_map(|device| device.frames.keys());
    if let Some(&(frame, ..)) = measured.max().filter(|_| request.job.any_frame) {
        (request.job.frames, request.job.any_frame) = ((frame, frame), false);
    }
    let mut outcomes = vec![first];
    for (number, &(pass, repeat)) in (2..).zip(&rest) {
        if outcomes.last().is_some_and(|last| last.failure.is_some()) {
            break;
        }
        monitor.note(&format!("launch {number} of {}", rest.len() + 1));
        request.job.passes = Passes::Only(pass);
        let (mut outcome, _) = launch(&request, repeat)?;
        if !options.relaunch {
            timeline::replace(&mut outcomes[0].devices, &mut outcome.devices);
        }
        outcomes.push(outcome);
    }
    Ok(Series { outcomes, has_used_up_input: launches > 1 && matches!(input, Input::Pipe) })
}

/// The pass and repeat of each launch after the first.
fn later_launches(first: &Outcome, options: &Options) -> Vec<(usize, u32)> {
    let used = first.devices.iter().filter(|device| device.has_rows());
    let passes: Vec<usize> = match () {
        _ if first.failure.is_some() => Vec::new(),
        _ if options.relaunch => {
            let (all, mut seen) = (used.flat_map(|device| &device.launches), BTreeSet::new());
            all.copied().filter(|&pass| seen.insert(pass)).collect()
        }
        _ => first.stalled_passes.iter().copied().collect(),
    };
    let all = (0..options.repeat).flat_map(|repeat| passes.iter().map(move |&pass| (pass, repeat)));
    all.skip(options.relaunch.into()).collect()
}
