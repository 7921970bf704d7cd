//! `gpa run`: starts a program under the layer, and shows and saves what was measured.

use std::{
    ffi::OsString,
    io,
    ops::RangeInclusive,
    path::{Path, PathBuf},
    process::ExitCode,
    time::Duration,
};

use anyhow::{Context, bail};
use gpa_core::Results;
use gpa_launch::{
    Boundary, Captured, Key, MAX_REPEATS, Monitor, Options, Profile, Status, StatusLine,
};
use gpa_report::{Capture, GroupBy, TableOptions};

use crate::{frames::frames, interrupt, list, output};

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
    /// Let the program run on, and capture a frame for each press of the key or `gpa trigger`
    #[arg(long)]
    on_demand: bool,
    /// The key for --on-demand: an X keysym such as Print, after any of Ctrl+, Shift+ and Alt+
    #[arg(long, value_name = "KEY", requires = "on_demand", default_value_t)]
    key: Key,
    /// Capture a frame this long after the start, and end the program unless --on-demand: 30s, 2min
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    after: Option<Duration>,
    /// What ends a frame: present, submit or label:NAME
    #[arg(long, value_name = "BOUNDARY", value_parser = boundary, default_value = "present")]
    frame_boundary: Boundary,
    /// Of the processes that the program starts, measure the one of this name or number [default:
    /// the first to reach the frames; with triggers, the newest that ends frames]
    #[arg(long, value_name = "NAME")]
    process: Option<String>,
    /// Of several windows, let the presents of this one end the frames; counted from 0
    #[arg(long, value_name = "N")]
    window: Option<u32>,
    /// Give up on a launch after this long, and keep its last frame: 30s, 2min
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    timeout: Option<Duration>,
    /// Measure each pass N times, and keep the median, minimum and range [default: 1; 3 with --explain]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=i64::from(MAX_REPEATS)))]
    repeat: Option<u32>,
    /// Start the program for each pass, in place of replaying the frame
    #[arg(long)]
    relaunch: bool,
    /// Take the passes from consecutive frames, in place of replaying the frame
    #[arg(long)]
    one_run: bool,
    /// Sample only render passes and debug labels
    #[arg(long)]
    regions_only: bool,
    /// Give a row to each draw of a multi-draw or indirect draw
    #[arg(long)]
    split_draws: bool,
    /// Keep the shaders' code and source out of the capture, which holds them under ShaderWork
    #[arg(long)]
    no_shaders: bool,
    /// Say why the costliest commands are costly and what to try, and put pictures in the capture
    #[arg(long)]
    explain: bool,
    /// How many of the costliest samples to print and to explain
    #[arg(long, value_name = "N", default_value_t = 20)]
    top: usize,
    /// Save the capture; with - it goes to standard output, and the table to standard error
    #[arg(short, long, value_name = "CAPTURE")]
    output: Option<PathBuf>,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    program: Vec<OsString>,
}

fn boundary(text: &str) -> Result<Boundary, String> {
    match (text, text.strip_prefix("label:")) {
        ("present", _) => Ok(Boundary::Present),
        ("submit", _) => Ok(Boundary::Submit),
        (_, Some(name)) if !name.is_empty() => Ok(Boundary::Label(name.into())),
        _ => Err("use present, submit or label:NAME".into()),
    }
}

struct Terminal<'a> {
    args: &'a Args,
    status: StatusLine,
}

impl Monitor for Terminal<'_> {
    fn note(&self, line: &str) {
        self.status.show(None);
        output::note(line);
    }

    fn is_interrupted(&self) -> bool {
        interrupt::happened()
    }

    fn status(&self, status: Option<Status>) {
        self.status.show(status);
    }

    fn captured(&self, Captured { number, frame, all, .. }: Captured) -> Result<(), String> {
        // A pipe takes one capture, at the end.
        let file = self.args.output.as_deref().filter(|file| output::can_be_replaced(file));
        let (frame, derived) = self.args.capture(frame);
        let saved = file.map_or(Ok(()), |file| save(file, &self.args.capture(all).0));
        self.note(&format!("captured frame {number}"));
        saved.and(self.args.show(&frame)).and(derived).map_err(|error| format!("{error:#}"))
    }
}

