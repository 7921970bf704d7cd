//! A layer's check counter, measured inside the segments of another source.
//!
//! A layer adds one count to every hardware pass, and compares it between the passes to see that
//! they ran the same work.

use std::sync::Arc;

use gpa_core::{
    Error,
    backend::{Begin, Begun, End, Placement, Reading, Segment},
};

use super::{
    AnyRecorder, CommandState, FamilyPlan, QueueFamily, Recorder, ResultCopy, SharedQueries,
    statistics::{StatisticsPlan, StatisticsRecorder},
};
use crate::{
    Vulkan,
    gpu::Gpu,
    queries::{QueryBlocks, QueryReader},
};

/// Extends a source's plan to the counters in `check`, which are statistics or occlusion counts.
pub(crate) fn add_check(
    vulkan: &Vulkan,
    plan: FamilyPlan,
    check: &[&str],
    family: QueueFamily,
    placement: Placement,
) -> FamilyPlan {
    let check = StatisticsPlan::new(vulkan, check, family, placement);
    let skips_source = plan.skips_all();
    let FamilyPlan { mut skipped, new_recorder } = plan;
    skipped.extend(&check.skipped);
    if check.skipped.iter().all(Option::is_some) {
        return FamilyPlan { skipped, new_recorder };
    }
    let new_recorder = move || {
        let check = StatisticsRecorder::new(&check);
        Ok(match skips_source {
            true => AnyRecorder::Statistics(check),
            false => AnyRecorder::boxed(Checked { source: new_recorder()?, check, marks: vec![] }),
        })
    };
    FamilyPlan { skipped, new_recorder: Box::new(new_recorder) }
}

/// Its marks are the source's. One segment is open at a time.
struct Checked {
    source: AnyRecorder,
    check: StatisticsRecorder,
    /// The check's begin and end mark, for each segment.
    marks: Vec<(u32, u32)>,
}

impl Recorder for Checked {
    /// The source begins first and ends last, since a performance query of command-buffer scope
    /// must be the first and the last command.
    fn begin(
        &mut self,
        gpu: &Gpu,
        commands: &CommandState,
        segment: &Begin<'_>,
    ) -> Result<Begun, Error> {
        let reserved = self.check.reserve(commands, segment.views)?;
        let begun = self.source.begin(gpu, commands, segment)?;
        if let Begun::At(_) = begun {
            self.marks.push((self.check.begin_reserved(gpu, commands, reserved), Segment::OPEN));
        }
        Ok(begun)
    }

    fn end(&mut self, gpu: &Gpu, commands: &CommandState, segment: End) -> Result<u32, Error> {
        if let Some((_, end)) = self.marks.last_mut() {
            *end = self.check.end_queries(gpu, commands);
        }
        self.source.end(gpu, commands, segment)
    }

    fn before_suspension(&mut self, commands: &CommandState) -> Result<(), Error> {
        self.source.before_suspension(commands)
    }

    fn finish(&mut self, gpu: &Gpu, commands: &CommandState) -> Result<(), Error> {
        self.source.finish(gpu, commands)
    }

    fn is_empty(&self) -> bool {
        self.source.is_empty() && self.check.is_empty()
    }

    fn query_blocks(&self) -> Vec<&QueryBlocks> {
        [self.check.query_blocks(), self.source.query_blocks()].concat()
    }

    fn shared_queries(&self, group_index: u32) -> Vec<SharedQueries> {
        self.source.shared_queries(group_index)
    }

    fn new_copy(&self) -> Result<Option<Arc<dyn ResultCopy>>, Error> {
        self.source.new_copy()
    }

    fn submitted(&self, group_index: u32) {
        self.source.submitted(group_index);
    }

    fn read(&self, reader: &QueryReader<'_>, segments: &[Segment]) -> Result<Reading, Error> {
        let mut reading = self.source.read(reader, segments)?;
        if let Reading::Values { columns, .. } = &mut reading {
            let mut segments = segments.to_vec();
            for (segment, &marks) in segments.iter_mut().zip(&self.marks) {
                (segment.begin, segment.end) = marks;
            }
            columns.extend(self.check.columns(reader, &segments)?);
        }
        Ok(reading)
    }
}
