//! The reports of one pass of another backend.

use std::time::Instant;

use cudarc::driver::sys::CUdevice;
use gpa_core::{
    Error,
    sampling::{Reporter, Reports, Settings},
};

use super::enabled::EnabledSampler;
use crate::metrics::{Config, Mode, SampledMetrics, SampledPass};

/// A report took 4 to 13 KB of an H100's buffer, by the units that it reads.
const REPORT_BYTES: u64 = 20 << 10;
pub(super) const MOST_REPORTS: u64 = (3 << 30) / REPORT_BYTES;
/// For how long the GPU may go on reporting before a stop takes effect, in nanoseconds.
const STOP_TIME: u64 = 4_000_000;
/// How many reports are decoded at once. Each takes up to 110 KB then.
const CHUNK: u32 = 1024;

pub(super) struct PassReporter {
    /// First, so that its configuration outlives it.
    enabled: EnabledSampler,
    config: Config,
    pass: SampledPass,
    period: u64,
    started: Instant,
}

impl PassReporter {
    pub(super) fn open(
        metrics: &SampledMetrics,
        device: CUdevice,
        settings: &Settings,
    ) -> Result<Self, Error> {
        let &Settings { ref counters, period, capacity } = settings;
        let pass = metrics.pass(counters)?;
        let config = Config::new(&metrics.chip, Mode::Sampling, pass.metrics())?;
        let bytes = (capacity + STOP_TIME / period) * REPORT_BYTES;
        let enabled =
            EnabledSampler::new((metrics.chip.cupti, device), &config, period, bytes as usize)?;
        Ok(Self { enabled, config, pass, period, started: Instant::now() })
    }
}

impl Reporter for PassReporter {
    fn start(&mut self) -> Result<(), Error> {
        self.started = Instant::now();
        self.enabled.start()
    }

    fn stop(&mut self) -> Result<Reports, Error> {
        self.enabled.stop()?;
        let due = (self.started.elapsed().as_nanos() / u128::from(self.period)) as u32 + 16;
        let room = if std::env::var_os("GPA_X_WHOLE").is_some() { due } else { due.min(CHUNK) };
        let mut reports = self.pass.no_reports(self.period);
        // The first covers all the time before the start.
        let mut skipped = 1;
        loop {
            let Some(decoded) = self.enabled.decode(&mut self.config, room)? else {
                return Ok(self.pass.no_reports(self.period));
            };
            if decoded.is_empty() && skipped > 0 {
                let reason =
                    "it completed no report; the GPU may lack a unit that these counters read"
                        .into();
                return Err(Error::Driver { call: "cuptiPmSamplingDecodeData", reason });
            }
            let new = decoded.iter().skip(std::mem::take(&mut skipped));
            new.for_each(|(_, values)| self.pass.add_report(&mut reports, values));
            if decoded.len() < room as usize {
                if std::env::var_os("GPA_X_LOG").is_some() {
                    let lost = reports
                        .ends
                        .windows(2)
                        .filter(|w| w[1].wrapping_sub(w[0]) > self.period * 3 / 2)
                        .count();
                    eprintln!(
                        "X {} reports of {due}, period {}, {lost} losses, {:?}",
                        reports.ends.len(),
                        self.period,
                        self.started.elapsed()
                    );
                }
                return Ok(reports);
            }
        }
    }
}
