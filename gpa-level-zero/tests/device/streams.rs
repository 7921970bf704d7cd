//! Streams that the test reads itself.

use std::time::Duration;

use gpa_level_zero::{Error, StreamDesc};
use gpa_test_level_zero::weight;

use crate::support::*;

const NOW: Duration = Duration::ZERO;

#[test]
fn a_stream_tells_what_the_driver_granted() {
    let rig = Rig::new();
    let desc = StreamDesc::new(["computebasic"], Duration::from_micros(100)).notify_count(100);
    let stream = rig.context.stream(&desc).unwrap();
    assert_eq!((stream.period(), stream.notify_count()), (Duration::from_micros(80), 128));
    assert_eq!(stream.counters().len(), 7);
    assert_eq!(stream.finish().unwrap().period, Duration::from_micros(80));
}

#[test]
fn a_wait_ends_at_the_notify_count_and_a_read_stops_at_its_limit() {
    let rig = Rig::new();
    let mut stream = rig.stream(&["CsThreads"]);
    assert!(stream.read(10).unwrap().times.is_empty());
    rig.driver.control("tick 7");
    assert!(!stream.wait(Duration::from_millis(1)).unwrap());
    rig.driver.control("tick 1");
    assert!(stream.wait(LIMIT).unwrap());
    assert!(stream.read(0).unwrap().times.is_empty());
    assert_eq!(stream.read(3).unwrap().times, [0, 160_000, 320_000]);
    assert!(!stream.wait(NOW).unwrap());
    assert_eq!(stream.read(usize::MAX).unwrap().times.len(), 5);
}

#[test]
fn a_polled_stream_has_no_event() {
    let rig = Rig::new();
    let desc = StreamDesc::new(["CsThreads"], PERIOD).notify_count(8).polling();
    let mut stream = rig.context.stream(&desc).unwrap();
    rig.driver.control("tick 8");
    assert!(stream.wait(LIMIT).unwrap());
    assert_eq!(stream.read(100).unwrap().times.len(), 8);
    assert_eq!(rig.driver.control("calls zeEventCreate"), 0);
}

#[test]
fn markers_attribute_reports_to_work() {
    let rig = Rig::new();
    let desc = StreamDesc::new(["CsThreads"], PERIOD).derive("Twice = 2 * CsThreads");
    let stream = rig.context.stream(&desc).unwrap();
    rig.driver.control("tick 2");
    for (marker, bytes) in [(7, 100), (8, 5)] {
        rig.work(marker, bytes);
        rig.driver.control("tick 3");
    }
    let series = stream.finish().unwrap();
    assert_eq!(series.marked().collect::<Vec<_>>(), [(7, 2..6), (8, 6..10)]);
    let twice = |at| column(&series, "Twice").get(at).unwrap().as_f64().unwrap();
    let totals: Vec<f64> = series.marked().map(|(_, reports)| reports.map(twice).sum()).collect();
    assert_eq!(totals, [200.0, 10.0].map(|bytes| bytes * weight("CsThreads") as f64));
}

#[test]
fn a_marker_that_would_never_show_is_refused() {
    let rig = Rig::new();
    let mark = |value| {
        // SAFETY: the list is open, and never runs.
        unsafe { rig.context.append_marker(rig.app.list().0, value) }.unwrap_err().to_string()
    };
    assert!(mark(1).contains("needs an open stream"));
    let stream = rig.stream(&["BytesWritten"]);
    assert!(mark(1).contains("Memory reports no markers"));
    drop(stream);
    let _stream = rig.stream(&["CsThreads"]);
    assert!(mark(0).contains("count from 1"));
}

#[test]
fn an_overflow_is_no_error_and_its_reports_are_counted() {
    let rig = Rig::new();
    let mut stream = rig.stream(&["CsThreads"]);
    rig.driver.control("tick 2");
    assert_eq!(stream.read(100).unwrap().dropped, 0);
    rig.driver.control("tick 50");
    let series = stream.read(100).unwrap();
    assert_eq!((series.times.len(), series.dropped, series.times[0]), (16, 34, 36 * 160_000));
    rig.driver.control("tick 3");
    rig.driver.control("fail zetMetricGroupCalculateMetricValues after 0");
    assert!(stream.read(100).is_err());
    rig.driver.control("tick 1");
    assert_eq!(stream.read(100).unwrap().dropped, 3);
}

#[test]
fn an_overflow_before_the_first_read_is_not_passed_over() {
    let rig = Rig::new();
    let stream = rig.stream(&["CsThreads"]);
    rig.driver.control("tick 17");
    assert!(stream.finish().unwrap().dropped >= 1);
}

#[test]
fn times_go_on_when_the_timestamp_wraps() {
    let rig = Rig::new();
    let stream = rig.context.stream(&StreamDesc::new(["CsThreads"], PERIOD * 1024)).unwrap();
    rig.driver.control("tick 20");
    let expected: Vec<_> = (0..20).map(|report| report * 160_000 * 1024).collect();
    assert_eq!(stream.finish().unwrap().times, expected);
}

#[test]
fn counters_of_several_groups_are_refused_with_a_set_that_fits() {
    let rig = Rig::new();
    let asked = ["CsThreads", "BytesWritten", "EuActive", "Frames", "intel.GpuTime"];
    let error = rig.context.stream(&StreamDesc::new(asked, PERIOD)).unwrap_err();
    assert!(error.to_string().ends_with("CsThreads,EuActive,intel.GpuTime"), "{error}");
    let Error::StreamNeedsPasses { passes: 3, fitting } = error else { panic!("{error}") };
    rig.context.stream(&StreamDesc::new(fitting, PERIOD)).unwrap();
}

#[test]
fn a_device_without_metrics_has_no_stream_catalog() {
    let rig = Rig::on(gpa_test_level_zero::device::BARE, &[]);
    let refusal = rig.context.adapter().stream_catalog().unwrap_err().to_string();
    assert!(refusal.contains("cannot stream"), "{refusal}");
}

#[test]
fn requests_that_cannot_be_met_say_why() {
    let rig = Rig::new();
    let refusal = |desc| rig.context.stream(&desc).unwrap_err().to_string();
    assert!(refusal(StreamDesc::new(["CsThreads"], NOW)).contains("more than 0"));
    assert!(refusal(StreamDesc::new(["CsThreads"], LIMIT)).contains("at most 4.29 s"));
    assert!(refusal(StreamDesc::new(["Small"], PERIOD)).contains("over time"));
    assert!(refusal(StreamDesc::new(["CsThread"], PERIOD)).contains("CsThreads"));
    assert!(refusal(StreamDesc::new([""; 0], PERIOD)).contains("no counter"));
    let stream = rig.stream(&["Small", "CsThreads"]);
    rig.driver.control("tick 1");
    assert_eq!(counts(column(&stream.finish().unwrap(), "Small")), [None]);
}
