//! A submit call of the program, with the library's command buffers added to its batches.

use std::{ffi::c_void, sync::Arc};

use ash::vk;
use gpa_vulkan::Submission;

use super::{Batch, Lookup, Profiler, Recorded, Replayed, boundaries, launcher::fault};
use crate::{
    chain::{self, array},
    copy::WritableChain,
};

/// A submit call of the program's to one queue.
pub(crate) struct SubmitCall<'a, B> {
    pub(crate) queue: vk::Queue,
    pub(crate) batches: &'a [B],
    pub(crate) fence: vk::Fence,
    pub(crate) recording: Lookup,
    /// Makes the call with other batches and another fence.
    pub(crate) forward: &'a dyn Fn(&[B], vk::Fence) -> vk::Result,
    /// Submits a batch of the layer's own.
    pub(crate) submit_own: &'a dyn Fn(&vk::SubmitInfo<'_>) -> vk::Result,
}

impl<B: Batch> SubmitCall<'_, B> {
    /// Makes the call with `submit`, and then ends the frame if it should.
    pub(crate) unsafe fn then_end_frame(&self, submit: impl FnOnce() -> vk::Result) -> vk::Result {
        // Another thread may free the command buffers as soon as they have run.
        let mut buffers = self.batches.iter().flat_map(|batch| batch.entries()).map(B::buffer);
        let has_work = buffers.clone().next().is_some();
        let has_label = buffers.any(|one| (self.recording)(one).is_some_and(|one| one.ends_frame));
        let result = submit();
        let is_marked = self.batches.iter().any(|&(mut batch)| marks_frame_end(*batch.chain()));
        boundaries::after_submit(has_work, has_label, is_marked);
        result
    }

    /// The real run of some of its batches. One that was `replayed` comes alone.
    pub(crate) unsafe fn run(
        &self,
        profiler: &Profiler,
        (batches, fence): (&[B], vk::Fence),
        replayed: Option<&Replayed>,
    ) -> vk::Result {
        let mut rewritten = Rewritten::with_room_for(batches.len());
        for &batch in batches {
            let objects = &profiler.device.objects;
            let recordings =
                batch.entries().iter().filter_map(|one| (self.recording)(B::buffer(one)));
            let transitions = recordings.flat_map(|one| &one.transitions);
            let value = &profiler.device.semaphore_value;
            objects.note_batch(self.queue, batch.semaphores(), transitions, value);
            rewritten.add(profiler, self, batch, replayed);
        }
        if !rewritten.resets.is_empty() {
            let resets = vk::SubmitInfo::default().command_buffers(&rewritten.resets);
            (self.submit_own)(&resets).result().unwrap_or_else(fault);
        }
        let result = (self.forward)(&rewritten.batches, fence);
        if result != vk::Result::SUCCESS {
            fault(format_args!("the program's submit call failed: {result}"));
        }
        // Even after a failure the resets may be pending, and the marker is what frees them.
        for submission in rewritten.submissions {
            submission.submitted(self.queue).unwrap_or_else(fault);
        }
        result
    }
}

/// Whether a chain ends a frame by `VK_EXT_frame_boundary`.
pub(crate) unsafe fn marks_frame_end(chain: *const c_void) -> bool {
    chain::find::<vk::FrameBoundaryEXT<'_>>(chain)
        .is_some_and(|boundary| boundary.flags.contains(vk::FrameBoundaryFlagsEXT::FRAME_END))
}

/// The program's batches with the library's command buffers added, and what they point at.
struct Rewritten<B: Batch> {
    batches: Vec<B>,
    entries: Vec<Vec<B::Entry>>,
    /// Has room for every batch from the start, so that its elements never move.
    counter_passes: Vec<vk::PerformanceQuerySubmitInfoKHR<'static>>,
    device_masks: Vec<(WritableChain, Vec<u32>)>,
    /// Go first, in a call of their own.
    resets: Vec<vk::CommandBuffer>,
    submissions: Vec<Submission>,
}

impl<B: Batch> Rewritten<B> {
    fn with_room_for(batches: usize) -> Self {
        let (counter_passes, batches) = (Vec::with_capacity(batches), Vec::with_capacity(batches));
        let (entries, device_masks, resets, submissions) = Default::default();
        Self { batches, entries, counter_passes, device_masks, resets, submissions }
    }

