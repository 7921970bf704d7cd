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

/// What `gpa_submission_info` points to.
pub(crate) struct Arrays {
    all: Vec<VkCommandBuffer>,
    extra: Vec<VkCommandBuffer>,
    extra_positions: Vec<u32>,
}

pub(crate) static SUBMISSIONS: Table<(Submission, Arrays)> = Table::new("submission");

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
        let extra = submission.extra_command_buffers().iter();
        let (extra_positions, extra) =
            extra.map(|&(position, buffer)| (position as u32, buffer)).unzip();
        let arrays = Arrays { all: submission.command_buffers(), extra, extra_positions };
        out.set(GpaSubmission { id: SUBMISSIONS.insert(owner, (submission, arrays)) })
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
    /// Only the library's own, for a batch that also holds command buffers without lists.
    pub extra_command_buffers: *const VkCommandBuffer,
    /// For each of those, how many of the lists run before it.
    pub extra_positions: *const u32,
    /// The length of both arrays.
    pub extra_count: u32,
    /// 1 if the first command buffer resets performance queries. It may go in a call of its own
    /// just before the rest, which the validation layer wants.
    pub separate_resets: u32,
}

growable!(GpaSubmissionInfo up to command_buffers);

/// Says what to put in a batch of the engine's own.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpa_submission_info(
    submission: GpaSubmission,
    info: *mut GpaSubmissionInfo,
) -> GpaStatus {
    guard(|| {
        let described = SUBMISSIONS.with(submission.id, |(submission, arrays)| {
            Ok(GpaSubmissionInfo {
                size: 0,
                counter_pass_index: submission.counter_pass_index().map_or(-1, |pass| pass as i32),
                command_buffer_count: arrays.all.len() as u32,
                command_buffers: arrays.all.as_ptr(),
                extra_command_buffers: arrays.extra.as_ptr(),
                extra_positions: arrays.extra_positions.as_ptr(),
                extra_count: arrays.extra.len() as u32,
                separate_resets: submission.separate_resets().is_some().into(),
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
