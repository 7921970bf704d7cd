//! `IsolatedTime`: two timestamps around a segment, with the GPU made idle before and after them.

use ash::vk::{self, PipelineStageFlags as Stage};
use gpa_core::{
    DeviceKind, Error,
    backend::{Begin, Begun, End, Placement, Reading, Segment, Span, unmeasurable},
};
use gpa_counters::standard;

use super::{
    AnyRecorder, CommandState, FamilyPlan, PassCounters, PassRules, QueueFamily, Recorder, Source,
    timestamps::{TimestampQueries, Timestamps},
};
use crate::{
    Adapter, Baseline, Vulkan,
    gpu::Gpu,
    queries::{PoolKind, QueryBlocks, QueryRange, QueryReader, Slots},
};

/// Of all statistics, only this one makes NVIDIA's driver wait for earlier work and hold later
/// work back. It may be active around mesh draws too.
const STATISTIC: vk::QueryPipelineStatisticFlags =
    vk::QueryPipelineStatisticFlags::COMPUTE_SHADER_INVOCATIONS;

/// How many empty segments a list times for each method or baseline. The first often takes longer.
const CALIBRATIONS: usize = 3;

pub(super) struct Isolation;

impl Source for Isolation {
    fn measures(&self, _: &Adapter, counter: &str) -> bool {
        counter == standard::ISOLATED_TIME
    }

    fn why_unavailable(&self, adapter: &Adapter) -> Option<&'static str> {
        Timestamps.why_unavailable(adapter)
    }

    fn open_pass(&self, _: &Vulkan, _: PassCounters<'_>) -> Result<PassRules, Error> {
        Ok(PassRules {
            placement: Placement::OneAtATime,
            inheritable: false,
            copyable: true,
            needs_counter_pass_index: false,
        })
    }

    fn plan(&self, vulkan: &Vulkan, pass: PassCounters<'_>, family: QueueFamily) -> FamilyPlan {
        let has_statistic = vulkan.gpu.features.pipeline_statistics
            && family.supports(vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE);
        let statistics =
            has_statistic.then(|| vulkan.query_allocator(family, PoolKind::Statistics(STATISTIC)));
        TimestampQueries::plan(vulkan, pass, family, move |timestamps| {
            AnyRecorder::boxed(IsolationRecorder {
                timestamps,
                statistics: statistics.as_ref().map(QueryBlocks::new),
                statistics_slots: Slots::default(),
                empty_segments: vec![Vec::new(); 2],
                baseline: None,
                calibration_of: Vec::new(),
                active: None,
            })
        })
    }
}

/// What keeps other work away from a segment.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Method {
    Barrier,
    /// Inside a render pass, where no such barrier is allowed.
    Query,
}

/// Both marks of a segment are the slots of its timestamps.
struct IsolationRecorder {
    timestamps: TimestampQueries,
    /// The queries of [`Method::Query`], if the family has them. They are never read.
    statistics: Option<QueryBlocks>,
    statistics_slots: Slots,
    /// The timestamp slots of each empty segment: for each method, and then for each baseline.
    empty_segments: Vec<Vec<(u32, u32)>>,
    /// The position there of the current baseline, and of each segment's calibration.
    baseline: Option<usize>,
    calibration_of: Vec<u32>,
    /// The query around the open segment, if it has one.
    active: Option<QueryRange>,
}

impl IsolationRecorder {
    /// Waits for earlier work, and then writes a timestamp, whose slot it returns.
    fn begin_isolated(
        &mut self,
        gpu: &Gpu,
        commands: &CommandState,
        views: u32,
        method: Method,
    ) -> Result<u32, Error> {
        match self.statistics.as_mut().filter(|_| method == Method::Query) {
            Some(blocks) => {
                let slot = self.statistics_slots.take(views);
                blocks.reserve(slot).map_err(|error| *error)?;
                let query = *self.active.insert(blocks.use_slot(slot, views));
                let flags = vk::QueryControlFlags::empty();
                // SAFETY: the buffer is recording and no statistics query is active; the family
                // supports it; there is a query per view, which the submission resets.
                unsafe {
                    gpu.device.cmd_begin_query(commands.handle, query.pool, query.first, flags);
                }
            }
            None => execution_barrier(gpu, commands),
        }
        let mut timestamp = || self.timestamps.write(gpu, commands, Stage::BOTTOM_OF_PIPE, views);
        let mut first = timestamp();
        if gpu.adapter.info.kind == DeviceKind::Cpu {
            // Mesa's software driver writes a timestamp only when the next one flushes it, which
            // would be after the segment's vertex shaders have run.
            first = first.and_then(|slot| timestamp().map(|_| slot));
        }
        first.inspect_err(|_| self.hold_back_later_work(gpu, commands))
    }