pub(crate) fn run(args: Args) -> anyhow::Result<ExitCode> {
    args.output.as_deref().map_or(Ok(()), output::check_capture_path)?;
    let options = args.options()?;
    interrupt::catch()?;
    let terminal = Terminal { args: &args, status: StatusLine::default() };
    let Profile { results, failure, .. } = gpa_launch::profile(&options, &terminal)?;
    // The measurements are saved and shown even if a formula or the file is at fault.
    let (capture, derived) = args.capture(results);
    let saved = args.output.as_deref().map_or(Ok(()), |file| save(file, &capture));
    if !args.on_demand {
        args.show(&capture)?;
    }
    if args.output.is_some() && capture.results.shaders.iter().any(|shader| shader.code.is_some()) {
        output::note(
            "the capture holds the program's shaders, with any source in them; --no-shaders leaves them out",
        );
    }
    saved.and(derived)?;
    match failure {
        Some(failure) => bail!("{failure}; what was collected until then is kept"),
        None if capture.results.is_empty() => {
            bail!("nothing was measured: the frame holds no draw, dispatch or transfer")
        }
        None => Ok(ExitCode::SUCCESS),
    }
}

fn save(file: &Path, capture: &Capture) -> anyhow::Result<()> {
    output::deliver(Some(file), &[], |out| capture.write(out))
}

impl Args {
    fn options(&self) -> anyhow::Result<Options> {
        let mut options =
            Options::new(&self.program, list::items(&self.counters.join(","), |_| false)?);
        options.frames = self.frames.clone();
        options.on_demand = self.on_demand;
        options.key = Some(self.key.clone());
        options.after = self.after;
        options.frame_boundary = self.frame_boundary.clone();
        options.process = self.process.clone();
        options.window = self.window;
        options.timeout = self.timeout;
        // Repeats show the noise, inside which there is no verdict.
        options.repeat = self.repeat.unwrap_or(if self.explain { 3 } else { 1 });
        (options.explain, options.top) = (self.explain, self.top);
        options.relaunch = self.relaunch;
        options.one_run = self.one_run;
        options.regions_only = self.regions_only;
        options.split_draws = self.split_draws;
        options.no_shaders = self.no_shaders;
        Ok(options)
    }

    /// The capture, and whether it has all of the derived counters.
    fn capture(&self, results: Results) -> (Capture, anyhow::Result<()>) {
        let mut capture = Capture::new(results);
        capture.program =
            self.program.iter().map(|word| word.to_string_lossy().into_owned()).collect();
        let derived = self.derive.iter().try_for_each(|definition| capture.derive(definition));
        (capture, derived.context("--derive"))
    }

    fn table_options(&self, results: &Results) -> TableOptions {
        let options = TableOptions::new().top(self.top);
        if !self.explain {
            return options;
        }
        // The findings have what was measured only for them.
        let asked =
            list::items(&self.counters.join(","), |_| false).unwrap_or_default().into_iter();
        let derived =
            self.derive.iter().filter_map(|one| Some(one.split_once('=')?.0.trim().to_owned()));
        let shown = asked.chain(["IsolatedTime", "ALUOps"].map(String::from)).chain(derived);
        let options = options.counters(
            shown.filter(|item| TableOptions::new().counters([item]).check(results).is_ok()),
        );
        if gpa_report::never_presents(results) {
            options.group_by(GroupBy::Pipeline)
        } else {
            options
        }
    }

    fn show(&self, capture: &Capture) -> anyhow::Result<()> {
        let table = |out: &mut dyn io::Write| {
            let results = &capture.results;
            gpa_report::write_table(results, &self.table_options(results), &mut *out)?;
            if self.explain {
                writeln!(out)?;
                gpa_report::explain(results).write_text(results, self.top, &mut *out)?;
            }
            // Another table may follow.
            if self.on_demand { writeln!(out) } else { Ok(()) }
        };
        match &self.output {
            // Where standard error fails, there is nowhere left to say so.
            Some(file) if file == "-" => _ = table(&mut io::stderr().lock()),
            _ => output::print(table)?,
        }
        Ok(())
    }
}
