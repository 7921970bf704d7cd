//! A Radeon's hardware counters through `VK_AMD_gpa_interface`, as AMD's catalogs define them.

mod clock_mode;
mod device;
pub(crate) mod ffi;
mod record;
#[cfg(test)]
mod registry_tests;
mod session;

use std::{any::Any, sync::Arc};

pub(crate) use clock_mode::ClockMode;
use clock_mode::ClockUser;
pub use device::amd_catalog_folder;
pub(crate) use device::counters;
use ffi::PerfCounter;
use gpa_core::{
    Error,
    backend::{Placement, SessionDesc},
};
use gpa_counters::{CatalogBuilder, amd::Selection};
use parking_lot::Mutex;
use record::SampleRecorder;
use session::SessionPool;

use super::{AnyRecorder, FamilyPlan, PassCounters, PassRules, QueueFamily, Source};
use crate::{Adapter, Features, Vulkan};

#[derive(Default)]
pub(super) struct GpaInterface {
    pool: Option<Arc<SessionPool>>,
    clocks: Mutex<Option<ClockUser>>,
}

/// What each sample of a pass counts.
struct SamplePlan {
    pool: Arc<SessionPool>,
    counters: Vec<PerfCounter>,
    /// 0 for all shader stages.
    stage_mask: u32,
}

impl Source for GpaInterface {
    fn add_counters(&self, adapter: &Adapter, catalog: &mut CatalogBuilder) {
        adapter.amd_counters().inspect(|counters| counters.add_to(catalog));
    }

    fn measures(&self, adapter: &Adapter, counter: &str) -> bool {
        adapter.amd_counters().is_some_and(|counters| counters.selection(counter).is_some())
    }

    fn missing_feature(&self, _: &str, features: Features) -> Option<&'static str> {
        (!features.amd_gpa_interface).then_some("VK_AMD_gpa_interface")
    }

    fn open_session(&mut self, vulkan: &Vulkan, desc: &SessionDesc<'_>) -> Result<(), Error> {
        self.pool = vulkan.gpu.amd.map(SessionPool::new);
        let mode = vulkan.clock_mode.as_ref().filter(|mode| desc.hardware && !mode.is_on_demand());
        *self.clocks.get_mut() = mode.map(ClockMode::acquire).transpose()?;
        Ok(())
    }

    fn close_session(&self) {
        self.clocks.lock().take();
    }

    fn open_pass(&self, _: &Vulkan, _: PassCounters<'_>) -> Result<PassRules, Error> {
        Ok(PassRules {
            // Beginning a sample resets every counter.
            placement: Placement::OneAtATime,
            inheritable: false,
            copyable: false,
            copies_secondaries: true,
            needs_counter_pass_index: false,
        })
    }

    fn plan(&self, vulkan: &Vulkan, pass: PassCounters<'_>, family: QueueFamily) -> FamilyPlan {
        let select = |name: &&str| vulkan.gpu.adapter.amd_counters()?.selection(name);
        let selected = || pass.names.iter().filter_map(select);
        let counter = |Selection { block_type, instance, event, .. }| PerfCounter {
            block_type,
            block_instance: instance,
            event_id: event,
        };
        // The catalog gives each mask passes of its own.
        let stage_mask = selected().map(|one| one.stage_mask).max().unwrap_or(0);
        let counters = selected().map(counter).collect();
        let plan =
            self.pool.clone().map(|pool| Arc::new(SamplePlan { pool, counters, stage_mask }));
        let why_skipped = (!family.handles_queries()).then_some("cannot sample AMD's counters");
        let new_recorder = move || {
            let lacking = || Error::Unavailable("VK_AMD_gpa_interface is not enabled".into());
            Ok(AnyRecorder::boxed(SampleRecorder::new(plan.clone().ok_or_else(lacking)?)))
        };
        FamilyPlan {
            skipped: vec![why_skipped; pass.names.len()],
            new_recorder: Box::new(new_recorder),
        }
    }

    fn hold_for_submission(&self, vulkan: &Vulkan) -> Result<Option<Box<dyn Any + Send>>, Error> {
        let mode = vulkan.clock_mode.as_ref().filter(|mode| mode.is_on_demand());
        mode.map(|mode| Ok(Box::new(mode.acquire()?) as _)).transpose()
    }
}
