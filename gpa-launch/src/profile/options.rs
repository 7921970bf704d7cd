//! What a caller asks of a run, and how it can fail.

use std::{ffi::OsString, io, ops::RangeInclusive, path::Path, time::Duration};

#[doc(inline)]
pub use gpa_layer::protocol::Boundary;
use gpa_layer::protocol::{Job, Passes};
use gpa_report::{CaptureError, MergeError};

use crate::Key;

/// The most frames that one run captures.
pub const MAX_FRAMES: u32 = 10_000;
/// The most times that one run measures each pass.
pub const MAX_REPEATS: u32 = 1_000;
/// The frames that pass before the one that is captured by default.
const WARM_UP: u32 = 5;
/// What the rules read. On a GPU, the layer adds the experiments.
const FOR_EXPLAINING: [&str; 10] = [
    "GPUTime",
    "IAVertices",
    "IAPrimitives",
    "VSInvocations",
    "PSInvocations",
    "CSInvocations",
    "SamplesPassed",
    "Overdraw",
    "IsolatedTime",
    "ShaderWork",
];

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
    /// Whether to start the program for each pass, in place of replay.
    pub relaunch: bool,
    /// Whether to take the passes from consecutive frames, in place of replay.
    pub one_run: bool,
    /// Whether only render passes and labels get rows.
    pub regions_only: bool,
    /// Whether each draw of a multi-draw or indirect draw gets a row.
    pub split_draws: bool,
    /// Whether the results leave out the code of the shaders that `ShaderWork` counts.
    pub no_shaders: bool,
    /// Whether to measure what [`gpa_report::explain`] needs, give rows their state and `bound`, and take pictures.
    pub explain: bool,
    /// How many of each frame's costliest commands get the experiments of `WhatIf`, and pictures.
    pub top: usize,
    /// Whether the program runs on, and each press of the key or call of
    /// [`trigger`](crate::trigger) adds a frame. [`Monitor::captured`](super::Monitor::captured) gets each.
    pub on_demand: bool,
    /// The key that triggers under `on_demand`, if one is to be read.
    pub key: Option<Key>,
    /// How long after the program's start to capture a frame. Without `on_demand`, that ends it.
    pub after: Option<Duration>,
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
            relaunch: false,
            one_run: false,
            regions_only: false,
            split_draws: false,
            no_shaders: false,
            explain: false,
            top: gpa_report::EXPLAINED,
            on_demand: false,
            key: Some(Key::default()),
            after: None,
        }
    }

    pub(super) fn check(&self) -> Result<(), Error> {
        let (first, last) = self.first_and_last();
        let trigger =
            first_given([(self.on_demand, "--on-demand"), (self.after.is_some(), "--after")]);
        let needs_replay = trigger
            .or(first_given([(self.split_draws, "--split-draws"), (self.explain, "--explain")]));
        let replaces_replay =
            first_given([(self.relaunch, "--relaunch"), (self.one_run, "--one-run")]);
        Err(Error::BadOption(match () {
            _ if self.program.is_empty() => "there is no program to start".into(),
            _ if last < first => "the last frame lies before the first".into(),
            _ if last - first >= MAX_FRAMES => format!("at most {MAX_FRAMES} frames can be captured"),
            _ if !(1..=MAX_REPEATS).contains(&self.repeat) => format!("--repeat is from 1 to {MAX_REPEATS}"),
            _ if self.window.is_some() && self.frame_boundary != Boundary::Present => {
                "--window chooses whose presents end the frames, so it needs --frame-boundary present".into()
            }
            _ if self.relaunch && self.one_run => {
                "--relaunch and --one-run are two ways to get the passes; choose one".into()
            }
            _ if let Some((option, other)) = needs_replay.zip(replaces_replay) => {
                format!("{option} needs replay, which {other} turns off")
            }
            _ if let Some(option) = trigger.filter(|_| self.frames.is_some()) => {
                format!("{option} and --frames are two ways to choose the frames; choose one")
            }
            _ if self.explain && self.regions_only => {
                "--explain is about draws, which --regions-only leaves out".into()
            }
            _ if self.split_draws && self.regions_only => {
                "--split-draws gives rows to draws, which --regions-only leaves out".into()
            }
            _ if self.after.zip(self.timeout).is_some_and(|(after, timeout)| after >= timeout) => {
                "--timeout would end the program before --after has passed".into()
            }
            _ => return Ok(()),
        }))
    }

    pub(super) fn is_triggered(&self) -> bool {
        self.on_demand || self.after.is_some()
    }

    fn first_and_last(&self) -> (u32, u32) {
        self.frames.clone().map_or((WARM_UP, WARM_UP), RangeInclusive::into_inner)
    }

    /// `folder` outlasts all launches.
    pub(super) fn first_job(&self, folder: &Path) -> Job {
        let further = FOR_EXPLAINING.into_iter().filter(|_| self.explain).map(String::from);
        Job {
            counters: self.counters.iter().cloned().chain(further).collect(),
            explains: self.explain,
            explained: self.top,
            passes: match () {
                _ if self.relaunch => Passes::Only(0),
                _ if self.one_run => Passes::Consecutive,
                _ => Passes::Replayed,
            },
            on_demand: self.is_triggered(),
            split_draws: self.split_draws,
            repeats: if self.relaunch { 1 } else { self.repeat },
            frames: self.first_and_last(),
            any_frame: self.frames.is_none() && !self.is_triggered(),
            boundary: self.frame_boundary.clone(),
            window: self.window,
            regions_only: self.regions_only,
            trust_secondaries: false,
            shader_folder: (!self.no_shaders).then(|| folder.into()),
        }
    }
}

fn first_given(options: [(bool, &str); 2]) -> Option<&str> {
    options.into_iter().find_map(|(is_given, name)| is_given.then_some(name))
}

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
