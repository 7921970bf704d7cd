//! Random transfer commands.

use gpa_vulkan::ash::vk::{self, ImageLayout as Layout};

use super::{super::tools::*, Part, Program};
use crate::subject::bytes;

const SOURCE: Layout = Layout::TRANSFER_SRC_OPTIMAL;
const TARGET: Layout = Layout::TRANSFER_DST_OPTIMAL;

impl Program<'_> {
    pub(super) fn transfer(&self, commands: vk::CommandBuffer) {
        match self.below(8) {
            0..3 => self.write_buffer(commands),
            3..5 => self.copy_between_buffer_and_image(commands),
            5..7 => self.copy_or_blit(commands),
            _ if self.one_in(2) => self.resolve(commands),
            _ if self.one_in(2) => self.clear_depth(commands),
            _ => self.clear(commands, self.part()),
        }
    }

    fn write_buffer(&self, commands: vk::CommandBuffer) {
        let (device, [source, target]) = (self.objects.device, self.ranges());
        let [from, to] = [source, target].map(|range| self.buffers[range.buffer].handle);
        let offset = target.offset + 4 * u64::from(self.below(8));
        let (size, kind) = (
            target.size - 32,
            self.choose(&["fill", "fill to the end", "update", "copy", "copy2"]),
        );
        self.barrier(commands, &[]);
        println!("{kind} {target:?} from byte {offset}, with {source:?}");
        let first = vk::BufferCopy { src_offset: source.offset, dst_offset: offset, size: 16 };
        let second = vk::BufferCopy { dst_offset: offset + 32, size: size - 32, ..first };
        let regions = [first, second].map(|one| {
            vk::BufferCopy2::default()
                .src_offset(one.src_offset)
                .dst_offset(one.dst_offset)
                .size(one.size)
        });
        let info = vk::CopyBufferInfo2::default().src_buffer(from).dst_buffer(to).regions(&regions);
        unsafe {
            match kind {
                "fill" => device.cmd_fill_buffer(commands, to, offset, size, self.below(999)),
                "fill to the end" => device.cmd_fill_buffer(
                    commands,
                    to,
                    offset.max(3072),
                    vk::WHOLE_SIZE,
                    self.below(999),
                ),
                "update" => device.cmd_update_buffer(
                    commands,
                    to,
                    offset,
                    &bytes(&noise(self.below(999), size as usize / 4)),
                ),
                "copy" => device.cmd_copy_buffer(commands, from, to, &[first, second]),
                _ => device.cmd_copy_buffer2(commands, &info),
            }
        }
    }

    fn copy_between_buffer_and_image(&self, commands: vk::CommandBuffer) {
        let (device, [range], part) = (self.objects.device, self.ranges(), self.part());
        let (buffer, image) = (self.buffers[range.buffer].handle, &self.colors[part.image]);
        // Rows of a small level may lie apart in the buffer.
        let region =
            [image.region(part.at, range.offset).buffer_row_length(self.choose(&[0, SIZE]))];
        if self.one_in(2) {
            let layout = self.layout(SOURCE);
            self.barrier(commands, &[self.transition(part, layout)]);
            println!("copy {part:?} to {range:?}");
            unsafe {
                device.cmd_copy_image_to_buffer(commands, image.handle, layout, buffer, &region)
            };
        } else {
            let layout = self.layout(TARGET);
            self.barrier(commands, &[self.transition_to_overwrite(part, layout)]);
            println!("copy {range:?} to {part:?}");
            unsafe {
                device.cmd_copy_buffer_to_image(commands, buffer, image.handle, layout, &region)
            };
        }
    }

    fn copy_or_blit(&self, commands: vk::CommandBuffer) {
        let (device, [source, target]) = (self.objects.device, self.two_parts());
        let [from, to] = [source, target].map(|part| &self.colors[part.image]);
        let (read, written) = (self.layout(SOURCE), self.layout(TARGET));
        let (source_layers, target_layers) = (from.layers(source.at), to.layers(target.at));
        if self.one_in(2) {
            self.barrier(
                commands,
                &[self.transition(source, read), self.transition(target, written)],
            );
            println!("copy a corner of {source:?} to {target:?}");
            let region = vk::ImageCopy::default()
                .src_subresource(source_layers)
                .dst_subresource(target_layers);
            let region = region.extent(vk::Extent2D { width: 3, height: 4 }.into());
            unsafe {
                device.cmd_copy_image(commands, from.handle, read, to.handle, written, &[region])
            };
        } else {
            self.barrier(
                commands,
                &[self.transition(source, read), self.transition_to_overwrite(target, written)],
            );
            println!("blit {source:?} to {target:?}");
            let corners = |part: Part| {
                let size = part.at.extent().width as i32;
                [Default::default(), vk::Offset3D { x: size, y: size, z: 1 }]
            };
            let region = vk::ImageBlit::default()
                .src_subresource(source_layers)
                .dst_subresource(target_layers);
            let region = [region.src_offsets(corners(source)).dst_offsets(corners(target))];
            unsafe {
                device.cmd_blit_image(
                    commands,
                    from.handle,
                    read,
                    to.handle,
                    written,
                    &region,
                    vk::Filter::NEAREST,
                )
            };
        }
    }

    pub(super) fn clear(&self, commands: vk::CommandBuffer, part: Part) {
        let layout = self.layout(TARGET);
        self.barrier(commands, &[self.transition_to_overwrite(part, layout)]);
        println!("clear {part:?}");
        self.objects.clear(commands, &self.colors[part.image], part.at, layout, self.below(64));
    }

    fn clear_depth(&self, commands: vk::CommandBuffer) {
        let layout = self.layout(TARGET);
        self.barrier(commands, &[self.depth.to(FIRST, layout)]);
        println!("clear depth and stencil");
        self.objects.clear(commands, &self.depth, FIRST, layout, self.below(64));
    }

    fn resolve(&self, commands: vk::CommandBuffer) {
        let part = Part { at: Subresource { level: 0, layer: self.below(2) }, ..self.part() };
        let (read, written) = (self.layout(SOURCE), self.layout(TARGET));
        self.barrier(
            commands,
            &[self.multisampled.to(FIRST, read), self.transition_to_overwrite(part, written)],
        );
        println!("resolve into {part:?}");
        self.resolve_into(commands, read, &self.colors[part.image], part.at, written);
    }

    pub(super) fn resolve_into(
        &self,
        commands: vk::CommandBuffer,
        read: Layout,
        image: &Image,
        part: Subresource,
        written: Layout,
    ) {
        let region = vk::ImageResolve::default()
            .src_subresource(self.multisampled.layers(FIRST))
            .dst_subresource(image.layers(part))
            .extent(part.extent().into());
        unsafe {
            self.objects.device.cmd_resolve_image(
                commands,
                self.multisampled.handle,
                read,
                image.handle,
                written,
                &[region],
            )
        };
    }
}
