//! Recording queries into one encoder.
//!
//! A counting query opens only when the program reaches for the encoder or pass. So the gaps
//! between a scope's children cost nothing, and are known to hold no work.

use std::sync::Arc;

use gpa_core::{
    Error, Missing, SampleKind,
    backend::{Begun, lost_to, unmeasurable},
};
use parking_lot::Mutex;
use wgpu::Features;

use crate::{
    Wgpu,
    backend::Pass,
    catalog::{Field, lacking},
    ids::ListIds,
    queries::{Kind, Lane, Shelves, Slot},
    read::Readback,
    recorder::{Commands, Place},
};

/// A render pass has one occlusion set. Passes share a set while it has this many queries left.
const OCCLUSION_ROOM: u32 = 4000;

/// What a list is told when it begins.
pub struct ListDesc {
    /// A hash of the encoder's name.
    pub(crate) name: u64,
}

/// Why a segment goes unmeasured.
pub(crate) struct Refusals {
    inside_encoders: Option<Missing>,
    inside_passes: Option<Missing>,
}

impl Refusals {
    pub(crate) fn new(features: Features) -> Self {
        Self {
            inside_encoders: lacking(features, Features::TIMESTAMP_QUERY_INSIDE_ENCODERS),
            inside_passes: lacking(features, Features::TIMESTAMP_QUERY_INSIDE_PASSES),
        }
    }
}

/// What in a render or compute pass rules queries out.
#[derive(Default)]
pub(crate) struct Limits {
    edges: Option<Missing>,
    inside: Option<Missing>,
    occlusion: Option<Missing>,
}

impl Limits {
    pub(crate) fn of_compute_pass(desc: &wgpu::ComputePassDescriptor<'_>) -> Self {
        Self { edges: desc.timestamp_writes.as_ref().map(|_| own_timestamps()), ..Self::default() }
    }

