//! Queries that the passes of a group share, on one queue family.

use std::{collections::HashMap, sync::Arc};

use gpa_core::{Error, backend::SegmentKey};

use crate::{
    queries::{QueryAllocator, QueryBlocks, QueryRange, Slots},
    sources::SharedQueries,
};

/// [`Entry::passes`] has a bit for each.
pub(super) const MAX_GROUP_PASSES: u32 = 64;

/// One segment's queries.
struct Entry {
    queries: QueryRange,
    /// The passes in which they were submitted since their last reset.
    passes: u64,
}

impl Entry {
    fn ran_in(&self, pass: u32) -> bool {
        self.passes >> pass & 1 == 1
    }
}

pub(super) struct GroupQueries {
    /// By segment and number of views.
    slot_of: HashMap<(SegmentKey, u32), u32>,
    by_slot: HashMap<u32, Entry>,
    slots: Slots,
    blocks: QueryBlocks,
    all_passes: u64,
}

impl GroupQueries {
    pub(super) fn new(allocator: &Arc<QueryAllocator>, passes: u32) -> Self {
        Self {
            slot_of: HashMap::new(),
            by_slot: HashMap::new(),
            slots: Slots::default(),
            blocks: QueryBlocks::new(allocator),
            all_passes: u64::MAX >> (64 - passes.clamp(1, MAX_GROUP_PASSES)),
        }
    }

    /// The segment's slot and queries, or `None` if the device's single pool is full.
    pub(super) fn get_or_allocate(
        &mut self,
        key: SegmentKey,
        views: u32,
    ) -> Result<Option<(u32, QueryRange)>, Error> {
        if let Some(&slot) = self.slot_of.get(&(key, views)) {
            return Ok(self.by_slot.get(&slot).map(|entry| (slot, entry.queries)));
        }
        let slot = self.slots.take(views);
        if !self.blocks.reserve(slot).map_err(|error| *error)? {
            return Ok(None);
        }
        let queries = self.blocks.use_slot(slot, views);
        self.slot_of.insert((key, views), slot);
        self.by_slot.insert(slot, Entry { queries, passes: 0 });
        Ok(Some((slot, queries)))
    }

    /// The slot's queries, before they run in `pass`. One reset clears the results of every pass,
    /// so they need one only if they have never run, or have already run in this pass.
    pub(super) fn to_submit(&self, slot: u32, pass: u32) -> Option<SharedQueries> {
        let entry = self.by_slot.get(&slot)?;
        let needs_reset = entry.passes == 0 || entry.ran_in(pass);
        Some(SharedQueries { queries: entry.queries, needs_reset })
    }

    pub(super) fn submitted(&mut self, slot: u32, pass: u32) {
        if let Some(entry) = self.by_slot.get_mut(&slot) {
            entry.passes = if entry.ran_in(pass) { 0 } else { entry.passes } | 1 << pass;
        }
    }

    /// The slot's queries, if they have run in every pass. Until then they must not be read.
    pub(super) fn complete(&self, slot: u32) -> Option<QueryRange> {
        let entry = self.by_slot.get(&slot)?;
        (entry.passes == self.all_passes).then_some(entry.queries)
    }
}
