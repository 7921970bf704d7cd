//! Reports for a stream.

use std::{
    collections::VecDeque,
    sync::Arc,
    time::{Duration, Instant},
};

use gpa_core::{
    Error, ValueType,
    backend::{RawReports, ReportSource, StreamPlan, StreamSettings},
};

use super::enabled::{EnabledSampler, Report};
use crate::{
    gpu::Gpu,
    metrics::{self, Config, Mode},
};

/// What the GPU writes its reports into.
const BUFFER_BYTES: usize = 256 << 20;
/// About as many as that holds on a large GPU.
const MOST_REPORTS: u128 = 1 << 15;
const LONGEST_PERIOD: Duration = Duration::from_secs(4);

pub(crate) struct StreamSampler {
    /// None once the stream has lost its sampler to a failure.
    enabled: Option<EnabledSampler>,
    config: Config,
    types: Vec<ValueType>,
    period: Duration,
    /// Reports that are decoded and not yet read.
    ready: VecDeque<Report>,
    last_time: Option<u64>,
    last_decode: Instant,
    gpu: Arc<Gpu>,
}

/// A running sampler, and when it started.
fn start(gpu: &Gpu, config: &Config, period: Duration) -> Result<(EnabledSampler, Instant), Error> {
    let device = (gpu.adapter.counting()?.cupti, gpu.adapter.device);
    let mut enabled = EnabledSampler::new(device, config, period.as_nanos() as u64, BUFFER_BYTES)?;
    let now = Instant::now();
    enabled.start().map(|()| (enabled, now))
}

impl StreamSampler {
    pub(crate) fn open(gpu: Arc<Gpu>, plan: &StreamPlan) -> Result<(Self, StreamSettings), Error> {
        let catalog = gpu.adapter.stream_catalog()?;
        let raw = || plan.raw.iter().map(|&raw| catalog.raw(raw));
        let config = Config::new(gpu.adapter.counting()?, Mode::Sampling, raw().map(|r| r.name()))?;
        let types = raw().map(|raw| raw.value_type()).collect();
        let period = plan.period.min(LONGEST_PERIOD);
        let (enabled, last_decode) = start(&gpu, &config, period)?;
        // An overflow loses the whole buffer, so none of its reports count as kept.
        let granted = StreamSettings {
            period,
            notify_count: plan.notify_count,
            capacity: 0,
            notifies: false,
        };
        Ok((
            Self {
                enabled: Some(enabled),
                config,
                types,
                period,
                ready: VecDeque::new(),
                last_time: None,
                last_decode,
                gpu,
            },
            granted,
        ))
    }

    /// Takes what the GPU has written, and says whether reports were lost.
    fn gather(&mut self) -> Result<bool, Error> {
        let gone = || Error::Unavailable("the stream has failed; open another".into());
        let enabled = self.enabled.as_mut().ok_or_else(gone)?;
        // CUPTI discards what finds no room, and more reports come while the room is being made.
        let since = std::mem::replace(&mut self.last_decode, Instant::now()).elapsed();
        let due = (2 * since + Duration::from_millis(20)).as_nanos() / self.period.as_nanos();
        let Some(reports) =
            enabled.decode(&mut self.config, (due + 16).min(MOST_REPORTS) as u32)?
        else {
            // After an overflow CUPTI fails every decode, until it is enabled anew.
            if self.enabled.take().is_some_and(|enabled| enabled.is_running) {
                let (enabled, now) = start(&self.gpu, &self.config, self.period)?;
                (self.enabled, self.last_decode) = (Some(enabled), now);
            }
            return Ok(true);
        };
        let longest_gap = self.period.as_nanos() as u64 * 3 / 2;
        let mut lost = false;
        for &(time, _) in &reports {
            let before = self.last_time.replace(time);
            lost |= before.is_some_and(|before| time.saturating_sub(before) > longest_gap);
        }
        self.ready.extend(reports);
        Ok(lost)
    }
}

impl ReportSource for StreamSampler {
    fn wait(&mut self, _limit: Duration) -> Result<bool, Error> {
        Err(Error::Unsupported("CUPTI gives no notice of reports".into()))
    }

    fn read(&mut self, limit: usize) -> Result<RawReports, Error> {
        let overflowed = self.ready.len() < limit && self.gather()?;
        let taken: Vec<_> = self.ready.drain(..limit.min(self.ready.len())).collect();
        let times = taken.iter().map(|(time, _)| *time).collect();
        let columns = metrics::columns(&self.types, taken.iter().map(|(_, row)| Ok(&row[..])));
        Ok(RawReports { times, columns, markers: Vec::new(), overflowed })
    }

    fn flush(&mut self) {
        self.enabled.iter_mut().for_each(|enabled| crate::sys::warn(enabled.stop()));
    }
}
