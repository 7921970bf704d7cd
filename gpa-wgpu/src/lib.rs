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
#![forbid(unsafe_code)]

mod backend;
mod catalog;
mod context;
mod cpu_time;
mod desc;
mod encoder;
mod ids;
mod list;
mod queries;
mod read;
mod recorder;
mod recording;
mod scope;
mod submit;
#[cfg(feature = "tracy")]
mod tracy;

pub use backend::Wgpu;
pub use context::{Context, ContextOptions, features};
pub use desc::ScopeDesc;
pub use encoder::Encoder;
pub use gpa_core::{
    self, Catalog, Column, CounterInfo, DeviceInfo, Error, FrameSample, Missing, MissingKind, Plan,
    Results, Row, SampleKind, Statistics, Value,
};
pub use recorder::Recorder;
pub use scope::Scope;
pub use submit::Submission;
#[cfg(feature = "tracy")]
pub use tracy::Tracy;
pub use wgpu;

/// A request for counters on wgpu.
pub type SessionBuilder = gpa_core::SessionBuilder<Wgpu>;
/// A session on wgpu.
pub type Session = gpa_core::Session<Wgpu>;
/// A frame profiler on wgpu.
pub type FrameProfiler = gpa_core::FrameProfiler<Wgpu>;
/// One replay of the work, or one frame of the frame profiler. It is not a pass in wgpu's sense.
pub type Pass = gpa_core::Pass<Wgpu>;
/// A finished [`Encoder`]: its command buffer and its samples.
pub type EndedList = gpa_core::EndedList<Wgpu>;
