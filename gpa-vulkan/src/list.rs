//! Recording queries into one command buffer.

use std::{collections::HashSet, sync::Arc};

use ash::vk;
use gpa_core::{
    Error, ListOptions, Missing,
    backend::{Begin, Begun, SegmentKey, unmeasurable},
};
use parking_lot::Mutex;

use crate::{
    CommandBuffer, Geometry, Vulkan,
    catalog::Field,
    gpu::Gpu,
    isolation::Isolation,
    pass::{Pass, QueuePlan, lane},
    performance::GroupQueries,
    queries::{Arena, Lane, Queries, Slots, Staged, Transfer},
    repeated::Unsaved,
};

/// The end mark of a counting segment: what it opened.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Opened(pub(crate) u32);

impl Opened {
    fn new(lanes: u8, views: u32, geometry: Geometry) -> Self {
        Self(u32::from(lanes) | views << 8 | (geometry as u32) << 16)
    }

    pub(crate) fn has(self, lane: usize) -> bool {
        self.0 >> lane & 1 == 1
    }

    pub(crate) fn views(self) -> usize {
        (self.0 >> 8 & 0xFF) as usize
    }

    pub(crate) fn is(self, geometry: Geometry) -> bool {
        self.0 >> 16 == geometry as u32
    }
}

/// The bits of a pass group's mark that are its slot; the queue family lies above them.
pub(crate) const GROUP_SLOT_BITS: u32 = 26;

/// A list's queries.
pub struct List {
    pub(crate) commands: vk::CommandBuffer,
    pub(crate) plan: Arc<QueuePlan>,
    pub(crate) repeated: bool,
    refusal: Option<Missing>,
    /// The stage of a segment's first timestamp, in a timing pass.
    first_stage: Option<vk::PipelineStageFlags>,
    pub(crate) isolates: bool,
    pub(crate) isolation: Isolation,
    pub(crate) slots: Slots,
    pub(crate) lanes: [Option<Lane>; lane::COUNT],
    occlusion_flags: vk::QueryControlFlags,
    pub(crate) geometry: Geometry,
    /// The lanes in which the program has a query of its own open.
    pub(crate) clashing: u8,
    open: (Opened, [Queries; lane::COUNT]),
    pub(crate) group: Option<Arc<Mutex<GroupQueries>>>,
    pub(crate) group_slots: HashSet<u32>,
    /// For each secondary that it executes, where a repeated one's results are copied.
    pub(crate) saved: Vec<Option<Staged>>,
    pub(crate) unsaved: Vec<Unsaved>,
    pub(crate) arena: Arena,
}

impl List {
    pub(crate) fn new(
        vulkan: &Vulkan,
        pass: &Pass,
        target: CommandBuffer,
        options: &ListOptions,
    ) -> Result<Self, Error> {
        let (plan, group) = pass.on_queue(vulkan, target.family)?.clone();
        // A driver that refuses these counters should say so before the first sample.
        plan.shelves[lane::PERFORMANCE].iter().try_for_each(|shelf| shelf.stock())?;
        let cannot_copy = pass.is_hardware() || !plan.handles_queries;
        let refusal = (options.is_secondary() && options.is_repeated() && cannot_copy).then(|| {
            unmeasurable("its secondary list is repeated, and these queries cannot be copied")
        });
        let nothing_counts = plan.fields.iter().all(Result::is_err);
        let queue_refusal = plan.fields.iter().find_map(|field| field.clone().err());
        let first_stage = match pass.fields.first() {
            Some(Field::Time { from_top: true }) => Some(vk::PipelineStageFlags::TOP_OF_PIPE),
            Some(Field::Time { from_top: false }) => Some(vk::PipelineStageFlags::BOTTOM_OF_PIPE),
            _ => None,
        };
        let precise = pass.fields.contains(&Field::SamplesPassed);
        Ok(Self {
            commands: target.handle,
            repeated: options.is_repeated(),
            refusal: queue_refusal.filter(|_| nothing_counts).or(target.refusal).or(refusal),
            first_stage,
            isolates: pass.isolates(),
            isolation: Isolation::default(),
            slots: Slots::default(),
            lanes: plan.shelves.clone().map(|shelf| shelf.map(Lane::new)),
            occlusion_flags: if precise {
                vk::QueryControlFlags::PRECISE
            } else {
                Default::default()
            },
            geometry: Geometry::default(),
            clashing: 0,
            open: Default::default(),
            group,
            group_slots: HashSet::new(),
            saved: Vec::new(),
            unsaved: Vec::new(),
            arena: Arena::new(&vulkan.families[target.family as usize].buffers),
            plan,
        })
    }

    #[inline(always)]
    pub(crate) fn begin(&mut self, gpu: &Gpu, segment: &Begin<'_>) -> Result<Begun, Error> {
        if let Some(refusal) = &self.refusal {
            return Ok(Begun::Declined(refusal.clone()));
        }
        match (self.first_stage, segment.touches) {
            (Some(vk::PipelineStageFlags::BOTTOM_OF_PIPE), Some(mark)) => Ok(Begun::At(mark)),
            (Some(stage), _) => self.timestamp(gpu, stage, segment.views).map(Begun::At),
            (None, _) if self.isolates => {
                self.begin_isolated(gpu, segment.views, segment.in_render_pass)
            }
            (None, _) => self.begin_queries(gpu, segment.key, segment.views),
        }
    }

