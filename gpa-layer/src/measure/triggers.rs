//! The frames that triggers ask for, which all of a process's devices share.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use parking_lot::Mutex;

use super::launcher::{self, frame, log};
use crate::protocol::Event;

/// How many frames a trigger waits for one with work, all of it recorded since the trigger.
const MAX_ATTEMPTS: u32 = 8;
const NEVER: u32 = u32::MAX;

/// The first frame to measure.
static FIRST: AtomicU32 = AtomicU32::new(NEVER);
static TRIGGERS: Mutex<Triggers> =
    Mutex::new(Triggers { answered: 0, attempts: 0, last_work: NEVER, unsaved: Vec::new() });

struct Triggers {
    /// How many of the command's triggers have had their frame, or came before this process.
    answered: u64,
    /// The frames that the current one has let pass.
    attempts: u32,
    /// The last frame in which work was submitted.
    last_work: u32,
    /// Frames that answer a trigger, and are not saved yet.
    unsaved: Vec<u32>,
}

/// Precedes the introduction of this process.
pub(crate) fn ignore_earlier() {
    TRIGGERS.lock().answered = launcher::triggers();
    FIRST.store(NEVER, Relaxed);
}

/// Whether a trigger waits for its frame, so that command buffers must be stored.
pub(super) fn is_armed() -> bool {
    FIRST.load(Relaxed) != NEVER
}

pub(super) fn wants(frame: u32) -> bool {
    frame >= FIRST.load(Relaxed)
}

pub(super) fn is_last_attempt() -> bool {
    TRIGGERS.lock().attempts + 1 >= MAX_ATTEMPTS
}

/// Precedes the decision whether a submission is measured. No frame is measured from its middle.
pub(super) fn note_work() {
    TRIGGERS.lock().last_work = frame();
}

/// Looks for a new trigger.
pub(super) fn poll() {
    let asked = launcher::triggers();
    let triggers = TRIGGERS.lock();
    if asked > triggers.answered && !is_armed() {
        let frame = frame();
        FIRST.store(frame + u32::from(triggers.last_work == frame), Relaxed);
    }
}

/// Says whether a frame that has ended answers a trigger. It should not unless it `is_whole`.
pub(super) fn accept(frame: u32, is_whole: bool) -> bool {
    let is_accepted = wants(frame) && (is_whole || is_last_attempt());
    let mut triggers = TRIGGERS.lock();
    if is_accepted {
        (triggers.answered, triggers.attempts) = (triggers.answered + 1, 0);
        FIRST.store(NEVER, Relaxed);
    } else if wants(frame) {
        triggers.attempts += 1;
    }
    is_accepted
}

/// Follows the end of an accepted frame on every device.
pub(super) fn await_saving(frame: u32) {
    TRIGGERS.lock().unsaved.push(frame);
}

/// Tells the command of the frames that `is_saved` holds for.
pub(super) fn report_saved(is_saved: impl Fn(u32) -> bool) {
    let frames = TRIGGERS.lock().unsaved.clone();
    for frame in frames.into_iter().take_while(|&frame| is_saved(frame)) {
        if TRIGGERS.lock().unsaved.extract_if(.., |other| *other == frame).count() > 0 {
            log(Event::Captured(frame));
        }
    }
}
