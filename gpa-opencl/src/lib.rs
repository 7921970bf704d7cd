//! Times for each kernel on any OpenCL device, and on Intel GPUs the metrics of `ComputeBasic`.
//! OpenCL and Intel's library are opened at run time.
//!
//! ```no_run
//! use std::time::Duration;
//! use gpa_opencl::{Context, Handle, OpenClList};
//!
//! # unsafe fn profile(cl_context: Handle, device: Handle, enqueue: impl Fn(Handle) -> Handle)
//! #     -> Result<(), gpa_opencl::Error> {
//! # unsafe {
//! let context = Context::new(cl_context, device)?;
//! let queue = context.create_queue()?;
//! let mut session = context.session(["GPUTime", "AvgGpuCoreFrequencyMHz"]).begin()?;
//! for pass in session.passes() {
//!     let mut list = pass.begin_list(queue.clone())?;
//!     let event = enqueue(queue.handle());
//!     list.kernel(0, "gemm", event)?;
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
mod discovery;
mod event;
mod list;
mod overlap;
mod queue;
mod read;

pub use adapter::{Adapter, adapters};
pub use backend::{OpenCl, Submission};
pub use context::Context;
pub use gpa_core::{
    self, Catalog, Column, CounterInfo, DeviceInfo, Error, FrameSample, ListOptions, Missing,
    MissingKind, Plan, Results, Row, SampleDesc, SampleKind, Statistics, Value,
};
pub use list::OpenClList;
pub use queue::Queue;

/// Any OpenCL handle. Those of other bindings convert with `cast()`.
pub type Handle = *mut std::ffi::c_void;

/// A request for counters on OpenCL.
pub type SessionBuilder = gpa_core::SessionBuilder<OpenCl>;
/// A session on OpenCL.
pub type Session = gpa_core::Session<OpenCl>;
/// A frame profiler on OpenCL.
pub type FrameProfiler = gpa_core::FrameProfiler<OpenCl>;
/// A pass on OpenCL.
pub type Pass = gpa_core::Pass<OpenCl>;
/// The samples of a stretch of one queue.
pub type CommandList = gpa_core::CommandList<OpenCl>;
/// An OpenCL list that has ended.
pub type EndedList = gpa_core::EndedList<OpenCl>;
/// An open sample on OpenCL, which ends when this is dropped.
pub type Sample<'a> = gpa_core::Sample<'a, OpenCl>;

/// Turns the status of a failed call into an error.
fn failure(call: &'static str) -> impl Fn(i32) -> Error {
    move |code| Error::Driver {
        call,
        reason: format!("{} ({code})", cl3::error_codes::error_text(code)),
    }
}

/// A handle that threads may share.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Raw(Handle);

// SAFETY: every OpenCL call that this crate makes is thread-safe.
unsafe impl Send for Raw {}
// SAFETY: as for `Send`.
unsafe impl Sync for Raw {}
