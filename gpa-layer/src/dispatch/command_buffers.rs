//! Hooks for the life of a command buffer.

use ash::vk;

use super::{handles::CommandBuffer, hook::hooks};
use crate::chain::array;

hooks! {
    static HOOKS: CommandBuffers;

    PFN_vkAllocateCommandBuffers(
        handle: vk::Device, info: *const vk::CommandBufferAllocateInfo<'_>, out: *mut vk::CommandBuffer,
    ) -> vk::Result = |device, next| {
        let result = next.forward();
        if result == vk::Result::SUCCESS {
            array(out, (*info).command_buffer_count).iter().for_each(|&made| CommandBuffer::add(made, device, &*info));
        }
        result
    };
    PFN_vkFreeCommandBuffers(
        handle: vk::Device, pool: vk::CommandPool, count: u32, all: *const vk::CommandBuffer,
    ) = |_, next| {
        CommandBuffer::remove(array(all, count));
        next.forward();
    };
    PFN_vkBeginCommandBuffer(
        handle: vk::CommandBuffer, info: *const vk::CommandBufferBeginInfo<'_>,
    ) -> vk::Result = |buffer, next| {
        let result = next.forward();
        match buffer.device.profiler().filter(|_| result == vk::Result::SUCCESS) {
            Some(profiler) => buffer.recording().begin(&profiler, (handle, buffer.pool, buffer.is_secondary), &*info),
            None => *buffer.recording() = Default::default(),
        }
        result
    };
    PFN_vkEndCommandBuffer(handle: vk::CommandBuffer) -> vk::Result = |buffer, next| {
        buffer.recording().recorder.end();
        next.forward()
    };
}
