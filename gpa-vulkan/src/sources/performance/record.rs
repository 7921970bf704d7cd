//! Recording and reading one list's performance queries.

use std::{collections::HashSet, sync::Arc};

use ash::vk;
use gpa_core::{
    Error, MissingKind, ValueType,
    backend::{Begin, Begun, End, Reading, Segment, unmeasurable},
};
use parking_lot::Mutex;

use super::{GroupQueries, HardwareCounter, PerformancePlan};
use crate::{
    gpu::Gpu,
    queries::{QueryBlocks, QueryRange, QueryReader, QueryResults, Slots},
    sources::{
        CommandState, Recorder, SharedQueries,
        column::{NoValue, PROGRAM_QUERY_ACTIVE, SegmentValue, UNAVAILABLE, column},
    },
};

/// In a pass group, the bits of a begin mark that are its slot. The queue family lies above them.
const GROUP_SLOT_BITS: u32 = 26;

const POOL_FULL: &str =
    "the device's one performance pool is full; give the session a larger sample count";
const SEVERAL_VIEWS: &NoValue =
    &NoValue(MissingKind::CannotCombine, "it cannot be added over views");
const NOT_IN_EVERY_PASS: &NoValue =
    &NoValue(MissingKind::NotRecorded, "it did not run in every pass of its group");

/// A segment's begin mark is its slot. Its end mark is its number of queries: one for each view,
/// or none while the program has a performance query active.
pub(super) struct PerformanceRecorder {
    plan: Arc<PerformancePlan>,
    slots: Slots,
    /// Unused in a pass group, whose queries belong to `group`.
    blocks: QueryBlocks,
    group: Option<Arc<Mutex<GroupQueries>>>,
    /// The slots of `group` that this list uses.
    group_slots: HashSet<u32>,
    active: Option<QueryRange>,
}

impl PerformanceRecorder {
    pub(super) fn new(
        plan: &Arc<PerformancePlan>,
        group: Option<Arc<Mutex<GroupQueries>>>,
    ) -> Self {
        Self {
            plan: plan.clone(),
            slots: Slots::default(),
            blocks: QueryBlocks::new(&plan.allocator),
            group,
            group_slots: HashSet::new(),
            active: None,
        }
    }

    /// A segment's begin mark and queries, or why it gets none.
    fn allocate(
        &mut self,
        &Begin { key, views, .. }: &Begin<'_>,
    ) -> Result<Result<(u32, QueryRange), &'static str>, Error> {
        let Some(group) = &self.group else {
            let slot = self.slots.take(views);
            return Ok(match self.blocks.reserve(slot).map_err(|error| *error)? {
                true => Ok((slot, self.blocks.use_slot(slot, views))),
                false => Err(POOL_FULL),
            });
        };
        let Some((slot, queries)) = group.lock().get_or_allocate(key, views)? else {
            return Ok(Err(POOL_FULL));
        };
        if slot >> GROUP_SLOT_BITS != 0 || !self.group_slots.insert(slot) {
            return Ok(Err("its pass group cannot tell it from another"));
        }
        Ok(Ok((self.plan.family << GROUP_SLOT_BITS | slot, queries)))
    }

    /// Reads a group's queries one segment at a time. Returns the segments with the slots that they
    /// have in the results; that of a query which cannot be read yet lies past the end.
    fn read_group(
        &self,
        gpu: &Gpu,
        group: &Mutex<GroupQueries>,
        segments: &[Segment],
    ) -> Result<(QueryResults, Vec<Segment>), Error> {
        let mut results = QueryResults::new(&self.plan.allocator.kind);
        let mut segments = segments.to_vec();
        for segment in segments.iter_mut().filter(|segment| segment.end != 0) {
            let complete = group.lock().complete(segment.begin & ((1 << GROUP_SLOT_BITS) - 1));
            segment.begin = complete.map_or(u32::MAX, |_| results.len() as u32);
            complete.into_iter().try_for_each(|queries| results.fetch(gpu, queries))?;
        }
        Ok((results, segments))
    }
}

