//! From CUPTI's metrics to counters, and from its numbers to their values.

use std::sync::Arc;

use cudarc::cupti::sys::CUpti_MetricType::{self, *};
use gpa_core::{
    Accuracy, Catalog, Column, CounterInfo, Error, Missing, MissingKind, Source, Value,
};
use gpa_counters::{
    CatalogBuilder, Combine, CounterDesc, DriverPasses, RawCounter, RawDesc, ValueType,
    standard::{self, Support},
};

use super::host::{Chip, Config, Host, Metric, Mode};

pub(crate) const THROUGHPUT_GROUP: &str = "Throughput";

/// Name, metric and description of each counter in [`THROUGHPUT_GROUP`].
const THROUGHPUTS: [(&str, &str, &str); 3] = [
    (
        "ComputeThroughput",
        "sm__throughput.avg.pct_of_peak_sustained_elapsed",
        "How close the busiest part of the multiprocessors is to its peak",
    ),
    (
        "MemoryThroughput",
        "gpu__compute_memory_throughput.avg.pct_of_peak_sustained_elapsed",
        "How close the busiest part of the caches and memory is to its peak",
    ),
    (
        "DRAMThroughput",
        "gpu__dram_throughput.avg.pct_of_peak_sustained_elapsed",
        "How close device memory is to its peak bandwidth",
    ),
];

/// A suffix, its unit with `_` for the metric's own, and what it means.
type Suffix = (&'static str, &'static str, &'static str);

pub(super) const OF_ELAPSED: Suffix =
    (".avg.pct_of_peak_sustained_elapsed", "percent", "share of the peak");
const OF_ACTIVE: Suffix =
    (".avg.pct_of_peak_sustained_active", "percent", "share of the peak while active");

/// Of a count's 44 suffixes, these are listed. All of them would make 150,000 counters.
pub(super) const COUNT_SUFFIXES: [Suffix; 8] = [
    (".sum", "_", "sum of all units"),
    (".avg", "_", "mean of all units"),
    (".min", "_", "in the lowest unit"),
    (".max", "_", "in the highest unit"),
    (".sum.per_second", "_/s", "per second"),
    (".avg.per_cycle_active", "_/cycle", "per unit and active cycle"),
    OF_ELAPSED,
    OF_ACTIVE,
];
pub(super) const RATIO_SUFFIXES: [Suffix; 2] =
    [(".ratio", "_", "as a ratio"), (".pct", "percent", "times 100")];

const SUFFIXES: [(CUpti_MetricType, &[Suffix]); 3] = [
    (CUPTI_METRIC_TYPE_COUNTER, &COUNT_SUFFIXES),
    (CUPTI_METRIC_TYPE_RATIO, &RATIO_SUFFIXES),
    (CUPTI_METRIC_TYPE_THROUGHPUT, &[OF_ELAPSED, OF_ACTIVE]),
];

/// Counts that the same kernels give every time.
const REPEATABLE: [&str; 6] = [
    "sm__ctas_launched",
    "sm__warps_launched",
    "sm__inst_executed",
    "smsp__warps_launched",
    "smsp__inst_executed",
    "smsp__thread_inst_executed",
];

/// CUPTI calls these counts, but they are points in time.
pub(super) const INSTANTS: [&str; 2] = ["gpu__time_start", "gpu__time_end"];

struct Scheduler(Chip, Mode);

impl DriverPasses for Scheduler {
    fn passes(&self, raw: &[&RawCounter]) -> Result<u32, String> {
        let passes = |raw: &[&RawCounter]| {
            Config::new(&self.0, self.1, raw.iter().map(|raw| raw.name()))?.passes()
        };
        passes(raw).map_err(|error: Error| {
            // CUPTI lists metrics that a device lacks, and does not say which one it refuses.
            let mut suspects = raw;
            while suspects.len() > 1 {
                let (first, second) = suspects.split_at(suspects.len() / 2);
                suspects = if passes(first).is_err() { first } else { second };
            }
            match suspects {
                [one] if passes(suspects).is_err() => {
                    format!("CUPTI cannot measure {} on this device ({error})", one.name())
                }
                _ => error.to_string(),
            }
        })
    }

    fn splittable(&self) -> bool {
        false
    }

    fn replays_each_level(&self) -> bool {
        true
    }
}

/// Times, and the metrics of ranges.
pub(crate) fn for_sessions(device: &str, chip: &Chip) -> Result<Catalog, Error> {
    with_metrics(with_times(device), chip, Mode::Ranges)
}

/// The metrics of PM sampling.
pub(crate) fn for_streams(device: &str, chip: &Chip) -> Result<Catalog, Error> {
    with_metrics(CatalogBuilder::new(device), chip, Mode::Sampling)
}

/// Times, and the default counters as unavailable for this reason.
pub(crate) fn times_only(device: &str, why: &str) -> Result<Catalog, Error> {
    let mut builder = with_times(device);
    for (_, metric, _) in THROUGHPUTS {
        let raw = RawDesc::new(metric, Source::Hardware).value_type(ValueType::F64);
        builder.raw(raw.unavailable(Missing::new(MissingKind::DeviceLacks, why)));
    }
    add_throughputs(&mut builder, |_| true);
    Ok(builder.build()?)
}

fn with_times(device: &str) -> CatalogBuilder {
    let mut builder = CatalogBuilder::new(device);
    standard::add(&mut builder, |name| match name {
        standard::GPU_TIME
        | standard::EXECUTION_DURATION
        | standard::EXECUTION_START
        | standard::EXECUTION_END => Support::Offered,
        _ => Support::Omitted,
    });
    builder
}

fn with_metrics(mut builder: CatalogBuilder, chip: &Chip, mode: Mode) -> Result<Catalog, Error> {
    let mut host = Host::open(chip, mode)?;
    let mut infos = Vec::new();
    for (kind, suffixes) in SUFFIXES {
        for metric in host.metrics(kind)? {
            infos.extend(suffixes.iter().map(|suffix| info(&metric, suffix)));
        }
    }
    // Sampled, these take more than a stream's one pass.
    if matches!(mode, Mode::Ranges) {
        add_throughputs(&mut builder, |metric| infos.iter().any(|info| info.name == metric));
    }
    for info in infos {
        let combine = if info.additive { Combine::Sum } else { Combine::None };
        let raw = RawDesc::new(&info.name, Source::Hardware).driver_scheduled();
        builder.raw(raw.value_type(info.value_type).combine(combine));
        let name = info.name.clone();
        builder.counter(CounterDesc::new(info).raw([name]));
    }
    Ok(builder.driver(Arc::new(Scheduler(chip.clone(), mode))).build()?)
}

fn add_throughputs(builder: &mut CatalogBuilder, listed: impl Fn(&str) -> bool) {
    for (name, metric, description) in THROUGHPUTS.into_iter().filter(|row| listed(row.1)) {
        let mut info = CounterInfo::new(name, ValueType::F64);
        (info.group, info.unit) = (THROUGHPUT_GROUP.into(), "percent".into());
        info.description = description.into();
        builder.counter(CounterDesc::new(info).raw([metric]));
    }
}

pub(super) fn info(metric: &Metric, &(suffix, unit, meaning): &Suffix) -> CounterInfo {
    let whole = matches!(suffix, ".sum" | ".min" | ".max");
    let value_type = if whole { ValueType::U64 } else { ValueType::F64 };
    let mut info = CounterInfo::new([&metric.name, suffix].concat(), value_type);
    let dimension = match metric.dimension.as_str() {
        "" => "ratio",
        "byte" => "bytes",
        "nanosecond" => "ns",
        other => other,
    };
    info.group.clone_from(&metric.part);
    info.unit = unit.replace('_', dimension);
    info.description = format!("{} ({meaning})", metric.description);
    // The mean over a fixed number of units adds up as their sum does. No other suffix does.
    info.additive = matches!(suffix, ".sum" | ".avg") && !INSTANTS.contains(&&*metric.name);
    if info.additive && REPEATABLE.contains(&&*metric.name) {
        info.accuracy = Accuracy::DriverDependent;
    }
    info
}

/// A column per metric, from a row of CUPTI's numbers per range or report.
pub(crate) fn columns<'a>(
    types: &[ValueType],
    rows: impl IntoIterator<Item = Result<&'a [f64], Missing>>,
) -> Vec<Column> {
    let mut columns: Vec<_> = types.iter().copied().map(Column::new).collect();
    for row in rows {
        for (index, column) in columns.iter_mut().enumerate() {
            column.push(match &row {
                Ok(numbers) => value(column.value_type(), numbers[index]),
                Err(missing) => Value::Missing(missing.clone()),
            });
        }
    }
    columns
}

