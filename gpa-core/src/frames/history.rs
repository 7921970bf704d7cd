//! Samples across frames, known by their label paths.

use std::{
    borrow::Cow,
    collections::{HashMap, HashSet},
    ops::Range,
    sync::Arc,
    time::{Duration, Instant},
};

use gpa_counters::{CounterId, RawId, Read, standard, text::fold};
use parking_lot::Mutex;

use super::{
    FrameSample,
    paths::{Path, PathId, Paths},
    statistics::Window,
};
use crate::{
    Column, CounterInfo, Error, Missing, MissingKind, Results, SampleKind, Value, backend::Backend,
    pass_run::PassRun, resolve::table::Table, results::rows::Rows, session_plan::SessionPlan,
};

const DEFAULT_WINDOW: usize = 120;

/// How many frames pass between two sweeps for samples that have left the scene.
const SWEEP_PERIOD: u64 = 32;

pub(super) struct Node {
    pub(super) kind: SampleKind,
    /// Its row in the latest frame that had it.
    pub(super) row: u32,
    /// One per counter.
    pub(super) windows: Vec<Window>,
    /// For counters of several passes: each input's latest value, and its frame.
    inputs: HashMap<(usize, RawId), (Value, u64)>,
    pub(super) cpu_span: Option<Range<Instant>>,
}

/// The latest frame that has finished.
#[derive(Default)]
pub(super) struct Latest {
    frame: u64,
    /// By row.
    pub(super) keys: Vec<PathId>,
    /// Shared with its results, so that children and attributes cost nothing until they are read.
    pub(super) rows: Arc<Rows>,
}

pub(super) struct History {
    counters: Vec<CounterInfo>,
    nodes: Paths<Node>,
    pub(super) latest: Latest,
    window: usize,
    passes: usize,
    /// How many frames were added.
    added: u64,
    unknown_names: Mutex<UnknownNames>,
}

// The lock guards only two lists of names, which no panic leaves half changed. `FrameSample` holds
// a reference to this, and was released as unwind-safe.
impl std::panic::RefUnwindSafe for History {}

/// Counters that `statistics` was asked for and the profiler lacks. It cannot return an error.
#[derive(Default)]
struct UnknownNames {
    /// Folded. Each was reported, or is a counter that the profiler has measured.
    ignored: HashSet<String>,
    errors: Vec<Error>,
}

impl History {
    pub(super) fn new<B: Backend>(session_plan: &SessionPlan<B>) -> Self {
        let mut history = Self {
            counters: Vec::new(),
            nodes: Paths::new(),
            latest: Latest::default(),
            window: DEFAULT_WINDOW,
            passes: 1,
            added: 0,
            unknown_names: Mutex::default(),
        };
        history.change_counters(session_plan);
        history
    }

    pub(super) fn counters(&self) -> &[CounterInfo] {
        &self.counters
    }

    pub(super) fn change_counters<B: Backend>(&mut self, session_plan: &SessionPlan<B>) {
        let info = |&counter| session_plan.catalog().counter(counter).info().clone();
        let counters: Vec<CounterInfo> = session_plan.counters.iter().map(info).collect();
        let kept: Vec<_> = counters.iter().map(|info| self.position(info)).collect();
        for node in self.nodes.values_mut() {
            let mut take = |old: usize| std::mem::take(&mut node.windows[old]);
            node.windows = kept.iter().map(|old| old.map(&mut take).unwrap_or_default()).collect();
            node.inputs.clear();
        }
        self.unknown_names.get_mut().ignored.extend(counters.iter().map(|info| fold(&info.name)));
        (self.counters, self.passes) = (counters, session_plan.passes.len());
    }

    pub(super) fn set_window(&mut self, values: usize) {
        self.window = values;
        self.nodes.values_mut().flat_map(|node| &mut node.windows).for_each(|w| w.trim(values));
    }

    /// Adds a frame. `current` is its run and raw values, unless the counters changed since.
    pub(super) fn add<B: Backend>(
        &mut self,
        frame: u64,
        results: &Results,
        current: Option<(&PassRun<B>, &Table)>,
    ) {
        self.added += 1;
        let positions: Vec<_> = results.counters().iter().map(|info| self.position(info)).collect();
        let mut keys: Vec<PathId> = Vec::with_capacity(results.len());
        let (cpu_span, is_latest) = (cpu_spans(results), frame >= self.latest.frame);
        for row in results.rows() {
            let parent = row.parent().map(|parent| keys[parent.index()]);
            let key = self.nodes.visit(self.added, parent, row.label(), || Node {
                kind: row.kind(),
                row: 0,
                windows: vec![Window::default(); self.counters.len()],
                inputs: HashMap::new(),
                cpu_span: None,
            });
            keys.push(key);
            let Some(Path { value: node, .. }) = self.nodes.get_mut(key) else { continue };
            node.kind = row.kind();
            if is_latest {
                node.row = row.index() as u32;
            }
            for (position, value) in positions.iter().zip(row.values()) {
                if let Some(position) = position {
                    node.windows[*position].add(value, frame, self.window);
                }
            }
            if let Some(span) = cpu_span(row.index()) {
                node.cpu_span = Some(span);
            }
        }
        if let Some((run, table)) = current {
            for (position, &counter) in run.session_plan.counters.iter().enumerate() {
                self.add_split_counter(run, table, &keys, frame, (position, counter));
            }
        }
        if is_latest {
            self.latest = Latest { frame, keys, rows: results.rows.clone() };
        }
        if self.added.is_multiple_of(SWEEP_PERIOD) {
            let oldest = self.added.saturating_sub(self.window.saturating_mul(self.passes) as u64);
            self.nodes.forget_before(oldest);
        }
    }

