//! `gpa trigger`: makes a `gpa run --on-demand` capture a frame.

use std::{process::ExitCode, time::Duration};

use gpa_launch::Monitor;

use crate::output;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The process id of the `gpa run`, or of its program [default: your only one]
    #[arg(value_name = "PID")]
    process: Option<u32>,
    /// Stop waiting for the frame after this long
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration, default_value = "5min")]
    timeout: Duration,
}

struct Notes;

impl Monitor for Notes {
    fn note(&self, line: &str) {
        output::note(line);
    }
}

pub(crate) fn run(args: Args) -> anyhow::Result<ExitCode> {
    let frame = gpa_launch::trigger(args.process, args.timeout, &Notes)?;
    output::print(|out| writeln!(out, "captured frame {frame}"))?;
    Ok(ExitCode::SUCCESS)
}
