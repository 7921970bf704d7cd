//! Each way to draw.

use std::time::SystemTime;

use gpa_test_vulkan::spirv;
use gpa_vulkan::ash::{
    ext,
    vk::{self, ShaderStageFlags as Stage},
};

use super::tools::*;
use crate::subject::{bytes, extensions::excuse_mesh_shader};

/// Six commands, whose draws have 1, 2 and 1 triangles and cover more as their index grows. Those
/// with a count have two draws. Every argument in memory is overwritten afterwards.
pub(super) fn draw_index(objects: &Objects<'_>) {
    let (device, multi) = (objects.device, objects.load(ext::multi_draw::Device::new));
    let (target, code) = (objects.color_target(), vertex_shader(true));
    let pipeline = objects.graphics_pipeline(Graphics {
        geometry: Some((Stage::VERTEX, &code)),
        ..Default::default()
    });
    let indices = objects.buffer(Memory::Unmapped, &[0, 1, 2, 3, 4, 5]).handle;
    let arguments = objects.buffer(Memory::Unmapped, &[0; 32]).handle;
    // The count, and draws that lie six words apart, with or without indices.
    let words = [&[2][..], &[3, 1, 0, 0, 0, 9], &[6, 1, 0, 0, 0, 9], &[3, 1, 3, 0, 0, 9]].concat();
    let (plain, indexed) = ([0u32, 3, 0, 6, 3, 3], [0u32, 3, 0, 0, 6, 0, 3, 3, 0]);
    objects.run(|commands| unsafe {
        device.cmd_update_buffer(commands, arguments, 0, &bytes(&words));
        objects.barrier(commands, &[]);
        objects.render(commands, &target, None, || {
            objects.bind_graphics(commands, pipeline, SIZE);
            device.cmd_bind_index_buffer(commands, indices, 0, vk::IndexType::UINT32);
            (multi.fp().cmd_draw_multi_ext)(commands, 3, plain.as_ptr().cast(), 1, 0, 8);
            (multi.fp().cmd_draw_multi_indexed_ext)(
                commands,
                3,
                indexed.as_ptr().cast(),
                1,
                0,
                12,
                std::ptr::null(),
            );
            device.cmd_draw_indirect(commands, arguments, 4, 3, 24);
            device.cmd_draw_indexed_indirect(commands, arguments, 4, 3, 24);
            device.cmd_draw_indirect_count(commands, arguments, 4, arguments, 0, 3, 24);
            device.cmd_draw_indexed_indirect_count(commands, arguments, 4, arguments, 0, 3, 24);
        });
        device.cmd_fill_buffer(commands, arguments, 0, vk::WHOLE_SIZE, 0);
    });
    objects.print_digest(&[], &[&target]);
}

/// Two submissions each append two triangles, and draw as many vertices as there are by then.
pub(super) fn transform_feedback(objects: &Objects<'_>) {
    let feedback = objects.load(ext::transform_feedback::Device::new).fp().clone();
    let (target, code) = (objects.color_target(), assembled::capture_vertex_index());
    let [captured, counter] =
        [64, 1].map(|words| objects.buffer(Memory::Unmapped, &vec![0; words]));
    let capturing = objects.graphics_pipeline(Graphics {
        geometry: Some((Stage::VERTEX, &code)),
        ..Default::default()
    });
    let plain = objects.graphics_pipeline(Graphics::default());
    let recorded = objects.record(0, |commands| unsafe {
        objects.render(commands, &target, None, || {
            objects.bind_graphics(commands, capturing, 10);
            (feedback.cmd_bind_transform_feedback_buffers_ext)(
                commands,
                0,
                1,
                &captured.handle,
                &0,
                &captured.size,
            );
            (feedback.cmd_begin_transform_feedback_ext)(commands, 0, 1, &counter.handle, &0);
            objects.device.cmd_draw(commands, 3, 1, 3, 0);
            objects.device.cmd_draw(commands, 3, 1, 6, 0);
            (feedback.cmd_end_transform_feedback_ext)(commands, 0, 1, &counter.handle, &0);
        });
        objects.render(commands, &target, None, || {
            objects.bind_graphics(commands, plain, 10);
            (feedback.cmd_draw_indirect_byte_count_ext)(commands, 1, 0, counter.handle, 0, 0, 4);
        });
    });
    (0..2).for_each(|_| objects.submit(&[recorded]));
    assert_eq!(objects.read(&captured)[..13], [3, 4, 5, 6, 7, 8, 3, 4, 5, 6, 7, 8, 0]);
    objects.print_digest(&[&captured, &counter], &[&target]);
}

