//! What is particular to Windows: the job object, named pipes, the key and elevation.

use std::{
    fs::{self, File},
    process::{Child, Command},
    thread,
    time::Duration,
};

use gpa_report::Capture;
use tempfile::TempDir;
use windows_sys::Win32::UI::Input::KeyboardAndMouse::{
    KEYEVENTF_KEYUP, VK_CONTROL, VK_F9, keybd_event,
};

use crate::support::*;

/// Killing gpa must end all that it started.
struct Background(Child, Run);

impl Drop for Background {
    fn drop(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}

impl Background {
    /// `user` stands for the user's own folder.
    fn start(mut run: Run, user: &TempDir) -> Self {
        let printed = File::create(run.folder.path().join("printed")).unwrap();
        run.command.env("LOCALAPPDATA", user.path()).stderr(printed.try_clone().unwrap());
        Self(run.command.stdout(printed).spawn().unwrap(), run)
    }

    fn wait_for(&self, text: &str, times: usize) {
        let printed = || fs::read_to_string(self.1.folder.path().join("printed")).unwrap();
        wait_until(|| printed().matches(text).count() >= times);
    }

    fn triangles(&self) -> Vec<u64> {
        let results = Capture::load(self.1.folder.path().join("capture.json")).unwrap().results;
        draws(&results, "IAPrimitives").into_iter().map(Result::unwrap).collect()
    }
}

fn game(user: &TempDir) -> Background {
    let options = "--on-demand --key ctrl+F9 --frame-boundary submit";
    let game = Background::start(Run::script(options, "1000000 * draw:4 go"), user);
    game.wait_for("press Ctrl+F9 or run `gpa trigger", 1);
    game
}

/// The status of `gpa trigger`, and all that it printed.
fn trigger(user: &TempDir, arguments: &[&str]) -> (i32, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_gpa"));
    let output =
        command.env("LOCALAPPDATA", user.path()).arg("trigger").args(arguments).output().unwrap();
    (
        output.status.code().unwrap(),
        String::from_utf8([output.stderr, output.stdout].concat()).unwrap(),
    )
}

fn press(keys: &[u16]) {
    for flags in [0, KEYEVENTF_KEYUP] {
        keys.iter().for_each(|&key| unsafe { keybd_event(key as u8, 0, flags, 0) });
        thread::sleep(Duration::from_millis(500));
    }
}

#[test]
fn a_command_and_the_key_each_add_a_replayed_frame() {
    let user = TempDir::new().unwrap();
    let game = game(&user);
    let (code, printed) = trigger(&user, &[]);
    assert_eq!((code, game.triangles()), (0, vec![4]), "{printed}");
    press(&[VK_F9]);
    press(&[VK_CONTROL, VK_F9]);
    game.wait_for("vkCmdDraw", 2);
    assert_eq!(trigger(&user, &[&game.0.id().to_string()]).0, 0);
    assert_eq!(game.triangles(), [4; 3]);
}

#[test]
fn trigger_lists_the_runs_and_forgets_one_that_was_killed() {
    let user = TempDir::new().unwrap();
    let [first, second] = [(); 2].map(|()| game(&user));
    let (code, printed) = trigger(&user, &[]);
    assert!(code == 2 && printed.contains(&format!("{} (", first.0.id())), "{printed}");
    drop(first);
    assert_eq!((trigger(&user, &[]).0, second.triangles()), (0, vec![4]));
    drop(second);
    assert!(trigger(&user, &[]).1.contains("no `gpa run --on-demand` running"));
}

#[test]
fn a_launchers_program_is_measured_and_ended_even_if_gpa_is_killed() {
    let launched = |options| {
        Run::subject_under(&["cmd", "/c", "start", "/b"], options, "script draw:5 go hang")
    };
    let mut run = launched("--frame-boundary submit --frames 0");
    let (output, pid) = (run.command.output().unwrap(), run.folder.path().join("pid"));
    assert!(fs::read_to_string(pid).ok().is_none_or(|pid| !is_running(&pid)));
    assert_eq!(draws(&run.read(&output).expect(0, "").unwrap(), "IAPrimitives"), [Ok(5)]);

    let gpa = Background::start(launched(""), &TempDir::new().unwrap());
    let pid = wait_for_file(&gpa.1.folder.path().join("pid"));
    assert!(is_running(&pid));
    drop(gpa);
    wait_until(|| !is_running(&pid));
}

#[test]
fn a_crash_and_an_exit_keep_what_was_waited_for() {
    for (scenario, code, message) in [("crash", 2, "crashed"), ("exit", 0, "")] {
        let results = Run::subject("", scenario).finish().expect(code, message).unwrap();
        assert_eq!(draws(&results, "IAPrimitives"), [Ok(6)]);
    }
}

/// Wine's processes all count as elevated.
#[test]
fn an_elevated_process_is_named_as_the_cause() {
    let ran = Run::new("", &["cmd", "/c", "exit"].map(Into::into)).finish();
    ran.expect(2, "the layer did not start in cmd: gpa is running as administrator");
}
