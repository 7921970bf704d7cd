//! From a list's queries to its readings.

use std::sync::{Arc, OnceLock};

use gpa_core::{
    Column, Error, Missing, MissingKind, Value, ValueType,
    backend::{Clock, Progress, Reading, Segment, Span},
};

use super::{
    catalog::Field,
    list_queries::{Count, ListQueries},
    queries::{Block, Kind, QueryAllocator, Slot, WORD, split},
    wgpu,
};

/// What became of the request to map a block.
#[derive(Clone, Copy, PartialEq, Eq)]
enum MapResult {
    Mapped,
    /// Its command buffer was dropped.
    Cancelled,
    Lost,
}

/// Owned by the command buffer's map callback, and so can tell when that is dropped.
struct MapReporter(Arc<OnceLock<MapResult>>);

impl MapReporter {
    fn report(&self, result: MapResult) {
        self.0.get_or_init(|| result);
    }
}

impl Drop for MapReporter {
    fn drop(&mut self) {
        self.report(MapResult::Cancelled);
    }
}

/// The blocks of one list, from their resolve until they are read.
#[derive(Default)]
pub(crate) struct Readback(Vec<(Block, Arc<OnceLock<MapResult>>)>);

impl Block {
    fn used_bytes(&self) -> u64 {
        u64::from(self.used) * self.kind.words() as u64 * WORD
    }

    /// The values in the mapped buffer, unless they are those of its last use.
    fn words(&mut self) -> Option<Vec<u64>> {
        let view = self.mapped.get_mapped_range(..WORD + self.used_bytes()).ok()?;
        let mut words = view.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word));
        let mut words: Vec<_> = (words.next()? == self.generation).then(|| words.collect())?;
        if self.kind == Kind::Timestamp {
            self.earlier.resize(self.earlier.len().max(words.len()), 0);
            for (ticks, earlier) in words.iter_mut().zip(&mut self.earlier) {
                if *ticks == std::mem::replace(earlier, *ticks) {
                    *ticks = 0;
                }
            }
        }
        Some(words)
    }
}

impl Readback {
    /// Has the encoder's submission resolve and map the blocks.
    pub(crate) fn record(
        allocator: &QueryAllocator,
        encoder: &mut wgpu::CommandEncoder,
        blocks: Vec<Block>,
    ) -> Self {
        let sent = blocks.into_iter().map(|block| {
            let (bytes, mapped) = (block.used_bytes(), &block.mapped);
            if block.used > 0 {
                encoder.resolve_query_set(&block.set, 0..block.used, &block.resolved, 0);
                encoder.copy_buffer_to_buffer(&block.resolved, 0, mapped, WORD, bytes);
            }
            encoder.copy_buffer_to_buffer(
                &allocator.generations,
                block.generation * WORD,
                mapped,
                0,
                WORD,
            );
            let result = Arc::new(OnceLock::new());
            let reporter = MapReporter(result.clone());
            encoder.map_buffer_on_submit(mapped, wgpu::MapMode::Read, ..WORD + bytes, move |map| {
                reporter.report(if map.is_ok() { MapResult::Mapped } else { MapResult::Lost });
            });
            (block, result)
        });
        Self(sent.collect())
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn progress(&self) -> Result<Progress, Error> {
        let unmapped =
            self.0.iter().map(|(_, result)| result.get()).find(|&f| f != Some(&MapResult::Mapped));
        match unmapped {
            None | Some(Some(MapResult::Mapped)) => Ok(Progress::Finished),
            Some(None) => Ok(Progress::Pending),
            Some(Some(MapResult::Cancelled)) => Ok(Progress::Cancelled),
            Some(Some(MapResult::Lost)) => Err(Error::DeviceLost),
        }
    }

    /// Copies the values out, and recycles the blocks.
    pub(crate) fn read(self, allocator: &QueryAllocator) -> Result<Words, Missing> {
        if !matches!(self.progress(), Ok(Progress::Finished)) {
            return Err(Missing::new(MissingKind::NotReady, "its encoder was never submitted"));
        }
        let refused = || Missing::new(MissingKind::Invalid, "wgpu did not run its command buffer");
        let mut words = Words::default();
        for (mut block, _) in self.0 {
            words.0[block.kind as usize].push(block.words().ok_or_else(refused)?);
            block.mapped.unmap();
            allocator.give_back(block);
        }
        Ok(words)
    }
}

/// The values of a list's queries, by kind and block.
#[derive(Default)]
pub(crate) struct Words([Vec<Vec<u64>>; Kind::COUNT]);

impl Words {
    #[inline]
    fn get(&self, kind: Kind, slot: Slot, word: usize) -> Option<u64> {
        let (block, index) = split(slot);
        self.0[kind as usize].get(block)?.get(index as usize * kind.words() + word).copied()
    }

    /// A timestamp that was not written reads as 0.
    #[inline]
    pub(crate) fn timestamp(&self, slot: Slot) -> Option<u64> {
        self.get(Kind::Timestamp, slot, 0).filter(|&ticks| ticks != 0)
    }
}

pub(crate) fn spans(words: &Words, clock: Clock, segments: &[Segment]) -> Reading {
    let span = |segment: &Segment| {
        Some(Span { begin: words.timestamp(segment.begin)?, end: words.timestamp(segment.end)? })
    };
    Reading::Spans { clock, spans: segments.iter().map(span).collect() }
}

pub(crate) fn counts(
    words: &Words,
    fields: &[Field],
    list: &ListQueries,
    segments: &[Segment],
) -> Reading {
    let value = |field, segment: &Segment| {
        let counted = list.counted.get(segment.end as usize)?;
        // An occlusion query gives any number but 0 for "yes".
        let (count, kind, word, most) = match field {
            Field::Statistic(word) => (&counted.statistics, Kind::Statistics, word, u64::MAX),
            _ => (&counted.occlusion, Kind::Occlusion, 0, 1),
        };
        Some(match count {
            Count::Zero => Value::U64(0),
            Count::In(slot) => Value::U64(words.get(kind, *slot, word)?.min(most)),
            Count::Missing(missing) => Value::Missing(missing.clone()),
        })
    };
    let no_value = || Value::Missing(Missing::new(MissingKind::Invalid, "its query has no value"));
    let column = |&field: &Field| {
        let mut column = Column::new(ValueType::U64);
        column
            .extend(segments.iter().map(|segment| value(field, segment).unwrap_or_else(no_value)));
        column
    };
    Reading::Values { columns: fields.iter().map(column).collect(), durations: Vec::new() }
}
