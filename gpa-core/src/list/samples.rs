//! Beginning, ending and continuing samples with plain calls.

use super::{CommandList, segments::boxed, state::OpenSample};
use crate::{
    Error, ListName, SampleDesc, SampleKind,
    backend::{Backend, Direct, SegmentKey},
    pass_run::MAX_DEPTH,
    recording::log::{NONE, Role},
};

impl<B: Direct> CommandList<B> {
    /// Begins a sample, as a child of the innermost open one. After an error it has not begun.
    #[inline(always)]
    pub fn begin_sample(&mut self, sample: SampleDesc<'_>) -> Result<(), Error> {
        self.begin_unless_off(&mut (), &sample)
    }

    /// Ends the innermost open sample. After a driver's error it has ended, and is missing.
    #[inline(always)]
    pub fn end_sample(&mut self) -> Result<(), Error> {
        self.end_sample_on(&mut ())
    }

    /// Ends the innermost open sample and begins its sibling at the same instant. The two share a
    /// timestamp, which halves what timing costs the GPU. If the new sample is refused, the old
    /// one stays open; after a driver's error, neither is.
    #[inline(always)]
    pub fn next_sample(&mut self, sample: SampleDesc<'_>) -> Result<(), Error> {
        self.next_unless_off(&mut (), &sample)
    }

    /// Resumes, with its ancestors, a sample that is open on another primary list of this pass.
    ///
    /// That list may have ended or may still be recording on another thread; its part closes when
    /// it ends. Any number of lists may continue a sample, until one of them ends it. Where jobs
    /// record in any order, use a [shared](SampleDesc::shared) sample instead.
    pub fn continue_sample(&mut self, id: u32) -> Result<(), Error> {
        self.continue_sample_on(&mut (), id)
    }
}

/// The same calls for backends that need a recorder.
#[doc(hidden)]
impl<B: Backend> CommandList<B> {
    #[inline(always)]
    pub fn begin_sample_on(
        &mut self,
        recorder: &mut B::Recorder<'_>,
        sample: SampleDesc<'_>,
    ) -> Result<(), Error> {
        self.begin_unless_off(recorder, &sample)
    }

    #[inline(always)]
    pub fn end_sample_on(&mut self, recorder: &mut B::Recorder<'_>) -> Result<(), Error> {
        if self.off {
            return Ok(());
        }
        self.end_now(recorder).map_err(|error| *error)
    }

    #[inline(always)]
    pub fn next_sample_on(
        &mut self,
        recorder: &mut B::Recorder<'_>,
        sample: SampleDesc<'_>,
    ) -> Result<(), Error> {
        self.next_unless_off(recorder, &sample)
    }

    pub fn continue_sample_on(
        &mut self,
        recorder: &mut B::Recorder<'_>,
        id: u32,
    ) -> Result<(), Error> {
        if self.off {
            return Ok(());
        }
        self.check_no_open_boundary().map_err(|error| *error)?;
        let list = || self.name().clone();
        if self.recording.options.secondary {
            return Err(Error::ContinuedOnSecondary { id, list: list() });
        }
        if self.recording.options.reusable {
            return Err(Error::ContinuedOnReusable { id, list: list() });
        }
        if self.stack.iter().any(|open| open.key.id == id) {
            return Err(Error::ContinuedOnSameList { id, list: list() });
        }
        if let Some(open) = self.open_sample() {
            return Err(Error::ContinuedInsideSample { id, open, list: list() });
        }
        for (id, part) in self.run_entry.run.continue_sample(id, &self.recording.name)? {
            self.push_part(id, Role::Continuation, part);
            self.recording.continued.push(id);
        }
        self.reopen(recorder);
        Ok(())
    }
}

/// The hot path is a few functions with everything else inlined into them. They box their errors,
/// because copying a large `Result` between calls stalls the CPU for longer than the work takes.
impl<B: Backend> CommandList<B> {
    #[inline(always)]
    pub(super) fn begin_unless_off(
        &mut self,
        recorder: &mut B::Recorder<'_>,
        sample: &SampleDesc<'_>,
    ) -> Result<(), Error> {
        let begun = match self.off {
            true => Ok(()),
            false if sample.is_plain() => {
                self.begin_plain(recorder, sample.id, sample.kind, sample.label)
            }
            false => self.begin_any(recorder, sample),
        };
        begun.map_err(|error| *error)
    }

