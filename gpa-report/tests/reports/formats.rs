//! CSV, JSON, the trace and the plot, and what holds for every format.

use gpa_core::{Results, RowDesc, SampleKind};
use gpa_report::{Capture, DiffOptions, TableOptions, write_csv, write_json, write_trace};
use serde_json::{Value, json};

use crate::support::{json, *};

fn odd_draws() -> Results {
    draws(ODD_LABELS.map(|label| (label, 3)))
}

fn events(results: Results, phase: &str) -> Vec<Value> {
    let trace = json(|out| write_trace(&results.into(), out));
    let events = trace["traceEvents"].as_array().unwrap().iter();
    events.filter(|event| event["ph"] == phase && event["cat"] != "frame").cloned().collect()
}

fn places(results: Results) -> Value {
    events(results, "X")
        .iter()
        .map(|slice| json!([slice["name"], slice["tid"], slice["ts"], slice["dur"]]))
        .collect()
}

#[test]
fn csv_has_unscaled_numbers_empty_cells_and_attributes_last() {
    let csv = text(|out| write_csv(&fixture().results, &TableOptions::new(), out));
    let lines: Vec<_> = csv.lines().collect();
    let heading = "frame,sample,parent,kind,label,GPUTime,IAVertices,Overdraw,target,pipeline,pipeline_name,command,arguments";
    assert_eq!(lines[..2], [heading, "5,10,,region,scene,8000,9003,,,,,,"]);
    assert_eq!(lines[4], "5,13,11,draw,vkCmdDraw,500,3,1,,b2,,vkCmdDraw,\"3, 1, 0, 0\"");
}

#[test]
fn csv_keeps_attributes_apart_from_other_columns_and_limits_them() {
    let keyed = |keys: &mut dyn Iterator<Item = String>| {
        let mut results = empty();
        for key in keys {
            let attributes = [(key.as_str(), "x")];
            let mut row = RowDesc::new(0, SampleKind::Draw, "");
            row.attributes = &attributes;
            results.push_row(row).unwrap();
        }
        let mut csv = Vec::new();
        (write_csv(&results, &TableOptions::new(), &mut csv), String::from_utf8(csv).unwrap())
    };
    let (_, csv) = keyed(&mut ["kind".to_owned()].into_iter());
    assert_eq!(csv, "frame,sample,parent,kind,label,attribute:kind\n0,0,,draw,,x\n");
    let (outcome, csv) = keyed(&mut (0..1001).map(|number| format!("mesh {number}")));
    assert!(outcome.unwrap_err().to_string().contains("at most 1000 attribute names"));
    assert_eq!(csv, "");
}

#[test]
fn labels_stay_text_in_a_spreadsheet() {
    let csv = text(|out| write_csv(&odd_draws(), &TableOptions::new(), out));
    let mut reader = csv::Reader::from_reader(csv.as_bytes());
    let labels: Vec<_> = reader.records().map(|record| record.unwrap()[4].to_owned()).collect();
    assert_eq!(labels[2..5], ["'=SUM(A1:A9)", "' @cmd", ODD_LABELS[4]]);
}

#[test]
fn labels_stay_text_in_markdown() {
    let (old, new) = (draws([("a", 1)]), odd_draws());
    let markdown =
        text(|out| gpa_report::diff(&old, &new, &DiffOptions::new()).unwrap().write_markdown(out));
    assert!(markdown.contains(r"| `` x \| `y` [z](u) \ \| `` |"), "{markdown}");
    assert!(markdown.contains("| `<!--<script>` |"), "{markdown}");
}

#[test]
fn no_report_holds_a_terminal_control_and_json_keeps_every_label() {
    let mut capture = Capture::new(odd_draws());
    capture.results.device.name = ODD_LABELS[5].into();
    capture.results.warnings.push(ODD_LABELS[5].into());
    for report in every_report(&capture, &draws([("a", 1)])) {
        assert!(!report.contains(['\x1b', '\u{9b}', '\u{202e}']), "{report}");
    }
    let report = json(|out| write_json(&capture, &TableOptions::new(), out));
    for (at, label) in ODD_LABELS.iter().enumerate() {
        assert_eq!(report["samples"][at]["label"], *label);
    }
}

