//! From the layer's reports to the status that a monitor is given.

use std::{
    collections::VecDeque,
    time::{Duration, Instant},
};

use super::{Monitor, process::Process};
use crate::Status;

const PERIOD: Duration = Duration::from_millis(100);
/// The frame rate is an average over about this long.
const RATE_SPAN: Duration = Duration::from_secs(1);

/// The recent frame counts of a process, each with when it was reported.
#[derive(Default)]
struct FrameRate(VecDeque<(Instant, u32)>);

impl FrameRate {
    fn add(&mut self, at: Instant, frames: u32) {
        if self.0.back().is_none_or(|last| last.1 != frames) {
            self.0.push_back((at, frames));
        }
        while self.0.get(1).is_some_and(|second| at - second.0 >= RATE_SPAN) {
            self.0.pop_front();
        }
    }

    /// It falls towards 0 once reports have stopped.
    fn per_second(&self, now: Instant) -> Option<f64> {
        let (first, last) = self.0.front().zip(self.0.back())?;
        let span = (last.0 - first.0) + (now - last.0).saturating_sub(RATE_SPAN);
        (!span.is_zero()).then(|| f64::from(last.1.saturating_sub(first.1)) / span.as_secs_f64())
    }
}

/// Dropping it withdraws the status.
pub(super) struct Progress<'a> {
    monitor: &'a dyn Monitor,
    /// When a status was last given, unless it has been withdrawn.
    shown: Option<Instant>,
    /// The number of the process that `rate` is of.
    process: Option<usize>,
    rate: FrameRate,
}

impl<'a> Progress<'a> {
    pub(super) fn new(monitor: &'a dyn Monitor) -> Self {
        Self { monitor, shown: None, process: None, rate: FrameRate::default() }
    }

    pub(super) fn show(&mut self, process: Option<&Process>) {
        let Some(process) = process else {
            self.shown.take().inspect(|_| self.monitor.status(None));
            return;
        };
        if self.process != process.number || process.replay.is_some() {
            (self.process, self.rate) = (process.number, FrameRate::default());
        }
        process.last_progress.inspect(|&at| self.rate.add(at, process.frames));
        let now = Instant::now();
        if self.shown.is_none_or(|at| now - at >= PERIOD) {
            self.shown = Some(now);
            self.monitor.status(Some(match process.replay {
                Some(replay) => Status::Replaying(replay),
                None => Status::Waiting { frame: process.frames, rate: self.rate.per_second(now) },
            }));
        }
    }
}

impl Drop for Progress<'_> {
    fn drop(&mut self) {
        self.show(None);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rate_is_of_the_last_second_and_keeps_only_that() {
        let (start, mut rate) = (Instant::now(), FrameRate::default());
        let at = |quarter: u32| start + quarter * Duration::from_millis(250);
        rate.add(at(0), 0);
        assert_eq!(rate.per_second(at(1)), None);
        (1..=1000).for_each(|quarter| rate.add(at(quarter), 15 * quarter));
        (1..=4).for_each(|quarter| rate.add(at(1000 + quarter), 15_000 + 5 * quarter));
        assert_eq!((rate.per_second(at(1005)), rate.0.len()), (Some(20.0), 5));
        assert_eq!(rate.per_second(at(1044)), Some(2.0));
    }
}
