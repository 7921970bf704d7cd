//! Per-draw counters for Vulkan 1.1 and later, on the engine's own device and command buffers.
//!
//! ```no_run
//! use std::time::Duration;
//! use gpa_vulkan::{CommandBuffer, Context, ContextDesc, Features, ash::{self, vk}};
//!
//! # unsafe fn profile(entry: ash::Entry, instance: ash::Instance, gpu: vk::PhysicalDevice,
//! #     info: vk::DeviceCreateInfo, queue: vk::Queue, family: u32,
//! #     begin_commands: impl Fn() -> vk::CommandBuffer) -> Result<(), Box<dyn std::error::Error>> {
//! # unsafe {
//! let supported = Features::supported(&instance, gpu);
//! let (device, features) = supported.enable(&info, |info| instance.create_device(gpu, info, None));
//! let device = device?;
//! let context = Context::new(&entry, &instance, &device, ContextDesc::new(gpu, features))?;
//!
//! let mut session = context.session(["GPUTime", "CSInvocations"]).begin()?;
//! for pass in session.passes() {
//!     let commands = begin_commands();
//!     let mut list = pass.begin_list(CommandBuffer::new(commands, family))?;
//!     {
//!         let _sample = list.dispatch(0, "blur")?;
//!         device.cmd_dispatch(commands, 64, 64, 1);
//!     }
//!     let list = list.end()?;
//!     device.end_command_buffer(commands)?;
//!     pass.submission([list])?.submit(queue, vk::Fence::null())?;
//! }
//! let results = session.end()?.wait(Duration::from_secs(10))?;
//! println!("{:?}", results.sample(0));
//! # }
//! # Ok(())
//! # }
//! ```

mod adapter;
mod backend;
mod catalog;
mod clocks;
mod command_buffer;
mod context;
mod enumerate;
mod features;
mod gpu;
mod list;
mod pass;
mod queries;
mod secondaries;
mod sources;
mod submit;

pub use adapter::Adapter;
pub use ash;
pub use backend::Vulkan;
pub use command_buffer::{Baseline, CommandBuffer, Geometry, VulkanList};
pub use context::{Context, ContextDesc};
pub use enumerate::adapters;
pub use features::Features;
#[doc(hidden)]
pub use features::instrumentation;
pub use gpa_core::{
    self, Catalog, Column, Contents, CounterInfo, DeviceInfo, Edge, Error, Execution, FrameSample,
    ListOptions, Missing, MissingKind, Plan, RenderPass, Results, Row, SampleDesc, SampleKind,
    Spread, Statistics, Subpass, Value,
};
#[doc(hidden)]
pub use sources::amd::amd_catalog_folder;
pub use sources::performance::{HardwareCounter, Scope};
#[doc(hidden)]
pub use sources::replayed::{CommandValues, CommandWork};
pub use submit::Submission;

/// A request for counters on Vulkan.
pub type SessionBuilder = gpa_core::SessionBuilder<Vulkan>;
/// A session on Vulkan.
pub type Session = gpa_core::Session<Vulkan>;
/// A frame profiler on Vulkan.
pub type FrameProfiler = gpa_core::FrameProfiler<Vulkan>;
/// A pass on Vulkan.
pub type Pass = gpa_core::Pass<Vulkan>;
/// The samples of one Vulkan command buffer.
pub type CommandList = gpa_core::CommandList<Vulkan>;
/// A Vulkan list that has ended.
pub type EndedList = gpa_core::EndedList<Vulkan>;
/// An open sample on Vulkan, which ends when this is dropped.
pub type Sample<'a> = gpa_core::Sample<'a, Vulkan>;
/// An open render pass on Vulkan, which `End` ends when this is dropped.
pub type RenderPassGuard<'a, End> = gpa_core::RenderPassGuard<'a, Vulkan, End>;
