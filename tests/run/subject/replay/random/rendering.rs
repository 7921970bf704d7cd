//! Random render passes of both kinds.

use gpa_vulkan::ash::{
    Device,
    vk::{
        self, AccessFlags as Access, AttachmentLoadOp as Load, ImageLayout as Layout,
        PipelineStageFlags as Stages, SampleCountFlags as Samples,
    },
};

use super::{super::tools::*, Program};

/// What decides the pipeline.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Key {
    is_dynamic: bool,
    has_depth: bool,
    is_multisampled: bool,
}

struct Attachment {
    view: vk::ImageView,
    /// For dynamic rendering, its initial and final layouts are `layout`.
    description: vk::AttachmentDescription2<'static>,
    layout: Layout,
}

const CLEAR: vk::ClearValue =
    vk::ClearValue { color: vk::ClearColorValue { float32: [0.75, 0.0, 0.25, 0.5] } };

impl Program<'_> {
    /// Secondary command buffers in it get this `usage`.
    pub(super) fn render(&self, commands: vk::CommandBuffer, usage: vk::CommandBufferUsageFlags) {
        let (objects, device, part) = (self.objects, self.objects.device, self.part());
        let is_multisampled = self.one_in(5);
        let key = Key {
            is_dynamic: self.one_in(2),
            has_depth: !is_multisampled && !self.one_in(3),
            is_multisampled,
        };
        let (image, at) = if is_multisampled {
            (&self.multisampled, FIRST)
        } else {
            (&self.colors[part.image], part.at)
        };
        let mut barriers = Vec::new();
        let mut attach = |image: &Image, at, optimal| {
            let [layout, before, after] = [(); 3].map(|()| self.layout(optimal));
            let [before, after] = if key.is_dynamic { [layout; 2] } else { [before, after] };
            let load = self.choose(&[Load::LOAD, Load::LOAD, Load::LOAD, Load::CLEAR]);
            // A render pass object may make the transition by itself, and may discard what it clears.
            let mut initial = image.replace_layout(at, after);
            if key.is_dynamic || self.one_in(2) {
                barriers.push(image.to(at, after).old_layout(initial).new_layout(before));
                initial = before;
            } else if load == Load::CLEAR && at.level == 0 && image.info.format == COLOR {
                initial = Layout::UNDEFINED;
            }
            let description = vk::AttachmentDescription2::default()
                .format(image.info.format)
                .samples(image.info.samples);
            let description = description
                .load_op(load)
                .stencil_load_op(load)
                .initial_layout(initial)
                .final_layout(after);
            Attachment { view: objects.view(image, at, 1), description, layout }
        };
        let mut attachments = vec![attach(image, at, Layout::COLOR_ATTACHMENT_OPTIMAL)];
        attachments.extend(
            key.has_depth
                .then(|| attach(&self.depth, FIRST, Layout::DEPTH_STENCIL_ATTACHMENT_OPTIMAL)),
        );
        let graphics = Graphics {
            render_pass: if key.is_dynamic {
                Default::default()
            } else {
                render_pass(objects, &attachments)
            },
            samples: if is_multisampled { Samples::TYPE_4 } else { Samples::TYPE_1 },
            depth: if key.has_depth { DEPTH } else { Default::default() },
            ..Default::default()
        };
        let pipeline = *self.pipelines.graphics.borrow_mut().entry(key).or_insert_with(|| {
            let (shared, code) = (self.pipelines.objects, vertex_shader(true));
            let render_pass =
                if key.is_dynamic { Default::default() } else { render_pass(shared, &attachments) };
            let geometry = key.has_depth.then_some((vk::ShaderStageFlags::VERTEX, &code[..]));
            shared.graphics_pipeline(Graphics { render_pass, geometry, ..graphics })
        });
        let in_secondary = self.one_in(3);
        self.barrier(commands, &barriers);
        let described = attachments.iter().map(|one| &one.description);
        let described: Vec<_> =
            described.map(|one| (one.load_op, one.initial_layout, one.final_layout)).collect();
        println!("render {key:?} to {part:?} with {described:?}, in a secondary: {in_secondary}");
        begin(objects, commands, graphics.render_pass, &attachments, at.extent(), in_secondary);
        let inner = if in_secondary { objects.secondary(usage, Some(&graphics)) } else { commands };
        (0..=self.below(3)).for_each(|_| self.draw(inner, pipeline, at.extent().width));
        unsafe {
            if in_secondary {
                device.end_command_buffer(inner).unwrap();
                device.cmd_execute_commands(commands, &[inner]);
            }
            if key.is_dynamic {
                device.cmd_end_rendering(commands)
            } else {
                device.cmd_end_render_pass2(commands, &Default::default())
            }
        }
    }

    fn draw(&self, commands: vk::CommandBuffer, pipeline: vk::Pipeline, width: u32) {
        let (device, arguments, pixels) =
            (self.objects.device, self.arguments.handle, 1 + self.below(width));
        let indirect = if self.has_draw_counts { "indirect with a count" } else { "indirect" };
        let kind = self.choose(&["direct", indirect]);
        println!("      draw {kind}, {pixels} pixels");
        self.objects.bind_graphics(commands, pipeline, pixels);
        unsafe {
            match kind {
                "direct" => device.cmd_draw(commands, 3, 1 + self.below(2), 0, self.below(64)),
                "indirect" => {
                    device.cmd_draw_indirect(commands, arguments, 16, 1 + self.below(3), 16)
                }
                _ => device.cmd_draw_indirect_count(commands, arguments, 16, arguments, 12, 3, 16),
            }
        }
    }
}

