//! Saving frames while the program makes no call: on a thread of the layer's, and at exit.

use std::{
    cell::Cell,
    sync::{Once, atomic::Ordering::Relaxed},
    thread,
    time::{Duration, Instant},
};

use parking_lot::{RwLock, RwLockReadGuard};

use super::{
    boundaries::{IS_EXITING, reset_after_fork, save_finished, with_profilers},
    launcher::{OncePerProcess, fault, frame, guarded, is_asked_to_stop, job, log},
    saving::{Ending, Saver},
    triggers,
};
use crate::{
    protocol::Event,
    system::{self, Handlers},
};

const PERIOD: Duration = Duration::from_millis(20);
const PROGRESS_PERIOD: Duration = Duration::from_millis(250);

static STARTED: OncePerProcess = OncePerProcess::new();
static HANDLERS: Once = Once::new();
/// Written while the thread works.
static WORKING: RwLock<()> = RwLock::new(());

/// Keeps the thread idle. Some layers crash if one thread calls them while another creates or
/// destroys a device, which a program with one thread never risks.
pub(crate) fn pause() -> Option<RwLockReadGuard<'static, ()>> {
    WORKING.try_read_for(Duration::from_secs(30))
}

/// Starts the thread and registers the exit handler, unless this process has.
pub(crate) fn start() {
    if !STARTED.is_first() {
        return;
    }
    // A child of `fork` has inherited the handlers.
    HANDLERS
        .call_once(|| system::register(Handlers { at_exit, before_fork, after_fork, in_child }));
    let spawn = || thread::Builder::new().name("gpa".into()).spawn(|| guarded(watch));
    if let Err(error) = system::without_signals(spawn) {
        fault(format_args!("a thread could not be started: {error}"));
    }
}

fn watch() {
    let (mut reported, mut next_report) = (0, Instant::now());
    loop {
        thread::sleep(PERIOD);
        let Some(_working) = WORKING.try_write() else { continue };
        if IS_EXITING.load(Relaxed) {
            return;
        }
        if is_asked_to_stop() {
            with_profilers(|all| all.iter().for_each(|profiler| profiler.finish(Ending::Stop)));
            triggers::report_saved(|_| true);
            return log(Event::Stopped);
        }
        job().is_some_and(|job| job.on_demand).then(triggers::poll);
        with_profilers(|all| {
            save_finished(all, |_| false);
            all.iter().for_each(|profiler| profiler.checkpoint(Saver::Watcher));
        });
        if frame() != reported && Instant::now() >= next_report {
            (reported, next_report) = (frame(), Instant::now() + PROGRESS_PERIOD);
            log(Event::Frames(reported));
        }
    }
}

thread_local! {
    /// Held across `fork`, so that the child inherits no lock of the thread's.
    static FORKING: Cell<Option<RwLockReadGuard<'static, ()>>> = const { Cell::new(None) };
}

extern "C" fn before_fork() {
    _ = FORKING.try_with(|forking| forking.set(pause()));
}

extern "C" fn after_fork() {
    _ = FORKING.try_with(Cell::take);
}

extern "C" fn in_child() {
    after_fork();
    reset_after_fork();
}

/// Keeps what was measured if the program exits with devices alive. Handlers run in reverse order,
/// so this one runs before those of the driver, which was loaded earlier.
extern "C" fn at_exit() {
    // A child of `fork` inherits the handler, and must not touch its parent's devices.
    if STARTED.was_done_here() {
        guarded(|| {
            let _paused = pause();
            IS_EXITING.store(true, Relaxed);
            with_profilers(|all| all.iter().for_each(|profiler| profiler.finish(Ending::Exit)));
            triggers::report_saved(|_| true);
        });
    }
}
