//! Descriptor sets, and each way to fill them.

use std::ptr;

use gpa_vulkan::ash::{
    Device,
    vk::{self, DescriptorSetLayoutCreateFlags as Flags, DescriptorType as Type},
};

use super::Objects;

/// An array of these is the data for an update template.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) union Descriptor {
    pub(crate) buffer: vk::DescriptorBufferInfo,
    pub(crate) image: vk::DescriptorImageInfo,
    pub(crate) texels: vk::BufferView,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Update {
    Writes,
    /// One write that goes on into the next bindings, which must all be buffers of one type.
    ConsecutiveBindings,
    Template,
    Copies,
}

#[derive(Clone)]
pub(crate) struct SetLayout {
    pub(crate) handle: vk::DescriptorSetLayout,
    flags: Flags,
    /// The type and the number of descriptors of each binding.
    bindings: Vec<(Type, u32)>,
}

impl SetLayout {
    /// A write for each element of each binding, in order.
    pub(crate) fn writes<'a>(
        &self,
        set: vk::DescriptorSet,
        descriptors: &'a [Descriptor],
    ) -> Vec<vk::WriteDescriptorSet<'a>> {
        let elements = (0..).zip(&self.bindings).flat_map(|(binding, &(kind, count))| {
            (0..count).map(move |element| (binding, element, kind))
        });
        let write = |((binding, element, kind), descriptor): (_, &Descriptor)| {
            // The specification says that the pointers for other types are ignored.
            let pointer = |used| if used { ptr::from_ref(descriptor) } else { ptr::dangling() };
            let is_image = matches!(
                kind,
                Type::SAMPLED_IMAGE
                    | Type::COMBINED_IMAGE_SAMPLER
                    | Type::STORAGE_IMAGE
                    | Type::INPUT_ATTACHMENT
            );
            let is_texel = kind == Type::STORAGE_TEXEL_BUFFER;
            vk::WriteDescriptorSet {
                dst_set: set,
                dst_binding: binding,
                dst_array_element: element,
                descriptor_count: 1,
                descriptor_type: kind,
                p_image_info: pointer(is_image).cast(),
                p_texel_buffer_view: pointer(is_texel).cast(),
                p_buffer_info: pointer(!is_image && !is_texel).cast(),
                ..Default::default()
            }
        };
        elements.zip(descriptors).map(write).collect()
    }
}

