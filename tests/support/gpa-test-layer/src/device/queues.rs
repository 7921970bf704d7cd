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
    let mut commands = Vec::new();
    for batch in (0..count as usize).map(|index| &*batches.add(index)) {
        let s_type = vk::StructureType::PERFORMANCE_QUERY_SUBMIT_INFO_KHR;
        let mut passes = chained::<vk::PerformanceQuerySubmitInfoKHR<'_>>(batch.p_next, s_type);
        let pass = passes.next().map_or(0, |info| (*info).counter_pass_index);
        for index in 0..batch.command_buffer_count as usize {
            let (mut model, buffer) = (device.model.lock(), *batch.p_command_buffers.add(index));
            model.run(buffer, pass);
            commands.extend(model.flatten(buffer));
        }
    }
    // Held until the driver has the call, so that the model numbers submissions in its order.
    let queue = device.queue.lock();
    device.model.lock().sessions.submit(&commands, fence);
    (device.next.fp_v1_0().queue_submit)(*queue, count, batches, fence)
}

pub(super) unsafe extern "system" fn wait_idle(queue: vk::Queue) -> vk::Result {
    let device = device_of(queue);
    let queue = device.queue.lock();
    device.model.lock().sessions.finish(None);
    (device.next.fp_v1_0().queue_wait_idle)(*queue)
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
    let result = (device.next.fp_v1_0().wait_for_fences)(handle, count, fences, all, timeout);
    if result == vk::Result::SUCCESS && (all != 0 || count == 1) {
        let sessions = &mut device.model.lock().sessions;
        (0..count as usize).for_each(|index| sessions.finish(Some(*fences.add(index))));
    }
    result
}
