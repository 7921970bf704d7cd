//! The sources of counters, and the interface that each of them implements.
//!
//! A [`Source`] is one way to measure, such as timestamp queries. The rest of this crate records,
//! submits and reads through that trait and [`Recorder`], and knows no particular source. To add
//! one, write a module that implements both traits and list it in [`all`].
//!
//! A source need not use query pools. One that does takes its queries from
//! [`queries`](crate::queries) and names them in [`Recorder::query_blocks`]; they are then reset
//! before each execution, and copied where a list runs again before it is read.

pub(crate) mod amd;
mod checked;
mod column;
#[cfg(test)]
mod example;
mod isolation;
pub(crate) mod performance;
mod recorder;
pub(crate) mod replayed;
pub(crate) mod sampler;
mod separator;
pub(crate) mod statistics;
mod submission;
mod timestamps;

use std::any::Any;

use ash::vk;
pub(crate) use checked::add_check;
use gpa_core::{
    Error,
    backend::{Placement, SessionDesc, Submitted},
};
use gpa_counters::CatalogBuilder;
pub(crate) use recorder::{AnyRecorder, CommandState, Recorder, ResultCopy, SharedQueries};
pub(crate) use submission::SubmissionRecorder;

use crate::{Adapter, Features, Vulkan};

/// Every source, in its initial state.
pub(crate) fn all() -> Vec<Box<dyn Source>> {
    vec![
        Box::new(timestamps::Timestamps),
        Box::new(isolation::Isolation),
        Box::new(statistics::Statistics),
        Box::new(replayed::Replayed),
        Box::<performance::PerformanceQueries>::default(),
        Box::<sampler::Sampled>::default(),
        Box::<amd::GpaInterface>::default(),
        #[cfg(test)]
        Box::new(example::SegmentNumbers),
    ]
}

/// One way to measure, with the state that it keeps for one session.
///
/// # States
///
/// ```text
/// initial --open_session--> open
///                           (open_pass for each pass, then plan for each of its queue families)
/// ```
///
/// - **Initial.** It holds nothing, and only describes its counters. Catalogs are built from
///   sources in this state.
/// - **Open.** A session opens the sources whose counters it needs. Passes are opened and planned
///   on any thread. The source is dropped after all of its plans and recorders, and so after the
///   GPU has finished with them; that is where it releases what it holds on the device.
///
/// Raw counters are known by their names in the catalog. A pass has the counters of one source,
/// which the catalog's rules must ensure. Only a layer's check counter may follow them, and that is
/// measured for the source by [`checked`].
pub(crate) trait Source: Send + Sync {
    /// Adds its counters to a device's catalog, other than the standard ones.
    fn add_counters(&self, _adapter: &Adapter, _catalog: &mut CatalogBuilder) {}

    /// Whether this raw counter is one of its own. No two sources claim the same one.
    fn measures(&self, adapter: &Adapter, counter: &str) -> bool;

    /// Why the device can measure none of its counters, whatever features are enabled.
    fn why_unavailable(&self, _adapter: &Adapter) -> Option<&'static str> {
        None
    }

    /// The Vulkan feature that one of its counters needs and that is not among `features`. A
    /// session that lacks one is refused before any source is opened.
    fn missing_feature(&self, _counter: &str, _features: Features) -> Option<&'static str> {
        None
    }

    /// Acquires what a session needs, waiting no longer than its time limit.
    fn open_session(&mut self, _vulkan: &Vulkan, _desc: &SessionDesc<'_>) -> Result<(), Error> {
        Ok(())
    }

    /// Nothing more will be recorded or read, though submissions may still keep the source alive.
    fn close_session(&self) {}

    /// The rules for a pass of its counters, or why there can be no such pass.
    fn open_pass(&self, vulkan: &Vulkan, pass: PassCounters<'_>) -> Result<PassRules, Error>;

    /// How a pass is measured on one queue family. It is called once for each pass and family,
    /// before the first list. The passes of a group share one plan.
    fn plan(&self, vulkan: &Vulkan, pass: PassCounters<'_>, family: QueueFamily) -> FamilyPlan;

    /// Acquires what must last until a submission has been read. After an error it still runs, and
    /// its values are missing.
    fn hold_for_submission(&self, _vulkan: &Vulkan) -> Result<Option<Box<dyn Any + Send>>, Error> {
        Ok(None)
    }

    /// What a submission of its lists needs around them, if anything. Some list has recorded.
    fn submission(
        &self,
        _vulkan: &Vulkan,
        _pass: PassCounters<'_>,
        _lists: &[Submitted<'_, Vulkan>],
    ) -> Result<Option<Box<dyn SubmissionRecorder>>, Error> {
        Ok(None)
    }
}

/// What a source is asked to measure in one pass.
#[derive(Clone, Copy)]
pub(crate) struct PassCounters<'a> {
    /// The raw counters, in the order in which they are read.
    pub(crate) names: &'a [&'a str],
    /// The number of passes, if they are a pass group's.
    pub(crate) group: Option<u32>,
}

/// What a source requires of the lists and submissions of a pass.
#[derive(Clone, Copy)]
pub(crate) struct PassRules {
    /// Where its segments may begin and end. gpa-core splits samples to obey this.
    pub(crate) placement: Placement,
    /// Whether a segment may stay open around secondaries, if `inheritedQueries` is enabled.
    pub(crate) inheritable: bool,
    /// Whether all of its results are in queries that `vkCmdCopyQueryPoolResults` can copy.
    /// Otherwise a list is read before it runs again.
    pub(crate) copyable: bool,
    /// Whether its recorders [make copies](Recorder::new_copy). A repeated secondary is measured
    /// only with this or `copyable`.
    pub(crate) copies_secondaries: bool,
    /// Whether its submissions need a `VkPerformanceQuerySubmitInfoKHR`.
    pub(crate) needs_counter_pass_index: bool,
}

/// A queue family of the device.
#[derive(Clone, Copy)]
pub(crate) struct QueueFamily {
    pub(crate) index: u32,
    pub(crate) properties: vk::QueueFamilyProperties,
}

impl QueueFamily {
    /// Whether it has all of these capabilities.
    pub(crate) fn supports(self, flags: vk::QueueFlags) -> bool {
        self.properties.queue_flags.contains(flags)
    }

    /// Whether it can begin, reset and copy queries, which a transfer queue cannot.
    pub(crate) fn handles_queries(self) -> bool {
        self.supports(vk::QueueFlags::GRAPHICS) || self.supports(vk::QueueFlags::COMPUTE)
    }
}

/// Makes the recorder of a new list. It is called on any thread, and records no command.
pub(crate) type NewRecorder = Box<dyn Fn() -> Result<AnyRecorder, Error> + Send + Sync>;

/// How a pass is measured on one queue family.
pub(crate) struct FamilyPlan {
    /// For each counter, why the family cannot measure it, as the end of a sentence that starts
    /// with "queue family 2". Its recorders measure the others.
    pub(crate) skipped: Vec<Option<&'static str>>,
    /// Not called if every counter is skipped.
    pub(crate) new_recorder: NewRecorder,
}

impl FamilyPlan {
    /// Whether it has counters, and skips them all.
    pub(crate) fn skips_all(&self) -> bool {
        !self.skipped.is_empty() && self.skipped.iter().all(Option::is_some)
    }
}
