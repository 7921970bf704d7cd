//! Hooks for the commands that do work, each of which gets a sample.

use ash::vk::{self, Buffer, Image, ImageLayout as Layout};

use super::{
    Sampler, signatures,
    work::{BUILD, DISPATCH, DRAW, MESH_DRAW, TRACE, TRANSFER, Work},
};
use crate::chain::array;

type ShaderTable = *const vk::StridedDeviceAddressRegionKHR;
type Builds<'a> = *const vk::AccelerationStructureBuildGeometryInfoKHR<'a>;
type Ranges = *const vk::ImageSubresourceRange;

/// A command that is sampled.
pub(crate) struct Sampled {
    /// Ends in a NUL.
    pub(crate) name: &'static str,
    pub(crate) arguments: &'static [&'static str],
    hook: fn() -> *const (),
}

pub(super) fn hook(name: &[u8]) -> vk::PFN_vkVoidFunction {
    let is_named = |command: &&Sampled| command.name.as_bytes().strip_suffix(b"\0") == Some(name);
    let hook = (SAMPLED.iter().find(is_named)?.hook)();
    // SAFETY: it is a function, which the loader calls with the signature of its name.
    Some(unsafe { std::mem::transmute::<*const (), unsafe extern "system" fn()>(hook) })
}

/// The vertices or indexes of a multi-draw: the second word of each of its structures.
unsafe fn total<T>(infos: *const T, draws: u32, stride: u32) -> u64 {
    let count = |draw| infos.byte_add(draw * stride as usize).cast::<u32>().add(1).read();
    (0..draws as usize).map(count).map(u64::from).sum()
}

/// Takes commands by the names of their types, so that a hook with another signature does not
/// compile. Then, for all of them: the parameters, the work, the arguments that identify a row, and
/// the objects whose names it shows. Offsets into buffers are left out of the arguments, because
/// ring buffers change them every frame.
macro_rules! sampled {
    ($($($signature:ident)+ { $($details:tt)* })*) => {
        sampled!(@groups $([$($signature)+] { $($details)* })*);
    };
    (@groups $([$($signature:ident)+] $details:tt)*) => {
        #[expect(non_camel_case_types, reason = "they are Vulkan's names")]
        enum Position { $($($signature,)+)* }

        pub(crate) static SAMPLED: &[Sampled] = &[$($(sampled!(@one $signature $details),)+)*];
    };
    (@one $signature:ident { ($($parameter:ident: $type:ty),*) => $work:expr,
        [$($argument:ident = $value:expr),*], [$($object:expr),*] }) => {{
        type Signature = signatures::$signature;
        unsafe extern "system" fn hook(handle: vk::CommandBuffer $(, $parameter: $type)*) {
            let (own, position) = (super::buffer(handle), Position::$signature as usize);
            own.sample(|sampler| {
                let names = [$(own.device.objects.name($object),)* 0, 0];
                sampler.begin_command(position, $work, &[$($value as u64),*], [names[0], names[1]])
            });
            let next = own.device.sampled[position];
            if let Some(next) = std::mem::transmute::<vk::PFN_vkVoidFunction, Option<Signature>>(next) {
                next(handle $(, $parameter)*);
            }
            own.sample(Sampler::end_command);
        }
        Sampled {
            name: concat!(stringify!($signature), "\0").split_at("PFN_".len()).1,
            arguments: &[$(stringify!($argument)),*],
            hook: || hook as Signature as *const (),
        }
    }};
}

