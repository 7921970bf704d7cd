//! The hooks over drivers of the tests' own.
#![allow(clippy::undocumented_unsafe_blocks, clippy::panic)]

use std::{
    any::{Any, type_name},
    cell::Cell,
    ffi::{CStr, c_char},
    mem::{transmute, transmute_copy},
    ptr,
    sync::Arc,
};

use ash::vk::{self, Handle};

use super::{
    commands,
    handles::{Allocator, Device},
    hook::{self, Dispatchable, Function, Group, Hook, NextFunctions},
    loader::{DEVICE_HOOKS, INSTANCE_HOOKS, add_device, add_instance},
    pipelines::create_pipelines,
};
use crate::state::shaders::Shaders;

thread_local! {
    static PANICS: Cell<u32> = const { Cell::new(0) };
    static CALLS: Cell<u32> = const { Cell::new(0) };
}

/// Zero, or for a pointer a new block of zeros.
pub(super) unsafe fn zeros<T>() -> T {
    match type_name::<T>().starts_with('*') {
        true => unsafe { transmute_copy(&Box::into_raw(Box::new([0u64; 64]))) },
        false => unsafe { std::mem::zeroed() },
    }
}

pub(super) fn result(returned: impl Any) -> Option<vk::Result> {
    (&returned as &dyn Any).downcast_ref().copied()
}

/// A handle with a dispatch key of its own.
fn new_handle() -> u64 {
    let object = Box::leak(Box::new(0usize));
    *object = ptr::from_ref(object).addr();
    ptr::from_ref(object).expose_provenance() as u64
}

fn device_over(driver: vk::PFN_vkGetDeviceProcAddr) -> (u64, Arc<Device>) {
    let handle = new_handle();
    (handle, unsafe { add_device(vk::Device::from_raw(handle), driver, None, false) })
}

fn hook_named(name: &str) -> &'static Hook {
    let mut all = DEVICE_HOOKS.iter().flat_map(|hooks| hooks.all);
    all.find(|hook| hook.name.to_str() == Ok(name)).unwrap_or_else(|| panic!("no hook {name}"))
}

/// One of ash's stubs would abort the test.
#[test]
fn no_hook_panics_or_calls_a_function_that_the_next_layer_lacks() {
    extern "system" fn no_device_function(_: vk::Device, _: *const c_char) -> Option<Function> {
        None
    }
    extern "system" fn no_instance_function(_: vk::Instance, _: *const c_char) -> Option<Function> {
        None
    }
    let earlier = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        PANICS.set(PANICS.get() + 1);
        earlier(panic);
    }));
    let groups = DEVICE_HOOKS.iter().chain(&INSTANCE_HOOKS);
    let hooks: Vec<_> = groups.flat_map(|hooks| hooks.all).collect();
    assert!(hooks.len() > 80);
    for hook in hooks {
        let (handle, _) = device_over(no_device_function);
        unsafe { add_instance(vk::Instance::from_raw(handle), no_instance_function) };
        let is_naming = hook.name.to_string_lossy().contains("Object");
        let expected = if is_naming { vk::Result::SUCCESS } else { hook::Returned::LACKING };
        let returned = unsafe { (hook.call_with_zeros)(handle) };
        assert!(returned.is_none_or(|result| result == expected), "{:?}: {returned:?}", hook.name);
        assert_eq!(PANICS.get(), 0, "{:?}", hook.name);
    }
    // The loader hands out the commands for labels even if their extension is off.
    let end_label = commands::find(c"vkCmdEndDebugUtilsLabelEXT").and_then(commands::hook).unwrap();
    let end_label = unsafe { transmute::<Function, vk::PFN_vkCmdEndDebugUtilsLabelEXT>(end_label) };
    unsafe { end_label(Handle::from_raw(device_over(no_device_function).0)) };
    assert_eq!(PANICS.get(), 0);
}

#[test]
fn the_programs_call_is_made_once_whenever_a_hook_panics() {
    #[derive(Clone, Copy)]
    struct Fake;
    impl Dispatchable for Fake {
        type Owner = NextFunctions;

        unsafe fn owner(self) -> Option<NextFunctions> {
            extern "system" fn count() {
                CALLS.set(CALLS.get() + 1);
            }
            Some(NextFunctions::load(&DEVICE_HOOKS, |_| Some(count as Function)))
        }

        fn next_functions(owner: &NextFunctions) -> &NextFunctions {
            owner
        }
    }
    for forwards_first in [false, true] {
        let invoke = |next: Function, ()| {
            unsafe { next() };
            vk::Result::TIMEOUT
        };
        let result = unsafe {
            hook::run((Group::Queues, 0), Fake, (), invoke, |_, next| {
                forwards_first.then(|| next.forward());
                panic!("a fault of the layer's")
            })
        };
        assert_eq!((result, CALLS.take()), (vk::Result::TIMEOUT, 1));
    }
}

