//! The launches that a request needs: one for each pass and repeat.

use std::{
    collections::BTreeSet,
    fs::File,
    io::{self, Seek, SeekFrom},
    os::{fd::AsFd, unix::fs::FileTypeExt},
    time::Duration,
};

use gpa_layer::protocol::Passes;

use super::{
    Error,
    launch::{Launcher, Request},
    outcome::Outcome,
    process::Choice,
};

/// Standard input, which every launch should read alike.
enum Input {
    /// A file, and where the first launch began in it.
    File(File, u64),
    Pipe,
    Other,
}

impl Input {
    fn new() -> io::Result<Self> {
        let mut file = File::from(io::stdin().as_fd().try_clone_to_owned()?);
        Ok(match file.metadata()?.file_type() {
            kind if kind.is_file() => {
                file.stream_position().map(|start| Self::File(file, start))?
            }
            kind if kind.is_fifo() || kind.is_socket() => Self::Pipe,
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
    let choice = options.process.clone().map_or(Choice::Any, Choice::Given);
    let mut request = Request { job: options.first_job(), choice, patience: Duration::ZERO };
    let (mut first, mut duration) = launch(&request, 0)?;
    if first.may_trust_secondaries && first.failure.is_none() {
        monitor.note(
            "starting it again: no secondary runs twice in a render pass, so all can be sampled",
        );
        request.job.trust_secondaries = true;
        (first, duration) = launch(&request, 0)?;
    }

    let used = first.devices.iter().filter(|device| device.has_rows());
    let all_passes = used.flat_map(|device| device.launches.iter().copied());
    let mut seen = BTreeSet::new();
    let passes: Vec<_> = all_passes.filter(|&pass| !options.one_run && seen.insert(pass)).collect();
    let rest: Vec<_> = (0..options.repeat)
        .flat_map(|repeat| passes.iter().map(move |&pass| (pass, repeat)))
        .skip(1)
        .collect();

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
        outcomes.push(launch(&request, repeat)?.0);
    }
    Ok(Series { outcomes, has_used_up_input: launches > 1 && matches!(input, Input::Pipe) })
}
