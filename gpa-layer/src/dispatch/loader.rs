//! The loader's way in: finding the hooks, and creating and destroying instances and devices.

use std::{
    ffi::{CStr, c_char, c_void},
    mem::transmute,
    ptr,
    sync::Arc,
};

use ash::vk::{self, Handle};
use gpa_counters::{shader_work, what_if};
use gpa_vulkan::{Context, ContextDesc, Features};

use super::{
    command_buffers, commands, descriptors, extensions,
    handles::{
        Allocator, CommandBuffer, DEVICES, Device, INSTANCES, Instance, SetLoaderData, dispatch_key,
    },
    hook::{Function, Group, Hooks, NextFunctions, hooks},
    objects, pipelines, queues, resources,
};
use crate::state::Objects;
use crate::{
    call::CommandFunctions,
    chain::{self, array},
    copy::WritableChain,
    measure::{
        DeviceFacts, Profiler, boundaries,
        launcher::{self, guarded, job},
        triggers, watcher,
    },
    protocol::{Event, Passes},
    replay::{Gpu, Replayer, counting, split},
};

pub(super) static INSTANCE_HOOKS: [&Hooks; 2] =
    [&INSTANCE_DESTRUCTION, &extensions::INSTANCE_HOOKS];
pub(super) static DEVICE_HOOKS: [&Hooks; 8] = [
    &DEVICE_DESTRUCTION,
    &objects::HOOKS,
    &pipelines::HOOKS,
    &command_buffers::HOOKS,
    &resources::HOOKS,
    &descriptors::HOOKS,
    &queues::HOOKS,
    &extensions::MARKER_HOOKS,
];

/// `VkLayerInstanceCreateInfo` and `VkLayerDeviceCreateInfo`, which begin alike.
#[repr(C)]
struct LoaderInfo {
    header: vk::BaseOutStructure<'static>,
    function: u32,
    value: *mut c_void,
}

/// `VkLayerInstanceLink` and `VkLayerDeviceLink`.
#[repr(C)]
struct Link {
    next: *mut c_void,
    instance_proc: vk::PFN_vkGetInstanceProcAddr,
    /// Only a device's link has this type here.
    device_proc: Option<vk::PFN_vkGetDeviceProcAddr>,
}

const LINK_INFO: u32 = 0;
const LOADER_DATA_CALLBACK: u32 = 1;

/// Where the loader keeps the value for `function` in a create call's chain.
unsafe fn loader_value(
    first: *const c_void,
    s_type: vk::StructureType,
    function: u32,
) -> Option<*mut *mut c_void> {
    let infos = chain::links(first).filter(|&link| (*link).s_type == s_type);
    let info =
        infos.map(|link| link.cast::<LoaderInfo>()).find(|&info| (*info).function == function);
    info.map(|info| &raw mut (*info).value)
}

/// Takes this layer's link off the loader's list.
unsafe fn take_link<'a>(first: *const c_void, s_type: vk::StructureType) -> Option<&'a Link> {
    let place = loader_value(first, s_type, LINK_INFO)?;
    let link = (*place).cast::<Link>().as_ref()?;
    *place = link.next;
    Some(link)
}

/// `VkNegotiateLayerInterface`.
#[repr(C)]
struct Negotiation {
    header: vk::BaseOutStructure<'static>,
    version: u32,
    instance_proc: Option<vk::PFN_vkGetInstanceProcAddr>,
    device_proc: Option<vk::PFN_vkGetDeviceProcAddr>,
    physical_device_proc: vk::PFN_vkVoidFunction,
}

#[unsafe(no_mangle)]
unsafe extern "system" fn gpa_layer_negotiate(negotiation: &mut Negotiation) -> vk::Result {
    if negotiation.version < 2 {
        return vk::Result::ERROR_INITIALIZATION_FAILED;
    }
    crate::system::stay_loaded();
    negotiation.version = 2;
    negotiation.instance_proc = Some(instance_proc);
    negotiation.device_proc = Some(device_proc);
    negotiation.physical_device_proc = None;
    vk::Result::SUCCESS
}

