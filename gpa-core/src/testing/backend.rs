//! The simulator's side of the backend trait.

use std::{sync::Arc, time::Duration};

use gpa_counters::{Catalog, Combine, RawCounter, RawId, standard, testing::check_pass};
use parking_lot::Mutex;

use super::{
    Commands, Gpu, Simulator, Submission, Work,
    commands::Command,
    gpu::{Fence, Written},
};
use crate::{
    Column, DeviceInfo, Error, ListOptions, Source, Value,
    backend::{
        Backend, Begin, Begun, End, Executed, PassDesc, Placement, Progress, Reading, Rules,
        SessionDesc, Span, Submitted,
    },
};

const TIMESTAMP_COUNTERS: [&str; 4] = [
    standard::GPU_TIME,
    standard::EXECUTION_DURATION,
    standard::EXECUTION_START,
    standard::EXECUTION_END,
];

pub struct Pass {
    index: usize,
    raw: Vec<RawId>,
    timestamps: bool,
    hardware: bool,
    is_exclusive: bool,
}

pub struct List {
    commands: Commands,
    timestamps: bool,
    /// As on Vulkan, the results of hardware queries are not.
    copyable: bool,
    marks: u32,
    query_open: bool,
    gpu: Gpu,
}

impl List {
    fn mark(&mut self, command: Command) -> u32 {
        self.commands.push(command);
        self.marks += 1;
        self.marks - 1
    }
}

impl Drop for List {
    fn drop(&mut self) {
        self.gpu.0.lock().lists -= 1;
    }
}

fn refusal(call: &'static str, reason: impl Into<String>) -> Error {
    Error::Driver { call, reason: reason.into() }
}

impl Backend for Simulator {
    type Target = Commands;
    type Recorder<'a> = ();
    type Session = ();
    type Pass = Pass;
    type List = List;
    type Submission = Submission;
    type Completion = Arc<Mutex<Fence>>;

    const REUSES_LISTS: bool = true;

    fn device(&self) -> &DeviceInfo {
        &self.device
    }

    fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    fn open_session(&self, _: &SessionDesc<'_>) -> Result<(), Error> {
        self.gpu.call("open_session")
    }

    fn open_pass(&self, (): &(), desc: &PassDesc<'_>) -> Result<(Pass, Rules), Error> {
        self.gpu.call("open_pass")?;
        let own_source = |&raw: &RawId| self.catalog.raw(raw).source() == desc.source;
        let planned: Vec<_> = desc.raw.iter().copied().filter(own_source).collect();
        if desc.group.is_none() {
            check_pass(&self.catalog, &planned, desc.sets)
                .map_err(|why| refusal("open_pass", why))?;
        }
        let named = |&raw: &RawId| TIMESTAMP_COUNTERS.contains(&self.catalog.raw(raw).name());
        let timestamps = desc.raw.iter().all(named);
        let hardware = desc.source == Source::Hardware && !desc.raw.is_empty();
        let placement = match (timestamps, hardware) {
            (true, _) => Placement::Overlapping,
            (false, true) => self.hardware_placement,
            (false, false) => Placement::OneAtATime,
        };
        let is_exclusive = hardware && self.hardware_runs_alone;
        let pass =
            Pass { index: desc.index, raw: desc.raw.to_vec(), timestamps, hardware, is_exclusive };
        Ok((pass, Rules { placement, inheritable: !hardware, is_exclusive }))
    }

    fn begin_list(
        &self,
        pass: &Pass,
        commands: Commands,
        _: &ListOptions,
        _: u32,
    ) -> Result<List, Error> {
        self.gpu.call("begin_list")?;
        self.gpu.0.lock().lists += 1;
        commands.0.lock().sampled = true;
        let gpu = self.gpu.clone();
        let (timestamps, copyable) = (pass.timestamps, !pass.hardware);
        Ok(List { commands, timestamps, copyable, marks: 0, query_open: false, gpu })
    }

    fn begin(&self, list: &mut List, (): &mut (), begin: &Begin<'_>) -> Result<Begun, Error> {
        self.gpu.call("begin")?;
        if list.timestamps {
            return Ok(Begun::At(begin.touches.unwrap_or_else(|| list.mark(Command::Timestamp))));
        }
        if std::mem::replace(&mut list.query_open, true) {
            return Err(refusal("begin", "a query is open already"));
        }
        Ok(Begun::At(list.mark(Command::BeginQuery)))
    }

