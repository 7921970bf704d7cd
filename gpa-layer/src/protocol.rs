//! What the command and the layer tell each other, through files in a folder of the command's.

use std::{
    ffi::CStr,
    fs,
    io::{self, BufRead, BufReader, Write},
    ops::Range,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use crate::system;

/// The layer's name.
pub const LAYER: &CStr = c"VK_LAYER_GPA_run";
/// The variable that names the folder. Without it, the layer passes every call on.
pub const FOLDER_VARIABLE: &str = "GPA_RUN_FOLDER";
/// The file that holds the [`Job`].
pub const JOB_FILE: &str = "job.json";
/// A file that asks each process to save what it has, and then to send [`Event::Stopped`].
pub const STOP_FILE: &str = "stop";
/// Under [`Job::on_demand`], each byte that is appended to this file asks every process that has
/// introduced itself for one more frame, which [`Event::Captured`] answers.
pub const TRIGGER_FILE: &str = "triggers";
/// The attribute of a label's row that goes on from the [`Event::Part`] before.
pub const CONTINUED: &str = "continued";
const LOG_FILE: &str = "log";

/// The manifest by which the loader finds the layer in `library`. It is that of an implicit layer,
/// which stays on if the program sets the variables for explicit ones.
pub fn manifest(library: &Path) -> String {
    let layer = serde_json::json!({
        "name": LAYER.to_string_lossy(),
        "type": "GLOBAL",
        "library_path": library.to_string_lossy(),
        "api_version": "1.4.0",
        "implementation_version": "1",
        "description": "Per-draw counters for gpa run",
        "disable_environment": {"GPA_RUN_DISABLE_LAYER": "1"},
        "functions": {"vkNegotiateLoaderLayerInterfaceVersion": "gpa_layer_negotiate"},
    });
    serde_json::json!({"file_format_version": "1.1.2", "layer": layer}).to_string()
}

/// What ends a frame.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Boundary {
    /// A present, or the end of a frame as `VK_EXT_frame_boundary` marks it.
    #[default]
    Present,
    /// A submit call with command buffers.
    Submit,
    /// A queue label of this name, or a submit call with a command buffer that has one.
    Label(String),
}

/// How a launch gets its passes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Passes {
    /// All from the same frame, by replaying each submission. They are saved together, as pass 0.
    #[default]
    Replayed,
    /// All, from consecutive frames.
    Consecutive,
    /// This one, with the rest of its group.
    Only(usize),
}

/// What one launch is to measure.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Job {
    /// Names, groups and patterns.
    pub counters: Vec<String>,
    /// The passes to take.
    pub passes: Passes,
    /// How often to take all passes.
    pub repeats: u32,
    /// The first frame and the last.
    pub frames: (u32, u32),
    /// Whether the last whole frame will do, if the program ends before the first.
    pub any_frame: bool,
    /// Whether [`TRIGGER_FILE`] chooses the frames, in place of the two above. It needs replay.
    pub on_demand: bool,
    /// Whether each draw of a multi-draw or indirect draw gets a row. It needs replay.
    pub split_draws: bool,
    /// Whether rows get their state and pictures, and on a GPU the experiments. It needs replay.
    pub explains: bool,
    /// How many of a frame's costliest commands get experiments and pictures.
    pub explained: usize,
    /// What ends a frame.
    pub boundary: Boundary,
    /// The window whose presents end frames, if the user chose one.
    pub window: Option<u32>,
    /// Whether only render passes and labels get rows.
    pub regions_only: bool,
    /// Whether to sample secondaries that could run twice in one render pass.
    pub trust_secondaries: bool,
    /// Where the code of counted shaders goes, unless it is left out. Each is a [`shader_file`].
    pub shader_folder: Option<PathBuf>,
}

/// The file with the words of the shader of this hash, so that each frame's capture need not have them.
pub fn shader_file(folder: &Path, hash: u64) -> PathBuf {
    folder.join(format!("{hash:016x}.spv"))
}

/// Each process writes one [`Message`] per line.
pub struct Log {
    file: BufReader<fs::File>,
    line: Vec<u8>,
}

impl Log {
    /// Makes the log in `folder`, to read from it.
    pub fn create(folder: &Path) -> io::Result<Self> {
        let file = BufReader::new(system::create_log(&folder.join(LOG_FILE))?);
        Ok(Self { file, line: Vec::new() })
    }

