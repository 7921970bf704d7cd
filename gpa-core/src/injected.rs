//! Passes for a layer, which sees lists that outlive frames and run any number of times.

use std::{
    collections::VecDeque,
    sync::{Arc, Weak},
    time::Duration,
};

use gpa_counters::PassGroup;
use parking_lot::Mutex;

use crate::{
    CommandList, CounterInfo, EndedList, Error, ListOptions, Missing, PassSummary, Results,
    SessionBuilder,
    backend::{Backend, CounterLock, Direct},
    deadline::deadline_after,
    pass_run::{PassRun, Purpose},
    resolve::{
        self,
        layout::{Layout, Numbering},
        mark_group_differences, mark_shared_queries,
        table::Table,
    },
    results::rows::Rows,
    session_plan::SessionPlan,
    submission::PendingSubmission,
};

/// How many submissions may wait to be read. Each holds a fence, a command pool and memory.
const BACKLOG: usize = 64;

/// A request whose passes stay open. Its lists check no ids: rows are numbered as they execute,
/// and a sample's id only tells a pass group which segments are the same.
pub struct InjectedSession<B: Backend> {
    /// Submissions whose values are wanted, and may not have been read.
    unread: Mutex<VecDeque<Weak<PendingSubmission<B>>>>,
    runs: Vec<Arc<PassRun<B>>>,
    session_plan: Arc<SessionPlan<B>>,
    _claim: Option<Arc<CounterLock>>,
}

/// Lists that were submitted together.
pub struct InjectedSubmission<B: Backend>(Arc<PendingSubmission<B>>, Option<Missing>);

impl<B: Backend> InjectedSubmission<B> {
    /// Stands for the same samples in a pass that did not measure them, for this reason.
    pub fn without_values(&self, reason: Missing) -> Self {
        Self(self.0.clone(), Some(reason))
    }
}

impl<B: Backend> Clone for InjectedSubmission<B> {
    fn clone(&self) -> Self {
        Self(self.0.clone(), self.1.clone())
    }
}

/// The rows that a layer makes of a frame's samples.
pub struct RowTree {
    /// A table without columns.
    pub rows: Results,
    /// For each sample in execution order, the row that its work counts in.
    pub row_of_sample: Vec<Option<u32>>,
}

impl RowTree {
    fn table<B: Backend>(&self, run: &PassRun<B>, mut layout: Layout<'_>) -> Table {
        let mut links = Rows::default();
        links.link(self.rows.rows.links().iter().copied());
        layout.regroup(links, &self.row_of_sample);
        Table { rows: self.rows.rows.clone(), ..Table::of_layout(run, layout) }
    }
}

/// A row for each sample of these submissions, in execution order.
fn lay_out<B: Backend>(frame: &[InjectedSubmission<B>]) -> Layout<'_> {
    let mut layout = Layout::new(Numbering::InOrder, 0, false);
    for InjectedSubmission(submission, unmeasured) in frame {
        match unmeasured {
            None => layout.add_submission(submission),
            Some(reason) => {
                submission.lists.iter().for_each(|list| layout.add_without_values(list, reason))
            }
        }
    }
    layout
}

fn submissions<B: Backend>(
    frame: &[InjectedSubmission<B>],
) -> impl Iterator<Item = &PendingSubmission<B>> {
    frame.iter().map(|submission| &*submission.0)
}

impl<B: Direct> InjectedSession<B> {
    /// Opens a request.
    pub fn new(request: &SessionBuilder<B>) -> Result<Self, Error> {
        let selection = request.options.select(request.context.catalog())?;
        let mut claim = None;
        let session_plan = SessionPlan::open(request, selection, "a layer", &mut claim)?;
        let runs = PassRun::all(&session_plan, Purpose::Injected);
        Ok(Self { unread: Mutex::default(), runs, session_plan, _claim: claim })
    }

    /// For each pass, its group.
    pub fn passes(&self) -> Vec<Option<PassGroup>> {
        self.session_plan.passes.iter().map(|pass| pass.group).collect()
    }

    /// What each pass measures.
    pub fn summaries(&self) -> Vec<PassSummary> {
        self.runs.iter().map(|run| run.summary()).collect()
    }

    /// The requested counters, in request order.
    pub fn counters(&self) -> Vec<CounterInfo> {
        let info = |&counter| self.session_plan.catalog().counter(counter).info().clone();
        self.session_plan.counters.iter().map(info).collect()
    }

    /// Begins a list for a pass, or for any pass of its group.
    pub fn begin_list(
        &self,
        pass: usize,
        target: B::Target,
        options: ListOptions,
    ) -> Result<CommandList<B>, Error> {
        CommandList::new(self.run(pass)?, &mut (), target, options)
    }

