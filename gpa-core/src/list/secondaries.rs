//! Executing secondary lists from a primary one.

use std::{
    collections::HashSet,
    fmt,
    sync::{Arc, atomic::Ordering::Relaxed},
};

use super::{CommandList, state::RenderPassScope};
use crate::{
    Contents, EndedList, Error,
    backend::{Backend, Placement, unmeasurable},
    recording::{CallState, Recording, SecondaryCall, log::NONE},
};

/// One secondary command buffer that a primary list executes.
pub struct Execution<'a, B: Backend> {
    list: Option<&'a EndedList<B>>,
    ids: Option<&'a [u32]>,
    inheriting: bool,
}

impl<'a, B: Backend> Execution<'a, B> {
    /// An execution whose samples keep their own ids, which one execution of a list may in a pass.
    /// Automatic ids are given anew for each execution of a repeated list, so those never clash.
    pub fn new(list: &'a EndedList<B>) -> Self {
        Self { list: Some(list), ids: None, inheriting: false }
    }

    /// An execution whose samples are copied to new ids, paired in recording order.
    pub fn copied(list: &'a EndedList<B>, ids: &'a [u32]) -> Self {
        Self { ids: Some(ids), ..Self::new(list) }
    }

    /// A command buffer that was recorded without a list. The open samples get their times, but
    /// their counts are missing.
    pub fn unsampled() -> Self {
        Self { list: None, ids: None, inheriting: false }
    }

    /// A command buffer that was recorded without a list, and inherits the pass's queries. Where
    /// the device allows it, the open samples count its work.
    pub fn inheriting() -> Self {
        Self { inheriting: true, ..Self::unsampled() }
    }
}

impl<B: Backend> CommandList<B> {
    pub(super) fn record_executions(
        &mut self,
        recorder: &mut B::Recorder<'_>,
        executions: &[Execution<'_, B>],
    ) -> Result<(), Error> {
        let inherited = executions.iter().all(|execution| execution.inheriting)
            && self.may_span(Contents::InheritingSecondaries);
        let must_close = self.placement != Placement::Overlapping && !inherited;
        if must_close && !self.innermost_only && self.has_open_segment() {
            return Err(Error::QuerySpansEdge { list: self.name().clone() });
        }
        let sampled = || executions.iter().filter_map(|e| Some((e.list?, e.ids)));
        self.check_calls(sampled())?;
        if self.tracked {
            let uses: Vec<_> = sampled().map(|(list, ids)| (&*list.recording, ids)).collect();
            self.run_entry.run.take_executions(self.run_entry.number, &uses)?;
        }
        if must_close {
            self.close_all(recorder);
        }
        let parent = self.top_record();
        if parent != NONE && executions.iter().any(|execution| execution.list.is_none()) {
            let missing = unmeasurable("it executes a secondary list that could not be sampled");
            self.mark_unmeasured(parent, self.stack.len(), missing);
        }
        sampled().for_each(|(list, ids)| self.push_call(&list.recording, ids, CallState::Measured));
        Ok(())
    }

    /// Notes executions that get no rows, so that their queries are reset and outlive the list.
    pub(super) fn record_refused(&mut self, executions: &[Execution<'_, B>]) {
        for ended in executions.iter().filter_map(|execution| execution.list) {
            let secondary = &ended.recording;
            let devices = [&ended.run, &self.run_entry.run].map(|run| &run.session_plan.device);
            if !secondary.options.secondary || !Arc::ptr_eq(devices[0], devices[1]) {
                continue;
            }
            // With no reset since an earlier execution, the two are one to the backend.
            let first = if secondary.options.repeated { self.first_call } else { 0 };
            let calls = self.recording.calls[first..].iter_mut();
            let mut earlier = calls.filter(|call| Arc::ptr_eq(&call.secondary, secondary));
            match earlier.next() {
                Some(call) if call.state == CallState::Refused => {}
                Some(call) => call.state = CallState::Overwritten,
                None => {
                    secondary.was_refused.fetch_or(!secondary.options.repeated, Relaxed);
                    self.push_call(secondary, None, CallState::Refused);
                }
            }
        }
    }

    fn push_call(&mut self, secondary: &Arc<Recording<B>>, ids: Option<&[u32]>, state: CallState) {
        let first = self.recording.calls.len();
        self.recording.calls.push(SecondaryCall {
            secondary: secondary.clone(),
            ids: ids.map(Box::from),
            after_records: self.recording.log.records.len() as u32,
            after_segments: self.recording.log.segments.len() as u32,
            parent: self.top_record(),
            measuring_ancestor: self.measuring_ancestor(self.stack.len()),
            area: match self.scope {
                RenderPassScope::Inside(render_pass) => render_pass.area(),
                _ => 0,
            },
            state,
        });
        self.recording.calls.extend(secondary.calls.iter().map(SecondaryCall::nested));
        // The primary list saves the results of nested secondaries too.
        if !self.recording.options.secondary {
            self.announce_calls(first);
        }
    }

    /// Tells the backend of the calls from `first` on.
    fn announce_calls(&mut self, first: usize) {
        let (backend, Recording { queries, calls, .. }) =
            (self.run_entry.run.backend(), &mut self.recording);
        for call in &calls[first..] {
            if let Err(error) = backend.execute(queries, &call.secondary.queries) {
                self.deferred.get_or_insert(error);
            }
        }
    }

    fn check_calls<'a>(
        &self,
        sampled: impl Iterator<Item = (&'a EndedList<B>, Option<&'a [u32]>)>,
    ) -> Result<(), Error> {
        // Queries are reset only after the render pass, or after this command outside one.
        let earlier = &self.recording.calls[self.first_call..];
        let mut awaiting_reset = HashSet::new();
        for (ended, ids) in sampled {
            let secondary = &ended.recording;
            let list = || secondary.name.clone();
            if self.recording.options.secondary && self.tracked {
                return Err(Error::NotPrimary { list: self.name().clone() });
            }
            if !secondary.options.secondary {
                return Err(Error::NotSecondary { list: list() });
            }
            if !Arc::ptr_eq(&ended.run, &self.run_entry.run) && !self.run_entry.run.can_reuse(ended)
            {
                return Err(self.run_entry.run.wrong_pass(ended));
            }
            let samples = ids.map_or(0, |_| secondary.log.ids().count());
            if let Some(ids) = ids.filter(|ids| ids.len() != samples) {
                return Err(Error::WrongIdCount { list: list(), samples, ids: ids.len() });
            }
            for called in secondary.calls.iter().map(|call| &call.secondary).chain([secondary]) {
                // A layer's list may run twice here if it has no queries to reset.
                if called.options.repeated
                    && (self.tracked || !called.log.segments.is_empty())
                    && (!awaiting_reset.insert(Arc::as_ptr(called))
                        || earlier.iter().any(|call| Arc::ptr_eq(&call.secondary, called)))
                {
                    return Err(Error::TwiceInRenderPass { list: called.name.clone() });
                }
            }
        }
        Ok(())
    }
}

impl<B: Backend> fmt::Debug for Execution<'_, B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { list, ids, inheriting } = self;
        f.debug_struct("Execution")
            .field("list", list)
            .field("ids", ids)
            .field("inheriting", inheriting)
            .finish()
    }
}
