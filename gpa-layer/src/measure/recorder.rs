//! A command buffer's way from its beginning to its end, and whether it can be sampled.

use std::sync::Arc;

use ash::vk::{self, CommandBufferUsageFlags as Usage};
use gpa_core::backend::unmeasurable;
use gpa_vulkan::{CommandBuffer, Error, ListOptions};

use super::{
    Profiler, Recorded, Sampler,
    follow::Label,
    launcher::{self, fault},
    sampler::Summary,
    triggers,
};
use crate::{
    call::Call,
    chain::find,
    protocol::{Boundary, Event, Passes},
    state::{Details, stored::Stored, transitions::Transition},
};

/// Finds what an executable command buffer has recorded.
pub(crate) type Lookup = unsafe fn(vk::CommandBuffer) -> Option<&'static Recording>;

/// All that the layer keeps of what a command buffer records.
#[derive(Default)]
pub(crate) struct Recording {
    /// Otherwise the layer sees only the commands that synchronise.
    pub(crate) sees_all: bool,
    pub(crate) recorder: Recorder,
    pub(crate) stored: Stored,
    /// Its own and those of its secondaries, under replay.
    pub(crate) transitions: Vec<Transition>,
    /// The label that ends frames, if one does.
    frame_label: Option<&'static str>,
    /// Whether it has that label.
    pub(crate) ends_frame: bool,
    /// Whether it can never be measured.
    pub(crate) is_protected: bool,
}

impl Recording {
    /// Follows `vkBeginCommandBuffer`. While gpa waits for a trigger, a buffer is not sampled, and
    /// is stored only if it may still run after the trigger.
    pub(crate) unsafe fn begin(
        &mut self,
        profiler: &Profiler,
        (handle, pool, is_secondary): (vk::CommandBuffer, vk::CommandPool, bool),
        info: &vk::CommandBufferBeginInfo<'_>,
    ) {
        let (job, objects) = (profiler.job, &profiler.device.objects);
        let family = objects.get(pool, |details| match *details {
            Details::CommandPool { family, flags } => {
                (!flags.contains(vk::CommandPoolCreateFlags::PROTECTED)).then_some(family)
            }
            _ => None,
        });
        let is_waiting = job.on_demand && !triggers::is_armed();
        let is_stored = job.passes == Passes::Replayed
            && !(is_waiting && info.flags.contains(Usage::ONE_TIME_SUBMIT));
        // A sampled secondary needs a sampled primary, which it would lack after the trigger's frame.
        let is_sampled = !(is_waiting || (job.on_demand && is_secondary));
        // The earlier recording goes first, so that the new one can take its queries.
        self.recorder = Recorder::Unsampled;
        self.stored.begin(is_stored);
        self.transitions.clear();
        self.frame_label =
            if let Boundary::Label(name) = &job.boundary { Some(name) } else { None };
        (self.ends_frame, self.is_protected) = (false, family.is_none());
        self.sees_all = is_stored || is_sampled || self.frame_label.is_some();
        if let Some(family) = family.filter(|_| is_sampled) {
            let begun = Recorder::begin(profiler, (handle, family, is_secondary), info);
            self.recorder = begun.map_err(fault).unwrap_or_default();
        }
    }

    #[inline]
    pub(crate) unsafe fn look_for_frame_label(&mut self, call: &Call) {
        if let Some(name) = self.frame_label
            && let Some(Label::Begin(text) | Label::Insert(text)) = Label::of(call)
        {
            self.ends_frame |= text == name;
        }
    }
}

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
    unsafe fn begin(
        profiler: &Profiler,
        (handle, family, is_secondary): (vk::CommandBuffer, u32, bool),
        info: &vk::CommandBufferBeginInfo<'_>,
    ) -> Result<Self, Error> {
        let (job, objects) = (profiler.job, &profiler.device.objects);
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
        let lacks_values = refusal.is_some();
        let (pass, list) =
            profiler.begin_list(target, if repeated { options.repeated() } else { options })?;
        let simultaneous = Vec::from_iter(simultaneous.then(Arc::default));
        let unmeasured = if unmeasured { simultaneous.clone() } else { Vec::new() };
        let summary =
            Summary { pass, lacks_values, simultaneous, unmeasured, ..Summary::default() };
        let mut sampler =
            Sampler::new(list, summary, profiler, is_secondary, in_render_pass.is_some());
        let conditions = inheritance.and_then(|inherits| {
            find::<vk::CommandBufferInheritanceConditionalRenderingInfoEXT<'_>>(inherits.p_next)
        });
        sampler.is_conditional =
            conditions.is_some_and(|own| own.conditional_rendering_enable != 0);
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
        self.sample(Sampler::end_commands);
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