fn render_pass(objects: &Objects<'_>, attachments: &[Attachment]) -> vk::RenderPass {
    let descriptions: Vec<_> = attachments.iter().map(|one| one.description).collect();
    let reference = |(index, one): (u32, &Attachment)| {
        vk::AttachmentReference2::default().attachment(index).layout(one.layout)
    };
    let references: Vec<_> = (0..).zip(attachments).map(reference).collect();
    let subpass = vk::SubpassDescription2::default().color_attachments(&references[..1]);
    let subpasses =
        [references.get(1).map_or(subpass, |depth| subpass.depth_stencil_attachment(depth))];
    let dependencies = [(vk::SUBPASS_EXTERNAL, 0), (0, vk::SUBPASS_EXTERNAL)].map(|(from, to)| {
        let stages =
            |subpass| if subpass == 0 { Stages::ALL_GRAPHICS } else { Stages::ALL_COMMANDS };
        vk::SubpassDependency2::default()
            .src_subpass(from)
            .dst_subpass(to)
            .src_stage_mask(stages(from))
            .dst_stage_mask(stages(to))
            .src_access_mask(Access::MEMORY_WRITE)
            .dst_access_mask(Access::MEMORY_READ | Access::MEMORY_WRITE)
    });
    let info = vk::RenderPassCreateInfo2::default()
        .attachments(&descriptions)
        .subpasses(&subpasses)
        .dependencies(&dependencies);
    objects.keep(
        unsafe { objects.device.create_render_pass2(&info, None) },
        Device::destroy_render_pass,
    )
}

fn begin(
    objects: &Objects<'_>,
    commands: vk::CommandBuffer,
    render_pass: vk::RenderPass,
    attachments: &[Attachment],
    size: vk::Extent2D,
    has_secondaries: bool,
) {
    let device = objects.device;
    if render_pass == vk::RenderPass::null() {
        let describe = |one: &Attachment| {
            let info = vk::RenderingAttachmentInfo::default()
                .image_view(one.view)
                .image_layout(one.layout);
            info.load_op(one.description.load_op).clear_value(CLEAR)
        };
        let (color, depth) =
            ([describe(&attachments[0])], attachments.get(1).map(describe).unwrap_or_default());
        let flags = if has_secondaries { crate::subject::SECONDARIES } else { Default::default() };
        let info =
            vk::RenderingInfo::default().flags(flags).render_area(size.into()).layer_count(1);
        let info =
            info.color_attachments(&color).depth_attachment(&depth).stencil_attachment(&depth);
        return unsafe { device.cmd_begin_rendering(commands, &info) };
    }
    let views: Vec<_> = attachments.iter().map(|one| one.view).collect();
    let info = vk::FramebufferCreateInfo::default().render_pass(render_pass).attachments(&views);
    let info = info.width(size.width).height(size.height).layers(1);
    let framebuffer = objects
        .keep(unsafe { device.create_framebuffer(&info, None) }, Device::destroy_framebuffer);
    let info = vk::RenderPassBeginInfo::default().render_pass(render_pass).framebuffer(framebuffer);
    let info = info.render_area(size.into()).clear_values(&[CLEAR; 2]);
    let contents = [vk::SubpassContents::INLINE, vk::SubpassContents::SECONDARY_COMMAND_BUFFERS];
    let subpass = vk::SubpassBeginInfo::default().contents(contents[usize::from(has_secondaries)]);
    unsafe { device.cmd_begin_render_pass2(commands, &info, &subpass) };
}
