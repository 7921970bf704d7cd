//! Which raw counters a run measures, and which it leaves out.

use gpa_counters::RawId;

use super::PassRun;
use crate::{Missing, PassSummary, backend::Backend};

impl<B: Backend> PassRun<B> {
    fn turned_off(&self) -> Vec<RawId> {
        match self.opened_pass.get() {
            _ if self.is_off() => self.plan().raw.clone(),
            Some(opened_pass) => opened_pass.turned_off.clone(),
            None => self.plan().turned_off.lock().clone(),
        }
    }

    pub(crate) fn enabled(&self) -> Vec<RawId> {
        let off = self.turned_off();
        self.plan().raw.iter().copied().filter(|raw| !off.contains(raw)).collect()
    }

    pub(crate) fn summary(&self) -> PassSummary {
        let name = |raw| self.session_plan.catalog().raw(raw).name().to_owned();
        PassSummary {
            source: self.plan().source,
            enabled: self.enabled().into_iter().map(name).collect(),
            skipped: self.skipped().into_iter().map(|(raw, why)| (name(raw), why)).collect(),
            sets: self.plan().sets.clone(),
        }
    }

    pub(crate) fn skipped(&self) -> Vec<(RawId, Missing)> {
        let off = self.turned_off().into_iter().map(|raw| (raw, self.session_plan.off_reason(raw)));
        let queue = self.state.lock().queue_skips.clone();
        self.plan().skipped.iter().cloned().chain(off).chain(queue).collect()
    }
}
