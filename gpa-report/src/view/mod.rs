//! Applies [`TableOptions`] to results, for the table, CSV and JSON alike.

mod cost;
mod filter;
mod group;
mod isolation;
mod options;

use std::cmp::Ordering;

use gpa_core::{Results, Row, Value};
use gpa_counters::standard::GPU_TIME;

use self::{cost::cost_counter, isolation::Isolation};
pub(crate) use self::{
    group::{Group, assign as assign_groups},
    isolation::{Remark, is_isolated_time},
};
pub use options::{GroupBy, TableOptions};

use crate::{
    OptionError,
    numbers::{order, share, total},
    text::is_nanoseconds,
    tree::Tree,
};

pub(crate) struct View<'a> {
    pub(crate) results: &'a Results,
    pub(crate) tree: Tree,
    /// The positions of the counters to show.
    pub(crate) columns: Vec<usize>,
    /// The counter that ranks rows, and of which shares are taken.
    pub(crate) cost: Option<usize>,
    /// Per row, whether the filters keep it.
    pub(crate) kept: Vec<bool>,
    /// The cost of all frames together.
    whole_cost: Option<Value>,
    options: &'a TableOptions,
}

impl<'a> View<'a> {
    pub(crate) fn new(
        results: &'a Results,
        options: &'a TableOptions,
    ) -> Result<Self, OptionError> {
        let tree = Tree::new(results);
        let columns = options.columns(results)?;
        let cost = options.sort_column(results)?.or_else(|| {
            let usable = |&at: &usize| match (options.group_by, &results.counters()[at]) {
                (None, _) => true,
                // A render pass also loads, clears and stores, which none of its commands shows.
                (Some(GroupBy::RenderPass | GroupBy::Frame), counter)
                    if is_isolated_time(counter) =>
                {
                    results.counter_index(GPU_TIME).is_none_or(|time| !columns.contains(&time))
                }
                (_, counter) => counter.additive,
            };
            let shown: Vec<_> = columns.iter().copied().filter(usable).collect();
            cost_counter(results, &tree, &shown)
        });
        let whole_cost = cost.and_then(|cost| total(results, cost, tree.roots()));
        let kept = filter::kept_rows(results, &options.filters);
        Ok(Self { results, tree, columns, cost, kept, whole_cost, options })
    }

    pub(crate) fn is_top(&self) -> bool {
        self.options.top.is_some()
    }

    pub(crate) fn is_grouped(&self) -> bool {
        self.options.group_by.is_some()
    }

    /// Warnings about particular rows.
    pub(crate) fn remarks(&self) -> Vec<Remark> {
        let is_ranking = self.is_top()
            && !self.is_grouped()
            && self.cost.is_some_and(|cost| is_isolated_time(&self.results.counters()[cost]));
        let isolation = Isolation::new(self.results, &self.tree);
        isolation.map(|it| it.remarks(is_ranking, |row| self.kept[row])).unwrap_or_default()
    }

    pub(crate) fn is_ascending(&self) -> bool {
        self.options.ascending
    }

    pub(crate) fn has_chosen_columns(&self) -> bool {
        !self.options.counters.is_empty()
    }

    /// How two rows compare in the order asked for, if one was.
    fn ranking(&self) -> Option<impl Fn(&usize, &usize) -> Ordering> {
        let ranked = self.options.sort.is_some() || self.is_top() || self.options.ascending;
        let column = &self.results.columns()[self.cost.filter(|_| ranked)?];
        let ascending = self.options.ascending;
        Some(move |&a: &usize, &b: &usize| {
            order(column.get(a).as_ref(), column.get(b).as_ref(), ascending)
        })
    }

    /// Puts rows in the order asked for, if one was.
    pub(crate) fn arrange(&self, rows: &mut [usize]) {
        self.ranking().inspect(|ranking| rows.sort_by(ranking));
    }

    /// The rows as a flat list, and how many there were before `top` cut it.
    pub(crate) fn rows(&self) -> (Vec<Row<'a>>, usize) {
        let mut rows: Vec<_> = (0..self.results.len()).filter(|&row| self.kept[row]).collect();
        if self.is_top() {
            let is_item = self.tree.work_items(self.results);
            rows.retain(|&row| is_item[row]);
        }
        let (count, top) = (rows.len(), self.options.top.unwrap_or(usize::MAX));
        // Only the rows that are shown need sorting. Of equals, the earlier comes first.
        if let Some(ranking) = self.ranking().filter(|_| top < count) {
            rows.select_nth_unstable_by(top, |a, b| ranking(a, b).then(a.cmp(b)));
            rows[..top].sort_unstable();
        }
        rows.truncate(top);
        self.arrange(&mut rows);
        (rows.iter().filter_map(|&row| self.results.row(row)).collect(), count)
    }

    /// The groups, if any were asked for, costliest first, and how many there were before the cut.
    pub(crate) fn groups(&self) -> Option<(Vec<Group>, usize)> {
        let groups = group::groups(self.results, self.options.group_by?, &self.kept);
        let mut ranked: Vec<_> = groups.into_iter().map(|g| (self.group_cost(&g), g)).collect();
        ranked.sort_by(|a, b| order(a.0.as_ref(), b.0.as_ref(), self.options.ascending));
        let count = ranked.len();
        let shown = ranked.into_iter().take(self.options.top.unwrap_or(usize::MAX));
        Some((shown.map(|(_, group)| group).collect(), count))
    }

    /// The shown counters that add up, which are all that a group has.
    pub(crate) fn additive_columns(&self) -> Vec<usize> {
        self.columns.iter().copied().filter(|&at| self.results.counters()[at].additive).collect()
    }

    /// A group's share of the cost of all frames, from 0 to 1.
    pub(crate) fn group_share(&self, group: &Group) -> Option<f64> {
        share(self.group_cost(group).as_ref(), self.whole_cost.as_ref())
    }

    fn group_cost(&self, group: &Group) -> Option<Value> {
        total(self.results, self.cost?, group.rows.iter().copied())
    }
}

/// What a reader of these numbers should know.
pub(crate) fn warnings(results: &Results) -> Vec<&str> {
    let timed = results.counters().iter().any(is_nanoseconds);
    let timing = results.device.timing_warning().filter(|_| timed);
    let own = results.warnings.iter().map(String::as_str);
    timing.into_iter().chain(own.filter(|&warning| Some(warning) != timing)).collect()
}
