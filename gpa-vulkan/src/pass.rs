//! Which queries a pass uses on each queue family.

use std::{
    collections::HashMap,
    sync::{Arc, OnceLock},
};

use ash::vk::{self, QueryPipelineStatisticFlags as Statistic};
use gpa_core::{Error, Missing, MissingKind};
use gpa_counters::RawId;
use parking_lot::Mutex;

use crate::{
    Vulkan,
    catalog::{Field, MESH_STAGES},
    gpu::handles_queries,
    isolation,
    performance::{GroupQueries, LockUser},
    queries::{Demands, PoolKind, Shelf},
};

const COMPUTE: Field = Field::Statistic(Statistic::COMPUTE_SHADER_INVOCATIONS);

/// The lanes of a list, as indexes.
pub(crate) mod lane {
    pub(crate) const TIMESTAMP: usize = 0;
    pub(crate) const STATISTICS: usize = 1;
    /// The statistics that may be open around a mesh draw.
    pub(crate) const MESH_STATISTICS: usize = 2;
    pub(crate) const OCCLUSION: usize = 3;
    pub(crate) const PERFORMANCE: usize = 4;
    pub(crate) const COUNT: usize = 5;
}

/// How a pass's raw counters are measured on one queue family.
pub(crate) struct QueuePlan {
    pub(crate) family: u32,
    pub(crate) handles_queries: bool,
    pub(crate) timestamp_bits: u32,
    /// For each raw counter what it reads, or why this family cannot.
    pub(crate) fields: Vec<Result<Field, Missing>>,
    pub(crate) shelves: [Option<Arc<Shelf>>; lane::COUNT],
}

/// A pass's raw counters, and a queue family.
type PlanKey = (Vec<RawId>, u32);

/// What the passes of a session share.
pub struct Session {
    /// Kept for the session, so that a frame loop makes its performance pools once.
    plans: Mutex<HashMap<PlanKey, Arc<QueuePlan>>>,
    demands: Demands,
    _lock: Option<LockUser>,
}

impl Session {
    pub(crate) fn new(samples: Option<u32>, lock: Option<LockUser>) -> Self {
        Self { plans: Mutex::default(), demands: Demands::new(samples), _lock: lock }
    }
}

/// A family's plan, and in a pass group its shared queries.
pub(crate) type OnQueue = (Arc<QueuePlan>, Option<Arc<Mutex<GroupQueries>>>);

/// One run of a pass, or of a whole group.
pub struct Pass {
    pub(crate) raw: Vec<RawId>,
    pub(crate) fields: Vec<Field>,
    /// The number of passes, if it is a group.
    pub(crate) group: Option<u32>,
    queues: Vec<OnceLock<OnQueue>>,
    session: Arc<Session>,
}

impl Pass {
    pub(crate) fn new(
        vulkan: &Vulkan,
        session: &Arc<Session>,
        raw: &[RawId],
        group: Option<u32>,
    ) -> Self {
        let known = raw.iter().filter_map(|&raw| Some((raw, vulkan.field(raw)?)));
        let (raw, fields) = known.unzip();
        let queues = vulkan.gpu.adapter.families.iter().map(|_| OnceLock::new()).collect();
        Self { raw, fields, group, queues, session: session.clone() }
    }

    pub(crate) fn is_hardware(&self) -> bool {
        self.fields.iter().any(|field| matches!(field, Field::Hardware(_)))
    }

    pub(crate) fn isolates(&self) -> bool {
        self.fields.contains(&Field::IsolatedTime)
    }

    pub(crate) fn on_queue(&self, vulkan: &Vulkan, family: u32) -> Result<&OnQueue, Error> {
        let properties = vulkan.gpu.family(family)?;
        Ok(self.queues[family as usize].get_or_init(|| {
            let mut plans = self.session.plans.lock();
            let plan = plans.entry((self.raw.clone(), family));
            let plan = plan.or_insert_with(|| Arc::new(self.plan(vulkan, family, properties)));
            let shared = self.group.zip(plan.shelves[lane::PERFORMANCE].clone());
            let shared = shared.map(|(passes, shelf)| GroupQueries::new(shelf, passes));
            (plan.clone(), shared.map(|shared| Arc::new(Mutex::new(shared))))
        }))
    }

