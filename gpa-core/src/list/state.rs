//! Where a list is in its command buffer, and what it keeps for each open sample.

use crate::{Missing, RenderPass, Subpass, backend::SegmentKey};

/// Whether a list is inside a render pass, and in which subpass.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum RenderPassScope {
    Outside,
    /// In the `subpass` of a render pass that it began.
    Inside(RenderPass),
    /// In a subpass that a primary list began.
    Inherited(Subpass),
    /// Between the suspension of a render pass and its resumption.
    Suspended,
}

impl RenderPassScope {
    /// Between two render passes, or two parts of one.
    pub(super) fn between(suspended: bool) -> Self {
        if suspended { Self::Suspended } else { Self::Outside }
    }

    #[inline]
    pub(super) fn subpass(&self) -> Option<Subpass> {
        match self {
            Self::Inside(render_pass) => Some(render_pass.subpass),
            Self::Inherited(subpass) => Some(*subpass),
            Self::Outside | Self::Suspended => None,
        }
    }

    #[inline]
    pub(super) fn views(&self) -> u32 {
        self.subpass().map_or(1, Subpass::views)
    }

    #[inline]
    pub(super) fn is_outside(&self) -> bool {
        matches!(self, Self::Outside)
    }
}

/// An open sample.
#[derive(Clone, Copy, Debug)]
pub(super) struct OpenSample {
    pub(super) record: u32,
    /// Its open segment, or [`NONE`](crate::recording::log::NONE).
    pub(super) segment: u32,
    /// The key of its next segment.
    pub(super) key: SegmentKey,
    /// Whether it has queries of its own in this pass.
    pub(super) measures: bool,
    pub(super) whole_list: bool,
}

/// What happens to a sample in the list's current render-pass scope.
#[derive(Clone, Debug)]
pub(super) enum Mode {
    /// It gets a segment.
    Query,
    /// Nothing: the pass measures nothing, or no work can be recorded here.
    Idle,
    /// Work can be recorded here, but no query.
    Unmeasurable(Missing),
}
