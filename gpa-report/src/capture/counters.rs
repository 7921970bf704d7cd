//! Changes which counters a capture has.

use std::collections::{HashMap, HashSet};

use gpa_core::{Column, CounterInfo, Results, Series};
use gpa_counters::text::fold;

use crate::{
    Capture, OptionError,
    select::{catalog_of, select},
};

impl Capture {
    /// Adds a counter defined as `Name = infix formula`, in place of any of that name.
    ///
    /// The samples and each stream get it if they have what the formula names; it is an error if
    /// none has. It is missing where an input is, and does not add up.
    pub fn derive(&mut self, definition: &str) -> Result<(), OptionError> {
        let has_samples = !self.has_only_streams();
        let in_samples = has_samples.then(|| derive_in_samples(&mut self.results, definition));
        let in_streams = self.streams.iter_mut().map(|series| derive_in_stream(series, definition));
        let outcomes = in_samples.into_iter().chain(in_streams);
        outcomes.reduce(|first, next| first.or_else(|error| next.or(Err(error)))).unwrap_or(Ok(()))
    }

    /// Keeps only the counters that names, groups or `*` patterns select, in that order, in the
    /// samples and in each stream. An empty list keeps all.
    pub fn keep_counters<S: Into<String>>(
        &mut self,
        list: impl IntoIterator<Item = S>,
    ) -> Result<(), OptionError> {
        let in_streams =
            self.streams.iter().flat_map(|series| &series.columns).map(|(info, _)| info);
        let mut seen = HashSet::new();
        let all = self.results.counters().iter().chain(in_streams);
        let all: Vec<_> = all.filter(|info| seen.insert(fold(&info.name))).cloned().collect();
        let list: Vec<_> = list.into_iter().map(Into::into).collect();
        let names: Vec<_> = select(&all, &list)?.into_iter().map(|at| &all[at].name).collect();
        self.results.keep_columns(&names);
        for series in &mut self.streams {
            let columns = series.columns.drain(..).map(|column| (fold(&column.0.name), column));
            let mut by_name: HashMap<_, _> = columns.collect();
            series.columns.extend(names.iter().filter_map(|name| by_name.remove(&fold(name))));
        }
        Ok(())
    }
}

fn derive_in_samples(results: &mut Results, definition: &str) -> Result<(), OptionError> {
    let sources: Vec<_> = results.counters().iter().zip(results.columns()).collect();
    let (_, info, values) = evaluate(&sources, results.len(), definition)?;
    results.push_column(info, values, None).map_err(OptionError::Results)
}

fn derive_in_stream(series: &mut Series, definition: &str) -> Result<(), OptionError> {
    let sources: Vec<_> = series.columns.iter().map(|(info, values)| (info, values)).collect();
    let (position, info, values) = evaluate(&sources, series.times.len(), definition)?;
    match series.columns.get_mut(position) {
        Some(replaced) => *replaced = (info, values),
        None => series.columns.push((info, values)),
    }
    Ok(())
}

/// The new counter's position among `sources`, its description and its values.
fn evaluate(
    sources: &[(&CounterInfo, &Column)],
    rows: usize,
    definition: &str,
) -> Result<(usize, CounterInfo, Column), OptionError> {
    let catalog = catalog_of(sources.iter().map(|(info, _)| *info))?;
    let catalog = catalog.with_derived(definition).map_err(OptionError::Counters)?;
    let name = defined_name(definition);
    let id = catalog.select([name]).map_err(OptionError::Counters)?[0];
    let counter = catalog.counter(id);
    let inputs: Vec<_> = counter.inputs().iter().map(|raw| sources[raw.index()].1).collect();
    Ok((id.index(), counter.info().clone(), counter.evaluate(&inputs, rows)))
}

fn defined_name(definition: &str) -> &str {
    let split = match definition.trim_start().strip_prefix('`') {
        Some(quoted) => quoted.split_once('`'),
        None => definition.split_once('='),
    };
    split.map_or(definition, |(name, _)| name)
}
