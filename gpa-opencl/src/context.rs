//! The entry point: a context that wraps the caller's own.

use std::ops::Deref;

use gpa_core::Error;

use crate::{Adapter, Handle, OpenCl, Queue, adapter::runtime};

/// An OpenCL device that can be profiled. It derefs to [`gpa_core::Context`], where sessions begin.
#[derive(Clone, Debug)]
pub struct Context(gpa_core::Context<OpenCl>);

impl Context {
    /// Wraps the caller's context, which it retains, and one of that context's devices.
    ///
    /// # Safety
    /// `context` is a live `cl_context`, and `device` one of its devices.
    pub unsafe fn new(context: Handle, device: Handle) -> Result<Self, Error> {
        if context.is_null() || device.is_null() {
            return Err(Error::Unsupported("the OpenCL context or device is null".into()));
        }
        runtime()?;
        // SAFETY: as the caller promises.
        let backend = unsafe { OpenCl::new(context, Adapter::new(device)?)? };
        Ok(Self(gpa_core::Context::from_backend(backend)))
    }

    /// The device, and why it has no hardware counters if it has none.
    pub fn adapter(&self) -> &Adapter {
        &self.0.backend().adapter
    }

    /// Makes an in-order queue whose events carry times and, where they can, Intel's counters.
    pub fn create_queue(&self) -> Result<Queue, Error> {
        Queue::create(self.0.backend())
    }

    /// Takes one of the caller's queues, which it retains. Its samples get times only.
    ///
    /// # Safety
    /// `queue` is a live `cl_command_queue`.
    pub unsafe fn wrap_queue(&self, queue: Handle) -> Result<Queue, Error> {
        // SAFETY: as the caller promises.
        unsafe { Queue::wrap(self.0.backend(), queue) }
    }
}

impl Deref for Context {
    type Target = gpa_core::Context<OpenCl>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}
