//! The sole right to activate metric groups on a device.
//!
//! The driver would refuse a second user only after its activation had corrupted the first one's
//! counters. So this is kept for the whole process, across contexts and between a device and its
//! tiles.

use std::sync::Arc;

use gpa_core::Error;
use parking_lot::Mutex;

use crate::{availability, gpu::Gpu, sys::Raw};

/// Each locked tile, or device without tiles, and who holds it.
static LOCKED: Mutex<Vec<(Raw, &'static str)>> = Mutex::new(Vec::new());

/// Dropping it deactivates its groups.
pub(crate) struct MetricsLock {
    gpu: Arc<Gpu>,
    /// `None` after a failed activation, which may have changed them in part.
    active: Option<Vec<Raw>>,
}

fn units(gpu: &Gpu) -> &[Raw] {
    if gpu.tiles.is_empty() { std::slice::from_ref(&gpu.adapter.device) } else { &gpu.tiles }
}

impl MetricsLock {
    pub(crate) fn take(gpu: &Arc<Gpu>, holder: &'static str) -> Result<Self, Error> {
        let mut locked = LOCKED.lock();
        if let Some(&(_, holder)) = locked.iter().find(|(unit, _)| units(gpu).contains(unit)) {
            return Err(Error::CountersInUse { holder });
        }
        locked.extend(units(gpu).iter().map(|&unit| (unit, holder)));
        Ok(Self { gpu: gpu.clone(), active: Some(Vec::new()) })
    }

    pub(crate) fn has_active(&self, groups: &[Raw]) -> bool {
        self.active.as_deref() == Some(groups)
    }

    /// Replaces the active groups, which nothing may be using. The new ones differ in domain.
    pub(crate) fn activate(&mut self, groups: &[Raw]) -> Result<(), Error> {
        self.active = None;
        let (gpu, count) = (&self.gpu, groups.len() as u32);
        let list = if groups.is_empty() { std::ptr::null() } else { groups.as_ptr() };
        // SAFETY: the groups are the device's, and the lock keeps other threads from this call.
        availability::check_access(unsafe {
            gpu.api.zetContextActivateMetricGroups(gpu.context, gpu.device, count, list)
        })?;
        self.active = Some(groups.to_vec());
        Ok(())
    }
}

impl Drop for MetricsLock {
    fn drop(&mut self) {
        if !self.has_active(&[])
            && let Err(error) = self.activate(&[])
        {
            tracing::warn!("{error}");
        }
        LOCKED.lock().retain(|(unit, _)| !units(&self.gpu).contains(unit));
    }
}
