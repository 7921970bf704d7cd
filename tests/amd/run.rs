//! `gpa run` on a Radeon.

use std::{
    env,
    io::{BufRead, BufReader},
    path::Path,
    process::{Command, Stdio},
    sync::atomic::Ordering::SeqCst,
    time::Instant,
};

use gpa_core::{MissingKind, Results};
use gpa_report::Capture;
use gpa_test_vulkan::{CLOCK_MODE, Control, Rendering, VIOLATION};
use gpa_vulkan::{
    Features,
    ash::vk::{self, CommandBufferUsageFlags as Usage},
};

use crate::support::*;

/// A render pass with two draws, and a secondary with a dispatch, which runs twice.
pub(crate) const ROWS: [Work; 5] = [(9, 0), (3, 0), (6, 0), (0, 5), (0, 5)];

/// Submits the same command buffer 40 times, or as `SCENARIO` says.
#[test]
#[ignore = "it is the program that the other tests profile"]
fn program() {
    let scenario = env::var("SCENARIO").unwrap();
    let control = &*Box::leak(Box::<Control>::default());
    control.lock_busy.store(scenario == "refused", SeqCst);
    let rig = match &*scenario {
        "counts itself" => rig_with(control, |_| ()),
        _ => rig_with(control, |on| *on = Features::default()),
    };
    let secondary = rig.secondary(Usage::SIMULTANEOUS_USE, Default::default());
    secondary.dispatch(5);
    secondary.end();
    let commands = rig.commands_with(0, Usage::empty());
    commands.begin_rendering(Rendering::default());
    commands.draw(1, 1);
    commands.draw(2, 1);
    commands.end_rendering();
    commands.execute(&secondary);
    commands.execute(&secondary);
    let (buffers, start) = ([commands.end()], Instant::now());
    for frame in 1.. {
        let batch = [vk::SubmitInfo::default().command_buffers(&buffers)];
        unsafe { rig.device.queue_submit(rig.queue(0), &batch, vk::Fence::null()) }.unwrap();
        unsafe { rig.device.queue_wait_idle(rig.queue(0)) }.unwrap();
        let settings = control.clock_settings.load(SeqCst);
        match &*scenario {
            "exits" => std::process::exit(0),
            "triggered" if frame == 3 => eprintln!("waiting, after {settings} settings"),
            "triggered" if settings == 1 && !control.profiling_clocks.load(SeqCst) => break,
            "triggered" => assert!(start.elapsed() < LIMIT, "the clocks were not restored"),
            _ if frame == 40 || scenario == "one frame" => break,
            _ => {}
        }
    }
}

fn command(chip: &str, options: &str, scenario: &str, capture: &Path) -> Command {
    let mut command = gpa(&CATALOGS);
    command.env("GPA_TEST_RADEON", chip).env("SCENARIO", scenario);
    command.arg("run").args(options.split(' ')).arg("-o").arg(capture);
    command.arg("--").arg(env::current_exe().unwrap());
    command.args(["--ignored", "--exact", "--nocapture", "run::program"]);
    command
}

/// The results, and the numbers of the clock modes that were set.
pub(crate) fn profile(chip: &str, options: &str, scenario: &str) -> (Results, String) {
    let folder = tempfile::tempdir().unwrap();
    let capture = folder.path().join("capture.json");
    let [_, log] = finish(&mut command(chip, options, scenario, &capture), 0);
    let modes = log.lines().filter_map(|line| line.split_once(CLOCK_MODE));
    (Capture::load(capture).unwrap().results, modes.map(|(_, mode)| mode.trim()).collect())
}

#[test]
fn replay_gets_every_counter_and_sets_the_clocks_once() {
    let options = format!("--frame-boundary submit --frames 2 --counters {HARDWARE}");
    let (results, modes) = profile("Whole", &options, "");
    assert_eq!((results.passes.len(), &*modes), (3, "20"));
    assert_work(&results, 13, &ROWS);
}

#[test]
fn a_launch_for_each_pass_gets_the_same_beside_its_check_counter() {
    let options = format!("--relaunch --frame-boundary submit --frames 2 --counters {HARDWARE}");
    let (results, modes) = profile("Whole", &options, "");
    assert_eq!(modes, "202020");
    assert_work(&results, 13, &ROWS);
}

#[test]
fn the_clocks_are_restored_when_the_program_ends_first_and_are_left_alone_for_times() {
    for scenario in ["exits", "one frame"] {
        let (results, modes) = profile("Whole", "--counters PSWaves,CSWaves", scenario);
        // Windows tells a library of an exit when the driver can no longer be called.
        let is_restored = !(cfg!(windows) && scenario == "exits");
        assert_eq!(modes, if is_restored { "20" } else { "2" }, "{scenario}");
        assert_work(&results, 2, &ROWS);
    }
    assert_eq!(profile("Whole", "--counters Timing", "one frame").1, "");
}

#[test]
fn refused_clocks_cost_only_the_hardware_counters() {
    let (results, modes) =
        profile("Whole", "--frame-boundary submit --counters IAVertices,Waves", "refused");
    assert_eq!(modes, "");
    assert_eq!(column(&results, "IAVertices"), ROWS.map(|work| Ok(work.0 as f64)));
    assert_eq!(column(&results, "Waves"), [Err(MissingKind::DriverError); 5]);
}

#[test]
fn a_program_that_uses_the_extension_keeps_it_to_itself() {
    let folder = tempfile::tempdir().unwrap();
    let capture = folder.path().join("capture.json");
    let [_, log] = finish(&mut command("Whole", "--counters Waves", "counts itself", &capture), 2);
    assert!(log.contains("VK_AMD_gpa_interface") && !log.contains(CLOCK_MODE), "{log}");
}

#[test]
fn on_demand_the_clocks_change_only_for_the_triggered_frame() {
    let folder = tempfile::tempdir().unwrap();
    let capture = folder.path().join("capture.json");
    let options = "--on-demand --frame-boundary submit --counters Cores";
    let mut run = command("Whole", options, "triggered", &capture);
    run.env("XDG_RUNTIME_DIR", folder.path()).stdout(Stdio::null()).stderr(Stdio::piped());
    let mut run = run.spawn().unwrap();
    let mut lines = BufReader::new(run.stderr.take().unwrap()).lines().map(Result::unwrap);
    let waiting = lines.find(|line| line.contains("waiting, ")).unwrap();
    assert!(waiting.ends_with("after 0 settings"), "{waiting}");
    let mut trigger = gpa(&CATALOGS);
    finish(
        trigger.env("XDG_RUNTIME_DIR", folder.path()).arg("trigger").arg(run.id().to_string()),
        0,
    );
    let rest = lines.collect::<String>();
    assert!(run.wait().unwrap().success(), "{rest}");
    assert!(!rest.contains(VIOLATION) && !rest.contains("panicked"), "{rest}");
    assert_work(&Capture::load(capture).unwrap().results, 4, &ROWS);
}