/// The hook of a name, and its group. Without a job, only destruction is seen.
fn find_hook(groups: &[&Hooks], name: &CStr) -> Option<(Function, Group)> {
    let mut active = groups.iter().filter(|hooks| match hooks.group {
        Group::InstanceDestruction | Group::DeviceDestruction => true,
        Group::Descriptors => job().is_some_and(|job| job.passes == Passes::Replayed),
        _ => job().is_some(),
    });
    active.find_map(|hooks| {
        let hook = hooks.all.iter().find(|hook| hook.name == name)?;
        Some(((hook.function)(), hooks.group))
    })
}

fn command_hook(name: &CStr) -> Option<Function> {
    job().and(commands::find(name)).and_then(commands::hook)
}

fn is_marker_command(name: &CStr) -> bool {
    name.to_bytes().starts_with(b"vkCmdDebugMarker")
}

unsafe fn erase(function: *const ()) -> vk::PFN_vkVoidFunction {
    transmute::<*const (), vk::PFN_vkVoidFunction>(function)
}

unsafe extern "system" fn instance_proc(
    handle: vk::Instance,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    let name = CStr::from_ptr(name);
    match name.to_bytes() {
        b"vkGetInstanceProcAddr" => erase(instance_proc as *const ()),
        b"vkGetDeviceProcAddr" => erase(device_proc as *const ()),
        b"vkCreateInstance" => erase(create_instance as *const ()),
        b"vkCreateDevice" => erase(create_device as *const ()),
        _ => guarded(|| {
            let next =
                INSTANCES.get(handle)?.entry.get_instance_proc_addr(handle, name.as_ptr())?;
            // Debug labels belong to an instance extension, so the loader asks for them here.
            let hook = find_hook(&INSTANCE_HOOKS, name).or_else(|| find_hook(&DEVICE_HOOKS, name));
            hook.map(|(hook, _)| hook).or_else(|| command_hook(name)).or(Some(next))
        })?,
    }
}

unsafe extern "system" fn device_proc(
    handle: vk::Device,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    let name = CStr::from_ptr(name);
    if name == c"vkGetDeviceProcAddr" {
        return erase(device_proc as *const ());
    }
    guarded(|| {
        let device = DEVICES.get(handle)?;
        let next = (device.get_proc_addr)(handle, name.as_ptr());
        match (find_hook(&DEVICE_HOOKS, name), command_hook(name)) {
            (Some((hook, Group::DebugMarker)), _) if device.provides_markers => Some(hook),
            (_, Some(hook)) if device.provides_markers && is_marker_command(name) => Some(hook),
            (Some((hook, _)), _) | (_, Some(hook)) => next.and(Some(hook)),
            (None, None) => {
                let replayer =
                    device.replayer.get().filter(|_| name.to_bytes().starts_with(b"vkCmd"));
                next.and(replayer).inspect(|replayer| replayer.note_unknown_command(name));
                next
            }
        }
    })?
}

fn address(function: vk::PFN_vkVoidFunction) -> *const c_void {
    function.map_or(ptr::null(), |function| function as *const c_void)
}

fn report_failure(call: &str, result: vk::Result) {
    guarded(|| launcher::log(Event::CreationFailed(format!("{call} failed with VK_{result:?}"))));
}

unsafe extern "system" fn create_instance(
    info: &vk::InstanceCreateInfo<'_>,
    allocator: Allocator<'_>,
    out: *mut vk::Instance,
) -> vk::Result {
    let link = take_link(info.p_next, vk::StructureType::LOADER_INSTANCE_CREATE_INFO);
    let Some(proc) = link.map(|link| link.instance_proc) else {
        return vk::Result::ERROR_INITIALIZATION_FAILED;
    };
    let Some(create) = proc(vk::Instance::null(), c"vkCreateInstance".as_ptr()) else {
        return vk::Result::ERROR_INITIALIZATION_FAILED;
    };
    let has_job = guarded(|| job().inspect(|_| launcher::introduce(triggers::ignore_earlier)))
        .flatten()
        .is_some();
    // Features are queried with calls of 1.1.
    let mut application = info.p_application_info.as_ref().copied().unwrap_or_default();
    application.api_version = application.api_version.max(vk::API_VERSION_1_1);
    let raised = info.application_info(&application);
    let create = transmute::<Function, vk::PFN_vkCreateInstance>(create);
    let result = create(if has_job { &raised } else { info }, allocator, out);
    match result {
        vk::Result::SUCCESS => _ = guarded(|| add_instance(*out, proc)),
        _ => report_failure("vkCreateInstance", result),
    }
    result
}

