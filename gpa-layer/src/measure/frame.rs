//! What ran in one frame, queue by queue.

use std::sync::Arc;

use gpa_core::{Picture, Shader, backend::InjectedSubmission};
use gpa_vulkan::Vulkan;

use super::commands::{Attributes, Commands};

pub(crate) type Queries = InjectedSubmission<Vulkan>;

/// Vulkan keeps the labels of a queue apart from those of its command buffers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum LabelStack {
    Queue,
    CommandBuffer,
}

/// The open labels of a queue, in the order in which they began.
pub(super) type OpenLabels = Vec<(LabelStack, Arc<str>)>;

/// What `--explain` adds to the rows of one submission.
#[derive(Default)]
pub(crate) struct RowDetails {
    /// One for each command, and for each render pass, in the order in which they ran.
    pub(crate) commands: Vec<Attributes>,
    pub(crate) render_passes: Vec<Attributes>,
    /// Those that these name.
    pub(crate) pictures: Vec<Picture>,
    /// What it left ready to be presented.
    pub(crate) presented: Option<Picture>,
}

/// The queries of the command buffers that precede it among the entries.
#[derive(Default)]
pub(super) struct Submitted {
    /// Those of the run that the program gets its results from.
    pub(super) real: Option<Queries>,
    /// Those of each of the profiler's runs; without replay, of the one that the frame takes.
    pub(super) runs: Vec<Queries>,
    /// Whether replay held the program up before it.
    pub(super) has_stalled: bool,
    pub(super) warning: Option<String>,
    pub(super) shaders: Vec<Shader>,
    pub(super) details: Option<Arc<RowDetails>>,
    pub(super) labels_after: OpenLabels,
}

/// Something that happened on a queue.
#[derive(Clone)]
pub(super) enum Entry {
    BeginLabel(LabelStack, Arc<str>),
    /// A label that an earlier part of the frame left open.
    ContinueLabel(LabelStack, Arc<str>),
    EndQueueLabel,
    /// A primary command buffer ran.
    Commands(Arc<Commands>),
    Submission(Arc<Submitted>),
}

impl Entry {
    pub(super) fn submitted(&self) -> Option<&Submitted> {
        match self {
            Self::Submission(submitted) => Some(submitted),
            _ => None,
        }
    }
}

/// The queries of the real runs, which finish after their replays.
pub(super) fn real_runs(entries: &[Entry]) -> Vec<Queries> {
    entries.iter().filter_map(|entry| entry.submitted()?.real.clone()).collect()
}

#[derive(Clone, Default)]
pub(super) struct Frame {
    /// The queues that ran anything, sorted by their family and index.
    pub(super) queues: Vec<((u32, u32), Vec<Entry>)>,
    /// Why it may lack work.
    pub(super) incomplete: Option<&'static str>,
}

impl Frame {
    pub(super) fn submitted(&self) -> impl Iterator<Item = &Submitted> {
        self.queues.iter().flat_map(|(_, entries)| entries).filter_map(Entry::submitted)
    }

    pub(super) fn queries(&self, run: usize) -> Vec<Queries> {
        self.submitted().filter_map(|one| one.runs.get(run).cloned()).collect()
    }

    pub(super) fn real_runs(&self) -> Vec<Queries> {
        self.queues.iter().flat_map(|(_, entries)| real_runs(entries)).collect()
    }
}
