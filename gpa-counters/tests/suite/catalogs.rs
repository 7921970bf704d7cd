use gpa_counters::Catalog;

use crate::{BLOCKS, SETS, assert_says, lacking, load, plan};

fn names(catalog: &Catalog, items: &[&str]) -> String {
    let ids = catalog.select(items).unwrap();
    ids.iter().map(|&id| catalog.counter(id).info().name.as_str()).collect::<Vec<_>>().join(" ")
}

fn refusal(json: &str) -> String {
    Catalog::from_json(json.as_bytes()).unwrap_err().to_string()
}

#[test]
fn a_file_as_windows_saves_it_reads_like_a_clean_one() {
    let text = format!("\u{feff}{}", BLOCKS.replace('\n', "\r\n"));
    let text = text.replace("\"slots\"", "\"later\": [{}], \"slots\"");
    let text = text.replace(r#""slots": 2"#, r#""slots": 2.0"#).replace(": 6,", r#": "6","#);
    let little = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let big = text.encode_utf16().flat_map(u16::to_be_bytes).collect();
    for bytes in [text.into_bytes(), little, big] {
        assert_eq!(
            plan(&Catalog::from_json(&bytes).unwrap(), &["all"]),
            plan(&load(BLOCKS), &["all"])
        );
    }
}

#[test]
fn a_wrong_entry_is_named() {
    #[rustfmt::skip]
    let cases = [
        (r#""format": 1"#, r#""format": 3, "raw": 7"#, "format 3, and this release reads formats 1 and 2"),
        (r#""format": 1,"#, "", "missing field `format`"),
        (r#""name": "L2_1","#, r#""name": "l2_0","#, "block `l2_0`: defined twice"),
        (r#""name": "PS_ALU""#, r#""name": "PS_WAVES""#, "raw counter `PS_WAVES`: defined twice"),
        (r#""name": "VSWaves""#, r#""name": "gputime""#, "counter `gputime`: defined twice"),
        (r#""LINE_BYTES": 64"#, r#""TS_FREQ": 64"#, "constant `TS_FREQ`: defined twice"),
        (r#""name": "VSWaves""#, r#""name": " ""#, "counter number 6: its name is empty"),
        (r#""name": "VSWaves","#, "", "counter number 6: missing field `name`"),
        (r#""block": "VS""#, r#""block": "GS""#, "raw counter `VS_WAVES`: there is no block `GS`"),
        (r#""block": "VS","#, "", "raw counter `VS_WAVES`: it has no `block`"),
        (r#""VS", "event": 1"#, r#""VS""#, "raw counter `VS_WAVES`: its block's selector pool needs `event`"),
        (r#"{"shader": 2}"#, "{}", "block `VS`: there is no selector pool `shader`"),
        (r#""Clock", "slots": 2"#, r#""Clock", "slots": -2"#, "block `Clock`: `-2` is not a whole number"),
        (r#""Clock", "slots": 2"#, r#""Clock", "slots": 2.5"#, "`2.5` is not a whole number"),
        (r#""Clock", "slots": 2"#, r#""Clock", "slots": 1e12"#, "`Clock`: `1000000000000.0` is too large"),
        (r#""max_per_pass": 6"#, r#""max_per_pass": 0"#, "`max_per_pass`: must be at least 1"),
        (r#""mean""#, r#""median""#, "raw counter `PS_OCCUPANCY`: `combine` is `median`, not one of sum"),
        (r#"["VS_WAVES"]"#, r#"["VS_WAVE"]"#, "counter `VSWaves`: there is no raw counter `VS_WAVE`"),
        (r#"["VS_WAVES"]"#, "[]", "counter `VSWaves`: without `rpn` or `formula`"),
        (r#""0,1,/""#, r#""0,/""#, "`PSAluPerWave`, column 3: `/` takes 2 values, and the stack holds 1"),
        (r#""0,1,/""#, r#""0,2,/""#, "`PSAluPerWave`, column 3: `2` names a missing input"),
        (r#""0,1,/""#, r#""0,1""#, "`PSAluPerWave`, column 4: 2 values remain"),
        (r#""0,1,/""#, r#""0,1,pow""#, "column 5: `pow` is no operator or constant"),
        (r#""0,1,/""#, r#""0,1,sum0""#, "`sum0` needs a count of at least 1"),
        (r#""0,1,/""#, r#""0,(nan),/""#, "`(nan)` is not a number"),
        (r#""0,1,/""#, r#""0,1,vecsum18446744073709551615""#, "the stack holds 2"),
        (r#""0,1,/""#, r#""0", "formula": "1""#, "it has both `rpn` and `formula`"),
        (r#""rpn": "0,1,sum","#, r#""formula": "L2HitRate","#, "L2Hits -> L2HitRate -> L2Hits"),
        ("+ L2Misses", "+ L2HitRate", "column 26: `L2HitRate` is defined by itself"),
    ];
    for (from, to, expected) in cases {
        assert!(BLOCKS.contains(from), "{from}");
        assert_says(refusal(&BLOCKS.replace(from, to)), expected);
    }
    assert_says(
        refusal(&SETS.replace(r#"2, "raw": ["Video"]"#, r#"2, "raw": []"#)),
        "`Video`: no set",
    );
    assert_says(refusal(&SETS.replace(r#""E", "F""#, r#""G""#)), "set `Compute`: there is no raw");
    assert_says(refusal(""), "it is empty");
    assert_says(refusal(&BLOCKS[..200]), "at line 7");
    assert_says(Catalog::load("no/such.json").unwrap_err(), "cannot read no/such.json");
}

fn with_counters(counters: impl Iterator<Item = String>) -> String {
    let counters = counters.collect::<Vec<_>>().join(",");
    format!(r#"{{"format": 1, "raw": [{{"name": "c0"}}], "counters": [{counters}]}}"#)
}

fn infix(index: usize, formula: String) -> String {
    format!(r#"{{"name": "c{index}", "type": "f64", "formula": "{formula}"}}"#)
}

#[test]
fn input_past_a_limit_is_refused() {
    assert_says(refusal(&" ".repeat(33 << 20)), "the limit is 33554432 bytes");
    assert_says(refusal(&with_counters((0..200_001).map(|_| "0".into()))), "200000 entries");
    let patterns = (1..1002).map(|stars| "*".repeat(stars));
    assert_says(load(BLOCKS).select(patterns).unwrap_err(), "1000 patterns");
    let chain = |length| (1..=length).map(|index| infix(index, format!("c{}", index - 1)));
    assert_eq!(load(&with_counters(chain(65))).counters().len(), 65);
    assert_says(refusal(&with_counters(chain(66))), "`c66`: it names counters that are nested");
    assert_says(refusal(&with_counters(chain(5000).rev())), "nested more than 64 deep");
    let one = |formula: String| refusal(&with_counters([infix(1, formula)].into_iter()));
    assert_says(one("(".repeat(100_000)), "column 66: nested more than 64 deep");
    assert_says(one("1+".repeat(200_000)), "more than 200000 operands");
    assert_says(one(" ".repeat(2 << 20)), "longer than 1048576 bytes");
    let large = infix(1, format!("{}c0", "c0+".repeat(50_000)));
    let users = (2..100).map(|index| infix(index, "c1".into()));
    assert_says(refusal(&with_counters(users.chain([large]))), "operands in all formulas");
}

#[test]
fn names_groups_and_patterns_select_in_request_order() {
    let catalog = load(BLOCKS);
    assert_eq!(names(&catalog, &["psoccupancy", " SHADERS "]), "PSOccupancy VSWaves PSAluPerWave");
    assert_eq!(
        names(&catalog, &["*wave*", "l2*s", "G*U*e"]),
        "VSWaves PSAluPerWave L2Hits L2Misses GPUTime"
    );
    assert_eq!(catalog.select(["ALL", "*"]).unwrap().len(), 8);
    assert_says(catalog.select(["GPUTime*Time"]).unwrap_err(), "no counter or group matches");
    assert_says(load(SETS).select([""]).unwrap_err(), "no counter or group matches");
}

#[test]
fn letter_case_matters_nowhere() {
    let catalog = load(&BLOCKS.replace(r#""block": "VS""#, r#""block": "vs""#));
    assert_eq!(plan(&catalog, &["all"]), plan(&load(BLOCKS), &["all"]));
    let catalog = catalog.with_derived("ΔΣ = 1").unwrap().with_derived("δσ = 2").unwrap();
    assert_eq!(names(&catalog, &["Derived"]), "δσ");
}

#[test]
fn a_misspelt_name_gets_the_nearest() {
    let error = |item| load(BLOCKS).select([item]).unwrap_err().to_string();
    assert_eq!(error("GPUTmie"), "no counter or group matches `GPUTmie`; did you mean `GPUTime`?");
    assert_says(error("L2Hit"), "did you mean `L2Hits` or `L2HitRate`?");
    assert_says(error("shadres"), "`Shaders`");
    assert_eq!(error("Temperature"), "no counter or group matches `Temperature`");
}

#[test]
fn a_builder_made_from_a_catalog_builds_the_same() {
    let catalog = load(BLOCKS).with_derived("L2Hits = L2Hits + VSWaves").unwrap();
    let catalog = catalog.narrowed(|raw| raw.name().starts_with("L2_1").then(lacking));
    assert_eq!(plan(&catalog.to_builder().build().unwrap(), &["all"]), plan(&catalog, &["all"]));
}

#[test]
fn a_catalog_can_be_shared_between_threads() {
    let catalog = load(BLOCKS);
    let planned = std::thread::scope(|scope| scope.spawn(|| plan(&catalog, &["all"])).join());
    assert_eq!(planned.unwrap(), plan(&catalog, &["all"]));
}
