//! What a caller asks of a run, and how it can fail.

use std::{ffi::OsString, io, ops::RangeInclusive, time::Duration};

#[doc(inline)]
pub use gpa_layer::protocol::Boundary;
use gpa_layer::protocol::{Job, Passes};
use gpa_report::{CaptureError, MergeError};

/// The most frames that one run captures.
pub const MAX_FRAMES: u32 = 10_000;
/// The most times that one run measures each pass.
pub const MAX_REPEATS: u32 = 1_000;
/// The frames that pass before the one that is captured by default.
const WARM_UP: u32 = 5;

/// What to profile. Each field is the option of `gpa run` with its name, which messages use.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The program and its arguments.
    pub program: Vec<OsString>,
    /// Names, groups and patterns of counters.
    pub counters: Vec<String>,
    /// The frames, counted from 0. Without them it is frame 5, or the last of a shorter run.
    pub frames: Option<RangeInclusive<u32>>,
    /// What ends a frame.
    pub frame_boundary: Boundary,
    /// Of the processes that the program starts, the name or number of the one to measure.
    pub process: Option<String>,
    /// Of several windows, the one whose presents end the frames.
    pub window: Option<u32>,
    /// How long a launch may take.
    pub timeout: Option<Duration>,
    /// How often to measure each pass.
    pub repeat: u32,
    /// Whether to start the program once, and take the passes from consecutive frames.
    pub one_run: bool,
    /// Whether only render passes and labels get rows.
    pub regions_only: bool,
}

impl Options {
    /// Options that measure each of these counters once, in the default frame.
    pub fn new(
        program: impl IntoIterator<Item = impl Into<OsString>>,
        counters: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        Self {
            program: program.into_iter().map(Into::into).collect(),
            counters: counters.into_iter().map(Into::into).collect(),
            frames: None,
            frame_boundary: Boundary::Present,
            process: None,
            window: None,
            timeout: None,
            repeat: 1,
            one_run: false,
            regions_only: false,
        }
    }

    pub(super) fn check(&self) -> Result<(), Error> {
        let (first, last) = self.first_and_last();
        Err(Error::BadOption(match () {
            _ if self.program.is_empty() => "there is no program to start".into(),
            _ if last < first => "the last frame lies before the first".into(),
            _ if last - first >= MAX_FRAMES => format!("at most {MAX_FRAMES} frames can be captured"),
            _ if !(1..=MAX_REPEATS).contains(&self.repeat) => format!("--repeat is from 1 to {MAX_REPEATS}"),
            _ if self.window.is_some() && self.frame_boundary != Boundary::Present => {
                "--window chooses whose presents end the frames, so it needs --frame-boundary present".into()
            }
            _ => return Ok(()),
        }))
    }

    fn first_and_last(&self) -> (u32, u32) {
        self.frames.clone().map_or((WARM_UP, WARM_UP), RangeInclusive::into_inner)
    }

    pub(super) fn first_job(&self) -> Job {
        Job {
            counters: self.counters.clone(),
            passes: if self.one_run { Passes::Consecutive } else { Passes::Only(0) },
            on_demand: false,
            split_draws: false,
            repeats: if self.one_run { self.repeat } else { 1 },
            frames: self.first_and_last(),
            any_frame: self.frames.is_none(),
            boundary: self.frame_boundary.clone(),
            window: self.window,
            regions_only: self.regions_only,
            trust_secondaries: false,
        }
    }
}

/// How a caller follows a run. `()` shows nothing and never interrupts.
pub trait Monitor {
    /// Takes a line of progress, which may hold the program's own text.
    fn note(&self, _line: &str) {}

    /// Whether to stop, and keep what has been measured. It is asked often.
    fn is_interrupted(&self) -> bool {
        false
    }
}

impl Monitor for () {}

/// Why a run gave no results.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The options make no sense, as the text says.
    #[error("{0}")]
    BadOption(String),
    /// There is no layer, or it cannot be loaded from the temporary folder.
    #[error("{0}")]
    NoLayer(String),
    /// A call to the operating system failed, in what the text says.
    #[error("{0}")]
    System(String, #[source] io::Error),
    /// A file of the layer's is damaged.
    #[error("cannot read what the layer saved")]
    Capture(#[from] CaptureError),
    /// The passes do not fit in one table.
    #[error(transparent)]
    Merge(#[from] MergeError),
    /// The program ran, and the text says why no frame was measured.
    #[error("nothing was measured: {0}")]
    NothingMeasured(String),
}

impl Error {
    pub(super) fn system(what: impl Into<String>) -> impl FnOnce(io::Error) -> Self {
        |error| Self::System(what.into(), error)
    }
}
