//! Acceleration structures that are updated in place between two traces.

use gpa_test_vulkan::spirv;
use gpa_vulkan::ash::{
    Device, khr,
    vk::{
        self, AccelerationStructureGeometryDataKHR as Data, AccelerationStructureTypeKHR as Level,
        BufferUsageFlags2KHR as Usage, BuildAccelerationStructureModeKHR as Mode,
        DescriptorType as Type, ShaderStageFlags as Stage,
    },
};

use super::tools::*;
use crate::subject::bytes;

/// Ray `i` starts at x = i + 0.25, and appends a digit to its word: 1 for a miss and 2 for a hit.
const GENERATION: &str = "
    @group(0) @binding(0) var<storage, read_write> digits: array<u32>;
    @group(0) @binding(1) var scene: acceleration_structure;
    var<ray_payload> digit: u32;
    @ray_generation fn main(@builtin(ray_invocation_id) id: vec3u) {
        traceRay(scene, RayDesc(RAY_FLAG_FORCE_NO_OPAQUE, 0xff, 0, 2, vec3f(f32(id.x) + 0.25, 0.25, -1), vec3f(0, 0, 1)), &digit);
        digits[id.x] = digits[id.x] * 10 + digit;
    }";

/// A pipeline, and its tables for generation, misses and hits.
fn pipeline(
    objects: &Objects<'_>,
    layout: vk::PipelineLayout,
) -> (vk::Pipeline, [vk::StridedDeviceAddressRegionKHR; 3]) {
    let tracing = objects.load(khr::ray_tracing_pipeline::Device::new);
    let giving = |stage, digit| {
        format!(
            "var<incoming_ray_payload> digit: u32; @{stage} @incoming_payload(digit) fn main() {{ digit = {digit}; }}"
        )
    };
    let stages = [
        (Stage::RAYGEN_KHR, GENERATION.into()),
        (Stage::MISS_KHR, giving("miss", 1)),
        (Stage::CLOSEST_HIT_KHR, giving("closest_hit", 2)),
        (Stage::ANY_HIT_KHR, giving("any_hit", 3)),
    ]
    .map(|(stage, source)| {
        objects.stage(stage, &spirv(&format!("enable wgpu_ray_tracing_pipeline; {source}"), (1, 4)))
    });
    let unused = vk::SHADER_UNUSED_KHR;
    let group = vk::RayTracingShaderGroupCreateInfoKHR::default()
        .general_shader(unused)
        .closest_hit_shader(unused)
        .any_hit_shader(unused)
        .intersection_shader(unused);
    let hit = group
        .ty(vk::RayTracingShaderGroupTypeKHR::TRIANGLES_HIT_GROUP)
        .closest_hit_shader(2)
        .any_hit_shader(3);
    let groups = [group.general_shader(0), group.general_shader(1), hit];
    let info = vk::RayTracingPipelineCreateInfoKHR::default().stages(&stages).groups(&groups);
    let info = [info.layout(layout).max_pipeline_ray_recursion_depth(1)];
    let created = unsafe {
        tracing.create_ray_tracing_pipelines(Default::default(), Default::default(), &info, None)
    };
    let pipeline = objects.keep(Ok(created.unwrap()[0]), Device::destroy_pipeline);
    let table = |group| {
        let handle =
            unsafe { tracing.get_ray_tracing_shader_group_handles(pipeline, group, 1, 32) }
                .unwrap();
        let device_address = objects.rig.addressable(Usage::SHADER_BINDING_TABLE, &handle).address;
        vk::StridedDeviceAddressRegionKHR { device_address, stride: 32, size: 32 }
    };
    (pipeline, [0, 1, 2].map(table))
}

