//! Whether the scarcest resource can still suffice, given which passes each item fits.

use super::{
    model::{Limit, Model},
    packing::Packing,
};

pub(super) struct CapacityCheck<'a> {
    model: &'a Model,
    resource: Option<usize>,
    /// Per token, its cost in that resource.
    amounts: Vec<u32>,
    /// Per token, the passes among which a copy of it is already counted.
    counted: Vec<u64>,
    /// An amount that must go into one of some passes.
    demands: Vec<(u64, u32)>,
}

impl<'a> CapacityCheck<'a> {
    pub(super) fn new(model: &'a Model) -> Self {
        let mut totals = vec![0_u64; model.resources.len()];
        for &(resource, amount) in model.tokens.iter().flat_map(|token| &token.costs) {
            totals[resource] += u64::from(amount);
        }
        let resource = (0..totals.len())
            .filter(|&resource| !matches!(model.resources[resource].limit, Limit::Mode(_)))
            .max_by_key(|&at| (totals[at] << 16) / u64::from(model.resources[at].capacity));
        let amounts = model.tokens.iter().map(|token| {
            token.costs.iter().find(|cost| Some(cost.0) == resource).map_or(0, |cost| cost.1)
        });
        let counted = vec![0; model.tokens.len()];
        Self { model, resource, amounts: amounts.collect(), counted, demands: Vec::new() }
    }

    /// `open` holds the unplaced items, each with the passes that it fits as bits.
    pub(super) fn suffices(&mut self, packing: &mut Packing, open: &[(usize, u64)]) -> bool {
        let Some(resource) = self.resource else { return true };
        self.count_demands(packing, open);
        let usable: Vec<u32> = (0..packing.passes.len())
            .map(|pass| self.usable(pass, packing.passes[pass].free[resource]))
            .collect();
        let mut groups: Vec<u64> = self.demands.iter().map(|demand| demand.0).collect();
        groups.push(u64::MAX >> (64 - usable.len()));
        groups.sort_unstable();
        groups.dedup();
        packing.steps += self.demands.len() * (usable.len() + groups.len()) / 16;
        groups.into_iter().rev().all(|group| {
            let confined = self.demands.iter().filter(|(passes, _)| passes & !group == 0);
            confined.map(|demand| demand.1).sum::<u32>() <= bits(group).map(|at| usable[at]).sum()
        })
    }

    /// A token is paid again unless one of the item's passes holds it, or may get it for another.
    fn count_demands(&mut self, packing: &mut Packing, open: &[(usize, u64)]) {
        self.demands.clear();
        self.counted.fill(0);
        packing.steps += self.counted.len() / 64;
        for &(item, passes) in open {
            let tokens = &self.model.items[item].tokens;
            packing.steps += tokens.len();
            for &token in tokens.iter().filter(|&&token| self.amounts[token] > 0) {
                let is_held = || bits(passes).any(|pass| packing.passes[pass].holds(token));
                if self.counted[token] & passes == 0 && !is_held() {
                    self.counted[token] |= passes;
                    self.demands.push((passes, self.amounts[token]));
                }
            }
        }
    }

    /// The most of `free` that some of the demands can fill together.
    fn usable(&self, pass: usize, free: u32) -> u32 {
        if free >= u128::BITS {
            return free;
        }
        let reaching = self.demands.iter().filter(|(passes, _)| passes >> pass & 1 == 1);
        let sums = reaching.fold(1_u128, |sums, demand| sums | sums.unbounded_shl(demand.1));
        (sums & (u128::MAX >> (127 - free))).ilog2()
    }
}

fn bits(mut set: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (set != 0).then(|| set.trailing_zeros() as usize)?;
        set &= set - 1;
        Some(lowest)
    })
}
