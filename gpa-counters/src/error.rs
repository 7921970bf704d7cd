//! What can go wrong with a catalog, a formula or a request.

use std::{io, path::PathBuf};

/// Why a catalog, formula or request was refused.
///
/// Messages quote names as they were given: escape control characters before printing to a terminal.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file could not be read.
    #[error("cannot read {}: {cause}", path.display())]
    #[non_exhaustive]
    Read {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// The text is not a catalog.
    #[error("not a counter catalog: {0}")]
    Syntax(String),
    /// The catalog was written for a later release.
    #[error("the catalog has format {0}, and this release reads formats 1 and 2: update gpa")]
    NewerFormat(u64),
    /// An entry of the catalog is wrong.
    #[error("{entry}: {problem}")]
    #[non_exhaustive]
    Entry {
        /// Its kind and name, such as ``block `TA0` ``.
        entry: String,
        /// What is wrong with it.
        problem: String,
    },
    /// A formula is wrong.
    #[error("formula of `{counter}`, column {column}: {problem}")]
    #[non_exhaustive]
    Formula {
        /// The counter that it defines.
        counter: String,
        /// Where in the text, in characters from 1.
        column: usize,
        /// What is wrong there.
        problem: String,
    },
    /// A request names nothing in the catalog.
    #[error("no counter or group matches `{name}`{}", suggestion(nearest))]
    #[non_exhaustive]
    UnknownCounter {
        /// The name or pattern.
        name: String,
        /// Names that are spelt nearly so, the nearest first.
        nearest: Vec<String>,
    },
    /// No pass can hold an input of a counter.
    #[error("counter `{counter}` cannot be measured: {problem}")]
    #[non_exhaustive]
    Unplannable {
        /// The counter.
        counter: String,
        /// The limit that it breaks even alone.
        problem: String,
    },
    /// The driver would not say how many passes it needs.
    #[error("the driver cannot schedule the counters: {0}")]
    Driver(String),
    /// The input is past one of the stated limits.
    #[error("too large: the limit is {limit} {what}")]
    #[non_exhaustive]
    TooLarge {
        /// What was counted.
        what: &'static str,
        /// The most that is accepted.
        limit: usize,
    },
}

impl Error {
    pub(crate) fn entry(kind: &str, name: &str, problem: impl Into<String>) -> Self {
        Self::Entry { entry: format!("{kind} `{}`", excerpt(name)), problem: problem.into() }
    }

    pub(crate) fn check_size(size: usize, limit: usize, what: &'static str) -> Result<(), Self> {
        if size > limit { Err(Self::TooLarge { what, limit }) } else { Ok(()) }
    }
}

/// The start of a text that may be as long as a file.
pub(crate) fn excerpt(text: &str) -> String {
    match text.char_indices().nth(100) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.to_owned(),
    }
}

/// The end of a message about an unknown name.
pub(crate) fn suggestion(nearest: &[String]) -> String {
    match nearest {
        [] => String::new(),
        [only] => format!("; did you mean `{only}`?"),
        [others @ .., last] => format!("; did you mean `{}` or `{last}`?", others.join("`, `")),
    }
}
