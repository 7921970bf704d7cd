//! Scenarios that need extensions.

use std::ffi::CStr;

use gpa_test_vulkan::{Extension, Rendering, Rig, SIZE, spirv};
use gpa_vulkan::ash::{
    ext, khr,
    vk::{
        self, CommandBufferUsageFlags as Usage, ShaderStageFlags as Stage, StructureType as Type,
    },
};

use super::{SECONDARIES, barrier, bytes, generated, run};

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
const NESTED: Extension = with_features(
    ext::nested_command_buffer::NAME,
    Type::PHYSICAL_DEVICE_NESTED_COMMAND_BUFFER_FEATURES_EXT,
);
const MODULE_IDENTIFIER: Extension = with_features(
    ext::shader_module_identifier::NAME,
    Type::PHYSICAL_DEVICE_SHADER_MODULE_IDENTIFIER_FEATURES_EXT,
);
const DEBUG_MARKER: Extension = Extension { name: ext::debug_marker::NAME, features: None };
const FRAME_BOUNDARY: Extension =
    with_features(ext::frame_boundary::NAME, Type::PHYSICAL_DEVICE_FRAME_BOUNDARY_FEATURES_EXT);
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
        "shader objects" | "tiny and heavy" => &[SHADER_OBJECT],
        "nested" => &[NESTED],
        "module identifier" => &[MODULE_IDENTIFIER],
        "markers" => &[DEBUG_MARKER],
        "marked frames" => &[FRAME_BOUNDARY],
        "acceleration structures" => &RAYS[..3],
        "rays" => &RAYS,
        "generated" | "preprocessed" => &[MAINTENANCE_5, GENERATED],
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

const HEAVY_VERTEX: &str =
    "@vertex fn main(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {
    var x = f32(i);
    for (var n = 0; n < 256; n++) { x = sin(x) + 1.0; }
    return vec4f(x * 1e-6, 0.0, 0.0, 1.0);
}";

fn shader_object(
    objects: &ext::shader_object::Device,
    stage: Stage,
    next: Stage,
    source: &str,
) -> vk::ShaderEXT {
    let code = bytes(&spirv(source, (1, 0)));
    let info = vk::ShaderCreateInfoEXT::default().code_type(vk::ShaderCodeTypeEXT::SPIRV);
    let info = info.stage(stage).next_stage(next).code(&code).name(c"main");
    unsafe { objects.create_shaders(&[info], None) }.unwrap()[0]
}

/// Six times: a triangle of ten pixels, then 300,000 vertices of 256 sines each that cover none.
pub(super) fn tiny_and_heavy(rig: &Rig) {
    let objects = ext::shader_object::Device::new(&rig.instance.handle, &rig.device);
    let [tiny, heavy] = [VERTEX, HEAVY_VERTEX]
        .map(|code| shader_object(&objects, Stage::VERTEX, Stage::FRAGMENT, code));
    let fragment = shader_object(&objects, Stage::FRAGMENT, Stage::empty(), FRAGMENT);
    let stages = [
        Stage::VERTEX,
        Stage::FRAGMENT,
        Stage::TESSELLATION_CONTROL,
        Stage::TESSELLATION_EVALUATION,
        Stage::GEOMETRY,
        Stage::TASK_EXT,
        Stage::MESH_EXT,
    ];
    for _ in 0..6 {
        let commands = rig.commands();
        commands.begin_rendering(Rendering::default());
        for (vertex, vertices) in [(tiny, 3), (heavy, 300_000)] {
            let mut shaders = stages.map(|_| vk::ShaderEXT::null());
            shaders[..2].copy_from_slice(&[vertex, fragment]);
            unsafe {
                objects.cmd_bind_shaders(commands.handle, &stages, &shaders);
                set_every_state(&objects, commands.handle);
                rig.device.cmd_draw(commands.handle, vertices, 1, 0, 0);
            }
        }
        commands.end_rendering();
        run(rig, &commands);
    }
    [tiny, heavy, fragment]
        .into_iter()
        .for_each(|shader| unsafe { objects.destroy_shader(shader, None) });
}

/// A secondary that draws, executes another and draws again, all under one label.
pub(super) fn nested(rig: &Rig) {
    let [inner, outer] =
        [0; 2].map(|_| rig.secondary(Usage::RENDER_PASS_CONTINUE, Default::default()));
    inner.draw(2, 10);
    inner.end();
    outer.begin_label(b"outer");
    outer.draw(1, 10);
    outer.execute(&inner);
    outer.draw(4, 10);
    outer.end_label();
    outer.end();
    let primary = rig.commands();
    primary.begin_rendering(Rendering::with(SECONDARIES));
    primary.execute(&outer);
    primary.end_rendering();
    run(rig, &primary);
}

/// Dispatches one shader twice and then another. As a program with a cache on disk does, it tries
/// the identifier that it has saved before it gives the code.
pub(super) fn module_identifier(rig: &Rig) {
    let (device, commands) = (&rig.device, rig.commands());
    let identifiers = ext::shader_module_identifier::Device::new(&rig.instance.handle, device);
    let stage = vk::PipelineShaderStageCreateInfo::default().stage(Stage::COMPUTE).name(c"main");
    let create = |stage, flags| {
        let info = vk::ComputePipelineCreateInfo::default().layout(rig.layout());
        let made = unsafe {
            device.create_compute_pipelines(
                Default::default(),
                &[info.stage(stage).flags(flags)],
                None,
            )
        };
        made.ok().map(|all| all[0])
    };
    let pipelines = [4, 4, 16].map(|size| {
        let saved = std::fs::read(size.to_string()).ok().and_then(|saved| {
            let mut info =
                vk::PipelineShaderStageModuleIdentifierCreateInfoEXT::default().identifier(&saved);
            let stage =
                vk::PipelineShaderStageCreateInfo { p_next: (&raw mut info).cast(), ..stage };
            create(stage, vk::PipelineCreateFlags::FAIL_ON_PIPELINE_COMPILE_REQUIRED)
        });
        saved.unwrap_or_else(|| unsafe {
            let module =
                rig.compile(&format!("@compute @workgroup_size({size}) fn main() {{}}"), (1, 0));
            let mut id = vk::ShaderModuleIdentifierEXT::default();
            (identifiers.fp().get_shader_module_identifier_ext)(device.handle(), module, &mut id);
            std::fs::write(size.to_string(), id.identifier_as_slice()).unwrap();
            let pipeline = create(stage.module(module), Default::default()).unwrap();
            device.destroy_shader_module(module, None);
            pipeline
        })
    });
    for pipeline in pipelines {
        unsafe {
            device.cmd_bind_pipeline(commands.handle, vk::PipelineBindPoint::COMPUTE, pipeline);
            device.cmd_dispatch(commands.handle, 1, 1, 1);
        }
    }
    run(rig, &commands);
    pipelines.into_iter().for_each(|pipeline| unsafe { device.destroy_pipeline(pipeline, None) });
    // The rig cannot turn this feature on, and the driver does not look at it.
    rig.instance.excuse("pipelineCreationCacheControl");
}

/// Dispatches with two shaders and the first again, then draws with and without a fragment shader.
pub(super) fn shader_objects(rig: &Rig) {
    let objects = ext::shader_object::Device::new(&rig.instance.handle, &rig.device);
    let create = |stage, next, source| shader_object(&objects, stage, next, source);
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
