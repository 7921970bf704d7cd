//! From the results of pipeline statistics and occlusion queries to a value per segment.

use ash::vk::QueryPipelineStatisticFlags as Statistic;
use gpa_core::{Column, Error, MissingKind, ValueType, backend::Segment};

use super::{Counter, Query, StatisticsRecorder, record::SegmentInfo};
use crate::{
    Geometry,
    queries::{PoolKind, QueryReader, QueryResults},
    sources::column::{NoValue, PROGRAM_QUERY_ACTIVE, SegmentValue, UNAVAILABLE, column},
};

const MESH_CLIPPING: &NoValue =
    &NoValue(MissingKind::Unmeasurable, "Vulkan counts no clipping around mesh draws");
const GENERATED_DISPATCHES: &NoValue =
    &NoValue(MissingKind::Unmeasurable, "the driver may not count generated dispatches");
const CONDITIONAL_DISPATCHES: &NoValue = &NoValue(
    MissingKind::Unmeasurable,
    "the driver counts a dispatch even if its condition discards it",
);

impl StatisticsRecorder {
    /// A column for each counter that is not skipped.
    pub(crate) fn columns(
        &self,
        reader: &QueryReader<'_>,
        segments: &[Segment],
    ) -> Result<Vec<Column>, Error> {
        let read = |query| Counts::read(self, query, reader, segments);
        let (mut statistics, mesh_statistics, mut occlusion) =
            (read(Query::Statistics)?, read(Query::MeshStatistics)?, read(Query::Occlusion)?);
        let reads_occlusion_twice = self.plan.counters.contains(&Counter::AnySamplesPassed);
        let columns = self.plan.counters.iter().map(|&counter| match counter {
            Counter::Statistic(bit) => match statistics.position(bit) {
                Some(position) if statistics.is_one_per_segment => statistics.take(position),
                _ => statistic_column(bit, &statistics, &mesh_statistics, segments),
            },
            Counter::SamplesPassed if occlusion.is_one_per_segment && !reads_occlusion_twice => {
                occlusion.take(0)
            }
            Counter::SamplesPassed => {
                column(ValueType::U64, segments, |segment| occlusion.of_segment(segment, 0))
            }
            Counter::AnySamplesPassed => column(ValueType::U64, segments, |segment| {
                occlusion.of_segment(segment, 0).map(|samples| samples.min(1))
            }),
        });
        Ok(columns.collect())
    }
}

fn statistic_column(
    bit: Statistic,
    statistics: &Counts,
    mesh_statistics: &Counts,
    segments: &[Segment],
) -> Column {
    let by_geometry = [statistics, mesh_statistics].map(|counts| (counts, counts.position(bit)));
    let is_compute = bit == Statistic::COMPUTE_SHADER_INVOCATIONS;
    let clipping = Statistic::CLIPPING_INVOCATIONS | Statistic::CLIPPING_PRIMITIVES;
    column(ValueType::U64, segments, |segment| {
        let info = SegmentInfo(segment.end);
        match by_geometry[usize::from(info.is(Geometry::Meshes))] {
            (counts, Some(position)) => match counts.of_segment(segment, position) {
                Ok(0) if is_compute && info.is(Geometry::GeneratedDispatches) => {
                    Err(GENERATED_DISPATCHES)
                }
                Ok(_) if is_compute && info.is(Geometry::ConditionalDispatches) => {
                    Err(CONDITIONAL_DISPATCHES)
                }
                count => count,
            },
            (_, None) if clipping.contains(bit) => Err(MESH_CLIPPING),
            // A mesh draw has no such stage.
            (_, None) => Ok(0),
        }
    })
}

/// A list's results for one [`Query`].
struct Counts {
    query: Query,
    /// The statistics that each result holds.
    flags: Statistic,
    results: QueryResults,
    /// Whether slot N is segment N's, and has its whole value. That is nearly always so, and then
    /// the results are columns as they stand.
    is_one_per_segment: bool,
}

impl Counts {
    fn read(
        recorder: &StatisticsRecorder,
        query: Query,
        reader: &QueryReader<'_>,
        segments: &[Segment],
    ) -> Result<Self, Error> {
        let blocks = recorder.blocks[query as usize].as_ref();
        let results = blocks.map(|blocks| reader.read(blocks)).transpose()?.unwrap_or_default();
        let flags = match blocks.map(|blocks| &blocks.allocator.kind) {
            Some(&PoolKind::Statistics(flags)) => flags,
            _ => Statistic::empty(),
        };
        let is_one_per_segment = segments.first().is_some_and(|first| {
            let info = SegmentInfo(first.end);
            // Without an early exit, the loop uses vector instructions.
            let differences =
                (0..).zip(segments).map(|(slot, s)| (s.begin ^ slot) | (s.end ^ first.end));
            results.len() == segments.len()
                && info.has(query)
                && info.views() == 1
                && (info.is(Geometry::Vertices) || info.is(Geometry::Meshes))
                && results.all_available()
                && differences.fold(0, |any, difference| any | difference) == 0
        });
        Ok(Self { query, flags, results, is_one_per_segment })
    }

    /// Where a result has this statistic. They are stored in the order of their bits.
    fn position(&self, bit: Statistic) -> Option<usize> {
        let lower_bits = self.flags.as_raw() & (bit.as_raw() - 1);
        self.flags.contains(bit).then_some(lower_bits.count_ones() as usize)
    }

    fn take(&mut self, position: usize) -> Column {
        Column::from_bits(ValueType::U64, self.results.take(position))
    }

    /// Under multiview a driver may put the total in the first query, or share it among all.
    fn of_segment(&self, segment: &Segment, position: usize) -> SegmentValue {
        let (slot, info) = (segment.begin as usize, SegmentInfo(segment.end));
        if !info.has(self.query) {
            return Err(PROGRAM_QUERY_ACTIVE);
        }
        let at = self.results.by_slot(position);
        let other_views = (1..info.views() as usize).filter_map(|view| at(slot + view));
        Ok(other_views.fold(at(slot).ok_or(UNAVAILABLE)?, u64::saturating_add))
    }
}
