//! From query results to a value per segment.

use std::borrow::Cow;

use ash::vk::{self, QueryPipelineStatisticFlags as Statistic};
use gpa_core::{
    Column, Error, Missing, MissingKind, ValueType,
    backend::{Clock, Reading, Segment, Span},
};

use crate::{
    HardwareCounter,
    catalog::Field,
    gpu::{Gpu, failure},
    list::{GROUP_SLOT_BITS, List, Opened},
    pass::{Pass, lane},
    queries::{PoolKind, RESULT_FLAGS, Transfer},
};

/// Reads queries whose submission has finished.
fn fetch(gpu: &Gpu, transfer: &Transfer, words: &mut [u64]) -> Result<(), Error> {
    let Transfer { queries, first_word, stride, is_performance } = *transfer;
    let words = &mut words[first_word..][..queries.count as usize * stride];
    let flags = if is_performance { vk::QueryResultFlags::empty() } else { RESULT_FLAGS };
    // SAFETY: the queries were reset and then used, and `words` has `stride` words for each.
    let result = unsafe {
        (gpu.device.fp_v1_0().get_query_pool_results)(
            gpu.device.handle(),
            queries.pool,
            queries.first,
            queries.count,
            size_of_val(words),
            words.as_mut_ptr().cast(),
            (stride * size_of::<u64>()) as u64,
            flags,
        )
    };
    match result {
        vk::Result::SUCCESS => Ok(()),
        // Availability says which ones: old Mesa never completes the extra queries of multiview.
        vk::Result::NOT_READY if !is_performance => Ok(()),
        _ => Err(failure("vkGetQueryPoolResults", result)),
    }
}

/// Reads a list from `copied`, or else from its queries.
pub(crate) fn read(
    gpu: &Gpu,
    pass: &Pass,
    list: &List,
    segments: &[Segment],
    copied: Option<&[u64]>,
) -> Result<Reading, Error> {
    if list.group.is_some() {
        return read_group(gpu, pass, list, segments);
    }
    let words = match copied {
        Some(words) => Cow::Borrowed(words),
        None => {
            let mut words = vec![0; list.words()];
            list.transfers().try_for_each(|transfer| fetch(gpu, &transfer, &mut words))?;
            Cow::Owned(words)
        }
    };
    let offsets = list.word_offsets();
    let lane = |index: usize| LaneWords {
        index,
        words: words.get(offsets[index]..offsets[index + 1]).unwrap_or_default(),
        stride: list.lanes[index].as_ref().map_or(1, |lane| lane.shelf.stride()),
    };
    if let (Some(_), Some(period)) = (&list.lanes[lane::TIMESTAMP], gpu.adapter.timestamp_period) {
        let timestamps = lane(lane::TIMESTAMP);
        let at = |slot: u32| timestamps.available(slot as usize, 0);
        let spans = segments.iter().map(|s| Some(Span { begin: at(s.begin)?, end: at(s.end)? }));
        let clock = Clock { period, bits: list.plan.timestamp_bits };
        return Ok(Reading::Spans { clock, spans: spans.collect() });
    }
    let (occlusion, performance) = (lane(lane::OCCLUSION), lane(lane::PERFORMANCE));
    let (mut statistics, mut samples) =
        (lane(lane::STATISTICS).unpack(segments), occlusion.unpack(segments));
    Ok(columns(gpu, pass, list, segments.len(), |field, position| match field {
        Field::SamplesPassed if let Some(counts) = samples.pop() => {
            Column::from_bits(ValueType::U64, counts)
        }
        Field::Statistic(bit)
            if let Some(counts) = statistic_position(list, lane::STATISTICS, bit)
                .and_then(|at| statistics.get_mut(at)) =>
        {
            Column::from_bits(ValueType::U64, std::mem::take(counts))
        }
        Field::Statistic(bit) => {
            let place = |index| (lane(index), statistic_position(list, index, bit));
            let (around_vertices, around_meshes) =
                (place(lane::STATISTICS), place(lane::MESH_STATISTICS));
            let clipping = Statistic::CLIPPING_INVOCATIONS | Statistic::CLIPPING_PRIMITIVES;
            column(ValueType::U64, segments, |slot, opened| {
                match if opened.is_mesh() { &around_meshes } else { &around_vertices } {
                    (lane, Some(position)) => lane.count(slot, opened, *position),
                    (_, None) if clipping.contains(bit) => Err(Gap::MeshClipping),
                    // A mesh draw has no such stage.
                    (_, None) => Ok(0),
                }
            })
        }
        Field::Hardware(counter) => {
            let counter = &gpu.adapter.counters.all[counter];
            column(counter.info.value_type, segments, |slot, opened| {
                performance.hardware(counter, slot, opened, position)
            })
        }
        Field::AnySamplesPassed => column(ValueType::U64, segments, |slot, opened| {
            occlusion.count(slot, opened, 0).map(|samples| samples.min(1))
        }),
        _ => column(ValueType::U64, segments, |slot, opened| occlusion.count(slot, opened, 0)),
    }))
}

