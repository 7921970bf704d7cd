//! The caller's CUDA context, and the events that are recorded in it.

use std::{
    collections::VecDeque,
    ptr,
    sync::{Arc, Weak},
    time::{Duration, Instant},
};

use cudarc::driver::sys::{CUctx_st, CUdevice, CUevent_st};
use gpa_core::Error;
use parking_lot::Mutex;

use crate::{
    Adapter, StreamHandle,
    sys::{self, Driver, Raw},
};

/// CUDA has no wait with a time limit, so events are looked at this often.
const POLL_INTERVAL: Duration = Duration::from_micros(100);

/// A reference to a device's primary context.
pub(crate) struct PrimaryContext {
    driver: &'static Driver,
    device: CUdevice,
    pub(crate) context: Raw<CUctx_st>,
}

impl PrimaryContext {
    pub(crate) fn retain(driver: &'static Driver, device: CUdevice) -> Result<Self, Error> {
        let mut context = ptr::null_mut();
        // SAFETY: the pointer is to a local.
        unsafe { driver.cuDevicePrimaryCtxRetain(&mut context, device) }?;
        Ok(Self { driver, device, context: Raw(context) })
    }
}

impl Drop for PrimaryContext {
    fn drop(&mut self) {
        // SAFETY: this value owns one reference.
        sys::warn(unsafe { self.driver.cuDevicePrimaryCtxRelease_v2(self.device) });
    }
}

pub(crate) struct Gpu {
    pub(crate) adapter: Adapter,
    /// Live for as long as this is: by `_primary`, or by the promise made to `Context::new`.
    pub(crate) context: Raw<CUctx_st>,
    spare_events: Mutex<Vec<Raw<CUevent_st>>>,
    /// The ends of lists that may not have finished, oldest first.
    list_ends: Mutex<VecDeque<Weak<Event>>>,
    _primary: Option<PrimaryContext>,
}

impl Gpu {
    pub(crate) fn new(
        adapter: Adapter,
        context: Raw<CUctx_st>,
        primary: Option<PrimaryContext>,
    ) -> Self {
        let (spare_events, list_ends) = Default::default();
        Self { adapter, context, spare_events, list_ends, _primary: primary }
    }

    /// Runs `calls` with the context current, whichever thread this is.
    pub(crate) fn inside<T>(&self, calls: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
        // SAFETY: the context outlives `self`.
        let _current = unsafe { self.adapter.driver.enter(self.context.0) }?;
        calls()
    }

    /// Whether what is launched on a stream goes into a graph, and does not run.
    pub(crate) fn is_capturing(&self, stream: StreamHandle) -> Result<bool, Error> {
        let mut status = 0;
        // SAFETY: a `StreamHandle` is live, and the pointer is to a local.
        self.inside(|| unsafe {
            self.adapter.driver.cuStreamIsCapturing(stream.0.0, &mut status)
        })?;
        Ok(status != 0)
    }

    /// Whether the stream's work finishes within `limit`. This spins, since a range may be open,
    /// which would count a sleep.
    pub(crate) fn drain(&self, stream: StreamHandle, limit: Duration) -> Result<bool, Error> {
        let start = Instant::now();
        self.inside(|| {
            // SAFETY: a `StreamHandle` is live.
            while !unsafe { self.adapter.driver.is_idle(stream.0.0) }? {
                if start.elapsed() > limit {
                    return Ok(false);
                }
                std::hint::spin_loop();
            }
            Ok(true)
        })
    }

    /// An event that happens once the stream's work so far has finished.
    pub(crate) fn record(self: &Arc<Self>, stream: StreamHandle) -> Result<Event, Error> {
        let driver = self.adapter.driver;
        self.inside(|| {
            let mut raw = self.spare_events.lock().pop().unwrap_or(Raw(ptr::null_mut()));
            if raw.0.is_null() {
                // SAFETY: the pointer is to a local.
                unsafe { driver.cuEventCreate(&mut raw.0, 0) }?;
            }
            let event = Event { gpu: self.clone(), raw };
            // SAFETY: the event and the stream are live.
            unsafe { driver.cuEventRecord(raw.0, stream.0.0) }.map(|()| event)
        })
    }

    /// Records the end of a list, which [`wait_for_lists`](Self::wait_for_lists) then waits for.
    pub(crate) fn end_list(self: &Arc<Self>, stream: StreamHandle) -> Result<Arc<Event>, Error> {
        let end = Arc::new(self.record(stream)?);
        // This keeps the queue short.
        self.wait_for_lists(Duration::ZERO)?;
        self.list_ends.lock().push_back(Arc::downgrade(&end));
        Ok(end)
    }

    /// Whether every list that has ended finishes within `limit`.
    pub(crate) fn wait_for_lists(&self, limit: Duration) -> Result<bool, Error> {
        poll(limit, || {
            let mut ends = self.list_ends.lock();
            while let Some(end) = ends.front() {
                if !end.upgrade().map_or(Ok(true), |end| end.has_happened())? {
                    return Ok(false);
                }
                ends.pop_front();
            }
            Ok(true)
        })
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        for event in self.spare_events.get_mut().drain(..) {
            // SAFETY: nothing else holds the event, and the driver frees it once it has happened.
            sys::warn(unsafe { self.adapter.driver.cuEventDestroy_v2(event.0) });
        }
    }
}

/// An event that has been recorded.
pub struct Event {
    gpu: Arc<Gpu>,
    raw: Raw<CUevent_st>,
}

impl Event {
    pub(crate) fn has_happened(&self) -> Result<bool, Error> {
        // SAFETY: the event is live.
        self.gpu.inside(|| unsafe { self.gpu.adapter.driver.has_happened(self.raw.0) })
    }

    /// The nanoseconds from another event to this one. Both have happened.
    pub(crate) fn since(&self, other: &Self) -> Result<i64, Error> {
        let (driver, mut elapsed) = (self.gpu.adapter.driver, 0.0);
        // SAFETY: both events are live, and the pointer is to a local.
        let measure =
            || unsafe { driver.cuEventElapsedTime(&mut elapsed, other.raw.0, self.raw.0) };
        self.gpu.inside(measure)?;
        Ok((f64::from(elapsed) * 1e6).round() as i64)
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        self.gpu.spare_events.lock().push(self.raw);
    }
}

/// Whether `done` comes true within `limit`. It is asked at least once.
pub(crate) fn poll(
    limit: Duration,
    mut done: impl FnMut() -> Result<bool, Error>,
) -> Result<bool, Error> {
    let start = Instant::now();
    while !done()? {
        let Some(left) = limit.checked_sub(start.elapsed()) else { return Ok(false) };
        std::thread::sleep(left.min(POLL_INTERVAL));
    }
    Ok(true)
}
