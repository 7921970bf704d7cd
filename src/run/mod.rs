//! `gpa run`: starts a program under the layer once per pass, and joins what each launch measured.

mod align;
mod join;
mod launch;
mod outcome;
mod process;

use std::{ffi::OsString, path::PathBuf, process::ExitCode};

use anyhow::{Context, bail};
use gpa_layer::protocol::{Boundary, Job};
use gpa_report::{Capture, TableOptions};
use launch::Launcher;
use outcome::{Ending, Launch};

use crate::{interrupt, list, output};

const DEFAULT_COUNTERS: &str =
    "GPUTime,IAVertices,IAPrimitives,VSInvocations,PSInvocations,CSInvocations,SamplesPassed";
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
    /// Save the capture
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
    let job = Job {
        counters: list::items(&args.counters.join(","), |_| false)?,
        pass: (!args.one_run).then_some(0),
        repeats: if args.one_run { args.repeat } else { 1 },
        frames: args.frames.unwrap_or((WARM_UP, WARM_UP)),
        any_frame: args.frames.is_none(),
        boundary: args.frame_boundary.clone(),
        regions_only: args.regions_only,
        trust_secondaries: false,
    };
    interrupt::catch()?;
    let (launches, failure) = launch_all(&args, job)?;
    let mut warnings: Vec<String> =
        launches.iter().flat_map(|launch| launch.warnings.clone()).collect();
    warnings.extend(failure.clone());
    let Some(mut results) = join::join(&launches, args.repeat)? else {
        warnings.extend(
            warnings.is_empty().then(|| "the frame holds no draw, dispatch or transfer".into()),
        );
        bail!("nothing was measured: {}", warnings.join("; "));
    };
    for warning in warnings {
        if !results.warnings.contains(&warning) {
            results.warnings.push(warning);
        }
    }
    let mut capture = Capture::new(results);
    capture.program = args.program.iter().map(|word| word.to_string_lossy().into_owned()).collect();
    // The measurements are saved and shown even if a formula or the file is at fault.
    let derived = args.derive.iter().try_for_each(|definition| capture.derive(definition));
    let save = |path: &PathBuf| {
        capture.save(path).with_context(|| format!("cannot write {}", path.display()))
    };
    let saved = args.output.as_ref().map_or(Ok(()), save);
    output::print(|out| {
        gpa_report::write_table(&capture.results, &TableOptions::new().top(args.top), out)
    })?;
    saved?;
    derived.context("--derive")?;
    match failure {
        Some(failure) => bail!("{failure}; what was collected until then is kept"),
        None => Ok(ExitCode::SUCCESS),
    }
}

/// The launches that were made, and why there are fewer than needed, if there are.
fn launch_all(args: &Args, mut job: Job) -> anyhow::Result<(Vec<Launch>, Option<String>)> {
    let launcher = Launcher::new(&args.program)?;
    output::note(format_args!("starting {}", args.program[0].to_string_lossy()));
    let mut first = launcher.launch(&job, 0)?;
    if first.spared_secondaries && !first.secondary_ran_twice && first.ending == Ending::Well {
        output::note(
            "starting it again: no secondary runs twice in a render pass, so all can be sampled",
        );
        job.trust_secondaries = true;
        first = launcher.launch(&job, 0)?;
    }
    let passes = first.devices.iter().flat_map(|device| device.launches.iter().copied());
    let passes: std::collections::BTreeSet<usize> = passes.filter(|_| !args.one_run).collect();
    let rest: Vec<_> = (0..args.repeat)
        .flat_map(|repeat| passes.iter().map(move |&pass| (pass, repeat)))
        .skip(1)
        .collect();
    let mut launches = vec![first];
    for (number, &(pass, repeat)) in (2..).zip(&rest) {
        if launches.last().is_some_and(|last| last.ending != Ending::Well) {
            break;
        }
        output::note(format_args!("launch {number} of {}: pass {pass}", rest.len() + 1));
        launches.push(launcher.launch(&Job { pass: Some(pass), ..job.clone() }, repeat)?);
    }
    let failure = launches.last().and_then(|last| match &last.ending {
        Ending::Well => None,
        Ending::Badly(how) => Some(how.clone()),
    });
    Ok((launches, failure))
}
