//! What the shaders of each draw or dispatch may write, by what is bound at the time.

use std::{
    collections::{BTreeMap, HashSet},
    sync::Arc,
};

use ash::vk::{self, ShaderStageFlags as Stage};
use gpa_spirv::{Binding, Reflection};

use super::steps::Steps;
use crate::{
    call::Call,
    chain::array,
    measure::BindPoint,
    state::{
        Objects,
        descriptors::{DescriptorSet, Target},
        shaders::Shaders,
    },
};

/// What is bound at a set number.
enum Bound {
    /// With its dynamic offsets.
    Set(vk::DescriptorSet, Vec<u32>),
    Pushed(DescriptorSet),
    /// Bytes in a descriptor buffer, which mean nothing to the layer.
    Opaque,
}

#[derive(Default)]
struct AtPoint {
    /// Absent if any of the code is unknown.
    code: Option<Arc<Reflection>>,
    shader_objects: BTreeMap<Stage, Shaders>,
    sets: BTreeMap<u32, Bound>,
    /// Whether what it writes has been noted since it last changed.
    is_noted: bool,
}

/// What all shaders of a batch may write.
#[derive(Default)]
pub(super) struct ShaderWrites {
    pub(super) targets: HashSet<Target>,
    /// Those of arrays of descriptors, which may list much that no shader uses.
    pub(super) in_arrays: HashSet<Target>,
    /// Any buffer with a device address.
    pub(super) addresses: bool,
    /// Any buffer or image that can be used for storage.
    pub(super) any_storage: bool,
}

#[derive(Default)]
pub(super) struct Bindings {
    pub(super) writes: ShaderWrites,
    points: [AtPoint; 3],
    uses_heap: bool,
    /// Sets and binding numbers whose targets are among the writes. A bindless array may be huge.
    seen: HashSet<(vk::DescriptorSet, u32)>,
}

impl Bindings {
    /// The bind points that a command names, or that its stages belong to.
    fn changed(
        &mut self,
        point: Option<vk::PipelineBindPoint>,
        stages: Stage,
    ) -> impl Iterator<Item = &mut AtPoint> {
        let graphics = Stage::ALL_GRAPHICS | Stage::TASK_EXT | Stage::MESH_EXT;
        let all = [
            (BindPoint::Graphics, graphics),
            (BindPoint::Compute, Stage::COMPUTE),
            (BindPoint::Rays, !(graphics | Stage::COMPUTE)),
        ];
        let point = point.and_then(BindPoint::of_pipeline);
        let named = self
            .points
            .iter_mut()
            .zip(all)
            .filter(move |(_, (one, its))| point == Some(*one) || stages.intersects(*its));
        named.map(|(bound, _)| {
            bound.is_noted = false;
            bound
        })
    }

