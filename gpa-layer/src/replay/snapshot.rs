//! Copies of what a batch may write, and the commands that make them and put them back.

use std::{collections::BTreeMap, ops::Range};

use ash::vk::{self, ImageAspectFlags as Aspect, ImageLayout as Layout, ImageUsageFlags as Usage};

use super::{
    Gpu, Reason,
    effects::{Effects, Extent},
    gpu::ANY_ACCESS,
    images::Undo,
    memory::Location,
    scratch::Scratch,
};
use crate::state::{
    Objects,
    image::{Shape, Subresource},
    resources::Backing,
};

/// Ranges of the program's buffers, one after the other, each from the start of a word.
#[derive(Default)]
pub(super) struct Packed {
    /// For each buffer, copies from it to their places.
    pub(super) buffers: Vec<(vk::Buffer, Vec<vk::BufferCopy>)>,
    pub(super) size: u64,
}

impl Packed {
    fn add(&mut self, buffer: vk::Buffer, ranges: &[Range<u64>]) {
        let mut ranges = ranges.to_vec();
        ranges.sort_unstable_by_key(|range| range.start);
        ranges.dedup_by(|next, first| {
            (next.start <= first.end).then(|| first.end = first.end.max(next.end)).is_some()
        });
        let copies = ranges.into_iter().map(|Range { start, end }| {
            let copy =
                vk::BufferCopy { src_offset: start, dst_offset: self.size, size: end - start };
            self.size += copy.size.next_multiple_of(4);
            copy
        });
        let copies = copies.collect();
        self.buffers.push((buffer, copies));
    }

    pub(super) unsafe fn copy_to(&self, gpu: &Gpu, handle: vk::CommandBuffer, target: vk::Buffer) {
        self.buffers.iter().for_each(|(buffer, copies)| {
            gpu.device.cmd_copy_buffer(handle, *buffer, target, copies)
        });
    }
}

pub(super) fn reversed(copy: &vk::BufferCopy) -> vk::BufferCopy {
    vk::BufferCopy { src_offset: copy.dst_offset, dst_offset: copy.src_offset, size: copy.size }
}

struct SavedImage {
    handle: vk::Image,
    shape: Shape,
    undo: Vec<Undo>,
    /// The image that holds its contents, with the copies to there.
    backup: Option<(vk::Image, Vec<vk::ImageCopy>)>,
}

pub(super) struct Snapshot {
    /// Each with the buffer that holds its bytes.
    buffers: Vec<(Packed, vk::Buffer)>,
    images: Vec<SavedImage>,
}

/// Whether something other than the device's queues can write a buffer.
pub(super) fn is_shared(objects: &Objects, buffer: vk::Buffer) -> bool {
    let Some(Backing::Memory(memory, _)) = objects.buffer(buffer, |one| one.backing.clone()) else {
        return false;
    };
    objects.memory(memory, |memory| memory.is_mapped || memory.is_external) == Some(true)
}

impl Snapshot {
    /// Allocates the copies. It also returns the ranges that it leaves to [`super::mapped`].
    pub(super) unsafe fn new(
        effects: &Effects<'_>,
        objects: &Objects,
        family: u32,
        scratch: &mut Scratch<'_>,
    ) -> Result<(Self, Packed), Reason> {
        let (mut buffers, mut mapped) = (Vec::new(), Packed::default());
        for (&(buffer, extent), ranges) in &effects.buffers {
            if extent == Extent::AtMost && is_shared(objects, buffer) {
                mapped.add(buffer, ranges);
                continue;
            }
            let mut own = Packed::default();
            own.add(buffer, ranges);
            let backup = scratch.buffer(own.size, Location::Device, Default::default())?;
            buffers.push((own, backup.handle));
        }
        let flags = scratch.gpu.families.get(family as usize).map(|family| family.queue_flags);
        let is_graphics = flags.is_some_and(|flags| flags.contains(vk::QueueFlags::GRAPHICS));
        let images = effects.images.undoing()?.into_iter().map(|(handle, shape, undo)| {
            let backup = back_up(&shape, &undo, is_graphics, scratch)?;
            Ok(SavedImage { handle, shape, undo, backup })
        });
        Ok((Self { buffers, images: images.collect::<Result<_, Reason>>()? }, mapped))
    }

