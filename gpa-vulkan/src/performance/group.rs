//! Queries that the passes of a group share, on one queue family.

use std::{collections::HashMap, sync::Arc};

use gpa_core::{Error, backend::SegmentKey};

use crate::queries::{Lane, Queries, Shelf, Slots};

/// A bit for each must fit [`Shared::passes`].
pub(crate) const MAX_GROUP_PASSES: u32 = 64;

struct Shared {
    queries: Queries,
    /// The passes in which it was submitted since its last reset.
    passes: u64,
}

/// A query is known by its slot.
pub(crate) struct GroupQueries {
    slot_of: HashMap<(SegmentKey, u32), u32>,
    shared: HashMap<u32, Shared>,
    slots: Slots,
    lane: Lane,
    all_passes: u64,
}

impl GroupQueries {
    pub(crate) fn new(shelf: Arc<Shelf>, passes: u32) -> Self {
        Self {
            slot_of: HashMap::new(),
            shared: HashMap::new(),
            slots: Slots::default(),
            lane: Lane::new(shelf),
            all_passes: u64::MAX >> (64 - passes.clamp(1, MAX_GROUP_PASSES)),
        }
    }

    /// The segment's slot and queries, or `None` if the only pool is full.
    pub(crate) fn get(
        &mut self,
        key: SegmentKey,
        views: u32,
    ) -> Result<Option<(u32, Queries)>, Error> {
        if let Some(&slot) = self.slot_of.get(&(key, views)) {
            return Ok(self.shared.get(&slot).map(|shared| (slot, shared.queries)));
        }
        let slot = self.slots.take(views);
        if !self.lane.reserve(slot).map_err(|error| *error)? {
            return Ok(None);
        }
        let queries = self.lane.place(slot, views);
        self.slot_of.insert((key, views), slot);
        self.shared.insert(slot, Shared { queries, passes: 0 });
        Ok(Some((slot, queries)))
    }

    /// The queries to reset before `slot` runs in `pass`. One reset clears every pass, so there is
    /// none unless the slot is fresh or comes round to a pass again.
    pub(crate) fn due_reset(&self, slot: u32, pass: u32) -> Option<Queries> {
        let shared = self.shared.get(&slot)?;
        (shared.passes == 0 || shared.passes >> pass & 1 == 1).then_some(shared.queries)
    }

    pub(crate) fn queries(&self, slot: u32) -> Option<Queries> {
        Some(self.shared.get(&slot)?.queries)
    }

    pub(crate) fn submitted(&mut self, slot: u32, pass: u32) {
        if let Some(shared) = self.shared.get_mut(&slot) {
            shared.passes =
                if shared.passes >> pass & 1 == 1 { 0 } else { shared.passes } | 1 << pass;
        }
    }

    /// The slot's queries, if they have run in every pass, before which they may not be read.
    pub(crate) fn complete(&self, slot: u32) -> Option<Queries> {
        let shared = self.shared.get(&slot)?;
        (shared.passes == self.all_passes).then_some(shared.queries)
    }
}
