//! Hooks on queues: submissions, presents, labels and waits.

use std::{cell::Cell, time::Duration};

use ash::vk;

use super::{
    handles::{CommandBuffer, Device},
    hook::{Next, Returned, hooks},
};
use crate::{
    call::text,
    chain::array,
    measure::{
        Batch, boundaries,
        launcher::guarded,
        semaphore_values,
        submit::{SubmitCall, marks_frame_end},
    },
    state::{
        Details,
        resources::{Backing, Resource},
    },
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
        submit_batches(device, (queue, array(all, count), fence), |some, fence| {
            next.call((queue, some.len() as u32, some.as_ptr(), fence))
        })
    };
    PFN_vkQueueSubmit2 | PFN_vkQueueSubmit2KHR(
        queue: vk::Queue, count: u32, all: *const vk::SubmitInfo2<'_>, fence: vk::Fence,
    ) -> vk::Result = |device, next| {
        submit_batches(device, (queue, array(all, count), fence), |some, fence| {
            next.call((queue, some.len() as u32, some.as_ptr(), fence))
        })
    };
    PFN_vkQueueBindSparse(
        queue: vk::Queue, count: u32, all: *const vk::BindSparseInfo<'_>, fence: vk::Fence,
    ) -> vk::Result = |device, next| {
        let result = in_turn(device, next);
        after_binding(device, queue, array(all, count));
        result
    };
    PFN_vkQueuePresentKHR(queue: vk::Queue, info: *const vk::PresentInfoKHR<'_>) -> vk::Result = |device, next| {
        let result = in_turn(device, next);
        after_present(device, &*info);
        result
    };

    PFN_vkQueueBeginDebugUtilsLabelEXT(queue: vk::Queue, label: Label<'_>) = |device, next| {
        in_turn(device, next);
        let label = text((*label).p_label_name);
        boundaries::after_queue_label(&label);
        device.profiler().inspect(|profiler| profiler.begin_label(queue, &label));
    };
    PFN_vkQueueInsertDebugUtilsLabelEXT(queue: vk::Queue, label: Label<'_>) = |device, next| {
        in_turn(device, next);
        boundaries::after_queue_label(&text((*label).p_label_name));
    };
    PFN_vkQueueEndDebugUtilsLabelEXT(queue: vk::Queue) = |device, next| {
        in_turn(device, next);
        device.profiler().inspect(|profiler| profiler.end_label(queue));
    };

    PFN_vkQueueWaitIdle(queue: vk::Queue) -> vk::Result = |device, next| after_wait(device, in_turn(device, next), u64::MAX);
    PFN_vkDeviceWaitIdle(handle: vk::Device) -> vk::Result = |device, next| after_wait(device, in_turn(device, next), u64::MAX);
    PFN_vkWaitForFences(
        handle: vk::Device, count: u32, fences: *const vk::Fence, all: u32, limit: u64,
    ) -> vk::Result = |device, next| after_wait(device, next.forward(), limit);
    PFN_vkWaitSemaphores | PFN_vkWaitSemaphoresKHR(
        handle: vk::Device, info: *const vk::SemaphoreWaitInfo<'_>, limit: u64,
    ) -> vk::Result = |device, next| after_wait(device, next.forward(), limit);
}

/// Forwards a call that uses a queue, as a replay uses all.
unsafe fn in_turn<A: Copy, R: Returned>(device: &Device, next: &Next<A, R>) -> R {
    let _turn = device.between_replays();
    next.forward()
}

unsafe fn submit_batches<B: Batch>(
    device: &Device,
    (queue, batches, fence): (vk::Queue, &[B], vk::Fence),
    forward: impl Fn(&[B], vk::Fence) -> vk::Result,
) -> vk::Result {
    let Some(profiler) = device.profiler() else { return forward(batches, fence) };
    // A call that is made in parts cannot be made again after a panic, so the rest is.
    let (made, result) = (Cell::new(0), Cell::new(None));
    let forward = &|some: &[B], fence| {
        made.set(made.get() + some.len());
        result.set(Some(forward(some, fence)));
        result.get().unwrap_or_default()
    };
    let submit_own = &|batch: &vk::SubmitInfo<'_>| {
        (device.functions.queue_submit)(queue, 1, batch, vk::Fence::null())
    };
    let call = SubmitCall {
        queue,
        batches,
        fence,
        recording: CommandBuffer::recording_of,
        forward,
        submit_own,
    };
    let submit = || match device.replayer.get() {
        Some(replayer) => replayer.submit(&profiler, &call),
        None => call.run(&profiler, (batches, fence), None),
    };
    guarded(|| call.then_end_frame(submit)).unwrap_or_else(|| match result.get() {
        Some(result) if made.get() == batches.len() || result != vk::Result::SUCCESS => result,
        _ => forward(&batches[made.get()..], fence),
    })
}

unsafe fn after_binding(device: &Device, queue: vk::Queue, batches: &[vk::BindSparseInfo<'_>]) {
    for batch in batches {
        let waits = array(batch.p_wait_semaphores, batch.wait_semaphore_count);
        let signals = array(batch.p_signal_semaphores, batch.signal_semaphore_count);
        let value = |semaphore| (device.profiler()?.device.semaphore_value)(semaphore);
        let semaphores = semaphore_values(batch.p_next, waits, signals);
        device.objects.note_batch(queue, semaphores, [].iter(), value);
        let buffers = array(batch.p_buffer_binds, batch.buffer_bind_count).iter();
        let opaque = array(batch.p_image_opaque_binds, batch.image_opaque_bind_count)
            .iter()
            .map(|one| one.image);
        let images = array(batch.p_image_binds, batch.image_bind_count)
            .iter()
            .map(|one| one.image)
            .chain(opaque);
        let bound =
            buffers.map(|one| Resource::Buffer(one.buffer)).chain(images.map(Resource::Image));
        bound.for_each(|resource| device.objects.bind(resource, Backing::Elsewhere));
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
fn after_wait(device: &Device, result: vk::Result, limit: u64) -> vk::Result {
    if result == vk::Result::SUCCESS && Duration::from_nanos(limit) >= SHORTEST_WAIT {
        device.profiler().inspect(|profiler| boundaries::after_wait(profiler));
    }
    result
}