    /// Buffers go first, and are put back first: an image in the same memory is then what counts.
    pub(super) unsafe fn save(&self, gpu: &Gpu, handle: vk::CommandBuffer) {
        let (source, target) = (Layout::TRANSFER_SRC_OPTIMAL, Layout::TRANSFER_DST_OPTIMAL);
        self.buffers.iter().for_each(|(ranges, backup)| ranges.copy_to(gpu, handle, *backup));
        let of_backups = |old, new| {
            self.images.iter().filter_map(move |image| {
                let aspects =
                    image.shape.aspects().iter().fold(Aspect::empty(), |all, &one| all | one);
                let aspects =
                    if aspects.contains(Aspect::PLANE_0) { Aspect::COLOR } else { aspects };
                let all = vk::ImageSubresourceRange::default().aspect_mask(aspects);
                Some(barrier(
                    image.backup.as_ref()?.0,
                    all.level_count(u32::MAX).layer_count(u32::MAX),
                    old,
                    new,
                ))
            })
        };
        let mut before = self.barriers(|one| one.needs_contents.then_some((one.initial, source)));
        before.extend(of_backups(Layout::UNDEFINED, target));
        gpu.barrier(handle, &[], &before);
        for (image, (backup, copies)) in
            self.images.iter().filter_map(|one| Some((one.handle, one.backup.as_ref()?)))
        {
            gpu.device.cmd_copy_image(handle, image, source, *backup, target, copies);
        }
        let mut after = self.barriers(|one| one.needs_contents.then_some((source, one.initial)));
        after.extend(of_backups(target, source));
        gpu.barrier(handle, &[], &after);
    }

    pub(super) unsafe fn restore(&self, gpu: &Gpu, handle: vk::CommandBuffer) {
        let (source, target) = (Layout::TRANSFER_SRC_OPTIMAL, Layout::TRANSFER_DST_OPTIMAL);
        let mut written = None;
        for (ranges, backup) in &self.buffers {
            for (buffer, copies) in &ranges.buffers {
                // A buffer's exact ranges may overlap its others.
                (written.replace(buffer) == Some(buffer)).then(|| gpu.barrier(handle, &[], &[]));
                gpu.device.cmd_copy_buffer(
                    handle,
                    *backup,
                    *buffer,
                    &Vec::from_iter(copies.iter().map(reversed)),
                );
            }
        }
        gpu.barrier(
            handle,
            &[],
            &self.barriers(|one| one.needs_contents.then_some((Layout::UNDEFINED, target))),
        );
        for (image, (backup, copies)) in
            self.images.iter().filter_map(|one| Some((one.handle, one.backup.as_ref()?)))
        {
            let back = copies.iter().map(|one| {
                one.src_subresource(one.dst_subresource).dst_subresource(one.src_subresource)
            });
            gpu.device.cmd_copy_image(
                handle,
                *backup,
                source,
                image,
                target,
                &Vec::from_iter(back),
            );
        }
        gpu.barrier(
            handle,
            &[],
            &self.barriers(|one| {
                Some((if one.needs_contents { target } else { one.last }, one.initial))
            }),
        );
    }

    /// Those that make the `transition` of each subresource.
    fn barriers(
        &self,
        transition: impl Fn(&Undo) -> Option<(Layout, Layout)>,
    ) -> Vec<vk::ImageMemoryBarrier<'static>> {
        let mut barriers = Vec::new();
        for image in &self.images {
            // Without `separateDepthStencilLayouts`, a barrier must name both.
            let mut aspects = BTreeMap::<_, Aspect>::new();
            for (undo, layouts) in image.undo.iter().filter_map(|one| Some((one, transition(one)?)))
            {
                let Subresource { aspect, level, layer } =
                    image.shape.subresource(undo.subresource);
                *aspects.entry((layouts, level, layer)).or_default() |= aspect;
            }
            let all: Vec<_> = aspects
                .into_iter()
                .map(|((layouts, level, layer), aspects)| ((layouts, level, aspects), layer))
                .collect();
            for run in all.chunk_by(|a, b| (a.0, a.1 + 1) == *b) {
                let (((old, new), base_mip_level, aspect_mask), base_array_layer) = run[0];
                let layer_count = run.len() as u32;
                let range = vk::ImageSubresourceRange {
                    aspect_mask,
                    base_mip_level,
                    level_count: 1,
                    base_array_layer,
                    layer_count,
                };
                barriers.push(barrier(image.handle, range, old, new));
            }
        }
        barriers
    }
}

