//! The entry point: a context that wraps the program's own device.

use std::ops::Deref;

use gpa_core::{DeviceInfo, DeviceKind, Error};
use wgpu::Features;

use super::{Wgpu, wgpu};

/// The features that profiling uses and the adapter has. Add them to `required_features`.
pub fn features(adapter: &wgpu::Adapter) -> Features {
    let used = Features::TIMESTAMP_QUERY
        | Features::TIMESTAMP_QUERY_INSIDE_ENCODERS
        | Features::TIMESTAMP_QUERY_INSIDE_PASSES
        | Features::PIPELINE_STATISTICS_QUERY;
    adapter.features() & used
}

/// How a context records.
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct ContextOptions {
    pub(crate) debug_groups: bool,
}

impl ContextOptions {
    /// No debug groups.
    pub fn new() -> Self {
        Self::default()
    }

    /// Whether each scope is also a debug group, even while the frame profiler is off, so that
    /// `gpa run` and graphics debuggers show its label.
    pub fn debug_groups(mut self, debug_groups: bool) -> Self {
        self.debug_groups = debug_groups;
        self
    }
}

/// A wgpu device that can be profiled. It derefs to [`gpa_core::Context`], where sessions begin.
#[derive(Clone, Debug)]
pub struct Context(gpa_core::Context<Wgpu>);

impl Context {
    /// Wraps a device and its queue. Counters whose features it lacks are missing, with the reason.
    pub fn new(device: &wgpu::Device, queue: &wgpu::Queue) -> Result<Self, Error> {
        Self::with_options(device, queue, ContextOptions::new())
    }

    /// As [`new`](Self::new), with options.
    pub fn with_options(
        device: &wgpu::Device,
        queue: &wgpu::Queue,
        options: ContextOptions,
    ) -> Result<Self, Error> {
        let info = describe(device.adapter_info());
        Ok(Self(gpa_core::Context::from_backend(Wgpu::new(device, queue, info, options)?)))
    }
}

fn describe(adapter: wgpu::AdapterInfo) -> DeviceInfo {
    /// Apple, Arm, Broadcom, Imagination and Qualcomm.
    const TILING_VENDORS: [u32; 5] = [0x106B, 0x13B5, 0x14E4, 0x1010, 0x5143];
    let api = format!("wgpu on {:?}", adapter.backend);
    let driver = format!("{} {}", adapter.driver, adapter.driver_info);
    let mut info = DeviceInfo::new(api, adapter.name, driver.trim());
    info.kind = match adapter.device_type {
        wgpu::DeviceType::DiscreteGpu => DeviceKind::Discrete,
        wgpu::DeviceType::IntegratedGpu => DeviceKind::Integrated,
        wgpu::DeviceType::Cpu => DeviceKind::Cpu,
        wgpu::DeviceType::VirtualGpu | wgpu::DeviceType::Other => DeviceKind::Other,
    };
    info.tile_based = TILING_VENDORS.contains(&adapter.vendor) || info.name.starts_with("Apple");
    info
}

impl Deref for Context {
    type Target = gpa_core::Context<Wgpu>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}
