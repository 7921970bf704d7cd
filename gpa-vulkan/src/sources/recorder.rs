//! The part of a source that belongs to one list.

use std::{
    any::Any,
    ops::{Deref, DerefMut},
    sync::Arc,
};

use ash::vk;
use gpa_core::{
    Error, Missing,
    backend::{Begin, Begun, End, Reading, Segment},
};

use super::{statistics::StatisticsRecorder, timestamps::TimestampRecorder};
use crate::{
    Baseline, CommandValues, Geometry,
    gpu::Gpu,
    queries::{QueryBlocks, QueryRange, QueryReader},
};

/// Records one source's commands into one command buffer, and reads their results.
///
/// # States
///
/// ```text
/// recording --finish--> executable --submitted--> pending --the fence signals--> complete
/// (begin, end)                                       ^                           (read)
///                                                    '---------submitted------------'
/// ```
///
/// - **Recording.** The command buffer is in the recording state, and one thread at a time uses it
///   and its pool. Segments begin and end only where the pass's
///   [`placement`](super::PassRules::placement) allows. Take no lock for each segment that the
///   threads of an ordinary pass share.
/// - **Executable.** It gets only shared references from now on, on any thread.
/// - **Pending.** The GPU may use its objects. A repeated list may be submitted again in this state
///   if its pass is [`copyable`](super::PassRules::copyable), and a list of a pass group is
///   submitted for each pass. A submission that is cancelled is not read.
/// - **Complete.** Each execution of the list is read at most once.
///
/// It may be dropped in any state but pending, and so can free its objects when it is dropped.
pub(crate) trait Recorder: Any + Send + Sync {
    /// Opens a segment, and returns a number of its own choice, the *begin mark*, by which it will
    /// find the result. If it declines or fails, it leaves nothing open, and `end` is not called.
    ///
    /// In a pass group, two segments have the same begin mark only if they share their results.
    fn begin(
        &mut self,
        gpu: &Gpu,
        commands: &CommandState,
        segment: &Begin<'_>,
    ) -> Result<Begun, Error>;

    /// Closes a segment, even if it fails. Its *end mark* is any number but [`Segment::OPEN`].
    fn end(&mut self, gpu: &Gpu, commands: &CommandState, segment: End) -> Result<u32, Error>;

    /// Says what surrounds the work of the segments from here on. No segment is open.
    fn set_baseline(
        &mut self,
        _gpu: &Gpu,
        _commands: &CommandState,
        _baseline: Option<Baseline<'_>>,
    ) -> Result<(), Error> {
        Ok(())
    }

    /// A render pass is about to be suspended, and the list may end before it resumes. This is the
    /// last chance to record a command.
    fn before_suspension(&mut self, _commands: &CommandState) -> Result<(), Error> {
        Ok(())
    }

    /// Ends the list. The command buffer may be inside a render pass.
    fn finish(&mut self, _gpu: &Gpu, _commands: &CommandState) -> Result<(), Error> {
        Ok(())
    }

    /// Whether it recorded nothing. A submission of only such lists gets no fence, and so counts
    /// as complete at once.
    fn is_empty(&self) -> bool;

    /// The queries that belong to this list alone, always in the same order.
    fn query_blocks(&self) -> Vec<&QueryBlocks> {
        Vec::new()
    }

    /// The queries that it shares with the other lists of a pass group, for a submission in the
    /// pass at `group_index`.
    fn shared_queries(&self, _group_index: u32) -> Vec<SharedQueries> {
        Vec::new()
    }

    /// For a repeated secondary: room for one execution's results that are not in queries.
    /// [`read`](Self::read) gets it back in [`QueryReader::source_copy`].
    fn new_copy(&self) -> Result<Option<Arc<dyn ResultCopy>>, Error> {
        Ok(None)
    }

    /// A submission of the list has been prepared, and is about to be handed to the engine.
    fn submitted(&self, _group_index: u32) {}

    /// The results of all the segments that it opened, which come in that order with their marks:
    /// either time spans, or a column for each counter that its plan does not skip.
    ///
    /// It does not wait. A segment without a result is missing, with the reason. The value of a
    /// segment whose end mark is [`Segment::OPEN`] is ignored.
    fn read(&self, reader: &QueryReader<'_>, segments: &[Segment]) -> Result<Reading, Error>;
}

/// Where a source keeps the results of one execution of a secondary. Its primary owns it.
pub(crate) trait ResultCopy: Any + Send + Sync {
    /// # Safety
    /// `commands` is recording outside a render pass, after that execution and before the next.
    unsafe fn record(&self, commands: vk::CommandBuffer);
}

/// A list's command buffer, and what the engine has said of the work that follows.
pub(crate) struct CommandState {
    pub(crate) handle: vk::CommandBuffer,
    pub(crate) geometry: Geometry,
    /// The types of the program's own active queries. Vulkan allows one active query of each type.
    pub(crate) active_queries: Vec<vk::QueryType>,
    /// If a layer instruments its shaders.
    pub(crate) command_values: Option<Arc<CommandValues>>,
}

impl CommandState {
    pub(crate) fn new(handle: vk::CommandBuffer) -> Self {
        Self {
            handle,
            geometry: Geometry::default(),
            active_queries: Vec::new(),
            command_values: None,
        }
    }

