//! Hooks on queues: submissions, presents, labels and waits.

use std::time::Duration;

use ash::vk;

use super::{
    handles::{CommandBuffer, Device},
    hook::{Next, hooks},
    structure::text,
};
use crate::{
    chain::array,
    measure::{
        boundaries,
        submit::{self, Batch, marks_frame_end, note_timeline_values},
    },
    state::Details,
};

type Label<'a> = *const vk::DebugUtilsLabelEXT<'a>;

/// A wait with a shorter limit is a poll, which the layer never holds up.
const SHORTEST_WAIT: Duration = Duration::from_secs(1);

hooks! {
    static HOOKS: Queues;

    PFN_vkGetDeviceQueue(handle: vk::Device, family: u32, index: u32, out: *mut vk::Queue) = |device, next| {
        next.forward();
        device.profiler().inspect(|profiler| profiler.add_queue(*out, family, index));
    };
    PFN_vkGetDeviceQueue2(handle: vk::Device, info: *const vk::DeviceQueueInfo2<'_>, out: *mut vk::Queue) = |device, next| {
        next.forward();
        device.profiler().inspect(|profiler| profiler.add_queue(*out, (*info).queue_family_index, (*info).queue_index));
    };

    PFN_vkQueueSubmit(
        queue: vk::Queue, count: u32, all: *const vk::SubmitInfo<'_>, fence: vk::Fence,
    ) -> vk::Result = |device, next| {
        submit_batches(device, queue, array(all, count), |all| next.call((queue, count, all.as_ptr(), fence)))
    };
    PFN_vkQueueSubmit2 | PFN_vkQueueSubmit2KHR(
        queue: vk::Queue, count: u32, all: *const vk::SubmitInfo2<'_>, fence: vk::Fence,
    ) -> vk::Result = |device, next| {
        submit_batches(device, queue, array(all, count), |all| next.call((queue, count, all.as_ptr(), fence)))
    };
    PFN_vkQueueBindSparse(
        queue: vk::Queue, count: u32, all: *const vk::BindSparseInfo<'_>, fence: vk::Fence,
    ) -> vk::Result = |device, next| {
        let result = next.forward();
        after_binding(device, array(all, count));
        result
    };
    PFN_vkQueuePresentKHR(queue: vk::Queue, info: *const vk::PresentInfoKHR<'_>) -> vk::Result = |device, next| {
        let result = next.forward();
        after_present(device, &*info);
        result
    };

    PFN_vkQueueBeginDebugUtilsLabelEXT(queue: vk::Queue, label: Label<'_>) = |device, next| {
        next.forward();
        let label = text((*label).p_label_name);
        boundaries::after_queue_label(&label);
        device.profiler().inspect(|profiler| profiler.begin_label(queue, &label));
    };
    PFN_vkQueueInsertDebugUtilsLabelEXT(queue: vk::Queue, label: Label<'_>) = |_, next| {
        next.forward();
        boundaries::after_queue_label(&text((*label).p_label_name));
    };
    PFN_vkQueueEndDebugUtilsLabelEXT(queue: vk::Queue) = |device, next| {
        next.forward();
        device.profiler().inspect(|profiler| profiler.end_label(queue));
    };

    PFN_vkQueueWaitIdle(queue: vk::Queue) -> vk::Result = |device, next| wait(device, next, u64::MAX);
    PFN_vkDeviceWaitIdle(handle: vk::Device) -> vk::Result = |device, next| wait(device, next, u64::MAX);
    PFN_vkWaitForFences(
        handle: vk::Device, count: u32, fences: *const vk::Fence, all: u32, limit: u64,
    ) -> vk::Result = |device, next| wait(device, next, limit);
    PFN_vkWaitSemaphores | PFN_vkWaitSemaphoresKHR(
        handle: vk::Device, info: *const vk::SemaphoreWaitInfo<'_>, limit: u64,
    ) -> vk::Result = |device, next| wait(device, next, limit);
}

unsafe fn submit_batches<B: Batch>(
    device: &Device,
    queue: vk::Queue,
    batches: &[B],
    call: impl FnOnce(&[B]) -> vk::Result,
) -> vk::Result {
    let Some(profiler) = device.profiler() else { return call(batches) };
    let submit_own = |batch: &vk::SubmitInfo<'_>| {
        (device.functions.queue_submit)(queue, 1, batch, vk::Fence::null())
    };
    submit::submit(&profiler, queue, batches, CommandBuffer::recorded, submit_own, call)
}

unsafe fn after_binding(device: &Device, batches: &[vk::BindSparseInfo<'_>]) {
    for batch in batches {
        let waits = array(batch.p_wait_semaphores, batch.wait_semaphore_count);
        let signals = array(batch.p_signal_semaphores, batch.signal_semaphore_count);
        note_timeline_values(&device.objects, batch.p_next, waits, signals);
    }
    boundaries::after_submit(
        false,
        false,
        batches.iter().any(|batch| marks_frame_end(batch.p_next)),
    );
}

unsafe fn after_present(device: &Device, info: &vk::PresentInfoKHR<'_>) {
    let window = |&swapchain: &vk::SwapchainKHR| {
        let known = device.objects.get(swapchain, |details| match details {
            Details::Swapchain { window, .. } => Some(*window),
            _ => None,
        });
        // The swapchains of displays, which no hook sees made, count as one window.
        known.unwrap_or(u32::MAX)
    };
    let windows: Vec<u32> =
        array(info.p_swapchains, info.swapchain_count).iter().map(window).collect();
    boundaries::after_present(&windows, marks_frame_end(info.p_next));
}

/// `limit` is the program's, in nanoseconds.
unsafe fn wait<A: Copy>(device: &Device, next: &Next<A, vk::Result>, limit: u64) -> vk::Result {
    let result = next.forward();
    if result == vk::Result::SUCCESS && Duration::from_nanos(limit) >= SHORTEST_WAIT {
        device.profiler().inspect(|profiler| boundaries::after_wait(profiler));
    }
    result
}
