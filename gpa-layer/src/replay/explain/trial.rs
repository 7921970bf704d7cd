//! Timing one command after a change, as `IsolatedTime` times it without.

use std::sync::Arc;

use ash::vk;

use super::Context;
use crate::{
    call::{Call, Command, Pointer},
    replay::{
        Gpu, Reason,
        gpu::failed,
        scratch::Scratch,
        steps::Steps,
        variant::{Variant, shrunk},
    },
};

/// How many empty instances are timed before it. The first often takes longer.
const CALIBRATIONS: usize = 3;
const TIMESTAMPS: usize = 2 * (CALIBRATIONS + 1);

pub(crate) struct Trial {
    /// Its position among the rows of the batch's commands, and that of its render pass among those.
    pub(crate) command: usize,
    pub(crate) render_pass: Option<usize>,
    pub(super) variant: Arc<Variant>,
    /// The step whose scissors are to hold one pixel.
    pub(super) scissor: Option<u32>,
    pub(super) pool: vk::QueryPool,
}

impl Trial {
    pub(super) unsafe fn query_pool(scratch: &mut Scratch<'_>) -> Result<vk::QueryPool, Reason> {
        scratch.query_pool(
            &vk::QueryPoolCreateInfo::default()
                .query_type(vk::QueryType::TIMESTAMP)
                .query_count(TIMESTAMPS as u32),
        )
    }

    /// No render pass is open, and no work follows, so the program's state need not be put back.
    pub(crate) unsafe fn record(
        &self,
        (gpu, handle): (&Gpu, vk::CommandBuffer),
        steps: &Steps<'_>,
        in_instance: &dyn Fn(&dyn Fn()),
        work: &dyn Fn(),
    ) {
        if let Some(&Command { name, mut call }) = steps.at(self.scissor)
            && let Call::SetScissor { scissorCount, pScissors, .. }
            | Call::SetScissorWithCount { scissorCount, pScissors } = &mut call
        {
            let scissors =
                Vec::from_iter(pScissors.array(*scissorCount).iter().copied().map(shrunk));
            *pScissors = Pointer::to(&scissors[..]);
            gpu.commands.record(handle, &Command { name, call });
        }
        self.variant.bound.bind(gpu, handle);
        gpu.device.cmd_reset_query_pool(handle, self.pool, 0, TIMESTAMPS as u32);
        let timestamp = |query| {
            gpu.device.cmd_write_timestamp(
                handle,
                vk::PipelineStageFlags::BOTTOM_OF_PIPE,
                self.pool,
                query,
            )
        };
        for first in (0..TIMESTAMPS as u32).step_by(2) {
            gpu.barrier(handle, &[], &[]);
            timestamp(first);
            in_instance(if first as usize == 2 * CALIBRATIONS { work } else { &|| {} });
            timestamp(first + 1);
        }
        gpu.barrier(handle, &[], &[]);
    }

    /// Follows its replay.
    pub(super) unsafe fn nanoseconds(
        &self,
        Context { gpu, family, .. }: Context<'_>,
    ) -> Result<u64, Reason> {
        let mut ticks = [0_u64; TIMESTAMPS];
        gpu.device
            .get_query_pool_results(self.pool, 0, &mut ticks, vk::QueryResultFlags::TYPE_64)
            .map_err(failed("vkGetQueryPoolResults"))?;
        let mask = u64::MAX.unbounded_shr(
            64_u32.saturating_sub(gpu.families[family as usize].timestamp_valid_bits),
        );
        let mut spans: [_; CALIBRATIONS + 1] =
            std::array::from_fn(|at| ticks[2 * at + 1].wrapping_sub(ticks[2 * at]) & mask);
        spans[..CALIBRATIONS].sort_unstable();
        let ticks = spans[CALIBRATIONS].saturating_sub(spans[CALIBRATIONS / 2]);
        Ok((ticks as f64 * f64::from(gpu.limits.timestamp_period)) as u64)
    }
}
