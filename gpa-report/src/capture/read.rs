//! From a file's text to a capture.

use std::{collections::HashSet, fmt, time::Duration};

use gpa_core::{CounterInfo, Results, RowDesc, SampleKind, Series, Spread};
use gpa_counters::text::{fold, without_position};
use serde::{
    Deserialize, Deserializer,
    de::{MapAccess, Visitor},
};
use serde_json::value::RawValue;

use super::{
    Capture, CaptureError,
    error::damaged,
    schema::{ColumnRecord, Document, FORMAT, StreamRecord, Text, VERSION},
    values::Values,
    word::Word,
};
use crate::formats::REPORT_FORMAT;

const MOST_COUNTERS: usize = 16_384;
/// In bytes, as in a catalog.
const LONGEST_NAME: usize = 1024;

pub(super) fn parse(text: &str) -> Result<Capture, CaptureError> {
    let document: Document<Samples<'_>, Values<'_>> =
        serde_json::from_str(text).map_err(|error| diagnose(text, &error))?;
    check_header(&document.format, document.version)?;
    check_counters(&document.columns)?;
    let mut results = Results::new(document.device.into());
    results.passes = document.passes.into_iter().map(Into::into).collect();
    results.repeats = document.repeats;
    results.warnings = document.warnings;
    results.incomplete = document.incomplete;
    results.empty_frames = document.empty_frames;
    results.process = document.process;
    results.shaders =
        document.shaders.into_iter().map(TryInto::try_into).collect::<Result<_, _>>()?;
    results.shaders.sort_by_key(|shader| shader.hash);
    let mut pictures: Vec<gpa_core::Picture> =
        document.pictures.into_iter().map(TryInto::try_into).collect::<Result<_, _>>()?;
    pictures.sort_by_key(|picture| picture.hash);
    results.add_pictures(&pictures);
    document.samples.add_to(&mut results)?;
    for record in document.columns {
        let (counter, values, spread) = column(record, results.len())?;
        results.push_column(counter, values, spread).map_err(damaged)?;
    }
    let streams = document.streams.into_iter().map(stream).collect::<Result<_, _>>()?;
    Ok(Capture { results, program: document.program, streams })
}

fn check_header(format: &str, version: u64) -> Result<(), CaptureError> {
    match (format, version) {
        (FORMAT, 0) => Err(damaged("it has no format version")),
        (FORMAT, ..=VERSION) => Ok(()),
        (FORMAT, newer) => Err(CaptureError::Newer(newer)),
        (REPORT_FORMAT, _) => Err(CaptureError::Foreign(
            "it is a report from `gpa show --format json`; use the capture that it was made from",
        )),
        _ => Err(CaptureError::Foreign("it lacks \"format\": \"gpa-capture\"")),
    }
}

/// Lists and formulas must be able to name each counter, and reports repeat names in every row.
fn check_counters(columns: &[ColumnRecord<Values<'_>>]) -> Result<(), CaptureError> {
    if columns.len() > MOST_COUNTERS {
        return Err(CaptureError::TooLarge("16,384 counters"));
    }
    let mut seen = HashSet::new();
    for name in columns.iter().map(|column| &column.counter.name) {
        if name.len() > LONGEST_NAME {
            return Err(CaptureError::TooLarge("1,024 bytes in a counter's name"));
        }
        if name.trim().is_empty() {
            return Err(damaged("a counter has no name"));
        }
        if !seen.insert(fold(name)) {
            return Err(damaged(format_args!("counter {name:?} is there twice")));
        }
    }
    Ok(())
}

/// A foreign or newer file fails to parse too, and that cause is the one to name.
fn diagnose(text: &str, error: &serde_json::Error) -> CaptureError {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Header {
        format: String,
        version: u64,
    }
    let start = format!("{{\"format\":\"{FORMAT}");
    let verdict = match serde_json::from_str::<Header>(text) {
        Ok(header) => check_header(&header.format, header.version),
        Err(_) if !text.contains(FORMAT) && !start.starts_with(text) => check_header("", 0),
        Err(cut) if cut.is_eof() => Err(CaptureError::Truncated),
        // A cut inside a number is a syntax error at the very end.
        Err(_) if !text.trim_end().ends_with('}') && is_at_end(text, error) => {
            Err(CaptureError::Truncated)
        }
        Err(_) => Ok(()),
    };
    verdict.err().unwrap_or_else(|| damaged(error))
}

fn is_at_end(text: &str, error: &serde_json::Error) -> bool {
    let last = text.trim_end().lines().enumerate().last();
    last.is_some_and(|(at, line)| (error.line(), error.column()) >= (at + 1, line.len()))
        && !error.to_string().starts_with("trailing characters")
}

#[derive(Deserialize)]
struct Samples<'a> {
    frame: Vec<u32>,
    id: Vec<u32>,
    parent: Vec<Option<u32>>,
    kind: Vec<Word<SampleKind>>,
    #[serde(borrow)]
    label: Vec<Text<'a>>,
    #[serde(borrow)]
    attributes: Vec<&'a RawValue>,
}

