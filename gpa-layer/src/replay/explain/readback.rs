//! Copying what an image shows to the host, at a smaller size.

use ash::vk::{
    self, Format, FormatFeatureFlags as Feature, ImageAspectFlags as Aspect, ImageLayout as Layout,
};
use image::{GrayImage, RgbaImage};

use super::targets::Surface;
use crate::replay::{
    Gpu, Reason,
    gpu::ANY_ACCESS,
    memory::Location,
    scratch::{Buffer, Scratch},
};

/// Depth cannot be scaled on every GPU, so it is copied whole, up to this many texels.
const MOST_DEPTHS: u64 = 4096 * 4096;

pub(super) enum Pixels {
    Colour(RgbaImage),
    Depth(GrayImage),
}

enum Method {
    /// Through an image of the picture's size; if it is multisampled, after a resolved one.
    Blit {
        scaled: vk::Image,
        resolved: Option<vk::Image>,
        filter: vk::Filter,
    },
    Depth,
}

pub(super) struct Readback {
    source: Surface,
    area: vk::Rect2D,
    size: vk::Extent2D,
    method: Method,
    buffer: Buffer,
}

fn layers(
    aspect_mask: Aspect,
    mip_level: u32,
    base_array_layer: u32,
) -> vk::ImageSubresourceLayers {
    vk::ImageSubresourceLayers { aspect_mask, mip_level, base_array_layer, layer_count: 1 }
}

fn corners(vk::Rect2D { offset, extent }: vk::Rect2D) -> [vk::Offset3D; 2] {
    let end = vk::Offset3D {
        x: offset.x + extent.width as i32,
        y: offset.y + extent.height as i32,
        z: 1,
    };
    [vk::Offset3D { x: offset.x, y: offset.y, z: 0 }, end]
}

fn transition(
    image: vk::Image,
    part: vk::ImageSubresourceLayers,
    [old, new]: [Layout; 2],
) -> vk::ImageMemoryBarrier<'static> {
    let range = vk::ImageSubresourceRange::default()
        .aspect_mask(part.aspect_mask)
        .base_mip_level(part.mip_level)
        .level_count(1);
    vk::ImageMemoryBarrier::default()
        .image(image)
        .subresource_range(range.base_array_layer(part.base_array_layer).layer_count(1))
        .src_access_mask(vk::AccessFlags::MEMORY_WRITE)
        .dst_access_mask(ANY_ACCESS)
        .old_layout(old)
        .new_layout(new)
        .src_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
        .dst_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
}

impl Readback {
    /// `None` if this surface cannot be shown. `side` is the picture's longest.
    pub(super) unsafe fn new(
        source: Surface,
        area: vk::Rect2D,
        side: u32,
        scratch: &mut Scratch<'_>,
    ) -> Result<Option<Self>, Reason> {
        let (shape, whole, extent) = (source.shape, source.size(), area.extent);
        let fits = |offset: i32, length: u32, all| {
            u32::try_from(offset).is_ok_and(|at| length > 0 && at.saturating_add(length) <= all)
        };
        let is_flat = shape.image_type == vk::ImageType::TYPE_2D && source.is_copyable;
        if !(is_flat
            && fits(area.offset.x, extent.width, whole.width)
            && fits(area.offset.y, extent.height, whole.height))
        {
            return Ok(None);
        }
        let longest = u64::from(extent.width.max(extent.height));
        let [width, height] = [extent.width, extent.height]
            .map(|own| (u64::from(own) * longest.min(side.into())).div_ceil(longest) as u32);
        let (size, texels) =
            (vk::Extent2D { width, height }, u64::from(extent.width) * u64::from(extent.height));
        // Names tell the numeric format, for which Vulkan has no query.
        let (name, features) =
            (format!("{:?}", shape.format), scratch.gpu.features(shape.format, shape.tiling));
        let is_multisampled = shape.samples != vk::SampleCountFlags::TYPE_1;
        let (method, bytes) = if source.is_colour()
            && features.contains(Feature::BLIT_SRC)
            && !name.contains("INT")
        {
            let mut image = |format, size: vk::Extent2D, usage| {
                let info = vk::ImageCreateInfo::default()
                    .image_type(vk::ImageType::TYPE_2D)
                    .format(format)
                    .extent(size.into());
                let usage =
                    usage | vk::ImageUsageFlags::TRANSFER_SRC | vk::ImageUsageFlags::TRANSFER_DST;
                scratch.image(
                    &info
                        .mip_levels(1)
                        .array_layers(1)
                        .samples(vk::SampleCountFlags::TYPE_1)
                        .usage(usage),
                )
            };
            let is_linear = name.contains("SRGB") || name.contains("FLOAT");
            let scaled = image(
                if is_linear { Format::R8G8B8A8_SRGB } else { Format::R8G8B8A8_UNORM },
                size,
                Default::default(),
            )?;
            let resolved = is_multisampled
                .then(|| image(shape.format, whole, vk::ImageUsageFlags::COLOR_ATTACHMENT))
                .transpose()?;
            let filter = if features.contains(Feature::SAMPLED_IMAGE_FILTER_LINEAR) {
                vk::Filter::LINEAR
            } else {
                vk::Filter::NEAREST
            };
            (Method::Blit { scaled, resolved, filter }, 4 * u64::from(width) * u64::from(height))
        } else if shape.aspects().contains(&Aspect::DEPTH)
            && !is_multisampled
            && texels <= MOST_DEPTHS
            && Self::can_transition(&source)
        {
            (Method::Depth, 4 * texels)
        } else {
            return Ok(None);
        };
        Ok(Some(Self {
            source,
            area,
            size,
            method,
            buffer: scratch.buffer(bytes, Location::Host, Default::default())?,
        }))
    }

