//! The loader, and the calls that this crate makes through it.

#[cfg(test)]
mod headers;
mod types;

use std::sync::OnceLock;

use gpa_core::Error;
use libloading::Library;
pub(crate) use types::*;

const LOADER: &str = if cfg!(windows) { "ze_loader.dll" } else { "libze_loader.so.1" };

/// What a call returned.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub(crate) struct Status {
    call: &'static str,
    pub(crate) code: u32,
}

impl Status {
    pub(crate) fn check(self) -> Result<(), Error> {
        let meaning = match self.code {
            ZE_RESULT_SUCCESS => return Ok(()),
            ZE_RESULT_ERROR_DEVICE_LOST => return Err(Error::DeviceLost),
            ZE_RESULT_NOT_READY => "not ready",
            ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY => "out of host memory",
            ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY => "out of device memory",
            ZE_RESULT_ERROR_INSUFFICIENT_PERMISSIONS => "insufficient permissions",
            ZE_RESULT_ERROR_NOT_AVAILABLE => "not available",
            ZE_RESULT_ERROR_DEPENDENCY_UNAVAILABLE => "a library that the driver needs is missing",
            ZE_RESULT_ERROR_UNINITIALIZED => "no driver is initialised",
            ZE_RESULT_ERROR_UNSUPPORTED_FEATURE => "the driver does not support it",
            ZE_RESULT_ERROR_INVALID_ARGUMENT => "invalid argument",
            ZE_RESULT_ERROR_INVALID_NULL_HANDLE => "a handle is null",
            ZE_RESULT_ERROR_HANDLE_OBJECT_IN_USE => "the object is in use",
            ZE_RESULT_ERROR_INVALID_SIZE => "invalid size",
            ZE_RESULT_ERROR_UNKNOWN => "unknown error",
            _ => "error",
        };
        Err(Error::Driver { call: self.call, reason: format!("{meaning} ({:#x})", self.code) })
    }

    /// For a destructor, which has nobody to return an error to.
    pub(crate) fn log(self) {
        if let Err(error) = self.check() {
            tracing::warn!("{error}");
        }
    }
}

macro_rules! calls {
    ($($name:ident($($argument:ident: $type:ty),*);)*) => {
        /// The loader's functions. One that an old loader lacks answers "unsupported".
        #[allow(non_snake_case)]
        pub(crate) struct Api {
            $($name: Option<unsafe extern "C" fn($($type),*) -> u32>,)*
            _library: Library,
        }

        #[allow(non_snake_case, clippy::too_many_arguments)]
        impl Api {
            fn bind(library: Library) -> Self {
                Self {
                    // SAFETY: the signature is the header's, and the library is kept beside it.
                    $($name: unsafe { library.get(stringify!($name).as_bytes()) }.ok().map(|f| *f),)*
                    _library: library,
                }
            }

            $(pub(crate) unsafe fn $name(&self, $($argument: $type),*) -> Status {
                let code = match self.$name {
                    // SAFETY: the caller keeps the rules of the call.
                    Some(function) => unsafe { function($($argument),*) },
                    None => ZE_RESULT_ERROR_UNSUPPORTED_FEATURE,
                };
                Status { call: stringify!($name), code }
            })*
        }

        /// Every call, with the types of its arguments.
        #[cfg(test)]
        const SIGNATURES: &[(&str, &[&str])] = &[$((stringify!($name), &[$(stringify!($type)),*])),*];
    };
}

