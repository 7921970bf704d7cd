//! Adding up the reports between gaps that are seen to be idle.

use std::ops::Range;

use super::{Limits, Quantity, Reports, failure::Failure, offset};

/// What keeps work out of a gap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Separation {
    /// Something that the API guarantees, so that any work in it is another queue's or program's.
    Certain,
    /// Something that usually does. If the gap is not idle, its neighbours have run together.
    Likely,
    /// Nothing, so that even an idle gap proves nothing.
    None,
}

/// A time in which the device is meant to be idle, in nanoseconds on the clock of its timestamps.
#[derive(Clone, Copy, Debug)]
pub struct Gap {
    /// When earlier work had finished.
    pub begin: u64,
    /// When later work could start.
    pub end: u64,
    /// What keeps work out.
    pub separation: Separation,
}

/// The gaps of one submission.
#[derive(Clone, Debug, Default)]
pub struct Timeline {
    /// Those of its samples, in the order in which they ran.
    pub gaps: Vec<Gap>,
    /// Those of its two [markers](super::MARKERS).
    pub markers: [Vec<Gap>; 2],
}

/// The work from one idle gap to the next.
#[derive(Clone, Debug)]
struct Interval {
    /// The position of the gap that ends it.
    end: usize,
    duration: u64,
    /// By raw counter. That of a rate is its product with the time.
    amounts: Vec<Result<f64, Failure>>,
}

/// What ran between the gaps of one submission.
#[derive(Clone, Debug)]
pub struct Attribution {
    /// By the position of the gap that begins it.
    intervals: Vec<Result<Interval, Failure>>,
    /// How far from a gap's ends its reports had to lie.
    pub(super) margin: u64,
}

/// The reports of a gap, if it is idle.
type IdleReports = Result<Range<usize>, Failure>;

/// Reports, on the clock of the timestamps.
struct Aligned<'a> {
    reports: &'a Reports,
    quantities: &'a [Quantity],
    limits: &'a Limits,
    offset: i128,
    margin: i128,
}

impl Attribution {
    /// `reports` has a column for each of the `quantities`.
    pub fn new(
        reports: &Reports,
        timeline: &Timeline,
        quantities: &[Quantity],
        limits: &Limits,
    ) -> Self {
        let gaps = &timeline.gaps;
        let Some(offset) = offset::find(reports, &timeline.markers, limits) else {
            let is_early = |gap: &Gap| reports.ends.last().is_some_and(|&last| gap.end <= last);
            let failure = match timeline.markers[0].iter().all(is_early) {
                true => Failure::UncertainOffset,
                false => Failure::NotCovered,
            };
            return Self { intervals: vec![Err(failure); gaps.len()], margin: limits.skew };
        };
        let margin = i128::from(limits.skew) + offset.uncertainty;
        let aligned = Aligned { reports, quantities, limits, offset: offset.nanoseconds, margin };
        let idle: Vec<_> = gaps.iter().map(|gap| aligned.idle_reports(gap)).collect();
        let interval = |start: usize| {
            let before = idle[start].clone()?;
            // Work on both sides of a gap that does not separate still counts for a parent.
            let separates = |&end: &usize| !matches!(idle[end], Err(Failure::Inseparable));
            let end = (start + 1..gaps.len()).find(separates).ok_or(Failure::Inseparable)?;
            let amounts =
                aligned.amounts([(&gaps[start], before), (&gaps[end], idle[end].clone()?)])?;
            Ok(Interval { end, duration: gaps[end].begin.saturating_sub(gaps[start].end), amounts })
        };
        Self { intervals: (0..gaps.len()).map(interval).collect(), margin: margin as u64 }
    }

    /// Takes over what an earlier run of the same commands has measured.
    pub(super) fn complete_with(&mut self, earlier: &Self) {
        if earlier.intervals.len() != self.intervals.len() {
            return;
        }
        for (own, other) in self.intervals.iter_mut().zip(&earlier.intervals) {
            let known = |one: &Interval| one.amounts.iter().filter(|amount| amount.is_ok()).count();
            // An interval stays whole, so that its ratios and rates are of one run.
            let rank = |one: &Interval| (std::cmp::Reverse(one.end), known(one));
            if other.as_ref().ok().map(rank) >= own.as_ref().ok().map(rank) && other.is_ok() {
                own.clone_from(other);
            }
        }
    }

