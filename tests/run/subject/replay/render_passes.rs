//! Each way to structure a render pass.

use gpa_vulkan::ash::{
    Device,
    vk::{
        self, AccessFlags as Access, CommandBufferUsageFlags, ImageLayout as Layout,
        ImageUsageFlags as Usage, PipelineStageFlags as Stages, RenderingFlags,
        SampleCountFlags as Samples,
    },
};

use super::tools::*;

/// The first subpass blends onto attachment 0. The second adds that to the multisampled attachment 1,
/// which is resolved into 2.
fn two_subpasses(objects: &Objects<'_>) -> vk::RenderPass {
    let (drawing, reading) = (Layout::COLOR_ATTACHMENT_OPTIMAL, Layout::SHADER_READ_ONLY_OPTIMAL);
    let loaded = vk::AttachmentDescription::default().format(COLOR).samples(Samples::TYPE_1);
    let attachments = [
        loaded.initial_layout(Layout::GENERAL).final_layout(reading),
        loaded.samples(Samples::TYPE_4).initial_layout(drawing).final_layout(drawing),
        loaded.load_op(vk::AttachmentLoadOp::DONT_CARE).final_layout(reading),
    ];
    let [first, input, second, resolved] = [(0, drawing), (0, reading), (1, drawing), (2, drawing)]
        .map(|(attachment, layout)| [vk::AttachmentReference { attachment, layout }]);
    let subpass = vk::SubpassDescription::default();
    let subpasses = [
        subpass.color_attachments(&first),
        subpass.input_attachments(&input).color_attachments(&second).resolve_attachments(&resolved),
    ];
    let outside = vk::SUBPASS_EXTERNAL;
    let dependencies = [(outside, 0), (outside, 1), (0, 1), (1, outside)].map(|(from, to)| {
        vk::SubpassDependency::default()
            .src_subpass(from)
            .dst_subpass(to)
            .src_stage_mask(Stages::ALL_GRAPHICS)
            .dst_stage_mask(Stages::ALL_GRAPHICS)
            .src_access_mask(Access::MEMORY_WRITE)
            .dst_access_mask(Access::MEMORY_READ | Access::MEMORY_WRITE)
    });
    let info = vk::RenderPassCreateInfo::default()
        .attachments(&attachments)
        .subpasses(&subpasses)
        .dependencies(&dependencies);
    objects.keep(
        unsafe { objects.device.create_render_pass(&info, None) },
        Device::destroy_render_pass,
    )
}

