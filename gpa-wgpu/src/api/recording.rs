//! An encoder's list of samples, kept in step with its scopes and passes.

use gpa_core::{CommandList, Edge, Error, Execution, ListOptions, RenderPass, SampleKind};
use smallvec::SmallVec;

use super::{
    EndedList, Pass, ScopeDesc, Wgpu,
    list_queries::{ListDesc, PassRestrictions},
    recorder::{Commands, Nowhere, PassBoundary},
    wgpu,
};

/// What records on a list.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Owner {
    Encoder,
    ScopeList,
    /// A scope list that will be appended to another.
    Child,
}

/// How the program records the work of an open scope.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Work {
    /// Through a guard or an encoder, which see each use.
    Seen,
    /// Only in its children.
    Group,
    /// In passes and command buffers that gpa does not see.
    Elsewhere,
    /// On the pass in which the scope began.
    InPass,
    /// On the pass that began with the scope.
    WholePass,
}

struct OpenScope {
    has_sample: bool,
    has_debug_group: bool,
    work: Work,
}

pub(crate) struct Recording {
    pub(crate) list: CommandList<Wgpu>,
    /// The scopes that began here and are open.
    open: SmallVec<[OpenScope; 16]>,
    debug_groups: bool,
    owner: Owner,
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
    pub(crate) fn new(pass: &Pass, name: &str, owner: Owner) -> Result<Self, Error> {
        let desc = ListDesc { is_borrowed: owner != Owner::Encoder };
        let options =
            if owner == Owner::Child { ListOptions::secondary() } else { ListOptions::primary() };
        let list = pass.begin_list_on(&mut Nowhere, desc, options.name(name))?;
        let debug_groups = list.backend().options.debug_groups;
        let mut recording = Self { list, open: SmallVec::new(), debug_groups, owner, error: None };
        recording.expect_borrowed_pass();
        Ok(recording)
    }

    fn expect_borrowed_pass(&mut self) {
        if self.owner != Owner::Encoder {
            self.list.queries().expect_pass(PassRestrictions::of_borrowed_pass());
        }
    }

    /// Begins a scope whose work is seen.
    #[inline]
    pub(crate) fn begin(&mut self, commands: &mut dyn Commands, scope: ScopeDesc<'_>) -> Opened {
        self.begin_with(commands, scope, Work::Seen)
    }

    #[inline]
    pub(crate) fn begin_with(
        &mut self,
        commands: &mut dyn Commands,
        scope: ScopeDesc<'_>,
        work: Work,
    ) -> Opened {
        // A debug group must end on the encoder or pass on which it began.
        let has_debug_group = self.debug_groups && !matches!(work, Work::Group | Work::Elsewhere);
        if has_debug_group {
            commands.push_group(scope.label);
        }
        let (mut id, mut has_sample) = (0, false);
        if !commands.location().is_in_pass() && self.is_in_pass() {
            self.refuse("a scope in a pass can have no child outside that pass");
        } else if !self.list.is_off() {
            let begun = self.list.begin_sample_on(commands, scope.sample());
            has_sample = self.note(begun);
            id = self.list.open_sample().filter(|_| has_sample).unwrap_or_default();
        }
        self.open.push(OpenScope { has_sample, has_debug_group, work });
        Opened { id, depth: self.open.len() - 1 }
    }

    /// Ends the scope at `depth`, and any inside it whose guards were forgotten.
    #[inline]
    pub(crate) fn end(&mut self, commands: &mut dyn Commands, depth: usize) {
        while self.open.len() > depth
            && let Some(scope) = self.open.pop()
        {
            if scope.has_sample {
                let ended = self.list.end_sample_on(commands);
                self.note(ended);
            }
            if scope.has_debug_group {
                commands.pop_group();
            }
        }
    }

    /// The depth of the innermost scope, and how its work is recorded.
    #[inline]
    pub(crate) fn innermost(&self) -> Option<(usize, Work)> {
        Some((self.open.len().checked_sub(1)?, self.open.last()?.work))
    }

    /// Whether a scope that began in a pass is open. Its query must end in that pass.
    pub(crate) fn is_in_pass(&self) -> bool {
        self.open.iter().any(|scope| matches!(scope.work, Work::InPass | Work::WholePass))
    }

    /// The scope of the pass that has just begun has no guard.
    pub(crate) fn lend_pass(&mut self, pass: &mut dyn Commands) {
        self.open.last_mut().into_iter().for_each(|scope| scope.work = Work::WholePass);
        self.resume(pass);
    }

    /// The program is about to go on, and may record the innermost scope's work unseen.
    #[inline]
    pub(crate) fn resume(&mut self, commands: &mut dyn Commands) {
        match self.innermost() {
            Some((_, Work::InPass | Work::WholePass)) => self.list.queries().expect_work(commands),
            Some((_, Work::Elsewhere)) => self.list.queries().expect_unseen_work(),
            _ => {}
        }
    }

    /// Makes a child's scopes children of the innermost one here.
    pub(crate) fn append(&mut self, commands: &mut dyn Commands, child: Self) {
        let (child, error) = child.finish(&mut Nowhere);
        self.error = self.error.take().or(error);
        let begun = self.list.begin_boundary_on(commands, Edge::Execute(&[Execution::new(&child)]));
        let appended = begun.and_then(|()| self.list.finish_boundary_on(commands));
        self.note(appended);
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
        self.expect_borrowed_pass();
        self.resume(&mut PassBoundary);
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

    pub(crate) fn open_debug_groups(&self) -> usize {
        self.open.iter().filter(|scope| scope.has_debug_group).count()
    }

    pub(crate) fn finish(mut self, commands: &mut dyn Commands) -> (EndedList, Option<Error>) {
        while let Some((depth, Work::Group)) = self.innermost() {
            self.end(commands, depth);
            self.resume(commands);
        }
        let (ended, error) = self.list.finish_on(commands);
        (ended, self.error.or(error))
    }

    #[cold]
    pub(crate) fn refuse(&mut self, mistake: &str) {
        self.note(Err(Error::Unsupported(format!("{mistake}, on {}", self.list.name()))));
    }

    /// Keeps a failure for [`finish`](Self::finish), and says whether there was none.
    #[inline]
    pub(crate) fn note(&mut self, result: Result<(), Error>) -> bool {
        result.map_err(|error| _ = self.error.get_or_insert(error)).is_ok()
    }
}
