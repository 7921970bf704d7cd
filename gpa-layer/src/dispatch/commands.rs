//! Hooks for the commands that do work, each of which gets a sample.

use ash::vk::{self, Buffer, Image, ImageLayout as Layout};

use super::{hook::hooks, signatures, structure::around};
use crate::{
    chain::array,
    measure::{
        Command, Sampler,
        work::{BUILD, DISPATCH, DRAW, MESH_DRAW, TRACE, TRANSFER, Work},
    },
};

type Commands = vk::CommandBuffer;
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

    PFN_vkCmdDraw(handle: Commands, vertices: u32, instances: u32, vertex: u32, instance: u32) = |commands, next| {
        sample!(commands, next, DRAW, [vertexCount = vertices, instanceCount = instances, firstVertex = vertex,
            firstInstance = instance], []);
    };
    PFN_vkCmdDrawIndexed(handle: Commands, indexes: u32, instances: u32, index: u32, offset: i32, instance: u32) = |commands, next| {
        sample!(commands, next, DRAW, [indexCount = indexes, instanceCount = instances, firstIndex = index,
            vertexOffset = offset, firstInstance = instance], []);
    };
    PFN_vkCmdDrawIndirect | PFN_vkCmdDrawIndexedIndirect(
        handle: Commands, buffer: Buffer, at: u64, draws: u32, stride: u32,
    ) = |commands, next| sample!(commands, next, DRAW, [drawCount = draws], [buffer]);
    PFN_vkCmdDrawIndirectCount | PFN_vkCmdDrawIndirectCountKHR | PFN_vkCmdDrawIndirectCountAMD |
    PFN_vkCmdDrawIndexedIndirectCount | PFN_vkCmdDrawIndexedIndirectCountKHR | PFN_vkCmdDrawIndexedIndirectCountAMD(
        handle: Commands, buffer: Buffer, at: u64, counter: Buffer, counter_at: u64, most: u32, stride: u32,
    ) = |commands, next| sample!(commands, next, DRAW, [maxDrawCount = most], [buffer]);
    PFN_vkCmdDrawIndirectByteCountEXT(
        handle: Commands, instances: u32, first: u32, counter: Buffer, at: u64, skip: u32, stride: u32,
    ) = |commands, next| sample!(commands, next, DRAW, [instanceCount = instances], [counter]);
    PFN_vkCmdDrawMultiEXT(
        handle: Commands, draws: u32, infos: *const vk::MultiDrawInfoEXT, instances: u32, first: u32, stride: u32,
    ) = |commands, next| {
        sample!(commands, next, DRAW, [drawCount = draws, vertexCount = total(infos, draws, stride),
            instanceCount = instances], []);
    };
    PFN_vkCmdDrawMultiIndexedEXT(
        handle: Commands, draws: u32, infos: *const vk::MultiDrawIndexedInfoEXT, instances: u32, first: u32,
        stride: u32, offset: *const i32,
    ) = |commands, next| {
        sample!(commands, next, DRAW, [drawCount = draws, indexCount = total(infos, draws, stride),
            instanceCount = instances], []);
    };
    PFN_vkCmdDrawMeshTasksEXT(handle: Commands, x: u32, y: u32, z: u32) = |commands, next| {
        sample!(commands, next, MESH_DRAW, [groupCountX = x, groupCountY = y, groupCountZ = z], []);
    };
    PFN_vkCmdDrawMeshTasksNV(handle: Commands, tasks: u32, first: u32)
        = |commands, next| sample!(commands, next, MESH_DRAW, [taskCount = tasks], []);
    PFN_vkCmdDrawMeshTasksIndirectEXT | PFN_vkCmdDrawMeshTasksIndirectNV(
        handle: Commands, buffer: Buffer, at: u64, draws: u32, stride: u32,
    ) = |commands, next| sample!(commands, next, MESH_DRAW, [drawCount = draws], [buffer]);
    PFN_vkCmdDrawMeshTasksIndirectCountEXT | PFN_vkCmdDrawMeshTasksIndirectCountNV(
        handle: Commands, buffer: Buffer, at: u64, counter: Buffer, counter_at: u64, most: u32, stride: u32,
    ) = |commands, next| sample!(commands, next, MESH_DRAW, [maxDrawCount = most], [buffer]);
    PFN_vkCmdExecuteGeneratedCommandsEXT(
        handle: Commands, preprocessed: u32, info: *const signatures::GeneratedCommandsInfoEXT,
    ) = |commands, next| sample!(commands, next, Work::generated((*info).shader_stages), [], []);
    PFN_vkCmdExecuteGeneratedCommandsNV(
        handle: Commands, preprocessed: u32, info: *const vk::GeneratedCommandsInfoNV<'_>,
    ) = |commands, next| sample!(commands, next, Work::generated_at((*info).pipeline_bind_point), [], []);
    PFN_vkCmdDispatch(handle: Commands, x: u32, y: u32, z: u32)
        = |commands, next| sample!(commands, next, DISPATCH, [groupCountX = x, groupCountY = y, groupCountZ = z], []);
    PFN_vkCmdDispatchBase | PFN_vkCmdDispatchBaseKHR(
        handle: Commands, base_x: u32, base_y: u32, base_z: u32, x: u32, y: u32, z: u32,
    ) = |commands, next| sample!(commands, next, DISPATCH, [groupCountX = x, groupCountY = y, groupCountZ = z], []);
    PFN_vkCmdDispatchIndirect(handle: Commands, buffer: Buffer, at: u64)
        = |commands, next| sample!(commands, next, DISPATCH, [], [buffer]);
    PFN_vkCmdTraceRaysKHR(
        handle: Commands, rays: ShaderTable, misses: ShaderTable, hits: ShaderTable, calls: ShaderTable, x: u32,
        y: u32, z: u32,
    ) = |commands, next| sample!(commands, next, TRACE, [width = x, height = y, depth = z], []);
    PFN_vkCmdTraceRaysIndirectKHR(
        handle: Commands, rays: ShaderTable, misses: ShaderTable, hits: ShaderTable, calls: ShaderTable, address: u64,
    ) = |commands, next| sample!(commands, next, TRACE, [], []);
    PFN_vkCmdTraceRaysIndirect2KHR(handle: Commands, address: u64)
        = |commands, next| sample!(commands, next, TRACE, [], []);
    PFN_vkCmdBuildAccelerationStructuresKHR(
        handle: Commands, count: u32, infos: Builds<'_>,
        ranges: *const *const vk::AccelerationStructureBuildRangeInfoKHR,
    ) = |commands, next| sample!(commands, next, BUILD, [infoCount = count], []);
    PFN_vkCmdBuildAccelerationStructuresIndirectKHR(
        handle: Commands, count: u32, infos: Builds<'_>, addresses: *const u64, strides: *const u32,
        most: *const *const u32,
    ) = |commands, next| sample!(commands, next, BUILD, [infoCount = count], []);
    PFN_vkCmdCopyBuffer(handle: Commands, from: Buffer, to: Buffer, count: u32, regions: *const vk::BufferCopy) = |commands, next| {
        sample!(commands, next, TRANSFER, [regionCount = count, size = array(regions, count).iter().map(|r|
            r.size).sum::<u64>()], [from, to]);
    };
    PFN_vkCmdCopyImage(
        handle: Commands, from: Image, from_layout: Layout, to: Image, to_layout: Layout, count: u32,
        regions: *const vk::ImageCopy,
    ) = |commands, next| sample!(commands, next, TRANSFER, [regionCount = count], [from, to]);
    PFN_vkCmdResolveImage(
        handle: Commands, from: Image, from_layout: Layout, to: Image, to_layout: Layout, count: u32,
        regions: *const vk::ImageResolve,
    ) = |commands, next| sample!(commands, next, TRANSFER, [regionCount = count], [from, to]);
    PFN_vkCmdBlitImage(
        handle: Commands, from: Image, from_layout: Layout, to: Image, to_layout: Layout, count: u32,
        regions: *const vk::ImageBlit, filter: vk::Filter,
    ) = |commands, next| sample!(commands, next, TRANSFER, [regionCount = count], [from, to]);
    PFN_vkCmdCopyBufferToImage(
        handle: Commands, from: Buffer, to: Image, layout: Layout, count: u32, regions: *const vk::BufferImageCopy,
    ) = |commands, next| sample!(commands, next, TRANSFER, [regionCount = count], [from, to]);
    PFN_vkCmdCopyImageToBuffer(
        handle: Commands, from: Image, layout: Layout, to: Buffer, count: u32, regions: *const vk::BufferImageCopy,
    ) = |commands, next| sample!(commands, next, TRANSFER, [regionCount = count], [from, to]);
    PFN_vkCmdCopyBuffer2 | PFN_vkCmdCopyBuffer2KHR(handle: Commands, info: *const vk::CopyBufferInfo2<'_>) = |commands, next| {
        sample!(commands, next, TRANSFER, [regionCount = (*info).region_count, size = array((*info).p_regions,
            (*info).region_count).iter().map(|r| r.size).sum::<u64>()], [(*info).src_buffer, (*info).dst_buffer]);
    };
    PFN_vkCmdCopyImage2 | PFN_vkCmdCopyImage2KHR(handle: Commands, info: *const vk::CopyImageInfo2<'_>) = |commands, next| {
        sample!(commands, next, TRANSFER, [regionCount = (*info).region_count], [(*info).src_image, (*info).dst_image]);
    };
    PFN_vkCmdBlitImage2 | PFN_vkCmdBlitImage2KHR(handle: Commands, info: *const vk::BlitImageInfo2<'_>) = |commands, next| {
        sample!(commands, next, TRANSFER, [regionCount = (*info).region_count], [(*info).src_image, (*info).dst_image]);
    };
    PFN_vkCmdResolveImage2 | PFN_vkCmdResolveImage2KHR(handle: Commands, info: *const vk::ResolveImageInfo2<'_>) = |commands, next| {
        sample!(commands, next, TRANSFER, [regionCount = (*info).region_count], [(*info).src_image, (*info).dst_image]);
    };
    PFN_vkCmdCopyBufferToImage2 | PFN_vkCmdCopyBufferToImage2KHR(
        handle: Commands, info: *const vk::CopyBufferToImageInfo2<'_>,
    ) = |commands, next| {
        sample!(commands, next, TRANSFER, [regionCount = (*info).region_count], [(*info).src_buffer,
            (*info).dst_image]);
    };
    PFN_vkCmdCopyImageToBuffer2 | PFN_vkCmdCopyImageToBuffer2KHR(
        handle: Commands, info: *const vk::CopyImageToBufferInfo2<'_>,
    ) = |commands, next| {
        sample!(commands, next, TRANSFER, [regionCount = (*info).region_count], [(*info).src_image,
            (*info).dst_buffer]);
    };
    PFN_vkCmdUpdateBuffer(handle: Commands, to: Buffer, at: u64, size: u64, data: *const std::ffi::c_void)
        = |commands, next| sample!(commands, next, TRANSFER, [size = size], [to]);
    PFN_vkCmdFillBuffer(handle: Commands, to: Buffer, at: u64, size: u64, word: u32)
        = |commands, next| sample!(commands, next, TRANSFER, [size = size], [to]);
    PFN_vkCmdClearColorImage(
        handle: Commands, image: Image, layout: Layout, value: *const vk::ClearColorValue, count: u32, ranges: Ranges,
    ) = |commands, next| sample!(commands, next, TRANSFER, [rangeCount = count], [image]);
    PFN_vkCmdClearDepthStencilImage(
        handle: Commands, image: Image, layout: Layout, value: *const vk::ClearDepthStencilValue, count: u32,
        ranges: Ranges,
    ) = |commands, next| sample!(commands, next, TRANSFER, [rangeCount = count], [image]);
    PFN_vkCmdClearAttachments(
        handle: Commands, count: u32, attachments: *const vk::ClearAttachment, rects: u32,
        areas: *const vk::ClearRect,
    ) = |commands, next| sample!(commands, next, TRANSFER, [attachmentCount = count, rectCount = rects], []);
    PFN_vkCmdCopyQueryPoolResults(
        handle: Commands, pool: vk::QueryPool, first: u32, count: u32, to: Buffer, at: u64, stride: u64,
        flags: vk::QueryResultFlags,
    ) = |commands, next| sample!(commands, next, TRANSFER, [queryCount = count], [to]);
    PFN_vkCmdCopyAccelerationStructureKHR(handle: Commands, info: *const vk::CopyAccelerationStructureInfoKHR<'_>)
        = |commands, next| sample!(commands, next, TRANSFER, [], []);
    PFN_vkCmdCopyAccelerationStructureToMemoryKHR(
        handle: Commands, info: *const vk::CopyAccelerationStructureToMemoryInfoKHR<'_>,
    ) = |commands, next| sample!(commands, next, TRANSFER, [], []);
    PFN_vkCmdCopyMemoryToAccelerationStructureKHR(
        handle: Commands, info: *const vk::CopyMemoryToAccelerationStructureInfoKHR<'_>,
    ) = |commands, next| sample!(commands, next, TRANSFER, [], []);
}