    /// Follows a command that sets state.
    pub(super) unsafe fn follow(&mut self, call: &Call, objects: &Objects, steps: &Steps<'_>) {
        use Call::*;
        let none = Stage::empty();
        match *call {
            BindPipeline { pipelineBindPoint: point, pipeline } => {
                self.changed(Some(point), none)
                    .for_each(|bound| bound.code = objects.shaders(pipeline).reflection);
            }
            BindShadersEXT { stageCount, pStages, pShaders } => {
                let shaders = pShaders.array::<vk::ShaderEXT>(stageCount);
                for (index, &stage) in pStages.array::<Stage>(stageCount).iter().enumerate() {
                    let shader =
                        shaders.get(index).filter(|&&shader| shader != vk::ShaderEXT::null());
                    self.changed(None, stage).for_each(|bound| {
                        bound.bind_shader(stage, shader.map(|&one| objects.shaders(one)))
                    });
                }
            }
            BindDescriptorSets {
                pipelineBindPoint: point,
                firstSet,
                descriptorSetCount,
                pDescriptorSets,
                dynamicOffsetCount,
                pDynamicOffsets,
                ..
            } => {
                let (sets, offsets) = (
                    pDescriptorSets.array(descriptorSetCount),
                    pDynamicOffsets.array(dynamicOffsetCount),
                );
                self.changed(Some(point), none)
                    .for_each(|bound| bound.bind_sets(objects, firstSet, sets, offsets));
            }
            BindDescriptorSets2 { pBindDescriptorSetsInfo: info } => {
                let info = info.get::<vk::BindDescriptorSetsInfoKHR<'_>>();
                let sets = array(info.p_descriptor_sets, info.descriptor_set_count);
                let offsets = array(info.p_dynamic_offsets, info.dynamic_offset_count);
                self.changed(None, info.stage_flags)
                    .for_each(|bound| bound.bind_sets(objects, info.first_set, sets, offsets));
            }
            PushDescriptorSet {
                pipelineBindPoint: point,
                layout,
                set,
                descriptorWriteCount,
                pDescriptorWrites,
            } => {
                let writes = pDescriptorWrites.array(descriptorWriteCount);
                self.changed(Some(point), none)
                    .for_each(|bound| bound.push(steps, layout, set, writes));
            }
            PushDescriptorSet2 { pPushDescriptorSetInfo: info } => {
                let info = info.get::<vk::PushDescriptorSetInfoKHR<'_>>();
                let writes = array(info.p_descriptor_writes, info.descriptor_write_count);
                self.changed(None, info.stage_flags)
                    .for_each(|bound| bound.push(steps, info.layout, info.set, writes));
            }
            SetDescriptorBufferOffsetsEXT {
                pipelineBindPoint: point, firstSet, setCount, ..
            } => {
                self.changed(Some(point), none)
                    .for_each(|bound| bound.bind_opaque(firstSet, setCount));
            }
            SetDescriptorBufferOffsets2EXT { pSetDescriptorBufferOffsetsInfo: info } => {
                let info = info.get::<vk::SetDescriptorBufferOffsetsInfoEXT<'_>>();
                self.changed(None, info.stage_flags)
                    .for_each(|bound| bound.bind_opaque(info.first_set, info.set_count));
            }
            BindResourceHeapEXT { .. } | PushDataEXT { .. } => {
                self.uses_heap = true;
                self.changed(None, Stage::ALL).for_each(drop);
            }
            // It binds shaders that the pipeline's own stages do not hold.
            BindPipelineShaderGroupNV { pipelineBindPoint: point, .. } => {
                self.changed(Some(point), none).for_each(|bound| bound.code = None);
            }
            _ => {}
        }
    }

    pub(super) fn reads_draw_index(&self) -> bool {
        self.points[BindPoint::Graphics as usize]
            .code
            .as_ref()
            .is_none_or(|code| code.reads_draw_index)
    }

    /// The set that holds a binding, unless its descriptors were pushed.
    pub(super) fn set_of(&self, point: BindPoint, binding: Binding) -> Option<vk::DescriptorSet> {
        match self.points[point as usize].sets.get(&binding.set)? {
            Bound::Set(handle, _) => Some(*handle),
            _ => None,
        }
    }

    /// Those at a binding, as far as they are known.
    pub(super) fn textures(
        &self,
        point: BindPoint,
        at: Binding,
        objects: &Objects,
    ) -> Vec<vk::ImageView> {
        let views = |set: &DescriptorSet| {
            let own = set.layout.bindings.iter().find(|one| one.number == at.binding)?;
            let view = |(_, target): (_, &Target)| {
                if let &Target::Texture(view) = target { Some(view) } else { None }
            };
            Some(set.targets.range(own.slots.clone()).filter_map(view).collect())
        };
        let found = match self.points[point as usize].sets.get(&at.set) {
            Some(Bound::Set(handle, _)) => {
                objects.descriptor_set(*handle, |set| views(set)).flatten()
            }
            Some(Bound::Pushed(set)) => views(set),
            _ => None,
        };
        found.unwrap_or_default()
    }

    /// Notes what the shaders at a bind point may write.
    pub(super) fn run(&mut self, point: BindPoint, objects: &Objects) {
        let (bound, writes) = (&mut self.points[point as usize], &mut self.writes);
        if std::mem::replace(&mut bound.is_noted, true) {
            return;
        }
        let code = bound.code.as_deref();
        writes.addresses |= code.is_none_or(|code| code.writes_addresses);
        writes.any_storage |= code.is_some_and(|code| code.writes_unbound)
            || (self.uses_heap && code.is_none_or(|code| !code.written_bindings.is_empty()));
        for (&number, set) in &bound.sets {
            let written =
                code.map(|code| code.written_bindings.iter().filter(|one| one.set == number));
            if written.clone().is_some_and(|mut written| written.next().is_none()) {
                continue;
            }
            let is_written = |binding| {
                written.clone().is_none_or(|mut all| all.any(|one| one.binding == binding))
            };
            match set {
                Bound::Opaque => writes.any_storage = true,
                Bound::Pushed(set) => writes.add(set, &[], |binding, _| is_written(binding)),
                Bound::Set(handle, offsets) => {
                    _ = objects.descriptor_set(*handle, |set| {
                        writes.add(set, offsets, |binding, is_dynamic| {
                            is_written(binding)
                                && (self.seen.insert((*handle, binding)) || is_dynamic)
                        });
                    })
                }
            }
        }
    }
}

