//! `describe`, `instrument` and `listing`, with real compilers, the validator and a real driver.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod compute;
mod costs;
mod description;
mod device;
mod errors;
mod fragment;
mod listing;
mod random;
mod replace;
mod tools;
mod validity;

use gpa_spirv::{EntryPoint, FragmentMode, Options, entry_points};

/// Each choice of subgroup operations.
fn all_options(fragment: FragmentMode) -> [Options; 4] {
    [(false, false), (true, false), (false, true), (true, true)].map(
        |(subgroup_vote, subgroup_arithmetic)| Options {
            subgroup_vote,
            subgroup_arithmetic,
            fragment,
        },
    )
}

fn only_entry(code: &[u32]) -> EntryPoint {
    let [entry] = entry_points(code).unwrap().try_into().unwrap();
    entry
}
