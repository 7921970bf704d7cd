//! A copy of a command buffer's commands, from which replay records them again.

use std::{ffi::c_void, sync::Arc};

use ash::vk;

use super::{
    Objects,
    descriptors::{PipelineLayout, Template},
};
use crate::{
    call::{Call, Command, CommandFunctions, CommandName, Pointer},
    copy::DeepCopy,
    generated::layouts::{VkAccelerationStructureBuildRangeInfoKHR, VkWriteDescriptorSet},
    layout::{self, Layout},
};

/// Why a command buffer has no copy.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum NoCopy {
    /// None was wanted when it began.
    NotStored,
    /// This command points at something that cannot be copied.
    Uncopyable(CommandName),
}

/// It keeps its memory from one recording to the next.
pub(crate) struct Stored {
    no_copy: Option<NoCopy>,
    commands: Vec<Command>,
    copy: DeepCopy,
    layouts: Vec<(vk::PipelineLayout, Arc<PipelineLayout>)>,
}

impl Default for Stored {
    fn default() -> Self {
        let (commands, copy, layouts) = Default::default();
        Self { no_copy: Some(NoCopy::NotStored), commands, copy, layouts }
    }
}

impl Stored {
    pub(crate) fn begin(&mut self, is_wanted: bool) {
        if !is_wanted {
            *self = Self::default();
            return;
        }
        self.no_copy = None;
        self.commands.clear();
        self.copy.clear();
        self.layouts.clear();
    }

    pub(crate) fn commands(&self) -> Result<&[Command], NoCopy> {
        self.no_copy.map_or(Ok(&self.commands), Err)
    }

    pub(crate) fn layouts(&self) -> &[(vk::PipelineLayout, Arc<PipelineLayout>)] {
        &self.layouts
    }

    #[inline]
    pub(crate) unsafe fn add(
        &mut self,
        command: &Command,
        objects: &Objects,
        all: &CommandFunctions,
    ) {
        if self.no_copy.is_some() {
            return;
        }
        // It stays set after a panic.
        self.no_copy = Some(NoCopy::Uncopyable(command.name));
        let stored = self.commands.push_mut(*command);
        let is_copied = copy_targets(stored, &mut self.copy, objects, all).is_some();
        let layout = pipeline_layout(&stored.call);
        if is_copied && !self.copy.borrows() && layout.is_none_or(|one| self.keep(one, objects)) {
            self.no_copy = None;
        }
    }

    /// Says whether the layout is known.
    #[inline]
    fn keep(&mut self, handle: vk::PipelineLayout, objects: &Objects) -> bool {
        const RECENT: usize = 16;
        if self.layouts.iter().rev().take(RECENT).any(|(kept, _)| *kept == handle) {
            return true;
        }
        objects.pipeline_layout(handle).map(|layout| self.layouts.push((handle, layout))).is_some()
    }
}

#[inline]
unsafe fn pipeline_layout(call: &Call) -> Option<vk::PipelineLayout> {
    use Call::*;
    Some(match *call {
        BindDescriptorSets { layout, .. }
        | PushConstants { layout, .. }
        | PushDescriptorSet { layout, .. }
        | SetDescriptorBufferOffsetsEXT { layout, .. }
        | BindDescriptorBufferEmbeddedSamplersEXT { layout, .. } => layout,
        PushConstants2 { pPushConstantsInfo: info } => {
            info.get::<vk::PushConstantsInfoKHR<'_>>().layout
        }
        // These four structures begin alike.
        BindDescriptorSets2 { pBindDescriptorSetsInfo: info }
        | PushDescriptorSet2 { pPushDescriptorSetInfo: info }
        | SetDescriptorBufferOffsets2EXT { pSetDescriptorBufferOffsetsInfo: info }
        | BindDescriptorBufferEmbeddedSamplers2EXT {
            pBindDescriptorBufferEmbeddedSamplersInfo: info,
        } => info.get::<vk::BindDescriptorBufferEmbeddedSamplersInfoEXT<'_>>().layout,
        _ => return None,
    })
}

