//! A thread that reads a stream, so that the device's buffer does not overflow.

use std::{
    fmt,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use crossbeam::channel::{Receiver, RecvTimeoutError, Sender, TrySendError, bounded};
use parking_lot::Mutex;

use super::Stream;
use crate::{Error, Series, deadline::deadline_after};

const BATCH_REPORTS: usize = 4096;
/// A channel takes its memory up front.
const MOST_BATCHES: usize = 1 << 16;
/// The longest between two reads, and so the longest before a request to stop is seen.
const READ_INTERVAL: Duration = Duration::from_millis(20);
/// How long to wait for a thread that is stuck in the driver.
const STOP_LIMIT: Duration = Duration::from_secs(5);

#[derive(Default)]
struct Shared {
    stop: AtomicBool,
    dropped: AtomicU64,
    /// Set before the channel closes: the reports that never entered it, and what ended the stream.
    ending: Mutex<Option<(Series, Option<Error>)>>,
}

/// A stream that a thread reads. Dropping this closes the stream.
pub struct StreamReader {
    batches: Receiver<Series>,
    shared: Arc<Shared>,
    empty_series: Series,
}

impl StreamReader {
    pub(super) fn spawn(stream: Stream, batches: usize) -> Result<Self, Error> {
        let (sender, batches) = bounded(batches.clamp(1, MOST_BATCHES));
        let (shared, empty_series) = (Arc::<Shared>::default(), stream.empty_series.clone());
        let reader = ReaderThread { sender, shared: shared.clone(), lost: 0, marker: None };
        let thread = std::thread::Builder::new().name("gpa-stream".into());
        thread.spawn(move || reader.run(stream)).map_err(|error| {
            Error::Unavailable(format!("cannot start the stream's thread: {error}"))
        })?;
        Ok(Self { batches, shared, empty_series })
    }

    /// The next batch, or `None` if none comes within `limit`. It counts the reports that were
    /// dropped since the one before. An error means that the stream has failed and closed, and
    /// comes after every batch that was read until then.
    pub fn recv(&self, limit: Duration) -> Result<Option<Series>, Error> {
        match self.batches.recv_deadline(deadline_after(limit)) {
            Ok(batch) => Ok(Some(batch)),
            Err(RecvTimeoutError::Timeout) => Ok(None),
            Err(RecvTimeoutError::Disconnected) => {
                let ending = self.shared.ending.lock();
                Err(ending
                    .as_ref()
                    .and_then(|(_, error)| error.clone())
                    .unwrap_or_else(thread_not_answering))
            }
        }
    }

    /// How many reports have been dropped so far, by the device or because the queue of batches was
    /// full.
    pub fn dropped(&self) -> u64 {
        self.shared.dropped.load(Relaxed)
    }

    /// Closes the stream. Returns every report that has not been received, and beside them the
    /// error that ended the stream, if one did.
    pub fn finish(self) -> (Series, Option<Error>) {
        let mut rest = self.empty_series.clone();
        self.stop(|batch| rest.append(batch));
        let Some((last, error)) = self.shared.ending.lock().take() else {
            return (rest, Some(thread_not_answering()));
        };
        rest.append(last);
        (rest, error)
    }

    fn stop(&self, mut each: impl FnMut(Series)) {
        if !self.shared.stop.swap(true, Relaxed) {
            let deadline = deadline_after(STOP_LIMIT);
            while let Ok(batch) = self.batches.recv_deadline(deadline) {
                each(batch);
            }
        }
    }
}

fn thread_not_answering() -> Error {
    Error::Driver { call: "reading the stream", reason: "its thread does not answer".into() }
}

impl Drop for StreamReader {
    fn drop(&mut self) {
        self.stop(drop);
    }
}

impl fmt::Debug for StreamReader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "StreamReader({:?}, {} dropped)", self.empty_series.device.name, self.dropped())
    }
}

/// The thread that reads the stream and sends its batches.
struct ReaderThread {
    sender: Sender<Series>,
    shared: Arc<Shared>,
    /// Dropped reports that no delivered batch has counted yet.
    lost: u64,
    /// The last marker among them, which still holds for the reports that follow.
    marker: Option<u32>,
}

impl ReaderThread {
    fn run(mut self, mut stream: Stream) {
        let empty_series = stream.empty_series.clone();
        let last = self.relay(&mut stream).and_then(|()| stream.finish());
        let error = last.as_ref().err().cloned();
        let last = self.with_losses(last.unwrap_or(empty_series));
        *self.shared.ending.lock() = Some((last, error));
    }

    fn relay(&mut self, stream: &mut Stream) -> Result<(), Error> {
        // Half the time in which the notify count gathers leaves a polled buffer room to spare.
        let gathering = stream.period().saturating_mul(stream.notify_count());
        let interval = READ_INTERVAL.min(gathering / 2);
        let mut behind = false;
        while !self.shared.stop.load(Relaxed) {
            if !behind {
                stream.wait(interval)?;
            }
            let batch = stream.read(BATCH_REPORTS)?;
            behind = batch.times.len() == BATCH_REPORTS;
            let batch = self.with_losses(batch);
            let refused = match batch.times.is_empty() {
                true => Some(batch),
                false => self.sender.try_send(batch).err().map(TrySendError::into_inner),
            };
            if let Some(batch) = refused {
                self.shared.dropped.fetch_add(batch.times.len() as u64, Relaxed);
                self.lost = batch.dropped + batch.times.len() as u64;
                self.marker = batch.markers.last().map(|&(_, value)| value);
            }
        }
        Ok(())
    }

    fn with_losses(&mut self, mut batch: Series) -> Series {
        self.shared.dropped.fetch_add(batch.dropped, Relaxed);
        batch.dropped += std::mem::take(&mut self.lost);
        batch.markers.splice(..0, self.marker.take().map(|value| (0, value)));
        batch
    }
}
