//! Render-pass boundaries and executions of secondary lists, which a query may not cross.

use std::fmt;

use super::{
    CommandList, Execution,
    state::{Mode, RenderPassScope},
};
use crate::{
    Contents, Error, RenderPass, Subpass,
    backend::{Backend, Direct, Placement, unmeasurable},
    list_options::UNKNOWN_AREA,
    recording::log::{NONE, RenderArea},
};

/// A render-pass boundary or an execution of secondary lists, which a list must be told of. See
/// [`CommandList::begin_edge`].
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
    /// Begins a render pass with the commands that `record` makes. If the list refuses that,
    /// `record` is not called; [`edge_anyway`](Self::edge_anyway) always calls it.
    pub fn begin_render_pass<T>(
        &mut self,
        render_pass: RenderPass,
        record: impl FnOnce() -> T,
    ) -> Result<T, Error> {
        self.around_boundary(Edge::BeginRenderPass(render_pass), record)
    }

    /// Moves to the next subpass with the command that `record` makes.
    pub fn next_subpass<T>(
        &mut self,
        subpass: Subpass,
        record: impl FnOnce() -> T,
    ) -> Result<T, Error> {
        self.around_boundary(Edge::NextSubpass(subpass), record)
    }

    /// Ends the render pass with the command that `record` makes.
    pub fn end_render_pass<T>(&mut self, record: impl FnOnce() -> T) -> Result<T, Error> {
        self.around_boundary(Edge::EndRenderPass, record)
    }

    /// Executes secondary lists with the command that `record` makes. Their samples become
    /// children of the innermost open sample.
    pub fn execute<T>(
        &mut self,
        executions: &[Execution<'_, B>],
        record: impl FnOnce() -> T,
    ) -> Result<T, Error> {
        self.around_boundary(Edge::Execute(executions), record)
    }

    /// For engines where a closure does not fit: call this, record the command that `edge`
    /// describes and nothing else, then call [`finish_edge`](Self::finish_edge).
    pub fn begin_edge(&mut self, edge: Edge<'_, B>) -> Result<(), Error> {
        self.begin_boundary_on(&mut (), edge)
    }

    /// Follows [`begin_edge`](Self::begin_edge) and the command that it announced.
    pub fn finish_edge(&mut self) -> Result<(), Error> {
        self.finish_boundary_on(&mut ())
    }

    fn around_boundary<T>(
        &mut self,
        edge: Edge<'_, B>,
        record: impl FnOnce() -> T,
    ) -> Result<T, Error> {
        self.begin_edge(edge)?;
        let recorded = record();
        self.finish_edge().map(|()| recorded)
    }
}

impl<B: Backend> CommandList<B> {
    /// As [`begin_edge`](Self::begin_edge), with a recorder.
    #[doc(hidden)]
    pub fn begin_boundary_on(
        &mut self,
        recorder: &mut B::Recorder<'_>,
        edge: Edge<'_, B>,
    ) -> Result<(), Error> {
        if self.off {
            self.follow(recorder, &edge);
            return Ok(());
        }
        self.try_edge(recorder, &edge)
    }

    /// After an error nothing has changed.
    pub(super) fn try_edge(
        &mut self,
        recorder: &mut B::Recorder<'_>,
        edge: &Edge<'_, B>,
    ) -> Result<(), Error> {
        self.check_no_open_boundary().map_err(|error| *error)?;
        let next = match *edge {
            Edge::BeginRenderPass(render_pass) => self.enter_render_pass(recorder, render_pass)?,
            Edge::NextSubpass(subpass) => self.advance_subpass(recorder, subpass)?,
            Edge::EndRenderPass => self.leave_render_pass(recorder)?,
            Edge::Execute(executions) => {
                self.record_executions(recorder, executions)?;
                self.scope
            }
        };
        self.next_scope = Some(next);
        Ok(())
    }

