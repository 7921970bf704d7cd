//! One launch of the program under the layer: starting it, and waiting until it can be ended.

use std::{
    env, fs, io,
    process::{Command, ExitStatus},
    thread,
    time::{Duration, Instant},
};

use gpa_layer::protocol::{self, Boundary, Job, Log};
use tempfile::TempDir;

use super::{
    Error, Monitor, Options,
    layer::Layer,
    process::{Activity, Choice, Process, Processes},
    progress::Progress,
};
use crate::Program;

const POLL: Duration = Duration::from_millis(1);
/// How long the processes that a launcher leaves behind get to use Vulkan: if nothing has been
/// measured, and otherwise.
const ORPHAN_LIMITS: [Duration; 2] = [Duration::from_secs(30), Duration::from_secs(3)];
/// How long the layer gets to save what it has.
const STOP_LIMIT: Duration = Duration::from_secs(10);
/// How long without a result before the user is told what is going on.
const HINT_AFTER: Duration = Duration::from_secs(15);

/// What a launch is to do.
#[derive(Clone)]
pub(super) struct Request {
    pub(super) job: Job,
    pub(super) choice: Choice,
    /// How long a process of another command line waits for the one that an earlier launch measured.
    pub(super) patience: Duration,
}

/// Why a launch is over.
#[derive(Clone, PartialEq, Eq)]
pub(super) enum Stop {
    /// The frames are saved, or the request was refused.
    Answered,
    /// The program ended by itself. It may have left processes of these names, which were ended.
    Exited {
        status: ExitStatus,
        orphans: Vec<String>,
    },
    TimedOut(Duration),
    Interrupted,
}

/// A launch that is over.
pub(super) struct Finished {
    /// Holds the files that the layer saved.
    pub(super) folder: TempDir,
    pub(super) processes: Processes,
    pub(super) stop: Stop,
    /// The process id of the program itself.
    pub(super) program: u32,
    pub(super) duration: Duration,
}

pub(super) struct Launcher<'a> {
    pub(super) options: &'a Options,
    pub(super) monitor: &'a dyn Monitor,
    pub(super) layer: Layer,
}

/// A launch that is going on.
pub(super) struct Running {
    /// It is ended before its folder is removed.
    pub(super) program: Program,
    pub(super) folder: TempDir,
    log: Log,
    pub(super) processes: Processes,
    pub(super) start: Instant,
    /// Since when only processes that do not use Vulkan have been left.
    orphaned: Option<Instant>,
}

pub(super) fn cannot_write(error: io::Error) -> Error {
    Error::System(format!("cannot write in {}", env::temp_dir().display()), error)
}

impl Launcher<'_> {
    pub(super) fn name(&self) -> String {
        self.options.program[0].to_string_lossy().into_owned()
    }

    pub(super) fn first_request(&self) -> Request {
        let choice = self.options.process.clone().map_or(Choice::Any, Choice::Given);
        Request {
            job: self.options.first_job(self.layer.folder()),
            choice,
            patience: Duration::ZERO,
        }
    }

    pub(super) fn start(&self, job: &Job) -> Result<Running, Error> {
        let prepare = || -> io::Result<(Log, TempDir)> {
            let work = TempDir::new_in(self.layer.folder())?;
            fs::write(work.path().join(protocol::JOB_FILE), serde_json::to_vec(job)?)?;
            fs::write(work.path().join(protocol::TRIGGER_FILE), "")?;
            Ok((Log::create(work.path())?, work))
        };
        let (log, folder) = prepare().map_err(cannot_write)?;
        let mut command = Command::new(&self.options.program[0]);
        self.layer.enable(command.args(&self.options.program[1..]), folder.path());
        let program = Program::start(&command, Some(self.layer.folder()))
            .map_err(Error::system(format!("cannot start {}", self.name())))?;
        let (processes, start) = (Processes::default(), Instant::now());
        Ok(Running { program, folder, log, processes, start, orphaned: None })
    }

    /// Reads what the layer has reported, and says why the launch is over, if it is.
    pub(super) fn poll(
        &self,
        running: &mut Running,
        request: &Request,
    ) -> Result<Option<Stop>, Error> {
        running.poll(request, self).map_err(|error| self.lost(error))
    }

    fn lost(&self, error: io::Error) -> Error {
        Error::System(format!("lost track of {}", self.name()), error)
    }

    /// Runs the program until the layer is done or it has ended.
    pub(super) fn launch(&self, request: &Request) -> Result<Finished, Error> {
        let mut running = self.start(&request.job)?;
        let mut hint_at = Some(running.start + HINT_AFTER);
        let mut progress = Progress::new(self.monitor);
        let stop = loop {
            if let Some(stop) = self.poll(&mut running, request)? {
                break stop;
            }
            let chosen = request.choice.among(&running.processes);
            let furthest = chosen.into_iter().map(|(_, process)| process).max_by_key(|p| p.frames);
            // A program without frames has no known end, and often prints as it goes.
            progress.show(furthest.filter(|p| p.frames > 0 && p.replay.is_some()));
            if hint_at.take_if(|at| Instant::now() > *at).is_some() {
                self.monitor.note(&hint(&self.name(), &request.job, furthest));
            }
            thread::sleep(POLL);
        };
        if matches!(stop, Stop::TimedOut(_) | Stop::Interrupted) {
            fs::write(running.folder.path().join(protocol::STOP_FILE), "").map_err(cannot_write)?;
            running.wait_for_saves().map_err(|error| self.lost(error))?;
        }
        Ok(running.finish(stop))
    }
}

