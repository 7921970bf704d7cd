//! `gpa devices`, `gpa counters` and `gpa plan` on a Radeon.

use std::{fs, path::Path};

use serde_json::{Value, json};

use crate::support::*;

fn ask(catalogs: &Path, chip: &str, arguments: &str) -> Value {
    let mut command = gpa(catalogs);
    command.env("VK_ADD_LAYER_PATH", gpa_test_vulkan::test_layer_folder());
    command.env("VK_INSTANCE_LAYERS", "VK_LAYER_GPA_test").env("GPA_TEST_RADEON", chip);
    let [out, log] = finish(command.args(arguments.split(' ')).arg("--json"), 0);
    assert!(!log.contains(gpa_test_vulkan::CLOCK_MODE), "{log}");
    serde_json::from_str(&out).unwrap()
}

#[test]
fn a_device_lists_and_plans_its_catalog() {
    let device = ask(&CATALOGS, "Whole", "devices")["devices"][0].take();
    // Three are portable names.
    assert_eq!((&device["counters"]["hardware"], &device["notes"]), (&json!(13 + 3), &json!([])));
    let counter = ask(&CATALOGS, "Whole", "counters --counters DRAMBytesRead")[0].take();
    assert_eq!(counter["raw"], json!(["GL2C0_READS", "GL2C1_READS"]));
    let plan = ask(&CATALOGS, "Cut", "plan --counters TexFetches");
    let (enabled, skipped) = (["TA0_FETCHES", "TA1_FETCHES"], ["TA2_FETCHES", "TA3_FETCHES"]);
    assert_eq!(plan["passes"], json!([{"enabled": enabled, "skipped": skipped, "sets": []}]));
}

#[test]
fn a_device_without_a_usable_catalog_says_how_to_get_one_and_keeps_its_other_counters() {
    let folder = tempfile::tempdir().unwrap();
    let assert_says = |catalogs: &Path, chip, parts: &[&str]| {
        let device = ask(catalogs, chip, "devices")["devices"][0].take();
        let note = device["notes"][0].as_str().unwrap();
        assert!(parts.iter().all(|part| note.contains(part)), "{note}");
        assert_eq!(
            (&device["counters"]["hardware"], &device["counters"]["timing"]),
            (&json!(0), &json!(8))
        );
    };
    let cure = "`gpa catalog import-amd`";
    assert_says(&CATALOGS, "Unknown", &["no catalog for device 00D0", cure]);
    assert_says(
        folder.path(),
        "Whole",
        &["no catalog for device 00A0", "github.com/GPUOpen", cure],
    );
    let amd = folder.path().join("amd");
    fs::create_dir(&amd).unwrap();
    let clashing = r#"{"format": 1, "raw": [{"name": "IAVertices"}], "counters": []}"#;
    for (file, contents, parts) in [
        ("devices.json", "[", ["devices.json", cure]),
        ("devices.json", r#"{"00a0": "own"}"#, ["own.catalog.json", cure]),
        ("own.catalog.json", "{", ["not a counter catalog", cure]),
        ("own.catalog.json", clashing, ["does not fit the device", "IAVertices"]),
    ] {
        fs::write(amd.join(file), contents).unwrap();
        assert_says(folder.path(), "Whole", &parts);
    }
}
