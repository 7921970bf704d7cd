//! Scenarios that need extensions.

use std::ffi::CStr;

use gpa_test_vulkan::{Extension, Rendering, Rig, SIZE, spirv};
use gpa_vulkan::ash::{
    ext, khr,
    vk::{self, ShaderStageFlags as Stage, StructureType as Type},
};

use super::{barrier, bytes, generated, run};

const fn with_features(name: &'static CStr, features: Type) -> Extension {
    Extension { name, features: Some(features) }
}

const MULTI_DRAW: Extension =
    with_features(ext::multi_draw::NAME, Type::PHYSICAL_DEVICE_MULTI_DRAW_FEATURES_EXT);
const SHADER_OBJECT: Extension =
    with_features(ext::shader_object::NAME, Type::PHYSICAL_DEVICE_SHADER_OBJECT_FEATURES_EXT);
const MAINTENANCE_5: Extension =
    with_features(khr::maintenance5::NAME, Type::PHYSICAL_DEVICE_MAINTENANCE_5_FEATURES_KHR);
const GENERATED: Extension =
    with_features(c"VK_EXT_device_generated_commands", generated::FEATURES);
const RAYS: [Extension; 5] = [
    MAINTENANCE_5,
    Extension { name: khr::deferred_host_operations::NAME, features: None },
    with_features(
        khr::acceleration_structure::NAME,
        Type::PHYSICAL_DEVICE_ACCELERATION_STRUCTURE_FEATURES_KHR,
    ),
    with_features(
        khr::ray_tracing_pipeline::NAME,
        Type::PHYSICAL_DEVICE_RAY_TRACING_PIPELINE_FEATURES_KHR,
    ),
    with_features(
        khr::ray_tracing_maintenance1::NAME,
        Type::PHYSICAL_DEVICE_RAY_TRACING_MAINTENANCE_1_FEATURES_KHR,
    ),
];

pub(super) fn needed_for(scenario: &str) -> &'static [Extension] {
    match scenario {
        "multi-draw" => &[MULTI_DRAW],
        "shader objects" => &[SHADER_OBJECT],
        "acceleration structures" => &RAYS[..3],
        "rays" => &RAYS,
        "generated" => &[MAINTENANCE_5, GENERATED],
        _ => &[],
    }
}

/// naga gives the mesh shader's workgroup memory a layout, which drivers ignore.
pub(super) fn excuse_mesh_shader(rig: &Rig) {
    rig.instance.excuse("Invalid explicit layout decorations");
}

pub(super) fn meshes(rig: &Rig) {
    let (commands, buffer) = (rig.commands(), rig.buffer());
    let meshes = ext::mesh_shader::Device::new(&rig.instance.handle, &rig.device);
    // Two draws, and their count.
    let words = bytes(&[3, 1, 1, 2, 2, 1, 2]);
    unsafe {
        rig.device.cmd_update_buffer(commands.handle, buffer, 0, &words);
        barrier(rig, &commands);
        commands.begin_rendering(Rendering::default());
        commands.draw(1, 10);
        commands.draw_meshes(5, 10);
        meshes.cmd_draw_mesh_tasks_indirect(commands.handle, buffer, 0, 1, 12);
        meshes.cmd_draw_mesh_tasks_indirect_count(commands.handle, buffer, 0, buffer, 24, 9, 12);
    }
    commands.draw(2, 10);
    commands.end_rendering();
    run(rig, &commands);
    excuse_mesh_shader(rig);
}

/// The draws lie a word apart.
pub(super) fn multi_draw(rig: &Rig) {
    let (commands, draws) = (rig.commands(), [0u32, 3, 999, 3, 6, 999]);
    let multi = ext::multi_draw::Device::new(&rig.instance.handle, &rig.device);
    commands.begin_rendering(Rendering::default());
    commands.bind(10);
    unsafe { (multi.fp().cmd_draw_multi_ext)(commands.handle, 2, draws.as_ptr().cast(), 2, 0, 12) };
    commands.end_rendering();
    run(rig, &commands);
}

const VERTEX: &str = "@vertex fn main(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {
    return vec4f(f32(i & 1u) * 4.0 - 1.0, f32(i >> 1u) * 4.0 - 1.0, 0.0, 1.0);
}";
const FRAGMENT: &str = "@fragment fn main() -> @location(0) vec4f { return vec4f(1.0); }";

