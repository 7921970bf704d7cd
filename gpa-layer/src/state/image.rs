//! An image, its subresources and their layouts.

use std::ops::Range;

use ash::vk::{self, Format, ImageAspectFlags as Aspect, ImageLayout};

use super::resources::Backing;

/// What an image was created as.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Shape {
    pub(crate) image_type: vk::ImageType,
    pub(crate) format: Format,
    pub(crate) extent: vk::Extent3D,
    pub(crate) levels: u32,
    pub(crate) layers: u32,
    pub(crate) samples: vk::SampleCountFlags,
    pub(crate) tiling: vk::ImageTiling,
    pub(crate) flags: vk::ImageCreateFlags,
    pub(crate) usage: vk::ImageUsageFlags,
    pub(crate) is_concurrent: bool,
}

/// One mip level of one array layer of one aspect.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Subresource {
    pub(crate) aspect: Aspect,
    pub(crate) level: u32,
    pub(crate) layer: u32,
}

/// A multi-planar format's number of planes, and by how many bits those after the first are
/// narrower and lower.
fn planes(format: Format) -> Option<(usize, [u32; 2])> {
    let (two_420, two_422) = ((2, [1, 1]), (2, [1, 0]));
    let five = [(3, [1, 1]), two_420, (3, [1, 0]), two_422, (3, [0, 0])];
    let number = format.as_raw();
    let after = |first: Format| usize::try_from(number - first.as_raw()).ok();
    let firsts = [
        Format::G8_B8_R8_3PLANE_420_UNORM,
        Format::G10X6_B10X6_R10X6_3PLANE_420_UNORM_3PACK16,
        Format::G12X4_B12X4_R12X4_3PLANE_420_UNORM_3PACK16,
        Format::G16_B16_R16_3PLANE_420_UNORM,
    ];
    let two_444 = after(Format::G8_B8R8_2PLANE_444_UNORM).filter(|&index| index < 4);
    let of_five = firsts.into_iter().find_map(|first| five.get(after(first)?).copied());
    of_five.or(two_444.map(|_| (2, [0, 0])))
}

impl Shape {
    pub(crate) fn new(info: &vk::ImageCreateInfo<'_>) -> Self {
        Self {
            image_type: info.image_type,
            format: info.format,
            extent: info.extent,
            levels: info.mip_levels,
            layers: info.array_layers,
            samples: info.samples,
            tiling: info.tiling,
            flags: info.flags,
            usage: info.usage,
            is_concurrent: info.sharing_mode == vk::SharingMode::CONCURRENT,
        }
    }

    /// Those that have layouts of their own. The planes of a multi-planar format count as its colour.
    pub(crate) fn aspects(&self) -> &'static [Aspect] {
        match self.format {
            Format::D16_UNORM | Format::X8_D24_UNORM_PACK32 | Format::D32_SFLOAT => {
                &[Aspect::DEPTH]
            }
            Format::S8_UINT => &[Aspect::STENCIL],
            Format::D16_UNORM_S8_UINT | Format::D24_UNORM_S8_UINT | Format::D32_SFLOAT_S8_UINT => {
                &[Aspect::DEPTH, Aspect::STENCIL]
            }
            _ if self.flags.contains(vk::ImageCreateFlags::DISJOINT) => self.planes(),
            _ => &[Aspect::COLOR],
        }
    }

    fn planes(&self) -> &'static [Aspect] {
        let all = &[Aspect::PLANE_0, Aspect::PLANE_1, Aspect::PLANE_2];
        planes(self.format).map_or(&[Aspect::COLOR], |(count, _)| &all[..count])
    }

    /// What must be copied to copy an aspect at a mip level, each part with its size.
    pub(crate) fn copyable_parts(&self, aspect: Aspect, level: u32) -> Vec<(Aspect, vk::Extent3D)> {
        let parts = if aspect == Aspect::COLOR { self.planes() } else { &[aspect] };
        let part = |&part: &Aspect| {
            let is_chroma = part.intersects(Aspect::PLANE_1 | Aspect::PLANE_2);
            let [x, y] = planes(self.format).filter(|_| is_chroma).map_or([0; 2], |(_, bits)| bits);
            let vk::Extent3D { width, height, depth } = self.extent;
            let [width, height, depth] =
                [width >> x, height >> y, depth].map(|size| (size >> level).max(1));
            (part, vk::Extent3D { width, height, depth })
        };
        parts.iter().map(part).collect()
    }

    /// The most bytes that a texel takes in a buffer. For a compressed format, it is those of a block.
    pub(crate) fn most_bytes_per_texel(&self) -> u64 {
        // The formats of Vulkan 1.0 are numbered in runs, and each of these ends one.
        let runs = [
            (Format::A1R5G5B5_UNORM_PACK16, 2),
            (Format::R8_SRGB, 1),
            (Format::R8G8_SRGB, 2),
            (Format::R16G16_SFLOAT, 4),
            (Format::R32G32_SFLOAT, 8),
            (Format::R32G32B32A32_SFLOAT, 16),
            (Format::R64G64B64A64_SFLOAT, 32),
            (Format::D32_SFLOAT_S8_UINT, 4),
        ];
        runs.into_iter().find(|&(last, _)| self.format <= last).map_or(16, |(_, bytes)| bytes)
    }

    pub(crate) fn subresource_count(&self) -> usize {
        self.aspects().len() * self.levels as usize * self.layers as usize
    }

    pub(crate) fn subresource(&self, index: usize) -> Subresource {
        let (levels, layers) = (self.levels as usize, self.layers as usize);
        let aspect = self.aspects()[index / (levels * layers)];
        Subresource {
            aspect,
            level: (index / layers % levels) as u32,
            layer: (index % layers) as u32,
        }
    }

    /// The numbers of the subresources in a range, in runs.
    pub(crate) fn subresources(
        &self,
        range: vk::ImageSubresourceRange,
    ) -> impl Iterator<Item = Range<usize>> + use<> {
        let part = |first: u32, count: u32, all: u32| {
            first.min(all) as usize..first.saturating_add(count).min(all) as usize
        };
        let levels = part(range.base_mip_level, range.level_count, self.levels);
        // The layers of a view of a 3D image are its slices.
        let layers = match self.image_type {
            vk::ImageType::TYPE_3D => 0..1,
            _ => part(range.base_array_layer, range.layer_count, self.layers),
        };
        let colour = Aspect::COLOR | Aspect::PLANE_0 | Aspect::PLANE_1 | Aspect::PLANE_2;
        let is_named = move |&(_, &aspect): &(usize, &Aspect)| {
            let both = aspect | range.aspect_mask;
            range.aspect_mask.contains(aspect)
                || (both.contains(Aspect::COLOR) && colour.contains(both))
        };
        let (all_levels, all_layers) = (self.levels as usize, self.layers as usize);
        self.aspects().iter().enumerate().filter(is_named).flat_map(move |(aspect, _)| {
            let layers = layers.clone();
            levels.clone().map(move |level| {
                let first = (aspect * all_levels + level) * all_layers;
                first + layers.start..first + layers.end
            })
        })
    }
}

