//! Runs a pass group through CUPTI: in order, and a list at a time.

use std::sync::Arc;

use gpa_core::{
    Error, Missing, ValueType,
    backend::{PassDesc, Reading, Segment, SegmentKey},
};
use parking_lot::Mutex;

use super::{
    Limits, Ranges,
    profiler::Profiler,
    tracker::{RangeTracker, RangeUse},
};
use crate::{
    StreamHandle,
    gpu::Gpu,
    metrics::{self, Config, Mode},
};

pub struct Replay {
    gpu: Arc<Gpu>,
    limits: Limits,
    /// The position in the plan of the group's first pass.
    first: usize,
    passes: u32,
    types: Vec<ValueType>,
    state: Mutex<State>,
}

struct State {
    /// The latest pass that has begun. It takes lists until the next begins.
    pass: Option<u32>,
    list_open: bool,
    /// Set once the group takes no more lists: whether it got its values.
    outcome: Option<Result<(), Error>>,
    profiler: Option<Profiler>,
    config: Config,
    tracker: RangeTracker<SegmentKey>,
}

impl Replay {
    pub(crate) fn new(gpu: Arc<Gpu>, limits: Limits, desc: &PassDesc<'_>) -> Result<Self, Error> {
        let raw = || desc.raw.iter().map(|&raw| gpu.adapter.catalog().raw(raw));
        let config = Config::new(gpu.adapter.counting()?, Mode::Ranges, raw().map(|r| r.name()))?;
        let passes = desc.group.map_or(limits.levels, |group| group.count);
        let tracker = RangeTracker::new(passes / limits.levels, limits.levels, limits.ranges);
        let state =
            State { pass: None, list_open: false, outcome: None, profiler: None, config, tracker };
        let types = raw().map(|raw| raw.value_type()).collect();
        Ok(Self { gpu, limits, first: desc.index, passes, types, state: Mutex::new(state) })
    }

    /// Whether a list of this pass of the group may begin now.
    pub(crate) fn check_order(&self, pass: u32) -> Result<(), Error> {
        let state = self.state.lock();
        state.outcome.clone().transpose()?;
        self.check_no_list(&state)?;
        let next = state.pass.map_or(0, |latest| latest + 1);
        if pass == next || (state.pass == Some(pass) && state.outcome.is_none()) {
            return Ok(());
        }
        let (asked, next) = (self.in_plan(pass), self.in_plan(next));
        Err(Error::Unsupported(match asked < next {
            true => format!("pass {asked} is over, since CUPTI runs a group's passes in order"),
            false => {
                format!("CUPTI runs a group's passes in order; record pass {next} before {asked}")
            }
        }))
    }

    /// Begins a list that [`check_order`](Self::check_order) has allowed.
    pub(crate) fn begin_list(
        self: &Arc<Self>,
        pass: u32,
        stream: StreamHandle,
    ) -> Result<Ranges, Error> {
        let mut state = self.state.lock();
        // A read on another thread may have closed the group since the order was checked.
        if state.outcome.is_some() {
            return Err(Error::PassClosed { pass: self.in_plan(pass) });
        }
        if state.pass != Some(pass) {
            self.wait_for_gpu(pass)?;
            // A pass that could not start may be tried again, unless an earlier one is lost with it.
            let started = self.stop_pass(&mut state).and_then(|()| self.start_pass(&mut state));
            if let Err(error) = started {
                state.profiler = None;
                state.outcome = state.pass.map(|_| Err(error.clone()));
                return Err(error);
            }
            state.pass = Some(pass);
        }
        state.list_open = true;
        Ok(Ranges { replay: self.clone(), stream, open: Vec::new(), recording: true })
    }

    pub(super) fn begin(
        &self,
        stream: StreamHandle,
        key: SegmentKey,
        level: u32,
    ) -> Result<Result<RangeUse, Missing>, Error> {
        let mut state = self.state.lock();
        let pass = state.pass.unwrap_or(0);
        let range_use = state.tracker.add_use(pass, key, level);
        if let Ok(RangeUse { range, measured: true }) = range_use {
            state.with_profiler(|profiler| {
                profiler.drain(stream, self.limits.time)?;
                profiler.push(range)
            })?;
        }
        Ok(range_use)
    }