    /// Submits primary lists of `pass` or its group. Their values are kept if `wanted`.
    pub fn submit(
        &self,
        pass: usize,
        lists: &[&EndedList<B>],
        wanted: bool,
    ) -> Result<(B::Submission, InjectedSubmission<B>), Error> {
        let run = self.run(pass)?;
        let recordings = run.submittable(lists)?;
        let mut unread = self.unread.lock();
        while let Some(oldest) = unread.front() {
            let oldest = oldest.upgrade();
            oldest
                .iter()
                .filter(|_| unread.len() > BACKLOG)
                .for_each(|oldest| oldest.collect(run.backend()));
            if oldest.is_some_and(|oldest| oldest.outcome().is_none()) {
                break;
            }
            unread.pop_front();
        }
        let (handle, submission) = run.submit_checked(recordings, wanted)?;
        unread.extend(wanted.then(|| Arc::downgrade(&submission)));
        Ok((handle, InjectedSubmission(submission, None)))
    }

    /// Whether the GPU has finished a frame, waiting up to `limit`.
    pub fn wait(&self, frame: &[InjectedSubmission<B>], limit: Duration) -> bool {
        let (backend, deadline) = (&self.session_plan.device.backend, deadline_after(limit));
        submissions(frame).all(|submission| matches!(submission.wait(backend, deadline), Ok(true)))
    }

    /// Makes the values missing of a frame's submissions that have not finished.
    pub fn abandon_unfinished(&self, frame: &[InjectedSubmission<B>]) {
        let (backend, now) = (&self.session_plan.device.backend, deadline_after(Duration::ZERO));
        let unfinished = submissions(frame)
            .filter(|submission| !matches!(submission.wait(backend, now), Ok(true)));
        unfinished.for_each(PendingSubmission::mark_overwritten);
    }

    /// The counters that `pass` completes, then its check counter if it has one. If `pass` is the
    /// last of a group, `earlier` has a frame for each of the others.
    pub fn results(
        &self,
        pass: usize,
        frame: &[InjectedSubmission<B>],
        earlier: &[Vec<InjectedSubmission<B>>],
        tree: &RowTree,
    ) -> Result<Results, Error> {
        let run = self.run(pass)?;
        let mut layout = self.read(frame, tree)?;
        for other in earlier {
            let failure = submissions(other)
                .find_map(PendingSubmission::error)
                .map(|error| error.to_string());
            mark_group_differences(&mut layout, &lay_out(other), failure);
        }
        if run.plan().group.is_some() {
            mark_shared_queries(&mut layout);
        }
        let table = tree.table(run, layout);
        let mut results = resolve::single_pass_results(run, &table);
        results
            .warnings
            .extend(submissions(frame).find_map(PendingSubmission::error).map(|e| e.to_string()));
        if let Some((check, column)) =
            self.session_plan.check.and_then(|c| Some((c, table.column(c)?)))
        {
            let check = self.session_plan.catalog().raw(check);
            if results.column(check.name()).is_none() {
                let info = CounterInfo::new(check.name(), check.value_type());
                results.add(info, column.clone(), None);
            }
        }
        Ok(results)
    }

    /// All counters, of passes that ran the same work. Each submission of a group was read, with
    /// [`collect`](Self::collect), before the next one ran.
    pub fn replayed_results(
        &self,
        passes: impl IntoIterator<Item = (usize, Vec<InjectedSubmission<B>>)>,
        tree: &RowTree,
    ) -> Result<Results, Error> {
        let (mut tables, mut failure) = (Vec::from_iter(self.runs.iter().map(|_| None)), None);
        for (pass, frame) in passes {
            let run = self.run(pass)?;
            if run.plan().group.is_none_or(|group| group.index + 1 == group.count) {
                tables[pass] = Some(tree.table(run, self.read(&frame, tree)?));
            }
            failure = failure.or_else(|| submissions(&frame).find_map(PendingSubmission::error));
        }
        let mut results =
            resolve::joined_results(&self.session_plan, &self.runs, tree.rows.rows.clone(), tables);
        results.warnings.extend(failure.map(|error| error.to_string()));
        Ok(results)
    }

    /// Reads the values of a submission, if it has finished.
    pub fn collect(&self, submission: &InjectedSubmission<B>) {
        submission.0.collect(&self.session_plan.device.backend);
    }

    fn read<'a>(
        &self,
        frame: &'a [InjectedSubmission<B>],
        tree: &RowTree,
    ) -> Result<Layout<'a>, Error> {
        frame.iter().for_each(|submission| self.collect(submission));
        let layout = lay_out(frame);
        match layout.rows.len() == tree.row_of_sample.len() {
            true => Ok(layout),
            false => Err(Error::Unsupported("the frame's rows do not match its samples".into())),
        }
    }

    fn run(&self, pass: usize) -> Result<&Arc<PassRun<B>>, Error> {
        self.runs.get(pass).ok_or(Error::PassClosed { pass })
    }
}
