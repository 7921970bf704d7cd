//! Hooks that create, name and destroy the objects that the layer must know.

use ash::vk::{self, Handle};

use super::{
    handles::{Allocator, CommandBuffer, Device},
    hook::{Next, hooks},
    structure::text,
};
use crate::{
    chain::{array, find},
    measure::launcher::log,
    protocol::Event,
    state::{Details, RenderPassInfo, WINDOWS, shaders::module_hash},
};

/// Forwards a call that writes a new object to `out`, and keeps its details, if it has any.
unsafe fn create<A: Copy, H: Handle + Copy, D: Into<Option<Details>>>(
    device: &Device,
    next: &Next<A, vk::Result>,
    out: *mut H,
    details: impl FnOnce() -> D,
) -> vk::Result {
    let result = next.forward();
    if result == vk::Result::SUCCESS
        && let Some(details) = details().into()
    {
        device.objects.insert(*out, details);
    }
    result
}

pub(super) unsafe fn destroy<A: Copy>(device: &Device, next: &Next<A, ()>, object: impl Handle) {
    if let Some(Details::Swapchain { window, .. }) = device.objects.remove(object) {
        WINDOWS.lock().remove_swapchain(window);
    }
    next.forward();
}

fn swapchain(info: &vk::SwapchainCreateInfoKHR<'_>) -> Details {
    let mut windows = WINDOWS.lock();
    let (window, is_new) = windows.add_swapchain(info.surface);
    if is_new {
        log(Event::Window { width: info.image_extent.width, height: info.image_extent.height });
    }
    Details::Swapchain { window, images: Vec::new() }
}

unsafe fn timeline(info: &vk::SemaphoreCreateInfo<'_>) -> Option<Details> {
    let kind = find::<vk::SemaphoreTypeCreateInfo<'_>>(info.p_next)?.semaphore_type;
    (kind == vk::SemaphoreType::TIMELINE).then_some(Details::Timeline { awaited: 0, signalled: 0 })
}