impl Recorder for PerformanceRecorder {
    fn begin(
        &mut self,
        gpu: &Gpu,
        commands: &CommandState,
        segment: &Begin<'_>,
    ) -> Result<Begun, Error> {
        // It is not declined, since a check counter can still be measured.
        if commands.is_active(vk::QueryType::PERFORMANCE_QUERY_KHR) {
            return Ok(Begun::At(self.slots.take(segment.views)));
        }
        let (mark, queries) = match self.allocate(segment)? {
            Ok(allocated) => allocated,
            Err(reason) => return Ok(Begun::Declined(unmeasurable(reason))),
        };
        self.active = Some(queries);
        let flags = vk::QueryControlFlags::empty();
        // SAFETY: the buffer is recording, under the profiling lock, and no performance query is
        // active (`CommandBuffer::new` and the session rules); the pool is this family's; there is
        // a query per view, which the submission resets.
        unsafe { gpu.device.cmd_begin_query(commands.handle, queries.pool, queries.first, flags) };
        Ok(Begun::At(mark))
    }

    fn end(&mut self, gpu: &Gpu, commands: &CommandState, _: End) -> Result<u32, Error> {
        let Some(queries) = self.active.take() else { return Ok(0) };
        // SAFETY: the query is active, and the session rules end it in the same subpass.
        unsafe { gpu.device.cmd_end_query(commands.handle, queries.pool, queries.first) };
        Ok(queries.count)
    }

    fn is_empty(&self) -> bool {
        self.blocks.is_empty() && self.group_slots.is_empty()
    }

    fn query_blocks(&self) -> Vec<&QueryBlocks> {
        vec![&self.blocks]
    }

    fn shared_queries(&self, group_index: u32) -> Vec<SharedQueries> {
        let Some(group) = self.group.as_ref().map(|group| group.lock()) else { return Vec::new() };
        self.group_slots.iter().filter_map(|&slot| group.to_submit(slot, group_index)).collect()
    }

    fn submitted(&self, group_index: u32) {
        self.blocks.submitted();
        if let Some(mut group) = self.group.as_ref().map(|group| group.lock()) {
            self.group_slots.iter().for_each(|&slot| group.submitted(slot, group_index));
        }
    }

    fn read(&self, reader: &QueryReader<'_>, segments: &[Segment]) -> Result<Reading, Error> {
        let (results, segments) = match &self.group {
            Some(group) => self.read_group(reader.gpu, group, segments)?,
            None => (reader.read(&self.blocks)?, segments.to_vec()),
        };
        let columns = self.plan.counters.iter().enumerate().map(|(position, &counter)| {
            let counter = &reader.gpu.adapter.counters.all[counter];
            column(counter.info.value_type, &segments, |segment| {
                sum_over_views(counter, &results, position, segment)
            })
        });
        Ok(Reading::Values { columns: columns.collect(), durations: Vec::new() })
    }
}

/// A segment's value of the counter at `position` in each result.
fn sum_over_views(
    counter: &HardwareCounter,
    results: &QueryResults,
    position: usize,
    segment: &Segment,
) -> SegmentValue {
    let (slot, views) = match segment.end {
        0 => return Err(PROGRAM_QUERY_ACTIVE),
        Segment::OPEN => return Err(UNAVAILABLE),
        views => (segment.begin as usize, views as usize),
    };
    let at = results.by_slot(position);
    let view = |view| Some(counter.decode(at(slot.checked_add(view)?)?));
    let absent = if slot < results.len() { UNAVAILABLE } else { NOT_IN_EVERY_PASS };
    let add = |total: u64, bits: u64| match counter.info.value_type {
        _ if !counter.info.additive => Err(SEVERAL_VIEWS),
        ValueType::U64 => Ok(total.saturating_add(bits)),
        ValueType::F64 => Ok((f64::from_bits(total) + f64::from_bits(bits)).to_bits()),
    };
    (1..views).filter_map(view).try_fold(view(0).ok_or(absent)?, add)
}
