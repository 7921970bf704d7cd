//! Render passes of both kinds, described for sampling.

use std::{ffi::c_void, ops::Range, sync::Arc};

use ash::vk::{self, ImageLayout, RenderingFlags};
use gpa_vulkan::{Contents, RenderPass, Subpass};

use super::{Details, Name, Objects, descriptors::Destruction, objects::key};
use crate::{
    call::Pointer,
    chain::{array, find},
    copy::CreateInfo,
};

/// The layouts that an attachment has before and after a render pass.
#[derive(Clone, Copy)]
pub(crate) struct AttachmentLayouts {
    pub(crate) main: [ImageLayout; 2],
    pub(crate) stencil: [ImageLayout; 2],
}

/// A `VkRenderPass`.
#[derive(Default)]
pub(crate) struct RenderPassInfo {
    /// For each subpass.
    pub(crate) view_masks: Vec<u32>,
    /// The samples per pixel, if all subpasses agree on them.
    samples: Option<u32>,
    layouts: Vec<AttachmentLayouts>,
    /// For each subpass, whether it uses a colour attachment, and whether one for depth or stencil.
    pub(super) targets: Vec<(bool, bool)>,
    /// Of either kind. It is absent if it could not be copied.
    pub(crate) create_info: Option<CreateInfo>,
    pub(crate) destruction: Destruction,
}