    unsafe fn add(
        &mut self,
        profiler: &Profiler,
        call: &SubmitCall<'_, B>,
        mut batch: B,
        replayed: Option<&Replayed>,
    ) {
        let (mut entries, lists): (_, Vec<(usize, Arc<Recorded>)>) =
            match replayed.and_then(|replayed| replayed.substitute.clone()) {
                Some(copies) => copies
                    .into_iter()
                    .enumerate()
                    .map(|(at, (buffer, recorded))| (B::entry(buffer), (at, recorded)))
                    .unzip(),
                None => {
                    let recorded = |entry| (call.recording)(B::buffer(entry))?.recorder.recorded();
                    let lists = batch
                        .entries()
                        .iter()
                        .enumerate()
                        .filter_map(|(at, one)| Some((at, recorded(one)?)));
                    (batch.entries().to_vec(), lists.collect())
                }
            };
        if lists.len() < entries.len() && replayed.is_none() && profiler.job.on_demand {
            profiler.forget_labels(call.queue);
        }
        let (mut extra, mut counter_pass) = (Vec::new(), None);
        // Replays have rows even if the program's command buffers have no lists.
        let only_replayed = replayed.filter(|_| lists.is_empty()).map(|_| &lists[..]);
        for run in lists.chunk_by(|a, b| a.1.summary.pass == b.1.summary.pass).chain(only_replayed)
        {
            let together: Vec<&Recorded> = run.iter().map(|(_, list)| &**list).collect();
            let Ok(Some(submission)) =
                profiler.submit(call.queue, &together, replayed).map_err(fault)
            else {
                continue;
            };
            for &(position, buffer) in submission.extra_command_buffers() {
                match position.checked_sub(1) {
                    _ if submission.separate_resets() == Some(buffer)
                        && self.submissions.is_empty() =>
                    {
                        self.resets.push(buffer);
                    }
                    // Only the very start is sure to lie outside a suspended render pass.
                    None => extra.push((0, buffer)),
                    Some(last) => extra.push((run[last].0 + 1, buffer)),
                }
            }
            counter_pass = counter_pass.or(submission.counter_pass_index());
            self.submissions.push(submission);
        }
        extra.sort_by_key(|&(position, _)| position);
        extra
            .iter()
            .rev()
            .for_each(|&(position, buffer)| entries.insert(position, B::entry(buffer)));
        batch.set_entries(&entries);
        self.extend_device_masks(&mut batch, &extra).unwrap_or_else(fault);
        self.entries.push(entries);
        if let Some(counter_pass_index) = counter_pass {
            let info = vk::PerformanceQuerySubmitInfoKHR {
                p_next: *batch.chain(),
                counter_pass_index,
                ..Default::default()
            };
            self.counter_passes.push(info);
            *batch.chain() = self.counter_passes.as_ptr().add(self.counter_passes.len() - 1).cast();
        }
        self.batches.push(batch);
    }

    /// A batch for a device group has a mask for each command buffer. Ours run on the first device.
    unsafe fn extend_device_masks(
        &mut self,
        batch: &mut B,
        extra: &[(usize, vk::CommandBuffer)],
    ) -> Result<(), String> {
        let group = chain::find::<vk::DeviceGroupSubmitInfo<'_>>(*batch.chain());
        let Some(group) = group.filter(|_| !extra.is_empty()) else { return Ok(()) };
        let mut masks =
            array(group.p_command_buffer_device_masks, group.command_buffer_count).to_vec();
        extra.iter().rev().for_each(|&(position, _)| masks.insert(position.min(masks.len()), 1));
        let copy = WritableChain::new(*batch.chain())?;
        *batch.chain() = copy.first;
        for link in chain::links(*batch.chain()).filter(|&link| (*link).s_type == group.s_type) {
            let own = link.cast::<vk::DeviceGroupSubmitInfo<'_>>();
            (*own).p_command_buffer_device_masks = masks.as_ptr();
            (*own).command_buffer_count = masks.len() as u32;
        }
        self.device_masks.push((copy, masks));
        Ok(())
    }
}
