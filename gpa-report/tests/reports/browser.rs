//! The HTML report, in headless Chromium.

use std::{
    fs::{self, File},
    process::{Command, Stdio},
    time::{Duration, Instant},
};

use gpa_report::{Capture, write_html};
use serde_json::{Value, json};

use crate::{isolation, support::*};

const READER: &str = include_str!("../browser/reader.js");
const FLAGS: [&str; 9] = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--window-size=1400,1000",
    "--enable-logging=stderr",
];

/// Opens the report, and gives the value of the JavaScript expression `steps`.
fn in_browser(capture: &Capture, steps: &str) -> Value {
    let folder = tempfile::tempdir().unwrap();
    let [page, dump, log] = ["report.html", "dump", "log"].map(|name| folder.path().join(name));
    let script = format!("<script>{READER}reader.report(() => {steps});</script>");
    fs::write(&page, text(|out| write_html(capture, out)) + &script).unwrap();

    let mut command = Command::new("chromium");
    command.args(FLAGS).arg(format!("--user-data-dir={}/profile", folder.path().display()));
    // Chromium has no sandbox for root, and will not start with one.
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::uid(&fs::metadata(&page).unwrap()) == 0 {
        command.arg("--no-sandbox");
    }
    command.arg("--dump-dom").arg(&page).stdin(Stdio::null());
    command.stdout(File::create(&dump).unwrap()).stderr(File::create(&log).unwrap());
    let mut browser = command.spawn().expect("this test needs `chromium` on PATH");
    let started = Instant::now();
    while browser.try_wait().unwrap().is_none() {
        if started.elapsed() > Duration::from_secs(300) {
            browser.kill().unwrap();
        }
        std::thread::sleep(Duration::from_millis(50));
    }

    let [dump, log] = [dump, log].map(|path| fs::read_to_string(path).unwrap());
    assert!(!log.contains(":CONSOLE"), "the page logged an error or tried the network:\n{log}");
    let seen = dump.split_once("data-seen=\"").and_then(|(_, rest)| rest.split_once('"'));
    serde_json::from_slice(&percent_decoded(seen.expect(&log).0)).unwrap()
}

fn percent_decoded(text: &str) -> Vec<u8> {
    let mut pieces = text.split('%');
    let mut bytes = Vec::from(pieces.next().unwrap());
    for (code, rest) in pieces.map(|piece| piece.split_at(2)) {
        bytes.push(u8::from_str_radix(code, 16).unwrap());
        bytes.extend(rest.bytes());
    }
    bytes
}

#[test]
fn a_reader_can_rank_sort_fold_filter_and_inspect() {
    let steps = "({
        costliest: reader.texts('#costliest .label'),
        totals: reader.texts('#totals dd'),
        first: reader.texts('#table-rows .row:first-child .cell'),
        reason: reader.find('.cell.missing')[0].title,
        description: reader.find('#table-head .cell')[1].title,
        bar: reader.find('#table-rows .row:nth-child(5) .cell')[1].style.getPropertyValue('--fill'),
        sorted: (reader.click('#table-head .cell'), reader.labels()),
        folded: (reader.click('.twist', 1), reader.labels()),
        filtered: (reader.enter('#filter', 'GROUND'), reader.labels()),
        flat: (reader.enter('#filter', ''), reader.click('#flat'), reader.labels()),
        picked: (reader.clickTimeline(0.6, 70), reader.texts('#details h2, #details dd')),
        next: (reader.press('ArrowDown'), reader.texts('#details h2')),
        by_overdraw: (reader.enter('#cost', 'Overdraw'), reader.texts('#costliest .label')),
        streams: reader.texts('#streams strong, #streams .missing'),
    })";
    let expected = json!({
        "costliest": ["terrain", "Bäume", "blur", "vkCmdDraw"],
        "totals": ["10.0 µs", "9,003"],
        "first": ["8.00 µs", "9,003", "missing"],
        "reason": "the sample has no render area",
        "description": "Vertices read (exact)",
        "bar": "50%",
        "sorted": ["scene", "opaque", "terrain", "Bäume", "vkCmdDraw", "blur"],
        "folded": ["scene", "opaque", "blur"],
        "filtered": ["scene", "opaque", "terrain", "Bäume"],
        "flat": ["terrain", "Bäume", "blur", "vkCmdDraw"],
        "picked": ["Bäume", "2.50 µs · 25.0%2.40 µs to 2.60 µs", "3,000 · 33.3%", "0.250", "a1", "ground"],
        "next": ["blur"],
        "by_overdraw": ["vkCmdDraw", "terrain", "Bäume", "blur"],
        "streams": ["2 reports dropped", "Cycles"],
    });
    assert_eq!(in_browser(&fixture(), steps), expected);
}

#[test]
fn labels_stay_text_and_large_counts_keep_their_digits() {
    let mut capture = Capture::new(draws(ODD_LABELS.map(|label| (label, (1 << 53) + 1))));
    capture.program = vec![ODD_LABELS[0].into()];
    capture.results.warnings = vec![ODD_LABELS[0].into()];
    let steps = "[reader.labels(), reader.texts('h1, #warnings li'), document.images.length,
        reader.texts('#table-rows .cell')[0]]";
    let labels = ODD_LABELS.map(gpa_report::escape_controls);
    let expected = json!([labels, [ODD_LABELS[0], ODD_LABELS[0]], 0, "9,007,199,254,740,993"]);
    assert_eq!(in_browser(&capture, steps), expected);
}

#[test]
fn a_hundred_thousand_samples_need_a_screenful_of_elements() {
    let labels: Vec<_> = (0..100_000).map(|n| format!("mesh {n}")).collect();
    let capture = Capture::new(draws(labels.iter().map(String::as_str).zip(0..)));
    let steps = "[document.querySelectorAll('*').length < 1000,
        (reader.scrollToEnd(), reader.labels().pop()),
        (reader.click('#table-head .cell'), reader.labels()[0]),
        (reader.enter('#filter', 'mesh 54321'), reader.labels())]";
    assert_eq!(
        in_browser(&capture, steps),
        json!([true, "mesh 99999", "mesh 99999", ["mesh 54321"]])
    );
}

#[test]
fn the_page_shows_empty_frames_and_why_a_capture_is_incomplete() {
    let mut capture = fixture();
    capture.results.incomplete = vec![ODD_LABELS[0].into()];
    capture.results.empty_frames = vec![4];
    let steps = "[reader.texts('#warnings .incomplete'),
        (reader.enter('#frame', 'Frame 4'), reader.texts('#costliest li, #totals dd'))]";
    let expected = json!([[ODD_LABELS[0]], ["This frame is empty.", "0 ns", "0"]]);
    assert_eq!(in_browser(&capture, steps), expected);
}

#[test]
fn the_page_ranks_by_isolated_time_and_keeps_gpu_time_for_the_timeline() {
    let capture = Capture::new(isolation::timed(&isolation::MISCHARGED));
    let steps = "[reader.texts('#costliest .label'), reader.texts('#warnings .remark p'),
        reader.texts('#share-of, #basis')]";
    let expected = json!([
        ["heavy", "tiny", "small"],
        [
            "sample 1: GPUTime 2.80 µs, IsolatedTime 693 µs: heavy",
            "sample 0: GPUTime 680 µs, IsolatedTime 2.00 µs: small",
        ],
        [
            "with each one's share of its frame's total",
            "samples laid end to end by GPUTime; start times were not measured",
        ],
    ]);
    assert_eq!(in_browser(&capture, steps), expected);
}
