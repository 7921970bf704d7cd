//! A sampler for a driver that has none. The commands really run, under the validation layer, but
//! their timestamps and counts are those of a simulated clock that advances at each submission.

use std::{
    collections::HashMap,
    ffi::{CStr, c_void},
    ops::Range,
    slice,
    sync::{Arc, LazyLock},
};

use ash::vk;
use gpa_core::{
    CounterInfo, Error, SamplerProvider, Source, ValueType,
    sampling::{Activity, Limits, Quantity, Reporter, Reports, Sampler, Settings},
};
use gpa_counters::{CatalogBuilder, CounterDesc, DriverPasses, RawCounter, RawDesc};
use gpa_test_vulkan::{Instance, Rig};
use gpa_vulkan::{Context, ContextDesc};
use parking_lot::{Mutex, MutexGuard};

/// Each needs a pass of its own. The second counts twice what the first does.
pub(crate) const COUNTERS: [&str; 2] = ["unit__once.sum", "unit__twice.sum"];
const TIMESTAMP_TIME: u64 = 650;
const WORK_TIME: u64 = 5_000;

#[derive(Clone, Copy)]
pub(crate) enum Step {
    Timestamp(vk::QueryPool, u32),
    Work(u64),
    /// Work that goes on through the next gap.
    LongWork(u64),
    Execute(vk::CommandBuffer),
}

#[derive(Default)]
struct State {
    next: Option<ash::Device>,
    steps: HashMap<vk::CommandBuffer, Vec<Step>>,
    timestamps: HashMap<(vk::QueryPool, u32), u64>,
    now: u64,
    busy: Vec<(Range<u64>, u64)>,
}

static STATE: LazyLock<Mutex<State>> = LazyLock::new(Mutex::default);

pub(crate) fn note(commands: vk::CommandBuffer, step: Step) {
    STATE.lock().steps.entry(commands).or_default().push(step);
}

fn next() -> ash::Device {
    STATE.lock().next.clone().unwrap()
}

impl State {
    fn run(&mut self, commands: vk::CommandBuffer) {
        for step in self.steps.remove(&commands).unwrap_or_default() {
            match step {
                Step::Timestamp(pool, query) => {
                    self.now += TIMESTAMP_TIME;
                    self.timestamps.insert((pool, query), self.now);
                }
                Step::Work(count) | Step::LongWork(count) => {
                    let time = WORK_TIME + if let Step::Work(_) = step { 0 } else { 22_000 };
                    self.busy.push((self.now..self.now + time, count));
                    self.now += WORK_TIME;
                }
                Step::Execute(secondary) => self.run(secondary),
            }
        }
    }
}

unsafe extern "system" fn write_timestamp(
    commands: vk::CommandBuffer,
    stage: vk::PipelineStageFlags,
    pool: vk::QueryPool,
    query: u32,
) {
    note(commands, Step::Timestamp(pool, query));
    unsafe { next().cmd_write_timestamp(commands, stage, pool, query) };
}

unsafe extern "system" fn dispatch(commands: vk::CommandBuffer, x: u32, y: u32, z: u32) {
    note(commands, Step::Work(1));
    unsafe { next().cmd_dispatch(commands, x, y, z) };
}

unsafe extern "system" fn submit(
    queue: vk::Queue,
    count: u32,
    batches: *const vk::SubmitInfo<'_>,
    fence: vk::Fence,
) -> vk::Result {
    for batch in (0..count as usize).map(|at| unsafe { &*batches.add(at) }) {
        let buffers = (0..batch.command_buffer_count as usize)
            .map(|at| unsafe { *batch.p_command_buffers.add(at) });
        buffers.for_each(|commands| STATE.lock().run(commands));
    }
    unsafe { (next().fp_v1_0().queue_submit)(queue, count, batches, fence) }
}

