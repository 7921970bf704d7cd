//! Block types, which only format 2 has.

use gpa_counters::{Catalog, testing::check_pass};

use crate::{assert_says, enabled, load, plan};

/// Three events of one type, each on an instance of its own. The last two share a pool too.
const TYPES: &str = r#"{
    "format": 2, "block_types": {"TA": 2}, "selector_pools": {"TA": 2},
    "blocks": [
        {"name": "TA0", "slots": 2, "block_type": "TA"},
        {"name": "TA1", "slots": 2, "block_type": "ta", "selector_pool": "TA"},
        {"name": "TA2", "slots": 2, "block_type": "TA", "selector_pool": "TA"}
    ],
    "raw": [
        {"name": "a0", "block": "TA0", "event": 1}, {"name": "a1", "block": "TA1", "event": 1},
        {"name": "b1", "block": "TA1", "event": 2}, {"name": "c2", "block": "TA2", "event": 3}
    ],
    "counters": [
        {"name": "A", "type": "u64", "formula": "a0 + a1"},
        {"name": "B", "type": "u64", "raw": ["b1"]}, {"name": "C", "type": "u64", "raw": ["c2"]},
        {"name": "Apart", "type": "u64", "formula": "a0 + b1 + c2"}
    ]
}"#;

#[test]
fn a_type_limits_the_distinct_events_of_all_its_instances() {
    let catalog = load(TYPES);
    assert_eq!(enabled(&catalog, &plan(&catalog, &["A", "B"])), ["a0 a1 b1"]);
    let apart = plan(&catalog, &["Apart"]);
    assert_eq!(enabled(&catalog, &apart), ["a0 b1", "c2"]);
    assert_says(&apart.bounds()[0], "3 events against block type `TA` (2 a pass)");
    let raw = ["a0", "b1", "c2"].map(|name| catalog.find_raw(name).unwrap());
    assert_says(check_pass(&catalog, &raw, &[]).unwrap_err(), "block type `TA` selects only 2");
}

#[test]
fn a_block_obeys_its_pool_as_well() {
    let catalog = load(&TYPES.replace(r#"pools": {"TA": 2}"#, r#"pools": {"TA": 1}"#));
    assert_eq!(enabled(&catalog, &plan(&catalog, &["B", "C"])), ["b1", "c2"]);
}

#[test]
fn format_1_ignores_the_new_fields_whatever_they_hold() {
    let old = TYPES.replace(r#""format": 2"#, r#""format": 1"#).replace(r#""ta""#, "7");
    let catalog = load(&old.replace(r#"types": {"TA": 2}"#, r#"types": []"#));
    assert_eq!(enabled(&catalog, &plan(&catalog, &["Apart"])), ["a0 b1 c2"]);
}

#[test]
fn a_fault_in_a_type_is_named() {
    for (good, bad, expected) in [
        (r#""ta""#, r#""TD""#, "block `TA1`: there is no block type `TD`"),
        (r#""ta""#, "7", "block `TA1`: invalid type: integer `7`"),
        (r#""TA0", "event": 1"#, r#""TA0""#, "`a0`: its block's block type needs `event`"),
        (
            r#"types": {"TA": 2"#,
            r#"types": {"TA": 0"#,
            "`a0` needs block type `TA`, which selects 0",
        ),
    ] {
        let catalog = Catalog::from_json(TYPES.replace(good, bad).as_bytes());
        let planned = catalog.and_then(|catalog| catalog.plan(&catalog.select(["A"])?));
        assert_says(planned.unwrap_err(), expected);
    }
}
