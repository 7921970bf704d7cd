//! `gpa show`: a capture as a report.

use std::{
    io::{self, Write},
    num::NonZero,
    ops::RangeInclusive,
    path::PathBuf,
    process::ExitCode,
};

use anyhow::{Context, ensure};
use clap::ValueEnum;
use gpa_report::{Capture, GroupBy, ShaderChoice, TableOptions};

use crate::{capture_file, frames::frames, list, output};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The capture file, or - for standard input
    capture: PathBuf,
    /// The kind of report [default: by the extension of FILE, else table]
    #[arg(long)]
    format: Option<Format>,
    /// Write to this file instead of standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Keep only these frames, both ends included
    #[arg(long, value_name = "A[..B]", value_parser = frames, conflicts_with_all = ["shader", "stream"])]
    frames: Option<RangeInclusive<u32>>,
    #[arg(long, value_name = "LIST", help = list::HELP)]
    counters: Vec<String>,
    /// Add a counter computed from the others; may be repeated
    #[arg(long, value_name = "NAME = FORMULA")]
    derive: Vec<String>,
    /// Order by this counter, largest first
    #[arg(long, value_name = "COUNTER")]
    sort: Option<String>,
    /// Put the smallest first
    #[arg(long)]
    ascending: bool,
    /// Show only the N costliest draws, dispatches and transfers, or groups
    #[arg(long, value_name = "N")]
    top: Option<usize>,
    /// Keep samples whose label or attributes hold TEXT, and those inside them; KEY=TEXT looks only
    /// at label, kind or one attribute; may be repeated
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    filter: Vec<String>,
    /// Show sums, with draw counts and each group's share
    #[arg(long, value_name = "KEY")]
    group_by: Option<Grouping>,
    /// Show only the N-th stream of the capture, counted from 1
    #[arg(long, value_name = "N")]
    stream: Option<NonZero<usize>>,
    /// List a shader, or those of a pipeline, with the counts of each line; the start of a hash will
    /// do. With -o FILE.spv, write its SPIR-V
    #[arg(long, value_name = "HASH", conflicts_with_all = [
        "format", "counters", "derive", "sort", "ascending", "top", "filter", "group_by", "stream",
    ])]
    shader: Option<String>,
    /// Print why the costliest commands are costly, and what to try
    #[arg(long, conflicts_with_all = ["shader", "counters", "sort", "ascending", "filter", "group_by", "stream"])]
    explain: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    Table,
    Csv,
    Json,
    Trace,
    Html,
}

#[derive(Clone, Copy, ValueEnum)]
enum Grouping {
    Pipeline,
    RenderPass,
    Label,
    Frame,
}

pub(crate) fn run(args: Args) -> anyhow::Result<ExitCode> {
    let format = args.format.unwrap_or(match output::extension(args.output.as_deref()).as_str() {
        "csv" => Format::Csv,
        "json" => Format::Json,
        "trace" => Format::Trace,
        "html" | "htm" => Format::Html,
        _ => Format::Table,
    });
    let mut capture = capture_file::open(&args.capture, &args.derive)?;
    if let Some(frames) = args.frames.clone() {
        capture.keep_frames(frames)?;
    }
    if let Some(hash) = &args.shader {
        return show_shader(&args, &ShaderChoice::find(&capture.results, hash)?)
            .map(|()| ExitCode::SUCCESS);
    }
    // JSON and the page always have the findings.
    if args.explain && !matches!(format, Format::Json | Format::Html) {
        ensure!(format == Format::Table, "--explain applies to table, json and html");
        let (results, top) = (&capture.results, args.top.unwrap_or(gpa_report::EXPLAINED));
        for why in &results.incomplete {
            output::note(format_args!("the capture is incomplete: {why}"));
        }
        let write =
            |out: &mut dyn Write| gpa_report::explain(results).write_text(results, top, out);
        return output::deliver(args.output.as_deref(), &[&args.capture], write)
            .map(|()| ExitCode::SUCCESS);
    }
    if let Some(nth) = args.stream {
        let count = capture.streams.len();
        let stream = capture.streams.into_iter().nth(nth.get() - 1);
        let stream = stream.with_context(|| format!("no stream {nth}: the capture has {count}"))?;
        let kept = (capture.program, capture.results.incomplete);
        capture = stream.into();
        (capture.program, capture.results.incomplete) = kept;
    }
    let counters = capture_file::listed(&capture, &args.counters)?;
    if !counters.is_empty() {
        capture.keep_counters(counters.iter().chain(&args.sort))?;
    }
    let options = row_options(&args, format, &capture)?;
    options.check(&capture.results)?;
    if format == Format::Csv && capture.streams.len() > usize::from(capture.has_only_streams()) {
        output::note("CSV holds one table; --stream N gives a stream that it leaves out");
    }
    // These reports have no place for it.
    let is_plot = format == Format::Table && capture.has_only_streams();
    if is_plot || matches!(format, Format::Csv | Format::Trace) {
        for why in &capture.results.incomplete {
            output::note(format_args!("the capture is incomplete: {why}"));
        }
    }
    output::deliver(args.output.as_deref(), &[&args.capture], |out| {
        write(&capture, format, &options, out)
    })?;
    Ok(ExitCode::SUCCESS)
}

