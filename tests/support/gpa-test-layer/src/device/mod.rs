//! Devices, and the table of their hooks, which feed the model and fail on demand.

mod commands;
mod queries;
mod queues;
mod sessions;

use std::{
    collections::BTreeMap,
    ffi::{CStr, c_char, c_void},
    ptr,
    sync::{Arc, atomic::Ordering::SeqCst},
};

use ash::vk::{self, Handle};
use parking_lot::Mutex;

use crate::{
    Control,
    amd::{Sessions, properties},
    chained, dispatch_key, hooks,
    instance::{instance_of, take_link},
    model::Model,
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
    /// A dispatchable handle for each of the simulated families' queues.
    queues: Box<[[usize; 2]; 2]>,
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
    let s_types =
        [vk::StructureType::PHYSICAL_DEVICE_PERFORMANCE_QUERY_FEATURES_KHR, properties::FEATURES];
    let find = |s_type| chained::<vk::BaseOutStructure<'_>>(info.p_next, s_type).zip([s_type]);
    let ours: Vec<_> = s_types.into_iter().flat_map(find).collect();
    ours.iter()
        .for_each(|&(ours, _)| (*ours).s_type = vk::StructureType::LOADER_INSTANCE_CREATE_INFO);
    let result = create(gpu, &info.queue_create_infos(&one_queue), allocator, out);
    ours.iter().for_each(|&(ours, s_type)| (*ours).s_type = s_type);
    if result == vk::Result::SUCCESS {
        let load =
            |name: &CStr| proc(*out, name.as_ptr()).map_or(ptr::null(), |f| f as *const c_void);
        let (next, control, key) =
            (ash::Device::load_with(load, *out), instance.control, dispatch_key(*out));
        let (families, buffers, pools, timestamps) = Default::default();
        let name = |index| CStr::from_ptr(*info.pp_enabled_extension_names.add(index as usize));
        let is_on = (0..info.enabled_extension_count).any(|index| name(index) == properties::NAME);
        let features = properties::enabled_features(info.p_next).map(|feature| feature && is_on);
        let sessions = Sessions::new(control, features);
        let model = Mutex::new(Model { control, families, buffers, pools, timestamps, sessions });
        let queue = Mutex::new(next.get_device_queue(0, 0));
        let device = Device { next, proc, control, model, queue, queues: Box::new([[key; 2]; 2]) };
        DEVICES.lock().insert(key, Arc::new(device));
    }
    result
}

unsafe extern "system" fn destroy_device(handle: vk::Device, allocator: Allocator) {
    let device = device_of(handle);
    device.model.lock().sessions.destroy_device();
    (device.next.fp_v1_0().destroy_device)(handle, allocator);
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
    bind_buffer_memory(vk::Device, b: vk::Buffer, m: vk::DeviceMemory, offset: u64) + 0;
    map_memory(vk::Device, m: vk::DeviceMemory, at: u64, size: u64, f: vk::MemoryMapFlags, o: *mut *mut c_void) + 0;
    end_command_buffer(vk::CommandBuffer) + 0;
}

unsafe extern "system" fn allocate_memory(
    handle: vk::Device,
    info: &vk::MemoryAllocateInfo<'_>,
    allocator: Allocator,
    out: *mut vk::DeviceMemory,
) -> vk::Result {
    let device = device_of(handle);
    let largest = device.control.largest_allocation.load(SeqCst);
    if device.control.fails() || (1..info.allocation_size).contains(&largest) {
        return OUT_OF_MEMORY;
    }
    (device.next.fp_v1_0().allocate_memory)(handle, info, allocator, out)
}

#[unsafe(no_mangle)]
unsafe extern "system" fn gpa_test_device_proc(
    device: vk::Device,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    let extension = hooks! { name;
        b"vkGetDeviceProcAddr" => gpa_test_device_proc,
        b"vkAcquireProfilingLockKHR" => queries::acquire_lock,
        b"vkReleaseProfilingLockKHR" => queries::release_lock,
        b"vkSetGpaDeviceClockModeAMD" => sessions::set_clock_mode,
        b"vkCreateGpaSessionAMD" => sessions::create,
        b"vkDestroyGpaSessionAMD" => sessions::destroy,
        b"vkResetGpaSessionAMD" => sessions::reset,
        b"vkGetGpaSessionStatusAMD" => sessions::status,
        b"vkGetGpaSessionResultsAMD" => sessions::results,
        b"vkCmdBeginGpaSessionAMD" => sessions::begin,
        b"vkCmdEndGpaSessionAMD" => sessions::end,
        b"vkCmdBeginGpaSampleAMD" => sessions::begin_sample,
        b"vkCmdEndGpaSampleAMD" => sessions::end_sample,
        b"vkCmdCopyGpaSessionResultsAMD" => sessions::copy,
    };
    let hook = hooks! { name;
        b"vkDestroyDevice" => destroy_device,
        b"vkGetDeviceQueue" => queues::get_queue,
        b"vkQueueSubmit" => queues::submit,
        b"vkQueueWaitIdle" => queues::wait_idle,
        b"vkWaitForFences" => queues::wait_for_fences,
        b"vkCreateFence" => create_fence,
        b"vkResetFences" => reset_fences,
        b"vkCreateBuffer" => create_buffer,
        b"vkAllocateMemory" => allocate_memory,
        b"vkBindBufferMemory" => bind_buffer_memory,
        b"vkMapMemory" => map_memory,
        b"vkCreateCommandPool" => commands::create_command_pool,
        b"vkResetCommandPool" => commands::reset_command_pool,
        b"vkDestroyCommandPool" => commands::destroy_command_pool,
        b"vkAllocateCommandBuffers" => commands::allocate_command_buffers,
        b"vkBeginCommandBuffer" => commands::begin_command_buffer,
        b"vkEndCommandBuffer" => end_command_buffer,
        b"vkCreateQueryPool" => queries::create_query_pool,
        b"vkDestroyQueryPool" => queries::destroy_query_pool,
        b"vkResetQueryPool" => queries::reset_query_pool,
        b"vkResetQueryPoolEXT" => queries::reset_query_pool,
        b"vkGetQueryPoolResults" => queries::get_results,
        b"vkCmdDraw" => commands::cmd_draw,
        b"vkCmdDispatch" => commands::cmd_dispatch,
        b"vkCmdBeginRenderPass" => commands::cmd_begin_render_pass,
        b"vkCmdEndRenderPass" => commands::cmd_end_render_pass,
        b"vkCmdBeginRendering" => commands::cmd_begin_rendering,
        b"vkCmdEndRendering" => commands::cmd_end_rendering,
        b"vkCmdExecuteCommands" => commands::cmd_execute_commands,
        b"vkCmdWriteTimestamp" => commands::cmd_write_timestamp,
        b"vkCmdBeginQuery" => commands::cmd_begin_query,
        b"vkCmdEndQuery" => commands::cmd_end_query,
        b"vkCmdResetQueryPool" => commands::cmd_reset_query_pool,
    };
    extension.or_else(|| (device_of(device).proc)(device, name).map(|next| hook.unwrap_or(next)))
}