/// Two draws and a dispatch run in the first submission, which then clears their condition.
pub(super) fn conditional(objects: &Objects<'_>) {
    let functions = objects.load(ext::conditional_rendering::Device::new).fp().clone();
    let (target, pipeline) =
        (objects.color_target(), objects.graphics_pipeline(Graphics::default()));
    let [condition, sum] = [(); 2].map(|()| objects.buffer(Memory::Unmapped, &[1; 64]));
    let kernel = objects.kernel(Shader::Buffer);
    let info = vk::ConditionalRenderingBeginInfoEXT::default().buffer(condition.handle);
    let recorded = objects.record(0, |commands| unsafe {
        objects.render(commands, &target, None, || {
            (functions.cmd_begin_conditional_rendering_ext)(commands, &info);
            (1..=2).for_each(|triangles| objects.draw(commands, pipeline, triangles, 10));
            (functions.cmd_end_conditional_rendering_ext)(commands);
            objects.draw(commands, pipeline, 3, 10);
        });
        (functions.cmd_begin_conditional_rendering_ext)(commands, &info);
        objects.compute(commands, &kernel, &[condition.whole(), sum.whole()], 1);
        (functions.cmd_end_conditional_rendering_ext)(commands);
        objects.barrier(commands, &[]);
        objects.device.cmd_fill_buffer(commands, condition.handle, 0, 4, 0);
    });
    (0..2).for_each(|_| objects.submit(&[recorded]));
    objects.print_digest(&[&condition, &sum], &[&target]);
}

const COUNTING_MESH: &str = "enable wgpu_mesh_shader;
    struct Vertex { @builtin(position) position: vec4f }
    struct Primitive { @builtin(triangle_indices) corners: vec3u }
    struct Output {
        @builtin(vertices) vertices: array<Vertex, 3>,
        @builtin(primitives) primitives: array<Primitive, 1>,
        @builtin(vertex_count) vertex_count: u32,
        @builtin(primitive_count) primitive_count: u32,
    }
    var<workgroup> output: Output;
    @group(0) @binding(0) var<storage, read_write> count: atomic<u32>;

    @mesh(output) @workgroup_size(1) fn main(@builtin(local_invocation_index) invocation: u32) {
        atomicAdd(&count, 1u);
        output.vertex_count = 3u;
        output.primitive_count = 1u;
        output.vertices[0].position = vec4f(-1, -1, 0, 1);
        output.vertices[1].position = vec4f(3, -1, 0, 1);
        output.vertices[2].position = vec4f(-1, 3, 0, 1);
        output.primitives[0].corners = vec3u(0, 1, 2);
    }";

/// A mesh shader counts its two workgroups, and that count is the size of an indirect draw.
pub(super) fn meshes(objects: &Objects<'_>) {
    let (meshes, target) = (objects.load(ext::mesh_shader::Device::new), objects.color_target());
    let [arguments, count] =
        [(); 2].map(|()| objects.buffer(Memory::Unmapped, &[0, 1, 1, 3, 1, 1]));
    let set_layout = objects.set_layout(
        Stage::MESH_EXT,
        &[(vk::DescriptorType::STORAGE_BUFFER, 1)],
        Default::default(),
    );
    let (layout, code) = (objects.pipeline_layout(&[&set_layout]), spirv(COUNTING_MESH, (1, 4)));
    let pipeline = objects.graphics_pipeline(Graphics {
        geometry: Some((Stage::MESH_EXT, &code)),
        layout: Some(layout),
        ..Default::default()
    });
    objects.run(|commands| unsafe {
        let bind = |counter: &Buffer| {
            let set = objects.set(&set_layout, &[counter.whole()], Update::Writes);
            objects.bind_graphics(commands, pipeline, 10);
            objects.device.cmd_bind_descriptor_sets(
                commands,
                vk::PipelineBindPoint::GRAPHICS,
                layout,
                0,
                &[set],
                &[],
            );
        };
        bind(&arguments);
        objects.render(commands, &target, None, || meshes.cmd_draw_mesh_tasks(commands, 2, 1, 1));
        bind(&count);
        objects.render(commands, &target, None, || {
            meshes.cmd_draw_mesh_tasks_indirect(commands, arguments.handle, 0, 2, 12)
        });
    });
    assert_eq!(objects.read(&count)[0], 5);
    objects.print_digest(&[&arguments, &count], &[&target]);
    excuse_mesh_shader(objects.rig);
}

/// From the third submission on, each is a frame that lies nearer than the last, with sizes from the clock.
pub(super) fn by_the_clock(objects: &Objects<'_>) {
    let (color, depth) = (objects.color_target(), objects.depth_target());
    let pipeline = objects.graphics_pipeline(Graphics { depth: DEPTH, ..Default::default() });
    for frame in 0..20 {
        let time = SystemTime::UNIX_EPOCH.elapsed().unwrap().subsec_micros();
        objects.run(|commands| {
            objects.render(commands, &color, Some(&depth), || {
                objects.bind_graphics(commands, pipeline, 1 + time % SIZE);
                unsafe { objects.device.cmd_draw(commands, 3 + time % 97 * 3, 1, 0, frame) };
            });
        });
    }
}
