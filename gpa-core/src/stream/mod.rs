//! Counters at a fixed period, with no samples.

mod losses;
mod reader;
mod request;
mod source;

use std::{
    fmt,
    time::{Duration, Instant},
};

use losses::Losses;
pub use reader::StreamReader;
pub use request::{StreamDesc, StreamPlan};
pub use source::{RawReports, ReportSource, StreamSettings};

use crate::{CounterInfo, DeviceInfo, Error, Series, backend::CounterLock};

/// An open stream. The device reports until this is dropped, and keeps its hardware counters from
/// sessions and other streams meanwhile.
///
/// Either [`wait`](Self::wait) and [`read`](Self::read) in a loop of your own, or let a thread do
/// that with [`into_reader`](Self::into_reader).
pub struct Stream {
    source: Box<dyn ReportSource>,
    plan: StreamPlan,
    granted: StreamSettings,
    /// A series without reports, which every read starts from.
    empty_series: Series,
    losses: Losses,
    /// The device's time at the first report.
    origin: Option<u64>,
    last_read: Instant,
    /// Last, so that the counters are free only once the source has closed.
    _claim: CounterLock,
}

impl Stream {
    /// Wraps a source that has just been opened for `plan`.
    #[doc(hidden)]
    pub fn new(
        device: DeviceInfo,
        plan: StreamPlan,
        granted: StreamSettings,
        source: Box<dyn ReportSource>,
        claim: CounterLock,
    ) -> Self {
        let empty_series = Series::new(device, granted.period, plan.infos());
        let (losses, last_read) = (Losses::new(granted), Instant::now());
        Self { source, plan, granted, empty_series, losses, origin: None, last_read, _claim: claim }
    }

    /// The period that the driver granted.
    pub fn period(&self) -> Duration {
        self.granted.period
    }

    /// The notify count that the driver granted.
    pub fn notify_count(&self) -> u32 {
        self.granted.notify_count
    }

    /// Its counters, in request order.
    pub fn counters(&self) -> impl ExactSizeIterator<Item = &CounterInfo> {
        self.empty_series.columns.iter().map(|(info, _)| info)
    }

    /// Waits up to `limit` for the notify count of reports, and says whether they have gathered.
    /// A [polling](StreamDesc::polling) stream goes by the time since the last read.
    pub fn wait(&mut self, limit: Duration) -> Result<bool, Error> {
        if self.granted.notifies {
            return self.source.wait(limit);
        }
        let gathering = self.granted.period.saturating_mul(self.granted.notify_count);
        let left = gathering.saturating_sub(self.last_read.elapsed());
        std::thread::sleep(left.min(limit));
        Ok(left <= limit)
    }

    /// The oldest reports, at most `limit` of them, and none if none is there. This does not wait.
    /// The series counts the reports that the device dropped since the last read.
    pub fn read(&mut self, limit: usize) -> Result<Series, Error> {
        let mut series = self.empty_series.clone();
        if limit == 0 {
            return Ok(series);
        }
        self.last_read = Instant::now();
        let raw = self.source.read(limit)?;
        series.dropped = self.losses.count(&raw.times, raw.overflowed);
        let Some(&first) = raw.times.first() else { return Ok(series) };
        let origin = *self.origin.get_or_insert(first);
        let values = self.plan.evaluate(&raw.columns, raw.times.len());
        series.columns.iter_mut().zip(values).for_each(|((_, column), values)| *column = values);
        series.times = raw.times.iter().map(|time| time.saturating_sub(origin)).collect();
        series.markers = raw.markers;
        Ok(series)
    }

    /// Reads all that is left, and closes the stream.
    pub fn finish(mut self) -> Result<Series, Error> {
        self.source.flush();
        self.read(usize::MAX)
    }

    /// Hands the stream to a thread that reads it. Up to `batches` reads wait to be received, each
    /// of at most 4,096 reports; what comes beyond that is dropped and counted.
    pub fn into_reader(self, batches: usize) -> Result<StreamReader, Error> {
        StreamReader::spawn(self, batches)
    }
}

impl fmt::Debug for Stream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Stream({:?}, every {:?})", self.empty_series.device.name, self.period())
    }
}
