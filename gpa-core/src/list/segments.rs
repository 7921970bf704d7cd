//! Opening and closing queries so that every open sample is measured, or known not to be.

use super::{
    CommandList,
    state::{Mode, OpenSample, RenderPassScope},
};
use crate::{
    Error, Missing, SampleKind,
    backend::{Backend, Begin, Begun, End, Placement, Segment, missing_from_error, unmeasurable},
    recording::log::{NONE, UnmeasuredWork},
    sample::OwnQueries,
};

impl<B: Backend> CommandList<B> {
    /// Whether at most one segment is open, that of the innermost sample.
    #[inline]
    pub(super) fn one_at_a_time(&self) -> bool {
        matches!(self.placement, Placement::OneAtATime | Placement::OutsideRenderPasses)
    }

    #[inline]
    pub(super) fn measures(&self, own: OwnQueries) -> bool {
        match own {
            OwnQueries::Everything => true,
            OwnQueries::Span => !self.one_at_a_time(),
            OwnQueries::Nothing => false,
        }
    }

    /// Sets what happens to samples from here on; `spanned` is as for [`Self::mode_at`].
    pub(super) fn set_scope(&mut self, scope: RenderPassScope, spanned: bool) {
        (self.scope, self.views) = (scope, scope.views());
        self.mode = self.mode_at(scope, spanned);
        self.innermost_only = self.one_at_a_time() && matches!(self.mode, Mode::Query);
    }

    /// The innermost record among the first `depth` open samples that has a segment open.
    #[inline(always)]
    pub(super) fn measuring_ancestor(&self, depth: usize) -> u32 {
        let covering = self.stack[..depth].iter().rev().find(|open| open.segment != NONE);
        covering.map_or(NONE, |open| open.record)
    }

    pub(super) fn has_open_segment(&self) -> bool {
        !self.postponed_ends.is_empty() || self.measuring_ancestor(self.stack.len()) != NONE
    }

    /// Marks the record at `depth` as missing, with every ancestor that relies on it.
    #[cold]
    pub(super) fn mark_unmeasured(&mut self, record: u32, depth: usize, missing: Missing) {
        let work =
            UnmeasuredWork { record, measuring_ancestor: self.measuring_ancestor(depth), missing };
        self.recording.log.unmeasured.push(work);
    }

    /// Starts to measure the sample at `depth`, as far as the render-pass scope allows. `open` is a
    /// copy, so that it stays in registers.
    #[inline(always)]
    pub(super) fn open(
        &mut self,
        recorder: &mut B::Recorder<'_>,
        open: &mut OpenSample,
        depth: usize,
        (kind, label): (SampleKind, &str),
        touching: bool,
    ) -> Result<(), Box<Error>> {
        if !open.measures {
            return Ok(());
        }
        if !matches!(self.mode, Mode::Query) {
            // Only at its first segment is a whole list's query the list's first command.
            let whole_list = std::mem::take(&mut open.whole_list);
            if !self.may_query_anyway(open.record, depth, whole_list) {
                return Ok(());
            }
        }
        let touches = self.last_mark.filter(|_| touching);
        let (views, in_render_pass) = (self.views, !self.scope.is_outside());
        let begin = Begin { key: open.key, kind, label, views, in_render_pass, touches };
        let backend = self.run_entry.run.backend();
        match backend.begin(&mut self.recording.queries, recorder, &begin).map_err(boxed)? {
            Begun::At(begin) => {
                let measuring_ancestor =
                    if self.innermost_only { NONE } else { self.measuring_ancestor(depth) };
                let segments = &mut self.recording.log.segments;
                open.segment = segments.len() as u32;
                open.key.ordinal = open.key.ordinal.wrapping_add(1);
                segments.push(Segment {
                    begin,
                    end: Segment::OPEN,
                    record: open.record,
                    measuring_ancestor,
                });
                self.last_mark = Some(begin);
            }
            Begun::Declined(missing) => {
                self.last_mark = None;
                self.mark_unmeasured(open.record, depth, missing);
            }
        }
        Ok(())
    }

    /// Whether a record gets a segment outside [`Mode::Query`]. If not, its work is marked as
    /// unmeasured.
    #[inline(never)]
    fn may_query_anyway(&mut self, record: u32, depth: usize, whole_list: bool) -> bool {
        let Mode::Unmeasurable(missing) = &self.mode else { return false };
        let allowed = whole_list && self.placement == Placement::WholeList;
        if !allowed {
            self.mark_unmeasured(record, depth, missing.clone());
        }
        allowed
    }

