//! Query sets with the buffers that they are read through, taken in blocks and recycled.

use std::{
    pin::pin,
    task::{self, Poll, Waker},
};

use crossbeam::queue::ArrayQueue;
use gpa_core::Error;
use wgpu::{BufferUsages as Usage, ErrorFilter};

use super::{catalog::STATISTICS, wgpu};

pub(crate) const WORD: u64 = wgpu::QUERY_SIZE as u64;

/// The queries in a list's first block and in its later ones. wgpu visits every query of a set for
/// each render pass that uses it, so short lists get short sets.
const CAPACITIES: [u32; 2] = [256, wgpu::QUERY_SET_MAX_QUERIES];

/// How many unused blocks of each kind and capacity are kept.
const KEPT: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Timestamp,
    Statistics,
    Occlusion,
}

impl Kind {
    pub(crate) const COUNT: usize = 3;

    /// How many words one query gives.
    pub(crate) fn words(self) -> usize {
        if self == Self::Statistics { STATISTICS.len() } else { 1 }
    }

    fn query_type(self) -> wgpu::QueryType {
        match self {
            Self::Timestamp => wgpu::QueryType::Timestamp,
            Self::Statistics => {
                wgpu::QueryType::PipelineStatistics(wgpu::PipelineStatisticsTypes::all())
            }
            Self::Occlusion => wgpu::QueryType::Occlusion,
        }
    }
}

pub(crate) struct Block {
    pub(crate) kind: Kind,
    pub(crate) set: wgpu::QuerySet,
    pub(crate) resolved: wgpu::Buffer,
    /// The generation, and then a copy of `resolved`.
    pub(crate) mapped: wgpu::Buffer,
    pub(crate) used: u32,
    /// 1 or 2, whichever `mapped` does not hold now. wgpu maps a buffer even when it has refused
    /// the commands that were to fill it, and only the generation tells old values from new.
    pub(crate) generation: u64,
    /// The timestamps that it held when it was last read. One that is still there was not written.
    pub(crate) earlier: Vec<u64>,
    /// An index into [`CAPACITIES`].
    size: usize,
}

/// The blocks of a device that no list is using.
pub(crate) struct QueryAllocator {
    device: wgpu::Device,
    /// The words 0, 1 and 2, to copy generations from.
    pub(crate) generations: wgpu::Buffer,
    spare: [[ArrayQueue<Block>; CAPACITIES.len()]; Kind::COUNT],
}

impl QueryAllocator {
    pub(crate) fn new(device: &wgpu::Device, queue: &wgpu::Queue) -> Result<Self, Error> {
        let generations = catch_errors(device, "create_buffer", || {
            let generations = buffer(device, 3 * WORD, Usage::COPY_SRC | Usage::COPY_DST);
            queue.write_buffer(&generations, 0, [0u64, 1, 2].map(u64::to_le_bytes).as_flattened());
            generations
        })?;
        let spare = std::array::from_fn(|_| CAPACITIES.map(|_| ArrayQueue::new(KEPT)));
        Ok(Self { device: device.clone(), generations, spare })
    }

    /// If it `must_be_blank`, each of its queries reads as 0 until it is written.
    fn take(&self, kind: Kind, size: usize, must_be_blank: bool) -> Result<Block, Error> {
        let (device, count) = (&self.device, CAPACITIES[size]);
        if let Some(mut block) = self.spare[kind as usize][size].pop() {
            if must_be_blank {
                let make = || query_set(device, kind, count);
                block.set = catch_errors(device, "create_query_set", make)?;
            }
            return Ok(block);
        }
        let bytes = u64::from(count) * kind.words() as u64 * WORD;
        catch_errors(device, "create_query_set", || Block {
            kind,
            set: query_set(device, kind, count),
            resolved: buffer(device, bytes, Usage::QUERY_RESOLVE | Usage::COPY_SRC),
            mapped: buffer(device, WORD + bytes, Usage::COPY_DST | Usage::MAP_READ),
            used: 0,
            generation: 1,
            earlier: Vec::new(),
            size,
        })
    }