/// Dispatches with two shaders and the first again, then draws with and without a fragment shader.
pub(super) fn shader_objects(rig: &Rig) {
    let objects = ext::shader_object::Device::new(&rig.instance.handle, &rig.device);
    let create = |stage, next, source| {
        let code = bytes(&spirv(source, (1, 0)));
        let info = vk::ShaderCreateInfoEXT::default().code_type(vk::ShaderCodeTypeEXT::SPIRV);
        let info = info.stage(stage).next_stage(next).code(&code).name(c"main");
        unsafe { objects.create_shaders(&[info], None) }.unwrap()[0]
    };
    let all @ [small, large, vertex, fragment] = [
        create(Stage::COMPUTE, Stage::empty(), "@compute @workgroup_size(4) fn main() {}"),
        create(Stage::COMPUTE, Stage::empty(), "@compute @workgroup_size(16) fn main() {}"),
        create(Stage::VERTEX, Stage::FRAGMENT, VERTEX),
        create(Stage::FRAGMENT, Stage::empty(), FRAGMENT),
    ];
    let (device, commands) = (&rig.device, rig.commands());
    let handle = commands.handle;
    let unbind = |stages: &[Stage]| unsafe {
        let (count, none) = (stages.len() as u32, std::ptr::null());
        (objects.fp().cmd_bind_shaders_ext)(handle, count, stages.as_ptr(), none);
    };
    unsafe {
        for shader in [small, large, small] {
            objects.cmd_bind_shaders(handle, &[Stage::COMPUTE], &[shader]);
            device.cmd_dispatch(handle, 2, 1, 1);
        }
        commands.begin_rendering(Rendering::default());
        unbind(&[Stage::TESSELLATION_CONTROL, Stage::TESSELLATION_EVALUATION, Stage::GEOMETRY]);
        unbind(&[Stage::TASK_EXT, Stage::MESH_EXT]);
        objects.cmd_bind_shaders(handle, &[Stage::VERTEX, Stage::FRAGMENT], &[vertex, fragment]);
        set_every_state(&objects, handle);
        device.cmd_draw(handle, 3, 1, 0, 0);
        unbind(&[Stage::FRAGMENT]);
        device.cmd_draw(handle, 3, 2, 0, 0);
        commands.end_rendering();
        run(rig, &commands);
        all.into_iter().for_each(|shader| objects.destroy_shader(shader, None));
    }
}

unsafe fn set_every_state(set: &ext::shader_object::Device, handle: vk::CommandBuffer) {
    let viewport = vk::Viewport::default().width(SIZE as f32).height(SIZE as f32).max_depth(1.0);
    let one_sample = vk::SampleCountFlags::TYPE_1;
    unsafe {
        set.cmd_set_viewport_with_count(handle, &[viewport]);
        set.cmd_set_scissor_with_count(handle, &[vk::Extent2D { width: 10, height: 1 }.into()]);
        set.cmd_set_vertex_input(handle, &[], &[]);
        set.cmd_set_primitive_topology(handle, vk::PrimitiveTopology::TRIANGLE_LIST);
        set.cmd_set_primitive_restart_enable(handle, false);
        set.cmd_set_rasterizer_discard_enable(handle, false);
        set.cmd_set_rasterization_samples(handle, one_sample);
        set.cmd_set_sample_mask(handle, one_sample, &[1]);
        set.cmd_set_alpha_to_coverage_enable(handle, false);
        set.cmd_set_alpha_to_one_enable(handle, false);
        set.cmd_set_polygon_mode(handle, vk::PolygonMode::FILL);
        set.cmd_set_cull_mode(handle, vk::CullModeFlags::NONE);
        set.cmd_set_front_face(handle, vk::FrontFace::CLOCKWISE);
        set.cmd_set_depth_test_enable(handle, false);
        set.cmd_set_depth_write_enable(handle, false);
        set.cmd_set_depth_bounds_test_enable(handle, false);
        set.cmd_set_depth_bias_enable(handle, false);
        set.cmd_set_depth_clamp_enable(handle, false);
        set.cmd_set_stencil_test_enable(handle, false);
        set.cmd_set_logic_op_enable(handle, false);
        set.cmd_set_color_blend_enable(handle, 0, &[vk::FALSE]);
        set.cmd_set_color_write_mask(handle, 0, &[vk::ColorComponentFlags::RGBA]);
    }
}
