//! `gpa diff`: how two captures differ, and whether that is a regression.

use std::{path::PathBuf, process::ExitCode};

use anyhow::bail;
use clap::ValueEnum;
use gpa_report::{DiffOptions, Verdict};

use crate::{capture_file, list, output};

/// Keeps a table readable, and Markdown near the size that a forge takes in a comment.
const LISTED_BY_DEFAULT: usize = 50;

#[derive(clap::Args)]
#[command(after_help = "Exit status: 0 done, 1 a rise past the threshold, \
    2 an error or no verdict: an incomplete capture, a gated frame without a partner, \
    a missing gated counter, or nothing compared.")]
pub(crate) struct Args {
    /// The baseline capture
    old: PathBuf,
    /// The capture to judge
    new: PathBuf,
    #[arg(long, value_name = "LIST", help = list::HELP)]
    counters: Vec<String>,
    /// Add a counter computed from the others to both captures; may be repeated
    #[arg(long, value_name = "NAME = FORMULA")]
    derive: Vec<String>,
    /// Exit with 1 if a sample or a frame's total rises by more. A plain figure gates the counters
    /// of --counters, or else the exact ones and ShaderWork; NAME=PERCENT gates that counter: 2,GPUTime=10
    #[arg(long, value_name = "PERCENT", value_delimiter = ',', value_parser = percent, allow_hyphen_values = true)]
    fail_above: Vec<Figure>,
    /// Let a rise of at most this much pass, in the counter's own unit: 100,GPUTime=5000
    #[arg(long, value_name = "AMOUNT", value_delimiter = ',', value_parser = figure, requires = "fail_above", allow_hyphen_values = true)]
    floor: Vec<Figure>,
    /// The kind of report [default: by the extension of FILE, else table]
    #[arg(long)]
    format: Option<Format>,
    /// List at most N samples, failing ones before others [default: 50, or all in JSON]
    #[arg(long, value_name = "N")]
    top: Option<usize>,
    /// Write to this file instead of standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    Table,
    Json,
    #[value(alias = "md")]
    Markdown,
    Html,
}

#[derive(Clone)]
struct Figure {
    counter: Option<String>,
    number: f64,
}

fn percent(text: &str) -> Result<Figure, &'static str> {
    figure(text.trim_end().trim_end_matches('%'))
}

fn figure(text: &str) -> Result<Figure, &'static str> {
    let (counter, number) = match text.rsplit_once('=') {
        Some((counter, number)) => (Some(counter.trim().to_owned()), number),
        None => (None, text),
    };
    let number = number.trim().parse().map_err(|_| "write a number, or NAME=NUMBER")?;
    Ok(Figure { counter, number })
}

pub(crate) fn run(args: Args) -> anyhow::Result<ExitCode> {
    let format = args.format.unwrap_or(match output::extension(args.output.as_deref()).as_str() {
        "json" => Format::Json,
        "md" => Format::Markdown,
        "html" | "htm" => Format::Html,
        _ => Format::Table,
    });
    let options = options(&args, format)?;
    let old = capture_file::open(&args.old, &args.derive)?;
    let new = capture_file::open(&args.new, &args.derive)?;
    let options = options.counters(capture_file::listed(&old, &args.counters)?);
    let diff = gpa_report::diff(&old.results, &new.results, &options)?;
    output::deliver(args.output.as_deref(), &[&args.old, &args.new], |out| match format {
        Format::Table => diff.write_table(out),
        Format::Json => diff.write_json(out),
        Format::Markdown => diff.write_markdown(out),
        Format::Html => {
            diff.write_html(&args.old.to_string_lossy(), &args.new.to_string_lossy(), out)
        }
    })?;
    match diff.verdict() {
        Verdict::Pass => Ok(ExitCode::SUCCESS),
        Verdict::Inconclusive(why) => bail!(why),
        _ => {
            output::note("a counter rose past its threshold");
            Ok(ExitCode::from(1))
        }
    }
}

fn options(args: &Args, format: Format) -> anyhow::Result<DiffOptions> {
    for (option, figures) in [("--fail-above", &args.fail_above), ("--floor", &args.floor)] {
        // `GPUTime=2,5` is most likely two and a half, and must not quietly become two figures.
        if figures.iter().skip(1).any(|figure| figure.counter.is_none()) {
            bail!("{option} takes one plain figure, before any named ones; write 2.5, not 2,5");
        }
    }
    let mut options = DiffOptions::new();
    for Figure { counter, number } in &args.fail_above {
        options = match counter {
            Some(counter) => options.fail_above_for(counter, *number),
            None => options.fail_above(*number),
        };
    }
    for Figure { counter, number } in &args.floor {
        options = match counter {
            Some(counter) => options.floor_for(counter, *number),
            None => options.floor(*number),
        };
    }
    let top = args.top.or((format != Format::Json).then_some(LISTED_BY_DEFAULT));
    Ok(top.into_iter().fold(options, DiffOptions::top))
}
