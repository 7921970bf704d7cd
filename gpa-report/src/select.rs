//! Finds the counters of a capture that a user names.

use gpa_core::{CounterInfo, Source};
use gpa_counters::{Catalog, CatalogBuilder, CounterDesc, CounterId, RawDesc};

/// Why options do not fit a capture.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum OptionError {
    /// No counter of the capture has this name, group or pattern.
    #[error("the capture has no counter {name:?}; it has {available}")]
    #[non_exhaustive]
    UnknownCounter {
        /// What was asked for.
        name: String,
        /// The first of the capture's counters, in words.
        available: String,
    },
    /// Groups hold sums, and this counter has none.
    #[error("groups cannot be sorted by {0}, because it does not add up; choose another counter")]
    NotAdditive(String),
    /// A percentage or floor is negative or not finite.
    #[error("{0} is no threshold: it must be a finite number, 0 or more")]
    BadThreshold(f64),
    /// A formula is wrong, or a counter's name cannot be used in one.
    #[error(transparent)]
    Counters(gpa_counters::Error),
    /// A derived counter does not fit the table.
    #[error(transparent)]
    Results(gpa_core::ResultsError),
    /// None of the frames that were asked for is in the capture.
    #[error("the capture has no frame {wanted}; it has {available}")]
    #[non_exhaustive]
    UnknownFrames {
        /// What was asked for, such as `3` or `in 3..5`.
        wanted: String,
        /// The capture's frames, in words.
        available: String,
    },
}

impl From<OptionError> for std::io::Error {
    fn from(error: OptionError) -> Self {
        Self::new(std::io::ErrorKind::InvalidInput, error)
    }
}

pub(crate) fn unknown_counter(name: &str, counters: &[CounterInfo]) -> OptionError {
    let mut names: Vec<_> = counters.iter().take(20).map(|counter| counter.name.clone()).collect();
    if counters.len() > names.len() {
        names.push(format!("and {} more", counters.len() - names.len()));
    }
    let available = if names.is_empty() { "none".into() } else { names.join(", ") };
    OptionError::UnknownCounter { name: name.into(), available }
}

/// A catalog whose n-th counter and n-th raw counter are the n-th of `counters`. Through it, lists
/// and formulas mean for a capture what they mean for a device.
pub(crate) fn catalog_of<'a>(
    counters: impl IntoIterator<Item = &'a CounterInfo>,
) -> Result<Catalog, OptionError> {
    let mut builder = CatalogBuilder::new("capture");
    for info in counters {
        builder.raw(RawDesc::new(&info.name, Source::Software).value_type(info.value_type));
        builder.counter(CounterDesc::new(info.clone()).raw([&info.name]));
    }
    builder.build().map_err(OptionError::Counters)
}

/// The positions of the counters that names, groups, `*` patterns or `all` stand for, in the order
/// asked and each once. An empty list asks for all.
pub(crate) fn select(counters: &[CounterInfo], list: &[String]) -> Result<Vec<usize>, OptionError> {
    if list.is_empty() {
        return Ok((0..counters.len()).collect());
    }
    match catalog_of(counters)?.select(list) {
        Ok(ids) => Ok(ids.into_iter().map(CounterId::index).collect()),
        Err(gpa_counters::Error::UnknownCounter { name, .. }) => {
            Err(unknown_counter(&name, counters))
        }
        Err(error) => Err(OptionError::Counters(error)),
    }
}