fn barrier(
    image: vk::Image,
    range: vk::ImageSubresourceRange,
    old: Layout,
    new: Layout,
) -> vk::ImageMemoryBarrier<'static> {
    let barrier = vk::ImageMemoryBarrier::default()
        .image(image)
        .subresource_range(range)
        .old_layout(old)
        .new_layout(new);
    let barrier = barrier
        .src_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
        .dst_queue_family_index(vk::QUEUE_FAMILY_IGNORED);
    barrier.src_access_mask(vk::AccessFlags::MEMORY_WRITE).dst_access_mask(ANY_ACCESS)
}

/// An image with just the mip levels and layers from the first to the last that need their contents.
unsafe fn back_up(
    shape: &Shape,
    undo: &[Undo],
    is_graphics: bool,
    scratch: &mut Scratch<'_>,
) -> Result<Option<(vk::Image, Vec<vk::ImageCopy>)>, Reason> {
    let saved: Vec<_> = undo
        .iter()
        .filter(|one| one.needs_contents)
        .map(|one| shape.subresource(one.subresource))
        .collect();
    let span = |number: fn(&Subresource) -> u32| {
        Some(saved.iter().map(number).min()?..saved.iter().map(number).max()? + 1)
    };
    let Some((levels, layers)) = span(|one| one.level).zip(span(|one| one.layer)) else {
        return Ok(None);
    };
    let is_multisampled = shape.samples != vk::SampleCountFlags::TYPE_1;
    if !is_graphics
        && (is_multisampled || saved[0].aspect.intersects(Aspect::DEPTH | Aspect::STENCIL))
    {
        return Err(
            "it changes a depth or multisampled image on a queue that cannot copy one".into()
        );
    }
    // A driver need not offer several samples for other uses.
    let attachment = shape.usage & (Usage::COLOR_ATTACHMENT | Usage::DEPTH_STENCIL_ATTACHMENT);
    let usage = Usage::TRANSFER_SRC
        | Usage::TRANSFER_DST
        | if is_multisampled { attachment } else { Usage::empty() };
    let is_optimal = scratch.gpu.can_copy(shape.format, vk::ImageTiling::OPTIMAL);
    let info = vk::ImageCreateInfo::default()
        .image_type(shape.image_type)
        .format(shape.format)
        .extent(shape.copyable_parts(Aspect::COLOR, levels.start)[0].1)
        .mip_levels(levels.len() as u32)
        .array_layers(layers.len() as u32)
        .samples(shape.samples)
        .tiling(if is_optimal { vk::ImageTiling::OPTIMAL } else { vk::ImageTiling::LINEAR })
        .usage(usage);
    let mut copies = Vec::new();
    for run in saved.chunk_by(|a, b| Subresource { layer: a.layer + 1, ..*a } == *b) {
        let Subresource { aspect, level: mip_level, layer: base_array_layer } = run[0];
        for (aspect_mask, extent) in shape.copyable_parts(aspect, mip_level) {
            let from = vk::ImageSubresourceLayers {
                aspect_mask,
                mip_level,
                base_array_layer,
                layer_count: run.len() as u32,
            };
            let to = from
                .mip_level(mip_level - levels.start)
                .base_array_layer(base_array_layer - layers.start);
            copies.push(
                vk::ImageCopy::default().src_subresource(from).dst_subresource(to).extent(extent),
            );
        }
    }
    Ok(Some((scratch.image(&info)?, copies)))
}
