//! What a sampler reported, and finding the reports of a stretch of time.

use std::ops::Range;

/// What the device did during one report, as far as the checks need it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Activity {
    /// A shader ran.
    pub shaders: bool,
    /// The device switched from one program's context to another's.
    pub context_switch: bool,
    /// An engine that serves transfer queues was at work.
    pub transfers: bool,
}

/// The reports from a sampler's start to its stop. Each covers one period.
#[derive(Clone, Debug, Default)]
pub struct Reports {
    /// In nanoseconds, as all times here are.
    pub period: u64,
    /// When each ends, in rising order.
    pub ends: Vec<u64>,
    /// One for each.
    pub activity: Vec<Activity>,
    /// For each raw counter, a number for each. One that is not finite is unknown.
    pub values: Vec<Vec<f64>>,
}

impl Reports {
    pub(super) fn end(&self, report: usize) -> i128 {
        self.ends[report].into()
    }

    pub(super) fn start(&self, report: usize) -> i128 {
        self.end(report) - i128::from(self.period)
    }

    /// Whether reports are lacking just before this one.
    pub(super) fn follows_loss(&self, report: usize) -> bool {
        report > 0 && self.start(report) - self.end(report - 1) > i128::from(self.period / 2)
    }

    /// The reports that lie wholly in a stretch of time.
    pub(super) fn within(&self, time: Range<i128>) -> Range<usize> {
        let first = self
            .ends
            .partition_point(|&end| i128::from(end) - i128::from(self.period) < time.start);
        first..self.ends.partition_point(|&end| i128::from(end) <= time.end).max(first)
    }

    pub(super) fn cover(&self, time: &Range<i128>) -> bool {
        let last = self.ends.len().checked_sub(1);
        last.is_some_and(|last| self.start(0) <= time.start && time.end <= self.end(last))
    }
}
