//! The pools of one kind of query, lent out in blocks.

use std::sync::Arc;

use ash::vk;
use crossbeam::queue::SegQueue;
use gpa_core::Error;
use parking_lot::Mutex;

use crate::gpu::{Gpu, failure};

/// Queries per block: room for the 32 views that a mask can name, and little waste on short lists.
pub(super) const BLOCK: u32 = 64;
const POOL: u32 = 16 * BLOCK;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum PoolKind {
    Timestamp,
    Occlusion,
    Statistics(vk::QueryPipelineStatisticFlags),
    /// `only_pool` is the size of the one pool of a device that allows no more.
    Performance {
        family: u32,
        indexes: Vec<u32>,
        only_pool: Option<u32>,
    },
}

pub(crate) struct Shelf {
    gpu: Arc<Gpu>,
    pub(crate) kind: PoolKind,
    free: SegQueue<Block>,
    pools: Mutex<Vec<vk::QueryPool>>,
}

/// [`BLOCK`] queries of one pool.
#[derive(Clone, Copy)]
pub(super) struct Block {
    pub(super) pool: vk::QueryPool,
    pub(super) first: u32,
}

impl Shelf {
    pub(crate) fn new(gpu: &Arc<Gpu>, kind: PoolKind) -> Arc<Self> {
        Arc::new(Self { gpu: gpu.clone(), kind, free: SegQueue::new(), pools: Mutex::default() })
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
        let is_bare = self.pools.lock().is_empty();
        if is_bare {
            self.take_back(self.lend()?);
        }
        Ok(())
    }

    /// A block, or `None` if the only pool is used up.
    pub(super) fn lend(&self) -> Result<Option<Block>, Error> {
        self.free.pop().map_or_else(|| self.grow(), |block| Ok(Some(block)))
    }

    pub(super) fn take_back(&self, blocks: impl IntoIterator<Item = Block>) {
        blocks.into_iter().for_each(|block| self.free.push(block));
    }

    #[cold]
    fn grow(&self) -> Result<Option<Block>, Error> {
        let mut pools = self.pools.lock();
        if let Some(block) = self.free.pop() {
            return Ok(Some(block));
        }
        let mut performance = vk::QueryPoolPerformanceCreateInfoKHR::default();
        let info = vk::QueryPoolCreateInfo::default().query_count(POOL);
        let info = match &self.kind {
            PoolKind::Timestamp => info.query_type(vk::QueryType::TIMESTAMP),
            PoolKind::Occlusion => info.query_type(vk::QueryType::OCCLUSION),
            PoolKind::Statistics(flags) => {
                info.query_type(vk::QueryType::PIPELINE_STATISTICS).pipeline_statistics(*flags)
            }
            PoolKind::Performance { only_pool: Some(_), .. } if !pools.is_empty() => {
                return Ok(None);
            }
            PoolKind::Performance { family, indexes, only_pool } => {
                performance = performance.queue_family_index(*family).counter_indices(indexes);
                info.query_type(vk::QueryType::PERFORMANCE_QUERY_KHR)
                    .query_count(only_pool.unwrap_or(POOL).next_multiple_of(BLOCK))
                    .push_next(&mut performance)
            }
        };
        // SAFETY: the device is alive, and a session is refused a kind whose feature is off.
        let pool = unsafe { self.gpu.device.create_query_pool(&info, None) }
            .map_err(|result| failure("vkCreateQueryPool", result))?;
        pools.push(pool);
        let block = |index| Block { pool, first: index * BLOCK };
        self.take_back((1..info.query_count / BLOCK).map(block));
        Ok(Some(block(0)))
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
