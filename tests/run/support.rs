//! Running the command, and reading what it saved.

use std::{
    env,
    ffi::OsString,
    fs,
    process::{Command, Output},
    time::{Duration, Instant},
};

use gpa_core::{MissingKind, Results, SampleKind};
use gpa_report::Capture;
use tempfile::TempDir;

pub(crate) const EACH_SUBMIT: &str = "--counters IAPrimitives --frame-boundary submit";

pub(crate) struct Run {
    pub(crate) command: Command,
    /// Holds the capture, and a folder that stands for the system's temporary one.
    pub(crate) folder: TempDir,
}

pub(crate) struct Ran {
    pub(crate) code: Option<i32>,
    /// Standard error, and then the table.
    pub(crate) printed: String,
    pub(crate) results: Option<Results>,
}

impl Run {
    pub(crate) fn new(options: &str, program: &[OsString]) -> Self {
        Self::with_output("capture.json", options, program)
    }

    pub(crate) fn saving_to(output: &str) -> Self {
        Self::with_output(output, "", &["true".into()])
    }

    fn with_output(output: &str, options: &str, program: &[OsString]) -> Self {
        let folder = TempDir::new().unwrap();
        fs::create_dir(folder.path().join("tmp")).unwrap();
        let mut command = Command::new(env!("CARGO_BIN_EXE_gpa"));
        command
            .current_dir(&folder)
            .envs(["TMPDIR", "TMP"].map(|name| (name, folder.path().join("tmp"))));
        command
            .args(["run", "-o", output])
            .args(options.split_whitespace())
            .arg("--")
            .args(program);
        Self { command, folder }
    }

    /// Profiles a scenario of [`crate::subject`].
    pub(crate) fn subject(options: &str, scenario: &str) -> Self {
        Self::subject_under(&[], options, scenario)
    }

    /// Profiles a script of [`crate::subject::script`].
    pub(crate) fn script(options: &str, script: &str) -> Self {
        Self::subject(options, &format!("script {script}"))
    }

    /// Profiles a shell command, in which `"$@"` starts the subject.
    pub(crate) fn shell(options: &str, command: &str) -> Self {
        Self::subject_under(&["sh", "-c", command, "sh"], options, "")
    }

    /// Profiles a scenario that is started by the command `wrapper`.
    pub(crate) fn subject_under(wrapper: &[&str], options: &str, scenario: &str) -> Self {
        let words = ["--ignored", "--exact", "--nocapture", "subject::program"].map(OsString::from);
        let start = wrapper.iter().map(OsString::from).chain([env::current_exe().unwrap().into()]);
        let program: Vec<_> = start.chain(words).collect();
        let mut run = Self::new(options, &program);
        run.command.env("SCENARIO", scenario);
        run
    }

    pub(crate) fn finish(mut self) -> Ran {
        let output = self.command.output().unwrap();
        self.read(&output)
    }

    pub(crate) fn read(self, output: &Output) -> Ran {
        let printed =
            String::from_utf8_lossy(&[&output.stderr[..], &output.stdout].concat()).into_owned();
        for complaint in
            ["Validation Error", "VUID-", "validation messages", "violation", "panicked"]
        {
            assert!(!printed.contains(complaint), "{printed}");
        }
        assert_eq!(
            fs::read_dir(self.folder.path().join("tmp")).unwrap().count(),
            0,
            "temporary files are left"
        );
        let results = Capture::load(self.folder.path().join("capture.json"))
            .ok()
            .map(|capture| capture.results);
        Ran { code: output.status.code(), printed, results }
    }

    /// The results of a run that must go well, with no warning.
    #[track_caller]
    pub(crate) fn results(self) -> Results {
        let Ran { code, printed, results } = self.finish();
        assert!(
            code == Some(0)
                && results
                    .as_ref()
                    .is_some_and(|r| r.warnings.is_empty() && r.incomplete.is_empty()),
            "{printed}"
        );
        results.unwrap()
    }
}

impl Ran {
    #[track_caller]
    pub(crate) fn expect(self, code: i32, message: &str) -> Option<Results> {
        assert!(
            self.code == Some(code) && self.printed.contains(message),
            "{:?}: {}",
            self.code,
            self.printed
        );
        self.results
    }
}

/// A counter's value for each draw.
pub(crate) fn draws(results: &Results, counter: &str) -> Vec<Result<u64, MissingKind>> {
    let values = results
        .rows()
        .filter(|row| row.kind() == SampleKind::Draw)
        .map(|row| row.value(counter).unwrap());
    values.map(|value| value.as_u64().ok_or_else(|| value.missing().unwrap().kind())).collect()
}

/// Each row as its label, indented by its depth, and a counter's value.
pub(crate) fn outline(results: &Results, counter: &str) -> Vec<String> {
    let line = |row: gpa_core::Row<'_>| {
        let depth = std::iter::successors(row.parent(), |row| row.parent()).count();
        let value =
            row.value(counter).unwrap().as_u64().map_or("-".into(), |value| value.to_string());
        format!("{}{} {value}", ".".repeat(depth), row.label())
    };
    results.rows().map(line).collect()
}

/// The text of a file, once it has been written.
pub(crate) fn wait_for_file(path: &std::path::Path) -> String {
    wait_until(|| path.exists());
    fs::read_to_string(path).unwrap()
}

#[track_caller]
pub(crate) fn wait_until(is_so: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(100);
    while !is_so() {
        assert!(Instant::now() < deadline, "it never came about");
        std::thread::sleep(Duration::from_millis(10));
    }
}

#[cfg(windows)]
pub(crate) fn is_running(process: &str) -> bool {
    use windows_sys::Win32::System::Threading::*;
    let handle = unsafe { OpenProcess(PROCESS_SYNCHRONIZE, 0, process.trim().parse().unwrap()) };
    !handle.is_null() && unsafe { WaitForSingleObject(handle, 0) } != 0
}

#[cfg(target_os = "linux")]
pub(crate) fn is_running(process: &str) -> bool {
    let status = fs::read_to_string(format!("/proc/{}/stat", process.trim()));
    status.is_ok_and(|status| !status.contains(") Z "))
}

pub(crate) fn over_test_layer(options: &str, scenario: &str) -> Run {
    let mut run = Run::subject(options, scenario);
    run.command.env("TEST_LAYER", "1");
    run
}
