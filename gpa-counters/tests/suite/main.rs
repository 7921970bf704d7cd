//! The crate as its users call it. One program, because each one must be linked.
#![allow(clippy::unwrap_used, reason = "the tests' helpers")]

mod catalogs;
mod data;
mod driver;
mod format_1;
mod format_2;
mod formulas;
mod mutation;
mod plans;
mod portable;
mod random_plans;
mod reference;
mod standard;

use gpa_counters::{Catalog, Missing, MissingKind, Plan, testing::check_plan};
use proptest::test_runner::{Config, RngSeed};

const BLOCKS: &str = include_str!("../fixtures/format-1.catalog.json");
const SETS: &str = include_str!("../fixtures/format-1-sets.catalog.json");
const WORDS: &str = include_str!("../fixtures/format-1-words.catalog.json");

fn load(json: &str) -> Catalog {
    Catalog::from_json(json.as_bytes()).unwrap()
}

/// A plan that the independent checker has passed.
#[track_caller]
fn plan(catalog: &Catalog, names: &[&str]) -> Plan {
    let request = catalog.select(names).unwrap();
    let plan = catalog.plan(&request).unwrap();
    assert_eq!(check_plan(catalog, &request, &plan), Ok(()));
    plan
}

/// Per pass, its raw counters' names with spaces between.
fn enabled(catalog: &Catalog, plan: &Plan) -> Vec<String> {
    let names = |raw: &[_]| raw.iter().map(|&raw| catalog.raw(raw).name()).collect::<Vec<_>>();
    plan.passes().iter().map(|pass| names(pass.enabled()).join(" ")).collect()
}

fn lacking() -> Missing {
    Missing::new(MissingKind::DeviceLacks, "not on this chip")
}

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

#[track_caller]
fn assert_says(message: impl ToString, expected: &str) {
    let message = message.to_string();
    assert!(message.contains(expected), "`{message}` does not say `{expected}`");
}

#[test]
fn public_types_can_cross_threads() {
    use gpa_counters::{CatalogBuilder, Column, Counter, Error, Value};
    fn crosses<T: Send + Sync + std::fmt::Debug + 'static>() {}
    crosses::<(Catalog, CatalogBuilder, Column, Counter, Error, Plan, Value)>();
}
