//! Cuts one counter's inputs into the parts that stay whole.

use std::collections::{BTreeMap, HashMap};

use super::{Part, check_passes, check_steps, driver::DriverCache, load::Load, sets};
use crate::{Catalog, CounterId, Error, RawCounter, RawId, catalog::Class};

/// Puts each input in the first part that can still take it. Absent instances take no room.
pub(super) fn split(
    catalog: &Catalog,
    id: CounterId,
    driver_cache: &mut DriverCache,
    steps: &mut usize,
) -> Result<Vec<Part>, Error> {
    let counter = catalog.counter(id);
    let mut classes: BTreeMap<Class, Vec<RawId>> = BTreeMap::new();
    for raw in counter.inputs().iter().map(|&raw| catalog.raw(raw)) {
        if raw.unavailable().is_none() {
            classes.entry(raw.needs.class).or_default().push(raw.id());
        }
    }
    let mut parts = Vec::new();
    for (class, inputs) in classes {
        parts.extend(match class.driver_scheduled {
            true => driver_cache.split(inputs)?,
            false => first_fit(catalog, &counter.info().name, &inputs, steps)?,
        });
    }
    parts.iter_mut().for_each(|part| part.sort());
    Ok(parts)
}

#[derive(Default)]
struct PartBuilder {
    raw: Part,
    load: Load,
    /// Sets that measure all of it.
    sets: Vec<u32>,
}

impl PartBuilder {
    fn take(&mut self, catalog: &Catalog, raw: &RawCounter, steps: &mut usize) -> bool {
        *steps += 1;
        if !self.load.admits(catalog, &raw.needs) {
            return false;
        }
        self.raw.push(raw.id());
        if !raw.needs.sets.is_empty() && !sets::measures(catalog, &self.sets, raw.id()) {
            let Some(sets) = sets::choose(catalog, &[], &self.raw, steps) else {
                self.raw.pop();
                return false;
            };
            self.sets = sets;
        }
        self.load.add(&raw.needs);
        true
    }
}

fn first_fit(
    catalog: &Catalog,
    counter: &str,
    inputs: &[RawId],
    steps: &mut usize,
) -> Result<Vec<Part>, Error> {
    let mut parts: Vec<PartBuilder> = Vec::new();
    // Per block, the parts before this one have no slot left.
    let mut first_open: HashMap<u32, usize> = HashMap::new();
    for raw in inputs.iter().map(|&raw| catalog.raw(raw)) {
        let start = raw.needs.block.filter(|_| parts.len() > 8).map_or(0, |block| {
            let open = first_open.entry(block).or_default();
            *open += parts[*open..].iter().take_while(|p| !p.load.has_slot(catalog, block)).count();
            *open
        });
        if !parts[start..].iter_mut().any(|part| part.take(catalog, raw, steps)) {
            let mut part = PartBuilder::default();
            if !part.take(catalog, raw, steps) {
                let problem = why_never(catalog, raw);
                return Err(Error::Unplannable { counter: counter.to_owned(), problem });
            }
            parts.push(part);
            check_passes(parts.len())?;
        }
        check_steps(*steps)?;
    }
    Ok(parts.into_iter().map(|part| part.raw).collect())
}

fn why_never(catalog: &Catalog, raw: &RawCounter) -> String {
    let (entries, name) = (catalog.entries(), raw.name());
    let empty = raw.needs.selectors().map(|(pool, _)| entries.pool(pool)).find(|pool| pool.2 == 0);
    match (raw.needs.block.map(|block| &entries.blocks[block as usize]), empty) {
        (Some(block), Some((kind, pool, _))) if block.slots > 0 => {
            format!("`{name}` needs {kind} `{pool}`, which selects 0 events")
        }
        (Some(block), _) => format!("`{name}` needs block `{}`, which has 0 slots", block.name),
        (None, _) => format!("no pass can hold `{name}`"),
    }
}
