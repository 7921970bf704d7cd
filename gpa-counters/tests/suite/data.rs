//! The real catalogs, requests and values in the folder that `GPA_REFERENCE` names.
#![allow(dead_code, clippy::expect_used, reason = "shared by tests and benchmarks")]

use std::path::PathBuf;

use gpa_counters::{Catalog, CounterId};
use proptest::{
    prelude::{Rng, RngExt},
    test_runner::{RngAlgorithm, TestRng},
};
use serde::{Deserialize, de::DeserializeOwned};

pub(crate) const AMD: [&str; 4] = ["amd/gfx10", "amd/gfx103", "amd/gfx11", "amd/gfx12"];
pub(crate) const INTEL: [&str; 3] = ["intel/tgl", "intel/mtl", "intel/bmg"];

#[derive(Deserialize)]
pub(crate) struct Request {
    pub(crate) kind: String,
    pub(crate) counters: Vec<String>,
    /// The passes of AMD's scheduler, or of greedy set cover.
    #[serde(alias = "gpa", alias = "greedy")]
    pub(crate) peer: usize,
    pub(crate) best: usize,
}

fn path(file: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("GPA_REFERENCE").expect("GPA_REFERENCE is not set")).join(file)
}

pub(crate) fn catalog(chip: &str) -> Catalog {
    Catalog::load(path(&format!("{chip}.catalog.json"))).expect("a reference catalog")
}

/// One of AMD's in format 2, where a block type selects as many events as its blocks have slots.
pub(crate) fn catalog_with_block_types(chip: &str) -> Catalog {
    let json = std::fs::read(path(&format!("{chip}.catalog.json"))).expect("a reference catalog");
    let mut file: serde_json::Value = serde_json::from_slice(&json).expect("JSON");
    let mut types = serde_json::Map::new();
    for block in file["blocks"].as_array_mut().expect("blocks") {
        let name = block["name"].as_str().expect("a name").trim_end_matches(char::is_numeric);
        let name = name.split_once('_').filter(|_| name.starts_with("SQ")).map_or(name, |n| n.0);
        types.insert(name.to_owned(), block["slots"].clone());
        block["block_type"] = name.into();
    }
    (file["format"], file["block_types"]) = (2.into(), types.into());
    Catalog::from_json(file.to_string().as_bytes()).expect("a catalog")
}

pub(crate) fn cases<T: DeserializeOwned>(file: &str) -> Vec<T> {
    #[derive(Deserialize)]
    struct File<T> {
        cases: Vec<T>,
    }
    let json = std::fs::read(path(file)).expect("a reference file");
    serde_json::from_slice::<File<T>>(&json).expect("a list of cases").cases
}

pub(crate) fn requests(chip: &str) -> Vec<Request> {
    cases(&format!("{chip}.plans.json"))
}

/// Requests that are in no file, with sizes spread evenly from 2 to `largest`.
pub(crate) fn fresh_requests(
    catalog: &Catalog,
    count: usize,
    largest: usize,
) -> Vec<Vec<CounterId>> {
    let mut rng = TestRng::from_seed(RngAlgorithm::ChaCha, &[7; 32]);
    let mut ids: Vec<_> = catalog.counters().map(|(id, _)| id).collect();
    let request = |_| {
        ids.sort_by_cached_key(|_| rng.next_u64());
        ids[..rng.random_range(2..=largest.min(ids.len()))].to_vec()
    };
    (0..count).map(request).collect()
}
