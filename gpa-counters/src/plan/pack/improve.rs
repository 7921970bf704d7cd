//! Takes one pass away, and finds room for its items by emptying and refilling a few passes at a
//! time. The price of leaving an item out rises each time, so that the search does not loop.

use super::{
    model::Model,
    packing::{Assignment, Packing},
};

pub(super) struct Search<'a> {
    model: &'a Model,
    /// Per item, what leaving it out costs.
    prices: Vec<u64>,
    random: Random,
}

impl<'a> Search<'a> {
    pub(super) fn new(model: &'a Model) -> Self {
        let prices = model.items.iter().map(|item| item.weight + 1).collect();
        Self { model, prices, random: Random(0) }
    }

    /// Stops at `goal` passes, or after `steps`.
    pub(super) fn run(
        &mut self,
        mut best: Assignment,
        goal: usize,
        mut steps: usize,
    ) -> Assignment {
        while best.len() > goal.max(1) && steps > 0 {
            let mut packing = Packing::of(self.model, &best);
            let lightest = (0..best.len()).min_by_key(|&pass| packing.passes[pass].weight);
            let mut outside = packing.passes.swap_remove(lightest.unwrap_or(0)).items;
            while !outside.is_empty() && packing.steps < steps {
                self.refill(&mut packing, &mut outside);
            }
            steps = steps.saturating_sub(packing.steps);
            if outside.is_empty() {
                best = packing.assignment();
            }
        }
        best
    }

    fn refill(&mut self, packing: &mut Packing, outside: &mut Vec<usize>) {
        let taken = self.take_out(packing);
        let mut waiting: Vec<usize> = taken.iter().map(|&(_, item)| item).collect();
        waiting.extend(outside.iter());
        // The most expensive or the heaviest first, roughly. Ties go by item, so that no sort can
        // differ.
        let by_price = self.random.below(2) == 0;
        waiting.sort_by_cached_key(|&item| {
            let rank = if by_price { self.prices[item] } else { self.model.items[item].weight };
            (std::cmp::Reverse(rank.saturating_mul(8 + self.random.below(24) as u64)), item)
        });

        let allowed: u64 = outside.iter().map(|&item| self.prices[item]).sum();
        let (mut placed, mut left, mut price) = (Vec::new(), Vec::new(), 0);
        for item in waiting {
            match packing.best_pass(item, || self.random.below(32) == 0) {
                Some(pass) => {
                    packing.add(pass, item);
                    placed.push((pass, item));
                }
                None => {
                    left.push(item);
                    price += self.prices[item];
                    if price > allowed {
                        break;
                    }
                }
            }
        }
        if price <= allowed {
            *outside = left;
        } else {
            placed.into_iter().for_each(|(pass, item)| packing.remove(pass, item));
            taken.into_iter().for_each(|(pass, item)| packing.add(pass, item));
        }
        for &item in outside.iter() {
            self.prices[item] += self.model.items[item].weight / 16 + 16;
        }
    }

    /// Empties two to four passes: items that share tokens can only move together.
    fn take_out(&mut self, packing: &mut Packing) -> Vec<(usize, usize)> {
        let mut taken = Vec::new();
        for _ in 0..2 + self.random.below(3) {
            let pass = self.random.below(packing.passes.len());
            while let Some(&item) = packing.passes[pass].items.last() {
                packing.remove(pass, item);
                taken.push((pass, item));
            }
        }
        taken
    }
}

/// SplitMix64. A crate's generator may change between its versions, and plans with it.
struct Random(u64);

impl Random {
    fn below(&mut self, end: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
        (((mixed >> 32) * end as u64) >> 32) as usize
    }
}
