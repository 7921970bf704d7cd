//! The layer's counters. Each lies in one or more banks, and a pass measures one bank.

use ash::vk::{
    self, PerformanceCounterScopeKHR as Scope, PerformanceCounterStorageKHR as Storage,
    PerformanceCounterUnitKHR as Unit,
};

/// What ran between the begin and the end of a query.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Work {
    pub(crate) vertices: u64,
    pub(crate) draws: u64,
    pub(crate) workgroups: u64,
}

impl Work {
    pub(crate) fn plus(self, other: Self) -> Self {
        Self {
            vertices: self.vertices + other.vertices,
            draws: self.draws + other.draws,
            workgroups: self.workgroups + other.workgroups,
        }
    }
}

pub(crate) struct Counter {
    pub(crate) name: &'static std::ffi::CStr,
    pub(crate) unit: Unit,
    pub(crate) scope: Scope,
    pub(crate) storage: Storage,
    pub(crate) banks: &'static [u32],
    /// What each of its banks adds.
    pub(crate) value: fn(Work) -> f64,
}

const fn counter(
    name: &'static std::ffi::CStr,
    storage: Storage,
    banks: &'static [u32],
    value: fn(Work) -> f64,
) -> Counter {
    Counter { name, unit: Unit::GENERIC, scope: Scope::COMMAND, storage, banks, value }
}

fn vertices(work: Work) -> f64 {
    work.vertices as f64
}

static ALL: [Counter; 12] = [
    counter(c"Vertices", Storage::UINT64, &[0], vertices),
    counter(c"Draws", Storage::UINT32, &[0], |work| work.draws as f64),
    counter(c"Workgroups", Storage::INT64, &[1], |work| work.workgroups as f64),
    counter(c"Half Vertices", Storage::FLOAT32, &[1], |work| vertices(work) / 2.0),
    Counter { unit: Unit::PERCENTAGE, ..counter(c"Busy", Storage::FLOAT64, &[2], |_| 62.5) },
    counter(c"Debt", Storage::INT32, &[2], |work| -(work.draws as f64)),
    Counter {
        scope: Scope::RENDER_PASS,
        ..counter(c"Tile Vertices", Storage::UINT64, &[0], vertices)
    },
    Counter {
        scope: Scope::COMMAND_BUFFER,
        ..counter(c"Buffer Vertices", Storage::UINT64, &[0], vertices)
    },
    counter(c"Triple Vertices", Storage::UINT64, &[0, 1, 2], vertices),
    Counter { unit: Unit::NANOSECONDS, ..counter(c"GpuTime", Storage::UINT64, &[0], |_| 7.0) },
    // ANV's rate in GB/s and Turnip's total, as they name them.
    counter(c"GPU MEMORY BYTE READ BW", Storage::FLOAT32, &[0], |_| 12.5),
    counter(c"Texture Memory Read BW (Bytes)", Storage::UINT64, &[0], vertices),
];

/// The graphics family has all; the compute family two, at other indexes; the transfer family none.
pub(crate) fn of_family(family: u32) -> Vec<&'static Counter> {
    match family {
        0 => ALL.iter().collect(),
        1 => vec![&ALL[4], &ALL[2]],
        _ => Vec::new(),
    }
}

/// The bank of each pass that these counters need.
pub(crate) fn passes(counters: &[&Counter]) -> Vec<u32> {
    (0..3).filter(|bank| counters.iter().any(|counter| counter.banks.contains(bank))).collect()
}

impl Counter {
    /// The bytes that a narrow type leaves over are filled, to catch a reader of the wrong width.
    pub(crate) fn encode(&self, value: f64) -> vk::PerformanceCounterResultKHR {
        let mut result = vk::PerformanceCounterResultKHR { uint64: u64::MAX };
        match self.storage {
            Storage::INT32 => result.int32 = value as i32,
            Storage::INT64 => result.int64 = value as i64,
            Storage::UINT32 => result.uint32 = value as u32,
            Storage::UINT64 => result.uint64 = value as u64,
            Storage::FLOAT32 => result.float32 = value as f32,
            _ => result.float64 = value,
        }
        result
    }
}
