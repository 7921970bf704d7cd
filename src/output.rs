//! Data goes to standard output; everything else goes to standard error.

use std::{
    fmt::Display,
    io::{self, BufWriter, ErrorKind, Write},
    path::Path,
};

use anyhow::{Context, ensure};
use gpa_report::{escape_controls, escape_json};

/// Lends `write` a buffered standard output, and flushes it.
///
/// A reader that has seen enough and closes the pipe is no error, so the command still ends with
/// its own status. Any other failure, such as a full disk, is one.
pub(crate) fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> anyhow::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    let written = write(&mut out).and_then(|()| out.flush());
    written.or_else(forgive_closed_pipe).context("cannot write to standard output")
}

/// Prints JSON, indented, with every character escaped that could act on a terminal.
pub(crate) fn print_json(json: impl Display) -> anyhow::Result<()> {
    print(|out| writeln!(out, "{}", escape_json(&format!("{json:#}"))))
}

/// Writes to `file`, whole or not at all, or else to standard output. No input is overwritten.
pub(crate) fn deliver(
    file: Option<&Path>,
    inputs: &[&Path],
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> anyhow::Result<()> {
    let Some(file) = file.filter(|&file| file != Path::new("-")) else { return print(write) };
    let target = file.canonicalize().ok();
    let source =
        |path: &Path| if path == "-" { Path::new("/dev/stdin") } else { path }.canonicalize().ok();
    let is_input =
        file.is_file() && target.is_some() && inputs.iter().any(|path| source(path) == target);
    ensure!(!is_input, "{} is an input; choose another name for the output", file.display());
    let written = gpa_report::write_file(file, write).or_else(forgive_closed_pipe);
    written.with_context(|| format!("cannot write {}", file.display()))
}

fn forgive_closed_pipe(error: io::Error) -> io::Result<()> {
    if error.kind() == ErrorKind::BrokenPipe { Ok(()) } else { Err(error) }
}

/// Refuses a path that a capture cannot be saved to, before any time is spent on measuring.
pub(crate) fn check_capture_path(path: &Path) -> anyhow::Result<()> {
    if let Some(folder) = path.parent().filter(|folder| !folder.as_os_str().is_empty()) {
        ensure!(folder.is_dir(), "there is no folder {} to write the capture in", folder.display());
    }
    ensure!(!path.is_dir(), "{} is a folder; give a file for the capture", path.display());
    // Opening a pipe would wait for its reader, and closing it would end that reader's input.
    if path == "-" || (path.exists() && !path.is_file()) {
        return Ok(());
    }
    // A write that gives up has met every check, and changes nothing.
    let mut is_writable = false;
    let trial = gpa_report::write_file(path, |_| {
        is_writable = true;
        Err(ErrorKind::Interrupted.into())
    });
    if is_writable {
        Ok(())
    } else {
        trial.with_context(|| format!("cannot write {}", path.display()))
    }
}

/// Whether writing to `path` again replaces what it holds. A pipe or a descriptor would get both.
#[cfg(any(target_os = "linux", windows))]
pub(crate) fn can_be_replaced(path: &Path) -> bool {
    path != "-" && gpa_report::is_replaceable(path)
}

/// The extension of an output file, in lower case, from which a format can be guessed.
pub(crate) fn extension(file: Option<&Path>) -> String {
    file.and_then(Path::extension).unwrap_or_default().to_string_lossy().to_lowercase()
}

/// Writes a line to standard error, with control characters escaped.
pub(crate) fn note(message: impl Display) {
    // Where standard error fails, there is nowhere left to say so.
    let _ = writeln!(io::stderr(), "gpa: {}", escape_controls(&message.to_string()));
}
