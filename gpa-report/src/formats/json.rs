//! JSON for scripts: an object per sample, where the capture file has an array per counter.

use std::io::{self, Write};

use gpa_core::{Column, CounterInfo, Results, Row, Series, Value};
use serde::Serialize;

use crate::{
    Capture, Finding, TableOptions,
    capture::{CounterRecord, DeviceRecord},
    explain,
    file::buffered,
    json::{self, Array, Number, Object, object},
    numbers::total,
    text::sample_name,
    view::{View, warnings},
};

pub(crate) const REPORT_FORMAT: &str = "gpa-report";

/// Writes a capture as JSON with an object per sample, or per group, and each frame's totals.
///
/// This is a report; [`Capture::write`] writes the file that can be read back. Options that do not
/// fit give an error of kind [`io::ErrorKind::InvalidInput`].
pub fn write_json(capture: &Capture, options: &TableOptions, out: impl Write) -> io::Result<()> {
    let results = &capture.results;
    let view = &View::new(results, options)?;
    let (rows, groups) = match view.groups() {
        Some((groups, _)) => (Vec::new(), groups),
        None => (view.rows().0, Vec::new()),
    };
    let (counters, explanation) = (results.counters(), explain(results));
    let report = object! {
        format: REPORT_FORMAT,
        version: 1,
        program: &capture.program,
        device: DeviceRecord::from(&results.device),
        repeats: results.repeats,
        warnings: warnings(results),
        remarks: view.remarks(),
        incomplete: &results.incomplete,
        counters: Array(|| view.columns.iter().map(|&at| CounterRecord::from(&counters[at]))),
        cost: view.cost.map(|at| &counters[at].name),
        frames: Array(|| view.tree.frames.iter().map(|frame| {
            with_values(object! { frame: frame.number }, sums(view, &frame.roots))
        })),
        samples: Array(|| rows.iter().map(|&row| sample(view, row))),
        groups: Array(|| groups.iter().map(|group| {
            let fields = object! {
                name: &group.name,
                draws: group.draws,
                dispatches: group.dispatches,
                share: view.group_share(group),
            };
            with_values(fields, sums(view, &group.rows))
        })),
        streams: Array(|| capture.streams.iter().map(stream)),
        findings: Array(|| explanation.findings.iter().map(|one| finding(results, one))),
        finding_notes: &explanation.notes,
    };
    buffered(out, |out| json::write(&report, out))
}

fn sample<'a>(view: &'a View<'a>, row: Row<'a>) -> impl Serialize {
    let results = view.results;
    let spreads = move || {
        view.columns.iter().filter_map(move |&at| {
            let spread = results.spread(at)?;
            let number = |column: &Column| column.get(row.index()).map(Number);
            let spread = object! { minimum: number(&spread.minimum), range: number(&spread.range) };
            Some((&results.counters()[at].name, spread))
        })
    };
    let fields = object! {
        frame: row.frame(),
        sample: row.id(),
        parent: row.parent().map(|parent| parent.id()),
        kind: row.kind().name(),
        label: row.label(),
        name: sample_name(row),
        attributes: Object(move || row.attributes()),
        spread: Object(spreads),
    };
    let value =
        |&at: &usize| Some((&results.counters()[at], results.columns()[at].get(row.index())?));
    with_values(fields, view.columns.iter().filter_map(value).collect())
}

fn finding<'a>(results: &'a Results, finding: &'a Finding) -> impl Serialize {
    let Finding { rule, frame, rows, subject, title, evidence, advice, nanoseconds, share } =
        finding;
    let samples = Array(move || rows.iter().filter_map(|&row| Some(results.row(row)?.id())));
    object! { rule: rule, frame: frame, samples: samples, subject: subject, title: title, evidence: evidence, advice: advice, stake_ns: nanoseconds, stake_share: share }
}

fn stream(series: &Series) -> impl Serialize {
    let report = |(at, &time): (usize, &u64)| {
        let values =
            series.columns.iter().filter_map(|(info, column)| Some((info, column.get(at)?)));
        with_values(object! { time_ns: time }, values.collect())
    };
    object! {
        device: DeviceRecord::from(&series.device),
        period_ns: series.period.as_nanos(),
        dropped: series.dropped,
        counters: Array(|| series.columns.iter().map(|(info, _)| CounterRecord::from(info))),
        markers: Array(|| series.markers.iter().map(|&(at, value)| object! { report: at, value: value })),
        reports: Array(move || series.times.iter().enumerate().map(report)),
    }
}

fn sums<'a>(view: &View<'a>, rows: &[usize]) -> Vec<(&'a CounterInfo, Value)> {
    let results = view.results;
    let sum =
        |&at: &usize| Some((&results.counters()[at], total(results, at, rows.iter().copied())?));
    view.columns.iter().filter_map(sum).collect()
}

/// `fields`, then `values` by counter, then the reason for each one that is `missing`.
fn with_values(fields: impl Serialize, values: Vec<(&CounterInfo, Value)>) -> impl Serialize {
    #[derive(Serialize)]
    struct Valued<F, V, M> {
        #[serde(flatten)]
        fields: F,
        values: V,
        missing: M,
    }
    let reasons =
        values.iter().filter_map(|(info, v)| Some((&info.name, v.missing()?.to_string())));
    let reasons: Vec<_> = reasons.collect();
    let numbers =
        move || values.clone().into_iter().map(|(info, value)| (&info.name, Number(value)));
    Valued { fields, values: Object(numbers), missing: Object(move || reasons.clone()) }
}
