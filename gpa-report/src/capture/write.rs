//! From a capture to its file.

use std::collections::HashMap;

use gpa_core::{Column, CounterInfo, Results, Series, Shader, Spread};
use serde::{Serialize, Serializer};

use super::{
    Capture,
    schema::{ColumnRecord, Document, FORMAT, MissingRecord, SpreadRecord, StreamRecord, VERSION},
    word::Word,
};
use crate::json::{Array, Number, Object, object};

pub(crate) fn document<'a>(capture: &'a Capture, shaders: &[Shader]) -> impl Serialize + use<'a> {
    let results = &capture.results;
    let columns = results.counters().iter().zip(results.columns()).enumerate();
    Document {
        format: FORMAT.into(),
        version: VERSION,
        program: capture.program.clone(),
        device: (&results.device).into(),
        passes: results.passes.iter().map(Into::into).collect(),
        repeats: results.repeats,
        warnings: results.warnings.clone(),
        incomplete: results.incomplete.clone(),
        empty_frames: results.empty_frames.clone(),
        process: results.process.clone(),
        samples: samples(results),
        columns: columns
            .map(|(at, (info, values))| column(info, values, results.spread(at)))
            .collect(),
        streams: capture.streams.iter().map(stream).collect(),
        shaders: shaders.iter().map(Into::into).collect(),
        pictures: results.pictures.iter().map(Into::into).collect(),
    }
}

fn samples(results: &Results) -> impl Serialize {
    object! {
        frame: Array(|| results.rows().map(|row| row.frame())),
        id: Array(|| results.rows().map(|row| row.id())),
        parent: Array(|| results.rows().map(|row| row.parent().map(|parent| parent.index()))),
        kind: Array(|| results.rows().map(|row| Word(row.kind()))),
        label: Array(|| results.rows().map(|row| row.label())),
        attributes: Array(|| results.rows().map(|row| Object(move || row.attributes()))),
    }
}

fn stream(series: &Series) -> StreamRecord<Values<'_>> {
    StreamRecord {
        device: (&series.device).into(),
        period_ns: series.period.as_nanos().try_into().unwrap_or(u64::MAX),
        dropped: series.dropped,
        times_ns: series.times.clone(),
        markers: series.markers.clone(),
        columns: series.columns.iter().map(|(info, values)| column(info, values, None)).collect(),
    }
}

fn column<'a>(
    counter: &CounterInfo,
    values: &'a Column,
    spread: Option<&'a Spread>,
) -> ColumnRecord<Values<'a>> {
    let spread =
        spread.map(|s| SpreadRecord { minimum: Values(&s.minimum), range: Values(&s.range) });
    ColumnRecord { counter: counter.into(), values: Values(values), spread }
}

struct Values<'a>(&'a Column);

impl Serialize for Values<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let column = self.0;
        let mut missing: Vec<MissingRecord> = Vec::new();
        let mut position_of = HashMap::new();
        for (row, why) in (0..column.len()).filter_map(|row| Some((row, column.missing(row)?))) {
            let position = *position_of.entry(why).or_insert_with(|| {
                let (kind, reason) = (Word(why.kind()), why.reason().into());
                missing.push(MissingRecord { kind, reason, rows: Vec::new() });
                missing.len() - 1
            });
            missing[position].rows.push(row);
        }
        object! { numbers: Array(|| column.iter().map(Number)), missing: missing }
            .serialize(serializer)
    }
}
