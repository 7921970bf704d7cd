//! `gpa plan`: the passes that a request needs.

use std::{
    collections::BTreeMap,
    io::{self, Write},
    process::ExitCode,
};

use gpa_counters::{Catalog, CounterId, Plan, RawId};
use gpa_report::escape_controls;
use serde_json::json;

use crate::{list, output, source::Source};

const LINE_WIDTH: usize = 100;
const LABEL_WIDTH: usize = 12;
/// Of a longer list only the start is shown: a pass of an AMD chip holds over a hundred.
const MOST_RAW_NAMES: usize = 24;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    source: Source,
    #[arg(long, value_name = "LIST", required = true, help = list::HELP)]
    counters: Vec<String>,
    /// Print JSON, with every raw counter
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(args: Args) -> anyhow::Result<ExitCode> {
    let catalog = args.source.catalog()?;
    let mut request = list::select(&catalog, &args.counters)?;
    request.sort();
    let catalog = catalog.narrowed_for(&request).unwrap_or(catalog);
    let plan = catalog.plan(&request)?;
    for &id in &request {
        if let Some(missing) = catalog.unavailable(id) {
            let name = &catalog.counter(id).info().name;
            output::note(format_args!("warning: `{name}` cannot be measured: {missing}"));
        }
    }
    match args.json {
        true => output::print_json(to_json(&catalog, &plan))?,
        false => output::print(|out| write_text(out, &catalog, &request, &plan))?,
    }
    Ok(ExitCode::SUCCESS)
}

fn to_json(catalog: &Catalog, plan: &Plan) -> serde_json::Value {
    let name = |raw: &RawId| catalog.raw(*raw).name();
    let passes = plan.passes().iter().map(|pass| {
        let mut json = json!({
            "enabled": pass.enabled().iter().map(name).collect::<Vec<_>>(),
            "skipped": pass.skipped().iter().map(|(raw, _)| name(raw)).collect::<Vec<_>>(),
            "sets": pass.sets(),
        });
        if let Some(group) = pass.group() {
            json["group"] =
                json!({"first": group.first, "index": group.index, "count": group.count});
        }
        json
    });
    json!({"passes": passes.collect::<Vec<_>>(), "lower_bound": plan.lower_bound()})
}

fn write_text(
    out: &mut dyn Write,
    catalog: &Catalog,
    request: &[CounterId],
    plan: &Plan,
) -> io::Result<()> {
    let readers = readers(catalog, request, plan);
    for (index, pass) in plan.passes().iter().enumerate() {
        let (source, count) = (pass.source().name(), pass.enabled().len());
        write!(out, "pass {index}: {source}, {}", counted(count, "raw counter", "raw counters"))?;
        match pass.group() {
            Some(group) => writeln!(out, ", {} of a group of {}", group.index + 1, group.count)?,
            None => writeln!(out)?,
        }
        write_list(out, "sets", pass.sets().iter().cloned())?;
        write_list(out, "counters", readers[index].iter().cloned())?;
        write_list(out, "raw", some_names(catalog, pass.enabled()))?;
        let mut by_reason: BTreeMap<&str, Vec<RawId>> = BTreeMap::new();
        for (raw, missing) in pass.skipped() {
            by_reason.entry(missing.reason()).or_default().push(*raw);
        }
        for (reason, raw) in by_reason {
            write_list(out, "skipped", some_names(catalog, &raw))?;
            write_list(out, "  because", [reason.to_owned()])?;
        }
        writeln!(out)?;
    }
    let (passes, bound) = (plan.passes().len(), plan.lower_bound());
    let verdict = match passes == bound {
        true => "the fewest possible".to_owned(),
        false => format!("the fewest found; no plan has fewer than {bound}"),
    };
    let counters = counted(request.len(), "counter", "counters");
    writeln!(out, "{} for {counters}: {verdict}", counted(passes, "pass", "passes"))?;
    for bound in plan.bounds() {
        let (source, reason) = (bound.source().name(), bound.to_string());
        writeln!(out, "  {source} needs {}: {}", bound.passes(), escape_controls(&reason))?;
    }
    Ok(())
}

/// Per pass, the counters that read from it.
fn readers(catalog: &Catalog, request: &[CounterId], plan: &Plan) -> Vec<Vec<String>> {
    let mut readers = vec![Vec::new(); plan.passes().len()];
    for &id in request {
        let name = &catalog.counter(id).info().name;
        let mut passes: Vec<_> =
            plan.reads(id).into_iter().flatten().map(|read| read.pass).collect();
        passes.sort_unstable();
        passes.dedup();
        for (part, &pass) in (1..).zip(&passes) {
            readers[pass].push(match passes.len() {
                1 => name.clone(),
                parts => format!("{name} (part {part} of {parts})"),
            });
        }
    }
    readers
}

fn some_names(catalog: &Catalog, raw: &[RawId]) -> Vec<String> {
    let shown = if raw.len() > MOST_RAW_NAMES { 4 } else { raw.len() };
    let names = raw[..shown].iter().map(|&raw| catalog.raw(raw).name().to_owned());
    names.chain((shown < raw.len()).then(|| format!("and {} more", raw.len() - shown))).collect()
}

/// Writes items after a label, on as many lines as they need.
fn write_list(
    out: &mut dyn Write,
    label: &str,
    items: impl IntoIterator<Item = String>,
) -> io::Result<()> {
    let mut column = 0;
    for item in items {
        let item = escape_controls(&item);
        let width = item.chars().count() + 2;
        if column == 0 {
            write!(out, "{:LABEL_WIDTH$}{item}", format!("  {label}"))?;
            column = LABEL_WIDTH;
        } else if column + width > LINE_WIDTH {
            write!(out, ",\n{:LABEL_WIDTH$}{item}", "")?;
            column = LABEL_WIDTH;
        } else {
            write!(out, ", {item}")?;
        }
        column += width;
    }
    if column > 0 { writeln!(out) } else { Ok(()) }
}

fn counted(count: usize, one: &str, many: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { many })
}
