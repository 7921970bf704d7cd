//! Measuring one piece of work by replaying it once per pass.

use std::{
    fmt,
    sync::Arc,
    time::{Duration, Instant},
};

use gpa_counters::Plan;

use crate::{
    Error, ListName, Pass, Results, SessionBuilder,
    backend::{Backend, CounterLock},
    deadline::deadline_after,
    pass_run::{PassRun, Purpose},
    resolve,
    session_plan::SessionPlan,
};

/// The passes that a request needs, and in the end their joined results.
///
/// Record and submit the same work for each of [`passes`](Self::passes), then
/// [`end`](Self::end) the session and [`wait`](Self::wait) or [`poll`](Self::poll). It may be
/// dropped at any time: what the GPU still uses is kept until it has finished.
pub struct Session<B: Backend> {
    /// A run of every pass for each warm-up, and then for each repeat.
    rounds: Vec<Vec<Arc<PassRun<B>>>>,
    warm_ups: u32,
    repeats: u32,
    frame: u32,
    ended: bool,
    session_plan: Arc<SessionPlan<B>>,
    _claim: Option<Arc<CounterLock>>,
}

impl<B: Backend> SessionBuilder<B> {
    /// Begins a session, which replays the work once per pass.
    pub fn begin(self) -> Result<Session<B>, Error> {
        Session::begin(self)
    }
}

impl<B: Backend> Session<B> {
    fn begin(request: SessionBuilder<B>) -> Result<Self, Error> {
        let options = &request.options;
        options.runs()?;
        let selection = options.select(request.context.catalog())?;
        let mut claim = None;
        let session_plan = SessionPlan::open(&request, selection, "another session", &mut claim)?;
        let mut session = Self {
            rounds: Vec::new(),
            warm_ups: options.warm_ups,
            repeats: options.repeats,
            frame: 0,
            ended: false,
            session_plan,
            _claim: claim,
        };
        session.make_rounds();
        Ok(session)
    }

    /// How the request was split.
    pub fn plan(&self) -> &Plan {
        &self.session_plan.plan
    }

    /// Every pass to record: the plan's, once for each warm-up and repeat. Outside a group, they
    /// may be recorded in any order, or at once.
    pub fn passes(&self) -> impl ExactSizeIterator<Item = Pass<B>> + DoubleEndedIterator + use<B> {
        self.runs().map(|run| Pass(run.clone(), self.frame)).collect::<Vec<_>>().into_iter()
    }

    /// The pass at a position in [`passes`](Self::passes).
    pub fn pass(&self, position: usize) -> Option<Pass<B>> {
        let per_round = self.session_plan.passes.len();
        Some(Pass(self.rounds.get(position / per_round)?[position % per_round].clone(), self.frame))
    }

    /// Checks that every pass was recorded, that every list and sample has ended, and that all
    /// passes hold the same samples. After an error the session is still open: fix the cause and end it
    /// again, or read [`partial`](Self::partial) results.
    ///
    /// Lists that have ended may still be submitted afterwards.
    pub fn end(&mut self) -> Result<&mut Self, Error> {
        if self.rounds.is_empty() {
            return Err(Error::PassClosed { pass: 0 });
        }
        self.runs().try_for_each(|run| run.check_ended(true))?;
        let mut measured = self.measured().iter().flatten();
        if let Some(first) = measured.next() {
            measured.try_for_each(|run| resolve::check_same_samples(first, run))?;
        }
        self.runs().for_each(|run| run.close());
        self.ended = true;
        Ok(self)
    }

    /// The results of an ended session, if the GPU has finished. This does not wait.
    pub fn poll(&self) -> Result<Option<Results>, Error> {
        match self.wait(Duration::ZERO) {
            Err(Error::NotReady { .. }) => Ok(None),
            results => results.map(Some),
        }
    }

    /// The results of an ended session, waiting for the GPU no longer than `limit`.
    pub fn wait(&self, limit: Duration) -> Result<Results, Error> {
        if !self.ended {
            return Err(Error::SessionNotEnded);
        }
        let unfinished = self.wait_and_read(deadline_after(limit))?;
        if let Some(error) = self.runs().flat_map(|run| run.submissions()).find_map(|f| f.error()) {
            return Err(error);
        }
        match unfinished {
            Some(list) => Err(Error::NotReady { list }),
            None => Ok(self.results()),
        }
    }

    /// Whatever can be read after waiting up to `limit`, whether or not the session has ended.
    /// Each other value is missing, with the reason.
    pub fn partial(&self, limit: Duration) -> Results {
        let waited = self.wait_and_read(deadline_after(limit));
        let mut results = self.results();
        results.warnings.extend(waited.err().map(|error| error.to_string()));
        results
    }

    /// Gives up the frame: its samples are forgotten, and its passes take no new lists. Lists that
    /// have begun can still be ended and submitted. [`restart`](Self::restart) opens it again.
    pub fn abort(&mut self) {
        self.rounds.drain(..).flatten().for_each(|run| run.close());
        self.ended = false;
    }

    /// Starts the next frame with fresh passes and the same plan, aborting the current one.
    pub fn restart(&mut self) {
        self.abort();
        self.frame = self.frame.wrapping_add(1);
        self.make_rounds();
    }

    fn make_rounds(&mut self) {
        let warm_ups = (0..self.warm_ups).map(|_| Purpose::WarmUp);
        let purposes = warm_ups.chain((0..self.repeats).map(|repeat| Purpose::Measure { repeat }));
        let (frame, id_blocks) = (Some(self.frame.into()), Arc::default());
        let round = |purpose| PassRun::all_in_frame(&self.session_plan, purpose, frame, &id_blocks);
        self.rounds = purposes.map(round).collect();
    }

    fn runs(&self) -> impl Iterator<Item = &Arc<PassRun<B>>> {
        self.rounds.iter().flatten()
    }

    fn measured(&self) -> &[Vec<Arc<PassRun<B>>>] {
        self.rounds.get(self.warm_ups as usize..).unwrap_or_default()
    }

    /// Waits for and reads what it can, and returns a list that is not done.
    fn wait_and_read(&self, deadline: Instant) -> Result<Option<ListName>, Error> {
        let same_group =
            |a: &Arc<PassRun<B>>, b: &Arc<PassRun<B>>| Arc::ptr_eq(&a.opened_pass, &b.opened_pass);
        let mut unfinished = None;
        for together in self.rounds.iter().flat_map(|round| round.chunk_by(same_group)) {
            let mut whole = true;
            for run in together {
                let waiting = run.wait(deadline)?.or_else(|| run.outstanding_list());
                whole &= waiting.is_none() && !run.submissions().is_empty();
                unfinished = unfinished.or(waiting);
            }
            if let [.., last] = together
                && (whole || last.plan().group.is_none())
            {
                last.collect();
            }
        }
        Ok(unfinished)
    }

    fn results(&self) -> Results {
        resolve::session_results(&self.session_plan, self.measured(), self.frame)
    }
}

impl<B: Backend> Drop for Session<B> {
    fn drop(&mut self) {
        self.abort();
    }
}

impl<B: Backend> fmt::Debug for Session<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.passes()).finish()
    }
}
