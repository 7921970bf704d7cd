//! Hooks that create, name and destroy the other objects that the layer must know.

use std::sync::Arc;

use ash::vk::{self, Handle};

use super::{
    handles::{Allocator, CommandBuffer, Device},
    hook::{Next, hooks},
    resources::then,
};
use crate::{
    call::text,
    chain::find,
    state::{Details, RenderPassInfo, WINDOWS},
};

/// Keeps the details of the object at `out`, if the call with this `result` has made one.
pub(super) unsafe fn create<H: Handle + Copy>(
    device: &Device,
    result: vk::Result,
    out: *mut H,
    details: impl FnOnce() -> Details,
) -> vk::Result {
    if result == vk::Result::SUCCESS {
        device.objects.insert(*out, details());
    }
    result
}

/// A replay may be copying an object that no work of the program's uses.
pub(super) unsafe fn destroy<A: Copy>(device: &Device, next: &Next<A, ()>, object: impl Handle) {
    let _turn = device.between_replays();
    if let Some(Details::Swapchain { window, .. }) = device.objects.remove(object) {
        WINDOWS.lock().remove_swapchain(window);
    }
    next.forward();
}

/// The program's allocation callbacks, for a call that the layer puts off.
struct Callbacks(Option<vk::AllocationCallbacks<'static>>);

// SAFETY: Vulkan may call them on any thread that is inside one of its commands.
unsafe impl Send for Callbacks {}
// SAFETY: they are only read.
unsafe impl Sync for Callbacks {}

impl Callbacks {
    fn get(&self) -> Allocator<'static> {
        self.0.as_ref().map_or(std::ptr::null(), std::ptr::from_ref)
    }
}

/// It is put off while stored command buffers or recipes use the object, which all go before the device does.
pub(super) unsafe fn destroy_later<H: Handle + Copy + Send + Sync + 'static>(
    device: &Device,
    (handle, object, allocator): (vk::Device, H, Allocator<'_>),
    destroy: unsafe extern "system" fn(vk::Device, H, Allocator<'_>),
    forward: impl FnOnce(),
) {
    let removed = device.objects.remove(object);
    let destruction = match &removed {
        Some(Details::PipelineLayout(layout)) => Some(&layout.destruction),
        Some(Details::SetLayout(layout)) => Some(&layout.destruction),
        Some(Details::RenderPass(info)) => Some(&info.destruction),
        _ => None,
    };
    let callbacks =
        Callbacks(allocator.cast::<vk::AllocationCallbacks<'static>>().as_ref().copied());
    destruction.map_or_else(forward, |later| {
        later.request(move || destroy(handle, object, callbacks.get()))
    });
}

hooks! {
    static HOOKS: Objects;

    PFN_vkCreateRenderPass(
        handle: vk::Device, info: *const vk::RenderPassCreateInfo<'_>, allocator: Allocator<'_>, out: *mut vk::RenderPass,
    ) -> vk::Result = |device, next| {
        create(device, next.forward(), out, || Details::RenderPass(Arc::new(RenderPassInfo::new(&*info))))
    };
    PFN_vkCreateRenderPass2 | PFN_vkCreateRenderPass2KHR(
        handle: vk::Device, info: *const vk::RenderPassCreateInfo2<'_>, allocator: Allocator<'_>, out: *mut vk::RenderPass,
    ) -> vk::Result = |device, next| {
        create(device, next.forward(), out, || Details::RenderPass(Arc::new(RenderPassInfo::new2(&*info))))
    };
    PFN_vkCreateQueryPool(
        handle: vk::Device, info: *const vk::QueryPoolCreateInfo<'_>, allocator: Allocator<'_>, out: *mut vk::QueryPool,
    ) -> vk::Result = |device, next| {
        let vk::QueryPoolCreateInfo { query_type, query_count: count, pipeline_statistics: statistics, .. } = *info;
        create(device, next.forward(), out, || Details::QueryPool { query_type, count, statistics })
    };
    PFN_vkCreateCommandPool(
        handle: vk::Device, info: *const vk::CommandPoolCreateInfo<'_>, allocator: Allocator<'_>, out: *mut vk::CommandPool,
    ) -> vk::Result = |device, next| {
        let vk::CommandPoolCreateInfo { queue_family_index: family, flags, .. } = *info;
        create(device, next.forward(), out, || Details::CommandPool { family, flags })
    };
    PFN_vkCreateSemaphore(
        handle: vk::Device, info: *const vk::SemaphoreCreateInfo<'_>, allocator: Allocator<'_>, out: *mut vk::Semaphore,
    ) -> vk::Result = |device, next| then(next, || {
        let kind = find::<vk::SemaphoreTypeCreateInfo<'_>>((*info).p_next);
        if kind.is_some_and(|kind| kind.semaphore_type == vk::SemaphoreType::TIMELINE) {
            device.objects.timelines.add(*out);
        }
    });

    PFN_vkDestroyRenderPass(handle: vk::Device, object: vk::RenderPass, allocator: Allocator<'_>) = |device, next| {
        destroy_later(device, (handle, object, allocator), device.functions.destroy_render_pass, || next.forward());
    };
    PFN_vkDestroyQueryPool(handle: vk::Device, object: vk::QueryPool, allocator: Allocator<'_>)
        = |device, next| destroy(device, next, object);
    PFN_vkDestroySemaphore(handle: vk::Device, object: vk::Semaphore, allocator: Allocator<'_>)
        = |device, next| { device.objects.timelines.remove(object); next.forward() };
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
