//! From the frames of many launches to one table.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Context;
use gpa_core::{
    Column, CounterInfo, Missing, MissingKind, Results, Row, RowDesc, Source, Spread, Value,
};
use gpa_counters::standard::SAMPLES_PASSED as CHECK;

use super::{
    align::{Alignment, align},
    outcome::{Device, Outcome},
    unmatched,
};

/// One pass and repeat of a frame, lined up with the frame's first.
pub(super) struct Part<'a> {
    pub(super) repeat: u32,
    pub(super) pass: usize,
    pub(super) results: &'a Results,
    pub(super) alignment: Alignment,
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
pub(super) struct Frame<'a> {
    pub(super) number: u32,
    /// As the first launch that has the frame saw it.
    pub(super) device: &'a Device,
    /// The first has the rows.
    pub(super) parts: Vec<Part<'a>>,
}

/// The frames of every device that did any work, or else of every device.
pub(super) fn frames(outcomes: &[Outcome]) -> Vec<Frame<'_>> {
    let devices = || outcomes.iter().flat_map(|outcome| &outcome.devices);
    let used: BTreeSet<_> = devices().filter(|d| d.has_rows()).map(|device| device.place).collect();
    let mut frames = BTreeMap::new();
    for device in devices().filter(|device| used.is_empty() || used.contains(&device.place)) {
        for (&(number, repeat, pass), results) in &device.frames {
            let new = Frame { number, device, parts: Vec::new() };
            let parts = &mut frames.entry((number, device.place)).or_insert(new).parts;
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

    /// The first place at which its passes did different work.
    fn difference(&self) -> Option<String> {
        let describe = |row: Option<Row<'_>>| match row {
            Some(row) => {
                format!("{} {}", row.label(), row.attribute("arguments").unwrap_or_default())
                    .trim()
                    .to_owned()
            }
            None => "nothing more".to_owned(),
        };
        self.parts.iter().find_map(|part| {
            let at = part.alignment.difference?;
            Some(format!(
                "frame {} differs at sample {at}: pass {} ran {}, and pass {} ran {}; rows that cannot be matched have missing values",
                self.number, self.parts[0].pass, describe(self.rows().row(at)), part.pass, describe(part.results.row(at)),
            ))
        })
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

    fn extend(
        &self,
        counter: &CounterInfo,
        repeat: u32,
        lists_commands: bool,
        values: &mut Column,
    ) {
        // Any pass may hold the check counter, but only its own has it where it was asked for.
        let is_own = |part: &&Part<'_>| {
            !counter.is_named(CHECK)
                || part.results.passes.iter().all(|pass| pass.source != Source::Hardware)
        };
        let parts = self.parts.iter().filter(|part| part.repeat == repeat).filter(is_own);
        match { parts }.find_map(|part| Some((part, part.results.column(&counter.name)?))) {
            Some((part, column)) => {
                let mut own: Vec<_> = part.values(column).collect();
                if lists_commands {
                    unmatched::fill_known_counts(self.rows(), part, counter, &mut own);
                }
                values.extend(own);
            }
            None => {
                let missing = match self.device.plan.column(&counter.name) {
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

/// The first of warnings that each frame may have, with how many frames have one.
fn summarise(mut warnings: impl Iterator<Item = String>) -> Option<String> {
    let first = warnings.next()?;
    Some(match warnings.count() {
        0 => first,
        more => format!("{first}; {} frames are like this", more + 1),
    })
}

/// The table of all frames, if there are any, and whether passes ran different commands.
pub(super) fn join(
    frames: &[Frame<'_>],
    repeats: u32,
    regions_only: bool,
) -> anyhow::Result<Option<(Results, bool)>> {
    let Some(first) = frames.first() else { return Ok(None) };
    let mut joined = Results::new(first.rows().device.clone());
    // After an interruption, a repeat that has only some passes would make the finished ones missing.
    let parts_of = |repeat| {
        frames.iter().flat_map(|frame| &frame.parts).filter(|part| part.repeat == repeat).count()
    };
    joined.repeats =
        1 + (1..repeats).take_while(|&repeat| parts_of(repeat) >= parts_of(0)).count() as u32;
    joined.passes = first.device.plan.passes.clone();
    let several_devices = frames.iter().any(|frame| frame.device.place != first.device.place);
    let several_processes = frames.iter().any(|frame| frame.device.place.0 != first.device.place.0);
    let (mut frame_start, mut animated) = ((first.number, 0), Vec::new());
    for frame in frames {
        let (start, checks) = (joined.len(), frame.disagreements());
        frame_start =
            if frame_start.0 == frame.number { frame_start } else { (frame.number, start) };
        let device = format!("{}: {}", frame.device.number, frame.device.plan.device.name);
        for (row, check) in frame.rows().rows().zip(&checks) {
            let added = [
                check.as_deref().map(|check| ("check", check)),
                several_devices.then_some(("device", &*device)),
                several_processes.then_some(("process", &*frame.device.process)),
            ];
            let attributes: Vec<_> = row.attributes().chain(added.into_iter().flatten()).collect();
            let mut desc =
                RowDesc::new((joined.len() - frame_start.1) as u32, row.kind(), row.label());
            (desc.frame, desc.attributes) = (frame.number, &attributes);
            desc.parent = row.parent().map(|parent| start + parent.index());
            joined.push_row(desc)?;
        }
        let flagged = checks.iter().flatten().count();
        animated.extend((flagged > 0).then(|| format!(
            "in frame {}, {flagged} samples did different work with the same commands (see their `check`); the program may animate by the clock, so profile a replay: gpa run -- gfxrecon-replay FILE",
            frame.number
        )));
    }
    let of_one_number = frames.chunk_by(|a, b| a.number == b.number);
    let empty = of_one_number.filter(|devices| devices.iter().all(|frame| frame.rows().is_empty()));
    joined.empty_frames = empty.map(|devices| devices[0].number).collect();
    let difference = summarise(frames.iter().filter_map(Frame::difference));
    let passes_differ = difference.is_some();
    joined.warnings.extend(difference.into_iter().chain(summarise(animated.into_iter())));
    for Part { results, .. } in frames.iter().flat_map(|frame| &frame.parts) {
        joined.warnings.extend_from_slice(&results.warnings);
        joined.incomplete.extend_from_slice(&results.incomplete);
    }
    for counter in frames.iter().flat_map(|frame| frame.device.plan.counters()) {
        if joined.column(&counter.name).is_some() {
            continue;
        }
        let of_repeat = |repeat| {
            let mut values = Column::new(counter.value_type);
            frames
                .iter()
                .for_each(|frame| frame.extend(counter, repeat, !regions_only, &mut values));
            values
        };
        let columns: Vec<Column> = (0..joined.repeats).map(of_repeat).collect();
        let (median, spread) = Spread::over(&columns).context("no repeat was measured")?;
        joined.push_column(counter.clone(), median, (joined.repeats > 1).then_some(spread))?;
    }
    Ok(Some((joined, passes_differ)))
}
