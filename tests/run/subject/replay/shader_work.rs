//! Shaders whose work is known. Most show how often they ran by their number of sines.

use std::{fs, process::Command};

use gpa_vulkan::ash::{
    Device, ext,
    vk::{self, DescriptorType as Type, ShaderStageFlags as Stage},
};

use super::tools::*;
use crate::subject::{bytes, extensions::excuse_mesh_shader};

/// The module holds its source. `stage` is the extension of its file.
pub(super) fn glsl(stage: &str, source: &str) -> Vec<u32> {
    let (folder, name) = (tempfile::tempdir().unwrap(), format!("known.{stage}"));
    fs::write(folder.path().join(&name), format!("#version 460\n{source}")).unwrap();
    let mut compiler = Command::new("glslangValidator");
    let output = compiler
        .current_dir(&folder)
        .args(["-g", "--target-env", "vulkan1.2", "-o", "out", &name])
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
    fs::read(folder.path().join("out"))
        .unwrap()
        .as_chunks()
        .0
        .iter()
        .copied()
        .map(u32::from_ne_bytes)
        .collect()
}

const LOOPS: &str = "layout(local_size_x_id = 0) in;
layout(constant_id = 1) const uint LIMIT = 0;
layout(set = 0, binding = 0) buffer Words { uint total; uint lengths[]; };
layout(push_constant) uniform Constants { float first; };
float turn(float x) { return sin(x); }
void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i >= LIMIT) return;
    uint length = lengths[i];
    float x = first;
    for (uint k = 0; k < length; k++) x = turn(x);
    lengths[i] = length + (x < 2 ? 1 : 0);
    atomicAdd(total, 1);
}";

/// Invocation `i` loops `i` times, and once more in each later dispatch. The layout has all sets
/// and all push constants that there can be, and is destroyed before the commands run.
pub(super) fn loops(objects: &Objects<'_>, is_edited: bool) {
    let (device, instance) = (objects.device, &objects.rig.instance);
    let limits = unsafe { instance.handle.get_physical_device_properties(instance.gpu) }.limits;
    let words = objects.buffer(Memory::Unmapped, &Vec::from_iter([0].into_iter().chain(0..16)));
    let set_layout =
        objects.set_layout(Stage::COMPUTE, &[(Type::STORAGE_BUFFER, 1)], Default::default());
    let mut sets = vec![
        objects.set_layout(Stage::COMPUTE, &[], Default::default()).handle;
        limits.max_bound_descriptor_sets as usize
    ];
    sets[0] = set_layout.handle;
    let constants = vec![0; limits.max_push_constants_size as usize];
    let range =
        [vk::PushConstantRange::default().stage_flags(Stage::COMPUTE).size(constants.len() as u32)];
    let info =
        vk::PipelineLayoutCreateInfo::default().set_layouts(&sets).push_constant_ranges(&range);
    let [layout, temporary] =
        [(); 2].map(|()| unsafe { device.create_pipeline_layout(&info, None) });
    let (layout, temporary) =
        (objects.keep(layout, Device::destroy_pipeline_layout), temporary.unwrap());
    let edited = format!("// It moves every line.\n{}", LOOPS.replace("< length", "< 9 * length"));
    let stage =
        objects.stage(Stage::COMPUTE, &glsl("comp", if is_edited { &edited } else { LOOPS }));
    let [small, large] = [[4, 6], [8, 10]].map(|values| {
        let entries = [0, 1].map(|id| vk::SpecializationMapEntry {
            constant_id: id,
            offset: 4 * id,
            size: 4,
        });
        let values = bytes(&values);
        let values = vk::SpecializationInfo::default().map_entries(&entries).data(&values);
        let info = vk::ComputePipelineCreateInfo::default()
            .stage(stage.specialization_info(&values))
            .layout(temporary);
        let made = unsafe { device.create_compute_pipelines(Default::default(), &[info], None) };
        objects.keep(Ok(made.unwrap()[0]), Device::destroy_pipeline)
    });
    unsafe { device.destroy_pipeline_layout(temporary, None) };
    let set = objects.set(&set_layout, &[words.whole()], Update::Writes);
    objects.run(|commands| {
        for pipeline in [small, small, large] {
            objects.bind(
                commands,
                &Kernel { pipeline, layout, set_layout: set_layout.clone() },
                set,
                &[],
            );
            unsafe { device.cmd_push_constants(commands, layout, Stage::COMPUTE, 0, &constants) };
            objects.dispatch(commands, 2);
        }
    });
    objects.print_digest(&[&words], &[]);
}

/// One triangle over the target, at a depth of as many tenths as its instance's number.
pub(super) const COVERING: &str = "void main() {
    gl_Position = vec4(gl_VertexIndex == 1 ? 3 : -1, gl_VertexIndex == 2 ? 3 : -1, gl_InstanceIndex / 10.0, 1);
}";

