//! `gpa stream`: counters at a fixed period, while a program runs or until told to stop.

use std::{
    ffi::OsString,
    io,
    path::PathBuf,
    process::{Child, Command, ExitCode},
    time::{Duration, Instant},
};

use anyhow::{Context, bail};
use gpa_core::{Error, Series, Stream, StreamDesc, StreamReader};
use gpa_report::Capture;

use crate::{devices, interrupt, list, output};

/// Opens a stream on an API's n-th device.
type Open = fn(usize, &StreamDesc) -> Result<Stream, Error>;

/// The APIs that can stream.
const SOURCES: &[(&str, Open)] = &[
    // One API a line.
    ("Level Zero", devices::level_zero::stream),
    ("CUDA", devices::cuda::stream),
];

/// How many batches may wait while this thread is busy.
const BATCHES: usize = 256;
/// How soon the end of the program, or a Ctrl-C, is seen.
const CHECK_INTERVAL: Duration = Duration::from_millis(10);
/// A capture is held in memory, and must stay small enough to be read again.
const MOST_VALUES: usize = 100_000_000;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A device, as `gpa devices` numbers them [default: the first whose API can stream]
    #[arg(long, value_name = "N")]
    device: Option<usize>,
    #[arg(long, value_name = "LIST", required = true, help = list::HELP)]
    counters: Vec<String>,
    /// Define and add a counter, such as 'Idle = 100 - EuActive - EuStall'; may be repeated
    #[arg(long, value_name = "NAME = FORMULA")]
    derive: Vec<String>,
    /// The time between reports, such as 100us; the driver may grant another
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    period: Duration,
    /// Stop after this long [default: when the program ends, or at Ctrl-C]
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    duration: Option<Duration>,
    /// Write a capture file, or `-` for standard output, in place of the plot
    #[arg(short, long, value_name = "CAPTURE")]
    output: Option<PathBuf>,
    /// A program to run meanwhile, with its arguments
    #[arg(last = true, value_name = "PROGRAM")]
    program: Vec<OsString>,
}

pub(crate) fn run(args: Args) -> anyhow::Result<ExitCode> {
    args.output.as_deref().map_or(Ok(()), output::check_capture_path)?;
    interrupt::catch()?;
    let mut stream = open(&args)?;
    let series = stream.read(0)?;
    let reader = stream.into_reader(BATCHES)?;
    let mut program = launch(&args.program)?;
    let endless = program.is_none() && args.duration.is_none();
    let (name, hint) = (&series.device.name, if endless { "; Ctrl-C stops" } else { "" });
    output::note(format_args!("streaming from {name} every {:?}{hint}", series.period));

    let (series, failure) = record(reader, series, args.duration, program.as_mut());
    if series.dropped > 0 {
        output::note(format_args!("{} reports were dropped; try a longer period", series.dropped));
    }
    let mut capture = Capture::from(series);
    capture.program = args.program.iter().map(|part| part.to_string_lossy().into()).collect();
    let written = output::deliver(args.output.as_deref(), &[], |out| match args.output {
        Some(_) => capture.write(out),
        None => gpa_report::write_stream_plot(&capture.streams[0], out),
    });
    let status =
        program.as_mut().map(wait_for_exit).transpose().context("cannot wait for the program");
    written?;
    failure
        .map_or(Ok(()), Err)
        .context("the stream ended early; the reports until then are kept")?;
    if let Some(status) = status?.flatten().filter(|status| !status.success()) {
        bail!("the program ended with {status}; its reports are kept");
    }
    Ok(ExitCode::SUCCESS)
}

fn open(args: &Args) -> anyhow::Result<Stream> {
    let source = |api: &str| SOURCES.iter().find(|(name, _)| *name == api).map(|&(_, open)| open);
    let (api, position, device) = match args.device {
        Some(number) => devices::locate(number)?,
        None => devices::first_of(|api| source(api).is_some()).context("no device can stream")?,
    };
    let open = source(api).with_context(|| format!("{api} has no streams; see `gpa devices`"))?;
    let names = list::items_of_all(&args.counters, |name| device.catalog.find(name).is_some())?;
    let desc = args.derive.iter().fold(StreamDesc::new(names, args.period), StreamDesc::derive);
    Ok(open(position, &desc)?)
}

fn launch(program: &[OsString]) -> anyhow::Result<Option<Child>> {
    let Some((name, arguments)) = program.split_first() else { return Ok(None) };
    let mut command = Command::new(name);
    command.args(arguments).stdout(io::stderr());
    devices::level_zero::restore_environment(&mut command);
    Ok(Some(command.spawn().with_context(|| format!("cannot run {}", name.display()))?))
}

/// Gathers reports until there is a reason to stop.
fn record(
    reader: StreamReader,
    mut series: Series,
    duration: Option<Duration>,
    mut program: Option<&mut Child>,
) -> (Series, Option<Error>) {
    let start = Instant::now();
    while !interrupt::happened()
        && duration.is_none_or(|duration| start.elapsed() < duration)
        && program.as_mut().is_none_or(|program| matches!(program.try_wait(), Ok(None)))
    {
        // `finish` tells the error again.
        let Ok(batch) = reader.recv(CHECK_INTERVAL) else { break };
        batch.into_iter().for_each(|batch| series.append(batch));
        if series.times.len() * (1 + series.columns.len()) > MOST_VALUES {
            output::note("stopping, since the capture is full; try a longer period");
            break;
        }
    }
    let (rest, failure) = reader.finish();
    series.append(rest);
    (series, failure)
}

/// Lets the program end in its own time. After a Ctrl-C, how it ends is of no interest.
fn wait_for_exit(program: &mut Child) -> io::Result<Option<std::process::ExitStatus>> {
    while !interrupt::happened() {
        if let Some(status) = program.try_wait()? {
            return Ok(Some(status));
        }
        std::thread::sleep(CHECK_INTERVAL);
    }
    Ok(None)
}
