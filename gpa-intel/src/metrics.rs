//! What Intel's metrics mean, whether Level Zero or OpenCL reads them.

use gpa_counters::{
    CatalogBuilder, Combine, CounterDesc, CounterInfo, Missing, MissingKind, RawDesc, Source,
    Value, standard,
};

/// The metric that tells how long a report lasted.
pub const DURATION: &str = "GpuTime";

/// Flags that make a report invalid, each with what it means. Intel spells the third so.
const FAULTS: [(&str, &str); 6] = [
    ("ReportLost", "the device lost the report"),
    ("ReportInconsistent", "the report is inconsistent"),
    ("OverrunOccured", "the device's report buffer overran"),
    ("ReportError", "the query failed on the device"),
    ("ReportContextMismatch", "the query began and ended in different contexts"),
    ("ReportQueryModeMismatch", "the query ran on an engine that it was not set up for"),
];

/// Why a report's values are missing when the flag of this name is set in it.
pub fn fault(metric: &str) -> Option<Missing> {
    let (flag, meaning) = FAULTS.iter().find(|(flag, _)| *flag == metric)?;
    Some(Missing::new(MissingKind::Invalid, format!("{meaning} ({flag})")))
}

/// A metric's name in a catalog, where `GpuTime` would collide with `GPUTime`.
pub fn counter_name(metric: &str) -> String {
    use standard::{EXECUTION_DURATION, EXECUTION_END, EXECUTION_START, GPU_TIME};
    let taken = [GPU_TIME, EXECUTION_DURATION, EXECUTION_START, EXECUTION_END];
    match taken.iter().any(|name| name.eq_ignore_ascii_case(metric)) {
        true => format!("intel.{metric}"),
        false => metric.to_owned(),
    }
}

/// Lists the standard timing counters, and none of the graphics ones.
pub fn add_timing(builder: &mut CatalogBuilder, unavailable: Option<&Missing>) {
    standard::add(builder, |name| match unavailable {
        _ if name != standard::GPU_TIME && !name.starts_with("Execution") => {
            standard::Support::Omitted
        }
        Some(missing) => standard::Support::Unavailable(missing.clone()),
        None => standard::Support::Offered,
    });
}

/// What a metric measures, which decides how its values join.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Nature {
    /// Events or bytes.
    Count,
    /// Time or clocks that passed, alike for everything that ran meanwhile.
    Elapsed,
    /// An amount for each second.
    Rate,
    /// A share, a ratio or a frequency.
    Level,
    /// A point in time.
    Timestamp,
    /// 0 or 1.
    Flag,
    /// An identifier or a set of bits.
    Opaque,
}

impl Nature {
    /// From a metric type, which Level Zero and Metrics Discovery number alike. The type alone
    /// misleads: busy percentages are durations there, and frequencies are events.
    pub fn of(metric_type: u32, name: &str, unit: &str) -> Self {
        let unit = unit.to_ascii_lowercase();
        match (metric_type, unit.as_str()) {
            (4, _) => Self::Timestamp,
            (5, _) => Self::Flag,
            (6, _) | (_, "percent" | "%" | "mhz") => Self::Level,
            _ if name == "ReportReason" => Self::Opaque,
            _ if name == DURATION || name == "GpuCoreClocks" => Self::Elapsed,
            (0..=3, unit) if unit.ends_with("bps") || unit.ends_with("/s") => Self::Rate,
            (0..=3, _) => Self::Count,
            _ => Self::Opaque,
        }
    }

    /// How stretches of time that follow each other join.
    pub fn over_time(self) -> Combine {
        match self {
            Self::Count | Self::Elapsed => Combine::Sum,
            Self::Rate | Self::Level => Combine::Mean,
            Self::Timestamp => Combine::First,
            Self::Flag => Combine::Max,
            Self::Opaque => Combine::None,
        }
    }

    /// How tiles that ran side by side join.
    pub fn over_tiles(self) -> Combine {
        match self {
            Self::Elapsed => Combine::Max,
            Self::Rate => Combine::Sum,
            _ => self.over_time(),
        }
    }

    /// Adds a raw counter of this nature, and the counter that shows it.
    pub fn add(
        self,
        builder: &mut CatalogBuilder,
        mut info: CounterInfo,
        unavailable: Option<&Missing>,
    ) {
        let raw = RawDesc::new(&info.name, Source::Hardware).value_type(info.value_type);
        let raw = raw.combine(self.over_time());
        builder.raw(match unavailable {
            // No set measures it, which only a family without sets allows.
            Some(missing) => raw.unavailable(missing.clone()).family("unavailable"),
            None => raw,
        });
        info.additive = self.over_time() == Combine::Sum;
        let name = info.name.clone();
        builder.counter(CounterDesc::new(info).raw([name]));
    }
}

/// A real number from a report, which a division by zero in the driver may have made infinite or NaN.
pub fn real(number: f64) -> Value {
    match number.is_finite() {
        true => Value::F64(number),
        false => Value::Missing(Missing::new(MissingKind::Undefined, "the driver gave no number")),
    }
}
