//! One replay of the work, measuring the counters that fit together.

use std::{borrow::Borrow, fmt, sync::Arc, time::Instant};

use gpa_counters::{PassGroup, RawId};

use crate::{
    CommandList, EndedList, Error, ListName, ListOptions, ListState, Missing, Results, Source,
    backend::{Backend, Direct},
    pass_run::{PassRun, Purpose},
    resolve,
};

/// One replay of the work. Clones are handles to the same pass, and any thread may use them.
pub struct Pass<B: Backend>(pub(crate) Arc<PassRun<B>>, pub(crate) u32);

impl<B: Direct> Pass<B> {
    /// Begins a primary list, right after its command buffer has begun.
    pub fn begin_list(&self, target: B::Target) -> Result<CommandList<B>, Error> {
        self.begin_list_with(target, ListOptions::primary())
    }

    /// Begins a list that is named, secondary or resuming.
    pub fn begin_list_with(
        &self,
        target: B::Target,
        options: ListOptions,
    ) -> Result<CommandList<B>, Error> {
        self.begin_list_on(&mut (), target, options)
    }
}

impl<B: Backend> Pass<B> {
    /// As [`begin_list_with`](Self::begin_list_with), with a recorder.
    #[doc(hidden)]
    pub fn begin_list_on(
        &self,
        recorder: &mut B::Recorder<'_>,
        target: B::Target,
        options: ListOptions,
    ) -> Result<CommandList<B>, Error> {
        let own_run = options.reusable.then(|| self.0.for_reusable_list()).transpose()?;
        CommandList::new(own_run.as_ref().unwrap_or(&self.0), recorder, target, options)
    }

    /// Whether a list measures what this pass does. A [reusable](ListOptions::reusable) one does if
    /// it and its secondaries were recorded for the same pass of the plan, in any frame or repeat.
    pub fn fits(&self, list: &EndedList<B>) -> bool {
        self.0.fits(&list.recording)
    }

    /// Says that these primary lists are about to run, in this order, and returns what the engine
    /// must submit them with. Rows stand in the order of submissions.
    ///
    /// Pass the lists by reference to keep them, either to try again after an error or to submit
    /// them again: for the other passes of a [group](Self::group), or if they are
    /// [reusable](ListOptions::reusable).
    pub fn submission<L: Borrow<EndedList<B>>>(
        &self,
        lists: impl IntoIterator<Item = L>,
    ) -> Result<B::Submission, Error> {
        let lists: Vec<L> = lists.into_iter().collect();
        self.0.submit(&lists.iter().map(Borrow::borrow).collect::<Vec<_>>())
    }

    /// Its position in the plan.
    pub fn index(&self) -> usize {
        self.0.index
    }

    /// The number that [`Row::frame`](crate::Row::frame) gives for its samples: how many frames the
    /// frame profiler had begun before it, measured or not, or how often the session had restarted.
    pub fn frame(&self) -> u32 {
        self.1
    }

    /// Which repeat it belongs to, from 0; `None` for a warm-up, whose values are not kept.
    pub fn repeat(&self) -> Option<u32> {
        match self.0.purpose {
            Purpose::Measure { repeat } => Some(repeat),
            Purpose::WarmUp | Purpose::Off | Purpose::Injected => None,
        }
    }

    /// The mechanism that it measures with.
    pub fn source(&self) -> Source {
        self.0.plan().source
    }

    /// Its place in a pass group, whose passes must run identical work and are read together.
    pub fn group(&self) -> Option<PassGroup> {
        self.0.plan().group
    }

    /// The raw counters that it measures. These are the columns of [`samples`](Self::samples).
    pub fn enabled(&self) -> Vec<&str> {
        self.0.enabled().into_iter().map(|raw| self.name_of(raw)).collect()
    }

    /// The raw counters that it leaves out, and why. One that only some of its lists' queues
    /// cannot count is both here and enabled.
    pub fn skipped(&self) -> Vec<(&str, Missing)> {
        self.0.skipped().into_iter().map(|(raw, missing)| (self.name_of(raw), missing)).collect()
    }

    /// The position of a raw counter among the enabled ones.
    pub fn position(&self, raw_counter: &str) -> Option<usize> {
        let raw = self.0.session_plan.catalog().find_raw(raw_counter)?;
        self.0.enabled().iter().position(|&enabled| enabled == raw)
    }

    /// Turns a raw counter off or on again, before the pass's first list. The setting holds for
    /// the pass's group, its later repeats and later frames.
    pub fn set_enabled(&self, raw_counter: &str, enabled: bool) -> Result<(), Error> {
        let raw = self.0.session_plan.catalog().find_raw(raw_counter);
        let Some(raw) = raw.filter(|raw| self.0.plan().raw.contains(raw)) else {
            return Err(Error::NotInPass { pass: self.index(), name: raw_counter.to_owned() });
        };
        self.0.session_plan.switch(self.index(), &[raw], enabled, &self.0.opened_pass)
    }

    /// Turns all of its raw counters off or on again, as [`set_enabled`](Self::set_enabled) does.
    pub fn set_all_enabled(&self, enabled: bool) -> Result<(), Error> {
        self.0.session_plan.switch(self.index(), &self.0.plan().raw, enabled, &self.0.opened_pass)
    }

    /// Its lists that were not discarded, in the order in which they began.
    pub fn lists(&self) -> Vec<(ListName, ListState)> {
        self.0.lists()
    }

    /// How many sample ids it has handed out.
    pub fn sample_count(&self) -> usize {
        self.0.ids().len()
    }

    /// Whether a sample with this id has begun.
    pub fn has_sample(&self, id: u32) -> bool {
        self.0.ids().contains(id)
    }

    /// Its samples, by id or by index, with a column per enabled raw counter. What the GPU has not
    /// finished is missing. A pass group's values arrive with the session's results, in its last
    /// pass.
    pub fn samples(&self) -> Results {
        if self.group().is_none() {
            self.0.collect();
        }
        resolve::raw_results(&self.0)
    }

    /// Whether it has lists, and all of its lists and samples have ended.
    pub fn is_complete(&self) -> bool {
        self.0.check_ended(false).is_ok()
    }

    /// Whether it is complete, and the GPU has finished all of its lists. This does not wait.
    pub fn is_ready(&self) -> bool {
        self.is_complete()
            && self.0.outstanding_list().is_none()
            && matches!(self.0.wait(Instant::now()), Ok(None))
    }

    /// Whether it is ready, and its values have been read from the device.
    pub fn is_collected(&self) -> bool {
        self.is_ready()
            && self.0.submissions().iter().all(|submission| submission.outcome().is_some())
    }

    fn name_of(&self, raw: RawId) -> &str {
        self.0.session_plan.catalog().raw(raw).name()
    }
}

impl<B: Backend> Clone for Pass<B> {
    fn clone(&self) -> Self {
        Self(self.0.clone(), self.1)
    }
}

impl<B: Backend> fmt::Debug for Pass<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Pass({}, {:?})", self.index(), self.enabled())
    }
}
