//! Splits a request into the fewest passes.
//!
//! Each counter is cut into *parts* that must stay whole. Parts of different classes (source,
//! family, scheduled by the driver or not) never share a pass, so each class is solved alone: by
//! asking the driver, by covering with sets, or by packing into slots. Nothing depends on the order
//! of the request, on a clock or on the order of a hash map.

mod driver;
mod load;
mod pack;
mod parts;
mod result;
mod set_cover;
mod sets;

use std::collections::{BTreeMap, BTreeSet};

pub use driver::DriverPasses;
pub use result::{Bound, PassGroup, Plan, PlannedPass, Read};

use crate::{Catalog, CounterId, Error, RawId, catalog::Class, limits};

/// Raw counters that one pass must hold together, ascending.
type Part = Vec<RawId>;

/// The passes of one class.
struct Solution {
    bins: Vec<Bin>,
    /// A number of passes that is certainly needed, and why.
    bound: (usize, String),
}

/// One pass, or one group of them.
#[derive(Default)]
struct Bin {
    /// Positions in the list of parts that was solved.
    parts: Vec<usize>,
    sets: Vec<u32>,
    group: Option<u32>,
}

fn check_passes(passes: usize) -> Result<(), Error> {
    Error::check_size(passes, limits::PASSES, "passes in a plan")
}

/// For the work that every plan needs. The searches for a better one have their own limits.
fn check_steps(steps: usize) -> Result<(), Error> {
    Error::check_size(steps, limits::PLAN_STEPS, "steps to find a first plan")
}

impl Catalog {
    /// Splits a request into as few passes as a bounded search finds.
    ///
    /// The same counters give the same plan, in any order and on any machine.
    pub fn plan(&self, request: &[CounterId]) -> Result<Plan, Error> {
        self.plan_nested(request, 1)
    }

    /// As [`plan`](Self::plan), for samples that nest `depth` deep. That takes more passes only of
    /// a driver that [replays each level](DriverPasses::replays_each_level).
    pub fn plan_nested(&self, request: &[CounterId], depth: u32) -> Result<Plan, Error> {
        if let Some(narrowed) = self.narrowed_for(request) {
            return narrowed.plan_nested(request, depth);
        }
        let request: BTreeSet<CounterId> = request.iter().copied().collect();
        let measurable = || request.iter().copied().filter(|&id| self.unavailable(id).is_none());
        let mut steps = 0;
        let mut driver_cache = driver::DriverCache::new(self, depth);
        let mut classes: BTreeMap<Class, BTreeMap<Part, Vec<CounterId>>> = BTreeMap::new();
        for id in measurable() {
            for part in parts::split(self, id, &mut driver_cache, &mut steps)? {
                let class = self.raw(part[0]).needs.class;
                classes.entry(class).or_default().entry(part).or_default().push(id);
            }
        }
        let limited = classes.iter().filter(|(class, _)| !class.driver_scheduled);
        let largest = limited.flat_map(|(_, parts)| parts.keys()).map(Vec::len).max().unwrap_or(0);
        let size = self.entries().max_per_pass.map(|size| size.max(largest as u32));

        let mut plan = Plan::default();
        let mut placements: BTreeMap<CounterId, Vec<(&Part, usize)>> = BTreeMap::new();
        for (class, owners) in &classes {
            let (parts, owners): (Vec<&Part>, Vec<_>) = owners.iter().unzip();
            let Solution { bins, bound: (passes, reason) } = if class.driver_scheduled {
                driver::solve(&mut driver_cache, &parts)?
            } else if self.raw(parts[0][0]).needs.sets.is_empty() {
                pack::solve(self, &parts, size)?
            } else {
                sets::solve(self, &parts, size)?
            };
            plan.bounds.push(Bound { source: class.source, passes, reason });
            for bin in in_catalog_order(bins) {
                self.add_passes(&mut plan, *class, &bin, &parts)?;
                for &part in &bin.parts {
                    let placement = (parts[part], plan.passes.len() - 1);
                    owners[part]
                        .iter()
                        .for_each(|&id| placements.entry(id).or_default().push(placement));
                }
            }
        }
        for id in measurable() {
            plan.reads.insert(id, self.reads(id, &placements.remove(&id).unwrap_or_default()));
        }
        self.list_skipped(&mut plan, &request);
        Ok(plan)
    }

