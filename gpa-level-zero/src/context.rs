//! The entry point: a context that wraps the caller's own.

use std::{ops::Deref, sync::Arc, time::Duration};

use gpa_core::{Error, Stream, StreamDesc, backend::StreamPlan};
use parking_lot::Mutex;

use crate::{
    Adapter, Handle, LevelZero,
    gpu::Gpu,
    metrics::Sampling,
    queries::ContextState,
    stream::StreamSource,
    sys::{Api, Raw},
};

/// A Level Zero device that can be profiled. It derefs to [`gpa_core::Context`], where sessions
/// begin.
#[derive(Clone, Debug)]
pub struct Context(gpa_core::Context<LevelZero>);

impl Context {
    /// Wraps the caller's context and device. The device may be a root device or one of its tiles.
    ///
    /// # Safety
    /// - `context` and `device` are handles of `driver`, and come from the system's loader.
    /// - `context` outlives this, and every session, pass, list and stream made from it.
    /// - Nothing else activates metric groups on the device while a session or stream has them.
    pub unsafe fn new(driver: Handle, context: Handle, device: Handle) -> Result<Self, Error> {
        if driver.is_null() || context.is_null() || device.is_null() {
            return Err(Error::Unsupported("the driver, context or device is null".into()));
        }
        // SAFETY: the caller vouches for the handles.
        let adapter = unsafe { Adapter::new(Api::get()?, Raw(driver), Raw(device))? };
        Ok(Self::over(Gpu { adapter, context: Raw(context), owns_context: false }))
    }

    pub(crate) fn over(gpu: Gpu) -> Self {
        let backend =
            LevelZero { shared: Arc::new(ContextState::new(gpu)), streamer: Mutex::default() };
        Self(gpa_core::Context::from_backend(backend))
    }

    /// The device: its metric groups, its tiles, and why it has no metrics if it has none.
    pub fn adapter(&self) -> &Adapter {
        &self.0.backend().shared.gpu
    }

    /// Opens a stream of counters from [`Adapter::stream_catalog`] that lie in one metric group. A
    /// group's name stands for all of its counters.
    pub fn stream(&self, desc: &StreamDesc) -> Result<Stream, Error> {
        let backend = self.0.backend();
        let gpu = &backend.shared.gpu;
        let metric_catalog = gpu.metrics.of(Sampling::Streams);
        let plan =
            StreamPlan::new(gpu.stream_catalog()?, desc, |name| metric_catalog.members(name))?;
        let claim = self.0.claim("a stream")?;
        // Finished lists of dropped sessions still hold query pools.
        self.0.wait_idle(Duration::ZERO);
        backend.shared.dropped_lists.release_finished(Duration::ZERO);
        let (source, granted) =
            StreamSource::open(gpu, metric_catalog.locate(&plan.sets, &plan.raw)?, &plan)?;
        *backend.streamer.lock() = Arc::downgrade(&source.streamer);
        Ok(Stream::new(gpu.info().clone(), plan, granted, Box::new(source), claim))
    }

    /// Appends a marker for this context's open stream, which reports `value` when the list gets
    /// there. Reports without a marker hold 0, so that is refused.
    ///
    /// # Safety
    /// `list` is an open command list of this context and device, which no other thread appends to
    /// meanwhile. It does not run after the stream has closed.
    pub unsafe fn append_marker(&self, list: Handle, value: u32) -> Result<(), Error> {
        let streamer = self.0.backend().streamer.lock().upgrade();
        let streamer = streamer.ok_or_else(|| {
            Error::Unsupported("a marker needs an open stream; open one on this context".into())
        })?;
        // SAFETY: as the caller promises.
        unsafe { streamer.append_marker(Raw(list), value) }
    }

    /// Frees the queries of lists whose end the profiler cannot see: immediate lists that were
    /// dropped or discarded before they ended, and lists whose end failed. Until then they keep
    /// streams from the device.
    ///
    /// # Safety
    /// The commands of every list that has been dropped have finished, or will never run.
    pub unsafe fn release_dropped_lists(&self) {
        self.0.wait_idle(Duration::ZERO);
        self.0.backend().shared.dropped_lists.release();
    }
}

impl Deref for Context {
    type Target = gpa_core::Context<LevelZero>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}
