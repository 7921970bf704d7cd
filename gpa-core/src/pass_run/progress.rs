//! A run after recording: submitting its lists, checking that it is complete, and seeing it finish.

use std::{collections::HashSet, sync::Arc, time::Instant};

use super::{ListStage, PassRun};
use crate::{
    EndedList, Error, ListName, Missing, MissingKind,
    backend::Backend,
    recording::{Recording, log::NONE},
    submission::{PendingSubmission, SubmitDesc},
};

/// What a run holds at one moment.
pub(crate) struct Snapshot<B: Backend> {
    pub(crate) submissions: Vec<Arc<PendingSubmission<B>>>,
    pub(crate) unsubmitted: Vec<Arc<Recording<B>>>,
    /// Samples of which a part is not in any of the lists above.
    pub(crate) unfinished: Vec<(u32, Missing)>,
    /// Whether a list is still recording, which may add to any shared sample.
    pub(crate) is_recording: bool,
}

impl<B: Backend> Snapshot<B> {
    /// The primary lists: those that were submitted, in that order, and then the others.
    pub(crate) fn lists(&self) -> impl Iterator<Item = &Recording<B>> {
        let submitted = self.submissions.iter().flat_map(|submission| &submission.lists);
        submitted.chain(&self.unsubmitted).map(|list| &**list)
    }

    /// The same, each followed by the secondaries that it executes.
    pub(crate) fn executions(&self) -> impl Iterator<Item = &Recording<B>> {
        self.lists().flat_map(|list| {
            [list].into_iter().chain(list.accepted_calls().map(|call| &*call.secondary))
        })
    }

    pub(crate) fn has_automatic_ids(&self) -> bool {
        self.executions().any(|list| list.log.has_automatic)
    }
}

impl<B: Backend> PassRun<B> {
    /// Checks that the lists are primary, and reusable or of this pass or its group.
    pub(crate) fn submittable(
        &self,
        lists: &[&EndedList<B>],
    ) -> Result<Vec<Arc<Recording<B>>>, Error> {
        let opened_pass = self.prepare()?;
        for list in lists {
            if list.recording.options.secondary {
                return Err(Error::NotPrimary { list: list.name().clone() });
            }
            if !Arc::ptr_eq(&list.recording.opened_pass, opened_pass) && !self.can_reuse(list) {
                return Err(self.wrong_pass(list));
            }
        }
        Ok(lists.iter().map(|list| list.recording.clone()).collect())
    }

    pub(crate) fn submit(&self, lists: &[&EndedList<B>]) -> Result<B::Submission, Error> {
        let recordings = self.submittable(lists)?;
        if self.is_off() {
            return Ok(self.submit_checked(recordings, false)?.0);
        }
        let taken_ids = self.reserve(&recordings)?;
        match self.submit_checked(recordings.clone(), true) {
            Ok((handle, submission)) => {
                self.state.lock().submissions.push(submission);
                let of_group = |list: &&&EndedList<B>| {
                    list.run.index != self.index && !list.recording.options.reusable
                };
                for list in lists.iter().filter(of_group) {
                    list.run.mark_submitted_by_group(list.name().number);
                }
                Ok(handle)
            }
            Err(error) => {
                let mut state = self.state.lock();
                taken_ids.iter().for_each(|id| _ = state.shared.remove(id));
                self.ids().give_back(taken_ids);
                for Recording { name, .. } in
                    recordings.iter().filter(|list| !list.options.reusable).map(|list| &**list)
                {
                    state.submitted.remove(&(name.pass, name.number));
                }
                Err(error)
            }
        }
    }

    /// Submits lists that have been checked. Their values are read if `wanted`.
    pub(crate) fn submit_checked(
        &self,
        lists: Vec<Arc<Recording<B>>>,
        wanted: bool,
    ) -> Result<(B::Submission, Arc<PendingSubmission<B>>), Error> {
        let desc = SubmitDesc {
            opened_pass: self.prepare()?,
            activation: (self.session_plan.identity, self.index),
            group: self.plan().group,
            lists,
            wanted,
        };
        self.session_plan.device.submit(desc, self.session_plan.time_limit)
    }

