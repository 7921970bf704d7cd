//! Instance hooks: the extension, its counters, and three queue families over the driver's one.

use std::{
    collections::BTreeMap,
    ffi::{CStr, c_char, c_void},
    ptr,
    sync::{Arc, LazyLock, atomic::Ordering::SeqCst},
};

use ash::{khr, vk};
use parking_lot::Mutex;

use crate::{Control, amd, chained, counters, device, dispatch_key, hooks};

/// `VkLayerInstanceCreateInfo` and `VkLayerDeviceCreateInfo`, which begin alike.
#[repr(C)]
struct LoaderInfo {
    header: vk::BaseOutStructure<'static>,
    function: u32,
    link: *mut Link,
}

#[repr(C)]
pub(crate) struct Link {
    next: *mut Link,
    pub(crate) instance_proc: vk::PFN_vkGetInstanceProcAddr,
    /// In a device's chain only.
    pub(crate) device_proc: vk::PFN_vkGetDeviceProcAddr,
}

/// Takes this layer's link off the loader's chain.
pub(crate) unsafe fn take_link(chain: *const c_void, s_type: vk::StructureType) -> *mut Link {
    let info = chained::<LoaderInfo>(chain, s_type).find(|&info| (*info).function == 0).unwrap();
    ptr::replace(&raw mut (*info).link, (*(*info).link).next)
}

pub(crate) struct Instance {
    pub(crate) next: ash::Instance,
    proc: vk::PFN_vkGetInstanceProcAddr,
    pub(crate) control: &'static Control,
}

static INSTANCES: Mutex<BTreeMap<usize, Arc<Instance>>> = Mutex::new(BTreeMap::new());
static DEFAULTS: LazyLock<Control> = LazyLock::new(Control::default);

pub(crate) unsafe fn instance_of(handle: impl vk::Handle) -> Arc<Instance> {
    INSTANCES.lock()[&dispatch_key(handle)].clone()
}

#[unsafe(no_mangle)]
unsafe extern "system" fn gpa_test_instance_proc(
    instance: vk::Instance,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    let hook = hooks! { name;
        b"vkGetInstanceProcAddr" => gpa_test_instance_proc,
        b"vkCreateInstance" => create_instance,
        b"vkCreateDevice" => device::create_device,
        b"vkEnumerateDeviceExtensionProperties" => extensions,
        b"vkGetPhysicalDeviceFeatures2" => features,
        b"vkGetPhysicalDeviceProperties" => properties,
        b"vkGetPhysicalDeviceProperties2" => properties2,
        b"vkGetPhysicalDeviceQueueFamilyProperties" => families,
        b"vkGetPhysicalDeviceQueueFamilyProperties2" => families2,
        b"vkEnumeratePhysicalDeviceQueueFamilyPerformanceQueryCountersKHR" => list_counters,
        b"vkGetPhysicalDeviceQueueFamilyPerformanceQueryPassesKHR" => count_passes,
    };
    let known = instance != vk::Instance::null();
    hook.or_else(|| known.then(|| (instance_of(instance).proc)(instance, name)).flatten())
}

unsafe extern "system" fn create_instance(
    info: &vk::InstanceCreateInfo<'_>,
    allocator: *const vk::AllocationCallbacks<'_>,
    out: *mut vk::Instance,
) -> vk::Result {
    let proc =
        (*take_link(info.p_next, vk::StructureType::LOADER_INSTANCE_CREATE_INFO)).instance_proc;
    let create: vk::PFN_vkCreateInstance =
        std::mem::transmute(proc(vk::Instance::null(), c"vkCreateInstance".as_ptr()));
    let result = create(info, allocator, out);
    if result == vk::Result::SUCCESS {
        let name =
            info.p_application_info.as_ref().and_then(|info| info.application_name_as_c_str());
        let address =
            name.and_then(|name| name.to_str().ok()?.strip_prefix("control=")?.parse().ok());
        let control =
            address.map_or(&*DEFAULTS, |at| &*ptr::with_exposed_provenance::<Control>(at));
        let next = ash::Instance::load(&ash::StaticFn { get_instance_proc_addr: proc }, *out);
        INSTANCES.lock().insert(dispatch_key(*out), Arc::new(Instance { next, proc, control }));
    }
    result
}

