//! `gpa stream`, and the other commands on Level Zero's test driver, on Intel's without a GPU,
//! and on PoCL.
#![allow(clippy::unwrap_used, reason = "the tests' helpers")]

use std::{
    io::{BufRead, BufReader},
    process::{Command, Output, Stdio},
    time::Duration,
};

use gpa_report::Capture;
use gpa_test_level_zero::METRICS_LIBRARIES;
use serde_json::Value;

/// The command, with the test driver and no Vulkan device, so that device 0 is Level Zero's.
fn gpa(arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_gpa"));
    command.args(arguments.split(' ')).envs(gpa_test_level_zero::environment());
    command.env("VK_ICD_FILENAMES", "none.json").env("VK_DRIVER_FILES", "none.json");
    command.env_remove("ZET_ENABLE_METRICS");
    command
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

#[track_caller]
fn succeed(command: &mut Command) -> Output {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", text(&output.stderr));
    assert!(!text(&output.stderr).contains("test driver:"), "{}", text(&output.stderr));
    output
}

fn json(command: &mut Command) -> Value {
    serde_json::from_slice(&succeed(command).stdout).unwrap()
}

#[test]
fn devices_counters_and_plan_cover_level_zero_and_opencl() {
    let listing = json(&mut gpa("devices --json"));
    let devices = listing["devices"].as_array().unwrap();
    assert_eq!(devices.iter().filter(|device| device["api"] == "Level Zero").count(), 5);
    assert!(devices[1]["notes"].to_string().contains("2 tiles"));
    let opencl = devices.iter().find(|device| device["api"] == "OpenCL").unwrap();
    assert_eq!(opencl["counters"]["timing"], 4);
    assert!(opencl["unavailable"].to_string().contains("AvgGpuCoreFrequencyMHz"));

    assert!(text(&succeed(&mut gpa("counters --device 1")).stdout).contains("tile1.CsThreads"));
    let plan = json(&mut gpa("plan --json --counters CsThreads,BytesWritten,Frames"));
    let passes = plan["passes"].as_array().unwrap();
    let sets = passes.iter().map(|pass| pass["sets"].as_array().unwrap().len());
    assert_eq!((passes.len(), sets.sum::<usize>()), (2, 3));
}

#[test]
fn metrics_that_the_user_turned_off_are_named_as_the_cause() {
    let listing = json(gpa("devices --json").env("ZET_ENABLE_METRICS", "0"));
    assert!(listing["devices"][0]["notes"].to_string().contains("ZET_ENABLE_METRICS=1 must"));
    assert_eq!(listing["devices"][0]["counters"]["hardware"], 0);
    let listing = json(&mut gpa("devices --json"));
    assert!(!listing["devices"][4]["notes"].to_string().contains("must be set"));
}

/// Lists the devices, with Intel's metrics libraries unloadable whether or not they are installed.
/// Returns the first of Level Zero.
fn without_metrics_libraries(mut command: Command, asked: Option<&str>) -> Value {
    let folder = tempfile::tempdir().unwrap();
    for name in METRICS_LIBRARIES {
        std::fs::write(folder.path().join(name), "").unwrap();
    }
    command.env("LD_LIBRARY_PATH", folder.path()).current_dir(&folder);
    let listing = json(command.envs(asked.map(|value| ("ZET_ENABLE_METRICS", value))));
    let mut devices = listing["devices"].as_array().unwrap().iter();
    let device = devices.find(|device| device["api"] == "Level Zero");
    assert!(device.is_some(), "{}", listing["unavailable"]);
    device.unwrap().clone()
}

#[track_caller]
fn assert_times_and_the_cause(device: &Value) {
    assert_eq!([&device["counters"]["timing"], &device["counters"]["hardware"]], [4, 0]);
    let notes = device["notes"].to_string();
    assert!(notes.contains("libigdml.so.1") && !notes.contains("must be set"), "{notes}");
}

#[test]
fn without_the_metrics_libraries_a_device_is_listed_with_times() {
    for asked in [None, Some("1")] {
        assert_times_and_the_cause(&without_metrics_libraries(gpa("devices --json"), asked));
    }
}

#[test]
fn intels_own_driver_is_listed_with_times_without_the_metrics_libraries() {
    for asked in [None, Some("1")] {
        let mut command = gpa("devices --json");
        // Receiver 1 writes commands to a file in the working folder, in place of a GPU.
        command.env_remove("ZE_ENABLE_ALT_DRIVERS").envs([
            ("NEOReadDebugKeys", "1"),
            ("SetCommandStreamReceiver", "1"),
            ("ProductFamilyOverride", "tgllp"),
        ]);
        let device = without_metrics_libraries(command, asked);
        assert!(device["name"].as_str().unwrap().starts_with("Intel"), "{device}");
        assert_times_and_the_cause(&device);
    }
}

#[test]
fn a_stream_lasts_as_long_as_its_program_and_show_plots_it() {
    let folder = tempfile::tempdir().unwrap();
    let mut stream = gpa("stream --counters AvgGpu*,CsThreads --period 1ms -o s.json");
    stream.args(["--derive", "GHz = AvgGpuCoreFrequencyMHz / 1000", "--", "sh", "-c"]);
    stream.arg("echo metrics=${ZET_ENABLE_METRICS:-unset}; sleep 0.1").current_dir(&folder);
    let output = succeed(&mut stream);
    assert!(output.stdout.is_empty() && text(&output.stderr).contains("metrics=unset"));

    let capture = Capture::load(folder.path().join("s.json")).unwrap();
    let series = &capture.streams[0];
    assert_eq!((capture.program[0].as_str(), series.period), ("sh", Duration::from_micros(640)));
    assert!(series.times.len() as u64 + series.dropped >= 100_000 / 640);
    assert!(series.columns[2].1.iter().all(|gigahertz| gigahertz.as_f64() == Some(1.0)));
    let plot = text(&succeed(gpa("show s.json").current_dir(&folder)).stdout);
    assert!(plot.contains("CsThreads") && plot.contains("GHz"), "{plot}");
}

#[test]
fn a_duration_or_a_signal_ends_a_stream() {
    let timed =
        succeed(&mut gpa("stream --device 1 --counters Memory --period 1ms --duration 30ms"));
    assert!(text(&timed.stdout).contains("BytesWritten"));

    let mut stream = gpa("stream --counters CsThreads --period 1ms -o -");
    let mut stream = stream.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut notes = BufReader::new(stream.stderr.take().unwrap()).lines();
    assert!(notes.any(|line| line.unwrap().contains("Ctrl-C stops")));
    succeed(Command::new("sh").args(["-c", &format!("kill -INT {}", stream.id())]));
    let output = stream.wait_with_output().unwrap();
    assert!(output.status.success());
    assert_eq!(Capture::read(output.stdout.as_slice()).unwrap().streams.len(), 1);
}

#[test]
fn what_cannot_be_streamed_is_refused_with_the_reason() {
    for (arguments, reason) in [
        ("--counters CsThreads,BytesWritten,EuActive --period 1ms", "together: CsThreads,EuActive"),
        ("--counters CsThreads --period 0s", "more than 0"),
        ("--counters CsThreads --period 5", "unit"),
        ("--counters all --period 1ms --device 4", "cannot stream"),
        ("--counters all --period 1ms --device 5", "OpenCL has no streams"),
        ("--counters CsThreads --period 1ms -o absent/s.json", "no folder absent"),
        (
            "--counters CsThreads --period 1ms -o /sys/s.json -- ./absent",
            "cannot write /sys/s.json",
        ),
        ("--counters CsThreads --period 1ms -- ./absent", "cannot run ./absent"),
        ("--counters CsThreads --period 1ms -- false", "exit status: 1; its reports are kept"),
    ] {
        let output = gpa(&format!("stream {arguments}")).output().unwrap();
        assert_eq!(output.status.code(), Some(2), "{arguments}");
        assert!(text(&output.stderr).contains(reason), "{}", text(&output.stderr));
    }
}
