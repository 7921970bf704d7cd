//! The places in a list that a query may not cross.

use std::fmt;

use super::{
    CommandList, Execution,
    state::{Mode, Place},
};
use crate::{
    Contents, Error, RenderPass, Subpass,
    backend::{Backend, Direct, Placement, unmeasurable},
    list_options::UNKNOWN_AREA,
    recording::log::{Area, NONE},
};

/// A command that a list must be told of. See [`CommandList::begin_edge`].
#[non_exhaustive]
pub enum Edge<'a, B: Backend> {
    /// A render pass begins or resumes.
    BeginRenderPass(RenderPass),
    /// The next subpass begins.
    NextSubpass(Subpass),
    /// The render pass ends or is suspended.
    EndRenderPass,
    /// These secondary lists are executed, in this order.
    Execute(&'a [Execution<'a, B>]),
}

impl<B: Direct> CommandList<B> {
    /// Begins a render pass with the commands that `record` makes. If the edge is refused,
    /// `record` is not called.
    pub fn begin_render_pass<T>(
        &mut self,
        render_pass: RenderPass,
        record: impl FnOnce() -> T,
    ) -> Result<T, Error> {
        self.cross(Edge::BeginRenderPass(render_pass), record)
    }

    /// Moves to the next subpass with the command that `record` makes.
    pub fn next_subpass<T>(
        &mut self,
        subpass: Subpass,
        record: impl FnOnce() -> T,
    ) -> Result<T, Error> {
        self.cross(Edge::NextSubpass(subpass), record)
    }

    /// Ends the render pass with the command that `record` makes.
    pub fn end_render_pass<T>(&mut self, record: impl FnOnce() -> T) -> Result<T, Error> {
        self.cross(Edge::EndRenderPass, record)
    }

    /// Executes secondary lists with the command that `record` makes. Their samples become
    /// children of the innermost open sample.
    pub fn execute<T>(
        &mut self,
        executions: &[Execution<'_, B>],
        record: impl FnOnce() -> T,
    ) -> Result<T, Error> {
        self.cross(Edge::Execute(executions), record)
    }

    /// For engines where a closure does not fit: call this, record the edge's command and nothing
    /// else, then call [`finish_edge`](Self::finish_edge).
    pub fn begin_edge(&mut self, edge: Edge<'_, B>) -> Result<(), Error> {
        self.begin_edge_on(&mut (), edge)
    }

    /// Follows [`begin_edge`](Self::begin_edge) and the edge's command.
    pub fn finish_edge(&mut self) -> Result<(), Error> {
        self.finish_edge_on(&mut ())
    }

    fn cross<T>(&mut self, edge: Edge<'_, B>, record: impl FnOnce() -> T) -> Result<T, Error> {
        self.begin_edge(edge)?;
        let recorded = record();
        self.finish_edge().map(|()| recorded)
    }
}

impl<B: Backend> CommandList<B> {
    /// As [`begin_edge`](Self::begin_edge), with a recorder.
    #[doc(hidden)]
    pub fn begin_edge_on(
        &mut self,
        recorder: &mut B::Recorder<'_>,
        edge: Edge<'_, B>,
    ) -> Result<(), Error> {
        if self.off {
            return Ok(());
        }
        self.check_no_edge().map_err(|error| *error)?;
        let next = match edge {
            Edge::BeginRenderPass(render_pass) => self.enter(recorder, render_pass)?,
            Edge::NextSubpass(subpass) => self.advance(recorder, subpass)?,
            Edge::EndRenderPass => self.leave(recorder)?,
            Edge::Execute(executions) => {
                self.call(recorder, executions)?;
                self.place
            }
        };
        self.next_place = Some(next);
        Ok(())
    }

    /// As [`finish_edge`](Self::finish_edge), with a recorder.
    #[doc(hidden)]
    pub fn finish_edge_on(&mut self, recorder: &mut B::Recorder<'_>) -> Result<(), Error> {
        if self.off {
            return Ok(());
        }
        let next = self.next_place.take();
        let place = next.ok_or_else(|| Error::NoEdge { list: self.name().clone() })?;
        let spanned = self.one_at_a_time() && self.has_open_segment();
        self.arrive(place, spanned);
        self.last_mark = None;
        self.close_orphans(recorder);
        if self.place.is_outside() {
            self.first_call = self.recording.calls.len();
            let backend = self.membership.run.backend();
            if let Err(error) = backend.left_render_pass(&mut self.recording.queries, recorder) {
                self.defer(error);
            }
        }
        self.reopen(recorder);
        Ok(())
    }

    /// For a layer: whether the pass counts render passes only from outside.
    #[doc(hidden)]
    pub fn counts_whole_render_passes(&self) -> bool {
        self.placement == Placement::OutsideRenderPasses
    }

