//! One hardware counter, as the driver describes it.

use ash::vk::{self, PerformanceCounterStorageKHR as Storage, PerformanceCounterUnitKHR as Unit};
use gpa_core::{CounterInfo, ValueType};
use gpa_counters::Combine;

use crate::adapter::text;

/// The least work that a hardware counter can measure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Scope {
    /// Any command.
    Command,
    /// Whole render passes, and commands outside them.
    RenderPass,
    /// Whole command buffers: see [`SampleDesc::whole_list`](gpa_core::SampleDesc::whole_list).
    CommandBuffer,
}

/// A counter of `VK_KHR_performance_query`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct HardwareCounter {
    /// Its name, unit and description, as the catalog has them.
    pub info: CounterInfo,
    /// The least work that it can measure.
    pub scope: Scope,
    /// How the driver stores it. Signed and real numbers are read as `f64`.
    pub storage: Storage,
    /// Whether counting it slows the GPU, and whether other work disturbs it.
    pub flags: vk::PerformanceCounterDescriptionFlagsKHR,
    /// Each family that has it, with its index there.
    pub(super) indexes: Vec<(u32, u32)>,
}

/// Words that mark a ratio, rate or extreme, whatever unit the driver claims. RADV gives its cache
/// hit ratios in bytes.
const NOT_A_TOTAL: [&str; 14] = [
    "ratio",
    "rate",
    "percent",
    "percentage",
    "per",
    "average",
    "avg",
    "mean",
    "frequency",
    "utilization",
    "max",
    "maximum",
    "min",
    "minimum",
];

/// Words that mark a rate only in a real number. ANV gives GB/s as `… BW` without a unit, whereas
/// Turnip's `… BW (Bytes)` are whole numbers, and totals.
const RATE_IF_REAL: [&str; 2] = ["bw", "bandwidth"];

fn has_word(text: &str, among: &[&str]) -> bool {
    // Words are split at changes of case too, for names such as `EuAvgIpcRate`.
    let mut words = String::new();
    let mut after_lower_case = false;
    for letter in text.chars() {
        if !letter.is_alphabetic() || (letter.is_uppercase() && after_lower_case) {
            words.push(' ');
        }
        words.extend(letter.to_lowercase().filter(|letter| letter.is_alphabetic()));
        after_lower_case = letter.is_lowercase();
    }
    words.split(' ').any(|word| among.contains(&word))
}

fn names_a_ratio(text: &str) -> bool {
    text.contains('%') || has_word(text, &NOT_A_TOTAL)
}

impl HardwareCounter {
    /// `None` if its scope or storage is newer than this crate.
    pub(super) fn new(
        counter: &vk::PerformanceCounterKHR<'_>,
        description: &vk::PerformanceCounterDescriptionKHR<'_>,
    ) -> Option<Self> {
        let scope = match counter.scope {
            vk::PerformanceCounterScopeKHR::COMMAND => Scope::Command,
            vk::PerformanceCounterScopeKHR::RENDER_PASS => Scope::RenderPass,
            vk::PerformanceCounterScopeKHR::COMMAND_BUFFER => Scope::CommandBuffer,
            _ => return None,
        };
        let value_type = match counter.storage {
            Storage::UINT32 | Storage::UINT64 => ValueType::U64,
            Storage::INT32 | Storage::INT64 | Storage::FLOAT32 | Storage::FLOAT64 => ValueType::F64,
            _ => return None,
        };
        // A comma or star would make the name a list or a pattern.
        let name = text(description.name_as_c_str()).replace([',', '*', '`'], "_");
        let mut info = CounterInfo::new(name.replace(char::is_control, " "), value_type);
        info.group = text(description.category_as_c_str());
        info.description = text(description.description_as_c_str());
        let (unit, unit_adds) = match counter.unit {
            Unit::BYTES if names_a_ratio(&info.name) => ("", false),
            Unit::GENERIC => ("", true),
            Unit::NANOSECONDS => ("ns", true),
            Unit::BYTES => ("bytes", true),
            Unit::CYCLES => ("cycles", true),
            Unit::PERCENTAGE => ("percent", false),
            Unit::BYTES_PER_SECOND => ("bytes/s", false),
            Unit::KELVIN => ("K", false),
            Unit::WATTS => ("W", false),
            Unit::VOLTS => ("V", false),
            Unit::AMPS => ("A", false),
            Unit::HERTZ => ("Hz", false),
            _ => ("", false),
        };
        info.unit = unit.into();
        let is_real = matches!(counter.storage, Storage::FLOAT32 | Storage::FLOAT64);
        let is_no_total =
            |text: &str| names_a_ratio(text) || (is_real && has_word(text, &RATE_IF_REAL));
        info.additive = unit_adds && !is_no_total(&info.name) && !is_no_total(&info.description);
        let (storage, flags) = (counter.storage, description.flags);
        Some(Self { info, scope, storage, flags, indexes: Vec::new() })
    }

    /// The queue families that can count it.
    pub fn queue_families(&self) -> impl Iterator<Item = u32> + '_ {
        self.indexes.iter().map(|&(family, _)| family)
    }

    pub(super) fn index_in(&self, family: u32) -> Option<u32> {
        self.indexes.iter().find(|&&(has, _)| has == family).map(|&(_, index)| index)
    }

    /// A performance query has no duration to weight a mean by.
    pub(super) fn combine(&self) -> Combine {
        if self.info.additive { Combine::Sum } else { Combine::None }
    }

    /// Turns a `VkPerformanceCounterResultKHR` into the bits of a column.
    pub(super) fn decode(&self, result: u64) -> u64 {
        let [a, b, c, d, ..] = result.to_ne_bytes();
        match self.storage {
            Storage::UINT32 => u32::from_ne_bytes([a, b, c, d]).into(),
            Storage::INT32 => f64::from(i32::from_ne_bytes([a, b, c, d])).to_bits(),
            Storage::FLOAT32 => f64::from(f32::from_ne_bytes([a, b, c, d])).to_bits(),
            Storage::INT64 => (result as i64 as f64).to_bits(),
            _ => result,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::names_a_ratio;

    #[test]
    fn ratios_are_known_by_whole_words() {
        let ratios = ["L1 cache hit ratio", "EuAvgIpcRate", "Waves per SIMD", "% busy", "GPU_MAX"];
        assert_eq!(ratios.map(names_a_ratio), [true; 5]);
        let totals = ["Operations", "Generated primitives", "Performed loads", "VRAM read size"];
        assert_eq!(totals.map(names_a_ratio), [false; 4]);
    }
}
