//! Triggering a run from another process: it sends one byte, and reads answers, a line each.

use std::{
    io::{self, BufRead, BufReader, ErrorKind, Write},
    time::{Duration, Instant},
};

use serde::{Deserialize, Serialize};

use crate::{
    Monitor,
    system::{
        command_line, lineage,
        sockets::{self, Stream},
    },
};

/// How often the monitor is asked whether to stop.
const POLL: Duration = Duration::from_millis(50);

/// What a run tells the process that triggered it.
#[derive(Serialize, Deserialize)]
pub(crate) enum Answer {
    /// Why it takes long. Another answer follows.
    Note(String),
    Captured(u32),
    Failed(String),
}

/// Why a trigger gave no frame.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TriggerError {
    /// The user has no run that takes triggers.
    #[error("you have no `gpa run --on-demand` running (none is listed in {})", sockets::folder_path().display())]
    NoRun,
    /// There are several runs, each given by its process id and command line.
    #[error("several runs take triggers, so give the process id of one: {}", list(.0))]
    SeveralRuns(Vec<(u32, String)>),
    /// The process belongs to none of these runs.
    #[error("process {0} is no `gpa run --on-demand` of yours, nor its program; there is {runs}", runs = list(.1))]
    UnknownProcess(u32, Vec<(u32, String)>),
    /// The run could not capture a frame, or save it, as the text says.
    #[error("{0}")]
    Failed(String),
    /// The time limit passed, or the monitor interrupted. The run may still capture the frame.
    #[error("no frame was captured in {}; the trigger stays pending", humantime::format_duration(*.0))]
    NoAnswer(Duration),
    /// A call to the operating system failed, in what the text says.
    #[error("{0}")]
    System(String, #[source] io::Error),
}

fn list(runs: &[(u32, String)]) -> String {
    let all: Vec<_> = runs.iter().map(|(id, command)| format!("{id} ({command:.100})")).collect();
    all.join(", ")
}

/// Makes a run with [`Options::on_demand`](crate::Options::on_demand) capture a frame, and returns
/// its number once that run's monitor has taken it. This is `gpa trigger`.
///
/// `process` is the id of the run's process, or of any that it started. Without one, the user must
/// have just one such run. Another user's cannot be triggered.
pub fn trigger(
    process: Option<u32>,
    limit: Duration,
    monitor: &dyn Monitor,
) -> Result<u32, TriggerError> {
    let (start, mut stream) = (Instant::now(), connect(process)?);
    let ended = || TriggerError::Failed("the run ended before it had captured a frame".into());
    stream
        .set_read_timeout(Some(POLL))
        .and_then(|()| stream.write_all(b"\n"))
        .map_err(|_| ended())?;
    let (mut answers, mut line) = (BufReader::new(stream), Vec::new());
    loop {
        match answers.read_until(b'\n', &mut line) {
            Ok(_) => {
                match serde_json::from_slice(&std::mem::take(&mut line)).map_err(|_| ended())? {
                    Answer::Note(text) => monitor.note(&text),
                    Answer::Captured(frame) => return Ok(frame),
                    Answer::Failed(cause) => return Err(TriggerError::Failed(cause)),
                }
            }
            Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut) => {}
            Err(_) => return Err(ended()),
        }
        if start.elapsed() >= limit || monitor.is_interrupted() {
            return Err(TriggerError::NoAnswer(limit.min(start.elapsed())));
        }
    }
}

fn connect(process: Option<u32>) -> Result<Stream, TriggerError> {
    let mut runs = sockets::connect_to_all().map_err(|error| {
        TriggerError::System(format!("cannot use {}", sockets::folder_path().display()), error)
    })?;
    let chosen = match process {
        Some(process) => lineage(process).find_map(|id| runs.iter().position(|run| run.0 == id)),
        None => (runs.len() == 1).then_some(0),
    };
    if let Some(chosen) = chosen {
        return Ok(runs.swap_remove(chosen).1);
    }
    let all: Vec<_> = runs.iter().map(|&(id, _)| (id, command_line(id))).collect();
    Err(match process {
        _ if all.is_empty() => TriggerError::NoRun,
        Some(process) => TriggerError::UnknownProcess(process, all),
        None => TriggerError::SeveralRuns(all),
    })
}
