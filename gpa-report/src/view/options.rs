//! Which rows and columns a report shows.

use gpa_core::Results;

use crate::{
    OptionError,
    select::{select, unknown_counter},
};

/// What rows are summed by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum GroupBy {
    /// The `pipeline` attribute.
    Pipeline,
    /// The enclosing render pass.
    RenderPass,
    /// The nearest label that the program gave: the sample's own, or an enclosing one.
    Label,
    /// The frame.
    Frame,
}

/// Which rows and columns a table, CSV or JSON report shows. By default: all, in execution order.
///
/// ```
/// use gpa_report::TableOptions;
///
/// let options = TableOptions::new().counters(["GPUTime", "*Invocations"]).filter("shadow").top(10);
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
#[must_use]
pub struct TableOptions {
    pub(super) counters: Vec<String>,
    pub(super) sort: Option<String>,
    pub(super) ascending: bool,
    pub(super) top: Option<usize>,
    pub(super) filters: Vec<String>,
    pub(super) group_by: Option<GroupBy>,
}

impl TableOptions {
    /// Every row and column, in execution order.
    pub fn new() -> Self {
        Self::default()
    }

    /// Shows only these counters: names, groups or `*` patterns, in any letter case.
    pub fn counters<S: Into<String>>(mut self, list: impl IntoIterator<Item = S>) -> Self {
        self.counters = list.into_iter().map(Into::into).collect();
        self
    }

    /// Ranks by this counter, largest first.
    pub fn sort(mut self, counter: impl Into<String>) -> Self {
        self.sort = Some(counter.into());
        self
    }

    /// Puts the smallest first.
    pub fn ascending(mut self, ascending: bool) -> Self {
        self.ascending = ascending;
        self
    }

    /// Shows the costliest `count` draws, dispatches and transfers, or groups.
    ///
    /// Without [`sort`](Self::sort), cost is `IsolatedTime` or else `GPUTime`; on a CPU device it
    /// is a count.
    pub fn top(mut self, count: usize) -> Self {
        self.top = Some(count);
        self
    }

    /// Keeps the samples whose label or attributes hold this text, in any letter case, and those
    /// inside them. `KEY=TEXT` looks only at `label`, `kind` or one attribute. Several filters
    /// must all hold.
    pub fn filter(mut self, text: impl Into<String>) -> Self {
        self.filters.push(text.into());
        self
    }

    /// Shows sums over groups of samples.
    pub fn group_by(mut self, key: GroupBy) -> Self {
        self.group_by = Some(key);
        self
    }

    /// Whether these options fit `results`. The writers check this too, before their first byte.
    pub fn check(&self, results: &Results) -> Result<(), OptionError> {
        self.columns(results).and(self.sort_column(results)).map(drop)
    }

    pub(super) fn columns(&self, results: &Results) -> Result<Vec<usize>, OptionError> {
        select(results.counters(), &self.counters)
    }

    pub(super) fn sort_column(&self, results: &Results) -> Result<Option<usize>, OptionError> {
        let Some(name) = &self.sort else { return Ok(None) };
        let counters = results.counters();
        let at = results.counter_index(name).ok_or_else(|| unknown_counter(name, counters))?;
        if self.group_by.is_some() && !counters[at].additive {
            return Err(OptionError::NotAdditive(counters[at].name.clone()));
        }
        Ok(Some(at))
    }
}
