//! The structures and constants of `ze_api.h` and `zet_api.h` that this crate uses, under their
//! names there. A test compiles them against the headers.
#![allow(non_camel_case_types, non_snake_case)]

use std::ffi::c_void;

/// Any handle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub(crate) struct Raw(pub(crate) *mut c_void);

// SAFETY: a handle is only a name; which calls may overlap is a matter for each call.
unsafe impl Send for Raw {}
// SAFETY: as for `Send`.
unsafe impl Sync for Raw {}

impl Raw {
    pub(crate) const NULL: Self = Self(std::ptr::null_mut());
}

macro_rules! constants {
    ($($name:ident = $value:expr,)*) => {
        $(pub(crate) const $name: u32 = $value;)*

        /// Every constant, with its name.
        #[cfg(test)]
        pub(crate) const CONSTANTS: &[(&str, u32)] = &[$((stringify!($name), $name)),*];
    };
}

constants! {
    ZE_RESULT_SUCCESS = 0,
    ZE_RESULT_NOT_READY = 1,
    ZE_RESULT_ERROR_DEVICE_LOST = 0x7000_0001,
    ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY = 0x7000_0002,
    ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY = 0x7000_0003,
    ZE_RESULT_ERROR_INSUFFICIENT_PERMISSIONS = 0x7001_0000,
    ZE_RESULT_ERROR_NOT_AVAILABLE = 0x7001_0001,
    ZE_RESULT_ERROR_DEPENDENCY_UNAVAILABLE = 0x7002_0000,
    ZE_RESULT_WARNING_DROPPED_DATA = 0x7002_0001,
    ZE_RESULT_ERROR_UNINITIALIZED = 0x7800_0001,
    ZE_RESULT_ERROR_UNSUPPORTED_FEATURE = 0x7800_0003,
    ZE_RESULT_ERROR_INVALID_ARGUMENT = 0x7800_0004,
    ZE_RESULT_ERROR_INVALID_NULL_HANDLE = 0x7800_0005,
    ZE_RESULT_ERROR_HANDLE_OBJECT_IN_USE = 0x7800_0006,
    ZE_RESULT_ERROR_INVALID_SIZE = 0x7800_0008,
    ZE_RESULT_ERROR_UNKNOWN = 0x7fff_fffe,
    ZE_API_VERSION_1_1 = 0x1_0001,
    ZE_API_VERSION_1_2 = 0x1_0002,
    ZE_STRUCTURE_TYPE_DRIVER_PROPERTIES = 0x1,
    ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES = 0x3,
    ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2 = 0x2_0006,
    ZE_STRUCTURE_TYPE_CONTEXT_DESC = 0xd,
    ZE_STRUCTURE_TYPE_EVENT_POOL_DESC = 0x10,
    ZE_STRUCTURE_TYPE_EVENT_DESC = 0x11,
    ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC = 0x16,
    ZE_DEVICE_TYPE_GPU = 1,
    ZE_DEVICE_TYPE_CPU = 2,
    ZE_DEVICE_PROPERTY_FLAG_INTEGRATED = 1,
    ZE_DEVICE_PROPERTY_FLAG_SUBDEVICE = 2,
    ZE_EVENT_POOL_FLAG_HOST_VISIBLE = 1,
    ZE_EVENT_SCOPE_FLAG_HOST = 4,
    ZET_STRUCTURE_TYPE_METRIC_GROUP_PROPERTIES = 1,
    ZET_STRUCTURE_TYPE_METRIC_PROPERTIES = 2,
    ZET_STRUCTURE_TYPE_METRIC_STREAMER_DESC = 3,
    ZET_STRUCTURE_TYPE_METRIC_QUERY_POOL_DESC = 4,
    ZET_METRIC_GROUP_SAMPLING_TYPE_FLAG_EVENT_BASED = 1,
    ZET_METRIC_GROUP_SAMPLING_TYPE_FLAG_TIME_BASED = 2,
    ZET_METRIC_GROUP_CALCULATION_TYPE_METRIC_VALUES = 0,
    ZET_METRIC_QUERY_POOL_TYPE_PERFORMANCE = 0,
    ZET_METRIC_QUERY_POOL_TYPE_EXECUTION = 1,
    ZET_VALUE_TYPE_UINT32 = 0,
    ZET_VALUE_TYPE_UINT64 = 1,
    ZET_VALUE_TYPE_FLOAT32 = 2,
    ZET_VALUE_TYPE_FLOAT64 = 3,
    ZET_VALUE_TYPE_BOOL8 = 4,
}

/// A structure's name and size, and each field's name, offset and size.
#[cfg(test)]
pub(crate) type Layout = (&'static str, usize, &'static [(&'static str, usize, usize)]);

macro_rules! structures {
    ($($name:ident { $($field:ident: $type:ty),* })*) => {
        $(
            #[derive(Clone, Copy)]
            #[repr(C)]
            pub(crate) struct $name { $(pub(crate) $field: $type),* }

            impl Default for $name {
                fn default() -> Self {
                    // SAFETY: every field is made of numbers or a raw pointer.
                    unsafe { std::mem::zeroed() }
                }
            }
        )*

        #[cfg(test)]
        pub(crate) const LAYOUTS: &[Layout] = &[$((
            stringify!($name),
            size_of::<$name>(),
            &[$((stringify!($field), std::mem::offset_of!($name, $field), size_of::<$type>())),*],
        )),*];
    };
}

structures! {
    ze_driver_properties_t { stype: u32, pNext: Raw, uuid: [u8; 16], driverVersion: u32 }
    ze_device_properties_t {
        stype: u32, pNext: Raw, r#type: u32, vendorId: u32, deviceId: u32, flags: u32,
        subdeviceId: u32, coreClockRate: u32, maxMemAllocSize: u64, maxHardwareContexts: u32,
        maxCommandQueuePriority: u32, numThreadsPerEU: u32, physicalEUSimdWidth: u32,
        numEUsPerSubslice: u32, numSubslicesPerSlice: u32, numSlices: u32, timerResolution: u64,
        timestampValidBits: u32, kernelTimestampValidBits: u32, uuid: [u8; 16], name: [u8; 256]
    }
    ze_context_desc_t { stype: u32, pNext: Raw, flags: u32 }
    ze_event_pool_desc_t { stype: u32, pNext: Raw, flags: u32, count: u32 }
    ze_event_desc_t { stype: u32, pNext: Raw, index: u32, signal: u32, wait: u32 }
    ze_host_mem_alloc_desc_t { stype: u32, pNext: Raw, flags: u32 }
    zet_metric_group_properties_t {
        stype: u32, pNext: Raw, name: [u8; 256], description: [u8; 256], samplingType: u32,
        domain: u32, metricCount: u32
    }
    zet_metric_properties_t {
        stype: u32, pNext: Raw, name: [u8; 256], description: [u8; 256], component: [u8; 256],
        tierNumber: u32, metricType: u32, resultType: u32, resultUnits: [u8; 256]
    }
    zet_metric_streamer_desc_t {
        stype: u32, pNext: Raw, notifyEveryNReports: u32, samplingPeriod: u32
    }
    zet_metric_query_pool_desc_t { stype: u32, pNext: Raw, r#type: u32, count: u32 }
    // The value is a union, of which the type says how many bytes count.
    zet_typed_value_t { r#type: u32, value: u64 }
}
