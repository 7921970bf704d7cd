//! Devices: turning features on, and finding the next layer's functions.

use std::{
    collections::BTreeMap,
    ffi::{CStr, c_char, c_void},
    mem::transmute,
    ptr,
    sync::Arc,
    time::Duration,
};

use ash::vk::{self, Handle};
use gpa_vulkan::{Context, ContextDesc, Features};
use parking_lot::RwLock;

use crate::{
    capture::{self, Profiler},
    chain::{self, ChainCopy, array},
    guarded, hook_table,
    instance::{
        Allocator, Instance, LOADER_DATA_CALLBACK, dispatch_key, instance_of, loader_value,
        take_link,
    },
    objects::{self, Objects},
    queue, record, shaders,
};

type SetLoaderData = unsafe extern "system" fn(vk::Device, *mut c_void) -> vk::Result;

pub(crate) struct Device {
    /// The next layer's core functions, under an extension's name where only that is offered.
    pub(crate) next: ash::Device,
    proc: vk::PFN_vkGetDeviceProcAddr,
    set_loader_data: Option<SetLoaderData>,
    /// The next layer's function for each of [`record::SAMPLED`].
    pub(crate) sampled: Vec<vk::PFN_vkVoidFunction>,
    pub(crate) labels: ash::ext::debug_utils::DeviceFn,
    pub(crate) shaders: ash::ext::shader_object::DeviceFn,
    pub(crate) objects: Objects,
    profiler: RwLock<Option<Arc<Profiler>>>,
}

static DEVICES: RwLock<BTreeMap<usize, Arc<Device>>> = RwLock::new(BTreeMap::new());

/// The device of a handle. The loader calls hooks only for devices that were made through them.
pub(crate) unsafe fn device_of(handle: impl Handle) -> Arc<Device> {
    DEVICES.read()[&dispatch_key(handle)].clone()
}

/// Read while other devices' profilers are in use, so that none outlives its device.
static DESTRUCTION: RwLock<()> = RwLock::new(());

/// Calls `act` with every device's profiler, unless a device is being destroyed for too long.
pub(crate) fn with_profilers(act: impl FnOnce(&[Arc<Profiler>])) {
    if let Some(_alive) = DESTRUCTION.try_read_for(Duration::from_secs(5)) {
        let all: Vec<_> = DEVICES.read().values().filter_map(|device| device.profiler()).collect();
        act(&all);
    }
}

fn address(function: vk::PFN_vkVoidFunction) -> *const c_void {
    function.map_or(ptr::null(), |function| function as *const c_void)
}

impl Device {
    /// Makes a new device known to the hooks. `proc` is the next layer's.
    pub(crate) unsafe fn register(
        handle: vk::Device,
        proc: vk::PFN_vkGetDeviceProcAddr,
        set_loader_data: Option<SetLoaderData>,
    ) -> Arc<Self> {
        let load = |name: &CStr| address(proc(handle, name.as_ptr()));
        let promoted = |name: &CStr| {
            let alias = || proc(handle, [name.to_bytes(), b"KHR\0"].concat().as_ptr().cast());
            address(proc(handle, name.as_ptr()).or_else(alias))
        };
        let sampled = record::SAMPLED.iter().map(|c| proc(handle, c.name.as_ptr().cast()));
        let device = Arc::new(Self {
            next: ash::Device::load_with(promoted, handle),
            proc,
            set_loader_data,
            sampled: sampled.collect(),
            labels: ash::ext::debug_utils::DeviceFn::load(load),
            shaders: ash::ext::shader_object::DeviceFn::load(load),
            objects: Objects::default(),
            profiler: RwLock::new(None),
        });
        DEVICES.write().insert(dispatch_key(handle), device.clone());
        device
    }

    /// The next layer's result, and the buffers that it made.
    pub(crate) unsafe fn allocate_command_buffers<'a>(
        &self,
        info: &vk::CommandBufferAllocateInfo<'_>,
        out: *mut vk::CommandBuffer,
    ) -> (vk::Result, &'a [vk::CommandBuffer]) {
        let result = (self.next.fp_v1_0().allocate_command_buffers)(self.next.handle(), info, out);
        let made = if result == vk::Result::SUCCESS { info.command_buffer_count } else { 0 };
        (result, array(out, made))
    }

    pub(crate) fn profiler(&self) -> Option<Arc<Profiler>> {
        self.profiler.read().clone()
    }

    /// The next layer's function of a name whose hook was handed out, so that it exists.
    pub(crate) unsafe fn function<F>(&self, name: &CStr) -> F {
        std::mem::transmute_copy(&(self.proc)(self.next.handle(), name.as_ptr()))
    }
}

hook_table! {
    device_proc: b"vkGetDeviceProcAddr",
    destroy_device: b"vkDestroyDevice",
}

pub(crate) fn profiling_hook(name: &[u8]) -> vk::PFN_vkVoidFunction {
    capture::job()?;
    [record::hook, queue::hook, objects::hook, shaders::hook].iter().find_map(|hook| hook(name))
}

pub(crate) unsafe extern "system" fn device_proc(
    device: vk::Device,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    let text = CStr::from_ptr(name).to_bytes();
    hook(text).or_else(|| {
        let next = (device_of(device).proc)(device, name)?;
        Some(profiling_hook(text).unwrap_or(next))
    })
}

