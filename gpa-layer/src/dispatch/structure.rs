//! Hooks for the commands that give samples their place: render passes, labels, bindings, queries.

use std::{
    borrow::Cow,
    ffi::{CStr, c_char, c_void},
};

use ash::vk;
use gpa_vulkan::Contents;

use super::{
    handles::{CommandBuffer, Outcome, around, nothing},
    hook::hooks,
};
use crate::{chain::array, measure::Sampler, state::Details};

type Label<'a> = *const vk::DebugUtilsLabelEXT<'a>;
type SubpassBegin<'a> = *const vk::SubpassBeginInfo<'a>;
type SubpassEnd<'a> = *const vk::SubpassEndInfo<'a>;

/// A label or name, which may be null.
pub(super) unsafe fn text<'a>(name: *const c_char) -> Cow<'a, str> {
    if name.is_null() { Cow::default() } else { CStr::from_ptr(name).to_string_lossy() }
}

hooks! {
    static HOOKS: Structure;

    PFN_vkCmdBeginRenderPass(
        handle: vk::CommandBuffer, info: *const vk::RenderPassBeginInfo<'_>, first: vk::SubpassContents,
    ) = |buffer, next| around(buffer, next, begin_render_pass(buffer, &*info, first), Sampler::after_boundary);
    PFN_vkCmdBeginRenderPass2 | PFN_vkCmdBeginRenderPass2KHR(
        handle: vk::CommandBuffer, info: *const vk::RenderPassBeginInfo<'_>, first: SubpassBegin<'_>,
    ) = |buffer, next| {
        around(buffer, next, begin_render_pass(buffer, &*info, (*first).contents), Sampler::after_boundary);
    };
    PFN_vkCmdBeginRendering | PFN_vkCmdBeginRenderingKHR(
        handle: vk::CommandBuffer, info: *const vk::RenderingInfo<'_>,
    ) = |buffer, next| {
        let instance = || buffer.device.objects.rendering_instance(&*info);
        around(buffer, next, |sampler| sampler.begin_render_pass(instance()), Sampler::after_boundary);
    };
    PFN_vkCmdNextSubpass(handle: vk::CommandBuffer, kind: vk::SubpassContents) = |buffer, next| {
        around(buffer, next, |sampler| sampler.next_subpass(contents(kind)), Sampler::after_boundary);
    };
    PFN_vkCmdNextSubpass2 | PFN_vkCmdNextSubpass2KHR(
        handle: vk::CommandBuffer, begin: SubpassBegin<'_>, end: SubpassEnd<'_>,
    ) = |buffer, next| {
        around(buffer, next, |sampler| sampler.next_subpass(contents((*begin).contents)), Sampler::after_boundary);
    };
    PFN_vkCmdEndRenderPass | PFN_vkCmdEndRendering | PFN_vkCmdEndRenderingKHR(handle: vk::CommandBuffer)
        = |buffer, next| around(buffer, next, Sampler::end_render_pass, Sampler::after_render_pass);
    PFN_vkCmdEndRenderPass2 | PFN_vkCmdEndRenderPass2KHR(handle: vk::CommandBuffer, end: SubpassEnd<'_>)
        = |buffer, next| around(buffer, next, Sampler::end_render_pass, Sampler::after_render_pass);
    PFN_vkCmdEndRendering2EXT | PFN_vkCmdEndRendering2KHR(handle: vk::CommandBuffer, info: *const c_void)
        = |buffer, next| around(buffer, next, Sampler::end_render_pass, Sampler::after_render_pass);

    PFN_vkCmdExecuteCommands(handle: vk::CommandBuffer, count: u32, all: *const vk::CommandBuffer) = |buffer, next| {
        execute(buffer, array(all, count), |some| next.call((handle, some.len() as u32, some.as_ptr())));
    };
    PFN_vkCmdBindPipeline(handle: vk::CommandBuffer, point: vk::PipelineBindPoint, pipeline: vk::Pipeline) = |buffer, next| {
        around(buffer, next, |sampler| sampler.bind_pipeline(&buffer.device.objects, point, pipeline), nothing);
    };
    PFN_vkCmdBindShadersEXT(
        handle: vk::CommandBuffer, count: u32, stages: *const vk::ShaderStageFlags, shaders: *const vk::ShaderEXT,
    ) = |buffer, next| {
        let (stages, shaders) = (array(stages, count), array(shaders, count));
        around(buffer, next, |sampler| sampler.bind_shaders(&buffer.device.objects, stages, shaders), nothing);
    };

    PFN_vkCmdBeginDebugUtilsLabelEXT(handle: vk::CommandBuffer, label: Label<'_>) = |buffer, next| {
        around(buffer, next, |sampler| sampler.begin_label(&text((*label).p_label_name)), nothing);
    };
    PFN_vkCmdInsertDebugUtilsLabelEXT(handle: vk::CommandBuffer, label: Label<'_>) = |buffer, next| {
        around(buffer, next, |sampler| sampler.insert_label(&text((*label).p_label_name)), nothing);
    };
    PFN_vkCmdEndDebugUtilsLabelEXT(handle: vk::CommandBuffer) = |buffer, next| around(buffer, next, Sampler::end_label, nothing);

    PFN_vkCmdBeginQuery(handle: vk::CommandBuffer, pool: vk::QueryPool, query: u32, flags: vk::QueryControlFlags)
        = |buffer, next| around(buffer, next, own_query(buffer, pool, true), nothing);
    PFN_vkCmdBeginQueryIndexedEXT(
        handle: vk::CommandBuffer, pool: vk::QueryPool, query: u32, flags: vk::QueryControlFlags, index: u32,
    ) = |buffer, next| around(buffer, next, own_query(buffer, pool, true), nothing);
    PFN_vkCmdEndQuery(handle: vk::CommandBuffer, pool: vk::QueryPool, query: u32)
        = |buffer, next| around(buffer, next, nothing, own_query(buffer, pool, false));
    PFN_vkCmdEndQueryIndexedEXT(handle: vk::CommandBuffer, pool: vk::QueryPool, query: u32, index: u32)
        = |buffer, next| around(buffer, next, nothing, own_query(buffer, pool, false));
}

fn contents(contents: vk::SubpassContents) -> Contents {
    match contents {
        vk::SubpassContents::SECONDARY_COMMAND_BUFFERS => Contents::Secondaries,
        _ => Contents::Inline,
    }
}

fn begin_render_pass(
    buffer: &CommandBuffer,
    info: &vk::RenderPassBeginInfo<'_>,
    first: vk::SubpassContents,
) -> impl FnOnce(&mut Sampler) -> Outcome {
    move |sampler| {
        sampler.begin_render_pass(buffer.device.objects.render_pass_instance(info, contents(first)))
    }
}

fn own_query(
    buffer: &CommandBuffer,
    pool: vk::QueryPool,
    open: bool,
) -> impl FnOnce(&mut Sampler) -> Outcome {
    move |sampler| {
        let query_type = buffer.device.objects.get(pool, |details| match details {
            Details::QueryPool(query_type) => Some(*query_type),
            _ => None,
        });
        query_type.map_or(Ok(()), |query_type| sampler.own_query(query_type, open))
    }
}

/// Executes secondaries with `call`: all at once, unless the sampler must reset queries between two.
unsafe fn execute(
    buffer: &CommandBuffer,
    all: &[vk::CommandBuffer],
    call: impl Fn(&[vk::CommandBuffer]),
) {
    let recorded: Vec<_> = all.iter().map(|&one| CommandBuffer::recorded(one)).collect();
    let mut start = 0;
    while start < all.len() {
        let mut end = all.len();
        buffer.sample(|sampler| {
            end = start + sampler.executable_together(&recorded[start..]);
            sampler.execute(&recorded[start..end])
        });
        call(&all[start..end]);
        buffer.sample(Sampler::after_execute);
        start = end;
    }
}
