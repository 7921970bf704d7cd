//! Finding how far the clock of the reports is ahead of that of the timestamps.

use std::ops::Range;

use super::{Gap, Limits, Reports};

/// The lengths of the gaps of the marker before a submission and of the one after, as multiples of
/// an ordinary gap. A burst lies between each two. No shift makes one pattern look like the other,
/// also where its outer gap and a sample's together are two long.
pub const MARKERS: [[u32; 4]; 2] = [[1, 3, 5, 1], [1, 5, 3, 1]];

#[derive(Clone, Copy, Debug)]
pub(super) struct Offset {
    pub(super) nanoseconds: i128,
    /// How far the true one may be from it.
    pub(super) uncertainty: i128,
}

/// The offset at which both markers show in the reports, if there is just one. Otherwise one marker is
/// enough to confirm a sampler's claim that the two clocks are the same.
pub(super) fn find(reports: &Reports, markers: &[Vec<Gap>; 2], limits: &Limits) -> Option<Offset> {
    let (bursts, skew) = (bursts(reports), limits.skew.into());
    let [first, last] = markers.each_ref().map(|gaps| matches(reports, &bursts, gaps, skew));
    let mut both = first.iter().flat_map(|one| {
        let next = last.partition_point(|other| other.end <= one.start);
        last[next..].iter().map_while(|other| overlap(one, other))
    });
    let only = both.next().filter(|_| both.next().is_none());
    let has_zero = |range: &Range<i128>| range.contains(&0);
    let is_confirmed =
        only.as_ref().map_or_else(|| first.iter().chain(&last).any(has_zero), has_zero);
    if limits.has_timestamp_clock && is_confirmed {
        return Some(Offset { nanoseconds: 0, uncertainty: 0 });
    }
    let range = only?;
    let nanoseconds = range.start.midpoint(range.end);
    Some(Offset { nanoseconds, uncertainty: (range.end - range.start + 1) / 2 })
}

fn overlap(a: &Range<i128>, b: &Range<i128>) -> Option<Range<i128>> {
    Some(a.start.max(b.start)..a.end.min(b.end)).filter(|both| !both.is_empty())
}

/// Each run of reports that are not idle, unless it is disturbed.
fn bursts(reports: &Reports) -> Vec<Option<Range<usize>>> {
    let is_disturbed =
        |&report: &usize| reports.activity[report].context_switch || reports.follows_loss(report);
    let active = (0..reports.ends.len())
        .filter(|report| reports.activity[*report].shaders || is_disturbed(report));
    let active: Vec<usize> = active.collect();
    let burst = |run: &[usize]| (!run.iter().any(is_disturbed)).then(|| run[0]..run[0] + run.len());
    active.chunk_by(|a, b| a + 1 == *b).map(burst).collect()
}

/// The offsets at which consecutive bursts lie between a marker's gaps, in rising order.
fn matches(
    reports: &Reports,
    bursts: &[Option<Range<usize>>],
    gaps: &[Gap],
    skew: i128,
) -> Vec<Range<i128>> {
    // Both the first and the last report of a burst overlap the time between two gaps.
    let possible = |burst: &Range<usize>, pair: &[Gap]| {
        let (from, to) = (i128::from(pair[0].end) - skew, i128::from(pair[1].begin) + skew);
        reports.start(burst.end - 1) - to..reports.end(burst.start) - from
    };
    let fits = |bursts: &[Option<Range<usize>>]| {
        let mut pairs = bursts.iter().zip(gaps.windows(2));
        pairs.try_fold(i128::MIN..i128::MAX, |all, (burst, pair)| {
            overlap(&all, &possible(burst.as_ref()?, pair))
        })
    };
    match gaps.len() {
        0 | 1 => Vec::new(),
        count => bursts.windows(count - 1).filter_map(fits).collect(),
    }
}
