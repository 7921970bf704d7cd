//! Square images, which know the layouts that the commands recorded so far leave them in.

use std::cell::RefCell;

use gpa_vulkan::ash::{
    Device,
    vk::{
        self, AccessFlags as Access, ImageAspectFlags as Aspect, ImageLayout as Layout,
        ImageUsageFlags as Usage, SampleCountFlags as Samples,
    },
};

use super::{Descriptor, Memory, Objects, noise};

pub(crate) const SIZE: u32 = 16;
pub(crate) const COLOR: vk::Format = vk::Format::R8G8B8A8_UNORM;
pub(crate) const DEPTH: vk::Format = vk::Format::D32_SFLOAT_S8_UINT;
pub(crate) const FIRST: Subresource = Subresource { level: 0, layer: 0 };

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Subresource {
    pub(crate) level: u32,
    pub(crate) layer: u32,
}

impl Subresource {
    pub(crate) fn extent(self) -> vk::Extent2D {
        vk::Extent2D { width: SIZE >> self.level, height: SIZE >> self.level }
    }
}

pub(crate) struct Image {
    pub(crate) handle: vk::Image,
    pub(crate) info: vk::ImageCreateInfo<'static>,
    /// In the order of [`Self::subresources`].
    pub(crate) layouts: RefCell<Vec<Layout>>,
}

/// One level and layer, with no more usage than a program would need.
pub(crate) fn image_info(format: vk::Format, usage: Usage) -> vk::ImageCreateInfo<'static> {
    vk::ImageCreateInfo::default()
        .image_type(vk::ImageType::TYPE_2D)
        .format(format)
        .extent(FIRST.extent().into())
        .mip_levels(1)
        .array_layers(1)
        .samples(Samples::TYPE_1)
        .usage(usage | Usage::TRANSFER_SRC | Usage::TRANSFER_DST)
}

impl Image {
    pub(crate) fn subresources(&self) -> Vec<Subresource> {
        let layers =
            |level| (0..self.info.array_layers).map(move |layer| Subresource { level, layer });
        (0..self.info.mip_levels).flat_map(layers).collect()
    }

    fn aspects(&self) -> Aspect {
        if self.info.format == DEPTH { Aspect::DEPTH | Aspect::STENCIL } else { Aspect::COLOR }
    }

    pub(crate) fn range(&self, part: Subresource) -> vk::ImageSubresourceRange {
        let range = vk::ImageSubresourceRange::default().level_count(1).layer_count(1);
        range.aspect_mask(self.aspects()).base_mip_level(part.level).base_array_layer(part.layer)
    }

    pub(crate) fn layers(&self, part: Subresource) -> vk::ImageSubresourceLayers {
        let layers = vk::ImageSubresourceLayers::default().layer_count(1);
        layers.aspect_mask(self.aspects()).mip_level(part.level).base_array_layer(part.layer)
    }

    /// For a copy between the whole of `part` and a buffer.
    pub(crate) fn region(&self, part: Subresource, offset: u64) -> vk::BufferImageCopy {
        let region = vk::BufferImageCopy::default().buffer_offset(offset);
        region.image_subresource(self.layers(part)).image_extent(part.extent().into())
    }

    /// Notes a new layout, and gives the old one.
    pub(crate) fn replace_layout(&self, part: Subresource, new: Layout) -> Layout {
        let index = part.level * self.info.array_layers + part.layer;
        std::mem::replace(&mut self.layouts.borrow_mut()[index as usize], new)
    }

    /// A barrier, which the caller must record.
    pub(crate) fn to(&self, part: Subresource, new: Layout) -> vk::ImageMemoryBarrier<'static> {
        vk::ImageMemoryBarrier::default()
            .src_access_mask(Access::MEMORY_WRITE)
            .dst_access_mask(Access::MEMORY_READ | Access::MEMORY_WRITE)
            .old_layout(self.replace_layout(part, new))
            .new_layout(new)
            .image(self.handle)
            .subresource_range(self.range(part))
    }

    pub(crate) fn all_to(&self, new: Layout) -> Vec<vk::ImageMemoryBarrier<'static>> {
        self.subresources().into_iter().map(|part| self.to(part, new)).collect()
    }
}

