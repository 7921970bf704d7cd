//! Sessions and passes: which source measures each, and its plan for each queue family.

use std::{
    any::Any,
    sync::{Arc, OnceLock},
};

use gpa_core::{
    Error, Missing, MissingKind, ValueType,
    backend::{PassDesc, Rules, SessionDesc, Submitted},
};
use gpa_counters::RawId;

use crate::{
    Vulkan,
    sources::{
        self, AnyRecorder, NewRecorder, PassCounters, PassRules, QueueFamily, Source,
        SubmissionRecorder, statistics::Statistics,
    },
};

/// An open session, which closes when this is dropped.
pub struct Session(Arc<Sources>);

impl Drop for Session {
    fn drop(&mut self) {
        self.0.sources.iter().for_each(|source| source.close_session());
    }
}

/// What the passes of a session share.
struct Sources {
    /// The sources of its counters, which are open.
    sources: Vec<Box<dyn Source>>,
}

impl Session {
    pub(crate) fn open(vulkan: &Vulkan, desc: &SessionDesc<'_>) -> Result<Self, Error> {
        let (adapter, features) = (&vulkan.gpu.adapter, vulkan.gpu.features);
        let raw = desc.raw.iter().map(|&raw| vulkan.catalog.raw(raw));
        let names = raw.filter(|raw| raw.unavailable().is_none()).map(|raw| raw.name());
        let mut sources = sources::all();
        for name in names.clone() {
            let source = sources.iter().find(|source| source.measures(adapter, name));
            if let Some(feature) = source.and_then(|source| source.missing_feature(name, features))
            {
                let call = "gpa_vulkan::Features::enable when the device is created";
                return Err(Error::FeatureNotEnabled { counter: name.to_owned(), feature, call });
            }
        }
        sources.retain(|source| names.clone().any(|name| source.measures(adapter, name)));
        sources.iter_mut().try_for_each(|source| source.open_session(vulkan, desc))?;
        Ok(Self(Arc::new(Sources { sources })))
    }
}

impl Sources {
    /// The source of a pass. One that has only a layer's check counter left, or no counter, is
    /// measured as statistics, which need not be opened.
    fn source(&self, vulkan: &Vulkan, names: &[&str]) -> &dyn Source {
        let adapter = &vulkan.gpu.adapter;
        let find = |name| self.sources.iter().find(|source| source.measures(adapter, name));
        names.first().and_then(|name| find(name)).map_or(&Statistics, |source| &**source)
    }
}

/// One run of a pass, or of a whole group.
pub struct Pass {
    raw: Vec<RawId>,
    /// How many of `raw` are its source's. A layer's check counter may follow them.
    source_counters: usize,
    /// The number of passes, if it is a group.
    group: Option<u32>,
    pub(crate) rules: PassRules,
    /// By queue family.
    plans: Vec<OnceLock<Arc<QueuePlan>>>,
    /// Last, so that a source outlives its plans.
    session: Arc<Sources>,
}

fn names<'a>(vulkan: &'a Vulkan, raw: &[RawId]) -> Vec<&'a str> {
    raw.iter().map(|&raw| vulkan.catalog.raw(raw).name()).collect()
}

impl Pass {
    pub(crate) fn open(
        vulkan: &Vulkan,
        Session(session): &Session,
        desc: &PassDesc<'_>,
    ) -> Result<(Self, Rules), Error> {
        let (gpu, names) = (&vulkan.gpu, names(vulkan, desc.raw));
        let source = session.source(vulkan, &names);
        let source_counters =
            names.iter().take_while(|name| source.measures(&gpu.adapter, name)).count();
        let group = desc.group.map(|group| group.count);
        let counters = PassCounters { names: &names[..source_counters], group };
        let rules = source.open_pass(vulkan, counters)?;
        let plans = gpu.adapter.families.iter().map(|_| OnceLock::new()).collect();
        let (raw, session) = (desc.raw.to_vec(), session.clone());
        let inheritable = rules.inheritable && gpu.features.inherited_queries;
        Ok((
            Self { raw, source_counters, group, rules, plans, session },
            Rules { placement: rules.placement, inheritable, is_exclusive: false },
        ))
    }