    #[inline(always)]
    pub(super) fn next_unless_off(
        &mut self,
        recorder: &mut B::Recorder<'_>,
        sample: &SampleDesc<'_>,
    ) -> Result<(), Error> {
        let begun = match self.off {
            true => Ok(()),
            false if sample.is_plain() => {
                self.next_plain(recorder, sample.id, sample.kind, sample.label)
            }
            false => self.next_any(recorder, sample),
        };
        begun.map_err(|error| *error)
    }

    /// A copy of the code for the usual sample, which arrives in registers and has no options.
    #[inline(never)]
    fn begin_plain(
        &mut self,
        recorder: &mut B::Recorder<'_>,
        id: u32,
        kind: SampleKind,
        label: &str,
    ) -> Result<(), Box<Error>> {
        self.begin(recorder, &SampleDesc::new(id, kind, label))
    }

    #[inline(never)]
    fn begin_any(
        &mut self,
        recorder: &mut B::Recorder<'_>,
        sample: &SampleDesc<'_>,
    ) -> Result<(), Box<Error>> {
        self.begin(recorder, sample)
    }

    #[inline(always)]
    fn begin(
        &mut self,
        recorder: &mut B::Recorder<'_>,
        sample: &SampleDesc<'_>,
    ) -> Result<(), Box<Error>> {
        let key = self.check_and_take_id(sample, self.stack.len())?;
        if self.innermost_only {
            self.pause_top(recorder);
        }
        self.start(recorder, sample, key, sample.touching)
    }

    #[inline(never)]
    fn end_now(&mut self, recorder: &mut B::Recorder<'_>) -> Result<(), Box<Error>> {
        self.end_at(recorder, self.innermost()?)
    }

    /// Ends the innermost sample, which is at `depth`.
    #[inline(always)]
    pub(super) fn end_at(
        &mut self,
        recorder: &mut B::Recorder<'_>,
        depth: usize,
    ) -> Result<(), Box<Error>> {
        let closed = self.stop(recorder, depth);
        if self.innermost_only {
            self.reopen(recorder);
        }
        closed
    }

    /// A copy of the code for the usual sample, as [`Self::begin_plain`] is.
    #[inline(never)]
    fn next_plain(
        &mut self,
        recorder: &mut B::Recorder<'_>,
        id: u32,
        kind: SampleKind,
        label: &str,
    ) -> Result<(), Box<Error>> {
        self.next_now(recorder, &SampleDesc::new(id, kind, label))
    }

    #[inline(never)]
    fn next_any(
        &mut self,
        recorder: &mut B::Recorder<'_>,
        sample: &SampleDesc<'_>,
    ) -> Result<(), Box<Error>> {
        self.next_now(recorder, sample)
    }

    #[inline(always)]
    fn next_now(
        &mut self,
        recorder: &mut B::Recorder<'_>,
        sample: &SampleDesc<'_>,
    ) -> Result<(), Box<Error>> {
        let depth = self.innermost()?;
        let key = self.check_and_take_id(sample, depth)?;
        let touching = self.stack[depth].segment != NONE;
        self.stop(recorder, depth).inspect_err(|_| self.cancel_begin(recorder, key))?;
        self.start(recorder, sample, key, touching)
    }

    /// An error that names this list.
    #[cold]
    #[inline(never)]
    fn list_error(&self, error: fn(ListName) -> Error) -> Box<Error> {
        Box::new(error(self.name().clone()))
    }

    #[inline(always)]
    pub(super) fn check_no_open_boundary(&self) -> Result<(), Box<Error>> {
        match self.next_scope {
            None => Ok(()),
            Some(_) => Err(self.list_error(|list| Error::EdgeOpen { list })),
        }
    }

    /// The depth of the sample that may be ended.
    #[inline(always)]
    fn innermost(&self) -> Result<usize, Box<Error>> {
        self.check_no_open_boundary()?;
        if self.stack.len() <= self.hidden_depth {
            return Err(self.list_error(|list| Error::NoOpenSample { list }));
        }
        Ok(self.stack.len() - 1)
    }

