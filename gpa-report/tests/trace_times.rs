//! A trace's times, as each generation of Perfetto turns them back into nanoseconds.
#![cfg(test)]

use gpa_core::{Column, CounterInfo, DeviceInfo, Results, RowDesc, SampleKind, ValueType};
use serde::Deserialize;
use serde_json::value::RawValue;

#[derive(Deserialize)]
struct Trace {
    #[serde(rename = "traceEvents")]
    events: Vec<Event>,
}

#[derive(Deserialize)]
struct Event {
    cat: Option<String>,
    ts: Option<Box<RawValue>>,
    dur: Option<Box<RawValue>>,
}

fn truncated(text: &str) -> u64 {
    (text.parse::<f64>().unwrap() * 1000.0) as u64
}

fn rounded(text: &str) -> u64 {
    (text.parse::<f64>().unwrap() * 1000.0).round() as u64
}

/// Some versions cut the text of `ts` after three decimals.
fn cut(text: &str) -> u64 {
    let (whole, fraction) = text.split_once('.').unwrap();
    format!("{whole}{fraction:0<3.3}").parse().unwrap()
}

#[test]
fn slices_that_touch_do_not_overlap_whether_the_viewer_rounds_or_truncates() {
    // 1,001 ns is the first that truncation gets wrong. The long draws take the trace past a day.
    let times: Vec<u64> = (1..=3000).chain((1..=1000).map(|n| n * 200_000_033)).collect();
    let mut results = Results::new(DeviceInfo::new("Vulkan", "Test GPU", "1.0"));
    for id in 0..times.len() as u32 {
        results.push_row(RowDesc::new(id, SampleKind::Draw, "draw")).unwrap();
    }
    let mut counter = CounterInfo::new("GPUTime", ValueType::U64);
    (counter.unit, counter.additive) = ("ns".into(), true);
    results.push_column(counter, Column::from_bits(ValueType::U64, times.clone()), None).unwrap();

    let mut bytes = Vec::new();
    gpa_report::write_trace(&results.into(), &mut bytes).unwrap();
    let mut slices = serde_json::from_slice::<Trace>(&bytes).unwrap().events;
    slices.retain(|event| event.cat.as_deref() == Some("draw"));
    assert_eq!(slices.len(), times.len());
    let mut start = 0;
    for (slice, time) in slices.iter().zip(times) {
        let written = [&slice.ts, &slice.dur].map(|number| number.as_ref().unwrap().get());
        for read in [truncated, rounded, cut] {
            assert_eq!(written.map(read), [start, time], "{written:?}");
        }
        start += time;
    }
}
