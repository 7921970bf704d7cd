//! The tables through which the loader finds the driver's functions.

use super::{commands::*, devices::*, objects::*, queries::*, streams::*};

macro_rules! tables {
    ($($getter:ident [$($slot:literal $function:ident),*])*) => {$(
        /// # Safety
        /// `_table` is the table that `ze_ddi.h` declares for this getter, of any version.
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $getter(_version: u32, _table: *mut *const ()) -> u32 {
            // SAFETY: each slot is that function's position in the table.
            $(unsafe { _table.add($slot).write($function as *const ()) };)*
            0
        }
    )*};
}

tables! {
    zeGetGlobalProcAddrTable [0 zeInit]
    zeGetDriverProcAddrTable [0 zeDriverGet, 1 zeDriverGetApiVersion, 2 zeDriverGetProperties,
        4 zeDriverGetExtensionProperties]
    zeGetDeviceProcAddrTable [0 zeDeviceGet, 1 zeDeviceGetSubDevices, 2 zeDeviceGetProperties,
        14 zeDeviceGetGlobalTimestamps]
    zeGetContextProcAddrTable [0 zeContextCreate, 1 zeContextDestroy]
    zeGetCommandQueueProcAddrTable [0 zeCommandQueueCreate, 1 zeCommandQueueDestroy,
        2 zeCommandQueueExecuteCommandLists, 3 zeCommandQueueSynchronize]
    zeGetCommandListProcAddrTable [0 zeCommandListCreate, 1 zeCommandListCreateImmediate,
        2 zeCommandListDestroy, 3 zeCommandListClose, 5 zeCommandListAppendWriteGlobalTimestamp,
        6 zeCommandListAppendBarrier, 9 zeCommandListAppendMemoryFill,
        19 zeCommandListAppendWaitOnEvents]
    zeGetEventPoolProcAddrTable [0 zeEventPoolCreate, 1 zeEventPoolDestroy]
    zeGetEventProcAddrTable [0 zeEventCreate, 1 zeEventDestroy, 2 zeEventHostSignal,
        3 zeEventHostSynchronize, 5 zeEventHostReset]
    zeGetMemProcAddrTable [2 zeMemAllocHost, 3 zeMemFree]
    zetGetContextProcAddrTable [0 zetContextActivateMetricGroups]
    zetGetCommandListProcAddrTable [0 zetCommandListAppendMetricStreamerMarker,
        1 zetCommandListAppendMetricQueryBegin, 2 zetCommandListAppendMetricQueryEnd,
        3 zetCommandListAppendMetricMemoryBarrier]
    zetGetMetricGroupProcAddrTable [0 zetMetricGroupGet, 1 zetMetricGroupGetProperties,
        2 zetMetricGroupCalculateMetricValues]
    zetGetMetricGroupExpProcAddrTable [0 zetMetricGroupCalculateMultipleMetricValuesExp]
    zetGetMetricProcAddrTable [0 zetMetricGet, 1 zetMetricGetProperties]
    zetGetMetricStreamerProcAddrTable [0 zetMetricStreamerOpen, 1 zetMetricStreamerClose,
        2 zetMetricStreamerReadData]
    zetGetMetricQueryPoolProcAddrTable [0 zetMetricQueryPoolCreate, 1 zetMetricQueryPoolDestroy]
    zetGetMetricQueryProcAddrTable [0 zetMetricQueryCreate, 1 zetMetricQueryDestroy,
        2 zetMetricQueryReset, 3 zetMetricQueryGetData]
}

// Older loaders refuse a driver that lacks any getter.
tables! {
    zeGetDeviceExpProcAddrTable [] zeGetImageProcAddrTable [] zeGetImageExpProcAddrTable []
    zeGetFenceProcAddrTable [] zeGetEventExpProcAddrTable [] zeGetModuleProcAddrTable []
    zeGetModuleBuildLogProcAddrTable [] zeGetKernelProcAddrTable [] zeGetKernelExpProcAddrTable []
    zeGetSamplerProcAddrTable [] zeGetPhysicalMemProcAddrTable [] zeGetVirtualMemProcAddrTable []
    zeGetFabricVertexExpProcAddrTable [] zeGetFabricEdgeExpProcAddrTable []
    zetGetDeviceProcAddrTable [] zetGetModuleProcAddrTable [] zetGetKernelProcAddrTable []
    zetGetTracerExpProcAddrTable [] zetGetDebugProcAddrTable [] zesGetDriverProcAddrTable []
    zesGetDeviceProcAddrTable [] zesGetSchedulerProcAddrTable []
    zesGetPerformanceFactorProcAddrTable [] zesGetPowerProcAddrTable []
    zesGetFrequencyProcAddrTable [] zesGetEngineProcAddrTable [] zesGetStandbyProcAddrTable []
    zesGetFirmwareProcAddrTable [] zesGetMemoryProcAddrTable [] zesGetFabricPortProcAddrTable []
    zesGetTemperatureProcAddrTable [] zesGetPsuProcAddrTable [] zesGetFanProcAddrTable []
    zesGetLedProcAddrTable [] zesGetRasProcAddrTable [] zesGetDiagnosticsProcAddrTable []
}
