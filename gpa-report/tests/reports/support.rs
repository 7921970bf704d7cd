//! Small tables, made by hand.

use std::io;

use gpa_core::{
    Accuracy, Column, CounterInfo, DeviceInfo, Missing, MissingKind, Results, RowDesc, SampleKind,
    Value, ValueType,
};
use gpa_report::Capture;
use proptest::test_runner::{Config, RngSeed};

pub(crate) const FIXTURE: &str = include_str!("../fixtures/format-1.json");

/// Labels that mean something to a page, a spreadsheet, Markdown or a terminal.
pub(crate) const ODD_LABELS: [&str; 8] = [
    "</script><img src=x onerror=\"document.title='run'\">",
    "<!--<script>",
    "=SUM(A1:A9)",
    " @cmd",
    "a,\"b\"\r\nc",
    "\x1b[2J\u{9b}31m\u{202e}",
    "x | `y` [z](u) \\|",
    "影 🌲",
];

pub(crate) fn fixture() -> Capture {
    Capture::read(FIXTURE.as_bytes()).unwrap()
}

pub(crate) fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}

pub(crate) fn empty() -> Results {
    Results::new(DeviceInfo::new("Vulkan", "Test GPU", "1.0"))
}

/// Rows of a label and a parent. One that has children is a region, and any other a draw.
pub(crate) fn tree(rows: &[(&str, Option<usize>)]) -> Results {
    let parents: std::collections::HashSet<_> = rows.iter().filter_map(|row| row.1).collect();
    let mut results = empty();
    for (at, &(label, parent)) in rows.iter().enumerate() {
        let kind = if parents.contains(&at) { SampleKind::Region } else { SampleKind::Draw };
        let mut row = RowDesc::new(at as u32, kind, label);
        row.parent = parent;
        results.push_row(row).unwrap();
    }
    results
}

/// Top-level draws with a label and a count of `IAVertices`.
pub(crate) fn draws<'a>(rows: impl IntoIterator<Item = (&'a str, u64)>) -> Results {
    let (rows, counts): (Vec<_>, Vec<_>) =
        rows.into_iter().map(|(label, count)| ((label, None), count)).unzip();
    with(tree(&rows), "IAVertices", &counts)
}

/// Stands for a missing value in [`with`].
pub(crate) const LOST: u64 = u64::MAX;

/// Adds a counter, whose traits follow from its name.
pub(crate) fn with(mut results: Results, name: &str, counts: &[u64]) -> Results {
    results.push_column(counter(name), column(counts), None).unwrap();
    results
}

pub(crate) fn counter(name: &str) -> CounterInfo {
    let mut counter = CounterInfo::new(name, ValueType::U64);
    counter.additive = !name.starts_with("Execution");
    match name {
        "IAVertices" | "IAPrimitives" => counter.accuracy = Accuracy::Exact,
        "PSInvocations" => counter.accuracy = Accuracy::DriverDependent,
        _ => counter.unit = "ns".into(),
    }
    counter
}

pub(crate) fn column(counts: &[u64]) -> Column {
    let mut column = Column::new(ValueType::U64);
    column.extend(counts.iter().map(|&count| match count {
        LOST => Value::Missing(Missing::new(MissingKind::Invalid, "the query was lost")),
        count => Value::U64(count),
    }));
    column
}

pub(crate) fn text(write: impl FnOnce(&mut Vec<u8>) -> io::Result<()>) -> String {
    let mut bytes = Vec::new();
    write(&mut bytes).unwrap();
    String::from_utf8(bytes).unwrap()
}

pub(crate) fn json(write: impl FnOnce(&mut Vec<u8>) -> io::Result<()>) -> serde_json::Value {
    serde_json::from_str(&text(write)).unwrap()
}

/// Every report of a capture, and of its diff with `other`.
pub(crate) fn every_report(capture: &Capture, other: &Results) -> Vec<String> {
    use gpa_report::{DiffOptions, GroupBy, TableOptions};
    let mut reports = Vec::new();
    let all = TableOptions::new;
    let grouped = [GroupBy::Pipeline, GroupBy::RenderPass, GroupBy::Label, GroupBy::Frame]
        .map(|key| all().group_by(key));
    for options in [all(), all().top(20)].iter().chain(&grouped) {
        reports.push(text(|out| gpa_report::write_table(&capture.results, options, out)));
        reports.push(text(|out| gpa_report::write_csv(&capture.results, options, out)));
        reports.push(text(|out| gpa_report::write_json(capture, options, out)));
    }
    for series in &capture.streams {
        reports.push(text(|out| gpa_report::write_stream_plot(series, out)));
        reports.push(text(|out| gpa_report::write_stream_csv(series, out)));
    }
    reports.push(text(|out| gpa_report::write_trace(capture, out)));
    reports.push(text(|out| gpa_report::write_html(capture, out)));
    let diff =
        gpa_report::diff(other, &capture.results, &DiffOptions::new().fail_above(1.0)).unwrap();
    reports.push(text(|out| diff.write_table(out)));
    reports.push(text(|out| diff.write_markdown(out)));
    reports.push(text(|out| diff.write_json(out)));
    reports.push(text(|out| diff.write_html("old", "new", out)));
    reports
}
