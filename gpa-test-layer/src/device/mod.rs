//! Device hooks, which feed the model and fail on demand.

use std::{
    collections::BTreeMap,
    ffi::{CStr, c_char, c_void},
    ptr,
    slice::from_raw_parts,
    sync::{Arc, atomic::Ordering::SeqCst},
};

use ash::vk::{self, Handle};
use parking_lot::Mutex;

use crate::{
    Control, chained, dispatch_key, hooks,
    instance::{chosen, instance_of, take_link},
    model::{Buffer, Command, Model, PerformancePool},
};

type Allocator = *const vk::AllocationCallbacks<'static>;
const OUT_OF_MEMORY: vk::Result = vk::Result::ERROR_OUT_OF_DEVICE_MEMORY;

struct Device {
    next: ash::Device,
    proc: vk::PFN_vkGetDeviceProcAddr,
    control: &'static Control,
    model: Mutex<Model>,
    /// The driver's one queue.
    queue: Mutex<vk::Queue>,
    /// A dispatchable handle for each of the made-up families' queues.
    queues: Box<[usize; 2]>,
}

static DEVICES: Mutex<BTreeMap<usize, Arc<Device>>> = Mutex::new(BTreeMap::new());

unsafe fn device_of(handle: impl Handle) -> Arc<Device> {
    DEVICES.lock()[&dispatch_key(handle)].clone()
}

pub(crate) unsafe extern "system" fn create_device(
    gpu: vk::PhysicalDevice,
    info: &vk::DeviceCreateInfo<'_>,
    allocator: Allocator,
    out: *mut vk::Device,
) -> vk::Result {
    let (instance, link) =
        (instance_of(gpu), take_link(info.p_next, vk::StructureType::LOADER_DEVICE_CREATE_INFO));
    let create: vk::PFN_vkCreateDevice = std::mem::transmute(((*link).instance_proc)(
        instance.next.handle(),
        c"vkCreateDevice".as_ptr(),
    ));
    let proc = (*link).device_proc;
    let one_queue = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
    // The driver would refuse a feature that it lacks, so the structure is hidden from it.
    let s_type = vk::StructureType::PHYSICAL_DEVICE_PERFORMANCE_QUERY_FEATURES_KHR;
    let ours: Vec<*mut vk::BaseOutStructure<'_>> = chained(info.p_next, s_type).collect();
    ours.iter().for_each(|&ours| (*ours).s_type = vk::StructureType::LOADER_INSTANCE_CREATE_INFO);
    let result = create(gpu, &info.queue_create_infos(&one_queue), allocator, out);
    ours.iter().for_each(|&ours| (*ours).s_type = s_type);
    if result == vk::Result::SUCCESS {
        let load =
            |name: &CStr| proc(*out, name.as_ptr()).map_or(ptr::null(), |f| f as *const c_void);
        let (next, control, key) =
            (ash::Device::load_with(load, *out), instance.control, dispatch_key(*out));
        let (families, buffers, pools, timestamps) = Default::default();
        let model = Mutex::new(Model { control, families, buffers, pools, timestamps });
        let queue = Mutex::new(next.get_device_queue(0, 0));
        let device = Device { next, proc, control, model, queue, queues: Box::new([key; 2]) };
        DEVICES.lock().insert(key, Arc::new(device));
    }
    result
}

/// Hooks that only fail on demand; `$created` is 1 where the call makes an object.
macro_rules! fallible {
    ($($name:ident($first:ty $(, $argument:ident: $type:ty)*) + $created:literal;)*) => {$(
        unsafe extern "system" fn $name(first: $first $(, $argument: $type)*) -> vk::Result {
            let device = device_of(first);
            if device.control.fails() {
                return OUT_OF_MEMORY;
            }
            device.control.objects_created.fetch_add($created, SeqCst);
            (device.next.fp_v1_0().$name)(first $(, $argument)*)
        }
    )*};
}