fn value(value_type: ValueType, number: f64) -> Value {
    let missing = |kind, reason| Value::Missing(Missing::new(kind, reason));
    match value_type {
        _ if !number.is_finite() => missing(MissingKind::Undefined, "CUPTI has no value for it"),
        ValueType::F64 => Value::F64(number),
        ValueType::U64 if number < 0.0 => {
            missing(MissingKind::Invalid, "it came out negative, since its passes disagree")
        }
        ValueType::U64 => Value::U64(number.round() as u64),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_that_cannot_be_right_are_missing_and_not_zero() {
        let dropped = Missing::new(MissingKind::NotRecorded, "dropped");
        let rows = [Ok(&[15.9999, -0.5][..]), Ok(&[-3.0, f64::NAN]), Err(dropped)];
        let columns = columns(&[ValueType::U64, ValueType::F64], rows);
        let kind = |column: usize, row| columns[column].missing(row).map(Missing::kind);
        assert_eq!(columns[0].get(0), Some(Value::U64(16)));
        assert_eq!(columns[1].get(0), Some(Value::F64(-0.5)));
        assert_eq!(kind(0, 1), Some(MissingKind::Invalid));
        assert_eq!(kind(1, 1), Some(MissingKind::Undefined));
        assert_eq!([kind(0, 2), kind(1, 2)], [Some(MissingKind::NotRecorded); 2]);
    }
}
