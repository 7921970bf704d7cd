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

// Modules import only from those to their left, so recording knows nothing of resolving:
//
//     backend, recording, submission, device_state, context, request, session_plan, pass_run,
//     list and resolve (neither uses the other), pass, then session, frames and injected.

#[doc(hidden)]
pub mod backend;
mod context;
mod deadline;
mod device;
mod device_state;
mod error;
mod frames;
mod injected;
mod list;
mod list_options;
mod pass;
mod pass_run;
mod recording;
mod request;
mod resolve;
mod results;
mod sample;
#[doc(hidden)]
pub mod sampling;
mod session;
mod session_plan;
mod stream;
mod submission;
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
pub use list::{CommandList, Edge, Execution, RenderPassGuard, Sample};
pub use list_options::{Contents, ListOptions, RenderPass, Subpass};
pub use pass::Pass;
pub use pass_run::{EndedList, ListState};
pub use request::SessionBuilder;
pub use results::{
    BlockCount, PassSummary, Picture, Results, ResultsError, Row, RowDesc, Series, Shader,
    ShaderUse, Spread,
};
pub use sample::{SampleDesc, SampleKind};
pub use sampling::SamplerProvider;
pub use session::Session;
pub use stream::{Stream, StreamDesc, StreamReader};
