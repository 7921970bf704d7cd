//! Times and hardware counters for each CUDA kernel, on the caller's own context, and counter
//! streams for the whole GPU. [`SAMPLER`] gives Vulkan its hardware counters. The driver and CUPTI
//! are opened at run time.
//!
//! ```no_run
//! use std::time::Duration;
//! use gpa_cuda::{Context, Handle, StreamHandle};
//!
//! # unsafe fn profile(cu_context: Handle, cu_stream: Handle, launch: impl Fn(Handle))
//! #     -> Result<(), gpa_cuda::Error> {
//! # unsafe {
//! let context = Context::new(cu_context)?;
//! let mut session = context.session(gpa_cuda::DEFAULT_COUNTERS).begin()?;
//! for pass in session.passes() {
//!     let mut list = pass.begin_list(StreamHandle::new(cu_stream))?;
//!     let sample = list.dispatch(0, "gemm")?;
//!     launch(cu_stream);
//!     sample.end()?;
//!     pass.submission([list.end()?])?;
//! }
//! let results = session.end()?.wait(Duration::from_secs(10))?;
//! println!("{:?}", results.sample(0));
//! # }
//! # Ok(())
//! # }
//! ```

mod adapter;
mod backend;
mod context;
mod gpu;
mod metrics;
mod ranges;
mod sampler;
mod sys;
mod timing;

pub use adapter::{Adapter, adapters, chip_catalog, sampler_catalog};
pub use backend::{Cuda, Submission};
pub use context::{Context, StreamHandle};
pub use gpa_core::{
    self, Catalog, Column, CounterInfo, DeviceInfo, Error, FrameSample, ListOptions, Missing,
    MissingKind, Plan, Results, Row, SampleDesc, SampleKind, Series, Statistics, Stream,
    StreamDesc, StreamReader, Value,
};
pub use sampler::SAMPLER;

/// A kernel's time, and whether memory or arithmetic limits it.
pub const DEFAULT_COUNTERS: &[&str] = &["GPUTime", metrics::THROUGHPUT_GROUP];

/// A `CUcontext` or a `CUstream`. Those of other bindings convert with `cast()`.
pub type Handle = *mut std::ffi::c_void;

/// A request for counters on CUDA.
pub type SessionBuilder = gpa_core::SessionBuilder<Cuda>;
/// A session on CUDA.
pub type Session = gpa_core::Session<Cuda>;
/// A frame profiler on CUDA, which measures times only.
pub type FrameProfiler = gpa_core::FrameProfiler<Cuda>;
/// A pass on CUDA.
pub type Pass = gpa_core::Pass<Cuda>;
/// The samples of a stretch of one CUDA stream.
pub type CommandList = gpa_core::CommandList<Cuda>;
/// A CUDA list that has ended.
pub type EndedList = gpa_core::EndedList<Cuda>;
/// An open sample on CUDA, which ends when this is dropped.
pub type Sample<'a> = gpa_core::Sample<'a, Cuda>;
