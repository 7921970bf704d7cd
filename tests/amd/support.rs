//! Installed catalogs, simulated Radeons, and what their counters must give.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
    sync::{LazyLock, atomic::Ordering::SeqCst},
    time::Duration,
};

use gpa_core::{MissingKind, Results};
use gpa_test_vulkan::{Commands, Control, Options, Radeon, Rendering, Rig, VIOLATION, count};
use gpa_vulkan::{CommandList, EndedList, Features, ListOptions, Pass, SampleDesc, ash::vk};
use serde_json::Value;

pub(crate) const LIMIT: Duration = Duration::from_secs(60);

/// Vertices and workgroups.
pub(crate) type Work = (u64, u64);

pub(crate) fn checkout() -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "tests", "amd", "checkout"].iter().collect()
}

pub(crate) fn read_json(path: PathBuf) -> Value {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

/// The command, with its catalogs in this folder.
pub(crate) fn gpa(catalogs: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_gpa"));
    command.env("GPA_CATALOGS", catalogs);
    command
}

/// Standard output and standard error of a command that must end with this status.
#[track_caller]
pub(crate) fn finish(command: &mut Command, status: i32) -> [String; 2] {
    let output = command.output().unwrap();
    let [out, log] = [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
    assert_eq!(output.status.code(), Some(status), "{out}{log}");
    assert!(!log.contains(VIOLATION) && !log.contains("panicked"), "{log}");
    [out, log]
}

/// Where this process has installed the tests' own tables, and finds them.
pub(crate) static CATALOGS: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("catalogs");
    finish(gpa(&folder).args(["catalog", "import-amd"]).arg(checkout()), 0);
    // No C code reads the environment yet: every use of Vulkan waits for this.
    unsafe { env::set_var("GPA_CATALOGS", &folder) };
    folder
});

pub(crate) fn rig_with(control: &'static Control, features: fn(&mut Features)) -> Rig {
    Rig::new(Options { validation: false, control: Some(control), features, ..Options::default() })
}

/// Its timestamps count vertices.
pub(crate) fn control(chip: Radeon) -> &'static Control {
    LazyLock::force(&CATALOGS);
    let control = &*Box::leak(Box::<Control>::default());
    control.radeon.set(chip).unwrap();
    control.timestamp_bits.store(64, SeqCst);
    control
}

pub(crate) fn radeon(chip: Radeon) -> (Rig, &'static Control) {
    let control = control(chip);
    (rig_with(control, |_| ()), control)
}

pub(crate) fn begin<'a>(rig: &'a Rig, pass: &Pass) -> (CommandList, Commands<'a>) {
    let commands = rig.commands();
    (pass.begin_list_with(commands.target(), ListOptions::primary()).unwrap(), commands)
}

pub(crate) fn end(list: CommandList, commands: &Commands<'_>) -> EndedList {
    let ended = list.end().unwrap();
    commands.end();
    ended
}

pub(crate) fn submit<'a>(rig: &Rig, pass: &Pass, lists: impl IntoIterator<Item = &'a EndedList>) {
    unsafe { pass.submission(lists).unwrap().submit(rig.queue(0), vk::Fence::null()) }.unwrap();
}

/// Calls `record` for each pass of a session.
pub(crate) fn measure(rig: &Rig, counters: &str, record: impl Fn(&Pass)) -> Results {
    let mut session = rig.context().session(counters.split(',')).begin().unwrap();
    session.passes().for_each(|pass| record(&pass));
    session.end().unwrap().wait(LIMIT).unwrap()
}

/// The rows of [`frame`].
pub(crate) const FRAME: [Work; 4] = [(21, 5), (3, 0), (6, 0), (0, 5)];

/// A region with two draws, a third that has no sample, and a dispatch on a second list.
pub(crate) fn frame(rig: &Rig, pass: &Pass) {
    let (mut list, commands) = begin(rig, pass);
    list.begin_sample(SampleDesc::region(0, "frame")).unwrap();
    let rendering = Rendering::default();
    list.begin_render_pass(rendering.describe(), || commands.begin_rendering(rendering)).unwrap();
    for triangles in [1, 2] {
        let _sample = list.draw(triangles, "").unwrap();
        commands.draw(triangles, 1);
    }
    commands.draw(4, 1);
    list.end_render_pass(|| commands.end_rendering()).unwrap();
    let first = end(list, &commands);
    let (mut list, commands) = begin(rig, pass);
    list.continue_sample(0).unwrap();
    let sample = list.dispatch(3, "").unwrap();
    commands.dispatch(5);
    drop(sample);
    list.end_sample().unwrap();
    submit(rig, pass, [&first, &end(list, &commands)]);
}

pub(crate) fn column(results: &Results, counter: &str) -> Vec<Result<f64, MissingKind>> {
    let values = results.column(counter).unwrap().iter();
    values.map(|value| value.as_f64().ok_or_else(|| value.missing().unwrap().kind())).collect()
}

/// The sum of one event over some instances of a block type.
pub(crate) fn sum(block: u32, instances: u32, event: u32, mask: u32, work: Work) -> f64 {
    (0..instances).map(|one| count([block, one, event], mask, work.0, work.1)).sum::<u64>() as f64
}

/// What a counter of the tests' own tables gives on [`Radeon::Whole`].
pub(crate) fn expected(counter: &str, work: Work) -> f64 {
    let l2 = |event| sum(38, 2, event, 0, work);
    match counter {
        "Waves" => sum(6, 2, 4, 0, work),
        "PSWaves" => sum(6, 2, 4, 1, work),
        "CSWaves" => sum(6, 2, 4, 64, work),
        // The catalog's card has 20.
        "WavesPerSimd" => sum(6, 2, 4, 0, work) / 6.0,
        "TexBusyCycles" => count([8, 3, 15], 0, work.0, work.1) as f64,
        "TexFetches" => sum(8, 4, 32, 0, work),
        "FetchSize" | "DRAMBytesRead" => 32.0 * l2(9),
        "WriteSize" | "DRAMBytesWritten" => 64.0 * l2(8),
        "L2CacheRequestCount" => l2(3),
        "L2CacheHitCount" => l2(3) - l2(7),
        "L2HitRate" => 100.0 * (l2(3) - l2(7)) / l2(3),
        _ => panic!("{counter}"),
    }
}

/// Thirteen counters, in three passes.
pub(crate) const HARDWARE: &str = "Cores,Texture,Memory,DRAM*,L2HitRate";

/// Checks every counter of the results, whose rows did this work.
#[track_caller]
pub(crate) fn assert_work(results: &Results, counters: usize, rows: &[Work]) {
    assert_eq!(results.counters().len(), counters);
    for name in results.counters().iter().map(|counter| &counter.name) {
        let expected: Vec<_> = rows.iter().map(|&work| Ok(expected(name, work))).collect();
        assert_eq!(column(results, name), expected, "{name}");
    }
}