#[derive(Clone)]
pub(crate) struct Image {
    pub(crate) shape: Shape,
    /// Whether it can be copied from and to.
    pub(crate) is_copyable: bool,
    pub(crate) backing: Backing,
    /// Of each subresource, after all work that has been submitted. Empty while all are undefined.
    pub(crate) layouts: Vec<ImageLayout>,
    /// Rises with each image whose contents are discarded, which ends those of images in the same memory.
    pub(crate) discarded_at: u64,
    /// Whether all of it has been released to another API, process or device.
    pub(crate) is_released: bool,
}

impl Image {
    pub(crate) fn new(shape: Shape, is_copyable: bool, backing: Backing) -> Self {
        Self {
            shape,
            is_copyable,
            backing,
            layouts: Vec::new(),
            discarded_at: 0,
            is_released: false,
        }
    }

    /// `new` is given the layout that each subresource has.
    pub(crate) fn set_layout(
        &mut self,
        range: vk::ImageSubresourceRange,
        new: impl Fn(ImageLayout) -> ImageLayout,
    ) {
        self.layouts.resize(self.shape.subresource_count(), ImageLayout::UNDEFINED);
        self.shape
            .subresources(range)
            .flatten()
            .for_each(|at| self.layouts[at] = new(self.layouts[at]));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shape(format: Format) -> Shape {
        let extent = vk::Extent3D { width: 16, height: 8, depth: 1 };
        let info = vk::ImageCreateInfo::default().image_type(vk::ImageType::TYPE_2D);
        Shape::new(&info.format(format).extent(extent).mip_levels(3).array_layers(4))
    }

    #[test]
    fn a_range_names_its_own_subresources() {
        let shape = shape(Format::D32_SFLOAT_S8_UINT);
        let range = vk::ImageSubresourceRange {
            aspect_mask: Aspect::STENCIL,
            base_mip_level: 1,
            level_count: vk::REMAINING_MIP_LEVELS,
            base_array_layer: 2,
            layer_count: 1,
        };
        let all: Vec<_> =
            shape.subresources(range).flatten().map(|n| shape.subresource(n)).collect();
        assert_eq!(
            all,
            [1, 2].map(|level| Subresource { aspect: Aspect::STENCIL, level, layer: 2 })
        );
    }

    #[test]
    fn each_plane_is_copied_at_its_own_size() {
        let sizes = |format| {
            let parts = shape(format).copyable_parts(Aspect::COLOR, 1).into_iter();
            parts.map(|(_, size)| (size.width, size.height)).collect::<Vec<_>>()
        };
        assert_eq!(sizes(Format::R8_UNORM), [(8, 4)]);
        assert_eq!(sizes(Format::G8_B8R8_2PLANE_420_UNORM), [(8, 4), (4, 2)]);
        assert_eq!(
            sizes(Format::G10X6_B10X6_R10X6_3PLANE_422_UNORM_3PACK16),
            [(8, 4), (4, 4), (4, 4)]
        );
        assert_eq!(sizes(Format::G16_B16_R16_3PLANE_444_UNORM), [(8, 4); 3]);
        assert_eq!(sizes(Format::G16_B16R16_2PLANE_444_UNORM), [(8, 4); 2]);
        assert_eq!(sizes(Format::G16B16G16R16_422_UNORM), [(8, 4)]);
    }
}
