//! From finished events to the values of segments.

use gpa_core::{
    Column, Missing, MissingKind, Value, ValueType,
    backend::{Clock, Reading, Segment, Span},
};
use gpa_counters::Combine;

use crate::{discovery::MetricSet, event::Event, list::NEEDS_EVENT, overlap};

fn within<'a, T>(per_event: &'a [T], segment: &Segment) -> &'a [T] {
    per_event.get((segment.begin & !NEEDS_EVENT) as usize..segment.end as usize).unwrap_or_default()
}

/// A value for each segment, from one for each event with its duration.
fn column(
    rule: Combine,
    value_type: ValueType,
    per_event: &[(Value, u64)],
    segments: &[Segment],
) -> Column {
    let mut column = Column::new(value_type);
    column.extend(segments.iter().map(|segment| match within(per_event, segment) {
        [] if segment.begin & NEEDS_EVENT != 0 => Value::Missing(Missing::new(
            MissingKind::NotRecorded,
            "it was given no event; call add_event while it is open",
        )),
        parts => gpa_intel::combine(rule, value_type, parts),
    }));
    column
}

/// `GPUTime`: how long a segment's commands ran. Time in which the device waited for the host is
/// left out, and time in which commands overlap counts once, for the one that ended first.
pub(crate) fn busy_time(events: &[Event], segments: &[Segment]) -> Reading {
    let spans: Vec<_> = events.iter().map(Event::span).collect();
    // One that cannot be read takes no time from the others.
    let known = |span: &Result<_, _>| span.clone().unwrap_or(Span { begin: 0, end: 0 });
    let times = overlap::own_times(&spans.iter().map(known).collect::<Vec<_>>());
    let value = |(span, time): (Result<_, _>, u64)| {
        (span.map_or_else(Value::Missing, |_| Value::U64(time)), 0)
    };
    let times: Vec<_> = spans.into_iter().zip(times).map(value).collect();
    let columns = vec![column(Combine::Sum, ValueType::U64, &times, segments)];
    Reading::Values { columns, durations: Vec::new() }
}

/// From the start of a segment's first command to the end of its last.
pub(crate) fn spans(events: &[Event], segments: &[Segment]) -> Reading {
    let spans: Vec<_> = events.iter().map(|event| event.span().ok()).collect();
    let union = |a: Option<Span>, b: Option<Span>| {
        a.zip(b).map(|(a, b)| Span { begin: a.begin.min(b.begin), end: a.end.max(b.end) })
    };
    let span = |segment| within(&spans, segment).iter().copied().reduce(union).flatten();
    let clock = Clock { period: 1.0, bits: 64 };
    Reading::Spans { clock, spans: segments.iter().map(span).collect() }
}

pub(crate) fn metrics(
    set: &MetricSet,
    wanted: &[usize],
    events: &[Event],
    segments: &[Segment],
) -> Reading {
    let timer = set.position(&gpa_intel::counter_name(gpa_intel::DURATION));
    let mut values: Vec<Vec<(Value, u64)>> = vec![Vec::new(); wanted.len()];
    let mut lasted = Vec::new();
    for event in events {
        let span = event.span();
        let report = span.clone().and_then(|_| set.calculate(&event.report(set.report_size)?));
        let measured = report.as_ref().ok().zip(timer).and_then(|(report, at)| report[at].as_u64());
        let duration = measured.unwrap_or(span.map_or(0, |span| span.end - span.begin));
        for (values, &metric) in values.iter_mut().zip(wanted) {
            let value = report.as_ref().map(|report| report[metric].clone());
            values.push((value.unwrap_or_else(|why| Value::Missing(why.clone())), duration));
        }
        lasted.push(duration);
    }
    let column = |(values, &metric): (&Vec<_>, &usize)| {
        let metric = &set.metrics[metric];
        column(metric.nature.over_time(), metric.info.value_type, values, segments)
    };
    Reading::Values {
        columns: values.iter().zip(wanted).map(column).collect(),
        durations: segments.iter().map(|segment| within(&lasted, segment).iter().sum()).collect(),
    }
}