    /// This catalog without the raw counters of a request that its driver
    /// [cannot measure](DriverPasses::why_unmeasurable), if there are any. Planning narrows by
    /// itself; this tells why a counter has no pass.
    pub fn narrowed_for(&self, request: &[CounterId]) -> Option<Self> {
        let driver = self.entries().driver.as_ref()?;
        let inputs = request.iter().flat_map(|&id| self.counter(id).inputs());
        let asked = inputs.map(|&raw| self.raw(raw));
        let asked =
            asked.filter(|raw| raw.needs.class.driver_scheduled && raw.unavailable().is_none());
        let lacking = asked.filter_map(|raw| Some((raw.id(), driver.why_unmeasurable(raw)?)));
        let lacking: BTreeMap<_, _> = lacking.collect();
        (!lacking.is_empty()).then(|| self.narrowed(|raw| lacking.get(&raw.id()).cloned()))
    }

    fn add_passes(
        &self,
        plan: &mut Plan,
        class: Class,
        bin: &Bin,
        parts: &[&Part],
    ) -> Result<(), Error> {
        let enabled = union(bin.parts.iter().map(|&part| parts[part]));
        let name = |&set: &u32| self.entries().sets[set as usize].name.clone();
        let (first, count) = (plan.passes.len(), bin.group.unwrap_or(1));
        check_passes(first.saturating_add(count as usize))?;
        plan.passes.extend((0..count).map(|index| PlannedPass {
            source: class.source,
            enabled: enabled.clone(),
            skipped: Vec::new(),
            sets: bin.sets.iter().map(name).collect(),
            group: bin.group.map(|count| PassGroup { first, index, count }),
        }));
        Ok(())
    }

    fn reads(&self, id: CounterId, placements: &[(&Part, usize)]) -> Vec<Read> {
        let class = |raw: RawId| self.raw(raw).needs.class;
        let held =
            placements.iter().flat_map(|&(part, pass)| part.iter().map(move |&raw| (raw, pass)));
        let held: BTreeMap<RawId, usize> = held.collect();
        // An absent instance goes with the measured ones.
        let beside: BTreeMap<_, _> =
            placements.iter().rev().map(|placement| (class(placement.0[0]), placement.1)).collect();
        let read = |&raw: &RawId| {
            let pass =
                held.get(&raw).or_else(|| beside.get(&class(raw)).or(beside.values().next()));
            Read { pass: pass.copied().unwrap_or(0), raw }
        };
        self.counter(id).inputs().iter().map(read).collect()
    }

    fn list_skipped(&self, plan: &mut Plan, request: &BTreeSet<CounterId>) {
        let mut first_of_source = BTreeMap::new();
        for (index, pass) in plan.passes.iter().enumerate() {
            first_of_source.entry(pass.source).or_insert(index);
        }
        let unread = request.iter().filter(|id| !plan.reads.contains_key(id));
        let unread = unread.flat_map(|&id| self.counter(id).inputs()).filter_map(|&raw| {
            Some(Read { pass: *first_of_source.get(&self.raw(raw).source())?, raw })
        });
        let mut skipped = BTreeMap::new();
        for Read { pass, raw } in plan.reads.values().flatten().copied().chain(unread) {
            if let Some(missing) = self.raw(raw).unavailable() {
                let group = plan.passes[pass].group;
                let passes = group.map_or(pass..pass + 1, |g| g.first..g.first + g.count as usize);
                skipped.extend(passes.map(|pass| ((pass, raw), missing)));
            }
        }
        for ((pass, raw), missing) in skipped {
            plan.passes[pass].skipped.push((raw, missing.clone()));
        }
    }
}

/// Parts are sorted, so this puts passes in the order of their first raw counter, groups last.
fn in_catalog_order(mut bins: Vec<Bin>) -> Vec<Bin> {
    bins.sort_by_cached_key(|bin| (bin.group, bin.parts.iter().min().copied()));
    bins
}

fn union<'a>(parts: impl IntoIterator<Item = &'a Part>) -> Part {
    let mut raw: Part = parts.into_iter().flatten().copied().collect();
    raw.sort();
    raw.dedup();
    raw
}
