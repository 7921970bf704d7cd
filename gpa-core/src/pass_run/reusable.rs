//! Lists that outlive their pass.
//!
//! Each is recorded in a run of its own, so that it keeps no frame from being read. The run that
//! submits or executes it takes its ids then.

use std::sync::{Arc, atomic::Ordering::Relaxed};

use super::{PassRun, Purpose};
use crate::{
    EndedList, Error, Source,
    backend::Backend,
    recording::{OpenedPass, Recording},
};

impl<B: Backend> PassRun<B> {
    /// The run for a reusable list of this pass. It keeps samples even if this one is off, since
    /// later frames must know what the list holds.
    pub(crate) fn for_reusable_list(&self) -> Result<Arc<Self>, Error> {
        if !B::REUSES_LISTS {
            return Err(Error::Unsupported(
                "this API's lists cannot be reused; record them again".into(),
            ));
        }
        // From here on, the counters that are off stay so.
        self.prepare()?;
        let run =
            Self::new(&self.session_plan, self.index, Purpose::Measure { repeat: 0 }, self.frame);
        run.lists_begun.store(self.lists_begun.fetch_add(1, Relaxed), Relaxed);
        self.session_plan.open_pass(self.index, self.is_off(), &run.opened_pass)?;
        Ok(Arc::new(run))
    }

    /// Whether a list is reusable and can run in this pass, with or without values.
    pub(crate) fn can_reuse(&self, list: &EndedList<B>) -> bool {
        let (recording, theirs) = (&list.recording, &list.run);
        // A submission has one counter pass index, which must suit all of its hardware queries.
        let needs_own_index = theirs.plan().source == Source::Hardware
            && !recording.options.secondary
            && (theirs.plan().group.is_some() || self.plan().group.is_some());
        recording.options.reusable
            && Arc::ptr_eq(&theirs.session_plan.device, &self.session_plan.device)
            && (!needs_own_index || self.is_like(&recording.opened_pass))
    }

    /// Whether a list and its secondaries give the values of this pass.
    pub(crate) fn fits(&self, list: &Recording<B>) -> bool {
        let is_own = self.opened_pass.get().is_some_and(|own| Arc::ptr_eq(own, &list.opened_pass));
        (is_own || (list.options.reusable && self.is_like(&list.opened_pass)))
            && list.accepted_calls().all(|call| self.is_like(&call.secondary.opened_pass))
    }

    fn is_like(&self, other: &OpenedPass<B>) -> bool {
        match self.opened_pass.get() {
            Some(own) => own.measures_like(other),
            None => {
                other.planned == self.session_plan.planned(self.index, self.is_off())
                    && other.turned_off == *self.plan().turned_off.lock()
            }
        }
    }
}
