//! Hooks on queues: submissions, presents, labels and waits.

mod rewrite;

use ash::vk;
use rewrite::{Batch, Rewritten};

use crate::{
    capture::{self, Profiler},
    chain::array,
    device::device_of,
    guarded, hook_table,
    protocol::Boundary,
    record::label_text,
};

hook_table! {
    get_queue: b"vkGetDeviceQueue",
    get_queue2: b"vkGetDeviceQueue2",
    submit: b"vkQueueSubmit",
    submit2: b"vkQueueSubmit2" | b"vkQueueSubmit2KHR",
    present: b"vkQueuePresentKHR",
    begin_label: b"vkQueueBeginDebugUtilsLabelEXT",
    end_label: b"vkQueueEndDebugUtilsLabelEXT",
    insert_label: b"vkQueueInsertDebugUtilsLabelEXT",
    queue_wait_idle: b"vkQueueWaitIdle",
    device_wait_idle: b"vkDeviceWaitIdle",
    wait_for_fences: b"vkWaitForFences",
    fence_status: b"vkGetFenceStatus",
    wait_semaphores: b"vkWaitSemaphores" | b"vkWaitSemaphoresKHR",
}

unsafe fn submit_batches<B: Batch>(
    queue: vk::Queue,
    batches: &[B],
    call: impl Fn(&[B]) -> vk::Result,
) -> vk::Result {
    let device = device_of(queue);
    let rewritten = device
        .profiler()
        .and_then(|profiler| guarded(|| Rewritten::new(&profiler, queue, batches)));
    let Some(rewritten) = rewritten else { return call(batches) };
    if !rewritten.resets.is_empty() {
        let resets = [vk::SubmitInfo::default().command_buffers(&rewritten.resets)];
        device.next.queue_submit(queue, &resets, vk::Fence::null()).unwrap_or_else(capture::fault);
    }
    let result = call(&rewritten.batches);
    guarded(|| {
        if result != vk::Result::SUCCESS {
            capture::fault(format_args!("the program's submit call failed: {result}"));
        }
        // Even after a failure the resets may be pending, and the marker is what frees them.
        for submission in rewritten.submissions {
            submission.submitted(queue).unwrap_or_else(capture::fault);
        }
        let has_work = batches.iter().any(|batch| !batch.entries().is_empty());
        if rewritten.ends_frame || (has_work && capture::frames_end_at(&Boundary::Submit)) {
            capture::end_frame();
        }
    });
    result
}

unsafe extern "system" fn submit(
    queue: vk::Queue,
    count: u32,
    all: *const vk::SubmitInfo<'_>,
    fence: vk::Fence,
) -> vk::Result {
    let next = device_of(queue).next.fp_v1_0().queue_submit;
    submit_batches(queue, array(all, count), |all| next(queue, count, all.as_ptr(), fence))
}

unsafe extern "system" fn submit2(
    queue: vk::Queue,
    count: u32,
    all: *const vk::SubmitInfo2<'_>,
    fence: vk::Fence,
) -> vk::Result {
    let next = device_of(queue).next.fp_v1_3().queue_submit2;
    submit_batches(queue, array(all, count), |all| next(queue, count, all.as_ptr(), fence))
}

unsafe extern "system" fn present(
    queue: vk::Queue,
    info: *const vk::PresentInfoKHR<'_>,
) -> vk::Result {
    let result =
        device_of(queue).function::<vk::PFN_vkQueuePresentKHR>(c"vkQueuePresentKHR")(queue, info);
    if capture::frames_end_at(&Boundary::Present) {
        guarded(capture::end_frame);
    }
    result
}

/// Hooks that pass the call on and then tell the profiler.
macro_rules! observed {
    ($($name:ident($first:ident: $first_type:ty $(, $argument:ident: $type:ty)*) -> $result:ty
        { |$device:ident| $next:expr, $then:expr })*) => {$(
        unsafe extern "system" fn $name($first: $first_type $(, $argument: $type)*) -> $result {
            let $device = device_of($first);
            let result = ($next)($first $(, $argument)*);
            guarded(|| $device.profiler().as_deref().map($then));
            result
        }
    )*};
}

observed! {
    get_queue(handle: vk::Device, family: u32, index: u32, out: *mut vk::Queue) -> ()
        { |device| device.next.fp_v1_0().get_device_queue, |p: &Profiler| p.add_queue(*out, family, index) }
    get_queue2(handle: vk::Device, info: &vk::DeviceQueueInfo2<'_>, out: *mut vk::Queue) -> ()
        { |device| device.next.fp_v1_1().get_device_queue2,
          |p: &Profiler| p.add_queue(*out, info.queue_family_index, info.queue_index) }
    begin_label(queue: vk::Queue, label: &vk::DebugUtilsLabelEXT<'_>) -> ()
        { |device| device.labels.queue_begin_debug_utils_label_ext,
          |p: &Profiler| p.begin_label(queue, seen(label)) }
    end_label(queue: vk::Queue) -> ()
        { |device| device.labels.queue_end_debug_utils_label_ext, |p: &Profiler| p.end_label(queue) }
    insert_label(queue: vk::Queue, label: &vk::DebugUtilsLabelEXT<'_>) -> ()
        { |device| device.labels.queue_insert_debug_utils_label_ext, |_| seen(label) }
    queue_wait_idle(queue: vk::Queue) -> vk::Result
        { |device| device.next.fp_v1_0().queue_wait_idle, Profiler::checkpoint }
    device_wait_idle(handle: vk::Device) -> vk::Result
        { |device| device.next.fp_v1_0().device_wait_idle, Profiler::checkpoint }
    wait_for_fences(handle: vk::Device, count: u32, fences: *const vk::Fence, all: u32, limit: u64) -> vk::Result
        { |device| device.next.fp_v1_0().wait_for_fences, Profiler::checkpoint }
    fence_status(handle: vk::Device, fence: vk::Fence) -> vk::Result
        { |device| device.next.fp_v1_0().get_fence_status, Profiler::checkpoint }
    wait_semaphores(handle: vk::Device, info: *const vk::SemaphoreWaitInfo<'_>, limit: u64) -> vk::Result
        { |device| device.next.fp_v1_2().wait_semaphores, Profiler::checkpoint }
}

/// A queue label's text. It ends a frame if the job says so.
unsafe fn seen(label: &vk::DebugUtilsLabelEXT<'_>) -> String {
    let text = label_text(label);
    if capture::frames_end_at(&Boundary::Label(text.clone())) {
        capture::end_frame();
    }
    text
}
