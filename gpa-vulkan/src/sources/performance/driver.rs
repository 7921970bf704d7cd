//! What particular drivers need before they count.

use ash::vk;
use gpa_counters::portable::Vendor;

const NOT_OFFERED: &str = "the driver does not offer VK_KHR_performance_query";
const FIRST_WORKING_TURNIP: u32 = vk::make_api_version(0, 25, 1, 0);

/// A Vulkan driver, as the physical device names it.
#[derive(Clone, Copy)]
pub(crate) struct Driver {
    pub(crate) id: vk::DriverId,
    pub(crate) version: u32,
}

impl Driver {
    /// Whose counters it has, if portable ones are defined over them.
    pub(crate) fn vendor(self) -> Option<Vendor> {
        match self.id {
            vk::DriverId::MESA_RADV => Some(Vendor::Radv),
            vk::DriverId::INTEL_OPEN_SOURCE_MESA => Some(Vendor::Intel),
            _ => None,
        }
    }

    /// Why its counters must not be used, if they must not. `offered` is whether it has the feature.
    pub(crate) fn why_no_counters(self, offered: bool) -> Option<String> {
        if self.id == vk::DriverId::MESA_TURNIP && self.version < FIRST_WORKING_TURNIP {
            let fault = "Turnip before Mesa 25.1 writes every result to the first query, and cuts \
                it to 32 bits; use Mesa 25.1 or later, with TU_DEBUG=perfc";
            return Some(fault.to_owned());
        }
        let fix = match self.id {
            _ if offered => return None,
            vk::DriverId::INTEL_OPEN_SOURCE_MESA => {
                "Mesa's Intel driver offers it only to root, or after \
                `sysctl dev.i915.perf_stream_paranoid=0` (on xe, `dev.xe.observation_paranoid=0`)"
            }
            vk::DriverId::MESA_TURNIP => "Turnip offers it only with TU_DEBUG=perfc",
            vk::DriverId::MESA_RADV => {
                "RADV offers it only on RDNA2 (Radeon RX 6000), and not with MESA_VK_TRACE=rgp"
            }
            vk::DriverId::NVIDIA_PROPRIETARY => "NVIDIA's counters need gpa-cuda's sampler",
            _ => return Some(NOT_OFFERED.to_owned()),
        };
        Some(format!("{NOT_OFFERED}; {fix}"))
    }
}
