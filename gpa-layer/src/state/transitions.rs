//! The changes of image layouts that commands make.

use std::{
    slice,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
};

use ash::vk::{self, ImageAspectFlags as Aspect, ImageLayout};
use parking_lot::Mutex;

use super::{Objects, timelines::Semaphores};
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

/// Whether a queue family stands for another API, process or device.
pub(crate) fn is_outside(family: u32) -> bool {
    matches!(family, vk::QUEUE_FAMILY_EXTERNAL | vk::QUEUE_FAMILY_FOREIGN_EXT)
}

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
            let attached = objects.attached_layers(info.get());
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
                // A shading rate attachment may have fewer layers, and its first then serves all views.
                let is_single = range.layer_count == 1;
                for layers in if is_single { slice::from_ref(&(0..1)) } else { &attached } {
                    let count = layers.end.min(range.layer_count).saturating_sub(layers.start);
                    let first = range.base_array_layer + layers.start;
                    let range = range.base_array_layer(first).layer_count(count);
                    for &(aspects, [old, new]) in parts {
                        let range = range.aspect_mask(aspects);
                        each(Transition { image, range, old, new, families: NO_TRANSFER });
                    }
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
    pub(crate) fn apply(&self, &Transition { image, range, old, new, families }: &Transition) {
        static DISCARDS: AtomicU64 = AtomicU64::new(1);
        let (from, to) = if families.0 == families.1 { NO_TRANSFER } else { families };
        self.image(image, |image| {
            // With two equal layouts, a barrier may name any. But nothing else tells the layout of
            // an image that others have used.
            if old != new || (is_outside(from) && new != ImageLayout::UNDEFINED) {
                image.set_layout(range, |_| new);
            } else {
                image.set_layout(
                    range,
                    |known| if known == ImageLayout::UNDEFINED { new } else { known },
                );
            }
            if old != new && old == ImageLayout::UNDEFINED {
                image.discarded_at = DISCARDS.fetch_add(1, Relaxed);
            }
            let count: usize = image.shape.subresources(range).map(|run| run.len()).sum();
            image.is_released = is_outside(to) && count == image.shape.subresource_count();
        });
    }

    /// Notes a batch that is being submitted. `value` reads a timeline semaphore.
    pub(crate) fn note_batch<'a>(
        &self,
        queue: vk::Queue,
        semaphores: Semaphores,
        transitions: impl Iterator<Item = &'a Transition>,
        value: impl Fn(vk::Semaphore) -> Option<u64>,
    ) {
        self.timelines.note(queue, &semaphores);
        let mut waiting = self.waiting.0.lock();
        // Lets each batch run that can, and calls `each` with its transitions.
        let run = |waiting: &mut Vec<Batch>, each: &dyn Fn(&Transition)| {
            while let Some(next) = (0..waiting.len()).find(|&at| {
                let (batch, [waits, _]) = (&waiting[at], &waiting[at].semaphores);
                waiting[..at].iter().all(|earlier| earlier.queue != batch.queue)
                    && self.timelines.will_reach(waits, &value)
            }) {
                let batch = waiting.remove(next);
                self.timelines.note_unblocked(&batch.semaphores[1]);
                batch.transitions.iter().for_each(each);
            }
        };
        // Those that the host has let run may have finished, and their images be gone.
        run(&mut waiting, &|_| {});
        if waiting.is_empty() && self.timelines.will_reach(&semaphores[0], &value) {
            drop(waiting);
            self.timelines.note_unblocked(&semaphores[1]);
            return transitions.for_each(|one| self.apply(one));
        }
        waiting.push(Batch { queue, semaphores, transitions: transitions.copied().collect() });
        let count = waiting.len();
        run(&mut waiting, &|one| self.apply(one));
        // If it has overtaken none, theirs are still in force.
        let first = if waiting.len() == count { count - 1 } else { 0 };
        waiting[first..]
            .iter()
            .flat_map(|batch| &batch.transitions)
            .for_each(|one| self.apply(one));
    }
}

struct Batch {
    queue: vk::Queue,
    semaphores: Semaphores,
    transitions: Vec<Transition>,
}

/// Batches that wait for a signal which has yet to be submitted. They will run after batches that
/// are submitted later, so their transitions are applied again after those.
#[derive(Default)]
pub(super) struct Waiting(Mutex<Vec<Batch>>);

#[cfg(test)]
mod tests {
    use ash::vk::Handle;

    use super::*;
    use crate::state::{
        Details,
        image::{Image, Shape},
    };

    const A: ImageLayout = ImageLayout::GENERAL;
    const B: ImageLayout = ImageLayout::TRANSFER_DST_OPTIMAL;
    const C: ImageLayout = ImageLayout::TRANSFER_SRC_OPTIMAL;

    /// Each batch has its queue, what it waits for and signals, the semaphore's value at that
    /// time, and the layout that it gives an image.
    fn final_layout(batches: &[(u64, [u64; 2], u64, ImageLayout)]) -> ImageLayout {
        let (objects, image, semaphore) =
            (Objects::default(), Handle::from_raw(1), Handle::from_raw(1));
        let shape = Shape::new(&vk::ImageCreateInfo::default().mip_levels(1).array_layers(1));
        objects
            .insert(image, Details::Image(Box::new(Image::new(shape, true, Default::default()))));
        objects.timelines.add(semaphore);
        let range = vk::ImageSubresourceRange::default().aspect_mask(Aspect::COLOR);
        let (range, old) = (range.level_count(1).layer_count(1), ImageLayout::UNDEFINED);
        for &(queue, values, now, new) in batches {
            let transition = [Transition { image, range, old, new, families: NO_TRANSFER }];
            let semaphores = values.map(|value| vec![(semaphore, value)]);
            objects
                .note_batch(Handle::from_raw(queue), semaphores, transition.iter(), |_| Some(now));
        }
        objects.image(image, |image| image.layouts[0]).unwrap()
    }

    #[test]
    fn layouts_follow_the_order_in_which_batches_run() {
        assert_eq!(final_layout(&[(1, [0, 1], 0, A), (2, [1, 2], 0, B)]), B);
        assert_eq!(final_layout(&[(1, [1, 2], 0, A), (2, [0, 1], 0, B)]), A);
        assert_eq!(final_layout(&[(1, [2, 3], 0, A), (2, [1, 2], 0, B), (3, [0, 1], 0, C)]), A);
        assert_eq!(final_layout(&[(1, [1, 2], 0, A), (1, [0, 3], 0, B), (2, [0, 1], 0, C)]), B);
        assert_eq!(final_layout(&[(1, [1, 2], 0, A), (2, [0, 1], 0, B), (2, [2, 3], 0, C)]), C);
        // The host has made the signal.
        assert_eq!(final_layout(&[(1, [1, 2], 0, A), (2, [0, 3], 2, B)]), B);
    }
}