/// Makes a new instance known to the hooks. `proc` is the next layer's.
pub(super) unsafe fn add_instance(handle: vk::Instance, proc: vk::PFN_vkGetInstanceProcAddr) {
    let loader = ash::StaticFn { get_instance_proc_addr: proc };
    let (v1_0, v1_1) =
        (ash::EntryFnV1_0::load(|_| ptr::null()), ash::EntryFnV1_1::load(|_| ptr::null()));
    let instance = Instance {
        next: NextFunctions::load(&INSTANCE_HOOKS, |name| proc(handle, name.as_ptr())),
        functions: ash::Instance::load(&loader, handle),
        entry: ash::Entry::from_parts_1_1(loader, v1_0, v1_1),
    };
    INSTANCES.insert(handle, Arc::new(instance));
}

unsafe extern "system" fn create_device(
    gpu: vk::PhysicalDevice,
    info: &vk::DeviceCreateInfo<'_>,
    allocator: Allocator<'_>,
    out: *mut vk::Device,
) -> vk::Result {
    let s_type = vk::StructureType::LOADER_DEVICE_CREATE_INFO;
    let found =
        INSTANCES.get(gpu).zip(take_link(info.p_next, s_type)).and_then(|(instance, link)| {
            let create =
                (link.instance_proc)(instance.functions.handle(), c"vkCreateDevice".as_ptr())?;
            Some((
                instance,
                link.device_proc?,
                transmute::<Function, vk::PFN_vkCreateDevice>(create),
            ))
        });
    let Some((instance, proc, create)) = found else {
        return vk::Result::ERROR_INITIALIZATION_FAILED;
    };
    let _paused = watcher::pause();
    let create = |info: &vk::DeviceCreateInfo<'_>| create(gpu, info, allocator, out);
    // The next layers use up the links of a copy, so the program's own chain is good for a retry.
    // A child of `fork` may use its parent's instance.
    let with_features = || {
        job()
            .inspect(|_| launcher::introduce(triggers::ignore_earlier))
            .map(|_| create_with_features(&instance, gpu, info, create))
    };
    let features = guarded(with_features).flatten();
    let result = if let Some(Ok(_)) = features { vk::Result::SUCCESS } else { create(info) };
    if result != vk::Result::SUCCESS {
        report_failure("vkCreateDevice", result);
        return result;
    }
    guarded(|| {
        let set_loader_data = loader_value(info.p_next, s_type, LOADER_DATA_CALLBACK)
            .and_then(|place| transmute::<*mut c_void, Option<SetLoaderData>>(*place));
        let provides_markers = extensions::provides_markers(&instance, gpu, info);
        let device = add_device(*out, proc, set_loader_data, provides_markers);
        match features {
            Some(Ok((features, counting))) => {
                let desc = ContextDesc::new(gpu, features)
                    .clocks_on_demand()
                    .shader_work(counting.as_ref().map(drop).map_err(|why| *why));
                start_profiling((&instance, gpu), (*out, &device), (desc, counting.ok()), info);
            }
            Some(Err(reason)) => launcher::refuse(reason),
            None => {}
        }
    });
    result
}

