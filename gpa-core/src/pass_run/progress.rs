//! A run after recording: submitting its lists, checking that it is whole, and seeing it finish.

use std::{collections::HashSet, sync::Arc, time::Instant};

use super::{Run, Stage};
use crate::{
    Difference, EndedList, Error, ListName, Missing, MissingKind,
    backend::Backend,
    recording::Recording,
    submission::{Flight, SubmitDesc},
};

/// What a run holds at one moment.
pub(crate) struct Snapshot<B: Backend> {
    pub(crate) flights: Vec<Arc<Flight<B>>>,
    pub(crate) unsubmitted: Vec<Arc<Recording<B>>>,
    /// Samples of which a part is not in any of the lists above.
    pub(crate) unfinished: Vec<(u32, Missing)>,
}

impl<B: Backend> Snapshot<B> {
    /// The primary lists: those that were submitted, in that order, and then the others.
    pub(crate) fn lists(&self) -> impl Iterator<Item = &Recording<B>> {
        let submitted = self.flights.iter().flat_map(|flight| &flight.lists);
        submitted.chain(&self.unsubmitted).map(|list| &**list)
    }
}

impl<B: Backend> Run<B> {
    /// Checks that the lists are primary, and of this pass or its group.
    pub(crate) fn submittable(
        &self,
        lists: &[&EndedList<B>],
    ) -> Result<Vec<Arc<Recording<B>>>, Error> {
        let setup = self.prepare()?;
        for list in lists {
            if list.recording.options.secondary {
                return Err(Error::NotPrimary { list: list.name().clone() });
            }
            if !Arc::ptr_eq(&list.recording.setup, setup) {
                return Err(self.wrong_pass(list));
            }
        }
        Ok(lists.iter().map(|list| list.recording.clone()).collect())
    }

    pub(crate) fn submit(&self, lists: &[&EndedList<B>]) -> Result<B::Submission, Error> {
        let recordings = self.submittable(lists)?;
        if self.is_off() {
            return Ok(self.launch(recordings, false)?.0);
        }
        let borrowed_ids = self.reserve(&recordings)?;
        match self.launch(recordings.clone(), true) {
            Ok((handle, flight)) => {
                self.state.lock().flights.push(flight);
                for list in lists.iter().filter(|list| list.run.index != self.index) {
                    list.run.lend(list.name().number);
                }
                Ok(handle)
            }
            Err(error) => {
                self.ids().give_back(borrowed_ids);
                let mut state = self.state.lock();
                for name in recordings.iter().map(|recording| &recording.name) {
                    state.sent.remove(&(name.pass, name.number));
                }
                Err(error)
            }
        }
    }

    /// Submits lists that have been checked. Their values are read if `wanted`.
    pub(crate) fn launch(
        &self,
        lists: Vec<Arc<Recording<B>>>,
        wanted: bool,
    ) -> Result<(B::Submission, Arc<Flight<B>>), Error> {
        let desc = SubmitDesc {
            setup: self.prepare()?,
            activation: (self.program.identity, self.index),
            group: self.plan().group,
            lists,
            wanted,
        };
        self.program.context.submit(desc, self.program.time_limit)
    }

    /// Marks the lists as submitted in this pass. Lists of another pass of the group bring their
    /// ids along, which are returned.
    fn reserve(&self, recordings: &[Arc<Recording<B>>]) -> Result<Vec<u32>, Error> {
        let mut state = self.state.lock();
        let mut fresh = HashSet::new();
        let mut ids = Vec::new();
        for recording in recordings {
            let key = (recording.name.pass, recording.name.number);
            if state.sent.contains(&key) || !fresh.insert(key) {
                return Err(Error::AlreadyUsed { list: recording.name.clone() });
            }
            if recording.name.pass != self.index {
                ids.extend(recording.ids());
                let mut secondaries = HashSet::new();
                let calls = recording.calls.iter().map(|call| &call.secondary);
                let distinct = calls.filter(|secondary| secondaries.insert(secondary.name.number));
                // A repeated secondary may have come with an earlier list.
                let own_ids = distinct.flat_map(|secondary| secondary.tape.ids());
                ids.extend(own_ids.filter(|&id| !self.ids().contains(id)));
            }
        }
        ids.sort_unstable();
        ids.dedup();
        self.take_ids(&ids)?;
        state.sent.extend(fresh);
        Ok(ids)
    }