pub(crate) unsafe extern "system" fn create_device(
    gpu: vk::PhysicalDevice,
    info: &vk::DeviceCreateInfo<'_>,
    allocator: Allocator,
    out: *mut vk::Device,
) -> vk::Result {
    let s_type = vk::StructureType::LOADER_DEVICE_CREATE_INFO;
    let found =
        instance_of(gpu).zip(take_link(info.p_next, s_type)).and_then(|(instance, link)| {
            let create = (link.instance_proc)(instance.next.handle(), c"vkCreateDevice".as_ptr())?;
            Some((
                instance,
                link.device_proc?,
                transmute::<unsafe extern "system" fn(), vk::PFN_vkCreateDevice>(create),
            ))
        });
    let Some((instance, proc, create)) = found else {
        return vk::Result::ERROR_INITIALIZATION_FAILED;
    };
    let create = |info: &vk::DeviceCreateInfo<'_>| create(gpu, info, allocator, out);
    // The next layers use up the links of the copy, so the program's own chain is good for a retry.
    let with_features =
        capture::job().and_then(|_| create_with_features(&instance, gpu, info, create));
    let result = if with_features.is_some() { vk::Result::SUCCESS } else { create(info) };
    if result != vk::Result::SUCCESS {
        return result;
    }

    let handle = *out;
    let set_loader_data = loader_value(info.p_next, s_type, LOADER_DATA_CALLBACK)
        .and_then(|place| transmute::<*mut c_void, Option<SetLoaderData>>(*place));
    let device = Device::register(handle, proc, set_loader_data);
    if let Some(features) = with_features {
        let for_library = |name: &CStr| match name.to_bytes() {
            b"vkAllocateCommandBuffers" => allocate_own_command_buffers as *const c_void,
            _ => address(proc(handle, name.as_ptr())),
        };
        let own = ash::Device::load_with(for_library, handle);
        let instance_functions = device_aware(&instance, proc);
        let context = || {
            Context::new(
                &instance.entry,
                &instance_functions,
                &own,
                ContextDesc::new(gpu, features),
            )
        };
        *device.profiler.write() = guarded(|| Profiler::start(context())).flatten();
    } else if capture::job().is_some() {
        capture::refuse(
            "the device lacks Vulkan 1.1, or refused the features that profiling needs",
        );
    }
    result
}

unsafe fn create_with_features(
    instance: &Instance,
    gpu: vk::PhysicalDevice,
    info: &vk::DeviceCreateInfo<'_>,
    create: impl FnOnce(&vk::DeviceCreateInfo<'_>) -> vk::Result,
) -> Option<Features> {
    if instance.next.get_physical_device_properties(gpu).api_version < vk::API_VERSION_1_1 {
        return None;
    }
    let mut features = Features::supported(&instance.next, gpu);
    // A program that counts for itself sets the pass index of its submissions.
    let own = chain::find::<vk::PhysicalDevicePerformanceQueryFeaturesKHR<'_>>(info.p_next);
    features.performance_query &= own.is_none_or(|own| own.performance_counter_query_pools == 0);
    // With it on, fields of the program's inheritance info that were ignored would start to count.
    features.inherited_queries = false;
    let mut copy = ChainCopy::new(info.p_next).ok()?;
    let info = vk::DeviceCreateInfo { p_next: copy.link(), ..*info };
    let (result, features) = features.enable(&info, create);
    (result == vk::Result::SUCCESS).then_some(features)
}

/// The instance's functions, with the `vkGetDeviceProcAddr` of this device's next layer.
unsafe fn device_aware(instance: &Instance, proc: vk::PFN_vkGetDeviceProcAddr) -> ash::Instance {
    let next = &instance.next;
    let v1_0 = ash::InstanceFnV1_0 { get_device_proc_addr: proc, ..next.fp_v1_0().clone() };
    ash::Instance::from_parts_1_3(
        next.handle(),
        v1_0,
        next.fp_v1_1().clone(),
        next.fp_v1_3().clone(),
    )
}

/// Command buffers that the loader has not seen need its dispatch pointer from us.
unsafe extern "system" fn allocate_own_command_buffers(
    handle: vk::Device,
    info: &vk::CommandBufferAllocateInfo<'_>,
    out: *mut vk::CommandBuffer,
) -> vk::Result {
    let device = device_of(handle);
    let (result, all) = device.allocate_command_buffers(info, out);
    for buffer in all {
        let object = buffer.as_raw() as *mut usize;
        if device
            .set_loader_data
            .is_none_or(|set| set(handle, object.cast()) != vk::Result::SUCCESS)
        {
            *object = dispatch_key(handle);
        }
    }
    result
}

unsafe extern "system" fn destroy_device(handle: vk::Device, allocator: Allocator) {
    if handle.is_null() {
        return;
    }
    let (device, key) = (device_of(handle), dispatch_key(handle));
    guarded(|| {
        let profiler = {
            let _alone = DESTRUCTION.write();
            device.profiler.write().take()
        };
        profiler.inspect(|profiler| profiler.finish(true));
        record::forget(|buffer| Arc::ptr_eq(&buffer.device, &device));
    });
    DEVICES.write().remove(&key);
    (device.next.fp_v1_0().destroy_device)(handle, allocator);
}