/// Copies what a command points at, also where only the specification's text gives the length.
#[inline]
unsafe fn copy_targets(
    command: &mut Command,
    copy: &mut DeepCopy,
    objects: &Objects,
    functions: &CommandFunctions,
) -> Option<()> {
    use Call::*;
    let mut strided = |first: Pointer, count: u32, stride: u32, size: usize| {
        let bytes = count.checked_sub(1).map_or(0, |last| last as usize * stride as usize + size);
        copy.array(first.0, &layout::U8, bytes)
    };
    match &mut command.call {
        DrawMultiEXT { drawCount, pVertexInfo: infos, stride, .. } => {
            infos.0 = strided(*infos, *drawCount, *stride, size_of::<vk::MultiDrawInfoEXT>());
        }
        DrawMultiIndexedEXT { drawCount, pIndexInfo: infos, stride, pVertexOffset, .. } => {
            infos.0 =
                strided(*infos, *drawCount, *stride, size_of::<vk::MultiDrawIndexedInfoEXT>());
            pVertexOffset.0 = copy.array(pVertexOffset.0, &layout::U32, 1);
        }
        SetSampleMaskEXT { samples, pSampleMask: mask } => {
            mask.0 = copy.array(mask.0, &layout::U32, samples.div_ceil(32) as usize);
        }
        // Its pointer is only a value.
        SetCheckpointNV { .. } => {}
        BuildAccelerationStructuresKHR { infoCount, pInfos, ppBuildRangeInfos: lists } => {
            let range = &VkAccelerationStructureBuildRangeInfoKHR;
            copy_builds(copy, (pInfos, *infoCount), lists, range);
        }
        BuildAccelerationStructuresIndirectKHR {
            infoCount: count,
            pInfos,
            pIndirectDeviceAddresses: addresses,
            pIndirectStrides: strides,
            ppMaxPrimitiveCounts: lists,
        } => {
            copy_builds(copy, (pInfos, *count), lists, &layout::U32);
            addresses.0 = copy.array(addresses.0, &layout::U64, *count as usize);
            strides.0 = copy.array(strides.0, &layout::U32, *count as usize);
        }
        &mut PushDescriptorSetWithTemplate { descriptorUpdateTemplate, layout, set, pData } => {
            let template = objects.template(descriptorUpdateTemplate)?;
            *command =
                functions.name(push_without_template(copy, &template, layout, set, pData.0))?;
        }
        PushDescriptorSetWithTemplate2 { pPushDescriptorSetWithTemplateInfo: info } => {
            let info = info.get::<vk::PushDescriptorSetWithTemplateInfoKHR<'_>>();
            let template = objects.template(info.descriptor_update_template)?;
            let call = push_without_template(copy, &template, info.layout, info.set, info.p_data);
            *command = functions.name(call)?;
        }
        call => call.copy_targets(copy),
    }
    Some(())
}

/// Each build has a list in `lists`, with an element for each of its geometries.
unsafe fn copy_builds(
    copy: &mut DeepCopy,
    (infos, count): (&mut Pointer, u32),
    lists: &mut Pointer,
    element: &Layout,
) {
    use crate::generated::layouts::VkAccelerationStructureBuildGeometryInfoKHR as Build;
    let builds = infos.array::<vk::AccelerationStructureBuildGeometryInfoKHR<'_>>(count);
    let copies = builds.iter().zip(lists.array::<*const c_void>(count));
    let copies: Vec<_> = copies
        .map(|(build, &list)| copy.array(list, element, build.geometry_count as usize))
        .collect();
    lists.0 = copy.array(copies.as_ptr().cast(), &layout::USIZE, copies.len());
    infos.0 = copy.array(infos.0, &Build, count as usize);
}

/// The same push as plain writes, which need neither the template nor the layout of its data.
unsafe fn push_without_template(
    copy: &mut DeepCopy,
    template: &Template,
    layout: vk::PipelineLayout,
    set: u32,
    data: *const c_void,
) -> Call {
    let (mut writes, mut structures) = (Vec::new(), Vec::new());
    let is_structure = |kind| kind == vk::DescriptorType::ACCELERATION_STRUCTURE_KHR;
    for (mut write, descriptor) in template.writes(data) {
        if is_structure(write.descriptor_type) {
            let one = std::slice::from_ref(&*descriptor.cast());
            let info = vk::WriteDescriptorSetAccelerationStructureKHR::default();
            let info = structures.push_mut(Box::new(info.acceleration_structures(one)));
            write.p_next = Pointer::to(&**info).0;
        }
        writes.push(write);
    }
    Call::PushDescriptorSet {
        pipelineBindPoint: template.bind_point,
        layout,
        set,
        descriptorWriteCount: writes.len() as u32,
        pDescriptorWrites: Pointer(copy.array(
            writes.as_ptr().cast(),
            &VkWriteDescriptorSet,
            writes.len(),
        )),
    }
}
