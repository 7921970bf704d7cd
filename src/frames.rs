//! The value of `--frames`.

use std::ops::RangeInclusive;

/// Parses `A` or `A..B`, which includes both ends.
pub(crate) fn frames(text: &str) -> Result<RangeInclusive<u32>, String> {
    let (first, last) = text.split_once("..").unwrap_or((text, text));
    let number = |text: &str| {
        text.trim().parse::<u32>().map_err(|_| format!("{text:?} is not a frame number"))
    };
    Ok(number(first)?..=number(last.trim_start_matches('='))?)
}
