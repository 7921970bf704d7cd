//! What to compare, and how much may rise.

use crate::OptionError;

/// What [`diff`](crate::diff()) compares, and when a rise fails. By default nothing fails.
///
/// ```
/// use gpa_report::DiffOptions;
///
/// // Exact counters may rise by 2%; time by 10%, or by up to 5 µs however much that is.
/// let options = DiffOptions::new()
///     .fail_above(2.0)
///     .fail_above_for("GPUTime", 10.0)
///     .floor_for("GPUTime", 5000.0);
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
#[must_use]
pub struct DiffOptions {
    pub(super) counters: Vec<String>,
    pub(super) percents: Figures,
    pub(super) floors: Figures,
    pub(super) top: Option<usize>,
}

/// A figure for counters in general, and figures for those that a name, group or pattern selects.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Figures {
    pub(super) general: Option<f64>,
    pub(super) named: Vec<(String, f64)>,
}

impl DiffOptions {
    /// Compares every counter that both captures have, and gates none.
    pub fn new() -> Self {
        Self::default()
    }

    /// Compares only these counters: names, groups or `*` patterns, in any letter case.
    pub fn counters<S: Into<String>>(mut self, list: impl IntoIterator<Item = S>) -> Self {
        self.counters = list.into_iter().map(Into::into).collect();
        self
    }

    /// Fails a rise of more than `percent` in the counters given to [`counters`](Self::counters),
    /// or else in the exact ones and, on the same driver, in those of the group `ShaderWork`.
    pub fn fail_above(mut self, percent: f64) -> Self {
        self.percents.general = Some(percent);
        self
    }

    /// Fails a rise of more than `percent` in this counter, group or pattern, exact or not.
    pub fn fail_above_for(mut self, counter: impl Into<String>, percent: f64) -> Self {
        self.percents.named.push((counter.into(), percent));
        self
    }

    /// Lets a rise of at most `amount`, in the counter's own unit, pass whatever its percentage.
    pub fn floor(mut self, amount: f64) -> Self {
        self.floors.general = Some(amount);
        self
    }

    /// [`floor`](Self::floor) for one counter, group or pattern.
    pub fn floor_for(mut self, counter: impl Into<String>, amount: f64) -> Self {
        self.floors.named.push((counter.into(), amount));
        self
    }

    /// Lists at most `count` samples, those that fail before others. The verdict covers all.
    pub fn top(mut self, count: usize) -> Self {
        self.top = Some(count);
        self
    }

    pub(super) fn is_gating(&self) -> bool {
        self.percents.general.is_some() || !self.percents.named.is_empty()
    }

    pub(super) fn check_figures(&self) -> Result<(), OptionError> {
        let mut figures = [&self.percents, &self.floors]
            .into_iter()
            .flat_map(|figures| figures.named.iter().map(|named| named.1).chain(figures.general));
        match figures.find(|figure| !(0.0..f64::INFINITY).contains(figure)) {
            Some(bad) => Err(OptionError::BadThreshold(bad)),
            None => Ok(()),
        }
    }
}
