//! One frame of one device, with each of its passes lined up with the first.

use std::{borrow::Cow, collections::BTreeMap};

use gpa_core::{
    Column, CounterInfo, Missing, MissingKind, Results, ResultsError, Row, Source, Value,
};
use gpa_counters::standard::SAMPLES_PASSED as CHECK;

use super::{
    DevicePasses,
    align::{Alignment, align, have_same_rows},
    unmatched,
};
use crate::work::Work;

/// One pass and repeat of a frame.
pub(super) struct Part<'a> {
    pub(super) repeat: u32,
    pass: usize,
    results: Cow<'a, Results>,
    /// `None` if its rows are those of the first part.
    alignment: Option<Alignment>,
}

impl Part<'_> {
    /// The row of its own that stands for one of the first part's.
    fn partner(&self, row: usize) -> Option<usize> {
        self.alignment.as_ref().map_or(Some(row), |alignment| alignment.rows[row])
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
        let first = self.parts.first().filter(|first| !have_same_rows(&first.results, &results));
        let alignment = first.map(|first| align(&first.results, &results, self.ignores_names));
        let alignment = alignment.filter(|alignment| alignment.difference.is_some());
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
            let at = part.alignment.as_ref()?.difference?;
            Some(format!(
                "frame {} differs at sample {at}: pass {} ran {}, and pass {} ran {}; rows that cannot be matched have missing values",
                self.number, self.parts[0].pass, describe(self.rows().row(at)), part.pass, describe(part.results.row(at)),
            ))
        })
    }

    /// The rows on whose check counter passes disagree, each with its values.
    pub(super) fn disagreements(&self) -> BTreeMap<usize, String> {
        let holders =
            self.parts.iter().filter_map(|part| Some((part, part.results.column(CHECK)?)));
        let holders: Vec<_> = holders.collect();
        let describe = |row: usize| {
            let seen = holders
                .iter()
                .filter_map(|(part, column)| column.get(part.partner(row)?)?.as_u64());
            let (low, high) = seen.fold((u64::MAX, 0), |(low, high), n| (low.min(n), high.max(n)));
            (low < high).then(|| (row, format!("{CHECK} ranged from {low} to {high}")))
        };
        let compared = if holders.len() > 1 { self.rows().len() } else { 0 };
        (0..compared).filter_map(describe).collect()
    }

    /// A counter's value for each row in one repeat.
    pub(super) fn values(
        &self,
        counter: &CounterInfo,
        repeat: u32,
        has_command_rows: bool,
    ) -> Result<Column, ResultsError> {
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
            return Ok(Column::all_missing(counter.value_type, self.rows().len(), &missing));
        };
        if column.value_type() != counter.value_type {
            return Err(ResultsError::BadColumn(counter.name.clone()));
        }
        let Some(alignment) = &part.alignment else { return Ok(column.clone()) };
        let differs = format!("pass {} did other work here", part.pass);
        let differs = Value::Missing(Missing::new(MissingKind::NotRecorded, differs));
        let value = |row: &Option<usize>| {
            row.and_then(|row| column.get(row)).unwrap_or_else(|| differs.clone())
        };
        let mut values: Vec<_> = alignment.rows.iter().map(value).collect();
        if has_command_rows {
            unmatched::fill_known_counts(
                [self.rows(), &part.results],
                alignment,
                counter,
                &mut values,
            );
        }
        let mut aligned = Column::new(counter.value_type);
        aligned.extend(values);
        Ok(aligned)
    }
}