impl Samples<'_> {
    fn add_to(self, results: &mut Results) -> Result<(), CaptureError> {
        let rows = self.id.len();
        for (name, length) in [
            ("frame", self.frame.len()),
            ("parent", self.parent.len()),
            ("kind", self.kind.len()),
            ("label", self.label.len()),
            ("attributes", self.attributes.len()),
        ] {
            if length != rows {
                return Err(damaged(format!("samples.{name} has {length} entries for {rows} ids")));
            }
        }
        let mut pairs = Vec::new();
        for at in 0..rows {
            self.attributes[at].deserialize_map(Attributes(&mut pairs)).map_err(|error| {
                damaged(format!("the attributes of row {at}: {}", without_position(&error)))
            })?;
            let attributes: Vec<_> =
                pairs.iter().map(|(key, value)| (&*key.0, &*value.0)).collect();
            let mut row = RowDesc::new(self.id[at], self.kind[at].0, &self.label[at].0);
            row.frame = self.frame[at];
            row.parent = self.parent[at].map(|parent| parent as usize);
            row.attributes = &attributes;
            results.push_row(row).map_err(damaged)?;
        }
        Ok(())
    }
}

/// Refills a list, which keeps the order of an object's keys as a map would not.
struct Attributes<'a, 'de>(&'a mut Vec<(Text<'de>, Text<'de>)>);

impl<'de> Visitor<'de> for Attributes<'_, 'de> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object of strings")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        self.0.clear();
        while let Some(pair) = map.next_entry()? {
            self.0.push(pair);
        }
        Ok(())
    }
}

fn column(
    record: ColumnRecord<Values<'_>>,
    rows: usize,
) -> Result<(CounterInfo, gpa_core::Column, Option<Spread>), CaptureError> {
    let counter = CounterInfo::from(record.counter);
    let read = |values: Values<'_>| {
        let column = values.into_column(counter.value_type, rows);
        column.map_err(|cause| damaged(format!("counter {:?}: {cause}", counter.name)))
    };
    let values = read(record.values)?;
    let spread = match record.spread {
        Some(spread) => Some(Spread::new(read(spread.minimum)?, read(spread.range)?)),
        None => None,
    };
    Ok((counter, values, spread))
}

fn stream(record: StreamRecord<Values<'_>>) -> Result<Series, CaptureError> {
    check_counters(&record.columns)?;
    let marked = record.markers.iter().map(|&(report, _)| report);
    if !marked.chain([record.times_ns.len()]).is_sorted() {
        return Err(damaged("a stream's markers are out of order, or lie past its reports"));
    }
    let period = Duration::from_nanos(record.period_ns);
    let mut series = Series::new(record.device.into(), period, Vec::new());
    for column_record in record.columns {
        let (counter, values, _) = column(column_record, record.times_ns.len())?;
        series.columns.push((counter, values));
    }
    series.times = record.times_ns;
    series.markers = record.markers;
    series.dropped = record.dropped;
    Ok(series)
}
