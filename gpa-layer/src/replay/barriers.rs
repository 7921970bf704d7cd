//! Barriers that cannot run twice.
//!
//! A resource is acquired from another queue family only once, and an image leaves its initial layout
//! for good. Such a barrier is made before the snapshot, and does nothing in any later run. Replays
//! release nothing.

use std::collections::HashSet;

use ash::vk::{self, ImageLayout};

use super::gpu::ANY_ACCESS;
use crate::{
    call::{Call, Pointer},
    chain::array,
    state::{
        Objects,
        transitions::{NO_TRANSFER, Transition, dependencies, is_outside},
    },
};

/// The position of a command, and that of a barrier among those of its kind there.
type Place = (usize, usize);

/// Whether no barrier can put an image back into this layout, in which it has contents.
pub(super) fn is_initial_layout(layout: ImageLayout) -> bool {
    const ZERO_INITIALIZED: ImageLayout = ImageLayout::from_raw(1_000_620_000);
    layout == ImageLayout::PREINITIALIZED || layout == ZERO_INITIALIZED
}

fn acquires((from, to): (u32, u32), family: u32, is_concurrent: bool) -> bool {
    from != to
        && (is_outside(from)
            || (!is_concurrent && to == family && from != vk::QUEUE_FAMILY_IGNORED))
}

pub(super) unsafe fn waits_for_host(info: &vk::DependencyInfo<'_>) -> bool {
    let memory = array(info.p_memory_barriers, info.memory_barrier_count)
        .iter()
        .map(|one| one.src_stage_mask);
    let buffers = array(info.p_buffer_memory_barriers, info.buffer_memory_barrier_count)
        .iter()
        .map(|one| one.src_stage_mask);
    let images = array(info.p_image_memory_barriers, info.image_memory_barrier_count)
        .iter()
        .map(|one| one.src_stage_mask);
    memory.chain(buffers).chain(images).any(|stages| stages.contains(vk::PipelineStageFlags2::HOST))
}

#[derive(Default)]
pub(super) struct OneTimeBarriers {
    pub(super) buffers: Vec<vk::BufferMemoryBarrier<'static>>,
    pub(super) images: Vec<vk::ImageMemoryBarrier<'static>>,
    buffer_places: HashSet<Place>,
    image_places: HashSet<Place>,
    /// The buffers that the batch has released so far, and so owned at its start.
    released: HashSet<vk::Buffer>,
}

impl OneTimeBarriers {
    pub(super) fn is_empty(&self) -> bool {
        self.buffers.is_empty() && self.images.is_empty()
    }

    /// Takes the first use of an image if it is such a barrier, and says whether it is.
    pub(super) fn add_image(
        &mut self,
        place: Place,
        transition: Transition,
        family: u32,
        objects: &Objects,
    ) -> bool {
        let Transition { image, range, old, new, families } = transition;
        let is_concurrent = objects.image(image, |image| image.shape.is_concurrent) == Some(true);
        let is_acquired = acquires(families, family, is_concurrent);
        let ends_initial_layout = is_initial_layout(old) && old != new;
        if !is_acquired && !ends_initial_layout {
            return false;
        }
        // One that also releases the image does that in the real run.
        let (from, to) = if is_acquired { families } else { NO_TRANSFER };
        let barrier = vk::ImageMemoryBarrier::default()
            .image(image)
            .subresource_range(range)
            .old_layout(old)
            .new_layout(new);
        self.images.push(
            barrier
                .src_queue_family_index(from)
                .dst_queue_family_index(to)
                .dst_access_mask(ANY_ACCESS),
        );
        self.image_places.insert(place)
    }

