//! Images that take care to copy.

use gpa_vulkan::ash::vk::{
    self, ImageAspectFlags as Aspect, ImageLayout as Layout, ImageUsageFlags as Usage,
};

use super::tools::*;

/// One submission reads the `parts` of an image, accumulates them, and writes the sum back. Each
/// is an aspect, a level and its extent, and has at most 256 bytes.
fn exchange(
    objects: &Objects<'_>,
    info: vk::ImageCreateInfo<'static>,
    parts: &[(Aspect, u32, [u32; 3])],
) {
    let (device, image) = (objects.device, objects.empty_image(info));
    let (reading, writing) = (Layout::TRANSFER_SRC_OPTIMAL, Layout::TRANSFER_DST_OPTIMAL);
    let [read, sum] = [0, 1].map(|seed| objects.buffer(Memory::Mapped, &noise(seed, 256)));
    let region = |(index, (aspect, level, [width, height, depth])): (u64, (_, _, [u32; 3]))| {
        let mut region = image.region(Subresource { level, layer: 0 }, 256 * index);
        region.image_subresource.aspect_mask = aspect;
        region.image_extent(vk::Extent3D { width, height, depth })
    };
    let (regions, kernel): (Vec<_>, _) =
        ((0..).zip(parts.iter().copied()).map(region).collect(), objects.kernel(Shader::Buffer));
    let write = |commands| unsafe {
        objects.barrier(commands, &image.all_to(writing));
        device.cmd_copy_buffer_to_image(commands, sum.handle, image.handle, writing, &regions);
    };
    let read_back = |commands| unsafe {
        objects.barrier(commands, &image.all_to(reading));
        device.cmd_copy_image_to_buffer(commands, image.handle, reading, read.handle, &regions);
        objects.barrier(commands, &[]);
    };
    objects.run(write);
    objects.run(|commands| {
        read_back(commands);
        objects.compute(commands, &kernel, &[read.whole(), sum.whole()], 16);
        write(commands);
    });
    objects.run(read_back);
    objects.print_digest(&[&read, &sum], &[]);
}

fn sized(format: vk::Format, [width, height, depth]: [u32; 3]) -> vk::ImageCreateInfo<'static> {
    image_info(format, Usage::empty()).extent(vk::Extent3D { width, height, depth })
}

/// A volume, and an image whose levels are not whole blocks.
pub(super) fn shapes(objects: &Objects<'_>) {
    for (kind, format, extents) in [
        (vk::ImageType::TYPE_3D, COLOR, [[5, 3, 4], [2, 1, 2], [1, 1, 1]]),
        (
            vk::ImageType::TYPE_2D,
            vk::Format::BC1_RGBA_UNORM_BLOCK,
            [[10, 6, 1], [5, 3, 1], [2, 1, 1]],
        ),
    ] {
        let levels = [0, 1, 2].map(|level| (Aspect::COLOR, level, extents[level as usize]));
        exchange(objects, sized(format, extents[0]).image_type(kind).mip_levels(3), &levels);
    }
}

/// A video frame, whose second plane is half as wide and high.
pub(super) fn planes(objects: &Objects<'_>) {
    let planes = [(Aspect::PLANE_0, 0, [16, 8, 1]), (Aspect::PLANE_1, 0, [8, 4, 1])];
    exchange(objects, sized(vk::Format::G8_B8R8_2PLANE_420_UNORM, planes[0].2), &planes);
}

