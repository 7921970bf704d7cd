//! What a run is doing, and a line of the terminal that shows it.

use std::{
    cell::Cell,
    env, fmt,
    io::{self, Write},
};

use crate::system::terminal::{errors_are_in_foreground, errors_take_escapes};

const BAR_WIDTH: usize = 20;

/// What a run is doing. It displays as one line.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Status {
    /// The program runs, and no frame is being measured.
    #[non_exhaustive]
    Waiting {
        /// The frame that is going on.
        frame: u32,
        /// In frames per second, once that is known.
        rate: Option<f64>,
    },
    /// A frame is being replayed.
    Replaying(Replay),
}

/// How far the replay of a frame has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Replay {
    /// The submission of the frame, from 0.
    pub submission: u32,
    /// How many the frame before had, which is the best guess for this one.
    pub submissions: u32,
    /// The run of this submission, from 0.
    pub run: u32,
    /// How many runs its passes and repeats need.
    pub runs: u32,
}

impl Replay {
    /// The share of the frame that is probably done, from 0 to 1.
    pub fn share(&self) -> f64 {
        let submission = f64::from(self.submission);
        let of_submission = (f64::from(self.run) / f64::from(self.runs.max(1))).min(1.0);
        (submission + of_submission) / f64::from(self.submissions).max(submission + 1.0)
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Waiting { frame, rate: None } => write!(f, "frame {frame}"),
            Self::Waiting { frame, rate: Some(rate) } => write!(f, "frame {frame}, {rate:.1} fps"),
            Self::Replaying(replay) => {
                let bar = "#".repeat((replay.share() * BAR_WIDTH as f64) as usize);
                let [submission, run] = [replay.submission, replay.run].map(|n| u64::from(n) + 1);
                let runs = replay.runs;
                write!(
                    f,
                    "replaying [{bar:-<BAR_WIDTH$}] submission {submission}, run {run} of {runs}"
                )
            }
        }
    }
}

/// The last line of the terminal on standard error, rewritten in place. It writes nothing if there is
/// no such terminal, or while another job is in its foreground.
#[derive(Debug)]
pub struct StatusLine {
    has_terminal: bool,
    is_shown: Cell<bool>,
}

impl Default for StatusLine {
    fn default() -> Self {
        let is_dumb = env::var_os("TERM").is_some_and(|kind| kind == "dumb");
        Self { has_terminal: errors_take_escapes() && !is_dumb, is_shown: Cell::new(false) }
    }
}

impl StatusLine {
    /// Shows a status. `None` erases the line, which must precede any other output.
    pub fn show(&self, status: Option<Status>) {
        let is_ours = self.has_terminal && errors_are_in_foreground();
        let was_shown = self.is_shown.replace(is_ours && status.is_some());
        let text = match status {
            // Wrapping is off meanwhile, so that it stays one line in a narrow terminal.
            Some(status) if is_ours => format!("\r\x1b[K\x1b[?7lgpa: {status} \x1b[?7h"),
            None if is_ours && was_shown => "\r\x1b[K".to_owned(),
            _ => return,
        };
        // Where standard error fails, there is nowhere left to say so.
        _ = io::stderr().write_all(text.as_bytes());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bar_never_overflows_when_a_frame_has_more_submissions_than_the_last() {
        let line = |submission, submissions, run, runs| {
            Status::Replaying(Replay { submission, submissions, run, runs }).to_string()
        };
        assert_eq!(line(1, 2, 2, 4), "replaying [###############-----] submission 2, run 3 of 4");
        assert_eq!(line(3, 0, 0, 2), "replaying [###############-----] submission 4, run 1 of 2");
        assert!(line(u32::MAX, 1, u32::MAX, 0).starts_with("replaying [####################] "));
    }
}