/// A driver whose objects all have the handle 7, and that counts calls to execute secondaries.
unsafe extern "system" fn driver(_: vk::Device, name: *const c_char) -> Option<Function> {
    extern "system" fn create(_: u64, _: *const (), _: Allocator<'_>, out: &mut u64) -> vk::Result {
        *out = 7;
        vk::Result::SUCCESS
    }
    extern "system" fn destroy(_: u64, _: u64, _: Allocator<'_>) {}
    let name = unsafe { CStr::from_ptr(name) }.to_bytes();
    let function = if name.starts_with(b"vkCreate") { create as *const () } else { destroy as _ };
    Some(unsafe { transmute::<*const (), Function>(function) })
}

#[test]
fn a_destroyed_object_is_forgotten_with_its_name() {
    let (handle, device) = device_over(driver);
    let kinds = "ShaderModule Buffer Image ImageView Framebuffer RenderPass QueryPool CommandPool SwapchainKHR \
        BufferView AccelerationStructureKHR DescriptorSetLayout DescriptorPool DescriptorUpdateTemplate PipelineLayout";
    for kind in kinds.split(' ') {
        assert_eq!(
            unsafe { (hook_named(&format!("vkCreate{kind}")).call_with_zeros)(handle) },
            Some(vk::Result::SUCCESS)
        );
        device.objects.add_swapchain_images(Handle::from_raw(7), &[Handle::from_raw(8)]);
        device.objects.set_name(vk::ObjectType::DESCRIPTOR_SET, 9, "never shown");
        assert_eq!(device.objects.len(), if kind == "SwapchainKHR" { 2 } else { 1 }, "{kind}");
        let destroy = (hook_named(&format!("vkDestroy{kind}")).function)();
        type Destroy = unsafe extern "system" fn(u64, u64, Allocator<'_>);
        unsafe { transmute::<Function, Destroy>(destroy)(handle, 7, ptr::null()) };
        assert_eq!(device.objects.len(), 0, "{kind}");
    }
}

#[test]
fn every_kind_of_object_that_a_hook_creates_has_a_hook_that_destroys_it() {
    let names = DEVICE_HOOKS.iter().flat_map(|hooks| hooks.all).map(|h| h.name.to_string_lossy());
    let kinds: Vec<String> =
        names.filter_map(|n| Some(n.strip_prefix("vkCreate")?.into())).collect();
    assert!(kinds.len() > 10);
    for kind in kinds {
        let kind = match kind.trim_end_matches("2KHR").trim_end_matches('2') {
            pipelines if pipelines.contains("Pipelines") => "Pipeline",
            "ShadersEXT" => "ShaderEXT",
            other => other,
        };
        hook_named(&format!("vkDestroy{kind}"));
    }
}

#[test]
fn a_pipeline_from_a_module_identifier_has_the_id_of_its_code_or_is_refused() {
    let (_, device) = device_over(driver);
    let objects = &device.objects;
    let mut code = vk::ShaderModuleCreateInfo::default().code(&[1, 2, 3]);
    let known = vk::ShaderModuleIdentifierEXT::default().identifier(b"known");
    objects
        .identify(&known, unsafe { Shaders::of_module(&code, crate::state::shaders::Kept::Hash) });
    let [mut known, mut unknown] = [&b"known"[..], b"other"]
        .map(|id| vk::PipelineShaderStageModuleIdentifierCreateInfoEXT::default().identifier(id));
    let stage = vk::PipelineShaderStageCreateInfo::default().name(c"main");
    let stages = [
        stage.push_next(&mut code),
        stage.push_next(&mut unknown),
        stage.push_next(&mut known),
        stage,
    ];
    let mut infos = stages.map(|stage| vk::ComputePipelineCreateInfo::default().stage(stage));
    let create = |infos: &[vk::ComputePipelineCreateInfo<'_>]| {
        let mut out = [vk::Pipeline::from_raw(99); 4];
        let result = unsafe {
            create_pipelines(&device, infos, out.as_mut_ptr(), |infos, out| {
                (0..infos.len()).for_each(|at| out.add(at).write(Handle::from_raw(at as u64 + 1)));
                vk::Result::SUCCESS
            })
        };
        assert_eq!(result, vk::Result::PIPELINE_COMPILE_REQUIRED);
        out.map(Handle::as_raw)
    };
    assert_eq!(create(&infos), [1, 0, 2, 3]);
    let [from_code, from_identifier, without_code] =
        [1, 2, 3].map(|pipeline| objects.shaders(vk::Pipeline::from_raw(pipeline)).hash);
    assert!(from_code.is_some() && from_identifier == from_code && without_code.is_none());
    infos[1].flags = vk::PipelineCreateFlags::EARLY_RETURN_ON_FAILURE;
    assert_eq!(create(&infos), [1, 0, 0, 0]);
}
