//! What each draw of a frame costs: `cargo run --release --example scene -- [FILE]`.
//!
//! Start with `profile.rs`, which holds all of the profiling. The other files are an ordinary
//! renderer that knows nothing of it.

mod builtin;
mod gltf_file;
mod model;
mod pipeline;
mod plain;
mod profile;
mod renderer;
#[path = "../support/mod.rs"]
mod support;
mod targets;

use std::{
    io::{self, Write},
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context, Result};
use clap::Parser;
use gpa_report::{Capture, TableOptions, write_csv, write_file, write_html, write_table};

/// Renders a scene without a window, and prints what each draw cost the GPU.
#[derive(Parser)]
struct Arguments {
    /// A .gltf or .glb file to render instead of the built-in scene
    file: Option<PathBuf>,
    /// Also write the table as CSV
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,
    /// Also write a report for the browser
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Also write a capture, for `gpa show` and `gpa diff`
    #[arg(short, long, value_name = "CAPTURE")]
    output: Option<PathBuf>,
    /// Only render this many frames, for `gpa run --frame-boundary submit` to profile
    #[arg(long, value_name = "FRAMES", conflicts_with_all = ["csv", "html", "output"])]
    plain: Option<u32>,
}

fn main() -> ExitCode {
    match run(Arguments::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::from(2)
        }
    }
}

fn run(arguments: Arguments) -> Result<()> {
    let model = match &arguments.file {
        Some(path) => {
            gltf_file::load(path).with_context(|| format!("cannot load {}", path.display()))?
        }
        None => builtin::scene(),
    };
    let gpu = support::Gpu::open()?;
    let renderer = renderer::Renderer::new(&gpu, &model)?;
    if let Some(frames) = arguments.plain {
        return plain::render(&renderer, frames);
    }
    let capture = Capture::new(profile::profile(&renderer)?);

    let options = TableOptions::new();
    save(arguments.csv.as_deref(), |out| write_csv(&capture.results, &options, out))?;
    save(arguments.html.as_deref(), |out| write_html(&capture, out))?;
    save(arguments.output.as_deref(), |out| capture.write(out))?;
    match write_table(&capture.results, &options, io::stdout()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => Ok(written?),
    }
}

fn save(path: Option<&Path>, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let Some(path) = path else { return Ok(()) };
    write_file(path, |out| write(out))
        .with_context(|| format!("cannot write {}", path.display()))?;
    eprintln!("Wrote {}", path.display());
    Ok(())
}