    /// The messages that have arrived. This does not wait.
    pub fn read(&mut self) -> io::Result<Vec<Message>> {
        let mut messages = Vec::new();
        loop {
            match self.file.read_until(b'\n', &mut self.line) {
                Ok(_) if !self.line.ends_with(b"\n") => return Ok(messages),
                Ok(_) => messages.extend(serde_json::from_slice(&std::mem::take(&mut self.line))),
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => return Ok(messages),
                Err(error) => return Err(error),
            }
        }
    }

    /// One write of up to 4,096 bytes keeps the lines of processes apart.
    pub(crate) fn write(folder: &Path, event: Event) -> io::Result<()> {
        let line = serde_json::to_string(&Message { process: std::process::id(), event })? + "\n";
        system::open_log(&folder.join(LOG_FILE))?.write_all(line.as_bytes())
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

/// What tells a process from the others, and finds it again in the next launch.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    /// The file name in its first argument.
    pub name: String,
    /// The file name of its executable.
    pub executable: String,
    /// The start of its other arguments.
    pub arguments: String,
    /// A hash of all of them.
    pub arguments_hash: u64,
}

/// A saved capture of one pass and repeat of a frame. It replaces an earlier one of the same.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SavedFrame {
    /// The frame that it is reported as.
    pub frame: u32,
    /// The pass; of a group, the last.
    pub pass: usize,
    /// The repeat.
    pub repeat: u32,
    /// The frame that was going on, if it was saved before that frame's end.
    pub unfinished_frame: Option<u32>,
    /// Its file in the folder.
    pub file: String,
}

/// Something that happened in the layer. Devices are numbered as their process creates them.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the fields are named in each variant's text")]
pub enum Event {
    /// A process begins to use Vulkan. After `exec`, it is another with the same id.
    Process(Identity),
    /// `vkCreateInstance` or `vkCreateDevice` failed, as the text says.
    CreationFailed(String),
    /// A `device` is profiled. `file` is a capture with its plan and counters, and no rows;
    /// `launches` has the first pass of each launch that the plan needs.
    Device { device: u32, file: String, launches: Vec<usize> },
    /// A `device` has `saved` a frame.
    Frame { device: u32, saved: SavedFrame },
    /// A `device` has `saved` the work of frame 0 since its last part, as a capture in these `bytes`
    /// of the file. Each queue's rows lie under a row for that queue. [`Event::Frame`] replaces them,
    /// and is replaced by a later part, which then starts at the beginning of the frame.
    Part { device: u32, saved: SavedFrame, bytes: Range<u64> },
    /// Replay has come to this `run` of `runs` in this `submission` of the frame, both from 0. The
    /// frame before had so many `submissions`.
    Replaying { submission: u32, submissions: u32, run: u32, runs: u32 },
    /// Every device has saved this frame, which a trigger asked for.
    Captured(u32),
    /// `ExecutionStart` and `ExecutionEnd` of this pass are missing, because replay held up the
    /// program between two submissions. A launch for that pass alone gets them.
    TimelineStalled(usize),
    /// A `pass` of a `device` was left out, because no command buffers were recorded for it.
    PassSkipped { device: u32, pass: usize },
    /// The next window has its first swapchain, of this `width` and `height`.
    Window { width: u32, height: u32 },
    /// This window ended a frame while there were others.
    MainWindow(u32),
    /// This many frames have ended.
    Frames(u32),
    /// A secondary was left unsampled because it could run twice before its queries are reset.
    SecondaryUnmeasured,
    /// Such a secondary did run twice.
    SecondaryRanTwice,
    /// A command buffer was pending on two queues at once, and one of these runs was measured.
    RanOnTwoQueues,
    /// The profiling stopped, as the text says.
    Fault(String),
    /// The request cannot be met on a device.
    Refused(String),
    /// The process has nothing more to measure, and may be ended.
    Done,
    /// A `device` has got work to measure, since it was created, was idle or had ended.
    Busy { device: u32 },
    /// A `device` has saved all that it has to so far, so nothing is lost if its process ends now.
    Idle { device: u32 },
    /// A `device` has saved all that it ran. It was `destroyed`, or else its process is exiting.
    Ended { device: u32, destroyed: bool },
    /// The process has saved what it has, as [`STOP_FILE`] asked.
    Stopped,
}
