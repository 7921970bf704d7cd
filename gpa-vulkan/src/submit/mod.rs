//! What the engine submits its lists with.

mod completion;
mod resources;
mod schedule;

use std::{
    fmt,
    sync::{Arc, OnceLock},
};

use ash::vk;
pub(crate) use completion::{Completion, prepare};
use gpa_core::{Error, sampling::Attempt};
pub(crate) use resources::FreeSubmitResources;
use resources::SubmitResources;

use crate::gpu::{Gpu, failure};

/// What the engine did with a submission.
#[derive(Clone, Copy)]
enum SubmitState {
    /// It was submitted, and so was the fence.
    Submitted,
    /// Its resets and the fence were submitted, but its lists could not be.
    ResetsOnly,
    Cancelled,
    DeviceLost,
}

/// Lists that are about to run, with the query resets that must run around them.
///
/// Either call [`submit`](Self::submit), or put [`command_buffers`](Self::command_buffers) in one
/// batch of your own and then call [`submitted`](Self::submitted). Submissions of a pass group go
/// to the queue in the order in which they were made.
///
/// If it is dropped instead, the library cannot know whether the lists ran: they are never ready,
/// and their queries are never freed.
#[must_use = "call submit, submitted or cancel"]
pub struct Submission {
    gpu: Arc<Gpu>,
    lists: Vec<vk::CommandBuffer>,
    extra: Vec<(usize, vk::CommandBuffer)>,
    counter_pass: Option<u32>,
    /// The fence that signals its completion, and the state that its [`Completion`] shares. `None`
    /// if the lists measure nothing.
    completion: Option<(vk::Fence, Arc<OnceLock<SubmitState>>)>,
    attempt: Option<Arc<Attempt>>,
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

    /// For a layer: its values, if a sampler measures it. They tell whether to run it again.
    #[doc(hidden)]
    pub fn attempt(&self) -> Option<Arc<Attempt>> {
        self.attempt.clone()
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
            // SAFETY: the caller guarantees it; the library's buffers are executable, and its fence unused.
            unsafe { self.gpu.device.queue_submit(queue, &[batch], fence) }
        };
        if !resets.is_empty() {
            let resets = vk::SubmitInfo::default().command_buffers(resets);
            queue_submit(resets, vk::Fence::null()).map_err(|result| self.fail(result))?;
        }
        // Without a fence of the engine's, ours needs no call of its own.
        let own = self.completion.as_ref().filter(|_| fence == vk::Fence::null());
        match queue_submit(batch, own.map_or(fence, |&(own, _)| own)) {
            Ok(()) if own.is_some() => {
                self.set_state(SubmitState::Submitted);
                Ok(())
            }
            // SAFETY: the batch was just submitted there.
            Ok(()) => unsafe { self.submit_fence(queue, SubmitState::Submitted) },
            Err(result) if resets.is_empty() => Err(self.fail(result)),
            // SAFETY: the resets were just submitted there.
            Err(result) => unsafe { self.submit_fence(queue, SubmitState::ResetsOnly) }
                .and(Err(failure("vkQueueSubmit", result))),
        }
    }

    /// Follows the engine's own submit call with the fence by which the library sees the lists
    /// finish. If that fails, the lists are never ready.
    ///
    /// # Safety
    /// [`command_buffers`](Self::command_buffers) were submitted to `queue` in order and in one
    /// batch, with the [`counter_pass_index`](Self::counter_pass_index). No other thread uses the
    /// queue.
    pub unsafe fn submitted(self, queue: vk::Queue) -> Result<(), Error> {
        // SAFETY: the caller guarantees it.
        unsafe { self.submit_fence(queue, SubmitState::Submitted) }
    }

    /// Submits the fence, and sets `state` if that succeeds.
    ///
    /// # Safety
    /// Whatever was submitted of the command buffers went to `queue`, which no other thread uses.
    unsafe fn submit_fence(&self, queue: vk::Queue, state: SubmitState) -> Result<(), Error> {
        let Some((fence, _)) = self.completion else { return Ok(()) };
        // SAFETY: the caller guarantees it. The fence signals after all earlier work on the queue.
        let submit = || unsafe { self.gpu.device.queue_submit(queue, &[], fence) };
        // Giving up leaks the queries, so it is tried again after a lack of memory.
        let result = submit().or_else(|first| {
            if first == vk::Result::ERROR_DEVICE_LOST { Err(first) } else { submit() }
        });
        match result {
            Ok(()) => self.set_state(state),
            Err(vk::Result::ERROR_DEVICE_LOST) => self.set_state(SubmitState::DeviceLost),
            Err(_) => {}
        }
        result.map_err(|result| failure("vkQueueSubmit", result))
    }

    /// Says that the lists will not run after all, as when the engine's submit call has failed.
    ///
    /// # Safety
    /// None of [`command_buffers`](Self::command_buffers) is pending, or will be submitted.
    pub unsafe fn cancel(self) {
        self.set_state(SubmitState::Cancelled);
    }

    /// Any failure of a submit call but a lost device leaves the queue untouched.
    fn fail(&self, result: vk::Result) -> Error {
        self.set_state(if result == vk::Result::ERROR_DEVICE_LOST {
            SubmitState::DeviceLost
        } else {
            SubmitState::Cancelled
        });
        failure("vkQueueSubmit", result)
    }

    fn set_state(&self, state: SubmitState) {
        if let Some((_, shared)) = &self.completion {
            shared.get_or_init(|| state);
        }
    }
}

impl fmt::Debug for Submission {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Submission({:?})", self.command_buffers())
    }
}
