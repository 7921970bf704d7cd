//! What the layer must remember of the program's objects to describe its commands.

use ash::vk::{self, Handle};
use dashmap::DashMap;
use gpa_vulkan::Subpass;

use crate::{
    capture,
    chain::{array, find},
    device::device_of,
    hook_table,
    instance::Allocator,
    shaders::module_hash,
};

/// Each subpass with its view mask, and the samples per pixel if all subpasses agree on them.
#[derive(Clone, Default)]
pub(crate) struct RenderPassInfo {
    pub(crate) subpasses: Vec<Subpass>,
    pub(crate) view_mask: u32,
    pub(crate) samples: Option<u32>,
}

/// A handle that is used again overwrites its entry, so only an image's destruction need be seen.
#[derive(Default)]
pub(crate) struct Objects {
    /// For shader modules, shader objects and pipelines, a hash of their shaders.
    pub(crate) hashes: DashMap<(vk::ObjectType, u64), u64>,
    pub(crate) names: DashMap<(vk::ObjectType, u64), u32>,
    pub(crate) render_passes: DashMap<vk::RenderPass, RenderPassInfo>,
    /// The layers of each framebuffer.
    pub(crate) framebuffers: DashMap<vk::Framebuffer, u32>,
    /// The samples per pixel of images and their views.
    pub(crate) samples: DashMap<(vk::ObjectType, u64), u32>,
    pub(crate) query_types: DashMap<vk::QueryPool, vk::QueryType>,
    pub(crate) command_pools: DashMap<vk::CommandPool, (u32, vk::CommandPoolCreateFlags)>,
}

pub(crate) fn key<H: Handle>(handle: H) -> (vk::ObjectType, u64) {
    (H::TYPE, handle.as_raw())
}

impl Objects {
    pub(crate) fn hash(&self, handle: impl Handle) -> u64 {
        self.hashes.get(&key(handle)).map_or(0, |hash| *hash)
    }

    /// The number of its name, or 0.
    pub(crate) fn name(&self, handle: impl Handle) -> u32 {
        self.names.get(&key(handle)).map_or(0, |name| *name)
    }

    pub(crate) fn created(&self, handle: impl Handle + Copy, hash: u64) {
        self.hashes.insert(key(handle), hash);
        self.names.remove(&key(handle));
    }
}

hook_table! {
    create_shader_module: b"vkCreateShaderModule",
    create_render_pass: b"vkCreateRenderPass",
    create_render_pass2: b"vkCreateRenderPass2" | b"vkCreateRenderPass2KHR",
    create_framebuffer: b"vkCreateFramebuffer",
    create_buffer: b"vkCreateBuffer",
    create_image: b"vkCreateImage",
    destroy_image: b"vkDestroyImage",
    create_image_view: b"vkCreateImageView",
    create_query_pool: b"vkCreateQueryPool",
    create_command_pool: b"vkCreateCommandPool",
    set_name: b"vkSetDebugUtilsObjectNameEXT",
}

/// For each subpass of either kind of create info, the most samples of what it draws to.
macro_rules! subpass_samples {
    ($info:ident, $has_own:expr) => {
        array($info.p_subpasses, $info.subpass_count).iter().map(|subpass| {
            let colours = array(subpass.p_color_attachments, subpass.color_attachment_count);
            let all = array($info.p_attachments, $info.attachment_count);
            let used = colours.iter().chain(subpass.p_depth_stencil_attachment.as_ref());
            let samples =
                used.filter_map(|used| Some(all.get(used.attachment as usize)?.samples.as_raw()));
            samples.max().filter(|_| !$has_own(subpass))
        })
    };
}

/// Whether a subpass or dynamic rendering with this chain rasterises more samples than it stores.
pub(crate) unsafe fn renders_with_own_samples(chain: *const std::ffi::c_void) -> bool {
    find::<vk::MultisampledRenderToSingleSampledInfoEXT<'_>>(chain)
        .is_some_and(|info| info.multisampled_render_to_single_sampled_enable != 0)
}

/// Hooks that create one object and then note something about it.
macro_rules! creating {
    ($($table:ident.$name:ident($info:ident: $info_type:ty => $made:ident: $made_type:ty) |$objects:ident| $note:expr;)*) => {$(
        unsafe extern "system" fn $name(
            handle: vk::Device,
            $info: &$info_type,
            allocator: Allocator,
            out: *mut $made_type,
        ) -> vk::Result {
            let device = device_of(handle);
            let result = (device.next.$table().$name)(handle, $info, allocator, out);
            if result == vk::Result::SUCCESS {
                let ($objects, $made) = (&device.objects, *out);
                $objects.names.remove(&key($made));
                _ = $note;
            }
            result
        }
    )*};
}

