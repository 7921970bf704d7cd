//! What the command and the layer tell each other, through files in a folder of the command's.

use std::{
    ffi::{CStr, CString},
    fs,
    io::{self, BufRead, BufReader, Write},
    os::unix::{ffi::OsStringExt, fs::OpenOptionsExt},
    path::Path,
};

use serde::{Deserialize, Serialize};

/// The layer's name.
pub const LAYER: &CStr = c"VK_LAYER_GPA_run";
/// The variable that names the folder. Without it, the layer passes every call on.
pub const FOLDER_VARIABLE: &str = "GPA_RUN_FOLDER";
/// The file that holds the [`Job`].
pub const JOB_FILE: &str = "job.json";
const LOG_FILE: &str = "log";

/// The manifest by which the loader finds the layer in `library`.
pub fn manifest(library: &Path) -> String {
    let layer = serde_json::json!({
        "name": LAYER.to_string_lossy(),
        "type": "GLOBAL",
        "library_path": library.to_string_lossy(),
        "api_version": "1.4.0",
        "implementation_version": "1",
        "description": "Per-draw counters for gpa run",
        "functions": {"vkNegotiateLoaderLayerInterfaceVersion": "gpa_layer_negotiate"},
    });
    serde_json::json!({"file_format_version": "1.1.2", "layer": layer}).to_string()
}

/// What ends a frame.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Boundary {
    /// A present.
    Present,
    /// A submit call with command buffers.
    Submit,
    /// A queue label of this name, or a submit call with a command buffer that has one.
    Label(String),
}

/// What one launch is to measure.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Job {
    /// Names, groups and patterns.
    pub counters: Vec<String>,
    /// The pass to take, with the rest of its group; or all, from consecutive frames.
    pub pass: Option<usize>,
    /// How often to take all passes.
    pub repeats: u32,
    /// The first frame and the last.
    pub frames: (u32, u32),
    /// Whether the last whole frame will do, if the program ends before the first.
    pub any_frame: bool,
    /// What ends a frame.
    pub boundary: Boundary,
    /// Whether only render passes and labels get rows.
    pub regions_only: bool,
    /// Whether to sample secondaries that could run twice in one render pass.
    pub trust_secondaries: bool,
}

/// Each process sends a [`Message`] a line. It is a named pipe, which works when the disk is full.
pub struct Log {
    pipe: BufReader<fs::File>,
    line: Vec<u8>,
}

impl Log {
    /// Both ends read and write, so that neither waits for the other, or dies without it.
    fn open(folder: &Path, flags: i32) -> io::Result<fs::File> {
        fs::File::options().read(true).write(true).custom_flags(flags).open(folder.join(LOG_FILE))
    }

    /// Makes the log in `folder`, to read from it.
    pub fn create(folder: &Path) -> io::Result<Self> {
        let path = CString::new(folder.join(LOG_FILE).into_os_string().into_vec())?;
        // SAFETY: the path ends in a NUL.
        if unsafe { libc::mkfifo(path.as_ptr(), 0o600) } != 0 {
            return Err(io::Error::last_os_error());
        }
        Ok(Self { pipe: BufReader::new(Self::open(folder, libc::O_NONBLOCK)?), line: Vec::new() })
    }

    /// Adds the messages that have arrived. This does not wait.
    pub fn read(&mut self, messages: &mut Vec<Message>) -> io::Result<()> {
        loop {
            match self.pipe.read_until(b'\n', &mut self.line) {
                Ok(0) => return Ok(()),
                Ok(_) => messages.extend(serde_json::from_slice(&std::mem::take(&mut self.line))),
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => return Ok(()),
                Err(error) => return Err(error),
            }
        }
    }

    /// One write keeps the lines of processes apart.
    pub(crate) fn write(folder: &Path, event: Event) -> io::Result<()> {
        let line = serde_json::to_string(&Message { process: std::process::id(), event })? + "\n";
        Self::open(folder, 0)?.write_all(line.as_bytes())
    }
}

/// One line of the log.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Message {
    /// The process that wrote it.
    pub process: u32,
    /// What it says.
    pub event: Event,
}

/// Something that happened in the layer. Devices are numbered as their process creates them.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the fields are named in each variant's text")]
pub enum Event {
    /// The program created an instance.
    Instance,
    /// A `device` is profiled. `file` is a capture with its plan and counters, and no rows;
    /// `launches` has the first pass of each launch that the plan needs.
    Device { device: u32, file: String, launches: Vec<usize> },
    /// `file` is a capture of one `pass` and `repeat` of a `frame`. It replaces an earlier one.
    Frame { device: u32, frame: u32, pass: usize, repeat: u32, file: String },
    /// A secondary was left unsampled because it could run twice in one render pass.
    SecondarySpared,
    /// A secondary did run twice in one render pass.
    SecondaryRanTwice,
    /// A command buffer was pending on two queues at once, and one of these runs was measured.
    RanOnTwoQueues,
    /// Something that a reader of the results should know.
    Warning(String),
    /// The request cannot be met on a device.
    Refused(String),
    /// The process has nothing more to measure, and may be ended.
    Done,
    /// The process ended or destroyed a device after this many whole `frames`.
    Ended { frames: u32, cleanly: bool },
}
