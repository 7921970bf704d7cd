//! Query pools, for the sources that use them: allocating queries, and copying and reading results.

mod allocator;
mod blocks;
mod results;
mod single_pool;
mod staging;

pub(crate) use allocator::{PoolKind, QueryAllocator};
use ash::vk;
pub(crate) use blocks::{QueryBlocks, Slots, copy_layout};
pub(crate) use results::{QueryReader, QueryResults};
pub(crate) use single_pool::Demand;
pub(crate) use staging::{FreeBuffers, StagingArena, StagingRange};

/// Consecutive queries of one pool.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct QueryRange {
    pub(crate) pool: vk::QueryPool,
    pub(crate) first: u32,
    pub(crate) count: u32,
}

/// Where consecutive queries go in a copy of a list's results, which is made of 64-bit words.
#[derive(Clone, Copy, Debug)]
pub(crate) struct QueryCopy {
    pub(crate) queries: QueryRange,
    pub(crate) first_word: usize,
    /// Words per query.
    pub(crate) stride: usize,
}
