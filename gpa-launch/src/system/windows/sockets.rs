//! The named pipes at which runs take triggers. Each has a file of its name in the user's own folder,
//! which holds the run's command line.
//!
//! By default only a pipe's creator and administrators may write to it.

use std::{
    cell::{Cell, RefCell},
    env,
    fs::{self, File},
    io::{self, ErrorKind, Read, Write},
    os::windows::{fs::OpenOptionsExt, io::AsRawHandle},
    path::PathBuf,
    process,
    ptr::{null, null_mut},
    thread,
    time::{Duration, Instant, UNIX_EPOCH},
};

use windows_sys::Win32::{
    Foundation::{ERROR_NO_DATA, ERROR_PIPE_BUSY, ERROR_PIPE_CONNECTED},
    Storage::FileSystem::{
        FILE_FLAG_FIRST_PIPE_INSTANCE, PIPE_ACCESS_DUPLEX, SECURITY_IDENTIFICATION,
    },
    System::Pipes::{
        ConnectNamedPipe, CreateNamedPipeW, GetNamedPipeServerProcessId, PIPE_NOWAIT,
        PIPE_REJECT_REMOTE_CLIENTS, PIPE_UNLIMITED_INSTANCES, PeekNamedPipe,
    },
};

use super::{check, own};

const POLL: Duration = Duration::from_millis(2);
/// How long a run may take to accept an earlier connection. It accepts none while it saves a frame.
const BUSY_LIMIT: Duration = Duration::from_secs(60);
const BUFFER_BYTES: u32 = 1 << 16;

/// One end of a pipe. A read waits no longer than its time limit, which is none at first.
pub(crate) struct Stream(File, Cell<Duration>);

impl Stream {
    pub(crate) fn set_read_timeout(&self, limit: Option<Duration>) -> io::Result<()> {
        self.1.set(limit.unwrap_or(Duration::MAX));
        Ok(())
    }
}

impl Read for Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (start, pipe, mut available) = (Instant::now(), self.0.as_raw_handle(), 0);
        loop {
            // SAFETY: the handle is open, and the other pointers may be null.
            check(unsafe {
                PeekNamedPipe(pipe, null_mut(), 0, null_mut(), &mut available, null_mut())
            })?;
            match () {
                _ if available > 0 => return self.0.read(buffer),
                _ if start.elapsed() >= self.1.get() => return Err(ErrorKind::WouldBlock.into()),
                _ => thread::sleep(POLL),
            }
        }
    }
}

impl Write for Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Where the user's runs are listed.
pub(crate) fn folder_path() -> PathBuf {
    env::var_os("LOCALAPPDATA").map_or_else(env::temp_dir, PathBuf::from).join("gpa").join("runs")
}

fn pipe_path(name: &str) -> String {
    format!(r"\\.\pipe\gpa-{name}")
}

fn new_instance(name: &str, flags: u32) -> io::Result<File> {
    let path = Vec::from_iter(pipe_path(name).encode_utf16().chain([0]));
    let (access, mode) = (PIPE_ACCESS_DUPLEX | flags, PIPE_NOWAIT | PIPE_REJECT_REMOTE_CLIENTS);
    let (most, size) = (PIPE_UNLIMITED_INSTANCES, BUFFER_BYTES);
    // SAFETY: the path ends in a NUL, and the call makes a handle.
    let pipe =
        unsafe { own(CreateNamedPipeW(path.as_ptr(), access, mode, most, size, size, 0, null())) };
    pipe.map(File::from)
}

/// The pipe of this process's run. Dropping it removes it.
pub(crate) struct Listener {
    /// The instance that the next client gets.
    waiting: RefCell<File>,
    name: String,
}

impl Listener {
    pub(crate) fn new() -> io::Result<Self> {
        // With the time in it, no later process with this id has the same name.
        let now = UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
        let name = format!("{}-{now}", process::id());
        let waiting = new_instance(&name, FILE_FLAG_FIRST_PIPE_INSTANCE)?.into();
        let words = Vec::from_iter(env::args_os().map(|word| word.to_string_lossy().into_owned()));
        fs::create_dir_all(folder_path())?;
        fs::write(folder_path().join(&name), words.join(" "))?;
        Ok(Self { waiting, name })
    }

    /// The next connection. Neither this nor the connection waits.
    pub(crate) fn accept(&self) -> Option<Stream> {
        let pipe = self.waiting.borrow().as_raw_handle();
        // SAFETY: the handle is open, and was made without overlapped operation.
        let state = check(unsafe { ConnectNamedPipe(pipe, null_mut()) }).err()?.raw_os_error()?;
        // The second is that of a client which has come and gone.
        [ERROR_PIPE_CONNECTED, ERROR_NO_DATA].contains(&(state as u32)).then_some(())?;
        Some(Stream(self.waiting.replace(new_instance(&self.name, 0).ok()?), Cell::default()))
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        // One that is left is removed by the next search.
        _ = fs::remove_file(folder_path().join(&self.name));
    }
}

/// The process id and the name of each run that is listed.
fn listed() -> io::Result<Vec<(u32, String)>> {
    let entries = match fs::read_dir(folder_path()) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries?,
    };
    let names = entries.filter_map(|entry| entry.ok()?.file_name().into_string().ok());
    Ok(names.filter_map(|name| Some((name.split_once('-')?.0.parse().ok()?, name))).collect())
}

/// The words that a run was started with.
pub(crate) fn command_line(process: u32) -> String {
    let found = listed().into_iter().flatten().find(|run| run.0 == process);
    found.and_then(|run| fs::read_to_string(folder_path().join(run.1)).ok()).unwrap_or_default()
}

/// `None` if the run has ended. Another process may have taken its pipe's name since.
fn connect(process: u32, name: &str) -> io::Result<Option<Stream>> {
    let start = Instant::now();
    loop {
        match File::options()
            .read(true)
            .write(true)
            .security_qos_flags(SECURITY_IDENTIFICATION)
            .open(pipe_path(name))
        {
            Ok(pipe) => {
                let mut server = 0;
                // SAFETY: the handle is open.
                check(unsafe { GetNamedPipeServerProcessId(pipe.as_raw_handle(), &mut server) })?;
                return Ok((server == process).then(|| Stream(pipe, Cell::default())));
            }
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            Err(error)
                if error.raw_os_error() == Some(ERROR_PIPE_BUSY as i32)
                    && start.elapsed() < BUSY_LIMIT =>
            {
                thread::sleep(POLL)
            }
            Err(error) => return Err(error),
        }
    }
}

/// A connection to each of the user's runs, after its process id. The files of runs that were killed
/// are removed.
pub(crate) fn connect_to_all() -> io::Result<Vec<(u32, Stream)>> {
    let mut runs = Vec::new();
    for (process, name) in listed()? {
        match connect(process, &name)? {
            Some(stream) => runs.push((process, stream)),
            None => _ = fs::remove_file(folder_path().join(name)),
        }
    }
    runs.sort_by_key(|&(process, _)| process);
    Ok(runs)
}
