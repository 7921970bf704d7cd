//! The parts of `VK_AMD_gpa_interface` that this crate uses. ash 0.38 is older than the extension.

use std::{
    ffi::{CStr, c_void},
    mem::transmute_copy,
    ptr,
};

use ash::vk;

pub(crate) const NAME: &CStr = c"VK_AMD_gpa_interface";

pub(super) const SAMPLE_TYPE_CUMULATIVE: u32 = 0;
pub(super) const CLOCK_MODE_DEFAULT: u32 = 0;
pub(super) const CLOCK_MODE_PROFILING: u32 = 2;

/// A `VkGpaSessionAMD`.
pub(super) type SessionHandle = u64;

/// Declares structures with `sType` and `pNext`, whose fields are 0 by default.
macro_rules! structures {
    ($($name:ident = $s_type:literal { $($field:ident: $type:ty),* })*) => {$(
        #[repr(C)]
        pub(crate) struct $name {
            pub(crate) s_type: vk::StructureType,
            pub(crate) p_next: *mut c_void,
            $(pub(crate) $field: $type),*
        }

        // SAFETY: it begins with `sType` and `pNext`, and has the layout that this type stands for.
        unsafe impl vk::TaggedStructure for $name {
            const STRUCTURE_TYPE: vk::StructureType = vk::StructureType::from_raw($s_type);
        }

        impl Default for $name {
            fn default() -> Self {
                let s_type = vk::StructureType::from_raw($s_type);
                Self { s_type, p_next: ptr::null_mut(), $($field: Default::default()),* }
            }
        }

        #[cfg(test)]
        impl $name {
            pub(super) const OFFSETS: &[(&str, usize)] =
                &[$((stringify!($field), std::mem::offset_of!($name, $field))),*];
        }
    )*};
}

structures! {
    GpaFeatures = 1_000_133_000 {
        perf_counters: vk::Bool32,
        streaming_perf_counters: vk::Bool32,
        sq_thread_tracing: vk::Bool32,
        clock_modes: vk::Bool32
    }
    GpaProperties = 1_000_133_001 {
        flags: u32,
        max_sqtt_se_buffer_size: u64,
        shader_engine_count: u32,
        perf_block_count: u32,
        p_perf_blocks: *mut c_void
    }
    SampleBeginInfo = 1_000_133_002 {
        sample_type: u32,
        sample_internal_operations: vk::Bool32,
        cache_flush_on_counter_collection: vk::Bool32,
        sq_shader_mask_enable: vk::Bool32,
        sq_shader_mask: u32,
        perf_counter_count: u32,
        p_perf_counters: *const c_void,
        streaming_perf_trace_sample_interval: u32,
        perf_counter_device_memory_limit: u64,
        sq_thread_trace_enable: vk::Bool32,
        sq_thread_trace_suppress_instruction_tokens: vk::Bool32,
        sq_thread_trace_device_memory_limit: u64,
        timing_pre_sample: u32,
        timing_post_sample: u32
    }
    SessionCreateInfo = 1_000_133_003 { secondary_copy_source: SessionHandle }
    ClockModeInfo = 1_000_133_004 {
        clock_mode: u32,
        memory_clock_ratio_to_peak: f32,
        engine_clock_ratio_to_peak: f32
    }
    GpaProperties2 = 1_000_133_005 { revision_id: u32 }
}

// SAFETY: the specification lets each of them extend that structure.
unsafe impl vk::ExtendsPhysicalDeviceFeatures2 for GpaFeatures {}
// SAFETY: as above.
unsafe impl vk::ExtendsPhysicalDeviceProperties2 for GpaProperties {}
// SAFETY: as above.
unsafe impl vk::ExtendsPhysicalDeviceProperties2 for GpaProperties2 {}

#[repr(C)]
#[derive(Clone, Copy, Default)]
pub(super) struct PerfBlock {
    pub(super) block_type: u32,
    pub(super) flags: u32,
    pub(super) instance_count: u32,
    pub(super) max_event_id: u32,
    pub(super) max_global_only_counters: u32,
    /// Despite its name, it includes those above.
    pub(super) max_global_shared_counters: u32,
    pub(super) max_streaming_counters: u32,
}

#[repr(C)]
pub(super) struct PerfCounter {
    pub(super) block_type: u32,
    pub(super) block_instance: u32,
    pub(super) event_id: u32,
}

macro_rules! functions {
    ($($field:ident = $name:literal ($($parameter:ty),*) $(-> $result:ty)?;)*) => {
        /// The extension's commands on one device.
        #[derive(Clone, Copy)]
        pub(crate) struct Functions {
            pub(super) device: vk::Device,
            $(pub(super) $field: unsafe extern "system" fn($($parameter),*) $(-> $result)?),*
        }

        impl Functions {
            /// # Safety
            /// `load` is `vkGetDeviceProcAddr` for `device`.
            pub(crate) unsafe fn load(
                device: vk::Device,
                load: impl Fn(&CStr) -> vk::PFN_vkVoidFunction,
            ) -> Option<Self> {
                // SAFETY: each command has the signature that is declared with its name.
                Some(unsafe { Self { device, $($field: transmute_copy(&load($name)?)),* } })
            }

            #[cfg(test)]
            pub(super) const SIGNATURES: &[(&CStr, &[usize], &str)] =
                &[$(($name, &[$(size_of::<$parameter>()),*], stringify!($($result)?))),*];
        }
    };
}

type Allocator = *const c_void;

functions! {
    set_clock_mode = c"vkSetGpaDeviceClockModeAMD" (vk::Device, *mut ClockModeInfo) -> vk::Result;
    create_session = c"vkCreateGpaSessionAMD"
        (vk::Device, *const SessionCreateInfo, Allocator, *mut SessionHandle) -> vk::Result;
    destroy_session = c"vkDestroyGpaSessionAMD" (vk::Device, SessionHandle, Allocator);
    reset_session = c"vkResetGpaSessionAMD" (vk::Device, SessionHandle) -> vk::Result;
    get_status = c"vkGetGpaSessionStatusAMD" (vk::Device, SessionHandle) -> vk::Result;
    get_results = c"vkGetGpaSessionResultsAMD"
        (vk::Device, SessionHandle, u32, *mut usize, *mut c_void) -> vk::Result;
    cmd_begin_session = c"vkCmdBeginGpaSessionAMD" (vk::CommandBuffer, SessionHandle) -> vk::Result;
    cmd_end_session = c"vkCmdEndGpaSessionAMD" (vk::CommandBuffer, SessionHandle) -> vk::Result;
    cmd_begin_sample = c"vkCmdBeginGpaSampleAMD"
        (vk::CommandBuffer, SessionHandle, *const SampleBeginInfo, *mut u32) -> vk::Result;
    cmd_end_sample = c"vkCmdEndGpaSampleAMD" (vk::CommandBuffer, SessionHandle, u32);
    cmd_copy_results = c"vkCmdCopyGpaSessionResultsAMD" (vk::CommandBuffer, SessionHandle);
}
