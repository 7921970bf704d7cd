//! Frames that a key, `gpa trigger` or the clock chooses.

use std::{
    fs::{self, File},
    os::unix::fs::PermissionsExt,
    path::Path,
    process::{Child, Command, Output},
};

use gpa_core::{Picture, Results};
use gpa_report::Capture;
use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;
use x11rb::{
    CURRENT_TIME,
    connection::Connection,
    protocol::{
        xproto::{self, ConnectionExt as _, InputFocus, WindowClass},
        xtest::ConnectionExt as _,
    },
    rust_connection::RustConnection,
    wrapper::ConnectionExt as _,
};
use xkeysym::Keysym;

use crate::{display::Display, support::*};

const ON_DEMAND: &str = "--on-demand --counters GPUTime,IAPrimitives,IsolatedTime";

/// A runtime folder of the test's own, so that it meets no other run of this user's.
struct User(TempDir);

impl User {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn start(&self, mut run: Run) -> Background {
        let [out, errors] =
            ["out", "errors"].map(|name| File::create(run.folder.path().join(name)).unwrap());
        run.command.env("XDG_RUNTIME_DIR", self.0.path()).env_remove("WAYLAND_DISPLAY");
        let gpa = run.command.stdout(out).stderr(errors).spawn().unwrap();
        let started = Background { gpa: Guard(gpa), run };
        started.wait_for(&format!("run `gpa trigger {}`", started.id()));
        started
    }

    /// The status of `gpa trigger`, and all that it printed.
    fn trigger(&self, arguments: &[&str]) -> (i32, String) {
        let mut command = Command::new(env!("CARGO_BIN_EXE_gpa"));
        command.env("XDG_RUNTIME_DIR", self.0.path()).arg("trigger").args(arguments);
        let Output { status, stdout, stderr } = command.output().unwrap();
        (status.code().unwrap(), String::from_utf8([stderr, stdout].concat()).unwrap())
    }

    #[track_caller]
    fn capture(&self, arguments: &[&str]) -> u32 {
        let (code, printed) = self.trigger(arguments);
        assert_eq!(code, 0, "{printed}");
        printed.rsplit_once("captured frame ").unwrap().1.trim().parse().unwrap()
    }

    #[track_caller]
    fn fail(&self, arguments: &[&str], message: &str) {
        let (code, printed) = self.trigger(arguments);
        assert!(code == 2 && printed.contains(message), "{code}: {printed}");
    }

    fn sockets(&self) -> usize {
        fs::read_dir(self.0.path().join("gpa")).unwrap().count()
    }
}

/// Ends a process that a failed test would leave running.
struct Guard(Child);

impl Drop for Guard {
    fn drop(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}

struct Background {
    gpa: Guard,
    run: Run,
}

impl Background {
    fn id(&self) -> String {
        self.gpa.0.id().to_string()
    }

    fn folder(&self) -> &Path {
        self.run.folder.path()
    }

    fn errors(&self) -> String {
        fs::read_to_string(self.folder().join("errors")).unwrap()
    }

    #[track_caller]
    fn wait_for(&self, note: &str) {
        wait_until(|| self.errors().contains(note) || !is_running(&self.id()));
        assert!(self.errors().contains(note), "{}", self.errors());
    }

    fn saved(&self) -> Results {
        Capture::load(self.folder().join("capture.json")).unwrap().results
    }

    fn wait(mut self) -> Ran {
        let status = self.gpa.0.wait().unwrap();
        let [stdout, stderr] =
            ["out", "errors"].map(|name| fs::read(self.folder().join(name)).unwrap());
        self.run.read(&Output { status, stdout, stderr })
    }

