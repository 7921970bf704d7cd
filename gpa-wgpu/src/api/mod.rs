//! All that depends on wgpu's version.

mod backend;
mod catalog;
mod context;
mod cpu_time;
mod desc;
mod encoder;
mod list_queries;
mod queries;
mod read;
mod recorder;
mod recording;
mod scope;
mod scope_list;
mod submit;
#[cfg(feature = "tracy")]
mod tracy;

pub use backend::Wgpu;
pub use context::{Context, ContextOptions, features};
pub use desc::ScopeDesc;
pub use encoder::Encoder;
pub use recorder::Recorder;
pub use scope::Scope;
pub use scope_list::ScopeList;
pub use submit::{Submission, take_commands};
#[cfg(feature = "tracy")]
pub use tracy::Tracy;

use super::wgpu;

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
