//! Packs parts into passes under slots, modes, selector pools and the size limit.
//!
//! This is bin packing in which items overlap. A greedy packing is improved until it meets a lower
//! bound, which most requests do at once; a short exhaustive search settles most of the others.

mod bound;
mod capacity;
mod exact;
mod improve;
mod model;
mod packing;

use model::Model;
use packing::Packing;

use super::{Bin, Part, Solution};
use crate::{Catalog, Error};

/// Effort, in tests of whether an item fits a pass (some tens of nanoseconds each): a quick try, then a long one.
const QUICK_STEPS: usize = 30_000;
const EXACT_STEPS: usize = 400_000;
const LONG_STEPS: usize = 2_000_000;

pub(super) fn solve(
    catalog: &Catalog,
    parts: &[&Part],
    size: Option<u32>,
) -> Result<Solution, Error> {
    let model = Model::new(catalog, parts, size);
    let mut best = Packing::greedy(&model)?;
    let mut bound = bound::lower(&model, best.len());
    let mut search = improve::Search::new(&model);
    best = search.run(best, bound.passes, QUICK_STEPS);
    while best.len() > bound.passes {
        match exact::search(&model, best.len() - 1, EXACT_STEPS) {
            exact::Outcome::Found(packing) => best = packing,
            exact::Outcome::Impossible => bound = bound.exhausted(best.len()),
            exact::Outcome::Unknown => break,
        }
    }
    best = search.run(best, bound.passes, LONG_STEPS);

    let bin = |items: &Vec<usize>| Bin {
        parts: items.iter().flat_map(|&item| &model.items[item].parts).copied().collect(),
        ..Bin::default()
    };
    let reason = bound.explain(catalog, &model);
    Ok(Solution { bins: best.iter().map(bin).collect(), bound: (bound.passes, reason) })
}
