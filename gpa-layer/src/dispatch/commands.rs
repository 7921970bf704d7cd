//! Hooks for the commands that do work, each of which gets a sample.

use ash::vk::{self, Buffer, Image, ImageLayout as Layout};

use super::{handles::around, hook::hooks, signatures};
use crate::{
    chain::array,
    measure::{
        Command, Sampler,
        work::{BUILD, DISPATCH, DRAW, MESH_DRAW, TRACE, TRANSFER, Work},
    },
};

type ShaderTable = *const vk::StridedDeviceAddressRegionKHR;
type Builds<'a> = *const vk::AccelerationStructureBuildGeometryInfoKHR<'a>;
type Ranges = *const vk::ImageSubresourceRange;

/// The vertices or indexes of a multi-draw: the second word of each of its structures.
unsafe fn total<T>(infos: *const T, draws: u32, stride: u32) -> u64 {
    let count = |draw| infos.byte_add(draw * stride as usize).cast::<u32>().add(1).read();
    (0..draws as usize).map(count).map(u64::from).sum()
}

/// Forwards a command inside a sample. It takes the work, the arguments that identify a row, and the
/// objects whose names the row shows. Offsets into buffers are left out of the arguments, because
/// ring buffers change them every frame.
macro_rules! sample {
    ($buffer:ident, $next:ident, $work:expr, [$($argument:ident = $value:expr),*], [$($object:expr),*]) => {{
        static COMMAND: Command = Command { name: NAME, arguments: &[$(stringify!($argument)),*] };
        let begin = |sampler: &mut Sampler| {
            let [first, second, ..] = [$($buffer.device.objects.name($object),)* None, None];
            sampler.begin_command(&COMMAND, $work, [$($value as u64),*], [first, second])
        };
        around($buffer, $next, begin, Sampler::end_command)
    }};
}

