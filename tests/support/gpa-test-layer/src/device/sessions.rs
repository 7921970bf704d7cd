//! The commands of `VK_AMD_gpa_interface`, which the driver never sees.

use std::{slice::from_raw_parts, sync::atomic::Ordering::SeqCst};

use ash::vk;

use super::{Allocator, OUT_OF_MEMORY, device_of};
use crate::{
    amd::{GpaCommand, PerfCounter, properties::Extending},
    model::Command,
};

/// The start of `VkGpaSampleBeginInfoAMD`, which is all that a cumulative sample uses.
#[repr(C)]
pub(super) struct SampleInfo {
    sample_type: u32,
    internal_operations_and_flush: [u32; 2],
    is_masked: u32,
    mask: u32,
    counter_count: u32,
    counters: *const PerfCounter,
}

/// Makes a call that can run out of memory.
unsafe fn fallible(parent: impl vk::Handle, call: impl FnOnce()) -> vk::Result {
    if device_of(parent).control.fails() {
        return OUT_OF_MEMORY;
    }
    call();
    vk::Result::SUCCESS
}

unsafe fn record(buffer: vk::CommandBuffer, command: GpaCommand) {
    device_of(buffer).model.lock().record(buffer, Command::Gpa(command));
}

pub(super) unsafe extern "system" fn set_clock_mode(
    device: vk::Device,
    info: &Extending<u32>,
) -> vk::Result {
    device_of(device).model.lock().sessions.set_clock_mode(info.body)
}

pub(super) unsafe extern "system" fn create(
    device: vk::Device,
    info: &Extending<u64>,
    _: Allocator,
    out: *mut u64,
) -> vk::Result {
    fallible(device, || {
        device_of(device).control.objects_created.fetch_add(1, SeqCst);
        *out = device_of(device).model.lock().sessions.create(info.body);
    })
}

pub(super) unsafe extern "system" fn destroy(device: vk::Device, session: u64, _: Allocator) {
    device_of(device).model.lock().sessions.destroy(session);
}

pub(super) unsafe extern "system" fn reset(device: vk::Device, session: u64) -> vk::Result {
    fallible(device, || device_of(device).model.lock().sessions.reset(session))
}

pub(super) unsafe extern "system" fn status(device: vk::Device, session: u64) -> vk::Result {
    match device_of(device).model.lock().sessions.is_ready(session) {
        true => fallible(device, || ()),
        false => vk::Result::NOT_READY,
    }
}

pub(super) unsafe extern "system" fn results(
    device: vk::Device,
    session: u64,
    sample: u32,
    size: &mut usize,
    data: *mut u64,
) -> vk::Result {
    let values = device_of(device).model.lock().sessions.results(session, sample);
    if !data.is_null() && *size < size_of_val(&values[..]) {
        return vk::Result::INCOMPLETE;
    }
    fallible(device, || {
        *size = size_of_val(&values[..]);
        if !data.is_null() {
            data.copy_from(values.as_ptr(), values.len());
        }
    })
}

pub(super) unsafe extern "system" fn begin(buffer: vk::CommandBuffer, session: u64) -> vk::Result {
    fallible(buffer, || record(buffer, GpaCommand::BeginSession(session)))
}

pub(super) unsafe extern "system" fn end(buffer: vk::CommandBuffer, session: u64) -> vk::Result {
    fallible(buffer, || record(buffer, GpaCommand::EndSession(session)))
}

pub(super) unsafe extern "system" fn begin_sample(
    buffer: vk::CommandBuffer,
    session: u64,
    info: &Extending<SampleInfo>,
    id: *mut u32,
) -> vk::Result {
    let SampleInfo { sample_type, is_masked, mask, counter_count, counters, .. } = info.body;
    assert_eq!(sample_type, 0, "the layer has only cumulative samples");
    // A mask that is on and empty counts no stage, as a bit above them all does.
    let mask = if is_masked == 0 { 0 } else { mask | 1 << 31 };
    fallible(buffer, || {
        let counters = from_raw_parts(counters, counter_count as usize);
        *id = device_of(buffer).model.lock().sessions.add_sample(session, counters, mask);
        record(buffer, GpaCommand::BeginSample(session, *id));
    })
}

pub(super) unsafe extern "system" fn end_sample(buffer: vk::CommandBuffer, session: u64, id: u32) {
    record(buffer, GpaCommand::EndSample(session, id));
}

pub(super) unsafe extern "system" fn copy(buffer: vk::CommandBuffer, session: u64) {
    record(buffer, GpaCommand::Copy(session));
}