    fn interrupt(self) -> Ran {
        kill_process(Pid::from_child(&self.gpa.0), Signal::INT).unwrap();
        self.wait()
    }
}

fn frames(results: &Results) -> Vec<u32> {
    let mut frames: Vec<_> = results.rows().map(|row| row.frame()).collect();
    frames.dedup();
    frames
}

/// A headless program that has a device, and never ends a frame.
fn idle(user: &User) -> Background {
    let mut run = Run::script(ON_DEMAND, "draw:1 go hang");
    run.command.env_remove("DISPLAY");
    user.start(run)
}

#[test]
fn each_trigger_adds_a_frame_that_is_saved_by_the_time_it_returns() {
    let (display, user) = (Display::start(), User::new());
    let wrapper = ["sh", "-c", "vkcube & echo $! >pid.part; mv pid.part pid; wait; sleep 0"];
    let gpa = user.start(display.run(&format!("{ON_DEMAND} --repeat 2"), &wrapper));
    let (own, program) = (gpa.id(), wait_for_file(&gpa.folder().join("pid")));
    let mut captured = Vec::new();
    for arguments in [&[][..], &[&*own], &[program.trim()]] {
        captured.push(user.capture(arguments));
        assert_eq!(frames(&gpa.saved()), captured);
    }
    kill_process(Pid::from_raw(program.trim().parse().unwrap()).unwrap(), Signal::TERM).unwrap();
    let ran = gpa.wait();
    assert_eq!(ran.printed.matches("vkCmdDraw").count(), 3, "{}", ran.printed);
    assert!(!ran.printed.contains(['\x1b', '\r']), "{}", ran.printed);
    let results = ran.expect(0, &format!("captured frame {}", captured[2])).unwrap();
    assert_eq!(draws(&results, "IAPrimitives"), [Ok(12); 3]);
    assert!(draws(&results, "IsolatedTime").iter().all(Result::is_ok));
    assert_eq!((results.repeats, results.incomplete.len(), user.sockets()), (2, 0, 0));
}

#[test]
fn each_triggered_frame_is_explained() {
    let (display, user) = (Display::start(), User::new());
    let gpa = user.start(display.run("--on-demand --explain", &["vkcube"]));
    let captured = [(); 2].map(|()| user.capture(&[]));
    let ran = gpa.interrupt();
    assert_eq!(ran.printed.matches("The costliest commands").count(), 2, "{}", ran.printed);
    let results = ran.expect(0, "").unwrap();
    let pictured = results.rows().filter(|row| row.attribute(Picture::COVERAGE).is_some());
    assert_eq!(Vec::from_iter(pictured.map(|row| row.frame())), captured);
}

struct Keyboard(RustConnection);

impl Keyboard {
    fn send(&self, event: u8, key: Keysym) {
        let (first, last) = (self.0.setup().min_keycode, self.0.setup().max_keycode);
        let layout = self.0.get_keyboard_mapping(first, last - first + 1).unwrap().reply().unwrap();
        let at = layout.keysyms.iter().position(|&symbol| symbol == key.raw()).unwrap();
        let code = first + (at / usize::from(layout.keysyms_per_keycode)) as u8;
        self.0.xtest_fake_input(event, code, CURRENT_TIME, 0, 0, 0, 0).unwrap().check().unwrap();
    }

    /// Presses the keys in turn, and then releases them.
    fn press(&self, keys: &[Keysym]) {
        keys.iter().for_each(|&key| self.send(xproto::KEY_PRESS_EVENT, key));
        keys.iter().rev().for_each(|&key| self.send(xproto::KEY_RELEASE_EVENT, key));
    }

    fn focus(&self, window: u32) {
        self.0.set_input_focus(InputFocus::NONE, window, CURRENT_TIME).unwrap().check().unwrap();
    }

    fn root(&self) -> u32 {
        self.0.setup().roots[0].root
    }

