//! Switching metric groups between passes.
//!
//! The active groups must not change from a query's execution until it has been read. Work on an
//! immediate list runs before its submission, so submissions alone cannot tell when that is.

use std::{
    sync::{Arc, Weak},
    time::{Duration, Instant},
};

use gpa_core::Error;
use parking_lot::Mutex;

use super::ListQueries;
use crate::{gpu::Gpu, metrics_lock::MetricsLock, sys::Raw};

/// Keeps a deadline from overflowing.
const LONGEST_WAIT: Duration = Duration::from_secs(365 * 24 * 3600);

pub(crate) struct Activation(Mutex<State>);

struct State {
    metrics_lock: MetricsLock,
    /// The lists that rely on the active groups.
    users: Vec<Weak<ListQueries>>,
}

impl Activation {
    pub(super) fn new(gpu: &Arc<Gpu>) -> Result<Self, Error> {
        let metrics_lock =
            MetricsLock::take(gpu, "the queries of a session, its passes or its unfinished lists")?;
        Ok(Self(Mutex::new(State { metrics_lock, users: Vec::new() })))
    }

    /// Activates `groups` for lists that are about to run, once those of other groups are read.
    pub(crate) fn enter(
        &self,
        pass: usize,
        groups: &[Raw],
        lists: &[Arc<ListQueries>],
        limit: Duration,
    ) -> Result<(), Error> {
        let deadline = Instant::now() + limit.min(LONGEST_WAIT);
        loop {
            let mut state = self.0.lock();
            state.users.retain(|user| user.upgrade().is_some_and(|user| user.needs_its_groups()));
            let other = state.users.iter().find_map(Weak::upgrade);
            let Some(other) = other.filter(|_| !state.metrics_lock.has_active(groups)) else {
                if !state.metrics_lock.has_active(groups) {
                    state.metrics_lock.activate(groups)?;
                }
                state.users.extend(lists.iter().map(Arc::downgrade));
                return Ok(());
            };
            // The active pass may need to begin more lists before it can finish.
            drop(state);
            while !other.wait_and_read(Duration::from_millis(1))? && other.needs_its_groups() {
                if Instant::now() >= deadline {
                    return Err(Error::PassBusy { pass, other: other.pass });
                }
            }
        }
    }
}
