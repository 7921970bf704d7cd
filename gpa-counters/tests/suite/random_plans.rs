//! The planner against the checker and against trying everything, on random catalogs.

use std::sync::Arc;

use gpa_counters::{
    BlockDesc, Catalog, CatalogBuilder, Plan, RawDesc, RawId, Source,
    testing::{check_pass, check_plan},
};
use proptest::{collection::vec, option, prelude::*};

use crate::{driver::Driver, lacking, plans::add_sum, seeded};

#[derive(Clone, Debug)]
struct Chip {
    /// Slots, the value of a mode, whether it is in the pool, and its type.
    blocks: Vec<(u32, Option<u8>, bool, Option<u8>)>,
    /// The events of the pool and of the two types.
    pool: [u32; 3],
    size: Option<u32>,
    /// Block, event, the value of another mode, and its sets as bits.
    raw: Vec<(usize, u64, Option<u8>, u8)>,
    /// Per set.
    domains: Vec<u32>,
    counters: Vec<Vec<usize>>,
}

fn chip(raw: usize, counters: usize, domains: u32) -> impl Strategy<Value = Chip> {
    let (mode, block_type) = (option::weighted(0.3, 0..2_u8), option::of(0..2_u8));
    let blocks = vec((1..5_u32, mode, any::<bool>(), block_type), 4);
    let pools = [1..5_u32, 1..4, 1..4];
    let sets = (any::<u8>(), any::<u8>(), 0..8).prop_map(|(a, b, one)| a & b | 1_u8 << one);
    let counters = vec(vec(0..raw, 1..5), 1..=counters);
    let raw = vec((0..4_usize, 0..5_u64, option::weighted(0.15, 0..3_u8), sets), raw);
    (blocks, pools, option::of(1..8_u32), raw, vec(0..domains, 8), counters).prop_map(
        |(blocks, pool, size, raw, domains, counters)| Chip {
            blocks,
            pool,
            size,
            raw,
            domains,
            counters,
        },
    )
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Rules {
    Blocks,
    Sets,
    BlocksAndSets,
    /// A third of the raw counters each: blocks, sets and a driver.
    Mixed,
}

impl Chip {
    fn catalog(&self, rules: Rules) -> Catalog {
        let mut builder = CatalogBuilder::new("random");
        builder.selector_pool("pool", self.pool[0]).driver(Arc::new(Driver::default()));
        builder.block_type("0", self.pool[1]).block_type("1", self.pool[2]);
        if let Some(size) = self.size.filter(|_| rules != Rules::Sets) {
            builder.max_per_pass(size);
        }
        for (index, &(slots, mode, pooled, block_type)) in self.blocks.iter().enumerate() {
            let block = BlockDesc::new(format!("B{index}"), slots);
            let block = block_type.iter().map(u8::to_string).fold(block, BlockDesc::block_type);
            let block =
                mode.into_iter().fold(block, |block, mode| block.mode("a", mode.to_string()));
            builder.block(if pooled { block.selector_pool("pool") } else { block });
        }
        let name = |index: usize| format!("r{index}_{}", 1 + self.raw[index].1 * 3);
        let kind = |index: usize| match rules {
            Rules::Mixed => [Rules::Blocks, Rules::Sets, Rules::Mixed][index % 3],
            _ => rules,
        };
        for (index, &(block, event, mode, _)) in self.raw.iter().enumerate() {
            let raw = RawDesc::new(name(index), Source::Hardware).event(event);
            builder.raw(match kind(index) {
                Rules::Sets => raw.family("sets"),
                Rules::Mixed => raw.driver_scheduled(),
                _ => (mode.into_iter()).fold(raw.block(format!("B{block}")), |raw, mode| {
                    raw.mode("b", mode.to_string())
                }),
            });
        }
        for (set, &domain) in self.domains.iter().enumerate() {
            let has_sets =
                |index: &usize| matches!(kind(*index), Rules::Sets | Rules::BlocksAndSets);
            let members = (0..self.raw.len()).filter(|&index| self.raw[index].3 >> set & 1 == 1);
            builder.set(format!("S{set}"), domain, members.filter(has_sets).map(name));
        }
        for (index, raw) in self.counters.iter().enumerate() {
            let raw: Vec<_> = raw.iter().copied().map(name).collect();
            add_sum(&mut builder, &format!("c{index}"), &raw);
        }
        builder.build().unwrap()
    }

    /// Every way to give a pass one set of each domain.
    fn set_choices(&self) -> Vec<Vec<String>> {
        let domains: std::collections::BTreeSet<_> = self.domains.iter().collect();
        domains.into_iter().fold(vec![Vec::new()], |choices, domain| {
            let sets = (0..8).filter(|&set| self.domains[set] == *domain);
            let extended =
                |set| choices.iter().map(move |c| [&c[..], &[format!("S{set}")]].concat());
            sets.flat_map(extended).collect()
        })
    }
}

fn checked_plan(catalog: &Catalog) -> Plan {
    let mut request = catalog.select(["all"]).unwrap();
    let plan = catalog.plan(&request).unwrap();
    assert_eq!(check_plan(catalog, &request, &plan), Ok(()));
    request.reverse();
    assert_eq!(catalog.plan(&request).unwrap(), plan);
    plan
}

/// The fewest passes, from the checker's verdict on every subset of the parts. `None` if too many.
fn optimum(catalog: &Catalog, size: Option<u32>, set_choices: &[Vec<String>]) -> Option<usize> {
    let fits =
        |raw: &[RawId]| set_choices.iter().any(|sets| check_pass(catalog, raw, sets).is_ok());
    let mut parts: Vec<Vec<RawId>> = Vec::new();
    for (_, counter) in catalog.counters() {
        let first = parts.len();
        for &raw in counter.inputs() {
            match parts[first..].iter_mut().find(|part| fits(&[part, &[raw][..]].concat())) {
                Some(part) => part.push(raw),
                None => parts.push(vec![raw]),
            }
        }
    }
    let size = parts.iter().map(Vec::len).fold(size.map_or(usize::MAX, |s| s as usize), usize::max);
    let subsets = 1_usize << Some(parts.len()).filter(|&parts| parts <= 10)?;
    let (mut is_pass, mut fewest) = (vec![true; subsets], vec![0; subsets]);
    for subset in 1..subsets {
        let members = parts.iter().enumerate().filter(|(index, _)| subset >> index & 1 == 1);
        let mut raw: Vec<RawId> = members.flat_map(|(_, part)| part).copied().collect();
        raw.sort();
        raw.dedup();
        is_pass[subset] = is_pass[subset & (subset - 1)] && raw.len() <= size && fits(&raw);
        let within =
            std::iter::successors(Some(subset), |&s| Some((s - 1) & subset).filter(|&s| s > 0));
        fewest[subset] = within.filter(|&s| is_pass[s]).map(|s| fewest[subset ^ s] + 1).min()?;
    }
    fewest.pop()
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn every_plan_passes_the_checker(chip in chip(30, 20, 3), lacks in any::<[u8; 2]>()) {
        for rules in [Rules::Blocks, Rules::Sets, Rules::BlocksAndSets, Rules::Mixed] {
            let catalog = chip.catalog(rules);
            checked_plan(&catalog);
            // One whole block, which may be an absent instance, and a few others.
            checked_plan(&catalog.narrowed(|raw| {
                let index = raw.id().index();
                (chip.raw[index].0 == lacks[0] as usize % 4 || index == lacks[1] as usize % 60).then(lacking)
            }));
        }
    }

    #[test]
    fn small_plans_over_blocks_are_the_best_and_proven_so(chip in chip(14, 7, 1)) {
        let catalog = chip.catalog(Rules::Blocks);
        let best = optimum(&catalog, chip.size, &[Vec::new()]);
        prop_assume!(best.is_some());
        let plan = checked_plan(&catalog);
        prop_assert_eq!((Some(plan.passes().len()), Some(plan.lower_bound())), (best, best));
    }

    #[test]
    fn small_plans_over_sets_of_one_domain_are_the_best_and_proven_so(chip in chip(14, 5, 1)) {
        let catalog = chip.catalog(Rules::Sets);
        let best = optimum(&catalog, None, &chip.set_choices());
        prop_assume!(best.is_some());
        let plan = checked_plan(&catalog);
        prop_assert_eq!((Some(plan.passes().len()), Some(plan.lower_bound())), (best, best));
    }

    #[test]
    fn the_lower_bound_holds_over_several_domains(chip in chip(14, 5, 3)) {
        let catalog = chip.catalog(Rules::Sets);
        let best = optimum(&catalog, None, &chip.set_choices());
        prop_assume!(best.is_some());
        prop_assert!(Some(checked_plan(&catalog).lower_bound()) <= best);
    }
}