fn read_group(gpu: &Gpu, pass: &Pass, list: &List, segments: &[Segment]) -> Result<Reading, Error> {
    let stride = list.lanes[lane::PERFORMANCE].as_ref().map_or(1, |lane| lane.shelf.stride());
    let mut words = Vec::new();
    let mut renumbered = Vec::with_capacity(segments.len());
    for segment in segments {
        let slot = segment.begin & ((1 << GROUP_SLOT_BITS) - 1);
        let complete = list.group.as_ref().and_then(|group| group.lock().complete(slot));
        let mut read = *segment;
        read.begin = u32::MAX;
        if let Some(queries) = complete.filter(|_| Opened(segment.end).has(lane::PERFORMANCE)) {
            let first_word = words.len();
            words.resize(first_word + queries.count as usize * stride, 0);
            fetch(
                gpu,
                &Transfer { queries, first_word, stride, is_performance: true },
                &mut words,
            )?;
            read.begin = (first_word / stride) as u32;
        }
        renumbered.push(read);
    }
    let performance = LaneWords { index: lane::PERFORMANCE, words: &words, stride };
    Ok(columns(gpu, pass, list, segments.len(), |field, position| {
        let Field::Hardware(counter) = field else { return Column::new(ValueType::U64) };
        let counter = &gpu.adapter.counters.all[counter];
        column(counter.info.value_type, &renumbered, |slot, opened| {
            performance.hardware(counter, slot, opened, position)
        })
    }))
}

/// A column per raw counter. `read` gets each that the queue counts, with the number of hardware
/// counters before it in the pool.
fn columns(
    gpu: &Gpu,
    pass: &Pass,
    list: &List,
    rows: usize,
    mut read: impl FnMut(Field, usize) -> Column,
) -> Reading {
    let mut in_pool = 0;
    let columns = pass.fields.iter().zip(&list.plan.fields).map(|(&field, counted)| {
        let hardware = match field {
            Field::Hardware(counter) => Some(&gpu.adapter.counters.all[counter]),
            _ => None,
        };
        if let Err(missing) = counted {
            let value_type = hardware.map_or(ValueType::U64, |counter| counter.info.value_type);
            return Column::all_missing(value_type, rows, missing);
        }
        in_pool += usize::from(hardware.is_some());
        read(field, in_pool.saturating_sub(1))
    });
    Reading::Values { columns: columns.collect(), durations: Vec::new() }
}

/// Statistics are stored in the order of their bits.
fn statistic_position(list: &List, lane: usize, bit: Statistic) -> Option<usize> {
    let PoolKind::Statistics(all) = list.lanes[lane].as_ref()?.shelf.kind else { return None };
    all.contains(bit).then(|| (all.as_raw() & (bit.as_raw() - 1)).count_ones() as usize)
}

/// Why a segment has no value.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Gap {
    Clash,
    Unavailable,
    MeshClipping,
    SeveralViews,
    NotInEveryPass,
}

