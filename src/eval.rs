//! `gpa eval`: counters from raw values that were measured elsewhere.

use std::{
    collections::{HashMap, HashSet},
    io,
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context, bail, ensure};
use gpa_counters::{
    Catalog, Column, Missing, MissingKind, RawId, Value, ValueType,
    text::{self, Pairs},
};
use serde_json::Value as Json;

use crate::{
    list, output,
    source::{Derived, open_catalog},
};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The catalog file
    #[arg(long, value_name = "FILE")]
    catalog: PathBuf,
    #[command(flatten)]
    derived: Derived,
    #[arg(long, value_name = "LIST", required = true, help = list::HELP)]
    counters: Vec<String>,
    /// Accepted as in other commands; the output is always JSON
    #[arg(long, hide = true)]
    json: bool,
    /// A file that holds {"raw name": number, ...}, or - for standard input
    #[arg(value_name = "RAW.json")]
    raw: PathBuf,
}

pub(crate) fn run(args: Args) -> anyhow::Result<ExitCode> {
    let catalog = args.derived.add_to(open_catalog(&args.catalog)?)?;
    let request = list::select(&catalog, &args.counters)?;
    let json = match args.raw == Path::new("-") {
        true => text::read_from(io::stdin().lock()).context("cannot read standard input")?,
        false => text::read(&args.raw)?,
    };
    let mut raw = parse(&catalog, &json).with_context(|| args.raw.display().to_string())?;

    let mut results = Vec::new();
    for counter in request.into_iter().map(|id| catalog.counter(id)) {
        for &id in counter.inputs() {
            raw.entry(id).or_insert_with(|| not_given(catalog.raw(id).name()));
        }
        let inputs: Vec<&Column> = counter.inputs().iter().map(|id| &raw[id]).collect();
        let name = counter.info().name.as_str();
        results.extend(counter.evaluate(&inputs, 1).get(0).map(|value| (name, value)));
    }
    for (name, value) in &results {
        if let Value::Missing(missing) = value {
            output::note(format_args!("warning: `{name}` is missing: {missing}"));
        }
    }
    output::print_json(to_json(&results))?;
    Ok(ExitCode::SUCCESS)
}

fn parse(catalog: &Catalog, json: &str) -> anyhow::Result<HashMap<RawId, Column>> {
    let Pairs(pairs) = serde_json::from_str::<Pairs<Json>>(json)
        .context(r#"expected JSON of the form {"raw name": number}"#)?;
    let (mut columns, mut seen, mut unknown) = (HashMap::new(), HashSet::new(), Vec::new());
    for (name, value) in &pairs {
        let Some(id) = catalog.find_raw(name) else {
            unknown.push(name);
            continue;
        };
        ensure!(seen.insert(id), "`{name}` is given twice");
        if !value.is_null() {
            columns.insert(id, column(value).with_context(|| format!("`{name}`"))?);
        }
    }
    if let Some(first) = unknown.first() {
        let count = unknown.len();
        output::note(format_args!(
            "warning: ignored names that are no raw counters of the catalog: {count}, first `{first:.100}`"
        ));
    }
    Ok(columns)
}

/// A whole number stays exact. Some tools write one past 2^53 as a string, so that it does.
fn column(value: &Json) -> anyhow::Result<Column> {
    let number = match value {
        Json::Number(number) => Some(number.clone()),
        Json::String(text) => text.trim().parse().ok(),
        _ => None,
    };
    let number = number.map(|number| (number.as_u64(), number.as_f64()));
    match number {
        Some((Some(count), _)) => Ok(Column::from_bits(ValueType::U64, vec![count])),
        Some((_, Some(real))) => Ok(Column::from_bits(ValueType::F64, vec![real.to_bits()])),
        _ => bail!("expected a number, found {:.100}", value.to_string()),
    }
}

fn not_given(name: &str) -> Column {
    let missing = Missing::new(MissingKind::NotRecorded, format!("no value is given for `{name}`"));
    Column::all_missing(ValueType::U64, 1, &missing)
}

/// Written by hand to keep the order of the request.
fn to_json(results: &[(&str, Value)]) -> String {
    let entry = |(name, value): &(&str, Value)| {
        let number = value.as_u64().map_or_else(|| Json::from(value.as_f64()), Json::from);
        format!("\n  {}: {number}", Json::from(*name))
    };
    format!("{{{}\n}}", results.iter().map(entry).collect::<Vec<_>>().join(","))
}
