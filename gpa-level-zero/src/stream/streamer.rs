//! An open metric streamer.

use std::{ptr::null_mut, sync::Arc, time::Duration};

use gpa_core::{
    Error,
    backend::{StreamPlan, StreamSettings},
};

use crate::{
    availability,
    gpu::{Event, Gpu},
    metrics::Group,
    metrics_lock::MetricsLock,
    sys::*,
};

/// The metric that carries a marker's value.
pub(super) const MARKER: &str = "StreamMarker";

pub(crate) struct Streamer {
    handle: Raw,
    pub(super) event: Option<Event>,
    pub(super) group: Arc<Group>,
    pub(super) gpu: Arc<Gpu>,
    _metrics_lock: MetricsLock,
}

impl Streamer {
    pub(super) fn open(
        gpu: &Arc<Gpu>,
        group: Arc<Group>,
        plan: &StreamPlan,
    ) -> Result<(Self, StreamSettings), Error> {
        let period = u32::try_from(plan.period.as_nanos()).map_err(|_| {
            Error::Unsupported("a Level Zero stream's period is at most 4.29 s".into())
        })?;
        let mut metrics_lock = MetricsLock::take(gpu, "a stream")?;
        let event = (!plan.polling).then(|| Event::new(gpu)).transpose()?;
        metrics_lock.activate(&[group.handle])?;
        let mut desc = zet_metric_streamer_desc_t {
            stype: ZET_STRUCTURE_TYPE_METRIC_STREAMER_DESC,
            pNext: Raw::NULL,
            // Intel's driver computes its buffer's size from this in 32 bits.
            notifyEveryNReports: plan.notify_count.min(1 << 20),
            samplingPeriod: period,
        };
        let (notice, mut handle) = (event.as_ref().map_or(Raw::NULL, |e| e.handle), Raw::NULL);
        let (context, device) = (gpu.context, gpu.device);
        // SAFETY: the group is time-based and active, the event host-visible, and the lock keeps
        // other threads from the device.
        let status = unsafe {
            gpu.api.zetMetricStreamerOpen(
                context,
                device,
                group.handle,
                &mut desc,
                notice,
                &mut handle,
            )
        };
        if let ZE_RESULT_ERROR_HANDLE_OBJECT_IN_USE | ZE_RESULT_ERROR_NOT_AVAILABLE = status.code {
            return Err(Error::CountersInUse { holder: "another tool's stream or queries" });
        }
        availability::check_access(status)?;
        let granted = StreamSettings {
            period: Duration::from_nanos(desc.samplingPeriod.max(1).into()),
            notify_count: desc.notifyEveryNReports.max(1),
            // The driver gives notice at half a buffer.
            capacity: 2 * u64::from(desc.notifyEveryNReports.max(1)),
            notifies: event.is_some(),
        };
        Ok((Self { handle, event, group, gpu: gpu.clone(), _metrics_lock: metrics_lock }, granted))
    }

    /// Reads up to `limit` reports of each tile into `buffer`. Returns their data, and whether the
    /// device has dropped any.
    pub(super) fn read<'a>(
        &self,
        limit: u32,
        buffer: &'a mut Vec<u8>,
    ) -> Result<(&'a [u8], bool), Error> {
        let mut overflowed = false;
        let mut call = |size: &mut usize, to| {
            // SAFETY: the streamer is open, and the buffer is null or as long as `size` says.
            let status =
                unsafe { self.gpu.api.zetMetricStreamerReadData(self.handle, limit, size, to) };
            let dropped = status.code == ZE_RESULT_WARNING_DROPPED_DATA;
            overflowed |= dropped;
            if dropped { Ok(()) } else { status.check() }
        };
        let mut size = 0;
        call(&mut size, null_mut())?;
        if size > 0 {
            // At a tile that has dropped reports, Intel's driver returns before it writes that
            // tile's size or the later ones. Those of the previous read must not stand in.
            buffer.clear();
            buffer.resize(size, 0);
            call(&mut size, buffer.as_mut_ptr())?;
        }
        Ok((buffer.get(..size).unwrap_or_default(), overflowed))
    }

    /// # Safety
    /// `list` is an open list of the streamer's context and device, used by no other thread.
    pub(crate) unsafe fn append_marker(&self, list: Raw, value: u32) -> Result<(), Error> {
        if self.group.position(MARKER).is_none() {
            let name = &self.group.name;
            return Err(Error::Unsupported(format!("metric group {name} reports no markers")));
        }
        if value == 0 {
            return Err(Error::Unsupported("a marker of 0 reads as none; count from 1".into()));
        }
        let api = self.gpu.api;
        // SAFETY: as the caller promises. The barrier keeps earlier work before the marker.
        unsafe {
            api.zeCommandListAppendBarrier(list, Raw::NULL, 0, std::ptr::null()).check()?;
            api.zetCommandListAppendMetricStreamerMarker(list, self.handle, value).check()
        }
    }
}

impl Drop for Streamer {
    fn drop(&mut self) {
        // SAFETY: this is its last owner. Its event and its group's activation go afterwards.
        unsafe { self.gpu.api.zetMetricStreamerClose(self.handle) }.log();
    }
}
