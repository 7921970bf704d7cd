//! What the caller executes its lists with, and how their end is seen.

use std::{
    fmt,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use gpa_core::{Error, backend::Progress};

use crate::{
    Handle,
    queries::{ListQueries, ListValues},
    sys::{Api, Raw},
};

/// Lists that may run now: their pass is active.
///
/// Call [`submit`](Self::submit), or execute [`command_lists`](Self::command_lists) yourself and
/// call [`submitted`](Self::submitted). Immediate lists need only the latter.
#[must_use = "call submit, submitted or cancel"]
pub struct Submission {
    pub(crate) api: &'static Api,
    /// The regular lists.
    pub(crate) lists: Vec<(Raw, Arc<ListQueries>)>,
    pub(crate) cancelled: Arc<AtomicBool>,
}

impl Submission {
    /// The regular command lists, in order.
    pub fn command_lists(&self) -> Vec<Handle> {
        self.lists.iter().map(|(list, _)| list.0).collect()
    }

    /// Executes the regular lists. `fence` is the caller's own, or null.
    ///
    /// # Safety
    /// As for `zeCommandQueueExecuteCommandLists`: the lists are closed, `queue` is of their
    /// context and queue group, and `fence` is the queue's.
    pub unsafe fn submit(self, queue: Handle, fence: Handle) -> Result<(), Error> {
        let lists: Vec<Raw> = self.lists.iter().map(|&(list, _)| list).collect();
        if lists.is_empty() {
            return Ok(());
        }
        let (queue, count, fence) = (Raw(queue), lists.len() as u32, Raw(fence));
        // SAFETY: as the caller promises.
        let status = unsafe {
            self.api.zeCommandQueueExecuteCommandLists(queue, count, lists.as_ptr(), fence)
        };
        status.check().inspect_err(|error| {
            if !matches!(error, Error::DeviceLost) {
                // SAFETY: the queue has refused the lists.
                unsafe { self.cancel() }
            }
        })
    }

    /// Says that the caller has executed the regular lists, if there are any.
    pub fn submitted(self) {}

    /// Says that the regular lists will not run after all, so that other passes need not wait.
    ///
    /// # Safety
    /// None of [`command_lists`](Self::command_lists) is running, or will be executed.
    pub unsafe fn cancel(self) {
        self.cancelled.store(!self.lists.is_empty(), Relaxed);
        self.lists.iter().for_each(|(_, list_queries)| list_queries.release());
    }
}

impl fmt::Debug for Submission {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Submission({:?})", self.command_lists())
    }
}

/// The lists of a submission. Each carries its own marker.
pub struct Completion {
    pub(crate) lists: Vec<Arc<ListQueries>>,
    /// The values of the first of them, as far as they have finished.
    pub(crate) finished: Vec<Option<ListValues>>,
    pub(crate) cancelled: Arc<AtomicBool>,
}

impl Completion {
    pub(crate) fn wait(&mut self, limit: Duration) -> Result<Progress, Error> {
        let start = Instant::now();
        while let Some(list_queries) = self.lists.get(self.finished.len()) {
            // A list without a marker has no values, and joins the dropped lists when it is
            // dropped.
            if !list_queries.is_unmarked()
                && !list_queries.wait_and_read(limit.saturating_sub(start.elapsed()))?
            {
                return Ok(Progress::Pending);
            }
            self.finished.push(list_queries.take_values());
        }
        let lost = |values: &ListValues| matches!(values, ListValues::Failed(Error::DeviceLost));
        match self.cancelled.load(Relaxed) {
            _ if self.finished.iter().flatten().any(lost) => Err(Error::DeviceLost),
            true => Ok(Progress::Cancelled),
            false => Ok(Progress::Finished),
        }
    }
}
