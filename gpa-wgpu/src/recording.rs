//! An encoder's list of samples, kept in step with its scopes and passes.

use gpa_core::{CommandList, Edge, Error, ListOptions, RenderPass, SampleKind};
use smallvec::SmallVec;

use crate::{
    EndedList, Pass, ScopeDesc, Wgpu, ids,
    list::{ListDesc, PassRestrictions},
    recorder::{Commands, PassBoundary},
};

pub(crate) struct Recording {
    pub(crate) list: CommandList<Wgpu>,
    /// For each scope that began here and is open, whether it has a sample.
    open: SmallVec<[bool; 16]>,
    debug_groups: bool,
    /// The first failure that no call could return.
    error: Option<Error>,
}

/// A scope that has begun.
#[derive(Clone, Copy)]
pub(crate) struct Opened {
    pub(crate) id: u32,
    /// How many scopes enclose it.
    pub(crate) depth: usize,
}

impl Recording {
    pub(crate) fn new(pass: &Pass, name: &str) -> Result<Self, Error> {
        let (desc, options) = (ListDesc { name: ids::hash(name) }, ListOptions::primary());
        let list = pass.begin_list_on(&mut PassBoundary, desc, options.name(name))?;
        let debug_groups = list.backend().options.debug_groups;
        Ok(Self { list, open: SmallVec::new(), debug_groups, error: None })
    }

    #[inline]
    pub(crate) fn begin(&mut self, commands: &mut dyn Commands, scope: ScopeDesc<'_>) -> Opened {
        if self.debug_groups {
            commands.push_group(scope.label);
        }
        let (mut id, mut sampled) = (0, false);
        if !self.list.is_off() {
            id = self.list.queries().ids.next(scope.label);
            let begun = self.list.begin_sample_on(commands, scope.sample(id));
            sampled = self.note(begun);
        }
        self.open.push(sampled);
        Opened { id, depth: self.open.len() - 1 }
    }

    /// Ends the scope at `depth`, and any inside it whose guards were forgotten.
    #[inline]
    pub(crate) fn end(&mut self, commands: &mut dyn Commands, depth: usize) {
        while self.open.len() > depth {
            if self.open.pop() == Some(true) {
                let ended = self.list.end_sample_on(commands);
                self.note(ended);
            }
            if self.debug_groups {
                commands.pop_group();
            }
        }
    }

    /// Ends the innermost scope, which may be one that continues from another encoder.
    pub(crate) fn end_innermost(&mut self, commands: &mut dyn Commands) -> Result<(), Error> {
        let Some(depth) = self.open.len().checked_sub(1) else {
            return self.list.end_sample_on(commands);
        };
        self.end(commands, depth);
        Ok(())
    }

    pub(crate) fn begin_render_pass(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        desc: &wgpu::RenderPassDescriptor<'_>,
    ) -> (wgpu::RenderPass<'static>, Opened) {
        let scope = ScopeDesc::new(SampleKind::RenderPass, desc.label.unwrap_or_default());
        let opened = self.before_pass(scope, PassRestrictions::of_render_pass(desc));
        let queries = self.list.queries();
        let (timestamps, occlusion) = (queries.boundary_timestamps(), queries.occlusion_set());
        let ours = timestamps.as_ref().map(|(query_set, first)| wgpu::RenderPassTimestampWrites {
            query_set,
            beginning_of_pass_write_index: Some(*first),
            end_of_pass_write_index: Some(first + 1),
        });
        let pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            timestamp_writes: ours.or(desc.timestamp_writes.clone()),
            occlusion_query_set: occlusion.as_ref().or(desc.occlusion_query_set),
            ..desc.clone()
        });
        (pass.forget_lifetime(), opened)
    }

    pub(crate) fn begin_compute_pass(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        desc: &wgpu::ComputePassDescriptor<'_>,
    ) -> (wgpu::ComputePass<'static>, Opened) {
        let scope = ScopeDesc::region(desc.label.unwrap_or_default());
        let opened = self.before_pass(scope, PassRestrictions::of_compute_pass(desc));
        let timestamps = self.list.queries().boundary_timestamps();
        let ours = timestamps.as_ref().map(|(query_set, first)| wgpu::ComputePassTimestampWrites {
            query_set,
            beginning_of_pass_write_index: Some(*first),
            end_of_pass_write_index: Some(first + 1),
        });
        let timestamp_writes = ours.or(desc.timestamp_writes.clone());
        let desc = wgpu::ComputePassDescriptor { timestamp_writes, label: desc.label };
        (encoder.begin_compute_pass(&desc).forget_lifetime(), opened)
    }

    fn before_pass(&mut self, scope: ScopeDesc<'_>, restrictions: PassRestrictions) -> Opened {
        self.list.queries().expect_pass(restrictions);
        let opened = self.begin(&mut PassBoundary, scope);
        // No counter of wgpu's depends on the render area, and a compute pass bounds queries too.
        self.pass_boundary(&mut PassBoundary, Edge::BeginRenderPass(RenderPass::new(0, 0)));
        opened
    }

    /// Ends the scope of a pass, right before wgpu ends the pass.
    pub(crate) fn end_pass(&mut self, pass: &mut dyn Commands, depth: usize) {
        self.end(pass, depth + 1);
        self.pass_boundary(pass, Edge::EndRenderPass);
        self.end(&mut PassBoundary, depth);
    }

    /// Closes the counting segment at a render or compute pass's boundary. The next records nothing
    /// until work comes, and timestamps may cross boundaries.
    fn pass_boundary(&mut self, commands: &mut dyn Commands, edge: Edge<'_, Wgpu>) {
        if self.list.queries().counts() {
            let begun = self.list.begin_boundary_on(commands, edge);
            let crossed = begun.and_then(|()| self.list.finish_boundary_on(commands));
            self.note(crossed);
        }
    }

    pub(crate) fn finish(self, mut encoder: wgpu::CommandEncoder) -> (EndedList, Option<Error>) {
        // Scopes may continue on another encoder, but debug groups may not.
        if self.debug_groups {
            self.open.iter().for_each(|_| encoder.pop_debug_group());
        }
        let (ended, error) = self.list.finish_on(&mut encoder);
        ended.queries().finished.lock().commands = Some(encoder.finish());
        (ended, self.error.or(error))
    }

    /// Keeps a failure for [`finish`](Self::finish), and says whether there was none.
    #[inline]
    fn note(&mut self, result: Result<(), Error>) -> bool {
        result.map_err(|error| _ = self.error.get_or_insert(error)).is_ok()
    }
}
