//! Programs with several windows.

use std::{
    path::{Path, PathBuf},
    process::Command,
};

use crate::display::Display;

/// Compiles the program into a folder.
pub(crate) fn build(folder: &Path) -> PathBuf {
    let (program, source) = (folder.join("windows"), "tests/run/subject/windows.c");
    let mut compiler = Command::new("cc");
    compiler.args(["-Wall", "-Werror", source, "-lvulkan", "-lxcb", "-o"]).arg(&program);
    assert!(compiler.status().unwrap().success());
    program
}

/// The sizes that the measured frame fills, after checking the status and a message.
fn fills(options: &str, presents: &str, (code, message): (i32, &str)) -> Vec<String> {
    let folder = tempfile::tempdir().unwrap();
    let program = build(folder.path());
    let options = format!("--counters GPUTime {options}");
    let display = Display::start();
    let ran = display.run(&options, &[program.to_str().unwrap(), presents]).finish();
    let results = ran.expect(code, message).unwrap();
    assert_eq!(results.warnings.len(), usize::from(message.contains("end the frames")));
    results.rows().map(|row| row.attribute("arguments").unwrap().to_owned()).collect()
}

#[test]
fn a_frame_holds_the_work_for_both_windows_and_the_one_that_ends_it_is_named() {
    let both = "01".repeat(9);
    let message = "of the windows 0 (32x32), 1 (64x64), the presents of 0 end the frames";
    assert_eq!(fills("", &both, (0, message)), ["size=8", "size=4"]);
    assert_eq!(fills("--window 1", &both, (0, "")), ["size=4", "size=8"]);
    fills("--window 2", &both, (2, "has no window 2; its windows are 0 (32x32), 1 (64x64)"));
}

#[test]
fn a_splash_screen_that_stays_open_gives_way_to_the_window_that_presents() {
    assert_eq!(fills("", "0111111111", (0, "the presents of 1 end the frames")), ["size=8"]);
}
