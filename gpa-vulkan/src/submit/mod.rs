//! What the engine submits its lists with.

mod completion;
mod kit;
mod schedule;

use std::{
    fmt,
    sync::{Arc, OnceLock},
};

use ash::vk;
pub(crate) use completion::{Completion, prepare};
use gpa_core::Error;
use kit::Kit;
pub(crate) use kit::SpareKits;

use crate::gpu::{Gpu, failure};

/// What the engine did with a submission.
#[derive(Clone, Copy)]
enum Fate {
    /// It was submitted, and the marker's fence after it.
    Marked,
    /// Its resets and the fence were submitted, but its lists could not be.
    ResetsOnly,
    Cancelled,
    Lost,
}

/// Lists that are about to run, with the query resets that must run around them.
///
/// Either call [`submit`](Self::submit), or put [`command_buffers`](Self::command_buffers) in one
/// batch of your own and then call [`submitted`](Self::submitted). Submissions of a pass group go
/// to the queue in the order in which they were made.
///
/// If it is dropped instead, nobody knows whether the lists ran: they are never ready, and their
/// queries are never freed.
#[must_use = "call submit, submitted or cancel"]
pub struct Submission {
    gpu: Arc<Gpu>,
    lists: Vec<vk::CommandBuffer>,
    extra: Vec<(usize, vk::CommandBuffer)>,
    counter_pass: Option<u32>,
    /// `None` if the lists have no queries.
    marker: Option<(vk::Fence, Arc<OnceLock<Fate>>)>,
}

impl Submission {
    /// The lists' command buffers, with the library's own before and among them.
    pub fn command_buffers(&self) -> Vec<vk::CommandBuffer> {
        let mut buffers = self.lists.clone();
        self.extra.iter().rev().for_each(|&(position, extra)| buffers.insert(position, extra));
        buffers
    }

    /// Only the library's own command buffers, each with the number of lists that run before it.
    /// This is for batches that also hold command buffers without lists.
    pub fn extra_command_buffers(&self) -> &[(usize, vk::CommandBuffer)] {
        &self.extra
    }

    /// For a hardware pass, the `counterPassIndex` that the batch must have in a chained
    /// `VkPerformanceQuerySubmitInfoKHR`.
    pub fn counter_pass_index(&self) -> Option<u32> {
        self.counter_pass
    }

    /// The first of the command buffers, if it resets performance queries, as it does without host
    /// reset. It may go in a submit call of its own just before the rest: the validation layer
    /// mistakes a reset in the same call for one in the same command buffer.
    pub fn separate_resets(&self) -> Option<vk::CommandBuffer> {
        let first = self.extra.first().filter(|&&(position, _)| position == 0);
        self.counter_pass.and(first).map(|&(_, resets)| resets)
    }

    /// Submits the lists in one batch without semaphores. `fence` is the engine's own, or null.
    ///
    /// # Safety
    /// As for `vkQueueSubmit`: the lists' command buffers have ended, `queue` is of their family,
    /// and no other thread uses it or `fence`.
    pub unsafe fn submit(self, queue: vk::Queue, fence: vk::Fence) -> Result<(), Error> {
        let buffers = self.command_buffers();
        let mut counter_pass = vk::PerformanceQuerySubmitInfoKHR::default();
        let (resets, buffers) = buffers.split_at(usize::from(self.separate_resets().is_some()));
        let mut batch = vk::SubmitInfo::default().command_buffers(buffers);
        if let Some(index) = self.counter_pass {
            counter_pass.counter_pass_index = index;
            batch = batch.push_next(&mut counter_pass);
        }
        let queue_submit = |batch, fence| {
            // SAFETY: as the caller promises; the library's buffers are executable, and its fence unused.
            unsafe { self.gpu.device.queue_submit(queue, &[batch], fence) }
        };
        if !resets.is_empty() {
            let resets = vk::SubmitInfo::default().command_buffers(resets);
            queue_submit(resets, vk::Fence::null()).map_err(|result| self.fail(result))?;
        }
        // Without a fence of the engine's, the marker needs no call of its own.
        let marker = self.marker.as_ref().filter(|_| fence == vk::Fence::null());
        match queue_submit(batch, marker.map_or(fence, |&(marker, _)| marker)) {
            Ok(()) if marker.is_some() => {
                self.meet(Fate::Marked);
                Ok(())
            }
            // SAFETY: the batch was just submitted there.
            Ok(()) => unsafe { self.mark(queue, Fate::Marked) },
            Err(result) if resets.is_empty() => Err(self.fail(result)),
            // SAFETY: the resets were just submitted there.
            Err(result) => unsafe { self.mark(queue, Fate::ResetsOnly) }
                .and(Err(failure("vkQueueSubmit", result))),
        }
    }

    /// Follows the engine's own submit call with the marker by which the library sees the lists
    /// finish. If that fails, the lists are never ready.
    ///
    /// # Safety
    /// [`command_buffers`](Self::command_buffers) were submitted to `queue` in order and in one
    /// batch, with the [`counter_pass_index`](Self::counter_pass_index). No other thread uses the
    /// queue.
    pub unsafe fn submitted(self, queue: vk::Queue) -> Result<(), Error> {
        // SAFETY: as the caller promises.
        unsafe { self.mark(queue, Fate::Marked) }
    }

    /// # Safety
    /// All that ran of the submission went to `queue`, which no other thread uses.
    unsafe fn mark(&self, queue: vk::Queue, fate: Fate) -> Result<(), Error> {
        let Some((marker, _)) = self.marker else { return Ok(()) };
        // SAFETY: as the caller promises. The fence signals after all earlier work on the queue.
        let submit = || unsafe { self.gpu.device.queue_submit(queue, &[], marker) };
        // Giving up leaks the queries, so a passing lack of memory gets a second try.
        let result = submit().or_else(|first| {
            if first == vk::Result::ERROR_DEVICE_LOST { Err(first) } else { submit() }
        });
        match result {
            Ok(()) => self.meet(fate),
            Err(vk::Result::ERROR_DEVICE_LOST) => self.meet(Fate::Lost),
            Err(_) => {}
        }
        result.map_err(|result| failure("vkQueueSubmit", result))
    }

    /// Says that the lists will not run after all, as when the engine's submit call has failed.
    ///
    /// # Safety
    /// None of [`command_buffers`](Self::command_buffers) is pending, or will be submitted.
    pub unsafe fn cancel(self) {
        self.meet(Fate::Cancelled);
    }

    /// Any failure of a submit call but a lost device leaves the queue untouched.
    fn fail(&self, result: vk::Result) -> Error {
        self.meet(if result == vk::Result::ERROR_DEVICE_LOST {
            Fate::Lost
        } else {
            Fate::Cancelled
        });
        failure("vkQueueSubmit", result)
    }

    fn meet(&self, fate: Fate) {
        if let Some((_, slot)) = &self.marker {
            slot.get_or_init(|| fate);
        }
    }
}

impl fmt::Debug for Submission {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Submission({:?})", self.command_buffers())
    }
}
