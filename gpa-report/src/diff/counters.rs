//! Decides which counters are compared and which are gated.

use std::collections::HashSet;

use gpa_core::{Accuracy, Column, CounterInfo, Results, Spread};
use gpa_counters::shader_work;

use super::{DiffOptions, options::Figures};
use crate::{OptionError, select::select, text::device_line};

/// One capture's measurements of a counter.
#[derive(Clone, Copy)]
pub(super) struct Measured<'a> {
    pub(super) values: &'a Column,
    pub(super) spread: Option<&'a Spread>,
}

#[derive(Clone, Copy)]
pub(super) struct Limit {
    pub(super) percent: f64,
    pub(super) floor: f64,
}

/// A counter that both captures have.
pub(super) struct Compared<'a> {
    pub(super) info: &'a CounterInfo,
    pub(super) old: Measured<'a>,
    pub(super) new: Measured<'a>,
    /// Set if it is gated.
    pub(super) limit: Option<Limit>,
    /// Whether a difference in it makes a row changed. Noise would mark every row.
    pub(super) marks_rows: bool,
}

#[derive(Default)]
pub(super) struct Choice<'a> {
    pub(super) compared: Vec<Compared<'a>>,
    /// What keeps the gate from a verdict.
    pub(super) problems: Vec<String>,
    pub(super) notes: Vec<String>,
}

impl<'a> Choice<'a> {
    pub(super) fn new(
        old: &'a Results,
        new: &'a Results,
        options: &DiffOptions,
    ) -> Result<Self, OptionError> {
        options.check_figures()?;
        let only_new = new.counters().iter().filter(|info| find(old, &info.name).is_none());
        let all: Vec<_> = old.counters().iter().chain(only_new).cloned().collect();
        let (percents, floors) = (named(&all, &options.percents)?, named(&all, &options.floors)?);
        let listed = select(&all, &options.counters)?;
        let is_listed: HashSet<_> = listed.iter().collect();
        let gated_besides =
            (0..all.len()).filter(|at| percents[*at].is_some() && !is_listed.contains(at));
        let mut choice = Self::default();
        for at in listed.iter().copied().chain(gated_besides) {
            let asked_for = !options.counters.is_empty() || percents[at].is_some();
            let floor = floors[at].or(options.floors.general).unwrap_or(0.0);
            let percent = percents[at].or(options.percents.general);
            let limit = percent.map(|percent| Limit { percent, floor });
            choice.add(old, new, &all[at], asked_for, limit);
        }
        choice.finish(old, new, options);
        Ok(choice)
    }

    fn add(
        &mut self,
        old: &'a Results,
        new: &'a Results,
        wanted: &CounterInfo,
        asked_for: bool,
        limit: Option<Limit>,
    ) {
        let name = &wanted.name;
        let (before, after) = (find(old, name), find(new, name));
        // A counter has the lower of its accuracies in the two captures.
        let accuracy =
            after.map_or(wanted.accuracy, |(info, _)| info.accuracy.max(wanted.accuracy));
        let in_old = before.is_some_and(|(_, measured)| has_numbers(measured.values));
        // Empty frames have totals of 0, but no row to tell what the device can count.
        let in_new = || after.is_some_and(|(_, measured)| has_numbers(measured.values));
        let is_comparable = match accuracy {
            _ if wanted.group != shader_work::GROUP => accuracy == Accuracy::Exact,
            Accuracy::Exact => in_new(),
            Accuracy::DriverDependent => in_new() && same_driver(old, new),
            _ => false,
        };
        let by_default = is_comparable && (in_old || old.is_empty() && in_new());
        let limit = limit.filter(|_| asked_for || by_default);
        let problem = match (before, after) {
            (None, _) => format!("{name} is not in the old capture"),
            (_, None) => format!("{name} is not in the new capture"),
            (Some((before, _)), Some((after, _))) if before.unit != after.unit => {
                format!(
                    "{name} is in {:?} in the old capture and in {:?} in the new",
                    before.unit, after.unit
                )
            }
            (Some(_), Some(_)) if !in_old && !old.is_empty() => {
                let why = before.and_then(|(_, measured)| measured.values.missing(0));
                format!(
                    "{name} is missing throughout the old capture: {}",
                    why.map_or("", |why| why.reason())
                )
            }
            (Some((info, before)), Some((_, after))) => {
                let across_drivers =
                    accuracy == Accuracy::DriverDependent && !same_driver(old, new);
                let refused = across_drivers && limit.is_some();
                if refused {
                    self.problems.push(format!(
                        "{name} depends on the driver, and the drivers differ; record both captures on one, or gate exact counters only"
                    ));
                }
                let is_noisy =
                    accuracy == Accuracy::Varies && before.spread.or(after.spread).is_none();
                let marks_rows = asked_for || !(is_noisy || across_drivers);
                let limit = limit.filter(|_| !refused);
                return self.compared.push(Compared {
                    info,
                    old: before,
                    new: after,
                    limit,
                    marks_rows,
                });
            }
        };
        match limit {
            Some(_) => self.problems.push(format!("the gated counter {problem}")),
            None => self.notes.push(format!("not compared: {problem}")),
        }
    }

