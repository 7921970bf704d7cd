//! Hooks that create shader modules, pipelines and shader objects.

use ash::vk::{self, Handle, PipelineCreateFlags as Flags};

use super::{
    handles::{Allocator, Device},
    hook::{Returned, hooks},
    objects::{create, destroy},
};
use crate::{
    chain::array,
    state::{
        Details, Objects,
        shaders::{Kept, PipelineInfo, Shaders},
    },
};

type Identifier<'a> = *mut vk::ShaderModuleIdentifierEXT<'a>;

hooks! {
    static HOOKS: Pipelines;

    PFN_vkCreateShaderModule(
        handle: vk::Device, info: *const vk::ShaderModuleCreateInfo<'_>, allocator: Allocator<'_>, out: *mut vk::ShaderModule,
    ) -> vk::Result = |device, next| {
        create(device, next.forward(), out, || Details::Shaders(Shaders::of_module(&*info, kept(device))))
    };
    PFN_vkDestroyShaderModule(handle: vk::Device, object: vk::ShaderModule, allocator: Allocator<'_>)
        = |device, next| destroy(device, next, object);
    PFN_vkCreateGraphicsPipelines(
        handle: vk::Device, cache: vk::PipelineCache, count: u32, infos: *const vk::GraphicsPipelineCreateInfo<'_>,
        allocator: Allocator<'_>, out: *mut vk::Pipeline,
    ) -> vk::Result = |device, next| create_pipelines(device, array(infos, count), out, |infos, out| {
        next.call((handle, cache, infos.len() as u32, infos.as_ptr(), allocator, out))
    });
    PFN_vkCreateComputePipelines(
        handle: vk::Device, cache: vk::PipelineCache, count: u32, infos: *const vk::ComputePipelineCreateInfo<'_>,
        allocator: Allocator<'_>, out: *mut vk::Pipeline,
    ) -> vk::Result = |device, next| create_pipelines(device, array(infos, count), out, |infos, out| {
        next.call((handle, cache, infos.len() as u32, infos.as_ptr(), allocator, out))
    });
    // A deferred call writes its handles later. So this one declines to defer, as any driver may.
    PFN_vkCreateRayTracingPipelinesKHR(
        handle: vk::Device, deferred: vk::DeferredOperationKHR, cache: vk::PipelineCache, count: u32,
        infos: *const vk::RayTracingPipelineCreateInfoKHR<'_>, allocator: Allocator<'_>, out: *mut vk::Pipeline,
    ) -> vk::Result = |device, next| {
        let result = create_pipelines(device, array(infos, count), out, |infos, out| {
            next.call((handle, Default::default(), cache, infos.len() as u32, infos.as_ptr(), allocator, out))
        });
        match result {
            vk::Result::SUCCESS if !deferred.is_null() => vk::Result::OPERATION_NOT_DEFERRED_KHR,
            result => result,
        }
    };
    PFN_vkCreateShadersEXT(
        handle: vk::Device, count: u32, infos: *const vk::ShaderCreateInfoEXT<'_>, allocator: Allocator<'_>,
        out: *mut vk::ShaderEXT,
    ) -> vk::Result = |device, next| {
        let result = next.forward();
        add_created(&device.objects, result, array(infos, count), out, |info| Shaders::of_object(info, &device.objects, kept(device)));
        result
    };
    PFN_vkDestroyPipeline(handle: vk::Device, object: vk::Pipeline, allocator: Allocator<'_>)
        = |device, next| destroy(device, next, object);
    PFN_vkDestroyShaderEXT(handle: vk::Device, object: vk::ShaderEXT, allocator: Allocator<'_>)
        = |device, next| destroy(device, next, object);

    PFN_vkGetShaderModuleIdentifierEXT(handle: vk::Device, module: vk::ShaderModule, out: Identifier<'_>) = |device, next| {
        next.forward();
        if next.exists() {
            device.objects.identify(&*out, device.objects.shaders(module));
        }
    };
    PFN_vkGetShaderModuleCreateInfoIdentifierEXT(
        handle: vk::Device, info: *const vk::ShaderModuleCreateInfo<'_>, out: Identifier<'_>,
    ) = |device, next| {
        next.forward();
        if next.exists() {
            device.objects.identify(&*out, Shaders::of_module(&*info, kept(device)));
        }
    };
}

fn kept(device: &Device) -> Kept {
    match device.replayer.get() {
        Some(replayer) if replayer.instruments() => Kept::Code,
        Some(_) => Kept::Reflection,
        None => Kept::Hash,
    }
}

/// Notes the objects that a call made of `infos`. Those that failed are null.
unsafe fn add_created<I, H: Handle + Copy>(
    objects: &Objects,
    result: vk::Result,
    infos: &[I],
    out: *mut H,
    shaders: impl Fn(&I) -> Shaders,
) {
    let count = if result == vk::Result::LACKING { 0 } else { infos.len() as u32 };
    for (info, &made) in infos.iter().zip(array(out, count)).filter(|(_, made)| !made.is_null()) {
        objects.insert(made, Details::Shaders(shaders(info)));
    }
}

/// A module identifier from an earlier run tells nothing of its code, so such a pipeline is refused
/// as a driver would with an empty cache. The program must then give the code.
pub(super) unsafe fn create_pipelines<I: PipelineInfo>(
    device: &Device,
    infos: &[I],
    out: *mut vk::Pipeline,
    create: impl FnOnce(&[I], *mut vk::Pipeline) -> vk::Result,
) -> vk::Result {
    let objects = &device.objects;
    let is_refused = |info: &I| objects.has_unknown_identifier(info);
    let result = if infos.iter().any(is_refused) {
        let stops = |info: &I| is_refused(info) && info.has_flag(Flags::EARLY_RETURN_ON_FAILURE);
        let tried = infos.iter().take_while(|info| !stops(info)).enumerate();
        let (places, kept): (Vec<_>, Vec<_>) =
            tried.filter(|(_, info)| !is_refused(info)).map(|(at, i)| (at, i.underived())).unzip();
        let mut made = vec![vk::Pipeline::null(); kept.len()];
        let result = (!kept.is_empty()).then(|| create(&kept, made.as_mut_ptr()));
        out.write_bytes(0, infos.len());
        places.into_iter().zip(made).for_each(|(at, pipeline)| out.add(at).write(pipeline));
        result.filter(|result| result.as_raw() < 0).unwrap_or(vk::Result::PIPELINE_COMPILE_REQUIRED)
    } else {
        create(infos, out)
    };
    add_created(objects, result, infos, out, |info| objects.pipeline_shaders(info, kept(device)));
    result
}