    /// What happens to samples at `place`; `spanned` says that a query from outside is open.
    pub(super) fn mode_at(&self, place: Place, spanned: bool) -> Mode {
        let blind = |reason| Mode::Blind(unmeasurable(reason));
        if self.recording.setup.measured.is_empty() {
            return Mode::Silent;
        }
        if self.placement == Placement::WholeList {
            return blind("the counter measures only a sample that holds a whole command list");
        }
        match place.subpass() {
            None if place.is_outside() => Mode::Query,
            None => Mode::Silent,
            Some(_) if self.placement == Placement::OutsideRenderPasses => {
                blind("the counter measures only whole render passes with inline contents")
            }
            Some(_) if spanned => blind("its render pass is counted as a whole"),
            Some(subpass) if subpass.contents == Contents::Inline => Mode::Query,
            Some(_) => Mode::Silent,
        }
    }

    /// Whether a query that is not a timestamp may be open around such contents.
    pub(super) fn may_span(&self, contents: Contents) -> bool {
        match contents {
            Contents::Inline => true,
            Contents::Secondaries => false,
            Contents::InheritingSecondaries => self.recording.setup.rules.inheritable,
        }
    }

    fn enter(
        &mut self,
        recorder: &mut B::Recorder<'_>,
        render_pass: RenderPass,
    ) -> Result<Place, Error> {
        let list = || self.name().clone();
        let RenderPass { suspending, resuming, subpass, .. } = render_pass;
        match self.place {
            Place::Inside(_) | Place::Inherited(_) => {
                return Err(Error::InRenderPass { list: list() });
            }
            Place::Suspended if !resuming => return Err(Error::Suspended { list: list() }),
            // A list that has recorded no query may resume unannounced.
            Place::Outside if resuming && !self.recording.tape.segments.is_empty() => {
                return Err(Error::NotSuspended { list: list() });
            }
            Place::Outside | Place::Suspended => {}
        }
        let spannable = !suspending && !resuming && !render_pass.later_secondaries;
        let spannable = spannable && self.may_span(subpass.contents);
        let stays_open = match self.placement {
            // With secondary contents, this is the last chance to write a timestamp.
            Placement::Overlapping => !suspending || subpass.contents == Contents::Inline,
            Placement::OneAtATime => spannable && render_pass.whole,
            Placement::OutsideRenderPasses => spannable,
            Placement::WholeList if !spannable && self.has_open_segment() => {
                return Err(Error::QuerySpansEdge { list: list() });
            }
            Placement::WholeList => true,
        };
        if !stays_open {
            self.close_all(recorder);
        }
        let first = self.recording.tape.records.len() as u32;
        let enclosing = self.top_record();
        let samples = render_pass.area();
        let area = Area { samples, enclosing, inside: first..NONE, resumed: resuming };
        self.recording.tape.areas.push(area);
        Ok(Place::Inside(render_pass))
    }

    fn advance(&mut self, recorder: &mut B::Recorder<'_>, next: Subpass) -> Result<Place, Error> {
        let mut render_pass = self.current_render_pass()?;
        if self.takes_turns {
            self.close_all(recorder);
        } else if self.placement != Placement::Overlapping
            && self.has_open_segment()
            && !self.may_span(next.contents)
        {
            return Err(Error::QuerySpansEdge { list: self.name().clone() });
        }
        let area = self.recording.tape.areas.last_mut();
        if let Some(area) = area.filter(|_| next.views() != render_pass.subpass.views()) {
            area.samples = UNKNOWN_AREA;
        }
        render_pass.subpass = next;
        Ok(Place::Inside(render_pass))
    }

    fn leave(&mut self, recorder: &mut B::Recorder<'_>) -> Result<Place, Error> {
        let render_pass = self.current_render_pass()?;
        if self.takes_turns || render_pass.suspending {
            self.close_all(recorder);
        }
        let tape = &mut self.recording.tape;
        if let Some(area) = tape.areas.last_mut() {
            area.inside.end = tape.records.len() as u32;
        }
        Ok(if render_pass.suspending { Place::Suspended } else { Place::Outside })
    }

    fn current_render_pass(&self) -> Result<RenderPass, Error> {
        match self.place {
            Place::Inside(render_pass) => Ok(render_pass),
            _ => Err(Error::NotInRenderPass { list: self.name().clone() }),
        }
    }
}

impl<B: Backend> fmt::Debug for Edge<'_, B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::BeginRenderPass(render_pass) => write!(f, "BeginRenderPass({render_pass:?})"),
            Self::NextSubpass(subpass) => write!(f, "NextSubpass({subpass:?})"),
            Self::EndRenderPass => f.write_str("EndRenderPass"),
            Self::Execute(executions) => write!(f, "Execute({executions:?})"),
        }
    }
}
