//! The engine's device, shared by everything that owns a Vulkan object.

use ash::{ext, vk};
use gpa_core::Error;

use crate::{
    Adapter, Features,
    sources::{QueueFamily, amd},
};

/// The contract of [`Context::new`](crate::Context::new) keeps `device` alive as long as this.
pub(crate) struct Gpu {
    pub(crate) device: ash::Device,
    pub(crate) adapter: Adapter,
    /// The features that are on.
    pub(crate) features: Features,
    pub(crate) host_reset: Option<vk::PFN_vkResetQueryPool>,
    pub(crate) calibration: Option<ext::calibrated_timestamps::Device>,
    pub(crate) amd: Option<amd::ffi::Functions>,
}

impl Gpu {
    pub(crate) fn family(&self, index: u32) -> Result<QueueFamily, Error> {
        let families = &self.adapter.families;
        let family =
            families.get(index as usize).map(|&properties| QueueFamily { index, properties });
        family.ok_or_else(|| {
            let count = families.len();
            Error::Unsupported(format!(
                "the device has {count} queue families, and no family {index}"
            ))
        })
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        self.adapter.counters.release_instance();
    }
}

#[cold]
pub(crate) fn failure(call: &'static str, result: vk::Result) -> Error {
    match result {
        vk::Result::ERROR_DEVICE_LOST => Error::DeviceLost,
        _ => Error::Driver { call, reason: format!("VK_{result:?}") },
    }
}