    pub(crate) fn on_family(&self, vulkan: &Vulkan, index: u32) -> Result<&Arc<QueuePlan>, Error> {
        let family = vulkan.gpu.family(index)?;
        Ok(self.plans[index as usize].get_or_init(|| Arc::new(self.plan(vulkan, family))))
    }

    /// See [`Source::hold_for_submission`].
    pub(crate) fn hold_for_submission(
        &self,
        vulkan: &Vulkan,
    ) -> Result<Option<Box<dyn Any + Send>>, Error> {
        let first = self.raw.first().map(|&raw| vulkan.catalog.raw(raw).name());
        self.session.source(vulkan, first.as_slice()).hold_for_submission(vulkan)
    }

    /// See [`Source::submission`].
    pub(crate) fn submission(
        &self,
        vulkan: &Vulkan,
        lists: &[Submitted<'_, Vulkan>],
    ) -> Result<Option<Box<dyn SubmissionRecorder>>, Error> {
        let names = names(vulkan, &self.raw[..self.source_counters]);
        let counters = PassCounters { names: &names, group: self.group };
        self.session.source(vulkan, &names).submission(vulkan, counters, lists)
    }

    fn plan(&self, vulkan: &Vulkan, family: QueueFamily) -> QueuePlan {
        let names = names(vulkan, &self.raw);
        let source = self.session.source(vulkan, &names);
        let (names, check) = names.split_at(self.source_counters);
        let mut plan = source.plan(vulkan, PassCounters { names, group: self.group }, family);
        let can_copy = family.handles_queries() && (self.rules.copyable || plan.skips_all());
        if !check.is_empty() {
            plan = sources::add_check(vulkan, plan, check, family, self.rules.placement);
        }
        let skipped = plan.skipped.iter().zip(&self.raw).enumerate();
        let skipped = skipped.filter_map(|(position, (&reason, &raw))| {
            let reason = format!("queue family {} {}", family.index, reason?);
            let reason = Missing::new(MissingKind::QueueCannot, reason);
            Some(Skipped { position, value_type: vulkan.catalog.raw(raw).value_type(), reason })
        });
        let skipped: Vec<_> = skipped.collect();
        let why_unmeasured = skipped.first().filter(|_| plan.skips_all()).map(|s| s.reason.clone());
        QueuePlan { family, can_copy, skipped, why_unmeasured, new_recorder: plan.new_recorder }
    }
}

/// A raw counter that a queue family cannot measure.
pub(crate) struct Skipped {
    /// Its position among the pass's raw counters.
    pub(crate) position: usize,
    pub(crate) value_type: ValueType,
    pub(crate) reason: Missing,
}

/// What the lists of one pass and queue family share.
pub(crate) struct QueuePlan {
    pub(crate) family: QueueFamily,
    /// Whether a command buffer can copy all of a list's results.
    pub(crate) can_copy: bool,
    /// In rising order of position.
    pub(crate) skipped: Vec<Skipped>,
    /// Set if every counter is skipped.
    why_unmeasured: Option<Missing>,
    new_recorder: NewRecorder,
}

impl QueuePlan {
    /// A new list's recorder, which declines every segment if the list is `unmeasured`.
    pub(crate) fn new_recorder(&self, unmeasured: Option<Missing>) -> Result<AnyRecorder, Error> {
        if let Some(reason) = &self.why_unmeasured {
            return Ok(AnyRecorder::declining(reason.clone()));
        }
        // Made in any case, so that the first list reports a driver that refuses the counters.
        let recorder = (self.new_recorder)()?;
        Ok(unmeasured.map_or(recorder, AnyRecorder::declining))
    }
}
