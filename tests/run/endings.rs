//! Programs that end badly, and requests that cannot be met.

use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};

use crate::support::*;

#[test]
fn what_was_collected_is_kept_after_a_crash_or_an_exit_without_cleaning_up() {
    let crashed = Run::subject("--counters IAPrimitives", "crash").finish().expect(2, "crashed");
    assert_eq!(draws(&crashed.unwrap(), "IAPrimitives"), [Ok(6)]);
    let abrupt = Run::script("--counters IAPrimitives", "draw:6 go draw:1 gated _exit").finish();
    let abrupt = abrupt.expect(2, "ended abruptly").unwrap();
    assert!(abrupt.incomplete.iter().any(|why| why.contains("may be incomplete")));
    assert_eq!(draws(&abrupt, "IAPrimitives"), [Ok(6)]);
    let exited = Run::subject("", "exit").finish().expect(0, "without destroying its device");
    assert_eq!(draws(&exited.unwrap(), "IAPrimitives"), [Ok(6)]);
}

#[test]
fn ctrl_c_keeps_what_was_collected_and_leaves_no_process() {
    let mut run = Run::subject("--counters IAPrimitives", "hang");
    let gpa = run.command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let program = wait_for_file(&run.folder.path().join("pid"));
    kill_process(Pid::from_child(&gpa), Signal::INT).unwrap();
    let output = gpa.wait_with_output().unwrap();
    assert!(!is_running(&program));
    assert_eq!(
        draws(&run.read(&output).expect(2, "interrupted").unwrap(), "IAPrimitives"),
        [Ok(6)]
    );
}

#[test]
fn each_run_that_measures_nothing_says_why_and_writes_no_capture() {
    for (run, message) in [
        (Run::new("", &["true".into()]), "true never used Vulkan"),
        (
            Run::shell("", "VK_DRIVER_FILES=absent \"$@\" >/dev/null 2>&1"),
            "vkCreateInstance may have failed",
        ),
        (Run::shell("--timeout 1s", "sleep 100 &"), "what it left running (sleep) created no"),
        (Run::new("--timeout 1s", &["sleep".into(), "100".into()]), "timed out after 1s"),
        (
            Run::new("--window 1 --frame-boundary submit", &["true".into()]),
            "needs --frame-boundary present",
        ),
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
    assert!(ran.expect(2, "must keep GPA_RUN_FOLDER").is_none());
}

#[test]
fn a_timeout_keeps_the_last_frame_of_a_program_that_idles() {
    let (options, script) = ("--frame-boundary submit --timeout 10s", "draw:1 go draw:2 go hang");
    let results = Run::script(options, script).finish().expect(0, "so its last is shown").unwrap();
    assert_eq!((draws(&results, "IAPrimitives"), results.incomplete.len()), (vec![Ok(2)], 1));
}

#[test]
fn work_in_an_exit_handler_is_measured_and_its_device_counts_as_destroyed() {
    let results = Run::subject("--counters IAPrimitives", "exit handler").results();
    assert_eq!(draws(&results, "IAPrimitives"), [Ok(2), Ok(3)]);
}

#[test]
fn a_folder_or_setting_that_keeps_the_layer_out_is_named() {
    let mut run = Run::new("", &["true".into()]);
    let odd = run.folder.path().join("a:b");
    std::fs::create_dir(&odd).unwrap();
    run.command.env("TMPDIR", odd);
    run.finish().expect(2, "has a `:`");

    let mut run = Run::new("", &["true".into()]);
    let settings = run.folder.path().join("vulkan/loader_settings.d");
    std::fs::create_dir_all(&settings).unwrap();
    std::fs::write(settings.join("vk_loader_settings.json"), "{}").unwrap();
    run.command.env("XDG_DATA_HOME", run.folder.path());
    run.finish().expect(2, "vk_loader_settings.json may keep the layer out");
}

#[test]
fn the_layer_survives_a_program_that_sets_the_loaders_variables() {
    for setting in [
        "VK_LAYER_PATH=/usr/share/vulkan/explicit_layer.d",
        "VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation",
        "VK_LOADER_LAYERS_DISABLE=~implicit~",
    ] {
        let run =
            Run::subject_under(&["env", setting], "--counters IAPrimitives", "script draw:2 go");
        assert_eq!(draws(&run.results(), "IAPrimitives"), [Ok(2)], "{setting}");
    }
}
