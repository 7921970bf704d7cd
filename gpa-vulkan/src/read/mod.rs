//! From query results to a value per segment.

mod values;

use ash::vk::QueryPipelineStatisticFlags as Statistic;
use gpa_core::{
    Column, Error, ValueType,
    backend::{Clock, Reading, Segment, Span},
};
use values::{Gap, LaneValues};

use crate::{
    Geometry,
    catalog::Field,
    gpu::Gpu,
    list::{GROUP_SLOT_BITS, List, Opened},
    pass::{Pass, lane},
    queries::PoolKind,
};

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
    let lane = |index| LaneValues::read(gpu, list, index, copied);
    if let (Some(_), Some(period)) = (&list.lanes[lane::TIMESTAMP], gpu.adapter.timestamp_period) {
        let timestamps = lane(lane::TIMESTAMP)?;
        let at = timestamps.at(0);
        let span = move |s: &Segment| {
            Some(Span { begin: at(s.begin as usize)?, end: at(s.end as usize)? })
        };
        let clock = Clock { period, bits: list.plan.timestamp_bits };
        let spans = match list.isolates {
            true => list.isolation.spans(clock, segments, at),
            false => segments.iter().map(span).collect(),
        };
        return Ok(Reading::Spans { clock, spans });
    }
    let (mut around_vertices, around_meshes) =
        (lane(lane::STATISTICS)?, lane(lane::MESH_STATISTICS)?);
    let (mut occlusion, performance) = (lane(lane::OCCLUSION)?, lane(lane::PERFORMANCE)?);
    let (statistics_match, occlusion_matches) =
        (around_vertices.matches(segments), occlusion.matches(segments));
    let needs_samples_twice = pass.fields.contains(&Field::AnySamplesPassed);
    Ok(columns(gpu, pass, list, segments.len(), |field, position| match field {
        Field::Statistic(bit) => {
            let [of_vertices, of_meshes] = [lane::STATISTICS, lane::MESH_STATISTICS]
                .map(|lane| statistic_position(list, lane, bit));
            if let Some(position) = of_vertices.filter(|_| statistics_match) {
                return Column::from_bits(ValueType::U64, around_vertices.take(position));
            }
            let is_compute = bit == Statistic::COMPUTE_SHADER_INVOCATIONS;
            let clipping = Statistic::CLIPPING_INVOCATIONS | Statistic::CLIPPING_PRIMITIVES;
            column(ValueType::U64, segments, |slot, opened| {
                match if opened.is(Geometry::Meshes) {
                    (&around_meshes, of_meshes)
                } else {
                    (&around_vertices, of_vertices)
                } {
                    (lane, Some(position)) => match lane.count(slot, opened, position) {
                        Ok(0) if is_compute && opened.is(Geometry::GeneratedDispatches) => {
                            Err(Gap::Generated)
                        }
                        count => count,
                    },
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
        Field::SamplesPassed if occlusion_matches && !needs_samples_twice => {
            Column::from_bits(ValueType::U64, occlusion.take(0))
        }
        Field::SamplesPassed => {
            column(ValueType::U64, segments, |slot, opened| occlusion.count(slot, opened, 0))
        }
        Field::AnySamplesPassed => column(ValueType::U64, segments, |slot, opened| {
            occlusion.count(slot, opened, 0).map(|samples| samples.min(1))
        }),
        Field::Time { .. } | Field::IsolatedTime => Column::new(ValueType::U64),
    }))
}

fn read_group(gpu: &Gpu, pass: &Pass, list: &List, segments: &[Segment]) -> Result<Reading, Error> {
    let mut performance = LaneValues::new(list, lane::PERFORMANCE);
    let mut renumbered = Vec::with_capacity(segments.len());
    for segment in segments {
        let slot = segment.begin & ((1 << GROUP_SLOT_BITS) - 1);
        let complete = list.group.as_ref().and_then(|group| group.lock().complete(slot));
        let mut read = *segment;
        read.begin = u32::MAX;
        if let Some(queries) = complete.filter(|_| Opened(segment.end).has(lane::PERFORMANCE)) {
            read.begin = performance.len() as u32;
            performance.fetch(gpu, queries)?;
        }
        renumbered.push(read);
    }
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