impl Objects<'_> {
    pub(crate) fn set_layout(
        &self,
        stages: vk::ShaderStageFlags,
        bindings: &[(Type, u32)],
        flags: Flags,
    ) -> SetLayout {
        let describe = |(binding, &(kind, count))| {
            vk::DescriptorSetLayoutBinding::default()
                .binding(binding)
                .descriptor_type(kind)
                .descriptor_count(count)
                .stage_flags(stages)
        };
        let described: Vec<_> = (0..).zip(bindings).map(describe).collect();
        let late = vk::DescriptorBindingFlags::UPDATE_AFTER_BIND
            | vk::DescriptorBindingFlags::PARTIALLY_BOUND;
        let late = vec![late; bindings.len()];
        let mut late =
            vk::DescriptorSetLayoutBindingFlagsCreateInfo::default().binding_flags(&late);
        let mut info =
            vk::DescriptorSetLayoutCreateInfo::default().flags(flags).bindings(&described);
        if flags == Flags::UPDATE_AFTER_BIND_POOL {
            info = info.push_next(&mut late);
        }
        let created = unsafe { self.device.create_descriptor_set_layout(&info, None) };
        let handle = self.keep(created, Device::destroy_descriptor_set_layout);
        SetLayout { handle, flags, bindings: bindings.to_vec() }
    }

    /// It has room for 16 bytes of a compute shader's push constants.
    pub(crate) fn pipeline_layout(&self, sets: &[&SetLayout]) -> vk::PipelineLayout {
        let sets: Vec<_> = sets.iter().map(|set| set.handle).collect();
        let range =
            [vk::PushConstantRange::default().stage_flags(vk::ShaderStageFlags::COMPUTE).size(16)];
        let info =
            vk::PipelineLayoutCreateInfo::default().set_layouts(&sets).push_constant_ranges(&range);
        self.keep(
            unsafe { self.device.create_pipeline_layout(&info, None) },
            Device::destroy_pipeline_layout,
        )
    }

    /// A template for a set, or for push descriptors of a compute pipeline with this layout.
    pub(crate) fn template(
        &self,
        layout: &SetLayout,
        pushed: Option<vk::PipelineLayout>,
    ) -> vk::DescriptorUpdateTemplate {
        let (stride, mut offset) = (size_of::<Descriptor>(), 0);
        let entry = |(binding, &(kind, count)): (u32, &(Type, u32))| {
            let entry = vk::DescriptorUpdateTemplateEntry::default().offset(offset).stride(stride);
            offset += stride * count as usize;
            entry.dst_binding(binding).descriptor_type(kind).descriptor_count(count)
        };
        let entries: Vec<_> = (0..).zip(&layout.bindings).map(entry).collect();
        let mut info = vk::DescriptorUpdateTemplateCreateInfo::default()
            .descriptor_update_entries(&entries)
            .descriptor_set_layout(layout.handle);
        if let Some(pushed) = pushed {
            info.template_type = vk::DescriptorUpdateTemplateType::PUSH_DESCRIPTORS_KHR;
            info = info.pipeline_layout(pushed).pipeline_bind_point(vk::PipelineBindPoint::COMPUTE);
        }
        let created = unsafe { self.device.create_descriptor_update_template(&info, None) };
        self.keep(created, Device::destroy_descriptor_update_template)
    }

    pub(crate) fn set(
        &self,
        layout: &SetLayout,
        descriptors: &[Descriptor],
        update: Update,
    ) -> vk::DescriptorSet {
        let size = |&(ty, descriptor_count): &_| vk::DescriptorPoolSize { ty, descriptor_count };
        let (device, sizes) = (self.device, layout.bindings.iter().map(size).collect::<Vec<_>>());
        let mut info = vk::DescriptorPoolCreateInfo::default().max_sets(1).pool_sizes(&sizes);
        if layout.flags == Flags::UPDATE_AFTER_BIND_POOL {
            info.flags = vk::DescriptorPoolCreateFlags::UPDATE_AFTER_BIND;
        }
        unsafe {
            let pool = self
                .keep(device.create_descriptor_pool(&info, None), Device::destroy_descriptor_pool);
            let (info, layouts) = (vk::DescriptorSetAllocateInfo::default(), [layout.handle]);
            let set = device
                .allocate_descriptor_sets(&info.descriptor_pool(pool).set_layouts(&layouts))
                .unwrap()[0];
            let writes = layout.writes(set, descriptors);
            match update {
                Update::Writes => device.update_descriptor_sets(&writes, &[]),
                Update::ConsecutiveBindings => device.update_descriptor_sets(
                    &[writes[0].descriptor_count(writes.len() as u32)],
                    &[],
                ),
                Update::Template => {
                    let (template, data) =
                        (self.template(layout, None), descriptors.as_ptr().cast());
                    device.update_descriptor_set_with_template(set, template, data);
                }
                Update::Copies => {
                    let source = self.set(layout, descriptors, Update::Writes);
                    let copy = |(binding, &(_, count))| {
                        let copy = vk::CopyDescriptorSet::default().src_set(source).dst_set(set);
                        copy.src_binding(binding).dst_binding(binding).descriptor_count(count)
                    };
                    device.update_descriptor_sets(
                        &[],
                        &(0..).zip(&layout.bindings).map(copy).collect::<Vec<_>>(),
                    );
                }
            }
            set
        }
    }
}
