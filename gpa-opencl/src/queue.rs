//! Queues whose events can be read.

use std::{fmt, sync::Arc};

use cl3::command_queue::{self as cl, CL_QUEUE_PROFILING_ENABLE};
use gpa_core::{Error, Missing, MissingKind};

use crate::{Handle, OpenCl, Raw, adapter::Counters, discovery::Activation, failure};

/// A queue with profiling on, as [`Pass::begin_list`](gpa_core::Pass::begin_list) takes it. Clones
/// share the queue, and the last of them releases it.
#[derive(Clone)]
pub struct Queue(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    handle: Raw,
    pub(crate) device: Raw,
    /// What keeps its counters running, or why it has none.
    pub(crate) counting: Result<Activation, Missing>,
}

fn cannot_count(reason: String) -> Missing {
    Missing::new(MissingKind::QueueCannot, reason)
}

impl Queue {
    pub(crate) fn create(backend: &OpenCl) -> Result<Self, Error> {
        let (context, device) = (backend.context, backend.adapter.device);
        let counting = |Counters { create_queue, set }: Counters| {
            let activation = set.activate().map_err(cannot_count)?;
            let mut status = 0;
            // SAFETY: the backend retains the context, and the id is that of an active set.
            let handle = unsafe {
                create_queue(context.0, device.0, CL_QUEUE_PROFILING_ENABLE, set.id, &mut status)
            };
            if status != 0 || handle.is_null() {
                let error = failure("clCreatePerfCountersCommandQueueINTEL")(status);
                return Err(cannot_count(intel_hint(error)));
            }
            Ok((handle, activation))
        };
        let (handle, counting) = match backend.adapter.counters.clone().and_then(counting) {
            Ok((handle, activation)) => (handle, Ok(activation)),
            Err(missing) => {
                // SAFETY: the backend retains the context.
                let plain = unsafe {
                    cl::create_command_queue(context.0, device.0, CL_QUEUE_PROFILING_ENABLE)
                };
                (plain.map_err(failure("clCreateCommandQueue"))?, Err(missing))
            }
        };
        Ok(Self(Arc::new(Shared { handle: Raw(handle), device, counting })))
    }

    /// # Safety
    /// `handle` is a live queue.
    pub(crate) unsafe fn wrap(backend: &OpenCl, handle: Handle) -> Result<Self, Error> {
        let ask = |what| {
            cl::get_command_queue_info(handle, what).map_err(failure("clGetCommandQueueInfo"))
        };
        let device = backend.adapter.device;
        if ask(cl::CL_QUEUE_DEVICE)?.to_ptr() as Handle != device.0
            || ask(cl::CL_QUEUE_PROPERTIES)?.to_ulong() & CL_QUEUE_PROFILING_ENABLE == 0
        {
            let reason = "the queue must be of this device, and have CL_QUEUE_PROFILING_ENABLE";
            return Err(Error::Unsupported(reason.into()));
        }
        // SAFETY: as the caller promises.
        unsafe { cl::retain_command_queue(handle) }.map_err(failure("clRetainCommandQueue"))?;
        let counting = Err(cannot_count("only a queue from create_queue has counters".into()));
        Ok(Self(Arc::new(Shared { handle: Raw(handle), device, counting })))
    }

    /// Its `cl_command_queue`, to enqueue work on. Retain it to use it after the last clone is gone.
    pub fn handle(&self) -> Handle {
        self.0.handle.0
    }

    /// Why its samples get times only, if they do.
    pub fn why_no_hardware_counters(&self) -> Option<&str> {
        self.0.counting.as_ref().err().map(Missing::reason)
    }
}

/// Intel's driver gives one status for every cause.
fn intel_hint(error: Error) -> String {
    let cause =
        gpa_intel::missing_permission().unwrap_or_else(|| gpa_intel::ANOTHER_PROCESS.to_owned());
    format!("{error}; {cause}")
}

impl Drop for Shared {
    fn drop(&mut self) {
        // SAFETY: this value owns one reference. OpenCL keeps the queue until its work is done.
        if let Err(code) = unsafe { cl::release_command_queue(self.handle.0) } {
            tracing::warn!("{}", failure("clReleaseCommandQueue")(code));
        }
    }
}

impl fmt::Debug for Queue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Queue({:?})", self.handle())
    }
}