/// The [`targets`](RenderPassInfo::targets) of either kind of create info.
macro_rules! subpass_targets {
    ($info:ident) => {
        Vec::from_iter(array($info.p_subpasses, $info.subpass_count).iter().map(|subpass| {
            let colours = array(subpass.p_color_attachments, subpass.color_attachment_count);
            let [colour, depth] = [colours, array(subpass.p_depth_stencil_attachment, 1)]
                .map(|all| all.iter().any(|one| one.attachment != vk::ATTACHMENT_UNUSED));
            (colour, depth)
        }))
    };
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
unsafe fn renders_with_own_samples(chain: *const c_void) -> bool {
    find::<vk::MultisampledRenderToSingleSampledInfoEXT<'_>>(chain)
        .is_some_and(|info| info.multisampled_render_to_single_sampled_enable != 0)
}

impl RenderPassInfo {
    pub(crate) unsafe fn new(info: &vk::RenderPassCreateInfo<'_>) -> Self {
        let multiview = find::<vk::RenderPassMultiviewCreateInfo<'_>>(info.p_next);
        let masks = multiview.map(|views| array(views.p_view_masks, views.subpass_count));
        let layouts = array(info.p_attachments, info.attachment_count).iter().map(|attachment| {
            let main = [attachment.initial_layout, attachment.final_layout];
            AttachmentLayouts { main, stencil: main }
        });
        let (masks, samples) =
            (masks.unwrap_or_default().to_vec(), subpass_samples!(info, |_| false));
        Self::of_parts(Pointer::to(info), masks, samples, layouts.collect(), subpass_targets!(info))
    }

    pub(crate) unsafe fn new2(info: &vk::RenderPassCreateInfo2<'_>) -> Self {
        let masks = array(info.p_subpasses, info.subpass_count).iter().map(|s| s.view_mask);
        let has_own = |s: &vk::SubpassDescription2<'_>| renders_with_own_samples(s.p_next);
        let layouts = array(info.p_attachments, info.attachment_count).iter().map(|attachment| {
            let main = [attachment.initial_layout, attachment.final_layout];
            let own = find::<vk::AttachmentDescriptionStencilLayout<'_>>(attachment.p_next);
            let stencil =
                own.map_or(main, |own| [own.stencil_initial_layout, own.stencil_final_layout]);
            AttachmentLayouts { main, stencil }
        });
        Self::of_parts(
            Pointer::to(info),
            masks.collect(),
            subpass_samples!(info, has_own),
            layouts.collect(),
            subpass_targets!(info),
        )
    }

    unsafe fn of_parts(
        info: Pointer,
        mut view_masks: Vec<u32>,
        samples: impl ExactSizeIterator<Item = Option<u32>>,
        layouts: Vec<AttachmentLayouts>,
        targets: Vec<(bool, bool)>,
    ) -> Self {
        view_masks.resize(samples.len(), 0);
        let samples = samples.reduce(|first, next| first.filter(|_| first == next)).flatten();
        let (create_info, destruction) = (CreateInfo::new(info, &|_| {}), Destruction::default());
        Self { view_masks, samples, layouts, targets, create_info, destruction }
    }
}

/// A render pass that a command buffer begins.
pub(crate) struct RenderPassInstance {
    pub(crate) render_pass: RenderPass,
    pub(crate) later_subpasses: Vec<Subpass>,
    /// Whether it suspends or resumes, so that no timestamp may stand around it.
    pub(crate) is_split: bool,
    pub(crate) size: vk::Extent2D,
    /// The first of these that has a text labels it.
    pub(crate) names: Vec<Name>,
}

/// Without attachments, only the pipelines know the `samples` per pixel.
fn describe(size: vk::Extent2D, samples: Option<u32>) -> RenderPass {
    let render_pass = RenderPass::new(size.width, size.height);
    samples.map_or(render_pass.unknown_samples(), |samples| render_pass.samples(samples))
}

impl Objects {
    pub(crate) fn render_pass(&self, handle: vk::RenderPass) -> Option<Arc<RenderPassInfo>> {
        self.get(handle, |details| match details {
            Details::RenderPass(info) => Some(info.clone()),
            _ => None,
        })
    }

    /// The view and layouts of each attachment of a render pass that begins.
    pub(crate) unsafe fn attachments(
        &self,
        info: &vk::RenderPassBeginInfo<'_>,
    ) -> Vec<(vk::ImageView, AttachmentLayouts)> {
        let given = find::<vk::RenderPassAttachmentBeginInfo<'_>>(info.p_next);
        let given =
            given.map(|all| array(all.p_attachments, all.attachment_count)).unwrap_or_default();
        let layouts = &self.render_pass(info.render_pass).unwrap_or_default().layouts;
        let pair = |details: &Details| match details {
            Details::Framebuffer { attachments, .. } => Some(
                attachments.iter().chain(given).copied().zip(layouts.iter().copied()).collect(),
            ),
            _ => None,
        };
        self.get(info.framebuffer, pair).unwrap_or_default()
    }

    /// The layers of its views whose layouts a render pass changes, in runs.
    pub(crate) fn attached_layers(&self, info: &vk::RenderPassBeginInfo<'_>) -> Vec<Range<u32>> {
        let masks = &self.render_pass(info.render_pass).unwrap_or_default().view_masks;
        let views = masks.iter().fold(0, |all, one| all | one);
        if views == 0 {
            return Vec::from_iter(self.layers_of(info.framebuffer).map(|layers| 0..layers));
        }
        let views = Vec::from_iter((0..u32::BITS).filter(|view| views >> view & 1 == 1));
        views.chunk_by(|a, b| a + 1 == *b).map(|run| run[0]..run[0] + run.len() as u32).collect()
    }

    fn layers_of(&self, framebuffer: vk::Framebuffer) -> Option<u32> {
        self.get(framebuffer, |details| match details {
            Details::Framebuffer { layers, .. } => Some(*layers),
            _ => None,
        })
    }

    /// An image that no hook saw made is a swapchain's, and has one sample.
    fn samples_of(&self, image: vk::Image) -> u32 {
        self.image(image, |image| image.shape.samples.as_raw()).unwrap_or(1)
    }

    pub(crate) fn render_pass_instance(
        &self,
        info: &vk::RenderPassBeginInfo<'_>,
        contents: Contents,
    ) -> RenderPassInstance {
        let (known, size) =
            (self.render_pass(info.render_pass).unwrap_or_default(), info.render_area.extent);
        let layers = self.layers_of(info.framebuffer);
        let mut masks = known.view_masks.iter().copied();
        let names = [self.name(key(info.render_pass)), self.name(key(info.framebuffer))];
        RenderPassInstance {
            render_pass: describe(size, known.samples)
                .layers(layers.unwrap_or(1))
                .view_mask(masks.next().unwrap_or(0))
                .contents(contents),
            later_subpasses: masks.map(|mask| Subpass::new().view_mask(mask)).collect(),
            is_split: false,
            size,
            names: names.into_iter().flatten().collect(),
        }
    }

    pub(crate) unsafe fn rendering_instance(
        &self,
        info: &vk::RenderingInfo<'_>,
    ) -> RenderPassInstance {
        let colours = array(info.p_color_attachments, info.color_attachment_count).iter();
        let others = [info.p_depth_attachment.as_ref(), info.p_stencil_attachment.as_ref()];
        let views = colours.chain(others.into_iter().flatten()).map(|a| a.image_view);
        let targets: Vec<_> = views.filter_map(|view| Some((view, self.view(view)?.0))).collect();
        let samples = targets.iter().map(|&(_, image)| self.samples_of(image)).max();
        let names =
            targets.iter().flat_map(|&(view, image)| [self.name(key(view)), self.name(key(image))]);
        let (size, has) = (info.render_area.extent, |flag| info.flags.contains(flag));
        let secondaries = has(RenderingFlags::CONTENTS_SECONDARY_COMMAND_BUFFERS)
            && !has(RenderingFlags::CONTENTS_INLINE_EXT);
        RenderPassInstance {
            render_pass: describe(size, samples.filter(|_| !renders_with_own_samples(info.p_next)))
                .layers(info.layer_count)
                .view_mask(info.view_mask)
                .contents(if secondaries { Contents::Secondaries } else { Contents::Inline })
                .suspending(has(RenderingFlags::SUSPENDING))
                .resuming(has(RenderingFlags::RESUMING)),
            later_subpasses: Vec::new(),
            is_split: has(RenderingFlags::SUSPENDING) || has(RenderingFlags::RESUMING),
            size,
            names: names.flatten().collect(),
        }
    }

    /// The subpass that a secondary command buffer continues.
    pub(crate) unsafe fn inherited_subpass(
        &self,
        info: &vk::CommandBufferInheritanceInfo<'_>,
    ) -> Subpass {
        let dynamic = find::<vk::CommandBufferInheritanceRenderingInfo<'_>>(info.p_next);
        let of_subpass =
            |pass: Arc<RenderPassInfo>| pass.view_masks.get(info.subpass as usize).copied();
        let mask = self.render_pass(info.render_pass).and_then(of_subpass);
        Subpass::new().view_mask(mask.or(dynamic.map(|dynamic| dynamic.view_mask)).unwrap_or(0))
    }
}

#[cfg(test)]
mod tests {
    use ash::vk::Handle;

    use super::*;
    use crate::state::image::{Image, Shape};

    #[test]
    fn a_swapchain_image_does_not_take_the_samples_of_the_image_whose_handle_it_has() {
        let (objects, image) = (Objects::default(), vk::Image::from_raw(1));
        let shape =
            Shape::new(&vk::ImageCreateInfo::default().samples(vk::SampleCountFlags::TYPE_4));
        objects
            .insert(image, Details::Image(Box::new(Image::new(shape, false, Default::default()))));
        assert_eq!(objects.samples_of(image), 4);
        objects.remove(image);
        assert_eq!(objects.samples_of(image), 1);
    }
}
