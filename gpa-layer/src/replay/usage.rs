//! Adding to the usage of the program's resources, so that replay can copy them.

use std::{ffi::c_void, ptr};

use ash::vk::{self, ImageUsageFlags as Usage};

use super::{Gpu, Replayer};
use crate::{
    chain::{array, find, links},
    copy::{WritableChain, layout_of},
    generated::layouts,
    state::image::Shape,
};

/// Buffers have the same bits.
const TRANSFER: Usage =
    Usage::from_raw(Usage::TRANSFER_SRC.as_raw() | Usage::TRANSFER_DST.as_raw());

/// A create info of the program's, changed if there is a replayer.
pub(crate) struct Copyable<T> {
    pub(crate) info: T,
    /// Whether the resource can be copied from and to.
    pub(crate) is_copyable: bool,
    /// What the program itself uses an image for.
    own_usage: Usage,
    chains: Vec<WritableChain>,
    attachments: Vec<vk::FramebufferAttachmentImageInfo<'static>>,
}

/// The low bits of the usage in a structure that has nothing else.
unsafe fn usage_in(link: *mut vk::BaseOutStructure<'_>) -> Option<*mut Usage> {
    let with_usage = [
        &layouts::VkBufferUsageFlags2CreateInfo,
        &layouts::VkImageUsageFlags2CreateInfoKHR,
        &layouts::VkImageStencilUsageCreateInfo,
        &layouts::VkImageStencilUsage2CreateInfoKHR,
        &layouts::VkImageViewUsageCreateInfo,
        &layouts::VkImageViewUsage2CreateInfoKHR,
    ];
    let layout = layout_of((*link).s_type)?;
    with_usage.into_iter().any(|one| ptr::eq(one, layout)).then(|| link.add(1).cast())
}

/// A transient attachment cannot be copied. Where no memory is lazily allocated, it is like any other.
fn widened(gpu: &Gpu, usage: Usage) -> Usage {
    let is_lazy = |one: &vk::MemoryType| {
        one.property_flags.contains(vk::MemoryPropertyFlags::LAZILY_ALLOCATED)
    };
    match usage.contains(Usage::TRANSIENT_ATTACHMENT)
        && gpu.memory.memory_types_as_slice().iter().any(is_lazy)
    {
        true => usage,
        false => usage & !Usage::TRANSIENT_ATTACHMENT | TRANSFER,
    }
}

/// Whether a driver supports only some combinations of usages for an image, whatever its format allows.
unsafe fn has_fixed_usage(info: &vk::ImageCreateInfo<'_>) -> bool {
    info.tiling == vk::ImageTiling::DRM_FORMAT_MODIFIER_EXT
        || info.flags.contains(vk::ImageCreateFlags::VIDEO_PROFILE_INDEPENDENT_KHR)
        || find::<vk::VideoProfileListInfoKHR<'_>>(info.p_next).is_some()
}

impl<T: Copy> Copyable<T> {
    fn unchanged(info: &T) -> Self {
        let (own_usage, chains, attachments) = Default::default();
        Self { info: *info, is_copyable: false, own_usage, chains, attachments }
    }

    /// Changes a usage, and those in its `chain`. Says whether all then allow copies.
    unsafe fn widen(
        &mut self,
        usage: &mut Usage,
        chain: &mut *const c_void,
        widened: impl Fn(Usage) -> Usage,
    ) -> bool {
        let usages = |chain| links(chain).filter_map(|link| usage_in(link));
        self.own_usage = usages(*chain).fold(*usage, |all, one| all | *one);
        if usages(*chain).next().is_some() {
            let Ok(copy) = WritableChain::new(*chain) else { return false };
            *chain = self.chains.push_mut(copy).first;
        }
        let mut is_copyable = true;
        // A usage of 0 is one that the chain replaces.
        for usage in usages(*chain).chain((!usage.is_empty()).then_some(ptr::from_mut(usage))) {
            *usage = widened(*usage);
            is_copyable &= (*usage).contains(TRANSFER);
        }
        is_copyable
    }
}

impl<'a> Copyable<vk::BufferCreateInfo<'a>> {
    pub(crate) unsafe fn buffer(
        replayer: Option<&Replayer>,
        &(mut info): &vk::BufferCreateInfo<'a>,
    ) -> Self {
        let (mut own, mut usage) = (Self::unchanged(&info), Usage::from_raw(info.usage.as_raw()));
        own.is_copyable =
            replayer.is_some() && own.widen(&mut usage, &mut info.p_next, |usage| usage | TRANSFER);
        Self { info: info.usage(vk::BufferUsageFlags::from_raw(usage.as_raw())), ..own }
    }
}