hooks! {
    static HOOKS: Commands;

    PFN_vkCmdDraw(handle: vk::CommandBuffer, vertices: u32, instances: u32, vertex: u32, instance: u32) = |recording, next| {
        sample!(recording, next, DRAW, [vertexCount = vertices, instanceCount = instances, firstVertex = vertex,
            firstInstance = instance], []);
    };
    PFN_vkCmdDrawIndexed(handle: vk::CommandBuffer, indexes: u32, instances: u32, index: u32, offset: i32, instance: u32) = |recording, next| {
        sample!(recording, next, DRAW, [indexCount = indexes, instanceCount = instances, firstIndex = index,
            vertexOffset = offset, firstInstance = instance], []);
    };
    PFN_vkCmdDrawIndirect | PFN_vkCmdDrawIndexedIndirect(
        handle: vk::CommandBuffer, buffer: Buffer, at: u64, draws: u32, stride: u32,
    ) = |recording, next| sample!(recording, next, DRAW, [drawCount = draws], [buffer]);
    PFN_vkCmdDrawIndirectCount | PFN_vkCmdDrawIndirectCountKHR | PFN_vkCmdDrawIndirectCountAMD |
    PFN_vkCmdDrawIndexedIndirectCount | PFN_vkCmdDrawIndexedIndirectCountKHR | PFN_vkCmdDrawIndexedIndirectCountAMD(
        handle: vk::CommandBuffer, buffer: Buffer, at: u64, counter: Buffer, counter_at: u64, most: u32, stride: u32,
    ) = |recording, next| sample!(recording, next, DRAW, [maxDrawCount = most], [buffer]);
    PFN_vkCmdDrawIndirectByteCountEXT(
        handle: vk::CommandBuffer, instances: u32, first: u32, counter: Buffer, at: u64, skip: u32, stride: u32,
    ) = |recording, next| sample!(recording, next, DRAW, [instanceCount = instances], [counter]);
    PFN_vkCmdDrawMultiEXT(
        handle: vk::CommandBuffer, draws: u32, infos: *const vk::MultiDrawInfoEXT, instances: u32, first: u32, stride: u32,
    ) = |recording, next| {
        sample!(recording, next, DRAW, [drawCount = draws, vertexCount = total(infos, draws, stride),
            instanceCount = instances], []);
    };
    PFN_vkCmdDrawMultiIndexedEXT(
        handle: vk::CommandBuffer, draws: u32, infos: *const vk::MultiDrawIndexedInfoEXT, instances: u32, first: u32,
        stride: u32, offset: *const i32,
    ) = |recording, next| {
        sample!(recording, next, DRAW, [drawCount = draws, indexCount = total(infos, draws, stride),
            instanceCount = instances], []);
    };
    PFN_vkCmdDrawMeshTasksEXT(handle: vk::CommandBuffer, x: u32, y: u32, z: u32) = |recording, next| {
        sample!(recording, next, MESH_DRAW, [groupCountX = x, groupCountY = y, groupCountZ = z], []);
    };
    PFN_vkCmdDrawMeshTasksNV(handle: vk::CommandBuffer, tasks: u32, first: u32)
        = |recording, next| sample!(recording, next, MESH_DRAW, [taskCount = tasks], []);
    PFN_vkCmdDrawMeshTasksIndirectEXT | PFN_vkCmdDrawMeshTasksIndirectNV(
        handle: vk::CommandBuffer, buffer: Buffer, at: u64, draws: u32, stride: u32,
    ) = |recording, next| sample!(recording, next, MESH_DRAW, [drawCount = draws], [buffer]);
    PFN_vkCmdDrawMeshTasksIndirectCountEXT | PFN_vkCmdDrawMeshTasksIndirectCountNV(
        handle: vk::CommandBuffer, buffer: Buffer, at: u64, counter: Buffer, counter_at: u64, most: u32, stride: u32,
    ) = |recording, next| sample!(recording, next, MESH_DRAW, [maxDrawCount = most], [buffer]);
    PFN_vkCmdExecuteGeneratedCommandsEXT(
        handle: vk::CommandBuffer, preprocessed: u32, info: *const signatures::GeneratedCommandsInfoEXT,
    ) = |recording, next| sample!(recording, next, Work::generated((*info).shader_stages), [], []);
    PFN_vkCmdExecuteGeneratedCommandsNV(
        handle: vk::CommandBuffer, preprocessed: u32, info: *const vk::GeneratedCommandsInfoNV<'_>,
    ) = |recording, next| sample!(recording, next, Work::generated_at((*info).pipeline_bind_point), [], []);
    PFN_vkCmdDispatch(handle: vk::CommandBuffer, x: u32, y: u32, z: u32)
        = |recording, next| sample!(recording, next, DISPATCH, [groupCountX = x, groupCountY = y, groupCountZ = z], []);
    PFN_vkCmdDispatchBase | PFN_vkCmdDispatchBaseKHR(
        handle: vk::CommandBuffer, base_x: u32, base_y: u32, base_z: u32, x: u32, y: u32, z: u32,
    ) = |recording, next| sample!(recording, next, DISPATCH, [groupCountX = x, groupCountY = y, groupCountZ = z], []);
    PFN_vkCmdDispatchIndirect(handle: vk::CommandBuffer, buffer: Buffer, at: u64)
        = |recording, next| sample!(recording, next, DISPATCH, [], [buffer]);
    PFN_vkCmdTraceRaysKHR(
        handle: vk::CommandBuffer, rays: ShaderTable, misses: ShaderTable, hits: ShaderTable, calls: ShaderTable, x: u32,
        y: u32, z: u32,
    ) = |recording, next| sample!(recording, next, TRACE, [width = x, height = y, depth = z], []);
    PFN_vkCmdTraceRaysIndirectKHR(
        handle: vk::CommandBuffer, rays: ShaderTable, misses: ShaderTable, hits: ShaderTable, calls: ShaderTable, address: u64,
    ) = |recording, next| sample!(recording, next, TRACE, [], []);
    PFN_vkCmdTraceRaysIndirect2KHR(handle: vk::CommandBuffer, address: u64)
        = |recording, next| sample!(recording, next, TRACE, [], []);
    PFN_vkCmdBuildAccelerationStructuresKHR(
        handle: vk::CommandBuffer, count: u32, infos: Builds<'_>,
        ranges: *const *const vk::AccelerationStructureBuildRangeInfoKHR,
    ) = |recording, next| sample!(recording, next, BUILD, [infoCount = count], []);
    PFN_vkCmdBuildAccelerationStructuresIndirectKHR(
        handle: vk::CommandBuffer, count: u32, infos: Builds<'_>, addresses: *const u64, strides: *const u32,
        most: *const *const u32,
    ) = |recording, next| sample!(recording, next, BUILD, [infoCount = count], []);
    PFN_vkCmdCopyBuffer(handle: vk::CommandBuffer, from: Buffer, to: Buffer, count: u32, regions: *const vk::BufferCopy) = |recording, next| {
        sample!(recording, next, TRANSFER, [regionCount = count, size = array(regions, count).iter().map(|r|
            r.size).sum::<u64>()], [from, to]);
    };
    PFN_vkCmdCopyImage(
        handle: vk::CommandBuffer, from: Image, from_layout: Layout, to: Image, to_layout: Layout, count: u32,
        regions: *const vk::ImageCopy,
    ) = |recording, next| sample!(recording, next, TRANSFER, [regionCount = count], [from, to]);
    PFN_vkCmdResolveImage(
        handle: vk::CommandBuffer, from: Image, from_layout: Layout, to: Image, to_layout: Layout, count: u32,
        regions: *const vk::ImageResolve,
    ) = |recording, next| sample!(recording, next, TRANSFER, [regionCount = count], [from, to]);
    PFN_vkCmdBlitImage(
        handle: vk::CommandBuffer, from: Image, from_layout: Layout, to: Image, to_layout: Layout, count: u32,
        regions: *const vk::ImageBlit, filter: vk::Filter,
    ) = |recording, next| sample!(recording, next, TRANSFER, [regionCount = count], [from, to]);
    PFN_vkCmdCopyBufferToImage(
        handle: vk::CommandBuffer, from: Buffer, to: Image, layout: Layout, count: u32, regions: *const vk::BufferImageCopy,
    ) = |recording, next| sample!(recording, next, TRANSFER, [regionCount = count], [from, to]);
    PFN_vkCmdCopyImageToBuffer(
        handle: vk::CommandBuffer, from: Image, layout: Layout, to: Buffer, count: u32, regions: *const vk::BufferImageCopy,
    ) = |recording, next| sample!(recording, next, TRANSFER, [regionCount = count], [from, to]);
    PFN_vkCmdCopyBuffer2 | PFN_vkCmdCopyBuffer2KHR(handle: vk::CommandBuffer, info: *const vk::CopyBufferInfo2<'_>) = |recording, next| {
        sample!(recording, next, TRANSFER, [regionCount = (*info).region_count, size = array((*info).p_regions,
            (*info).region_count).iter().map(|r| r.size).sum::<u64>()], [(*info).src_buffer, (*info).dst_buffer]);
    };
    PFN_vkCmdCopyImage2 | PFN_vkCmdCopyImage2KHR(handle: vk::CommandBuffer, info: *const vk::CopyImageInfo2<'_>) = |recording, next| {
        sample!(recording, next, TRANSFER, [regionCount = (*info).region_count], [(*info).src_image, (*info).dst_image]);
    };
    PFN_vkCmdBlitImage2 | PFN_vkCmdBlitImage2KHR(handle: vk::CommandBuffer, info: *const vk::BlitImageInfo2<'_>) = |recording, next| {
        sample!(recording, next, TRANSFER, [regionCount = (*info).region_count], [(*info).src_image, (*info).dst_image]);
    };
    PFN_vkCmdResolveImage2 | PFN_vkCmdResolveImage2KHR(handle: vk::CommandBuffer, info: *const vk::ResolveImageInfo2<'_>) = |recording, next| {
        sample!(recording, next, TRANSFER, [regionCount = (*info).region_count], [(*info).src_image, (*info).dst_image]);
    };
    PFN_vkCmdCopyBufferToImage2 | PFN_vkCmdCopyBufferToImage2KHR(
        handle: vk::CommandBuffer, info: *const vk::CopyBufferToImageInfo2<'_>,
    ) = |recording, next| {
        sample!(recording, next, TRANSFER, [regionCount = (*info).region_count], [(*info).src_buffer,
            (*info).dst_image]);
    };
    PFN_vkCmdCopyImageToBuffer2 | PFN_vkCmdCopyImageToBuffer2KHR(
        handle: vk::CommandBuffer, info: *const vk::CopyImageToBufferInfo2<'_>,
    ) = |recording, next| {
        sample!(recording, next, TRANSFER, [regionCount = (*info).region_count], [(*info).src_image,
            (*info).dst_buffer]);
    };
    PFN_vkCmdUpdateBuffer(handle: vk::CommandBuffer, to: Buffer, at: u64, size: u64, data: *const std::ffi::c_void)
        = |recording, next| sample!(recording, next, TRANSFER, [size = size], [to]);
    PFN_vkCmdFillBuffer(handle: vk::CommandBuffer, to: Buffer, at: u64, size: u64, word: u32)
        = |recording, next| sample!(recording, next, TRANSFER, [size = size], [to]);
    PFN_vkCmdClearColorImage(
        handle: vk::CommandBuffer, image: Image, layout: Layout, value: *const vk::ClearColorValue, count: u32, ranges: Ranges,
    ) = |recording, next| sample!(recording, next, TRANSFER, [rangeCount = count], [image]);
    PFN_vkCmdClearDepthStencilImage(
        handle: vk::CommandBuffer, image: Image, layout: Layout, value: *const vk::ClearDepthStencilValue, count: u32,
        ranges: Ranges,
    ) = |recording, next| sample!(recording, next, TRANSFER, [rangeCount = count], [image]);
    PFN_vkCmdClearAttachments(
        handle: vk::CommandBuffer, count: u32, attachments: *const vk::ClearAttachment, rects: u32,
        areas: *const vk::ClearRect,
    ) = |recording, next| sample!(recording, next, TRANSFER, [attachmentCount = count, rectCount = rects], []);
    PFN_vkCmdCopyQueryPoolResults(
        handle: vk::CommandBuffer, pool: vk::QueryPool, first: u32, count: u32, to: Buffer, at: u64, stride: u64,
        flags: vk::QueryResultFlags,
    ) = |recording, next| sample!(recording, next, TRANSFER, [queryCount = count], [to]);
    PFN_vkCmdCopyAccelerationStructureKHR(handle: vk::CommandBuffer, info: *const vk::CopyAccelerationStructureInfoKHR<'_>)
        = |recording, next| sample!(recording, next, TRANSFER, [], []);
    PFN_vkCmdCopyAccelerationStructureToMemoryKHR(
        handle: vk::CommandBuffer, info: *const vk::CopyAccelerationStructureToMemoryInfoKHR<'_>,
    ) = |recording, next| sample!(recording, next, TRANSFER, [], []);
    PFN_vkCmdCopyMemoryToAccelerationStructureKHR(
        handle: vk::CommandBuffer, info: *const vk::CopyMemoryToAccelerationStructureInfoKHR<'_>,
    ) = |recording, next| sample!(recording, next, TRANSFER, [], []);
}
