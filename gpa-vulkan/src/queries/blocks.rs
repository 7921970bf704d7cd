//! One list's queries of one kind.
//!
//! A list numbers its queries from 0, and such a number is a *slot*. Each 64 slots that it uses
//! are backed by a block from a [`QueryAllocator`], which may lie in any pool.

use std::{
    ops::Range,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use ash::vk;
use gpa_core::Error;

use super::{
    QueryAllocator, QueryCopy, QueryRange,
    allocator::{BLOCK, Block},
};

/// Hands out slots in rising order.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Slots(u32);

impl Slots {
    /// The first of `views` slots that lie in one block.
    #[inline]
    pub(crate) fn take(&mut self, views: u32) -> u32 {
        if self.0 % BLOCK + views > BLOCK {
            self.0 = self.0.next_multiple_of(BLOCK);
        }
        self.0 += views;
        self.0 - views
    }
}

/// Consecutive slots whose queries are consecutive too, so that one call resets or reads them.
#[derive(Clone, Default)]
struct SlotRange {
    pool: vk::QueryPool,
    /// Added to a slot, it gives the query's index in the pool.
    offset: u32,
    slots: Range<u32>,
}

/// It frees its blocks when it is dropped, which a list is only once the GPU is done with it.
pub(crate) struct QueryBlocks {
    pub(crate) allocator: Arc<QueryAllocator>,
    blocks: Vec<Block>,
    /// The slot at which the last block ends.
    end: u32,
    /// The used slots that the next one may extend. It may be empty.
    last_range: SlotRange,
    earlier_ranges: Vec<SlotRange>,
    /// Whether it has asked for a block, and its list has not been submitted.
    unsubmitted: AtomicBool,
}

impl QueryBlocks {
    pub(crate) fn new(allocator: &Arc<QueryAllocator>) -> Self {
        let (blocks, last_range, earlier_ranges, unsubmitted) = Default::default();
        Self {
            allocator: allocator.clone(),
            blocks,
            end: 0,
            last_range,
            earlier_ranges,
            unsubmitted,
        }
    }

    /// Allocates a block for `slot`, which is the highest so far, unless it has one. Only an
    /// allocator with a [single pool](QueryAllocator::single_pool) can be full, which gives false.
    #[inline(always)]
    pub(crate) fn reserve(&mut self, slot: u32) -> Result<bool, Box<Error>> {
        if slot < self.end { Ok(true) } else { self.allocate_block(slot) }
    }

    #[cold]
    fn allocate_block(&mut self, slot: u32) -> Result<bool, Box<Error>> {
        let is_first = !std::mem::replace(self.unsubmitted.get_mut(), true);
        let Some(block) = self.allocator.allocate(is_first)? else { return Ok(false) };
        self.blocks.push(block);
        let start = slot - slot % BLOCK;
        self.end = start + BLOCK;
        let (pool, offset) = (block.pool, block.first.wrapping_sub(start));
        if (pool, offset) != (self.last_range.pool, self.last_range.offset) {
            self.begin_range(slot);
            (self.last_range.pool, self.last_range.offset) = (pool, offset);
        }
        Ok(true)
    }

    /// The queries of a slot that was just reserved. From now on they are reset and read with the
    /// list, so the caller must record them.
    #[inline(always)]
    pub(crate) fn use_slot(&mut self, slot: u32, views: u32) -> QueryRange {
        if slot != self.last_range.slots.end {
            self.begin_range(slot);
        }
        let SlotRange { pool, offset, ref mut slots } = self.last_range;
        slots.end = slot + views;
        QueryRange { pool, first: slot.wrapping_add(offset), count: views }
    }

    #[cold]
    fn begin_range(&mut self, slot: u32) {
        if !self.last_range.slots.is_empty() {
            self.earlier_ranges.push(self.last_range.clone());
        }
        self.last_range.slots = slot..slot;
    }

    fn ranges(&self) -> impl DoubleEndedIterator<Item = &SlotRange> {
        let last = Some(&self.last_range).filter(|range| !range.slots.is_empty());
        self.earlier_ranges.iter().chain(last)
    }

    /// Its list is being submitted, and so will not be executed by any further command buffer.
    pub(crate) fn submitted(&self) {
        if self.unsubmitted.swap(false, Relaxed) {
            self.allocator.remove_unsubmitted_list(true);
        }
    }

    /// The slot after the last that is used.
    pub(super) fn len(&self) -> usize {
        self.ranges().next_back().map_or(0, |range| range.slots.end as usize)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// How many words a copy of its results takes.
    pub(crate) fn copy_size(&self) -> usize {
        self.len() * self.allocator.kind.stride()
    }

    /// Its used queries, and where they go if slot 0 is copied to `first_word`.
    pub(crate) fn copies(&self, first_word: usize) -> impl Iterator<Item = QueryCopy> + '_ {
        let stride = self.allocator.kind.stride();
        self.ranges().map(move |SlotRange { pool, offset, slots }| {
            let first = slots.start.wrapping_add(*offset);
            let queries = QueryRange { pool: *pool, first, count: slots.end - slots.start };
            let first_word = first_word + slots.start as usize * stride;
            QueryCopy { queries, first_word, stride }
        })
    }
}

impl Drop for QueryBlocks {
    fn drop(&mut self) {
        self.allocator.free(self.blocks.drain(..));
        if *self.unsubmitted.get_mut() {
            self.allocator.remove_unsubmitted_list(false);
        }
    }
}

/// Each of a list's blocks, with the word at which its results start in a copy of the list's.
pub(crate) fn copy_layout(all: Vec<&QueryBlocks>) -> impl Iterator<Item = (&QueryBlocks, usize)> {
    all.into_iter().scan(0, |next_word, blocks| {
        let first_word = *next_word;
        *next_word += blocks.copy_size();
        Some((blocks, first_word))
    })
}