    pub(super) fn end(&self, stream: StreamHandle) -> Result<(), Error> {
        self.state.lock().with_profiler(|profiler| {
            profiler.drain(stream, self.limits.time)?;
            profiler.pop()
        })
    }

    pub(super) fn end_list(&self) {
        self.state.lock().list_open = false;
    }

    /// Gives CUPTI's profiler up. A group that has not reached its last pass is lost.
    pub(crate) fn close(&self) -> Result<(), Error> {
        let mut state = self.state.lock();
        let Some(pass) = state.pass.filter(|_| state.outcome.is_none()) else {
            state.profiler = None;
            return Ok(());
        };
        self.check_no_list(&state)?;
        self.wait_for_gpu(pass + 1)?;
        state.outcome = Some(match pass + 1 == self.passes {
            true => self.stop_pass(&mut state),
            false => Err(Error::Unsupported(format!(
                "another pass began between passes {} and {}, which CUPTI must run back to back; \
                 restart the session, and record its passes in order",
                self.in_plan(pass),
                self.in_plan(pass + 1),
            ))),
        });
        state.profiler = None;
        Ok(())
    }

    pub(super) fn read(&self, segments: &[Segment]) -> Result<Reading, Error> {
        self.close()?;
        let state = self.state.lock();
        state.outcome.clone().transpose()?;
        let rows = segments.iter().map(|segment| state.tracker.values(segment.begin));
        Ok(Reading::Values { columns: metrics::columns(&self.types, rows), durations: Vec::new() })
    }

    fn in_plan(&self, pass: u32) -> usize {
        self.first + pass as usize
    }

    fn check_no_list(&self, state: &State) -> Result<(), Error> {
        match state.pass.filter(|_| state.list_open) {
            None => Ok(()),
            Some(pass) => Err(Error::Unsupported(format!(
                "a list of pass {} is still recording, and CUPTI counts for the whole context; \
                 record one list at a time, on one thread at a time",
                self.in_plan(pass)
            ))),
        }
    }

    /// CUPTI would wait for earlier work too, but without a limit.
    fn wait_for_gpu(&self, pass: u32) -> Result<(), Error> {
        let pass = self.in_plan(pass);
        let busy = Error::PassBusy { pass, other: pass.saturating_sub(1) };
        self.gpu.wait_for_lists(self.limits.time)?.then_some(()).ok_or(busy)
    }

    fn start_pass(&self, state: &mut State) -> Result<(), Error> {
        let profiler = match state.profiler.take() {
            Some(profiler) => profiler,
            None => Profiler::enable(&self.gpu, &state.config, self.limits.ranges)?,
        };
        state.profiler.insert(profiler).start_pass()
    }

    /// Stops the latest pass, and takes the values of its level if it is the last of that.
    fn stop_pass(&self, state: &mut State) -> Result<(), Error> {
        let (Some(pass), Some(mut profiler)) = (state.pass, state.profiler.take()) else {
            return Ok(());
        };
        let level_ends = (pass + 1).is_multiple_of(self.passes / self.limits.levels);
        if profiler.stop_pass()? != level_ends {
            let reason = "CUPTI needs another number of passes than it said when they were planned";
            return Err(Error::Driver { call: "cuptiRangeProfilerStop", reason: reason.into() });
        }
        if !level_ends {
            state.profiler = Some(profiler);
            return Ok(());
        }
        for (range, values) in profiler.decode(&mut state.config)? {
            state.tracker.fill(range, values);
        }
        Ok(())
    }
}

impl State {
    /// After a failure nothing tells which range CUPTI has open, so the group is lost.
    fn with_profiler(
        &mut self,
        call: impl FnOnce(&mut Profiler) -> Result<(), Error>,
    ) -> Result<(), Error> {
        if self.outcome.is_none()
            && let Some(Err(error)) = self.profiler.as_mut().map(call)
        {
            self.outcome = Some(Err(error));
        }
        self.outcome.clone().unwrap_or(Ok(()))
    }
}
