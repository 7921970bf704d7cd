//! Render passes of both kinds, described for sampling.

use std::ffi::c_void;

use ash::vk::{self, RenderingFlags};
use gpa_vulkan::{Contents, RenderPass, Subpass};

use super::{Details, Name, Objects};
use crate::chain::{array, find};

/// A `VkRenderPass`: each subpass's view mask, and the samples per pixel if all agree on them.
#[derive(Clone, Default)]
pub(crate) struct RenderPassInfo {
    view_masks: Vec<u32>,
    samples: Option<u32>,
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
        Self::of_subpasses(masks.unwrap_or_default().to_vec(), subpass_samples!(info, |_| false))
    }

    pub(crate) unsafe fn new2(info: &vk::RenderPassCreateInfo2<'_>) -> Self {
        let masks = array(info.p_subpasses, info.subpass_count).iter().map(|s| s.view_mask);
        let has_own = |s: &vk::SubpassDescription2<'_>| renders_with_own_samples(s.p_next);
        Self::of_subpasses(masks.collect(), subpass_samples!(info, has_own))
    }

    fn of_subpasses(
        mut view_masks: Vec<u32>,
        samples: impl ExactSizeIterator<Item = Option<u32>>,
    ) -> Self {
        view_masks.resize(samples.len(), 0);
        let samples = samples.reduce(|first, next| first.filter(|_| first == next)).flatten();
        Self { view_masks, samples }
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
    fn render_pass(&self, handle: vk::RenderPass) -> Option<RenderPassInfo> {
        self.get(handle, |details| match details {
            Details::RenderPass(info) => Some(info.clone()),
            _ => None,
        })
    }

    fn image_of(&self, view: vk::ImageView) -> Option<vk::Image> {
        self.get(view, |details| match details {
            Details::ImageView { image } => Some(*image),
            _ => None,
        })
    }

    /// An image that no hook saw made is a swapchain's, and has one sample.
    fn samples_of(&self, image: vk::Image) -> u32 {
        let samples = self.get(image, |details| match details {
            Details::Image { samples } => Some(*samples),
            _ => None,
        });
        samples.unwrap_or(1)
    }

    pub(crate) fn render_pass_instance(
        &self,
        info: &vk::RenderPassBeginInfo<'_>,
        contents: Contents,
    ) -> RenderPassInstance {
        let (known, size) =
            (self.render_pass(info.render_pass).unwrap_or_default(), info.render_area.extent);
        let layers = self.get(info.framebuffer, |details| match details {
            Details::Framebuffer { layers } => Some(*layers),
            _ => None,
        });
        let mut masks = known.view_masks.into_iter();
        let names = [self.name(info.render_pass), self.name(info.framebuffer)];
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
        let targets: Vec<_> = views.filter_map(|view| Some((view, self.image_of(view)?))).collect();
        let samples = targets.iter().map(|&(_, image)| self.samples_of(image)).max();
        let names = targets.iter().flat_map(|&(view, image)| [self.name(view), self.name(image)]);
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
        let of_subpass = |pass: RenderPassInfo| pass.view_masks.get(info.subpass as usize).copied();
        let mask = self.render_pass(info.render_pass).and_then(of_subpass);
        Subpass::new().view_mask(mask.or(dynamic.map(|dynamic| dynamic.view_mask)).unwrap_or(0))
    }
}

#[cfg(test)]
mod tests {
    use ash::vk::Handle;

    use super::*;

    #[test]
    fn a_swapchain_image_does_not_take_the_samples_of_the_image_whose_handle_it_has() {
        let (objects, image) = (Objects::default(), vk::Image::from_raw(1));
        objects.insert(image, Details::Image { samples: 4 });
        assert_eq!(objects.samples_of(image), 4);
        objects.remove(image);
        assert_eq!(objects.samples_of(image), 1);
    }
}
