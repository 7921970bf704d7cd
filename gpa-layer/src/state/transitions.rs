//! The changes of image layouts that commands make.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use ash::vk::{self, ImageAspectFlags as Aspect, ImageLayout};

use super::Objects;
use crate::{call::Call, chain::array};

#[derive(Clone, Copy)]
pub(crate) struct Transition {
    pub(crate) image: vk::Image,
    pub(crate) range: vk::ImageSubresourceRange,
    pub(crate) old: ImageLayout,
    pub(crate) new: ImageLayout,
    /// The queue families that it goes from and to.
    pub(crate) families: (u32, u32),
}

pub(crate) const NO_TRANSFER: (u32, u32) = (vk::QUEUE_FAMILY_IGNORED, vk::QUEUE_FAMILY_IGNORED);

/// The transition of either kind of image barrier.
macro_rules! transition {
    ($barrier:expr) => {
        Transition {
            image: $barrier.image,
            range: $barrier.subresource_range,
            old: $barrier.old_layout,
            new: $barrier.new_layout,
            families: ($barrier.src_queue_family_index, $barrier.dst_queue_family_index),
        }
    };
}

/// The dependencies of a barrier or wait of `VK_KHR_synchronization2`.
pub(crate) unsafe fn dependencies<'a>(call: &Call) -> &'a [vk::DependencyInfo<'a>] {
    match *call {
        Call::PipelineBarrier2 { pDependencyInfo } => pDependencyInfo.array(1),
        Call::WaitEvents2 { eventCount, pDependencyInfos, .. } => {
            pDependencyInfos.array(eventCount)
        }
        _ => &[],
    }
}

/// Calls `each` for every image barrier of a command, in order, and for every attachment of a
/// render pass that it begins.
pub(crate) unsafe fn of(call: &Call, objects: &Objects, mut each: impl FnMut(Transition)) {
    match *call {
        Call::PipelineBarrier {
            imageMemoryBarrierCount: count, pImageMemoryBarriers: all, ..
        }
        | Call::WaitEvents { imageMemoryBarrierCount: count, pImageMemoryBarriers: all, .. } => {
            all.array::<vk::ImageMemoryBarrier<'_>>(count)
                .iter()
                .for_each(|one| each(transition!(one)));
        }
        Call::BeginRenderPass { pRenderPassBegin: info, .. }
        | Call::BeginRenderPass2 { pRenderPassBegin: info, .. } => {
            for (view, layouts) in objects.attachments(info.get()) {
                let Some((image, range)) = objects.view(view) else { continue };
                // An attachment has all aspects of its format, whatever its view says.
                let colour = range.aspect_mask & !(Aspect::DEPTH | Aspect::STENCIL);
                let parts = match colour.is_empty() {
                    true => {
                        &[(Aspect::DEPTH, layouts.main), (Aspect::STENCIL, layouts.stencil)][..]
                    }
                    false => &[(colour, layouts.main)],
                };
                for &(aspects, [old, new]) in parts {
                    each(Transition {
                        image,
                        range: range.aspect_mask(aspects),
                        old,
                        new,
                        families: NO_TRANSFER,
                    });
                }
            }
        }
        _ => {
            for info in dependencies(call) {
                let all = array(info.p_image_memory_barriers, info.image_memory_barrier_count);
                all.iter().for_each(|one| each(transition!(one)));
            }
        }
    }
}

impl Objects {
    /// Notes a transition that has been submitted, or made on the host.
    pub(crate) fn apply(&self, Transition { image, range, old, new, .. }: &Transition) {
        static DISCARDS: AtomicU64 = AtomicU64::new(1);
        // With two equal layouts, a barrier may name any.
        if old != new {
            self.image(*image, |image| {
                image.set_layout(*range, *new);
                if *old == ImageLayout::UNDEFINED {
                    image.discarded_at = DISCARDS.fetch_add(1, Relaxed);
                }
            });
        }
    }
}
