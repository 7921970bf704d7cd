//! The process's frames, which all of its devices share, and what ends them.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU32, Ordering::Relaxed},
    },
    time::Duration,
};

use parking_lot::RwLock;

use super::{
    Profiler,
    launcher::{FRAMES, fault, frame, has_failed, job, log, log_once},
    saving::{Ending, Saver},
    triggers,
};
use crate::{
    protocol::{Boundary, Event},
    state::WINDOWS,
};

/// Read while profilers are in use, so that none outlives its device.
static PROFILERS: RwLock<Vec<Arc<Profiler>>> = RwLock::new(Vec::new());
/// Set once the exit handler has run.
pub(super) static IS_EXITING: AtomicBool = AtomicBool::new(false);

pub(crate) fn add(profiler: Arc<Profiler>) {
    PROFILERS.write().push(profiler);
}

/// Precedes the destruction of the profiler's device.
pub(crate) fn remove(profiler: &Arc<Profiler>) {
    PROFILERS.write().retain(|other| !Arc::ptr_eq(other, profiler));
    profiler.finish(Ending::Destroyed);
    with_profilers(|all| save_finished(all, |_| false));
}

/// Calls `act` with every device's profiler, unless the list is locked for too long.
pub(super) fn with_profilers(act: impl FnOnce(&[Arc<Profiler>])) {
    match PROFILERS.try_read_for(Duration::from_secs(5)) {
        Some(all) => act(&all),
        None => fault("a device took too long to be created or destroyed"),
    }
}

/// Makes a child of `fork` start at frame 0, with none of its parent's devices.
pub(super) fn reset_after_fork() {
    FRAMES.store(0, Relaxed);
    if let Some(mut inherited) = PROFILERS.try_write() {
        std::mem::forget(std::mem::take(&mut *inherited));
    }
}

/// Saves the frames that have finished, and tells the command once it has all that it asked for.
/// `waits` says for each profiler whether to give the GPU time.
pub(super) fn save_finished(all: &[Arc<Profiler>], mut waits: impl FnMut(&Profiler) -> bool) {
    let mut busy = 0;
    for profiler in all {
        let is_done = profiler.save_finished(waits(profiler));
        if is_done || has_failed() || (profiler.job.on_demand && !triggers::is_armed()) {
            profiler.context.restore_idle_clocks();
        }
        busy += usize::from(!is_done);
    }
    triggers::report_saved(|frame| all.iter().all(|profiler| profiler.has_saved(frame)));
    if busy == 0
        && !all.is_empty()
        && job().is_some_and(|job| !job.on_demand && frame() > job.frames.1)
    {
        report_done();
    }
}

fn report_done() {
    log_once(Event::Frames(frame()));
    log_once(Event::Done);
}

fn end_frame() {
    let ended = FRAMES.fetch_add(1, Relaxed);
    with_profilers(|all| {
        if job().is_some_and(|job| job.on_demand) {
            end_triggered_frame(all, ended);
        } else {
            // The program may end abruptly after its last frame, so that one is waited for.
            save_finished(all, |profiler| profiler.end_frame(ended) || has_failed());
        }
        if has_failed() {
            report_done();
        }
    });
}

/// The watcher saves it, so that the program goes on.
fn end_triggered_frame(all: &[Arc<Profiler>], number: u32) {
    let progress = || all.iter().map(|profiler| profiler.progress());
    let is_whole =
        progress().any(|(has_run, _)| has_run) && !progress().any(|(_, is_mixed)| is_mixed);
    let answers = !has_failed() && triggers::accept(number, is_whole);
    all.iter().for_each(|profiler| profiler.end_triggered_frame(number, answers));
    answers.then(|| triggers::await_saving(number));
}

/// Follows a submit call. `is_marked` says that it ends a frame by `VK_EXT_frame_boundary`.
pub(crate) fn after_submit(has_work: bool, has_label: bool, is_marked: bool) {
    let ends = job().is_some_and(|job| match job.boundary {
        Boundary::Present => job.window.is_none() && marks_frames(is_marked) && is_marked,
        Boundary::Submit => has_work,
        Boundary::Label(_) => has_label,
    });
    ends.then(end_frame);
}

/// Follows a present to these windows.
pub(crate) fn after_present(windows: &[u32], is_marked: bool) {
    static REPORTED: AtomicU32 = AtomicU32::new(u32::MAX);
    let Some(job) = job().filter(|job| job.boundary == Boundary::Present) else { return };
    if job.window.is_none() && marks_frames(is_marked) {
        is_marked.then(end_frame);
        return;
    }
    let mut all = WINDOWS.lock();
    let Some(window) = all.present(windows, job.window) else { return };
    if all.are_several()
        && (job.on_demand || frame() <= job.frames.1)
        && REPORTED.swap(window, Relaxed) != window
    {
        log(Event::MainWindow(window));
    }
    drop(all);
    end_frame();
}

/// Whether the program has marked the end of a frame. From then on, only its marks end frames.
fn marks_frames(is_marked: bool) -> bool {
    static HAS_MARKED: AtomicBool = AtomicBool::new(false);
    HAS_MARKED.fetch_or(is_marked, Relaxed) || is_marked
}

/// Follows the beginning or insertion of a queue label.
pub(crate) fn after_queue_label(label: &str) {
    if job().is_some_and(|job| matches!(&job.boundary, Boundary::Label(name) if name == label)) {
        end_frame();
    }
}

/// Follows a wait for the GPU in which the program was ready to be held up.
pub(crate) fn after_wait(profiler: &Profiler) {
    if IS_EXITING.load(Relaxed) {
        profiler.finish(Ending::Exit);
    } else {
        profiler.checkpoint(Saver::Program);
    }
}
