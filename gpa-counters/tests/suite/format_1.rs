//! What the fixtures of format 1 mean. No release may change a line of this.

use gpa_counters::{Catalog, Column, ValueType};

use crate::{BLOCKS, SETS, WORDS, enabled, lacking, load, plan};

/// A line per counter, with its value where the n-th raw counter reads 10 n.
fn counters(catalog: &Catalog) -> Vec<String> {
    let describe = |(_, counter): (_, &gpa_counters::Counter)| {
        let inputs = counter.inputs().iter().map(|raw| vec![10 * (raw.index() as u64 + 1)]);
        let inputs: Vec<_> = inputs.map(|bits| Column::from_bits(ValueType::U64, bits)).collect();
        let value = counter.evaluate(&Vec::from_iter(&inputs), 1).get(0).unwrap();
        let info = counter.info();
        let additive = if info.additive { "additive" } else { "" };
        let (value_type, accuracy) = (info.value_type.name(), info.accuracy.name());
        let traits = [&info.group, value_type, &info.unit, accuracy, additive, &info.description];
        let traits: Vec<_> = traits.into_iter().filter(|text| !text.is_empty()).collect();
        format!("{} = {value}: {}", info.name, traits.join(", "))
    };
    catalog.counters().map(describe).collect()
}

fn raw(catalog: &Catalog, name: &str) -> String {
    let raw = catalog.raw(catalog.find_raw(name).unwrap());
    format!("{} {} {:?}", raw.source().name(), raw.value_type().name(), raw.combine())
}

#[test]
fn the_catalog_with_blocks_keeps_its_meaning() {
    let catalog = load(BLOCKS);
    assert_eq!(catalog.name(), "Small chip");
    let expected = [
        "GPUTime = 110000: Timing, f64, ns, varies, additive",
        "L2Hits = 50: Cache, u64, requests, varies, Reads that the cache served",
        "L2Misses = 70: Cache, u64, requests, varies",
        "L2HitRate = 41.666666666666664: Cache, f64, percent, varies",
        "WriteBytes = 5760: Cache, u64, bytes, varies",
        "VSWaves = 70: Shaders, u64, waves, driver-dependent",
        "PSAluPerWave = 1.125: Shaders, f64, instructions, varies",
        "PSOccupancy = 100: Shaders, f64, percent, varies",
    ];
    assert_eq!(counters(&catalog), expected);
    assert_eq!(raw(&catalog, "ps_occupancy"), "hardware f64 Mean");
    assert_eq!(raw(&catalog, "TICKS"), "timing u64 Sum");
    for (request, limit) in [
        (&["L2HitRate", "WriteBytes"][..], "block `L2_0` (2 a pass)"),
        (&["VSWaves", "PSOccupancy"], "mode `stage`"),
        (&["PSAluPerWave", "PSOccupancy"], "selector pool `shader` (2 a pass)"),
    ] {
        crate::assert_says(&plan(&catalog, request).bounds()[0], limit);
    }
    let roomy = load(&BLOCKS.replace(r#""slots": 2"#, r#""slots": 3"#));
    crate::assert_says(&plan(&roomy, &["Cache", "VSWaves"]).bounds()[0], "size limit (6 a pass)");
}

#[test]
fn the_catalog_with_sets_keeps_its_meaning() {
    let catalog = load(SETS);
    let plan = plan(&catalog, &["all"]);
    assert_eq!(enabled(&catalog, &plan), ["Clocks A B C Video", "D E F"]);
    let sets: Vec<_> = plan.passes().iter().map(|pass| pass.sets().join(" ")).collect();
    assert_eq!(sets, ["Render Media", "Compute"]);
    assert_eq!(raw(&catalog, "Video"), "hardware u64 Max");
    assert_eq!(counters(&catalog)[6], "F = 70: f64, percent, varies");
}

#[test]
fn the_catalog_with_the_other_words_keeps_its_meaning() {
    let catalog = load(WORDS);
    let expected = [
        "Length = 10: u64, varies",
        "Vertices = 30: u64, exact, additive",
        "Busy = 45: f64, varies",
        "State = 60: u64, varies",
    ];
    assert_eq!(counters(&catalog), expected);
    assert_eq!(
        ["Begin", "End", "Vertices", "LeftState"].map(|name| raw(&catalog, name)),
        ["timing u64 First", "timing u64 Last", "software u64 Sum", "hardware u64 None"]
    );
    let passes = ["Begin End", "Vertices", "LeftBusy RightBusy", "LeftState"];
    assert_eq!(enabled(&catalog, &plan(&catalog, &["all"])), passes);
    let one_engine = catalog.narrowed(|raw| (raw.name() == "RightBusy").then(lacking));
    assert_eq!(counters(&one_engine)[2], "Busy = 20: f64, varies");
}
