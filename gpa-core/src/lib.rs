//! Sessions, passes, command lists, samples and results, for every backend.
//!
//! Hardware counts only a few things at once, so a [`Session`] splits the counters that you ask
//! for into [`Pass`]es. You record the same work for each, marking samples on [`CommandList`]s,
//! and the session joins the answers into [`Results`]: a row per sample, a column per counter.
//! Work that cannot be replayed takes a [`FrameProfiler`] instead.
//!
//! A backend's crate, such as gpa-vulkan, makes the [`Context`] that all of this starts from. The
//! `testing` feature adds a simulated one. Code that serves several backends may use
//! `backend::Backend` and `backend::Direct` (all but wgpu) as bounds. Nothing else that is hidden
//! from this documentation is supported.
#![forbid(unsafe_code)]

#[doc(hidden)]
pub mod backend;
mod context;
mod device;
mod error;
mod flight;
mod frames;
mod list;
mod pass;
mod program;
mod request;
mod resolve;
mod results;
mod sample;
mod session;
mod stream;
mod sync;
#[cfg(feature = "testing")]
pub mod testing;

pub use context::Context;
pub use device::{Clocks, DeviceInfo, DeviceKind};
pub use error::{Difference, Error, ListName};
pub use frames::{FrameProfiler, FrameSample, Statistics};
pub use gpa_counters::{
    self, Accuracy, Catalog, Column, CounterInfo, Missing, MissingKind, PassGroup, Plan, Source,
    Value, ValueType,
};
pub use list::{
    CommandList, Contents, Edge, EndedList, Execution, ListOptions, RenderPass, RenderPassGuard,
    Sample, Subpass,
};
pub use pass::{ListState, Pass};
pub use request::SessionBuilder;
pub use results::{PassSummary, Results, ResultsError, Row, RowDesc, Series, Spread};
pub use sample::{SampleDesc, SampleKind};
pub use session::Session;
pub use stream::{Stream, StreamDesc, StreamReader};
