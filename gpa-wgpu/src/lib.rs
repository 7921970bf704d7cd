//! Times, pipeline statistics and occlusion per draw for wgpu, through wgpu's own query sets.
//!
//! ```no_run
//! use gpa_wgpu::{Context, Encoder, ScopeDesc};
//!
//! # fn run(device: wgpu::Device, queue: wgpu::Queue, opaque: wgpu::RenderPassDescriptor<'_>)
//! #     -> Result<(), gpa_wgpu::Error> {
//! // The device was requested with `gpa_wgpu::features(&adapter)`.
//! let context = Context::new(&device, &queue)?;
//! let mut profiler = context.session(["GPUTime", "PSInvocations"]).frame_profiler()?;
//! loop {
//!     let pass = profiler.begin_frame();
//!     let commands = device.create_command_encoder(&Default::default());
//!     let mut encoder = Encoder::new(&pass, commands, "main")?;
//!     {
//!         let mut render_pass = encoder.begin_render_pass(&opaque);
//!         render_pass.scope(ScopeDesc::draw("sky")).draw(0..3, 0..1);
//!     }
//!     queue.submit(pass.submission([encoder.finish()?])?);
//!     for sample in profiler.samples() {
//!         println!("{}: {:?}", sample.label(), sample.statistics("GPUTime"));
//!     }
//! }
//! # }
//! ```
//!
//! Where a framework owns the encoders and passes, use a [`ScopeList`].
#![forbid(unsafe_code)]

pub use gpa_core::{
    self, Catalog, Column, CounterInfo, DeviceInfo, Error, FrameSample, Missing, MissingKind, Plan,
    Results, Row, SampleKind, Statistics, Value,
};
pub use wgpu;
#[cfg(feature = "tracy")]
pub use wgpu30::api::Tracy;
pub use wgpu30::api::{
    Context, ContextOptions, Encoder, EndedList, FrameProfiler, Pass, Recorder, Scope, ScopeDesc,
    ScopeList, Session, SessionBuilder, Submission, Wgpu, features, take_commands,
};

// `api` is compiled once for each version, against the `wgpu` of the module around it.
#[path = "."]
mod wgpu30 {
    use super::wgpu;

    pub(crate) mod api;
}

/// The same for wgpu 31, which is [`wgpu31::wgpu`].
#[cfg(feature = "wgpu31")]
#[path = "."]
pub mod wgpu31 {
    pub use ::wgpu31 as wgpu;
    pub use api::*;

    #[expect(clippy::duplicate_mod)]
    mod api;
}
