//! The simulated queues, which all submit to the driver's only queue.

use std::{ptr, sync::atomic::Ordering::SeqCst};

use ash::vk::{self, Handle};

use super::{OUT_OF_MEMORY, device_of};
use crate::chained;

pub(super) unsafe extern "system" fn get_queue(
    device: vk::Device,
    family: u32,
    index: u32,
    out: &mut vk::Queue,
) {
    let device = device_of(device);
    *out = match family {
        0 => *device.queue.lock(),
        _ => vk::Queue::from_raw(
            ptr::from_ref(&device.queues[family as usize - 1][index as usize]) as u64,
        ),
    };
}

pub(super) unsafe extern "system" fn submit(
    queue: vk::Queue,
    count: u32,
    batches: *const vk::SubmitInfo<'_>,
    fence: vk::Fence,
) -> vk::Result {
    let device = device_of(queue);
    if device.control.lost.load(SeqCst) {
        return vk::Result::ERROR_DEVICE_LOST;
    }
    if device.control.fails() {
        return OUT_OF_MEMORY;
    }
    for batch in (0..count as usize).map(|index| &*batches.add(index)) {
        let s_type = vk::StructureType::PERFORMANCE_QUERY_SUBMIT_INFO_KHR;
        let mut passes = chained::<vk::PerformanceQuerySubmitInfoKHR<'_>>(batch.p_next, s_type);
        let pass = passes.next().map_or(0, |info| (*info).counter_pass_index);
        for index in 0..batch.command_buffer_count as usize {
            device.model.lock().run(*batch.p_command_buffers.add(index), pass);
        }
    }
    (device.next.fp_v1_0().queue_submit)(*device.queue.lock(), count, batches, fence)
}

pub(super) unsafe extern "system" fn wait_idle(queue: vk::Queue) -> vk::Result {
    let device = device_of(queue);
    (device.next.fp_v1_0().queue_wait_idle)(*device.queue.lock())
}

pub(super) unsafe extern "system" fn wait_for_fences(
    handle: vk::Device,
    count: u32,
    fences: *const vk::Fence,
    all: vk::Bool32,
    timeout: u64,
) -> vk::Result {
    let device = device_of(handle);
    if device.control.fails() {
        return OUT_OF_MEMORY;
    }
    (device.next.fp_v1_0().wait_for_fences)(handle, count, fences, all, timeout)
}
