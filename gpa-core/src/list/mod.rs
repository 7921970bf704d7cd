//! Recording samples on one list.

mod anyway;
mod boundaries;
mod guards;
mod samples;
mod secondaries;
mod segments;
mod state;

use std::{fmt, sync::Arc};

pub use boundaries::Edge;
pub use guards::{RenderPassGuard, Sample};
pub use secondaries::Execution;
use state::{Mode, OpenSample, RenderPassScope};

use crate::{
    EndedList, Error, ListName, ListOptions, Missing, MissingKind,
    backend::{Backend, Direct, Placement},
    pass_run::{IdBlock, PassRun, PublishedSamples},
    recording::{
        IdCursor, Recording,
        log::{NONE, Role},
    },
};

/// The samples of one command buffer in one pass. Each thread records on a list of its own.
///
/// Samples begin and end through guards ([`draw`](Self::draw), [`sample`](Self::sample)) or plain
/// calls ([`begin_sample`](Self::begin_sample)), and nest. The list must also be told of each
/// render-pass boundary and each execution of secondary lists, because no query may cross them.
///
/// Dropping a list records nothing and forgets its samples. Its commands must not run then.
#[must_use = "end or discard the list"]
pub struct CommandList<B: Backend> {
    /// Set while the frame profiler is off: sample calls return at once, and no call fails.
    off: bool,
    /// Whether ids are checked and samples can be continued. A layer's lists have no use for either.
    tracked: bool,
    placement: Placement,
    scope: RenderPassScope,
    /// These three follow from the scope, and are kept because every sample reads them.
    mode: Mode,
    views: u32,
    /// Whether only the innermost sample has a query open here, and its parent pauses meanwhile.
    innermost_only: bool,
    /// Where the list will be after the command that `begin_edge` has announced.
    next_scope: Option<RenderPassScope>,
    /// The open samples, outermost first.
    stack: Vec<OpenSample>,
    /// How many entries at the bottom of the stack are hidden records, and not the caller's
    /// samples.
    hidden_depth: usize,
    /// Segments whose sample ended where no query could be closed. They close as soon as one can.
    postponed_ends: Vec<u32>,
    /// The backend's latest mark, which a sample that follows it directly may share.
    last_mark: Option<u32>,
    /// The first of the recording's calls to secondaries that lies in the current render pass.
    first_call: usize,
    /// The first failure that no call could return.
    deferred: Option<Error>,
    /// Why it opens no more queries, once it has gone on after a refusal.
    stopped: Option<Missing>,
    ids: IdCursor,
    id_block: IdBlock,
    /// The stack's ids, for other threads that continue a sample.
    published: PublishedSamples,
    recording: Recording<B>,
    run_entry: RunEntry<B>,
}

/// A list's entry in its pass, which is marked as dropped unless the list ends or is discarded.
struct RunEntry<B: Backend> {
    run: Arc<PassRun<B>>,
    number: u32,
}

impl<B: Backend> Drop for RunEntry<B> {
    fn drop(&mut self) {
        self.run.list_dropped(self.number);
    }
}

impl<B: Backend> CommandList<B> {
    pub(crate) fn new(
        run: &Arc<PassRun<B>>,
        recorder: &mut B::Recorder<'_>,
        target: B::Target,
        options: ListOptions,
    ) -> Result<Self, Error> {
        let (recording, published) = run.add_list(target, options)?;
        let options = &recording.options;
        let scope = match options.inside {
            Some(subpass) => RenderPassScope::Inherited(subpass),
            None if options.resuming => RenderPassScope::Suspended,
            None => RenderPassScope::Outside,
        };
        let mut list = Self {
            off: run.is_off(),
            tracked: run.is_tracked(),
            placement: recording.opened_pass.rules.placement,
            scope,
            mode: Mode::Idle,
            views: 1,
            innermost_only: false,
            next_scope: None,
            stack: Vec::new(),
            hidden_depth: usize::from(options.secondary && run.is_tracked()),
            postponed_ends: Vec::new(),
            last_mark: None,
            first_call: 0,
            deferred: None,
            stopped: None,
            ids: IdCursor::default(),
            id_block: IdBlock::default(),
            published,
            run_entry: RunEntry { run: run.clone(), number: recording.name.number },
            recording,
        };
        list.set_scope(scope, false);
        if list.hidden_depth != 0 {
            // Work between its samples belongs to whichever sample executes the list.
            let part = list.run_entry.run.root_part(&list.recording.name);
            list.push_part(0, Role::Hidden, part);
            list.reopen(recorder);
        }
        Ok(list)
    }

