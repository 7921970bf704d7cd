//! The rules for what lists of a run share: continued and shared samples, and executed secondaries.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use super::{PassRun, RunState};
use crate::{
    Error, ListName,
    backend::Backend,
    recording::{
        Recording,
        log::{Record, Role},
    },
};

/// The same in every pass and on every thread.
pub(crate) fn hash(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

impl<B: Backend> PassRun<B> {
    /// Notes that `list` has a part of the shared sample `id`, and returns the key of that part.
    #[cold]
    pub(crate) fn share_sample(&self, id: u32, list: &ListName) -> Result<u64, Error> {
        let mut state = self.state.lock();
        self.take_ids_and_shared(&mut state, Vec::new(), &[id], list.number)?;
        Ok(self.part(&mut state, Some(id), list))
    }

    /// Undoes [`Self::share_sample`].
    pub(crate) fn unshare_sample(&self, id: u32, list: u32) {
        let mut state = self.state.lock();
        let Some(lists) = state.shared.get_mut(&id) else { return };
        lists.iter().position(|&other| other == list).map(|part| lists.remove(part));
        if lists.is_empty() {
            state.shared.remove(&id);
            self.ids.give_back([id]);
        }
    }

    /// Takes `ids`, and lets `list` share the `shared` ones. Returns those that were newly taken.
    /// After an error, none is.
    pub(super) fn take_ids_and_shared(
        &self,
        state: &mut RunState<B>,
        mut ids: Vec<u32>,
        shared: &[u32],
        list: u32,
    ) -> Result<Vec<u32>, Error> {
        let mut new: Vec<_> = shared.iter().filter(|id| !state.shared.contains_key(id)).collect();
        new.sort_unstable();
        new.dedup();
        ids.extend(new);
        self.take_ids(&ids)?;
        shared.iter().for_each(|&id| state.shared.entry(id).or_default().push(list));
        Ok(ids)
    }

    /// Returns the sample's ancestors and then itself, each with the key of its new part.
    pub(crate) fn continue_sample(
        &self,
        id: u32,
        list: &ListName,
    ) -> Result<Vec<(u32, u64)>, Error> {
        let mut state = self.state.lock();
        let live = || state.recording.iter().find_map(|(_, open)| open.chain(id));
        let chain = state.continuations.suspended_chain(id).or_else(live);
        let Some(chain) = chain.filter(|_| !state.continuations.has_ended(id)) else {
            return Err(match self.ids().contains(id) {
                true => Error::SampleNotOpen { id },
                false => Error::UnknownSample { pass: self.index, id },
            });
        };
        state.continuations.resume(&chain, list.number);
        Ok(chain.into_iter().map(|id| (id, self.part(&mut state, Some(id), list))).collect())
    }

    #[cold]
    pub(crate) fn continuation_ended(&self, id: u32, list: u32) {
        self.state.lock().continuations.end(id, list);
    }

    /// The key of the part that a secondary list adds to the sample that executes it.
    pub(crate) fn root_part(&self, list: &ListName) -> u64 {
        self.part(&mut self.state.lock(), None, list)
    }

    /// A non-zero key that is the same in each pass of a group for the same sample and list name.
    fn part(&self, state: &mut RunState<B>, id: Option<u32>, list: &ListName) -> u64 {
        if self.plan().group.is_none() {
            return 1;
        }
        let key = hash((id, &list.name));
        let count = state.parts.entry(key).or_default();
        *count += 1;
        hash((key, *count)) | 1
    }

    /// Notes that the list `primary` executes these secondaries, each with its new ids if any.
    /// After an error, nothing is noted.
    pub(crate) fn take_executions(
        &self,
        primary: u32,
        uses: &[(&Recording<B>, Option<&[u32]>)],
    ) -> Result<(), Error> {
        let (reused, own): (Vec<_>, Vec<_>) =
            uses.iter().copied().partition(|(list, _)| list.options.reusable);
        let copies = uses.iter().filter_map(|(_, ids)| *ids).flatten().copied();
        let kept =
            reused.iter().filter(|(_, ids)| ids.is_none()).flat_map(|(list, _)| list.own_ids());
        let new_ids: Vec<u32> = copies.chain(kept).collect();
        let shared: Vec<u32> = reused.iter().flat_map(|(list, _)| list.shared_ids()).collect();
        let mut state = self.state.lock();
        let mut noted = 0;
        let mut note = |&(secondary, ids): &(&Recording<B>, Option<&[u32]>)| {
            let list = || secondary.name.clone();
            let entry = state.lists.get_mut(&secondary.name.number);
            let entry = entry.ok_or_else(|| Error::AlreadyUsed { list: list() })?;
            if !secondary.options.repeated && !entry.executions.is_empty() {
                return Err(Error::NotRepeated { list: list() });
            }
            let ids_used = ids.is_none() && entry.executions.iter().any(|&(_, kept)| kept);
            let given = |record: &&Record| record.role == Role::Origin && !record.automatic;
            if let Some(record) =
                ids_used.then(|| secondary.log.records.iter().find(given)).flatten()
            {
                return Err(Error::DuplicateSample { pass: self.index, id: record.id });
            }
            entry.executions.push((primary, ids.is_none()));
            noted += 1;
            Ok(())
        };
        let all_noted = own.iter().try_for_each(&mut note);
        let taken = all_noted.and_then(|()| {
            self.take_ids_and_shared(&mut state, new_ids, &shared, primary).map(drop)
        });
        if taken.is_err() {
            for (secondary, _) in &own[..noted] {
                state.lists.get_mut(&secondary.name.number).map(|entry| entry.executions.pop());
            }
        }
        taken
    }
}