/// Two submissions each sample an image, and then resolve into it by dynamic rendering, with a
/// multisampled depth and stencil image whose aspects have layouts of their own.
pub(super) fn aspects(objects: &Objects<'_>) {
    let (device, general, samples) =
        (objects.device, Layout::GENERAL, vk::SampleCountFlags::TYPE_4);
    let [color, depth] =
        [(COLOR, Usage::COLOR_ATTACHMENT), (DEPTH, Usage::DEPTH_STENCIL_ATTACHMENT)]
            .map(|(format, usage)| objects.image(image_info(format, usage).samples(samples)));
    let resolved = objects.image(image_info(COLOR, Usage::COLOR_ATTACHMENT | Usage::SAMPLED));
    let (sample, sum) = (objects.kernel(Shader::Sample), objects.buffer(Memory::Mapped, &[0; 16]));
    let pipeline =
        objects.graphics_pipeline(Graphics { depth: DEPTH, samples, ..Default::default() });
    let colors = [objects
        .attachment(&color)
        .resolve_mode(vk::ResolveModeFlags::AVERAGE)
        .resolve_image_view(objects.view(&resolved, FIRST, 1))
        .resolve_image_layout(general)];
    let drawn = [Layout::DEPTH_ATTACHMENT_OPTIMAL, Layout::STENCIL_ATTACHMENT_OPTIMAL];
    let both = objects.attachment(&depth);
    let [depth_aspect, stencil_aspect] = drawn.map(|layout| both.image_layout(layout));
    let info = vk::RenderingInfo::default().render_area(FIRST.extent().into()).layer_count(1);
    let info = info
        .color_attachments(&colors)
        .depth_attachment(&depth_aspect)
        .stencil_attachment(&stencil_aspect);
    let transition = |commands, aspect_mask, old, new| {
        let mut barrier = depth.to(FIRST, new).old_layout(old);
        barrier.subresource_range.aspect_mask = aspect_mask;
        objects.barrier(commands, &[barrier]);
    };
    let between = Layout::STENCIL_READ_ONLY_OPTIMAL;
    objects.run(|commands| {
        transition(commands, Aspect::DEPTH, general, drawn[0]);
        transition(commands, Aspect::STENCIL, general, between);
    });
    for pixels in [10, 13] {
        objects.run(|commands| unsafe {
            objects.compute(
                commands,
                &sample,
                &[objects.image_descriptor(&resolved, FIRST, general), sum.whole()],
                1,
            );
            transition(commands, Aspect::STENCIL, between, drawn[1]);
            device.cmd_begin_rendering(commands, &info);
            objects.draw(commands, pipeline, 1, pixels);
            device.cmd_end_rendering(commands);
            transition(commands, Aspect::STENCIL, drawn[1], between);
        });
    }
    objects.print_digest(&[&sum], &[&resolved]);
}

fn storage_info() -> vk::ImageCreateInfo<'static> {
    image_info(COLOR, Usage::SAMPLED | Usage::STORAGE)
}

/// A storage image comes from another API in the general layout, which it never leaves.
pub(super) fn imported(objects: &Objects<'_>) {
    let (source, target) = (objects.image(storage_info()), objects.empty_image(storage_info()));
    target.replace_layout(FIRST, Layout::GENERAL);
    objects.run(|commands| {
        objects.transfer(commands, &target, (vk::QUEUE_FAMILY_EXTERNAL, 0));
        objects.clear(commands, &target, FIRST, Layout::GENERAL, 5);
    });
    let both = [&source, &target].map(|one| objects.image_descriptor(one, FIRST, Layout::GENERAL));
    let kernel = objects.kernel(Shader::Image);
    objects.run(|commands| objects.compute(commands, &kernel, &both, 16));
    objects.print_digest(&[], &[&target]);
}

/// A dispatch writes the first of an array of storage images. The second lies in mapped memory.
pub(super) fn listed(objects: &Objects<'_>, is_released: bool) {
    let [source, target] = [(); 2].map(|()| objects.image(storage_info()));
    let shared = objects.unbound_image(storage_info().tiling(vk::ImageTiling::LINEAR));
    let needs = unsafe { objects.device.get_image_memory_requirements(shared.handle) };
    let memory = objects.allocate(needs, Memory::Mapped);
    unsafe { objects.device.bind_image_memory(shared.handle, memory, 0) }.unwrap();
    objects.map(memory, 0, needs.size);
    objects.fill(&shared);
    if is_released {
        objects.run(|commands| objects.transfer(commands, &shared, (0, vk::QUEUE_FAMILY_EXTERNAL)));
    }
    let bindings = [(vk::DescriptorType::SAMPLED_IMAGE, 1), (vk::DescriptorType::STORAGE_IMAGE, 2)];
    let layout = objects.set_layout(vk::ShaderStageFlags::COMPUTE, &bindings, Default::default());
    let kernel = objects.kernel_of(&Shader::Image.code(), layout);
    let all = [&source, &target, &shared]
        .map(|one| objects.image_descriptor(one, FIRST, Layout::GENERAL));
    objects.run(|commands| objects.compute(commands, &kernel, &all, 16));
    objects.print_digest(&[], &[&target]);
}
