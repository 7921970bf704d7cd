//! One run of one pass: its lists, and the rules about what may be done with them.

mod automatic;
mod continuation;
mod counters;
mod ended;
mod progress;
mod reusable;
mod sharing;

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::{
        Arc, OnceLock,
        atomic::{AtomicU32, Ordering::Relaxed},
    },
    time::Instant,
};

pub(crate) use automatic::{FIRST_RENUMBERED_ID, IdBlock, IdBlocks};
use continuation::Continuations;
pub(crate) use continuation::{MAX_DEPTH, PublishedSamples};
pub use ended::EndedList;
use gpa_counters::RawId;
pub(crate) use progress::Snapshot;
pub(crate) use sharing::hash;
use smallvec::SmallVec;

use crate::{
    Error, ListName, ListOptions, Missing,
    backend::Backend,
    recording::{
        IdSet, OpenedPass, Recording,
        log::{NONE, Role},
    },
    session_plan::{PassPlan, SessionPlan},
    submission::PendingSubmission,
    sync::Mutex,
};

/// How far a list has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ListState {
    /// It takes samples.
    Recording,
    /// It has ended, and waits to be submitted or executed.
    Ended,
    /// It was submitted or, if it is secondary, executed.
    Used,
    /// It was dropped before it ended.
    Dropped,
}

/// What a run is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Purpose {
    Measure {
        repeat: u32,
    },
    WarmUp,
    /// A frame for which the frame profiler is off.
    Off,
    /// A layer's: lists begin and end without limit, and the run keeps no account of them.
    Injected,
}

enum ListStage<B: Backend> {
    Recording,
    Ended(Arc<Recording<B>>),
    /// Dropped before it ended, which has not been reported yet.
    Dropped,
}

struct ListEntry<B: Backend> {
    name: ListName,
    secondary: bool,
    stage: ListStage<B>,
    /// Whether another pass of the group has submitted it.
    submitted_by_group: bool,
    /// For a secondary list, the primary list of each execution, and whether it kept the ids.
    executions: Vec<(u32, bool)>,
}

struct RunState<B: Backend> {
    lists: BTreeMap<u32, ListEntry<B>>,
    /// The lists that are recording, so that continuing need not search the others.
    recording: Vec<(u32, PublishedSamples)>,
    continuations: Continuations,
    /// The lists that this pass has submitted, by the pass that recorded them and their number.
    submitted: HashSet<(usize, u32)>,
    /// In submission order.
    submissions: Vec<Arc<PendingSubmission<B>>>,
    queue_skips: Vec<(RawId, Missing)>,
    /// How often each key of [`PassRun::part`] has been asked for.
    parts: HashMap<u64, u32>,
    /// For each key of a block of automatic ids, how many such blocks are known to be taken.
    blocks_taken: HashMap<u64, u32>,
    /// For each id of a shared sample, the lists that have a part of it.
    shared: HashMap<u32, SmallVec<[u32; 4]>>,
    closed: bool,
}

/// One pass of the plan in one warm-up, repeat or frame. A [`Pass`](crate::Pass) is a handle to it.
pub(crate) struct PassRun<B: Backend> {
    pub(crate) index: usize,
    pub(crate) purpose: Purpose,
    /// The frame of its session or frame profiler, if it serves just one.
    frame: Option<u64>,
    ids: Arc<IdSet>,
    /// Shared by all runs of a session's frame.
    id_blocks: Arc<IdBlocks>,
    lists_begun: AtomicU32,
    /// Taken once, so that reading twice gives the same results.
    calibration: OnceLock<Option<(u64, Instant)>>,
    /// Taken when a list begins, ends, continues or executes; never for a sample.
    state: Mutex<RunState<B>>,
    /// Made for the first list, and shared by the passes of a group.
    pub(crate) opened_pass: Arc<OnceLock<Arc<OpenedPass<B>>>>,
    /// Last, so that the backend outlives the queries above.
    pub(crate) session_plan: Arc<SessionPlan<B>>,
}

impl<B: Backend> PassRun<B> {
    /// A run of each pass in the plan.
    pub(crate) fn all(session_plan: &Arc<SessionPlan<B>>, purpose: Purpose) -> Vec<Arc<Self>> {
        Self::all_in_frame(session_plan, purpose, None, &Arc::default())
    }