    fn new_window(&self) -> u32 {
        let (window, class) = (self.0.generate_id().unwrap(), WindowClass::INPUT_OUTPUT);
        self.0
            .create_window(0, window, self.root(), 0, 0, 9, 9, 0, class, 0, &Default::default())
            .unwrap();
        self.0.map_window(window).unwrap();
        self.0.sync().unwrap();
        window
    }
}

#[test]
fn the_key_triggers_once_for_each_press_unless_another_program_has_the_focus() {
    let (display, user) = (Display::start(), User::new());
    let run = display.run(&format!("{ON_DEMAND} --key ctrl+f9"), &["sh", "-c", "vkcube; true"]);
    let gpa = user.start(run);
    gpa.wait_for("press Ctrl+F9");
    let keyboard = Keyboard(x11rb::connect(Some(&display.1)).unwrap().0);
    let wait_for_frames =
        |count| wait_until(|| gpa.errors().matches("captured frame").count() >= count);
    let (ctrl, key) = (Keysym::Control_L, Keysym::F9);

    keyboard.press(&[key]);
    keyboard.press(&[ctrl, Keysym::F8]);
    keyboard.press(&[ctrl, key, key, key]);
    wait_for_frames(1);
    let cube = keyboard.0.query_tree(keyboard.root()).unwrap().reply().unwrap().children[0];
    keyboard.focus(keyboard.new_window());
    keyboard.press(&[ctrl, key]);
    gpa.wait_for("Ctrl+F9 is ignored while another program has the focus");
    keyboard.focus(cube);
    keyboard.press(&[Keysym::Shift_L, Keysym::Control_R, key]);
    wait_for_frames(2);
    // Triggers are answered in order, so any that should not have counted would come before this.
    user.capture(&[]);
    assert_eq!(draws(&gpa.interrupt().expect(0, "").unwrap(), "IAPrimitives"), [Ok(12); 3]);
}

#[test]
fn the_program_gets_the_key_too() {
    let (display, user) = (Display::start(), User::new());
    // vkcube ends when Escape is released.
    let gpa = user.start(display.run(&format!("{ON_DEMAND} --key Escape --after 0s"), &["vkcube"]));
    gpa.wait_for("captured frame");
    let keyboard = Keyboard(x11rb::connect(Some(&display.1)).unwrap().0);
    keyboard.focus(keyboard.0.query_tree(keyboard.root()).unwrap().reply().unwrap().children[0]);
    keyboard.send(xproto::KEY_PRESS_EVENT, Keysym::Escape);
    wait_until(|| gpa.errors().matches("captured frame").count() == 2);
    keyboard.send(xproto::KEY_RELEASE_EVENT, Keysym::Escape);
    wait_until(|| !is_running(&gpa.id()));
    assert_eq!(draws(&gpa.wait().expect(0, "").unwrap(), "IAPrimitives"), [Ok(12); 2]);
}

#[test]
fn after_alone_captures_one_frame_and_ends_the_program() {
    let display = Display::start();
    let ran = display.run("--after 1s", &["vkcube"]).finish();
    assert_eq!(ran.printed.matches("vkCmdDraw").count(), 1, "{}", ran.printed);
    assert_eq!(draws(&ran.expect(0, "").unwrap(), "IAPrimitives"), [Ok(12)]);
    let early = display.run("--after 1h", &["vkcube", "--c", "3"]).finish();
    assert!(early.expect(2, "ended after 3 frames, before --after 1h had passed").is_none());
}

#[test]
fn of_two_processes_the_newer_is_measured_unless_one_is_chosen() {
    let both = "vkcube --width 40 --height 40 & until [ -e go ]; do sleep 0.05; done; exec vkcube --width 50 --height 50";
    for (options, expected) in [("", "50x50"), ("--process 0", "40x40")] {
        let (display, user) = (Display::start(), User::new());
        let gpa = user.start(display.run(&format!("{ON_DEMAND} {options}"), &["sh", "-c", both]));
        let target = || {
            let number = user.capture(&[]);
            let saved = gpa.saved();
            let mut rows = saved.rows().filter(|row| row.frame() == number);
            (
                rows.next_back().unwrap().attribute("target").unwrap().to_owned(),
                saved.warnings.concat(),
            )
        };
        assert_eq!(target().0, "40x40");
        fs::write(gpa.folder().join("go"), "").unwrap();
        wait_until(
            || matches!(target(), (size, warnings) if size == expected && warnings.contains("process 1")),
        );
        assert_eq!(target().0, expected);
        gpa.interrupt().expect(0, "--process chooses one");
    }
}

#[test]
fn a_trigger_that_gets_no_frame_says_why_on_both_sides() {
    let user = User::new();
    let gpa = idle(&user);
    gpa.wait_for("no key can be read: DISPLAY is not set");
    wait_for_file(&gpa.folder().join("pid"));
    let ran = std::thread::scope(|scope| {
        scope
            .spawn(|| user.fail(&[], "interrupted after 0 frames, before a trigger got its frame"));
        gpa.wait_for("has ended no frame; if it never presents, use --frame-boundary submit");
        user.fail(&["--timeout", "100ms"], "no frame was captured in 100ms");
        gpa.interrupt()
    });
    assert!(ran.expect(2, "nothing was measured: interrupted").is_none());
    let unused = user.start(Run::shell(ON_DEMAND, r#"sleep 1; SCENARIO=steady exec "$@""#));
    assert!(unused.wait().expect(2, "before any trigger came").is_none());
}

#[test]
fn trigger_lists_the_runs_to_choose_from_and_forgets_one_that_was_killed() {
    let user = User::new();
    user.fail(&[], "you have no `gpa run --on-demand` running");
    let (first, second) = (idle(&user), idle(&user));
    for run in [&first, &second] {
        user.fail(&[], &format!("{} ({}", run.id(), env!("CARGO_BIN_EXE_gpa")));
    }
    user.fail(&[&std::process::id().to_string()], "is no `gpa run --on-demand` of yours");
    drop((first, second));
    assert_eq!(user.sockets(), 2);
    user.fail(&[], "you have no `gpa run --on-demand` running");
    assert_eq!(user.sockets(), 0);
}

#[test]
fn a_folder_that_other_users_can_enter_is_refused() {
    let user = User::new();
    let folder = user.0.path().join("gpa");
    fs::create_dir(&folder).unwrap();
    fs::set_permissions(&folder, fs::Permissions::from_mode(0o755)).unwrap();
    user.fail(&[], "it is not yours alone");
    let mut run = Run::new(ON_DEMAND, &["true".into()]);
    run.command.env("XDG_RUNTIME_DIR", user.0.path());
    assert!(run.finish().expect(2, "it is not yours alone").is_none());
}

#[test]
fn a_capture_for_standard_output_is_written_once_at_the_end() {
    let (display, user) = (Display::start(), User::new());
    let mut run = display.run("", &[]);
    let variables: Vec<_> = run
        .command
        .get_envs()
        .map(|(name, value)| (name.to_owned(), value.unwrap().to_owned()))
        .collect();
    run.command = Command::new(env!("CARGO_BIN_EXE_gpa"));
    run.command.envs(variables).args(["run", "--on-demand", "-o", "-", "vkcube"]);
    let mut gpa = user.start(run);
    let captured = [user.capture(&[]), user.capture(&[])];
    assert_eq!(gpa.errors().matches("vkCmdDraw").count(), 2);
    kill_process(Pid::from_child(&gpa.gpa.0), Signal::INT).unwrap();
    assert!(gpa.gpa.0.wait().unwrap().success());
    assert_eq!(frames(&Capture::load(gpa.folder().join("out")).unwrap().results), captured);
}

/// Runs its arguments in a terminal, triggers once a frame rate shows, and then presses Ctrl-C.
const IN_TERMINAL: &str = r#"
import os, pty, subprocess, sys
process, terminal = pty.fork()
if process == 0:
    os.execv(sys.argv[1], sys.argv[1:])
shown, trigger = b'', None
try:
    while more := os.read(terminal, 65536):
        shown += more
        if not trigger and b' fps' in shown:
            trigger = subprocess.Popen([sys.argv[1], 'trigger'], stdout=subprocess.DEVNULL)
        if b' fps' in more and b'vkCmdDraw' in shown:
            os.write(terminal, b'\x03')
except OSError:
    pass
sys.stdout.buffer.write(shown)
sys.exit(os.waitstatus_to_exitcode(os.waitpid(process, 0)[1]))
"#;

#[test]
fn a_terminal_shows_one_line_of_status_that_leaves_nothing_behind() {
    let (display, user) = (Display::start(), User::new());
    let run = display.run(&format!("{ON_DEMAND} --repeat 100 --timeout 100s"), &["vkcube"]);
    let mut python = Command::new("python3");
    python.args(["-c", IN_TERMINAL]).arg(run.command.get_program()).args(run.command.get_args());
    python.envs(run.command.get_envs().map(|(name, value)| (name, value.unwrap())));
    python.env("XDG_RUNTIME_DIR", user.0.path()).env("TERM", "xterm").current_dir(&run.folder);
    let output = python.output().unwrap();
    let shown = String::from_utf8(output.stdout.clone()).unwrap();
    assert!(shown.contains("gpa: frame ") && shown.contains("gpa: replaying ["), "{shown}");
    // What stays of a line is what follows its last erasure.
    let left: Vec<_> =
        shown.split("\r\n").map(|line| line.rsplit("\r\x1b[K").next().unwrap()).collect();
    assert!(left.iter().all(|line| !line.contains(['\x1b', '\r'])), "{left:#?}");
    assert_eq!(left.iter().filter(|line| line.starts_with("gpa: captured frame ")).count(), 1);
    assert_eq!(draws(&run.read(&output).expect(0, "").unwrap(), "IAPrimitives"), [Ok(12)]);
}

#[test]
fn options_that_exclude_each_other_are_named() {
    for (options, message) in [
        ("--on-demand --relaunch", "--on-demand needs replay, which --relaunch turns off"),
        ("--after 1s --one-run", "--after needs replay, which --one-run turns off"),
        ("--split-draws --relaunch", "--split-draws needs replay, which --relaunch turns off"),
        ("--split-draws --regions-only", "which --regions-only leaves out"),
        ("--relaunch --one-run", "two ways to get the passes"),
        ("--on-demand --frames 3", "--on-demand and --frames are two ways to choose the frames"),
        ("--after 2s --timeout 1s", "before --after has passed"),
        ("--key F1", "--on-demand"),
        ("--on-demand --key Super+x", "\"Super+x\" is not a key"),
    ] {
        assert!(Run::new(options, &["true".into()]).finish().expect(2, message).is_none());
    }
}