hooks! {
    static HOOKS: Objects;

    PFN_vkCreateShaderModule(
        handle: vk::Device, info: *const vk::ShaderModuleCreateInfo<'_>, allocator: Allocator<'_>, out: *mut vk::ShaderModule,
    ) -> vk::Result = |device, next| create(device, next, out, || Details::Shaders(Some(module_hash(&*info))));
    PFN_vkCreateBuffer(
        handle: vk::Device, info: *const vk::BufferCreateInfo<'_>, allocator: Allocator<'_>, out: *mut vk::Buffer,
    ) -> vk::Result = |device, next| create(device, next, out, || Details::Buffer);
    PFN_vkCreateImage(
        handle: vk::Device, info: *const vk::ImageCreateInfo<'_>, allocator: Allocator<'_>, out: *mut vk::Image,
    ) -> vk::Result = |device, next| create(device, next, out, || Details::Image { samples: (*info).samples.as_raw() });
    PFN_vkCreateImageView(
        handle: vk::Device, info: *const vk::ImageViewCreateInfo<'_>, allocator: Allocator<'_>, out: *mut vk::ImageView,
    ) -> vk::Result = |device, next| create(device, next, out, || Details::ImageView { image: (*info).image });
    PFN_vkCreateFramebuffer(
        handle: vk::Device, info: *const vk::FramebufferCreateInfo<'_>, allocator: Allocator<'_>, out: *mut vk::Framebuffer,
    ) -> vk::Result = |device, next| create(device, next, out, || Details::Framebuffer { layers: (*info).layers });
    PFN_vkCreateRenderPass(
        handle: vk::Device, info: *const vk::RenderPassCreateInfo<'_>, allocator: Allocator<'_>, out: *mut vk::RenderPass,
    ) -> vk::Result = |device, next| create(device, next, out, || Details::RenderPass(RenderPassInfo::new(&*info)));
    PFN_vkCreateRenderPass2 | PFN_vkCreateRenderPass2KHR(
        handle: vk::Device, info: *const vk::RenderPassCreateInfo2<'_>, allocator: Allocator<'_>, out: *mut vk::RenderPass,
    ) -> vk::Result = |device, next| create(device, next, out, || Details::RenderPass(RenderPassInfo::new2(&*info)));
    PFN_vkCreateQueryPool(
        handle: vk::Device, info: *const vk::QueryPoolCreateInfo<'_>, allocator: Allocator<'_>, out: *mut vk::QueryPool,
    ) -> vk::Result = |device, next| create(device, next, out, || Details::QueryPool((*info).query_type));
    PFN_vkCreateCommandPool(
        handle: vk::Device, info: *const vk::CommandPoolCreateInfo<'_>, allocator: Allocator<'_>, out: *mut vk::CommandPool,
    ) -> vk::Result = |device, next| {
        create(device, next, out, || Details::CommandPool { family: (*info).queue_family_index, flags: (*info).flags })
    };
    PFN_vkCreateSemaphore(
        handle: vk::Device, info: *const vk::SemaphoreCreateInfo<'_>, allocator: Allocator<'_>, out: *mut vk::Semaphore,
    ) -> vk::Result = |device, next| create(device, next, out, || timeline(&*info));
    PFN_vkCreateSwapchainKHR(
        handle: vk::Device, info: *const vk::SwapchainCreateInfoKHR<'_>, allocator: Allocator<'_>, out: *mut vk::SwapchainKHR,
    ) -> vk::Result = |device, next| create(device, next, out, || swapchain(&*info));
    PFN_vkGetSwapchainImagesKHR(
        handle: vk::Device, swapchain: vk::SwapchainKHR, count: *mut u32, out: *mut vk::Image,
    ) -> vk::Result = |device, next| {
        let result = next.forward();
        if matches!(result, vk::Result::SUCCESS | vk::Result::INCOMPLETE) {
            device.objects.add_swapchain_images(swapchain, array(out, *count));
        }
        result
    };

    PFN_vkDestroyShaderModule(handle: vk::Device, object: vk::ShaderModule, allocator: Allocator<'_>)
        = |device, next| destroy(device, next, object);
    PFN_vkDestroyBuffer(handle: vk::Device, object: vk::Buffer, allocator: Allocator<'_>)
        = |device, next| destroy(device, next, object);
    PFN_vkDestroyImage(handle: vk::Device, object: vk::Image, allocator: Allocator<'_>)
        = |device, next| destroy(device, next, object);
    PFN_vkDestroyImageView(handle: vk::Device, object: vk::ImageView, allocator: Allocator<'_>)
        = |device, next| destroy(device, next, object);
    PFN_vkDestroyFramebuffer(handle: vk::Device, object: vk::Framebuffer, allocator: Allocator<'_>)
        = |device, next| destroy(device, next, object);
    PFN_vkDestroyRenderPass(handle: vk::Device, object: vk::RenderPass, allocator: Allocator<'_>)
        = |device, next| destroy(device, next, object);
    PFN_vkDestroyQueryPool(handle: vk::Device, object: vk::QueryPool, allocator: Allocator<'_>)
        = |device, next| destroy(device, next, object);
    PFN_vkDestroySemaphore(handle: vk::Device, object: vk::Semaphore, allocator: Allocator<'_>)
        = |device, next| destroy(device, next, object);
    PFN_vkDestroySwapchainKHR(handle: vk::Device, object: vk::SwapchainKHR, allocator: Allocator<'_>)
        = |device, next| destroy(device, next, object);
    PFN_vkDestroyCommandPool(handle: vk::Device, pool: vk::CommandPool, allocator: Allocator<'_>) = |device, next| {
        // A null pool is allowed, and is also that of buffers whose pool is unknown.
        if !pool.is_null() {
            CommandBuffer::remove_all(device, Some(pool));
        }
        destroy(device, next, pool);
    };

    // The loader hands this out even if its extension is off, and some programs call it then.
    PFN_vkSetDebugUtilsObjectNameEXT(
        handle: vk::Device, info: *const vk::DebugUtilsObjectNameInfoEXT<'_>,
    ) -> vk::Result = |device, next| {
        device.objects.set_name((*info).object_type, (*info).object_handle, &text((*info).p_object_name));
        if next.exists() { next.forward() } else { vk::Result::SUCCESS }
    };
}