    /// Whether one barrier changes the layout of its depth. A layout of depth alone says nothing of the stencil's.
    fn can_transition(source: &Surface) -> bool {
        source.shape.aspects().len() == 1
            || !matches!(
                source.layout,
                Layout::DEPTH_ATTACHMENT_OPTIMAL | Layout::DEPTH_READ_ONLY_OPTIMAL
            )
    }

    /// It leaves the surface in its layout. No render pass is open.
    pub(super) unsafe fn record(&self, gpu: &Gpu, handle: vk::CommandBuffer) {
        let (Surface { image, shape, level, layer, layout, .. }, device) =
            (self.source, &gpu.device);
        let (read, written, own) = (
            Layout::TRANSFER_SRC_OPTIMAL,
            Layout::TRANSFER_DST_OPTIMAL,
            layers(Aspect::COLOR, 0, 0),
        );
        let part = layers(
            shape.aspects().iter().fold(Aspect::empty(), |all, &one| all | one),
            level,
            layer,
        );
        let barrier =
            |image, part, layouts| gpu.barrier(handle, &[], &[transition(image, part, layouts)]);
        let copy = |image, part, area: vk::Rect2D| {
            let region = vk::BufferImageCopy::default()
                .image_subresource(part)
                .image_offset(corners(area)[0])
                .image_extent(area.extent.into());
            device.cmd_copy_image_to_buffer(handle, image, read, self.buffer.handle, &[region]);
        };
        barrier(image, part, [layout, read]);
        match self.method {
            Method::Depth => copy(image, layers(Aspect::DEPTH, level, layer), self.area),
            Method::Blit { scaled, resolved, filter } => {
                if let Some(resolved) = resolved {
                    barrier(resolved, own, [Layout::UNDEFINED, written]);
                    let region = vk::ImageResolve::default()
                        .src_subresource(part)
                        .dst_subresource(own)
                        .extent(self.source.size().into());
                    device.cmd_resolve_image(handle, image, read, resolved, written, &[region]);
                    barrier(resolved, own, [written, read]);
                }
                let (source, part) = resolved.map_or((image, part), |resolved| (resolved, own));
                let region =
                    vk::ImageBlit::default().src_subresource(part).src_offsets(corners(self.area));
                barrier(scaled, own, [Layout::UNDEFINED, written]);
                device.cmd_blit_image(
                    handle,
                    source,
                    read,
                    scaled,
                    written,
                    &[region.dst_subresource(own).dst_offsets(corners(self.size.into()))],
                    filter,
                );
                barrier(scaled, own, [written, read]);
                copy(scaled, own, self.size.into());
            }
        }
        barrier(image, part, [read, layout]);
    }

    /// Follows the replay.
    pub(super) unsafe fn pixels(&self) -> Option<Pixels> {
        let (words, vk::Extent2D { width, height }) = (&*self.buffer.words(), self.size);
        if let Method::Blit { .. } = self.method {
            return RgbaImage::from_raw(
                width,
                height,
                words.iter().flat_map(|word| word.to_ne_bytes()).collect(),
            )
            .map(Pixels::Colour);
        }
        // Only their order matters, and positive floats sort as their bits do.
        let depth = |x: u32, y: u32| {
            let [x, y] = [(x, width, self.area.extent.width), (y, height, self.area.extent.height)]
                .map(|(at, small, large)| at as usize * large as usize / small as usize);
            let at = y * self.area.extent.width as usize + x;
            match self.source.shape.format {
                Format::D16_UNORM | Format::D16_UNORM_S8_UINT => {
                    words[at / 2] >> (at % 2 * 16) & 0xFFFF
                }
                Format::D32_SFLOAT | Format::D32_SFLOAT_S8_UINT => words[at],
                _ => words[at] & 0xFF_FFFF,
            }
        };
        // Perspective crowds depths together, so each gets the grey of its rank.
        let mut all =
            Vec::from_iter((0..height).flat_map(|y| (0..width).map(move |x| depth(x, y))));
        all.sort_unstable();
        all.dedup();
        let grey = |x, y| {
            [(255 * all.partition_point(|&other| other < depth(x, y)) / (all.len() - 1).max(1))
                as u8]
            .into()
        };
        Some(Pixels::Depth(GrayImage::from_fn(width, height, grey)))
    }
}
