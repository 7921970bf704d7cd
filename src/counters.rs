//! `gpa counters`: what can be asked for.

use std::process::ExitCode;

use gpa_counters::{Catalog, CounterId};
use gpa_report::{Align, TextTable};
use serde_json::json;

use crate::{list, output, source::Source};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    source: Source,
    #[arg(long, value_name = "LIST", help = list::HELP)]
    counters: Vec<String>,
    /// Print JSON, with each counter's raw counters
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(args: Args) -> anyhow::Result<ExitCode> {
    let catalog = args.source.catalog()?;
    let ids = match args.counters.is_empty() {
        true => catalog.counters().map(|(id, _)| id).collect(),
        false => list::select(&catalog, &args.counters)?,
    };
    match args.json {
        true => output::print_json(to_json(&catalog, &ids))?,
        false => output::print(|out| table(&catalog, &ids).write(out))?,
    }
    Ok(ExitCode::SUCCESS)
}

fn to_json(catalog: &Catalog, ids: &[CounterId]) -> serde_json::Value {
    let counter = |&id: &CounterId| {
        let (info, inputs) = (catalog.counter(id).info(), catalog.counter(id).inputs());
        json!({
            "name": info.name,
            "group": info.group,
            "type": info.value_type.name(),
            "unit": info.unit,
            "accuracy": info.accuracy.name(),
            "additive": info.additive,
            "description": info.description,
            "raw": inputs.iter().map(|&raw| catalog.raw(raw).name()).collect::<Vec<_>>(),
            "unavailable": catalog.unavailable(id).map(|missing| missing.reason()),
        })
    };
    ids.iter().map(counter).collect()
}

fn table(catalog: &Catalog, ids: &[CounterId]) -> TextTable {
    let headings = ["name", "group", "type", "unit", "accuracy", "description"];
    let mut table = TextTable::new(headings.map(|heading| (heading, Align::Left)));
    for &id in ids {
        let info = catalog.counter(id).info();
        let unavailable = catalog.unavailable(id).map(|missing| format!("unavailable: {missing}"));
        let description = unavailable.as_ref().unwrap_or(&info.description);
        let (value_type, accuracy) = (info.value_type.name(), info.accuracy.name());
        table.push([&info.name, &info.group, value_type, &info.unit, accuracy, description]);
    }
    table
}
