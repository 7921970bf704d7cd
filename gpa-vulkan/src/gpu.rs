//! The engine's device, as everything that owns a Vulkan object sees it.

use ash::{ext, vk};
use gpa_core::Error;

use crate::{Adapter, Features};

/// The contract of [`Context::new`](crate::Context::new) keeps `device` alive as long as this.
pub(crate) struct Gpu {
    pub(crate) device: ash::Device,
    pub(crate) adapter: Adapter,
    /// The features that are on.
    pub(crate) features: Features,
    pub(crate) host_reset: Option<vk::PFN_vkResetQueryPool>,
    pub(crate) calibration: Option<ext::calibrated_timestamps::Device>,
}

impl Gpu {
    pub(crate) fn family(&self, index: u32) -> Result<&vk::QueueFamilyProperties, Error> {
        let families = &self.adapter.families;
        families.get(index as usize).ok_or_else(|| {
            let count = families.len();
            Error::Unsupported(format!(
                "the device has {count} queue families, and no family {index}"
            ))
        })
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        self.adapter.counters.retire();
    }
}

/// Whether a queue can reset and copy queries, which a transfer queue cannot.
pub(crate) fn handles_queries(family: &vk::QueueFamilyProperties) -> bool {
    family.queue_flags.intersects(vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE)
}

#[cold]
pub(crate) fn failure(call: &'static str, result: vk::Result) -> Error {
    match result {
        vk::Result::ERROR_DEVICE_LOST => Error::DeviceLost,
        _ => Error::Driver { call, reason: format!("VK_{result:?}") },
    }
}
