//! `gpa devices`, `counters` and `plan` on Mesa's software driver.
#![allow(clippy::unwrap_used)]

use std::process::Command;

use serde_json::Value;

fn gpa(arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_gpa"));
    command.args(arguments.split(' ')).env("VK_LOADER_DRIVERS_SELECT", "*lvp*");
    command
}

fn over_test_layer(arguments: &str) -> Command {
    let mut command = gpa(arguments);
    command.env("VK_ADD_LAYER_PATH", gpa_test_vulkan::test_layer_folder());
    command.env("VK_INSTANCE_LAYERS", "VK_LAYER_GPA_test");
    command
}

fn printed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

fn json(command: &mut Command) -> Value {
    serde_json::from_str(&printed(command)).unwrap()
}

#[test]
fn a_device_is_listed_with_what_it_offers_and_why_it_lacks_the_rest() {
    let device = &json(&mut gpa("devices --json"))["devices"][0];
    assert_eq!((device["api"].as_str(), device["kind"].as_str()), (Some("Vulkan"), Some("cpu")));
    assert_eq!(device["counters"]["timing"], 8);
    assert!(device["notes"][0].as_str().unwrap().contains("VK_KHR_performance_query"));
    assert!(printed(&mut gpa("counters")).contains("SamplesPassed"));
}

#[test]
fn a_missing_driver_is_named_and_an_unknown_device_is_refused() {
    let listing = printed(gpa("devices").env("VK_DRIVER_FILES", "absent.json"));
    assert!(listing.contains("Vulkan: the Vulkan loader finds no driver"), "{listing}");
    let output = gpa("counters --device 99").output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains("no device 99"));
}

#[test]
fn a_tile_based_gpu_gets_a_warning_about_time_per_draw() {
    let listing = printed(over_test_layer("devices").env("GPA_TEST_TILE_BASED", "1"));
    assert!(listing.contains("tile-based: time per draw means little"), "{listing}");
}

#[test]
fn a_plan_mixes_timing_statistics_and_the_drivers_passes() {
    let request = "plan --device 0 --json --counters GPUTime,IAVertices,Vertices,Draws,Debt";
    let plan = json(&mut over_test_layer(request));
    assert_eq!(
        (plan["passes"].as_array().unwrap().len(), plan["lower_bound"].as_u64()),
        (4, Some(4))
    );
}
