//! Checks a catalog's blocks, modes, pools and sets, and numbers them for the planner.

use std::{collections::HashMap, hash::Hash, sync::Arc};

use super::{CatalogBuilder, RawCounter, RawDesc, RawId, names::Names};
use crate::{Error, Source, limits};

/// What a raw counter takes of a pass. Numbers index the lists of [`CatalogBuilder`] and [`Rules`].
#[derive(Clone, Debug)]
pub(crate) struct Needs {
    pub(crate) class: Class,
    pub(crate) block: Option<u32>,
    /// For its selector pool and its block type: the [pool](CatalogBuilder::pool), and a number for
    /// the event that no other pool uses.
    pub(crate) selectors: [Option<(u32, u32)>; 2],
    /// Keys, each with a number for its value that no other key uses.
    pub(crate) modes: Arc<[(u32, u32)]>,
    /// The sets that measure it, ascending.
    pub(crate) sets: Vec<u32>,
}

impl Needs {
    pub(crate) fn selectors(&self) -> impl Iterator<Item = (u32, u32)> {
        self.selectors.into_iter().flatten()
    }
}

/// Raw counters of different classes never share a pass. Passes are planned in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Class {
    pub(crate) source: Source,
    family: u32,
    pub(crate) driver_scheduled: bool,
}

#[derive(Debug)]
pub(crate) struct Rules {
    pub(crate) mode_keys: Vec<String>,
}

/// Numbers things in the order in which they first appear.
fn number<K: Hash + Eq>(numbers: &mut HashMap<K, u32>, key: K) -> u32 {
    let next = numbers.len() as u32;
    *numbers.entry(key).or_insert(next)
}

pub(super) fn compile(
    entries: &CatalogBuilder,
    raw_names: &Names,
) -> Result<(Rules, Vec<RawCounter>), Error> {
    if entries.max_per_pass == Some(0) {
        return Err(Error::entry("field", "max_per_pass", "must be at least 1, or left out"));
    }
    let block_names = Names::of("block", entries.blocks.iter().map(|block| &block.name))?;
    let pool_names = Names::of("selector pool", entries.pools.iter().map(|(name, _)| name))?;
    let type_names = Names::of("block type", entries.block_types.iter().map(|(name, _)| name))?;
    let mut modes = Modes::default();
    let mut blocks = Vec::new();
    for block in &entries.blocks {
        let owner = ("block", block.name.as_str());
        let pool = |name: &String| pool_names.require(("selector pool", name), owner);
        let pool = block.selector_pool.as_ref().map(pool).transpose()?;
        let block_type = |name: &String| type_names.require(("block type", name), owner);
        let block_type = block.block_type.as_ref().map(block_type).transpose()?;
        let pools = [pool, block_type.map(|index| entries.pools.len() + index)];
        blocks.push((pools, modes.merge(&Arc::default(), block.modes.iter(), owner)?));
    }

    let (mut families, mut events) = (HashMap::new(), HashMap::new());
    let no_block = ([None; 2], Arc::default());
    let mut raw = Vec::with_capacity(entries.raw.len());
    for desc in &entries.raw {
        let owner = ("raw counter", desc.name.as_str());
        let block = desc.block.as_ref().map(|name| block_names.require(("block", name), owner));
        let block = block.transpose()?;
        let (pools, block_modes) = block.map_or(&no_block, |block| &blocks[block]);
        if let (Some(&pool), None) = (pools.iter().flatten().next(), desc.event) {
            let (kind, ..) = entries.pool(pool as u32);
            return Err(fault(desc, &format!("its block's {kind} needs `event`")));
        }
        let selectors =
            pools.map(|pool| Some((pool? as u32, number(&mut events, (pool?, desc.event?)))));
        let family = number(&mut families, &desc.family);
        raw.push(RawCounter {
            id: RawId(raw.len() as u32),
            name: desc.name.as_str().into(),
            source: desc.source,
            combine: desc.combine,
            value_type: desc.value_type,
            unavailable: desc.unavailable.clone(),
            reads_zero: false,
            needs: Needs {
                class: Class {
                    source: desc.source,
                    family,
                    driver_scheduled: desc.driver_scheduled,
                },
                block: block.map(|block| block as u32),
                selectors,
                modes: modes.merge(block_modes, desc.modes.iter(), owner)?,
                sets: Vec::new(),
            },
        });
    }
    join_sets(entries, raw_names, &mut raw)?;
    check_classes(entries, &raw)?;

    let mut mode_keys = vec![String::new(); modes.keys.len()];
    modes.keys.into_iter().for_each(|(key, number)| mode_keys[number as usize] = key.clone());
    Ok((Rules { mode_keys }, raw))
}

#[derive(Default)]
struct Modes<'a> {
    keys: HashMap<&'a String, u32>,
    values: HashMap<(u32, &'a String), u32>,
}

impl<'a> Modes<'a> {
    fn merge(
        &mut self,
        inherited: &Arc<[(u32, u32)]>,
        own: impl ExactSizeIterator<Item = (&'a String, &'a String)>,
        (kind, name): (&str, &str),
    ) -> Result<Arc<[(u32, u32)]>, Error> {
        if own.len() == 0 {
            return Ok(inherited.clone());
        }
        if own.len() > limits::MODES {
            return Err(Error::entry(kind, name, format!("more than {} modes", limits::MODES)));
        }
        let mut modes = inherited.to_vec();
        for (key, value) in own {
            let key = number(&mut self.keys, key);
            modes.retain(|&(other, _)| other != key);
            modes.push((key, number(&mut self.values, (key, value))));
        }
        Ok(modes.into())
    }
}

fn join_sets(entries: &CatalogBuilder, names: &Names, raw: &mut [RawCounter]) -> Result<(), Error> {
    Names::of("set", entries.sets.iter().map(|set| &set.name))?;
    for (index, set) in (0..).zip(&entries.sets) {
        for name in &set.raw {
            let sets =
                &mut raw[names.require(("raw counter", name), ("set", &set.name))?].needs.sets;
            if sets.last() != Some(&index) {
                sets.push(index);
            }
        }
    }
    Ok(())
}

/// A raw counter that escapes the rules of those beside it would be planned into any pass.
fn check_classes(entries: &CatalogBuilder, raw: &[RawCounter]) -> Result<(), Error> {
    let mut ruled: HashMap<Class, (bool, bool)> = HashMap::new();
    for RawCounter { needs, .. } in raw {
        let (has_blocks, has_sets) = ruled.entry(needs.class).or_default();
        *has_blocks |= needs.block.is_some();
        *has_sets |= !needs.sets.is_empty();
    }
    for (desc, RawCounter { needs, .. }) in entries.raw.iter().zip(raw) {
        let (has_blocks, has_sets) = ruled[&needs.class];
        let has_rules = needs.block.is_some() || !needs.sets.is_empty() || !needs.modes.is_empty();
        let problem = match (desc.driver_scheduled, &desc.unavailable) {
            (true, _) if has_rules => {
                "the driver schedules it, so it can have no block, mode or set"
            }
            (true, None) if entries.driver.is_none() => "the catalog has no driver to schedule it",
            (false, None) if has_sets && needs.sets.is_empty() => "no set measures it",
            (false, None) if has_blocks && !has_sets && needs.block.is_none() => {
                "it has no `block`"
            }
            _ => continue,
        };
        return Err(fault(desc, problem));
    }
    Ok(())
}

fn fault(raw: &RawDesc, problem: &str) -> Error {
    Error::entry("raw counter", &raw.name, problem)
}
