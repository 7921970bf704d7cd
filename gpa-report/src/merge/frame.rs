//! One frame of one device, with each of its passes lined up with the first.

use std::{borrow::Cow, collections::BTreeSet};

use gpa_core::{
    Column, CounterInfo, Missing, MissingKind, Results, ResultsError, Row, Source, Value,
};
use gpa_counters::standard::SAMPLES_PASSED as CHECK;

use super::{
    DevicePasses,
    align::{Alignment, align},
    unmatched,
};
use crate::work::Work;

/// One pass and repeat of a frame.
pub(super) struct Part<'a> {
    pub(super) repeat: u32,
    pass: usize,
    results: Cow<'a, Results>,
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

pub(super) struct Frame<'a> {
    pub(super) number: u32,
    pub(super) device: &'a DevicePasses<'a>,
    ignores_names: bool,
    /// The first has the rows.
    pub(super) parts: Vec<Part<'a>>,
}

impl<'a> Frame<'a> {
    pub(super) fn new(number: u32, device: &'a DevicePasses<'a>, ignores_names: bool) -> Self {
        Self { number, device, ignores_names, parts: Vec::new() }
    }

    pub(super) fn add(&mut self, pass: usize, repeat: u32, results: Cow<'a, Results>) {
        let alignment = align(
            self.parts.first().map_or(&results, |first| &first.results),
            &results,
            self.ignores_names,
        );
        self.parts.push(Part { repeat, pass, results, alignment });
    }

    pub(super) fn rows(&self) -> &Results {
        &self.parts[0].results
    }

    /// The first place at which its passes did different work.
    pub(super) fn difference(&self) -> Option<String> {
        let describe = |row: Option<Row<'_>>| match row {
            Some(row) => format!("{} {}", row.label(), Work::of(row).arguments.unwrap_or_default())
                .trim()
                .to_owned(),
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
    pub(super) fn disagreements(&self) -> Vec<Option<String>> {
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

    /// A counter's value for each row in one repeat.
    pub(super) fn values(
        &self,
        counter: &CounterInfo,
        repeat: u32,
        has_command_rows: bool,
    ) -> Result<Vec<Value>, ResultsError> {
        // A hardware pass may hold the check counter too, but its own pass comes first.
        let is_check = |part: &Part<'_>| {
            counter.is_named(CHECK)
                && part.results.passes.iter().any(|pass| pass.source == Source::Hardware)
        };
        let parts = self.parts.iter().filter(|part| part.repeat == repeat);
        let holders = parts.filter_map(|part| Some((part, part.results.column(&counter.name)?)));
        let Some((part, column)) = holders.min_by_key(|(part, _)| is_check(part)) else {
            let missing = match self.device.plan.column(&counter.name) {
                Some(_) => Missing::new(
                    MissingKind::NotRecorded,
                    "its pass was not measured in this frame",
                ),
                None => Missing::new(MissingKind::DeviceLacks, "this device lacks it"),
            };
            return Ok(vec![Value::Missing(missing); self.rows().len()]);
        };
        if column.value_type() != counter.value_type {
            return Err(ResultsError::BadColumn(counter.name.clone()));
        }
        let mut values: Vec<_> = part.values(column).collect();
        if has_command_rows {
            unmatched::fill_known_counts(
                [self.rows(), &part.results],
                &part.alignment,
                counter,
                &mut values,
            );
        }
        Ok(values)
    }
}
