//! Checks passes and plans against a catalog's rules, for simulated devices and tests.
//!
//! It works on the entries as they were written, by name, and shares no logic with the planner.
//! It is not for use outside this workspace.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::{BlockDesc, Catalog, CounterId, Plan, PlannedPass, RawDesc, RawId};

/// Says which rule a device would refuse this pass for, if any.
///
/// The size limit depends on the request, so only [`check_plan`] applies it. The passes of a group
/// break no rule by needing several, so neither does this ask the driver.
pub fn check_pass(catalog: &Catalog, raw: &[RawId], sets: &[String]) -> Result<(), String> {
    Checker::new(catalog).pass(raw, sets)
}

/// Says how `plan` fails to measure `request` within the rules, if it does.
pub fn check_plan(catalog: &Catalog, request: &[CounterId], plan: &Plan) -> Result<(), String> {
    let checker = Checker::new(catalog);
    let mut largest_part = 0;
    for &id in request {
        let name = &catalog.counter(id).info().name;
        let largest =
            checker.counter(id, plan).map_err(|why| format!("counter `{name}`: {why}"))?;
        largest_part = largest_part.max(largest);
    }
    let size = catalog.entries().max_per_pass.map(|size| largest_part.max(size as usize));
    let reads = request.iter().filter_map(|&id| plan.reads(id)).flatten();
    let read: BTreeSet<(usize, RawId)> = reads.map(|read| (read.pass, read.raw)).collect();
    for (index, pass) in plan.passes().iter().enumerate() {
        let last = pass.group().map_or(index, |group| group.first + group.count as usize - 1);
        let is_read = pass.enabled().iter().all(|&raw| read.contains(&(last, raw)));
        ensure(is_read, || format!("pass {index} enables something that no counter reads"))?;
        checker.planned(plan, index, pass, size).map_err(|why| format!("pass {index}: {why}"))?;
    }
    ensure(plan.passes().is_sorted_by_key(PlannedPass::source), || "sources out of order".into())?;
    ensure(plan.lower_bound() <= plan.passes().len(), || "the lower bound is too high".into())
}

fn ensure(holds: bool, problem: impl FnOnce() -> String) -> Result<(), String> {
    if holds { Ok(()) } else { Err(problem()) }
}

struct Checker<'a> {
    catalog: &'a Catalog,
    /// Per raw counter.
    blocks: Vec<Option<&'a BlockDesc>>,
    /// Name, domain and members.
    sets: Vec<(&'a str, u32, BTreeSet<RawId>)>,
}

/// What the raw counters seen so far use.
#[derive(Clone, Default)]
struct Tally<'a> {
    slots: HashMap<&'a str, u32>,
    modes: BTreeMap<&'a str, &'a str>,
    events: BTreeMap<(&'a str, &'a str), BTreeSet<Option<u64>>>,
}

impl<'a> Checker<'a> {
    fn new(catalog: &'a Catalog) -> Self {
        let entries = catalog.entries();
        let by_name: HashMap<_, _> = entries.blocks.iter().map(|b| (b.name.as_str(), b)).collect();
        let block = |raw: &RawDesc| {
            let name = raw.block.as_deref()?;
            let any_case = || entries.blocks.iter().find(|block| same(&block.name, name));
            by_name.get(name).copied().or_else(any_case)
        };
        let members = |names: &[String]| names.iter().filter_map(|n| catalog.find_raw(n)).collect();
        let sets = entries.sets.iter().map(|s| (s.name.as_str(), s.domain, members(&s.raw)));
        Self { catalog, blocks: entries.raw.iter().map(block).collect(), sets: sets.collect() }
    }

