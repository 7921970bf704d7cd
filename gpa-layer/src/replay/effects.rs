//! What a batch may change. A command that does work and is not known here cannot be replayed.

use std::{
    collections::{BTreeMap, HashSet},
    ops::Range,
};

use ash::vk::{self, Handle, ImageLayout};

use super::{
    Reason,
    barriers::OneTimeBarriers,
    bindings::{Bindings, ShaderWrites},
    images::ImageUses,
    queries::QueryUses,
    steps::Steps,
};
use crate::{
    call::{Call, Command, Tasks},
    chain::array,
    measure::{Action, follow::Boundary},
    state::{Details, Objects, descriptors::Target, resources::Backing, transitions},
};

/// How well the bytes that a command writes are known.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Extent {
    /// It writes them all, so nothing else may use them meanwhile.
    Exact,
    /// It writes some of them.
    AtMost,
}

pub(super) struct Effects<'a> {
    objects: &'a Objects,
    /// The ranges may overlap.
    pub(super) buffers: BTreeMap<(vk::Buffer, Extent), Vec<Range<u64>>>,
    pub(super) images: ImageUses<'a>,
    pub(super) queries: QueryUses,
    pub(super) one_time: OneTimeBarriers,
    /// Those that it waits for, which the host may be about to set.
    pub(super) host_events: Vec<vk::Event>,
    /// The positions of the draws whose shaders may read `gl_DrawID`.
    pub(super) draw_index_readers: HashSet<usize>,
    /// Device addresses from which a command writes, as far as the buffer goes.
    addresses: Vec<u64>,
    bindings: Bindings,
}

impl<'a> Effects<'a> {
    /// `family` is that of the queue that the steps run on.
    pub(super) unsafe fn of(
        steps: &Steps<'_>,
        objects: &'a Objects,
        family: u32,
    ) -> Result<Self, Reason> {
        let (buffers, queries, one_time, host_events, draw_index_readers, addresses, bindings) =
            Default::default();
        let images = ImageUses::new(objects);
        let mut effects = Self {
            objects,
            buffers,
            images,
            queries,
            one_time,
            host_events,
            draw_index_readers,
            addresses,
            bindings,
        };
        for (position, command) in steps.commands(0) {
            effects.add(position, command, steps, family)?;
        }
        let writes = std::mem::take(&mut effects.bindings.writes);
        effects.add_shader_writes(&writes);
        for (buffer, bytes) in effects.images.find_aliases() {
            effects.write(buffer, bytes.start, bytes.end - bytes.start, Extent::AtMost);
        }
        Ok(effects)
    }

    unsafe fn add(
        &mut self,
        position: usize,
        command: &Command,
        steps: &Steps<'_>,
        family: u32,
    ) -> Result<(), Reason> {
        let (call, objects) = (&command.call, self.objects);
        let action = Action::of(call);
        self.images.has_acted |= action.is_some();
        if let Some(point) = action.and_then(|action| action.bind_point()) {
            self.bindings.run(point, objects);
            if super::split::has_several_draws(call) && self.bindings.reads_draw_index() {
                self.draw_index_readers.insert(position);
            }
            return Ok(());
        }
        let is_query = self.queries.follow(position, call, objects);
        let is_known = self.add_buffer_writes(call)
            || self.add_image_writes(call)
            || self.add_structure_writes(call)?;
        match call.tasks() {
            Tasks::SetsState => self.bindings.follow(call, objects, steps),
            Tasks::Synchronises => self.add_synchronisation(position, call, family),
            Tasks::Acts if is_query || is_known || writes_nothing(call, objects) => {}
            Tasks::Acts => {
                return Err(format!("gpa does not know what its {} writes", command.name.text()));
            }
        }
        Ok(())
    }

