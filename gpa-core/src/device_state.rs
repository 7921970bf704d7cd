//! What the sessions of a context share: the backend, its unfinished submissions, and who holds the
//! hardware counters.

use std::{
    collections::VecDeque,
    sync::{Arc, Weak},
    time::{Duration, Instant},
};

use parking_lot::Mutex;

use crate::{
    Error,
    backend::Backend,
    deadline::deadline_after,
    recording::log::SampleLogPool,
    submission::{PendingSubmission, SubmitDesc},
};

/// How long the last owner of a context waits for the GPU before it leaks what is still in use.
const DROP_LIMIT: Duration = Duration::from_secs(5);

/// How many unfinished submissions each new one checks on. More than one, so that they drain.
const CHECKED_PER_SUBMISSION: usize = 4;

pub(crate) struct DeviceState<B: Backend> {
    /// Submissions that the GPU may still use. This keeps them alive when their session is gone.
    pending: Mutex<VecDeque<Arc<PendingSubmission<B>>>>,
    /// Held while some of them are out of `pending` to be checked.
    checking: Mutex<()>,
    /// Unread submissions of passes that exclude each other.
    running_alone: Mutex<Vec<Weak<PendingSubmission<B>>>>,
    pub(crate) log_pool: SampleLogPool,
    holder: Arc<Mutex<Option<&'static str>>>,
    pub(crate) backend: B,
}

impl<B: Backend> DeviceState<B> {
    pub(crate) fn new(backend: B) -> Self {
        Self {
            pending: Mutex::default(),
            checking: Mutex::default(),
            running_alone: Mutex::default(),
            log_pool: SampleLogPool::new(),
            holder: Arc::default(),
            backend,
        }
    }

    /// Makes a submission and tracks it. It first waits up to `limit` for the submissions whose
    /// values it would destroy, and reads them: earlier ones of its lists and, if its pass runs
    /// alone, those of other such passes.
    pub(crate) fn submit(
        &self,
        desc: SubmitDesc<'_, B>,
        limit: Duration,
    ) -> Result<(B::Submission, Arc<PendingSubmission<B>>), Error> {
        self.release_finished();
        let deadline = deadline_after(limit);
        for list in desc.lists.iter().flat_map(|list| list.with_own_secondaries()) {
            let earlier = list.reader.lock().as_ref().and_then(Weak::upgrade);
            earlier.map_or(Ok(()), |earlier| earlier.finish_reading(&self.backend, deadline))?;
        }
        // The lock makes waiting for other passes and activating this one a single step.
        let mut alone = desc.opened_pass.rules.is_exclusive.then(|| self.running_alone.lock());
        if let Some(others) = &mut alone {
            others.retain(|other| other.upgrade().is_some_and(|other| other.outcome().is_none()));
            let others = others.iter().filter_map(|other| other.upgrade());
            for other in others.filter(|other| other.activation != desc.activation) {
                if !other.wait(&self.backend, deadline)? {
                    return Err(Error::PassBusy {
                        pass: desc.activation.1,
                        other: other.activation.1,
                    });
                }
                if !other.in_group {
                    other.collect(&self.backend);
                }
            }
        }
        let (handle, submission) = PendingSubmission::new(&self.backend, desc)?;
        alone.iter_mut().for_each(|others| others.push(Arc::downgrade(&submission)));
        self.pending.lock().push_back(submission.clone());
        Ok((handle, submission))
    }

    /// Releases some submissions that have finished.
    fn release_finished(&self) {
        let Some(_checking) = self.checking.try_lock() else { return };
        let oldest: Vec<_> = {
            let mut pending = self.pending.lock();
            let count = pending.len().min(CHECKED_PER_SUBMISSION);
            pending.drain(..count).collect()
        };
        self.keep_unfinished(oldest, Instant::now());
    }

    /// Waits for every submission, and says whether all have finished.
    pub(crate) fn drain(&self, limit: Duration) -> bool {
        let deadline = deadline_after(limit);
        let Some(_checking) = self.checking.try_lock_until(deadline) else { return false };
        let all = std::mem::take(&mut *self.pending.lock());
        self.keep_unfinished(all.into(), deadline);
        self.pending.lock().is_empty()
    }

    fn keep_unfinished(&self, mut submissions: Vec<Arc<PendingSubmission<B>>>, deadline: Instant) {
        submissions
            .retain(|submission| !matches!(submission.wait(&self.backend, deadline), Ok(true)));
        self.pending.lock().extend(submissions);
    }

    pub(crate) fn claim(&self, claimant: &'static str) -> Result<CounterLock, Error> {
        let mut holder = self.holder.lock();
        if let Some(holder) = *holder {
            return Err(Error::CountersInUse { holder });
        }
        *holder = Some(claimant);
        Ok(CounterLock(self.holder.clone()))
    }
}

impl<B: Backend> Drop for DeviceState<B> {
    fn drop(&mut self) {
        if !self.drain(DROP_LIMIT) {
            tracing::warn!("submissions did not finish; their queries are leaked, not freed");
            std::mem::forget(std::mem::take(self.pending.get_mut()));
        }
    }
}

/// The sole use of a device's hardware counters, until this is dropped.
#[derive(Debug)]
pub struct CounterLock(Arc<Mutex<Option<&'static str>>>);

impl Drop for CounterLock {
    fn drop(&mut self) {
        *self.0.lock() = None;
    }
}
