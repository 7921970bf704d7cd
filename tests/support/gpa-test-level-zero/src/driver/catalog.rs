//! Metric groups, and what each metric makes of a report.

use serde_json::Value;

use crate::types::*;

const METRIC_TYPES: [&str; 8] =
    ["DURATION", "EVENT", "EVENT_WITH_RANGE", "THROUGHPUT", "TIMESTAMP", "FLAG", "RATIO", "RAW"];
const VALUE_TYPES: [&str; 6] = ["UINT32", "UINT64", "FLOAT32", "FLOAT64", "BOOL8", "FUTURE"];

/// What a metric counts for each byte that is filled: from 1 to 97, by its name. A real metric
/// reads the bytes plus its weight, modulo 100.
pub fn weight(metric: &str) -> u64 {
    metric.bytes().fold(0, |hash, byte| (hash * 31 + u64::from(byte)) % 97) + 1
}

#[derive(Clone)]
pub(super) struct Metric {
    pub(super) name: String,
    pub(super) metric_type: u32,
    pub(super) value_type: u32,
    pub(super) unit: String,
    weight: u64,
}

pub(super) struct Group {
    pub(super) name: String,
    pub(super) over_time: bool,
    pub(super) domain: u32,
    pub(super) metrics: Vec<Metric>,
}

/// One tile's raw data.
#[derive(Clone, Copy, Default)]
pub(super) struct Report {
    pub(super) group: u64,
    pub(super) tile: u64,
    pub(super) begin: u64,
    pub(super) nanoseconds: u64,
    pub(super) bytes: u64,
    pub(super) marker: u64,
    /// The weight of a flag that is set, or 0.
    pub(super) flag: u64,
}

impl Report {
    /// As large as a stream report of Tiger Lake.
    pub(super) const SIZE: usize = 256;

    pub(super) fn write(&self, to: &mut Vec<u8>) {
        let Self { group, tile, begin, nanoseconds, bytes, marker, flag } = *self;
        let end = to.len() + Self::SIZE;
        for field in [group, tile, begin, nanoseconds, bytes, marker, flag] {
            to.extend_from_slice(&field.to_le_bytes());
        }
        to.resize(end, 0);
    }

    pub(super) fn read(from: &[u8; Self::SIZE]) -> Self {
        let [group, tile, begin, nanoseconds, bytes, marker, flag] =
            std::array::from_fn(|at| u64::from_le_bytes(from.as_chunks().0[at]));
        Self { group, tile, begin, nanoseconds, bytes, marker, flag }
    }
}

impl Metric {
    fn new([name, metric_type, value_type, unit]: [&str; 4]) -> Self {
        let find = |names: &[&str], name| names.iter().position(|known| *known == name);
        Self {
            name: name.to_owned(),
            metric_type: find(&METRIC_TYPES, metric_type).expect("a metric type") as u32,
            value_type: find(&VALUE_TYPES, value_type).expect("a value type") as u32,
            unit: unit.to_owned(),
            weight: weight(name),
        }
    }

    pub(super) fn value(&self, report: &Report) -> zet_typed_value_t {
        let count = match self.name.as_str() {
            "GpuTime" => report.nanoseconds,
            "AvgGpuCoreFrequencyMHz" => 1000 + 200 * report.tile,
            "QueryBeginTime" => report.begin,
            "ReportReason" => {
                if report.marker == 0 {
                    1
                } else {
                    4
                }
            }
            // As on older chips, the timer's reports hold noise here.
            "StreamMarker" => {
                if report.marker == 0 {
                    0xdead
                } else {
                    report.marker
                }
            }
            _ => report.bytes * self.weight,
        };
        let real = ((report.bytes + self.weight) % 100) as f32;
        // The bytes of the union that a narrow value leaves alone are not zero.
        let noise = 0xa5a5_a5a5_0000_0000;
        let (r#type, value) = match self.value_type {
            ZET_VALUE_TYPE_UINT64 if self.name == "Narrowed" => {
                (ZET_VALUE_TYPE_UINT32, noise | count)
            }
            narrow @ ZET_VALUE_TYPE_UINT32 => (narrow, noise | count),
            single @ ZET_VALUE_TYPE_FLOAT32 => (single, noise | u64::from(real.to_bits())),
            double @ ZET_VALUE_TYPE_FLOAT64 => (double, f64::from(real).to_bits()),
            flag @ ZET_VALUE_TYPE_BOOL8 => (flag, noise | u64::from(report.flag == self.weight)),
            other => (other, count),
        };
        zet_typed_value_t { r#type, value }
    }
}

pub(super) fn small() -> Vec<Group> {
    const COMMON: &str = "GpuTime DURATION UINT64 ns, AvgGpuCoreFrequencyMHz EVENT UINT64 MHz, \
        QueryBeginTime TIMESTAMP UINT64 ns";
    const FLAGS: &str = "ReportLost FLAG BOOL8, ReportInconsistent FLAG BOOL8, \
        OverrunOccured FLAG BOOL8";
    const MARKERS: &str = "ReportReason EVENT UINT64, StreamMarker RAW UINT64";
    const COMPUTE: &str = "CsThreads EVENT UINT64 threads, EuActive DURATION FLOAT32 percent";
    const MEMORY: &str = "BytesWritten THROUGHPUT UINT64 bytes, WriteRate THROUGHPUT FLOAT64 GBpS";
    const TYPES: &str = "Small EVENT UINT32 events, Narrowed EVENT UINT64 events, \
        Novel EVENT FUTURE events, ContextId RAW UINT64, EuActive EVENT UINT64 cycles";
    let group = |name: &str, over_time, domain, parts: &[&str]| {
        let rows = [COMMON].iter().chain(parts).flat_map(|part| part.split(", "));
        let metric = |row: &str| {
            let mut words = row.split(' ');
            Metric::new(std::array::from_fn(|_| words.next().unwrap_or_default()))
        };
        Group { name: name.to_owned(), over_time, domain, metrics: rows.map(metric).collect() }
    };
    vec![
        group("ComputeBasic", true, 1, &[COMPUTE, MARKERS]),
        group("ComputeBasic", false, 1, &[COMPUTE, FLAGS]),
        group("Memory", true, 1, &[MEMORY]),
        group("Memory", false, 1, &[MEMORY, FLAGS]),
        group("Types", false, 1, &[TYPES, FLAGS]),
        group("Media", true, 2, &["Frames EVENT UINT64 events"]),
        group("Media", false, 2, &["Frames EVENT UINT64 events", FLAGS]),
    ]
}

/// The groups of a real chip, from a file of reference data.
pub(super) fn load(path: &str) -> Vec<Group> {
    let file: Value = serde_json::from_slice(&std::fs::read(path).expect(path)).expect(path);
    let items = |value: &Value| value.as_array().cloned().unwrap_or_default().into_iter();
    let metric = |index: Value| {
        let row = &file["metrics"][index.as_u64().expect("an index") as usize];
        Metric::new(std::array::from_fn(|column| row[column].as_str().unwrap_or_default()))
    };
    let group = |group: Value| Group {
        name: group["name"].as_str().expect("a name").to_owned(),
        over_time: group["sampling"] == "time",
        domain: group["domain"].as_u64().expect("a domain") as u32,
        metrics: items(&group["metrics"]).map(metric).collect(),
    };
    items(&file["groups"]).map(group).collect()
}