    /// `size` may be `VK_WHOLE_SIZE`. A stale descriptor may name any bytes of any buffer.
    fn write(&mut self, buffer: vk::Buffer, offset: u64, size: u64, extent: Extent) {
        let whole = self.objects.buffer(buffer, |one| {
            (one.backing != Backing::None && !one.is_protected).then_some(one.size)
        });
        let bytes = offset..offset.saturating_add(size).min(whole.flatten().unwrap_or(0));
        if !bytes.is_empty() {
            self.buffers.entry((buffer, extent)).or_default().push(bytes);
        }
    }

    /// Each of these says whether it knows the command.
    unsafe fn add_buffer_writes(&mut self, call: &Call) -> bool {
        use Call::*;
        match *call {
            FillBuffer { dstBuffer, dstOffset, size, .. }
            | UpdateBuffer { dstBuffer, dstOffset, dataSize: size, .. } => {
                self.write(dstBuffer, dstOffset, size, Extent::Exact);
            }
            WriteBufferMarkerAMD { dstBuffer, dstOffset, .. }
            | WriteBufferMarker2AMD { dstBuffer, dstOffset, .. }
                if !super::rerecord::is_marker(call, self.objects) =>
            {
                self.write(dstBuffer, dstOffset, 4, Extent::Exact);
            }
            CopyBuffer { dstBuffer, regionCount, pRegions, .. } => {
                for region in pRegions.array::<vk::BufferCopy>(regionCount) {
                    self.write(dstBuffer, region.dst_offset, region.size, Extent::Exact);
                }
            }
            CopyBuffer2 { pCopyBufferInfo: info } => {
                let info = info.get::<vk::CopyBufferInfo2<'_>>();
                for region in array(info.p_regions, info.region_count) {
                    self.write(info.dst_buffer, region.dst_offset, region.size, Extent::Exact);
                }
            }
            CopyImageToBuffer { srcImage, dstBuffer, regionCount, pRegions, .. } => {
                for one in pRegions.array::<vk::BufferImageCopy>(regionCount) {
                    let rows = (one.buffer_row_length, one.buffer_image_height);
                    let size =
                        self.most_bytes(srcImage, one.image_extent, rows, one.image_subresource);
                    self.write(dstBuffer, one.buffer_offset, size, Extent::AtMost);
                }
            }
            CopyImageToBuffer2 { pCopyImageToBufferInfo: info } => {
                let info = info.get::<vk::CopyImageToBufferInfo2<'_>>();
                for one in array(info.p_regions, info.region_count) {
                    let rows = (one.buffer_row_length, one.buffer_image_height);
                    let size = self.most_bytes(
                        info.src_image,
                        one.image_extent,
                        rows,
                        one.image_subresource,
                    );
                    self.write(info.dst_buffer, one.buffer_offset, size, Extent::AtMost);
                }
            }
            CopyQueryPoolResults { queryCount, dstBuffer, dstOffset, stride, .. } => {
                const LARGEST_RESULT: u64 = 256;
                let size = stride
                    .saturating_mul(queryCount.saturating_sub(1).into())
                    .saturating_add(LARGEST_RESULT);
                self.write(dstBuffer, dstOffset, size, Extent::AtMost);
            }
            BindTransformFeedbackBuffersEXT {
                bindingCount: count,
                pBuffers,
                pOffsets,
                pSizes,
                ..
            } => {
                let sizes =
                    pSizes.array::<u64>(count).iter().chain(std::iter::repeat(&vk::WHOLE_SIZE));
                for ((&buffer, &offset), &size) in
                    pBuffers.array(count).iter().zip(pOffsets.array(count)).zip(sizes)
                {
                    self.write(buffer, offset, size, Extent::AtMost);
                }
            }
            EndTransformFeedbackEXT {
                counterBufferCount: count,
                pCounterBuffers,
                pCounterBufferOffsets,
                ..
            } => {
                let offsets =
                    pCounterBufferOffsets.array::<u64>(count).iter().chain(std::iter::repeat(&0));
                for (&buffer, &offset) in pCounterBuffers.array(count).iter().zip(offsets) {
                    self.write(buffer, offset, 4, Extent::Exact);
                }
            }
            BindTransformFeedbackBuffers2EXT { .. }
            | EndTransformFeedback2EXT { .. }
            | CopyMemoryKHR { .. }
            | CopyMemoryIndirectKHR { .. }
            | CopyMemoryIndirectNV { .. }
            | CopyImageToMemoryKHR { .. }
            | UpdateMemoryKHR { .. }
            | FillMemoryKHR { .. } => self.bindings.writes.addresses = true,
            // The commands that it makes may bind any shaders.
            ExecuteGeneratedCommandsEXT { .. } => {
                (self.bindings.writes.addresses, self.bindings.writes.any_storage) = (true, true);
            }
            _ => return false,
        }
        true
    }

