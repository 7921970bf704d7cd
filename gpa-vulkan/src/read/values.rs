//! The results of one lane's queries, fetched and turned into columns.

use ash::vk;
use gpa_core::{Error, Missing, MissingKind, ValueType, backend::Segment};

use crate::{
    Geometry, HardwareCounter,
    gpu::{Gpu, failure},
    list::{List, Opened},
    pass::lane,
    queries::{Queries, RESULT_FLAGS, Transfer},
};

/// So many queries stay in the first cache while each column takes its values from them.
const AT_ONCE: usize = 256;

/// Why a segment has no value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Gap {
    Clash,
    Unavailable,
    MeshClipping,
    Generated,
    SeveralViews,
    NotInEveryPass,
}

impl Gap {
    pub(super) fn missing(self) -> Missing {
        let (kind, reason) = match self {
            Self::Clash => (MissingKind::Unmeasurable, "the program has a query of this type open"),
            Self::Unavailable => (MissingKind::Invalid, "the driver gave no result for its query"),
            Self::MeshClipping => {
                (MissingKind::Unmeasurable, "Vulkan counts no clipping around mesh draws")
            }
            Self::Generated => {
                (MissingKind::Unmeasurable, "the driver may not count generated dispatches")
            }
            Self::SeveralViews => (MissingKind::CannotCombine, "it cannot be added over views"),
            Self::NotInEveryPass => {
                (MissingKind::NotRecorded, "it did not run in every pass of its group")
            }
        };
        Missing::new(kind, reason)
    }
}

pub(super) struct LaneValues {
    lane: usize,
    /// Words per query.
    stride: usize,
    /// For each value of a query, a number per slot.
    columns: Vec<Vec<u64>>,
    /// By slot.
    available: Vec<bool>,
    /// The words of one fetch. Used again and again, they stay in the cache.
    words: Vec<u64>,
}

impl LaneValues {
    /// A lane of `list`, of which nothing has been read.
    pub(super) fn new(list: &List, lane: usize) -> Self {
        let stride = list.lanes[lane].as_ref().map_or(1, |lane| lane.shelf.stride());
        let columns = vec![Vec::new(); stride - usize::from(lane != lane::PERFORMANCE)];
        Self { lane, stride, columns, available: Vec::new(), words: Vec::new() }
    }

    /// A whole lane, from the `copied` words of its list or else from its queries.
    pub(super) fn read(
        gpu: &Gpu,
        list: &List,
        lane: usize,
        copied: Option<&[u64]>,
    ) -> Result<Self, Error> {
        let mut values = Self::new(list, lane);
        let Some(used) = list.lanes[lane].as_ref().filter(|lane| lane.is_used()) else {
            return Ok(values);
        };
        values.columns.iter_mut().for_each(|column| column.reserve_exact(list.slots.len()));
        values.available.reserve_exact(list.slots.len());
        let offset = list.word_offsets()[lane];
        for Transfer { queries, first_word, stride } in used.transfers(0) {
            values.skip_to(first_word / stride);
            match copied {
                None => values.fetch(gpu, queries)?,
                Some(words) => {
                    let own = words.get(offset + first_word..).unwrap_or_default();
                    values.append(own.get(..queries.count as usize * stride).unwrap_or_default());
                }
            }
        }
        Ok(values)
    }

    /// How many slots it has.
    pub(super) fn len(&self) -> usize {
        self.available.len()
    }

    /// Adds a slot for each of these queries, whose submission has finished.
    pub(super) fn fetch(&mut self, gpu: &Gpu, queries: Queries) -> Result<(), Error> {
        let mut words = std::mem::take(&mut self.words);
        words.resize(queries.count as usize * self.stride, 0);
        let is_performance = self.lane == lane::PERFORMANCE;
        let flags = if is_performance { vk::QueryResultFlags::empty() } else { RESULT_FLAGS };
        // SAFETY: the queries were reset and then used, and `words` has `stride` words for each.
        let result = unsafe {
            (gpu.device.fp_v1_0().get_query_pool_results)(
                gpu.device.handle(),
                queries.pool,
                queries.first,
                queries.count,
                size_of_val(&words[..]),
                words.as_mut_ptr().cast(),
                (self.stride * size_of::<u64>()) as u64,
                flags,
            )
        };
        // These have no word that says which are not ready: v3dv completes only the first view's.
        if is_performance && result == vk::Result::NOT_READY {
            if queries.count == 1 {
                self.skip_to(self.len() + 1);
                return Ok(());
            }
            let mut each = queries.first..queries.first + queries.count;
            return each
                .try_for_each(|first| self.fetch(gpu, Queries { first, count: 1, ..queries }));
        }
        // Availability says which are not ready: old Mesa never completes multiview's extra queries.
        if result != vk::Result::SUCCESS && result != vk::Result::NOT_READY {
            return Err(failure("vkGetQueryPoolResults", result));
        }
        for words in words.chunks_mut(AT_ONCE * self.stride) {
            self.append(words);
            // A driver that leaves a query's words alone must not pass an earlier one's off as its own.
            words
                .chunks_exact_mut(self.stride)
                .flat_map(<[u64]>::last_mut)
                .for_each(|last| *last = 0);
        }
        self.words = words;
        Ok(())
    }

