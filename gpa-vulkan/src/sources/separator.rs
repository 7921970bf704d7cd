//! Keeping earlier and later work away from a stretch of commands.

use std::sync::Arc;

use ash::vk::{self, PipelineStageFlags as Stage};
use gpa_core::Error;

use super::{CommandState, QueueFamily};
use crate::{
    Vulkan,
    gpu::Gpu,
    queries::{PoolKind, QueryAllocator, QueryBlocks, QueryRange, Slots},
};

/// Of all statistics, only this one makes NVIDIA's driver wait for earlier work and hold later
/// work back. It may be active around mesh draws too.
const STATISTIC: vk::QueryPipelineStatisticFlags =
    vk::QueryPipelineStatisticFlags::COMPUTE_SHADER_INVOCATIONS;

/// It uses barriers, and a query inside a render pass, where no such barrier is allowed.
pub(super) struct Separator {
    /// If the family has such queries. They are never read.
    pub(super) queries: Option<QueryBlocks>,
    slots: Slots,
    /// The query around the open stretch, if it has one.
    active: Option<QueryRange>,
}

impl Separator {
    /// What [`new`](Self::new) takes for the lists of a family.
    pub(super) fn allocator(vulkan: &Vulkan, family: QueueFamily) -> Option<Arc<QueryAllocator>> {
        let has_statistic = vulkan.gpu.features.pipeline_statistics
            && family.supports(vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE);
        has_statistic.then(|| vulkan.query_allocator(family, PoolKind::Statistics(STATISTIC)))
    }

    pub(super) fn new(allocator: Option<&Arc<QueryAllocator>>) -> Self {
        Self { queries: allocator.map(QueryBlocks::new), slots: Slots::default(), active: None }
    }

    /// Why it cannot work inside a render pass here, if it cannot.
    pub(super) fn why_not_in_render_pass(
        &self,
        gpu: &Gpu,
        commands: &CommandState,
    ) -> Option<&'static str> {
        if gpu.adapter.info.tile_based {
            Some("a tile-based GPU runs the draws of a render pass together")
        } else if self.queries.is_none() {
            Some(
                "isolating work in a render pass needs pipelineStatisticsQuery, and a queue that computes",
            )
        } else if commands.is_active(vk::QueryType::PIPELINE_STATISTICS) {
            Some("the program has a statistics query open, which isolation needs")
        } else {
            None
        }
    }

    /// Makes what follows wait for earlier work. If it fails, it has recorded nothing.
    pub(super) fn begin(
        &mut self,
        gpu: &Gpu,
        commands: &CommandState,
        views: u32,
        in_render_pass: bool,
    ) -> Result<(), Error> {
        let Some(blocks) = self.queries.as_mut().filter(|_| in_render_pass) else {
            execution_barrier(gpu, commands);
            return Ok(());
        };
        let slot = self.slots.take(views);
        blocks.reserve(slot).map_err(|error| *error)?;
        let query = *self.active.insert(blocks.use_slot(slot, views));
        let flags = vk::QueryControlFlags::empty();
        // SAFETY: the buffer is recording and no statistics query is active; the family supports
        // it; there is a query per view, which the submission resets.
        unsafe { gpu.device.cmd_begin_query(commands.handle, query.pool, query.first, flags) };
        Ok(())
    }

    /// Makes later work wait for what was recorded since [`begin`](Self::begin).
    pub(super) fn end(&mut self, gpu: &Gpu, commands: &CommandState) {
        match self.active.take() {
            // SAFETY: the query is active, and the session rules end it in the same subpass.
            Some(query) => unsafe {
                gpu.device.cmd_end_query(commands.handle, query.pool, query.first);
            },
            None => execution_barrier(gpu, commands),
        }
    }
}

/// It has no memory barrier, so that caches stay as warm as they would be.
fn execution_barrier(gpu: &Gpu, commands: &CommandState) {
    let (all, flags) = (Stage::ALL_COMMANDS, vk::DependencyFlags::empty());
    // SAFETY: the buffer is recording, outside a render pass.
    unsafe { gpu.device.cmd_pipeline_barrier(commands.handle, all, all, flags, &[], &[], &[]) };
}
