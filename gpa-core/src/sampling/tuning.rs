//! Choosing the period, the length of gaps and the room for reports.

use std::time::Duration;

use super::{Attribution, Limits, MARKERS, Reports, Timeline, attribution::Separation};

/// How many reports the work itself may take before the period is doubled. Each takes the CPU
/// tens of microseconds.
const WORK_REPORTS: u64 = 12_000;
/// For the time from the sampler's start until the device begins, and for the barriers at a gap.
const START_TIME: u64 = 8_000_000;
const BARRIER_TIME: u64 = 10_000;
/// No device writes timestamps faster, so a broken clock cannot ask for millions.
const LEAST_TIMESTAMP_TIME: u64 = 20;

/// How a list's gaps are made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Spacing {
    /// The longest period that they suit.
    pub period: u64,
    /// How many timestamps fill one.
    pub timestamps: u32,
}

/// What one device's submissions have needed so far. Times are in nanoseconds.
#[derive(Debug)]
pub struct Tuning {
    limits: Limits,
    /// The time to allow a submission, apart from its gaps.
    work_time: u64,
    timestamp_time: u64,
    margin: u64,
}

impl Tuning {
    /// For a device of which nothing is known yet.
    pub fn new(limits: Limits) -> Self {
        let Limits { shortest_period, timestamp_time, skew, .. } = limits;
        Self { limits, work_time: WORK_REPORTS * shortest_period, timestamp_time, margin: skew }
    }

    /// Says how long the next submissions take without gaps, if that is known.
    pub fn expect(&mut self, time: Option<Duration>) {
        let allowed = |time: Duration| {
            u64::try_from(2 * time.as_nanos()).unwrap_or(u64::MAX).saturating_add(START_TIME)
        };
        self.work_time = time.map_or(Self::new(self.limits).work_time, allowed);
    }

    /// A gap that long holds a whole report, wherever the reports begin.
    fn gap_time(&self, period: u64) -> u64 {
        2 * (period + self.margin) + period / 16
    }

    /// For a new list.
    pub fn spacing(&self) -> Spacing {
        let Limits { shortest_period, longest_period, .. } = self.limits;
        let factor = self.work_time.div_ceil(WORK_REPORTS * shortest_period).next_power_of_two();
        let period = shortest_period.saturating_mul(factor).min(longest_period);
        Spacing {
            period,
            timestamps: self.gap_time(period).div_ceil(self.timestamp_time) as u32 + 1,
        }
    }

    /// The time that gaps may take, with those of the markers, also at low clocks.
    fn gaps_time(&self, period: u64, gaps: usize) -> u64 {
        let markers: u32 = MARKERS.as_flattened().iter().sum();
        (gaps as u64 + u64::from(markers)) * (self.gap_time(period) * 3 / 2 + BARRIER_TIME)
    }

    /// How many reports to make room for.
    pub fn capacity(&self, period: u64, gaps: usize) -> u64 {
        (self.work_time.saturating_add(self.gaps_time(period, gaps)) / period)
            .min(self.limits.most_reports)
    }

    /// Takes in what a submission has needed, whose gaps had at least this many timestamps.
    pub fn learn(
        &mut self,
        reports: &Reports,
        timeline: &Timeline,
        attribution: &Attribution,
        timestamps: u32,
    ) {
        if attribution.margin > self.margin {
            // The uncertainty of an offset differs from run to run.
            self.margin = (attribution.margin + reports.period / 2).min(self.limits.longest_period);
        }
        let filled = timeline.gaps.iter().filter(|gap| gap.separation != Separation::None);
        if let Some(shortest) = filled.map(|gap| gap.end.saturating_sub(gap.begin)).min() {
            let each = shortest / u64::from(timestamps.max(2) - 1);
            self.timestamp_time = self.timestamp_time.min(each).max(LEAST_TIMESTAMP_TIME);
        }
        let [first, last] = &timeline.markers;
        let Some((first, last)) = first.first().zip(last.last()) else { return };
        // The wait in the queue counts too, if the reports show it.
        let start = reports
            .ends
            .first()
            .filter(|&&start| start < first.begin && first.begin - start < 1 << 32);
        let taken = last.end.saturating_sub(*start.unwrap_or(&first.begin));
        let work = taken.saturating_sub(self.gaps_time(reports.period, timeline.gaps.len()));
        if reports.ends.is_empty() || work > self.work_time / 4 * 3 {
            self.work_time = self.work_time.max(work).saturating_mul(2).min(1 << 40);
        }
    }
}
