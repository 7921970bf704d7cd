//! The resets and copies that must run around the lists of a submission.

use std::{
    collections::{HashMap, HashSet},
    ptr,
};

use gpa_core::{Error, backend::Submitted};

use crate::{Vulkan, list::List, queries::Queries, repeated::Unsaved};

/// What runs between two lists. There is none between a suspension and its resumption.
#[derive(Default)]
pub(super) struct Interlude<'a> {
    /// How many lists run before it.
    pub(super) position: usize,
    /// Executions of repeated secondaries whose list ended before it could save them.
    pub(super) unsaved: Vec<&'a [Unsaved]>,
    /// The positions of the lists whose results are copied now.
    pub(super) copies: Vec<usize>,
    pub(super) resets: Vec<Queries>,
}

impl Interlude<'_> {
    pub(super) fn is_empty(&self) -> bool {
        self.unsaved.is_empty() && self.copies.is_empty() && self.resets.is_empty()
    }
}

#[derive(Default)]
pub(super) struct Schedule<'a> {
    /// The first precedes every list, and the last follows them.
    pub(super) interludes: Vec<Interlude<'a>>,
    /// Resets of queries that nothing pending uses.
    pub(super) host_resets: Vec<Queries>,
    /// Lists that are read in place, and whose queries a later position uses again.
    pub(super) overwritten: HashSet<usize>,
}

/// Whose queries: a list's own, or a slot that a pass group shares.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Owner {
    List(*const List),
    Group(u32),
}

fn twice_in_suspension() -> Error {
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
        let mut schedule = Self { interludes: vec![Interlude::default()], ..Self::default() };
        // For each owner, the position that last used it.
        let mut last_use: HashMap<Owner, usize> = HashMap::new();
        let mut next = Interlude::default();
        let mut awaiting_save = HashSet::new();
        for (position, Submitted { list: primary, secondaries, ends_suspended }) in
            lists.iter().enumerate()
        {
            if secondaries.iter().any(|&list| awaiting_save.contains(&ptr::from_ref(list))) {
                return Err(twice_in_suspension());
            }
            for &list in [primary].into_iter().chain(secondaries) {
                let is_repeated_secondary = list.repeated && !ptr::eq(list, *primary);
                // An earlier submission may still be running a repeated list, so only the queue
                // knows when to reset it. A queue that cannot is never given one that is pending.
                let on_host = vulkan.gpu.host_reset.is_some()
                    && (!list.plan.handles_queries || !(primary.repeated || list.repeated));
                let own = list.transfers().map(|transfer| transfer.queries).collect();
                let mut uses = vec![(Owner::List(list), own, true)];
                if let Some(group) = &list.group {
                    let group = group.lock();
                    uses.extend(list.group_slots.iter().map(|&slot| {
                        let due = group.due_reset(slot, group_index).is_some();
                        (Owner::Group(slot), Vec::from_iter(group.queries(slot)), due)
                    }));
                }
                for (owner, queries, due) in
                    uses.into_iter().filter(|(_, queries, _)| !queries.is_empty())
                {
                    match last_use.insert(owner, position) {
                        None if !due => {}
                        None if on_host => schedule.host_resets.extend(queries),
                        None => schedule.interludes[0].resets.extend(queries),
                        // It is reset after each execution, as its results are saved.
                        Some(_) if is_repeated_secondary => {}
                        Some(earlier) => schedule.reset_again(lists, earlier, queries)?,
                    }
                }
            }
            if !primary.unsaved.is_empty() {
                next.unsaved.push(&primary.unsaved);
                awaiting_save
                    .extend(primary.unsaved.iter().map(|u| ptr::from_ref(secondaries[u.call])));
            }
            if primary.copies_results() {
                next.copies.push(position);
            }
            if !ends_suspended {
                next.position = position + 1;
                schedule.interludes.push(std::mem::take(&mut next));
                awaiting_save.clear();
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
        queries: Vec<Queries>,
    ) -> Result<(), Error> {
        let between = self.interludes.last_mut().filter(|last| last.position > earlier);
        between.ok_or_else(twice_in_suspension)?.resets.extend(queries);
        if !lists[earlier].list.copies_results() {
            self.overwritten.insert(earlier);
        }
        Ok(())
    }
}

impl List {
    /// Whether each submission of this primary list copies its results, so that it may run again
    /// before they are read. Performance queries cannot be copied.
    pub(crate) fn copies_results(&self) -> bool {
        self.repeated
            && self.plan.handles_queries
            && self.plan.shelves[crate::pass::lane::PERFORMANCE].is_none()
    }
}
