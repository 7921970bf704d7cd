//! What the fixtures of format 1 mean. No release may change a value here.

use std::time::Duration;

use gpa_core::{
    Accuracy, Clocks, DeviceInfo, DeviceKind, MissingKind, SampleKind, Source, Value, ValueType,
};
use gpa_report::Capture;

use crate::support::*;

const WORDS: &str = include_str!("../fixtures/format-1-words.json");

fn traits(device: &DeviceInfo) -> (&str, DeviceKind, bool, Clocks) {
    (&device.api, device.kind, device.tile_based, device.clocks)
}

#[test]
fn every_field_keeps_its_meaning() {
    let Capture { results, program, streams, .. } = fixture();
    assert_eq!(program, ["./game", "--level", "3"]);
    let device = &results.device;
    assert_eq!(traits(device), ("Vulkan", DeviceKind::Discrete, false, Clocks::Stable));
    assert_eq!([&device.name, &device.driver], ["Example GPU", "example 1.0"]);
    assert_eq!((results.repeats, &*results.warnings[0]), (3, "this capture is made up"));

    let [timing, software] = &results.passes[..] else { panic!("{:?}", results.passes) };
    assert_eq!((timing.source, software.source), (Source::Timing, Source::Software));
    assert_eq!(software.enabled, ["IAVertices", "SamplesPassed"]);
    assert_eq!(software.sets, ["Basic"]);
    let (name, why) = &software.skipped[0];
    assert_eq!((name.as_str(), why.kind()), ("TSInvocations", MissingKind::DeviceLacks));
    assert_eq!(why.reason(), "the device has no task shaders");

    let kinds = Vec::from_iter(results.rows().map(|row| row.kind().name()));
    assert_eq!(kinds, ["region", "render-pass", "draw", "draw", "draw", "dispatch"]);
    let draw = results.sample(13).unwrap();
    assert_eq!((draw.frame(), draw.parent().unwrap().label()), (5, "opaque"));
    assert_eq!(draw.attribute("arguments"), Some("3, 1, 0, 0"));
    assert_eq!(Vec::from_iter(draw.values()), [Value::U64(500), Value::U64(3), Value::F64(1.0)]);

    let time = &results.counters()[0];
    let texts = [&time.name, &time.group, &time.unit, &time.description];
    assert_eq!(texts, ["GPUTime", "Timing", "ns", "Time on the GPU"]);
    let counters = results.counters().iter().map(|c| (c.value_type, c.accuracy, c.additive));
    let expected = [
        (ValueType::U64, Accuracy::Varies, true),
        (ValueType::U64, Accuracy::Exact, true),
        (ValueType::F64, Accuracy::DriverDependent, false),
    ];
    assert_eq!(Vec::from_iter(counters), expected);
    let spread = results.spread(0).unwrap();
    assert_eq!((spread.minimum.bits()[3], spread.range.bits()[3]), (450, 100));
    assert_eq!(results.columns()[2].missing(5).unwrap().kind(), MissingKind::Undefined);

    let (stream, cycles) = (&streams[0], &streams[0].columns[0].1);
    let expected = ("Level Zero", DeviceKind::Integrated, false, Clocks::Unknown);
    assert_eq!(traits(&stream.device), expected);
    assert_eq!((stream.period, stream.dropped), (Duration::from_micros(1), 2));
    assert_eq!((&*stream.times, &*stream.markers), (&[0, 1000, 2000, 5000][..], &[(1, 42)][..]));
    assert_eq!(cycles.get(1), Some(Value::U64((1 << 53) + 1)));
    assert_eq!(cycles.missing(2).unwrap().kind(), MissingKind::Invalid);
}

#[test]
fn every_other_word_keeps_its_meaning() {
    use MissingKind::*;
    let Capture { results, streams, .. } = Capture::read(WORDS.as_bytes()).unwrap();
    assert_eq!(traits(&results.device), ("Vulkan", DeviceKind::Cpu, true, Clocks::Variable));
    assert_eq!(streams[0].device.kind, DeviceKind::Other);
    assert_eq!(results.passes[0].source, Source::Hardware);
    assert_eq!(
        Vec::from_iter(results.passes[0].skipped.iter().map(|(_, why)| why.kind())),
        [QueueCannot, TurnedOff, Unmeasurable, NotRecorded, NotReady, CannotCombine, DriverError]
    );
    let copy = results.row(3).unwrap();
    assert_eq!((copy.frame(), copy.kind()), (1, SampleKind::Transfer));
    assert_eq!(copy.parent().unwrap().label(), "upload");
    let reals = [f64::NAN, f64::INFINITY, f64::NEG_INFINITY, -0.125];
    assert_eq!(results.columns()[0].bits(), reals.map(f64::to_bits));
}

#[test]
fn what_is_written_today_is_format_1() {
    for file in [FIXTURE, WORDS] {
        let expected: serde_json::Value = serde_json::from_str(file).unwrap();
        assert_eq!(json(|out| Capture::read(file.as_bytes()).unwrap().write(out)), expected);
    }
}

#[test]
fn fields_of_a_later_release_are_ignored() {
    let mut later = FIXTURE.to_owned();
    for key in [
        "version", "api", "source", "reason", "frame", "counter", "group", "numbers", "range",
        "dropped",
    ] {
        later = later.replace(&format!("\"{key}\":"), &format!("\"later\": [{{}}], \"{key}\":"));
    }
    assert_eq!(Capture::read(later.as_bytes()).unwrap(), fixture());
}
