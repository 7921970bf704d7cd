//! The process between the caller and the program. Its descendants are exactly the program's.

use std::{
    collections::HashSet,
    env,
    ffi::OsString,
    fs,
    io::{self, Read, Write},
    os::{
        fd::AsFd,
        unix::{net::UnixStream, process::CommandExt},
    },
    process::{self, Command},
    sync::{atomic::Ordering::Relaxed, mpsc},
    thread,
    time::{Duration, Instant},
};

use rustix::{
    io::Errno,
    process::{
        Pid, Signal, WaitOptions, getpid, kill_process, set_child_subreaper,
        set_parent_process_death_signal, wait,
    },
};

use super::{CAN_SUPERVISE, SUPERVISOR, descendants, terminal::SavedTerminal};

/// How long processes get to end by themselves.
const GRACE: Duration = Duration::from_millis(500);
const KILL_LIMIT: Duration = Duration::from_secs(5);
const POLL: Duration = Duration::from_millis(2);

enum Event {
    AllGone,
    AskedToEnd,
    CallerDied,
}

/// Call this first in `main`. It returns at once, unless [`Program::start`](super::Program::start)
/// started this process as a supervisor; then it never returns.
///
/// So only code that owns `main` can start programs, and not a plug-in or a `#[test]`.
pub fn supervise_if_asked() {
    let mut arguments = env::args_os();
    if arguments.next().is_none_or(|first| first != SUPERVISOR) {
        return CAN_SUPERVISE.store(true, Relaxed);
    }
    let scratch = arguments.next().filter(|folder| !folder.is_empty());
    let outcome = supervise(arguments.collect(), scratch);
    process::exit(i32::from(outcome.is_err()));
}

fn supervise(words: Vec<OsString>, scratch: Option<OsString>) -> io::Result<()> {
    let socket = UnixStream::from(io::stdout().as_fd().try_clone_to_owned()?);
    let send =
        |mut socket: &UnixStream, number: i32| socket.write_all(format!("{number}\n").as_bytes());
    let terminal = SavedTerminal::save();
    let program = match start(&words) {
        Ok(program) => program,
        Err(error) => {
            return send(&socket, -error.raw_os_error().unwrap_or(Errno::INVAL.raw_os_error()));
        }
    };
    // If the caller has died already, reading says so below.
    _ = send(&socket, program.as_raw_pid());

    let (events, received) = mpsc::channel();
    let (mut reader, from_caller) = (socket.try_clone()?, events.clone());
    thread::Builder::new().spawn(move || {
        let is_asked = reader.read_exact(&mut [0]).is_ok();
        from_caller.send(if is_asked { Event::AskedToEnd } else { Event::CallerDied })
    })?;
    thread::Builder::new().spawn(move || {
        loop {
            match wait(WaitOptions::empty()) {
                Ok(Some((id, status))) if id == program => _ = send(&socket, status.as_raw()),
                Ok(_) | Err(Errno::INTR) => {}
                Err(_) => return events.send(Event::AllGone),
            }
        }
    })?;

    let first = received.recv();
    if !matches!(first, Ok(Event::AllGone)) {
        end_descendants(|| matches!(received.recv_timeout(POLL), Ok(Event::AllGone)));
    }
    terminal.inspect(SavedTerminal::restore);
    scratch.filter(|_| matches!(first, Ok(Event::CallerDied))).map_or(Ok(()), fs::remove_dir_all)
}

fn start(words: &[OsString]) -> io::Result<Pid> {
    let (name, arguments) = words.split_first().ok_or(Errno::INVAL)?;
    // Ctrl-C reaches the whole process group, and the caller decides what follows.
    ctrlc::set_handler(|| ()).map_err(io::Error::other)?;
    // Orphans then become children of this process, so that a launcher's program is not lost.
    set_child_subreaper(Some(getpid()))?;
    let mut command = Command::new(name);
    command.args(arguments).stdout(io::stderr());
    // SAFETY: the closure makes one system call, and touches no memory of the parent's.
    unsafe { command.pre_exec(|| Ok(set_parent_process_death_signal(Some(Signal::KILL))?)) };
    Ok(Pid::from_child(&command.spawn()?))
}

/// `are_gone` waits a moment.
fn end_descendants(mut are_gone: impl FnMut() -> bool) {
    let (start, mut asked) = (Instant::now(), HashSet::new());
    while start.elapsed() < KILL_LIMIT {
        let signal = if start.elapsed() < GRACE { Signal::TERM } else { Signal::KILL };
        for id in descendants(process::id()) {
            if asked.insert(id) || signal == Signal::KILL {
                // It may have ended since it was listed.
                _ = Pid::from_raw(id as i32).map(|id| kill_process(id, signal));
            }
        }
        if are_gone() {
            return;
        }
    }
}
