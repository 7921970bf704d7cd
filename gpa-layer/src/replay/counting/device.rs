//! What instrumented shaders need of the device.

use std::{
    ffi::{CStr, c_void},
    ptr,
};

use ash::{ext, khr, vk};
use gpa_spirv::{Options, Stage};

use crate::{
    chain::{find, find_mut, is_enabled},
    state::recipe::stages_in,
};

type Addresses<'a> = vk::PhysicalDeviceBufferDeviceAddressFeatures<'a>;
type Executables<'a> = vk::PhysicalDevicePipelineExecutablePropertiesFeaturesKHR<'a>;
type MemoryModel<'a> = vk::PhysicalDeviceVulkanMemoryModelFeatures<'a>;
type Version12<'a> = vk::PhysicalDeviceVulkan12Features<'a>;

/// The features that a new device gets besides the program's.
pub(crate) struct Features {
    addresses: Addresses<'static>,
    executables: Executables<'static>,
}

impl Features {
    /// Those for a device that the program describes in `info`, or why it cannot have them.
    pub(crate) unsafe fn new(
        instance: &ash::Instance,
        gpu: vk::PhysicalDevice,
        info: &vk::DeviceCreateInfo<'_>,
    ) -> Result<Self, &'static str> {
        gpa_vulkan::instrumentation(instance, gpu)?;
        if is_enabled(info, ext::buffer_device_address::NAME) {
            return Err(
                "the program enables VK_EXT_buffer_device_address, which excludes the addresses that counting needs",
            );
        }
        // With it, the counters' atomics need a further feature.
        let has_memory_model = find::<Version12<'_>>(info.p_next)
            .is_some_and(|own| own.vulkan_memory_model != 0)
            || find::<MemoryModel<'_>>(info.p_next).is_some_and(|own| own.vulkan_memory_model != 0);
        if has_memory_model {
            let mut offered = MemoryModel::default();
            instance.get_physical_device_features2(
                gpu,
                &mut vk::PhysicalDeviceFeatures2::default().push_next(&mut offered),
            );
            if offered.vulkan_memory_model_device_scope == 0 {
                return Err(
                    "the program enables vulkanMemoryModel, and the device lacks vulkanMemoryModelDeviceScope",
                );
            }
        }
        let all = instance.enumerate_device_extension_properties(gpu).unwrap_or_default();
        let has_statistics = all.iter().any(|one| {
            one.extension_name_as_c_str() == Ok(khr::pipeline_executable_properties::NAME)
        });
        // Each extension requires its feature.
        let executables = Executables::default().pipeline_executable_info(has_statistics);
        Ok(Self { addresses: Addresses::default().buffer_device_address(true), executables })
    }

    pub(crate) fn extensions(&self) -> impl Iterator<Item = &'static CStr> {
        let has_statistics = self.executables.pipeline_executable_info != 0;
        [khr::buffer_device_address::NAME]
            .into_iter()
            .chain(has_statistics.then_some(khr::pipeline_executable_properties::NAME))
    }

    /// Turns them on in `core` and in a writable `chain`, which may then point at `self`.
    pub(crate) unsafe fn enable(
        &mut self,
        core: &mut vk::PhysicalDeviceFeatures,
        chain: &mut *const c_void,
    ) {
        (core.vertex_pipeline_stores_and_atomics, core.fragment_stores_and_atomics) =
            (vk::TRUE, vk::TRUE);
        if let Some(own) = find_mut::<MemoryModel<'_>>(*chain) {
            own.vulkan_memory_model_device_scope |= own.vulkan_memory_model;
        }
        if let Some(own) = find_mut::<Version12<'_>>(*chain) {
            own.buffer_device_address = vk::TRUE;
            own.vulkan_memory_model_device_scope |= own.vulkan_memory_model;
        } else if let Some(own) = find_mut::<Addresses<'_>>(*chain) {
            own.buffer_device_address = vk::TRUE;
        } else {
            self.addresses.p_next = chain.cast_mut();
            *chain = ptr::from_mut(&mut self.addresses).cast();
        }
        if let Some(own) = find_mut::<Executables<'_>>(*chain) {
            own.pipeline_executable_info |= self.executables.pipeline_executable_info;
        } else if self.executables.pipeline_executable_info != 0 {
            self.executables.p_next = chain.cast_mut();
            *chain = ptr::from_mut(&mut self.executables).cast();
        }
    }
}

/// The functions and limits of a device that has the [`Features`].
pub(crate) struct Functions {
    pub(in crate::replay) addresses: khr::buffer_device_address::Device,
    /// These two are called only for objects that the program has made with them.
    pub(in crate::replay) objects: ext::shader_object::Device,
    pub(in crate::replay) rays: khr::ray_tracing_pipeline::Device,
    pub(in crate::replay) statistics: Option<khr::pipeline_executable_properties::Device>,
    /// The size of a shader group's handle, and the alignment of a table of them.
    pub(in crate::replay) group_handles: (usize, u64),
    /// The size of a subgroup, unless a pipeline requires another.
    pub(in crate::replay) subgroup_size: u32,
    subgroups: (vk::ShaderStageFlags, vk::SubgroupFeatureFlags),
}

impl Functions {
    /// `info` is the program's own.
    pub(crate) unsafe fn new(
        (instance, gpu): (&ash::Instance, vk::PhysicalDevice),
        (device, info): (&ash::Device, &vk::DeviceCreateInfo<'_>),
        features: &Features,
    ) -> Self {
        let mut subgroups = vk::PhysicalDeviceSubgroupProperties::default();
        let mut rays = vk::PhysicalDeviceRayTracingPipelinePropertiesKHR::default();
        let mut all = vk::PhysicalDeviceProperties2::default().push_next(&mut subgroups);
        if is_enabled(info, khr::ray_tracing_pipeline::NAME) {
            all = all.push_next(&mut rays);
        }
        instance.get_physical_device_properties2(gpu, &mut all);
        let has_statistics = features.executables.pipeline_executable_info != 0;
        Self {
            addresses: khr::buffer_device_address::Device::new(instance, device),
            objects: ext::shader_object::Device::new(instance, device),
            rays: khr::ray_tracing_pipeline::Device::new(instance, device),
            statistics: has_statistics
                .then(|| khr::pipeline_executable_properties::Device::new(instance, device)),
            group_handles: (
                rays.shader_group_handle_size as usize,
                rays.shader_group_base_alignment.max(1).into(),
            ),
            subgroup_size: subgroups.subgroup_size,
            subgroups: (subgroups.supported_stages, subgroups.supported_operations),
        }
    }

    /// What the added code may use in a stage.
    pub(in crate::replay) fn options(&self, stage: Stage) -> Options {
        use vk::SubgroupFeatureFlags as Operations;
        let (stages, operations) = self.subgroups;
        let has = |wanted| {
            stages_in(stages).any(|one| one == stage)
                && operations.contains(Operations::BASIC | wanted)
        };
        Options {
            subgroup_vote: has(Operations::VOTE),
            subgroup_arithmetic: has(Operations::ARITHMETIC),
            ..Options::default()
        }
    }

    pub(in crate::replay) unsafe fn address(&self, buffer: vk::Buffer) -> u64 {
        self.addresses
            .get_buffer_device_address(&vk::BufferDeviceAddressInfo::default().buffer(buffer))
    }
}