/// Once with a framebuffer that has the images, and once with an imageless one. Each submission first
/// samples what the render pass will resolve into. The multisampled image allows no transfers.
pub(super) fn subpasses(objects: &Objects<'_>) {
    let (device, render_pass, reading) =
        (objects.device, two_subpasses(objects), Layout::SHADER_READ_ONLY_OPTIMAL);
    let info = |usage| image_info(COLOR, Usage::COLOR_ATTACHMENT | usage);
    let [first, resolved] =
        [Usage::INPUT_ATTACHMENT, Usage::SAMPLED].map(|usage| objects.image(info(usage)));
    let multisampled = objects
        .empty_image(info(Usage::empty()).usage(Usage::COLOR_ATTACHMENT).samples(Samples::TYPE_4));
    objects.run(|commands| unsafe {
        objects.barrier(
            commands,
            &[multisampled.to(FIRST, Layout::GENERAL), resolved.to(FIRST, reading)],
        );
        let cleared = [objects.attachment(&multisampled).load_op(vk::AttachmentLoadOp::CLEAR)];
        let info = vk::RenderingInfo::default().render_area(FIRST.extent().into()).layer_count(1);
        device.cmd_begin_rendering(commands, &info.color_attachments(&cleared));
        device.cmd_end_rendering(commands);
        objects.barrier(commands, &[multisampled.to(FIRST, Layout::COLOR_ATTACHMENT_OPTIMAL)]);
    });
    let images = [&first, &multisampled, &resolved];
    let views = images.map(|image| objects.view(image, FIRST, 1));
    let described = images.map(|image| {
        let info = vk::FramebufferAttachmentImageInfo::default().usage(image.info.usage);
        info.width(SIZE).height(SIZE).layer_count(1).view_formats(&[COLOR])
    });
    let set_layout = objects.set_layout(
        vk::ShaderStageFlags::FRAGMENT,
        &[(vk::DescriptorType::INPUT_ATTACHMENT, 1)],
        Default::default(),
    );
    let input = Descriptor {
        image: vk::DescriptorImageInfo::default().image_view(views[0]).image_layout(reading),
    };
    let (set, layout) = (
        objects.set(&set_layout, &[input], Update::Writes),
        objects.pipeline_layout(&[&set_layout]),
    );
    let (plain, code) = (
        Graphics { render_pass, layout: Some(layout), ..Default::default() },
        assembled::copy_input_attachment(),
    );
    let [blending, copying] =
        [plain, Graphics { fragment: Some(&code), subpass: 1, samples: Samples::TYPE_4, ..plain }]
            .map(|graphics| objects.graphics_pipeline(graphics));
    let (sample, sum) = (objects.kernel(Shader::Sample), objects.buffer(Memory::Mapped, &[0; 16]));
    for is_imageless in [false, true] {
        let mut described =
            vk::FramebufferAttachmentsCreateInfo::default().attachment_image_infos(&described);
        let mut given = vk::RenderPassAttachmentBeginInfo::default().attachments(&views);
        let mut info = vk::FramebufferCreateInfo::default()
            .render_pass(render_pass)
            .attachments(&views)
            .width(SIZE)
            .height(SIZE)
            .layers(1);
        let mut begin = vk::RenderPassBeginInfo::default()
            .render_pass(render_pass)
            .render_area(FIRST.extent().into());
        if is_imageless {
            info.p_attachments = std::ptr::null();
            info = info.flags(vk::FramebufferCreateFlags::IMAGELESS).push_next(&mut described);
            begin = begin.push_next(&mut given);
        }
        begin.framebuffer = objects
            .keep(unsafe { device.create_framebuffer(&info, None) }, Device::destroy_framebuffer);
        objects.run(|commands| unsafe {
            objects.compute(
                commands,
                &sample,
                &[objects.image_descriptor(&resolved, FIRST, reading), sum.whole()],
                1,
            );
            if is_imageless {
                objects.barrier(commands, &[first.to(FIRST, Layout::GENERAL)]);
            }
            device.cmd_begin_render_pass(commands, &begin, vk::SubpassContents::INLINE);
            device.cmd_bind_descriptor_sets(
                commands,
                vk::PipelineBindPoint::GRAPHICS,
                layout,
                0,
                &[set],
                &[],
            );
            (1..=2).for_each(|triangles| objects.draw(commands, blending, triangles, 10));
            device.cmd_next_subpass(commands, vk::SubpassContents::INLINE);
            [3, 2].into_iter().for_each(|pixels| objects.draw(commands, copying, 1, pixels));
            device.cmd_end_render_pass(commands);
            first.replace_layout(FIRST, reading);
        });
    }
    objects.print_digest(&[&sum], &[&first, &resolved]);
}

/// Multiview rendering of two layers, with two draws in each of three command buffers.
pub(super) fn suspended_multiview(objects: &Objects<'_>) {
    let target = objects.image(image_info(COLOR, Usage::COLOR_ATTACHMENT).array_layers(2));
    let pipeline = objects.graphics_pipeline(Graphics { view_mask: 0b11, ..Default::default() });
    let color = [objects.attachment(&target)];
    let info = vk::RenderingInfo::default()
        .render_area(FIRST.extent().into())
        .view_mask(0b11)
        .color_attachments(&color);
    let (suspends, resumes) = (RenderingFlags::SUSPENDING, RenderingFlags::RESUMING);
    let parts = [(suspends, 1), (suspends | resumes, 2), (resumes, 3)].map(|(flags, triangles)| {
        let commands = objects.rig.commands_with(0, Default::default());
        unsafe { objects.device.cmd_begin_rendering(commands.handle, &info.flags(flags)) };
        [10, 1]
            .into_iter()
            .for_each(|pixels| objects.draw(commands.handle, pipeline, triangles, pixels));
        commands.end_rendering();
        commands.end()
    });
    (0..2).for_each(|_| objects.submit(&parts));
    objects.print_digest(&[], &[&target]);
    objects.rig.instance.ignore_queries_of_later_views();
}

