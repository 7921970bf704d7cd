//! A device that can be profiled.

use std::{fmt, sync::Arc, time::Duration};

use gpa_counters::Catalog;

use crate::{
    DeviceInfo, Error,
    backend::Backend,
    device_state::{CounterLock, DeviceState},
};

/// A device and its counters. Each backend's crate makes one from the engine's own handles.
///
/// Clones share the device. Sessions, passes and lists keep it alive too; the last of them to be
/// dropped waits up to five seconds for the GPU, and leaks what is still in use after that.
pub struct Context<B: Backend>(pub(crate) Arc<DeviceState<B>>);

impl<B: Backend> Context<B> {
    /// Wraps a backend.
    #[doc(hidden)]
    pub fn from_backend(backend: B) -> Self {
        Self(Arc::new(DeviceState::new(backend)))
    }

    /// The device.
    pub fn device(&self) -> &DeviceInfo {
        self.0.backend.device()
    }

    /// Its counters.
    pub fn catalog(&self) -> &Catalog {
        self.0.backend.catalog()
    }

    /// Waits up to `limit` for every submission, those of dropped sessions too, and frees what
    /// they held. Says whether all have finished.
    pub fn wait_idle(&self, limit: Duration) -> bool {
        self.0.drain(limit)
    }

    /// The backend.
    #[doc(hidden)]
    pub fn backend(&self) -> &B {
        &self.0.backend
    }

    /// Takes the hardware counters for `holder`, such as "a stream".
    #[doc(hidden)]
    pub fn claim(&self, holder: &'static str) -> Result<CounterLock, Error> {
        self.0.claim(holder)
    }
}

impl<B: Backend> Clone for Context<B> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<B: Backend> fmt::Debug for Context<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Context({:?})", self.device().name)
    }
}
