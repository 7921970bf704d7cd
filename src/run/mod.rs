//! `gpa run`: starts a program under the layer once per pass, and joins what each launch measured.

mod align;
mod gaps;
mod join;
mod launch;
mod layer;
mod outcome;
mod process;
mod series;
mod unmatched;

use std::{ffi::OsString, io, path::PathBuf, process::ExitCode, time::Duration};

use anyhow::{Context, bail, ensure};
use gpa_core::Results;
use gpa_layer::protocol::{Boundary, Job};
use gpa_report::{Capture, TableOptions};
use launch::Launcher;
use layer::Layer;
use process::Choice;
use series::Series;

use crate::{interrupt, list, output};

const DEFAULT_COUNTERS: &str = "GPUTime,IAVertices,IAPrimitives,VSInvocations,PSInvocations,\
    CSInvocations,SamplesPassed,IsolatedTime";
const USED_UP_INPUT: &str = "standard input is a pipe, so what the first launch read of it did not reach the others; redirect it from a file, or use --one-run";
/// The frames that pass before the one that is captured by default.
const WARM_UP: u32 = 5;
const MAX_FRAMES: u32 = 10_000;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[arg(long, value_name = "LIST", help = list::HELP, default_value = DEFAULT_COUNTERS)]
    counters: Vec<String>,
    /// Define a counter over those that are measured; may be repeated
    #[arg(long, value_name = "NAME = FORMULA")]
    derive: Vec<String>,
    /// The frames to capture, counted from 0, both ends included [default: 5, or the last before it]
    #[arg(long, value_name = "A[..B]", value_parser = frames)]
    frames: Option<(u32, u32)>,
    /// What ends a frame: present, submit or label:NAME
    #[arg(long, value_name = "BOUNDARY", value_parser = boundary, default_value = "present")]
    frame_boundary: Boundary,
    /// Of the processes that the program starts, measure the one of this name or number [default:
    /// the first to reach the frames]
    #[arg(long, value_name = "NAME")]
    process: Option<String>,
    /// Of several windows, let the presents of this one end the frames; counted from 0
    #[arg(long, value_name = "N")]
    window: Option<u32>,
    /// Give up on a launch after this long, and keep its last frame: 30s, 2min
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    timeout: Option<Duration>,
    /// Measure each pass N times, and keep the median, minimum and range
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=1000))]
    repeat: u32,
    /// Start the program once, and take the passes from consecutive frames
    #[arg(long)]
    one_run: bool,
    /// Sample only render passes and debug labels
    #[arg(long)]
    regions_only: bool,
    /// How many of the costliest samples to print
    #[arg(long, value_name = "N", default_value_t = 20)]
    top: usize,
    /// Save the capture; with - it goes to standard output, and the table to standard error
    #[arg(short, long, value_name = "CAPTURE")]
    output: Option<PathBuf>,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    program: Vec<OsString>,
}

fn frames(text: &str) -> Result<(u32, u32), String> {
    let (first, last) = text.split_once("..").unwrap_or((text, text));
    let number = |text: &str| {
        text.trim().parse::<u32>().map_err(|_| format!("{text:?} is not a frame number"))
    };
    match (number(first)?, number(last.trim_start_matches('='))?) {
        (first, last) if last < first => Err("the last frame lies before the first".into()),
        (first, last) if last - first >= MAX_FRAMES => {
            Err(format!("at most {MAX_FRAMES} frames can be captured"))
        }
        frames => Ok(frames),
    }
}

fn boundary(text: &str) -> Result<Boundary, String> {
    match (text, text.strip_prefix("label:")) {
        ("present", _) => Ok(Boundary::Present),
        ("submit", _) => Ok(Boundary::Submit),
        (_, Some(name)) if !name.is_empty() => Ok(Boundary::Label(name.into())),
        _ => Err("use present, submit or label:NAME".into()),
    }
}

