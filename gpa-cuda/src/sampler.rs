//! Streams, from CUPTI's PM sampling.

use std::{
    collections::VecDeque,
    sync::Arc,
    time::{Duration, Instant},
};

use cudarc::cupti::sys::{
    CUpti_PmSampling_Object, CUpti_PmSampling_TriggerMode::*,
    CUptiResult::CUPTI_ERROR_OUT_OF_MEMORY,
};
use gpa_core::{
    Error, ValueType,
    backend::{RawReports, ReportSource, StreamPlan, StreamSettings},
};

use crate::{
    gpu::Gpu,
    metrics::{self, Config, Mode},
    sys::{self, Cupti, Raw, calls::*},
};

/// What the GPU writes its reports into.
const BUFFER_BYTES: usize = 256 << 20;
/// About as many as that holds on a large GPU.
const MOST_REPORTS: u128 = 1 << 15;
const LONGEST_PERIOD: Duration = Duration::from_secs(4);

/// When a report ends, and its values.
type Report = (u64, Vec<f64>);

pub(crate) struct Sampler {
    /// None once the stream has lost its sampler to a failure.
    enabled: Option<EnabledSampler>,
    config: Config,
    types: Vec<ValueType>,
    period: Duration,
    /// Reports that are decoded and not yet read.
    ready: VecDeque<Report>,
    last_time: Option<u64>,
    gpu: Arc<Gpu>,
}

impl Sampler {
    pub(crate) fn open(gpu: Arc<Gpu>, plan: &StreamPlan) -> Result<(Self, StreamSettings), Error> {
        let catalog = gpu.adapter.stream_catalog()?;
        let raw = || plan.raw.iter().map(|&raw| catalog.raw(raw));
        let config = Config::new(gpu.adapter.counting()?, Mode::Sampling, raw().map(|r| r.name()))?;
        let types = raw().map(|raw| raw.value_type()).collect();
        let period = plan.period.min(LONGEST_PERIOD);
        let enabled = Some(EnabledSampler::start(&gpu, &config, period)?);
        // An overflow loses the whole buffer, so none of its reports count as kept.
        let granted = StreamSettings {
            period,
            notify_count: plan.notify_count,
            capacity: 0,
            notifies: false,
        };
        Ok((
            Self { enabled, config, types, period, ready: VecDeque::new(), last_time: None, gpu },
            granted,
        ))
    }

    /// Takes what the GPU has written, and says whether reports were lost.
    fn gather(&mut self) -> Result<bool, Error> {
        let gone = || Error::Unavailable("the stream has failed; open another".into());
        let enabled = self.enabled.as_mut().ok_or_else(gone)?;
        let Some(reports) = enabled.decode(&mut self.config, self.period)? else {
            // After an overflow CUPTI fails every decode, until it is enabled anew.
            if self.enabled.take().is_some_and(|enabled| enabled.running) {
                self.enabled = Some(EnabledSampler::start(&self.gpu, &self.config, self.period)?);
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

impl ReportSource for Sampler {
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
        self.enabled.iter_mut().for_each(EnabledSampler::stop);
    }
}

/// CUPTI's sampler, from when it is enabled until it is disabled.
struct EnabledSampler {
    cupti: &'static Cupti,
    object: Raw<CUpti_PmSampling_Object>,
    running: bool,
    last_decode: Instant,
}

impl EnabledSampler {
    fn start(gpu: &Gpu, config: &Config, period: Duration) -> Result<Self, Error> {
        let cupti = gpu.adapter.counting()?.cupti;
        // SAFETY: the object is live once enabled, and the sampler keeps `config` for longer.
        unsafe {
            let enable = SamplerEnable { deviceIndex: gpu.adapter.device as usize, ..blank() };
            let object = cupti.call(enable)?.pPmSamplingObject;
            let mut enabled =
                Self { cupti, object: Raw(object), running: false, last_decode: Instant::now() };
            cupti.call(SamplerConfigure {
                pPmSamplingObject: object,
                configSize: config.image.len(),
                pConfig: config.image.as_ptr(),
                hardwareBufferSize: BUFFER_BYTES,
                samplingInterval: period.as_nanos() as u64,
                triggerMode: CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_TIME_INTERVAL,
                ..blank()
            })?;
            enabled.last_decode = Instant::now();
            cupti.call(SamplerStart { pPmSamplingObject: object, ..blank() })?;
            enabled.running = true;
            Ok(enabled)
        }
    }

    /// The reports since the last time, or `None` if the GPU's buffer has overflowed.
    fn decode(
        &mut self,
        config: &mut Config,
        period: Duration,
    ) -> Result<Option<Vec<Report>>, Error> {
        // CUPTI discards what finds no room, and more reports come while the room is being made.
        let since = std::mem::replace(&mut self.last_decode, Instant::now()).elapsed();
        let due = (2 * since + Duration::from_millis(20)).as_nanos() / period.as_nanos();
        let (cupti, object, mut metrics) = (self.cupti, self.object.0, config.names());
        // SAFETY: the object is live, each pointer comes with the length of what it points to, and
        // CUPTI writes the image for the metrics of `config`.
        unsafe {
            let size = cupti.call(SamplerDataSize {
                pPmSamplingObject: object,
                pMetricNames: metrics.as_mut_ptr(),
                numMetrics: metrics.len(),
                maxSamples: (due + 16).min(MOST_REPORTS) as u32,
                ..blank()
            })?;
            let mut image = sys::image(size.counterDataSize)?;
            let (data, size) = (image.as_mut_ptr(), image.len());
            cupti.call(SamplerDataClear {
                pPmSamplingObject: object,
                counterDataSize: size,
                pCounterData: data,
                ..blank()
            })?;
            let decode = SamplerDecode {
                pPmSamplingObject: object,
                pCounterDataImage: data,
                counterDataImageSize: size,
                ..blank()
            };
            match cupti.try_call(decode)? {
                (decoded, status)
                    if decoded.overflow != 0 || status == CUPTI_ERROR_OUT_OF_MEMORY as u32 =>
                {
                    return Ok(None);
                }
                (_, status) => cupti.check(SamplerDecode::NAME, status)?,
            }
            let count =
                SamplerCount { pCounterDataImage: data, counterDataImageSize: size, ..blank() };
            let report = |index| {
                let times = cupti.call(SamplerTimes {
                    pPmSamplingObject: object,
                    pCounterDataImage: image.as_ptr(),
                    counterDataImageSize: size,
                    sampleIndex: index,
                    ..blank()
                })?;
                Ok((times.endTimestamp, config.evaluate(&image, index)?))
            };
            (0..cupti.call(count)?.numCompletedSamples)
                .map(report)
                .collect::<Result<_, _>>()
                .map(Some)
        }
    }

    fn stop(&mut self) {
        if std::mem::take(&mut self.running) {
            let stop = SamplerStop { pPmSamplingObject: self.object.0, ..blank() };
            // SAFETY: the object is live.
            sys::warn(unsafe { self.cupti.call(stop) });
        }
    }
}

impl Drop for EnabledSampler {
    fn drop(&mut self) {
        self.stop();
        let disable = SamplerDisable { pPmSamplingObject: self.object.0, ..blank() };
        // SAFETY: the object is live, and is not used again.
        sys::warn(unsafe { self.cupti.call(disable) });
    }
}
