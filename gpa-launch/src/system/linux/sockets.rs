//! The sockets at which runs take triggers: one for each run, in a folder that only its user can enter.

use std::{
    env,
    fs::{self, DirBuilder, File},
    io::{self, ErrorKind},
    os::{
        fd::AsRawFd,
        unix::{
            fs::{DirBuilderExt, MetadataExt},
            net::UnixListener,
        },
    },
    path::PathBuf,
    process,
    time::UNIX_EPOCH,
};

use rustix::{
    fs::{Mode, OFlags},
    net::sockopt::socket_peercred,
    process::geteuid,
};

pub(crate) type Stream = std::os::unix::net::UnixStream;

/// Where the user's sockets are.
pub(crate) fn folder_path() -> PathBuf {
    let user = geteuid().as_raw();
    // A job that cron starts lacks the variable, and should still find the runs of the desktop.
    let usual = PathBuf::from(format!("/run/user/{user}"));
    let mut runtime = env::var_os("XDG_RUNTIME_DIR").map(PathBuf::from).into_iter().chain([usual]);
    // After `su`, the variable may name another user's.
    match runtime.find(|path| path.metadata().is_ok_and(|it| it.is_dir() && it.uid() == user)) {
        Some(runtime) => runtime.join("gpa"),
        None => env::temp_dir().join(format!("gpa-triggers-{user}")),
    }
}

/// The folder, known to be private.
struct Folder(File);

impl Folder {
    fn open() -> io::Result<Self> {
        let flags = OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        let folder = File::from(rustix::fs::open(folder_path(), flags, Mode::empty())?);
        let found = folder.metadata()?;
        if found.uid() != geteuid().as_raw() || found.mode() & 0o077 != 0 {
            let cure = "it is not yours alone; remove it, or set XDG_RUNTIME_DIR to another folder";
            return Err(io::Error::new(ErrorKind::PermissionDenied, cure));
        }
        Ok(Self(folder))
    }

    /// A path that leads to the folder that was checked, and is short enough for a socket's.
    fn path(&self, name: &str) -> PathBuf {
        format!("/proc/self/fd/{}/{name}", self.0.as_raw_fd()).into()
    }
}

fn is_same_user(stream: &Stream) -> bool {
    socket_peercred(stream).is_ok_and(|peer| peer.uid == geteuid())
}

/// The socket of this process's run. Dropping it removes it.
pub(crate) struct Listener {
    socket: UnixListener,
    folder: Folder,
    name: String,
}

impl Listener {
    pub(crate) fn new() -> io::Result<Self> {
        match DirBuilder::new().mode(0o700).create(folder_path()) {
            Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(error),
            _ => {}
        }
        let folder = Folder::open()?;
        // With the time in it, no later process with this id has the same name.
        let now = UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
        let name = format!("{}-{now}", process::id());
        // Until it listens, it would be taken for that of a run which was killed.
        let draft = folder.path(&format!(".{name}"));
        let socket = UnixListener::bind(&draft)?;
        fs::rename(draft, folder.path(&name))?;
        let listener = Self { socket, folder, name };
        listener.socket.set_nonblocking(true)?;
        Ok(listener)
    }

    /// The next connection from this user. Neither this nor the connection waits.
    pub(crate) fn accept(&self) -> Option<Stream> {
        let (stream, _) = self.socket.accept().ok()?;
        (is_same_user(&stream) && stream.set_nonblocking(true).is_ok()).then_some(stream)
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        // One that is left is removed by the next search.
        _ = fs::remove_file(self.folder.path(&self.name));
    }
}

/// A connection to each of the user's runs, after its process id. The sockets of runs that were
/// killed are removed.
pub(crate) fn connect_to_all() -> io::Result<Vec<(u32, Stream)>> {
    let folder = match Folder::open() {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        folder => folder?,
    };
    let mut runs = Vec::new();
    for entry in fs::read_dir(folder.path(""))? {
        let name = entry?.file_name().to_string_lossy().into_owned();
        let Some(process) = name.split_once('-').and_then(|(id, _)| id.parse().ok()) else {
            continue;
        };
        match Stream::connect(folder.path(&name)) {
            Ok(stream) => runs.extend(is_same_user(&stream).then_some((process, stream))),
            Err(error) if error.kind() == ErrorKind::ConnectionRefused => {
                _ = fs::remove_file(folder.path(&name));
            }
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(error) => return Err(error),
        }
    }
    runs.sort_by_key(|&(process, _)| process);
    Ok(runs)
}