/// It has one sine for each pixel that gets past the `statements`.
fn fragment(statements: &str) -> Vec<u32> {
    glsl(
        "frag",
        &format!(
            "layout(location = 0) out vec4 colour;\nvoid main() {{\n{statements}\ncolour = vec4(sin(gl_FragCoord.x) / 16);\n}}"
        ),
    )
}

/// Draws of ten pixels behind a depth test.
pub(super) fn hidden(objects: &Objects<'_>, is_dynamic: bool) {
    let (device, color, depth) = (objects.device, objects.color_target(), objects.depth_target());
    let all = [vk::DynamicState::DEPTH_WRITE_ENABLE, vk::DynamicState::STENCIL_WRITE_MASK];
    let (vertex, dynamic) = (glsl("vert", COVERING), if is_dynamic { &all[..] } else { &[] });
    let [opaque, discarding, with_depth] =
        ["", "if (gl_FragCoord.x < 4) discard;", "gl_FragDepth = gl_FragCoord.z;"].map(
            |statements| {
                let (geometry, code) = (Some((Stage::VERTEX, &vertex[..])), fragment(statements));
                objects.graphics_pipeline(Graphics {
                    geometry,
                    fragment: Some(&code),
                    dynamic,
                    depth: DEPTH,
                    ..Default::default()
                })
            },
        );
    let draws = [
        // The second instance lies behind the first.
        (opaque, 6..8),
        (opaque, 8..9),
        (discarding, 9..10),
        (discarding, 2..3),
        // It shows only where the one before has discarded.
        (opaque, 4..5),
        // Its depth is known only after its shader.
        (with_depth, 9..10),
    ];
    objects.run(|commands| unsafe {
        objects.render(commands, &color, Some(&depth), || {
            if is_dynamic {
                device.cmd_set_depth_write_enable(commands, true);
                device.cmd_set_stencil_write_mask(
                    commands,
                    vk::StencilFaceFlags::FRONT_AND_BACK,
                    0xff,
                );
            }
            for (pipeline, instances) in draws {
                objects.bind_graphics(commands, pipeline, 10);
                device.cmd_draw(commands, 3, instances.len() as u32, 0, instances.start);
            }
        });
    });
    objects.print_digest(&[], &[&color, &depth]);
}

/// The second of three draws has a shader that leaves no id free.
pub(super) fn too_many_ids(objects: &Objects<'_>) {
    let (color, plain) = (objects.color_target(), fragment(""));
    let full = [&plain[..3], &[0x3F_FFFF], &plain[4..]].concat();
    let [plain, full] = [&plain, &full].map(|code| {
        objects.graphics_pipeline(Graphics { fragment: Some(code), ..Default::default() })
    });
    objects.run(|commands| {
        objects.render(commands, &color, None, || {
            for (pipeline, pixels) in [(plain, 3), (full, 5), (plain, 7)] {
                objects.draw(commands, pipeline, 1, pixels);
            }
        });
    });
    objects.print_digest(&[], &[&color]);
}

/// The pipeline's render pass is gone before it draws in a compatible one, and the pointers that
/// Vulkan ignores lead nowhere.
pub(super) fn stale_create_info(objects: &Objects<'_>) {
    let (device, color, layout) =
        (objects.device, objects.color_target(), vk::ImageLayout::GENERAL);
    let attachment =
        vk::AttachmentDescription::default().format(COLOR).samples(vk::SampleCountFlags::TYPE_1);
    let attachments = [attachment.initial_layout(layout).final_layout(layout)];
    let reference = [vk::AttachmentReference { attachment: 0, layout }];
    let subpasses = [vk::SubpassDescription::default().color_attachments(&reference)];
    let info = vk::RenderPassCreateInfo::default().attachments(&attachments).subpasses(&subpasses);
    let [temporary, kept] = [(); 2].map(|()| unsafe { device.create_render_pass(&info, None) });
    let (render_pass, kept) = (temporary.unwrap(), objects.keep(kept, Device::destroy_render_pass));
    let pipeline = objects.graphics_pipeline(Graphics {
        fragment: Some(&fragment("")),
        render_pass,
        has_wild_pointers: true,
        ..Default::default()
    });
    unsafe { device.destroy_render_pass(render_pass, None) };
    let views = [objects.view(&color, FIRST, 1)];
    let info = vk::FramebufferCreateInfo::default().render_pass(kept).attachments(&views);
    let framebuffer =
        unsafe { device.create_framebuffer(&info.width(SIZE).height(SIZE).layers(1), None) };
    let begin =
        vk::RenderPassBeginInfo::default().render_pass(kept).render_area(FIRST.extent().into());
    let begin = begin.framebuffer(objects.keep(framebuffer, Device::destroy_framebuffer));
    objects.run(|commands| unsafe {
        device.cmd_begin_render_pass(commands, &begin, vk::SubpassContents::INLINE);
        [3, 5].into_iter().for_each(|pixels| objects.draw(commands, pipeline, 1, pixels));
        device.cmd_end_render_pass(commands);
    });
    objects.print_digest(&[], &[&color]);
}

