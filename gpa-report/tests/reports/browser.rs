//! The HTML report, in headless Chromium.

use gpa_report::Capture;
use serde_json::json;

use crate::{chromium::in_browser, isolation, support::*};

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
        flat: (reader.enter('#filter', ''), reader.enter('#arrangement', 'flat'), reader.labels()),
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
        "by_overdraw": ["vkCmdDraw", "terrain", "Bäume"],
        "streams": ["2 reports dropped", "Cycles"],
    });
    assert_eq!(in_browser(&fixture(), steps), expected);
}

#[test]
fn labels_stay_text_and_large_counts_keep_their_digits() {
    let mut capture = Capture::new(draws(ODD_LABELS.map(|label| (label, (1 << 53) + 1))));
    capture.program = vec![ODD_LABELS[0].into()];
    capture.results.warnings = vec![ODD_LABELS[0].into()];
    let steps = "[reader.labels(), reader.texts('h1, #warnings li'), reader.find('img').length,
        reader.texts('#table-rows .cell')[0]]";
    let labels = ODD_LABELS.map(gpa_report::escape_controls);
    let expected = json!([labels, [ODD_LABELS[0], ODD_LABELS[0]], 0, "9,007,199,254,740,993"]);
    assert_eq!(in_browser(&capture, steps), expected);
}

#[test]
fn a_hundred_thousand_samples_need_a_screenful_of_elements() {
    let labels: Vec<_> = (0..100_000).map(|n| format!("mesh {n}")).collect();
    let capture = Capture::new(draws(labels.iter().map(String::as_str).zip(0..)));
    let steps = "[reader.find('*').length < 1000,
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
