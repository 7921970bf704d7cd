//! The command on Mesa's real driver for AMD GPUs, over its no-op kernel shim. The driver records
//! and submits, but nothing runs, so no value is checked.
#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used)]

use std::{env, process::Command};

use gpa_core::{Missing, MissingKind, Results, SampleKind};
use gpa_report::Capture;
use gpa_test_vulkan::{Options, Rendering, Rig, radv_environment};
use gpa_vulkan::{Features, ash::vk};
use serde_json::Value;

fn gpa(chip: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_gpa"));
    command.envs(radv_environment(chip));
    command
}

/// Twenty submissions of two draws and a dispatch. It fails on any validation message.
#[test]
#[ignore = "it is the program that the other tests profile"]
fn headless_program() {
    let rig = Rig::new(Options { features: |on| *on = Features::default(), ..Options::default() });
    for _ in 0..20 {
        let commands = rig.commands();
        commands.begin_rendering(Rendering::default());
        commands.draw(1, 10);
        commands.draw(2, 10);
        commands.end_rendering();
        commands.dispatch(3);
        let buffers = [commands.end()];
        let batch = [vk::SubmitInfo::default().command_buffers(&buffers)];
        // SAFETY: the buffer has ended, and only this thread uses the queue.
        unsafe { rig.device.queue_submit(rig.queue(0), &batch, vk::Fence::null()) }.unwrap();
        rig.free_commands();
    }
}

fn profile(options: &[&str]) -> Results {
    let folder = tempfile::tempdir().unwrap();
    let capture = folder.path().join("capture.json");
    let mut command = gpa("NAVI21");
    command.args(["run", "--frame-boundary", "submit", "-o"]).arg(&capture).args(options);
    command.arg("--").arg(env::current_exe().unwrap());
    let output = command.args(["--ignored", "--exact", "headless_program"]).output().unwrap();
    let printed = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && !printed.contains("panicked"), "{printed}");
    Capture::load(capture).unwrap().results
}

#[test]
fn a_headless_program_gets_a_result_from_radv_for_each_command_and_counter() {
    let counters =
        ["Waves", "VALU Busy", "VRAM read size", "L0 cache hit ratio", "L2 cache hit ratio"];
    let request = counters.join(",");
    for mode in [&[][..], &["--one-run"]] {
        let results = profile(&[&["--counters", &request], mode].concat());
        assert!(results.device.name.contains("RADV NAVI21"), "{:?}", results.device);
        assert_eq!(results.passes.len(), 2);
        let work: Vec<_> =
            results.rows().filter(|row| row.kind() != SampleKind::RenderPass).collect();
        let kinds: Vec<_> = work.iter().map(|row| row.kind()).collect();
        assert_eq!(kinds, [SampleKind::Draw, SampleKind::Draw, SampleKind::Dispatch]);
        for (row, counter) in work.iter().flat_map(|row| counters.map(|name| (row, name))) {
            // The driver's ratios are 0 / 0 here.
            let missing = row.value(counter).unwrap().missing().map(Missing::kind);
            assert!(
                matches!(missing, None | Some(MissingKind::Undefined)),
                "{counter}: {missing:?}"
            );
        }
    }
}

#[test]
fn rows_have_what_radvs_compiler_says_of_their_shaders() {
    let results = profile(&["--counters", "ALUOps"]);
    for (kind, stage) in [(SampleKind::Draw, "fragment="), (SampleKind::Dispatch, "compute=")] {
        let row = results.rows().find(|row| row.kind() == kind).unwrap();
        let [registers, spills, bytes] = ["registers", "spills", "code_size"].map(|key| {
            let all = row.attribute(key).unwrap();
            all.split(' ').find_map(|one| one.strip_prefix(stage)).unwrap().parse::<u32>().unwrap()
        });
        assert!((1..=256).contains(&registers) && spills == 0 && bytes >= 4, "{row:?}");
    }
}

#[test]
fn devices_counts_radvs_counters_or_names_the_chips_that_have_them() {
    let first_device = |chip| {
        let output = gpa(chip).args(["devices", "--json"]).output().unwrap();
        serde_json::from_slice::<Value>(&output.stdout).unwrap()["devices"][0].take()
    };
    // Three are portable names of its own.
    assert_eq!(first_device("NAVI21")["counters"]["hardware"], 17 + 3);
    let newer = first_device("NAVI31");
    assert_eq!(newer["counters"]["hardware"], 0);
    assert!(newer["notes"].to_string().contains("only on RDNA2"), "{newer}");
}