impl<'a> Copyable<vk::ImageCreateInfo<'a>> {
    pub(crate) unsafe fn image(
        replayer: Option<&Replayer>,
        &(mut info): &vk::ImageCreateInfo<'a>,
    ) -> Self {
        let mut own = Self { own_usage: info.usage, ..Self::unchanged(&info) };
        let is_protected = info.flags.contains(vk::ImageCreateFlags::PROTECTED);
        let Some(Replayer { gpu, .. }) = replayer.filter(|_| !is_protected) else { return own };
        if has_fixed_usage(&info) {
            own.is_copyable = own.widen(&mut info.usage, &mut info.p_next, |usage| usage);
        } else if gpu.can_copy(info.format, info.tiling) {
            own.is_copyable =
                own.widen(&mut info.usage, &mut info.p_next, |usage| widened(gpu, usage));
        }
        Self { info, ..own }
    }

    /// With the program's own usage.
    pub(crate) fn shape(&self) -> Shape {
        Shape { usage: self.own_usage, ..Shape::new(&self.info) }
    }
}

impl<'a> Copyable<vk::ImageViewCreateInfo<'a>> {
    /// A view may narrow its image's usage, and an imageless framebuffer must then name the same.
    pub(crate) unsafe fn view(
        replayer: Option<&Replayer>,
        &(mut info): &vk::ImageViewCreateInfo<'a>,
    ) -> Self {
        let mut own = Self::unchanged(&info);
        if let Some(Replayer { gpu, .. }) = replayer {
            own.widen(&mut Usage::empty(), &mut info.p_next, |usage| widened(gpu, usage));
        }
        Self { info, ..own }
    }
}

impl<'a> Copyable<vk::FramebufferCreateInfo<'a>> {
    /// An imageless one names the usage of its images.
    pub(crate) unsafe fn framebuffer(
        replayer: Option<&Replayer>,
        &(mut info): &vk::FramebufferCreateInfo<'a>,
    ) -> Self {
        type Attachments<'a> = vk::FramebufferAttachmentsCreateInfo<'a>;
        let mut own = Self::unchanged(&info);
        let Some((Replayer { gpu, .. }, given)) =
            replayer.zip(find::<Attachments<'_>>(info.p_next))
        else {
            return own;
        };
        let Ok(chain) = WritableChain::new(info.p_next) else { return own };
        let all = given.p_attachment_image_infos.cast::<vk::FramebufferAttachmentImageInfo<'_>>();
        for &(mut one) in array(all, given.attachment_image_info_count) {
            own.widen(&mut one.usage, &mut one.p_next, |usage| widened(gpu, usage));
            own.attachments.push(one);
        }
        info.p_next = own.chains.push_mut(chain).first;
        for link in links(info.p_next).filter(|&link| (*link).s_type == given.s_type) {
            (*link.cast::<Attachments<'_>>()).p_attachment_image_infos = own.attachments.as_ptr();
        }
        Self { info, ..own }
    }
}

impl<'a> Copyable<vk::SwapchainCreateInfoKHR<'a>> {
    pub(crate) unsafe fn swapchain(
        replayer: Option<&Replayer>,
        &(mut info): &vk::SwapchainCreateInfoKHR<'a>,
    ) -> Self {
        use vk::PresentModeKHR as Mode;
        let mut own = Self::unchanged(&info);
        // A shared image never leaves its one layout.
        let is_shared = matches!(
            info.present_mode,
            Mode::SHARED_DEMAND_REFRESH | Mode::SHARED_CONTINUOUS_REFRESH
        );
        if replayer
            .is_some_and(|one| !is_shared && one.gpu.surface_usage(info.surface).contains(TRANSFER))
        {
            own.is_copyable =
                own.widen(&mut info.image_usage, &mut info.p_next, |usage| usage | TRANSFER);
        }
        Self { info, ..own }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn images_for_video_or_with_a_modifier_keep_their_usage() {
        let (plain, mut profiles) =
            (vk::ImageCreateInfo::default(), vk::VideoProfileListInfoKHR::default());
        let all = [
            plain.tiling(vk::ImageTiling::LINEAR),
            plain.tiling(vk::ImageTiling::DRM_FORMAT_MODIFIER_EXT),
            plain.push_next(&mut profiles),
        ];
        // SAFETY: each chain is whole.
        assert_eq!(all.map(|info| unsafe { has_fixed_usage(&info) }), [false, true, true]);
    }
}
