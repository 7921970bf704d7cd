//! A device with two tiles, of which the first does a quarter of the work.

use std::time::Duration;

use gpa_level_zero::MissingKind;
use gpa_test_level_zero::{device, weight};

use crate::support::*;

#[test]
fn the_root_device_has_a_value_per_tile_and_one_that_respects_the_metrics_type() {
    let rig = Rig::on(device::TILED, &[]);
    assert_eq!(rig.context.adapter().tile_count(), 2);
    let results = rig.measure(&["all"], rig.fills(&[40]));
    let values = |name: &str| {
        ["tile0.", "tile1.", ""].map(|tile| number(&results, 0, &format!("{tile}{name}")))
    };
    assert_eq!(values("CsThreads"), [10.0, 30.0, 40.0].map(|n| n * weight("CsThreads") as f64));
    assert_eq!(values("intel.GpuTime"), [100.0, 300.0, 300.0]);
    assert_eq!(values("AvgGpuCoreFrequencyMHz"), [1000.0, 1200.0, 1150.0]);
    let [first, second, both] = values("EuActive");
    assert_eq!(both, (first + 3.0 * second) / 4.0);
    let [first, second, both] = values("WriteRate");
    assert_eq!(both, first + second);
    assert_eq!(missing(&results, 0, "ContextId"), Some(MissingKind::CannotCombine));
}

#[test]
fn a_report_lost_on_one_tile_spares_the_other() {
    let rig = Rig::on(device::TILED, &["flag ReportLost"]);
    let counters = ["tile0.CsThreads", "tile1.CsThreads", "CsThreads"];
    let results = rig.measure(&counters, rig.fills(&[40]));
    assert_eq!(counters.map(|name| missing(&results, 0, name).is_some()), [false, true, true]);
}

#[test]
fn a_driver_that_gives_one_set_has_no_values_per_tile() {
    let rig = Rig::on(device::TILED, &["one-set"]);
    let results = rig.measure(&["tile0.CsThreads", "CsThreads"], rig.fills(&[40]));
    assert_eq!(missing(&results, 0, "tile0.CsThreads"), Some(MissingKind::DeviceLacks));
    assert_eq!(missing(&results, 0, "CsThreads"), None);
}

#[test]
fn one_tile_opens_as_a_device_of_its_own() {
    let rig = Rig::on(device::TILES[1], &[]);
    assert!(rig.context.device().name.ends_with("tile 1"));
    assert_eq!(rig.context.adapter().tile_count(), 0);
    assert_bytes(&rig.measure(&THREE_PASSES, rig.fills(&[40])), &[40]);
}

#[test]
fn stream_reports_of_tiles_are_lined_up_though_their_sets_differ_in_length() {
    let rig = Rig::on(device::TILED, &[]);
    let mut stream = rig.stream(&["CsThreads", "tile0.CsThreads"]);
    rig.work(5, 40);
    rig.driver.control("tick 3 tile 0");
    rig.driver.control("tick 1 tile 1");
    let mut series = stream.read(100).unwrap();
    assert_eq!((series.times.len(), &series.markers), (2, &vec![(0, 5)]));
    rig.driver.control("tick 1 tile 1");
    series.append(stream.finish().unwrap());
    let threads = |bytes| Some(bytes * weight("CsThreads"));
    assert_eq!(counts(column(&series, "CsThreads")), [Some(0), threads(40), Some(0), None]);
    assert_eq!(counts(column(&series, "tile0.CsThreads")), [0, 10, 0, 0].map(threads));
}

#[test]
fn a_silent_tile_does_not_hold_back_the_other_for_ever() {
    let rig = Rig::on(device::TILED, &[]);
    let mut stream = rig.stream(&["tile0.CsThreads"]);
    let delivered = (0..10).map(|_| {
        rig.driver.control("tick 10 tile 0");
        stream.read(100).unwrap().times.len()
    });
    assert_eq!(delivered.sum::<usize>(), 100 - 16);
}

#[test]
fn a_read_before_any_tile_has_reported_is_empty_and_the_reader_goes_on() {
    let rig = Rig::on(device::TILED, &[]);
    let mut stream = rig.stream(&["CsThreads"]);
    let nothing = stream.read(100).unwrap();
    assert_eq!((nothing.times.len(), nothing.dropped), (0, 0));
    let reader = stream.into_reader(4).unwrap();
    assert!(reader.recv(Duration::from_millis(50)).unwrap().is_none());
    rig.driver.control("tick 3");
    let (series, error) = reader.finish();
    assert!(error.is_none(), "{error:?}");
    assert_eq!((series.times.len(), series.dropped), (3, 0));
}

#[test]
fn after_an_overflow_no_report_comes_twice_and_the_tiles_resume_together() {
    let rig = Rig::on(device::TILED, &[]);
    let mut stream = rig.stream(&["CsThreads"]);
    rig.work(0, 40);
    rig.driver.control("tick 2");
    let mut series = stream.read(100).unwrap();
    rig.driver.control("tick 50");
    series.append(stream.read(100).unwrap());
    rig.work(0, 8);
    rig.driver.control("tick 2");
    series.append(stream.finish().unwrap());
    assert_eq!(series.times, [0, 1, 52, 53].map(|period| period * 160_000));
    let threads = [40, 0, 8, 0].map(|bytes| Some(bytes * weight("CsThreads")));
    assert_eq!((counts(column(&series, "CsThreads")), series.dropped), (threads.to_vec(), 50));
}

#[test]
fn an_overflow_of_the_first_tile_does_not_cost_the_second_its_last_reports() {
    let rig = Rig::on(device::TILED, &[]);
    let stream = rig.stream(&["tile1.CsThreads"]);
    rig.work(0, 40);
    rig.driver.control("tick 50 tile 0");
    rig.driver.control("tick 2 tile 1");
    let series = stream.finish().unwrap();
    let threads = [30, 0].map(|bytes| Some(bytes * weight("CsThreads")));
    assert_eq!(counts(column(&series, "tile1.CsThreads")), threads);
    assert!(series.dropped > 0);
}
