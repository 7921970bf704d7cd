//! How a caller follows a run.

use gpa_core::Results;

use crate::Status;

/// How a caller follows a run. `()` shows nothing and never interrupts.
pub trait Monitor {
    /// Takes a line of progress, which may hold the program's own text.
    fn note(&self, _line: &str) {}

    /// Whether to stop, and keep what has been measured. It is asked often.
    fn is_interrupted(&self) -> bool {
        false
    }

    /// Takes what is going on, up to ten times a second, or `None` once that no longer holds.
    /// [`StatusLine`](crate::StatusLine) shows it in a terminal.
    fn status(&self, _status: Option<Status>) {}

    /// Takes each frame of a run with [`Options::on_demand`](super::Options::on_demand).
    ///
    /// [`trigger`](crate::trigger) returns after this has, so the frame can be saved first. An error
    /// becomes a note and that call's error, and the run goes on with the frame kept.
    fn captured(&self, _captured: Captured) -> Result<(), String> {
        Ok(())
    }
}

impl Monitor for () {}

/// What a trigger gave.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Captured {
    /// The frame's number, counted from 0.
    pub number: u32,
    /// The table of this frame.
    pub frame: Results,
    /// The table of all frames so far.
    pub all: Results,
}
