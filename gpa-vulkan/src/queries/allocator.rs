//! The pools of one kind of query, from which lists allocate blocks.

use std::sync::Arc;

use ash::vk;
use crossbeam::queue::SegQueue;
use gpa_core::Error;
use parking_lot::Mutex;

use super::single_pool::{Demand, SinglePool};
use crate::gpu::{Gpu, failure};

/// Queries per block: room for the 32 views that a mask can name, and little waste on short lists.
pub(super) const BLOCK: u32 = 64;
const POOL: u32 = 16 * BLOCK;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum PoolKind {
    Timestamp,
    Occlusion,
    Statistics(vk::QueryPipelineStatisticFlags),
    Performance { family: u32, indexes: Vec<u32> },
}

impl PoolKind {
    /// How many values one query has.
    pub(super) fn values(&self) -> usize {
        match self {
            Self::Timestamp | Self::Occlusion => 1,
            Self::Statistics(flags) => flags.as_raw().count_ones() as usize,
            Self::Performance { indexes, .. } => indexes.len(),
        }
    }

    /// The 64-bit words that one query is read into: its values, and then its availability, which
    /// Vulkan does not give for a performance query.
    pub(super) fn stride(&self) -> usize {
        self.values() + usize::from(!matches!(self, Self::Performance { .. }))
    }
}

/// Creates pools as they are needed, and destroys them when it is dropped.
pub(crate) struct QueryAllocator {
    gpu: Arc<Gpu>,
    pub(crate) kind: PoolKind,
    free_blocks: SegQueue<Block>,
    pools: Mutex<Vec<vk::QueryPool>>,
    /// It takes the place of `free_blocks` where a command buffer may use only one pool.
    single_pool: Option<Mutex<SinglePool>>,
}

/// [`BLOCK`] queries of one pool.
#[derive(Clone, Copy)]
pub(super) struct Block {
    pub(super) pool: vk::QueryPool,
    pub(super) first: u32,
}

impl QueryAllocator {
    pub(crate) fn new(gpu: &Arc<Gpu>, kind: PoolKind) -> Arc<Self> {
        Self::with(gpu, kind, None)
    }

    /// One that allocates from one pool at a time, which it sizes by `demand`.
    pub(crate) fn single_pool(gpu: &Arc<Gpu>, kind: PoolKind, demand: Arc<Demand>) -> Arc<Self> {
        Self::with(gpu, kind, Some(SinglePool::new(demand)))
    }

    fn with(gpu: &Arc<Gpu>, kind: PoolKind, single_pool: Option<SinglePool>) -> Arc<Self> {
        let (free_blocks, pools) = Default::default();
        let single_pool = single_pool.map(Mutex::new);
        Arc::new(Self { gpu: gpu.clone(), kind, free_blocks, pools, single_pool })
    }

    /// Creates its first pool, unless it has one.
    pub(crate) fn create_first_pool(&self) -> Result<(), Error> {
        if let Some(pool) = &self.single_pool {
            return pool.lock().create_first_pool(|size| self.create(&mut self.pools.lock(), size));
        }
        let has_no_pool = self.pools.lock().is_empty();
        if has_no_pool {
            self.free_blocks.push(self.grow()?);
        }
        Ok(())
    }

    /// A block, or `None` if the single pool is full. A list's first request must be followed by
    /// [`Self::remove_unsubmitted_list`], whatever the result.
    pub(super) fn allocate(&self, is_first: bool) -> Result<Option<Block>, Error> {
        match &self.single_pool {
            Some(pool) => {
                pool.lock().allocate(is_first, |size| self.create(&mut self.pools.lock(), size))
            }
            None => self.free_blocks.pop().map_or_else(|| self.grow(), Ok).map(Some),
        }
    }

    /// A list that has asked for a block was submitted, or else dropped.
    pub(super) fn remove_unsubmitted_list(&self, submitted: bool) {
        if let Some(pool) = &self.single_pool {
            pool.lock().remove_unsubmitted_list(submitted);
        }
    }

    pub(super) fn free(&self, blocks: impl Iterator<Item = Block>) {
        match &self.single_pool {
            Some(pool) => pool.lock().free(blocks),
            None => blocks.for_each(|block| self.free_blocks.push(block)),
        }
    }

    #[cold]
    fn grow(&self) -> Result<Block, Error> {
        let mut pools = self.pools.lock();
        if let Some(block) = self.free_blocks.pop() {
            return Ok(block);
        }
        let pool = self.create(&mut pools, POOL)?;
        let block = |index| Block { pool, first: index * BLOCK };
        self.free((1..POOL / BLOCK).map(block));
        Ok(block(0))
    }

    fn create(&self, pools: &mut Vec<vk::QueryPool>, size: u32) -> Result<vk::QueryPool, Error> {
        let mut performance = vk::QueryPoolPerformanceCreateInfoKHR::default();
        let info = vk::QueryPoolCreateInfo::default().query_count(size);
        let info = match &self.kind {
            PoolKind::Timestamp => info.query_type(vk::QueryType::TIMESTAMP),
            PoolKind::Occlusion => info.query_type(vk::QueryType::OCCLUSION),
            PoolKind::Statistics(flags) => {
                info.query_type(vk::QueryType::PIPELINE_STATISTICS).pipeline_statistics(*flags)
            }
            PoolKind::Performance { family, indexes } => {
                performance = performance.queue_family_index(*family).counter_indices(indexes);
                info.query_type(vk::QueryType::PERFORMANCE_QUERY_KHR).push_next(&mut performance)
            }
        };
        // SAFETY: the device is alive, and a session is refused a kind whose feature is off.
        let pool = unsafe { self.gpu.device.create_query_pool(&info, None) }
            .map_err(|result| failure("vkCreateQueryPool", result))?;
        pools.push(pool);
        Ok(pool)
    }
}

impl Drop for QueryAllocator {
    fn drop(&mut self) {
        for &pool in self.pools.get_mut().iter() {
            // SAFETY: whoever holds a block keeps the allocator alive, so none is in use.
            unsafe { self.gpu.device.destroy_query_pool(pool, None) };
        }
    }
}
