//! The link to the `gpa run` that started this process: its job, its log and its folder.

use std::{
    env,
    fmt::Display,
    fs,
    io::{self, BufWriter, Seek, Write},
    mem::Discriminant,
    ops::Range,
    path::PathBuf,
    sync::{
        LazyLock,
        atomic::{AtomicBool, AtomicU32, Ordering::Relaxed},
    },
    time::UNIX_EPOCH,
};

use gpa_core::Results;
use gpa_report::Capture;
use parking_lot::Mutex;

use crate::{
    protocol::{
        Event, FOLDER_VARIABLE, Identity, JOB_FILE, Job, Log, STOP_FILE, TRIGGER_FILE, shader_file,
    },
    state::shaders::Code,
};

static LAUNCH: LazyLock<Option<(PathBuf, Job)>> = LazyLock::new(|| {
    let folder = PathBuf::from(env::var_os(FOLDER_VARIABLE)?);
    let job = serde_json::from_slice(&fs::read(folder.join(JOB_FILE)).ok()?).ok()?;
    Some((folder, job))
});
static FAILED: AtomicBool = AtomicBool::new(false);
/// How many frames have ended.
pub(super) static FRAMES: AtomicU32 = AtomicU32::new(0);

/// What `gpa run` asked for, if it started this process.
pub(crate) fn job() -> Option<&'static Job> {
    LAUNCH.as_ref().map(|(_, job)| job)
}

/// The number of the frame that is going on.
pub(crate) fn frame() -> u32 {
    FRAMES.load(Relaxed)
}

pub(super) fn is_asked_to_stop() -> bool {
    LAUNCH.as_ref().is_some_and(|(folder, _)| folder.join(STOP_FILE).exists())
}

/// How many triggers there have been.
pub(super) fn triggers() -> u64 {
    let file = LAUNCH.as_ref().and_then(|(folder, _)| fs::metadata(folder.join(TRIGGER_FILE)).ok());
    file.map_or(0, |file| file.len())
}

pub(crate) fn log(event: Event) {
    // If it fails, there is nowhere to say so.
    _ = LAUNCH.as_ref().map(|(folder, _)| Log::write(folder, event));
}

/// Logs an event unless this process has logged one of its variant.
pub(super) fn log_once(event: Event) {
    static LOGGED: Mutex<Vec<(u32, Discriminant<Event>)>> = Mutex::new(Vec::new());
    let (mut logged, variant) =
        (LOGGED.lock(), (std::process::id(), std::mem::discriminant(&event)));
    if !logged.contains(&variant) {
        logged.push(variant);
        log(event);
    }
}

/// Something to do once in each process, also in a child of `fork`.
pub(super) struct OncePerProcess(AtomicU32);

impl OncePerProcess {
    pub(super) const fn new() -> Self {
        Self(AtomicU32::new(0))
    }

    pub(super) fn is_first(&self) -> bool {
        self.0.swap(std::process::id(), Relaxed) != std::process::id()
    }

    pub(super) fn was_done_here(&self) -> bool {
        self.0.load(Relaxed) == std::process::id()
    }
}

/// Says which process this is, once; `before` is called first.
pub(crate) fn introduce(before: impl FnOnce()) {
    static INTRODUCTION: OncePerProcess = OncePerProcess::new();
    if !INTRODUCTION.is_first() {
        return;
    }
    before();
    // Short enough for one write to the log, however it is escaped.
    let short = |text: &str| text.chars().take(200).collect();
    // Under Wine, the first argument is a Windows path.
    let file_name = |path: &str| short(path.rsplit(['/', '\\']).next().unwrap_or_default());
    let mut words = env::args_os().map(|word| word.to_string_lossy().into_owned());
    let name = file_name(&words.next().unwrap_or_default());
    let arguments = words.collect::<Vec<_>>().join(" ");
    log(Event::Process(Identity {
        name,
        executable: file_name(&env::current_exe().unwrap_or_default().to_string_lossy()),
        arguments_hash: xxhash_rust::xxh3::xxh3_64(arguments.as_bytes()),
        arguments: short(&arguments),
    }));
}

pub(crate) fn refuse(reason: impl Display) {
    log(Event::Refused(reason.to_string()));
}

/// Stops the profiling: no further command buffer is sampled, and no further frame is kept.
#[cold]
pub(crate) fn fault(reason: impl Display) {
    if !FAILED.swap(true, Relaxed) {
        log(Event::Fault(format!("profiling stopped in frame {}: {reason}", frame())));
    }
}

pub(crate) fn has_failed() -> bool {
    FAILED.load(Relaxed)
}

/// Runs a part of the layer's own work. A panic there stops the profiling, not the program.
#[inline]
pub(crate) fn guarded<T>(work: impl FnOnce() -> T) -> Option<T> {
    let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
    outcome.inspect_err(|_| fault("the layer panicked")).ok()
}

/// The name and path of this process's file for a `key`.
fn file(key: impl Display) -> Option<(String, PathBuf)> {
    // A process keeps its id across `exec`.
    static STARTED: LazyLock<u128> =
        LazyLock::new(|| UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos());
    let name = format!("{}-{}-{key}.json", std::process::id(), *STARTED);
    let path = LAUNCH.as_ref()?.0.join(&name);
    Some((name, path))
}

/// Writes a capture at the end of a file, and returns where it lies there.
fn write(mut file: fs::File, results: Results) -> io::Result<Range<u64>> {
    let start = file.seek(io::SeekFrom::End(0))?;
    let mut file = BufWriter::new(file);
    Capture::new(results).write(&mut file)?;
    file.flush()?;
    Ok(start..file.stream_position()?)
}

fn cannot_save(error: io::Error) {
    fault(format_args!("a frame could not be saved: {error}"));
}

/// Saves a capture in place of an earlier one with this `key`, and returns the file's name.
pub(super) fn save(key: impl Display, results: Results) -> Option<String> {
    let (name, path) = file(key)?;
    let draft = path.with_extension("part");
    let written = fs::File::create(&draft).and_then(|file| write(file, results));
    written.and_then(|_| fs::rename(draft, &path)).map_err(cannot_save).ok()?;
    Some(name)
}

/// Saves a shader's code for the capture, unless that leaves it out.
pub(crate) fn save_shader(code: &Code) {
    let folder = job().and_then(|job| job.shader_folder.as_deref());
    let Some((folder, path)) = folder
        .map(|folder| (folder, shader_file(folder, code.hash)))
        .filter(|(_, path)| !path.exists())
    else {
        return;
    };
    // Another thread or process may be saving the same.
    let draft =
        folder.join(format!("{}-{:?}.part", std::process::id(), std::thread::current().id()));
    let bytes: Vec<u8> = code.words.iter().flat_map(|word| word.to_ne_bytes()).collect();
    fs::write(&draft, bytes).and_then(|()| fs::rename(draft, path)).unwrap_or_else(cannot_save);
}

/// Adds a capture to those with this `key`, and returns the file's name and its place there.
pub(super) fn append(key: impl Display, results: Results) -> Option<(String, Range<u64>)> {
    let (name, path) = file(key)?;
    let file = fs::File::options().create(true).append(true).open(path);
    Some((name, file.and_then(|file| write(file, results)).map_err(cannot_save).ok()?))
}