impl Gap {
    fn missing(self) -> Missing {
        let (kind, reason) = match self {
            Self::Clash => (MissingKind::Unmeasurable, "the program has a query of this type open"),
            Self::Unavailable => (MissingKind::Invalid, "the driver gave no result for its query"),
            Self::MeshClipping => {
                (MissingKind::Unmeasurable, "Vulkan counts no clipping around mesh draws")
            }
            Self::SeveralViews => (MissingKind::CannotCombine, "it cannot be added over views"),
            Self::NotInEveryPass => {
                (MissingKind::NotRecorded, "it did not run in every pass of its group")
            }
        };
        Missing::new(kind, reason)
    }
}

#[inline]
fn column(
    value_type: ValueType,
    segments: &[Segment],
    value: impl Fn(usize, Opened) -> Result<u64, Gap>,
) -> Column {
    let mut gaps = Vec::new();
    let bits = segments.iter().enumerate().map(|(row, segment)| {
        value(segment.begin as usize, Opened(segment.end)).unwrap_or_else(|gap| {
            gaps.push((row, gap));
            0
        })
    });
    let mut column = Column::from_bits(value_type, bits.collect());
    for run in gaps.chunk_by(|a, b| a.1 == b.1) {
        let missing = run[0].1.missing();
        run.iter().for_each(|&(row, _)| column.set_missing(row, &missing));
    }
    column
}

/// The results of one lane, `stride` words for each slot.
struct LaneWords<'a> {
    index: usize,
    words: &'a [u64],
    stride: usize,
}

impl LaneWords<'_> {
    #[inline]
    fn slot(&self, slot: usize) -> Option<&[u64]> {
        self.words.get(slot.checked_mul(self.stride)?..)?.get(..self.stride)
    }

    #[inline]
    fn available(&self, slot: usize, position: usize) -> Option<u64> {
        let (&available, values) = self.slot(slot)?.split_last()?;
        values.get(position).copied().filter(|_| available != 0)
    }

    /// A column for each value of a query, if every segment has one query here and that has a
    /// result, as it nearly always does. Otherwise none.
    fn unpack(&self, segments: &[Segment]) -> Vec<Vec<u64>> {
        /// Few enough that their words stay in the first cache while each column takes its own.
        const AT_ONCE: usize = 256;
        let is_plain = |segment: &Segment| {
            let (slot, opened) = (segment.begin as usize, Opened(segment.end));
            opened.has(self.index) && opened.views() == 1 && self.available(slot, 0).is_some()
        };
        let mut columns: Vec<Vec<u64>> =
            (1..self.stride).map(|_| Vec::with_capacity(segments.len())).collect();
        for segments in segments.chunks(AT_ONCE) {
            if !segments.iter().all(is_plain) {
                return Vec::new();
            }
            for (position, column) in columns.iter_mut().enumerate() {
                let (words, stride) = (&self.words[position..], self.stride);
                column.extend(segments.iter().map(move |s| words[s.begin as usize * stride]));
            }
        }
        columns
    }

    /// Under multiview a driver may put the total in the first query, or share it among all.
    #[inline]
    fn count(&self, slot: usize, opened: Opened, position: usize) -> Result<u64, Gap> {
        if !opened.has(self.index) {
            return Err(Gap::Clash);
        }
        let first = self.available(slot, position).ok_or(Gap::Unavailable)?;
        let others = (1..opened.views()).filter_map(|view| self.available(slot + view, position));
        Ok(others.fold(first, u64::saturating_add))
    }

    fn hardware(
        &self,
        counter: &HardwareCounter,
        slot: usize,
        opened: Opened,
        position: usize,
    ) -> Result<u64, Gap> {
        if !opened.has(self.index) {
            return Err(Gap::Clash);
        }
        let view = |view| Some(counter.decode(*self.slot(slot.checked_add(view)?)?.get(position)?));
        (1..opened.views()).try_fold(view(0).ok_or(Gap::NotInEveryPass)?, |total, index| {
            match (view(index).ok_or(Gap::Unavailable)?, counter.info.value_type) {
                _ if !counter.info.additive => Err(Gap::SeveralViews),
                (bits, ValueType::U64) => Ok(total.saturating_add(bits)),
                (bits, ValueType::F64) => {
                    Ok((f64::from_bits(total) + f64::from_bits(bits)).to_bits())
                }
            }
        })
    }
}
