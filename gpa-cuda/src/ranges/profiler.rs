//! One run of CUPTI's range profiler: flat user ranges, which the user replays.

use std::{ffi::CString, sync::Arc, time::Duration};

use cudarc::cupti::sys::{
    CUpti_ProfilerRange, CUpti_ProfilerReplayMode, CUpti_RangeProfiler_Object,
};
use gpa_core::Error;

use crate::{
    StreamHandle,
    gpu::{Event, Gpu, poll},
    metrics::Config,
    sys::{self, Cupti, Raw, calls::*, text},
};

/// How long a drop waits for overdue work, before it leaves the profiler enabled.
const DROP_LIMIT: Duration = Duration::from_secs(5);

pub(super) struct Profiler {
    gpu: Arc<Gpu>,
    cupti: &'static Cupti,
    object: Raw<CUpti_RangeProfiler_Object>,
    /// CUPTI keeps pointers to these until it is disabled.
    schedule: Vec<u8>,
    data: Vec<u8>,
    names: Vec<CString>,
    started: bool,
    range_open: bool,
    /// The end of work that took too long. Until then every call of CUPTI would block.
    overdue: Option<Event>,
}

impl Profiler {
    pub(super) fn enable(gpu: &Arc<Gpu>, config: &Config, ranges: u32) -> Result<Self, Error> {
        let cupti = gpu.adapter.counting()?.cupti;
        // SAFETY: the context outlives `gpu`.
        let enable = || unsafe { cupti.call(RangeEnable { ctx: gpu.context.0, ..blank() }) };
        let object = gpu.inside(enable)?.pRangeProfilerObject;
        let mut this = Self {
            gpu: gpu.clone(),
            cupti,
            object: Raw(object),
            schedule: config.image.clone(),
            data: Vec::new(),
            names: Vec::new(),
            started: false,
            range_open: false,
            overdue: None,
        };
        let mut metrics = config.names();
        // SAFETY: each pointer comes with the length of what it points to, and both images stay
        // where they are until the profiler is disabled.
        unsafe {
            let size = this.call(RangeDataSize {
                pRangeProfilerObject: object,
                pMetricNames: metrics.as_mut_ptr(),
                numMetrics: metrics.len(),
                maxNumOfRanges: ranges as usize,
                maxNumRangeTreeNodes: ranges,
                ..blank()
            })?;
            this.data = sys::image(size.counterDataSize)?;
            let data = this.data.as_mut_ptr();
            this.call(RangeDataClear {
                pRangeProfilerObject: object,
                counterDataSize: size.counterDataSize,
                pCounterData: data,
                ..blank()
            })?;
            this.call(RangeConfigure {
                pRangeProfilerObject: object,
                configSize: this.schedule.len(),
                pConfig: this.schedule.as_ptr(),
                counterDataImageSize: size.counterDataSize,
                pCounterDataImage: data,
                range: CUpti_ProfilerRange::CUPTI_UserRange,
                replayMode: CUpti_ProfilerReplayMode::CUPTI_UserReplay,
                maxRangesPerPass: ranges as usize,
                numNestingLevels: 1,
                minNestingLevel: 1,
                targetNestingLevel: 1,
                ..blank()
            })?;
        }
        Ok(this)
    }

    /// # Safety
    /// As for [`Cupti::call`].
    unsafe fn call<P: Call>(&self, params: P) -> Result<P, Error> {
        // SAFETY: as the caller promises.
        self.gpu.inside(|| unsafe { self.cupti.call(params) })
    }

    pub(super) fn start_pass(&mut self) -> Result<(), Error> {
        // SAFETY: the object is live.
        let started =
            unsafe { self.call(RangeStart { pRangeProfilerObject: self.object.0, ..blank() }) };
        started.map_err(|error| match error {
            Error::Driver { call, reason } => {
                let hint = "another profiler may be running, or sample_count too large for memory";
                Error::Driver { call, reason: format!("{reason}; {hint}") }
            }
            other => other,
        })?;
        self.started = true;
        Ok(())
    }

