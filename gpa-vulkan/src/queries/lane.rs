//! One list's queries of one kind.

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
    Queries, Shelf, Transfer,
    shelf::{BLOCK, Block},
};

/// Numbers a list's queries. A segment has the same slot in each lane that it uses.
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

    pub(crate) fn len(self) -> usize {
        self.0 as usize
    }
}

/// Queries that are consecutive both in their pool and in their slots, and so are handled in bulk.
#[derive(Clone, Default)]
struct Run {
    pool: vk::QueryPool,
    /// What turns a slot into a query of the pool.
    offset: u32,
    slots: Range<u32>,
}

/// It holds its blocks until it is dropped, which a list is only when the GPU is done with it.
pub(crate) struct Lane {
    pub(crate) shelf: Arc<Shelf>,
    blocks: Vec<Block>,
    /// The slot at which the last block ends.
    end: u32,
    /// The run in the last block, which may be empty.
    growing: Run,
    finished: Vec<Run>,
    /// Whether it has asked for a block, and its list has not been submitted.
    unsubmitted: AtomicBool,
}

impl Lane {
    pub(crate) fn new(shelf: Arc<Shelf>) -> Self {
        let (blocks, growing, finished, unsubmitted) = Default::default();
        Self { shelf, blocks, end: 0, growing, finished, unsubmitted }
    }

    /// Makes sure of a block for `slot`, which is the highest so far; false if there is none left.
    #[inline(always)]
    pub(crate) fn reserve(&mut self, slot: u32) -> Result<bool, Box<Error>> {
        if slot < self.end { Ok(true) } else { self.borrow(slot) }
    }

    #[cold]
    fn borrow(&mut self, slot: u32) -> Result<bool, Box<Error>> {
        let is_first = !std::mem::replace(self.unsubmitted.get_mut(), true);
        let Some(block) = self.shelf.lend(is_first)? else { return Ok(false) };
        self.blocks.push(block);
        let start = slot - slot % BLOCK;
        self.end = start + BLOCK;
        let (pool, offset) = (block.pool, block.first.wrapping_sub(start));
        if (pool, offset) != (self.growing.pool, self.growing.offset) {
            self.begin_run(slot);
            (self.growing.pool, self.growing.offset) = (pool, offset);
        }
        Ok(true)
    }

    /// Uses the queries of a slot that was just reserved.
    #[inline(always)]
    pub(crate) fn place(&mut self, slot: u32, views: u32) -> Queries {
        if slot != self.growing.slots.end {
            self.begin_run(slot);
        }
        let Run { pool, offset, ref mut slots } = self.growing;
        slots.end = slot + views;
        Queries { pool, first: slot.wrapping_add(offset), count: views }
    }

    #[cold]
    fn begin_run(&mut self, slot: u32) {
        if !self.growing.slots.is_empty() {
            self.finished.push(self.growing.clone());
        }
        self.growing.slots = slot..slot;
    }

    fn runs(&self) -> impl Iterator<Item = &Run> {
        self.finished.iter().chain(Some(&self.growing).filter(|run| !run.slots.is_empty()))
    }

    /// Its list is being submitted, and so joins no further command buffer.
    pub(crate) fn submitted(&self) {
        if self.unsubmitted.swap(false, Relaxed) {
            self.shelf.settle(true);
        }
    }

    pub(crate) fn is_used(&self) -> bool {
        self.runs().next().is_some()
    }

    /// Where its queries go if slot 0 is read to `first_word`.
    pub(crate) fn transfers(&self, first_word: usize) -> impl Iterator<Item = Transfer> + '_ {
        let stride = self.shelf.stride();

        self.runs().map(move |Run { pool, offset, slots }| {
            let first = slots.start.wrapping_add(*offset);
            let queries = Queries { pool: *pool, first, count: slots.end - slots.start };
            let first_word = first_word + slots.start as usize * stride;
            Transfer { queries, first_word, stride }
        })
    }
}

impl Drop for Lane {
    fn drop(&mut self) {
        self.shelf.take_back(self.blocks.drain(..));
        if *self.unsubmitted.get_mut() {
            self.shelf.settle(false);
        }
    }
}
