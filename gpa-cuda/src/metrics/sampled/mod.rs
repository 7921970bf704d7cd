//! The metrics that can be given for a stretch of reports.
//!
//! Only counts, and rates of counts, add up over reports. So these are the raw counters, and every
//! ratio is a formula over them, which is computed once a sample's reports have been added.

mod pass;
mod ratios;
mod throughputs;

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use cudarc::cupti::sys::CUpti_MetricType::*;
use gpa_core::{Accuracy, Error, Source, ValueType, sampling::Quantity};
use gpa_counters::{CatalogBuilder, Combine, CounterDesc, RawDesc, portable};
use parking_lot::Mutex;
pub(crate) use pass::SampledPass;

use super::{
    catalog::{COUNT_SUFFIXES, INSTANTS, OF_ELAPSED, RATIO_SUFFIXES, info},
    host::{Chip, Host, Metric, Mode},
};

/// The suffix of the raw counter that a ratio divides.
const NUMERATOR: &str = ".numerator";

/// Units outside the graphics engine, which count on an idle GPU too.
const SHARED_UNITS: [&str; 13] = [
    "dram", "dramc", "fbpa", "lts", "syslts", "pcie", "gpu", "gr", "fe", "host", "sys", "gpc",
    "cwd",
];
/// More than a display reads, in bytes per nanosecond.
const IDLE_DRAM_RATE: f64 = 6.0;

pub(crate) struct SampledMetrics {
    pub(crate) chip: Chip,
    counts: Vec<Metric>,
    /// Each with the count that it divides by.
    ratios: Vec<(Metric, String)>,
    count_names: HashSet<String>,
    /// By raw counter.
    quantities: HashMap<String, Quantity>,
    /// How many passes CUPTI needs for some metrics. It takes milliseconds to say.
    passes: Mutex<HashMap<Vec<String>, u32>>,
}

/// Leaves out the links between GPUs: where those are off, CUPTI completes no report. Metrics under
/// a prefix are copies, but for one that an H100 has in no other form.
fn is_offered(metric: &Metric) -> bool {
    let name = metric.name.as_str();
    (!name.contains('.') || name.strip_prefix("LTS.TriageCompute.") == Some(ratios::L2_HIT_RATE))
        && !name.starts_with("nvl")
        && !name.starts_with("ctc")
        && !INSTANTS.contains(&name)
}

fn unit(metric: &str) -> &str {
    let prefixed = metric.split_once("__").map_or(metric, |(unit, _)| unit);
    prefixed.rsplit_once('.').map_or(prefixed, |(_, unit)| unit)
}

/// See [`Quantity::idle_limit`].
fn idle_limit(metric: &str, suffix: &str) -> Option<f64> {
    let is_of_shaders = matches!(unit(metric), "sm" | "smsp" | "l1tex");
    let counts_time = ["__cycles_elapsed", "__cycles_in_frame", "__cycles_in_region"]
        .iter()
        .any(|end| metric.ends_with(end))
        || (metric.ends_with("__cycles_active") && !is_of_shaders)
        || metric.contains("_idle");
    match suffix {
        ".sum" if metric.starts_with("dram__bytes") => Some(IDLE_DRAM_RATE),
        ".sum" if metric.starts_with("dram__sectors") => Some(IDLE_DRAM_RATE / 32.0),
        _ => (counts_time || SHARED_UNITS.contains(&unit(metric))).then_some(f64::INFINITY),
    }
}

impl SampledMetrics {
    /// Older chips report only by a clock whose speed varies, or not at all.
    pub(crate) fn check_chip(chip: &Chip) -> Result<(), Error> {
        if ["GM", "GP", "GV", "TU", "GA100"].iter().any(|old| chip.name.starts_with(old)) {
            return Err(Error::Unavailable(format!(
                "this GPU's chip, {}, is too old to report counters by the clock; that needs a GeForce RTX 30, an H100 or later",
                chip.name
            )));
        }
        Ok(())
    }

