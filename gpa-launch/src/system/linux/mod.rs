//! The caller's side of a supervised program. The two talk over a socket, a line at a time.

pub(crate) mod keyboard;
pub(crate) mod loader;
pub(crate) mod sockets;
mod supervisor;
pub(crate) mod terminal;

use std::{
    fs::{self, File},
    io::{self, BufRead, BufReader, ErrorKind, Write},
    os::{
        fd::{AsFd, OwnedFd},
        unix::{
            fs::FileTypeExt,
            net::UnixStream,
            process::{CommandExt, ExitStatusExt},
        },
    },
    path::Path,
    process::{Child, Command, ExitStatus},
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    time::Duration,
};

pub use supervisor::supervise_if_asked;

/// The first argument by which the executable knows that it is a supervisor.
const SUPERVISOR: &str = "gpa-supervisor";
/// Set by [`supervise_if_asked`]. Without that call, a supervisor would run `main` again.
static CAN_SUPERVISE: AtomicBool = AtomicBool::new(false);
/// The longest that a supervisor takes to start a program or to end it.
const ANSWER_LIMIT: Duration = Duration::from_secs(30);

/// A running program. Dropping it ends the program and its descendants: they get `SIGTERM`, and
/// `SIGKILL` half a second later.
#[derive(Debug)]
pub struct Program {
    supervisor: Child,
    socket: BufReader<UnixStream>,
    id: u32,
    status: Option<ExitStatus>,
    is_any_alive: bool,
}

impl Program {
    /// Starts the program of `command`, with its arguments, folder and added or removed variables.
    /// Nothing else of `command` is used: not `env_clear`, its streams or `pre_exec`.
    ///
    /// It shares the caller's standard input and process group, so it can use the terminal. All its
    /// output goes to standard error. If the caller dies first, the folder `scratch` is removed.
    pub fn start(command: &Command, scratch: Option<&Path>) -> io::Result<Self> {
        if !CAN_SUPERVISE.load(Relaxed) {
            return Err(io::Error::other("main must call gpa_launch::supervise_if_asked first"));
        }
        let (ours, theirs) = UnixStream::pair()?;
        let mut supervisor = Command::new("/proc/self/exe");
        supervisor.arg0(SUPERVISOR).arg(scratch.unwrap_or(Path::new("")));
        supervisor.arg(command.get_program()).args(command.get_args());
        super::copy_surroundings(command, &mut supervisor);
        ours.set_read_timeout(Some(ANSWER_LIMIT))?;
        let child = supervisor.stdout(OwnedFd::from(theirs)).spawn()?;
        // It holds the other end, whose closing says that no process is left.
        drop(supervisor);
        let socket = BufReader::new(ours);
        let mut program =
            Self { supervisor: child, socket, id: 0, status: None, is_any_alive: true };
        program.id = match program.read_number()? {
            Some(error @ ..0) => return Err(io::Error::from_raw_os_error(-error)),
            Some(id) => id as u32,
            None => return Err(io::Error::other("its supervisor ended at once")),
        };
        program.socket.get_ref().set_nonblocking(true)?;
        Ok(program)
    }

    /// The process id of the program itself.
    pub fn id(&self) -> u32 {
        self.id
    }

    /// The status of the program itself, once it has exited.
    pub fn status(&mut self) -> Option<ExitStatus> {
        self.is_any_alive();
        self.status
    }

    /// Whether the program, or anything that it started, is still running. This does not wait.
    pub fn is_any_alive(&mut self) -> bool {
        while self.is_any_alive {
            match self.read_number() {
                Ok(Some(status)) => self.status = Some(ExitStatus::from_raw(status)),
                Err(error) if error.kind() == ErrorKind::WouldBlock => break,
                Ok(None) | Err(_) => self.is_any_alive = false,
            }
        }
        self.is_any_alive
    }

    /// The id and name of each process of the program that is running.
    pub fn processes(&self) -> Vec<(u32, String)> {
        let named = |id| {
            let name = fs::read_to_string(format!("/proc/{id}/comm")).ok()?;
            Some((id, name.trim_end().to_owned()))
        };
        descendants(self.supervisor.id()).into_iter().filter_map(named).collect()
    }

    /// The supervisor sends the program's id or a negated error number, and later its wait status.
    fn read_number(&mut self) -> io::Result<Option<i32>> {
        let mut line = String::new();
        self.socket.read_line(&mut line)?;
        Ok(line.trim_end().parse().ok())
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        let socket = self.socket.get_mut();
        // It fails if the supervisor has gone, and then there is nothing to end.
        _ = socket.set_nonblocking(false).and_then(|()| socket.write_all(b"\n"));
        if io::copy(socket, &mut io::sink()).is_err_and(|e| e.kind() == ErrorKind::WouldBlock) {
            _ = self.supervisor.kill();
        }
        _ = self.supervisor.wait();
    }
}

pub(crate) fn has_crashed(status: ExitStatus) -> bool {
    status.code().is_none()
}

/// Standard input, and whether it is a pipe.
pub(crate) fn standard_input() -> io::Result<(File, bool)> {
    let file = File::from(io::stdin().as_fd().try_clone_to_owned()?);
    let kind = file.metadata()?.file_type();
    Ok((file, kind.is_fifo() || kind.is_socket()))
}

/// A process, its parent, and so on.
pub(crate) fn lineage(process: u32) -> impl Iterator<Item = u32> {
    std::iter::successors(Some(process), |id| {
        let status = fs::read(format!("/proc/{id}/status")).ok()?;
        let status = String::from_utf8_lossy(&status);
        status.lines().find_map(|line| line.strip_prefix("PPid:"))?.trim().parse().ok()
    })
}

/// The words that a process was started with.
pub(crate) fn command_line(process: u32) -> String {
    let words = fs::read(format!("/proc/{process}/cmdline")).unwrap_or_default();
    String::from_utf8_lossy(&words).trim_end_matches('\0').replace('\0', " ")
}

fn descendants(parent: u32) -> Vec<u32> {
    let (mut found, mut searched) = (vec![parent], 0);
    while let Some(process) = found.get(searched) {
        for task in fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten().flatten() {
            let children = fs::read_to_string(task.path().join("children")).unwrap_or_default();
            found.extend(children.split_whitespace().filter_map(|child| child.parse::<u32>().ok()));
        }
        searched += 1;
    }
    found.split_off(1)
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_executable_that_cannot_supervise_is_not_started_again() {
        let started = super::Program::start(&super::Command::new("true"), None);
        assert!(started.is_err_and(|error| error.to_string().contains("must call")));
    }
}
