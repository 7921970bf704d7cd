//! Places samples on a time axis, for the trace and the page.

use std::{cmp::Reverse, collections::BinaryHeap};

use gpa_core::{Column, Results};

use crate::{
    numbers::finite,
    text::{counted, is_nanoseconds},
    tree::Tree,
};

/// The length of a sample, in nanoseconds, when nothing was timed.
const UNTIMED_LENGTH: u64 = 1000;

/// A stretch of nanoseconds, and a lane in which no two stretches overlap.
#[derive(Clone, Copy, Default)]
pub(crate) struct Span {
    pub(crate) start: u64,
    pub(crate) length: u64,
    pub(crate) lane: u32,
}

impl Span {
    pub(crate) fn end(self) -> u64 {
        self.start.saturating_add(self.length)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Basis {
    /// Samples lie where timestamps put them, and may overlap.
    Measured,
    /// Samples follow each other, each as long as this counter says.
    EndToEnd(&'static str),
    /// Samples follow each other, all equally long.
    Untimed,
}

pub(crate) struct Timeline {
    pub(crate) basis: Basis,
    /// Per row. A row whose time is missing has none.
    pub(crate) spans: Vec<Option<Span>>,
    /// Per frame of the tree.
    pub(crate) frames: Vec<Span>,
}

impl Timeline {
    pub(crate) fn new(results: &Results, tree: &Tree) -> Self {
        let timed = |name: &'static str| {
            let has_time =
                |column: &&Column| (0..column.len()).any(|row| time(column, row).is_some());
            times(results, name).filter(has_time).map(|column| (name, column))
        };
        let length = timed("GPUTime").or_else(|| timed("ExecutionDuration"));
        let measured = measure(results);
        let (basis, spans) = match length {
            _ if measured.iter().any(Option::is_some) => (Basis::Measured, measured),
            Some((name, column)) => (Basis::EndToEnd(name), lay_end_to_end(tree, Some(column))),
            None => (Basis::Untimed, lay_end_to_end(tree, None)),
        };
        let mut timeline = Self { basis, spans, frames: Vec::new() };
        timeline.separate_frames(tree);
        if basis == Basis::Measured {
            timeline.separate_lanes(tree);
        }
        timeline
    }

    /// How to read the positions.
    pub(crate) fn explanation(&self) -> String {
        let mut text = match self.basis {
            Basis::Measured => "measured start and end times".into(),
            Basis::EndToEnd(counter) => {
                format!("samples laid end to end by {counter}; start times were not measured")
            }
            Basis::Untimed => {
                "samples in execution order, all equally long; nothing was timed".into()
            }
        };
        let unplaced = self.spans.iter().filter(|span| span.is_none()).count();
        if unplaced > 0 {
            text += &format!("; {} without a time left out", counted(unplaced, "sample"));
        }
        text
    }

    /// Each frame may count from its own zero; one that would overlap the last is moved behind it.
    fn separate_frames(&mut self, tree: &Tree) {
        let mut free = 0_u64;
        for frame in &tree.frames {
            let rows = tree.walk(&frame.roots, |_| ());
            let first =
                rows.iter().filter_map(|&row| Some(self.spans[row]?.start)).min().unwrap_or(free);
            let start = first.max(free);
            for &row in &rows {
                if let Some(span) = &mut self.spans[row] {
                    span.start = span.start.saturating_add(start - first);
                    free = free.max(span.end());
                }
            }
            self.frames.push(Span { start, length: free.saturating_sub(start), lane: 0 });
        }
    }

    /// Gives each depth as many lanes as its overlapping samples need.
    fn separate_lanes(&mut self, tree: &Tree) {
        let spans = self.spans.iter_mut().zip(&tree.depths);
        let mut spans: Vec<_> =
            spans.filter_map(|(span, &depth)| Some((depth, span.as_mut()?))).collect();
        spans.sort_by_key(|(depth, span)| (*depth, span.start));
        let mut lanes = 0;
        for level in spans.chunk_by_mut(|a, b| a.0 == b.0) {
            let (mut busy, mut idle) = (BinaryHeap::new(), BinaryHeap::new());
            for (_, span) in level {
                while let Some(&Reverse((end, lane))) = busy.peek()
                    && end <= span.start
                {
                    busy.pop();
                    idle.push(Reverse(lane));
                }
                span.lane = idle.pop().map_or(lanes, |Reverse(lane)| lane);
                lanes = lanes.max(span.lane + 1);
                busy.push(Reverse((span.end(), span.lane)));
            }
        }
    }
}

/// A counter keeps its name, but not its unit, when a user redefines it.
pub(crate) fn times<'a>(results: &'a Results, name: &str) -> Option<&'a Column> {
    let at = results.counter_index(name)?;
    is_nanoseconds(&results.counters()[at]).then(|| &results.columns()[at])
}

fn time(column: &Column, row: usize) -> Option<u64> {
    finite(column, row).map(|nanoseconds| nanoseconds.round() as u64)
}

fn measure(results: &Results) -> Vec<Option<Span>> {
    let [starts, ends, durations] =
        ["ExecutionStart", "ExecutionEnd", "ExecutionDuration"].map(|name| times(results, name));
    let span = |row| {
        let start = time(starts?, row)?;
        let to_end = ends.and_then(|ends| time(ends, row)?.checked_sub(start));
        Some(Span { start, length: to_end.or_else(|| time(durations?, row))?, lane: 0 })
    };
    (0..results.len()).map(span).collect()
}

/// A parent is stretched over its children where they outlast it, as medians of repeats can.
fn lay_end_to_end(tree: &Tree, lengths: Option<&Column>) -> Vec<Option<Span>> {
    let mut spans: Vec<_> =
        tree.depths.iter().map(|&lane| Span { lane, ..Span::default() }).collect();
    let mut is_timed = vec![false; spans.len()];
    for row in (0..spans.len()).rev() {
        let own = lengths.map_or(Some(UNTIMED_LENGTH), |column| time(column, row));
        is_timed[row] = own.is_some() || tree.children(row).iter().any(|&child| is_timed[child]);
        let inside = tree.children(row).iter().map(|&child| spans[child].length);
        spans[row].length = inside.fold(0, u64::saturating_add).max(own.unwrap_or(0));
    }
    let line_up = |spans: &mut [Span], siblings: &[usize], mut start| {
        for &row in siblings {
            spans[row].start = start;
            start = spans[row].end();
        }
    };
    for frame in &tree.frames {
        line_up(&mut spans, &frame.roots, 0);
    }
    for row in 0..spans.len() {
        let start = spans[row].start;
        line_up(&mut spans, tree.children(row), start);
    }
    spans.into_iter().zip(is_timed).map(|(span, is_timed)| is_timed.then_some(span)).collect()
}