/// Vulkan's two-call idiom: counts `items`, or writes as many as there is room for.
unsafe fn enumerate<T, Out>(
    items: &[T],
    count: &mut u32,
    out: *mut Out,
    write: impl Fn(&mut Out, &T),
) -> vk::Result {
    let room = if out.is_null() { items.len() } else { items.len().min(*count as usize) };
    *count = room as u32;
    for (index, item) in items[..room].iter().enumerate().filter(|_| !out.is_null()) {
        write(&mut *out.add(index), item);
    }
    if room < items.len() { vk::Result::INCOMPLETE } else { vk::Result::SUCCESS }
}

unsafe extern "system" fn extensions(
    gpu: vk::PhysicalDevice,
    _layer: *const c_char,
    count: &mut u32,
    out: *mut vk::ExtensionProperties,
) -> vk::Result {
    let instance = instance_of(gpu);
    let mut all = instance.next.enumerate_device_extension_properties(gpu).unwrap();
    let radeon = instance.control.radeon();
    let ours = radeon.map_or(vec![khr::performance_query::NAME], amd::properties::extensions);
    if !instance.control.hides_extension.load(SeqCst) && !is_nvidia() {
        let extension = |name| vk::ExtensionProperties::default().extension_name(name).unwrap();
        all.extend(ours.into_iter().map(|name| extension(name).spec_version(1)));
    }
    enumerate(&all, count, out, |out, extension| *out = *extension)
}

unsafe extern "system" fn features(
    gpu: vk::PhysicalDevice,
    out: &mut vk::PhysicalDeviceFeatures2<'_>,
) {
    let instance = instance_of(gpu);
    instance.next.get_physical_device_features2(gpu, out);
    amd::properties::fill_features(out.p_next);
    let s_type = vk::StructureType::PHYSICAL_DEVICE_PERFORMANCE_QUERY_FEATURES_KHR;
    for ours in chained::<vk::PhysicalDevicePerformanceQueryFeaturesKHR<'_>>(out.p_next, s_type) {
        let several = !instance.control.has_one_pool();
        (*ours).performance_counter_query_pools = vk::TRUE;
        (*ours).performance_counter_multiple_query_pools = several.into();
    }
}

/// Whether the device passes for the GPU of gpa-cuda's stand-in driver.
fn is_nvidia() -> bool {
    std::env::var_os("GPA_TEST_NVIDIA").is_some()
}

/// With `GPA_TEST_TILE_BASED` set, the device is an integrated GPU of Arm's.
unsafe extern "system" fn properties(
    gpu: vk::PhysicalDevice,
    out: &mut vk::PhysicalDeviceProperties,
) {
    let instance = instance_of(gpu);
    *out = instance.next.get_physical_device_properties(gpu);
    if let Some(driver) = instance.control.driver.get() {
        out.driver_version = driver.version();
    }
    if std::env::var_os("GPA_TEST_TILE_BASED").is_some() {
        (out.vendor_id, out.device_type) = (0x13B5, vk::PhysicalDeviceType::INTEGRATED_GPU);
    }
    if let Some(radeon) = instance.control.radeon() {
        (out.vendor_id, out.device_id) = (0x1002, radeon.id().0);
    }
    if is_nvidia() {
        out.vendor_id = 0x10DE;
    }
}

