//! CUPTI's calls. Each takes one struct, which starts with its own size.

use std::mem::offset_of;

use cudarc::cupti::sys::*;

/// The parameters of one call.
pub(crate) trait Call: Sized {
    const NAME: &'static str;

    /// All zero, but for the size.
    fn blank() -> Self;

    /// Zeroes the enum that CUPTI answers with, if there is one. A later CUPTI may write a variant
    /// that Rust's type lacks, so this must come before the struct is used.
    ///
    /// # Safety
    /// `params` can be written.
    unsafe fn clear_answered_enum(params: *mut Self);
}

/// What a struct literal takes its other fields from.
pub(crate) fn blank<P: Call>() -> P {
    P::blank()
}

/// CUPTI accepts only the sizes that a struct has had, without padding. So each ends at its last
/// field in CUDA 13.0, whichever version cudarc was built for.
macro_rules! calls {
    ($($alias:ident = $call:ident($params:ident up to $last:ident $(, answers $enum:ident)?);)*) => {$(
        pub(crate) type $alias = $params;

        impl Call for $alias {
            const NAME: &'static str = stringify!($call);

            fn blank() -> Self {
                // SAFETY: the fields are numbers, pointers, and enums that have a variant 0.
                let mut params: Self = unsafe { std::mem::zeroed() };
                params.structSize = offset_of!(Self, $last) + size_of_val(&params.$last);
                params
            }

            unsafe fn clear_answered_enum(_params: *mut Self) {
                $(
                    // SAFETY: as the caller promises, and the enum has a variant 0.
                    unsafe { (&raw mut (*_params).$enum).write_bytes(0, 1) };
                )?
            }
        }
    )*};
}

calls! {
    Initialize = cuptiProfilerInitialize(CUpti_Profiler_Initialize_Params up to pPriv);
    ChipName = cuptiDeviceGetChipName(CUpti_Device_GetChipName_Params up to pChipName);
    Availability = cuptiProfilerGetCounterAvailability(CUpti_Profiler_GetCounterAvailability_Params up to pCounterAvailabilityImage);

    HostChips = cuptiProfilerHostGetSupportedChips(CUpti_Profiler_Host_GetSupportedChips_Params up to ppChipNames);
    HostOpen = cuptiProfilerHostInitialize(CUpti_Profiler_Host_Initialize_Params up to pHostObject);
    HostClose = cuptiProfilerHostDeinitialize(CUpti_Profiler_Host_Deinitialize_Params up to pHostObject);
    HostMetrics = cuptiProfilerHostGetBaseMetrics(CUpti_Profiler_Host_GetBaseMetrics_Params up to numMetrics);
    HostProperties = cuptiProfilerHostGetMetricProperties(CUpti_Profiler_Host_GetMetricProperties_Params up to metricType, answers metricType);
    HostAdd = cuptiProfilerHostConfigAddMetrics(CUpti_Profiler_Host_ConfigAddMetrics_Params up to numMetrics);
    HostConfigSize = cuptiProfilerHostGetConfigImageSize(CUpti_Profiler_Host_GetConfigImageSize_Params up to configImageSize);
    HostConfig = cuptiProfilerHostGetConfigImage(CUpti_Profiler_Host_GetConfigImage_Params up to pConfigImage);
    HostPasses = cuptiProfilerHostGetNumOfPasses(CUpti_Profiler_Host_GetNumOfPasses_Params up to numOfPasses);
    HostEvaluate = cuptiProfilerHostEvaluateToGpuValues(CUpti_Profiler_Host_EvaluateToGpuValues_Params up to pMetricValues);

    RangeEnable = cuptiRangeProfilerEnable(CUpti_RangeProfiler_Enable_Params up to pRangeProfilerObject);
    RangeDisable = cuptiRangeProfilerDisable(CUpti_RangeProfiler_Disable_Params up to pRangeProfilerObject);
    RangeDataSize = cuptiRangeProfilerGetCounterDataSize(CUpti_RangeProfiler_GetCounterDataSize_Params up to counterDataSize);
    RangeDataClear = cuptiRangeProfilerCounterDataImageInitialize(CUpti_RangeProfiler_CounterDataImage_Initialize_Params up to pCounterData);
    RangeConfigure = cuptiRangeProfilerSetConfig(CUpti_RangeProfiler_SetConfig_Params up to targetNestingLevel);
    RangeStart = cuptiRangeProfilerStart(CUpti_RangeProfiler_Start_Params up to pRangeProfilerObject);
    RangeStop = cuptiRangeProfilerStop(CUpti_RangeProfiler_Stop_Params up to isAllPassSubmitted);
    RangePush = cuptiRangeProfilerPushRange(CUpti_RangeProfiler_PushRange_Params up to pRangeName);
    RangePop = cuptiRangeProfilerPopRange(CUpti_RangeProfiler_PopRange_Params up to pRangeProfilerObject);
    RangeDecode = cuptiRangeProfilerDecodeData(CUpti_RangeProfiler_DecodeData_Params up to numOfRangeDropped);
    RangeCount = cuptiRangeProfilerGetCounterDataInfo(CUpti_RangeProfiler_GetCounterDataInfo_Params up to numTotalRanges);
    RangeName = cuptiRangeProfilerCounterDataGetRangeInfo(CUpti_RangeProfiler_CounterData_GetRangeInfo_Params up to rangeName);

    SamplerAvailability = cuptiPmSamplingGetCounterAvailability(CUpti_PmSampling_GetCounterAvailability_Params up to pCounterAvailabilityImage);
    SamplerEnable = cuptiPmSamplingEnable(CUpti_PmSampling_Enable_Params up to pPmSamplingObject);
    SamplerDisable = cuptiPmSamplingDisable(CUpti_PmSampling_Disable_Params up to pPmSamplingObject);
    SamplerConfigure = cuptiPmSamplingSetConfig(CUpti_PmSampling_SetConfig_Params up to hwBufferAppendMode);
    SamplerDataSize = cuptiPmSamplingGetCounterDataSize(CUpti_PmSampling_GetCounterDataSize_Params up to counterDataSize);
    SamplerDataClear = cuptiPmSamplingCounterDataImageInitialize(CUpti_PmSampling_CounterDataImage_Initialize_Params up to pCounterData);
    SamplerStart = cuptiPmSamplingStart(CUpti_PmSampling_Start_Params up to pPmSamplingObject);
    SamplerStop = cuptiPmSamplingStop(CUpti_PmSampling_Stop_Params up to pPmSamplingObject);
    SamplerDecode = cuptiPmSamplingDecodeData(CUpti_PmSampling_DecodeData_Params up to overflow, answers decodeStopReason);
    SamplerCount = cuptiPmSamplingGetCounterDataInfo(CUpti_PmSampling_GetCounterDataInfo_Params up to numCompletedSamples);
    SamplerTimes = cuptiPmSamplingCounterDataGetSampleInfo(CUpti_PmSampling_CounterData_GetSampleInfo_Params up to endTimestamp);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unknown_variant_in_an_answer_is_cleared_and_the_rest_is_kept() {
        let mut params = SamplerDecode { overflow: 1, ..blank() };
        let answer = &raw mut params;
        // SAFETY: the field has four bytes, and is cleared before the struct is used.
        unsafe {
            (&raw mut (*answer).decodeStopReason).cast::<u32>().write(77);
            SamplerDecode::clear_answered_enum(answer);
        }
        assert_eq!((params.decodeStopReason as u32, params.overflow), (0, 1));
    }
}