/// Returns the features that are then on, with those for counting shaders or why they are not.
unsafe fn create_with_features(
    instance: &Instance,
    gpu: vk::PhysicalDevice,
    info: &vk::DeviceCreateInfo<'_>,
    create: impl FnOnce(&vk::DeviceCreateInfo<'_>) -> vk::Result,
) -> Result<(Features, Result<counting::Features, &'static str>), String> {
    if instance.functions.get_physical_device_properties(gpu).api_version < vk::API_VERSION_1_1 {
        return Err("the device lacks Vulkan 1.1".into());
    }
    let mut features = Features::supported(&instance.functions, gpu);
    // A program that counts for itself sets the pass index of its submissions.
    let own = chain::find::<vk::PhysicalDevicePerformanceQueryFeaturesKHR<'_>>(info.p_next);
    features.performance_query &= own.is_none_or(|own| own.performance_counter_query_pools == 0);
    // Its samples and ours would reset each other's counters.
    features.amd_gpa_interface &= !chain::is_enabled(info, c"VK_AMD_gpa_interface");
    // With it on, fields of the program's inheritance info that were ignored would start to count.
    features.inherited_queries = false;
    let chain = WritableChain::new(info.p_next)?;
    let mut info = vk::DeviceCreateInfo { p_next: chain.first, ..*info };
    let mut own_core = info.p_enabled_features.as_ref().copied().unwrap_or_default();
    let core = match chain::find_mut::<vk::PhysicalDeviceFeatures2<'_>>(info.p_next) {
        Some(chained) => &raw mut chained.features,
        None => {
            info.p_enabled_features = &raw mut own_core;
            info.p_enabled_features.cast_mut()
        }
    };
    if job().is_some_and(|job| job.split_draws) {
        split::enable_features(&instance.functions.get_physical_device_features(gpu), &mut *core);
    }
    let mut counting = match job() {
        Some(job) if job.passes != Passes::Replayed => {
            Err("counting shaders needs replay; leave out --relaunch and --one-run")
        }
        Some(job) if shader_work::is_among(&job.counters) || what_if::is_among(&job.counters) => {
            counting::Features::new(&instance.functions, gpu, &info)
        }
        _ => Err("it was not asked for"),
    };
    extensions::hide_provided_features(instance, gpu, info.p_next);
    let mut names = extensions::without_provided_markers(instance, gpu, &info);
    if let Ok(counting) = &mut counting {
        names.extend(
            counting.extensions().filter(|name| !chain::is_enabled(&info, name)).map(CStr::as_ptr),
        );
        counting.enable(&mut *core, &mut info.p_next);
    }
    let (result, features) = features.enable(&info.enabled_extension_names(&names), create);
    let refused =
        |result| format!("the device refused the features that profiling needs: VK_{result:?}");
    result.result_with_success((features, counting)).map_err(refused)
}

/// Makes a new device known to the hooks. `proc` is the next layer's.
pub(super) unsafe fn add_device(
    handle: vk::Device,
    proc: vk::PFN_vkGetDeviceProcAddr,
    set_loader_data: Option<SetLoaderData>,
    provides_markers: bool,
) -> Arc<Device> {
    let load = |name: &CStr| proc(handle, name.as_ptr());
    let is_forwarded = |hooks: &&Hooks| !provides_markers || hooks.group != Group::DebugMarker;
    let forwarded: Vec<_> = DEVICE_HOOKS.into_iter().filter(is_forwarded).collect();
    let device = Arc::new(Device {
        next: NextFunctions::load(&forwarded, load),
        commands: Arc::new(CommandFunctions::load(|name| {
            load(name).filter(|_| !(provides_markers && is_marker_command(name)))
        })),
        get_proc_addr: proc,
        set_loader_data,
        functions: ash::DeviceFnV1_0::load(|name| address(load(name))),
        provides_markers,
        objects: Arc::new(Objects::new(job().is_some_and(|job| job.explains))),
        profiler: Default::default(),
        replayer: Default::default(),
    });
    DEVICES.insert(handle, device.clone());
    device
}