impl Running {
    /// Ends the program.
    pub(super) fn finish(self, stop: Stop) -> Finished {
        let Self { program, folder, processes, start, .. } = self;
        Finished { folder, processes, stop, program: program.id(), duration: start.elapsed() }
    }

    fn read_log(&mut self) -> io::Result<()> {
        self.log.read()?.into_iter().for_each(|message| self.processes.add(message));
        Ok(())
    }

    /// Why the launch is over, if it is.
    fn poll(&mut self, request: &Request, launcher: &Launcher<'_>) -> io::Result<Option<Stop>> {
        let timeout = launcher.options.timeout;
        // Looked at before the log is read, so that nothing written before the end is missed.
        let (is_any_alive, status) = (self.program.is_any_alive(), self.program.status());
        self.read_log()?;
        Ok(match status {
            _ if self.is_answered(request) => Some(Stop::Answered),
            _ if launcher.monitor.is_interrupted() => Some(Stop::Interrupted),
            None if !is_any_alive => {
                return Err(io::Error::other("the program's supervisor was killed"));
            }
            Some(status) if !is_any_alive => Some(Stop::Exited { status, orphans: Vec::new() }),
            Some(status) if let Some(orphans) = self.idle_orphans(request, timeout) => {
                Some(Stop::Exited { status, orphans })
            }
            _ => timeout.filter(|&limit| self.start.elapsed() >= limit).map(Stop::TimedOut),
        })
    }

    fn is_answered(&self, request: &Request) -> bool {
        let chosen: Vec<_> =
            request.choice.among(&self.processes).into_iter().map(|(_, p)| p).collect();
        let is_refused = chosen.iter().any(|process| !process.refusals.is_empty())
            && chosen.iter().all(|process| process.devices.is_empty());
        let is_done = match &request.choice {
            _ if request.job.on_demand => false,
            Choice::Same(signatures) => signatures.iter().all(|signature| {
                let is_patient = self.start.elapsed() < request.patience;
                let find = if is_patient { Processes::find_exactly } else { Processes::find };
                find(&self.processes, signature).is_some_and(|process| process.is_done)
            }),
            _ => chosen.iter().any(|process| process.is_done),
        };
        is_refused || is_done
    }

    /// The names of the processes that the program left, once they have had their time.
    fn idle_orphans(
        &mut self,
        request: &Request,
        timeout: Option<Duration>,
    ) -> Option<Vec<String>> {
        let chosen = request.choice.among(&self.processes);
        let has_measured = chosen.iter().any(|(_, process)| process.latest_frame().is_some());
        let limit =
            if has_measured { ORPHAN_LIMITS[1] } else { timeout.unwrap_or(ORPHAN_LIMITS[0]) };
        let is_due = |since: Instant| {
            since.elapsed() >= limit || timeout.is_some_and(|limit| self.start.elapsed() >= limit)
        };
        if !is_due(*self.orphaned.get_or_insert_with(Instant::now)) {
            return None;
        }
        let (ids, names): (Vec<_>, _) = self.program.processes().into_iter().unzip();
        self.orphaned = None;
        // If none is left, the program's end is about to be reported.
        let is_idle = !ids.is_empty() && !self.processes.all.iter().any(|p| ids.contains(&p.id));
        is_idle.then_some(names)
    }

    fn wait_for_saves(&mut self) -> io::Result<()> {
        let deadline = Instant::now() + STOP_LIMIT;
        loop {
            let running = self.program.processes();
            self.read_log()?;
            let is_saving = |process: &Process| {
                let is_running = running.iter().any(|&(id, _)| id == process.id);
                let has_worked =
                    [Activity::Busy, Activity::Idle].map(|one| process.has_device(one));
                is_running && has_worked.contains(&true) && !process.has_stopped
            };
            if !self.processes.all.iter().any(is_saving) || Instant::now() > deadline {
                return Ok(());
            }
            thread::sleep(POLL);
        }
    }
}

/// What to tell a user who has waited for a while. `furthest` is the process with the most frames.
fn hint(name: &str, job: &Job, furthest: Option<&Process>) -> String {
    match furthest {
        None => {
            format!("no process of {name} that can be measured has created a Vulkan device yet")
        }
        Some(process)
            if process.windows.is_empty()
                && process.frames == 0
                && job.boundary == Boundary::Present =>
        {
            format!("{name} has no window, so it is measured as one frame, until it ends")
        }
        Some(Process { frames, replay: Some(_), .. }) => {
            format!("still replaying frame {frames}; fewer counters or repeats take less time")
        }
        Some(Process { frames, .. }) => format!(
            "still waiting for frame {}, after {frames} frames; see --frames, --frame-boundary and --timeout, or press Ctrl-C to keep what there is",
            job.frames.1
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_program_that_has_frames_is_said_to_be_waited_for() {
        let job = Job { frames: (5, 5), ..Job::default() };
        let (compute, game) = (Process::default(), Process { frames: 1, ..Process::default() });
        assert_eq!(
            hint("x", &job, Some(&compute)),
            "x has no window, so it is measured as one frame, until it ends"
        );
        assert!(
            hint("x", &job, Some(&game)).starts_with("still waiting for frame 5, after 1 frames")
        );
    }
}