    /// Marks the lists as submitted in this pass. The ids of lists that are reusable, or that another
    /// pass of the group recorded, are taken in this pass too, and returned.
    fn reserve(&self, recordings: &[Arc<Recording<B>>]) -> Result<Vec<u32>, Error> {
        let mut state = self.state.lock();
        let (mut fresh, mut secondaries) = (HashSet::new(), HashSet::new());
        let (mut ids, mut shared) = (Vec::new(), Vec::new());
        for recording in recordings {
            let (key, reusable) =
                ((recording.name.pass, recording.name.number), recording.options.reusable);
            if !reusable && (state.submitted.contains(&key) || !fresh.insert(key)) {
                return Err(Error::AlreadyUsed { list: recording.name.clone() });
            }
            if reusable || recording.name.pass != self.index {
                ids.extend(recording.ids());
                shared.extend(recording.shared_ids());
                let calls = recording.accepted_calls().map(|call| &call.secondary);
                let distinct = calls
                    .filter(|list| !list.options.reusable && secondaries.insert(Arc::as_ptr(list)));
                // A repeated secondary may have come with an earlier list.
                let own_ids = distinct.flat_map(|secondary| secondary.own_ids());
                ids.extend(own_ids.filter(|&id| !self.ids().contains(id)));
            }
        }
        let taken = self.take_ids_and_shared(&mut state, ids, &shared, NONE)?;
        state.submitted.extend(fresh);
        Ok(taken)
    }

    /// Another pass of the group has submitted this list, so it cannot be discarded.
    fn mark_submitted_by_group(&self, number: u32) {
        if let Some(entry) = self.state.lock().lists.get_mut(&number) {
            entry.submitted_by_group = true;
        }
    }

    /// Checks that every list and sample has ended. A dropped list is reported once if `report`.
    pub(crate) fn check_ended(&self, report: bool) -> Result<(), Error> {
        let mut state = self.state.lock();
        let unended =
            state.lists.values().find(|entry| !matches!(entry.stage, ListStage::Ended(_)));
        if let Some(entry) = unended {
            let list = entry.name.clone();
            if matches!(entry.stage, ListStage::Recording) {
                return Err(Error::ListNotEnded { list });
            }
            if report {
                state.lists.remove(&list.number);
            }
            return Err(Error::ListDropped { list });
        }
        if let Some(id) = state.continuations.never_ended().min() {
            return Err(Error::SampleNotEnded { pass: self.index, id });
        }
        if state.lists.is_empty() && state.submissions.is_empty() {
            return Err(Error::PassNotRecorded { pass: self.index });
        }
        Ok(())
    }

    /// A primary list that is recording or has yet to be submitted.
    pub(crate) fn outstanding_list(&self) -> Option<ListName> {
        let state = self.state.lock();
        let mut live =
            state.lists.values().filter(|entry| !matches!(entry.stage, ListStage::Dropped));
        let entry = live.find(|entry| !entry.secondary && !state.was_submitted(&entry.name))?;
        Some(entry.name.clone())
    }

    pub(crate) fn submissions(&self) -> Vec<Arc<PendingSubmission<B>>> {
        self.state.lock().submissions.clone()
    }

    /// Waits for the submissions made so far, and returns a list that has not finished in time.
    pub(crate) fn wait(&self, deadline: Instant) -> Result<Option<ListName>, Error> {
        let mut unfinished = None;
        for submission in self.submissions() {
            if !submission.wait(self.backend(), deadline)? {
                unfinished = unfinished.or_else(|| submission.first_list());
            }
        }
        Ok(unfinished)
    }

    /// Reads the submissions that have finished.
    pub(crate) fn collect(&self) {
        self.submissions().iter().for_each(|submission| submission.collect(self.backend()));
    }

    pub(crate) fn snapshot(&self) -> Snapshot<B> {
        let state = self.state.lock();
        let unsubmitted = state.lists.values().filter_map(|entry| match &entry.stage {
            ListStage::Ended(recording)
                if !entry.secondary && !state.was_submitted(&entry.name) =>
            {
                Some(recording.clone())
            }
            _ => None,
        });
        let never_ended = Missing::new(MissingKind::NotRecorded, "the sample was never ended");
        let recording = Missing::new(MissingKind::NotReady, "a list of it is still recording");
        let is_recording = |list| {
            state.lists.get(&list).is_some_and(|entry| matches!(entry.stage, ListStage::Recording))
        };
        let elsewhere = state.continuations.continued_on(is_recording).into_iter();
        let unfinished = elsewhere
            .map(|id| (id, recording.clone()))
            .chain(state.continuations.never_ended().map(|id| (id, never_ended.clone())));
        Snapshot {
            submissions: state.submissions.clone(),
            unsubmitted: unsubmitted.collect(),
            unfinished: unfinished.collect(),
            is_recording: !state.recording.is_empty(),
        }
    }
}
