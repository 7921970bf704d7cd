//! Numbers of passes that no packing can beat, with the argument for each.

use std::collections::BTreeMap;

use super::{
    model::{Limit, Model},
    packing::Packing,
};
use crate::Catalog;

/// Conflicts are found among this many of the heaviest items.
const MOST_ITEMS: usize = 256;
/// Fewer items are looked at where together they need more tokens than this.
const MOST_TOKENS: usize = 8192;
/// How many items are tried as the first of a set that conflict with each other.
const STARTS: usize = 12;

#[derive(Clone)]
pub(super) struct LowerBound {
    pub(super) passes: usize,
    argument: Argument,
}

#[derive(Clone)]
enum Argument {
    Any,
    /// More of one resource is needed than fewer passes have.
    Volume {
        resource: usize,
        total: u32,
    },
    /// No two of `items` fit one pass, and the rest fit beside none of them.
    Apart {
        items: Vec<usize>,
        rest: Box<LowerBound>,
    },
    /// Each value of a mode needs passes of its own.
    Values {
        resource: usize,
        each: Vec<usize>,
    },
    /// The search tried everything with one pass fewer.
    Exhausted(Box<LowerBound>),
}

/// The best bound found. The work stops early at `enough`, the size of a known packing.
pub(super) fn lower(model: &Model, enough: usize) -> LowerBound {
    let mut best = volume(model, &(0..model.items.len()).collect::<Vec<_>>());
    if best.passes >= enough {
        return best;
    }
    let conflicts = Conflicts::new(model);
    let all: Vec<usize> = (0..conflicts.items).collect();
    let modes = model.resources.iter().take_while(|r| matches!(r.limit, Limit::Mode(_))).count();
    for resource in 0..modes.min(STARTS) {
        best = best.or_better(conflicts.by_value(resource));
    }
    for &start in all.iter().step_by(all.len().div_ceil(STARTS)) {
        if best.passes < enough {
            best = best.or_better(conflicts.apart(start, &all));
        }
    }
    best
}

fn volume(model: &Model, items: &[usize]) -> LowerBound {
    let mut tokens: Vec<usize> =
        items.iter().flat_map(|&i| &model.items[i].tokens).copied().collect();
    tokens.sort_unstable();
    tokens.dedup();
    let mut totals = vec![0; model.resources.len()];
    for &(resource, amount) in tokens.iter().flat_map(|&token| &model.tokens[token].costs) {
        totals[resource] += amount;
    }
    let any = LowerBound { passes: items.len().min(1), argument: Argument::Any };
    totals.into_iter().enumerate().fold(any, |best, (resource, total)| {
        let passes = total.div_ceil(model.resources[resource].capacity) as usize;
        best.or_better(LowerBound { passes, argument: Argument::Volume { resource, total } })
    })
}

/// Which pairs of items cannot share a pass.
struct Conflicts<'a> {
    model: &'a Model,
    items: usize,
    pairs: Vec<bool>,
}

impl<'a> Conflicts<'a> {
    fn new(model: &'a Model) -> Self {
        let mut tokens = 0;
        let affordable = model.items.iter().take(MOST_ITEMS).take_while(|item| {
            tokens += item.tokens.len();
            tokens <= MOST_TOKENS
        });
        let items = affordable.count().max(1);
        let (mut pairs, mut packing) = (vec![false; items * items], Packing::empty(model, 1));
        for a in 0..items {
            packing.add(0, a);
            for b in (0..a).filter(|&b| packing.cost(0, b).is_none()) {
                (pairs[a * items + b], pairs[b * items + a]) = (true, true);
            }
            packing.remove(0, a);
        }
        Self { model, items, pairs }
    }

    fn conflicting(&self, item: usize, among: &[usize]) -> impl Iterator<Item = usize> {
        among.iter().copied().filter(move |&other| self.pairs[item * self.items + other])
    }

