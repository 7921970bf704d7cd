//! A capture is refused in a few words, or gives every report and reads back the same.
#![no_main]

use std::sync::LazyLock;

use gpa_fuzz::{json, text, write_diff};
use gpa_report::{Capture, DiffOptions, GroupBy, TableOptions, Verdict, diff};

static FIXTURE: LazyLock<Capture> = LazyLock::new(|| {
    Capture::read(&include_bytes!("../../gpa-report/tests/fixtures/format-1.json")[..]).unwrap()
});

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
    gpa_fuzz::mutate_json(data, size, most, seed)
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut capture = match Capture::read(bytes) {
        Ok(capture) => capture,
        Err(error) => return assert!(error.to_string().chars().count() < 1000, "{error}"),
    };
    assert_eq!(Capture::read(text(|out| capture.write(out)).as_bytes()).unwrap(), capture);
    write_reports(&capture);

    let gate = DiffOptions::new().fail_above(0.0);
    let with_itself = diff(&capture.results, &capture.results, &gate).unwrap();
    assert_eq!((with_itself.added(), with_itself.removed(), with_itself.changed()), (0, 0, 0));
    assert_ne!(with_itself.verdict(), Verdict::Fail);
    write_diff(&with_itself);
    write_diff(&diff(&FIXTURE.results, &capture.results, &gate).unwrap());

    capture.derive("One = 1").unwrap();
    let counters = capture.results.counters().len();
    capture.keep_counters(["*"]).unwrap();
    assert!(capture.results.counters().len() <= counters);
});

fn write_reports(capture: &Capture) {
    let all = TableOptions::new;
    let ranked = [all(), all().top(3), all().filter("a").ascending(true)];
    let keys = [GroupBy::Pipeline, GroupBy::RenderPass, GroupBy::Label];
    for options in ranked.into_iter().chain(keys.map(|key| all().group_by(key))) {
        text(|out| gpa_report::write_table(&capture.results, &options, out));
        text(|out| gpa_report::write_csv(&capture.results, &options, out));
        json(|out| gpa_report::write_json(capture, &options, out));
    }
    for series in &capture.streams {
        text(|out| gpa_report::write_stream_plot(series, out));
        text(|out| gpa_report::write_stream_csv(series, out));
        assert!(series.marked().all(|(_, reports)| series.times.get(reports).is_some()));
    }
    json(|out| gpa_report::write_trace(capture, out));
    let page = text(|out| gpa_report::write_html(capture, out));
    let data = page.split_once("type=\"application/json\">").unwrap().1;
    serde_json::from_str::<serde_json::Value>(data.split_once('<').unwrap().0).unwrap();
}