    /// Whether the program has a query of this type active.
    #[inline]
    pub(crate) fn is_active(&self, query_type: vk::QueryType) -> bool {
        !self.active_queries.is_empty() && self.active_queries.contains(&query_type)
    }
}

/// One segment's queries, which the passes of a group share.
pub(crate) struct SharedQueries {
    pub(crate) queries: QueryRange,
    /// Whether they must be reset before this submission.
    pub(crate) needs_reset: bool,
}

/// A list's recorder. Those that are cheap enough to wrap every draw of a frame are called
/// directly. Any other is boxed, and needs no variant here.
#[expect(clippy::large_enum_variant, reason = "a box would add a load to each timed draw")]
// A tag of its own is quicker to test than one that is packed into a field.
#[repr(u8)]
pub(crate) enum AnyRecorder {
    Timestamps(TimestampRecorder),
    Statistics(StatisticsRecorder),
    Boxed(Box<dyn Recorder>),
}

impl AnyRecorder {
    pub(crate) fn boxed(recorder: impl Recorder + 'static) -> Self {
        Self::Boxed(Box::new(recorder))
    }

    /// One that declines every segment, for this reason.
    pub(crate) fn declining(reason: Missing) -> Self {
        Self::boxed(Declining(reason))
    }

    #[inline(always)]
    pub(crate) fn begin(
        &mut self,
        gpu: &Gpu,
        commands: &CommandState,
        segment: &Begin<'_>,
    ) -> Result<Begun, Error> {
        match self {
            Self::Timestamps(recorder) => recorder.begin(gpu, commands, segment),
            // The copy lets a timed draw's segment stay in registers.
            _ => self.begin_untimed(gpu, commands, *segment),
        }
    }

    #[inline(never)]
    fn begin_untimed(
        &mut self,
        gpu: &Gpu,
        commands: &CommandState,
        segment: Begin<'_>,
    ) -> Result<Begun, Error> {
        match self {
            Self::Statistics(recorder) => recorder.begin(gpu, commands, &segment),
            _ => self.deref_mut().begin(gpu, commands, &segment),
        }
    }

    #[inline(always)]
    pub(crate) fn end(
        &mut self,
        gpu: &Gpu,
        commands: &CommandState,
        segment: End,
    ) -> Result<u32, Error> {
        match self {
            Self::Timestamps(recorder) => recorder.end(gpu, commands, segment),
            // As above, the fields are passed one by one so that they stay in registers.
            _ => {
                let End { begin, views, in_render_pass, sample_ends } = segment;
                self.end_untimed(gpu, commands, (begin, views), (in_render_pass, sample_ends))
            }
        }
    }

    #[inline(never)]
    fn end_untimed(
        &mut self,
        gpu: &Gpu,
        commands: &CommandState,
        (begin, views): (u32, u32),
        (in_render_pass, sample_ends): (bool, bool),
    ) -> Result<u32, Error> {
        let segment = End { begin, views, in_render_pass, sample_ends };
        match self {
            Self::Statistics(recorder) => recorder.end(gpu, commands, segment),
            _ => self.deref_mut().end(gpu, commands, segment),
        }
    }
}

impl Deref for AnyRecorder {
    type Target = dyn Recorder;

    fn deref(&self) -> &Self::Target {
        match self {
            Self::Timestamps(recorder) => recorder,
            Self::Statistics(recorder) => recorder,
            Self::Boxed(recorder) => &**recorder,
        }
    }
}

impl DerefMut for AnyRecorder {
    fn deref_mut(&mut self) -> &mut Self::Target {
        match self {
            Self::Timestamps(recorder) => recorder,
            Self::Statistics(recorder) => recorder,
            Self::Boxed(recorder) => &mut **recorder,
        }
    }
}

struct Declining(Missing);

impl Recorder for Declining {
    fn begin(&mut self, _: &Gpu, _: &CommandState, _: &Begin<'_>) -> Result<Begun, Error> {
        Ok(Begun::Declined(self.0.clone()))
    }

    fn end(&mut self, _: &Gpu, _: &CommandState, segment: End) -> Result<u32, Error> {
        Ok(segment.begin)
    }

    fn is_empty(&self) -> bool {
        true
    }

    fn read(&self, _: &QueryReader<'_>, _: &[Segment]) -> Result<Reading, Error> {
        Ok(Reading::Missing(self.0.clone()))
    }
}
