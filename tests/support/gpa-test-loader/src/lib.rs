//! A `vulkan-1.dll` for Wine, whose own loads no Windows layers. It chains explicit layers as
//! Khronos's loader does, over Wine's driver, and exports only `vkGetInstanceProcAddr`.
//!
//! Validation is left to Linux's loader, which `scripts/test-windows` tells to load that layer.
//!
//! # Safety
//! Every function is called with arguments that are valid by the Vulkan specification.
#![cfg(windows)]
#![allow(unsafe_op_in_unsafe_fn)]

mod layers;
mod terminator;

use std::{
    env,
    ffi::{CStr, c_char, c_void},
    mem, ptr,
};

use ash::vk::{self, Handle, StructureType};
use layers::Layer;
use terminator::{DRIVER, NEXT_KEY};

const VALIDATION: &CStr = c"VK_LAYER_KHRONOS_validation";
/// That of Debian 12's.
const VALIDATION_VERSION: u32 = vk::make_api_version(0, 1, 3, 239);

type Allocator = *const vk::AllocationCallbacks<'static>;

/// Looks `$name` up among functions.
macro_rules! hooks {
    ($name:expr; $($key:literal => $hook:expr,)*) => {
        match CStr::from_ptr($name).to_bytes() {
            $($key => Some(std::mem::transmute::<*const (), unsafe extern "system" fn()>($hook as *const ())),)*
            _ => None,
        }
    };
}
use hooks;

unsafe fn function<F>(found: vk::PFN_vkVoidFunction) -> F {
    mem::transmute_copy(&found.unwrap())
}

/// The first word of a dispatchable object is the loader's.
unsafe fn key(object: impl Handle) -> usize {
    *(object.as_raw() as *const usize)
}

unsafe fn set_key(object: impl Handle, key: usize) {
    (object.as_raw() as *mut usize).as_mut().into_iter().for_each(|word| *word = key);
}

/// What the key of an instance and of its physical devices points to.
struct Instance {
    handle: vk::Instance,
    /// From the program's side, with the terminator.
    layers: Vec<Layer>,
    libraries: Vec<libloading::Library>,
    is_validated: bool,
}

impl Instance {
    unsafe fn of(object: impl Handle) -> &'static mut Self {
        &mut *ptr::with_exposed_provenance_mut(key(object))
    }
}

/// `VkLayerInstanceCreateInfo` and `VkLayerDeviceCreateInfo`.
#[repr(C)]
struct LoaderInfo {
    s_type: StructureType,
    next: *const c_void,
    function: u32,
    value: [*const c_void; 2],
}

/// `VkLayerInstanceLink` and `VkLayerDeviceLink`.
#[repr(C)]
struct Link(*const Link, vk::PFN_vkGetInstanceProcAddr, Option<vk::PFN_vkGetDeviceProcAddr>);

/// Lends `create` a chain that leads the first of `layers` to the others, and then goes on with `next`.
unsafe fn with_links<T>(
    layers: &[Layer],
    s_type: StructureType,
    next: *const c_void,
    create: impl FnOnce(*const c_void) -> T,
) -> T {
    unsafe extern "system" fn set_loader_data(parent: vk::Device, object: vk::Queue) -> vk::Result {
        set_key(object, key(parent));
        vk::Result::SUCCESS
    }
    let is_device = s_type == StructureType::LOADER_DEVICE_CREATE_INFO;
    let first = layers[1..].iter().rfold(ptr::null(), |next, layer| {
        let link = Link(next, layer.instance_proc, is_device.then_some(layer.device_proc));
        Box::into_raw(Box::new(link)).cast_const()
    });
    let mut callback = LoaderInfo {
        s_type,
        next,
        function: 1,
        value: [set_loader_data as *const c_void, ptr::null()],
    };
    let next = (&raw mut callback).cast();
    let mut links = LoaderInfo { s_type, next, function: 0, value: [first.cast(), ptr::null()] };
    create((&raw mut links).cast())
}

