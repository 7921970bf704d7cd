//! A submission, from the moment that the engine gets it until its values are read.

use std::{
    sync::{Arc, OnceLock, atomic::Ordering::Relaxed},
    time::{Duration, Instant},
};

use gpa_counters::PassGroup;
use parking_lot::Mutex;

use crate::{
    Error, ListName, Missing, MissingKind,
    backend::{Backend, Executed, Progress, Reading, Submitted, missing_from_error, unmeasurable},
    recording::{CallState, OpenedPass, Reader, Recording},
};

/// The longest that one wait holds a completion's lock, so that other threads can poll meanwhile.
const WAIT_SLICE: Duration = Duration::from_millis(2);

/// How a submission ended.
pub(crate) enum Outcome {
    /// For each primary list its reading, followed by those of the secondaries that it executes;
    /// and the first failure.
    Read(Vec<Reading>, Option<Error>),
    Lost,
    Cancelled,
    /// One of its lists was submitted again before it finished.
    Overwritten,
    /// Nobody wants the values, or another pass of the group has them.
    Unread,
}

struct CompletionState<B: Backend> {
    /// Dropped once the values are read, which lets the backend recycle it.
    completion: Option<B::Completion>,
    finished: bool,
}

/// Primary lists that are about to be submitted.
pub(crate) struct SubmitDesc<'a, B: Backend> {
    pub(crate) opened_pass: &'a Arc<OpenedPass<B>>,
    /// As [`PendingSubmission::activation`].
    pub(crate) activation: (u64, usize),
    pub(crate) group: Option<PassGroup>,
    pub(crate) lists: Vec<Arc<Recording<B>>>,
    /// Whether their values will be read.
    pub(crate) wanted: bool,
}

/// Submitted lists, which it keeps alive until the GPU has finished, and then their values.
pub(crate) struct PendingSubmission<B: Backend> {
    /// The session plan's identity and the pass's index: submissions with equal ones may run
    /// together.
    pub(crate) activation: (u64, usize),
    wanted: bool,
    pub(crate) in_group: bool,
    outcome: OnceLock<Outcome>,
    state: Mutex<CompletionState<B>>,
    pub(crate) lists: Vec<Arc<Recording<B>>>,
    pub(crate) opened_pass: Arc<OpenedPass<B>>,
}

impl<B: Backend> PendingSubmission<B> {
    /// Has the backend prepare the submission. Returns what the engine submits the lists with.
    pub(crate) fn new(
        backend: &B,
        desc: SubmitDesc<'_, B>,
    ) -> Result<(B::Submission, Arc<Self>), Error> {
        let SubmitDesc { opened_pass, activation, group, lists, wanted } = desc;
        // A list without a render pass leaves a suspended one as it is.
        let suspended = lists.iter().scan(false, |suspended, list| {
            *suspended = list.ends_suspended || (*suspended && list.log.areas.is_empty());
            Some(*suspended)
        });
        let submitted = lists.iter().zip(suspended).map(|(recording, ends_suspended)| Submitted {
            list: &recording.queries,
            secondaries: recording.calls.iter().map(|call| &call.secondary.queries).collect(),
            ends_suspended,
            is_wanted: wanted,
            shares_secondaries: recording
                .calls
                .iter()
                .any(|call| call.secondary.was_refused.load(Relaxed)),
        });
        let submitted: Vec<_> = submitted.collect();
        let group_index = group.map_or(0, |group| group.index);
        let (handle, completion) = backend.submit(&opened_pass.backend, group_index, &submitted)?;
        let submission = Arc::new(Self {
            activation,
            wanted: wanted && group.is_none_or(|group| group.index + 1 == group.count),
            in_group: group.is_some(),
            outcome: OnceLock::new(),
            state: Mutex::new(CompletionState { completion: Some(completion), finished: false }),
            lists,
            opened_pass: opened_pass.clone(),
        });
        for list in submission.read_in_place(backend) {
            *list.reader.lock() = Some(Arc::<Self>::downgrade(&submission));
        }
        Ok((handle, submission))
    }

    /// The lists whose queries must not be reset before this submission is read.
    fn read_in_place<'a>(&'a self, backend: &'a B) -> impl Iterator<Item = &'a Recording<B>> {
        let lists = self.lists.iter().filter(|_| self.wanted);
        let in_place = lists.filter(|list| !backend.copies_results(&list.queries));
        in_place.flat_map(|list| list.with_own_secondaries()).filter(|list| {
            let has_queries = !list.log.segments.is_empty() || !list.calls.is_empty();
            has_queries && list.opened_pass.measures_like(&self.opened_pass)
        })
    }

