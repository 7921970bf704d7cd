//! The program's own queries, which replays must not change.
//!
//! They are left out, unless the batch copies their results, on which its later work may depend.
//! Then replays use a pool of their own in place of the program's.

use std::{
    collections::{BTreeSet, HashMap},
    ops::Range,
};

use ash::vk;

use super::{Reason, scratch::Scratch};
use crate::{
    call::Call,
    state::{Details, Objects},
};

/// The pool of a command that changes queries, and their numbers if each view has one.
fn changed(call: &mut Call, views: u32) -> Option<(&mut vk::QueryPool, Range<u32>)> {
    use Call::*;
    let (pool, first, count) = match call {
        BeginQuery { queryPool, query, .. }
        | BeginQueryIndexedEXT { queryPool, query, .. }
        | EndQuery { queryPool, query }
        | EndQueryIndexedEXT { queryPool, query, .. }
        | WriteTimestamp { queryPool, query, .. }
        | WriteTimestamp2 { queryPool, query, .. } => (queryPool, *query, views),
        ResetQueryPool { queryPool, firstQuery, queryCount: count }
        | WriteAccelerationStructuresPropertiesKHR {
            queryPool,
            firstQuery,
            accelerationStructureCount: count,
            ..
        } => (queryPool, *firstQuery, *count),
        _ => return None,
    };
    Some((pool, first..first.saturating_add(count)))
}

#[derive(Default)]
pub(super) struct QueryUses {
    /// The views of the current subpass, and of those that follow it.
    views: Vec<u32>,
    changed: HashMap<vk::QueryPool, BTreeSet<u32>>,
    /// By the position of a copy of results, its runs of queries, and whether the batch made them.
    copies: HashMap<usize, Vec<(Range<u32>, bool)>>,
    /// What stands for a pool, and its size.
    stand_ins: HashMap<vk::QueryPool, (vk::QueryPool, u32)>,
}

impl QueryUses {
    /// Follows any command but a draw or dispatch, and says whether it changes queries.
    pub(super) unsafe fn follow(
        &mut self,
        position: usize,
        &(mut call): &Call,
        objects: &Objects,
    ) -> bool {
        use crate::measure::follow::Boundary;
        match Boundary::of(&call) {
            Some(Boundary::Begin) => {
                self.views = super::isolation::view_masks(&call, objects)
                    .into_iter()
                    .rev()
                    .map(u32::count_ones)
                    .collect();
            }
            Some(_) => _ = self.views.pop(),
            None => {}
        }
        if let Call::CopyQueryPoolResults { queryPool: pool, firstQuery, queryCount, .. } = call {
            let is_own =
                |query: &u32| self.changed.get(&pool).is_some_and(|all| all.contains(query));
            let queries: Vec<u32> = (firstQuery..firstQuery.saturating_add(queryCount)).collect();
            if queries.iter().any(is_own) {
                let runs = queries.chunk_by(|a, b| is_own(a) == is_own(b));
                self.copies.insert(
                    position,
                    runs.map(|run| (run[0]..run[0] + run.len() as u32, is_own(&run[0]))).collect(),
                );
                self.stand_ins.insert(pool, Default::default());
            }
        }
        let changed = changed(&mut call, self.views.last().map_or(1, |&views| views.max(1)));
        changed
            .map(|(pool, queries)| self.changed.entry(*pool).or_default().extend(queries))
            .is_some()
    }

    pub(super) unsafe fn create_stand_ins(
        &mut self,
        objects: &Objects,
        scratch: &mut Scratch<'_>,
    ) -> Result<(), Reason> {
        for (&pool, stand_in) in &mut self.stand_ins {
            let info = objects.get(pool, |details| match *details {
                Details::QueryPool { query_type, count, statistics }
                    if query_type != vk::QueryType::PERFORMANCE_QUERY_KHR =>
                {
                    Some(
                        vk::QueryPoolCreateInfo::default()
                            .query_type(query_type)
                            .query_count(count)
                            .pipeline_statistics(statistics),
                    )
                }
                _ => None,
            });
            let info = info.ok_or("it copies the results of performance queries")?;
            *stand_in = (scratch.query_pool(&info)?, info.query_count);
        }
        Ok(())
    }

    /// What a replay begins with.
    pub(super) fn resets(&self) -> impl Iterator<Item = Call> {
        self.stand_ins.values().map(|&(pool, count)| Call::ResetQueryPool {
            queryPool: pool,
            firstQuery: 0,
            queryCount: count,
        })
    }

    /// What a replay records for a command that changes queries, if it is one and the replay does.
    pub(super) fn replayed(&self, &(mut call): &Call) -> Option<Option<Call>> {
        let (pool, _) = changed(&mut call, 1)?;
        let stand_in = self.stand_ins.get(pool).map(|&(stand_in, _)| *pool = stand_in);
        Some(stand_in.map(|()| call))
    }

    /// Calls `record` with the copies that a replay makes for the one at a position.
    pub(super) fn copy(&self, position: usize, call: &Call, record: impl Fn(Call)) {
        let Some(runs) = self.copies.get(&position) else { return record(*call) };
        for (queries, is_own) in runs {
            let mut part = *call;
            if let Call::CopyQueryPoolResults {
                queryPool,
                firstQuery,
                queryCount,
                dstOffset,
                stride,
                ..
            } = &mut part
            {
                *dstOffset += u64::from(queries.start - *firstQuery) * *stride;
                (*firstQuery, *queryCount) = (queries.start, queries.len() as u32);
                *queryPool = self
                    .stand_ins
                    .get(queryPool)
                    .filter(|_| *is_own)
                    .map_or(*queryPool, |stand_in| stand_in.0);
            }
            record(part);
        }
    }
}
