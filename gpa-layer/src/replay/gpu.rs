//! The program's device, as replay uses it.

use std::{ffi::CStr, mem::transmute, sync::Arc};

use ash::vk::{self, AccessFlags as Access, PipelineStageFlags as Stage};

use super::{Reason, counting};
use crate::call::{Call, CommandFunctions, Function};

pub(crate) struct Gpu {
    /// Only its functions of Vulkan 1.0 are called.
    pub(super) device: ash::Device,
    pub(super) commands: Arc<CommandFunctions>,
    pub(super) create_render_pass2: Option<vk::PFN_vkCreateRenderPass2>,
    pub(super) memory: vk::PhysicalDeviceMemoryProperties,
    pub(super) limits: vk::PhysicalDeviceLimits,
    pub(super) families: Vec<vk::QueueFamilyProperties>,
    /// If shaders are instrumented.
    pub(super) counting: Option<counting::Functions>,
    instance: ash::Instance,
    handle: vk::PhysicalDevice,
    surface_capabilities: Option<vk::PFN_vkGetPhysicalDeviceSurfaceCapabilitiesKHR>,
}

/// Makes the reason from the result of a call that failed.
pub(super) fn failed(call: &str) -> impl Fn(vk::Result) -> Reason {
    move |result| format!("{call} failed with VK_{result:?}")
}

impl Gpu {
    /// All functions are those of the next layer.
    pub(crate) unsafe fn new(
        (entry, instance): (&ash::Entry, &ash::Instance),
        handle: vk::PhysicalDevice,
        device: ash::Device,
        commands: Arc<CommandFunctions>,
        counting: Option<counting::Functions>,
    ) -> Self {
        let of_device = |name: &CStr| instance.get_device_proc_addr(device.handle(), name.as_ptr());
        let create_render_pass2 =
            of_device(c"vkCreateRenderPass2KHR").or_else(|| of_device(c"vkCreateRenderPass2"));
        let capabilities = c"vkGetPhysicalDeviceSurfaceCapabilitiesKHR".as_ptr();
        Self {
            create_render_pass2: create_render_pass2
                .map(|one| transmute::<Function, vk::PFN_vkCreateRenderPass2>(one)),
            surface_capabilities: entry
                .get_instance_proc_addr(instance.handle(), capabilities)
                .map(|one| {
                    transmute::<Function, vk::PFN_vkGetPhysicalDeviceSurfaceCapabilitiesKHR>(one)
                }),
            memory: instance.get_physical_device_memory_properties(handle),
            limits: instance.get_physical_device_properties(handle).limits,
            families: instance.get_physical_device_queue_family_properties(handle),
            instance: instance.clone(),
            handle,
            device,
            commands,
            counting,
        }
    }

    pub(super) unsafe fn features(
        &self,
        format: vk::Format,
        tiling: vk::ImageTiling,
    ) -> vk::FormatFeatureFlags {
        let all = self.instance.get_physical_device_format_properties(self.handle, format);
        match tiling {
            vk::ImageTiling::LINEAR => all.linear_tiling_features,
            _ => all.optimal_tiling_features,
        }
    }

    pub(super) unsafe fn can_copy(&self, format: vk::Format, tiling: vk::ImageTiling) -> bool {
        self.features(format, tiling)
            .contains(vk::FormatFeatureFlags::TRANSFER_SRC | vk::FormatFeatureFlags::TRANSFER_DST)
    }

    /// Whether [`enable_features`](super::split::enable_features) has found both.
    pub(super) unsafe fn can_number_draws(&self) -> bool {
        let features = self.instance.get_physical_device_features(self.handle);
        features.multi_draw_indirect != 0 && features.draw_indirect_first_instance != 0
    }

    /// What the images of a swapchain for this surface can be used for.
    pub(super) unsafe fn surface_usage(&self, surface: vk::SurfaceKHR) -> vk::ImageUsageFlags {
        let mut capabilities = vk::SurfaceCapabilitiesKHR::default();
        let result =
            self.surface_capabilities.map(|get| get(self.handle, surface, &mut capabilities));
        if result == Some(vk::Result::SUCCESS) {
            capabilities.supported_usage_flags
        } else {
            Default::default()
        }
    }

    /// Records a call of the layer's own, whose extension the program has used.
    pub(super) unsafe fn record(&self, handle: vk::CommandBuffer, call: Call) {
        self.commands.name(call).inspect(|command| self.commands.record(handle, command));
    }

    /// Makes all later work wait for all earlier work, and see what it wrote. So does the host,
    /// unless a resource changes its queue family, for which Vulkan forbids that.
    pub(super) unsafe fn barrier(
        &self,
        handle: vk::CommandBuffer,
        buffers: &[vk::BufferMemoryBarrier<'_>],
        images: &[vk::ImageMemoryBarrier<'_>],
    ) {
        let changes_family = buffers
            .iter()
            .any(|one| one.src_queue_family_index != one.dst_queue_family_index)
            || images.iter().any(|one| one.src_queue_family_index != one.dst_queue_family_index);
        let (host, host_access) =
            if changes_family { Default::default() } else { (Stage::HOST, Access::HOST_READ) };
        let memory = vk::MemoryBarrier::default()
            .src_access_mask(Access::MEMORY_WRITE)
            .dst_access_mask(ANY_ACCESS | host_access);
        let (before, after) = (Stage::ALL_COMMANDS, Stage::ALL_COMMANDS | host);
        self.device.cmd_pipeline_barrier(
            handle,
            before,
            after,
            Default::default(),
            &[memory],
            buffers,
            images,
        );
    }
}

pub(super) const ANY_ACCESS: Access =
    Access::from_raw(Access::MEMORY_READ.as_raw() | Access::MEMORY_WRITE.as_raw());