/// Builds a triangle that ray 0 hits. The next submission traces, moves it to ray 1, and traces again.
pub(super) fn update_in_place(objects: &Objects<'_>) {
    let (rig, device) = (objects.rig, objects.device);
    let structures = objects.load(khr::acceleration_structure::Device::new);
    let input = |words: &[u32]| {
        let buffer =
            rig.addressable(Usage::ACCELERATION_STRUCTURE_BUILD_INPUT_READ_ONLY, &bytes(words));
        vk::DeviceOrHostAddressConstKHR { device_address: buffer.address }
    };
    let geometry = |kind, data| {
        [vk::AccelerationStructureGeometryKHR::default()
            .geometry_type(kind)
            .geometry(data)
            .flags(vk::GeometryFlagsKHR::OPAQUE)]
    };
    let [near, moved] = [0f32, 1.].map(|x| {
        let triangles = vk::AccelerationStructureGeometryTrianglesDataKHR::default()
            .vertex_format(vk::Format::R32G32B32_SFLOAT)
            .vertex_data(input(&[x, 0., 0., x + 1., 0., 0., x, 1., 0.].map(f32::to_bits)))
            .vertex_stride(12)
            .max_vertex(2)
            .index_type(vk::IndexType::NONE_KHR);
        geometry(vk::GeometryTypeKHR::TRIANGLES, Data { triangles })
    });
    let create = |level, geometry| unsafe {
        let build =
            vk::AccelerationStructureBuildGeometryInfoKHR::default().ty(level).geometries(geometry);
        let (build, mut sizes) =
            (build.flags(vk::BuildAccelerationStructureFlagsKHR::ALLOW_UPDATE), Default::default());
        structures.get_acceleration_structure_build_sizes(
            vk::AccelerationStructureBuildTypeKHR::DEVICE,
            &build,
            &[1],
            &mut sizes,
        );
        let room = |usage, size| {
            rig.addressable_in(
                usage,
                vk::MemoryRequirements { size, alignment: 1, memory_type_bits: u32::MAX },
            )
        };
        let info = vk::AccelerationStructureCreateInfoKHR::default()
            .ty(level)
            .size(sizes.acceleration_structure_size);
        let info = info.buffer(room(Usage::ACCELERATION_STRUCTURE_STORAGE, info.size).handle);
        let device_address =
            room(Usage::STORAGE_BUFFER, sizes.build_scratch_size.max(sizes.update_scratch_size))
                .address;
        let build = build.scratch_data(vk::DeviceOrHostAddressKHR { device_address });
        build.dst_acceleration_structure(
            structures.create_acceleration_structure(&info, None).unwrap(),
        )
    };
    let bottom = create(Level::BOTTOM_LEVEL, &near);
    let info = vk::AccelerationStructureDeviceAddressInfoKHR::default()
        .acceleration_structure(bottom.dst_acceleration_structure);
    let address = unsafe { structures.get_acceleration_structure_device_address(&info) };
    // A `VkAccelerationStructureInstanceKHR` that is not transformed, and has a full mask.
    let identity = [1f32, 0., 0., 0., 0., 1., 0., 0., 0., 0., 1., 0.].map(f32::to_bits);
    let instance =
        input(&[&identity[..], &[0xff << 24, 0, address as u32, (address >> 32) as u32]].concat());
    let instances = vk::AccelerationStructureGeometryInstancesDataKHR::default().data(instance);
    let instances = geometry(vk::GeometryTypeKHR::INSTANCES, Data { instances });
    let top = create(Level::TOP_LEVEL, &instances);
    let build = |commands, mode, triangle| {
        for mut info in [bottom.geometries(triangle).mode(mode), top.mode(mode)] {
            if mode == Mode::UPDATE {
                info.src_acceleration_structure = info.dst_acceleration_structure;
            }
            let range = [vk::AccelerationStructureBuildRangeInfoKHR::default().primitive_count(1)];
            unsafe { structures.cmd_build_acceleration_structures(commands, &[info], &[&range]) };
            objects.barrier(commands, &[]);
        }
    };

    let digits = objects.buffer(Memory::Unmapped, &[0; 2]);
    let set_layout = objects.set_layout(
        Stage::RAYGEN_KHR,
        &[(Type::STORAGE_BUFFER, 1), (Type::ACCELERATION_STRUCTURE_KHR, 1)],
        Default::default(),
    );
    let (set, scene) = (
        objects.set(&set_layout, &[digits.whole()], Update::Writes),
        [top.dst_acceleration_structure],
    );
    let mut scene =
        vk::WriteDescriptorSetAccelerationStructureKHR::default().acceleration_structures(&scene);
    let write = vk::WriteDescriptorSet::default().dst_set(set).dst_binding(1).descriptor_count(1);
    let write = write.descriptor_type(Type::ACCELERATION_STRUCTURE_KHR).push_next(&mut scene);
    unsafe { device.update_descriptor_sets(&[write], &[]) };
    let (layout, point) =
        (objects.pipeline_layout(&[&set_layout]), vk::PipelineBindPoint::RAY_TRACING_KHR);
    let (pipeline, [generation, miss, hit]) = pipeline(objects, layout);
    let tracing = objects.load(khr::ray_tracing_pipeline::Device::new);
    let trace = |commands| unsafe {
        device.cmd_bind_pipeline(commands, point, pipeline);
        device.cmd_bind_descriptor_sets(commands, point, layout, 0, &[set], &[]);
        tracing.cmd_trace_rays(commands, &generation, &miss, &hit, &Default::default(), 2, 1, 1);
        objects.barrier(commands, &[]);
    };
    objects.run(|commands| build(commands, Mode::BUILD, &near));
    objects.run(|commands| {
        trace(commands);
        build(commands, Mode::UPDATE, &moved);
        trace(commands);
    });
    assert_eq!(objects.read(&digits), [21, 12]);
    objects.print_digest(&[&digits], &[]);
    for info in [top, bottom] {
        unsafe { structures.destroy_acceleration_structure(info.dst_acceleration_structure, None) };
    }
}
