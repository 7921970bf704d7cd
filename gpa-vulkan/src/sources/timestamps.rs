//! `GPUTime` and the `Execution*` counters: a timestamp query at each end of a segment.

use ash::vk::{self, PipelineStageFlags as Stage};
use gpa_core::{
    Error,
    backend::{Begin, Begun, Clock, End, Placement, Reading, Segment, Span},
};
use gpa_counters::standard;

use super::{
    AnyRecorder, CommandState, FamilyPlan, PassCounters, PassRules, QueueFamily, Recorder, Source,
};
use crate::{
    Adapter, Vulkan,
    gpu::Gpu,
    queries::{PoolKind, QueryBlocks, QueryReader, Slots},
};

pub(super) struct Timestamps;

/// The stage of a segment's first timestamp. Its second is always at the bottom of the pipe.
fn first_stage(counter: &str) -> Option<Stage> {
    match counter {
        standard::GPU_TIME => Some(Stage::BOTTOM_OF_PIPE),
        standard::EXECUTION_DURATION | standard::EXECUTION_START | standard::EXECUTION_END => {
            Some(Stage::TOP_OF_PIPE)
        }
        _ => None,
    }
}

impl Source for Timestamps {
    fn measures(&self, _: &Adapter, counter: &str) -> bool {
        first_stage(counter).is_some()
    }

    fn why_unavailable(&self, adapter: &Adapter) -> Option<&'static str> {
        if adapter.timestamp_period.is_none() {
            return Some("the driver reports no usable timestamp period");
        }
        let has_none = adapter.families.iter().all(|family| family.timestamp_valid_bits == 0);
        has_none.then_some("no queue of the device writes timestamps")
    }

    fn open_pass(&self, _: &Vulkan, _: PassCounters<'_>) -> Result<PassRules, Error> {
        Ok(PassRules {
            placement: Placement::Overlapping,
            inheritable: true,
            copyable: true,
            copies_secondaries: false,
            needs_counter_pass_index: false,
        })
    }

    fn plan(&self, vulkan: &Vulkan, pass: PassCounters<'_>, family: QueueFamily) -> FamilyPlan {
        // The catalog puts counters with different first stages in different passes.
        let first_stage = pass.names.iter().find_map(|name| first_stage(name));
        let first_stage = first_stage.unwrap_or(Stage::BOTTOM_OF_PIPE);
        TimestampQueries::plan(vulkan, pass, family, move |timestamps| {
            AnyRecorder::Timestamps(TimestampRecorder { timestamps, first_stage })
        })
    }
}

/// Both marks of a segment are the slots of its timestamps.
pub(crate) struct TimestampRecorder {
    timestamps: TimestampQueries,
    first_stage: Stage,
}

impl Recorder for TimestampRecorder {
    #[inline(always)]
    fn begin(
        &mut self,
        gpu: &Gpu,
        commands: &CommandState,
        segment: &Begin<'_>,
    ) -> Result<Begun, Error> {
        // No work lies between the last timestamp and this segment, so they can share it.
        if let Some(slot) = segment.touches.filter(|_| self.first_stage == Stage::BOTTOM_OF_PIPE) {
            return Ok(Begun::At(slot));
        }
        self.timestamps.write(gpu, commands, self.first_stage, segment.views).map(Begun::At)
    }

    #[inline(always)]
    fn end(&mut self, gpu: &Gpu, commands: &CommandState, segment: End) -> Result<u32, Error> {
        self.timestamps.write(gpu, commands, Stage::BOTTOM_OF_PIPE, segment.views)
    }

    fn is_empty(&self) -> bool {
        self.timestamps.blocks.is_empty()
    }

    fn query_blocks(&self) -> Vec<&QueryBlocks> {
        vec![&self.timestamps.blocks]
    }

    fn read(&self, reader: &QueryReader<'_>, segments: &[Segment]) -> Result<Reading, Error> {
        let results = reader.read(&self.timestamps.blocks)?;
        let ticks = results.by_slot(0);
        let span = move |segment: &Segment| {
            Some(Span { begin: ticks(segment.begin as usize)?, end: ticks(segment.end as usize)? })
        };
        let spans = segments.iter().map(span).collect();
        Ok(Reading::Spans { clock: self.timestamps.clock, spans })
    }
}

/// One list's timestamp queries, for any source that needs them.
pub(super) struct TimestampQueries {
    slots: Slots,
    pub(super) blocks: QueryBlocks,
    pub(super) clock: Clock,
}

impl TimestampQueries {
    /// The plan of a pass whose counters all need timestamps.
    pub(super) fn plan(
        vulkan: &Vulkan,
        pass: PassCounters<'_>,
        family: QueueFamily,
        new_recorder: impl Fn(Self) -> AnyRecorder + Send + Sync + 'static,
    ) -> FamilyPlan {
        let skipped = vec![Self::why_skipped(vulkan, family); pass.names.len()];
        let new = Self::factory(vulkan, family);
        FamilyPlan { skipped, new_recorder: Box::new(move || Ok(new_recorder(new()))) }
    }

    /// As in [`FamilyPlan::skipped`].
    pub(super) fn why_skipped(vulkan: &Vulkan, family: QueueFamily) -> Option<&'static str> {
        if family.properties.timestamp_valid_bits == 0
            || vulkan.gpu.adapter.timestamp_period.is_none()
        {
            Some("writes no timestamps")
        } else if !family.handles_queries() && vulkan.gpu.host_reset.is_none() {
            Some("cannot reset queries, and hostQueryReset is not enabled")
        } else {
            None
        }
    }

    /// What makes the queries of each list of a family.
    pub(super) fn factory(vulkan: &Vulkan, family: QueueFamily) -> impl Fn() -> Self + use<> {
        let period = vulkan.gpu.adapter.timestamp_period.unwrap_or_default();
        let clock = Clock { period, bits: family.properties.timestamp_valid_bits };
        let allocator = vulkan.query_allocator(family, PoolKind::Timestamp);
        move || Self { slots: Slots::default(), blocks: QueryBlocks::new(&allocator), clock }
    }

    /// Records a timestamp, and returns its slot.
    #[inline(always)]
    pub(super) fn write(
        &mut self,
        gpu: &Gpu,
        commands: &CommandState,
        stage: vk::PipelineStageFlags,
        views: u32,
    ) -> Result<u32, Error> {
        let slot = self.slots.take(views);
        self.blocks.reserve(slot).map_err(|error| *error)?;
        let query = self.blocks.use_slot(slot, views);
        // SAFETY: the buffer is recording (`CommandBuffer::new`), its family has timestamps, the
        // list has one query per view to itself, and its submission resets them.
        unsafe { gpu.device.cmd_write_timestamp(commands.handle, stage, query.pool, query.first) };
        Ok(slot)
    }
}
