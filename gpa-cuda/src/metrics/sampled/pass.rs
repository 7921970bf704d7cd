//! The metrics of one pass: those of its raw counters, and those that check its gaps.

use gpa_core::{
    Error, Missing, MissingKind,
    sampling::{Activity, Reports},
};
use gpa_counters::{DriverPasses, RawCounter};

use super::{NUMERATOR, SampledMetrics, ratios};
use crate::metrics::{Config, Mode};

/// On the GPU's clock, which is that of Vulkan's timestamps. CUPTI's own times of reports are the CPU's.
const TIME: &str = "gpu__time_end";
const CONTEXT_SWITCH: &str = "gpu__gr_cycles_active_cmd_ctxsw";
/// Each shows that shaders run. A pass has the first that fits beside its counters.
const SHADER_SIGNS: [&str; 3] =
    ["sm__cycles_active", "smsp__cycles_active", "smsp__warps_launched"];
/// Where a chip lacks the first, it has some of the others, for one copy engine each.
const TRANSFER_SIGNS: [&str; 3] = [
    "gpu__engine_cycles_active_any_asyncce",
    "gpu__scheduler_engine_asyncce0_cycles_active",
    "gpu__scheduler_engine_asyncce1_cycles_active",
];

/// Its numbers are positions in `metrics`.
#[derive(Default)]
pub(crate) struct SampledPass {
    metrics: Vec<String>,
    time: usize,
    shaders: Option<usize>,
    context_switch: Option<usize>,
    transfers: Vec<usize>,
    /// For each raw counter its metric; for a numerator, the ratio and its denominator.
    inputs: Vec<(usize, Option<usize>)>,
}

impl SampledPass {
    fn position(&mut self, metric: String) -> usize {
        self.metrics.iter().position(|known| *known == metric).unwrap_or_else(|| {
            self.metrics.push(metric);
            self.metrics.len() - 1
        })
    }

    fn sum(&mut self, count: &str) -> usize {
        self.position(format!("{count}.sum"))
    }

    pub(crate) fn metrics(&self) -> impl Iterator<Item = &str> {
        self.metrics.iter().map(String::as_str)
    }

    pub(crate) fn no_reports(&self, period: u64) -> Reports {
        Reports { period, values: vec![Vec::new(); self.inputs.len()], ..Reports::default() }
    }

    /// `values` has one for each of its metrics.
    pub(crate) fn add_report(&self, reports: &mut Reports, values: &[f64]) {
        let is_on = |&sign: &usize| values[sign] != 0.0;
        reports.ends.push(values[self.time] as u64);
        reports.activity.push(Activity {
            shaders: self.shaders.iter().any(is_on),
            context_switch: self.context_switch.iter().any(is_on),
            transfers: self.transfers.iter().any(is_on),
        });
        for (column, &(metric, denominator)) in reports.values.iter_mut().zip(&self.inputs) {
            column.push(denominator.map_or(values[metric], |count| {
                let is_coarse = self.metrics[metric].contains(ratios::L2_HIT_RATE);
                if is_coarse && values[count] != 0.0 && std::env::var_os("GPA_X_LOG").is_some() {
                    eprint!("X{:.3}/{} ", values[metric], values[count]);
                }
                ratios::numerator(values[metric], values[count], is_coarse)
            }));
        }
    }
}

impl SampledMetrics {
    pub(crate) fn sees_context_switches(&self) -> bool {
        self.has(CONTEXT_SWITCH)
    }

    fn pass_with(&self, raw: &[&str], shader_sign: Option<&str>) -> SampledPass {
        let mut pass = SampledPass::default();
        for &name in raw {
            let ratio = name.strip_suffix(NUMERATOR);
            let metric = pass
                .position(ratio.map_or_else(|| name.to_owned(), |ratio| format!("{ratio}.ratio")));
            let denominator = ratio.and_then(ratios::denominator).map(|count| pass.sum(&count));
            pass.inputs.push((metric, denominator));
        }
        pass.time = pass.sum(TIME);
        pass.shaders = shader_sign.map(|sign| pass.sum(sign));
        pass.context_switch = self.sees_context_switches().then(|| pass.sum(CONTEXT_SWITCH));
        if raw.iter().any(|name| self.quantity(name).is_some_and(|one| one.idle_limit.is_some())) {
            let signs = if self.has(TRANSFER_SIGNS[0]) {
                &TRANSFER_SIGNS[..1]
            } else {
                &TRANSFER_SIGNS[1..]
            };
            pass.transfers =
                signs.iter().filter(|sign| self.has(sign)).map(|sign| pass.sum(sign)).collect();
        }
        pass
    }

    fn pass_count(&self, pass: &SampledPass) -> Result<u32, Error> {
        // A count's suffixes read the same counters, apart from a clock that takes no room.
        let base = |metric: &str| {
            let name = metric.split('.').find(|part| part.contains("__"));
            name.unwrap_or(metric).to_owned()
        };
        let mut key: Vec<_> = pass.metrics().map(base).collect();
        key.sort_unstable();
        key.dedup();
        if let Some(&known) = self.passes.lock().get(&key) {
            return Ok(known);
        }
        let count = Config::new(&self.chip, Mode::Sampling, pass.metrics())?.passes()?;
        self.passes.lock().insert(key, count);
        Ok(count)
    }

    /// The one pass that holds these raw counters, or else how many they need.
    fn fit(&self, raw: &[&str]) -> Result<Result<SampledPass, u32>, Error> {
        let alone = self.pass_count(&self.pass_with(raw, None))?;
        for sign in SHADER_SIGNS.into_iter().filter(|sign| alone <= 1 && self.has(sign)) {
            let pass = self.pass_with(raw, Some(sign));
            if self.pass_count(&pass)? <= 1 {
                return Ok(Ok(pass));
            }
        }
        Ok(Err(alone.max(2)))
    }

    pub(crate) fn pass(&self, raw: &[String]) -> Result<SampledPass, Error> {
        let too_many = |passes| {
            Error::Unsupported(format!("these counters need {passes} passes of the sampler"))
        };
        self.fit(&Vec::from_iter(raw.iter().map(String::as_str)))?.map_err(too_many)
    }
}

impl DriverPasses for SampledMetrics {
    fn passes(&self, raw: &[&RawCounter]) -> Result<u32, String> {
        let fit = self.fit(&Vec::from_iter(raw.iter().map(|raw| raw.name())));
        Ok(fit.map_err(|error| error.to_string())?.err().unwrap_or(1))
    }

    fn why_unmeasurable(&self, raw: &RawCounter) -> Option<Missing> {
        let reason = match self.fit(&[raw.name()]) {
            Ok(Ok(_)) => return None,
            Ok(Err(passes)) => format!(
                "{} needs {passes} passes by itself, and reports of different passes cannot be joined",
                raw.name()
            ),
            Err(error) => format!("CUPTI cannot measure {} on this GPU ({error})", raw.name()),
        };
        Some(Missing::new(MissingKind::DeviceLacks, reason))
    }
}