    /// Another pass of the group has submitted this list, so it cannot be discarded.
    fn lend(&self, number: u32) {
        if let Some(entry) = self.state.lock().lists.get_mut(&number) {
            entry.lent = true;
        }
    }

    /// Checks that every list and sample has ended. A dropped list is reported once if `report`.
    pub(crate) fn check_ended(&self, report: bool) -> Result<(), Error> {
        let mut state = self.state.lock();
        let unended = state.lists.values().find(|entry| !matches!(entry.stage, Stage::Ended(_)));
        if let Some(entry) = unended {
            let list = entry.name.clone();
            if matches!(entry.stage, Stage::Recording) {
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
        if state.lists.is_empty() && state.flights.is_empty() {
            return Err(Error::PassNotRecorded { pass: self.index });
        }
        Ok(())
    }

    pub(crate) fn check_same_ids(&self, other: &Self) -> Result<(), Error> {
        let only_in = [self.ids().without(other.ids()), other.ids().without(self.ids())];
        if only_in.iter().all(Vec::is_empty) {
            return Ok(());
        }
        let passes = [self.index, other.index];
        Err(Error::SamplesDiffer(Box::new(Difference { passes, only_in })))
    }

    /// A primary list that is recording or has yet to be submitted.
    pub(crate) fn outstanding_list(&self) -> Option<ListName> {
        let state = self.state.lock();
        let mut live = state.lists.values().filter(|entry| !matches!(entry.stage, Stage::Dropped));
        let entry = live.find(|entry| !entry.secondary && !state.was_sent(&entry.name))?;
        Some(entry.name.clone())
    }

    pub(crate) fn flights(&self) -> Vec<Arc<Flight<B>>> {
        self.state.lock().flights.clone()
    }

    /// Waits for the submissions made so far, and returns a list that has not finished in time.
    pub(crate) fn wait(&self, deadline: Instant) -> Result<Option<ListName>, Error> {
        let mut unfinished = None;
        for flight in self.flights() {
            if !flight.wait(self.backend(), deadline)? {
                unfinished = unfinished.or_else(|| flight.first_list());
            }
        }
        Ok(unfinished)
    }

    /// Reads the submissions that have finished.
    pub(crate) fn collect(&self) {
        self.flights().iter().for_each(|flight| flight.collect(self.backend()));
    }

    pub(crate) fn snapshot(&self) -> Snapshot<B> {
        let state = self.state.lock();
        let unsubmitted = state.lists.values().filter_map(|entry| match &entry.stage {
            Stage::Ended(recording) if !entry.secondary && !state.was_sent(&entry.name) => {
                Some(recording.clone())
            }
            _ => None,
        });
        let never_ended = Missing::new(MissingKind::NotRecorded, "the sample was never ended");
        let recording = Missing::new(MissingKind::NotReady, "a list of it is still recording");
        let is_recording = |list| {
            state.lists.get(&list).is_some_and(|entry| matches!(entry.stage, Stage::Recording))
        };
        let elsewhere = state.continuations.continued_on(is_recording).into_iter();
        let unfinished = elsewhere
            .map(|id| (id, recording.clone()))
            .chain(state.continuations.never_ended().map(|id| (id, never_ended.clone())));
        Snapshot {
            flights: state.flights.clone(),
            unsubmitted: unsubmitted.collect(),
            unfinished: unfinished.collect(),
        }
    }
}
