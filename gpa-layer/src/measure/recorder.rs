//! A command buffer's way from its beginning to its end, and whether it can be sampled.

use std::sync::Arc;

use ash::vk::{self, CommandBufferUsageFlags as Usage};
use gpa_core::backend::unmeasurable;
use gpa_vulkan::{CommandBuffer, Error, ListOptions};

use super::{
    Profiler, Recorded, Sampler,
    launcher::{self, fault},
    sampler::Summary,
};
use crate::{
    protocol::{Event, Passes},
    state::Details,
};

#[derive(Default)]
pub(crate) enum Recorder {
    #[default]
    Unsampled,
    Recording {
        sampler: Box<Sampler>,
        has_failed: bool,
    },
    Ended(Arc<Recorded>),
}

impl Recorder {
    /// Follows `vkBeginCommandBuffer`.
    pub(crate) unsafe fn begin(
        profiler: &Profiler,
        (handle, pool, is_secondary): (vk::CommandBuffer, vk::CommandPool, bool),
        info: &vk::CommandBufferBeginInfo<'_>,
    ) -> Result<Self, Error> {
        let (job, objects) = (profiler.job, &profiler.device.objects);
        let family = objects.get(pool, |details| match *details {
            Details::CommandPool { family, flags } => {
                (!flags.contains(vk::CommandPoolCreateFlags::PROTECTED)).then_some(family)
            }
            _ => None,
        });
        let Some(family) = family else { return Ok(Self::Unsampled) };
        let inheritance = if is_secondary { info.p_inheritance_info.as_ref() } else { None };
        let in_render_pass =
            inheritance.filter(|_| info.flags.contains(Usage::RENDER_PASS_CONTINUE));
        let simultaneous = info.flags.contains(Usage::SIMULTANEOUS_USE);
        let (options, repeated) = match in_render_pass {
            Some(inheritance) => {
                (ListOptions::secondary_in(objects.inherited_subpass(inheritance)), simultaneous)
            }
            None if is_secondary => (ListOptions::secondary(), simultaneous),
            None => (ListOptions::primary(), !info.flags.contains(Usage::ONE_TIME_SUBMIT)),
        };
        let cannot_reset = in_render_pass.is_some() || profiler.device.keeps_calls_whole;
        let unmeasured = is_secondary && simultaneous && cannot_reset && !job.trust_secondaries;
        let refusal = if launcher::has_failed() {
            // It still takes a list, which resets the queries of secondaries that were sampled before.
            Some("profiling had stopped")
        } else if is_secondary && job.passes == Passes::Consecutive {
            // It may be executed for another pass, whose submission would not reset its queries.
            Some("--one-run samples no secondary command buffers")
        } else if unmeasured {
            launcher::log_once(Event::SecondaryUnmeasured);
            Some(
                "a secondary command buffer of the program runs twice where queries cannot be reset, as its own could",
            )
        } else if simultaneous && !profiler.handles_queries(family) {
            Some("a transfer queue cannot time a buffer for simultaneous use")
        } else {
            None
        };
        let target = CommandBuffer::new(handle, family);
        let target = refusal.into_iter().map(unmeasurable).fold(target, CommandBuffer::unmeasured);
        let (pass, list) =
            profiler.begin_list(target, if repeated { options.repeated() } else { options })?;
        let simultaneous = Vec::from_iter(simultaneous.then(Arc::default));
        let unmeasured = if unmeasured { simultaneous.clone() } else { Vec::new() };
        let summary = Summary { pass, simultaneous, unmeasured, ..Summary::default() };
        let mut sampler = Sampler::new(list, summary, job, is_secondary, in_render_pass.is_some());
        // The primary may have these queries open around the whole buffer.
        if inheritance.is_some_and(|inherits| inherits.occlusion_query_enable != 0) {
            sampler.own_query(vk::QueryType::OCCLUSION, true)?;
        }
        if inheritance.is_some_and(|inherits| !inherits.pipeline_statistics.is_empty()) {
            sampler.own_query(vk::QueryType::PIPELINE_STATISTICS, true)?;
        }
        Ok(Self::Recording { sampler: Box::new(sampler), has_failed: false })
    }

    /// Lets the sampler act, if there is one and it has not failed.
    #[inline]
    pub(crate) fn sample(&mut self, act: impl FnOnce(&mut Sampler) -> Result<(), Error>) {
        if let Self::Recording { sampler, has_failed: has_failed @ false } = self {
            // It stays set if `act` panics.
            *has_failed = true;
            *has_failed = act(sampler).map_err(fault).is_err();
        }
    }

    /// Precedes `vkEndCommandBuffer`.
    pub(crate) fn end(&mut self) {
        self.sample(Sampler::prepare_end);
        if let Self::Recording { sampler, .. } = std::mem::take(self) {
            *self = Self::Ended(Arc::new(sampler.end()));
        }
    }

    /// What an executable command buffer has recorded, if it is sampled.
    pub(crate) fn recorded(&self) -> Option<Arc<Recorded>> {
        match self {
            Self::Ended(recorded) => Some(recorded.clone()),
            _ => None,
        }
    }
}
