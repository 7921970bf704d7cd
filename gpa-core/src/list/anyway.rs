//! Following the engine's commands where the list has refused them, or measures nothing.

use super::{CommandList, Edge, state::RenderPassScope};
use crate::{
    Error, RenderPass,
    backend::{Backend, Direct, unmeasurable},
};

impl<B: Direct> CommandList<B> {
    /// Records the command that `edge` describes with `record`, which is called whatever fails.
    ///
    /// If the list refuses the edge, it opens no more queries: its open and later samples are
    /// missing, and [`end_anyway`](Self::end_anyway) reports why.
    pub fn edge_anyway<T>(&mut self, edge: Edge<'_, B>, record: impl FnOnce() -> T) -> T {
        let begun = self.begin_edge_anyway(edge);
        let recorded = record();
        if let Err(error) = begun.and(self.finish_edge()) {
            self.defer(error);
        }
        recorded
    }

    /// As [`begin_edge`](Self::begin_edge), but the edge has begun even after an error.
    #[doc(hidden)]
    pub fn begin_edge_anyway(&mut self, edge: Edge<'_, B>) -> Result<(), Error> {
        if self.off {
            return self.begin_edge(edge);
        }
        let tried = self.try_edge(&mut (), &edge);
        if tried.is_err() {
            // A query that began outside a render pass that the list was not told of closes after it.
            self.give_up(!self.scope.is_outside());
            self.follow(&mut (), &edge);
        }
        tried
    }

    /// Opens no more queries, for a caller that goes on after an error.
    #[doc(hidden)]
    pub fn stop_measuring(&mut self) {
        self.give_up(true);
    }

    fn give_up(&mut self, close_now: bool) {
        if close_now && self.next_scope.is_none() {
            self.close_all(&mut ());
        }
        let missing = unmeasurable("its list stopped measuring after a call was refused");
        for depth in 0..self.stack.len() {
            self.mark_unmeasured(self.stack[depth].record, depth, missing.clone());
        }
        self.stopped = Some(missing);
        self.set_scope(self.scope, false);
    }
}

impl<B: Backend> CommandList<B> {
    /// Begins an edge without a check, taking the command's word for where the list is. Secondaries
    /// may hold queries even so, and those can be reset only outside render passes.
    pub(super) fn follow(&mut self, recorder: &mut B::Recorder<'_>, edge: &Edge<'_, B>) {
        use RenderPassScope::{Inside, Suspended};
        let scope = self.next_scope.take().unwrap_or(self.scope);
        let mut current = match scope {
            Inside(render_pass) => render_pass,
            _ => RenderPass::new(0, 0).unknown_samples(),
        };
        let (before, after) = match *edge {
            Edge::BeginRenderPass(next) => {
                self.push_area(next);
                (RenderPassScope::between(next.resuming), Inside(next))
            }
            Edge::NextSubpass(next) => {
                let before = Inside(current);
                current.subpass = next;
                (before, Inside(current))
            }
            Edge::EndRenderPass => (Inside(current), RenderPassScope::between(current.suspending)),
            Edge::Execute(executions) => {
                self.record_refused(executions);
                (scope, scope)
            }
        };
        self.set_scope(before, false);
        self.close_all(recorder);
        let suspends = matches!(after, Suspended | Inside(RenderPass { suspending: true, .. }));
        if suspends && before != Suspended {
            self.announce_suspension();
        }
        self.next_scope = Some(after);
    }
}
