//! Hooks that give pipelines and shader objects an id: a hash of their shaders.

use std::ffi::CStr;

use ash::vk::{self, Handle};
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use crate::{
    chain::{array, find},
    device::device_of,
    hook_table,
    instance::Allocator,
    objects::Objects,
};

hook_table! {
    create_shaders: b"vkCreateShadersEXT",
    create_graphics_pipelines: b"vkCreateGraphicsPipelines",
    create_compute_pipelines: b"vkCreateComputePipelines",
    create_ray_tracing_pipelines: b"vkCreateRayTracingPipelinesKHR",
}

/// Stages are added, so a pipeline has the same id whether it is linked from libraries or not.
unsafe fn pipeline_hash(
    objects: &Objects,
    stages: &[vk::PipelineShaderStageCreateInfo<'_>],
    libraries: Option<&vk::PipelineLibraryCreateInfoKHR<'_>>,
) -> u64 {
    let stages = stages.iter().map(|stage| {
        let inline =
            find::<vk::ShaderModuleCreateInfo<'_>>(stage.p_next).filter(|_| stage.module.is_null());
        let code = inline.map_or_else(|| objects.hash(stage.module), |info| module_hash(info));
        stage_hash(code, stage.stage, stage.p_name, stage.p_specialization_info)
    });
    let libraries = libraries.map_or(&[][..], |info| array(info.p_libraries, info.library_count));
    stages.chain(libraries.iter().map(|&library| objects.hash(library))).fold(0, u64::wrapping_add)
}

pub(crate) unsafe fn module_hash(info: &vk::ShaderModuleCreateInfo<'_>) -> u64 {
    xxh3_64(array(info.p_code.cast(), info.code_size as u32))
}

unsafe fn stage_hash(
    code: u64,
    stage: vk::ShaderStageFlags,
    entry: *const std::ffi::c_char,
    constants: *const vk::SpecializationInfo<'_>,
) -> u64 {
    let mut hash = Xxh3::new();
    hash.update(&(code ^ u64::from(stage.as_raw())).to_le_bytes());
    hash.update(if entry.is_null() { &[] } else { CStr::from_ptr(entry).to_bytes() });
    if let Some(constants) = constants.as_ref() {
        // Only the mapped bytes: padding between them differs from run to run.
        for entry in array(constants.p_map_entries, constants.map_entry_count) {
            hash.update(&entry.constant_id.to_le_bytes());
            hash.update(array(
                constants.p_data.cast::<u8>().add(entry.offset as usize),
                entry.size as u32,
            ));
        }
    }
    hash.digest()
}

/// Hooks that create several objects from shaders. Those that fail are null.
macro_rules! hashing {
    ($($name:ident($($lead:ident: $lead_type:ty),*; $info:ident: $info_type:ty => $made:ty)
        |$device:ident| $next:expr, $hash:expr;)*) => {$(
        unsafe extern "system" fn $name(
            handle: vk::Device,
            $($lead: $lead_type,)*
            count: u32,
            infos: *const $info_type,
            allocator: Allocator,
            out: *mut $made,
        ) -> vk::Result {
            let $device = device_of(handle);
            let result = ($next)(handle, $($lead,)* count, infos, allocator, out);
            let all = array(infos, count).iter().zip(array(out, count));
            for ($info, &made) in all.filter(|(_, made)| !made.is_null()) {
                $device.objects.created(made, $hash);
            }
            result
        }
    )*};
}

hashing! {
    create_graphics_pipelines(cache: vk::PipelineCache; info: vk::GraphicsPipelineCreateInfo<'_> => vk::Pipeline)
        |device| device.next.fp_v1_0().create_graphics_pipelines,
        pipeline_hash(&device.objects, graphics_stages(info), find(info.p_next));
    create_compute_pipelines(cache: vk::PipelineCache; info: vk::ComputePipelineCreateInfo<'_> => vk::Pipeline)
        |device| device.next.fp_v1_0().create_compute_pipelines,
        pipeline_hash(&device.objects, &[info.stage], None);
    create_ray_tracing_pipelines_now(deferred: vk::DeferredOperationKHR, cache: vk::PipelineCache;
        info: vk::RayTracingPipelineCreateInfoKHR<'_> => vk::Pipeline)
        |device| device.function::<vk::PFN_vkCreateRayTracingPipelinesKHR>(c"vkCreateRayTracingPipelinesKHR"),
        pipeline_hash(&device.objects, array(info.p_stages, info.stage_count), info.p_library_info.as_ref());
    create_shaders(; info: vk::ShaderCreateInfoEXT<'_> => vk::ShaderEXT)
        |device| device.shaders.create_shaders_ext,
        stage_hash(xxh3_64(array(info.p_code.cast(), info.code_size as u32)), info.stage, info.p_name, info.p_specialization_info);
}

/// A deferred call writes its handles later. So this one declines to defer, as any driver may.
unsafe extern "system" fn create_ray_tracing_pipelines(
    handle: vk::Device,
    deferred: vk::DeferredOperationKHR,
    cache: vk::PipelineCache,
    count: u32,
    infos: *const vk::RayTracingPipelineCreateInfoKHR<'_>,
    allocator: Allocator,
    out: *mut vk::Pipeline,
) -> vk::Result {
    let now = vk::DeferredOperationKHR::null();
    match create_ray_tracing_pipelines_now(handle, now, cache, count, infos, allocator, out) {
        vk::Result::SUCCESS if deferred != now => vk::Result::OPERATION_NOT_DEFERRED_KHR,
        result => result,
    }
}

/// A pipeline without shader state of its own may leave its stages pointing anywhere.
unsafe fn graphics_stages<'a>(
    info: &vk::GraphicsPipelineCreateInfo<'a>,
) -> &'a [vk::PipelineShaderStageCreateInfo<'a>] {
    use vk::GraphicsPipelineLibraryFlagsEXT as Part;
    let is_library = match find::<vk::PipelineCreateFlags2CreateInfoKHR<'_>>(info.p_next) {
        Some(wider) => wider.flags.contains(vk::PipelineCreateFlags2KHR::LIBRARY),
        None => info.flags.contains(vk::PipelineCreateFlags::LIBRARY_KHR),
    };
    let libraries = find::<vk::PipelineLibraryCreateInfoKHR<'_>>(info.p_next);
    let has_shaders = match find::<vk::GraphicsPipelineLibraryCreateInfoEXT<'_>>(info.p_next) {
        Some(own) => own.flags.intersects(Part::PRE_RASTERIZATION_SHADERS | Part::FRAGMENT_SHADER),
        None => !is_library && libraries.is_none_or(|linked| linked.library_count == 0),
    };
    if has_shaders { array(info.p_stages, info.stage_count) } else { &[] }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stages_are_read_only_where_the_pipeline_has_shader_state_of_its_own() {
        use vk::GraphicsPipelineLibraryFlagsEXT as Part;
        let stages = [vk::PipelineShaderStageCreateInfo::default()];
        let whole = vk::GraphicsPipelineCreateInfo::default().stages(&stages);
        let library = whole.flags(vk::PipelineCreateFlags::LIBRARY_KHR);
        // SAFETY: every pointer is valid.
        let read =
            |info: vk::GraphicsPipelineCreateInfo<'_>| unsafe { graphics_stages(&info).len() };
        let part = |part| vk::GraphicsPipelineLibraryCreateInfoEXT::default().flags(part);
        let linking = |all| vk::PipelineLibraryCreateInfoKHR::default().libraries(all);
        let one = [vk::Pipeline::from_raw(1)];
        assert_eq!(read(whole), 1);
        assert_eq!(read(whole.push_next(&mut linking(&[]))), 1);
        assert_eq!(read(library.push_next(&mut part(Part::FRAGMENT_SHADER))), 1);
        assert_eq!(read(library.push_next(&mut part(Part::VERTEX_INPUT_INTERFACE))), 0);
        assert_eq!(read(library), 0);
        assert_eq!(read(whole.push_next(&mut linking(&one))), 0);
    }
}
