//! The profiling lock, which must outlast every command buffer that holds a performance query.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use ash::{khr, vk};
use gpa_core::Error;
use parking_lot::Mutex;

use super::Driver;
use crate::gpu::failure;

/// How often a driver that does not wait for the lock is asked again.
const RETRY_INTERVAL: Duration = Duration::from_millis(20);

/// While one of these exists, the lock is not released.
pub(crate) type LockUser = Arc<()>;

pub(crate) struct ProfilingLock {
    /// `None` unless the extension is on.
    functions: Option<khr::performance_query::Device>,
    /// `Some` while it is held; its clones are its users.
    held: Mutex<Option<LockUser>>,
}

impl ProfilingLock {
    pub(crate) fn new(functions: Option<khr::performance_query::Device>) -> Self {
        Self { functions, held: Mutex::new(None) }
    }

    pub(crate) fn acquire(&self, driver: Driver, limit: Duration) -> Result<LockUser, Error> {
        let mut held = self.held.lock();
        if let (None, Some(functions)) = (&*held, &self.functions) {
            let start = Instant::now();
            let left = || limit.saturating_sub(start.elapsed());
            loop {
                // `u64::MAX` would mean no limit.
                let timeout = left().as_nanos().min(u128::from(u64::MAX - 1)) as u64;
                let info = vk::AcquireProfilingLockInfoKHR::default().timeout(timeout);
                // SAFETY: the device is alive, with the extension on.
                match unsafe { functions.acquire_profiling_lock(&info) } {
                    Ok(()) => break,
                    Err(result) if driver.may_retry_lock(result) && !left().is_zero() => {
                        std::thread::sleep(left().min(RETRY_INTERVAL));
                    }
                    Err(result) => return Err(driver.lock_error(result)),
                }
            }
        }
        Ok(held.get_or_insert_default().clone())
    }

    /// # Safety
    /// No command buffer with a performance query is recording, executable or pending.
    pub(crate) unsafe fn release(&self) -> Result<(), Error> {
        let mut held = self.held.lock();
        if held.as_ref().is_some_and(|users| Arc::strong_count(users) > 1) {
            return Err(Error::CountersInUse { holder: "a session, or a pass or list of one" });
        }
        if let (Some(_), Some(functions)) = (held.take(), &self.functions) {
            // SAFETY: the lock is held, and the caller guarantees that no command buffer needs it.
            unsafe { functions.release_profiling_lock() };
        }
        Ok(())
    }
}

impl Driver {
    /// Whether the profiling lock may still be acquired after `result`. ANV does not wait for it.
    fn may_retry_lock(self, result: vk::Result) -> bool {
        (self.id, result) == (vk::DriverId::INTEL_OPEN_SOURCE_MESA, vk::Result::TIMEOUT)
            && gpa_intel::missing_permission().is_none()
    }

    fn lock_error(self, result: vk::Result) -> Error {
        const CALL: &str = "vkAcquireProfilingLockKHR";
        let because =
            |cause: &str| Error::Driver { call: CALL, reason: format!("VK_{result:?}; {cause}") };
        match (self.id, result) {
            (vk::DriverId::INTEL_OPEN_SOURCE_MESA, vk::Result::TIMEOUT) => {
                let holder = "another program or device (Mesa's Intel driver says the same \
                    whenever the kernel refuses to open its counter stream)";
                gpa_intel::missing_permission()
                    .map_or(Error::CountersInUse { holder }, |cure| because(&cure))
            }
            (vk::DriverId::INTEL_OPEN_SOURCE_MESA, vk::Result::ERROR_UNKNOWN) => because(
                "Mesa's Intel driver counts only on a device with a queue of its graphics family",
            ),
            (vk::DriverId::MESA_RADV, vk::Result::ERROR_UNKNOWN) => because(
                "RADV could not set the GPU's power state, which another program or device may \
                hold; end that, or set RADV_PROFILE_PSTATE=none",
            ),
            (_, vk::Result::TIMEOUT) => {
                Error::CountersInUse { holder: "another program or device" }
            }
            _ => failure(CALL, result),
        }
    }
}

impl Drop for ProfilingLock {
    fn drop(&mut self) {
        // SAFETY: the contract of `Context::new`. Work that never finished still counts as a user.
        if unsafe { self.release() }.is_err() {
            tracing::warn!("the profiling lock is still in use, and is not released");
        }
    }
}