    pub(crate) fn all_in_frame(
        session_plan: &Arc<SessionPlan<B>>,
        purpose: Purpose,
        frame: Option<u64>,
        id_blocks: &Arc<IdBlocks>,
    ) -> Vec<Arc<Self>> {
        let mut runs: Vec<Arc<Self>> = Vec::new();
        for (index, plan) in session_plan.passes.iter().enumerate() {
            let mut run = Self::new(session_plan, index, purpose, frame);
            run.id_blocks = id_blocks.clone();
            if let Some(first) = plan.group.and_then(|group| runs.get(group.first)) {
                run.opened_pass = first.opened_pass.clone();
            }
            runs.push(Arc::new(run));
        }
        runs
    }

    pub(crate) fn new(
        session_plan: &Arc<SessionPlan<B>>,
        index: usize,
        purpose: Purpose,
        frame: Option<u64>,
    ) -> Self {
        let state = RunState {
            lists: BTreeMap::new(),
            recording: Vec::new(),
            continuations: Continuations::default(),
            submitted: HashSet::new(),
            submissions: Vec::new(),
            queue_skips: Vec::new(),
            parts: HashMap::new(),
            blocks_taken: HashMap::new(),
            shared: HashMap::new(),
            closed: false,
        };
        Self {
            index,
            purpose,
            frame,
            ids: Arc::default(),
            id_blocks: Arc::default(),
            lists_begun: AtomicU32::new(0),
            calibration: OnceLock::new(),
            state: Mutex::new(state),
            opened_pass: Arc::default(),
            session_plan: session_plan.clone(),
        }
    }

    #[inline]
    pub(crate) fn backend(&self) -> &B {
        &self.session_plan.device.backend
    }

    #[inline]
    pub(crate) fn ids(&self) -> &IdSet {
        &self.ids
    }

    pub(crate) fn plan(&self) -> &PassPlan {
        &self.session_plan.passes[self.index]
    }

    pub(crate) fn group_index(&self) -> u32 {
        self.plan().group.map_or(0, |group| group.index)
    }

    pub(crate) fn is_off(&self) -> bool {
        self.purpose == Purpose::Off
    }

    pub(crate) fn is_tracked(&self) -> bool {
        !matches!(self.purpose, Purpose::Off | Purpose::Injected)
    }

    pub(crate) fn prepare(&self) -> Result<&Arc<OpenedPass<B>>, Error> {
        match self.opened_pass.get() {
            Some(opened_pass) => Ok(opened_pass),
            None => self.session_plan.open_pass(self.index, self.is_off(), &self.opened_pass),
        }
    }

    pub(crate) fn calibration(&self) -> Option<(u64, Instant)> {
        *self.calibration.get_or_init(|| self.backend().calibrate())
    }

    /// Refuses new lists from now on.
    pub(crate) fn close(&self) {
        self.state.lock().closed = true;
    }

    /// Its lists that were not discarded, in the order in which they began.
    pub(crate) fn lists(&self) -> Vec<(ListName, ListState)> {
        let state = self.state.lock();
        let lists = state.lists.values().map(|entry| {
            let used = state.was_submitted(&entry.name) || !entry.executions.is_empty();
            let state = match entry.stage {
                ListStage::Recording => ListState::Recording,
                ListStage::Ended(_) if used => ListState::Used,
                ListStage::Ended(_) => ListState::Ended,
                ListStage::Dropped => ListState::Dropped,
            };
            (entry.name.clone(), state)
        });
        lists.collect()
    }