    /// How far a copy from an image can reach in its buffer, whose `rows` have this length and number.
    fn most_bytes(
        &self,
        image: vk::Image,
        size: vk::Extent3D,
        rows: (u32, u32),
        part: vk::ImageSubresourceLayers,
    ) -> u64 {
        let bytes = |image: &mut crate::state::image::Image| {
            let slices = size.depth.max(part.layer_count.min(image.shape.layers));
            let texels = [size.width.max(rows.0), size.height.max(rows.1), slices].map(u64::from);
            texels.into_iter().fold(image.shape.most_bytes_per_texel(), u64::saturating_mul)
        };
        self.objects.image(image, bytes).unwrap_or(vk::WHOLE_SIZE)
    }

    unsafe fn add_image_writes(&mut self, call: &Call) -> bool {
        use Call::*;
        macro_rules! regions {
            ($image:expr, $layout:expr, $regions:expr, $part:ident) => {
                $regions
                    .iter()
                    .for_each(|region| self.images.write_layers($image, $layout, region.$part))
            };
            ($info:ident: $type:ident, $part:ident) => {{
                let info = $info.get::<vk::$type<'_>>();
                regions!(
                    info.dst_image,
                    info.dst_image_layout,
                    array(info.p_regions, info.region_count),
                    $part
                )
            }};
        }
        match *call {
            // The regions of a resolve lie as those of a copy do.
            CopyImage { dstImage, dstImageLayout, regionCount, pRegions, .. }
            | ResolveImage { dstImage, dstImageLayout, regionCount, pRegions, .. } => {
                regions!(
                    dstImage,
                    dstImageLayout,
                    pRegions.array::<vk::ImageCopy>(regionCount),
                    dst_subresource
                );
            }
            BlitImage { dstImage, dstImageLayout, regionCount, pRegions, .. } => {
                regions!(
                    dstImage,
                    dstImageLayout,
                    pRegions.array::<vk::ImageBlit>(regionCount),
                    dst_subresource
                );
            }
            CopyBufferToImage { dstImage, dstImageLayout, regionCount, pRegions, .. } => {
                regions!(
                    dstImage,
                    dstImageLayout,
                    pRegions.array::<vk::BufferImageCopy>(regionCount),
                    image_subresource
                );
            }
            CopyImage2 { pCopyImageInfo: info } => regions!(info: CopyImageInfo2, dst_subresource),
            BlitImage2 { pBlitImageInfo: info } => regions!(info: BlitImageInfo2, dst_subresource),
            ResolveImage2 { pResolveImageInfo: info } => {
                regions!(info: ResolveImageInfo2, dst_subresource)
            }
            CopyBufferToImage2 { pCopyBufferToImageInfo: info } => {
                regions!(info: CopyBufferToImageInfo2, image_subresource)
            }
            ClearColorImage { image, imageLayout, rangeCount, pRanges, .. }
            | ClearDepthStencilImage { image, imageLayout, rangeCount, pRanges, .. } => {
                pRanges
                    .array(rangeCount)
                    .iter()
                    .for_each(|&range| self.images.write(image, imageLayout, range));
            }
            BeginRendering { pRenderingInfo } => self.add_attachments(pRenderingInfo.get()),
            _ => return false,
        }
        true
    }

