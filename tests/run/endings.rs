//! Programs that end badly, and requests that cannot be met.

use std::{
    fs,
    path::Path,
    process::Stdio,
    thread,
    time::{Duration, Instant},
};

use rustix::process::{Pid, Signal, kill_process};

use crate::support::*;

#[test]
fn what_was_collected_is_kept_after_a_crash_or_an_exit_without_cleaning_up() {
    let crashed = Run::subject("--counters IAPrimitives", "crash").finish().expect(2, "crashed");
    assert_eq!(draws(&crashed.unwrap(), "IAPrimitives"), [Ok(6)]);
    let abrupt =
        Run::subject("--counters IAPrimitives", "abrupt").finish().expect(2, "ended abruptly");
    assert!(abrupt.unwrap().warnings[0].contains("may be incomplete"));
    let exited = Run::subject("", "exit").finish().expect(0, "without destroying its device");
    assert_eq!(draws(&exited.unwrap(), "IAPrimitives"), [Ok(6)]);
}

#[test]
fn ctrl_c_keeps_what_was_collected_and_leaves_no_process() {
    let mut run = Run::subject("--counters IAPrimitives", "hang");
    let gpa = run.command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let (pid_file, deadline) =
        (run.folder.path().join("pid"), Instant::now() + Duration::from_secs(100));
    while !pid_file.exists() && Instant::now() < deadline {
        thread::sleep(Duration::from_millis(10));
    }
    kill_process(Pid::from_child(&gpa), Signal::INT).unwrap();
    let output = gpa.wait_with_output().unwrap();
    assert!(!Path::new("/proc").join(fs::read_to_string(pid_file).unwrap()).exists());
    assert_eq!(
        draws(&run.read(&output).expect(2, "interrupted").unwrap(), "IAPrimitives"),
        [Ok(6)]
    );
}

#[test]
fn each_run_that_measures_nothing_says_why_and_writes_no_capture() {
    for (run, message) in [
        (Run::new("", &["true".into()]), "true never used Vulkan"),
        (Run::new("", &["./absent".into()]), "cannot start ./absent"),
        (Run::subject("--counters GPUTim", "steady"), "GPUTime"),
        (
            Run::subject("--frames 900 --frame-boundary submit", "steady"),
            "ended after 40 frames, before frame 900",
        ),
        (Run::saving_to("absent/capture.json"), "no folder absent"),
        (Run::saving_to("tmp"), "tmp is a folder"),
        (Run::new("--frames 3..1", &["true".into()]), "lies before the first"),
    ] {
        assert!(run.finish().expect(2, message).is_none());
    }
}

#[test]
fn a_program_that_ends_before_the_default_frame_shows_its_last() {
    let ran = Run::subject("--frame-boundary submit", "secondaries").finish();
    let results = ran.expect(0, "ended after 2 frames, so its last is shown").unwrap();
    assert_eq!(draws(&results, "IAPrimitives"), [1, 2, 2].map(Ok));
}

#[test]
fn a_fault_of_the_layers_stops_the_profiling_and_not_the_program() {
    let ran = over_test_layer("--counters IAPrimitives", "fault").finish();
    assert!(ran.printed.contains("1 passed"), "{}", ran.printed);
    let results = ran.expect(0, "profiling stopped in frame 0: vkCreateQueryPool failed").unwrap();
    assert_eq!(draws(&results, "IAPrimitives"), [Ok(1)]);
}

#[test]
fn a_full_disk_stops_the_profiling_with_a_warning_and_keeps_earlier_frames() {
    // A limit on the size of files stands in for it. With the signal ignored, a write fails.
    let wrapper = ["sh", "-c", "trap '' XFSZ; exec \"$@\"", "sh"];
    let options = "--counters IAPrimitives --frame-boundary submit --frames 0..1";
    let ran = Run::subject_under(&wrapper, options, "full disk").finish();
    let results = ran.expect(0, "a frame could not be saved").unwrap();
    assert_eq!(draws(&results, "IAPrimitives"), [Ok(1)]);
}

#[test]
fn the_layer_does_nothing_unless_it_is_asked() {
    let ran = Run::subject_under(&["env", "-u", "GPA_RUN_FOLDER"], "", "labelled").finish();
    assert!(ran.printed.contains("1 passed"), "{}", ran.printed);
    assert!(ran.expect(2, "never used Vulkan").is_none());
}