    fn desc(&self, raw: RawId) -> &'a RawDesc {
        &self.catalog.entries().raw[raw.index()]
    }

    fn may_meet(&self, a: RawId, b: RawId) -> bool {
        let (a, b) = (self.desc(a), self.desc(b));
        (a.source, &a.family, a.driver_scheduled) == (b.source, &b.family, b.driver_scheduled)
    }

    fn is_in_a_set(&self, raw: RawId) -> bool {
        self.sets.iter().any(|(.., members)| members.contains(&raw))
    }

    /// Slots, modes, selector pools and block types. A refusal leaves the tally as it was.
    fn count(&self, tally: &mut Tally<'a>, raw: RawId) -> Result<(), String> {
        let (desc, block) = (self.desc(raw), self.blocks[raw.index()]);
        let inherited = block.into_iter().flat_map(|block| &block.modes);
        let modes =
            || inherited.clone().filter(|m| !desc.modes.contains_key(m.0)).chain(&desc.modes);
        for (key, value) in modes() {
            let agreed = tally.modes.get(key.as_str()).copied().unwrap_or(value);
            ensure(agreed == value, || format!("mode `{key}` is both `{agreed}` and `{value}`"))?;
        }
        if let Some(BlockDesc { name, slots, selector_pool, block_type, .. }) = block {
            let used = tally.slots.entry(name).or_default();
            ensure(*used < *slots, || format!("block `{name}` has only {slots} slots"))?;
            let entries = self.catalog.entries();
            let limits = [
                ("selector pool", selector_pool, &entries.pools),
                ("block type", block_type, &entries.block_types),
            ];
            let limits = limits.map(|(kind, own, all)| {
                let own = own.as_ref()?;
                all.iter().find(|(name, _)| same(own, name)).map(|(name, most)| (kind, name, most))
            });
            for (kind, name, most) in limits.into_iter().flatten() {
                let events = tally.events.entry((kind, name)).or_default();
                let fits = events.contains(&desc.event) || events.len() < *most as usize;
                ensure(fits, || format!("{kind} `{name}` selects only {most} events"))?;
            }
            for (kind, name, _) in limits.into_iter().flatten() {
                tally.events.entry((kind, name)).or_default().insert(desc.event);
            }
            *used += 1;
        }
        tally.modes.extend(modes().map(|(key, value)| (key.as_str(), value.as_str())));
        Ok(())
    }

    fn pass(&self, raw: &[RawId], sets: &[String]) -> Result<(), String> {
        let (mut domains, mut measured) = (BTreeSet::new(), BTreeSet::<RawId>::new());
        for name in sets {
            let set = self.sets.iter().find(|set| set.0 == name);
            let (_, domain, members) = set.ok_or_else(|| format!("there is no set `{name}`"))?;
            ensure(domains.insert(domain), || format!("two sets of domain {domain}"))?;
            measured.extend(members);
        }
        let (mut tally, mut seen) = (Tally::default(), BTreeSet::new());
        for &id in raw {
            ensure(id.index() < self.blocks.len(), || format!("{id:?} is of another catalog"))?;
            let name = &self.desc(id).name;
            ensure(seen.insert(id), || format!("`{name}` is enabled twice"))?;
            let is_available = self.catalog.raw(id).unavailable().is_none();
            ensure(is_available, || format!("the device lacks `{name}`"))?;
            ensure(self.may_meet(raw[0], id), || {
                format!("`{name}` is of another source or family")
            })?;
            let is_measured = measured.contains(&id) || !self.is_in_a_set(id);
            ensure(is_measured, || format!("`{name}` is in none of the pass's sets"))?;
            self.count(&mut tally, id)?;
        }
        Ok(())
    }

    fn driver_passes(&self, raw: &[RawId]) -> Result<u32, String> {
        let sorted: BTreeSet<RawId> = raw.iter().copied().collect();
        let raw: Vec<_> = sorted.iter().map(|&id| self.catalog.raw(id)).collect();
        Ok(self.catalog.entries().driver.as_ref().ok_or("no driver")?.passes(&raw)?.max(1))
    }

    fn planned(
        &self,
        plan: &Plan,
        index: usize,
        pass: &PlannedPass,
        size: Option<usize>,
    ) -> Result<(), String> {
        let enabled = pass.enabled();
        self.pass(enabled, pass.sets())?;
        let first = self.desc(*enabled.first().ok_or("it is empty")?);
        ensure(first.source == pass.source(), || "it has the wrong source".into())?;
        for (raw, missing) in pass.skipped() {
            let is_lacking = self.catalog.raw(*raw).unavailable() == Some(missing);
            ensure(is_lacking, || format!("it skips `{}` wrongly", self.desc(*raw).name))?;
        }
        if !first.driver_scheduled {
            ensure(pass.group().is_none(), || "it is in a group without a driver".into())?;
            return ensure(size.is_none_or(|size| enabled.len() <= size), || "too large".into());
        }
        let needed = self.driver_passes(enabled)?;
        let Some(group) = pass.group() else {
            return ensure(needed == 1, || format!("the driver needs {needed} passes for it"));
        };
        let is_member = |member: u32| {
            plan.passes().get(group.first + member as usize).is_some_and(|other| {
                other.enabled() == enabled && other.group().is_some_and(|g| g.index == member)
            })
        };
        let is_whole = group.first + group.index as usize == index && (0..needed).all(is_member);
        ensure(is_whole && group.count == needed, || {
            "its group is not what the driver needs".into()
        })
    }

    /// Whether one set of each domain can measure all of `raw`, by trying every choice.
    fn sets_can_measure(&self, raw: &[RawId], used: &[u32]) -> bool {
        let Some(needed) = raw.iter().find(|&&raw| self.is_in_a_set(raw)) else { return true };
        self.sets.iter().any(|(_, domain, members)| {
            members.contains(needed) && !used.contains(domain) && {
                let rest: Vec<_> = raw.iter().copied().filter(|r| !members.contains(r)).collect();
                self.sets_can_measure(&rest, &[used, &[*domain]].concat())
            }
        })
    }

    fn parts(&self, inputs: &[RawId]) -> Result<Vec<Vec<RawId>>, String> {
        let mut parts: Vec<(Vec<RawId>, Tally)> = Vec::new();
        'inputs: for &raw in inputs {
            for (part, tally) in parts.iter_mut().filter(|(part, _)| self.may_meet(part[0], raw)) {
                part.push(raw);
                let fits = match self.desc(raw).driver_scheduled {
                    true => self.driver_passes(part)? == 1,
                    false => self.sets.is_empty() || self.sets_can_measure(part, &[]),
                };
                if fits && self.count(tally, raw).is_ok() {
                    continue 'inputs;
                }
                part.pop();
            }
            let mut tally = Tally::default();
            self.count(&mut tally, raw)?;
            parts.push((vec![raw], tally));
        }
        Ok(parts.into_iter().map(|(part, _)| part).collect())
    }

    /// Checks where a counter reads, and returns the size of its largest part.
    fn counter(&self, id: CounterId, plan: &Plan) -> Result<usize, String> {
        let inputs = self.catalog.counter(id).inputs();
        let reads = match (plan.reads(id), self.catalog.unavailable(id)) {
            (Some(reads), None) => reads,
            (None, Some(_)) => return Ok(0),
            _ => return Err("it must have reads exactly if it is available".into()),
        };
        let in_order = reads.iter().map(|read| read.raw).eq(inputs.iter().copied());
        ensure(in_order, || "its reads are not its inputs".into())?;
        let (mut measured, mut pass_of) = (Vec::new(), BTreeMap::new());
        for read in reads {
            let pass = plan.passes().get(read.pass).ok_or("it reads from no pass")?;
            let is_there = if self.catalog.raw(read.raw).reads_zero() {
                pass.skipped().iter().any(|(raw, _)| *raw == read.raw)
            } else {
                measured.push(read.raw);
                pass_of.insert(read.raw, read.pass);
                pass.enabled().contains(&read.raw)
            };
            ensure(is_there, || {
                format!("pass {} lacks `{}`", read.pass, self.desc(read.raw).name)
            })?;
        }
        let parts = self.parts(&measured)?;
        for part in &parts {
            let is_whole = part.iter().all(|raw| pass_of[raw] == pass_of[&part[0]]);
            ensure(is_whole, || "a part is read from several passes".into())?;
        }
        let limited = parts.iter().filter(|part| !self.desc(part[0]).driver_scheduled);
        Ok(limited.map(Vec::len).max().unwrap_or(0))
    }
}

fn same(a: &str, b: &str) -> bool {
    crate::text::fold(a) == crate::text::fold(b)
}
