//! A batch of `vkQueueSubmit` or of `vkQueueSubmit2`.

use std::ffi::c_void;

use ash::vk;

use crate::chain::{self, array};

/// What a batch waits for and signals, each with its value, which a binary semaphore ignores.
pub(crate) type Semaphores = [Vec<(vk::Semaphore, u64)>; 2];

/// Pairs a batch's semaphores with the timeline values in its `chain`.
pub(crate) unsafe fn semaphore_values(
    chain: *const c_void,
    waits: &[vk::Semaphore],
    signals: &[vk::Semaphore],
) -> Semaphores {
    let info =
        chain::find::<vk::TimelineSemaphoreSubmitInfo<'_>>(chain).copied().unwrap_or_default();
    let awaited = array(info.p_wait_semaphore_values, info.wait_semaphore_value_count);
    let signalled = array(info.p_signal_semaphore_values, info.signal_semaphore_value_count);
    [(waits, awaited), (signals, signalled)].map(|(semaphores, values)| {
        semaphores.iter().copied().zip(values.iter().copied().chain(std::iter::repeat(0))).collect()
    })
}

pub(crate) trait Batch: Copy {
    /// An element of its array of command buffers.
    type Entry: Copy;

    unsafe fn entries(&self) -> &[Self::Entry];
    fn buffer(entry: &Self::Entry) -> vk::CommandBuffer;
    fn entry(buffer: vk::CommandBuffer) -> Self::Entry;
    fn set_entries(&mut self, entries: &[Self::Entry]);
    fn chain(&mut self) -> &mut *const c_void;
    unsafe fn semaphores(&self) -> Semaphores;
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

    unsafe fn semaphores(&self) -> Semaphores {
        let waits = array(self.p_wait_semaphores, self.wait_semaphore_count);
        let signals = array(self.p_signal_semaphores, self.signal_semaphore_count);
        semaphore_values(self.p_next, waits, signals)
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

    unsafe fn semaphores(&self) -> Semaphores {
        let waits = array(self.p_wait_semaphore_infos, self.wait_semaphore_info_count);
        let signals = array(self.p_signal_semaphore_infos, self.signal_semaphore_info_count);
        [waits, signals].map(|all| all.iter().map(|one| (one.semaphore, one.value)).collect())
    }
}
