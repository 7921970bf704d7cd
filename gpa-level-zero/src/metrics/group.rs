//! One metric group as the driver lists it.

use gpa_core::{CounterInfo, Error, Missing, ValueType};
use gpa_intel::Nature;

use super::Sampling;
use crate::sys::*;

#[derive(Clone)]
pub(crate) struct Metric {
    /// The driver's name for it; `info` has the catalog's.
    symbol: String,
    pub(crate) info: CounterInfo,
    pub(crate) nature: Nature,
}

impl Metric {
    fn new(properties: &zet_metric_properties_t) -> Self {
        let symbol = text(&properties.name);
        let value_type = match properties.resultType {
            ZET_VALUE_TYPE_FLOAT32 | ZET_VALUE_TYPE_FLOAT64 => ValueType::F64,
            _ => ValueType::U64,
        };
        let mut info = CounterInfo::new(gpa_intel::counter_name(&symbol), value_type);
        info.description = text(&properties.description);
        info.group = text(&properties.component);
        info.unit = text(&properties.resultUnits);
        // Intel's driver prints a null unit as C does.
        if info.unit == "(null)" {
            info.unit.clear();
        }
        Self { nature: Nature::of(properties.metricType, &symbol, &info.unit), symbol, info }
    }

    /// Whether one counter can stand for both.
    pub(super) fn is_like(&self, other: &Self) -> bool {
        let (ours, theirs) = (&self.info, &other.info);
        (&ours.name, &ours.unit, ours.value_type, self.nature)
            == (&theirs.name, &theirs.unit, theirs.value_type, other.nature)
    }
}

pub(crate) struct Group {
    pub(crate) handle: Raw,
    pub(crate) name: String,
    pub(crate) domain: u32,
    /// In the order of a report's values. Never empty.
    pub(crate) metrics: Vec<Metric>,
    /// The flags that make a report invalid.
    pub(super) faults: Vec<(usize, Missing)>,
    /// The metric that tells how long a report lasted.
    pub(crate) duration: Option<usize>,
    sampling: u32,
}

impl Group {
    /// # Safety
    /// `device` is a device's handle.
    pub(super) unsafe fn all(api: &Api, device: Raw) -> Result<Vec<Self>, Error> {
        // SAFETY: as the caller promises; `enumerate` passes an array as long as the count.
        let handles = enumerate(|count, to| unsafe { api.zetMetricGroupGet(device, count, to) })?;
        let mut groups = Vec::new();
        for handle in handles {
            let stype = ZET_STRUCTURE_TYPE_METRIC_GROUP_PROPERTIES;
            let mut properties = zet_metric_group_properties_t { stype, ..Default::default() };
            let mut metrics = Vec::new();
            // SAFETY: groups and metrics live as long as their device; each structure names its type.
            unsafe {
                api.zetMetricGroupGetProperties(handle, &mut properties).check()?;
                for metric in enumerate(|count, to| api.zetMetricGet(handle, count, to))? {
                    let stype = ZET_STRUCTURE_TYPE_METRIC_PROPERTIES;
                    let mut properties = zet_metric_properties_t { stype, ..Default::default() };
                    api.zetMetricGetProperties(metric, &mut properties).check()?;
                    metrics.push(Metric::new(&properties));
                }
            }
            let fault =
                |(at, metric): (usize, &Metric)| Some((at, gpa_intel::fault(&metric.symbol)?));
            let mut group = Self {
                handle,
                name: text(&properties.name),
                domain: properties.domain,
                faults: metrics.iter().enumerate().filter_map(fault).collect(),
                duration: None,
                sampling: properties.samplingType,
                metrics,
            };
            group.duration = group.position(gpa_intel::DURATION);
            // Stall sampling reports by instruction pointer, which is neither a sample nor a time.
            if !group.metrics.is_empty() && group.position("IP").is_none() {
                groups.push(group);
            }
        }
        Ok(groups)
    }

    pub(super) fn serves(&self, sampling: Sampling) -> bool {
        let flag = match sampling {
            Sampling::Queries => ZET_METRIC_GROUP_SAMPLING_TYPE_FLAG_EVENT_BASED,
            Sampling::Streams => ZET_METRIC_GROUP_SAMPLING_TYPE_FLAG_TIME_BASED,
        };
        self.sampling & flag != 0
    }

    /// Where a report has the metric that the driver calls `symbol`.
    pub(crate) fn position(&self, symbol: &str) -> Option<usize> {
        self.metrics.iter().position(|metric| metric.symbol == symbol)
    }
}