    fn end(&self, list: &mut List, (): &mut (), end: End) -> Result<u32, Error> {
        let mark = if list.timestamps {
            list.mark(Command::Timestamp)
        } else {
            list.query_open = false;
            list.commands.push(Command::EndQuery);
            end.begin
        };
        self.gpu.call("end").map(|()| mark)
    }

    fn copies_results(&self, list: &List) -> bool {
        list.copyable
    }

    fn submit(
        &self,
        pass: &Pass,
        _: u32,
        lists: &[Submitted<'_, Self>],
    ) -> Result<(Submission, Self::Completion), Error> {
        self.gpu.call("submit")?;
        if lists.iter().any(|submitted| submitted.list.query_open) {
            return Err(refusal("submit", "a list ends with a query open"));
        }
        if pass.is_exclusive {
            let active = &mut self.gpu.0.lock().active;
            if active.0 != pass.index && active.1 > 0 {
                return Err(refusal("submit", "the work of another pass has yet to run"));
            }
            *active = (pass.index, active.1 + 1);
        }
        let buffers =
            lists.iter().map(|submitted| submitted.list.commands.0.lock().commands.clone());
        let fence = Arc::new(Mutex::new(Fence(Progress::Pending, Vec::new())));
        let submission = Submission {
            gpu: self.gpu.clone(),
            buffers: buffers.collect(),
            activates: pass.is_exclusive,
            fence: fence.clone(),
        };
        Ok((submission, fence))
    }

    fn wait(&self, fence: &mut Self::Completion, limit: Duration) -> Result<Progress, Error> {
        let progress = fence.lock().0;
        if progress == Progress::Pending {
            if self.gpu.0.lock().lost {
                return Err(Error::DeviceLost);
            }
            std::thread::sleep(limit);
        }
        Ok(progress)
    }

    fn read(
        &self,
        pass: &Pass,
        fence: &mut Self::Completion,
        execution: &Executed<'_, Self>,
    ) -> Result<Reading, Error> {
        self.gpu.call("read")?;
        let fence = fence.lock();
        let index = execution.call.map_or(0, |call| call + 1);
        let written = fence.1.get(execution.position).and_then(|written| written.get(index));
        let Written { timestamps, queries } =
            written.ok_or_else(|| refusal("read", "the secondary command buffer did not run"))?;
        let segments = execution.segments.iter();
        if pass.timestamps {
            let mask = u64::MAX >> (64 - self.clock.bits);
            let at = |mark: u32| Some(timestamps.get(mark as usize)? & mask);
            let spans = segments.map(|s| Some(Span { begin: at(s.begin)?, end: at(s.end)? }));
            return Ok(Reading::Spans { clock: self.clock, spans: spans.collect() });
        }
        let work = segments.map(|s| queries.get(s.begin as usize).map_or(&[][..], Vec::as_slice));
        let column = |&raw: &RawId| {
            let raw = self.catalog.raw(raw);
            let mut column = Column::new(raw.value_type());
            column.extend(work.clone().map(|work| count(raw, work)));
            column
        };
        let columns = pass.raw.iter().map(column).collect();
        Ok(Reading::Values { columns, durations: work.map(duration).collect() })
    }
}

fn duration(work: &[Work]) -> u64 {
    work.iter().map(|work| work.nanoseconds).sum()
}

/// What hardware would report for a query around this work.
fn count(raw: &RawCounter, work: &[Work]) -> Value {
    let mut values = work.iter().map(|work| (work.counts)(raw.name()));
    Value::U64(match raw.combine() {
        Combine::Sum => values.sum(),
        Combine::First => values.next().unwrap_or(0),
        Combine::Max => values.max().unwrap_or(0),
        Combine::Mean => {
            let weighted = values.zip(work).map(|(value, work)| (value * work.nanoseconds) as f64);
            return Value::F64(weighted.sum::<f64>() / duration(work).max(1) as f64);
        }
        _ => values.next_back().unwrap_or(0),
    })
}