#[test]
fn json_has_totals_reasons_and_spreads() {
    let report = json(|out| write_json(&fixture(), &TableOptions::new(), out));
    assert_eq!(report["frames"][0]["values"], json!({"GPUTime": 10000, "IAVertices": 9003}));
    let scene = &report["samples"][0];
    assert_eq!(scene["values"], json!({"GPUTime": 8000, "IAVertices": 9003, "Overdraw": null}));
    assert_eq!(scene["missing"], json!({"Overdraw": "the sample has no render area"}));
    assert_eq!(scene["spread"], json!({"GPUTime": {"minimum": 7900, "range": 300}}));
    assert_eq!(report["streams"][0]["reports"][1]["values"]["Cycles"], "9007199254740993");
}

#[test]
fn without_start_times_the_trace_lays_samples_end_to_end_and_says_so() {
    let rows = [("pass", None), ("a", Some(0)), ("b", Some(0)), ("c", None)];
    let results = with(tree(&rows), "GPUTime", &[LOST, 1500, 2000, 250]);
    let expected =
        json!([["pass", 3, 0.0, 3.5], ["a", 3, 0.0, 1.5], ["b", 3, 1.5, 2.0], ["c", 3, 3.5, 0.25]]);
    assert_eq!(places(results.clone()), expected);
    assert_eq!(events(results.clone(), "X")[0]["args"]["GPUTime"], "missing: the query was lost");
    assert!(Value::from(events(results, "M")).to_string().contains("laid end to end by GPUTime"));
}

#[test]
fn a_sample_whose_time_is_missing_is_no_slice_of_length_zero() {
    let results = with(tree(&[("a", None), ("b", None)]), "GPUTime", &[LOST, 2000]);
    assert_eq!(places(results.clone()), json!([["b", 3, 0.0, 2.0]]));
    assert!(Value::from(events(results, "M")).to_string().contains("1 sample without a time"));
}

#[test]
fn a_time_that_was_redefined_is_not_taken_for_nanoseconds() {
    let mut capture = Capture::new(with(tree(&[("a", None)]), "GPUTime", &[7000]));
    capture.derive("GPUTime = GPUTime / 1000").unwrap();
    assert!(Value::from(events(capture.results, "M")).to_string().contains("all equally long"));
}

#[test]
fn measured_samples_that_overlap_get_tracks_of_their_own() {
    let results = with(
        tree(&["a", "b", "c", "d"].map(|label| (label, None))),
        "ExecutionStart",
        &[0, 1000, 2000, LOST],
    );
    let results = with(results, "ExecutionEnd", &[2000, 3000, 4000, LOST]);
    assert_eq!(
        places(results.clone()),
        json!([["a", 3, 0.0, 2.0], ["b", 4, 1.0, 2.0], ["c", 3, 2.0, 2.0]])
    );
    assert!(
        Value::from(events(results, "M")).to_string().contains("1 sample without a time left out")
    );
}

#[test]
fn a_stream_is_a_counter_track_a_csv_and_a_plot() {
    let capture = fixture();
    let trace = json(|out| write_trace(&capture, out));
    let counters =
        trace["traceEvents"].as_array().unwrap().iter().filter(|event| event["ph"] == "C");
    assert_eq!(
        Vec::from_iter(counters.map(|event| event["ts"].as_f64().unwrap())),
        [0.0, 1.0, 5.0]
    );
    let csv = text(|out| gpa_report::write_stream_csv(&capture.streams[0], out));
    assert_eq!(
        csv,
        "time_ns,Cycles,markers\n0,0,\n1000,9007199254740993,42\n2000,,\n5000,4503599627370496,\n"
    );
    let plot = text(|out| gpa_report::write_stream_plot(&capture.streams[0], out));
    let lowest_line = ["▁", "█", " ", " ", " ", "█"].map(|block| block.repeat(10)).concat();
    for part in [&lowest_line, "1 missing: the report was lost", "2 reports dropped"] {
        assert!(plot.contains(part), "{plot}");
    }
}

#[test]
fn reports_of_deep_nesting_grow_with_the_rows_alone() {
    let rows: Vec<_> = (0..5000_usize).map(|at| ("level", at.checked_sub(1))).collect();
    let chain = |count| with(tree(&rows), "IAVertices", &vec![count; rows.len()]);
    let on_small_stack = std::thread::Builder::new().stack_size(256 << 10);
    let (old, new) = (chain(1), Capture::new(chain(2)));
    let reports = on_small_stack.spawn(move || every_report(&new, &old)).unwrap().join().unwrap();
    assert!(reports.iter().all(|report| report.len() < 500 * rows.len()));
}

#[test]
fn an_empty_capture_gives_every_report() {
    let reports = every_report(&empty().into(), &empty());
    assert!(reports[0].contains("0 samples"));
    assert_eq!(reports[1], "frame,sample,parent,kind,label\n");
}