    fn finish(&mut self, old: &Results, new: &Results, options: &DiffOptions) {
        if !same_driver(old, new) {
            let (old, new) = (device_line(&old.device), device_line(&new.device));
            self.notes.push(format!("the device or driver differs: {old}; then {new}"));
        }
        if !self.compared.iter().any(|counter| counter.marks_rows) {
            self.compared.iter_mut().for_each(|counter| counter.marks_rows = true);
        }
        let quiet = self.compared.iter().filter(|counter| !counter.marks_rows);
        let quiet: Vec<_> = quiet.map(|counter| counter.info.name.as_str()).collect();
        if !quiet.is_empty() {
            let names = quiet.join(", ");
            self.notes.push(format!("these vary by run or driver, so samples are compared by them only on request: {names}"));
        }
        if !self.problems.is_empty() {
            return;
        }
        if self.compared.is_empty() {
            self.problems
                .push("nothing was compared: the captures share no measured counter".into());
        } else if options.is_gating() && self.compared.iter().all(|counter| counter.limit.is_none())
        {
            self.problems.push(
                "nothing was gated: the captures share no exact counter; name the counters to gate"
                    .into(),
            );
        }
    }
}

/// The old and new columns that the same work fills alike in both, whether compared or not.
pub(super) fn repeatable<'a>(old: &'a Results, new: &'a Results) -> Vec<[&'a Column; 2]> {
    let loosest = if same_driver(old, new) { Accuracy::DriverDependent } else { Accuracy::Exact };
    columns_of_both(old, new, |info| info.accuracy <= loosest)
}

/// The old and new columns of every counter that adds up.
pub(super) fn additive<'a>(old: &'a Results, new: &'a Results) -> Vec<[&'a Column; 2]> {
    columns_of_both(old, new, |info| info.additive)
}

fn columns_of_both<'a>(
    old: &'a Results,
    new: &'a Results,
    is_usable: impl Fn(&CounterInfo) -> bool,
) -> Vec<[&'a Column; 2]> {
    let both = old.counters().iter().zip(old.columns()).filter_map(|(info, before)| {
        let (after_info, after) = find(new, &info.name)?;
        let usable = is_usable(info) && is_usable(after_info);
        (usable && has_numbers(before) && has_numbers(after.values))
            .then_some([before, after.values])
    });
    both.collect()
}

fn find<'a>(results: &'a Results, name: &str) -> Option<(&'a CounterInfo, Measured<'a>)> {
    let at = results.counter_index(name)?;
    let measured = Measured { values: &results.columns()[at], spread: results.spread(at) };
    Some((&results.counters()[at], measured))
}

fn has_numbers(column: &Column) -> bool {
    (0..column.len()).any(|row| column.missing(row).is_none())
}

fn same_driver(old: &Results, new: &Results) -> bool {
    let (old, new) = (&old.device, &new.device);
    (&old.api, &old.name, &old.driver) == (&new.api, &new.name, &new.driver)
}

/// Per counter, the last figure that names it.
fn named(counters: &[CounterInfo], figures: &Figures) -> Result<Vec<Option<f64>>, OptionError> {
    let mut per_counter = vec![None; counters.len()];
    for (name, figure) in &figures.named {
        for at in select(counters, std::slice::from_ref(name))? {
            per_counter[at] = Some(*figure);
        }
    }
    Ok(per_counter)
}
