//! Performance queries on a device that allows one pool in a command buffer and its secondaries.
//!
//! A pool cannot grow under a list, so its size is chosen beforehand: from a guess at first, and
//! then from what lists have needed. A larger pool takes over only while no list that has queries
//! is waiting to be submitted, since any such list may yet share a command buffer with a new one.

use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU32, Ordering::Relaxed},
    },
};

use ash::vk;
use gpa_core::Error;
use parking_lot::Mutex;

use super::shelf::{BLOCK, Block};
use crate::Scope;

/// What a request without a sample count is taken to hold.
const DEFAULT_SAMPLES: u32 = 4096;
/// How many lists the guess allows to leave a block part used.
const DEFAULT_LISTS: u32 = 128;
/// Room for work that varies, in a pool that is sized from earlier lists.
const SMALLEST_POOL: u32 = 1024;
const LARGEST_POOL: u32 = 1 << 25;

/// What the hardware passes of a session have needed.
pub(crate) struct Demands {
    samples: Option<u32>,
    by_family_and_scope: Mutex<HashMap<(u32, usize), Arc<Demand>>>,
}

impl Demands {
    pub(crate) fn new(samples: Option<u32>) -> Self {
        Self { samples, by_family_and_scope: Mutex::default() }
    }

    /// Passes of one scope split the same work into the same queries. Without a scope, as for a
    /// pass group, whose queries outlast their submissions, nothing is shared.
    pub(crate) fn of(&self, family: u32, scope: Option<Scope>) -> Arc<Demand> {
        let new = || Arc::new(Demand { samples: self.samples, ..Demand::default() });
        let Some(scope) = scope else { return new() };
        self.by_family_and_scope.lock().entry((family, scope as usize)).or_insert_with(new).clone()
    }
}

#[derive(Default)]
pub(crate) struct Demand {
    /// The request's sample count.
    samples: Option<u32>,
    /// The most queries that lists wanted while any of them was waiting to be submitted.
    most: AtomicU32,
    /// Whether a list has been submitted, before which `most` may be only a beginning.
    is_known: AtomicBool,
}

impl Demand {
    fn first_pool(&self) -> u32 {
        let samples = self.samples.unwrap_or(DEFAULT_SAMPLES).min(LARGEST_POOL / 2);
        // A query for each sample and each gap, and the rest of each list's last block.
        let guess = 2 * samples + (samples + 1).min(DEFAULT_LISTS) * BLOCK;
        if !self.is_known.load(Relaxed) {
            return guess;
        }
        let (most, promised) = (self.most.load(Relaxed), self.samples.map_or(0, |_| 2 * samples));
        (2 * most).max(SMALLEST_POOL).max(promised).min(guess).max(most)
    }
}

/// The pool that lists take their blocks from now.
pub(super) struct OnlyPool {
    demand: Arc<Demand>,
    pool: vk::QueryPool,
    size: u32,
    free: Vec<Block>,
    /// How many lists have asked for a block, and have not been submitted or dropped.
    unsubmitted: u32,
    /// How many queries were lent since there was last no such list.
    lent: u32,
    /// How many queries were refused since a list was last submitted or dropped.
    refused: u32,
}

impl OnlyPool {
    pub(super) fn new(demand: Arc<Demand>) -> Self {
        let (pool, free) = Default::default();
        Self { demand, pool, size: 0, free, unsubmitted: 0, lent: 0, refused: 0 }
    }

    fn room(&self) -> u32 {
        self.free.len() as u32 * BLOCK
    }

    /// Makes the first pool, unless there is one.
    pub(super) fn stock(&mut self, create: impl Create) -> Result<(), Error> {
        if self.size == 0 { self.replace(self.demand.first_pool(), create) } else { Ok(()) }
    }

    fn replace(&mut self, size: u32, create: impl Create) -> Result<(), Error> {
        let size = size.min(LARGEST_POOL).next_multiple_of(BLOCK);
        let pool = create(size)?;
        let blocks = (0..size / BLOCK).rev().map(|index| Block { pool, first: index * BLOCK });
        (self.pool, self.size, self.free) = (pool, size, blocks.collect());
        Ok(())
    }

    /// A block, unless the pool is full. After a list's first request, it must be
    /// [settled](Self::settle), whatever the answer.
    pub(super) fn lend(
        &mut self,
        is_first: bool,
        create: impl Create,
    ) -> Result<Option<Block>, Error> {
        let is_alone = is_first && self.unsubmitted == 0;
        self.unsubmitted += u32::from(is_first);
        self.stock(&create)?;
        if is_alone {
            self.lent = 0;
            let most = self.demand.most.load(Relaxed);
            // Doubling bounds the pools that were replaced, which last as long as the session.
            if self.room() < most && self.size < LARGEST_POOL {
                self.replace(2 * self.size.max(most), create)?;
            }
        }
        let block = self.free.pop();
        match block {
            Some(_) => self.lent = (self.lent + BLOCK).min(self.size - self.room()),
            None => self.refused = (self.refused + 1).min(LARGEST_POOL),
        }
        self.demand.most.fetch_max(self.lent + self.refused, Relaxed);
        Ok(block)
    }

    /// A list that has asked for a block was submitted, or else dropped.
    pub(super) fn settle(&mut self, submitted: bool) {
        (self.unsubmitted, self.refused) = (self.unsubmitted - 1, 0);
        self.demand.is_known.fetch_or(submitted, Relaxed);
    }

    pub(super) fn take_back(&mut self, blocks: impl Iterator<Item = Block>) {
        self.free.extend(blocks.filter(|block| block.pool == self.pool));
    }
}

/// Makes a pool of so many queries.
pub(super) trait Create: Fn(u32) -> Result<vk::QueryPool, Error> {}
impl<F: Fn(u32) -> Result<vk::QueryPool, Error>> Create for F {}