pub(crate) fn run(args: Args) -> anyhow::Result<ExitCode> {
    args.output.as_deref().map_or(Ok(()), output::check_capture_path)?;
    ensure!(
        args.window.is_none() || args.frame_boundary == Boundary::Present,
        "--window chooses whose presents end the frames, so it needs --frame-boundary present"
    );
    let job = Job {
        counters: list::items(&args.counters.join(","), |_| false)?,
        pass: (!args.one_run).then_some(0),
        repeats: if args.one_run { args.repeat } else { 1 },
        frames: args.frames.unwrap_or((WARM_UP, WARM_UP)),
        any_frame: args.frames.is_none(),
        boundary: args.frame_boundary.clone(),
        window: args.window,
        regions_only: args.regions_only,
        trust_secondaries: false,
    };
    interrupt::catch()?;
    let launcher =
        Launcher { program: &args.program, timeout: args.timeout, layer: Layer::unpack()? };
    let choice = args.process.clone().map_or(Choice::Any, Choice::Given);
    let series = series::run(&launcher, job, choice, args.repeat)?;
    let (results, failure) = gather(&args, &series)?;
    let has_rows = !results.is_empty();
    deliver(&args, results)?;
    match failure {
        Some(failure) => bail!("{failure}; what was collected until then is kept"),
        None if !has_rows => {
            bail!("nothing was measured: the frame holds no draw, dispatch or transfer")
        }
        None => Ok(ExitCode::SUCCESS),
    }
}

/// The joined table, and why it lacks something that was asked for, if it does.
fn gather(args: &Args, series: &Series) -> anyhow::Result<(Results, Option<String>)> {
    let outcomes = &series.outcomes;
    let failure = outcomes.last().and_then(|last| last.failure.clone());
    let warnings = outcomes.iter().flat_map(|outcome| &outcome.warnings);
    let incomplete = outcomes.iter().flat_map(|outcome| &outcome.incomplete);
    let frames = join::frames(outcomes);
    let Some((mut results, passes_differ)) = join::join(&frames, args.repeat, args.regions_only)?
    else {
        let mut causes: Vec<&str> =
            warnings.chain(incomplete).chain(&failure).map(|s| &**s).collect();
        causes.extend(causes.is_empty().then_some("the frame holds no draw, dispatch or transfer"));
        bail!("nothing was measured: {}", causes.join("; "));
    };
    // What went wrong in a launch explains any gap better. Without rows, there is one launch.
    let is_explained = incomplete.clone().next().is_some() || results.is_empty();
    let gaps = || gaps::describe(&frames, args.frames, args.repeat).filter(|_| !is_explained);
    let failure = failure.or_else(gaps);
    results.warnings.extend(warnings.cloned());
    results.incomplete.extend(incomplete.chain(&failure).cloned());
    if series.has_used_up_input && (passes_differ || !results.incomplete.is_empty()) {
        results.warnings.push(USED_UP_INPUT.into());
    }
    for texts in [&mut results.warnings, &mut results.incomplete] {
        let mut seen = std::collections::HashSet::new();
        texts.retain(|text| seen.insert(text.clone()));
    }
    Ok((results, failure))
}

/// Saves and shows the measurements, even if a formula or the file is at fault.
fn deliver(args: &Args, results: Results) -> anyhow::Result<()> {
    let mut capture = Capture::new(results);
    capture.program = args.program.iter().map(|word| word.to_string_lossy().into_owned()).collect();
    let derived = args.derive.iter().try_for_each(|definition| capture.derive(definition));
    let file = args.output.as_deref();
    let saved = file.map_or(Ok(()), |_| output::deliver(file, &[], |out| capture.write(out)));
    let table = |out: &mut dyn io::Write| {
        gpa_report::write_table(&capture.results, &TableOptions::new().top(args.top), out)
    };
    match file {
        // Where standard error fails, there is nowhere left to say so.
        Some(file) if file == "-" => _ = table(&mut io::stderr().lock()),
        _ => output::print(table)?,
    }
    saved?;
    derived.context("--derive")
}
