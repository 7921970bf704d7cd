//! What `gpa run` leaves of the processes, terminal and folders around it.

use std::{
    fs,
    process::{Command, Stdio},
};

use gpa_report::Capture;
use rustix::process::{Pid, Signal, kill_process};

use crate::support::*;

/// `program` with the folder and variables of `run`, and then `run`'s words as its arguments.
fn under(run: &Run, program: &[&str]) -> Command {
    let mut command = Command::new(program[0]);
    command.args(&program[1..]).arg(run.command.get_program()).args(run.command.get_args());
    let variables = run.command.get_envs().filter_map(|(name, value)| Some((name, value?)));
    command.current_dir(&run.folder).envs(variables);
    command
}

#[test]
fn only_what_the_program_started_is_ended() {
    let command = r#"sleep 100 & echo $! >ours; SCENARIO='script 9 * draw:1 go' exec "$@""#;
    let run = Run::shell(EACH_SUBMIT, command);
    // gpa inherits this child, as it does a `tee` or an X server.
    let inherit = r#"sleep 100 >/dev/null 2>&1 & echo $! >theirs; exec "$@""#;
    let output = under(&run, &["sh", "-c", inherit, "sh"]).output().unwrap();
    let [ours, theirs] =
        ["ours", "theirs"].map(|file| wait_for_file(&run.folder.path().join(file)));
    assert_eq!([is_running(&ours), is_running(&theirs)], [false, true]);
    kill_process(Pid::from_raw(theirs.trim().parse().unwrap()).unwrap(), Signal::TERM).unwrap();
    run.read(&output).expect(0, "");
}

#[test]
fn killing_gpa_ends_the_program_and_removes_the_temporary_folder() {
    let mut run = Run::shell("", r#"SCENARIO='script draw:1 go hang' "$@"; true"#);
    let mut gpa = run.command.stderr(Stdio::null()).spawn().unwrap();
    let program = wait_for_file(&run.folder.path().join("pid"));
    gpa.kill().unwrap();
    gpa.wait().unwrap();
    wait_until(|| !is_running(&program));
    wait_until(|| fs::read_dir(run.folder.path().join("tmp")).unwrap().count() == 0);
}

#[test]
fn a_terminal_that_the_program_set_raw_is_restored() {
    let command =
        r#"stty raw -echo; stty -g >during; SCENARIO='script 9 * draw:1 go; hang' exec "$@""#;
    let run = Run::shell(EACH_SUBMIT, command);
    let in_terminal = "import pty, sys; pty.spawn(['sh', '-c', 'stty -g >before; \"$@\"; stty -g >after'] + sys.argv)";
    let output = under(&run, &["python3", "-c", in_terminal]).output().unwrap();
    let [before, during, after] = ["before", "during", "after"]
        .map(|file| fs::read_to_string(run.folder.path().join(file)).unwrap());
    assert!(before != during && before == after, "{before} {during} {after}");
    assert!(run.read(&output).results.is_some());
}

#[test]
fn saving_a_long_frame_from_time_to_time_keeps_two_files_of_it() {
    let ran = Run::script("--counters IAPrimitives", "300 * draw:1 go; files").finish();
    // The others are the job and the plan.
    ran.expect(0, "the layer has 4 files");
}

#[test]
fn a_capture_goes_to_standard_output_and_its_table_to_standard_error() {
    let run = Run::script("--counters IAPrimitives", "draw:2 go");
    let to_output = r#"gpa=$1; shift 4; exec "$gpa" run -o - "$@""#;
    let output = under(&run, &["sh", "-c", to_output, "sh"]).output().unwrap();
    assert_eq!(draws(&Capture::read(&output.stdout[..]).unwrap().results, "IAPrimitives"), [Ok(2)]);
    assert!(String::from_utf8_lossy(&output.stderr).contains("vkCmdDraw"));
    assert!(!run.folder.path().join("-").exists());
}