    pub(crate) fn first_list(&self) -> Option<ListName> {
        self.lists.first().map(|list| list.name.clone())
    }

    pub(crate) fn outcome(&self) -> Option<&Outcome> {
        self.outcome.get()
    }

    /// What went wrong with it, if anything has.
    pub(crate) fn error(&self) -> Option<Error> {
        match self.outcome()? {
            Outcome::Read(_, error) => error.clone(),
            Outcome::Lost => Some(Error::DeviceLost),
            Outcome::Cancelled => self.first_list().map(|list| Error::NotReady { list }),
            Outcome::Unread | Outcome::Overwritten => None,
        }
    }

    /// Whether the GPU is done with it by `deadline`.
    pub(crate) fn wait(&self, backend: &B, deadline: Instant) -> Result<bool, Error> {
        loop {
            let mut state = self.state.lock();
            let CompletionState { completion: Some(completion), finished: false } = &mut *state
            else {
                return Ok(true);
            };
            let left = deadline.saturating_duration_since(Instant::now());
            let outcome = match backend.wait(completion, left.min(WAIT_SLICE)) {
                Ok(Progress::Pending) if left.is_zero() => return Ok(false),
                Ok(Progress::Pending) => {
                    parking_lot::MutexGuard::unlock_fair(state);
                    continue;
                }
                Ok(Progress::Finished) if self.wanted => None,
                Ok(Progress::Finished) => Some(Outcome::Unread),
                Ok(Progress::Cancelled) => Some(Outcome::Cancelled),
                Err(Error::DeviceLost) => Some(Outcome::Lost),
                Err(error) => return Err(error),
            };
            state.finished = true;
            if let Some(outcome) = outcome {
                self.set_outcome(&mut state, outcome);
            }
            return Ok(true);
        }
    }

    /// Reads its values if it has finished. This does not wait.
    pub(crate) fn collect(&self, backend: &B) {
        if !matches!(self.wait(backend, Instant::now()), Ok(true)) {
            return;
        }
        let mut state = self.state.lock();
        if self.outcome().is_some() {
            state.completion = None;
        }
        let Some(completion) = &mut state.completion else { return };
        let mut readings = Vec::new();
        let mut first_error = None;
        for (position, primary) in self.lists.iter().enumerate() {
            let calls = primary.calls.iter().enumerate();
            let secondaries = calls.map(|(index, call)| (Some(index), &call.secondary, call.state));
            for (call, list, state) in
                [(None, primary, CallState::Measured)].into_iter().chain(secondaries)
            {
                if let Some(missing) = why_unread(list, state, &self.opened_pass) {
                    readings.push(Reading::Missing(missing));
                    continue;
                }
                let (segments, pass) = (&list.log.segments, &list.opened_pass.backend);
                let (primary, list) = (&primary.queries, &list.queries);
                let execution = Executed { position, primary, call, list, segments };
                let reading = match segments.is_empty() {
                    true => Ok(Reading::Values { columns: Vec::new(), durations: Vec::new() }),
                    false => backend.read(pass, completion, &execution),
                };
                readings.push(reading.unwrap_or_else(|error| {
                    let missing = missing_from_error(&error);
                    first_error.get_or_insert(error);
                    Reading::Missing(missing)
                }));
            }
        }
        self.set_outcome(&mut state, Outcome::Read(readings, first_error));
    }

    /// Its queries are about to be reset, so it will have no values.
    pub(crate) fn mark_overwritten(&self) {
        self.outcome.get_or_init(|| Outcome::Overwritten);
    }

    fn set_outcome(&self, state: &mut CompletionState<B>, outcome: Outcome) {
        state.completion = None;
        self.outcome.get_or_init(|| outcome);
    }
}

impl<B: Backend> Reader<B> for PendingSubmission<B> {
    fn finish_reading(&self, backend: &B, deadline: Instant) -> Result<(), Error> {
        if self.outcome().is_none() {
            match self.wait(backend, deadline)? {
                true => self.collect(backend),
                false => self.mark_overwritten(),
            }
        }
        Ok(())
    }
}

/// Why an execution of `list` has no values for `pass`, even if it ran.
pub(crate) fn why_unread<B: Backend>(
    list: &Recording<B>,
    state: CallState,
    pass: &OpenedPass<B>,
) -> Option<Missing> {
    if state != CallState::Measured {
        return Some(unmeasurable("its list ran again before it could be read"));
    }
    let other = || Missing::new(MissingKind::NotRecorded, "its list was recorded for another pass");
    (!list.opened_pass.measures_like(pass)).then(other)
}
