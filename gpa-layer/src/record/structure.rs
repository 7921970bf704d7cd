//! Hooks for the commands that give samples their place: render passes, labels, bindings, queries.

use ash::vk::{self, RenderingFlags};
use gpa_vulkan::{Contents, RenderPass};

use super::{Buffer, Sampler, buffer, recorded, sampler::Bound, work::BindPoint};
use crate::{
    chain::array,
    hook_table,
    objects::{key, renders_with_own_samples},
};

type Commands = vk::CommandBuffer;

hook_table! {
    begin_render_pass: b"vkCmdBeginRenderPass",
    begin_render_pass2: b"vkCmdBeginRenderPass2" | b"vkCmdBeginRenderPass2KHR",
    begin_rendering: b"vkCmdBeginRendering" | b"vkCmdBeginRenderingKHR",
    next_subpass: b"vkCmdNextSubpass",
    next_subpass2: b"vkCmdNextSubpass2" | b"vkCmdNextSubpass2KHR",
    end_render_pass: b"vkCmdEndRenderPass",
    end_render_pass2: b"vkCmdEndRenderPass2" | b"vkCmdEndRenderPass2KHR",
    end_rendering: b"vkCmdEndRendering" | b"vkCmdEndRenderingKHR",
    end_rendering2_ext: b"vkCmdEndRendering2EXT",
    end_rendering2_khr: b"vkCmdEndRendering2KHR",
    execute_commands: b"vkCmdExecuteCommands",
    bind_pipeline: b"vkCmdBindPipeline",
    bind_shaders: b"vkCmdBindShadersEXT",
    begin_label: b"vkCmdBeginDebugUtilsLabelEXT",
    end_label: b"vkCmdEndDebugUtilsLabelEXT",
    insert_label: b"vkCmdInsertDebugUtilsLabelEXT",
    begin_query: b"vkCmdBeginQuery",
    end_query: b"vkCmdEndQuery",
    begin_query_indexed: b"vkCmdBeginQueryIndexedEXT",
    end_query_indexed: b"vkCmdEndQueryIndexedEXT",
}

/// Hooks that let the sampler act before the next layer's call and after it.
macro_rules! around {
    ($($name:ident($($argument:ident: $type:ty),*) |$buffer:ident| $before:expr, $next:expr, $after:expr;)*) => {$(
        unsafe extern "system" fn $name(handle: Commands $(, $argument: $type)*) {
            let $buffer = buffer(handle);
            $buffer.sample($before);
            ($next)(handle $(, $argument)*);
            $buffer.sample($after);
        }
    )*};
}

type EndRendering2 = unsafe extern "system" fn(Commands, *const std::ffi::c_void);