unsafe extern "system" fn properties2(
    gpu: vk::PhysicalDevice,
    out: &mut vk::PhysicalDeviceProperties2<'_>,
) {
    let instance = instance_of(gpu);
    instance.next.get_physical_device_properties2(gpu, out);
    properties(gpu, &mut out.properties);
    instance.control.radeon().inspect(|&radeon| amd::properties::fill(radeon, out.p_next));
    let s_type = vk::StructureType::PHYSICAL_DEVICE_DRIVER_PROPERTIES;
    let named = chained::<vk::PhysicalDeviceDriverProperties<'_>>(out.p_next, s_type);
    for (named, driver) in named.zip(instance.control.driver.get()) {
        (*named).driver_id = driver.id();
    }
    let s_type = vk::StructureType::PHYSICAL_DEVICE_ID_PROPERTIES;
    for ids in
        chained::<vk::PhysicalDeviceIDProperties<'_>>(out.p_next, s_type).filter(|_| is_nvidia())
    {
        (*ids).device_uuid = *b"a stand-in's id\0";
    }
}

/// Graphics, compute only with two queues, and transfer only.
unsafe fn three_families(gpu: vk::PhysicalDevice) -> [vk::QueueFamilyProperties; 3] {
    let instance = instance_of(gpu);
    let mut real = instance.next.get_physical_device_queue_family_properties(gpu)[0].queue_count(1);
    if let bits @ 1.. = instance.control.timestamp_bits.load(SeqCst) {
        real.timestamp_valid_bits = bits;
    }
    let transfer = vk::QueueFlags::TRANSFER;
    let compute = real.queue_flags(vk::QueueFlags::COMPUTE | transfer).queue_count(2);
    [real, compute, real.queue_flags(transfer)]
}

unsafe extern "system" fn families(
    gpu: vk::PhysicalDevice,
    count: &mut u32,
    out: *mut vk::QueueFamilyProperties,
) {
    _ = enumerate(&three_families(gpu), count, out, |out, family| *out = *family);
}

unsafe extern "system" fn families2(
    gpu: vk::PhysicalDevice,
    count: &mut u32,
    out: *mut vk::QueueFamilyProperties2<'_>,
) {
    _ = enumerate(&three_families(gpu), count, out, |out, family| {
        out.queue_family_properties = *family
    });
}

unsafe extern "system" fn list_counters(
    _gpu: vk::PhysicalDevice,
    family: u32,
    count: &mut u32,
    out: *mut vk::PerformanceCounterKHR<'_>,
    descriptions: *mut vk::PerformanceCounterDescriptionKHR<'_>,
) -> vk::Result {
    let all = counters::of_family(family);
    let copy = |to: &mut [c_char], text: &CStr| {
        to.fill(0);
        to.iter_mut().zip(text.to_bytes()).for_each(|(to, &byte)| *to = byte as c_char);
    };
    _ = enumerate(&all, &mut { *count }, descriptions, |out, counter| {
        copy(&mut out.name, counter.name);
        copy(&mut out.category, c"Test");
        copy(&mut out.description, c"Computed from the commands");
        out.flags = vk::PerformanceCounterDescriptionFlagsKHR::CONCURRENTLY_IMPACTED;
    });
    enumerate(&all, count, out, |out, counter| {
        (out.unit, out.scope, out.storage) = (counter.unit, counter.scope, counter.storage);
        out.uuid = std::array::from_fn(|at| counter.name.to_bytes().get(at).copied().unwrap_or(0));
    })
}

pub(crate) unsafe fn chosen(
    info: &vk::QueryPoolPerformanceCreateInfoKHR<'_>,
) -> Vec<&'static counters::Counter> {
    let all = counters::of_family(info.queue_family_index);
    let indexes =
        std::slice::from_raw_parts(info.p_counter_indices, info.counter_index_count as usize);
    indexes.iter().map(|&index| all[index as usize]).collect()
}

unsafe extern "system" fn count_passes(
    _gpu: vk::PhysicalDevice,
    info: &vk::QueryPoolPerformanceCreateInfoKHR<'_>,
    passes: &mut u32,
) {
    *passes = counters::passes(&chosen(info)).len() as u32;
}
