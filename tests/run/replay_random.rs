//! Random submissions compute the same with replay as without gpa.
//!
//! `GPA_TEST_SEEDS=7..8` runs one seed again, and a longer range searches further.

use gpa_core::{Results, SampleKind};

use crate::replay_support::*;

const COUNTS: [&str; 4] = ["IAVertices", "IAPrimitives", "CSInvocations", "SamplesPassed"];

/// Each row's label and counts. Splitting changes only the draws, which `with_draws` keeps.
fn table(results: &Results, with_draws: bool) -> Vec<(&str, [Option<u64>; 4])> {
    let is_in_render_pass = |row: &gpa_core::Row<'_>| row.parent().is_some();
    let rows = results.rows().filter(|row| with_draws || !is_in_render_pass(row));
    rows.map(|row| (row.label(), COUNTS.map(|name| row.value(name).unwrap().as_u64()))).collect()
}

#[test]
fn random_submissions_leave_the_same_memory_and_have_the_counts_of_a_run_without_replay() {
    let seeds = std::env::var("GPA_TEST_SEEDS").unwrap_or("0..24".into());
    let subject = Subject::new(&format!("seeds {seeds}"));
    let alone = subject.run_alone();
    let reference = subject.profile(&format!("--relaunch --counters {}", COUNTS.join(",")));
    let reference = reference.expect(0, "").unwrap();
    assert!(reference.rows().any(|row| row.kind() != SampleKind::Transfer));
    for options in REQUESTS {
        let ran = subject.profile(&format!("{DEFAULT_COUNTERS} {options}"));
        let found = digests(&ran.printed);
        for (index, steps) in alone.split("\nseed ").skip(1).enumerate() {
            let end = ran.printed.lines().rev().take(5).collect::<Vec<_>>();
            assert_eq!(
                found.get(index),
                digests(steps).first(),
                "`gpa run {options}` ended with {end:#?}, and changed seed {steps}"
            );
        }
        let results = of_one_launch(ran);
        assert_complete(&results);
        let [found, expected] =
            [&results, &reference].map(|results| table(results, options.is_empty()));
        assert_eq!(found.len(), expected.len(), "{options}");
        for (index, (found, expected)) in found.iter().zip(&expected).enumerate() {
            assert_eq!(found, expected, "row {index} of `gpa run {options}`");
        }
    }
}
