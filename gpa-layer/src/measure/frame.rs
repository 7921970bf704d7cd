//! What ran in one frame, queue by queue.

use std::sync::Arc;

use gpa_core::backend::InjectedSubmission;
use gpa_vulkan::Vulkan;

use super::commands::Commands;

/// Vulkan keeps the labels of a queue apart from those of its command buffers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum LabelStack {
    Queue,
    CommandBuffer,
}

/// Something that happened on a queue.
#[derive(Clone)]
pub(super) enum Entry {
    BeginLabel(LabelStack, Arc<str>),
    EndQueueLabel,
    /// A primary command buffer ran.
    Commands(Arc<Commands>),
    /// The queries of the command buffers before it.
    Submission(InjectedSubmission<Vulkan>),
}

pub(super) fn submissions(entries: &[Entry]) -> Vec<InjectedSubmission<Vulkan>> {
    let submission = |entry: &Entry| match entry {
        Entry::Submission(submission) => Some(submission.clone()),
        _ => None,
    };
    entries.iter().filter_map(submission).collect()
}

/// The queues that ran anything, sorted by their family and index.
#[derive(Default)]
pub(super) struct Frame(pub(super) Vec<((u32, u32), Vec<Entry>)>);

impl Frame {
    pub(super) fn submissions(&self) -> Vec<InjectedSubmission<Vulkan>> {
        self.0.iter().flat_map(|(_, entries)| submissions(entries)).collect()
    }
}