around! {
    begin_render_pass(info: &vk::RenderPassBeginInfo<'_>, first: vk::SubpassContents) |buffer|
        |sampler| enter(buffer, sampler, info, first),
        buffer.device.next.fp_v1_0().cmd_begin_render_pass, Sampler::finish_edge;
    begin_render_pass2(info: &vk::RenderPassBeginInfo<'_>, first: &vk::SubpassBeginInfo<'_>) |buffer|
        |sampler| enter(buffer, sampler, info, first.contents),
        buffer.device.next.fp_v1_2().cmd_begin_render_pass2, Sampler::finish_edge;
    begin_rendering(info: &vk::RenderingInfo<'_>) |buffer|
        |sampler| enter_dynamic(buffer, sampler, info),
        buffer.device.next.fp_v1_3().cmd_begin_rendering, Sampler::finish_edge;
    next_subpass(next: vk::SubpassContents) |buffer|
        |sampler| sampler.next_subpass(contents(next)),
        buffer.device.next.fp_v1_0().cmd_next_subpass, Sampler::finish_edge;
    next_subpass2(next: &vk::SubpassBeginInfo<'_>, end: &vk::SubpassEndInfo<'_>) |buffer|
        |sampler| sampler.next_subpass(contents(next.contents)),
        buffer.device.next.fp_v1_2().cmd_next_subpass2, Sampler::finish_edge;
    end_render_pass() |buffer| Sampler::end_render_pass,
        buffer.device.next.fp_v1_0().cmd_end_render_pass, Sampler::after_render_pass;
    end_render_pass2(end: &vk::SubpassEndInfo<'_>) |buffer| Sampler::end_render_pass,
        buffer.device.next.fp_v1_2().cmd_end_render_pass2, Sampler::after_render_pass;
    end_rendering() |buffer| Sampler::end_render_pass,
        buffer.device.next.fp_v1_3().cmd_end_rendering, Sampler::after_render_pass;
    end_rendering2_ext(info: *const std::ffi::c_void) |buffer| Sampler::end_render_pass,
        buffer.device.function::<EndRendering2>(c"vkCmdEndRendering2EXT"), Sampler::after_render_pass;
    end_rendering2_khr(info: *const std::ffi::c_void) |buffer| Sampler::end_render_pass,
        buffer.device.function::<EndRendering2>(c"vkCmdEndRendering2KHR"), Sampler::after_render_pass;
    bind_pipeline(point: vk::PipelineBindPoint, pipeline: vk::Pipeline) |buffer|
        |sampler| bind(buffer, sampler, point, pipeline),
        buffer.device.next.fp_v1_0().cmd_bind_pipeline, nothing;
    bind_shaders(count: u32, stages: *const vk::ShaderStageFlags, shaders: *const vk::ShaderEXT) |buffer|
        |sampler| bind_objects(buffer, sampler, array(stages, count), array(shaders, count)),
        buffer.device.shaders.cmd_bind_shaders_ext, nothing;
    begin_label(label: &vk::DebugUtilsLabelEXT<'_>) |buffer| |sampler| sampler.begin_label(text(label)),
        buffer.device.labels.cmd_begin_debug_utils_label_ext, nothing;
    end_label() |buffer| Sampler::end_label, buffer.device.labels.cmd_end_debug_utils_label_ext, nothing;
    insert_label(label: &vk::DebugUtilsLabelEXT<'_>) |buffer|
        |sampler| {
            sampler.see_label(&text(label));
            Ok(())
        },
        buffer.device.labels.cmd_insert_debug_utils_label_ext, nothing;
    begin_query(pool: vk::QueryPool, query: u32, flags: vk::QueryControlFlags) |buffer|
        own_query(buffer, pool, true), buffer.device.next.fp_v1_0().cmd_begin_query, nothing;
    end_query(pool: vk::QueryPool, query: u32) |buffer|
        nothing, buffer.device.next.fp_v1_0().cmd_end_query, own_query(buffer, pool, false);
    begin_query_indexed(pool: vk::QueryPool, query: u32, flags: vk::QueryControlFlags, index: u32) |buffer|
        own_query(buffer, pool, true),
        buffer.device.function::<vk::PFN_vkCmdBeginQueryIndexedEXT>(c"vkCmdBeginQueryIndexedEXT"), nothing;
    end_query_indexed(pool: vk::QueryPool, query: u32, index: u32) |buffer| nothing,
        buffer.device.function::<vk::PFN_vkCmdEndQueryIndexedEXT>(c"vkCmdEndQueryIndexedEXT"),
        own_query(buffer, pool, false);
}

type Outcome = Result<(), gpa_vulkan::Error>;

fn nothing(_: &mut Sampler) -> Outcome {
    Ok(())
}

pub(crate) unsafe fn text(label: &vk::DebugUtilsLabelEXT<'_>) -> String {
    label.label_name_as_c_str().unwrap_or_default().to_string_lossy().into_owned()
}

fn contents(contents: vk::SubpassContents) -> Contents {
    match contents {
        vk::SubpassContents::SECONDARY_COMMAND_BUFFERS => Contents::Secondaries,
        _ => Contents::Inline,
    }
}

fn own_query(
    buffer: &Buffer,
    pool: vk::QueryPool,
    open: bool,
) -> impl FnOnce(&mut Sampler) -> Outcome {
    move |sampler| {
        let query_type = buffer.device.objects.query_types.get(&pool).map(|found| *found);
        query_type.map_or(Ok(()), |query_type| sampler.own_query(query_type, open))
    }
}

/// Without attachments, only the pipelines know the `samples` per pixel.
fn describe(size: vk::Extent2D, samples: Option<u32>) -> RenderPass {
    let render_pass = RenderPass::new(size.width, size.height);
    samples.map_or(render_pass.unknown_samples(), |samples| render_pass.samples(samples))
}

fn enter(
    buffer: &Buffer,
    sampler: &mut Sampler,
    info: &vk::RenderPassBeginInfo<'_>,
    first: vk::SubpassContents,
) -> Outcome {
    let (objects, size) = (&buffer.device.objects, info.render_area.extent);
    let known =
        objects.render_passes.get(&info.render_pass).map(|known| known.clone()).unwrap_or_default();
    let render_pass = describe(size, known.samples)
        .layers(objects.framebuffers.get(&info.framebuffer).map_or(1, |layers| *layers))
        .view_mask(known.view_mask)
        .contents(contents(first));
    let names = [objects.name(info.render_pass), objects.name(info.framebuffer)];
    let name = names.into_iter().find(|&name| name != 0).unwrap_or(0);
    sampler.begin_render_pass(
        render_pass,
        known.subpasses.into_iter().skip(1).collect(),
        false,
        (size, name),
    )
}

unsafe fn enter_dynamic(
    buffer: &Buffer,
    sampler: &mut Sampler,
    info: &vk::RenderingInfo<'_>,
) -> Outcome {
    let (objects, size) = (&buffer.device.objects, info.render_area.extent);
    let colours = array(info.p_color_attachments, info.color_attachment_count).iter();
    let others = [info.p_depth_attachment.as_ref(), info.p_stencil_attachment.as_ref()];
    let views = colours.chain(others.into_iter().flatten()).map(|attachment| attachment.image_view);
    let samples =
        views.clone().filter_map(|view| objects.samples.get(&key(view)).map(|samples| *samples));
    let has = |flag| info.flags.contains(flag);
    let secondaries = has(RenderingFlags::CONTENTS_SECONDARY_COMMAND_BUFFERS)
        && !has(RenderingFlags::CONTENTS_INLINE_EXT);
    let render_pass =
        describe(size, samples.max().filter(|_| !renders_with_own_samples(info.p_next)))
            .layers(info.layer_count)
            .view_mask(info.view_mask)
            .contents(if secondaries { Contents::Secondaries } else { Contents::Inline })
            .suspending(has(RenderingFlags::SUSPENDING))
            .resuming(has(RenderingFlags::RESUMING));
    let split = info.flags.intersects(RenderingFlags::SUSPENDING | RenderingFlags::RESUMING);
    let name = views.map(|view| objects.name(view)).find(|&name| name != 0).unwrap_or(0);
    sampler.begin_render_pass(render_pass, Vec::new(), split, (size, name))
}

fn bind(
    buffer: &Buffer,
    sampler: &mut Sampler,
    point: vk::PipelineBindPoint,
    pipeline: vk::Pipeline,
) -> Outcome {
    let objects = &buffer.device.objects;
    if let Some(point) = BindPoint::of_pipeline(point) {
        sampler.bound[point as usize] =
            Bound { hash: objects.hash(pipeline), name: objects.name(pipeline) };
    }
    Ok(())
}

/// No `shaders` at all unbinds the stages.
fn bind_objects(
    buffer: &Buffer,
    sampler: &mut Sampler,
    stages: &[vk::ShaderStageFlags],
    shaders: &[vk::ShaderEXT],
) -> Outcome {
    let hashes = shaders.iter().map(|&shader| buffer.device.objects.hash(shader));
    sampler.shaders.retain(|(stage, _)| !stages.contains(stage));
    sampler.shaders.extend(stages.iter().copied().zip(hashes));
    for point in stages.iter().copied().map(BindPoint::of_shader_object) {
        let bound = sampler.shaders.iter().filter(|s| BindPoint::of_shader_object(s.0) == point);
        let hash = bound.map(|&(_, hash)| hash).fold(0, u64::wrapping_add);
        sampler.bound[point as usize] = Bound { hash, name: 0 };
    }
    Ok(())
}

/// One at a time, so that a secondary's queries can be reset between two of its executions.
unsafe extern "system" fn execute_commands(
    handle: Commands,
    count: u32,
    secondaries: *const Commands,
) {
    for secondary in array(secondaries, count) {
        let (recorded, buffer) = (recorded(*secondary), buffer(handle));
        buffer.sample(|sampler| sampler.execute(recorded));
        (buffer.device.next.fp_v1_0().cmd_execute_commands)(handle, 1, secondary);
        buffer.sample(Sampler::finish_edge);
    }
}
