//! Samples that lie on more than one list.

use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::Ordering::{Acquire, Release},
    },
};

use smallvec::SmallVec;

use crate::sync::AtomicU64;

/// How deep samples may nest. Loom tracks every slot, so its tests have few.
pub(crate) const MAX_DEPTH: usize = if cfg!(test) { 3 } else { 256 };

const OPEN: u64 = 1 << 32;
const BEGAN_HERE: u64 = 1 << 33;

/// A recording list's open samples, outermost first, which other threads read without stopping it.
#[derive(Clone)]
pub(crate) struct PublishedSamples(Arc<[AtomicU64]>);

impl PublishedSamples {
    /// With `visible` false, nothing is kept.
    pub(crate) fn new(visible: bool) -> Self {
        Self((0..if visible { MAX_DEPTH } else { 0 }).map(|_| AtomicU64::new(0)).collect())
    }

    #[inline]
    pub(crate) fn publish(&self, depth: usize, id: u32, began_here: bool) {
        if let Some(slot) = self.0.get(depth) {
            slot.store(OPEN | if began_here { BEGAN_HERE } else { 0 } | u64::from(id), Release);
        }
    }

    #[inline]
    pub(crate) fn retract(&self, depth: usize) {
        if let Some(slot) = self.0.get(depth) {
            slot.store(0, Release);
        }
    }

    /// The ancestors of `id` and then `id`, if it began on this list and is open.
    pub(crate) fn chain(&self, id: u32) -> Option<Vec<u32>> {
        let wanted = OPEN | BEGAN_HERE | u64::from(id);
        let open = self.0.iter().map(|slot| slot.load(Acquire)).take_while(|&slot| slot != 0);
        let depth = { open }.position(|slot| slot == wanted)?;
        // A slot changes only after those above it are retracted, and an id is never open twice.
        // So if `id` is still there afterwards, these were its ancestors.
        let chain = self.0[..=depth].iter().map(|slot| slot.load(Acquire) as u32).collect();
        (self.0[depth].load(Acquire) == wanted).then_some(chain)
    }
}

#[derive(Default)]
struct ContinuedSample {
    parent: Option<u32>,
    /// The list that began it, once that has ended with it open.
    suspended_on: Option<u32>,
    continued_on: SmallVec<[u32; 2]>,
    ended_on: SmallVec<[u32; 2]>,
}

/// The samples of a pass that were left open or continued. Lists are known by their numbers.
#[derive(Default)]
pub(crate) struct Continuations(HashMap<u32, ContinuedSample>);

impl Continuations {
    pub(crate) fn suspend(&mut self, id: u32, parent: Option<u32>, list: u32) {
        let sample = self.0.entry(id).or_default();
        (sample.parent, sample.suspended_on) = (parent, Some(list));
    }

    pub(crate) fn has_ended(&self, id: u32) -> bool {
        self.0.get(&id).is_some_and(|sample| !sample.ended_on.is_empty())
    }

    /// The ancestors of `id` and then `id`, if the list that began it has ended with it open.
    pub(crate) fn suspended_chain(&self, id: u32) -> Option<Vec<u32>> {
        self.0.get(&id)?.suspended_on?;
        let ancestors = std::iter::successors(Some(id), |id| self.0.get(id)?.parent);
        // Ids that were discarded and used again could form a cycle.
        let mut chain: Vec<u32> = ancestors.take(MAX_DEPTH).collect();
        chain.reverse();
        Some(chain)
    }

    pub(crate) fn resume(&mut self, chain: &[u32], list: u32) {
        let mut parent = None;
        for &id in chain {
            let sample = self.0.entry(id).or_default();
            sample.parent = parent.replace(id);
            sample.continued_on.push(list);
        }
    }

    pub(crate) fn end(&mut self, id: u32, list: u32) {
        self.0.entry(id).or_default().ended_on.push(list);
    }

    /// Undoes all that a list did.
    pub(crate) fn forget(&mut self, list: u32) {
        self.0.retain(|_, sample| {
            sample.suspended_on.take_if(|on| *on == list);
            sample.continued_on.retain(|on| *on != list);
            sample.ended_on.retain(|on| *on != list);
            sample.suspended_on.is_some() || !sample.continued_on.is_empty()
        });
    }

    /// The samples that were left open and that no list has ended.
    pub(crate) fn never_ended(&self) -> impl Iterator<Item = u32> + '_ {
        let waits =
            |sample: &ContinuedSample| sample.suspended_on.is_some() && sample.ended_on.is_empty();
        self.0.iter().filter(move |(_, sample)| waits(sample)).map(|(&id, _)| id)
    }

    /// The samples that continue on a list for which `matches` holds.
    pub(crate) fn continued_on(&self, matches: impl Fn(u32) -> bool) -> Vec<u32> {
        let on = |sample: &ContinuedSample| sample.continued_on.iter().any(|&list| matches(list));
        self.0.iter().filter(|(_, sample)| on(sample)).map(|(&id, _)| id).collect()
    }
}

#[cfg(test)]
mod races;
