//! Query pools, and the parts of them that lists borrow.

mod lane;
mod only_pool;
mod shelf;
mod staging;

use ash::vk;
pub(crate) use lane::{Lane, Slots};
pub(crate) use only_pool::Demands;
pub(crate) use shelf::{PoolKind, Shelf};
pub(crate) use staging::{Arena, SpareBuffers, Staged};

/// Consecutive queries of one pool.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Queries {
    pub(crate) pool: vk::QueryPool,
    pub(crate) first: u32,
    pub(crate) count: u32,
}

/// Where consecutive queries go in the words that a list is read into.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Transfer {
    pub(crate) queries: Queries,
    pub(crate) first_word: usize,
    /// Words per query.
    pub(crate) stride: usize,
}

/// Every query but a performance query is read as 64-bit values and then its availability.
pub(crate) const RESULT_FLAGS: vk::QueryResultFlags = vk::QueryResultFlags::from_raw(
    vk::QueryResultFlags::TYPE_64.as_raw() | vk::QueryResultFlags::WITH_AVAILABILITY.as_raw(),
);
