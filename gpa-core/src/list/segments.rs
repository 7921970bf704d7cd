//! Opening and closing queries so that every open sample is measured, or known not to be.

use super::{
    CommandList,
    state::{Mode, Open, Place},
};
use crate::{
    Error, Missing, SampleKind,
    backend::{Backend, Begin, Begun, End, Placement, Segment, lost_to, unmeasurable},
    recording::log::{Hole, NONE},
    sample::Own,
};

impl<B: Backend> CommandList<B> {
    /// Whether at most one segment is open, that of the innermost sample.
    #[inline]
    pub(super) fn one_at_a_time(&self) -> bool {
        matches!(self.placement, Placement::OneAtATime | Placement::OutsideRenderPasses)
    }

    #[inline]
    pub(super) fn measures(&self, own: Own) -> bool {
        match own {
            Own::Everything => true,
            Own::Span => !self.one_at_a_time(),
            Own::Nothing => false,
        }
    }

    /// Sets what happens to samples from here on; `spanned` is as for [`Self::mode_at`].
    pub(super) fn arrive(&mut self, place: Place, spanned: bool) {
        (self.place, self.views) = (place, place.views());
        self.mode = self.mode_at(place, spanned);
        self.takes_turns = self.one_at_a_time() && matches!(self.mode, Mode::Query);
    }

    /// The innermost record among the first `depth` open samples that has a segment open.
    #[inline(always)]
    pub(super) fn cover(&self, depth: usize) -> u32 {
        let covering = self.stack[..depth].iter().rev().find(|open| open.segment != NONE);
        covering.map_or(NONE, |open| open.record)
    }

    pub(super) fn has_open_segment(&self) -> bool {
        !self.orphans.is_empty() || self.cover(self.stack.len()) != NONE
    }

    /// Marks the record at `depth` as missing, with every ancestor that relies on it.
    #[cold]
    pub(super) fn leave_hole(&mut self, record: u32, depth: usize, missing: Missing) {
        let hole = Hole { record, cover: self.cover(depth), missing };
        self.recording.tape.holes.push(hole);
    }

    /// Starts to measure the sample at `depth`, as far as this place allows. `open` is a copy, so
    /// that it stays in registers.
    #[inline(always)]
    pub(super) fn open(
        &mut self,
        recorder: &mut B::Recorder<'_>,
        open: &mut Open,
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
        let (views, in_render_pass) = (self.views, !self.place.is_outside());
        let begin = Begin { key: open.key, kind, label, views, in_render_pass, touches };
        let backend = self.membership.run.backend();
        match backend.begin(&mut self.recording.queries, recorder, &begin).map_err(boxed)? {
            Begun::At(begin) => {
                let cover = if self.takes_turns { NONE } else { self.cover(depth) };
                let segments = &mut self.recording.tape.segments;
                open.segment = segments.len() as u32;
                open.key.ordinal = open.key.ordinal.wrapping_add(1);
                segments.push(Segment { begin, end: Segment::OPEN, record: open.record, cover });
                self.last_mark = Some(begin);
            }
            Begun::Declined(missing) => {
                self.last_mark = None;
                self.leave_hole(open.record, depth, missing);
            }
        }
        Ok(())
    }

    /// Whether a record gets a segment outside [`Mode::Query`]. If not, its work is a hole.
    #[inline(never)]
    fn may_query_anyway(&mut self, record: u32, depth: usize, whole_list: bool) -> bool {
        let Mode::Blind(missing) = &self.mode else { return false };
        let allowed = whole_list && self.placement == Placement::WholeList;
        if !allowed {
            self.leave_hole(record, depth, missing.clone());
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
            self.orphan(record, segment, depth);
            return Ok(());
        }
        let ended = self.end_segment(recorder, segment, sample_ends);
        ended.inspect_err(|error| self.leave_hole(record, depth, lost_to(error)))
    }

    #[cold]
    fn orphan(&mut self, record: u32, segment: u32, depth: usize) {
        self.orphans.push(segment);
        self.leave_hole(record, depth, unmeasurable("the sample ends where no query may stand"));
    }

    #[inline]
    fn can_close(&self) -> bool {
        matches!(self.mode, Mode::Query)
            || (self.placement == Placement::WholeList && self.place.is_outside())
    }

    #[inline(always)]
    fn end_segment(
        &mut self,
        recorder: &mut B::Recorder<'_>,
        segment: u32,
        sample_ends: bool,
    ) -> Result<(), Box<Error>> {
        let segment = &mut self.recording.tape.segments[segment as usize];
        let backend = self.membership.run.backend();
        let end = End { begin: segment.begin, views: self.views, sample_ends };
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
        self.close_orphans(recorder);
    }

    pub(super) fn close_orphans(&mut self, recorder: &mut B::Recorder<'_>) {
        if self.can_close() {
            for segment in std::mem::take(&mut self.orphans) {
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
            let kind = self.recording.tape.records[open.record as usize].kind;
            if let Err(error) = self.open(recorder, &mut open, depth, (kind, ""), false) {
                self.leave_hole(open.record, depth, lost_to(&error));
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
        if self.takes_turns {
            self.pause_top(recorder);
        } else if self.placement == Placement::OneAtATime && self.has_open_segment() {
            return Err(Error::QuerySpansEdge { list: self.name().clone() });
        }
        change(&mut self.recording.queries);
        if self.takes_turns {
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
