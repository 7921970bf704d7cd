//! `gpa run`, where replay separates every draw.

use std::{env, process::Command};

use gpa_core::Results;
use gpa_report::Capture;

use crate::{
    program::{ARGUMENTS, FRAME, Load},
    values::*,
};

fn profile(frame: &str, options: &str, counters: &[&str]) -> Results {
    let folder = tempfile::tempdir().unwrap();
    let mut gpa = Command::new(env!("CARGO_BIN_EXE_gpa"));
    gpa.args([
        "run",
        "--frame-boundary",
        "submit",
        "--frames",
        "1",
        "--top",
        "4",
        "-o",
        "capture.json",
    ]);
    gpa.args(options.split_whitespace()).args(["--counters", &counters.join(","), "--"]);
    gpa.arg(env::current_exe().unwrap()).args(ARGUMENTS).env(FRAME, frame).current_dir(&folder);
    assert!(gpa.status().unwrap().success());
    Capture::load(folder.path().join("capture.json")).unwrap().results
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn every_known_count_is_exact() {
    let results = profile("mixed", "", &REQUEST);
    assert_eq!(check(&results, &frame("mixed")), (31, vec![]));
    check_rates(&results);
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn instrumented_shaders_count_as_many_sines_as_the_hardware() {
    let results = profile("mixed", "", &["TranscendentalOps", SINES]);
    let counts = |name| {
        Vec::from_iter(commands(&results)[..3].iter().map(|row| row.value(name).unwrap().as_u64()))
    };
    assert_eq!(
        [counts("TranscendentalOps"), counts(SINES)],
        [[16_777_216, 0, 76_800_000].map(Some); 2]
    );
    let first = commands(&results)[0];
    println!("{:?}", Vec::from_iter(first.attributes()));
    assert!(
        ["registers", "code_size"]
            .iter()
            .all(|key| first.attribute(key).is_some_and(|value| value.contains("fragment=")))
    );
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn each_of_2000_draws_has_as_many_vertex_threads_as_invocations_twice_running() {
    for _ in 0..2 {
        let results = profile("many", "", &["VSInvocations", VERTEX_THREADS]);
        assert_eq!(check(&results, &frame("many")), (2001, vec![]));
        assert!(results.rows().all(|row| row.value("VSInvocations") == row.value(VERTEX_THREADS)));
    }
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn beside_another_process_each_count_is_right_or_missing_and_retries_find_most() {
    let _load = Load::start();
    for name in ["mixed", "many"] {
        let (right, missing) = check(&profile(name, "", &[SINES, VERTEX_THREADS]), &frame(name));
        println!("{name}: {right} right, {} missing: {:?}", missing.len(), missing.first());
        assert!(right > 3 * missing.len());
    }
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn without_replay_each_count_is_right_or_missing() {
    let (right, missing) =
        check(&profile("mixed", "--relaunch", &[SINES, VERTEX_THREADS]), &frame("mixed"));
    println!("{right} right, missing: {missing:?}");
    assert!(right > missing.len());
}
