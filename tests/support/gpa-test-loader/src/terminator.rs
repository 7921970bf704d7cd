//! The end of each chain of layers. It puts the loader's pointer into each dispatchable object.

use std::{
    cell::Cell,
    ffi::{CStr, c_char},
    ptr, slice,
    sync::LazyLock,
};

use ash::vk::{self, Handle};

use crate::{
    Allocator, Instance, function, hooks, key,
    layers::{self, Layer},
    set_key,
};

pub(crate) static DRIVER: LazyLock<Layer> = LazyLock::new(|| unsafe { layers::driver() });
pub(crate) const LAYER: Layer = Layer { instance_proc, device_proc };

const MOST_EXTENSIONS: usize = 1024;

thread_local! {
    /// The pointer for the instance or device that is being created.
    pub(crate) static NEXT_KEY: Cell<usize> = const { Cell::new(0) };
}

unsafe extern "system" fn instance_proc(
    instance: vk::Instance,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    let own = hooks! { name;
        b"vkGetInstanceProcAddr" => instance_proc,
        b"vkCreateInstance" => create_instance,
        b"vkEnumeratePhysicalDevices" => enumerate,
        b"vkCreateDebugUtilsMessengerEXT" => create_messenger,
        b"vkCreateDevice" => create_device,
    };
    own.or_else(|| device_hook(name)).or_else(|| (DRIVER.instance_proc)(instance, name))
}

unsafe extern "system" fn device_proc(
    device: vk::Device,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    device_hook(name).or_else(|| (DRIVER.device_proc)(device, name))
}

unsafe fn device_hook(name: *const c_char) -> vk::PFN_vkVoidFunction {
    hooks! { name;
        b"vkGetDeviceProcAddr" => device_proc,
        b"vkGetDeviceQueue" => get_queue,
        b"vkGetDeviceQueue2" => get_queue2,
        b"vkAllocateCommandBuffers" => allocate,
    }
}

unsafe fn of_instance<F>(object: impl Handle, name: &CStr) -> F {
    function((DRIVER.instance_proc)(Instance::of(object).handle, name.as_ptr()))
}

unsafe fn of_device<F>(device: vk::Device, name: &CStr) -> F {
    function((DRIVER.device_proc)(device, name.as_ptr()))
}

unsafe extern "system" fn create_instance(
    info: &vk::InstanceCreateInfo<'_>,
    allocator: Allocator,
    out: *mut vk::Instance,
) -> vk::Result {
    let create: vk::PFN_vkCreateInstance =
        function((DRIVER.instance_proc)(vk::Instance::null(), c"vkCreateInstance".as_ptr()));
    let result = create(&info.enabled_layer_names(&[]), allocator, out);
    if result == vk::Result::SUCCESS {
        set_key(*out, NEXT_KEY.get());
        (*ptr::with_exposed_provenance_mut::<Instance>(NEXT_KEY.get())).handle = *out;
    }
    result
}

unsafe extern "system" fn enumerate(
    instance: vk::Instance,
    count: *mut u32,
    out: *mut vk::PhysicalDevice,
) -> vk::Result {
    let result = of_instance::<vk::PFN_vkEnumeratePhysicalDevices>(
        instance,
        c"vkEnumeratePhysicalDevices",
    )(instance, count, out);
    if !out.is_null() {
        slice::from_raw_parts(out, *count as usize)
            .iter()
            .for_each(|&one| set_key(one, key(instance)));
    }
    result
}

/// Linux's validation layer is always on, and a program hears it only if it asked for it.
unsafe extern "system" fn create_messenger(
    instance: vk::Instance,
    info: &vk::DebugUtilsMessengerCreateInfoEXT<'_>,
    allocator: Allocator,
    out: *mut vk::DebugUtilsMessengerEXT,
) -> vk::Result {
    let info = match Instance::of(instance).is_validated {
        true => *info,
        false => info.message_type(vk::DebugUtilsMessageTypeFlagsEXT::GENERAL),
    };
    of_instance::<vk::PFN_vkCreateDebugUtilsMessengerEXT>(
        instance,
        c"vkCreateDebugUtilsMessengerEXT",
    )(instance, &info, allocator, out)
}

unsafe extern "system" fn create_device(
    gpu: vk::PhysicalDevice,
    info: &vk::DeviceCreateInfo<'_>,
    allocator: Allocator,
    out: *mut vk::Device,
) -> vk::Result {
    // The others are those of layers.
    let list: vk::PFN_vkEnumerateDeviceExtensionProperties =
        of_instance(gpu, c"vkEnumerateDeviceExtensionProperties");
    let (mut count, mut known) =
        (MOST_EXTENSIONS as u32, vec![vk::ExtensionProperties::default(); MOST_EXTENSIONS]);
    list(gpu, ptr::null(), &mut count, known.as_mut_ptr()).result().unwrap();
    let names = (0..info.enabled_extension_count as usize)
        .map(|at| *info.pp_enabled_extension_names.add(at));
    let is_known = |&name: &_| {
        known.iter().any(|one| one.extension_name_as_c_str() == Ok(CStr::from_ptr(name)))
    };
    let names = Vec::from_iter(names.filter(is_known));
    let create: vk::PFN_vkCreateDevice = of_instance(gpu, c"vkCreateDevice");
    let result = create(gpu, &info.enabled_extension_names(&names), allocator, out);
    if result == vk::Result::SUCCESS {
        set_key(*out, NEXT_KEY.get());
    }
    result
}

unsafe extern "system" fn get_queue(
    device: vk::Device,
    family: u32,
    index: u32,
    out: *mut vk::Queue,
) {
    of_device::<vk::PFN_vkGetDeviceQueue>(device, c"vkGetDeviceQueue")(device, family, index, out);
    set_key(*out, key(device));
}

unsafe extern "system" fn get_queue2(
    device: vk::Device,
    info: &vk::DeviceQueueInfo2<'_>,
    out: *mut vk::Queue,
) {
    of_device::<vk::PFN_vkGetDeviceQueue2>(device, c"vkGetDeviceQueue2")(device, info, out);
    set_key(*out, key(device));
}

unsafe extern "system" fn allocate(
    device: vk::Device,
    info: &vk::CommandBufferAllocateInfo<'_>,
    out: *mut vk::CommandBuffer,
) -> vk::Result {
    let result = of_device::<vk::PFN_vkAllocateCommandBuffers>(device, c"vkAllocateCommandBuffers")(
        device, info, out,
    );
    if result == vk::Result::SUCCESS {
        slice::from_raw_parts(out, info.command_buffer_count as usize)
            .iter()
            .for_each(|&one| set_key(one, key(device)));
    }
    result
}