    /// As [`finish_edge`](Self::finish_edge), with a recorder.
    #[doc(hidden)]
    pub fn finish_boundary_on(&mut self, recorder: &mut B::Recorder<'_>) -> Result<(), Error> {
        let Some(scope) = self.next_scope.take() else {
            return if self.off {
                Ok(())
            } else {
                Err(Error::NoEdge { list: self.name().clone() })
            };
        };
        let spanned = self.one_at_a_time() && self.has_open_segment();
        self.set_scope(scope, spanned);
        self.last_mark = None;
        self.end_postponed(recorder);
        if self.scope.is_outside() {
            self.first_call = self.recording.calls.len();
            let backend = self.run_entry.run.backend();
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

    /// What happens to samples at `scope`; `spanned` says that a query from outside is open.
    pub(super) fn mode_at(&self, scope: RenderPassScope, spanned: bool) -> Mode {
        let no_query = |reason| Mode::Unmeasurable(unmeasurable(reason));
        if self.recording.opened_pass.measured.is_empty() {
            return Mode::Idle;
        }
        if let Some(missing) = &self.stopped {
            return Mode::Unmeasurable(missing.clone());
        }
        if self.placement == Placement::WholeList {
            return no_query("the counter measures only a sample that holds a whole command list");
        }
        match scope.subpass() {
            None if scope.is_outside() => Mode::Query,
            None => Mode::Idle,
            Some(_) if self.placement == Placement::OutsideRenderPasses => {
                no_query("the counter measures only whole render passes with inline contents")
            }
            Some(_) if spanned => no_query("its render pass is counted as a whole"),
            Some(subpass) if subpass.contents == Contents::Inline => Mode::Query,
            Some(_) => Mode::Idle,
        }
    }

    /// Whether a query that is not a timestamp may be open around such contents.
    pub(super) fn may_span(&self, contents: Contents) -> bool {
        match contents {
            Contents::Inline => true,
            Contents::Secondaries => false,
            Contents::InheritingSecondaries => self.recording.opened_pass.rules.inheritable,
        }
    }

    fn enter_render_pass(
        &mut self,
        recorder: &mut B::Recorder<'_>,
        render_pass: RenderPass,
    ) -> Result<RenderPassScope, Error> {
        let list = || self.name().clone();
        let RenderPass { suspending, resuming, subpass, .. } = render_pass;
        match self.scope {
            RenderPassScope::Inside(_) | RenderPassScope::Inherited(_) => {
                return Err(Error::InRenderPass { list: list() });
            }
            RenderPassScope::Suspended if !resuming => {
                return Err(Error::Suspended { list: list() });
            }
            // A list that has recorded no query may resume unannounced.
            RenderPassScope::Outside if resuming && !self.recording.log.segments.is_empty() => {
                return Err(Error::NotSuspended { list: list() });
            }
            RenderPassScope::Outside | RenderPassScope::Suspended => {}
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
        if suspending {
            self.announce_suspension();
        }
        self.push_area(render_pass);
        Ok(RenderPassScope::Inside(render_pass))
    }

    pub(super) fn push_area(&mut self, render_pass: RenderPass) {
        let (first, enclosing) = (self.recording.log.records.len() as u32, self.top_record());
        let (samples, resumed) = (render_pass.area(), render_pass.resuming);
        self.recording.log.areas.push(RenderArea {
            samples,
            enclosing,
            inside: first..NONE,
            resumed,
        });
    }

    fn advance_subpass(
        &mut self,
        recorder: &mut B::Recorder<'_>,
        next: Subpass,
    ) -> Result<RenderPassScope, Error> {
        let mut render_pass = self.current_render_pass()?;
        if self.innermost_only {
            self.close_all(recorder);
        } else if self.placement != Placement::Overlapping
            && self.has_open_segment()
            && !self.may_span(next.contents)
        {
            return Err(Error::QuerySpansEdge { list: self.name().clone() });
        }
        let area = self.recording.log.areas.last_mut();
        if let Some(area) = area.filter(|_| next.views() != render_pass.subpass.views()) {
            area.samples = UNKNOWN_AREA;
        }
        render_pass.subpass = next;
        Ok(RenderPassScope::Inside(render_pass))
    }

    fn leave_render_pass(
        &mut self,
        recorder: &mut B::Recorder<'_>,
    ) -> Result<RenderPassScope, Error> {
        let render_pass = self.current_render_pass()?;
        if self.innermost_only || render_pass.suspending {
            self.close_all(recorder);
        }
        if render_pass.suspending {
            self.announce_suspension();
        }
        let log = &mut self.recording.log;
        if let Some(area) = log.areas.last_mut() {
            area.inside.end = log.records.len() as u32;
        }
        Ok(RenderPassScope::between(render_pass.suspending))
    }

    pub(super) fn announce_suspension(&mut self) {
        let backend = self.run_entry.run.backend();
        if let Err(error) = backend.before_suspension(&mut self.recording.queries) {
            self.defer(error);
        }
    }

    fn current_render_pass(&self) -> Result<RenderPass, Error> {
        match self.scope {
            RenderPassScope::Inside(render_pass) => Ok(render_pass),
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
