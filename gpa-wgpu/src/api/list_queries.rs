//! Recording queries into one encoder.
//!
//! A counting query opens only when the program borrows the encoder or pass mutably. So the gaps
//! between a scope's children cost nothing, and are known to hold no work.

use std::{mem::take, sync::Arc};

use gpa_core::{
    Error, Missing, SampleKind,
    backend::{Begin, Begun, missing_from_error, unmeasurable},
};
use parking_lot::Mutex;
use wgpu::Features;

use super::{
    Wgpu,
    backend::Pass,
    catalog::{Field, lacking},
    queries::{Block, Kind, QueryAllocator, QueryBlocks, Slot},
    read::Readback,
    recorder::{Commands, Location},
    wgpu,
};

/// A render pass has one occlusion set. Passes share a set while it has this many queries left.
const OCCLUSION_ROOM: u32 = 4000;

/// What a list is told when it begins.
pub struct ListDesc {
    /// Whether its queries lie in other command buffers than their resolve.
    pub(crate) is_borrowed: bool,
}

/// Why no timestamp can be written in an encoder or in a pass, if none can.
pub(crate) struct MissingFeatures {
    inside_encoders: Option<Missing>,
    inside_passes: Option<Missing>,
    nowhere: Missing,
}

impl MissingFeatures {
    pub(crate) fn new(features: Features) -> Self {
        Self {
            inside_encoders: lacking(features, Features::TIMESTAMP_QUERY_INSIDE_ENCODERS),
            inside_passes: lacking(features, Features::TIMESTAMP_QUERY_INSIDE_PASSES),
            nowhere: unmeasurable("a list that was appended to it has no time of its own"),
        }
    }

    #[inline]
    fn at<'a>(&'a self, location: Location, pass: &'a PassRestrictions) -> Option<&'a Missing> {
        match location {
            Location::Nowhere => Some(&self.nowhere),
            Location::Encoder => self.inside_encoders.as_ref(),
            Location::PassBoundary => pass.boundary.as_ref(),
            _ => self.inside_passes.as_ref().or(pass.inside.as_ref()),
        }
    }
}

/// What in a render or compute pass rules queries out.
#[derive(Default)]
pub(crate) struct PassRestrictions {
    boundary: Option<Missing>,
    inside: Option<Missing>,
    occlusion: Option<Missing>,
}

impl PassRestrictions {
    /// Those of a pass that gpa did not begin.
    pub(crate) fn of_borrowed_pass() -> Self {
        let occlusion = unmeasurable("its render pass was begun without gpa's occlusion query set");
        Self { occlusion: Some(occlusion), ..Self::default() }
    }

    pub(crate) fn of_compute_pass(desc: &wgpu::ComputePassDescriptor<'_>) -> Self {
        Self {
            boundary: desc.timestamp_writes.as_ref().map(|_| own_timestamps()),
            ..Self::default()
        }
    }

    pub(crate) fn of_render_pass(desc: &wgpu::RenderPassDescriptor<'_>) -> Self {
        // Vulkan takes a query per view, of which wgpu resets and reads only the first.
        let multiview = |_| unmeasurable("wgpu has no queries inside a multiview pass");
        let own_set = |_| unmeasurable("its render pass has an occlusion_query_set of its own");
        Self {
            boundary: desc.timestamp_writes.as_ref().map(|_| own_timestamps()),
            inside: desc.multiview_mask.filter(|mask| mask.count_ones().get() > 1).map(multiview),
            occlusion: desc.occlusion_query_set.map(own_set),
        }
    }
}

fn own_timestamps() -> Missing {
    unmeasurable("the pass has timestamp_writes of its own")
}

/// Where one kind of count of a segment is found.
#[derive(Clone)]
pub(crate) enum Count {
    /// The segment can hold no such work.
    Zero,
    In(Slot),
    Missing(Missing),
}

pub(crate) struct Counted {
    pub(crate) statistics: Count,
    pub(crate) occlusion: Count,
}

/// The end mark of a segment that holds no work.
const NO_WORK: u32 = 0;
/// That of one which ends where no timestamp can be written. No block has this slot.
const NO_TIMESTAMP: u32 = u32::MAX - 1;

#[derive(Default)]
pub(crate) struct Finished {
    pub(crate) commands: Option<wgpu::CommandBuffer>,
    /// Its own, and then one for each list that was appended.
    pub(crate) readbacks: Vec<Readback>,
    /// The queries of a list that waits to be appended.
    blocks: Vec<Block>,
}

