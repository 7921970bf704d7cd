//! Per-kernel counters and counter streams for Level Zero, on the caller's own context, device and
//! command lists. The loader is opened at run time.
//!
//! ```no_run
//! use std::time::Duration;
//! use gpa_level_zero::{Context, Handle, ListHandle};
//!
//! # unsafe fn profile(driver: Handle, ze_context: Handle, device: Handle, queue: Handle,
//! #     new_list: impl Fn() -> Handle, launch: impl Fn(Handle), close: impl Fn(Handle))
//! #     -> Result<(), gpa_level_zero::Error> {
//! # unsafe {
//! let context = Context::new(driver, ze_context, device)?;
//! let mut session = context.session(["GPUTime", "EuActive"]).begin()?;
//! for pass in session.passes() {
//!     let commands = new_list();
//!     let mut list = pass.begin_list(ListHandle::regular(commands))?;
//!     {
//!         let _sample = list.dispatch(0, "gemm")?;
//!         launch(commands);
//!     }
//!     let list = list.end()?;
//!     close(commands);
//!     pass.submission([list])?.submit(queue, std::ptr::null_mut())?;
//! }
//! let results = session.end()?.wait(Duration::from_secs(10))?;
//! println!("{:?}", results.sample(0));
//! # }
//! # Ok(())
//! # }
//! ```

mod adapter;
mod availability;
mod backend;
mod context;
mod events;
mod gpu;
mod list;
mod metrics;
mod metrics_lock;
mod queries;
mod stream;
mod submit;
mod sys;

pub use adapter::{Adapter, adapters};
pub use availability::has_metrics_libraries;
pub use backend::LevelZero;
pub use context::Context;
pub use events::{Events, LevelZeroList, LevelZeroSample};
pub use gpa_core::{
    self, Catalog, Column, CounterInfo, DeviceInfo, Error, FrameSample, ListOptions, Missing,
    MissingKind, Plan, Results, Row, SampleDesc, SampleKind, Series, Statistics, Stream,
    StreamDesc, StreamReader, Value,
};
pub use list::ListHandle;
pub use submit::Submission;

/// Any Level Zero handle. Those of other bindings convert with `cast()`.
pub type Handle = *mut std::ffi::c_void;

/// A request for counters on Level Zero.
pub type SessionBuilder = gpa_core::SessionBuilder<LevelZero>;
/// A session on Level Zero.
pub type Session = gpa_core::Session<LevelZero>;
/// A frame profiler on Level Zero.
pub type FrameProfiler = gpa_core::FrameProfiler<LevelZero>;
/// A pass on Level Zero.
pub type Pass = gpa_core::Pass<LevelZero>;
/// The samples of one Level Zero command list.
pub type CommandList = gpa_core::CommandList<LevelZero>;
/// A Level Zero list that has ended.
pub type EndedList = gpa_core::EndedList<LevelZero>;
/// An open sample on Level Zero, which ends when this is dropped.
pub type Sample<'a> = gpa_core::Sample<'a, LevelZero>;
