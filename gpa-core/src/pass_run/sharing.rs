//! The rules for what lists of a run share: continued samples and executed secondaries.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use super::{PassRun, RunState};
use crate::{Error, ListName, backend::Backend, recording::Recording};

impl<B: Backend> PassRun<B> {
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
        let hasher = BuildHasherDefault::<DefaultHasher>::default();
        let key = hasher.hash_one((id, &list.name));
        let count = state.parts.entry(key).or_default();
        *count += 1;
        hasher.hash_one((key, *count)) | 1
    }

    /// Notes that the list `primary` executes these secondaries, each with its new ids if any.
    /// After an error, nothing is noted.
    pub(crate) fn take_executions(
        &self,
        primary: u32,
        uses: &[(&Recording<B>, Option<&[u32]>)],
    ) -> Result<(), Error> {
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
            if let Some(id) = secondary.log.ids().next().filter(|_| ids_used) {
                return Err(Error::DuplicateSample { pass: self.index, id });
            }
            entry.executions.push((primary, ids.is_none()));
            noted += 1;
            Ok(())
        };
        let new_ids: Vec<u32> =
            uses.iter().filter_map(|(_, ids)| *ids).flatten().copied().collect();
        let taken = uses.iter().try_for_each(&mut note).and_then(|()| self.take_ids(&new_ids));
        if taken.is_err() {
            for (secondary, _) in &uses[..noted] {
                state.lists.get_mut(&secondary.name.number).map(|entry| entry.executions.pop());
            }
        }
        taken
    }
}
