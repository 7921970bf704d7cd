//! Adding the library's command buffers to the program's batches.

use std::{ffi::c_void, sync::Arc};

use ash::vk;
use gpa_vulkan::Submission;

use crate::{
    capture::{self, Profiler},
    chain::{self, ChainCopy, array},
    record::{Recorded, recorded},
};

/// A batch of either submit call.
pub(super) trait Batch: Copy {
    /// An element of its array of command buffers.
    type Entry: Copy;

    unsafe fn entries(&self) -> &[Self::Entry];
    fn buffer(entry: &Self::Entry) -> vk::CommandBuffer;
    fn entry(buffer: vk::CommandBuffer) -> Self::Entry;
    fn set_entries(&mut self, entries: &[Self::Entry]);
    fn chain(&mut self) -> &mut *const c_void;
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
}

/// The program's batches with the library's command buffers added, and what they point at.
pub(super) struct Rewritten<B: Batch> {
    pub(super) batches: Vec<B>,
    entries: Vec<Vec<B::Entry>>,
    /// Has room for every batch from the start, so that its elements never move.
    counter_passes: Vec<vk::PerformanceQuerySubmitInfoKHR<'static>>,
    device_masks: Vec<(ChainCopy, Vec<u32>)>,
    /// Go first, in a call of their own.
    pub(super) resets: Vec<vk::CommandBuffer>,
    pub(super) submissions: Vec<Submission>,
    pub(super) ends_frame: bool,
}

impl<B: Batch> Rewritten<B> {
    pub(super) unsafe fn new(profiler: &Profiler, queue: vk::Queue, batches: &[B]) -> Self {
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
        batches.iter().for_each(|&batch| all.add(profiler, queue, batch));
        all
    }

    unsafe fn add(&mut self, profiler: &Profiler, queue: vk::Queue, mut batch: B) {
        let mut entries = batch.entries().to_vec();
        let lists = entries
            .iter()
            .enumerate()
            .filter_map(|(at, entry)| Some((at, recorded(B::buffer(entry))?)));
        let lists: Vec<(usize, Arc<Recorded>)> = lists.collect();
        self.ends_frame |= lists.iter().any(|(_, list)| list.ends_frame);
        let (mut extra, mut counter_pass) = (Vec::new(), None);
        for run in lists.chunk_by(|a, b| a.1.pass == b.1.pass) {
            let together: Vec<&Recorded> = run.iter().map(|(_, list)| &**list).collect();
            let Ok(submission) = profiler.submit(queue, &together).map_err(capture::fault) else {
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
        self.extend_device_masks(&mut batch, &extra).unwrap_or_else(capture::fault);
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
    ) -> std::io::Result<()> {
        let group = chain::find::<vk::DeviceGroupSubmitInfo<'_>>(*batch.chain());
        let Some(group) = group.filter(|_| !extra.is_empty()) else { return Ok(()) };
        let mut masks =
            array(group.p_command_buffer_device_masks, group.command_buffer_count).to_vec();
        extra.iter().rev().for_each(|&(position, _)| masks.insert(position.min(masks.len()), 1));
        let mut copy = ChainCopy::new(*batch.chain())?;
        *batch.chain() = copy.link();
        for link in chain::links(*batch.chain()).filter(|&link| (*link).s_type == group.s_type) {
            let own = link.cast::<vk::DeviceGroupSubmitInfo<'_>>();
            (*own).p_command_buffer_device_masks = masks.as_ptr();
            (*own).command_buffer_count = masks.len() as u32;
        }
        self.device_masks.push((copy, masks));
        Ok(())
    }
}
