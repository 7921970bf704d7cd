//! The slots, modes and selectors that some raw counters take together.

use std::collections::{BTreeMap, BTreeSet};

use crate::{Catalog, catalog::Needs};

#[derive(Clone, Default)]
pub(super) struct Load {
    slots: BTreeMap<u32, u32>,
    modes: BTreeMap<u32, u32>,
    selectors: BTreeSet<u32>,
    pools: BTreeMap<u32, u32>,
}

impl Load {
    pub(super) fn has_slot(&self, catalog: &Catalog, block: u32) -> bool {
        *self.slots.get(&block).unwrap_or(&0) < catalog.entries().blocks[block as usize].slots
    }

    /// Whether one more raw counter fits.
    pub(super) fn admits(&self, catalog: &Catalog, needs: &Needs) -> bool {
        let agrees = |(key, value): &(u32, u32)| self.modes.get(key).is_none_or(|own| own == value);
        let selects = |(pool, selector): (u32, u32)| {
            self.selectors.contains(&selector)
                || *self.pools.get(&pool).unwrap_or(&0) < catalog.entries().pool(pool).2
        };
        needs.block.is_none_or(|block| self.has_slot(catalog, block))
            && needs.modes.iter().all(agrees)
            && needs.selectors().all(selects)
    }

    pub(super) fn add(&mut self, needs: &Needs) {
        if let Some(block) = needs.block {
            *self.slots.entry(block).or_default() += 1;
        }
        self.modes.extend(needs.modes.iter().copied());
        for (pool, selector) in needs.selectors() {
            *self.pools.entry(pool).or_default() += u32::from(self.selectors.insert(selector));
        }
    }
}