    /// Takes back a block that has been read. Any other is just dropped: wgpu keeps what the GPU
    /// still uses.
    pub(crate) fn give_back(&self, block: Block) {
        let block = Block { used: 0, generation: 3 - block.generation, ..block };
        drop(self.spare[block.kind as usize][block.size].push(block));
    }
}

fn query_set(device: &wgpu::Device, kind: Kind, count: u32) -> wgpu::QuerySet {
    let (label, ty) = (Some("gpa"), kind.query_type());
    device.create_query_set(&wgpu::QuerySetDescriptor { label, ty, count })
}

fn buffer(device: &wgpu::Device, size: u64, usage: Usage) -> wgpu::Buffer {
    let label = Some("gpa");
    device.create_buffer(&wgpu::BufferDescriptor { label, size, usage, mapped_at_creation: false })
}

/// Keeps the errors of `make` from the device's handler, which panics unless it was replaced.
fn catch_errors<T>(
    device: &wgpu::Device,
    call: &'static str,
    make: impl FnOnce() -> T,
) -> Result<T, Error> {
    let filters = [ErrorFilter::OutOfMemory, ErrorFilter::Validation, ErrorFilter::Internal];
    let scopes = filters.map(|filter| device.push_error_scope(filter));
    let mut made = Ok(make());
    for scope in scopes.into_iter().rev() {
        // Outside a browser, the answer is ready at once.
        let answer = pin!(scope.pop()).poll(&mut task::Context::from_waker(Waker::noop()));
        if let Poll::Ready(Some(error)) = answer {
            made = Err(Error::Driver { call, reason: error.to_string() });
        }
    }
    made
}

/// One query among a list's blocks: the block's position in the high bits, and the index in the
/// block in the low bits.
pub(crate) type Slot = u32;

const INDEX_BITS: u32 = wgpu::QUERY_SET_MAX_QUERIES.ilog2();

#[inline]
pub(crate) fn split(slot: Slot) -> (usize, u32) {
    ((slot >> INDEX_BITS) as usize, slot & ((1 << INDEX_BITS) - 1))
}

/// One list's queries of one kind.
pub(crate) struct QueryBlocks {
    kind: Kind,
    /// Whether its queries lie in other command buffers than their resolve. Those may never run.
    is_borrowed: bool,
    pub(crate) blocks: Vec<Block>,
}

impl QueryBlocks {
    pub(crate) fn new(kind: Kind, is_borrowed: bool) -> Self {
        Self { kind, is_borrowed, blocks: Vec::new() }
    }

    /// The first of `count` queries that lie side by side.
    #[inline]
    pub(crate) fn take(&mut self, allocator: &QueryAllocator, count: u32) -> Result<Slot, Error> {
        loop {
            match self.take_from_last(count) {
                Some(slot) => return Ok(slot),
                None => self.reserve(allocator, count)?,
            }
        }
    }

    /// As [`take`](Self::take), without moving on to another set.
    #[inline]
    pub(crate) fn take_from_last(&mut self, count: u32) -> Option<Slot> {
        let position = self.blocks.len().checked_sub(1)?;
        let block = &mut self.blocks[position];
        let index = block.used;
        (index + count <= CAPACITIES[block.size]).then(|| {
            block.used += count;
            (position as u32) << INDEX_BITS | index
        })
    }

    /// Makes sure that the last block has room for `count` queries.
    #[cold]
    pub(crate) fn reserve(&mut self, allocator: &QueryAllocator, count: u32) -> Result<(), Error> {
        if self.blocks.last().is_none_or(|block| block.used + count > CAPACITIES[block.size]) {
            let large = !self.blocks.is_empty() || count > CAPACITIES[0];
            // An old timestamp can be told from a new one, but an old count cannot.
            let must_be_blank = self.is_borrowed && self.kind != Kind::Timestamp;
            self.blocks.push(allocator.take(self.kind, large.into(), must_be_blank)?);
        }
        Ok(())
    }

    #[inline]
    pub(crate) fn query(&self, slot: Slot) -> (&wgpu::QuerySet, u32) {
        let (position, index) = split(slot);
        (&self.blocks[position].set, index)
    }
}