fn show_shader(args: &Args, shaders: &ShaderChoice<'_>) -> anyhow::Result<()> {
    let file = args.output.as_deref();
    let mut bytes = Vec::new();
    match output::extension(file).as_str() {
        "spv" => bytes = shaders.spirv()?,
        _ => shaders.write_listing(&mut bytes)?,
    }
    output::deliver(file, &[&args.capture], |out| out.write_all(&bytes))
}

fn row_options(args: &Args, format: Format, capture: &Capture) -> anyhow::Result<TableOptions> {
    let mut options = TableOptions::new().ascending(args.ascending);
    options = args.filter.iter().fold(options, TableOptions::filter);
    options = args.sort.iter().fold(options, TableOptions::sort);
    options = args.top.into_iter().fold(options, TableOptions::top);
    let key = args.group_by.map(|key| match key {
        Grouping::Pipeline => GroupBy::Pipeline,
        Grouping::RenderPass => GroupBy::RenderPass,
        Grouping::Label => GroupBy::Label,
        Grouping::Frame => GroupBy::Frame,
    });
    options = key.into_iter().fold(options, TableOptions::group_by);
    if options != TableOptions::new() {
        let names = "--sort, --ascending, --top, --filter and --group-by";
        let is_tabular = !matches!(format, Format::Trace | Format::Html);
        ensure!(is_tabular, "{names} apply to table, csv and json; a viewer sorts and filters");
        ensure!(!capture.has_only_streams(), "{names} apply to samples, and a stream has none");
    }
    // Counters that were asked for stay in a summary even where they are 0 throughout.
    if !args.counters.is_empty() {
        options = options.counters(capture.results.counters().iter().map(|counter| &counter.name));
    }
    Ok(options)
}

fn write(
    capture: &Capture,
    format: Format,
    options: &TableOptions,
    out: &mut dyn Write,
) -> io::Result<()> {
    match format {
        Format::Table => {
            if !capture.has_only_streams() {
                gpa_report::write_table(&capture.results, options, &mut *out)?;
            }
            for (position, series) in capture.streams.iter().enumerate() {
                if position > 0 || !capture.has_only_streams() {
                    writeln!(out)?;
                }
                gpa_report::write_stream_plot(series, &mut *out)?;
            }
            Ok(())
        }
        Format::Csv if !capture.has_only_streams() => {
            gpa_report::write_csv(&capture.results, options, out)
        }
        Format::Csv => gpa_report::write_stream_csv(&capture.streams[0], out),
        Format::Json => gpa_report::write_json(capture, options, out),
        Format::Trace => gpa_report::write_trace(capture, out),
        Format::Html => gpa_report::write_html(capture, out),
    }
}
