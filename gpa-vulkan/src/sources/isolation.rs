//! `IsolatedTime`: two timestamps around a segment, with the GPU made idle before and after them.

use ash::vk::PipelineStageFlags as Stage;
use gpa_core::{
    DeviceKind, Error,
    backend::{Begin, Begun, End, Placement, Reading, Segment, Span, unmeasurable},
};
use gpa_counters::standard;

use super::{
    AnyRecorder, CommandState, FamilyPlan, PassCounters, PassRules, QueueFamily, Recorder, Source,
    separator::Separator,
    timestamps::{TimestampQueries, Timestamps},
};
use crate::{
    Adapter, Baseline, Vulkan,
    gpu::Gpu,
    queries::{QueryBlocks, QueryReader},
};

/// How many empty segments a list times for each way to isolate. The first often takes longer.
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
            copies_secondaries: false,
            needs_counter_pass_index: false,
        })
    }

    fn plan(&self, vulkan: &Vulkan, pass: PassCounters<'_>, family: QueueFamily) -> FamilyPlan {
        let queries = Separator::allocator(vulkan, family);
        TimestampQueries::plan(vulkan, pass, family, move |timestamps| {
            AnyRecorder::boxed(IsolationRecorder {
                timestamps,
                separator: Separator::new(queries.as_ref()),
                empty_segments: vec![Vec::new(); 2],
                baseline: None,
                calibration_of: Vec::new(),
            })
        })
    }
}

/// Both marks of a segment are the slots of its timestamps.
struct IsolationRecorder {
    timestamps: TimestampQueries,
    separator: Separator,
    /// The timestamp slots of each empty segment: outside render passes, inside, and then for each baseline.
    empty_segments: Vec<Vec<(u32, u32)>>,
    /// The position there of the current baseline, and of each segment's calibration.
    baseline: Option<usize>,
    calibration_of: Vec<u32>,
}

impl IsolationRecorder {
    /// Waits for earlier work, and then writes a timestamp, whose slot it returns.
    fn begin_isolated(
        &mut self,
        gpu: &Gpu,
        commands: &CommandState,
        views: u32,
        in_render_pass: bool,
    ) -> Result<u32, Error> {
        self.separator.begin(gpu, commands, views, in_render_pass)?;
        let mut timestamp = || self.timestamps.write(gpu, commands, Stage::BOTTOM_OF_PIPE, views);
        let mut first = timestamp();
        if gpu.adapter.info.kind == DeviceKind::Cpu {
            // Mesa's software driver writes a timestamp only when the next one flushes it, which
            // would be after the segment's vertex shaders have run.
            first = first.and_then(|slot| timestamp().map(|_| slot));
        }
        first.inspect_err(|_| self.separator.end(gpu, commands))
    }

    /// Writes a timestamp, whose slot it returns, and makes later work wait for it.
    fn end_isolated(
        &mut self,
        gpu: &Gpu,
        commands: &CommandState,
        views: u32,
    ) -> Result<u32, Error> {
        let slot = self.timestamps.write(gpu, commands, Stage::BOTTOM_OF_PIPE, views);
        self.separator.end(gpu, commands);
        slot
    }

    /// Times empty segments, unless it has for this position.
    fn calibrate(
        &mut self,
        (gpu, commands): (&Gpu, &CommandState),
        (position, views, in_render_pass): (usize, u32, bool),
        baseline: Option<Baseline<'_>>,
    ) -> Result<(), Error> {
        while self.empty_segments[position].len() < CALIBRATIONS {
            let begin = self.begin_isolated(gpu, commands, views, in_render_pass)?;
            baseline.inspect(|baseline| (baseline.empty)());
            let end = self.end_isolated(gpu, commands, views);
            baseline.inspect(|baseline| (baseline.after)());
            self.empty_segments[position].push((begin, end?));
        }
        Ok(())
    }
}

impl Recorder for IsolationRecorder {
    fn begin(
        &mut self,
        gpu: &Gpu,
        commands: &CommandState,
        &Begin { views, in_render_pass, .. }: &Begin<'_>,
    ) -> Result<Begun, Error> {
        if in_render_pass && let Some(reason) = self.separator.why_not_in_render_pass(gpu, commands)
        {
            return Ok(Begun::Declined(unmeasurable(reason)));
        }
        let position = self.baseline.unwrap_or(in_render_pass.into());
        self.calibrate((gpu, commands), (position, views, in_render_pass), None)?;
        let slot = self.begin_isolated(gpu, commands, views, in_render_pass)?;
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
        self.calibrate((gpu, commands), (position, 1, false), baseline)
    }

    fn end(&mut self, gpu: &Gpu, commands: &CommandState, segment: End) -> Result<u32, Error> {
        self.end_isolated(gpu, commands, segment.views)
    }

    fn is_empty(&self) -> bool {
        self.query_blocks().into_iter().all(QueryBlocks::is_empty)
    }

    fn query_blocks(&self) -> Vec<&QueryBlocks> {
        [&self.timestamps.blocks].into_iter().chain(&self.separator.queries).collect()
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
