//! From the frames of many launches to one table.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Context;
use gpa_core::{
    Column, CounterInfo, Missing, MissingKind, Results, Row, RowDesc, Source, Spread, Value,
};
use gpa_counters::standard::SAMPLES_PASSED as CHECK;

use super::{
    align::{Alignment, align},
    outcome::Launch,
};

/// One pass and repeat of a frame, lined up with the frame's first.
struct Part<'a> {
    repeat: u32,
    pass: usize,
    results: &'a Results,
    alignment: Alignment,
}

impl Part<'_> {
    fn values(&self, column: &Column) -> impl Iterator<Item = Value> {
        let differs = Missing::new(
            MissingKind::NotRecorded,
            format!("pass {} did other work here", self.pass),
        );
        let value = move |row: &Option<usize>| {
            row.and_then(|row| column.get(row)).unwrap_or(Value::Missing(differs.clone()))
        };
        self.alignment.rows.iter().map(value)
    }
}

/// One frame of one device.
struct Frame<'a> {
    number: u32,
    device: usize,
    plan: &'a Results,
    /// The first has the rows.
    parts: Vec<Part<'a>>,
}

fn frames(launches: &[Launch]) -> Vec<Frame<'_>> {
    let mut frames: BTreeMap<(u32, usize), Frame<'_>> = BTreeMap::new();
    for measured in launches.iter().flat_map(|launch| &launch.devices) {
        let device = measured.number;
        for (&(number, repeat, pass), results) in &measured.frames {
            let new = Frame { number, device, plan: &measured.plan, parts: Vec::new() };
            let parts = &mut frames.entry((number, device)).or_insert(new).parts;
            let alignment = align(parts.first().map_or(results, |first| first.results), results);
            parts.push(Part { repeat, pass, results, alignment });
        }
    }
    frames.into_values().collect()
}

impl Frame<'_> {
    fn rows(&self) -> &Results {
        self.parts[0].results
    }

    fn warnings(&self) -> impl Iterator<Item = String> {
        let describe = |row: Option<Row<'_>>| match row {
            Some(row) => {
                format!("{} {}", row.label(), row.attribute("arguments").unwrap_or_default())
                    .trim()
                    .to_owned()
            }
            None => "nothing more".to_owned(),
        };
        let differences = self.parts.iter().filter_map(move |part| {
            let at = part.alignment.difference?;
            Some(format!(
                "frame {} differs at sample {at}: pass {} ran {}, and pass {} ran {}; rows that cannot be matched have missing values",
                self.number, self.parts[0].pass, describe(self.rows().row(at)), part.pass, describe(part.results.row(at)),
            ))
        });
        differences.chain(self.parts.iter().flat_map(|part| part.results.warnings.clone()))
    }

    /// For each row, the values of the check counter if passes disagree on it.
    fn disagreements(&self) -> Vec<Option<String>> {
        let mut seen = vec![BTreeSet::new(); self.rows().len()];
        for (part, column) in
            self.parts.iter().filter_map(|part| Some((part, part.results.column(CHECK)?)))
        {
            seen.iter_mut()
                .zip(part.values(column))
                .for_each(|(seen, value)| seen.extend(value.as_u64()));
        }
        let describe = |seen: BTreeSet<u64>| {
            let (low, high) = (seen.first()?, seen.last()?);
            (low != high).then(|| format!("{CHECK} ranged from {low} to {high}"))
        };
        seen.into_iter().map(describe).collect()
    }

    fn extend(&self, counter: &CounterInfo, repeat: u32, values: &mut Column) {
        // Any pass may hold the check counter, but only its own has it where it was asked for.
        let is_own = |part: &&Part<'_>| {
            !counter.is_named(CHECK)
                || part.results.passes.iter().all(|pass| pass.source != Source::Hardware)
        };
        let parts = self.parts.iter().filter(|part| part.repeat == repeat).filter(is_own);
        match { parts }.find_map(|part| Some((part, part.results.column(&counter.name)?))) {
            Some((part, column)) => values.extend(part.values(column)),
            None => {
                let missing = match self.plan.column(&counter.name) {
                    Some(_) => Missing::new(
                        MissingKind::NotRecorded,
                        "its pass was not measured in this frame",
                    ),
                    None => Missing::new(MissingKind::DeviceLacks, "this device lacks it"),
                };
                values.extend(std::iter::repeat_n(Value::Missing(missing), self.rows().len()));
            }
        }
    }
}

/// `None` if no frame has a row.
pub(super) fn join(launches: &[Launch], repeats: u32) -> anyhow::Result<Option<Results>> {
    let frames = frames(launches);
    let Some(first) = frames.iter().find(|frame| !frame.rows().is_empty()) else { return Ok(None) };
    let mut joined = Results::new(first.rows().device.clone());
    // After an interruption, a repeat that has only some passes would spoil the finished ones.
    let parts_of = |repeat| {
        frames.iter().flat_map(|frame| &frame.parts).filter(|part| part.repeat == repeat).count()
    };
    joined.repeats =
        1 + (1..repeats).take_while(|&repeat| parts_of(repeat) >= parts_of(0)).count() as u32;
    joined.passes = first.plan.passes.clone();
    let several_devices = frames.iter().any(|frame| frame.device != first.device);
    let mut frame_start = (first.number, 0);
    for frame in &frames {
        let (start, checks) = (joined.len(), frame.disagreements());
        frame_start =
            if frame_start.0 == frame.number { frame_start } else { (frame.number, start) };
        let device = format!("{}: {}", frame.device, frame.plan.device.name);
        for (row, check) in frame.rows().rows().zip(&checks) {
            let added = [
                check.as_deref().map(|check| ("check", check)),
                several_devices.then_some(("device", &*device)),
            ];
            let attributes: Vec<_> = row.attributes().chain(added.into_iter().flatten()).collect();
            let mut desc =
                RowDesc::new((joined.len() - frame_start.1) as u32, row.kind(), row.label());
            (desc.frame, desc.attributes) = (frame.number, &attributes);
            desc.parent = row.parent().map(|parent| start + parent.index());
            joined.push_row(desc)?;
        }
        let flagged = checks.iter().flatten().count();
        let animated = (flagged > 0).then(|| format!(
            "in frame {}, {flagged} samples did different work with the same commands (see their `check`); the program may animate by the clock, so profile a replay: gpa run -- gfxrecon-replay FILE",
            frame.number
        ));
        for warning in frame.warnings().chain(animated) {
            if !joined.warnings.contains(&warning) {
                joined.warnings.push(warning);
            }
        }
    }
    for counter in frames.iter().flat_map(|frame| frame.plan.counters()) {
        if joined.column(&counter.name).is_some() {
            continue;
        }
        let of_repeat = |repeat| {
            let mut values = Column::new(counter.value_type);
            frames.iter().for_each(|frame| frame.extend(counter, repeat, &mut values));
            values
        };
        let columns: Vec<Column> = (0..joined.repeats).map(of_repeat).collect();
        let (median, spread) = Spread::over(&columns).context("no repeat was measured")?;
        joined.push_column(counter.clone(), median, (joined.repeats > 1).then_some(spread))?;
    }
    Ok(Some(joined))
}
