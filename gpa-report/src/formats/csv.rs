//! CSV for spreadsheets and scripts.

use std::{
    collections::{HashMap, HashSet},
    io::{self, Write},
};

use gpa_core::{Results, Series, Value};

use crate::{
    TableOptions,
    numbers::total,
    text::{escape_cell, is_unlabelled_pass, sample_name},
    view::{Group, View},
};

/// Every row has a cell for each, so a name per sample would make the file quadratic.
const MOST_ATTRIBUTES: usize = 1000;

/// Writes results as CSV: `frame,sample,parent,kind,label`, the counters, then the attributes. If a
/// render pass has no label, a last column `name` has what the other reports call each sample.
///
/// Numbers are unscaled, and a missing value is an empty cell. Text that a spreadsheet would run
/// as a formula gets an apostrophe in front. Options that do not fit, and more than 1,000
/// attribute names, give an error of kind [`io::ErrorKind::InvalidInput`].
pub fn write_csv(results: &Results, options: &TableOptions, out: impl Write) -> io::Result<()> {
    let view = View::new(results, options)?;
    let mut sheet = Sheet(csv::Writer::from_writer(out));
    match view.groups() {
        Some((groups, _)) => write_groups(&view, &groups, &mut sheet)?,
        None => write_samples(&view, &mut sheet)?,
    }
    sheet.0.flush()
}

/// Writes a stream as CSV: `time_ns`, the counters, then `markers`, with a row per report.
pub fn write_stream_csv(series: &Series, out: impl Write) -> io::Result<()> {
    let mut sheet = Sheet(csv::Writer::from_writer(out));
    let names = series.columns.iter().map(|(counter, _)| counter.name.as_str());
    sheet.texts(["time_ns"].into_iter().chain(names).chain(["markers"]))?;
    sheet.end_row()?;
    let mut markers: HashMap<usize, Vec<String>> = HashMap::new();
    for (report, value) in &series.markers {
        markers.entry(*report).or_default().push(value.to_string());
    }
    for (report, &time) in series.times.iter().enumerate() {
        sheet.values([Some(Value::U64(time))])?;
        sheet.values(series.columns.iter().map(|(_, column)| column.get(report)))?;
        sheet.texts([markers.get(&report).map(|values| values.join(" ")).unwrap_or_default()])?;
        sheet.end_row()?;
    }
    sheet.0.flush()
}

fn write_samples(view: &View<'_>, sheet: &mut Sheet<impl Write>) -> io::Result<()> {
    let results = view.results;
    let mut headings = vec!["frame", "sample", "parent", "kind", "label"];
    headings.extend(view.columns.iter().map(|&at| results.counters()[at].name.as_str()));
    let (mut keys, mut position_of) = (Vec::new(), HashMap::new());
    for (key, _) in results.rows().flat_map(|row| row.attributes()) {
        position_of.entry(key).or_insert_with(|| {
            keys.push(key);
            keys.len() - 1
        });
    }
    if keys.len() > MOST_ATTRIBUTES {
        let problem = format!(
            "CSV holds at most {MOST_ATTRIBUTES} attribute names, and the samples have {}; use JSON",
            keys.len()
        );
        return Err(io::Error::new(io::ErrorKind::InvalidInput, problem));
    }
    sheet.texts(&headings)?;
    let taken: HashSet<_> = headings.into_iter().collect();
    let heading =
        |key: &str| if taken.contains(key) { format!("attribute:{key}") } else { key.into() };
    sheet.texts(keys.into_iter().map(heading))?;
    let has_names = results.rows().any(is_unlabelled_pass);
    // A counter or attribute called `name` keeps the heading that scripts know it by.
    let is_taken = taken.contains("name") || position_of.contains_key("name");
    sheet.texts(has_names.then_some(if is_taken { "sample:name" } else { "name" }))?;
    sheet.end_row()?;
    let mut attributes = vec![None; position_of.len()];
    for row in view.rows().0 {
        let ids = [Some(row.frame()), Some(row.id()), row.parent().map(|parent| parent.id())];
        sheet.values(ids.map(|id| Some(Value::U64(id?.into()))))?;
        sheet.texts([row.kind().name(), row.label()])?;
        sheet.values(view.columns.iter().map(|&at| results.columns()[at].get(row.index())))?;
        for (key, value) in row.attributes() {
            attributes[position_of[key]].get_or_insert(value);
        }
        sheet.texts(attributes.iter_mut().map(|value| value.take().unwrap_or_default()))?;
        sheet.texts(has_names.then(|| sample_name(row)))?;
        sheet.end_row()?;
    }
    Ok(())
}

fn write_groups(
    view: &View<'_>,
    groups: &[Group],
    sheet: &mut Sheet<impl Write>,
) -> io::Result<()> {
    let columns = view.additive_columns();
    sheet.texts(["group", "draws", "dispatches", "share"])?;
    sheet.texts(columns.iter().map(|&at| &view.results.counters()[at].name))?;
    sheet.end_row()?;
    for group in groups {
        sheet.texts([&group.name])?;
        sheet
            .values([group.draws, group.dispatches].map(|count| Some(Value::U64(count as u64))))?;
        sheet.values([view.group_share(group).map(Value::F64)])?;
        sheet.values(
            columns.iter().map(|&at| total(view.results, at, group.rows.iter().copied())),
        )?;
        sheet.end_row()?;
    }
    Ok(())
}

struct Sheet<W: Write>(csv::Writer<W>);

impl<W: Write> Sheet<W> {
    fn texts(&mut self, texts: impl IntoIterator<Item: AsRef<str>>) -> io::Result<()> {
        texts.into_iter().try_for_each(|text| self.field(&escape_cell(text.as_ref())))
    }

    fn values(&mut self, values: impl IntoIterator<Item = Option<Value>>) -> io::Result<()> {
        values.into_iter().try_for_each(|value| match value {
            None | Some(Value::Missing(_)) => self.field(""),
            Some(number) => self.field(&number.to_string()),
        })
    }

    fn field(&mut self, text: &str) -> io::Result<()> {
        self.0.write_field(text).map_err(io_cause)
    }

    fn end_row(&mut self) -> io::Result<()> {
        self.0.write_record(None::<&str>).map_err(io_cause)
    }
}

/// The csv crate's own conversion hides the kind, by which callers tell a closed pipe.
fn io_cause(error: csv::Error) -> io::Error {
    match error.kind() {
        csv::ErrorKind::Io(cause) => io::Error::new(cause.kind(), error),
        _ => error.into(),
    }
}