    /// Closes the segment, if any, that `record` had open at `depth`.
    #[inline(always)]
    pub(super) fn close(
        &mut self,
        recorder: &mut B::Recorder<'_>,
        (record, segment): (u32, u32),
        depth: usize,
        sample_ends: bool,
    ) -> Result<(), Box<Error>> {
        if segment == NONE {
            return Ok(());
        }
        if !self.can_close() {
            self.postpone_end(record, segment, depth);
            return Ok(());
        }
        let ended = self.end_segment(recorder, segment, sample_ends);
        ended.inspect_err(|error| self.mark_unmeasured(record, depth, missing_from_error(error)))
    }

    #[cold]
    fn postpone_end(&mut self, record: u32, segment: u32, depth: usize) {
        self.postponed_ends.push(segment);
        self.mark_unmeasured(
            record,
            depth,
            unmeasurable("the sample ends where no query can be closed"),
        );
    }

    #[inline]
    fn can_close(&self) -> bool {
        matches!(self.mode, Mode::Query)
            || ((self.placement == Placement::WholeList || self.stopped.is_some())
                && self.scope.is_outside())
    }

    #[inline(always)]
    fn end_segment(
        &mut self,
        recorder: &mut B::Recorder<'_>,
        segment: u32,
        sample_ends: bool,
    ) -> Result<(), Box<Error>> {
        let segment = &mut self.recording.log.segments[segment as usize];
        let backend = self.run_entry.run.backend();
        let (views, in_render_pass) = (self.views, !self.scope.is_outside());
        let end = End { begin: segment.begin, views, in_render_pass, sample_ends };
        let mark = backend.end(&mut self.recording.queries, recorder, end).map_err(boxed);
        self.last_mark = mark.as_ref().ok().copied();
        segment.end = mark?;
        Ok(())
    }

    #[inline(never)]
    fn pause(&mut self, recorder: &mut B::Recorder<'_>, depth: usize) {
        let open = &mut self.stack[depth];
        let closing = (open.record, std::mem::replace(&mut open.segment, NONE));
        if let Err(error) = self.close(recorder, closing, depth, false) {
            self.defer(*error);
        }
    }

    /// Pauses the innermost sample.
    #[inline]
    pub(super) fn pause_top(&mut self, recorder: &mut B::Recorder<'_>) {
        if let Some(depth) = self.stack.len().checked_sub(1) {
            self.pause(recorder, depth);
        }
    }

    /// Pauses every open sample, innermost first.
    pub(super) fn close_all(&mut self, recorder: &mut B::Recorder<'_>) {
        (0..self.stack.len()).rev().for_each(|depth| self.pause(recorder, depth));
        self.end_postponed(recorder);
    }

    pub(super) fn end_postponed(&mut self, recorder: &mut B::Recorder<'_>) {
        if self.can_close() {
            for segment in std::mem::take(&mut self.postponed_ends) {
                if let Err(error) = self.end_segment(recorder, segment, true) {
                    self.defer(*error);
                }
            }
        }
    }

    /// Resumes the open samples that should have a segment here and have none.
    #[inline(never)]
    pub(super) fn reopen(&mut self, recorder: &mut B::Recorder<'_>) {
        let first = if self.one_at_a_time() { self.stack.len().saturating_sub(1) } else { 0 };
        for depth in first..self.stack.len() {
            let mut open = self.stack[depth];
            if open.segment != NONE {
                continue;
            }
            let kind = self.recording.log.records[open.record as usize].kind;
            if let Err(error) = self.open(recorder, &mut open, depth, (kind, ""), false) {
                self.mark_unmeasured(open.record, depth, missing_from_error(&error));
                self.defer(*error);
            }
            self.stack[depth] = open;
        }
    }

    /// Changes how the backend measures from here on, with no counting query open meanwhile.
    #[doc(hidden)]
    pub fn reconfigure_on(
        &mut self,
        recorder: &mut B::Recorder<'_>,
        change: impl FnOnce(&mut B::List),
    ) -> Result<(), Error> {
        if self.innermost_only {
            self.pause_top(recorder);
        } else if self.placement == Placement::OneAtATime && self.has_open_segment() {
            return Err(Error::QuerySpansEdge { list: self.name().clone() });
        }
        change(&mut self.recording.queries);
        if self.innermost_only {
            self.reopen(recorder);
        }
        Ok(())
    }
}

/// Out of line, so that the hot path holds no code to allocate.
#[cold]
#[inline(never)]
pub(super) fn boxed(error: Error) -> Box<Error> {
    Box::new(error)
}
