//! One run of one pass: its lists, and the rules about what may be done with them.

mod continuation;
mod counters;
mod ended;
mod progress;
mod sharing;

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::{
        Arc, OnceLock,
        atomic::{AtomicU32, Ordering::Relaxed},
    },
    time::Instant,
};

use continuation::Continuations;
pub(crate) use continuation::{MAX_DEPTH, OpenSamples};
pub use ended::EndedList;
use gpa_counters::RawId;
pub(crate) use progress::Snapshot;

use crate::{
    Error, ListName, ListOptions, Missing,
    backend::Backend,
    recording::{
        IdSet, Recording, Setup,
        log::{NONE, Role},
    },
    session_plan::{PassPlan, Program},
    submission::Flight,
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
    /// A layer's: lists come and go for ever, and the run keeps no account of them.
    Injected,
}

enum Stage<B: Backend> {
    Recording,
    Ended(Arc<Recording<B>>),
    /// Dropped before it ended, which has not been reported yet.
    Dropped,
}

struct Entry<B: Backend> {
    name: ListName,
    secondary: bool,
    stage: Stage<B>,
    /// Whether another pass of the group has submitted it.
    lent: bool,
    /// For a secondary list, the primary list of each execution, and whether it kept the ids.
    executions: Vec<(u32, bool)>,
}

struct State<B: Backend> {
    lists: BTreeMap<u32, Entry<B>>,
    /// The lists that are recording, so that continuing need not search the others.
    recording: Vec<(u32, OpenSamples)>,
    continuations: Continuations,
    /// The lists that this pass has submitted, by the pass that recorded them and their number.
    sent: HashSet<(usize, u32)>,
    /// In submission order.
    flights: Vec<Arc<Flight<B>>>,
    queue_skips: Vec<(RawId, Missing)>,
    /// How often each key of [`Run::part`] has been asked for.
    parts: HashMap<u64, u32>,
    closed: bool,
}

pub(crate) struct Run<B: Backend> {
    pub(crate) index: usize,
    pub(crate) purpose: Purpose,
    /// The frame of its session or frame profiler, if it serves just one.
    frame: Option<u64>,
    ids: Arc<IdSet>,
    lists_begun: AtomicU32,
    /// Taken once, so that reading twice gives the same results.
    calibration: OnceLock<Option<(u64, Instant)>>,
    /// Taken when a list begins, ends, continues or executes; never for a sample.
    state: Mutex<State<B>>,
    /// Made for the first list, and shared by the passes of a group.
    pub(crate) setup: Arc<OnceLock<Arc<Setup<B>>>>,
    /// Last, so that the backend outlives the queries above.
    pub(crate) program: Arc<Program<B>>,
}

impl<B: Backend> Run<B> {
    /// A run of each pass in the plan.
    pub(crate) fn all(program: &Arc<Program<B>>, purpose: Purpose) -> Vec<Arc<Self>> {
        Self::all_in_frame(program, purpose, None)
    }

    pub(crate) fn all_in_frame(
        program: &Arc<Program<B>>,
        purpose: Purpose,
        frame: Option<u64>,
    ) -> Vec<Arc<Self>> {
        let mut runs: Vec<Arc<Self>> = Vec::new();
        for (index, plan) in program.passes.iter().enumerate() {
            let mut run = Self::new(program, index, purpose, frame);
            if let Some(first) = plan.group.and_then(|group| runs.get(group.first)) {
                run.setup = first.setup.clone();
            }
            runs.push(Arc::new(run));
        }
        runs
    }

    pub(crate) fn new(
        program: &Arc<Program<B>>,
        index: usize,
        purpose: Purpose,
        frame: Option<u64>,
    ) -> Self {
        let state = State {
            lists: BTreeMap::new(),
            recording: Vec::new(),
            continuations: Continuations::default(),
            sent: HashSet::new(),
            flights: Vec::new(),
            queue_skips: Vec::new(),
            parts: HashMap::new(),
            closed: false,
        };
        Self {
            index,
            purpose,
            frame,
            ids: Arc::default(),
            lists_begun: AtomicU32::new(0),
            calibration: OnceLock::new(),
            state: Mutex::new(state),
            setup: Arc::default(),
            program: program.clone(),
        }
    }

    #[inline]
    pub(crate) fn backend(&self) -> &B {
        &self.program.context.backend
    }

    #[inline]
    pub(crate) fn ids(&self) -> &IdSet {
        &self.ids
    }

