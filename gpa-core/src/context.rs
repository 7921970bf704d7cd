//! A device that can be profiled.

use std::{
    collections::VecDeque,
    fmt,
    sync::{Arc, Weak},
    time::{Duration, Instant},
};

use gpa_counters::Catalog;
use parking_lot::Mutex;

use crate::{
    DeviceInfo, Error, SessionBuilder,
    backend::Backend,
    flight::{Flight, deadline_after},
    list::tape::SpareTapes,
};

/// How long the last owner of a context waits for the GPU before it leaks what is still in use.
const DROP_LIMIT: Duration = Duration::from_secs(5);

/// How many unfinished submissions each new one checks on. More than one, so that they drain.
const REAPED_PER_SUBMISSION: usize = 4;

pub(crate) struct Shared<B: Backend> {
    /// Submissions that the GPU may still use. This keeps them alive when their session is gone.
    pub(crate) pending: Mutex<VecDeque<Arc<Flight<B>>>>,
    /// Held while some of them are out of `pending` to be checked.
    checking: Mutex<()>,
    /// Unread submissions of passes that exclude each other.
    pub(crate) running_alone: Mutex<Vec<Weak<Flight<B>>>>,
    pub(crate) spare: SpareTapes,
    holder: Arc<Mutex<Option<&'static str>>>,
    pub(crate) backend: B,
}

impl<B: Backend> Shared<B> {
    /// Lets go of some submissions that have finished.
    pub(crate) fn reap(&self) {
        let Some(_checking) = self.checking.try_lock() else { return };
        let oldest: Vec<_> = {
            let mut pending = self.pending.lock();
            let count = pending.len().min(REAPED_PER_SUBMISSION);
            pending.drain(..count).collect()
        };
        self.keep_unfinished(oldest, Instant::now());
    }

    /// Waits for every submission, and says whether all have finished.
    fn drain(&self, limit: Duration) -> bool {
        let deadline = deadline_after(limit);
        let Some(_checking) = self.checking.try_lock_until(deadline) else { return false };
        let all = std::mem::take(&mut *self.pending.lock());
        self.keep_unfinished(all.into(), deadline);
        self.pending.lock().is_empty()
    }

    fn keep_unfinished(&self, mut flights: Vec<Arc<Flight<B>>>, deadline: Instant) {
        flights.retain(|flight| !matches!(flight.wait(&self.backend, deadline), Ok(true)));
        self.pending.lock().extend(flights);
    }

    pub(crate) fn claim(&self, claimant: &'static str) -> Result<Claim, Error> {
        let mut holder = self.holder.lock();
        if let Some(holder) = *holder {
            return Err(Error::CountersInUse { holder });
        }
        *holder = Some(claimant);
        Ok(Claim(self.holder.clone()))
    }
}

impl<B: Backend> Drop for Shared<B> {
    fn drop(&mut self) {
        if !self.drain(DROP_LIMIT) {
            tracing::warn!("submissions did not finish; their queries are leaked, not freed");
            std::mem::forget(std::mem::take(self.pending.get_mut()));
        }
    }
}

/// The sole use of a device's hardware counters, until this is dropped.
#[derive(Debug)]
pub struct Claim(Arc<Mutex<Option<&'static str>>>);

impl Drop for Claim {
    fn drop(&mut self) {
        *self.0.lock() = None;
    }
}

/// A device and its counters. Each backend's crate makes one from the engine's own handles.
///
/// Clones share the device. Sessions, passes and lists keep it alive too; the last of them to be
/// dropped waits up to five seconds for the GPU, and leaks what is still in use after that.
pub struct Context<B: Backend>(pub(crate) Arc<Shared<B>>);

impl<B: Backend> Context<B> {
    /// Wraps a backend.
    #[doc(hidden)]
    pub fn from_backend(backend: B) -> Self {
        Self(Arc::new(Shared {
            pending: Mutex::default(),
            checking: Mutex::default(),
            running_alone: Mutex::default(),
            spare: SpareTapes::new(),
            holder: Arc::default(),
            backend,
        }))
    }

    /// The device.
    pub fn device(&self) -> &DeviceInfo {
        self.0.backend.device()
    }

    /// Its counters.
    pub fn catalog(&self) -> &Catalog {
        self.0.backend.catalog()
    }

    /// Starts a request for counters, given as names, groups, `*` patterns or `all`.
    pub fn session(
        &self,
        counters: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> SessionBuilder<B> {
        SessionBuilder::new(self.clone()).enable(counters)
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
    pub fn claim(&self, holder: &'static str) -> Result<Claim, Error> {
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
