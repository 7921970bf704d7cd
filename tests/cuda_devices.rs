//! The commands on a CUDA device: a stand-in for the driver, and NVIDIA's CUPTI for the metrics.
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

#[path = "../gpa-cuda/tests/stand_in/libraries.rs"]
mod libraries;

use std::process::Command;

use libraries::{CUPTI_FILE, DRIVER_FILE, SETTINGS, build_in};
use serde_json::Value;
use tempfile::TempDir;

const NO_DEVICE: &str = "100";
const NO_PRIVILEGES: &str = "35";

struct Machine(TempDir);

impl Machine {
    fn new() -> Self {
        let folder = TempDir::new().unwrap();
        build_in(folder.path());
        Self(folder)
    }

    fn gpa(&self, arguments: &str, settings: &[(&str, &str)]) -> Value {
        let mut gpa = Command::new(env!("CARGO_BIN_EXE_gpa"));
        gpa.args(arguments.split(' ')).arg("--json");
        gpa.envs(["LD_LIBRARY_PATH", "GPA_CUPTI"].map(|name| (name, self.0.path())));
        gpa.envs(SETTINGS);
        let output = gpa.envs(settings.iter().copied()).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        serde_json::from_slice(&output.stdout).unwrap()
    }

    /// CUDA's entry in one of the lists of `gpa devices`.
    fn listed(&self, list: &str, settings: &[(&str, &str)]) -> Value {
        let all = self.gpa("devices", settings);
        all[list].as_array().unwrap().iter().find(|entry| entry["api"] == "CUDA").unwrap().clone()
    }
}

#[test]
fn devices_counters_and_plan_cover_cuda_even_while_another_profiler_runs() {
    let machine = Machine::new();
    let device = machine.listed("devices", &[]);
    assert!(device["counters"]["hardware"].as_u64().unwrap() > 20_000);
    assert!(device["notes"].to_string().contains("chip GH100; streams: "));

    let request = format!("--device {} --counters GPUTime,Throughput", device["number"]);
    let counters = machine.gpa(&format!("counters {request}"), &[]);
    assert_eq!([&counters[1]["name"], &counters[1]["unit"]], ["ComputeThroughput", "percent"]);
    let plan = machine.gpa(&format!("plan {request}"), &[]);
    assert_eq!(plan["passes"][0]["enabled"][0], "GPUTime");
    assert_eq!(plan["passes"][9]["group"]["count"], 9);
}

#[test]
fn no_permission_no_cupti_no_device_and_no_driver_each_have_their_message() {
    let machine = Machine::new();
    let says = |entry: &Value, words| assert!(entry.to_string().contains(words), "{entry}");
    let device = machine.listed("devices", &[("COUNTER_STATUS", NO_PRIVILEGES)]);
    says(&device["unavailable"], "NVreg_RestrictProfilingToAdminUsers=0");
    assert_eq!([&device["counters"]["timing"], &device["counters"]["hardware"]], [4, 0]);

    std::fs::remove_file(machine.0.path().join(CUPTI_FILE)).unwrap();
    says(&machine.listed("devices", &[])["unavailable"], "set GPA_CUPTI");
    says(&machine.listed("unavailable", &[("INIT_STATUS", NO_DEVICE)]), "sees no device");
    // An empty file hides a real driver too.
    std::fs::write(machine.0.path().join(DRIVER_FILE), "").unwrap();
    says(&machine.listed("unavailable", &[]), "no usable NVIDIA driver");
}