unsafe extern "system" fn read(
    device: vk::Device,
    pool: vk::QueryPool,
    first: u32,
    count: u32,
    size: usize,
    data: *mut c_void,
    stride: vk::DeviceSize,
    flags: vk::QueryResultFlags,
) -> vk::Result {
    let result = unsafe {
        (next().fp_v1_0().get_query_pool_results)(
            device, pool, first, count, size, data, stride, flags,
        )
    };
    let words = unsafe { slice::from_raw_parts_mut(data.cast::<u64>(), size / 8) };
    for (query, words) in (first..first + count).zip(words.chunks_mut(stride as usize / 8)) {
        words[0] = STATE.lock().timestamps.get(&(pool, query)).copied().unwrap_or(words[0]);
    }
    result
}

struct Simulated;

impl DriverPasses for Simulated {
    fn passes(&self, raw: &[&RawCounter]) -> Result<u32, String> {
        Ok(raw.len() as u32)
    }
}

impl Sampler for Simulated {
    fn add_counters(&self, catalog: &mut CatalogBuilder) {
        for name in COUNTERS {
            catalog.raw(RawDesc::new(name, Source::Hardware).driver_scheduled());
            catalog.counter(CounterDesc::new(CounterInfo::new(name, ValueType::U64)).raw([name]));
        }
        catalog.driver(Arc::new(Self));
    }

    fn quantity(&self, raw: &str) -> Option<Quantity> {
        COUNTERS.contains(&raw).then_some(Quantity {
            value_type: ValueType::U64,
            is_rate: false,
            idle_limit: None,
        })
    }

    fn limits(&self) -> Limits {
        Limits {
            shortest_period: 8_000,
            longest_period: 8_000,
            most_reports: u64::MAX,
            skew: 1_000,
            has_timestamp_clock: true,
            timestamp_time: 600,
            unseen_switch_time: None,
        }
    }

    fn open(&self, settings: &Settings) -> Result<Box<dyn Reporter>, Error> {
        let factor = 1 + u64::from(settings.counters[0] == COUNTERS[1]);
        Ok(Box::new(Running { period: settings.period, factor, start: 0 }))
    }
}

struct Running {
    period: u64,
    factor: u64,
    start: u64,
}

impl Reporter for Running {
    fn start(&mut self) -> Result<(), Error> {
        let mut state = STATE.lock();
        self.start = state.now;
        state.now += 100_000;
        Ok(())
    }

    fn stop(&mut self) -> Result<Reports, Error> {
        let (state, period) = (STATE.lock(), self.period);
        let mut reports = Reports { period, values: vec![Vec::new()], ..Reports::default() };
        for start in (self.start..state.now + period).step_by(period as usize) {
            let during = state
                .busy
                .iter()
                .filter(|(time, _)| time.start < start + period && start < time.end);
            let begun = during.clone().filter(|(time, _)| time.start >= start);
            reports.ends.push(start + period);
            reports.activity.push(Activity { shaders: during.count() > 0, ..Activity::default() });
            reports.values[0].push(begun.map(|(_, count)| count * self.factor).sum::<u64>() as f64);
        }
        Ok(reports)
    }
}

/// A context with the sampler, and the sole use of the simulation.
pub(crate) fn open(rig: &Rig) -> (MutexGuard<'static, ()>, Context) {
    static USE: Mutex<()> = Mutex::new(());
    let (alone, Instance { entry, handle, gpu, .. }) = (USE.lock(), &rig.instance);
    *STATE.lock() = State { next: Some(rig.device.clone()), now: 1 << 40, ..State::default() };
    let load = |name: &CStr| match name.to_bytes() {
        b"vkCmdWriteTimestamp" => write_timestamp as *const c_void,
        b"vkCmdDispatch" => dispatch as _,
        b"vkQueueSubmit" => submit as _,
        b"vkGetQueryPoolResults" => read as _,
        _ => unsafe { handle.get_device_proc_addr(rig.device.handle(), name.as_ptr()) }
            .map_or(std::ptr::null(), |found| found as _),
    };
    let desc = ContextDesc::new(*gpu, rig.features)
        .sampler(SamplerProvider::new(|_| Ok(Some(Arc::new(Simulated)))));
    let device = unsafe { ash::Device::load_with(load, rig.device.handle()) };
    let context = unsafe { Context::new(entry, handle, &device, desc) }.unwrap();
    // So that the sampler is not stopped early on a slow machine.
    context.backend().expect_duration(Some(crate::support::LIMIT));
    (alone, context)
}