    /// Says whether CUPTI has had all of its passes.
    pub(super) fn stop_pass(&mut self) -> Result<bool, Error> {
        self.started = false;
        // SAFETY: the object is live.
        let stopped =
            unsafe { self.call(RangeStop { pRangeProfilerObject: self.object.0, ..blank() }) }?;
        Ok(stopped.isAllPassSubmitted != 0)
    }

    /// CUPTI waits for the GPU at each end of a range, without a limit. So this waits first.
    pub(super) fn drain(&mut self, stream: StreamHandle, limit: Duration) -> Result<(), Error> {
        if self.gpu.drain(stream, limit)? {
            return Ok(());
        }
        self.overdue = Some(self.gpu.record(stream)?);
        Err(Error::Unsupported(format!(
            "the stream's work did not finish within {limit:?}, and a range cannot begin or end \
             before that; raise the session's time limit"
        )))
    }

    pub(super) fn push(&mut self, range: u32) -> Result<(), Error> {
        let name = CString::new(range.to_string()).unwrap_or_default();
        let push =
            RangePush { pRangeProfilerObject: self.object.0, pRangeName: name.as_ptr(), ..blank() };
        self.names.push(name);
        // SAFETY: the object is live, and the name outlives it.
        unsafe { self.call(push) }?;
        self.range_open = true;
        Ok(())
    }

    pub(super) fn pop(&mut self) -> Result<(), Error> {
        self.range_open = false;
        // SAFETY: the object is live.
        unsafe { self.call(RangePop { pRangeProfilerObject: self.object.0, ..blank() }) }.map(drop)
    }

    /// Each range with its values. If CUPTI dropped any there are none, since it does not say which
    /// are left incomplete.
    pub(super) fn decode(self, config: &mut Config) -> Result<Vec<(u32, Vec<f64>)>, Error> {
        if self.names.is_empty() {
            return Ok(Vec::new());
        }
        // SAFETY: the object is live, and CUPTI wrote the data, for the metrics of `config`.
        unsafe {
            let decode = RangeDecode { pRangeProfilerObject: self.object.0, ..blank() };
            if self.call(decode)?.numOfRangeDropped > 0 {
                return Ok(Vec::new());
            }
            let (data, size) = (self.data.as_ptr(), self.data.len());
            let count =
                RangeCount { pCounterDataImage: data, counterDataImageSize: size, ..blank() };
            let mut ranges = Vec::new();
            for index in 0..self.cupti.call(count)?.numTotalRanges {
                let named = self.cupti.call(RangeName {
                    pCounterDataImage: data,
                    counterDataImageSize: size,
                    rangeIndex: index,
                    rangeDelimiter: c"/".as_ptr(),
                    ..blank()
                })?;
                if let Ok(range) = text(named.rangeName).parse() {
                    ranges.push((range, config.evaluate(&self.data, index)?));
                }
            }
            Ok(ranges)
        }
    }

    fn disable(&mut self) -> Result<(), Error> {
        if let Some(overdue) = &self.overdue
            && !poll(DROP_LIMIT, || overdue.has_happened())?
        {
            return Err(Error::Unsupported("the GPU is still busy with a range".into()));
        }
        if self.range_open {
            sys::warn(self.pop());
        }
        if self.started {
            sys::warn(self.stop_pass());
        }
        let params = || RangeDisable { pRangeProfilerObject: self.object.0, ..blank() };
        // SAFETY: the object is live, only the drop gets here, and only one of the two calls is made.
        let disable = || unsafe { self.cupti.call(params()) }.map(drop);
        // Left enabled it would refuse every later session, so this is tried without the context too.
        self.gpu.inside(|| Ok(disable())).unwrap_or_else(|_| disable())
    }
}

impl Drop for Profiler {
    fn drop(&mut self) {
        if let Err(error) = self.disable() {
            tracing::warn!("{error}; what CUPTI may still use is leaked");
            let Self { schedule, data, names, .. } = self;
            std::mem::forget([std::mem::take(schedule), std::mem::take(data)]);
            std::mem::forget(std::mem::take(names));
        }
    }
}
