//! The entry point: a context that wraps the caller's own.

use std::ops::Deref;

use cudarc::driver::sys::CUstream_st;
use gpa_core::{Error, Stream, StreamDesc, backend::StreamPlan};

use crate::{
    Adapter, Cuda, Handle,
    gpu::Gpu,
    sampler::StreamSampler,
    sys::{Driver, Raw},
};

/// A CUDA context that can be profiled. It derefs to [`gpa_core::Context`], where sessions begin.
#[derive(Clone, Debug)]
pub struct Context(gpa_core::Context<Cuda>);

impl Context {
    /// Wraps the caller's context. Without CUPTI or permission it still gives times. A program on
    /// CUDA's runtime API has no handle at hand, and takes [`Adapter::open`].
    ///
    /// # Safety
    /// `context` is a `CUcontext` that outlives this, and every session, pass, list and stream made
    /// from it.
    pub unsafe fn new(context: Handle) -> Result<Self, Error> {
        if context.is_null() {
            return Err(Error::Unsupported("the CUDA context is null".into()));
        }
        // SAFETY: as the caller promises.
        let adapter = unsafe { Adapter::of(Driver::get()?, context.cast()) }?;
        Ok(Self::over(Gpu::new(adapter, Raw(context.cast()), None)))
    }

    pub(crate) fn over(gpu: Gpu) -> Self {
        Self(gpa_core::Context::from_backend(Cuda::new(gpu)))
    }

    /// The device, and why it has no hardware counters if it has none.
    pub fn adapter(&self) -> &Adapter {
        &self.0.backend().gpu.adapter
    }

    /// Opens a stream of counters from [`Adapter::stream_catalog`] that fit one pass. It counts the
    /// work of the whole GPU.
    pub fn stream(&self, desc: &StreamDesc) -> Result<Stream, Error> {
        let backend = self.0.backend();
        let plan = StreamPlan::new(self.adapter().stream_catalog()?, desc, |_| None)?;
        let claim = self.0.claim("a stream")?;
        // The lists of a dropped session may still hold CUPTI's profiler.
        backend.close_replay()?;
        let (sampler, granted) = StreamSampler::open(backend.gpu.clone(), &plan)?;
        Ok(Stream::new(self.device().clone(), plan, granted, Box::new(sampler), claim))
    }
}

impl Deref for Context {
    type Target = gpa_core::Context<Cuda>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

/// The CUDA stream on which a list's work is launched.
#[derive(Clone, Copy, Debug)]
pub struct StreamHandle(pub(crate) Raw<CUstream_st>);

impl StreamHandle {
    /// The context's default stream.
    pub const DEFAULT: Self = Self(Raw(std::ptr::null_mut()));

    /// # Safety
    /// `stream` is a `CUstream` or `cudaStream_t` of the profiled context. It stays live until each
    /// list that is begun with this has ended or been dropped. With `cudaStreamPerThread`, those
    /// lists stay on the thread that launches the work.
    pub unsafe fn new(stream: Handle) -> Self {
        Self(Raw(stream.cast()))
    }
}