calls! {
    zeInit(flags: u32);
    zeDriverGet(count: *mut u32, drivers: *mut Raw);
    zeDriverGetApiVersion(driver: Raw, version: *mut u32);
    zeDriverGetProperties(driver: Raw, properties: *mut ze_driver_properties_t);
    zeDeviceGet(driver: Raw, count: *mut u32, devices: *mut Raw);
    zeDeviceGetSubDevices(device: Raw, count: *mut u32, tiles: *mut Raw);
    zeDeviceGetProperties(device: Raw, properties: *mut ze_device_properties_t);
    zeDeviceGetGlobalTimestamps(device: Raw, host: *mut u64, ticks: *mut u64);
    zeContextCreate(driver: Raw, desc: *const ze_context_desc_t, context: *mut Raw);
    zeContextDestroy(context: Raw);
    zeMemAllocHost(context: Raw, desc: *const ze_host_mem_alloc_desc_t, size: usize, align: usize, memory: *mut Raw);
    zeMemFree(context: Raw, memory: Raw);
    zeEventPoolCreate(context: Raw, desc: *const ze_event_pool_desc_t, count: u32, devices: *const Raw, pool: *mut Raw);
    zeEventPoolDestroy(pool: Raw);
    zeEventCreate(pool: Raw, desc: *const ze_event_desc_t, event: *mut Raw);
    zeEventDestroy(event: Raw);
    zeEventHostSynchronize(event: Raw, nanoseconds: u64);
    zeEventHostReset(event: Raw);
    zeCommandListAppendBarrier(list: Raw, signal: Raw, count: u32, waits: *const Raw);
    zeCommandListAppendWaitOnEvents(list: Raw, count: u32, waits: *const Raw);
    zeCommandListAppendWriteGlobalTimestamp(list: Raw, to: *mut u64, signal: Raw, count: u32, waits: *const Raw);
    zeCommandQueueExecuteCommandLists(queue: Raw, count: u32, lists: *const Raw, fence: Raw);
    zetMetricGroupGet(device: Raw, count: *mut u32, groups: *mut Raw);
    zetMetricGroupGetProperties(group: Raw, properties: *mut zet_metric_group_properties_t);
    zetMetricGet(group: Raw, count: *mut u32, metrics: *mut Raw);
    zetMetricGetProperties(metric: Raw, properties: *mut zet_metric_properties_t);
    zetMetricGroupCalculateMetricValues(group: Raw, kind: u32, size: usize, data: *const u8, count: *mut u32, values: *mut zet_typed_value_t);
    zetMetricGroupCalculateMultipleMetricValuesExp(group: Raw, kind: u32, size: usize, data: *const u8, sets: *mut u32, total: *mut u32, counts: *mut u32, values: *mut zet_typed_value_t);
    zetContextActivateMetricGroups(context: Raw, device: Raw, count: u32, groups: *const Raw);
    zetMetricQueryPoolCreate(context: Raw, device: Raw, group: Raw, desc: *const zet_metric_query_pool_desc_t, pool: *mut Raw);
    zetMetricQueryPoolDestroy(pool: Raw);
    zetMetricQueryCreate(pool: Raw, index: u32, query: *mut Raw);
    zetMetricQueryDestroy(query: Raw);
    zetMetricQueryReset(query: Raw);
    zetMetricQueryGetData(query: Raw, size: *mut usize, data: *mut u8);
    zetCommandListAppendMetricQueryBegin(list: Raw, query: Raw);
    zetCommandListAppendMetricQueryEnd(list: Raw, query: Raw, signal: Raw, count: u32, waits: *const Raw);
    zetCommandListAppendMetricMemoryBarrier(list: Raw);
    zetMetricStreamerOpen(context: Raw, device: Raw, group: Raw, desc: *mut zet_metric_streamer_desc_t, event: Raw, streamer: *mut Raw);
    zetMetricStreamerReadData(streamer: Raw, reports: u32, size: *mut usize, data: *mut u8);
    zetMetricStreamerClose(streamer: Raw);
    zetCommandListAppendMetricStreamerMarker(list: Raw, streamer: Raw, value: u32);
}

impl Api {
    /// The system's loader, which is the one that the program uses too. It stays loaded.
    pub(crate) fn get() -> Result<&'static Self, Error> {
        static API: OnceLock<Result<Api, Error>> = OnceLock::new();
        API.get_or_init(|| Self::load(LOADER)).as_ref().map_err(Error::clone)
    }

    fn load(name: &str) -> Result<Self, Error> {
        // SAFETY: loading the loader runs its initialisers, as in any Level Zero program.
        unsafe { Library::new(name) }.map(Self::bind).map_err(|error| {
            let source =
                if cfg!(windows) { "Intel's driver has it" } else { "Debian has it in libze1" };
            Error::Unavailable(format!(
                "the Level Zero loader cannot be loaded ({source}): {error}"
            ))
        })
    }
}

/// The handles that a call lists when it is asked for their count first.
pub(crate) fn enumerate(call: impl Fn(*mut u32, *mut Raw) -> Status) -> Result<Vec<Raw>, Error> {
    let mut count = 0;
    call(&mut count, std::ptr::null_mut()).check()?;
    let mut handles = vec![Raw::NULL; count as usize];
    if count > 0 {
        call(&mut count, handles.as_mut_ptr()).check()?;
    }
    handles.truncate(count as usize);
    Ok(handles)
}

/// The handle that a call makes.
pub(crate) fn create(call: impl FnOnce(*mut Raw) -> Status) -> Result<Raw, Error> {
    let mut handle = Raw::NULL;
    call(&mut handle).check().map(|()| handle)
}

/// A text field, which may fill its array without a terminator.
pub(crate) fn text(field: &[u8]) -> String {
    let bytes = field.split(|&byte| byte == 0).next().unwrap_or_default();
    String::from_utf8_lossy(bytes).trim().to_owned()
}