/// A list's queries.
pub struct ListQueries {
    allocator: Arc<QueryAllocator>,
    timestamps: QueryBlocks,
    statistics: Option<QueryBlocks>,
    occlusion: Option<QueryBlocks>,
    /// Those of the current pass.
    restrictions: PassRestrictions,
    /// The first of the two timestamps that the next pass must write.
    boundary: Option<Slot>,
    /// The kind of the sample whose counting segment is open and has seen no command yet.
    waiting: Option<SampleKind>,
    /// By end mark.
    pub(crate) counted: Vec<Counted>,
    /// The queries of each list that was appended.
    appended: Vec<Vec<Block>>,
    /// What a submission takes.
    pub(crate) finished: Mutex<Finished>,
}

impl ListQueries {
    pub(crate) fn new(wgpu: &Wgpu, pass: &Pass, desc: ListDesc) -> Self {
        let statistics = pass.fields.iter().any(|field| matches!(field, Field::Statistic(_)));
        let occlusion = pass.fields.contains(&Field::AnySamplesPassed);
        let no_work = Counted { statistics: Count::Zero, occlusion: Count::Zero };
        Self {
            allocator: wgpu.allocator.clone(),
            timestamps: QueryBlocks::new(Kind::Timestamp, desc.is_borrowed),
            statistics: statistics.then(|| QueryBlocks::new(Kind::Statistics, desc.is_borrowed)),
            occlusion: occlusion.then(|| QueryBlocks::new(Kind::Occlusion, desc.is_borrowed)),
            restrictions: PassRestrictions::default(),
            boundary: None,
            waiting: None,
            counted: Vec::from_iter((statistics || occlusion).then_some(no_work)),
            appended: Vec::new(),
            finished: Mutex::default(),
        }
    }

    /// Whether its pass counts, and does not time.
    #[inline]
    pub(crate) fn counts(&self) -> bool {
        !self.counted.is_empty()
    }

    #[inline]
    pub(crate) fn begin(
        &mut self,
        missing_features: &MissingFeatures,
        commands: &mut dyn Commands,
        segment: &Begin<'_>,
    ) -> Result<Begun, Error> {
        if self.counts() {
            self.waiting = Some(segment.kind);
            return Ok(Begun::At(0));
        }
        let location = commands.location();
        if let Some(mark) = segment.touches.filter(|_| location != Location::PassBoundary) {
            return Ok(Begun::At(mark));
        }
        if let Some(missing) = missing_features.at(location, &self.restrictions) {
            return Ok(Begun::Declined(missing.clone()));
        }
        if location == Location::PassBoundary {
            return Ok(Begun::At(*self.boundary.insert(self.timestamps.take(&self.allocator, 2)?)));
        }
        self.timestamp(commands).map(Begun::At)
    }

    #[inline]
    pub(crate) fn end(
        &mut self,
        missing_features: &MissingFeatures,
        commands: &mut dyn Commands,
        begin: u32,
    ) -> Result<u32, Error> {
        let Some(counted) = self.counted.last() else {
            return match commands.location() {
                Location::PassBoundary => Ok(begin + 1),
                location => match missing_features.at(location, &self.restrictions) {
                    None => self.timestamp(commands),
                    Some(_) => Ok(NO_TIMESTAMP),
                },
            };
        };
        if self.waiting.take().is_some() {
            return Ok(NO_WORK);
        }
        // Only a scope that was left open ends outside its pass, and wgpu reports its query.
        if !commands.location().is_in_pass() {
            return Ok(self.counted.len() as u32 - 1);
        }
        if let Count::In(_) = counted.occlusion {
            commands.end_occlusion();
        }
        if let Count::In(_) = counted.statistics {
            commands.end_statistics();
        }
        Ok(self.counted.len() as u32 - 1)
    }

    #[inline]
    fn timestamp(&mut self, commands: &mut dyn Commands) -> Result<Slot, Error> {
        let slot = self.timestamps.take(&self.allocator, 1)?;
        let (set, index) = self.timestamps.query(slot);
        commands.timestamp(set, index);
        Ok(slot)
    }

    /// The program is about to record commands of its own.
    #[inline]
    pub(crate) fn expect_work(&mut self, commands: &mut dyn Commands) {
        if let Some(kind) = self.waiting.take() {
            let counted = self.begin_queries(commands, kind);
            self.counted.push(counted);
        }
    }

