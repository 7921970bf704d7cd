//! A submit call of the program, with the library's command buffers added to its batches.

use std::{ffi::c_void, sync::Arc};

use ash::vk;
use gpa_vulkan::Submission;

use super::{Profiler, Recorded, boundaries, launcher::fault};
use crate::{
    chain::{self, array},
    copy::WritableChain,
    state::Objects,
};

/// Finds what a command buffer has recorded.
type Lookup = unsafe fn(vk::CommandBuffer) -> Option<Arc<Recorded>>;

/// Makes the program's submit call with `call`, and the layer's own with `submit_own`.
pub(crate) unsafe fn submit<B: Batch>(
    profiler: &Profiler,
    queue: vk::Queue,
    batches: &[B],
    recorded: Lookup,
    submit_own: impl FnOnce(&vk::SubmitInfo<'_>) -> vk::Result,
    call: impl FnOnce(&[B]) -> vk::Result,
) -> vk::Result {
    batches.iter().for_each(|batch| batch.note_semaphores(&profiler.device.objects));
    let rewritten = Rewritten::new(profiler, queue, batches, recorded);
    if !rewritten.resets.is_empty() {
        let resets = vk::SubmitInfo::default().command_buffers(&rewritten.resets);
        submit_own(&resets).result().unwrap_or_else(fault);
    }
    let result = call(&rewritten.batches);
    if result != vk::Result::SUCCESS {
        fault(format_args!("the program's submit call failed: {result}"));
    }
    // Even after a failure the resets may be pending, and the marker is what frees them.
    for submission in rewritten.submissions {
        submission.submitted(queue).unwrap_or_else(fault);
    }
    let has_work = batches.iter().any(|batch| !batch.entries().is_empty());
    let is_marked = batches.iter().any(|&(mut batch)| marks_frame_end(*batch.chain()));
    boundaries::after_submit(has_work, rewritten.ends_frame, is_marked);
    result
}

/// Whether a chain ends a frame by `VK_EXT_frame_boundary`.
pub(crate) unsafe fn marks_frame_end(chain: *const c_void) -> bool {
    chain::find::<vk::FrameBoundaryEXT<'_>>(chain)
        .is_some_and(|boundary| boundary.flags.contains(vk::FrameBoundaryFlagsEXT::FRAME_END))
}

/// Notes the timeline values that a batch's `chain` has for the semaphores that it uses.
pub(crate) unsafe fn note_timeline_values(
    objects: &Objects,
    chain: *const c_void,
    waits: &[vk::Semaphore],
    signals: &[vk::Semaphore],
) {
    let Some(info) = chain::find::<vk::TimelineSemaphoreSubmitInfo<'_>>(chain) else { return };
    let awaited = array(info.p_wait_semaphore_values, info.wait_semaphore_value_count);
    let signalled = array(info.p_signal_semaphore_values, info.signal_semaphore_value_count);
    waits.iter().zip(awaited).for_each(|(&one, &value)| objects.use_semaphore(one, value, 0));
    signals.iter().zip(signalled).for_each(|(&one, &value)| objects.use_semaphore(one, 0, value));
}

/// A batch of either submit call.
pub(crate) trait Batch: Copy {
    /// An element of its array of command buffers.
    type Entry: Copy;

    unsafe fn entries(&self) -> &[Self::Entry];
    fn buffer(entry: &Self::Entry) -> vk::CommandBuffer;
    fn entry(buffer: vk::CommandBuffer) -> Self::Entry;
    fn set_entries(&mut self, entries: &[Self::Entry]);
    fn chain(&mut self) -> &mut *const c_void;
    unsafe fn note_semaphores(&self, objects: &Objects);
}

impl Batch for vk::SubmitInfo<'_> {
    type Entry = vk::CommandBuffer;

    unsafe fn entries(&self) -> &[Self::Entry] {
        array(self.p_command_buffers, self.command_buffer_count)
    }

    fn buffer(entry: &Self::Entry) -> vk::CommandBuffer {
        *entry
    }

    fn entry(buffer: vk::CommandBuffer) -> Self::Entry {
        buffer
    }

    fn set_entries(&mut self, entries: &[Self::Entry]) {
        (self.p_command_buffers, self.command_buffer_count) =
            (entries.as_ptr(), entries.len() as u32);
    }

    fn chain(&mut self) -> &mut *const c_void {
        &mut self.p_next
    }

    unsafe fn note_semaphores(&self, objects: &Objects) {
        let waits = array(self.p_wait_semaphores, self.wait_semaphore_count);
        let signals = array(self.p_signal_semaphores, self.signal_semaphore_count);
        note_timeline_values(objects, self.p_next, waits, signals);
    }
}

impl<'a> Batch for vk::SubmitInfo2<'a> {
    type Entry = vk::CommandBufferSubmitInfo<'a>;

    unsafe fn entries(&self) -> &[Self::Entry] {
        array(self.p_command_buffer_infos, self.command_buffer_info_count)
    }

    fn buffer(entry: &Self::Entry) -> vk::CommandBuffer {
        entry.command_buffer
    }

    fn entry(buffer: vk::CommandBuffer) -> Self::Entry {
        vk::CommandBufferSubmitInfo::default().command_buffer(buffer)
    }

    fn set_entries(&mut self, entries: &[Self::Entry]) {
        (self.p_command_buffer_infos, self.command_buffer_info_count) =
            (entries.as_ptr(), entries.len() as u32);
    }

    fn chain(&mut self) -> &mut *const c_void {
        &mut self.p_next
    }

    unsafe fn note_semaphores(&self, objects: &Objects) {
        for wait in array(self.p_wait_semaphore_infos, self.wait_semaphore_info_count) {
            objects.use_semaphore(wait.semaphore, wait.value, 0);
        }
        for signal in array(self.p_signal_semaphore_infos, self.signal_semaphore_info_count) {
            objects.use_semaphore(signal.semaphore, 0, signal.value);
        }
    }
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
    ends_frame: bool,
}

impl<B: Batch> Rewritten<B> {
    unsafe fn new(profiler: &Profiler, queue: vk::Queue, batches: &[B], recorded: Lookup) -> Self {
        let (entries, device_masks, resets, submissions) = Default::default();
        let counter_passes = Vec::with_capacity(batches.len());
        let mut all = Self {
            batches: Vec::new(),
            entries,
            counter_passes,
            device_masks,
            resets,
            submissions,
            ends_frame: false,
        };
        batches.iter().for_each(|&batch| all.add(profiler, queue, batch, recorded));
        all
    }

    unsafe fn add(
        &mut self,
        profiler: &Profiler,
        queue: vk::Queue,
        mut batch: B,
        recorded: Lookup,
    ) {
        let mut entries = batch.entries().to_vec();
        let lists = entries
            .iter()
            .enumerate()
            .filter_map(|(at, entry)| Some((at, recorded(B::buffer(entry))?)));
        let lists: Vec<(usize, Arc<Recorded>)> = lists.collect();
        self.ends_frame |= lists.iter().any(|(_, list)| list.summary.ends_frame);
        let (mut extra, mut counter_pass) = (Vec::new(), None);
        for run in lists.chunk_by(|a, b| a.1.summary.pass == b.1.summary.pass) {
            let together: Vec<&Recorded> = run.iter().map(|(_, list)| &**list).collect();
            let Ok(submission) = profiler.submit(queue, &together).map_err(fault) else {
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
