//! The part of a source that belongs to one submission.

use std::{sync::Arc, time::Duration};

use ash::vk;
use gpa_core::{
    Error,
    backend::{Reading, Segment},
    sampling::Attempt,
};

use super::Recorder;
use crate::{gpu::Gpu, queries::QueryBlocks};

/// For a source that measures a submission as a whole, and reads its lists in place of their
/// [`Recorder`]s. The calls come in the order below. It is dropped once the GPU is done with it.
pub(crate) trait SubmissionRecorder: Send {
    /// Records the command buffer that runs before the lists, and then the one that runs after them.
    ///
    /// # Safety
    /// It is a primary of the lists' family that is recording, outside a render pass.
    unsafe fn record(&mut self, commands: vk::CommandBuffer, is_after: bool) -> Result<(), Error>;

    /// The queries that those two use, which are reset with the lists'.
    fn query_blocks(&self) -> Vec<&QueryBlocks>;

    /// The submission is about to be handed to the engine. `is_cancelled` tells if it never runs.
    fn submitted(&mut self, is_cancelled: Box<dyn Fn() -> bool + Send>);

    /// Its values, by which a replay can tell whether to run it again.
    fn attempt(&self) -> Arc<Attempt>;

    /// The GPU has finished. Says whether the values have arrived, waiting up to `limit`.
    fn wait(&self, limit: Duration) -> bool;

    /// As [`Recorder::read`], for one of the lists.
    fn read(&self, gpu: &Gpu, list: &dyn Recorder, segments: &[Segment]) -> Result<Reading, Error>;
}
