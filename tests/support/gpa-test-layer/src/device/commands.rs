//! Command pools and buffers, whose commands the model logs.

use std::{slice::from_raw_parts, sync::atomic::Ordering::SeqCst};

use ash::vk;

use super::{Allocator, OUT_OF_MEMORY, device_of};
use crate::model::{Buffer, Command};

/// Hooks that log commands. Those on a performance pool, which the driver does not know, stop here.
macro_rules! logged {
    ($($table:ident.$name:ident($($argument:ident: $type:ty),*) => $commands:expr;)*) => {$(
        pub(super) unsafe extern "system" fn $name(buffer: vk::CommandBuffer $(, $argument: $type)*) {
            let device = device_of(buffer);
            let mut model = device.model.lock();
            let mut passes_on = true;
            for command in $commands {
                if let Command::Begin((pool, _)) | Command::End((pool, _)) | Command::Reset(pool, _) = &command {
                    passes_on = !model.pools.contains_key(pool);
                    if passes_on {
                        continue;
                    }
                }
                model.record(buffer, command);
            }
            if passes_on {
                (device.next.$table().$name)(buffer $(, $argument)*);
            }
        }
    )*};
}

const ENTER: [Command; 1] = [Command::RenderPass { inside: true, views: 1, suspends: false }];
const LEAVE: [Command; 1] = [Command::RenderPass { inside: false, views: 1, suspends: false }];

logged! {
    fp_v1_0.cmd_draw(vertices: u32, instances: u32, v: u32, i: u32) => [Command::Draw((vertices * instances).into())];
    fp_v1_0.cmd_dispatch(x: u32, y: u32, z: u32) => [Command::Dispatch((x * y * z).into())];
    fp_v1_0.cmd_begin_render_pass(i: *const vk::RenderPassBeginInfo<'_>, c: vk::SubpassContents) => ENTER;
    fp_v1_0.cmd_end_render_pass() => LEAVE;
    fp_v1_3.cmd_begin_rendering(info: *const vk::RenderingInfo<'_>)
        => [Command::RenderPass {
            inside: true,
            views: (*info).view_mask.count_ones().max(1),
            suspends: (*info).flags.contains(vk::RenderingFlags::SUSPENDING),
        }];
    fp_v1_3.cmd_end_rendering() => LEAVE;
    fp_v1_0.cmd_execute_commands(count: u32, all: *const vk::CommandBuffer)
        => from_raw_parts(all, count as usize).iter().copied().map(Command::Execute);
    fp_v1_0.cmd_write_timestamp(s: vk::PipelineStageFlags, pool: vk::QueryPool, query: u32) => [Command::Timestamp((pool, query))];
    fp_v1_0.cmd_begin_query(pool: vk::QueryPool, query: u32, f: vk::QueryControlFlags) => [Command::Begin((pool, query))];
    fp_v1_0.cmd_end_query(pool: vk::QueryPool, query: u32) => [Command::End((pool, query))];
    fp_v1_0.cmd_reset_query_pool(pool: vk::QueryPool, first: u32, count: u32) => [Command::Reset(pool, first..first + count)];
}

pub(super) unsafe extern "system" fn create_command_pool(
    handle: vk::Device,
    info: &vk::CommandPoolCreateInfo<'_>,
    allocator: Allocator,
    out: *mut vk::CommandPool,
) -> vk::Result {
    let device = device_of(handle);
    if device.control.fails() {
        return OUT_OF_MEMORY;
    }
    let result = (device.next.fp_v1_0().create_command_pool)(
        handle,
        &info.queue_family_index(0),
        allocator,
        out,
    );
    device.control.objects_created.fetch_add(1, SeqCst);
    device.model.lock().families.insert(*out, info.queue_family_index);
    result
}

pub(super) unsafe extern "system" fn reset_command_pool(
    handle: vk::Device,
    pool: vk::CommandPool,
    flags: vk::CommandPoolResetFlags,
) -> vk::Result {
    let device = device_of(handle);
    if device.control.fails() {
        return OUT_OF_MEMORY;
    }
    for buffer in device.model.lock().buffers.values_mut().filter(|buffer| buffer.pool == pool) {
        *buffer = Buffer { pool, ..Buffer::default() };
    }
    (device.next.fp_v1_0().reset_command_pool)(handle, pool, flags)
}

pub(super) unsafe extern "system" fn destroy_command_pool(
    handle: vk::Device,
    pool: vk::CommandPool,
    a: Allocator,
) {
    let device = device_of(handle);
    device.model.lock().buffers.retain(|_, buffer| buffer.pool != pool);
    (device.next.fp_v1_0().destroy_command_pool)(handle, pool, a);
}

pub(super) unsafe extern "system" fn allocate_command_buffers(
    handle: vk::Device,
    info: &vk::CommandBufferAllocateInfo<'_>,
    out: *mut vk::CommandBuffer,
) -> vk::Result {
    let device = device_of(handle);
    if device.control.fails() {
        return OUT_OF_MEMORY;
    }
    let result = (device.next.fp_v1_0().allocate_command_buffers)(handle, info, out);
    let new = |&buffer: &_| (buffer, Buffer { pool: info.command_pool, ..Buffer::default() });
    device
        .model
        .lock()
        .buffers
        .extend(from_raw_parts(out, info.command_buffer_count as usize).iter().map(new));
    result
}

pub(super) unsafe extern "system" fn begin_command_buffer(
    handle: vk::CommandBuffer,
    info: &vk::CommandBufferBeginInfo<'_>,
) -> vk::Result {
    let device = device_of(handle);
    if device.control.fails() {
        return OUT_OF_MEMORY;
    }
    device.model.lock().buffers.entry(handle).and_modify(|buffer| {
        *buffer = Buffer {
            pool: buffer.pool,
            began_under_lock: device.control.lock_held.load(SeqCst),
            in_render_pass: info.flags.contains(vk::CommandBufferUsageFlags::RENDER_PASS_CONTINUE),
            ..Buffer::default()
        };
    });
    (device.next.fp_v1_0().begin_command_buffer)(handle, info)
}
