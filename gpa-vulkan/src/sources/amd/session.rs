//! The driver's session objects, which hold the results of samples.

use std::{ptr, sync::Arc};

use ash::vk;
use crossbeam::queue::SegQueue;
use gpa_core::Error;

use super::ffi::{Functions, SessionCreateInfo, SessionHandle};
use crate::gpu::failure;

/// Makes sessions, and keeps those that have been reset.
pub(super) struct SessionPool {
    pub(super) functions: Functions,
    free: SegQueue<SessionHandle>,
}

/// Its owner drops it only when no pending command buffer uses it.
pub(super) struct GpaSession {
    pool: Arc<SessionPool>,
    pub(super) handle: SessionHandle,
    /// The driver resets neither an open session nor a copy.
    pub(super) can_be_reset: bool,
}

impl SessionPool {
    pub(super) fn new(functions: Functions) -> Arc<Self> {
        Arc::new(Self { functions, free: SegQueue::new() })
    }

    /// A session that can begin.
    pub(super) fn take(self: &Arc<Self>) -> Result<GpaSession, Error> {
        let handle = self.free.pop().map_or_else(|| self.create(0), Ok)?;
        Ok(GpaSession { pool: self.clone(), handle, can_be_reset: false })
    }

    fn create(&self, secondary_copy_source: SessionHandle) -> Result<SessionHandle, Error> {
        let Functions { device, create_session, .. } = self.functions;
        let (info, mut handle) =
            (SessionCreateInfo { secondary_copy_source, ..Default::default() }, 0);
        // SAFETY: the device is alive, and the source is null or a session that has ended.
        let result = unsafe { create_session(device, &info, ptr::null(), &mut handle) };
        result
            .result_with_success(handle)
            .map_err(|result| failure("vkCreateGpaSessionAMD", result))
    }

    fn destroy(&self, handle: SessionHandle) {
        // SAFETY: no pending command buffer uses it, and its one owner gives it up.
        unsafe { (self.functions.destroy_session)(self.functions.device, handle, ptr::null()) };
    }
}

impl GpaSession {
    /// A session that this one's results can be copied to. This one has ended.
    pub(super) fn new_copy(&self) -> Result<Self, Error> {
        let handle = self.pool.create(self.handle)?;
        Ok(Self { pool: self.pool.clone(), handle, can_be_reset: false })
    }

    /// # Safety
    /// It is a copy whose source is alive, and `commands` is recording.
    pub(super) unsafe fn record_copy(&self, commands: vk::CommandBuffer) {
        // SAFETY: the caller guarantees it.
        unsafe { (self.pool.functions.cmd_copy_results)(commands, self.handle) };
    }

    /// Whether it has ever run. Only a fence tells whether it has finished running again.
    pub(super) fn is_ready(&self) -> Result<bool, Error> {
        let Functions { device, get_status, .. } = self.pool.functions;
        // SAFETY: the session is the device's.
        match unsafe { get_status(device, self.handle) } {
            vk::Result::SUCCESS => Ok(true),
            vk::Result::NOT_READY => Ok(false),
            result => Err(failure("vkGetGpaSessionStatusAMD", result)),
        }
    }

    /// Reads a sample of a session that is ready, and says whether it had just that many values.
    pub(super) fn read(&self, sample: u32, values: &mut [u64]) -> Result<bool, Error> {
        let Functions { device, get_results, .. } = self.pool.functions;
        let (data, mut size) = (values.as_mut_ptr().cast(), size_of_val(values));
        // SAFETY: the driver gave this id for this session, and `data` has that many bytes.
        match unsafe { get_results(device, self.handle, sample, &mut size, data) } {
            vk::Result::SUCCESS => Ok(size == size_of_val(values)),
            vk::Result::NOT_READY | vk::Result::INCOMPLETE => Ok(false),
            result => Err(failure("vkGetGpaSessionResultsAMD", result)),
        }
    }
}

impl Drop for GpaSession {
    fn drop(&mut self) {
        let Functions { device, reset_session, .. } = self.pool.functions;
        // SAFETY: it has ended, and neither a pending command buffer nor a copy uses it.
        if self.can_be_reset && unsafe { reset_session(device, self.handle) }.result().is_ok() {
            self.pool.free.push(self.handle);
        } else {
            self.pool.destroy(self.handle);
        }
    }
}

impl Drop for SessionPool {
    fn drop(&mut self) {
        std::iter::from_fn(|| self.free.pop()).for_each(|handle| self.destroy(handle));
    }
}