    #[inline(always)]
    pub(crate) fn end(&mut self, gpu: &Gpu, views: u32) -> Result<u32, Error> {
        if self.first_stage.is_some() {
            return self.timestamp(gpu, vk::PipelineStageFlags::BOTTOM_OF_PIPE, views);
        }
        if self.isolates { self.end_isolated(gpu, views) } else { Ok(self.end_queries(gpu)) }
    }

    fn end_queries(&self, gpu: &Gpu) -> u32 {
        let (opened, queries) = &self.open;
        // In rising order, so that a performance query is the first and the last command.
        for (_, query) in queries.iter().enumerate().filter(|(lane, _)| opened.has(*lane)) {
            // SAFETY: the query is open, and the session rules close it in the same subpass.
            unsafe { gpu.device.cmd_end_query(self.commands, query.pool, query.first) };
        }
        opened.0
    }

    #[inline(always)]
    pub(crate) fn timestamp(
        &mut self,
        gpu: &Gpu,
        stage: vk::PipelineStageFlags,
        views: u32,
    ) -> Result<u32, Error> {
        let slot = self.slots.take(views);
        if let Some(lane) = &mut self.lanes[lane::TIMESTAMP] {
            lane.reserve(slot).map_err(|error| *error)?;
            let query = lane.place(slot, views);
            // SAFETY: the buffer is recording (`CommandBuffer::new`), its family has timestamps,
            // the list has one query per view to itself, and its submission resets them.
            unsafe {
                gpu.device.cmd_write_timestamp(self.commands, stage, query.pool, query.first)
            };
        }
        Ok(slot)
    }

    fn begin_queries(&mut self, gpu: &Gpu, key: SegmentKey, views: u32) -> Result<Begun, Error> {
        let full = || {
            Ok(Begun::Declined(unmeasurable(
                "the device's one performance pool is full; give the session a larger sample count",
            )))
        };
        let other_geometry = match self.geometry {
            Geometry::Vertices | Geometry::GeneratedDispatches => lane::MESH_STATISTICS,
            Geometry::Meshes => lane::STATISTICS,
        };
        let left_out = self.clashing | 1 << other_geometry;
        let mut lanes = 0u8;
        let mut slot = self.slots.take(views);
        if let Some(group) = self.group.as_ref().filter(|_| left_out >> lane::PERFORMANCE & 1 == 0)
        {
            let Some((shared, queries)) = group.lock().get(key, views)? else {
                return full();
            };
            if shared >> GROUP_SLOT_BITS != 0 || !self.group_slots.insert(shared) {
                return Ok(Begun::Declined(unmeasurable(
                    "its pass group cannot tell it from another",
                )));
            }
            slot = self.plan.family << GROUP_SLOT_BITS | shared;
            (lanes, self.open.1[lane::PERFORMANCE]) = (1 << lane::PERFORMANCE, queries);
        } else {
            let wanted = |(index, _): &(usize, &mut Option<Lane>)| left_out >> index & 1 == 0;
            // Every lane is made sure of before any is used, so that a failure leaves no trace.
            for lane in
                self.lanes.iter_mut().enumerate().filter(wanted).filter_map(|(_, l)| l.as_mut())
            {
                if !lane.reserve(slot).map_err(|error| *error)? {
                    return full();
                }
            }
            for (index, lane) in self.lanes.iter_mut().enumerate().filter(wanted) {
                if let Some(lane) = lane {
                    self.open.1[index] = lane.place(slot, views);
                    lanes |= 1 << index;
                }
            }
        }
        self.open.0 = Opened::new(lanes, views, self.geometry);
        let (opened, queries) = &self.open;
        for (index, query) in queries.iter().enumerate().rev().filter(|(lane, _)| opened.has(*lane))
        {
            let flags =
                if index == lane::OCCLUSION { self.occlusion_flags } else { Default::default() };
            // SAFETY: the buffer is recording and no query of this type is open
            // (`CommandBuffer::new` and the session rules); the family can count it; there is a
            // query per view, which the submission resets.
            unsafe { gpu.device.cmd_begin_query(self.commands, query.pool, query.first, flags) };
        }
        Ok(Begun::At(slot))
    }

    /// For each lane, the word at which its slot 0 is read; and then the number of words.
    pub(crate) fn word_offsets(&self) -> [usize; lane::COUNT + 1] {
        let mut offsets = [0; lane::COUNT + 1];
        for (index, lane) in self.lanes.iter().enumerate() {
            let used = lane.as_ref().filter(|lane| lane.is_used());
            offsets[index + 1] =
                offsets[index] + used.map_or(0, |l| l.shelf.stride()) * self.slots.len();
        }
        offsets
    }

    pub(crate) fn words(&self) -> usize {
        self.word_offsets()[lane::COUNT]
    }

    /// Every query that it uses, other than those of a pass group.
    pub(crate) fn transfers(&self) -> impl Iterator<Item = Transfer> + '_ {
        let lanes = self.lanes.iter().zip(self.word_offsets());
        lanes.filter_map(|(lane, offset)| Some(lane.as_ref()?.transfers(offset))).flatten()
    }
}
