//! The pools of one kind of query, lent out in blocks.

use std::sync::Arc;

use ash::vk;
use crossbeam::queue::SegQueue;
use gpa_core::Error;
use parking_lot::Mutex;

use super::only_pool::{Demand, OnlyPool};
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

pub(crate) struct Shelf {
    gpu: Arc<Gpu>,
    pub(crate) kind: PoolKind,
    free: SegQueue<Block>,
    pools: Mutex<Vec<vk::QueryPool>>,
    /// It takes the place of `free` where a command buffer may use only one pool.
    only_pool: Option<Mutex<OnlyPool>>,
}

/// [`BLOCK`] queries of one pool.
#[derive(Clone, Copy)]
pub(super) struct Block {
    pub(super) pool: vk::QueryPool,
    pub(super) first: u32,
}

impl Shelf {
    pub(crate) fn new(gpu: &Arc<Gpu>, kind: PoolKind) -> Arc<Self> {
        Self::with(gpu, kind, None)
    }

    /// One that lends from a single pool at a time, if there is a `demand` to size that by.
    pub(crate) fn with(gpu: &Arc<Gpu>, kind: PoolKind, demand: Option<Arc<Demand>>) -> Arc<Self> {
        let only_pool = demand.map(|demand| Mutex::new(OnlyPool::new(demand)));
        let (free, pools) = Default::default();
        Arc::new(Self { gpu: gpu.clone(), kind, free, pools, only_pool })
    }

    /// The 64-bit words that one query is read into.
    pub(crate) fn stride(&self) -> usize {
        match &self.kind {
            PoolKind::Timestamp | PoolKind::Occlusion => 2,
            PoolKind::Statistics(flags) => flags.as_raw().count_ones() as usize + 1,
            PoolKind::Performance { indexes, .. } => indexes.len(),
        }
    }

    /// Makes its first pool, unless it has one.
    pub(crate) fn stock(&self) -> Result<(), Error> {
        if let Some(only_pool) = &self.only_pool {
            return only_pool.lock().stock(|size| self.create(&mut self.pools.lock(), size));
        }
        let is_bare = self.pools.lock().is_empty();
        if is_bare {
            self.free.push(self.grow()?);
        }
        Ok(())
    }

    /// A block, or `None` if the only pool is used up. A lane's first request is followed by
    /// [`settle`](Self::settle).
    pub(super) fn lend(&self, is_first: bool) -> Result<Option<Block>, Error> {
        match &self.only_pool {
            Some(only) => {
                only.lock().lend(is_first, |size| self.create(&mut self.pools.lock(), size))
            }
            None => self.free.pop().map_or_else(|| self.grow(), Ok).map(Some),
        }
    }

    /// A lane that has asked for a block was submitted, or else dropped.
    pub(super) fn settle(&self, submitted: bool) {
        self.only_pool.iter().for_each(|only_pool| only_pool.lock().settle(submitted));
    }

    pub(super) fn take_back(&self, blocks: impl Iterator<Item = Block>) {
        match &self.only_pool {
            Some(only_pool) => only_pool.lock().take_back(blocks),
            None => blocks.for_each(|block| self.free.push(block)),
        }
    }

    #[cold]
    fn grow(&self) -> Result<Block, Error> {
        let mut pools = self.pools.lock();
        if let Some(block) = self.free.pop() {
            return Ok(block);
        }
        let pool = self.create(&mut pools, POOL)?;
        let block = |index| Block { pool, first: index * BLOCK };
        self.take_back((1..POOL / BLOCK).map(block));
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

impl Drop for Shelf {
    fn drop(&mut self) {
        for &pool in self.pools.get_mut().iter() {
            // SAFETY: a lane that holds blocks keeps the shelf alive, so none is in use.
            unsafe { self.gpu.device.destroy_query_pool(pool, None) };
        }
    }
}
