//! `IsolatedTime`: two timestamps around a segment, with the GPU made idle before and after them.

use ash::vk::{self, PipelineStageFlags as Stage};
use gpa_core::{
    DeviceKind, Error,
    backend::{Begun, Clock, Segment, Span, unmeasurable},
};

use crate::{gpu::Gpu, list::List, pass::lane, queries::Queries};

/// Of all statistics, only this one makes NVIDIA's driver wait for earlier work and hold later
/// work back. It may be open around mesh draws too.
pub(crate) const STATISTIC: vk::QueryPipelineStatisticFlags =
    vk::QueryPipelineStatisticFlags::COMPUTE_SHADER_INVOCATIONS;

/// How many empty segments a list times for each method. The first often takes longer.
const CALIBRATIONS: usize = 3;
/// Set in the begin mark of a segment that a query isolates.
const BY_QUERY: u32 = 1 << 31;

/// What keeps other work away from a segment.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Method {
    Barrier,
    /// Inside a render pass, where no such barrier is allowed.
    Query,
}

/// A list's state in a pass that isolates.
#[derive(Default)]
pub(crate) struct Isolation {
    /// By method, the timestamp slots of each empty segment.
    empty: [Vec<(u32, u32)>; 2],
    /// The query around the open segment, if it has one.
    open: Option<Queries>,
}

impl List {
    pub(crate) fn begin_isolated(
        &mut self,
        gpu: &Gpu,
        views: u32,
        in_render_pass: bool,
    ) -> Result<Begun, Error> {
        let method = if in_render_pass { Method::Query } else { Method::Barrier };
        if method == Method::Query && gpu.adapter.info.tile_based {
            let reason = "a tile-based GPU runs the draws of a render pass together";
            return Ok(Begun::Declined(unmeasurable(reason)));
        }
        if method == Method::Query && self.lanes[lane::STATISTICS].is_none() {
            let reason = "isolating work in a render pass needs pipelineStatisticsQuery, and a queue that computes";
            return Ok(Begun::Declined(unmeasurable(reason)));
        }
        if method == Method::Query && self.clashing >> lane::STATISTICS & 1 == 1 {
            let reason = "the program has a statistics query open, which isolation needs";
            return Ok(Begun::Declined(unmeasurable(reason)));
        }
        while self.isolation.empty[method as usize].len() < CALIBRATIONS {
            let slots = (self.isolate(gpu, views, method)?, self.end_isolated(gpu, views)?);
            self.isolation.empty[method as usize].push(slots);
        }
        let slot = self.isolate(gpu, views, method)?;
        Ok(Begun::At(if method == Method::Query { slot | BY_QUERY } else { slot }))
    }

    /// Returns the slot of the first timestamp.
    fn isolate(&mut self, gpu: &Gpu, views: u32, method: Method) -> Result<u32, Error> {
        match self.lanes[lane::STATISTICS].as_mut().filter(|_| method == Method::Query) {
            Some(lane) => {
                let slot = self.slots.take(views);
                lane.reserve(slot).map_err(|error| *error)?;
                let query = *self.isolation.open.insert(lane.place(slot, views));
                let flags = vk::QueryControlFlags::empty();
                // SAFETY: the buffer is recording and no statistics query is open; the family can
                // count it; there is a query per view, which the submission resets.
                unsafe {
                    gpu.device.cmd_begin_query(self.commands, query.pool, query.first, flags)
                };
            }
            None => self.wait_for_earlier_work(gpu),
        }
        let mut first = self.timestamp(gpu, Stage::BOTTOM_OF_PIPE, views);
        if gpu.adapter.info.kind == DeviceKind::Cpu {
            // Mesa's software driver writes a timestamp only when the next one flushes it, which
            // would be after the segment's vertex shaders have run.
            first = first
                .and_then(|slot| self.timestamp(gpu, Stage::BOTTOM_OF_PIPE, views).map(|_| slot));
        }
        first.inspect_err(|_| self.release(gpu))
    }

    /// Returns the slot of the second timestamp.
    pub(crate) fn end_isolated(&mut self, gpu: &Gpu, views: u32) -> Result<u32, Error> {
        let slot = self.timestamp(gpu, Stage::BOTTOM_OF_PIPE, views);
        self.release(gpu);
        slot
    }

    /// Lets later work begin, once the segment has finished.
    fn release(&mut self, gpu: &Gpu) {
        match self.isolation.open.take() {
            // SAFETY: the query is open, and the session rules close it in the same subpass.
            Some(query) => unsafe {
                gpu.device.cmd_end_query(self.commands, query.pool, query.first);
            },
            None => self.wait_for_earlier_work(gpu),
        }
    }

    /// It has no memory barrier, so that caches stay as warm as they would be.
    fn wait_for_earlier_work(&self, gpu: &Gpu) {
        let (all, flags) = (Stage::ALL_COMMANDS, vk::DependencyFlags::empty());
        // SAFETY: the buffer is recording, outside a render pass.
        unsafe { gpu.device.cmd_pipeline_barrier(self.commands, all, all, flags, &[], &[], &[]) };
    }
}

impl Isolation {
    /// Each segment's span, shortened by the median of the empty ones. `at` reads a timestamp.
    pub(crate) fn spans(
        &self,
        clock: Clock,
        segments: &[Segment],
        at: impl Fn(usize) -> Option<u64>,
    ) -> Vec<Option<Span>> {
        let span = |begin: u32, end: u32| {
            Some(Span { begin: at((begin & !BY_QUERY) as usize)?, end: at(end as usize)? })
        };
        let costs = self.empty.each_ref().map(|empty| {
            let ticks = empty.iter().filter_map(|&(begin, end)| clock.ticks(span(begin, end)?));
            let mut ticks: Vec<u64> = ticks.collect();
            ticks.sort_unstable();
            ticks.get(ticks.len() / 2).copied()
        });
        let shortened = |segment: &Segment| {
            let cost = costs[usize::from(segment.begin & BY_QUERY != 0)]?;
            Some(clock.shorten(span(segment.begin, segment.end)?, cost))
        };
        segments.iter().map(shortened).collect()
    }
}