    /// Registers a new list. Returns its empty recording, and where it shows its open samples.
    pub(crate) fn add_list(
        &self,
        target: B::Target,
        options: ListOptions,
    ) -> Result<(Recording<B>, PublishedSamples), Error> {
        let opened_pass = self.prepare()?.clone();
        let queries = self.backend().begin_list(
            &opened_pass.backend,
            target,
            &options,
            self.group_index(),
        )?;
        let number = self.lists_begun.fetch_add(1, Relaxed);
        let name =
            ListName { pass: self.index, number, name: options.name.clone(), contrast: None };
        let published = PublishedSamples::new(self.is_tracked() && !options.secondary);
        if self.is_tracked() {
            let skipped = self.backend().skipped(&queries);
            let mut state = self.state.lock();
            if state.closed {
                return Err(Error::PassClosed { pass: self.index });
            }
            for (position, missing) in skipped {
                let raw = opened_pass.measured.get(position).copied();
                let new = raw.filter(|raw| state.queue_skips.iter().all(|(seen, _)| seen != raw));
                state.queue_skips.extend(new.map(|raw| (raw, missing)));
            }
            let entry = ListEntry {
                name: name.clone(),
                secondary: options.secondary,
                stage: ListStage::Recording,
                submitted_by_group: false,
                executions: Vec::new(),
            };
            state.lists.insert(number, entry);
            state.recording.push((number, published.clone()));
        }
        let log_pool = self.session_plan.device.log_pool.clone();
        let recording = Recording {
            name,
            options,
            log: log_pool.take(),
            calls: Vec::new(),
            left_open: Vec::new(),
            continued: Vec::new(),
            ends_suspended: false,
            id_set: self.is_tracked().then(|| self.ids.clone()),
            reader: Default::default(),
            was_refused: Default::default(),
            queries,
            opened_pass,
            log_pool,
        };
        Ok((recording, published))
    }

    pub(crate) fn list_ended(&self, recording: &Arc<Recording<B>>) {
        if !self.is_tracked() {
            return;
        }
        let number = recording.name.number;
        // One lock for both steps: a thread that continues a sample finds it in one place or the
        // other.
        let mut state = self.state.lock();
        state.recording.retain(|(list, _)| *list != number);
        let records = &recording.log.records;
        for record in recording.left_open.iter().map(|&record| records[record as usize]) {
            if matches!(record.role, Role::Origin | Role::Shared) && !recording.options.secondary {
                let parent = (record.parent != NONE).then(|| records[record.parent as usize].id);
                state.continuations.suspend(record.id, parent, number);
            }
        }
        if let Some(entry) = state.lists.get_mut(&number) {
            entry.stage = ListStage::Ended(recording.clone());
        }
    }

    /// A list is gone. Unless it had ended or was discarded, that is a mistake to report.
    pub(crate) fn list_dropped(&self, number: u32) {
        if !self.is_tracked() {
            return;
        }
        let mut state = self.state.lock();
        if let Some(ListEntry { stage: stage @ ListStage::Recording, .. }) =
            state.lists.get_mut(&number)
        {
            *stage = ListStage::Dropped;
            state.forget(number, &self.ids);
        }
    }

    pub(crate) fn list_discarded(&self, number: u32) {
        let mut state = self.state.lock();
        state.lists.remove(&number);
        state.forget(number, &self.ids);
    }

    pub(crate) fn discard(&self, recording: &Recording<B>) -> Result<(), Error> {
        let mut state = self.state.lock();
        let number = recording.name.number;
        let Some(entry) = state.lists.get(&number) else { return Ok(()) };
        if entry.submitted_by_group
            || state.was_submitted(&entry.name)
            || !entry.executions.is_empty()
        {
            return Err(Error::AlreadyUsed { list: recording.name.clone() });
        }
        state.lists.remove(&number);
        state.forget(number, &self.ids);
        self.ids.give_back(recording.ids());
        Ok(())
    }

    fn take_ids(&self, ids: &[u32]) -> Result<(), Error> {
        self.ids.take_all(ids).map_err(|id| Error::DuplicateSample { pass: self.index, id })
    }
}

impl<B: Backend> RunState<B> {
    fn was_submitted(&self, list: &ListName) -> bool {
        self.submitted.contains(&(list.pass, list.number))
    }

    fn forget(&mut self, number: u32, ids: &IdSet) {
        // Its blocks are free again, for the list that is recorded in its place.
        self.blocks_taken.clear();
        let unshared = self.shared.extract_if(|_, lists| {
            lists.retain(|list| *list != number);
            lists.is_empty()
        });
        ids.give_back(unshared.map(|(id, _)| id));
        self.recording.retain(|(list, _)| *list != number);
        self.continuations.forget(number);
        for entry in self.lists.values_mut() {
            entry.executions.retain(|&(primary, _)| primary != number);
        }
    }
}