sampled! {
    PFN_vkCmdDraw {
        (vertices: u32, instances: u32, vertex: u32, instance: u32) => DRAW,
        [vertexCount = vertices, instanceCount = instances, firstVertex = vertex,
            firstInstance = instance], []
    }
    PFN_vkCmdDrawIndexed {
        (indexes: u32, instances: u32, index: u32, offset: i32, instance: u32) => DRAW,
        [indexCount = indexes, instanceCount = instances, firstIndex = index, vertexOffset = offset,
            firstInstance = instance], []
    }
    PFN_vkCmdDrawIndirect PFN_vkCmdDrawIndexedIndirect {
        (buffer: Buffer, at: u64, draws: u32, stride: u32) => DRAW, [drawCount = draws], [buffer]
    }
    PFN_vkCmdDrawIndirectCount PFN_vkCmdDrawIndirectCountKHR PFN_vkCmdDrawIndirectCountAMD
    PFN_vkCmdDrawIndexedIndirectCount PFN_vkCmdDrawIndexedIndirectCountKHR
    PFN_vkCmdDrawIndexedIndirectCountAMD {
        (buffer: Buffer, at: u64, counter: Buffer, counter_at: u64, most: u32, stride: u32) => DRAW,
        [maxDrawCount = most], [buffer]
    }
    PFN_vkCmdDrawIndirectByteCountEXT {
        (instances: u32, first: u32, counter: Buffer, at: u64, skip: u32, stride: u32) => DRAW,
        [instanceCount = instances], [counter]
    }
    PFN_vkCmdDrawMultiEXT {
        (draws: u32, infos: *const vk::MultiDrawInfoEXT, instances: u32, first: u32, stride: u32)
            => DRAW,
        [drawCount = draws, vertexCount = total(infos, draws, stride), instanceCount = instances], []
    }
    PFN_vkCmdDrawMultiIndexedEXT {
        (draws: u32, infos: *const vk::MultiDrawIndexedInfoEXT, instances: u32, first: u32,
            stride: u32, offset: *const i32) => DRAW,
        [drawCount = draws, indexCount = total(infos, draws, stride), instanceCount = instances], []
    }
    PFN_vkCmdDrawMeshTasksEXT {
        (x: u32, y: u32, z: u32) => MESH_DRAW, [groupCountX = x, groupCountY = y, groupCountZ = z], []
    }
    PFN_vkCmdDrawMeshTasksNV { (tasks: u32, first: u32) => MESH_DRAW, [taskCount = tasks], [] }
    PFN_vkCmdDrawMeshTasksIndirectEXT PFN_vkCmdDrawMeshTasksIndirectNV {
        (buffer: Buffer, at: u64, draws: u32, stride: u32) => MESH_DRAW, [drawCount = draws], [buffer]
    }
    PFN_vkCmdDrawMeshTasksIndirectCountEXT PFN_vkCmdDrawMeshTasksIndirectCountNV {
        (buffer: Buffer, at: u64, counter: Buffer, counter_at: u64, most: u32, stride: u32)
            => MESH_DRAW,
        [maxDrawCount = most], [buffer]
    }
    PFN_vkCmdExecuteGeneratedCommandsEXT {
        (preprocessed: u32, info: *const signatures::GeneratedCommandsInfoEXT)
            => Work::generated((*info).shader_stages), [], []
    }
    PFN_vkCmdExecuteGeneratedCommandsNV {
        (preprocessed: u32, info: *const vk::GeneratedCommandsInfoNV<'_>)
            => Work::generated_at((*info).pipeline_bind_point), [], []
    }
    PFN_vkCmdDispatch {
        (x: u32, y: u32, z: u32) => DISPATCH, [groupCountX = x, groupCountY = y, groupCountZ = z], []
    }
    PFN_vkCmdDispatchBase PFN_vkCmdDispatchBaseKHR {
        (base_x: u32, base_y: u32, base_z: u32, x: u32, y: u32, z: u32) => DISPATCH,
        [groupCountX = x, groupCountY = y, groupCountZ = z], []
    }
    PFN_vkCmdDispatchIndirect { (buffer: Buffer, at: u64) => DISPATCH, [], [buffer] }
    PFN_vkCmdTraceRaysKHR {
        (rays: ShaderTable, misses: ShaderTable, hits: ShaderTable, calls: ShaderTable, x: u32,
            y: u32, z: u32) => TRACE,
        [width = x, height = y, depth = z], []
    }
    PFN_vkCmdTraceRaysIndirectKHR {
        (rays: ShaderTable, misses: ShaderTable, hits: ShaderTable, calls: ShaderTable, address: u64)
            => TRACE, [], []
    }
    PFN_vkCmdTraceRaysIndirect2KHR { (address: u64) => TRACE, [], [] }
    PFN_vkCmdBuildAccelerationStructuresKHR {
        (count: u32, infos: Builds<'_>, ranges: *const *const vk::AccelerationStructureBuildRangeInfoKHR)
            => BUILD, [infoCount = count], []
    }
    PFN_vkCmdBuildAccelerationStructuresIndirectKHR {
        (count: u32, infos: Builds<'_>, addresses: *const u64, strides: *const u32,
            most: *const *const u32) => BUILD,
        [infoCount = count], []
    }
    PFN_vkCmdCopyBuffer {
        (from: Buffer, to: Buffer, count: u32, regions: *const vk::BufferCopy) => TRANSFER,
        [regionCount = count, size = array(regions, count).iter().map(|r| r.size).sum::<u64>()],
        [from, to]
    }
    PFN_vkCmdCopyImage {
        (from: Image, from_layout: Layout, to: Image, to_layout: Layout, count: u32,
            regions: *const vk::ImageCopy) => TRANSFER,
        [regionCount = count], [from, to]
    }
    PFN_vkCmdResolveImage {
        (from: Image, from_layout: Layout, to: Image, to_layout: Layout, count: u32,
            regions: *const vk::ImageResolve) => TRANSFER,
        [regionCount = count], [from, to]
    }
    PFN_vkCmdBlitImage {
        (from: Image, from_layout: Layout, to: Image, to_layout: Layout, count: u32,
            regions: *const vk::ImageBlit, filter: vk::Filter) => TRANSFER,
        [regionCount = count], [from, to]
    }
    PFN_vkCmdCopyBufferToImage {
        (from: Buffer, to: Image, layout: Layout, count: u32, regions: *const vk::BufferImageCopy)
            => TRANSFER, [regionCount = count], [from, to]
    }
    PFN_vkCmdCopyImageToBuffer {
        (from: Image, layout: Layout, to: Buffer, count: u32, regions: *const vk::BufferImageCopy)
            => TRANSFER, [regionCount = count], [from, to]
    }
    PFN_vkCmdCopyBuffer2 PFN_vkCmdCopyBuffer2KHR {
        (info: *const vk::CopyBufferInfo2<'_>) => TRANSFER,
        [regionCount = (*info).region_count], [(*info).src_buffer, (*info).dst_buffer]
    }
    PFN_vkCmdCopyImage2 PFN_vkCmdCopyImage2KHR {
        (info: *const vk::CopyImageInfo2<'_>) => TRANSFER,
        [regionCount = (*info).region_count], [(*info).src_image, (*info).dst_image]
    }
    PFN_vkCmdBlitImage2 PFN_vkCmdBlitImage2KHR {
        (info: *const vk::BlitImageInfo2<'_>) => TRANSFER,
        [regionCount = (*info).region_count], [(*info).src_image, (*info).dst_image]
    }
    PFN_vkCmdResolveImage2 PFN_vkCmdResolveImage2KHR {
        (info: *const vk::ResolveImageInfo2<'_>) => TRANSFER,
        [regionCount = (*info).region_count], [(*info).src_image, (*info).dst_image]
    }
    PFN_vkCmdCopyBufferToImage2 PFN_vkCmdCopyBufferToImage2KHR {
        (info: *const vk::CopyBufferToImageInfo2<'_>) => TRANSFER,
        [regionCount = (*info).region_count], [(*info).src_buffer, (*info).dst_image]
    }
    PFN_vkCmdCopyImageToBuffer2 PFN_vkCmdCopyImageToBuffer2KHR {
        (info: *const vk::CopyImageToBufferInfo2<'_>) => TRANSFER,
        [regionCount = (*info).region_count], [(*info).src_image, (*info).dst_buffer]
    }
    PFN_vkCmdUpdateBuffer {
        (to: Buffer, at: u64, size: u64, data: *const std::ffi::c_void) => TRANSFER,
        [size = size], [to]
    }
    PFN_vkCmdFillBuffer { (to: Buffer, at: u64, size: u64, word: u32) => TRANSFER, [size = size], [to] }
    PFN_vkCmdClearColorImage {
        (image: Image, layout: Layout, value: *const vk::ClearColorValue, count: u32, ranges: Ranges)
            => TRANSFER, [rangeCount = count], [image]
    }
    PFN_vkCmdClearDepthStencilImage {
        (image: Image, layout: Layout, value: *const vk::ClearDepthStencilValue, count: u32,
            ranges: Ranges) => TRANSFER,
        [rangeCount = count], [image]
    }
    PFN_vkCmdClearAttachments {
        (count: u32, attachments: *const vk::ClearAttachment, rects: u32, areas: *const vk::ClearRect)
            => TRANSFER, [attachmentCount = count, rectCount = rects], []
    }
    PFN_vkCmdCopyQueryPoolResults {
        (pool: vk::QueryPool, first: u32, count: u32, to: Buffer, at: u64, stride: u64,
            flags: vk::QueryResultFlags) => TRANSFER,
        [queryCount = count], [to]
    }
    PFN_vkCmdCopyAccelerationStructureKHR {
        (info: *const vk::CopyAccelerationStructureInfoKHR<'_>) => TRANSFER, [], []
    }
    PFN_vkCmdCopyAccelerationStructureToMemoryKHR {
        (info: *const vk::CopyAccelerationStructureToMemoryInfoKHR<'_>) => TRANSFER, [], []
    }
    PFN_vkCmdCopyMemoryToAccelerationStructureKHR {
        (info: *const vk::CopyMemoryToAccelerationStructureInfoKHR<'_>) => TRANSFER, [], []
    }
}