    /// How errors name it.
    pub fn name(&self) -> &ListName {
        &self.recording.name
    }

    /// The id of the innermost open sample.
    pub fn open_sample(&self) -> Option<u32> {
        let open = self.stack.get(self.hidden_depth..)?.last()?;
        Some(open.key.id)
    }

    /// Forgets the list and its samples, whose ids are free again. Its commands must not run.
    pub fn discard(self) {
        self.run_entry.run.list_discarded(self.run_entry.number);
    }

    /// As [`end`](Self::end), with a recorder. The list is usable even if there is an error.
    #[doc(hidden)]
    pub fn finish_on(mut self, recorder: &mut B::Recorder<'_>) -> (EndedList<B>, Option<Error>) {
        if !self.off && self.next_scope.is_some() {
            self.defer(Error::EdgeOpen { list: self.name().clone() });
        } else if !self.off && matches!(self.scope, RenderPassScope::Inside(_)) {
            self.defer(Error::InRenderPass { list: self.name().clone() });
        }
        let ListOptions { secondary, reusable, .. } = self.recording.options;
        if let (true, Some(id)) = (secondary || reusable, self.open_sample()) {
            let list = self.name().clone();
            self.defer(match secondary {
                true => Error::OpenInSecondary { id, list },
                false => Error::ContinuedOnReusable { id, list },
            });
            let missing = Missing::new(MissingKind::NotRecorded, "the sample was never ended");
            for depth in self.hidden_depth..self.stack.len() {
                self.mark_unmeasured(self.stack[depth].record, depth, missing.clone());
            }
        }
        self.close_all(recorder);
        let backend = self.run_entry.run.backend();
        if let Err(error) = backend.end_list(&mut self.recording.queries, recorder) {
            self.defer(error);
        }
        let Self { mut recording, run_entry, stack, hidden_depth, scope, deferred, .. } = self;
        recording.left_open = stack.iter().skip(hidden_depth).map(|open| open.record).collect();
        recording.ends_suspended = scope == RenderPassScope::Suspended;
        recording.id_set = None;
        let recording = Arc::new(recording);
        run_entry.run.list_ended(&recording);
        (EndedList { recording, run: run_entry.run.clone() }, deferred)
    }

    /// The backend's part of the list.
    #[doc(hidden)]
    pub fn queries(&mut self) -> &mut B::List {
        &mut self.recording.queries
    }

    /// The backend.
    #[doc(hidden)]
    pub fn backend(&self) -> &B {
        self.run_entry.run.backend()
    }

    /// Whether it belongs to a frame that is not measured, and so ignores every call.
    #[doc(hidden)]
    #[inline]
    pub fn is_off(&self) -> bool {
        self.off
    }

    #[inline]
    fn top_record(&self) -> u32 {
        self.stack.last().map_or(NONE, |open| open.record)
    }

    #[cold]
    fn defer(&mut self, error: Error) {
        self.deferred.get_or_insert(error);
    }
}

impl<B: Direct> CommandList<B> {
    /// Ends the list, right before its command buffer ends. Samples that are still open are
    /// suspended, to be continued on another list.
    ///
    /// This reports what a guard's drop could not. The list is then discarded and its commands
    /// must not run; [`end_anyway`](Self::end_anyway) keeps it.
    pub fn end(self) -> Result<EndedList<B>, Error> {
        match self.end_anyway() {
            (ended, None) => Ok(ended),
            (ended, Some(error)) => ended.discard().and(Err(error)),
        }
    }

    /// As [`end`](Self::end), for an engine that must render its frame whatever happens: the list
    /// can be submitted even if there is an error, and the values that the error affects are
    /// missing.
    pub fn end_anyway(self) -> (EndedList<B>, Option<Error>) {
        self.finish_on(&mut ())
    }
}

impl<B: Backend> fmt::Debug for CommandList<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "CommandList({})", self.name())
    }
}