    /// The program may record work from here on, in passes and command buffers that gpa does not see.
    pub(crate) fn expect_unseen_work(&mut self) {
        // A transfer has nothing to count, and goes on waiting.
        if self.waiting.take_if(|kind| *kind != SampleKind::Transfer).is_some() {
            let reason = "it spans passes and command buffers that gpa did not record";
            let missing = Count::Missing(unmeasurable(reason));
            self.counted.push(Counted { statistics: missing.clone(), occlusion: missing });
        }
    }

    fn begin_queries(&mut self, commands: &mut dyn Commands, kind: SampleKind) -> Counted {
        let all = |count: Count| Counted { statistics: count.clone(), occlusion: count };
        let location = commands.location();
        match (location, &self.restrictions.inside) {
            (Location::Encoder, _) if kind == SampleKind::Transfer => return all(Count::Zero),
            (Location::Encoder, _) => {
                return all(Count::Missing(unmeasurable(
                    "it records on the bare encoder, where passes cannot be counted; \
                     put copies in a transfer scope",
                )));
            }
            (_, Some(missing)) => return all(Count::Missing(missing.clone())),
            (_, None) => {}
        }
        let mut counted = all(Count::Zero);
        if let Some(query_blocks) = &mut self.statistics {
            counted.statistics = match query_blocks.take(&self.allocator, 1) {
                Ok(slot) => {
                    let (set, index) = query_blocks.query(slot);
                    commands.begin_statistics(set, index);
                    Count::In(slot)
                }
                Err(error) => Count::Missing(missing_from_error(&error)),
            };
        }
        if let Some(query_blocks) =
            self.occlusion.as_mut().filter(|_| location == Location::RenderPass)
        {
            let slot = self
                .restrictions
                .occlusion
                .is_none()
                .then(|| query_blocks.take_from_last(1))
                .flatten();
            counted.occlusion = match slot {
                Some(slot) => {
                    commands.begin_occlusion(query_blocks.query(slot).1);
                    Count::In(slot)
                }
                None => {
                    let full = || unmeasurable("its render pass has used up its one occlusion set");
                    Count::Missing(self.restrictions.occlusion.get_or_insert_with(full).clone())
                }
            };
        }
        counted
    }

    /// A pass with these restrictions is about to begin.
    pub(crate) fn expect_pass(&mut self, restrictions: PassRestrictions) {
        (self.restrictions, self.boundary) = (restrictions, None);
    }

    /// The set, and the first of two queries in it, that the pass's descriptor must write.
    pub(crate) fn boundary_timestamps(&self) -> Option<(wgpu::QuerySet, u32)> {
        let (set, first) = self.timestamps.query(self.boundary?);
        Some((set.clone(), first))
    }

    /// The set that the render pass's descriptor must name.
    pub(crate) fn occlusion_set(&mut self) -> Option<wgpu::QuerySet> {
        let query_blocks =
            self.occlusion.as_mut().filter(|_| self.restrictions.occlusion.is_none())?;
        match query_blocks.reserve(&self.allocator, OCCLUSION_ROOM) {
            Ok(()) => query_blocks.blocks.last().map(|block| block.set.clone()),
            Err(error) => {
                self.restrictions.occlusion = Some(missing_from_error(&error));
                None
            }
        }
    }

    /// Takes over the queries of a list that has ended.
    pub(crate) fn append(&mut self, child: &Self) {
        self.appended.push(take(&mut child.finished.lock().blocks));
    }

    /// Records what brings every query's value to the CPU. Without an encoder, the list that this
    /// one is appended to will. No query may follow.
    pub(crate) fn read_back(&mut self, encoder: Option<&mut wgpu::CommandEncoder>) {
        let all = [Some(&mut self.timestamps), self.statistics.as_mut(), self.occlusion.as_mut()];
        let own = Vec::from_iter(all.into_iter().flatten().flat_map(|one| take(&mut one.blocks)));
        let finished = self.finished.get_mut();
        match encoder {
            Some(encoder) => {
                let lists = [own].into_iter().chain(self.appended.drain(..));
                let record = |blocks| Readback::record(&self.allocator, encoder, blocks);
                finished.readbacks = lists.map(record).collect();
            }
            None => finished.blocks = own,
        }
    }
}
