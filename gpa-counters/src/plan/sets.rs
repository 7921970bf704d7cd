//! Passes where a device measures one fixed set for each domain.

use std::collections::{BTreeMap, BTreeSet};

use super::{Bin, Part, Solution, check_passes, check_steps, pack, set_cover, union};
use crate::{Catalog, Error, RawId, limits};

/// Choosing among domains is a hard problem, though no real catalog makes it so.
const CHOICE_TRIES: usize = 10_000;

pub(super) fn measures(catalog: &Catalog, sets: &[u32], raw: RawId) -> bool {
    sets.iter().any(|set| catalog.raw(raw).needs.sets.binary_search(set).is_ok())
}

fn domain(catalog: &Catalog, set: u32) -> u32 {
    catalog.entries().sets[set as usize].domain
}

/// Adds sets of other domains to `given` until they measure all of `raw`. Counts its `steps`.
pub(super) fn choose(
    catalog: &Catalog,
    given: &[u32],
    raw: &[RawId],
    steps: &mut usize,
) -> Option<Vec<u32>> {
    let mut choice = Choice { catalog, sets: given.to_vec(), tries: 0, steps };
    choice.extend(raw, 0).then_some(choice.sets)
}

struct Choice<'a> {
    catalog: &'a Catalog,
    sets: Vec<u32>,
    tries: usize,
    steps: &'a mut usize,
}

impl Choice<'_> {
    fn extend(&mut self, raw: &[RawId], depth: usize) -> bool {
        let catalog = self.catalog;
        let open = raw.iter().position(|&raw| !measures(catalog, &self.sets, raw));
        *self.steps += (open.unwrap_or(raw.len()) + 1) * (self.sets.len() + 1);
        let Some(open) = open else { return true };
        for &set in &catalog.raw(raw[open]).needs.sets {
            if self.tries == CHOICE_TRIES || depth == limits::DEPTH {
                return false;
            }
            self.tries += 1;
            *self.steps += self.sets.len();
            if self.sets.iter().all(|&other| domain(catalog, other) != domain(catalog, set)) {
                self.sets.push(set);
                if self.extend(&raw[open + 1..], depth + 1) {
                    return true;
                }
                self.sets.pop();
            }
        }
        false
    }
}

pub(super) fn solve(
    catalog: &Catalog,
    parts: &[&Part],
    size: Option<u32>,
) -> Result<Solution, Error> {
    let needs: BTreeSet<Vec<u32>> = parts.iter().flat_map(|part| needs(catalog, part)).collect();
    let domains: Vec<u32> = catalog.entries().sets.iter().map(|set| set.domain).collect();
    let cover = set_cover::solve(&needs, &domains);
    let sets = cover.lower_bound;
    let mut bound = (sets, format!("it takes {sets} of a domain's sets, and a pass has one"));
    let mut bins = fill(catalog, parts, cover.sets)?;

    let needs = |raw: &RawId| &catalog.raw(*raw).needs;
    let has_rules = |raw: &RawId| needs(raw).block.is_some() || !needs(raw).modes.is_empty();
    if size.is_some() || parts.iter().copied().flatten().any(has_rules) {
        bins = split_further(catalog, parts, size, bins)?;
        bound = std::cmp::max_by_key(pack::solve(catalog, parts, size)?.bound, bound, |b| b.0);
    }
    for bin in &mut bins {
        let raw = union(bin.parts.iter().map(|&part| parts[part]));
        drop_idle_sets(catalog, &mut bin.sets, &raw);
    }
    Ok(Solution { bins, bound })
}

/// Lists of sets, from each of which any plan that measures `part` takes one.
fn needs(catalog: &Catalog, part: &Part) -> Vec<Vec<u32>> {
    let sets = || part.iter().map(|&raw| &catalog.raw(raw).needs.sets);
    let domains: BTreeSet<u32> = sets().flatten().map(|&set| domain(catalog, set)).collect();
    if domains.len() > 1 {
        return sets().cloned().collect();
    }
    let holds_all = |set: &u32| sets().all(|sets| sets.binary_search(set).is_ok());
    vec![sets().take(1).flatten().copied().filter(holds_all).collect()]
}

/// Assigns the sets to passes, and gives each part to the first pass that measures it.
fn fill(catalog: &Catalog, parts: &[&Part], mut sets: Vec<u32>) -> Result<Vec<Bin>, Error> {
    let (mut bins, mut assigned) = (Vec::<Bin>::new(), BTreeMap::new());
    let (mut bin_of, mut steps) = (BTreeMap::new(), 0);
    sets.sort_unstable();
    for set in sets {
        let bin: &mut usize = assigned.entry(domain(catalog, set)).or_default();
        check_passes(*bin + 1)?;
        bins.resize_with(bins.len().max(*bin + 1), Bin::default);
        bins[*bin].sets.push(set);
        bin_of.insert(set, *bin);
        *bin += 1;
    }
    for (index, part) in parts.iter().enumerate() {
        let likely = catalog.raw(part[0]).needs.sets.iter().filter_map(|set| bin_of.get(set));
        let holds = |bin: &usize| part.iter().all(|&raw| measures(catalog, &bins[*bin].sets, raw));
        if let Some(bin) = likely.copied().find(holds) {
            bins[bin].parts.push(index);
            continue;
        }
        // A part across domains, whose sets were assigned to different passes.
        let mut given =
            bins.iter().map(|bin| bin.sets.as_slice()).chain(std::iter::once(&[][..])).enumerate();
        let grown =
            given.find_map(|(bin, sets)| Some((bin, choose(catalog, sets, part, &mut steps)?)));
        // Cutting the part has shown that it fits an empty pass, unless the tries ran out.
        let too_hard =
            Error::TooLarge { what: "tries to choose a pass's sets", limit: CHOICE_TRIES };
        let (bin, sets) = grown.ok_or(too_hard)?;
        check_steps(steps)?;
        check_passes(bin + 1)?;
        bins.resize_with(bins.len().max(bin + 1), Bin::default);
        bins[bin].sets = sets;
        bins[bin].parts.push(index);
    }
    bins.retain(|bin| !bin.parts.is_empty());
    Ok(bins)
}

/// Applies slots, modes and the size limit, for a catalog that has them beside its sets.
fn split_further(
    catalog: &Catalog,
    parts: &[&Part],
    size: Option<u32>,
    covers: Vec<Bin>,
) -> Result<Vec<Bin>, Error> {
    let mut bins = Vec::new();
    for cover in covers {
        let members: Vec<&Part> = cover.parts.iter().map(|&part| parts[part]).collect();
        for bin in pack::solve(catalog, &members, size)?.bins {
            let parts = bin.parts.iter().map(|&member| cover.parts[member]).collect();
            bins.push(Bin { parts, sets: cover.sets.clone(), group: None });
        }
        check_passes(bins.len())?;
    }
    Ok(bins)
}

/// Keeps, for each raw counter, one set that measures it.
fn drop_idle_sets(catalog: &Catalog, sets: &mut Vec<u32>, raw: &[RawId]) {
    let active: BTreeSet<u32> = sets.drain(..).collect();
    let mut choices: Vec<Vec<u32>> = (raw.iter().map(|&raw| &catalog.raw(raw).needs.sets))
        .map(|sets| sets.iter().copied().filter(|set| active.contains(set)).collect())
        .collect();
    choices.sort_by_key(Vec::len);
    let mut kept = BTreeSet::<u32>::new();
    for choice in choices {
        if !choice.iter().any(|set| kept.contains(set)) {
            kept.extend(choice.first());
        }
    }
    sets.extend(kept);
}
