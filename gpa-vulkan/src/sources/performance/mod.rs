//! Hardware counters through `VK_KHR_performance_query`.

mod counter;
mod counters;
mod driver;
mod group;
mod lock;
mod record;

use std::{collections::HashMap, sync::Arc};

pub use counter::{HardwareCounter, Scope};
pub(crate) use counters::Counters;
pub(crate) use driver::Driver;
use gpa_core::{
    Error,
    backend::{Placement, SessionDesc},
};
use gpa_counters::{CatalogBuilder, portable};
use group::{GroupQueries, MAX_GROUP_PASSES};
use lock::LockUser;
pub(crate) use lock::ProfilingLock;
use parking_lot::Mutex;
use record::PerformanceRecorder;

use super::{AnyRecorder, FamilyPlan, PassCounters, PassRules, QueueFamily, Source};
use crate::{
    Adapter, Features, Vulkan,
    queries::{Demand, PoolKind, QueryAllocator},
};

/// A pass's counters, as positions in [`Counters::all`], and a queue family.
type PlanKey = (Vec<usize>, u32);

#[derive(Default)]
pub(super) struct PerformanceQueries {
    /// Kept for the session, so that a frame loop creates its pools once.
    plans: Mutex<HashMap<PlanKey, Arc<PerformancePlan>>>,
    /// By family and scope, since passes of one scope split the same work into the same queries.
    demands: Mutex<HashMap<(u32, usize), Arc<Demand>>>,
    /// How many samples the request says that a pass holds.
    samples: Option<u32>,
    /// Last, so that the profiling lock outlives the pools.
    _lock: Option<LockUser>,
}

/// The pools of one pass on one queue family.
struct PerformancePlan {
    family: u32,
    /// As in [`FamilyPlan`].
    skipped: Vec<Option<&'static str>>,
    /// The counters of each query, as positions in [`Counters::all`].
    counters: Vec<usize>,
    allocator: Arc<QueryAllocator>,
}

impl Source for PerformanceQueries {
    fn add_counters(&self, adapter: &Adapter, catalog: &mut CatalogBuilder) {
        adapter.counters.add_to(catalog);
        adapter.driver.vendor().inspect(|&vendor| portable::add(catalog, vendor));
    }

    fn measures(&self, adapter: &Adapter, counter: &str) -> bool {
        adapter.counters.position(counter).is_some()
    }

    fn missing_feature(&self, _: &str, features: Features) -> Option<&'static str> {
        (!features.performance_query).then_some("performanceCounterQueryPools")
    }

    fn open_session(&mut self, vulkan: &Vulkan, desc: &SessionDesc<'_>) -> Result<(), Error> {
        let lock = || vulkan.lock.acquire(vulkan.gpu.adapter.driver, desc.time_limit);
        let _lock = desc.hardware.then(lock).transpose()?;
        *self = Self { samples: desc.samples, _lock, ..Self::default() };
        Ok(())
    }

    fn open_pass(&self, vulkan: &Vulkan, pass: PassCounters<'_>) -> Result<PassRules, Error> {
        if let Some(passes) = pass.group.filter(|&passes| passes > MAX_GROUP_PASSES) {
            return Err(Error::Unsupported(format!(
                "the driver needs {passes} passes for one group of counters; at most {MAX_GROUP_PASSES} fit"
            )));
        }
        let placement = match scope(&vulkan.gpu.adapter.counters, pass) {
            Scope::Command => Placement::OneAtATime,
            Scope::RenderPass => Placement::OutsideRenderPasses,
            Scope::CommandBuffer => Placement::WholeList,
        };
        Ok(PassRules {
            placement,
            inheritable: false,
            copyable: false,
            copies_secondaries: false,
            needs_counter_pass_index: true,
        })
    }

    fn plan(&self, vulkan: &Vulkan, pass: PassCounters<'_>, family: QueueFamily) -> FamilyPlan {
        let position = |name: &&str| vulkan.gpu.adapter.counters.position(name);
        let key = (pass.names.iter().filter_map(position).collect(), family.index);
        let new = |key: &PlanKey| Arc::new(self.new_plan(vulkan, pass, &key.0, family));
        let plan = self.plans.lock().entry(key).or_insert_with_key(new).clone();
        let group = pass.group.map(|passes| GroupQueries::new(&plan.allocator, passes));
        let group = group.map(|group| Arc::new(Mutex::new(group)));
        FamilyPlan {
            skipped: plan.skipped.clone(),
            new_recorder: Box::new(move || {
                // A driver that refuses these counters should say so before the first sample.
                plan.allocator.create_first_pool()?;
                Ok(AnyRecorder::boxed(PerformanceRecorder::new(&plan, group.clone())))
            }),
        }
    }
}

/// The catalog gives each scope passes of its own.
fn scope(counters: &Counters, pass: PassCounters<'_>) -> Scope {
    let first = pass.names.iter().find_map(|name| counters.position(name));
    first.map_or(Scope::Command, |position| counters.all[position].scope)
}

impl PerformanceQueries {
    fn new_plan(
        &self,
        vulkan: &Vulkan,
        pass: PassCounters<'_>,
        positions: &[usize],
        family: QueueFamily,
    ) -> PerformancePlan {
        let (gpu, device_counters) = (&vulkan.gpu, &vulkan.gpu.adapter.counters);
        let index = |position: usize| device_counters.all[position].index_in(family.index);
        let offered = positions.iter().filter_map(|&position| Some((position, index(position)?)));
        let (counters, indexes): (Vec<_>, Vec<_>) = offered.unzip();
        let needs_other_passes = !indexes.is_empty()
            && device_counters.pass_count(family.index, &indexes) != Some(pass.group.unwrap_or(1));
        let why_skipped = |&position: &usize| match index(position) {
            None => Some("does not offer the counter"),
            _ if needs_other_passes => Some("needs another number of passes for it"),
            _ if !family.handles_queries() => Some("cannot begin queries"),
            _ => None,
        };
        let kind = PoolKind::Performance { family: family.index, indexes };
        let allocator = match gpu.features.multiple_performance_pools {
            true => QueryAllocator::new(gpu, kind),
            false => QueryAllocator::single_pool(gpu, kind, self.demand(vulkan, pass, family)),
        };
        let skipped = positions.iter().map(why_skipped).collect();
        PerformancePlan { family: family.index, skipped, counters, allocator }
    }

    /// What sizes a pass's pool, on a device that allows one in a command buffer.
    fn demand(&self, vulkan: &Vulkan, pass: PassCounters<'_>, family: QueueFamily) -> Arc<Demand> {
        let new = || Arc::new(Demand::new(self.samples));
        // A group's queries outlast their submissions, so other passes say nothing of its needs.
        if pass.group.is_some() {
            return new();
        }
        let scope = scope(&vulkan.gpu.adapter.counters, pass);
        self.demands.lock().entry((family.index, scope as usize)).or_insert_with(new).clone()
    }
}
