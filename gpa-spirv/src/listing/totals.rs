//! What each instruction did in all profiles together.

use std::collections::{BTreeMap, HashMap};

use super::Profile;
use crate::{
    Error, Work,
    cost::Costs,
    shader::{Parsed, Shader},
};

#[derive(Clone, Copy, Default)]
pub(super) struct Total {
    pub(super) executions: u64,
    pub(super) work: Work,
    pub(super) in_loop: bool,
}

/// By the index of the instruction; `None` where no profile's entry point reaches.
pub(super) struct Totals(pub(super) Vec<Option<Total>>);

impl Totals {
    pub(super) fn new(parsed: &Parsed<'_>, profiles: &[Profile]) -> Result<Self, Error> {
        let mut by_entry = BTreeMap::<_, HashMap<_, (u64, u64)>>::new();
        for Profile { entry, blocks } in profiles {
            let sums = by_entry.entry(entry).or_default();
            for block in blocks {
                let (executions, divergent) = sums.entry((block.label, block.offset)).or_default();
                *executions = executions.saturating_add(block.executions);
                *divergent = divergent.saturating_add(block.divergent);
            }
        }
        let mut totals = Self(vec![None; parsed.instructions.len()]);
        for (entry, sums) in by_entry {
            totals.add(&Shader::new(parsed, entry)?, &sums);
        }
        Ok(totals)
    }

    fn add(&mut self, shader: &Shader<'_>, sums: &HashMap<(u32, u32), (u64, u64)>) {
        let (costs, all) = (Costs::new(shader), &shader.parsed.instructions);
        for part in &shader.parts {
            let (executions, divergent_branches) =
                sums.get(&(part.label, part.offset)).copied().unwrap_or_default();
            let last = all.partition_point(|it| it.position < part.last().position);
            // The label gets the count of the block's first part.
            let first = last + 1 - part.instructions.len() - usize::from(part.offset == 0);
            for (at, &instruction) in (first..).zip(&all[first..=last]) {
                let total = self.0[at].get_or_insert_default();
                total.executions = total.executions.saturating_add(executions);
                total.in_loop |= part.most_executions.is_none();
                total.work += costs.of(instruction).times(executions);
                if at == last {
                    total.work += Work { divergent_branches, ..Work::default() };
                }
            }
        }
    }
}