/// One secondary runs twice in a render pass, and another twice outside it, each perhaps from within
/// a further secondary.
pub(super) fn secondaries(objects: &Objects<'_>, is_nested: bool) {
    let (device, target, graphics) = (objects.device, objects.color_target(), Graphics::default());
    let (pipeline, kernel) = (objects.graphics_pipeline(graphics), objects.kernel(Shader::Buffer));
    let [source, sum] = [0, 1].map(|seed| objects.buffer(Memory::Unmapped, &noise(seed, 64)));
    let secondary = |render_pass, record: &dyn Fn(vk::CommandBuffer)| {
        let commands = objects.secondary(CommandBufferUsageFlags::SIMULTANEOUS_USE, render_pass);
        record(commands);
        unsafe { device.end_command_buffer(commands) }.unwrap();
        commands
    };
    let twice = |render_pass, record: &dyn Fn(vk::CommandBuffer)| {
        let inner = vec![secondary(render_pass, record); 2];
        let execute = |outer| unsafe { device.cmd_execute_commands(outer, &inner) };
        if is_nested { vec![secondary(render_pass, &execute)] } else { inner }
    };
    let draws = twice(Some(&graphics), &|commands| objects.draw(commands, pipeline, 2, 10));
    let dispatches = twice(None, &|commands| {
        objects.compute(commands, &kernel, &[source.whole(), sum.whole()], 1)
    });
    let info = vk::RenderingInfo::default().flags(crate::subject::SECONDARIES);
    objects.run(|commands| unsafe {
        objects.render_with(info, commands, &target, None, || {
            device.cmd_execute_commands(commands, &draws)
        });
        device.cmd_execute_commands(commands, &dispatches);
    });
    objects.print_digest(&[&sum], &[&target]);
}

/// The first of two submissions has a structure from an extension that does not exist yet.
pub(super) fn unknown_structure(objects: &Objects<'_>) {
    let (target, pipeline) =
        (objects.color_target(), objects.graphics_pipeline(Graphics::default()));
    let unknown = vk::BaseInStructure {
        s_type: vk::StructureType::from_raw(1_009_999_000),
        ..Default::default()
    };
    for (triangles, p_next) in [(1, (&raw const unknown).cast()), (2, std::ptr::null())] {
        let info = vk::RenderingInfo { p_next, ..Default::default() };
        objects.run(|commands| {
            objects.render_with(info, commands, &target, None, || {
                objects.draw(commands, pipeline, triangles, 10)
            })
        });
    }
    objects.print_digest(&[], &[&target]);
}

/// A render pass clears the first layer of a view of two, and then a draw blends onto the second.
pub(super) fn first_layer_only(objects: &Objects<'_>) {
    let (device, general) = (objects.device, Layout::GENERAL);
    let target = objects.image(image_info(COLOR, Usage::COLOR_ATTACHMENT).array_layers(2));
    let cleared = vk::AttachmentDescription::default().format(COLOR).samples(Samples::TYPE_1);
    let cleared = [cleared.load_op(vk::AttachmentLoadOp::CLEAR).final_layout(general)];
    let color = [vk::AttachmentReference { attachment: 0, layout: general }];
    let subpass = [vk::SubpassDescription::default().color_attachments(&color)];
    let info = vk::RenderPassCreateInfo::default().attachments(&cleared).subpasses(&subpass);
    let created = unsafe { device.create_render_pass(&info, None) };
    let render_pass = objects.keep(created, Device::destroy_render_pass);
    let both = [objects.view(&target, FIRST, 2)];
    let info = vk::FramebufferCreateInfo::default().render_pass(render_pass).attachments(&both);
    let created =
        unsafe { device.create_framebuffer(&info.width(SIZE).height(SIZE).layers(1), None) };
    let (area, black) = (FIRST.extent().into(), [Default::default()]);
    let begin = vk::RenderPassBeginInfo::default()
        .render_pass(render_pass)
        .framebuffer(objects.keep(created, Device::destroy_framebuffer))
        .render_area(area)
        .clear_values(&black);
    let second = objects.view(&target, Subresource { level: 0, layer: 1 }, 1);
    let second = [objects.attachment(&target).image_view(second)];
    let rendering = vk::RenderingInfo::default().render_area(area).layer_count(1);
    let pipeline = objects.graphics_pipeline(Graphics::default());
    objects.run(|commands| unsafe {
        device.cmd_begin_render_pass(commands, &begin, vk::SubpassContents::INLINE);
        device.cmd_end_render_pass(commands);
        objects.barrier(commands, &[]);
        device.cmd_begin_rendering(commands, &rendering.color_attachments(&second));
        objects.draw(commands, pipeline, 1, 10);
        device.cmd_end_rendering(commands);
    });
    objects.print_digest(&[], &[&target]);
}
