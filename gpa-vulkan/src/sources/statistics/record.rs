//! Beginning and ending a segment's pipeline statistics and occlusion queries.

use std::sync::Arc;

use ash::vk;
use gpa_core::{
    Error,
    backend::{Begin, Begun, End, Reading, Segment},
};

use super::{Counter, Query, StatisticsPlan};
use crate::{
    Geometry,
    gpu::Gpu,
    queries::{QueryBlocks, QueryRange, QueryReader, Slots},
    sources::{CommandState, Recorder},
};

/// A segment's end mark: which queries it has, for how many views, and around what geometry.
#[derive(Clone, Copy, Default)]
pub(super) struct SegmentInfo(pub(super) u32);

impl SegmentInfo {
    fn new(views: u32, geometry: Geometry) -> Self {
        Self(views << 8 | (geometry as u32) << 16)
    }

    fn add(&mut self, query: Query) {
        self.0 |= 1 << query as u32;
    }

    pub(super) fn has(self, query: Query) -> bool {
        self.0 >> query as u32 & 1 == 1
    }

    pub(super) fn views(self) -> u32 {
        self.0 >> 8 & 0xFF
    }

    pub(super) fn is(self, geometry: Geometry) -> bool {
        self.0 >> 16 == geometry as u32
    }
}

/// Queries that have been allocated for a segment, so that beginning them cannot fail.
pub(crate) struct Reserved {
    slot: u32,
    info: SegmentInfo,
}

/// A segment's begin mark is its slot, which is the same in each of its queries' blocks.
pub(crate) struct StatisticsRecorder {
    pub(super) plan: Arc<StatisticsPlan>,
    slots: Slots,
    /// By [`Query`].
    pub(super) blocks: [Option<QueryBlocks>; 3],
    occlusion_flags: vk::QueryControlFlags,
    /// The open segment, with its queries by [`Query`].
    open: (SegmentInfo, [QueryRange; 3]),
}

impl StatisticsRecorder {
    pub(in crate::sources) fn new(plan: &Arc<StatisticsPlan>) -> Self {
        let occlusion_flags = match plan.counters.contains(&Counter::SamplesPassed) {
            true => vk::QueryControlFlags::PRECISE,
            false => vk::QueryControlFlags::empty(),
        };
        Self {
            plan: plan.clone(),
            slots: Slots::default(),
            blocks: plan.allocators.each_ref().map(|a| a.as_ref().map(QueryBlocks::new)),
            occlusion_flags,
            open: Default::default(),
        }
    }

    /// The first half of [`Recorder::begin`], which records nothing.
    #[inline]
    pub(crate) fn reserve(
        &mut self,
        commands: &CommandState,
        views: u32,
    ) -> Result<Reserved, Error> {
        let statistics = match commands.geometry {
            Geometry::Meshes => Query::MeshStatistics,
            _ => Query::Statistics,
        };
        let slot = self.slots.take(views);
        let mut info = SegmentInfo::new(views, commands.geometry);
        for (query, query_type) in [
            (statistics, vk::QueryType::PIPELINE_STATISTICS),
            (Query::Occlusion, vk::QueryType::OCCLUSION),
        ] {
            if let Some(blocks) = &mut self.blocks[query as usize]
                && !commands.is_active(query_type)
            {
                blocks.reserve(slot).map_err(|error| *error)?;
                info.add(query);
            }
        }
        Ok(Reserved { slot, info })
    }

    /// The second half, for the latest reservation. Returns the begin mark.
    #[inline]
    pub(crate) fn begin_reserved(
        &mut self,
        gpu: &Gpu,
        commands: &CommandState,
        Reserved { slot, info }: Reserved,
    ) -> u32 {
        self.open.0 = info;
        for query in Query::ALL.into_iter().rev().filter(|&query| info.has(query)) {
            let Some(blocks) = &mut self.blocks[query as usize] else { continue };
            let range = blocks.use_slot(slot, info.views());
            self.open.1[query as usize] = range;
            let flags =
                if query == Query::Occlusion { self.occlusion_flags } else { Default::default() };
            // SAFETY: the buffer is recording and no query of this type is active
            // (`CommandBuffer::new` and the session rules); the family supports it; there is a
            // query per view, which the submission resets.
            unsafe { gpu.device.cmd_begin_query(commands.handle, range.pool, range.first, flags) };
        }
        slot
    }

    /// [`Recorder::end`], which cannot fail here.
    pub(crate) fn end_queries(&self, gpu: &Gpu, commands: &CommandState) -> u32 {
        let (info, ranges) = &self.open;
        for query in Query::ALL.into_iter().filter(|&query| info.has(query)) {
            let range = ranges[query as usize];
            // SAFETY: the query is active, and the session rules end it in the same subpass.
            unsafe { gpu.device.cmd_end_query(commands.handle, range.pool, range.first) };
        }
        info.0
    }
}

impl Recorder for StatisticsRecorder {
    fn begin(
        &mut self,
        gpu: &Gpu,
        commands: &CommandState,
        segment: &Begin<'_>,
    ) -> Result<Begun, Error> {
        let reserved = self.reserve(commands, segment.views)?;
        Ok(Begun::At(self.begin_reserved(gpu, commands, reserved)))
    }

    #[inline]
    fn end(&mut self, gpu: &Gpu, commands: &CommandState, _: End) -> Result<u32, Error> {
        Ok(self.end_queries(gpu, commands))
    }

    fn is_empty(&self) -> bool {
        self.blocks.iter().flatten().all(QueryBlocks::is_empty)
    }

    fn query_blocks(&self) -> Vec<&QueryBlocks> {
        self.blocks.iter().flatten().collect()
    }

    fn read(&self, reader: &QueryReader<'_>, segments: &[Segment]) -> Result<Reading, Error> {
        Ok(Reading::Values { columns: self.columns(reader, segments)?, durations: Vec::new() })
    }
}