impl Objects<'_> {
    pub(crate) fn unbound_image(&self, info: vk::ImageCreateInfo<'static>) -> Image {
        let handle =
            self.keep(unsafe { self.device.create_image(&info, None) }, Device::destroy_image);
        let layouts = vec![info.initial_layout; (info.mip_levels * info.array_layers) as usize];
        Image { handle, info, layouts: layouts.into() }
    }

    pub(crate) fn empty_image(&self, info: vk::ImageCreateInfo<'static>) -> Image {
        let image = self.unbound_image(info);
        let needs = unsafe { self.device.get_image_memory_requirements(image.handle) };
        let memory = self.allocate(needs, Memory::Unmapped);
        unsafe { self.device.bind_image_memory(image.handle, memory, 0) }.unwrap();
        image
    }

    pub(crate) fn image(&self, info: vk::ImageCreateInfo<'static>) -> Image {
        let image = self.empty_image(info);
        self.fill(&image);
        image
    }

    /// Discards the contents, and gives it noise, or the greatest depth.
    pub(crate) fn fill(&self, image: &Image) {
        let (source, layout) = (self.buffer(Memory::Mapped, &noise(7, 1024)), Layout::GENERAL);
        image.layouts.borrow_mut().fill(Layout::UNDEFINED);
        self.run(|commands| {
            self.barrier(commands, &image.all_to(layout));
            for (index, part) in image.subresources().into_iter().enumerate() {
                if image.info.format == COLOR && image.info.samples == Samples::TYPE_1 {
                    let (from, to, region) =
                        (source.handle, image.handle, image.region(part, 64 * index as u64));
                    unsafe {
                        self.device.cmd_copy_buffer_to_image(commands, from, to, layout, &[region])
                    };
                } else {
                    self.clear(commands, image, part, layout, 0);
                }
            }
        });
    }

    /// Clears to a colour, or a depth and stencil value, which follow from `value`, below 64.
    pub(crate) fn clear(
        &self,
        commands: vk::CommandBuffer,
        image: &Image,
        part: Subresource,
        layout: Layout,
        value: u32,
    ) {
        let (device, range, share) = (self.device, [image.range(part)], value as f32 / 255.0);
        let depth = vk::ClearDepthStencilValue { depth: 1.0 - share, stencil: value };
        let color = vk::ClearColorValue { float32: [share; 4] };
        unsafe {
            if image.info.format == DEPTH {
                device.cmd_clear_depth_stencil_image(
                    commands,
                    image.handle,
                    layout,
                    &depth,
                    &range,
                );
            } else {
                device.cmd_clear_color_image(commands, image.handle, layout, &color, &range);
            }
        }
    }

    pub(crate) fn view(&self, image: &Image, part: Subresource, layers: u32) -> vk::ImageView {
        let kinds = [vk::ImageViewType::TYPE_2D, vk::ImageViewType::TYPE_2D_ARRAY];
        let info = vk::ImageViewCreateInfo::default()
            .image(image.handle)
            .view_type(kinds[usize::from(layers > 1)])
            .format(image.info.format)
            .subresource_range(image.range(part).layer_count(layers));
        self.keep(unsafe { self.device.create_image_view(&info, None) }, Device::destroy_image_view)
    }

    pub(crate) fn image_descriptor(
        &self,
        image: &Image,
        part: Subresource,
        layout: Layout,
    ) -> Descriptor {
        let info = vk::DescriptorImageInfo::default().image_view(self.view(image, part, 1));
        Descriptor { image: info.image_layout(layout) }
    }

    /// Every aspect of every subresource.
    pub(crate) fn read_image(&self, image: &Image) -> Vec<u32> {
        let mut regions = Vec::new();
        for part in image.subresources() {
            for aspect in [Aspect::COLOR, Aspect::DEPTH, Aspect::STENCIL] {
                let mut region =
                    image.region(part, u64::from(4 * SIZE * SIZE) * regions.len() as u64);
                region.image_subresource.aspect_mask = aspect;
                regions.extend(image.aspects().contains(aspect).then_some(region));
            }
        }
        let copy = self.buffer(Memory::Mapped, &vec![0; regions.len() * (SIZE * SIZE) as usize]);
        let layout = Layout::TRANSFER_SRC_OPTIMAL;
        self.run(|commands| unsafe {
            self.barrier(commands, &image.all_to(layout));
            self.device.cmd_copy_image_to_buffer(
                commands,
                image.handle,
                layout,
                copy.handle,
                &regions,
            );
        });
        self.read(&copy)
    }
}
