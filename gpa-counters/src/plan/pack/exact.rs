//! Tries every way to fill a number of passes, the item with the fewest choices first.

use super::{
    capacity::CapacityCheck,
    model::Model,
    packing::{Assignment, Packing},
};

/// Passes are bits of a `u64`.
const MOST_PASSES: usize = 63;
/// Only the heaviest items are placed. If they do not fit, neither does the whole.
const MOST_ITEMS: usize = 256;

pub(super) enum Outcome {
    Found(Assignment),
    Impossible,
    Unknown,
}

pub(super) fn search(model: &Model, passes: usize, steps: usize) -> Outcome {
    if passes > MOST_PASSES {
        return Outcome::Unknown;
    }
    let items = model.items.len().min(MOST_ITEMS);
    let mut search = Search {
        model,
        packing: Packing::empty(model, passes),
        capacity: CapacityCheck::new(model),
        steps,
        failures: vec![1; items],
    };
    let open: Vec<_> = (0..items).map(|item| (item, (1 << passes) - 1)).collect();
    match search.place(&open, 0) {
        Outcome::Found(_) if items < model.items.len() => Outcome::Unknown,
        outcome => outcome,
    }
}

struct Search<'a> {
    model: &'a Model,
    packing: Packing<'a>,
    capacity: CapacityCheck<'a>,
    steps: usize,
    /// Per item, how often it was left with no pass. Trying such items early finds the conflict.
    failures: Vec<u32>,
}

impl Search<'_> {
    /// `open` holds the unplaced items with the passes that each fits. `used` passes are not empty.
    fn place(&mut self, open: &[(usize, u64)], used: usize) -> Outcome {
        // Empty passes are all alike, so only the first is a choice.
        let choices = |passes: u64| passes & (u64::MAX >> (63 - used));
        let urgency = |&&(item, passes): &&(usize, u64)| {
            (choices(passes).count_ones() << 20) / self.failures[item]
        };
        let Some(&(item, passes)) = open.iter().min_by_key(urgency) else {
            return Outcome::Found(self.packing.assignment());
        };
        if !self.capacity.suffices(&mut self.packing, open) {
            return Outcome::Impossible;
        }
        let mut order: Vec<_> = (0..=used)
            .filter(|pass| choices(passes) >> pass & 1 == 1)
            .map(|pass| (self.packing.cost(pass, item), pass))
            .collect();
        order.sort_unstable();
        // Where it costs nothing, no other pass can be better.
        if matches!(order.first(), Some((Some(0), _))) {
            order.truncate(1);
        }
        for (tried, &(_, pass)) in order.iter().enumerate() {
            if order[..tried].iter().any(|&(_, other)| self.are_alike(pass, other, open)) {
                continue;
            }
            if self.packing.steps > self.steps {
                return Outcome::Unknown;
            }
            self.packing.add(pass, item);
            if let Some(rest) = self.narrow(open, item, pass) {
                match self.place(&rest, used.max(pass + 1)) {
                    Outcome::Impossible => {}
                    settled => return settled,
                }
            }
            self.packing.remove(pass, item);
        }
        Outcome::Impossible
    }

    /// Whether the open items cannot tell two passes apart.
    fn are_alike(&self, a: usize, b: usize, open: &[(usize, u64)]) -> bool {
        let (a, b) = (&self.packing.passes[a], &self.packing.passes[b]);
        let mut tokens = open.iter().flat_map(|&(item, _)| &self.model.items[item].tokens);
        a.free == b.free && tokens.all(|&token| a.holds(token) == b.holds(token))
    }

    /// The other items' choices once `placed` is in `pass`, unless one has none left.
    fn narrow(
        &mut self,
        open: &[(usize, u64)],
        placed: usize,
        pass: usize,
    ) -> Option<Vec<(usize, u64)>> {
        let mut rest = Vec::with_capacity(open.len());
        self.packing.steps += open.len() / 2;
        for &(item, mut passes) in open.iter().filter(|&&(item, _)| item != placed) {
            if passes >> pass & 1 == 1 && self.packing.cost(pass, item).is_none() {
                passes &= !(1 << pass);
            }
            if passes == 0 {
                self.failures[item] += 1;
                return None;
            }
            rest.push((item, passes));
        }
        Some(rest)
    }
}