    /// The duration and the amounts of the work from one gap to a later one, without the gaps between.
    pub(super) fn between(
        &self,
        Range { mut start, end }: Range<usize>,
        counters: usize,
    ) -> Result<(u64, Vec<Result<f64, Failure>>), Failure> {
        let (mut duration, mut totals) = (0, vec![Ok(0.0); counters]);
        while start < end {
            let interval =
                self.intervals.get(start).ok_or(Failure::Lost)?.as_ref().map_err(|&why| why)?;
            if interval.end > end {
                return Err(Failure::Inseparable);
            }
            for (total, &amount) in totals.iter_mut().zip(&interval.amounts) {
                *total = total.and_then(|total| Ok(total + amount?));
            }
            (start, duration) = (interval.end, duration + interval.duration);
        }
        Ok((duration, totals))
    }
}

impl Aligned<'_> {
    fn time(&self, timestamp: u64) -> i128 {
        i128::from(timestamp) + self.offset
    }

    fn idle_reports(&self, gap: &Gap) -> IdleReports {
        let reports = self.reports;
        let time = self.time(gap.begin) + self.margin..self.time(gap.end) - self.margin;
        let inner = reports.within(time.clone());
        let activity = &reports.activity[inner.clone()];
        let is_short = time.end - time.start < 2 * i128::from(reports.period);
        Err(match gap.separation {
            Separation::None => Failure::Inseparable,
            _ if !reports.cover(&time) => Failure::NotCovered,
            _ if inner.is_empty() && is_short => Failure::GapTooShort,
            _ if inner.is_empty() || inner.clone().any(|one| reports.follows_loss(one)) => {
                Failure::Lost
            }
            _ if activity.iter().any(|one| one.context_switch) => Failure::ContextSwitch,
            _ if activity.iter().all(|one| !one.shaders) => return Ok(inner),
            Separation::Certain => Failure::OtherWork,
            Separation::Likely => Failure::Inseparable,
        })
    }

    fn has_context_switch(&self, window: Range<usize>) -> bool {
        let activity = &self.reports.activity[window];
        let is_long = |run: &[_], least| run.len() as u64 * self.reports.period >= least;
        let may_hide_one = |least| {
            let mut runs = activity.chunk_by(|a, b| a.shaders == b.shaders);
            activity.iter().any(|one| one.shaders)
                && runs.any(|run| !run[0].shaders && is_long(run, least))
        };
        activity.iter().any(|one| one.context_switch)
            || self.limits.unseen_switch_time.is_some_and(may_hide_one)
    }

    /// What each raw counter counted between two gaps, each of which comes with its idle reports.
    fn amounts(
        &self,
        [(before, leading), (after, trailing)]: [(&Gap, Range<usize>); 2],
    ) -> Result<Vec<Result<f64, Failure>>, Failure> {
        let (reports, period) = (self.reports, self.reports.period as f64);
        let window = leading.end..trailing.start;
        if window.is_empty() || window.clone().any(|one| reports.follows_loss(one)) {
            return Err(Failure::Lost);
        }
        if self.has_context_switch(window.clone()) {
            return Err(Failure::ContextSwitch);
        }
        // How many periods of the window's reports lie in each gap.
        let overhang = [
            self.time(before.end) - reports.start(window.start),
            reports.end(window.end - 1) - self.time(after.begin),
        ]
        .map(|time| time as f64 / period);
        let sum = |values: &[f64], range: &Range<usize>| values[range.clone()].iter().sum::<f64>();
        let idle =
            |values: &[f64]| [&leading, &trailing].map(|gap| sum(values, gap) / gap.len() as f64);
        let columns = || self.quantities.iter().zip(&reports.values);
        let has_transfers =
            reports.activity[leading.start..trailing.end].iter().any(|one| one.transfers)
                || columns().any(|(quantity, values)| {
                    quantity
                        .idle_limit
                        .is_some_and(|limit| idle(values).iter().any(|&one| one > limit * period))
                });
        let amount = |(quantity, values): (&Quantity, &Vec<f64>)| {
            let [lead, trail] = idle(values);
            let amount = sum(values, &window) - lead * overhang[0] - trail * overhang[1];
            match quantity.idle_limit {
                _ if !amount.is_finite() => Err(Failure::Unknown),
                None if lead != 0.0 || trail != 0.0 => Err(Failure::CountedInGap),
                Some(_) if has_transfers => Err(Failure::OtherTransfers),
                _ => Ok(amount.max(0.0) * if quantity.is_rate { period } else { 1.0 }),
            }
        };
        Ok(columns().map(amount).collect())
    }
}
