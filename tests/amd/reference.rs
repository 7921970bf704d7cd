//! Every counter of AMD's real gfx11 catalog, on a simulated Radeon RX 7900 XTX.

use std::{env, fs, path::PathBuf};

use gpa_core::{Catalog, Column, Results, ValueType};
use gpa_test_vulkan::{Radeon, count};
use serde_json::Value;

use crate::{run, support::*};

/// The values of `VkGpaPerfBlockAMD`, and the shader-stage masks.
#[rustfmt::skip]
const BLOCKS: [(&str, u32, u32); 17] = [
    ("CPF", 0, 0), ("PA_SU", 3, 0), ("PA_SC", 4, 0), ("SPI", 5, 0), ("SQG_CS", 6, 64), ("SX", 7, 0),
    ("TA", 8, 0), ("TD", 9, 0), ("TCP", 10, 0), ("DB", 13, 0), ("GCEA", 29, 0), ("GL1C", 35, 0),
    ("GL2C", 38, 0), ("GE2_DIST", 46, 0), ("GE_SE", 47, 0), ("SQWGP", 49, 0), ("SQWGP_CS", 49, 64),
];

fn path() -> PathBuf {
    PathBuf::from(env::var_os("GPA_REFERENCE").unwrap()).join("amd").join("gfx11.catalog.json")
}

/// Installs it beside the tests' own, and returns a request for all of its counters.
fn install() -> String {
    let folder = CATALOGS.join("amd");
    fs::write(folder.join("reference.catalog.json"), fs::read(path()).unwrap()).unwrap();
    let mut index = read_json(folder.join("devices.json"));
    index["744C"] = "reference".into();
    fs::write(folder.join("devices.json"), index.to_string()).unwrap();
    let catalog = Catalog::load(path()).unwrap();
    catalog.counters().map(|(_, counter)| &*counter.info().name).collect::<Vec<_>>().join(",")
}

fn raw_value(raw: &Value, (vertices, workgroups): Work) -> u64 {
    let block = raw["block"].as_str().unwrap();
    let stem = block.trim_end_matches(char::is_numeric);
    let &(_, number, mask) = BLOCKS.iter().find(|own| own.0 == stem).unwrap();
    let (instance, event) =
        (block[stem.len()..].parse().unwrap_or(0), raw["event"].as_u64().unwrap());
    count([number, instance, event as u32], mask, vertices, workgroups)
}

/// Compares with the file's own formulas and constants, over what the layer must have counted.
fn check(results: &Results, rows: &[Work]) {
    assert_eq!((results.passes.len(), results.counters().len()), (23, 118));
    let mut file = read_json(path());
    file["constants"]["TS_FREQ"] = 1_000_000_000.into();
    let catalog = Catalog::from_json(file.to_string().as_bytes()).unwrap();
    let input = |raw: &Value| match raw["event"].as_u64().filter(|_| raw["block"] == "GPUTime") {
        Some(event) => {
            let times = ["GPUTime", "", "", "ExecutionDuration", "ExecutionStart", "ExecutionEnd"];
            results.column(times[event as usize]).unwrap().clone()
        }
        None => {
            Column::from_bits(ValueType::U64, rows.iter().map(|&w| raw_value(raw, w)).collect())
        }
    };
    for (_, counter) in catalog.counters() {
        let inputs: Vec<_> =
            counter.inputs().iter().map(|id| input(&file["raw"][id.index()])).collect();
        let (name, values) =
            (&counter.info().name, counter.evaluate(&Vec::from_iter(&inputs), rows.len()));
        // The four times are the standard ones, which are whole numbers.
        let is_standard = results.column(name).unwrap().value_type() == ValueType::U64;
        let values = values.iter().map(|value| value.as_f64().unwrap());
        let expected: Vec<_> =
            values.map(|v| Ok(if is_standard { v.round() } else { v })).collect();
        assert_eq!(column(results, name), expected, "{name}");
    }
}

#[test]
#[ignore = "needs GPA_REFERENCE"]
fn reference_gfx11_arrives_whole_through_the_library() {
    let (all, (rig, _)) = (install(), radeon(Radeon::Navi31));
    let results = measure(&rig, &all, |pass| frame(&rig, pass));
    assert_eq!(column(&results, "GPUTime"), FRAME.map(|work| Ok(work.0 as f64)));
    check(&results, &FRAME);
}

#[test]
#[ignore = "needs GPA_REFERENCE"]
fn reference_gfx11_arrives_whole_through_gpa_run() {
    let options = format!("--frame-boundary submit --counters {}", install());
    let (results, modes) = run::profile("Navi31", &options, "");
    assert_eq!(modes, "20");
    check(&results, &run::ROWS);
}