    pub(crate) fn plan(&self) -> &PassPlan {
        &self.program.passes[self.index]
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

    pub(crate) fn prepare(&self) -> Result<&Arc<Setup<B>>, Error> {
        match self.setup.get() {
            Some(setup) => Ok(setup),
            None => self.program.open_pass(self.index, self.is_off(), &self.setup),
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
            let used = state.was_sent(&entry.name) || !entry.executions.is_empty();
            let state = match entry.stage {
                Stage::Recording => ListState::Recording,
                Stage::Ended(_) if used => ListState::Used,
                Stage::Ended(_) => ListState::Ended,
                Stage::Dropped => ListState::Dropped,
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
    ) -> Result<(Recording<B>, OpenSamples), Error> {
        let setup = self.prepare()?.clone();
        let queries =
            self.backend().begin_list(&setup.backend, target, &options, self.group_index())?;
        let number = self.lists_begun.fetch_add(1, Relaxed);
        let name =
            ListName { pass: self.index, number, name: options.name.clone(), contrast: None };
        let published = OpenSamples::new(self.is_tracked() && !options.secondary);
        if self.is_tracked() {
            let skipped = self.backend().skipped(&queries);
            let mut state = self.state.lock();
            if state.closed {
                return Err(Error::PassClosed { pass: self.index });
            }
            for (position, missing) in skipped {
                let raw = setup.measured.get(position).copied();
                let new = raw.filter(|raw| state.queue_skips.iter().all(|(seen, _)| seen != raw));
                state.queue_skips.extend(new.map(|raw| (raw, missing)));
            }
            let entry = Entry {
                name: name.clone(),
                secondary: options.secondary,
                stage: Stage::Recording,
                lent: false,
                executions: Vec::new(),
            };
            state.lists.insert(number, entry);
            state.recording.push((number, published.clone()));
        }
        let spare = self.program.context.spare.clone();
        let recording = Recording {
            name,
            options,
            tape: spare.take(),
            calls: Vec::new(),
            left_open: Vec::new(),
            continued: Vec::new(),
            ends_suspended: false,
            borrowed_ids: self.is_tracked().then(|| self.ids.clone()),
            unread: AtomicU32::new(0),
            queries,
            setup,
            spare,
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
        let records = &recording.tape.records;
        for record in recording.left_open.iter().map(|&record| records[record as usize]) {
            if record.role == Role::Origin && !recording.options.secondary {
                let parent = (record.parent != NONE).then(|| records[record.parent as usize].id);
                state.continuations.suspend(record.id, parent, number);
            }
        }
        if let Some(entry) = state.lists.get_mut(&number) {
            entry.stage = Stage::Ended(recording.clone());
        }
    }

    /// A list is gone. Unless it had ended or was discarded, that is a mistake to report.
    pub(crate) fn list_dropped(&self, number: u32) {
        if !self.is_tracked() {
            return;
        }
        let mut state = self.state.lock();
        if let Some(Entry { stage: stage @ Stage::Recording, .. }) = state.lists.get_mut(&number) {
            *stage = Stage::Dropped;
            state.forget(number);
        }
    }

    pub(crate) fn list_discarded(&self, number: u32) {
        let mut state = self.state.lock();
        state.lists.remove(&number);
        state.forget(number);
    }

    pub(crate) fn discard(&self, recording: &Recording<B>) -> Result<(), Error> {
        let mut state = self.state.lock();
        let number = recording.name.number;
        let Some(entry) = state.lists.get(&number) else { return Ok(()) };
        if entry.lent || state.was_sent(&entry.name) || !entry.executions.is_empty() {
            return Err(Error::AlreadyUsed { list: recording.name.clone() });
        }
        state.lists.remove(&number);
        state.forget(number);
        self.ids.give_back(recording.ids());
        Ok(())
    }

    fn take_ids(&self, ids: &[u32]) -> Result<(), Error> {
        self.ids.take_all(ids).map_err(|id| Error::DuplicateSample { pass: self.index, id })
    }
}

impl<B: Backend> State<B> {
    fn was_sent(&self, list: &ListName) -> bool {
        self.sent.contains(&(list.pass, list.number))
    }

    fn forget(&mut self, number: u32) {
        self.recording.retain(|(list, _)| *list != number);
        self.continuations.forget(number);
        for entry in self.lists.values_mut() {
            entry.executions.retain(|&(primary, _)| primary != number);
        }
    }
}