    pub(super) unsafe fn add_buffers(
        &mut self,
        position: usize,
        call: &Call,
        family: u32,
        objects: &Objects,
    ) {
        macro_rules! add {
            ($barriers:expr) => {
                for (index, one) in $barriers.iter().enumerate() {
                    let (from, to) = (one.src_queue_family_index, one.dst_queue_family_index);
                    let is_concurrent =
                        || objects.buffer(one.buffer, |one| one.is_concurrent) == Some(true);
                    if from != to && !acquires((from, to), family, is_concurrent()) {
                        self.released.insert(one.buffer);
                    } else if from != to && !self.released.contains(&one.buffer) {
                        let barrier = vk::BufferMemoryBarrier::default()
                            .buffer(one.buffer)
                            .offset(one.offset)
                            .size(one.size);
                        self.buffers.push(
                            barrier
                                .src_queue_family_index(from)
                                .dst_queue_family_index(to)
                                .dst_access_mask(ANY_ACCESS),
                        );
                        self.buffer_places.insert((position, index));
                    }
                }
            };
        }
        match (*call, dependencies(call)) {
            (
                Call::PipelineBarrier {
                    bufferMemoryBarrierCount: count,
                    pBufferMemoryBarriers: all,
                    ..
                },
                _,
            ) => {
                add!(all.array::<vk::BufferMemoryBarrier<'_>>(count));
            }
            (Call::PipelineBarrier2 { .. }, [info]) => {
                add!(array(info.p_buffer_memory_barriers, info.buffer_memory_barrier_count))
            }
            _ => {}
        }
    }

    /// Calls `record` with the barrier at a position, changed for a replay or for the real run.
    pub(super) unsafe fn rewrite(
        &self,
        position: usize,
        mut call: Call,
        is_replay: bool,
        record: impl FnOnce(Call),
    ) {
        macro_rules! rewritten {
            ($buffers:expr, $images:expr) => {{
                let (mut buffers, mut images) = ($buffers.to_vec(), $images.to_vec());
                for (index, one) in buffers.iter_mut().enumerate() {
                    if is_replay || self.buffer_places.contains(&(position, index)) {
                        (one.src_queue_family_index, one.dst_queue_family_index) = NO_TRANSFER;
                    }
                }
                for (index, one) in images.iter_mut().enumerate() {
                    let is_made = self.image_places.contains(&(position, index));
                    let from = one.src_queue_family_index;
                    let is_acquired = |made: &vk::ImageMemoryBarrier<'_>| {
                        made.image == one.image && made.src_queue_family_index == from
                    };
                    if is_replay || (is_made && self.images.iter().any(is_acquired)) {
                        (one.src_queue_family_index, one.dst_queue_family_index) = NO_TRANSFER;
                    }
                    one.old_layout = if is_made { one.new_layout } else { one.old_layout };
                }
                (buffers, images)
            }};
        }
        match &mut call {
            Call::PipelineBarrier {
                bufferMemoryBarrierCount,
                pBufferMemoryBarriers,
                imageMemoryBarrierCount,
                pImageMemoryBarriers,
                ..
            } => {
                let (buffers, images) = rewritten!(
                    pBufferMemoryBarriers
                        .array::<vk::BufferMemoryBarrier<'_>>(*bufferMemoryBarrierCount),
                    pImageMemoryBarriers
                        .array::<vk::ImageMemoryBarrier<'_>>(*imageMemoryBarrierCount)
                );
                (*pBufferMemoryBarriers, *pImageMemoryBarriers) =
                    (Pointer::to(&*buffers), Pointer::to(&*images));
                record(call);
            }
            Call::PipelineBarrier2 { pDependencyInfo } => {
                let info = pDependencyInfo.get::<vk::DependencyInfo<'_>>();
                let (buffers, images) = rewritten!(
                    array(info.p_buffer_memory_barriers, info.buffer_memory_barrier_count),
                    array(info.p_image_memory_barriers, info.image_memory_barrier_count)
                );
                let info = info.buffer_memory_barriers(&buffers).image_memory_barriers(&images);
                record(Call::PipelineBarrier2 { pDependencyInfo: Pointer::to(&info) });
            }
            _ => record(call),
        }
    }
}

/// Calls `record` with the barriers that stand for a wait for events, since replays set none.
pub(super) unsafe fn without_events(call: &Call, record: impl Fn(Call)) {
    if let Call::WaitEvents {
        srcStageMask,
        dstStageMask,
        memoryBarrierCount,
        pMemoryBarriers,
        bufferMemoryBarrierCount,
        pBufferMemoryBarriers,
        imageMemoryBarrierCount,
        pImageMemoryBarriers,
        ..
    } = *call
    {
        record(Call::PipelineBarrier {
            srcStageMask,
            dstStageMask,
            dependencyFlags: Default::default(),
            memoryBarrierCount,
            pMemoryBarriers,
            bufferMemoryBarrierCount,
            pBufferMemoryBarriers,
            imageMemoryBarrierCount,
            pImageMemoryBarriers,
        });
    }
    for info in dependencies(call) {
        record(Call::PipelineBarrier2 {
            pDependencyInfo: Pointer::to(&info.dependency_flags(Default::default())),
        });
    }
}
