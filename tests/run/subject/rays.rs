//! Scenarios with acceleration structures and ray tracing.

use gpa_test_vulkan::Rig;
use gpa_vulkan::ash::{
    khr,
    vk::{self, BufferUsageFlags2KHR as Usage},
};

use super::{barrier, bytes, name, run};

/// Builds a structure of one triangle, and copies it.
pub(super) fn acceleration_structures(rig: &Rig) {
    let structures = khr::acceleration_structure::Device::new(&rig.instance.handle, &rig.device);
    let corners = bytes(&[0f32, 0., 0., 1., 0., 0., 0., 1., 0.].map(f32::to_bits));
    let corners = rig.addressable(Usage::ACCELERATION_STRUCTURE_BUILD_INPUT_READ_ONLY, &corners);
    let triangles = vk::AccelerationStructureGeometryTrianglesDataKHR::default()
        .vertex_format(vk::Format::R32G32B32_SFLOAT)
        .vertex_data(vk::DeviceOrHostAddressConstKHR { device_address: corners.address })
        .vertex_stride(12)
        .max_vertex(2)
        .index_type(vk::IndexType::NONE_KHR);
    let geometry = [vk::AccelerationStructureGeometryKHR::default()
        .geometry(vk::AccelerationStructureGeometryDataKHR { triangles })];
    let bottom = vk::AccelerationStructureTypeKHR::BOTTOM_LEVEL;
    let build =
        vk::AccelerationStructureBuildGeometryInfoKHR::default().ty(bottom).geometries(&geometry);
    let range = [vk::AccelerationStructureBuildRangeInfoKHR::default().primitive_count(1)];
    let room = |usage, size: u64| rig.addressable(usage, &vec![0; size.max(1) as usize]);
    let (commands, mut sizes) = (rig.commands(), Default::default());
    unsafe {
        let on_device = vk::AccelerationStructureBuildTypeKHR::DEVICE;
        structures.get_acceleration_structure_build_sizes(on_device, &build, &[1], &mut sizes);
        let size = sizes.acceleration_structure_size;
        let both @ [built, copy] = [(); 2].map(|()| {
            let info = vk::AccelerationStructureCreateInfoKHR::default().ty(bottom).size(size);
            let info = info.buffer(room(Usage::ACCELERATION_STRUCTURE_STORAGE, size).handle);
            structures.create_acceleration_structure(&info, None).unwrap()
        });
        let device_address = room(Usage::STORAGE_BUFFER, sizes.build_scratch_size).address;
        let build = build
            .dst_acceleration_structure(built)
            .scratch_data(vk::DeviceOrHostAddressKHR { device_address });
        structures.cmd_build_acceleration_structures(commands.handle, &[build], &[&range]);
        barrier(rig, &commands);
        let info = vk::CopyAccelerationStructureInfoKHR::default().src(built).dst(copy);
        structures.cmd_copy_acceleration_structure(commands.handle, &info);
        commands.dispatch(1);
        run(rig, &commands);
        both.into_iter().for_each(|one| structures.destroy_acceleration_structure(one, None));
    }
}

const GENERATION: &str = "enable wgpu_ray_tracing_pipeline; @ray_generation fn main() {}";

/// Traces in all three ways, the first with a pipeline of the same shader whose creation is deferred.
pub(super) fn trace(rig: &Rig) {
    let (instance, device) = (&rig.instance.handle, &rig.device);
    let tracing = khr::ray_tracing_pipeline::Device::new(instance, device);
    let deferring = khr::deferred_host_operations::Device::new(instance, device);
    let maintenance = khr::ray_tracing_maintenance1::Device::new(instance, device);
    let module = rig.compile(GENERATION, (1, 4));
    let stage =
        vk::PipelineShaderStageCreateInfo::default().stage(vk::ShaderStageFlags::RAYGEN_KHR);
    let stages = [stage.module(module).name(c"main")];
    let groups = [vk::RayTracingShaderGroupCreateInfoKHR::default()
        .closest_hit_shader(vk::SHADER_UNUSED_KHR)
        .any_hit_shader(vk::SHADER_UNUSED_KHR)
        .intersection_shader(vk::SHADER_UNUSED_KHR)];
    let info = vk::RayTracingPipelineCreateInfoKHR::default().stages(&stages).groups(&groups);
    let info = info.layout(rig.layout()).max_pipeline_ray_recursion_depth(1);
    let (commands, mut pipelines) = (rig.commands(), [vk::Pipeline::null(); 2]);
    let (handle, none) = (commands.handle, vk::StridedDeviceAddressRegionKHR::default());
    unsafe {
        let operation = deferring.create_deferred_operation(None).unwrap();
        for (operation, out) in [operation, Default::default()].into_iter().zip(&mut pipelines) {
            let (create, cache) =
                (tracing.fp().create_ray_tracing_pipelines_khr, Default::default());
            match create(device.handle(), operation, cache, 1, &info, std::ptr::null(), out) {
                vk::Result::OPERATION_DEFERRED_KHR => {
                    while deferring.deferred_operation_join(operation).is_err() {}
                }
                vk::Result::OPERATION_NOT_DEFERRED_KHR => {}
                result => assert!(result == vk::Result::SUCCESS && operation == Default::default()),
            }
        }
        deferring.get_deferred_operation_result(operation).unwrap();
        name(rig, pipelines[0], c"deferred");
        let bind = |pipeline| {
            device.cmd_bind_pipeline(handle, vk::PipelineBindPoint::RAY_TRACING_KHR, pipeline);
            // The specification fixes this size.
            let group = tracing.get_ray_tracing_shader_group_handles(pipeline, 0, 1, 32).unwrap();
            let table = rig.addressable(Usage::SHADER_BINDING_TABLE, &group);
            none.device_address(table.address).size(32).stride(32)
        };
        tracing.cmd_trace_rays(handle, &bind(pipelines[0]), &none, &none, &none, 4, 3, 2);
        let table = bind(pipelines[1]);
        let size = rig.addressable(Usage::INDIRECT_BUFFER, &bytes(&[2, 2, 1])).address;
        (tracing.fp().cmd_trace_rays_indirect_khr)(handle, &table, &none, &none, &none, size);
        // A `VkTraceRaysIndirectCommand2KHR` with only this table.
        let tables = [table.device_address, table.size, 0, 0, 0, 0, 0, 0, 0, 0, 0];
        let command = [tables.map(u64::to_ne_bytes).concat(), bytes(&[2, 2, 1, 0])].concat();
        let command = rig.addressable(Usage::INDIRECT_BUFFER, &command).address;
        maintenance.cmd_trace_rays_indirect2(handle, command);
        run(rig, &commands);
        pipelines.into_iter().for_each(|pipeline| device.destroy_pipeline(pipeline, None));
        deferring.destroy_deferred_operation(operation, None);
        device.destroy_shader_module(module, None);
    }
}
