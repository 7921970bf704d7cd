//! Programs that start others.

use std::{io::Write, process::Stdio};

use crate::support::*;

const TWO: &str =
    r#"SCENARIO='script 9 * draw:1 go' "$@"; SCENARIO='script 9 * draw:2 go' "$@" later"#;
const TWO_PASSES: &str = "--counters GPUTime,IAPrimitives --frame-boundary submit";

#[test]
fn the_process_that_was_measured_is_named_and_another_can_be_chosen() {
    let first = Run::shell(TWO_PASSES, TWO).finish().expect(0, "measured process 0 (run-").unwrap();
    assert_eq!(draws(&first, "IAPrimitives"), [Ok(1)]);
    let ran = Run::shell(&format!("{TWO_PASSES} --process 1"), TWO).finish();
    assert_eq!(draws(&ran.expect(0, "and not process 0").unwrap(), "IAPrimitives"), [Ok(2)]);
    let ran = Run::shell(&format!("{TWO_PASSES} --process game"), TWO).finish();
    assert!(ran.expect(2, "no process is \"game\"; there was process 0").is_none());
}

#[test]
fn a_process_is_chosen_by_its_name() {
    let command = r#"SCENARIO='script 9 * draw:1 go' "$@"; ln -sf "$1" game; shift
        SCENARIO='script 9 * draw:7 go' ./game "$@""#;
    let ran = Run::shell(&format!("{TWO_PASSES} --process game"), command).finish();
    assert_eq!(draws(&ran.expect(0, "process 1 (game").unwrap(), "IAPrimitives"), [Ok(7)]);
}

#[test]
fn later_launches_find_the_same_process_when_another_comes_first() {
    let command = r#"[ -e again ] && SCENARIO='script 9 * draw:2 go' "$@" other; touch again
        SCENARIO='script 9 * draw:1 go' "$@""#;
    let ran = Run::shell(&format!("{TWO_PASSES} --repeat 2"), command).finish();
    assert_eq!(draws(&ran.expect(0, "").unwrap(), "IAPrimitives"), [Ok(1)]);
}

#[test]
fn processes_without_frames_are_all_kept_and_told_apart() {
    let command = r#"SCENARIO='script draw:1 go' "$@"; SCENARIO='script draw:2 go' "$@""#;
    let results = Run::shell("", command).finish().expect(0, "), process 1 (").unwrap();
    assert_eq!(draws(&results, "IAPrimitives"), [Ok(1), Ok(2)]);
    assert!(results.row(3).unwrap().attribute("process").unwrap().starts_with("1: run-"));
}

#[test]
fn a_game_may_start_vulkan_seconds_after_its_launcher_has_gone() {
    let command = r#"(sleep 4; SCENARIO='script 9 * draw:7 go' "$@") &"#;
    let results = Run::shell(EACH_SUBMIT, command).finish().expect(0, "measured process 0");
    assert_eq!(draws(&results.unwrap(), "IAPrimitives"), [Ok(7)]);
}

#[test]
fn each_launch_reads_a_file_on_standard_input_and_a_pipe_is_named_as_the_cause() {
    let (command, input) = (r#"read work; SCENARIO="script $work" exec "$@""#, "draw:3 go\n");
    let mut run = Run::shell("--relaunch", command);
    let file = run.folder.path().join("input");
    std::fs::write(&file, input).unwrap();
    run.command.stdin(std::fs::File::open(file).unwrap());
    assert_eq!(draws(&run.results(), "IAPrimitives"), [Ok(3)]);

    let mut run = Run::shell("--relaunch", command);
    let piped = run.command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut gpa = piped.spawn().unwrap();
    gpa.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    run.read(&gpa.wait_with_output().unwrap()).expect(2, "standard input is a pipe");
}

#[test]
fn a_child_of_fork_counts_its_own_frames() {
    let run = Run::script(EACH_SUBMIT, "3 * draw:1 go; fork; 5 * draw:2 go; draw:3 go exit:0");
    let results = run.finish().expect(0, "measured in process 1 (").unwrap();
    assert_eq!(draws(&results, "IAPrimitives"), [Ok(3)]);
}

#[test]
fn a_game_that_crashes_after_its_splash_screen_is_not_hidden_by_that() {
    let command =
        r#"SCENARIO='script 3 * draw:1 go' "$@"; SCENARIO='script draw:9 gated _exit' "$@""#;
    Run::shell(EACH_SUBMIT, command).finish().expect(2, "ended abruptly");
}

#[test]
fn processes_that_are_left_running_and_ended_are_named() {
    let run =
        Run::shell("--counters IAPrimitives", r#"SCENARIO='script draw:1 go' "$@"; sleep 100 &"#);
    run.finish().expect(0, "left processes running (sleep)");
}
