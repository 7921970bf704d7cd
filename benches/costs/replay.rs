//! What `gpa run` costs a program while it waits for a trigger, and from a trigger to its table.

use std::{
    env,
    io::Read,
    mem::MaybeUninit,
    path::Path,
    process::{Command, Stdio},
    time::Duration,
};

use gpa_core::Results;
use gpa_report::Capture;
use rustix::process::{Pid, Signal, kill_process};

use crate::{
    Figure,
    subject::{self, alone, gpa, result, under},
    timed,
};

/// Names a build of the released command, to compare with.
const RELEASED: &str = "GPA_RELEASED";
const WAITING: &str = "--on-demand --frame-boundary submit";
/// The counters that it measures by default.
const RELEASED_DEFAULT: &str = "--counters GPUTime,IAVertices,IAPrimitives,VSInvocations,PSInvocations,CSInvocations,SamplesPassed";

pub(crate) fn waiting() -> Vec<Figure> {
    vec![
        command("waiting_ns", "a one-time buffer's command while waiting", "one-time commands"),
        command("storing_ns", "a stored command while waiting", "reusable commands"),
        growth(),
    ]
}

fn command(key: &'static str, what: &str, name: &str) -> Figure {
    let rounds = (0..10).map(|_| [result(under(gpa(), WAITING, name)), result(alone(name))]);
    let [layered, plain] = rounds.reduce(|a, b| [a[0].min(b[0]), a[1].min(b[1])]).unwrap();
    Figure::new(key, what, layered - plain, format!("{layered:.0} ns, less {plain:.0} without gpa"))
}

fn growth() -> Figure {
    let what = format!("KiB that {} frames add while waiting", subject::FRAMES);
    let beside = format!("{:.0} without gpa", result(alone("frames")));
    Figure::new("waiting_kib", &what, result(under(gpa(), WAITING, "frames")), beside)
}

/// Captures a frame of a subject that draws for ever. `inspect` gets the process of `gpa run` afterwards.
pub(crate) fn trigger(
    subject: &str,
    options: &str,
    inspect: impl FnOnce(u32),
) -> (Duration, Results) {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("capture.json");
    let options = format!("{WAITING} {options} -o {}", file.display());
    let mut run = under(gpa(), &options, subject);
    let mut run = run.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    std::thread::sleep(Duration::from_secs(2));
    // The first is the one that a user waits for, and the slowest.
    let time = timed(|| {
        let answer = Command::new(gpa()).args(["trigger", &run.id().to_string()]).output().unwrap();
        assert!(answer.status.success(), "{answer:?}");
    });
    inspect(run.id());
    kill_process(Pid::from_child(&run), Signal::INT).unwrap();
    run.wait().unwrap();
    let results = Capture::load(file).unwrap().results;
    assert!(!results.is_empty() && results.columns().iter().all(|column| !column.has_missing()));
    (time, results)
}

/// In milliseconds of the GPU's.
pub(crate) fn frame_time(results: &Results) -> f64 {
    let outermost = results.rows().filter(|row| row.parent().is_none());
    outermost.map(|row| row.value("GPUTime").unwrap().as_f64().unwrap() / 1e6).sum()
}

/// Ten runs of a frame.
pub(crate) fn trigger_to_table() -> Vec<Figure> {
    let (time, results) =
        trigger(subject::LARGE_TARGETS, "--counters GPUTime,IAVertices --repeat 5", drop);
    let beside = format!("{:.1} ms of GPU time for ten timed frames", 10.0 * frame_time(&results));
    vec![Figure::new("trigger_ms", "from a trigger to its table", time.as_secs_f64() * 1e3, beside)]
}

/// The seconds of user time of a command and all that it starts, and the most MiB that one of them held.
#[expect(clippy::zombie_processes, reason = "wait4 waits for it")]
fn usage(mut command: Command) -> [f64; 2] {
    let mut child = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let (mut status, mut usage, mut printed) = (0, MaybeUninit::uninit(), String::new());
    child.stderr.take().unwrap().read_to_string(&mut printed).unwrap();
    assert!(
        unsafe { libc::wait4(child.id() as i32, &mut status, 0, usage.as_mut_ptr()) } > 0
            && status == 0,
        "{printed}"
    );
    let libc::rusage { ru_utime: time, ru_maxrss, .. } = unsafe { usage.assume_init() };
    [time.tv_sec as f64 + time.tv_usec as f64 / 1e6, ru_maxrss as f64 / 1024.0]
}

pub(crate) fn million_draws() -> Vec<Figure> {
    let Some(released) = env::var_os(RELEASED) else {
        println!("{RELEASED} is not set, so a million draws are not measured.");
        return Vec::new();
    };
    let [ours, theirs] =
        [gpa(), Path::new(&released)].map(|gpa| usage(under(gpa, RELEASED_DEFAULT, "million")));
    let plain = usage(alone("million"));
    let figure = |key, what, (at, unit): (usize, &str)| {
        let beside =
            format!("{:.1} {unit} over {:.1}; {:.1} without gpa", ours[at], theirs[at], plain[at]);
        Figure::new(key, what, ours[at] / theirs[at], beside)
    };
    vec![
        figure("million_time", "user time for a million draws, over the release's", (0, "s")),
        figure("million_memory", "memory for those, over the release's", (1, "MiB")),
    ]
}
