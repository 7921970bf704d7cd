//! One command's event, and what it tells once the command has run.

use cl3::event as cl;
use gpa_core::{
    Error, Missing, MissingKind,
    backend::{Span, missing_from_error},
};

use crate::{Handle, Queue, Raw, adapter::runtime, failure};

/// `CL_PROFILING_COMMAND_PERFCOUNTERS_INTEL`.
const REPORT: u32 = 0x407f;

/// A retained event.
pub(crate) struct Event(Raw);

impl Event {
    /// # Safety
    /// `handle` is null or a live event.
    pub(crate) unsafe fn retain(handle: Handle, queue: &Queue) -> Result<Self, Error> {
        let owner = cl::get_event_info(handle, cl::CL_EVENT_COMMAND_QUEUE);
        if owner.map_err(failure("clGetEventInfo"))?.to_ptr() as Handle != queue.handle() {
            return Err(Error::Unsupported("the event is not of the list's queue".into()));
        }
        // SAFETY: as the caller promises; a null has failed above.
        unsafe { cl::retain_event(handle) }.map_err(failure("clRetainEvent"))?;
        Ok(Self(Raw(handle)))
    }

    /// 0 once the command is complete, more before that, and less if it failed.
    pub(crate) fn status(&self) -> Result<i32, Error> {
        let status = cl::get_event_info(self.0.0, cl::CL_EVENT_COMMAND_EXECUTION_STATUS);
        Ok(status.map_err(failure("clGetEventInfo"))?.to_int())
    }

    /// When the command ran, in nanoseconds.
    pub(crate) fn span(&self) -> Result<Span, Missing> {
        if let code @ ..0 = self.status().map_err(|error| missing_from_error(&error))? {
            return Err(missing_from_error(&failure("the command")(code)));
        }
        let time = |what| {
            let time = cl::get_event_profiling_info(self.0.0, what);
            time.map(|time| time.to_ulong()).map_err(failure("clGetEventProfilingInfo"))
        };
        let begin =
            time(cl::CL_PROFILING_COMMAND_START).map_err(|error| missing_from_error(&error))?;
        let end = time(cl::CL_PROFILING_COMMAND_END).map_err(|error| missing_from_error(&error))?;
        if end < begin {
            return Err(Missing::new(MissingKind::Invalid, "its end lies before its start"));
        }
        Ok(Span { begin, end })
    }

    /// The raw report of `size` bytes that Intel's driver keeps for it.
    pub(crate) fn report(&self, size: usize) -> Result<Vec<u8>, Missing> {
        let (mut report, mut written) = (vec![0u8; size], 0);
        let status =
            runtime().map_err(|error| missing_from_error(&error))?.clGetEventProfilingInfo(
                self.0.0,
                REPORT,
                size,
                report.as_mut_ptr().cast(),
                &mut written,
            );
        match status.unwrap_or(cl3::error_codes::DLOPEN_FUNCTION_NOT_AVAILABLE) {
            0 if written == size => Ok(report),
            0 => Err(Missing::new(
                MissingKind::Invalid,
                format!("the driver's report has {written} bytes, and the library expects {size}"),
            )),
            code => Err(missing_from_error(&failure("clGetEventProfilingInfo")(code))),
        }
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: this value owns one reference. OpenCL keeps the event until its command is done.
        if let Err(code) = unsafe { cl::release_event(self.0.0) } {
            tracing::warn!("{}", failure("clReleaseEvent")(code));
        }
    }
}
