//! A planned request that a backend has accepted: what all runs of a session share.

use std::{
    sync::{
        Arc, OnceLock,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use gpa_counters::{Catalog, CounterId, PassGroup, Plan, PlannedPass, RawId, standard};
use parking_lot::Mutex;

use crate::{
    Clocks, Error, Missing, MissingKind, SessionBuilder, Source,
    backend::{Backend, CounterLock, PassDesc, Rules, SessionDesc},
    device_state::DeviceState,
    recording::OpenedPass,
    request::Selection,
};

pub(crate) struct PassPlan {
    pub(crate) source: Source,
    pub(crate) raw: Vec<RawId>,
    pub(crate) skipped: Vec<(RawId, Missing)>,
    pub(crate) sets: Vec<String>,
    pub(crate) group: Option<PassGroup>,
    /// What the user has turned off; the passes of a group share it. Its lock also keeps a pass
    /// from being opened twice.
    pub(crate) turned_off: Arc<Mutex<Vec<RawId>>>,
}

pub(crate) struct SessionPlan<B: Backend> {
    pub(crate) identity: u64,
    extended: Option<Catalog>,
    pub(crate) counters: Vec<CounterId>,
    pub(crate) plan: Plan,
    /// The plan's passes, or one that measures nothing if it has none.
    pub(crate) passes: Vec<PassPlan>,
    /// The raw counter that this crate fills in from render passes.
    pub(crate) render_area: Option<RawId>,
    /// The raw counter that a layer compares between passes.
    pub(crate) check: Option<RawId>,
    pub(crate) time_limit: Duration,
    /// As they were once the session had begun, which may have steadied them.
    pub(crate) clocks: Clocks,
    session: B::Session,
    /// Last, so that the backend outlives its session.
    pub(crate) device: Arc<DeviceState<B>>,
}

impl<B: Backend> SessionPlan<B> {
    /// Opens a request for `holder`. `claim` is what that holds already, and then what it needs.
    pub(crate) fn open(
        request: &SessionBuilder<B>,
        selection: Selection,
        holder: &'static str,
        claim: &mut Option<Arc<CounterLock>>,
    ) -> Result<Arc<Self>, Error> {
        static IDENTITIES: AtomicU64 = AtomicU64::new(0);
        let SessionBuilder { context, options } = request;
        let Selection { extended, counters, plan } = selection;
        let catalog = extended.as_ref().unwrap_or(context.catalog());
        let check = options.check.as_ref().and_then(|name| catalog.find_raw(name));
        let check = check.filter(|&check| catalog.raw(check).unavailable().is_none());
        let passes = pass_plans(&plan, check);
        let hardware = passes.iter().any(|pass| pass.source == Source::Hardware);
        let needed = match claim {
            _ if !hardware => None,
            Some(held) => Some(held.clone()),
            None => Some(Arc::new(context.claim(holder)?)),
        };
        let inputs = counters.iter().flat_map(|&counter| catalog.counter(counter).inputs());
        let mut raw: Vec<RawId> = inputs.copied().collect();
        raw.sort_unstable();
        raw.dedup();
        let session = context.backend().open_session(&SessionDesc {
            raw: &raw,
            hardware,
            depth: options.depth,
            samples: options.samples,
            time_limit: options.time_limit,
        })?;
        *claim = needed;
        Ok(Arc::new(Self {
            identity: IDENTITIES.fetch_add(1, Relaxed),
            render_area: catalog.find_raw(standard::RENDER_AREA_SAMPLES),
            check,
            extended,
            counters,
            plan,
            passes,
            time_limit: options.time_limit,
            clocks: context.backend().clocks(),
            session,
            device: context.0.clone(),
        }))
    }

    pub(crate) fn catalog(&self) -> &Catalog {
        self.extended.as_ref().unwrap_or(self.device.backend.catalog())
    }

    /// See [`OpenedPass::planned`].
    pub(crate) fn planned(&self, index: usize, idle: bool) -> (u64, Option<usize>) {
        let first = self.passes[index].group.map_or(index, |group| group.first);
        (self.identity, (!idle).then_some(first))
    }

    /// Fills `slot`, unless another thread has. An `idle` pass measures nothing.
    pub(crate) fn open_pass<'a>(
        &self,
        index: usize,
        idle: bool,
        slot: &'a OnceLock<Arc<OpenedPass<B>>>,
    ) -> Result<&'a Arc<OpenedPass<B>>, Error> {
        let plan = &self.passes[index];
        let turned_off = plan.turned_off.lock();
        if let Some(opened_pass) = slot.get() {
            return Ok(opened_pass);
        }
        // A group's pass count holds only for all of its counters, so those that are off are
        // measured and then left out.
        let on = |raw: &RawId| plan.group.is_some() || !turned_off.contains(raw);
        let measured = plan.raw.iter().copied().filter(on);
        let measured: Vec<_> =
            measured.filter(|&raw| !idle && Some(raw) != self.render_area).collect();
        let desc = PassDesc {
            index: plan.group.map_or(index, |group| group.first),
            source: plan.source,
            raw: &measured,
            sets: if measured.is_empty() { &[] } else { &plan.sets },
            group: plan.group,
        };
        let (backend, mut rules) = self.device.backend.open_pass(&self.session, &desc)?;
        if measured.is_empty() {
            rules = Rules::default();
        }
        let (turned_off, planned) = (turned_off.clone(), self.planned(index, idle));
        let opened_pass = OpenedPass { backend, rules, measured, turned_off, planned };
        Ok(slot.get_or_init(|| Arc::new(opened_pass)))
    }

    pub(crate) fn switch(
        &self,
        pass: usize,
        raw: &[RawId],
        enabled: bool,
        slot: &OnceLock<Arc<OpenedPass<B>>>,
    ) -> Result<(), Error> {
        let mut turned_off = self.passes[pass].turned_off.lock();
        if slot.get().is_some() {
            return Err(Error::PassBegun { pass });
        }
        turned_off.retain(|off| !raw.contains(off));
        turned_off.extend(raw.iter().filter(|_| !enabled));
        Ok(())
    }

    pub(crate) fn off_reason(&self, raw: RawId) -> Missing {
        let reason = format!("{} was turned off", self.catalog().raw(raw).name());
        Missing::new(MissingKind::TurnedOff, reason)
    }
}

fn pass_plans(plan: &Plan, check: Option<RawId>) -> Vec<PassPlan> {
    let mut passes: Vec<PassPlan> = Vec::new();
    let takes_check =
        |pass: &&PlannedPass| pass.source() != Source::Timing && pass.group().is_none();
    let check = check.filter(|_| plan.passes().iter().filter(takes_check).count() > 1);
    for planned in plan.passes() {
        let (source, group) = (planned.source(), planned.group());
        let check = check.filter(|raw| takes_check(&planned) && !planned.enabled().contains(raw));
        let first = group.and_then(|group| passes.get(group.first));
        passes.push(PassPlan {
            source,
            raw: planned.enabled().iter().copied().chain(check).collect(),
            skipped: planned.skipped().to_vec(),
            sets: planned.sets().to_vec(),
            group,
            turned_off: first.map(|first| first.turned_off.clone()).unwrap_or_default(),
        });
    }
    if passes.is_empty() {
        passes.push(PassPlan {
            source: Source::Software,
            raw: Vec::new(),
            skipped: Vec::new(),
            sets: Vec::new(),
            group: None,
            turned_off: Arc::default(),
        });
    }
    passes
}