fallible! {
    create_fence(vk::Device, i: *const vk::FenceCreateInfo<'_>, a: Allocator, o: *mut vk::Fence) + 1;
    reset_fences(vk::Device, count: u32, fences: *const vk::Fence) + 0;
    create_buffer(vk::Device, i: *const vk::BufferCreateInfo<'_>, a: Allocator, o: *mut vk::Buffer) + 1;
    allocate_memory(vk::Device, i: *const vk::MemoryAllocateInfo<'_>, a: Allocator, o: *mut vk::DeviceMemory) + 0;
    bind_buffer_memory(vk::Device, b: vk::Buffer, m: vk::DeviceMemory, offset: u64) + 0;
    map_memory(vk::Device, m: vk::DeviceMemory, at: u64, size: u64, f: vk::MemoryMapFlags, o: *mut *mut c_void) + 0;
    end_command_buffer(vk::CommandBuffer) + 0;
}

/// Hooks that log commands. Those on a performance pool, which the driver does not know, stop here.
macro_rules! logged {
    ($($table:ident.$name:ident($($argument:ident: $type:ty),*) => $commands:expr;)*) => {$(
        unsafe extern "system" fn $name(buffer: vk::CommandBuffer $(, $argument: $type)*) {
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

const ENTER: [Command; 1] = [Command::RenderPass { inside: true }];
const LEAVE: [Command; 1] = [Command::RenderPass { inside: false }];

logged! {
    fp_v1_0.cmd_draw(vertices: u32, instances: u32, v: u32, i: u32) => [Command::Draw((vertices * instances).into())];
    fp_v1_0.cmd_dispatch(x: u32, y: u32, z: u32) => [Command::Dispatch((x * y * z).into())];
    fp_v1_0.cmd_begin_render_pass(i: *const vk::RenderPassBeginInfo<'_>, c: vk::SubpassContents) => ENTER;
    fp_v1_0.cmd_end_render_pass() => LEAVE;
    fp_v1_3.cmd_begin_rendering(info: *const vk::RenderingInfo<'_>) => ENTER;
    fp_v1_3.cmd_end_rendering() => LEAVE;
    fp_v1_0.cmd_execute_commands(count: u32, all: *const vk::CommandBuffer)
        => from_raw_parts(all, count as usize).iter().copied().map(Command::Execute);
    fp_v1_0.cmd_write_timestamp(s: vk::PipelineStageFlags, pool: vk::QueryPool, query: u32) => [Command::Timestamp((pool, query))];
    fp_v1_0.cmd_begin_query(pool: vk::QueryPool, query: u32, f: vk::QueryControlFlags) => [Command::Begin((pool, query))];
    fp_v1_0.cmd_end_query(pool: vk::QueryPool, query: u32) => [Command::End((pool, query))];
    fp_v1_0.cmd_reset_query_pool(pool: vk::QueryPool, first: u32, count: u32) => [Command::Reset(pool, first..first + count)];
}

#[unsafe(no_mangle)]
unsafe extern "system" fn gpa_test_device_proc(
    device: vk::Device,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    let extension = hooks! { name;
        b"vkGetDeviceProcAddr" => gpa_test_device_proc,
        b"vkAcquireProfilingLockKHR" => acquire_lock,
        b"vkReleaseProfilingLockKHR" => release_lock,
    };
    let hook = hooks! { name;
        b"vkGetDeviceQueue" => get_queue,
        b"vkQueueSubmit" => submit,
        b"vkQueueWaitIdle" => wait_idle,
        b"vkWaitForFences" => wait_for_fences,
        b"vkCreateFence" => create_fence,
        b"vkResetFences" => reset_fences,
        b"vkCreateBuffer" => create_buffer,
        b"vkAllocateMemory" => allocate_memory,
        b"vkBindBufferMemory" => bind_buffer_memory,
        b"vkMapMemory" => map_memory,
        b"vkCreateCommandPool" => create_command_pool,
        b"vkResetCommandPool" => reset_command_pool,
        b"vkDestroyCommandPool" => destroy_command_pool,
        b"vkAllocateCommandBuffers" => allocate_command_buffers,
        b"vkBeginCommandBuffer" => begin_command_buffer,
        b"vkEndCommandBuffer" => end_command_buffer,
        b"vkCreateQueryPool" => create_query_pool,
        b"vkDestroyQueryPool" => destroy_query_pool,
        b"vkResetQueryPool" => reset_query_pool,
        b"vkResetQueryPoolEXT" => reset_query_pool,
        b"vkGetQueryPoolResults" => get_results,
        b"vkCmdDraw" => cmd_draw,
        b"vkCmdDispatch" => cmd_dispatch,
        b"vkCmdBeginRenderPass" => cmd_begin_render_pass,
        b"vkCmdEndRenderPass" => cmd_end_render_pass,
        b"vkCmdBeginRendering" => cmd_begin_rendering,
        b"vkCmdEndRendering" => cmd_end_rendering,
        b"vkCmdExecuteCommands" => cmd_execute_commands,
        b"vkCmdWriteTimestamp" => cmd_write_timestamp,
        b"vkCmdBeginQuery" => cmd_begin_query,
        b"vkCmdEndQuery" => cmd_end_query,
        b"vkCmdResetQueryPool" => cmd_reset_query_pool,
    };
    extension.or_else(|| (device_of(device).proc)(device, name).map(|next| hook.unwrap_or(next)))
}

unsafe extern "system" fn acquire_lock(device: vk::Device, _info: *const c_void) -> vk::Result {
    let control = device_of(device).control;
    if control.fails() {
        return vk::Result::ERROR_OUT_OF_HOST_MEMORY;
    }
    let taken = control.lock_busy.load(SeqCst) || control.lock_held.swap(true, SeqCst);
    if taken { vk::Result::TIMEOUT } else { vk::Result::SUCCESS }
}

unsafe extern "system" fn release_lock(device: vk::Device) {
    device_of(device).model.lock().release_lock();
}

unsafe extern "system" fn get_queue(device: vk::Device, family: u32, _: u32, out: &mut vk::Queue) {
    let device = device_of(device);
    *out = match family {
        0 => *device.queue.lock(),
        _ => vk::Queue::from_raw(ptr::from_ref(&device.queues[family as usize - 1]) as u64),
    };
}

unsafe extern "system" fn submit(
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

unsafe extern "system" fn wait_idle(queue: vk::Queue) -> vk::Result {
    let device = device_of(queue);
    (device.next.fp_v1_0().queue_wait_idle)(*device.queue.lock())
}

unsafe extern "system" fn wait_for_fences(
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

unsafe extern "system" fn create_command_pool(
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

unsafe extern "system" fn reset_command_pool(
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

unsafe extern "system" fn destroy_command_pool(
    handle: vk::Device,
    pool: vk::CommandPool,
    a: Allocator,
) {
    let device = device_of(handle);
    device.model.lock().buffers.retain(|_, buffer| buffer.pool != pool);
    (device.next.fp_v1_0().destroy_command_pool)(handle, pool, a);
}

unsafe extern "system" fn allocate_command_buffers(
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

unsafe extern "system" fn begin_command_buffer(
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

unsafe extern "system" fn create_query_pool(
    handle: vk::Device,
    info: &vk::QueryPoolCreateInfo<'_>,
    allocator: Allocator,
    out: *mut vk::QueryPool,
) -> vk::Result {
    let device = device_of(handle);
    if device.control.fails() {
        return OUT_OF_MEMORY;
    }
    device.control.objects_created.fetch_add(1, SeqCst);
    let create = device.next.fp_v1_0().create_query_pool;
    let s_type = vk::StructureType::QUERY_POOL_PERFORMANCE_CREATE_INFO_KHR;
    let Some(ours) =
        chained::<vk::QueryPoolPerformanceCreateInfoKHR<'_>>(info.p_next, s_type).next()
    else {
        return create(handle, info, allocator, out);
    };
    // A real pool lends its handle.
    let stand_in =
        vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TIMESTAMP).query_count(1);
    let result = create(handle, &stand_in, allocator, out);
    let (family, counters, size) = ((*ours).queue_family_index, chosen(&*ours), info.query_count);
    let pool = PerformancePool { family, counters, size, queries: Default::default() };
    device.model.lock().pools.insert(*out, pool);
    result
}

unsafe extern "system" fn destroy_query_pool(
    handle: vk::Device,
    pool: vk::QueryPool,
    a: Allocator,
) {
    let device = device_of(handle);
    let mut model = device.model.lock();
    model.pools.remove(&pool);
    model.timestamps.retain(|(of, _), _| *of != pool);
    (device.next.fp_v1_0().destroy_query_pool)(handle, pool, a);
}

unsafe extern "system" fn reset_query_pool(
    handle: vk::Device,
    pool: vk::QueryPool,
    first: u32,
    count: u32,
) {
    let device = device_of(handle);
    let mut model = device.model.lock();
    if model.pools.contains_key(&pool) {
        return model.reset(pool, first..first + count);
    }
    let names = [c"vkResetQueryPoolEXT", c"vkResetQueryPool"];
    let reset: vk::PFN_vkResetQueryPool =
        std::mem::transmute(names.iter().find_map(|name| (device.proc)(handle, name.as_ptr())));
    reset(handle, pool, first, count);
}

unsafe extern "system" fn get_results(
    handle: vk::Device,
    pool: vk::QueryPool,
    first: u32,
    count: u32,
    size: usize,
    data: *mut c_void,
    stride: u64,
    flags: vk::QueryResultFlags,
) -> vk::Result {
    let device = device_of(handle);
    let control = device.control;
    if control.fails() {
        return OUT_OF_MEMORY;
    }
    let places = (0..count)
        .map(|index| ((pool, first + index), data.byte_add((u64::from(index) * stride) as usize)));
    if device.model.lock().pools.contains_key(&pool) {
        control.require(vk::QueryResultFlags::WAIT.contains(flags), "09440: forbidden flags");
        for (query, place) in places {
            let results = device.model.lock().results(query);
            let end = place.byte_offset_from(data) as usize + size_of_val(&results[..]);
            assert!(end <= size, "00817: the data is too small");
            ptr::copy_nonoverlapping(results.as_ptr(), place.cast(), results.len());
        }
        return vk::Result::SUCCESS;
    }
    let result = (device.next.fp_v1_0().get_query_pool_results)(
        handle, pool, first, count, size, data, stride, flags,
    );
    if let bits @ 1.. = control.timestamp_bits.load(SeqCst) {
        let model = device.model.lock();
        for (ticks, place) in
            places.filter_map(|(query, place)| Some((model.timestamps.get(&query)?, place)))
        {
            place.cast::<u64>().write(ticks & (u64::MAX >> (64 - bits)));
        }
    }
    result
}
