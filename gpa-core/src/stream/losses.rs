//! Counting the reports that a device dropped. Drivers say that it happened, not how often.

use std::time::Instant;

use super::StreamSettings;

pub(super) struct Losses {
    granted: StreamSettings,
    opened: Instant,
    last_time: Option<u64>,
    /// After an overflow whose gap has not been seen yet: how many reports were counted for it.
    counted_ahead: Option<u64>,
}

impl Losses {
    pub(super) fn new(granted: StreamSettings) -> Self {
        Self { granted, opened: Instant::now(), last_time: None, counted_ahead: None }
    }

    /// How many more reports are known to be lost after this read. A gap without an overflow is
    /// no loss: a sleeping GPU does not report.
    pub(super) fn count(&mut self, times: &[u64], overflowed: bool) -> u64 {
        let period = self.granted.period.as_nanos().max(1);
        let mut lost = 0;
        if overflowed {
            // Before the first report there is no gap to measure, only the CPU's clock.
            let due = self.last_time.map_or(self.opened.elapsed().as_nanos() / period, |_| 0);
            lost = (due as u64).saturating_sub(self.granted.capacity).max(1);
            self.counted_ahead = Some(lost);
        }
        if let Some(counted) = self.counted_ahead {
            let before = self.last_time.iter().chain(times);
            let after = times.iter().skip(usize::from(self.last_time.is_none()));
            let periods = before.zip(after).map(|(before, after)| {
                ((u128::from(after.saturating_sub(*before)) + period / 2) / period) as u64
            });
            let absent: u64 = periods.map(|periods| periods.saturating_sub(1)).sum();
            if absent > 0 {
                lost += absent.saturating_sub(counted);
                self.counted_ahead = None;
            }
        }
        self.last_time = times.last().copied().or(self.last_time);
        lost
    }
}
