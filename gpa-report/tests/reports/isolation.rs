//! Ranking by `IsolatedTime`, and saying where `GPUTime` disagrees.

use gpa_core::{DeviceKind, Results};
use gpa_report::{DiffOptions, GroupBy, TableOptions, Verdict, diff, write_json, write_table};

use crate::support::*;

/// Draws with a label, a `GPUTime` and an `IsolatedTime`.
pub(crate) fn timed(rows: &[(&str, u64, u64)]) -> Results {
    let results = draws(rows.iter().map(|row| (row.0, 3)));
    let results = with(results, "GPUTime", &Vec::from_iter(rows.iter().map(|row| row.1)));
    with(results, "IsolatedTime", &Vec::from_iter(rows.iter().map(|row| row.2)))
}

/// The small draw's pixels wait behind the heavy draw's vertices.
pub(crate) const MISCHARGED: [(&str, u64, u64); 3] =
    [("small", 680_000, 2_000), ("heavy", 2_800, 693_000), ("tiny", 500, 5_000)];

fn table(results: &Results, options: TableOptions) -> String {
    text(|out| write_table(results, &options, out))
}

fn cost(results: &Results, options: TableOptions) -> serde_json::Value {
    json(|out| write_json(&results.clone().into(), &options, out))["cost"].take()
}

#[test]
fn the_heavy_draw_ranks_first_and_the_disagreement_is_named() {
    let expected = "\
Test GPU, Vulkan, 1.0
3 samples

sample  kind  label  share  IAVertices  GPUTime  IsolatedTime
     1  draw  heavy  99.0%           3  2.80 µs        693 µs
     2  draw  tiny    0.7%           3   500 ns       5.00 µs
              total                  9   683 µs        700 µs

2 of 3 samples, by IsolatedTime, largest first
share is of the total IsolatedTime
IsolatedTime is each command's time alone on the GPU; its total is not the frame's time
warning: GPUTime and IsolatedTime disagree badly on 2 commands: the GPU overlaps commands, so \
GPUTime can charge one's work to its neighbour, while IsolatedTime times each alone
  sample 1: GPUTime 2.80 µs, IsolatedTime 693 µs: heavy
  sample 0: GPUTime 680 µs, IsolatedTime 2.00 µs: small
";
    assert_eq!(table(&timed(&MISCHARGED), TableOptions::new().top(2)), expected);
}

#[test]
fn only_large_disagreements_count_and_only_the_worst_are_named() {
    let mild = timed(&[("tiny", 500, 8_600), ("overlapped", 400_000, 900_000)]);
    assert!(!table(&mild, TableOptions::new()).contains("disagree"));
    let many = timed(&[50, 90, 60, 80, 70].map(|micros| ("mesh", 1000, micros * 1000)));
    let report = json(|out| write_json(&many.into(), &TableOptions::new(), out));
    let remark = &report["remarks"][0];
    assert!(remark["text"].as_str().unwrap().contains("on 5 commands"), "{remark}");
    let named = remark["rows"].as_array().unwrap().iter().map(|row| &row.as_str().unwrap()[..8]);
    assert_eq!(Vec::from_iter(named), ["sample 1", "sample 3", "sample 4"]);
}

#[test]
fn cpus_and_tile_based_gpus_do_not_use_it_unless_asked() {
    let (mut cpu, mut tiled) = (timed(&MISCHARGED), timed(&MISCHARGED));
    (cpu.device.kind, tiled.device.tile_based) = (DeviceKind::Cpu, true);
    for (results, expected) in [(cpu, "IAVertices"), (tiled, "GPUTime")] {
        assert_eq!(cost(&results, TableOptions::new()), expected);
        assert_eq!(cost(&results, TableOptions::new().sort("IsolatedTime")), "IsolatedTime");
        assert!(!table(&results, TableOptions::new()).contains("disagree"));
    }
}

#[test]
fn it_ranks_only_where_most_work_was_isolated_and_names_what_was_not() {
    for rows in [[("a", 900, LOST), ("b", 100, LOST)], [("a", 900, LOST), ("b", 100, 100)]] {
        assert_eq!(cost(&timed(&rows), TableOptions::new()), "GPUTime");
    }
    let results = timed(&[("a", 300, LOST), ("b", 700, 700)]);
    let table = table(&results, TableOptions::new().top(1));
    let expected = "\
warning: ranked last for lack of an IsolatedTime: 1 command, with 30.0% of the commands' GPUTime
  sample 0: GPUTime 300 ns, IsolatedTime missing: a
";
    assert!(table.contains("by IsolatedTime") && table.ends_with(expected), "{table}");
}

#[test]
fn render_passes_and_the_timeline_keep_gpu_time() {
    let results = timed(&MISCHARGED);
    assert_eq!(cost(&results, TableOptions::new().group_by(GroupBy::Pipeline)), "IsolatedTime");
    assert_eq!(cost(&results, TableOptions::new().group_by(GroupBy::RenderPass)), "GPUTime");
    let trace = text(|out| gpa_report::write_trace(&results.into(), out));
    assert!(trace.contains("end to end by GPUTime") && trace.contains("\"dur\":683.3"), "{trace}");
}

#[test]
fn a_plain_gate_leaves_it_out() {
    let [old, new] = [1000, 9000].map(|time| timed(&[("mesh", 1000, time)]));
    let verdict = |old, options: DiffOptions| diff(old, &new, &options).unwrap().verdict();
    let (plain, without) = (DiffOptions::new().fail_above(2.0), draws([("mesh", 3)]));
    assert_eq!(verdict(&old, plain.clone()), Verdict::Pass);
    assert_eq!(verdict(&without, plain.clone()), Verdict::Pass);
    assert_eq!(verdict(&old, plain.fail_above_for("IsolatedTime", 2.0)), Verdict::Fail);
}