creating! {
    fp_v1_0.create_shader_module(info: vk::ShaderModuleCreateInfo<'_> => module: vk::ShaderModule)
        |objects| objects.created(module, module_hash(info));
    fp_v1_0.create_framebuffer(info: vk::FramebufferCreateInfo<'_> => framebuffer: vk::Framebuffer)
        |objects| objects.framebuffers.insert(framebuffer, info.layers);
    fp_v1_0.create_buffer(info: vk::BufferCreateInfo<'_> => buffer: vk::Buffer) |objects| info;
    fp_v1_0.create_image(info: vk::ImageCreateInfo<'_> => image: vk::Image)
        |objects| objects.samples.insert(key(image), info.samples.as_raw());
    fp_v1_0.create_image_view(info: vk::ImageViewCreateInfo<'_> => view: vk::ImageView) |objects| {
        let samples = objects.samples.get(&key(info.image)).map_or(1, |samples| *samples);
        objects.samples.insert(key(view), samples);
        objects.names.insert(key(view), objects.name(info.image))
    };
    fp_v1_0.create_query_pool(info: vk::QueryPoolCreateInfo<'_> => pool: vk::QueryPool)
        |objects| objects.query_types.insert(pool, info.query_type);
    fp_v1_0.create_command_pool(info: vk::CommandPoolCreateInfo<'_> => pool: vk::CommandPool)
        |objects| objects.command_pools.insert(pool, (info.queue_family_index, info.flags));
    fp_v1_0.create_render_pass(info: vk::RenderPassCreateInfo<'_> => pass: vk::RenderPass) |objects| {
        let multiview = find::<vk::RenderPassMultiviewCreateInfo<'_>>(info.p_next);
        let masks = multiview.map_or(&[][..], |views| array(views.p_view_masks, views.subpass_count));
        let masks = (0..info.subpass_count as usize).map(|index| masks.get(index).copied().unwrap_or(0));
        let samples = subpass_samples!(info, |_| false);
        objects.render_passes.insert(pass, render_pass_info(masks, samples))
    };
    fp_v1_2.create_render_pass2(info: vk::RenderPassCreateInfo2<'_> => pass: vk::RenderPass) |objects| {
        let masks = array(info.p_subpasses, info.subpass_count).iter().map(|subpass| subpass.view_mask);
        let samples = subpass_samples!(info, |subpass: &vk::SubpassDescription2<'_>| renders_with_own_samples(subpass.p_next));
        objects.render_passes.insert(pass, render_pass_info(masks, samples))
    };
}

fn render_pass_info(
    masks: impl Iterator<Item = u32> + Clone,
    samples: impl Iterator<Item = Option<u32>>,
) -> RenderPassInfo {
    RenderPassInfo {
        view_mask: masks.clone().next().unwrap_or(0),
        subpasses: masks.map(|mask| Subpass::new().view_mask(mask)).collect(),
        samples: samples.reduce(|first, next| first.filter(|_| first == next)).flatten(),
    }
}

/// A swapchain's image may take the handle, and no hook sees those made.
unsafe extern "system" fn destroy_image(
    handle: vk::Device,
    image: vk::Image,
    allocator: Allocator,
) {
    let device = device_of(handle);
    device.objects.samples.remove(&key(image));
    device.objects.names.remove(&key(image));
    (device.next.fp_v1_0().destroy_image)(handle, image, allocator);
}

unsafe extern "system" fn set_name(
    handle: vk::Device,
    info: &vk::DebugUtilsObjectNameInfoEXT<'_>,
) -> vk::Result {
    let device = device_of(handle);
    let name = capture::intern(&info.object_name_as_c_str().unwrap_or_default().to_string_lossy());
    device.objects.names.insert((info.object_type, info.object_handle), name);
    (device.labels.set_debug_utils_object_name_ext)(handle, info)
}

#[cfg(test)]
mod tests {
    use std::{ffi::c_char, ptr};

    use super::*;
    use crate::device::Device;

    /// A driver that gives every object the same handle.
    unsafe extern "system" fn driver(_: vk::Device, name: *const c_char) -> vk::PFN_vkVoidFunction {
        unsafe extern "system" fn create(
            _: vk::Device,
            _: *const (),
            _: Allocator,
            out: &mut u64,
        ) -> vk::Result {
            *out = 1;
            vk::Result::SUCCESS
        }
        extern "system" fn destroy(_: vk::Device, _: vk::Image, _: Allocator) {}
        hook_table! {
            create: b"vkCreateImage" | b"vkCreateImageView",
            destroy: b"vkDestroyImage",
        }
        hook(std::ffi::CStr::from_ptr(name).to_bytes())
    }

    #[test]
    fn a_swapchain_image_does_not_take_the_samples_of_the_image_whose_handle_it_has() {
        let dispatch = 1usize;
        let handle = vk::Device::from_raw(ptr::from_ref(&dispatch).expose_provenance() as u64);
        let info = vk::ImageCreateInfo::default().samples(vk::SampleCountFlags::TYPE_4);
        let (mut image, mut view) = Default::default();
        // SAFETY: the handle points at a dispatch key, and the driver reads nothing.
        unsafe {
            let device = Device::register(handle, driver, None);
            let mut samples_of_view = |image| {
                let info = vk::ImageViewCreateInfo::default().image(image);
                _ = create_image_view(handle, &info, ptr::null(), &mut view);
                device.objects.samples.get(&key(view)).map(|samples| *samples)
            };
            _ = create_image(handle, &info, ptr::null(), &mut image);
            assert_eq!(samples_of_view(image), Some(4));
            destroy_image(handle, image, ptr::null());
            assert_eq!(samples_of_view(image), Some(1));
        }
    }
}