    /// Writes a timestamp, whose slot it returns, and makes later work wait for it.
    fn end_isolated(
        &mut self,
        gpu: &Gpu,
        commands: &CommandState,
        views: u32,
    ) -> Result<u32, Error> {
        let slot = self.timestamps.write(gpu, commands, Stage::BOTTOM_OF_PIPE, views);
        self.hold_back_later_work(gpu, commands);
        slot
    }

    /// Times empty segments, unless it has for this position.
    fn calibrate(
        &mut self,
        (gpu, commands): (&Gpu, &CommandState),
        (position, views, method): (usize, u32, Method),
        baseline: Option<Baseline<'_>>,
    ) -> Result<(), Error> {
        while self.empty_segments[position].len() < CALIBRATIONS {
            let begin = self.begin_isolated(gpu, commands, views, method)?;
            baseline.inspect(|baseline| (baseline.empty)());
            let end = self.end_isolated(gpu, commands, views);
            baseline.inspect(|baseline| (baseline.after)());
            self.empty_segments[position].push((begin, end?));
        }
        Ok(())
    }

    fn hold_back_later_work(&mut self, gpu: &Gpu, commands: &CommandState) {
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

impl Recorder for IsolationRecorder {
    fn begin(
        &mut self,
        gpu: &Gpu,
        commands: &CommandState,
        &Begin { views, in_render_pass, .. }: &Begin<'_>,
    ) -> Result<Begun, Error> {
        let method = if in_render_pass { Method::Query } else { Method::Barrier };
        if method == Method::Query && gpu.adapter.info.tile_based {
            let reason = "a tile-based GPU runs the draws of a render pass together";
            return Ok(Begun::Declined(unmeasurable(reason)));
        }
        if method == Method::Query && self.statistics.is_none() {
            let reason = "isolating work in a render pass needs pipelineStatisticsQuery, and a queue that computes";
            return Ok(Begun::Declined(unmeasurable(reason)));
        }
        if method == Method::Query && commands.is_active(vk::QueryType::PIPELINE_STATISTICS) {
            let reason = "the program has a statistics query open, which isolation needs";
            return Ok(Begun::Declined(unmeasurable(reason)));
        }
        let position = self.baseline.unwrap_or(method as usize);
        self.calibrate((gpu, commands), (position, views, method), None)?;
        let slot = self.begin_isolated(gpu, commands, views, method)?;
        self.calibration_of.push(position as u32);
        Ok(Begun::At(slot))
    }

    fn set_baseline(
        &mut self,
        gpu: &Gpu,
        commands: &CommandState,
        baseline: Option<Baseline<'_>>,
    ) -> Result<(), Error> {
        self.baseline = baseline.map(|_| self.empty_segments.len());
        let Some(position) = self.baseline else { return Ok(()) };
        self.empty_segments.push(Vec::new());
        self.calibrate((gpu, commands), (position, 1, Method::Barrier), baseline)
    }

    fn end(&mut self, gpu: &Gpu, commands: &CommandState, segment: End) -> Result<u32, Error> {
        self.end_isolated(gpu, commands, segment.views)
    }

    fn is_empty(&self) -> bool {
        self.query_blocks().into_iter().all(QueryBlocks::is_empty)
    }

    fn query_blocks(&self) -> Vec<&QueryBlocks> {
        [&self.timestamps.blocks].into_iter().chain(&self.statistics).collect()
    }

    /// Each segment's span is shortened by the median of the empty ones.
    fn read(&self, reader: &QueryReader<'_>, segments: &[Segment]) -> Result<Reading, Error> {
        let results = reader.read(&self.timestamps.blocks)?;
        let (at, clock) = (results.by_slot(0), self.timestamps.clock);
        let span = |begin: u32, end: u32| {
            Some(Span { begin: at(begin as usize)?, end: at(end as usize)? })
        };
        let costs = self.empty_segments.iter().map(|empty| {
            let ticks = empty.iter().filter_map(|&(begin, end)| clock.ticks(span(begin, end)?));
            let mut ticks: Vec<u64> = ticks.collect();
            ticks.sort_unstable();
            ticks.get(ticks.len() / 2).copied()
        });
        let costs: Vec<_> = costs.collect();
        let shortened = |(segment, &calibration): (&Segment, &u32)| {
            let cost = costs[calibration as usize]?;
            Some(clock.shorten(span(segment.begin, segment.end)?, cost))
        };
        Ok(Reading::Spans {
            clock,
            spans: segments.iter().zip(&self.calibration_of).map(shortened).collect(),
        })
    }
}