fn draw_once(objects: &Objects<'_>, graphics: Graphics<'_>, draw: impl FnOnce(vk::CommandBuffer)) {
    let (color, code) = (objects.color_target(), fragment(""));
    let pipeline = objects.graphics_pipeline(Graphics { fragment: Some(&code), ..graphics });
    objects.run(|commands| {
        objects.render(commands, &color, None, || {
            objects.bind_graphics(commands, pipeline, 10);
            draw(commands);
        });
    });
    objects.print_digest(&[], &[&color]);
}

/// One patch of three vertices becomes one triangle.
pub(super) fn every_stage(objects: &Objects<'_>) {
    let control = "layout(vertices = 3) out; void main() {
        gl_out[gl_InvocationID].gl_Position = gl_in[gl_InvocationID].gl_Position;
        gl_TessLevelOuter = float[](1, 1, 1, 1);
        gl_TessLevelInner = float[](1, 1);
    }";
    let evaluation = "layout(triangles) in; void main() {
        gl_Position = mat3x4(gl_in[0].gl_Position, gl_in[1].gl_Position, gl_in[2].gl_Position) * gl_TessCoord;
    }";
    let geometry = "layout(triangles) in; layout(triangle_strip, max_vertices = 3) out; void main() {
        for (int i = 0; i < 3; i++) { gl_Position = gl_in[i].gl_Position + sin(gl_in[i].gl_Position.z); EmitVertex(); }
    }";
    let [vertex, control, evaluation, geometry] =
        [("vert", COVERING), ("tesc", control), ("tese", evaluation), ("geom", geometry)]
            .map(|(stage, source)| glsl(stage, source));
    let further = &[
        (Stage::TESSELLATION_CONTROL, &control[..]),
        (Stage::TESSELLATION_EVALUATION, &evaluation),
        (Stage::GEOMETRY, &geometry),
    ];
    let graphics =
        Graphics { geometry: Some((Stage::VERTEX, &vertex)), further, ..Default::default() };
    draw_once(objects, graphics, |commands| unsafe {
        objects.device.cmd_draw(commands, 3, 1, 0, 0)
    });
}

/// Two workgroups of four tasks each start three workgroups of one mesh invocation.
pub(super) fn tasks(objects: &Objects<'_>) {
    let task = "layout(local_size_x = 4) in; void main() { EmitMeshTasksEXT(3, 1, 1); }";
    let mesh = "layout(local_size_x = 1) in; layout(triangles, max_vertices = 3, max_primitives = 1) out; void main() {
        SetMeshOutputsEXT(3, 1);
        for (int i = 0; i < 3; i++) gl_MeshVerticesEXT[i].gl_Position = vec4(i == 1 ? 3 : -1, i == 2 ? 3 : -1, sin(i), 1) * vec4(1, 1, 0.5, 1);
        gl_PrimitiveTriangleIndicesEXT[0] = uvec3(0, 1, 2);
    }";
    let [task, mesh] = [("task", task), ("mesh", mesh)].map(|(stage, source)| {
        glsl(stage, &format!("#extension GL_EXT_mesh_shader : require\n{source}"))
    });
    let graphics = Graphics {
        geometry: Some((Stage::MESH_EXT, &mesh)),
        further: &[(Stage::TASK_EXT, &task)],
        ..Default::default()
    };
    draw_once(objects, graphics, |commands| unsafe {
        objects.load(ext::mesh_shader::Device::new).cmd_draw_mesh_tasks(commands, 2, 1, 1)
    });
    excuse_mesh_shader(objects.rig);
}

/// A render pass of two views, which cannot be split, draws 3, 5 and 7 pixels with one pipeline.
pub(super) fn views(objects: &Objects<'_>) {
    let color =
        objects.image(image_info(COLOR, vk::ImageUsageFlags::COLOR_ATTACHMENT).array_layers(2));
    let pipeline = objects.graphics_pipeline(Graphics {
        fragment: Some(&fragment("")),
        view_mask: 0b11,
        ..Default::default()
    });
    objects.run(|commands| {
        for _ in 0..2 {
            objects.render_with(
                vk::RenderingInfo::default().view_mask(0b11),
                commands,
                &color,
                None,
                || {
                    [3, 5, 7]
                        .into_iter()
                        .for_each(|pixels| objects.draw(commands, pipeline, 1, pixels));
                },
            );
        }
    });
    objects.print_digest(&[], &[&color]);
}

/// 65,536 invocations loop 20,000 times over four sines, which a driver need not compute.
pub(super) fn beyond_32_bits(objects: &Objects<'_>) {
    let code = glsl(
        "comp",
        "layout(local_size_x = 64) in; void main() { vec4 x = vec4(1); for (int i = 0; i < 20000; i++) x = sin(x); }",
    );
    let pipeline =
        objects.compute_pipeline(&code, objects.pipeline_layout(&[]), Default::default());
    objects.run(|commands| {
        unsafe {
            objects.device.cmd_bind_pipeline(commands, vk::PipelineBindPoint::COMPUTE, pipeline)
        };
        objects.dispatch(commands, 1024);
    });
    objects.print_digest(&[], &[]);
}