    /// Checks that a sample may begin at `depth`, and takes its id. Returns its first key.
    #[inline(always)]
    fn check_and_take_id(
        &mut self,
        sample: &SampleDesc<'_>,
        depth: usize,
    ) -> Result<SegmentKey, Box<Error>> {
        self.check_no_open_boundary()?;
        if depth >= MAX_DEPTH {
            return Err(boxed(Error::TooDeep { id: sample.id, limit: MAX_DEPTH }));
        }
        if !self.recording.log.has_room(sample) {
            return Err(self.list_error(|list| Error::ListFull { list }));
        }
        if sample.automatic {
            return Ok(SegmentKey::first(self.take_automatic_id(sample.label, depth)?, 0));
        }
        if sample.shared {
            let part = self.run_entry.run.share_sample(sample.id, self.name()).map_err(boxed)?;
            return Ok(SegmentKey::first(sample.id, part));
        }
        if self.tracked && !self.ids.take(self.run_entry.run.ids(), sample.id) {
            return Err(boxed(Error::DuplicateSample { pass: self.name().pass, id: sample.id }));
        }
        Ok(SegmentKey::first(sample.id, 0))
    }

    #[inline]
    fn take_automatic_id(&mut self, label: &str, depth: usize) -> Result<u32, Box<Error>> {
        let run = &self.run_entry.run;
        if let Some(id) = self.id_block.free.find(|&id| self.ids.take(run.ids(), id)) {
            return Ok(id);
        }
        self.recording.log.has_automatic = true;
        let parent = self.stack[..depth].last().map(|open| open.key.id);
        let id = run.take_block(&mut self.id_block, (&self.recording.name.name, parent, label));
        id.ok_or_else(|| self.list_error(|list| Error::ListFull { list }))
    }

    /// The stack's entry for the sample that is pushed next.
    #[inline(always)]
    fn entry(&self, sample: &SampleDesc<'_>, key: SegmentKey) -> OpenSample {
        let record = self.recording.log.records.len() as u32;
        OpenSample {
            record,
            segment: NONE,
            key,
            measures: self.measures(sample.own),
            whole_list: sample.whole_list && record == 0 && !self.recording.options.secondary,
        }
    }

    #[inline(always)]
    fn push(&mut self, sample: &SampleDesc<'_>, role: Role, open: OpenSample) {
        let parent = self.top_record();
        self.published.publish(
            self.stack.len(),
            open.key.id,
            matches!(role, Role::Origin | Role::Shared),
        );
        self.stack.push(open);
        self.recording.log.push(sample, open.key.id, parent, role);
    }

    /// Pushes a part of a sample that began elsewhere, for [`Self::reopen`] to measure.
    pub(super) fn push_part(&mut self, id: u32, role: Role, part: u64) {
        let sample = SampleDesc::region(id, "");
        self.push(&sample, role, self.entry(&sample, SegmentKey::first(id, part)));
    }

    #[inline(always)]
    fn start(
        &mut self,
        recorder: &mut B::Recorder<'_>,
        sample: &SampleDesc<'_>,
        key: SegmentKey,
        touching: bool,
    ) -> Result<(), Box<Error>> {
        let (mut open, depth) = (self.entry(sample, key), self.stack.len());
        self.open(recorder, &mut open, depth, (sample.kind, sample.label), touching)
            .inspect_err(|_| self.cancel_begin(recorder, key))?;
        self.push(sample, if sample.shared { Role::Shared } else { Role::Origin }, open);
        Ok(())
    }

    /// Gives back the id of a sample that could not begin, and lets its parent measure again.
    #[cold]
    fn cancel_begin(&mut self, recorder: &mut B::Recorder<'_>, key: SegmentKey) {
        match key.part {
            0 => self.run_entry.run.ids().give_back(self.tracked.then_some(key.id)),
            _ => self.run_entry.run.unshare_sample(key.id, self.run_entry.number),
        }
        if self.innermost_only {
            self.reopen(recorder);
        }
    }

    #[inline(always)]
    fn stop(&mut self, recorder: &mut B::Recorder<'_>, depth: usize) -> Result<(), Box<Error>> {
        let OpenSample { record, segment, key, .. } = self.stack[depth];
        self.stack.truncate(depth);
        self.published.retract(depth);
        if key.part != 0 && self.recording.log.records[record as usize].role != Role::Shared {
            self.run_entry.run.continuation_ended(key.id, self.run_entry.number);
        }
        self.close(recorder, (record, segment), depth, true)
    }
}