    unsafe fn add_attachments(&mut self, info: &vk::RenderingInfo<'_>) {
        use vk::ImageAspectFlags as Aspect;
        let colours = array(info.p_color_attachments, info.color_attachment_count)
            .iter()
            .map(|one| (one, None));
        let others = [
            (info.p_depth_attachment, Aspect::DEPTH),
            (info.p_stencil_attachment, Aspect::STENCIL),
        ];
        let others =
            others.into_iter().filter_map(|(one, aspect)| Some((one.as_ref()?, Some(aspect))));
        for (one, aspect) in colours.chain(others) {
            let resolved = (!one.resolve_mode.is_empty())
                .then_some((one.resolve_image_view, one.resolve_image_layout));
            let views: [Option<(_, ImageLayout)>; 2] =
                [Some((one.image_view, one.image_layout)), resolved];
            for (view, layout) in views.into_iter().flatten() {
                if let Some((image, range)) = self.objects.view(view) {
                    self.images.write(
                        image,
                        layout,
                        range.aspect_mask(aspect.unwrap_or(range.aspect_mask)),
                    );
                }
            }
        }
    }

    unsafe fn add_structure_writes(&mut self, call: &Call) -> Result<bool, Reason> {
        use Call::*;
        let mut written = Vec::new();
        match *call {
            BuildAccelerationStructuresKHR { infoCount, pInfos, .. }
            | BuildAccelerationStructuresIndirectKHR { infoCount, pInfos, .. } => {
                for build in
                    pInfos.array::<vk::AccelerationStructureBuildGeometryInfoKHR<'_>>(infoCount)
                {
                    written.push(build.dst_acceleration_structure);
                    self.addresses.push(build.scratch_data.device_address);
                }
            }
            CopyAccelerationStructureKHR { pInfo } => {
                written.push(pInfo.get::<vk::CopyAccelerationStructureInfoKHR<'_>>().dst)
            }
            CopyMemoryToAccelerationStructureKHR { pInfo } => {
                written.push(pInfo.get::<vk::CopyMemoryToAccelerationStructureInfoKHR<'_>>().dst);
            }
            CopyAccelerationStructureToMemoryKHR { pInfo } => {
                self.addresses.push(
                    pInfo
                        .get::<vk::CopyAccelerationStructureToMemoryInfoKHR<'_>>()
                        .dst
                        .device_address,
                );
            }
            _ => return Ok(false),
        }
        for structure in written {
            let part = self.objects.buffer_part(structure);
            let (buffer, offset, size) =
                part.ok_or("it writes an acceleration structure whose buffer is not known")?;
            self.write(buffer, offset, size, Extent::Exact);
        }
        Ok(true)
    }

    unsafe fn add_synchronisation(&mut self, position: usize, call: &Call, family: u32) {
        let (objects, is_render_pass) = (self.objects, Boundary::of(call).is_some());
        let is_barrier =
            matches!(call, Call::PipelineBarrier { .. } | Call::PipelineBarrier2 { .. });
        let mut index = 0;
        transitions::of(call, objects, |transition| {
            let is_first_use = is_barrier && self.images.is_unused(&transition);
            let is_one_time = is_first_use
                && self.one_time.add_image((position, index), transition, family, objects);
            self.images.transition(transition, is_one_time, is_render_pass);
            index += 1;
        });
        self.one_time.add_buffers(position, call, family, objects);
        match *call {
            Call::WaitEvents { eventCount, pEvents, srcStageMask, .. }
                if srcStageMask.contains(vk::PipelineStageFlags::HOST) =>
            {
                self.host_events.extend(pEvents.array::<vk::Event>(eventCount));
            }
            Call::WaitEvents2 { eventCount, pEvents, .. } => {
                let all = pEvents
                    .array::<vk::Event>(eventCount)
                    .iter()
                    .zip(transitions::dependencies(call));
                self.host_events.extend(
                    all.filter(|(_, one)| super::barriers::waits_for_host(one))
                        .map(|(event, _)| event),
                );
            }
            _ => {}
        }
    }

    fn add_shader_writes(&mut self, writes: &ShaderWrites) {
        let objects = self.objects;
        // Those that are surely meant go first.
        let in_arrays = writes.in_arrays.iter().map(|target| (target, true));
        for (&target, is_in_array) in
            writes.targets.iter().map(|target| (target, false)).chain(in_arrays)
        {
            let bytes = match target {
                Target::Buffer { buffer, offset, size } => Some((buffer, offset, size)),
                Target::Texture(_) => None,
                Target::TexelBuffer(view) => objects.buffer_part(view),
                Target::Image(view) => {
                    objects.view(view).inspect(|&(image, range)| {
                        self.images.may_store(image, Some(range), is_in_array)
                    });
                    None
                }
            };
            bytes.inspect(|&(buffer, offset, size)| {
                self.write(buffer, offset, size, Extent::AtMost)
            });
        }
        if writes.any_storage {
            let images = objects
                .find_all(|handle, details| matches!(details, Details::Image(_)).then_some(handle));
            images
                .into_iter()
                .for_each(|image| self.images.may_store(vk::Image::from_raw(image), None, true));
        }
        if !(writes.any_storage || writes.addresses || !self.addresses.is_empty()) {
            return;
        }
        self.addresses.sort_unstable();
        let storage =
            vk::BufferUsageFlags::STORAGE_BUFFER | vk::BufferUsageFlags::STORAGE_TEXEL_BUFFER;
        let first_bytes = objects.find_all(|handle, details| {
            let Details::Buffer(buffer) = details else { return None };
            let is_whole = (writes.any_storage && buffer.usage.intersects(storage))
                || (writes.addresses && buffer.address.is_some());
            let from_address = |start| {
                Some(
                    self.addresses.get(self.addresses.partition_point(|&one| one < start))? - start,
                )
            };
            Some((
                vk::Buffer::from_raw(handle),
                if is_whole { 0 } else { from_address(buffer.address?)? },
            ))
        });
        first_bytes
            .into_iter()
            .for_each(|(buffer, first)| self.write(buffer, first, vk::WHOLE_SIZE, Extent::AtMost));
    }
}

/// Whether a command changes no more than its render pass does, or is left out of replays.
unsafe fn writes_nothing(call: &Call, objects: &Objects) -> bool {
    use Call::*;
    Boundary::of(call).is_some()
        || super::rerecord::is_marker(call, objects)
        || matches!(
            call,
            ClearAttachments { .. }
                | BeginConditionalRenderingEXT { .. }
                | BeginConditionalRendering2EXT { .. }
                | EndConditionalRenderingEXT {}
        )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::state::resources::{Buffer, Memory};

    #[test]
    fn a_marker_is_a_write_unless_the_host_can_see_it() {
        for is_mapped in [false, true] {
            let (objects, memory, buffer) =
                (Objects::default(), Handle::from_raw(1), Handle::from_raw(2));
            let (type_index, is_external, bound, usage, is_concurrent, is_protected, address) =
                Default::default();
            let (size, backing) = (16, Backing::Memory(memory, 0..16));
            objects.insert(
                memory,
                Details::Memory(Memory { size, type_index, is_mapped, is_external, bound }),
            );
            objects.insert(
                buffer,
                Details::Buffer(Buffer {
                    size,
                    usage,
                    is_concurrent,
                    is_protected,
                    backing,
                    address,
                }),
            );
            let marker = Call::WriteBufferMarker2AMD {
                stage: 0,
                dstBuffer: buffer,
                dstOffset: 8,
                marker: 1,
            };
            // SAFETY: there are no pointers.
            unsafe {
                let mut effects = Effects::of(&Steps::default(), &objects, 0).unwrap();
                assert_eq!(effects.add_buffer_writes(&marker), !is_mapped);
                assert_eq!(writes_nothing(&marker, &objects), is_mapped);
                let written = effects.buffers.into_values().flatten().next();
                assert_eq!(written, (!is_mapped).then_some(8..12));
            }
        }
    }
}
