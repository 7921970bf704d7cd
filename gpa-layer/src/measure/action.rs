//! The commands that do work, each of which gets a row.

use ash::vk::{self, ShaderStageFlags as Stage};
use gpa_vulkan::{Geometry, SampleKind};

use crate::{
    call::{Call, Pointer},
    chain::array,
    state::{Key, key},
};

/// Where shaders are bound.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum BindPoint {
    Graphics,
    Compute,
    Rays,
}

impl BindPoint {
    pub(crate) fn of_pipeline(point: vk::PipelineBindPoint) -> Option<Self> {
        match point {
            vk::PipelineBindPoint::GRAPHICS => Some(Self::Graphics),
            vk::PipelineBindPoint::COMPUTE => Some(Self::Compute),
            vk::PipelineBindPoint::RAY_TRACING_KHR => Some(Self::Rays),
            _ => None,
        }
    }

    pub(crate) fn of_shader_object(stage: Stage) -> Self {
        if stage == Stage::COMPUTE { Self::Compute } else { Self::Graphics }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Work {
    pub(super) kind: SampleKind,
    /// Whose shaders it runs, if that is known.
    pub(super) shaders: Option<BindPoint>,
    pub(super) geometry: Geometry,
}

const DRAW: Work = Work::new(SampleKind::Draw, Some(BindPoint::Graphics));
const MESH_DRAW: Work = Work { geometry: Geometry::Meshes, ..DRAW };
const DISPATCH: Work = Work::new(SampleKind::Dispatch, Some(BindPoint::Compute));
const TRACE: Work = Work::new(SampleKind::Dispatch, Some(BindPoint::Rays));
const BUILD: Work = Work::new(SampleKind::Dispatch, None);
const TRANSFER: Work = Work::new(SampleKind::Transfer, None);

impl Work {
    const fn new(kind: SampleKind, shaders: Option<BindPoint>) -> Self {
        Self { kind, shaders, geometry: Geometry::Vertices }
    }

    /// Generated commands may bind other shaders, but of the same stages.
    fn generated(stages: Stage) -> Self {
        let like = match stages {
            _ if stages.contains(Stage::VERTEX) => DRAW,
            _ if stages.contains(Stage::MESH_EXT) => MESH_DRAW,
            _ if stages.contains(Stage::COMPUTE) => {
                Work { geometry: Geometry::GeneratedDispatches, ..DISPATCH }
            }
            _ => DISPATCH,
        };
        Self { shaders: None, ..like }
    }

    fn generated_at(point: vk::PipelineBindPoint) -> Self {
        let draws = point == vk::PipelineBindPoint::GRAPHICS;
        Self::generated(if draws { Stage::VERTEX } else { Stage::COMPUTE })
    }
}

/// The most arguments that identify a command.
pub(super) const MAX_ARGUMENTS: usize = 5;

/// A command that gets a row.
pub(crate) struct Action {
    pub(super) work: Work,
    /// The names of the arguments that identify it. Offsets into buffers are not among them, because
    /// ring buffers change them every frame.
    pub(super) names: &'static &'static [&'static str],
    pub(super) values: [u64; MAX_ARGUMENTS],
    /// What it reads and writes.
    pub(super) objects: [Option<Key>; 2],
}

macro_rules! action {
    ($work:expr, [$($name:ident $(= $value:expr)?),*], [$($object:expr),*]) => {{
        const NAMES: &[&str] = &[$(stringify!($name)),*];
        let [a, b, c, d, e, ..] = [$(action!(@value $name $($value)?) as u64,)* 0, 0, 0, 0, 0];
        let [first, second, ..] = [$(Some(key($object)),)* None, None];
        Action { work: $work, names: &NAMES, values: [a, b, c, d, e], objects: [first, second] }
    }};
    (@value $name:ident) => { $name };
    (@value $name:ident $value:expr) => { $value };
}

/// The vertices or indexes of a multi-draw: the second word of each of its structures.
unsafe fn total(infos: Pointer, draws: u32, stride: u32) -> u64 {
    (0..draws).map(|draw| u64::from(infos.strided::<[u32; 2]>(draw, stride)[1])).sum()
}

/// One draw of a multi-draw or an indirect draw, as the words of its indirect command.
#[derive(Clone, Copy)]
pub(crate) enum SingleDraw {
    Vertices([u32; 4]),
    Indexed([u32; 5]),
    Meshes([u32; 3]),
}

/// The first fields of `VkGeneratedCommandsInfoEXT`, which ash lacks.
#[repr(C)]
struct GeneratedCommandsInfo {
    header: vk::BaseInStructure<'static>,
    shader_stages: Stage,
}

#[expect(non_snake_case, reason = "they are Vulkan's names")]
impl Action {
    pub(crate) fn of_single_draw(drawIndex: u32, draw: SingleDraw) -> Self {
        match draw {
            SingleDraw::Vertices([vertexCount, instanceCount, firstVertex, firstInstance]) => {
                action!(
                    DRAW,
                    [drawIndex, vertexCount, instanceCount, firstVertex, firstInstance],
                    []
                )
            }
            SingleDraw::Indexed([indexCount, instanceCount, firstIndex, offset, _]) => {
                action!(
                    DRAW,
                    [
                        drawIndex,
                        indexCount,
                        instanceCount,
                        firstIndex,
                        vertexOffset = offset as i32
                    ],
                    []
                )
            }
            SingleDraw::Meshes([groupCountX, groupCountY, groupCountZ]) => {
                action!(MESH_DRAW, [drawIndex, groupCountX, groupCountY, groupCountZ], [])
            }
        }
    }

    #[inline]
    pub(crate) unsafe fn of(call: &Call) -> Option<Self> {
        Self::of_draw(call).or_else(|| Self::of_dispatch(call)).or_else(|| Self::of_transfer(call))
    }

    #[inline]
    unsafe fn of_draw(call: &Call) -> Option<Self> {
        use Call::*;
        Some(match *call {
            Draw { vertexCount, instanceCount, firstVertex, firstInstance } => {
                action!(DRAW, [vertexCount, instanceCount, firstVertex, firstInstance], [])
            }
            DrawIndexed { indexCount, instanceCount, firstIndex, vertexOffset, firstInstance } => {
                action!(
                    DRAW,
                    [indexCount, instanceCount, firstIndex, vertexOffset, firstInstance],
                    []
                )
            }
            DrawIndirect { buffer, drawCount, .. }
            | DrawIndexedIndirect { buffer, drawCount, .. } => {
                action!(DRAW, [drawCount], [buffer])
            }
            DrawIndirectCount { buffer, maxDrawCount, .. }
            | DrawIndexedIndirectCount { buffer, maxDrawCount, .. } => {
                action!(DRAW, [maxDrawCount], [buffer])
            }
            DrawIndirectByteCountEXT { instanceCount, counterBuffer, .. } => {
                action!(DRAW, [instanceCount], [counterBuffer])
            }
            DrawIndirectByteCount2EXT { instanceCount, .. } => action!(DRAW, [instanceCount], []),
            DrawIndirect2KHR { .. }
            | DrawIndexedIndirect2KHR { .. }
            | DrawIndirectCount2KHR { .. }
            | DrawIndexedIndirectCount2KHR { .. } => action!(DRAW, [], []),
            DrawMultiEXT { drawCount, pVertexInfo, instanceCount, stride, .. } => {
                let vertexCount = total(pVertexInfo, drawCount, stride);
                action!(DRAW, [drawCount, vertexCount, instanceCount], [])
            }
            DrawMultiIndexedEXT { drawCount, pIndexInfo, instanceCount, stride, .. } => {
                let indexCount = total(pIndexInfo, drawCount, stride);
                action!(DRAW, [drawCount, indexCount, instanceCount], [])
            }
            DrawMeshTasksEXT { groupCountX, groupCountY, groupCountZ } => {
                action!(MESH_DRAW, [groupCountX, groupCountY, groupCountZ], [])
            }
            DrawMeshTasksNV { taskCount, .. } => action!(MESH_DRAW, [taskCount], []),
            DrawMeshTasksIndirectEXT { buffer, drawCount, .. }
            | DrawMeshTasksIndirectNV { buffer, drawCount, .. } => {
                action!(MESH_DRAW, [drawCount], [buffer])
            }
            DrawMeshTasksIndirectCountEXT { buffer, maxDrawCount, .. }
            | DrawMeshTasksIndirectCountNV { buffer, maxDrawCount, .. } => {
                action!(MESH_DRAW, [maxDrawCount], [buffer])
            }
            DrawMeshTasksIndirect2EXT { .. } | DrawMeshTasksIndirectCount2EXT { .. } => {
                action!(MESH_DRAW, [], [])
            }
            ExecuteGeneratedCommandsEXT { pGeneratedCommandsInfo: info, .. } => {
                action!(Work::generated(info.get::<GeneratedCommandsInfo>().shader_stages), [], [])
            }
            ExecuteGeneratedCommandsNV { pGeneratedCommandsInfo: info, .. } => {
                let point = info.get::<vk::GeneratedCommandsInfoNV<'_>>().pipeline_bind_point;
                action!(Work::generated_at(point), [], [])
            }
            _ => return None,
        })
    }

    #[inline]
    fn of_dispatch(call: &Call) -> Option<Self> {
        use Call::*;
        Some(match *call {
            Dispatch { groupCountX, groupCountY, groupCountZ }
            | DispatchBase { groupCountX, groupCountY, groupCountZ, .. } => {
                action!(DISPATCH, [groupCountX, groupCountY, groupCountZ], [])
            }
            DispatchIndirect { buffer, .. } => action!(DISPATCH, [], [buffer]),
            DispatchIndirect2KHR { .. } => action!(DISPATCH, [], []),
            TraceRaysKHR { width, height, depth, .. } => action!(TRACE, [width, height, depth], []),
            TraceRaysIndirectKHR { .. } | TraceRaysIndirect2KHR { .. } => action!(TRACE, [], []),
            BuildAccelerationStructuresKHR { infoCount, .. }
            | BuildAccelerationStructuresIndirectKHR { infoCount, .. } => {
                action!(BUILD, [infoCount], [])
            }
            _ => return None,
        })
    }

    #[inline]
    unsafe fn of_transfer(call: &Call) -> Option<Self> {
        use Call::*;
        // The regions of a command that takes one structure, between these two of its members.
        macro_rules! regions {
            ($info:ident: $type:ident, $from:ident, $to:ident) => {{
                let info = $info.get::<vk::$type<'_>>();
                action!(TRANSFER, [regionCount = info.region_count], [info.$from, info.$to])
            }};
        }
        Some(match *call {
            CopyBuffer { srcBuffer, dstBuffer, regionCount, pRegions } => {
                let size: u64 =
                    pRegions.array::<vk::BufferCopy>(regionCount).iter().map(|r| r.size).sum();
                action!(TRANSFER, [regionCount, size], [srcBuffer, dstBuffer])
            }
            CopyBuffer2 { pCopyBufferInfo } => {
                let info = pCopyBufferInfo.get::<vk::CopyBufferInfo2<'_>>();
                let size: u64 =
                    array(info.p_regions, info.region_count).iter().map(|r| r.size).sum();
                action!(
                    TRANSFER,
                    [regionCount = info.region_count, size],
                    [info.src_buffer, info.dst_buffer]
                )
            }
            CopyImage { srcImage, dstImage, regionCount, .. }
            | ResolveImage { srcImage, dstImage, regionCount, .. }
            | BlitImage { srcImage, dstImage, regionCount, .. } => {
                action!(TRANSFER, [regionCount], [srcImage, dstImage])
            }
            CopyBufferToImage { srcBuffer, dstImage, regionCount, .. } => {
                action!(TRANSFER, [regionCount], [srcBuffer, dstImage])
            }
            CopyImageToBuffer { srcImage, dstBuffer, regionCount, .. } => {
                action!(TRANSFER, [regionCount], [srcImage, dstBuffer])
            }
            CopyImage2 { pCopyImageInfo: info } => {
                regions!(info: CopyImageInfo2, src_image, dst_image)
            }
            BlitImage2 { pBlitImageInfo: info } => {
                regions!(info: BlitImageInfo2, src_image, dst_image)
            }
            ResolveImage2 { pResolveImageInfo: info } => {
                regions!(info: ResolveImageInfo2, src_image, dst_image)
            }
            CopyBufferToImage2 { pCopyBufferToImageInfo: info } => {
                regions!(info: CopyBufferToImageInfo2, src_buffer, dst_image)
            }
            CopyImageToBuffer2 { pCopyImageToBufferInfo: info } => {
                regions!(info: CopyImageToBufferInfo2, src_image, dst_buffer)
            }
            UpdateBuffer { dstBuffer, dataSize: size, .. } | FillBuffer { dstBuffer, size, .. } => {
                action!(TRANSFER, [size], [dstBuffer])
            }
            ClearColorImage { image, rangeCount, .. }
            | ClearDepthStencilImage { image, rangeCount, .. } => {
                action!(TRANSFER, [rangeCount], [image])
            }
            ClearAttachments { attachmentCount, rectCount, .. } => {
                action!(TRANSFER, [attachmentCount, rectCount], [])
            }
            CopyQueryPoolResults { queryCount, dstBuffer, .. } => {
                action!(TRANSFER, [queryCount], [dstBuffer])
            }
            CopyAccelerationStructureKHR { .. }
            | CopyAccelerationStructureToMemoryKHR { .. }
            | CopyMemoryToAccelerationStructureKHR { .. } => action!(TRANSFER, [], []),
            _ => return None,
        })
    }

    /// Whose shaders it runs, if they are the ones that are bound.
    pub(crate) fn bind_point(&self) -> Option<BindPoint> {
        self.work.shaders
    }
}
