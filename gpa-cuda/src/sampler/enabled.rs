//! CUPTI's calls for PM sampling.

use cudarc::{
    cupti::sys::{
        CUpti_PmSampling_Object, CUpti_PmSampling_TriggerMode::*,
        CUptiResult::CUPTI_ERROR_OUT_OF_MEMORY,
    },
    driver::sys::CUdevice,
};
use gpa_core::Error;

use crate::{
    metrics::Config,
    sys::{self, Cupti, Raw, calls::*},
};

/// When a report ends by the CPU's clock, and its values.
pub(super) type Report = (u64, Vec<f64>);

/// CUPTI's sampler, from when it is enabled until it is disabled. CUPTI ignores a second
/// configuration without an error, so each needs a new one.
pub(super) struct EnabledSampler {
    cupti: &'static Cupti,
    object: Raw<CUpti_PmSampling_Object>,
    pub(super) is_running: bool,
    /// What reports are decoded into.
    image: Vec<u8>,
}

impl EnabledSampler {
    /// `period` is in nanoseconds, and the GPU writes its reports into `buffer_bytes`.
    pub(super) fn new(
        (cupti, device): (&'static Cupti, CUdevice),
        config: &Config,
        period: u64,
        buffer_bytes: usize,
    ) -> Result<Self, Error> {
        // SAFETY: the object is live once enabled, and its owner keeps `config` for longer.
        unsafe {
            let object = cupti
                .call(SamplerEnable { deviceIndex: device as usize, ..blank() })?
                .pPmSamplingObject;
            let enabled = Self { cupti, object: Raw(object), is_running: false, image: Vec::new() };
            cupti.call(SamplerConfigure {
                pPmSamplingObject: object,
                configSize: config.image.len(),
                pConfig: config.image.as_ptr(),
                hardwareBufferSize: buffer_bytes,
                samplingInterval: period,
                triggerMode: CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_TIME_INTERVAL,
                ..blank()
            })?;
            Ok(enabled)
        }
    }

    pub(super) fn start(&mut self) -> Result<(), Error> {
        // SAFETY: the object is live.
        unsafe { self.cupti.call(SamplerStart { pPmSamplingObject: self.object.0, ..blank() }) }?;
        self.is_running = true;
        Ok(())
    }

    pub(super) fn stop(&mut self) -> Result<(), Error> {
        if std::mem::take(&mut self.is_running) {
            // SAFETY: the object is live.
            unsafe {
                self.cupti.call(SamplerStop { pPmSamplingObject: self.object.0, ..blank() })
            }?;
        }
        Ok(())
    }

    /// Up to `room` reports since the last time, or `None` if the GPU's buffer has overflowed.
    pub(super) fn decode(
        &mut self,
        config: &mut Config,
        room: u32,
    ) -> Result<Option<Vec<Report>>, Error> {
        let (cupti, object, mut metrics) = (self.cupti, self.object.0, config.names());
        // SAFETY: the object is live, each pointer comes with the length of what it points to, and
        // CUPTI writes the image for the metrics of `config`.
        unsafe {
            let ask = SamplerDataSize {
                pPmSamplingObject: object,
                pMetricNames: metrics.as_mut_ptr(),
                numMetrics: metrics.len(),
                maxSamples: room,
                ..blank()
            };
            let size = cupti.call(ask)?.counterDataSize;
            if self.image.len() != size {
                self.image = Vec::new();
                self.image = sys::image(size)?;
            }
            let data = self.image.as_mut_ptr();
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
            let image = &self.image;
            let report = |index| {
                let times = cupti.call(SamplerTimes {
                    pPmSamplingObject: object,
                    pCounterDataImage: image.as_ptr(),
                    counterDataImageSize: size,
                    sampleIndex: index,
                    ..blank()
                })?;
                Ok((times.endTimestamp, config.evaluate(image, index)?))
            };
            (0..cupti.call(count)?.numCompletedSamples)
                .map(report)
                .collect::<Result<_, _>>()
                .map(Some)
        }
    }
}

impl Drop for EnabledSampler {
    fn drop(&mut self) {
        sys::warn(self.stop());
        let disable = SamplerDisable { pPmSamplingObject: self.object.0, ..blank() };
        // SAFETY: the object is live, and is not used again.
        sys::warn(unsafe { self.cupti.call(disable) });
    }
}
