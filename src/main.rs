//! The `gpa` command: a file per subcommand, each with its `Args` and its `run`.

mod capture_file;
mod catalog;
mod counters;
mod devices;
mod diff;
mod eval;
mod frames;
mod interrupt;
mod list;
mod output;
mod plan;
#[cfg(any(target_os = "linux", windows))]
mod run;
mod selftest;
mod show;
mod source;
mod stream;
#[cfg(any(target_os = "linux", windows))]
mod trigger;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// What each draw, dispatch or kernel cost the GPU
#[derive(Parser)]
#[command(version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// List the devices, what each offers, and why anything is unavailable
    Devices(devices::Args),
    /// List the counters of a device or a catalog
    Counters(counters::Args),
    /// Show the passes that some counters need, and why
    Plan(plan::Args),
    /// Compute counters from raw values
    Eval(eval::Args),
    /// Install catalogs of hardware counters
    Catalog(catalog::Args),
    /// Record counters at a fixed period
    Stream(stream::Args),
    /// Profile a Vulkan program, and show its costliest draws
    #[cfg(any(target_os = "linux", windows))]
    Run(run::Args),
    /// Make a `gpa run --on-demand` capture a frame, and print its number
    #[cfg(any(target_os = "linux", windows))]
    Trigger(trigger::Args),
    /// Print a capture as a table, CSV, JSON, a trace or an HTML page
    Show(show::Args),
    /// Compare two captures, and fail if a counter rose too far
    Diff(diff::Args),
    /// Run known work on each Vulkan device, and check its counters
    Selftest(selftest::Args),
}

fn main() -> ExitCode {
    #[cfg(any(target_os = "linux", windows))]
    gpa_launch::supervise_if_asked();
    let command = Cli::parse().command;
    if let Command::Devices(_) | Command::Counters(_) | Command::Plan(_) | Command::Stream(_) =
        command
    {
        // SAFETY: nothing has started a thread yet.
        unsafe { devices::level_zero::enable_metrics() };
    }
    let outcome = match command {
        Command::Devices(args) => devices::run(args),
        Command::Counters(args) => counters::run(args),
        Command::Plan(args) => plan::run(args),
        Command::Eval(args) => eval::run(args),
        Command::Catalog(args) => catalog::run(args),
        Command::Stream(args) => stream::run(args),
        #[cfg(any(target_os = "linux", windows))]
        Command::Run(args) => run::run(args),
        #[cfg(any(target_os = "linux", windows))]
        Command::Trigger(args) => trigger::run(args),
        Command::Show(args) => show::run(args),
        Command::Diff(args) => diff::run(args),
        Command::Selftest(args) => selftest::run(args),
    };
    outcome.unwrap_or_else(|error| {
        output::note(format_args!("error: {error:#}"));
        ExitCode::from(2)
    })
}
