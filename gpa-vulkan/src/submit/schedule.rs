//! The resets and copies that must run around the lists of a submission.

use std::{
    collections::{HashMap, HashSet},
    ptr,
};

use ash::vk;
use gpa_core::{Error, backend::Submitted};

use crate::{Vulkan, list::List, queries::QueryRange, secondaries::PendingCopy};

/// The commands that run between two lists. Vulkan allows none between a suspended render pass
/// and its resumption.
#[derive(Default)]
pub(super) struct ExtraCommands<'a> {
    /// How many lists run before them.
    pub(super) position: usize,
    /// Executions of repeated secondaries whose list ended before it could copy their results.
    pub(super) secondary_copies: Vec<&'a [PendingCopy]>,
    /// The positions of the lists whose results are copied now.
    pub(super) copies: Vec<usize>,
    pub(super) resets: Vec<QueryRange>,
}

impl ExtraCommands<'_> {
    pub(super) fn is_empty(&self) -> bool {
        self.secondary_copies.is_empty() && self.copies.is_empty() && self.resets.is_empty()
    }
}

#[derive(Default)]
pub(super) struct Schedule<'a> {
    /// The first precedes every list, and the last follows them.
    pub(super) extra: Vec<ExtraCommands<'a>>,
    /// Resets of queries that nothing pending uses.
    pub(super) host_resets: Vec<QueryRange>,
    /// Lists that are read in place, and whose queries a later position uses again.
    pub(super) overwritten: HashSet<usize>,
}

/// What queries belong to: a list, or a pass group, for which their pool and first index stand.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Owner {
    List(*const List),
    Group(vk::QueryPool, u32),
}

fn runs_twice_while_suspended() -> Error {
    Error::Unsupported(
        "a list runs twice across a suspended render pass, where its queries cannot be reset; record it twice".into(),
    )
}

impl<'a> Schedule<'a> {
    pub(super) fn new(
        vulkan: &Vulkan,
        group_index: u32,
        lists: &[Submitted<'a, Vulkan>],
    ) -> Result<Self, Error> {
        let mut schedule = Self { extra: vec![ExtraCommands::default()], ..Self::default() };
        // For each owner, the position that last used it.
        let mut last_use: HashMap<Owner, usize> = HashMap::new();
        let mut next = ExtraCommands::default();
        let mut awaiting_copy = HashSet::new();
        for (
            position,
            Submitted { list: primary, secondaries, ends_suspended, shares_secondaries, .. },
        ) in lists.iter().enumerate()
        {
            if secondaries.iter().any(|&list| awaiting_copy.contains(&ptr::from_ref(list))) {
                return Err(runs_twice_while_suspended());
            }
            for &list in [primary].into_iter().chain(secondaries) {
                if !list.has_results() {
                    continue;
                }
                let is_repeated_secondary = list.repeated && !ptr::eq(list, *primary);
                // An earlier submission may still be running a repeated list, so its reset must
                // go through the queue. On a queue that cannot reset, it is never still pending.
                let on_host = vulkan.gpu.host_reset.is_some()
                    && (!list.plan.family.handles_queries()
                        || !(primary.repeated || list.repeated || *shares_secondaries));
                // A list without queries of its own can overwrite its results too.
                let own = list.query_copies().map(|copy| copy.queries).collect();
                let mut uses = vec![(Owner::List(list), own, true)];
                uses.extend(list.recorder.shared_queries(group_index).into_iter().map(|shared| {
                    let QueryRange { pool, first, .. } = shared.queries;
                    (Owner::Group(pool, first), vec![shared.queries], shared.needs_reset)
                }));
                for (owner, queries, needs_reset) in uses {
                    match last_use.insert(owner, position) {
                        None if !needs_reset => {}
                        None if on_host => schedule.host_resets.extend(queries),
                        None => schedule.extra[0].resets.extend(queries),
                        // It is reset after each execution, as its results are copied.
                        Some(_) if is_repeated_secondary => {}
                        Some(earlier) => schedule.reset_again(lists, earlier, queries)?,
                    }
                }
            }
            if !primary.pending_copies.is_empty() {
                next.secondary_copies.push(&primary.pending_copies);
                awaiting_copy.extend(
                    primary.pending_copies.iter().map(|copy| ptr::from_ref(secondaries[copy.call])),
                );
            }
            if primary.copies_results() {
                next.copies.push(position);
            }
            if !ends_suspended {
                next.position = position + 1;
                schedule.extra.push(std::mem::take(&mut next));
                awaiting_copy.clear();
            }
        }
        if lists.last().is_some_and(|last| last.ends_suspended) {
            return Err(Error::Unsupported(
                "the last list suspends a render pass; submit it with the list that resumes it"
                    .into(),
            ));
        }
        Ok(schedule)
    }

    /// Resets queries that the list at `earlier` has used, before the list that is being added.
    fn reset_again(
        &mut self,
        lists: &[Submitted<'a, Vulkan>],
        earlier: usize,
        queries: Vec<QueryRange>,
    ) -> Result<(), Error> {
        let between = self.extra.last_mut().filter(|last| last.position > earlier);
        between.ok_or_else(runs_twice_while_suspended)?.resets.extend(queries);
        if !lists[earlier].list.copies_results() {
            self.overwritten.insert(earlier);
        }
        Ok(())
    }
}
