//! `gpa diff` on what `gpa run` saved.

use std::process::Command;

use gpa_report::Capture;

use crate::support::*;

/// The status of the documented gate, between the captures of two scripts.
fn gate(options: &str, old: &str, new: &str) -> Option<i32> {
    let folder = tempfile::tempdir().unwrap();
    let files = [("old", old), ("new", new)].map(|(name, script)| {
        let results = Run::script(options, script).finish().results.unwrap();
        Capture::new(results).save(folder.path().join(name)).unwrap();
        folder.path().join(name)
    });
    let mut diff = Command::new(env!("CARGO_BIN_EXE_gpa"));
    diff.arg("diff").args(files).args(["--fail-above", "2"]).output().unwrap().status.code()
}

#[test]
fn a_probe_device_does_not_hide_an_abrupt_end() {
    let new = "probe draw:1 go draw:200 gated _exit";
    assert_eq!(gate("--counters IAPrimitives", "draw:1 go draw:2 go", new), Some(2));
}

#[test]
fn work_in_a_frame_that_was_empty_fails() {
    let (old, new) = ("draw:1 go go draw:1 go", "draw:1 go draw:1000 go draw:1 go");
    assert_eq!(gate(&format!("{EACH_SUBMIT} --frames 0..2"), old, new), Some(1));
}

#[test]
fn a_program_that_failed_gets_no_verdict() {
    assert_eq!(gate(EACH_SUBMIT, "10 * draw:50 go", "draw:1 go exit:1"), Some(2));
    assert_eq!(gate("--counters IAPrimitives", "draw:1 go", "draw:1 go exit:1"), Some(2));
}

#[test]
fn one_draw_gone_and_the_other_smaller_passes() {
    assert_eq!(gate("--counters IAPrimitives", "draw:1 draw:50 go", "draw:49 go"), Some(0));
}

#[test]
fn uploads_that_differ_between_launches_leave_the_counts_whole() {
    let script = |triangles| {
        let frame = |copies| format!("label:frame {copies} draw:{triangles} leave end go");
        format!("{} | {}", frame("copy:4 copy:8 copy:4"), frame("copy:8 copy:12"))
    };
    let options = "--counters GPUTime,IAPrimitives";
    assert_eq!(gate(options, &script(5), &script(5)), Some(0));
    assert_eq!(gate(options, &script(5), &script(6)), Some(1));
}