impl ShaderWrites {
    /// Adds the targets of the bindings that `is_new` holds for, given the number and whether it is dynamic.
    fn add(
        &mut self,
        set: &DescriptorSet,
        offsets: &[u32],
        mut is_new: impl FnMut(u32, bool) -> bool,
    ) {
        for binding in
            set.layout.bindings.iter().filter(|one| is_new(one.number, one.first_offset.is_some()))
        {
            self.any_storage |= set.is_opaque;
            let is_array = binding.slots.end - binding.slots.start > 1;
            let targets = if is_array { &mut self.in_arrays } else { &mut self.targets };
            for (slot, &(mut target)) in set.targets.range(binding.slots.clone()) {
                if let (Target::Buffer { offset, .. }, Some(first)) =
                    (&mut target, binding.first_offset)
                {
                    let position = first as usize + (slot - binding.slots.start) as usize;
                    *offset =
                        offset.saturating_add(offsets.get(position).copied().unwrap_or(0).into());
                }
                targets.insert(target);
            }
        }
    }
}

impl AtPoint {
    fn bind_shader(&mut self, stage: Stage, shader: Option<Shaders>) {
        self.shader_objects.remove(&stage);
        self.shader_objects.extend(shader.map(|shader| (stage, shader)));
        self.code = Shaders::together(self.shader_objects.values().cloned()).reflection;
    }

    fn bind_sets(
        &mut self,
        objects: &Objects,
        first: u32,
        sets: &[vk::DescriptorSet],
        mut offsets: &[u32],
    ) {
        for (number, &set) in (first..).zip(sets) {
            let count = (!offsets.is_empty())
                .then(|| objects.descriptor_set(set, |set| set.layout.offsets));
            let own = offsets.split_off(..count.flatten().unwrap_or(0) as usize);
            self.sets.insert(number, Bound::Set(set, own.unwrap_or_default().to_vec()));
        }
    }

    fn bind_opaque(&mut self, first: u32, count: u32) {
        self.sets.extend((first..).take(count as usize).map(|number| (number, Bound::Opaque)));
    }

    /// Descriptors that it does not write stay as they are.
    unsafe fn push(
        &mut self,
        steps: &Steps<'_>,
        layout: vk::PipelineLayout,
        number: u32,
        writes: &[vk::WriteDescriptorSet<'_>],
    ) {
        let layout =
            steps.layouts.get(&layout).and_then(|layout| layout.sets.get(number as usize)?.clone());
        let bound = match (self.sets.remove(&number), layout) {
            (_, None) => Bound::Opaque,
            (Some(Bound::Pushed(set)), Some(layout)) if set.layout.bindings == layout.bindings => {
                Bound::Pushed(set)
            }
            (_, Some(layout)) => Bound::Pushed(DescriptorSet::new(layout)),
        };
        if let Bound::Pushed(set) = self.sets.entry(number).or_insert(bound) {
            writes.iter().for_each(|write| set.write(write));
        }
    }
}

#[cfg(test)]
mod tests {
    use ash::vk::Handle;

    use super::*;
    use crate::state::{Details, descriptors::SetLayout};

    #[test]
    fn descriptors_that_were_written_unseen_or_copied_from_those_may_point_anywhere() {
        let binding = vk::DescriptorSetLayoutBinding::default().descriptor_count(1);
        let bindings = [binding.descriptor_type(vk::DescriptorType::STORAGE_BUFFER)];
        let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
        let objects = Objects::default();
        // SAFETY: the info is whole.
        let layout = Arc::new(unsafe { SetLayout::new(&info, &objects) });
        let sets @ [mapped, copy, _] = [1, 2, 3].map(vk::DescriptorSet::from_raw);
        for set in sets {
            objects.insert(set, Details::DescriptorSet(DescriptorSet::new(layout.clone())));
        }
        objects.descriptor_set(mapped, |set| set.is_opaque = true);
        objects.copy_descriptors(
            &vk::CopyDescriptorSet::default().src_set(mapped).dst_set(copy).descriptor_count(1),
        );
        let writes_anywhere = sets.map(|set| {
            let mut bindings = Bindings::default();
            bindings.points[BindPoint::Compute as usize].bind_sets(&objects, 0, &[set], &[]);
            bindings.run(BindPoint::Compute, &objects);
            bindings.writes.any_storage
        });
        assert_eq!(writes_anywhere, [true, true, false]);
    }
}
