//! Hooks for descriptors and their layouts, which only replay needs.

use std::{ffi::c_void, sync::Arc};

use ash::vk;

use super::{
    handles::Allocator,
    hook::hooks,
    objects::{create, destroy, destroy_later},
    resources::then,
};
use crate::{
    chain::array,
    state::{
        Details,
        descriptors::{PipelineLayout, SetLayout, Template},
    },
};

hooks! {
    static HOOKS: Descriptors;

    PFN_vkCreateDescriptorSetLayout(
        handle: vk::Device, info: *const vk::DescriptorSetLayoutCreateInfo<'_>, allocator: Allocator<'_>,
        out: *mut vk::DescriptorSetLayout,
    ) -> vk::Result = |device, next| create(device, next.forward(), out, || Details::SetLayout(Arc::new(SetLayout::new(&*info, &device.objects))));
    PFN_vkDestroyDescriptorSetLayout(handle: vk::Device, object: vk::DescriptorSetLayout, allocator: Allocator<'_>) = |device, next| {
        destroy_later(device, (handle, object, allocator), device.functions.destroy_descriptor_set_layout, || next.forward());
    };
    PFN_vkCreatePipelineLayout(
        handle: vk::Device, info: *const vk::PipelineLayoutCreateInfo<'_>, allocator: Allocator<'_>, out: *mut vk::PipelineLayout,
    ) -> vk::Result = |device, next| create(device, next.forward(), out, || {
        let sets = array((*info).p_set_layouts, (*info).set_layout_count).iter().map(|&one| device.objects.set_layout(one));
        Details::PipelineLayout(Arc::new(PipelineLayout { sets: sets.collect(), destruction: Default::default() }))
    });
    PFN_vkDestroyPipelineLayout(handle: vk::Device, object: vk::PipelineLayout, allocator: Allocator<'_>) = |device, next| {
        destroy_later(device, (handle, object, allocator), device.functions.destroy_pipeline_layout, || next.forward());
    };

    PFN_vkCreateDescriptorPool(
        handle: vk::Device, info: *const vk::DescriptorPoolCreateInfo<'_>, allocator: Allocator<'_>, out: *mut vk::DescriptorPool,
    ) -> vk::Result = |device, next| create(device, next.forward(), out, || Details::DescriptorPool(Default::default()));
    PFN_vkResetDescriptorPool(handle: vk::Device, pool: vk::DescriptorPool, flags: vk::DescriptorPoolResetFlags) -> vk::Result
        = |device, next| { device.objects.free_descriptor_sets(pool, None); next.forward() };
    PFN_vkDestroyDescriptorPool(handle: vk::Device, pool: vk::DescriptorPool, allocator: Allocator<'_>)
        = |device, next| { device.objects.free_descriptor_sets(pool, None); destroy(device, next, pool) };
    PFN_vkAllocateDescriptorSets(
        handle: vk::Device, info: *const vk::DescriptorSetAllocateInfo<'_>, out: *mut vk::DescriptorSet,
    ) -> vk::Result = |device, next| {
        then(next, || device.objects.add_descriptor_sets(&*info, array(out, (*info).descriptor_set_count)))
    };
    PFN_vkFreeDescriptorSets(handle: vk::Device, pool: vk::DescriptorPool, count: u32, sets: *const vk::DescriptorSet) -> vk::Result
        = |device, next| { device.objects.free_descriptor_sets(pool, Some(array(sets, count))); next.forward() };
    PFN_vkUpdateDescriptorSets(
        handle: vk::Device, write_count: u32, writes: *const vk::WriteDescriptorSet<'_>, copy_count: u32,
        copies: *const vk::CopyDescriptorSet<'_>,
    ) = |device, next| {
        next.forward();
        array(writes, write_count).iter().for_each(|write| device.objects.write_descriptors(write.dst_set, write));
        array(copies, copy_count).iter().for_each(|copy| device.objects.copy_descriptors(copy));
    };

    PFN_vkGetDescriptorSetHostMappingVALVE(handle: vk::Device, set: vk::DescriptorSet, out: *mut *mut c_void)
        = |device, next| { device.objects.descriptor_set(set, |set| set.is_opaque = true); next.forward() };

    PFN_vkCreateDescriptorUpdateTemplate | PFN_vkCreateDescriptorUpdateTemplateKHR(
        handle: vk::Device, info: *const vk::DescriptorUpdateTemplateCreateInfo<'_>, allocator: Allocator<'_>,
        out: *mut vk::DescriptorUpdateTemplate,
    ) -> vk::Result = |device, next| create(device, next.forward(), out, || Details::Template(Arc::new(Template::new(&*info))));
    PFN_vkDestroyDescriptorUpdateTemplate | PFN_vkDestroyDescriptorUpdateTemplateKHR(
        handle: vk::Device, object: vk::DescriptorUpdateTemplate, allocator: Allocator<'_>,
    ) = |device, next| destroy(device, next, object);
    PFN_vkUpdateDescriptorSetWithTemplate | PFN_vkUpdateDescriptorSetWithTemplateKHR(
        handle: vk::Device, set: vk::DescriptorSet, template: vk::DescriptorUpdateTemplate, data: *const c_void,
    ) = |device, next| {
        next.forward();
        if let Some(template) = device.objects.template(template).filter(|template| template.has_kept(&device.objects)) {
            template.writes(data).for_each(|(write, _)| device.objects.write_descriptors(set, &write));
        }
    };
}
