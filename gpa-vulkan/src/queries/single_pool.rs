//! Performance queries on a device that allows one pool in a command buffer and its secondaries.
//!
//! A pool cannot grow while a list records, so its size is chosen beforehand: from a guess at
//! first, and then from what lists have needed. A larger pool takes over only while no list that
//! has queries is waiting to be submitted, since such a list may still share a command buffer with
//! a new one.

use std::sync::{
    Arc,
    atomic::{AtomicBool, AtomicU32, Ordering::Relaxed},
};

use ash::vk;
use gpa_core::Error;

use super::allocator::{BLOCK, Block};

/// The number of samples that is assumed if a request gives none.
const DEFAULT_SAMPLES: u32 = 4096;
/// The number of lists that the guess assumes, each of which leaves its last block partly used.
const DEFAULT_LISTS: u32 = 128;
/// Room for work that varies, in a pool that is sized from earlier lists.
const SMALLEST_POOL: u32 = 1024;
const LARGEST_POOL: u32 = 1 << 25;

/// How many queries the passes that share this have needed.
#[derive(Default)]
pub(crate) struct Demand {
    /// The request's sample count.
    samples: Option<u32>,
    /// The most queries that lists wanted while any of them was waiting to be submitted.
    most: AtomicU32,
    /// Whether a list has been submitted, before which `most` may be far too low.
    is_known: AtomicBool,
}

impl Demand {
    pub(crate) fn new(samples: Option<u32>) -> Self {
        Self { samples, ..Self::default() }
    }

    fn first_pool_size(&self) -> u32 {
        let samples = self.samples.unwrap_or(DEFAULT_SAMPLES).min(LARGEST_POOL / 2);
        // A query for each sample and each gap, and the rest of each list's last block.
        let guess = 2 * samples + (samples + 1).min(DEFAULT_LISTS) * BLOCK;
        if !self.is_known.load(Relaxed) {
            return guess;
        }
        let (most, requested) = (self.most.load(Relaxed), self.samples.map_or(0, |_| 2 * samples));
        (2 * most).max(SMALLEST_POOL).max(requested).min(guess).max(most)
    }
}

/// The pool that lists take their blocks from now.
pub(super) struct SinglePool {
    demand: Arc<Demand>,
    pool: vk::QueryPool,
    size: u32,
    free_blocks: Vec<Block>,
    /// How many lists have asked for a block, and have not been submitted or dropped.
    unsubmitted: u32,
    /// How many queries were allocated since `unsubmitted` was last 0.
    allocated: u32,
    /// How many queries were refused since a list was last submitted or dropped.
    refused: u32,
}

impl SinglePool {
    pub(super) fn new(demand: Arc<Demand>) -> Self {
        let (pool, free_blocks) = Default::default();
        Self { demand, pool, size: 0, free_blocks, unsubmitted: 0, allocated: 0, refused: 0 }
    }

    fn free_queries(&self) -> u32 {
        self.free_blocks.len() as u32 * BLOCK
    }

    /// Creates the first pool, unless there is one.
    pub(super) fn create_first_pool(&mut self, create: impl CreatePool) -> Result<(), Error> {
        if self.size == 0 { self.replace(self.demand.first_pool_size(), create) } else { Ok(()) }
    }

    fn replace(&mut self, size: u32, create: impl CreatePool) -> Result<(), Error> {
        let size = size.min(LARGEST_POOL).next_multiple_of(BLOCK);
        let pool = create(size)?;
        let blocks = (0..size / BLOCK).rev().map(|index| Block { pool, first: index * BLOCK });
        (self.pool, self.size, self.free_blocks) = (pool, size, blocks.collect());
        Ok(())
    }

    /// A block, unless the pool is full. After a list's first request, call
    /// [`Self::remove_unsubmitted_list`], whatever the result.
    pub(super) fn allocate(
        &mut self,
        is_first: bool,
        create: impl CreatePool,
    ) -> Result<Option<Block>, Error> {
        let is_alone = is_first && self.unsubmitted == 0;
        self.unsubmitted += u32::from(is_first);
        self.create_first_pool(&create)?;
        if is_alone {
            self.allocated = 0;
            let most = self.demand.most.load(Relaxed);
            // Doubling bounds the pools that were replaced, which last as long as the session.
            if self.free_queries() < most && self.size < LARGEST_POOL {
                self.replace(2 * self.size.max(most), create)?;
            }
        }
        let block = self.free_blocks.pop();
        match block {
            Some(_) => {
                self.allocated = (self.allocated + BLOCK).min(self.size - self.free_queries())
            }
            None => self.refused = (self.refused + 1).min(LARGEST_POOL),
        }
        self.demand.most.fetch_max(self.allocated + self.refused, Relaxed);
        Ok(block)
    }

    /// A list that has asked for a block was submitted, or else dropped.
    pub(super) fn remove_unsubmitted_list(&mut self, submitted: bool) {
        (self.unsubmitted, self.refused) = (self.unsubmitted - 1, 0);
        self.demand.is_known.fetch_or(submitted, Relaxed);
    }

    pub(super) fn free(&mut self, blocks: impl Iterator<Item = Block>) {
        self.free_blocks.extend(blocks.filter(|block| block.pool == self.pool));
    }
}

/// Creates a pool with this number of queries.
pub(super) trait CreatePool: Fn(u32) -> Result<vk::QueryPool, Error> {}
impl<F: Fn(u32) -> Result<vk::QueryPool, Error>> CreatePool for F {}