unsafe fn start_profiling(
    (instance, gpu): (&Instance, vk::PhysicalDevice),
    (handle, device): (vk::Device, &Device),
    (desc, counting): (ContextDesc, Option<counting::Features>),
    info: &vk::DeviceCreateInfo<'_>,
) {
    let load = |name: &CStr| (device.get_proc_addr)(handle, name.as_ptr());
    let for_library = |name: &CStr| match name.to_bytes() {
        b"vkAllocateCommandBuffers" => allocate_own_command_buffers as *const c_void,
        _ => address(load(name)),
    };
    // The instance's functions, with the `vkGetDeviceProcAddr` of this device's next layer.
    let own = &instance.functions;
    let own = ash::Instance::from_parts_1_3(
        own.handle(),
        ash::InstanceFnV1_0 { get_device_proc_addr: device.get_proc_addr, ..own.fp_v1_0().clone() },
        own.fp_v1_1().clone(),
        own.fp_v1_3().clone(),
    );
    let functions = ash::Device::load_with(for_library, handle);
    let open = |desc| Context::new(&instance.entry, &own, &functions, desc);

    let read =
        load(c"vkGetSemaphoreCounterValueKHR").or_else(|| load(c"vkGetSemaphoreCounterValue"));
    let read = read.map(|read| transmute::<Function, vk::PFN_vkGetSemaphoreCounterValue>(read));
    const NVIDIA: u32 = 0x10DE;
    let facts = DeviceFacts {
        objects: device.objects.clone(),
        keeps_calls_whole: [
            ash::nv::inherited_viewport_scissor::NAME,
            ash::ext::nested_command_buffer::NAME,
        ]
        .into_iter()
        .any(|name| chain::is_enabled(info, name)),
        counts_discarded_dispatches: own.get_physical_device_properties(gpu).vendor_id == NVIDIA,
        semaphore_value: Box::new(move |semaphore| {
            let mut value = 0;
            (read?(handle, semaphore, &mut value) == vk::Result::SUCCESS).then_some(value)
        }),
    };
    if let Some(profiler) = Profiler::new(open, desc, facts).map(Arc::new) {
        if profiler.runs.is_some() {
            let counting = counting.map(|features| {
                counting::Functions::new((&own, gpu), (&functions, info), &features)
            });
            let gpu = Gpu::new(
                (&instance.entry, &own),
                gpu,
                functions,
                device.commands.clone(),
                counting,
            );
            device.replayer.get_or_init(|| Replayer::new(gpu, info));
        }
        *device.profiler.write() = Some(profiler.clone());
        boundaries::add(profiler);
        watcher::start();
    }
}

/// Command buffers that the loader has not seen need its dispatch pointer from us.
unsafe extern "system" fn allocate_own_command_buffers(
    handle: vk::Device,
    info: &vk::CommandBufferAllocateInfo<'_>,
    out: *mut vk::CommandBuffer,
) -> vk::Result {
    let Some((device, key)) = DEVICES.get(handle).zip(dispatch_key(handle)) else {
        return vk::Result::ERROR_DEVICE_LOST;
    };
    let result = (device.functions.allocate_command_buffers)(handle, info, out);
    let made = if result == vk::Result::SUCCESS { info.command_buffer_count } else { 0 };
    for buffer in array(out, made) {
        let object = buffer.as_raw() as *mut usize;
        let set = device.set_loader_data.map(|set| set(handle, object.cast()));
        if set != Some(vk::Result::SUCCESS) {
            *object = key;
        }
    }
    result
}

hooks! {
    static INSTANCE_DESTRUCTION: InstanceDestruction;

    PFN_vkDestroyInstance(handle: vk::Instance, allocator: Allocator<'_>) = |_, next| {
        INSTANCES.remove(handle);
        next.forward();
    };
}

hooks! {
    static DEVICE_DESTRUCTION: DeviceDestruction;

    PFN_vkDestroyDevice(handle: vk::Device, allocator: Allocator<'_>) = |device, next| {
        let _paused = watcher::pause();
        device.profiler.write().take().inspect(boundaries::remove);
        device.replayer.get().inspect(|replayer| replayer.release());
        CommandBuffer::remove_all(device, None);
        device.objects.clear();
        DEVICES.remove(handle);
        next.forward();
    };
}
