//! Running a scenario of `subject::replay` with and without gpa.

use std::{env, ffi::OsString, process::Command};

use gpa_core::{MissingKind, Results, Row, SampleKind};
use tempfile::TempDir;

use crate::support::*;

const VARYING: [&str; 3] = ["GPUTime", "IsolatedTime", "DivergentBranches"];
pub(crate) const DEFAULT_COUNTERS: &str = "--counters GPUTime,IAVertices,IAPrimitives,VSInvocations,PSInvocations,CSInvocations,SamplesPassed,IsolatedTime";
/// The default request, and the one that replays most.
pub(crate) const REQUESTS: [&str; 2] =
    ["", "--repeat 3 --split-draws --explain --top 3 --counters WhatIf"];

pub(crate) struct Subject {
    scenario: String,
    variables: Vec<(&'static str, OsString)>,
    folder: TempDir,
}

impl Subject {
    pub(crate) fn new(scenario: &str) -> Self {
        Self {
            scenario: format!("replay {scenario}"),
            variables: Vec::new(),
            folder: TempDir::new().unwrap(),
        }
    }

    pub(crate) fn with(mut self, variable: &'static str) -> Self {
        self.variables.push((variable, "1".into()));
        self
    }

    pub(crate) fn without_validation(self) -> Self {
        self.with("NO_VALIDATION")
    }

    pub(crate) fn over_test_layer(self) -> Self {
        self.with("TEST_LAYER")
    }

    /// The software driver has only one queue, so the test layer gives it more.
    pub(crate) fn with_several_queues(self) -> Self {
        let is_gpu = env::var("GPA_TEST_DEVICE").is_ok_and(|name| !name.contains("llvm"));
        if is_gpu { self } else { self.over_test_layer() }
    }

    /// Unless a device was chosen, it takes the newer software driver, whose extensions Debian's
    /// validation layer does not know.
    pub(crate) fn with_recent_extensions(mut self) -> Self {
        if env::var_os("GPA_TEST_DEVICE").is_some() {
            return self;
        }
        self.variables.extend(gpa_test_vulkan::newer_lavapipe(self.folder.path()));
        self.without_validation()
    }

    /// What it prints without gpa.
    pub(crate) fn run_alone(&self) -> String {
        let mut command = Command::new(env::current_exe().unwrap());
        command.args(["--ignored", "--exact", "--nocapture", "subject::program"]);
        let output =
            command.env("SCENARIO", &self.scenario).envs(self.variables.clone()).output().unwrap();
        let printed =
            String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        assert!(
            output.status.success() && !digests(&printed).is_empty(),
            "without gpa, {}: {printed}",
            output.status
        );
        printed
    }

    pub(crate) fn profile(&self, options: &str) -> Ran {
        let mut run = Run::subject(&format!("--timeout 100s {options}"), &self.scenario);
        run.command.envs(self.variables.clone());
        run.finish()
    }

    /// The results of each of [`REQUESTS`], which must leave the memory as it is without gpa.
    #[track_caller]
    pub(crate) fn replay(&self) -> [Results; 2] {
        self.replay_with("")
    }

    #[track_caller]
    pub(crate) fn replay_with(&self, further_options: &str) -> [Results; 2] {
        let alone = self.run_alone();
        let counters = if further_options.contains("--counters") { "" } else { DEFAULT_COUNTERS };
        REQUESTS.map(|options| {
            // It would add the default counters.
            let options = if counters.is_empty() {
                options.replace("--explain", "--counters ShaderWork")
            } else {
                options.into()
            };
            let ran = self.profile(&format!("{counters} {options} {further_options}"));
            assert_eq!(digests(&ran.printed), digests(&alone), "{options}: {}", ran.printed);
            of_one_launch(ran)
        })
    }

    /// Both requests must give a complete table with these [`counts`].
    #[track_caller]
    pub(crate) fn assert_replays(&self, expected: &[u64]) {
        for results in self.replay() {
            assert_complete(&results);
            assert_eq!(counts(&results), expected);
        }
    }
}

pub(crate) fn digests(printed: &str) -> Vec<&str> {
    printed.lines().filter(|line| line.starts_with("digest ")).collect()
}

#[track_caller]
pub(crate) fn of_one_launch(ran: Ran) -> Results {
    let launches = ran.printed.lines().filter(|&line| line == "launched").count();
    let is_whole = ran.results.as_ref().is_some_and(|results| results.incomplete.is_empty());
    assert!(launches == 1 && is_whole, "{launches} launches: {}", ran.printed);
    ran.expect(0, "").unwrap()
}

/// The draws and dispatches that have no rows inside them.
pub(crate) fn commands(results: &Results) -> impl Iterator<Item = Row<'_>> {
    results.rows().filter(|row| {
        let next = results.row(row.index() + 1).and_then(|next| next.parent());
        matches!(row.kind(), SampleKind::Draw | SampleKind::Dispatch)
            && next.is_none_or(|parent| parent.index() != row.index())
    })
}

/// The samples that a draw passed, or the invocations of a dispatch.
pub(crate) fn count(row: Row<'_>) -> gpa_core::Value {
    row.value(if row.kind() == SampleKind::Draw { "SamplesPassed" } else { "CSInvocations" })
        .unwrap()
}

#[track_caller]
pub(crate) fn counts(results: &Results) -> Vec<u64> {
    let number =
        |row| count(row).as_u64().unwrap_or_else(|| panic!("{}: {:?}", row.label(), count(row)));
    commands(results).map(number).collect()
}

/// There is no warning, every value that a queue can count is there, and repeats agree on all counts.
#[track_caller]
pub(crate) fn assert_complete(results: &Results) {
    assert_complete_except(results, &[]);
}

#[track_caller]
pub(crate) fn assert_complete_except(results: &Results, excused: &[&str]) {
    assert_eq!(results.warnings, [""; 0]);
    for (index, counter) in results.counters().iter().enumerate() {
        let name = &*counter.name;
        // Only the costliest commands get experiments.
        for row in results.rows().filter(|_| !excused.contains(&name) && counter.group != "WhatIf")
        {
            let missing = results.columns()[index].missing(row.index());
            let missing = missing.filter(|missing| missing.kind() != MissingKind::QueueCannot);
            let missing = missing
                .filter(|missing| (name, missing.kind()) != ("Overdraw", MissingKind::Undefined));
            // A software driver has no subgroups in its vertex stage.
            let missing =
                missing.filter(|missing| !missing.reason().contains("no subgroup operations"));
            assert_eq!(missing, None, "{name} of row {}, {}", row.index(), row.label());
            if results.repeats > 1 && !VARYING.contains(&name) {
                let range = results.spread(index).unwrap().range.bits()[row.index()];
                assert_eq!(range, 0, "the range of {name} of row {}, {}", row.index(), row.label());
            }
        }
    }
}
