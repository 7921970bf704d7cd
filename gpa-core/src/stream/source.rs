//! What a backend provides for a stream.

use std::time::Duration;

use crate::{Column, Error};

/// One API's way to read a device's periodic reports. Dropping it stops them.
pub trait ReportSource: Send {
    /// Waits no longer than `limit` for the driver's notice that reports have gathered, and says
    /// whether it came. Called only if [`StreamSettings::notifies`].
    fn wait(&mut self, limit: Duration) -> Result<bool, Error>;

    /// Takes the oldest reports, at most `limit`, which is not 0. This does not wait.
    fn read(&mut self, limit: usize) -> Result<RawReports, Error>;

    /// The next read is the last, and must hold nothing back.
    fn flush(&mut self) {}
}

/// What a driver granted for a [`StreamDesc`](crate::StreamDesc).
#[derive(Clone, Copy, Debug)]
pub struct StreamSettings {
    /// The time between reports.
    pub period: Duration,
    /// After how many reports a wait ends.
    pub notify_count: u32,
    /// How many reports the device keeps before it drops some.
    pub capacity: u64,
    /// Whether the driver gives notice. If not, the stream is polled.
    pub notifies: bool,
}

/// Reports as a device gave them.
#[derive(Clone, Debug, Default)]
pub struct RawReports {
    /// When each was taken, in nanoseconds on a clock that neither wraps nor goes back.
    pub times: Vec<u64>,
    /// A column for each of [`StreamPlan::raw`](super::StreamPlan::raw).
    pub columns: Vec<Column>,
    /// As [`Series::markers`](crate::Series::markers).
    pub markers: Vec<(usize, u32)>,
    /// Whether the device has dropped reports since the last read.
    pub overflowed: bool,
}
