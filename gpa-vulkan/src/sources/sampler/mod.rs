//! Hardware counters from a sampler that counts the whole device, as [`gpa_core::sampling`] describes.
//!
//! Each sample has a gap at both ends and measures its children's work too, as with timestamps. So
//! it keeps its value where theirs cannot be told apart.

mod gaps;
mod marker;
mod submission;

use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use ash::vk;
use gaps::{GapRecorder, GapWriter};
use gpa_core::{
    Error,
    backend::{Placement, SessionDesc, Submitted},
    sampling::{Sampler, SamplerThread, Tuning},
};
use gpa_counters::CatalogBuilder;
use marker::BurstPipeline;
use parking_lot::Mutex;
use submission::SampledSubmission;

use super::{
    AnyRecorder, FamilyPlan, PassCounters, PassRules, QueueFamily, Source, SubmissionRecorder,
    separator::Separator, timestamps::TimestampQueries,
};
use crate::{Adapter, Vulkan};

/// What a device's sessions share of its sampler.
pub(crate) struct DeviceSampler {
    sampler: Arc<dyn Sampler>,
    pub(crate) tuning: Mutex<Tuning>,
    /// While a session uses the sampler.
    thread: Mutex<Option<SamplerThread>>,
    pipeline: OnceLock<Result<Arc<BurstPipeline>, Error>>,
}

impl DeviceSampler {
    pub(crate) fn new(sampler: &Arc<dyn Sampler>) -> Arc<Self> {
        let (tuning, thread) = (Mutex::new(Tuning::new(sampler.limits())), Mutex::default());
        Arc::new(Self { sampler: sampler.clone(), tuning, thread, pipeline: OnceLock::new() })
    }

    /// Gives up the device's counters, until the next submission.
    pub(crate) fn close(&self) {
        self.thread.lock().take();
    }
}

#[derive(Default)]
pub(super) struct Sampled {
    /// With the session's time limit, once it is open.
    device: Option<(Arc<DeviceSampler>, Duration)>,
}

impl Source for Sampled {
    fn add_counters(&self, adapter: &Adapter, catalog: &mut CatalogBuilder) {
        adapter.sampler().inspect(|sampler| sampler.add_counters(catalog));
    }

    fn measures(&self, adapter: &Adapter, counter: &str) -> bool {
        adapter.sampler().is_some_and(|sampler| sampler.quantity(counter).is_some())
    }

    fn open_session(&mut self, vulkan: &Vulkan, desc: &SessionDesc<'_>) -> Result<(), Error> {
        self.device = vulkan.sampler.clone().map(|device| (device, desc.time_limit));
        Ok(())
    }

    fn open_pass(&self, _: &Vulkan, _: PassCounters<'_>) -> Result<PassRules, Error> {
        Ok(PassRules {
            placement: Placement::Overlapping,
            inheritable: true,
            copyable: false,
            copies_secondaries: false,
            needs_counter_pass_index: false,
        })
    }

    fn plan(&self, vulkan: &Vulkan, pass: PassCounters<'_>, family: QueueFamily) -> FamilyPlan {
        let computes = family.supports(vk::QueueFlags::COMPUTE);
        let skipped = TimestampQueries::why_skipped(vulkan, family)
            .or((!computes).then_some("runs no compute work"));
        let (timestamps, queries) =
            (TimestampQueries::factory(vulkan, family), Separator::allocator(vulkan, family));
        let device = vulkan.sampler.clone();
        let new_recorder = move || {
            let spacing = device.as_ref().ok_or_else(no_sampler)?.tuning.lock().spacing();
            let writer = GapWriter::new(&timestamps, Separator::new(queries.as_ref()), spacing);
            Ok(AnyRecorder::boxed(GapRecorder::new(writer)))
        };
        FamilyPlan {
            skipped: vec![skipped; pass.names.len()],
            new_recorder: Box::new(new_recorder),
        }
    }

    fn submission(
        &self,
        vulkan: &Vulkan,
        pass: PassCounters<'_>,
        lists: &[Submitted<'_, Vulkan>],
    ) -> Result<Option<Box<dyn SubmissionRecorder>>, Error> {
        let (device, time_limit) = self.device.clone().ok_or_else(no_sampler)?;
        if !lists.iter().any(|list| list.is_wanted) {
            return Ok(None);
        }
        let submission = SampledSubmission::new(vulkan, device, (pass.names, time_limit), lists)?;
        Ok(submission.map(|submission| Box::new(submission) as _))
    }
}

impl Drop for Sampled {
    fn drop(&mut self) {
        self.device.as_ref().inspect(|(device, _)| device.close());
    }
}

fn no_sampler() -> Error {
    Error::Unavailable("the device has no sampler".into())
}