    fn append(&mut self, words: &[u64]) {
        match self.stride {
            // With a constant, timestamps and occlusion get vector instructions.
            2 if self.columns.len() == 1 => self.append_queries(words, 2, 1),
            stride => self.append_queries(words, stride, self.columns.len()),
        }
    }

    #[inline(always)]
    fn append_queries(&mut self, words: &[u64], stride: usize, values: usize) {
        let queries = words.chunks_exact(stride);
        for (position, column) in (0..values).zip(&mut self.columns) {
            column.extend(queries.clone().map(move |query| query[position]));
        }
        // A performance query has no word for its availability.
        self.available.extend(queries.map(move |query| query.get(values) != Some(&0)));
    }

    fn skip_to(&mut self, slot: usize) {
        self.columns.iter_mut().for_each(|column| column.resize(slot, 0));
        self.available.resize(slot, false);
    }

    /// Whether its slots are these segments, each with a result. They nearly always are, and then
    /// its columns can be [taken](Self::take) as they stand.
    pub(super) fn matches(&self, segments: &[Segment]) -> bool {
        let Some(first) = segments.first().filter(|_| self.len() == segments.len()) else {
            return false;
        };
        // Without an early exit, both loops use vector instructions.
        let differences =
            (0..).zip(segments).map(|(slot, s)| (s.begin ^ slot) | (s.end ^ first.end));
        Opened(first.end).has(self.lane)
            && Opened(first.end).views() == 1
            && !Opened(first.end).is(Geometry::GeneratedDispatches)
            && self.available.iter().fold(true, |all, &available| all & available)
            && differences.fold(0, |any, difference| any | difference) == 0
    }

    pub(super) fn take(&mut self, position: usize) -> Vec<u64> {
        self.columns.get_mut(position).map(std::mem::take).unwrap_or_default()
    }

    /// Looks up the value at `position` by slot.
    #[inline]
    pub(super) fn at(&self, position: usize) -> impl Fn(usize) -> Option<u64> + Copy + '_ {
        let column = self.columns.get(position).map_or(&[][..], Vec::as_slice);
        let available = &self.available[..];
        move |slot| column.get(slot).copied().filter(|_| available.get(slot) == Some(&true))
    }

    /// Under multiview a driver may put the total in the first query, or share it among all.
    pub(super) fn count(&self, slot: usize, opened: Opened, position: usize) -> Result<u64, Gap> {
        if !opened.has(self.lane) {
            return Err(Gap::Clash);
        }
        let at = self.at(position);
        let others = (1..opened.views()).filter_map(|view| at(slot + view));
        Ok(others.fold(at(slot).ok_or(Gap::Unavailable)?, u64::saturating_add))
    }

    pub(super) fn hardware(
        &self,
        counter: &HardwareCounter,
        slot: usize,
        opened: Opened,
        position: usize,
    ) -> Result<u64, Gap> {
        if !opened.has(self.lane) {
            return Err(Gap::Clash);
        }
        let view = |view| Some(counter.decode(self.at(position)(slot.checked_add(view)?)?));
        let absent = if slot < self.len() { Gap::Unavailable } else { Gap::NotInEveryPass };
        (1..opened.views()).filter_map(view).try_fold(view(0).ok_or(absent)?, |total, bits| match (
            bits,
            counter.info.value_type,
        ) {
            _ if !counter.info.additive => Err(Gap::SeveralViews),
            (bits, ValueType::U64) => Ok(total.saturating_add(bits)),
            (bits, ValueType::F64) => Ok((f64::from_bits(total) + f64::from_bits(bits)).to_bits()),
        })
    }
}
