//! Recording gaps: a run of timestamps, which takes time and no shader, with other work kept away.

use ash::vk::PipelineStageFlags as Stage;
use gpa_core::{
    Error, Missing, MissingKind,
    backend::{Begin, Begun, Clock, End, Reading, Segment},
    sampling::{Gap, Separation, Spacing},
};

use crate::{
    Baseline,
    gpu::Gpu,
    queries::{QueryBlocks, QueryCopy, QueryReader},
    sources::{CommandState, Recorder, separator::Separator, timestamps::TimestampQueries},
};

/// The slots of a gap's first and last timestamp.
#[derive(Clone, Copy)]
struct GapSlots {
    first: u32,
    last: u32,
    separation: Separation,
}

/// The gaps of one command buffer.
pub(super) struct GapWriter {
    pub(super) spacing: Spacing,
    ends: TimestampQueries,
    /// Those between a gap's ends, which are never read.
    filling: TimestampQueries,
    separator: Separator,
    gaps: Vec<GapSlots>,
}

impl GapWriter {
    pub(super) fn new(
        timestamps: impl Fn() -> TimestampQueries,
        separator: Separator,
        spacing: Spacing,
    ) -> Self {
        Self { spacing, ends: timestamps(), filling: timestamps(), separator, gaps: Vec::new() }
    }

    /// Records a gap of `length` times the usual, and returns its number.
    pub(super) fn write(
        &mut self,
        (gpu, commands): (&Gpu, &CommandState),
        (views, in_render_pass): (u32, bool),
        length: u32,
    ) -> Result<u32, Error> {
        let write = |queries: &mut TimestampQueries| {
            queries.write(gpu, commands, Stage::BOTTOM_OF_PIPE, views)
        };
        let gap = if in_render_pass
            && self.separator.why_not_in_render_pass(gpu, commands).is_some()
        {
            let only = write(&mut self.ends)?;
            GapSlots { first: only, last: only, separation: Separation::None }
        } else {
            self.separator.begin(gpu, commands, views, in_render_pass)?;
            let slots = write(&mut self.ends).and_then(|first| {
                (2..self.spacing.timestamps * length)
                    .try_for_each(|_| write(&mut self.filling).map(drop))?;
                Ok((first, write(&mut self.ends)?))
            });
            self.separator.end(gpu, commands);
            let (first, last) = slots?;
            GapSlots {
                first,
                last,
                separation: if in_render_pass { Separation::Likely } else { Separation::Certain },
            }
        };
        self.gaps.push(gap);
        Ok(self.gaps.len() as u32 - 1)
    }

    pub(super) fn query_blocks(&self) -> Vec<&QueryBlocks> {
        [&self.ends.blocks, &self.filling.blocks]
            .into_iter()
            .chain(&self.separator.queries)
            .collect()
    }

    pub(super) fn recorded(&self) -> RecordedGaps {
        RecordedGaps {
            gaps: self.gaps.clone(),
            queries: self.ends.blocks.copies(0).collect(),
            clock: self.ends.clock,
        }
    }
}

/// Where the times of a command buffer's gaps are found, for as long as its writer lives.
pub(super) struct RecordedGaps {
    gaps: Vec<GapSlots>,
    queries: Vec<QueryCopy>,
    clock: Clock,
}

impl RecordedGaps {
    pub(super) fn len(&self) -> usize {
        self.gaps.len()
    }

    /// The command buffer has finished.
    pub(super) fn read(&self, gpu: &Gpu) -> Result<Vec<Gap>, Error> {
        let results = QueryReader::timestamps(gpu, &self.queries)?;
        // A real number would round today's timestamps to a quarter of a microsecond.
        let period = (self.clock.period * 2f64.powi(32)) as u128;
        let time = |slot| {
            results.by_slot(0)(slot as usize)
                .map(|ticks| ((u128::from(ticks) * period) >> 32) as u64)
        };
        let gap = |&GapSlots { first, last, separation }| {
            Some(Gap { begin: time(first)?, end: time(last)?, separation })
        };
        let gaps = self.gaps.iter().map(gap).collect::<Option<_>>();
        gaps.ok_or_else(|| Error::Driver {
            call: "vkGetQueryPoolResults",
            reason: "a timestamp is lacking".into(),
        })
    }
}

/// Both marks of a segment are the numbers of its gaps.
pub(super) struct GapRecorder {
    pub(super) writer: GapWriter,
    /// Whether work of a layer's own has been recorded since the last gap.
    follows_baseline: bool,
}

impl GapRecorder {
    pub(super) fn new(writer: GapWriter) -> Self {
        Self { writer, follows_baseline: false }
    }
}

impl Recorder for GapRecorder {
    fn begin(
        &mut self,
        gpu: &Gpu,
        commands: &CommandState,
        segment: &Begin<'_>,
    ) -> Result<Begun, Error> {
        let follows_baseline = std::mem::take(&mut self.follows_baseline);
        match segment.touches.filter(|_| !follows_baseline) {
            Some(gap) => Ok(Begun::At(gap)),
            None => self
                .writer
                .write((gpu, commands), (segment.views, segment.in_render_pass), 1)
                .map(Begun::At),
        }
    }

    fn end(&mut self, gpu: &Gpu, commands: &CommandState, segment: End) -> Result<u32, Error> {
        self.writer.write((gpu, commands), (segment.views, segment.in_render_pass), 1)
    }

    fn set_baseline(
        &mut self,
        _: &Gpu,
        _: &CommandState,
        _: Option<Baseline<'_>>,
    ) -> Result<(), Error> {
        self.follows_baseline = true;
        Ok(())
    }

    fn is_empty(&self) -> bool {
        self.query_blocks().into_iter().all(QueryBlocks::is_empty)
    }

    fn query_blocks(&self) -> Vec<&QueryBlocks> {
        self.writer.query_blocks()
    }

    /// Its submission reads it, if the sampler ran.
    fn read(&self, _: &QueryReader<'_>, _: &[Segment]) -> Result<Reading, Error> {
        Ok(Reading::Missing(Missing::new(MissingKind::NotRecorded, "the sampler did not run")))
    }
}