    pub(crate) fn of_render_pass(desc: &wgpu::RenderPassDescriptor<'_>) -> Self {
        // Vulkan takes a query per view, of which wgpu resets and reads only the first.
        let multiview = |_| unmeasurable("wgpu has no queries inside a multiview pass");
        let own_set = |_| unmeasurable("its render pass has an occlusion_query_set of its own");
        Self {
            edges: desc.timestamp_writes.as_ref().map(|_| own_timestamps()),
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

#[derive(Default)]
pub(crate) struct Finished {
    pub(crate) commands: Option<wgpu::CommandBuffer>,
    pub(crate) readback: Readback,
}

/// A list's queries.
pub struct List {
    pub(crate) ids: ListIds,
    shelves: Arc<Shelves>,
    timestamps: Lane,
    statistics: Option<Lane>,
    occlusion: Option<Lane>,
    /// Those of the current pass.
    limits: Limits,
    /// The first of the two timestamps that the next pass must write.
    edges: Option<Slot>,
    /// The kind of the sample whose counting segment is open and has seen no command yet.
    waiting: Option<SampleKind>,
    /// By end mark.
    pub(crate) counted: Vec<Counted>,
    /// What a submission takes.
    pub(crate) finished: Mutex<Finished>,
}

impl List {
    pub(crate) fn new(wgpu: &Wgpu, pass: &Pass, desc: ListDesc) -> Self {
        let statistics = pass.fields.iter().any(|field| matches!(field, Field::Statistic(_)));
        let occlusion = pass.fields.contains(&Field::AnySamplesPassed);
        let no_work = Counted { statistics: Count::Zero, occlusion: Count::Zero };
        Self {
            ids: ListIds::new(&pass.ids, desc.name),
            shelves: wgpu.shelves.clone(),
            timestamps: Lane::new(Kind::Timestamp),
            statistics: statistics.then(|| Lane::new(Kind::Statistics)),
            occlusion: occlusion.then(|| Lane::new(Kind::Occlusion)),
            limits: Limits::default(),
            edges: None,
            waiting: None,
            counted: Vec::from_iter((statistics || occlusion).then_some(no_work)),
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
        refusals: &Refusals,
        commands: &mut dyn Commands,
        kind: SampleKind,
    ) -> Result<Begun, Error> {
        if self.counts() {
            self.waiting = Some(kind);
            return Ok(Begun::At(0));
        }
        let place = commands.place();
        let refusal = match place {
            Place::Encoder => refusals.inside_encoders.as_ref(),
            Place::PassEdges => self.limits.edges.as_ref(),
            _ => refusals.inside_passes.as_ref().or(self.limits.inside.as_ref()),
        };
        if let Some(refusal) = refusal {
            return Ok(Begun::Declined(refusal.clone()));
        }
        if place == Place::PassEdges {
            return Ok(Begun::At(*self.edges.insert(self.timestamps.take(&self.shelves, 2)?)));
        }
        self.timestamp(commands).map(Begun::At)
    }

    #[inline]
    pub(crate) fn end(&mut self, commands: &mut dyn Commands, begin: u32) -> Result<u32, Error> {
        let Some(counted) = self.counted.last() else {
            return match commands.place() {
                Place::PassEdges => Ok(begin + 1),
                _ => self.timestamp(commands),
            };
        };
        if self.waiting.take().is_some() {
            return Ok(NO_WORK);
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
        let slot = self.timestamps.take(&self.shelves, 1)?;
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

    fn begin_queries(&mut self, commands: &mut dyn Commands, kind: SampleKind) -> Counted {
        let all = |count: Count| Counted { statistics: count.clone(), occlusion: count };
        let place = commands.place();
        match (place, &self.limits.inside) {
            (Place::Encoder, _) if kind == SampleKind::Transfer => return all(Count::Zero),
            (Place::Encoder, _) => {
                return all(Count::Missing(unmeasurable(
                    "it lends out the bare encoder, on which passes cannot be counted; \
                     put copies in a transfer scope",
                )));
            }
            (_, Some(missing)) => return all(Count::Missing(missing.clone())),
            (_, None) => {}
        }
        let mut counted = all(Count::Zero);
        if let Some(lane) = &mut self.statistics {
            counted.statistics = match lane.take(&self.shelves, 1) {
                Ok(slot) => {
                    let (set, index) = lane.query(slot);
                    commands.begin_statistics(set, index);
                    Count::In(slot)
                }
                Err(error) => Count::Missing(lost_to(&error)),
            };
        }
        if let Some(lane) = self.occlusion.as_mut().filter(|_| place == Place::RenderPass) {
            let slot = self.limits.occlusion.is_none().then(|| lane.take_from_last(1)).flatten();
            counted.occlusion = match slot {
                Some(slot) => {
                    commands.begin_occlusion(lane.query(slot).1);
                    Count::In(slot)
                }
                None => {
                    let full = || unmeasurable("its render pass has used up its one occlusion set");
                    Count::Missing(self.limits.occlusion.get_or_insert_with(full).clone())
                }
            };
        }
        counted
    }

    /// A pass with these limits is about to begin.
    pub(crate) fn expect_pass(&mut self, limits: Limits) {
        (self.limits, self.edges) = (limits, None);
    }

    /// The set, and the first of two queries in it, that the pass's descriptor must write.
    pub(crate) fn edge_timestamps(&self) -> Option<(wgpu::QuerySet, u32)> {
        let (set, first) = self.timestamps.query(self.edges?);
        Some((set.clone(), first))
    }

    /// The set that the render pass's descriptor must name.
    pub(crate) fn occlusion_set(&mut self) -> Option<wgpu::QuerySet> {
        let lane = self.occlusion.as_mut().filter(|_| self.limits.occlusion.is_none())?;
        match lane.reserve(&self.shelves, OCCLUSION_ROOM) {
            Ok(()) => lane.blocks.last().map(|block| block.set.clone()),
            Err(error) => {
                self.limits.occlusion = Some(lost_to(&error));
                None
            }
        }
    }

    /// Records what brings every query's value to the CPU. No query may follow.
    pub(crate) fn read_back(&mut self, encoder: &mut wgpu::CommandEncoder) {
        let lanes = [Some(&mut self.timestamps), self.statistics.as_mut(), self.occlusion.as_mut()];
        let readback = Readback::record(&self.shelves, encoder, lanes.into_iter().flatten());
        self.finished.get_mut().readback = readback;
    }
}
