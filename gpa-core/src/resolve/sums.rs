//! Adding counts up, which is most of resolving. What does not depend on the counter is worked
//! out once for all of a pass's.

use std::ops::Range;

use super::layout::{Layout, RowChain};
use crate::recording::log::NONE;

/// The rows that a range's segments belong to.
enum Owners {
    /// One each, from this row on.
    Consecutive(usize),
    Scattered(Vec<u32>),
}

/// How the segments of a layout add up to its rows.
pub(super) struct Sums {
    rows: usize,
    /// By segment range.
    owners: Vec<Owners>,
    /// Runs of siblings whose total counts in their parent, the last rows first.
    carried: Vec<(usize, Range<usize>)>,
}

impl Sums {
    /// `None` unless each segment counts in its own row alone, as timestamps usually do, or each
    /// counts in all of its ancestors, as with one query open at a time.
    pub(super) fn new(layout: &Layout<'_>) -> Option<Self> {
        let links = layout.rows.links();
        let (mut own_row_only, mut all_ancestors) = (true, true);
        let mut owners = Vec::with_capacity(layout.ranges.len());
        for range in &layout.ranges {
            let execution = &layout.executions[range.execution];
            let row_chains = || {
                range.segments.iter().map(|s| execution.row_chain(s.record, s.measuring_ancestor))
            };
            // A row that measured the work itself takes nothing from a hidden record.
            let owner = |row_chain: RowChain| {
                if row_chain.row == row_chain.measuring_ancestor { NONE } else { row_chain.row }
            };
            let first = row_chains().next().map_or(0, owner);
            let mut consecutive = true;
            for (index, row_chain) in (0..).zip(row_chains()) {
                let Some(row) = links.get(owner(row_chain) as usize) else {
                    consecutive = false;
                    continue;
                };
                consecutive &= row_chain.row == first.wrapping_add(index);
                own_row_only &= row_chain.measuring_ancestor == row.parent;
                all_ancestors &= row_chain.measuring_ancestor == NONE;
            }
            owners.push(match consecutive {
                true => Owners::Consecutive(first as usize),
                false => Owners::Scattered(row_chains().map(owner).collect()),
            });
        }
        let mut carried = Vec::new();
        if !own_row_only {
            let mut end = links.len();
            for siblings in links.chunk_by(|a, b| a.parent == b.parent).rev() {
                let (parent, rows) = (siblings[0].parent, end - siblings.len()..end);
                end = rows.start;
                carried.extend((parent != NONE).then_some((parent as usize, rows)));
            }
        }
        (own_row_only || all_ancestors).then_some(Self { rows: links.len(), owners, carried })
    }

    /// Each row's total, given each range's counts.
    pub(super) fn add<'a>(&self, ranges: impl Iterator<Item = &'a [u64]>) -> Vec<u64> {
        let mut sums: Vec<u64> = Vec::with_capacity(self.rows);
        for (owners, counts) in self.owners.iter().zip(ranges) {
            match owners {
                // Rows that nothing has reached yet need no adding.
                &Owners::Consecutive(first) if first >= sums.len() => {
                    sums.resize(first, 0);
                    sums.extend_from_slice(counts);
                }
                &Owners::Consecutive(first) => {
                    sums.resize(sums.len().max(first + counts.len()), 0);
                    let pairs = sums[first..].iter_mut().zip(counts);
                    pairs.for_each(|(sum, &count)| *sum = sum.saturating_add(count));
                }
                Owners::Scattered(rows) => {
                    sums.resize(self.rows, 0);
                    for (&row, &count) in rows.iter().zip(counts) {
                        if let Some(sum) = sums.get_mut(row as usize) {
                            *sum = sum.saturating_add(count);
                        }
                    }
                }
            }
        }
        sums.resize(self.rows, 0);
        for (parent, children) in &self.carried {
            let children = sums[children.clone()].iter();
            sums[*parent] = children.fold(sums[*parent], |sum, &child| sum.saturating_add(child));
        }
        sums
    }
}
