//! Queries and timestamps in blocks of one size, so that a list grows by taking another.

use std::sync::Arc;

use gpa_core::Error;

use super::{Activation, QueryAllocator};
use crate::{availability, gpu::Gpu, sys::*};

const QUERIES: u32 = 256;
const TIMESTAMPS: usize = 2048;
/// What a timestamp holds until the device writes it.
const UNWRITTEN: u64 = u64::MAX;

/// The group and the type of a query pool.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct QueryKind {
    pub(crate) group: Raw,
    pub(crate) pool_type: u32,
}

/// A query pool, whose queries are made as they are first needed. Dropped only when idle.
pub(crate) struct QueryBlock {
    pub(super) kind: QueryKind,
    pool: Raw,
    queries: Vec<Raw>,
    used: usize,
    gpu: Arc<Gpu>,
    /// No streamer may open while a pool exists.
    _activation: Arc<Activation>,
}

impl QueryBlock {
    pub(super) fn new(
        gpu: &Arc<Gpu>,
        kind: QueryKind,
        activation: Arc<Activation>,
    ) -> Result<Self, Error> {
        let desc = zet_metric_query_pool_desc_t {
            stype: ZET_STRUCTURE_TYPE_METRIC_QUERY_POOL_DESC,
            pNext: Raw::NULL,
            r#type: kind.pool_type,
            count: QUERIES,
        };
        let (mut pool, gpu) = (Raw::NULL, gpu.clone());
        // SAFETY: the group is an event-based one of this device.
        availability::check_access(unsafe {
            gpu.api.zetMetricQueryPoolCreate(gpu.context, gpu.device, kind.group, &desc, &mut pool)
        })?;
        Ok(Self { kind, pool, queries: Vec::new(), used: 0, gpu, _activation: activation })
    }

    fn next(&mut self) -> Result<Raw, Error> {
        if self.used == self.queries.len() {
            let index = self.used as u32;
            // SAFETY: the caller has checked that the pool has this index, which no query has yet.
            let new =
                create(|to| unsafe { self.gpu.api.zetMetricQueryCreate(self.pool, index, to) });
            self.queries.push(new?);
        }
        self.used += 1;
        Ok(self.queries[self.used - 1])
    }

    /// Readies an idle block for another list.
    pub(super) fn reset(&mut self) -> Result<(), Error> {
        let used = &self.queries[..std::mem::take(&mut self.used)];
        // SAFETY: the device is done with the queries.
        used.iter()
            .try_for_each(|&query| unsafe { self.gpu.api.zetMetricQueryReset(query) }.check())
    }
}

impl Drop for QueryBlock {
    fn drop(&mut self) {
        // SAFETY: the device is done with the queries, and they go before their pool.
        unsafe {
            self.queries.iter().for_each(|&query| self.gpu.api.zetMetricQueryDestroy(query).log());
            self.gpu.api.zetMetricQueryPoolDestroy(self.pool).log();
        }
    }
}

/// Host memory that the device writes timestamps to. Dropped only when idle.
pub(crate) struct TimestampBlock {
    memory: Raw,
    gpu: Arc<Gpu>,
}

impl TimestampBlock {
    pub(super) fn new(gpu: &Arc<Gpu>) -> Result<Self, Error> {
        let stype = ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC;
        let desc = ze_host_mem_alloc_desc_t { stype, ..Default::default() };
        let size = size_of::<[u64; TIMESTAMPS]>();
        // SAFETY: the context is alive.
        let memory =
            create(|to| unsafe { gpu.api.zeMemAllocHost(gpu.context, &desc, size, 64, to) });
        Ok(Self { memory: memory?, gpu: gpu.clone() })
    }

    fn slot(&self, index: usize) -> *mut u64 {
        self.memory.0.cast::<u64>().wrapping_add(index % TIMESTAMPS)
    }
}

impl Drop for TimestampBlock {
    fn drop(&mut self) {
        // SAFETY: the device is done with the memory, which is this context's.
        unsafe { self.gpu.api.zeMemFree(self.gpu.context, self.memory) }.log();
    }
}

/// The blocks of one list.
#[derive(Default)]
pub(crate) struct Slots {
    pub(super) query_blocks: Vec<QueryBlock>,
    pub(super) timestamp_blocks: Vec<TimestampBlock>,
    pub(crate) timestamps: usize,
}

impl Slots {
    pub(crate) fn is_empty(&self) -> bool {
        !self.has_queries() && self.timestamps == 0
    }

    pub(crate) fn has_queries(&self) -> bool {
        !self.query_blocks.is_empty()
    }

    /// A query that nothing has used since it was made or reset.
    pub(crate) fn query(
        &mut self,
        allocator: &QueryAllocator,
        kind: QueryKind,
    ) -> Result<Raw, Error> {
        let latest = self.query_blocks.iter_mut().rfind(|block| block.kind == kind);
        if let Some(block) = latest.filter(|block| block.used < QUERIES as usize) {
            return block.next();
        }
        self.query_blocks.push_mut(allocator.query_block(kind)?).next()
    }

    /// The number and address of a timestamp that reads as unwritten.
    pub(crate) fn timestamp(
        &mut self,
        allocator: &QueryAllocator,
    ) -> Result<(u32, *mut u64), Error> {
        let index = self.timestamps;
        if index == self.timestamp_blocks.len() * TIMESTAMPS {
            self.timestamp_blocks.push(allocator.timestamp_block()?);
        }
        let slot = self.timestamp_blocks[index / TIMESTAMPS].slot(index);
        // SAFETY: the slot lies in the block, and no command has been told of it yet.
        unsafe { slot.write_volatile(UNWRITTEN) };
        self.timestamps += 1;
        Ok((index as u32, slot))
    }

    /// Every timestamp of a list that has finished.
    pub(super) fn read_timestamps(&self) -> Vec<Option<u64>> {
        let slots = (0..self.timestamps).map(|at| self.timestamp_blocks[at / TIMESTAMPS].slot(at));
        // SAFETY: each slot lies in its block and was initialised, and the device is done with it.
        let ticks = slots.map(|slot| unsafe { slot.read_volatile() });
        ticks.map(|ticks| (ticks != UNWRITTEN).then_some(ticks)).collect()
    }
}
