//! Creating a Vulkan device with the features that profiling uses.

use std::ffi::c_char;

use ash::vk::{
    self, AllocationCallbacks as VkAllocationCallbacks, Device as VkDevice,
    DeviceCreateInfo as VkDeviceCreateInfo, Instance as VkInstance,
    PhysicalDevice as VkPhysicalDevice,
};
use gpa_vulkan::Features;

use crate::{
    arguments::{self, Out, growable, invalid, not_null},
    status::{GpaStatus, Result, guard},
};

/// `pipelineStatisticsQuery`, for vertices, primitives and invocations.
pub const GPA_FEATURE_PIPELINE_STATISTICS: u32 = 0x1;
/// `occlusionQueryPrecise`, for SamplesPassed.
pub const GPA_FEATURE_PRECISE_OCCLUSION: u32 = 0x2;
/// `inheritedQueries`, to count secondary command buffers that hold no samples.
pub const GPA_FEATURE_INHERITED_QUERIES: u32 = 0x4;
/// `hostQueryReset`, which saves a command buffer per submission.
pub const GPA_FEATURE_HOST_QUERY_RESET: u32 = 0x8;
/// `meshShader`, which only the engine enables.
pub const GPA_FEATURE_MESH_SHADER: u32 = 0x10;
/// `meshShaderQueries`, for TSInvocations and MSInvocations.
pub const GPA_FEATURE_MESH_SHADER_QUERIES: u32 = 0x20;
/// `performanceCounterQueryPools`, for hardware counters.
pub const GPA_FEATURE_PERFORMANCE_QUERY: u32 = 0x40;
/// `performanceCounterMultipleQueryPools`, for any number of samples with hardware counters.
pub const GPA_FEATURE_MULTIPLE_PERFORMANCE_POOLS: u32 = 0x80;
/// `VK_EXT_calibrated_timestamps`, to place samples on the CPU's clock.
pub const GPA_FEATURE_CALIBRATED_TIMESTAMPS: u32 = 0x100;
/// `perfCounters` and `clockModes` of `VK_AMD_gpa_interface`, for a Radeon's hardware counters.
pub const GPA_FEATURE_AMD_GPA_INTERFACE: u32 = 0x200;

fn feature_flags(features: &mut Features) -> [(u32, &mut bool); 10] {
    [
        (GPA_FEATURE_PIPELINE_STATISTICS, &mut features.pipeline_statistics),
        (GPA_FEATURE_PRECISE_OCCLUSION, &mut features.precise_occlusion),
        (GPA_FEATURE_INHERITED_QUERIES, &mut features.inherited_queries),
        (GPA_FEATURE_HOST_QUERY_RESET, &mut features.host_query_reset),
        (GPA_FEATURE_MESH_SHADER, &mut features.mesh_shader),
        (GPA_FEATURE_MESH_SHADER_QUERIES, &mut features.mesh_shader_queries),
        (GPA_FEATURE_PERFORMANCE_QUERY, &mut features.performance_query),
        (GPA_FEATURE_MULTIPLE_PERFORMANCE_POOLS, &mut features.multiple_performance_pools),
        (GPA_FEATURE_CALIBRATED_TIMESTAMPS, &mut features.calibrated_timestamps),
        (GPA_FEATURE_AMD_GPA_INTERFACE, &mut features.amd_gpa_interface),
    ]
}

fn to_flags(mut features: Features) -> u32 {
    feature_flags(&mut features).into_iter().filter(|(_, on)| **on).map(|(flag, _)| flag).sum()
}

/// A feature of a later version is one that this one has no use for.
pub(crate) fn from_flags(flags: u32) -> Features {
    let mut features = Features::default();
    feature_flags(&mut features).into_iter().for_each(|(flag, on)| *on = flags & flag != 0);
    features
}

#[expect(non_camel_case_types, reason = "the header uses Vulkan's name")]
type PFN_vkGetInstanceProcAddr =
    Option<unsafe extern "system" fn(vk::Instance, *const c_char) -> vk::PFN_vkVoidFunction>;

/// The engine's physical device, and the way to its Vulkan functions.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct GpaAdapter {
    /// sizeof(GpaAdapter).
    pub size: usize,
    /// The library calls Vulkan only through this.
    pub get_instance_proc_addr: PFN_vkGetInstanceProcAddr,
    /// An instance of Vulkan 1.1 or later.
    pub instance: VkInstance,
    /// One of the instance's.
    pub physical_device: VkPhysicalDevice,
}

growable!(GpaAdapter up to physical_device);

/// # Safety
/// `adapter` is null or valid.
pub(crate) unsafe fn load(
    adapter: *const GpaAdapter,
) -> Result<(ash::Entry, ash::Instance, vk::PhysicalDevice)> {
    // SAFETY: as the caller promises.
    let adapter = unsafe { arguments::read(adapter, "adapter")? };
    let get_instance_proc_addr = adapter.get_instance_proc_addr;
    let get_instance_proc_addr =
        get_instance_proc_addr.ok_or_else(|| invalid("get_instance_proc_addr is null"))?;
    not_null(adapter.instance, "instance")?;
    not_null(adapter.physical_device, "physical_device")?;
    // SAFETY: the function and the handles are valid.
    unsafe {
        let entry = ash::Entry::from_static_fn(ash::StaticFn { get_instance_proc_addr });
        let instance = ash::Instance::load(entry.static_fn(), adapter.instance);
        let properties = instance.get_physical_device_properties(adapter.physical_device);
        let since_1_1 = c"vkGetPhysicalDeviceFeatures2".as_ptr();
        if properties.api_version < vk::API_VERSION_1_1
            || get_instance_proc_addr(adapter.instance, since_1_1).is_none()
        {
            let message = "the instance and the device must have Vulkan 1.1 or later";
            return Err(GpaStatus::Unsupported.because(message));
        }
        Ok((entry, instance, adapter.physical_device))
    }
}

/// The GPA_FEATURE flags that a device supports, for an engine that enables them itself.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpa_supported_features(
    adapter: *const GpaAdapter,
    features: *mut u32,
) -> GpaStatus {
    // SAFETY: the crate's contract; `load` checks the version.
    guard(|| unsafe {
        let (_, instance, physical_device) = load(adapter)?;
        let supported = Features::supported(&instance, physical_device);
        Out::new(features, "features")?.set(to_flags(supported))
    })
}

/// vkCreateDevice, with every supported feature and extension that profiling uses added. `features`
/// gets the GPA_FEATURE flags that are then on. The feature structures in the pNext chain of `info`
/// are written to. The device is the caller's to destroy.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpa_create_device(
    adapter: *const GpaAdapter,
    info: *const VkDeviceCreateInfo,
    allocator: *const VkAllocationCallbacks,
    device: *mut VkDevice,
    features: *mut u32,
) -> GpaStatus {
    // SAFETY: the crate's contract, and the chain is writable, as the header asks.
    guard(|| unsafe {
        let (device, features) = (Out::new(device, "device")?, Out::new(features, "features")?);
        let info = info.as_ref().ok_or_else(|| invalid("info is null"))?;
        let (_, instance, physical_device) = load(adapter)?;
        let (made, enabled) = Features::supported(&instance, physical_device)
            .enable(info, |info| instance.create_device(physical_device, info, allocator.as_ref()));
        let failed =
            |result| GpaStatus::Driver.because(format!("vkCreateDevice failed: {result:?}"));
        device.set(made.map_err(failed)?.handle())?;
        features.set(to_flags(enabled))
    })
}
