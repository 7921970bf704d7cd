//! The three things of wgpu's that take commands, behind one trait.

use wgpu::{CommandEncoder, ComputePass, QuerySet, RenderPass};

use super::wgpu;

/// What a [`Scope`](super::Scope) can be on: wgpu's `CommandEncoder`, `RenderPass` or
/// `ComputePass`. No other type can implement this.
pub trait Recorder: Commands {}

impl Recorder for CommandEncoder {}
impl Recorder for RenderPass<'_> {}
impl Recorder for ComputePass<'_> {}

/// Where a query would be recorded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location {
    Encoder,
    /// In the descriptor of a render or compute pass.
    PassBoundary,
    RenderPass,
    ComputePass,
    /// At the beginning or the end of a list that has no encoder.
    Nowhere,
}

impl Location {
    #[inline]
    pub(crate) fn is_in_pass(self) -> bool {
        matches!(self, Self::RenderPass | Self::ComputePass)
    }
}

/// The commands that profiling records. Each is asked for only at a [`Location`] that has it.
#[doc(hidden)]
pub trait Commands {
    fn location(&self) -> Location;
    fn timestamp(&mut self, _set: &QuerySet, _index: u32) {}
    fn begin_statistics(&mut self, _set: &QuerySet, _index: u32) {}
    fn end_statistics(&mut self) {}
    fn begin_occlusion(&mut self, _index: u32) {}
    fn end_occlusion(&mut self) {}
    fn push_group(&mut self, _label: &str) {}
    fn pop_group(&mut self) {}
    fn encoder(&mut self) -> Option<&mut CommandEncoder> {
        None
    }
}

/// Stands in for a pass just before it begins and just after it ends.
pub(crate) struct PassBoundary;

impl Commands for PassBoundary {
    fn location(&self) -> Location {
        Location::PassBoundary
    }
}

/// Stands in where a list has no encoder or pass at hand.
pub(crate) struct Nowhere;

impl Commands for Nowhere {
    fn location(&self) -> Location {
        Location::Nowhere
    }
}

macro_rules! common_commands {
    ($location:ident) => {
        #[inline]
        fn location(&self) -> Location {
            Location::$location
        }

        #[inline]
        fn timestamp(&mut self, set: &QuerySet, index: u32) {
            self.write_timestamp(set, index);
        }

        fn push_group(&mut self, label: &str) {
            self.push_debug_group(label);
        }

        fn pop_group(&mut self) {
            self.pop_debug_group();
        }
    };
}

macro_rules! statistics_commands {
    () => {
        fn begin_statistics(&mut self, set: &QuerySet, index: u32) {
            self.begin_pipeline_statistics_query(set, index);
        }

        fn end_statistics(&mut self) {
            self.end_pipeline_statistics_query();
        }
    };
}

impl Commands for CommandEncoder {
    common_commands!(Encoder);

    fn encoder(&mut self) -> Option<&mut CommandEncoder> {
        Some(self)
    }
}

impl Commands for ComputePass<'_> {
    common_commands!(ComputePass);
    statistics_commands!();
}

impl Commands for RenderPass<'_> {
    common_commands!(RenderPass);
    statistics_commands!();

    fn begin_occlusion(&mut self, index: u32) {
        self.begin_occlusion_query(index);
    }

    fn end_occlusion(&mut self) {
        self.end_occlusion_query();
    }
}
