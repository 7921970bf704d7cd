//! The reports of one pass of another backend.

use std::time::Instant;

use cudarc::driver::sys::CUdevice;
use gpa_core::{
    Error,
    sampling::{Reporter, Reports, Settings},
};

use super::enabled::EnabledSampler;
use crate::metrics::{Config, Mode, SampledMetrics, SampledPass};

/// A report took 4 to 13 KB of an H100's buffer, by the units that it reads, and up to 110 KB of the
/// host's memory while it is decoded.
const REPORT_BYTES: u64 = 20 << 10;
pub(super) const MOST_REPORTS: u64 = 100_000;
/// For how long the GPU may go on reporting before a stop takes effect, in nanoseconds.
const STOP_TIME: u64 = 4_000_000;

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
        let mut reports = self.pass.no_reports(self.period);
        // CUPTI discards the reports that find no room in one decode.
        let Some(decoded) = self.enabled.decode(&mut self.config, due)? else { return Ok(reports) };
        // The first covers all the time before the start.
        let Some((_, decoded)) = decoded.split_first() else {
            let reason = "it completed no report; the GPU may lack a unit that these counters read";
            return Err(Error::Driver { call: "cuptiPmSamplingDecodeData", reason: reason.into() });
        };
        decoded.iter().for_each(|(_, values)| self.pass.add_report(&mut reports, values));
        Ok(reports)
    }
}