    /// Grows a set of items that all conflict. Those that conflict with all of it need more passes.
    fn apart(&self, start: usize, among: &[usize]) -> LowerBound {
        let (mut best, mut items, mut rest) = (volume(self.model, &[]), Vec::new(), among.to_vec());
        let mut next = Some(start);
        while let Some(item) = next {
            items.push(item);
            rest = self.conflicting(item, &rest).collect();
            let bound = volume(self.model, &rest);
            let passes = items.len() + bound.passes;
            // A tie goes to the argument without a rest, which is the simpler.
            if passes > best.passes || (passes == best.passes && rest.is_empty()) {
                let argument = Argument::Apart { items: items.clone(), rest: Box::new(bound) };
                best = LowerBound { passes, argument };
            }
            next = rest
                .iter()
                .copied()
                .rev()
                .max_by_key(|&item| self.conflicting(item, &rest).count());
        }
        best
    }

    fn by_value(&self, resource: usize) -> LowerBound {
        let mut groups: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
        for (index, item) in self.model.items.iter().enumerate().take(self.items) {
            let is_value = |token: &&usize| self.model.tokens[**token].costs[0].0 == resource;
            if let Some(&value) = item.tokens.iter().find(is_value) {
                groups.entry(value).or_default().push(index);
            }
        }
        let passes = |group: &Vec<usize>| {
            volume(self.model, group).passes.max(self.apart(group[0], group).passes)
        };
        let each: Vec<usize> = groups.values().map(passes).collect();
        LowerBound { passes: each.iter().sum(), argument: Argument::Values { resource, each } }
    }
}

impl LowerBound {
    fn or_better(self, other: Self) -> Self {
        if other.passes > self.passes { other } else { self }
    }

    pub(super) fn exhausted(self, passes: usize) -> Self {
        Self { passes, argument: Argument::Exhausted(Box::new(self)) }
    }

    pub(super) fn explain(&self, catalog: &Catalog, model: &Model) -> String {
        let name = |resource: usize| name(catalog, model, resource);
        match &self.argument {
            Argument::Any => "they fit one pass".to_owned(),
            Argument::Volume { resource, total } => {
                let things = match model.resources[*resource].limit {
                    Limit::Mode(_) => "values",
                    Limit::Pool(_) => "events",
                    Limit::Size | Limit::Block(_) => "raw counters",
                };
                format!("{total} {things} against {}", name(*resource))
            }
            Argument::Values { resource, each } => {
                let each: Vec<_> = each.iter().map(usize::to_string).collect();
                format!("the values of {} need {} passes", name(*resource), each.join(" + "))
            }
            Argument::Apart { items, rest } => {
                let limits: Vec<_> = separators(model, items).into_iter().map(name).collect();
                let (count, limits) = (items.len(), limits.join(", "));
                let apart = match count {
                    1 => "one counter's part needs a pass".to_owned(),
                    _ => format!("{count} parts of counters need a pass each, because of {limits}"),
                };
                match rest.passes {
                    0 => apart,
                    more => {
                        let why = rest.explain(catalog, model);
                        format!("{apart}; what fits beside none of them needs {more} more: {why}")
                    }
                }
            }
            Argument::Exhausted(below) => {
                let (plain, why) = (below.passes, below.explain(catalog, model));
                format!("{why}. That makes {plain}; a full search shows that whole parts need more")
            }
        }
    }
}

/// The resources that keep these items apart, the one that does so most often first.
fn separators(model: &Model, items: &[usize]) -> Vec<usize> {
    let mut pairs: BTreeMap<usize, usize> = BTreeMap::new();
    let items = &items[..items.len().min(32)];
    for (index, &a) in items.iter().enumerate() {
        for &b in &items[..index] {
            if let Argument::Volume { resource, .. } = volume(model, &[a, b]).argument {
                *pairs.entry(resource).or_default() += 1;
            }
        }
    }
    let mut resources: Vec<usize> = pairs.keys().copied().collect();
    resources.sort_by_key(|resource| std::cmp::Reverse(pairs[resource]));
    resources.truncate(4);
    resources
}

fn name(catalog: &Catalog, model: &Model, resource: usize) -> String {
    let (entries, capacity) = (catalog.entries(), model.resources[resource].capacity);
    match model.resources[resource].limit {
        Limit::Mode(key) => format!("mode `{}` (one value a pass)", catalog.mode_key(key)),
        Limit::Size => format!("the size limit ({capacity} a pass)"),
        Limit::Block(block) => {
            format!("block `{}` ({capacity} a pass)", entries.blocks[block as usize].name)
        }
        Limit::Pool(pool) => {
            let (kind, name, _) = entries.pool(pool);
            format!("{kind} `{name}` ({capacity} a pass)")
        }
    }
}