    fn plan(&self, vulkan: &Vulkan, family: u32, queue: &vk::QueueFamilyProperties) -> QueuePlan {
        let (gpu, counters) = (&vulkan.gpu, &vulkan.gpu.adapter.counters);
        let index_of = |field: &Field| match field {
            Field::Hardware(counter) => counters.all[*counter].index_in(family),
            _ => None,
        };
        let indexes: Vec<u32> = self.fields.iter().filter_map(index_of).collect();
        let other_pass_count = !indexes.is_empty()
            && counters.pass_count(family, &indexes) != Some(self.group.unwrap_or(1));
        let spans = |field: &Field| matches!(field, Field::Hardware(counter) if counters.all[*counter].scope != crate::Scope::Command);
        let spans_render_passes = self.fields.iter().any(spans);
        let lacks = |needed| !queue.queue_flags.contains(needed);
        let check = |&field: &Field| {
            let cannot = match field {
                _ if field.is_time() && queue.timestamp_valid_bits == 0 => "writes no timestamps",
                // As a layer's check it would be open around queries of the program's own.
                Field::SamplesPassed if spans_render_passes => {
                    "cannot count it beside whole render passes"
                }
                COMPUTE if lacks(vk::QueueFlags::COMPUTE) => "runs no compute work",
                COMPUTE => "",
                Field::Statistic(_) | Field::SamplesPassed | Field::AnySamplesPassed
                    if lacks(vk::QueueFlags::GRAPHICS) =>
                {
                    "runs no graphics work"
                }
                Field::Hardware(_) if index_of(&field).is_none() => "does not offer the counter",
                Field::Hardware(_) if other_pass_count => "needs another number of passes for it",
                Field::Hardware(_) if !handles_queries(queue) => "cannot begin queries",
                _ if !handles_queries(queue) && gpu.host_reset.is_none() => {
                    "cannot reset queries, and hostQueryReset is not enabled"
                }
                _ => "",
            };
            let missing = || format!("queue family {family} {cannot}");
            cannot
                .is_empty()
                .then_some(field)
                .ok_or_else(|| Missing::new(MissingKind::QueueCannot, missing()))
        };
        let fields: Vec<_> = self.fields.iter().map(check).collect();

        let mut shelves: [Option<Arc<Shelf>>; lane::COUNT] = Default::default();
        let mut statistics = Statistic::empty();
        for field in fields.iter().flatten() {
            match *field {
                Field::Statistic(bit) => statistics |= bit,
                Field::Time { .. } | Field::IsolatedTime => {
                    shelves[lane::TIMESTAMP] = Some(vulkan.shelf(family, PoolKind::Timestamp));
                    let can_count = gpu.features.pipeline_statistics
                        && !lacks(vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE);
                    if self.isolates() && can_count {
                        statistics |= isolation::STATISTIC;
                    }
                }
                Field::SamplesPassed | Field::AnySamplesPassed => {
                    shelves[lane::OCCLUSION] = Some(vulkan.shelf(family, PoolKind::Occlusion));
                }
                Field::Hardware(counter) => {
                    shelves[lane::PERFORMANCE].get_or_insert_with(|| {
                        let only_pool = !gpu.features.multiple_performance_pools;
                        let scope = self.group.is_none().then_some(counters.all[counter].scope);
                        let demand = only_pool.then(|| self.session.demands.of(family, scope));
                        let indexes = indexes.clone();
                        Shelf::with(gpu, PoolKind::Performance { family, indexes }, demand)
                    });
                }
            }
        }
        let around_meshes = MESH_STAGES
            | Statistic::FRAGMENT_SHADER_INVOCATIONS
            | Statistic::COMPUTE_SHADER_INVOCATIONS;
        for (lane, flags) in
            [(lane::STATISTICS, statistics), (lane::MESH_STATISTICS, statistics & around_meshes)]
        {
            shelves[lane] =
                (!flags.is_empty()).then(|| vulkan.shelf(family, PoolKind::Statistics(flags)));
        }
        QueuePlan {
            family,
            handles_queries: handles_queries(queue),
            timestamp_bits: queue.timestamp_valid_bits,
            fields,
            shelves,
        }
    }
}