    pub(crate) fn list(chip: Chip) -> Result<Arc<Self>, Error> {
        let mut host = Host::open(&chip, Mode::Sampling)?;
        let mut offered = |kind| host.metrics(kind).map(|all| all.into_iter().filter(is_offered));
        let counts: Vec<_> = offered(CUPTI_METRIC_TYPE_COUNTER)?.collect();
        let count_names: HashSet<_> = counts.iter().map(|metric| metric.name.clone()).collect();
        let ratios = offered(CUPTI_METRIC_TYPE_RATIO)?.filter_map(|metric| {
            let denominator =
                ratios::denominator(&metric.name).filter(|name| count_names.contains(name))?;
            Some((metric, denominator))
        });
        let ratios: Vec<_> = ratios.collect();
        let of_counts = counts.iter().flat_map(|metric| {
            [".sum", ".avg", ".sum.per_second", OF_ELAPSED.0].map(|suffix| (&metric.name, suffix))
        });
        let quantity = |(metric, suffix): (&String, &str)| {
            let value_type = if suffix == ".sum" { ValueType::U64 } else { ValueType::F64 };
            let is_rate = !matches!(suffix, ".sum" | ".avg" | NUMERATOR);
            (
                [metric, suffix].concat(),
                Quantity { value_type, is_rate, idle_limit: idle_limit(metric, suffix) },
            )
        };
        let numerators = ratios.iter().map(|(metric, _)| (&metric.name, NUMERATOR));
        let quantities = of_counts.chain(numerators).map(quantity).collect();
        Ok(Arc::new(Self {
            chip,
            counts,
            ratios,
            count_names,
            quantities,
            passes: Mutex::default(),
        }))
    }

    pub(crate) fn quantity(&self, raw: &str) -> Option<Quantity> {
        self.quantities.get(raw).copied()
    }

    fn has(&self, count: &str) -> bool {
        self.count_names.contains(count)
    }

    fn add_raw(&self, builder: &mut CatalogBuilder, name: &str) -> Option<()> {
        let Quantity { value_type, is_rate, .. } = self.quantity(name)?;
        let raw = RawDesc::new(name, Source::Hardware).driver_scheduled().value_type(value_type);
        builder.raw(raw.combine(if is_rate { Combine::Mean } else { Combine::Sum }));
        Some(())
    }

    pub(crate) fn add_to(self: &Arc<Self>, builder: &mut CatalogBuilder) {
        let describe = |metric: &Metric, suffix| {
            let mut info = info(metric, suffix);
            // Some counts advance in steps, and leave their remainder to later work.
            info.accuracy = Accuracy::Varies;
            if idle_limit(&metric.name, "").is_some() {
                info.description += "; has an idle background";
            }
            CounterDesc::new(info).on_request()
        };
        for (metric, suffix) in self
            .counts
            .iter()
            .flat_map(|metric| COUNT_SUFFIXES.iter().map(move |suffix| (metric, suffix)))
        {
            let (name, active, of_elapsed) =
                (&metric.name, format!("{}__cycles_active", unit(&metric.name)), OF_ELAPSED.0);
            let own = [name, suffix.0].concat();
            let counter = match suffix.0 {
                _ if self.add_raw(builder, &own).is_some() => describe(metric, suffix).raw([own]),
                ".avg.per_cycle_active" if self.has(&active) => {
                    describe(metric, suffix).formula(format!("{name}.avg / {active}.avg"))
                }
                ".avg.pct_of_peak_sustained_active" if self.has(&active) && *name != active => {
                    describe(metric, suffix)
                        .formula(format!("100 * {name}{of_elapsed} / {active}{of_elapsed}"))
                }
                _ => continue,
            };
            builder.counter(counter);
        }
        for (metric, denominator) in &self.ratios {
            let numerator = [&metric.name, NUMERATOR].concat();
            self.add_raw(builder, &numerator);
            for (suffix, factor) in RATIO_SUFFIXES.iter().zip([1, 100]) {
                builder.counter(
                    describe(metric, suffix)
                        .formula(format!("{factor} * `{numerator}` / {denominator}.sum")),
                );
            }
        }
        portable::add(builder, portable::Vendor::Nvidia);
        throughputs::add(builder, |count| self.has(count));
        builder.driver(self.clone());
    }
}