    /// Updates a counter that this pass gives only some inputs of, from the latest of each.
    fn add_split_counter<B: Backend>(
        &mut self,
        run: &PassRun<B>,
        table: &Table,
        keys: &[PathId],
        frame: u64,
        (position, counter): (usize, CounterId),
    ) {
        let session_plan = &run.session_plan;
        let reads = session_plan.plan.reads(counter).unwrap_or_default();
        let ours = || reads.iter().filter(|read| read.pass == run.index);
        if ours().next().is_none() || session_plan.completes(run.index, counter) {
            return;
        }
        for (row, key) in keys.iter().enumerate() {
            let Some(Path { value: node, .. }) = self.nodes.get_mut(*key) else { continue };
            for read in ours() {
                let value = table.column(read.raw).and_then(|column| column.get(row));
                node.inputs.extend(value.map(|value| ((read.pass, read.raw), (value, frame))));
            }
        }
        // One value per round of passes, or the window would hold each input several times.
        if reads.iter().any(|read| read.pass > run.index) {
            return;
        }
        let pending =
            Missing::new(MissingKind::NotReady, "another of its passes has yet to see it");
        let stored = |key: &PathId, read: Read| {
            self.nodes.get(*key)?.value.inputs.get(&(read.pass, read.raw))
        };
        let column = session_plan.evaluate(counter, keys.len(), |read| {
            session_plan.passes[read.pass].raw.contains(&read.raw).then(|| {
                let mut column = Column::new(session_plan.catalog().raw(read.raw).value_type());
                column.extend(keys.iter().map(|key| match stored(key, read) {
                    Some((value, _)) => value.clone(),
                    None => Value::Missing(pending.clone()),
                }));
                Cow::Owned(column)
            })
        });
        let oldest = |key| reads.iter().filter_map(|&read| Some(stored(key, read)?.1)).min();
        let frames: Vec<u64> = keys.iter().map(|key| oldest(key).unwrap_or(frame)).collect();
        for ((key, value), frame) in keys.iter().zip(column.iter()).zip(frames) {
            if let Some(Path { value: node, .. }) = self.nodes.get_mut(*key) {
                node.windows[position].add(value, frame, self.window);
            }
        }
    }

    pub(super) fn latest(&self, frames: u64) -> impl Iterator<Item = FrameSample<'_>> {
        self.latest.keys.iter().filter_map(move |&key| self.sample(key, frames))
    }

    pub(super) fn find(&self, path: &[&str], frames: u64) -> Option<FrameSample<'_>> {
        let key = path
            .iter()
            .try_fold(None, |parent, label| self.nodes.find(parent, label).map(Some))??;
        self.sample(key, frames)
    }

    /// Keeps the error for a name that is no counter, unless it was reported before.
    pub(super) fn note_unknown(&self, name: &str, error: Error) {
        let mut unknown = self.unknown_names.lock();
        if unknown.ignored.insert(fold(name)) {
            unknown.errors.push(error);
        }
    }

    pub(super) fn take_error(&mut self) -> Option<Error> {
        self.unknown_names.get_mut().errors.pop()
    }

    pub(super) fn sample(&self, key: PathId, frames: u64) -> Option<FrameSample<'_>> {
        Some(FrameSample { history: self, key, node: self.nodes.get(key)?, frames })
    }

    fn position(&self, counter: &CounterInfo) -> Option<usize> {
        self.counters.iter().position(|known| known == counter)
    }
}

/// When each row ran, on the CPU's clock.
fn cpu_spans(results: &Results) -> impl Fn(usize) -> Option<Range<Instant>> {
    let [starts, ends] =
        [standard::EXECUTION_START, standard::EXECUTION_END].map(|name| results.column(name));
    move |row| {
        let origin = results.time_origin()?;
        let at =
            |times: &Column| origin.checked_add(Duration::from_nanos(times.get(row)?.as_u64()?));
        Some(at(starts?)?..at(ends?)?)
    }
}