#[unsafe(export_name = "vkGetInstanceProcAddr")]
unsafe extern "system" fn instance_proc(
    instance: vk::Instance,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    let own = hooks! { name;
        b"vkGetInstanceProcAddr" => instance_proc,
        b"vkCreateInstance" => create_instance,
        b"vkDestroyInstance" => destroy_instance,
        b"vkEnumerateInstanceLayerProperties" => enumerate_layers,
        b"vkCreateDevice" => create_device,
        b"vkGetDeviceProcAddr" => device_proc,
    };
    let first = if instance.is_null() { *DRIVER } else { Instance::of(instance).layers[0] };
    own.or_else(|| (first.instance_proc)(instance, name))
}

/// A device's key points to its first layer.
unsafe extern "system" fn device_proc(
    device: vk::Device,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    ((*ptr::with_exposed_provenance::<Layer>(key(device))).device_proc)(device, name)
}

unsafe extern "system" fn enumerate_layers(
    count: &mut u32,
    out: Option<&mut vk::LayerProperties>,
) -> vk::Result {
    let validation = vk::LayerProperties::default().layer_name(VALIDATION).unwrap();
    out.into_iter().for_each(|out| *out = validation.spec_version(VALIDATION_VERSION));
    *count = 1;
    vk::Result::SUCCESS
}

unsafe extern "system" fn create_instance(
    info: &vk::InstanceCreateInfo<'_>,
    allocator: Allocator,
    out: *mut vk::Instance,
) -> vk::Result {
    let forced = env::var("VK_INSTANCE_LAYERS").unwrap_or_default();
    let asked = (0..info.enabled_layer_count as usize)
        .map(|at| CStr::from_ptr(*info.pp_enabled_layer_names.add(at)).to_str().unwrap());
    let names = forced.split(';').filter(|name| !name.is_empty()).chain(asked);
    let (validation, names): (Vec<_>, Vec<_>) =
        names.partition(|name| name.as_bytes() == VALIDATION.to_bytes());
    let opened: Option<(Vec<_>, _)> = names.into_iter().map(|name| layers::open(name)).collect();
    let Some((mut layers, libraries)) = opened else { return vk::Result::ERROR_LAYER_NOT_PRESENT };
    layers.push(terminator::LAYER);
    let instance = Instance {
        handle: vk::Instance::null(),
        layers: layers.clone(),
        libraries,
        is_validated: !validation.is_empty(),
    };
    NEXT_KEY.set(Box::into_raw(Box::new(instance)).expose_provenance());
    let create: vk::PFN_vkCreateInstance =
        function((layers[0].instance_proc)(vk::Instance::null(), c"vkCreateInstance".as_ptr()));
    with_links(&layers, StructureType::LOADER_INSTANCE_CREATE_INFO, info.p_next, |p_next| {
        create(&vk::InstanceCreateInfo { p_next, ..*info }, allocator, out)
    })
}

/// As Khronos's loader does, it frees the layers' libraries.
unsafe extern "system" fn destroy_instance(handle: vk::Instance, allocator: Allocator) {
    let instance = Instance::of(handle);
    let destroy = (instance.layers[0].instance_proc)(handle, c"vkDestroyInstance".as_ptr());
    function::<vk::PFN_vkDestroyInstance>(destroy)(handle, allocator);
    instance.libraries.clear();
}

unsafe extern "system" fn create_device(
    gpu: vk::PhysicalDevice,
    info: &vk::DeviceCreateInfo<'_>,
    allocator: Allocator,
    out: *mut vk::Device,
) -> vk::Result {
    let Instance { handle, layers, .. } = Instance::of(gpu);
    NEXT_KEY.set(Box::into_raw(Box::new(layers[0])).expose_provenance());
    let create: vk::PFN_vkCreateDevice =
        function((layers[0].instance_proc)(*handle, c"vkCreateDevice".as_ptr()));
    with_links(layers, StructureType::LOADER_DEVICE_CREATE_INFO, info.p_next, |p_next| {
        create(gpu, &vk::DeviceCreateInfo { p_next, ..*info }, allocator, out)
    })
}
