//! What the whole process shares: the job, the log, and the count of frames.

mod describe;
mod profiler;
mod sharing;
mod steps;

use std::{
    fmt::Display,
    fs,
    io::Write,
    mem::Discriminant,
    path::PathBuf,
    sync::{
        LazyLock, OnceLock,
        atomic::{AtomicBool, AtomicU32, Ordering::Relaxed},
    },
};

pub(crate) use describe::{Packed, intern};
use gpa_core::Results;
use gpa_report::Capture;
use parking_lot::Mutex;
pub(crate) use profiler::Profiler;
pub(crate) use sharing::LastRun;

use crate::{
    device::with_profilers,
    guarded,
    protocol::{Boundary, Event, FOLDER_VARIABLE, JOB_FILE, Job, Log},
};

static ORDER: LazyLock<Option<(PathBuf, Job)>> = LazyLock::new(|| {
    let folder = PathBuf::from(std::env::var_os(FOLDER_VARIABLE)?);
    let job = serde_json::from_slice(&fs::read(folder.join(JOB_FILE)).ok()?).ok()?;
    Some((folder, job))
});
static FAILED: AtomicBool = AtomicBool::new(false);
/// How many frames have ended.
static FRAMES: AtomicU32 = AtomicU32::new(0);

/// What `gpa run` asked for, if it started this process.
pub(crate) fn job() -> Option<&'static Job> {
    ORDER.as_ref().map(|(_, job)| job)
}

pub(crate) fn log(event: Event) {
    // If it fails, there is nowhere to say so.
    _ = ORDER.as_ref().map(|(folder, _)| Log::write(folder, event));
}

/// Logs an event unless one of its variant has been.
pub(crate) fn log_once(event: Event) {
    static LOGGED: Mutex<Vec<Discriminant<Event>>> = Mutex::new(Vec::new());
    let (mut logged, variant) = (LOGGED.lock(), std::mem::discriminant(&event));
    if !logged.contains(&variant) {
        logged.push(variant);
        log(event);
    }
}

pub(crate) fn refuse(reason: impl Display) {
    log(Event::Refused(reason.to_string()));
}

/// Stops the profiling: no further command buffer is sampled, and no further frame is kept.
#[cold]
pub(crate) fn fault(reason: impl Display) {
    if !FAILED.swap(true, Relaxed) {
        log(Event::Warning(format!("profiling stopped in frame {}: {reason}", frame())));
    }
}

pub(crate) fn has_failed() -> bool {
    FAILED.load(Relaxed)
}

pub(crate) fn frames_end_at(boundary: &Boundary) -> bool {
    job().is_some_and(|job| job.boundary == *boundary)
}

fn frame() -> u32 {
    FRAMES.load(Relaxed)
}

pub(crate) fn end_frame() {
    let ended = FRAMES.fetch_add(1, Relaxed);
    with_profilers(|all| {
        let busy = all.iter().filter(|profiler| !profiler.end_frame(ended)).count();
        if has_failed() || (busy == 0 && !all.is_empty()) {
            log_once(Event::Done);
        }
    });
}

/// Saves a capture, and returns the file's name.
fn save(results: Results) -> Option<String> {
    static SAVED: AtomicU32 = AtomicU32::new(0);
    let name = format!("{}-{}.json", std::process::id(), SAVED.fetch_add(1, Relaxed));
    let write = |folder: &PathBuf| {
        let mut file = std::io::BufWriter::new(fs::File::create(folder.join(&name))?);
        Capture::new(results).write(&mut file).and_then(|()| file.flush())
    };
    let written = write(&ORDER.as_ref()?.0);
    written
        .map(|()| name)
        .map_err(|error| fault(format_args!("a frame could not be saved: {error}")))
        .ok()
}

/// Keeps what was measured if the program exits with devices alive. Handlers run in reverse order,
/// so this one runs before those of the driver, which was loaded earlier.
fn finish_at_exit() {
    static OWNER: OnceLock<u32> = OnceLock::new();
    extern "C" fn at_exit() {
        // A child of `fork` inherits the handler, and must not touch its parent's devices.
        if OWNER.get() == Some(&std::process::id()) {
            guarded(|| {
                with_profilers(|all| all.iter().for_each(|profiler| profiler.finish(false)))
            });
        }
    }
    OWNER.get_or_init(|| {
        // SAFETY: the layer is linked never to be unloaded, so the handler stays valid.
        unsafe { libc::atexit(at_exit) };
        std::process::id()
    });
}
