//! Submissions.

use ash::vk::{CommandBuffer as VkCommandBuffer, Fence as VkFence, Queue as VkQueue};
use gpa_vulkan::Submission;

use crate::{
    GpaList, GpaPass, GpaSubmission,
    arguments::{self, Out, fill, growable, not_null},
    handles::Table,
    list, pass,
    status::{GpaStatus, Result, guard},
};

/// Each with the array that `gpa_submission_info` points to.
pub(crate) static SUBMISSIONS: Table<(Submission, Vec<VkCommandBuffer>)> = Table::new("submission");

/// Says that these ended primary lists are about to run, in this order. Follow it with exactly one
/// of gpa_submission_submit, gpa_submission_submitted and gpa_submission_cancel.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpa_submission_create(
    pass: GpaPass,
    count: u32,
    lists: *const GpaList,
    submission: *mut GpaSubmission,
) -> GpaStatus {
    guard(|| {
        // SAFETY: the crate's contract.
        let (out, lists) = unsafe {
            (Out::new(submission, "submission")?, arguments::array(lists, count, "lists")?)
        };
        let lists = lists.iter().copied().map(list::ended).collect::<Result<Vec<_>>>()?;
        let (owner, pass) = pass::get(pass)?;
        let submission = pass.submission(lists)?;
        let buffers = submission.command_buffers();
        out.set(GpaSubmission { id: SUBMISSIONS.insert(owner, (submission, buffers)) })
    })
}

/// Submits the lists in one batch without semaphores, and destroys the handle. `fence` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpa_submission_submit(
    submission: GpaSubmission,
    queue: VkQueue,
    fence: VkFence,
) -> GpaStatus {
    guard(|| {
        not_null(queue, "queue")?;
        // SAFETY: the caller keeps the rules of vkQueueSubmit.
        Ok(unsafe { SUBMISSIONS.remove(submission.id)?.0.submit(queue, fence) }?)
    })
}

/// What an engine needs to call vkQueueSubmit itself.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct GpaSubmissionInfo {
    /// sizeof(GpaSubmissionInfo).
    pub size: usize,
    /// The counterPassIndex to chain in a VkPerformanceQuerySubmitInfoKHR, or -1 for none.
    pub counter_pass_index: i32,
    /// The length of `command_buffers`.
    pub command_buffer_count: u32,
    /// The lists' and the library's own, for one batch. The array lasts as long as the handle.
    pub command_buffers: *const VkCommandBuffer,
}

growable!(GpaSubmissionInfo up to command_buffers);

/// Says what to put in a batch of the engine's own.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpa_submission_info(
    submission: GpaSubmission,
    info: *mut GpaSubmissionInfo,
) -> GpaStatus {
    guard(|| {
        let described = SUBMISSIONS.with(submission.id, |(submission, buffers)| {
            Ok(GpaSubmissionInfo {
                size: 0,
                counter_pass_index: submission.counter_pass_index().map_or(-1, |pass| pass as i32),
                command_buffer_count: buffers.len() as u32,
                command_buffers: buffers.as_ptr(),
            })
        })?;
        // SAFETY: the crate's contract.
        unsafe { fill(info, "info", described) }
    })
}

/// Follows the engine's own vkQueueSubmit with a marker on that queue, and destroys the handle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpa_submission_submitted(
    submission: GpaSubmission,
    queue: VkQueue,
) -> GpaStatus {
    guard(|| {
        not_null(queue, "queue")?;
        // SAFETY: the caller has submitted the batch there, as the header asks.
        Ok(unsafe { SUBMISSIONS.remove(submission.id)?.0.submitted(queue) }?)
    })
}

/// Says that none of its command buffers will run after all, and destroys the handle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpa_submission_cancel(submission: GpaSubmission) -> GpaStatus {
    guard(|| {
        let (submission, _) = SUBMISSIONS.remove(submission.id)?;
        // SAFETY: the caller says that nothing was or will be submitted.
        unsafe { submission.cancel() };
        Ok(())
    })
}
