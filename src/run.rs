//! `gpa run`: starts a program under the layer once per pass, and joins what each launch measured.

use std::{
    ffi::OsString, io, ops::RangeInclusive, path::PathBuf, process::ExitCode, time::Duration,
};

use anyhow::{Context, bail};
use gpa_core::Results;
use gpa_launch::{Boundary, MAX_REPEATS, Monitor, Options, Profile};
use gpa_report::{Capture, TableOptions};

use crate::{interrupt, list, output};

const DEFAULT_COUNTERS: &str = "GPUTime,IAVertices,IAPrimitives,VSInvocations,PSInvocations,\
    CSInvocations,SamplesPassed,IsolatedTime";

#[derive(clap::Args)]
pub(crate) struct Args {
    #[arg(long, value_name = "LIST", help = list::HELP, default_value = DEFAULT_COUNTERS)]
    counters: Vec<String>,
    /// Define a counter over those that are measured; may be repeated
    #[arg(long, value_name = "NAME = FORMULA")]
    derive: Vec<String>,
    /// The frames to capture, counted from 0, both ends included [default: 5, or the last before it]
    #[arg(long, value_name = "A[..B]", value_parser = frames)]
    frames: Option<RangeInclusive<u32>>,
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
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=i64::from(MAX_REPEATS)))]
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

fn frames(text: &str) -> Result<RangeInclusive<u32>, String> {
    let (first, last) = text.split_once("..").unwrap_or((text, text));
    let number = |text: &str| {
        text.trim().parse::<u32>().map_err(|_| format!("{text:?} is not a frame number"))
    };
    Ok(number(first)?..=number(last.trim_start_matches('='))?)
}

fn boundary(text: &str) -> Result<Boundary, String> {
    match (text, text.strip_prefix("label:")) {
        ("present", _) => Ok(Boundary::Present),
        ("submit", _) => Ok(Boundary::Submit),
        (_, Some(name)) if !name.is_empty() => Ok(Boundary::Label(name.into())),
        _ => Err("use present, submit or label:NAME".into()),
    }
}

struct Terminal;

impl Monitor for Terminal {
    fn note(&self, line: &str) {
        output::note(line);
    }

    fn is_interrupted(&self) -> bool {
        interrupt::happened()
    }
}

pub(crate) fn run(args: Args) -> anyhow::Result<ExitCode> {
    args.output.as_deref().map_or(Ok(()), output::check_capture_path)?;
    let mut options =
        Options::new(&args.program, list::items(&args.counters.join(","), |_| false)?);
    options.frames = args.frames.clone();
    options.frame_boundary = args.frame_boundary.clone();
    options.process = args.process.clone();
    options.window = args.window;
    options.timeout = args.timeout;
    options.repeat = args.repeat;
    options.one_run = args.one_run;
    options.regions_only = args.regions_only;
    interrupt::catch()?;
    let Profile { results, failure, .. } = gpa_launch::profile(&options, &Terminal)?;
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
