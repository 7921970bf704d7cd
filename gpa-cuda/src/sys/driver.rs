//! The CUDA driver.

use std::{
    ffi::{c_char, c_int, c_uint},
    sync::OnceLock,
};

use cudarc::driver::sys::{CUcontext, CUdevice, CUevent, CUresult, CUstream};
use gpa_core::Error;
use libloading::Library;

use super::{system, text};

/// Faults of a kernel, after which the context fails every call.
const FATAL: [CUresult; 9] = [
    CUresult::CUDA_ERROR_ILLEGAL_ADDRESS,
    CUresult::CUDA_ERROR_LAUNCH_TIMEOUT,
    CUresult::CUDA_ERROR_ASSERT,
    CUresult::CUDA_ERROR_HARDWARE_STACK_ERROR,
    CUresult::CUDA_ERROR_ILLEGAL_INSTRUCTION,
    CUresult::CUDA_ERROR_MISALIGNED_ADDRESS,
    CUresult::CUDA_ERROR_INVALID_ADDRESS_SPACE,
    CUresult::CUDA_ERROR_INVALID_PC,
    CUresult::CUDA_ERROR_LAUNCH_FAILED,
];

/// Declares the table. Each `checked` call gets a method that turns its status into an error.
macro_rules! driver {
    (
        bare { $($bare:ident($($bare_type:ty),*);)* }
        checked { $($name:ident($($argument:ident: $type:ty),*);)* }
    ) => {
        #[expect(non_snake_case)]
        pub(crate) struct Driver {
            $($bare: unsafe extern "C" fn($($bare_type),*) -> u32,)*
            $($name: unsafe extern "C" fn($($type),*) -> u32,)*
            _library: Library,
        }

        #[expect(non_snake_case)]
        impl Driver {
            fn bind(library: Library) -> Result<Self, libloading::Error> {
                // SAFETY: these are the signatures in cuda.h, and the table keeps the library.
                unsafe {
                    Ok(Self {
                        $($bare: *library.get(stringify!($bare).as_bytes())?,)*
                        $($name: *library.get(stringify!($name).as_bytes())?,)*
                        _library: library,
                    })
                }
            }

            $(
                /// # Safety
                /// As cuda.h says of this call.
                pub(crate) unsafe fn $name(&self, $($argument: $type),*) -> Result<(), Error> {
                    // SAFETY: as the caller promises.
                    self.check(stringify!($name), unsafe { (self.$name)($($argument),*) })
                }
            )*
        }
    };
}

driver! {
    bare {
        cuInit(c_uint);
        cuGetErrorString(u32, *mut *const c_char);
        cuEventQuery(CUevent);
        cuStreamQuery(CUstream);
    }
    checked {
        cuDriverGetVersion(version: *mut c_int);
        cuDeviceGetCount(count: *mut c_int);
        cuDeviceGet(device: *mut CUdevice, ordinal: c_int);
        cuDeviceGetUuid(uuid: *mut [u8; 16], device: CUdevice);
        cuDeviceGetName(name: *mut c_char, length: c_int, device: CUdevice);
        cuDeviceGetAttribute(value: *mut c_int, attribute: u32, device: CUdevice);
        cuDevicePrimaryCtxRetain(context: *mut CUcontext, device: CUdevice);
        cuDevicePrimaryCtxRelease_v2(device: CUdevice);
        cuCtxPushCurrent_v2(context: CUcontext);
        cuCtxPopCurrent_v2(context: *mut CUcontext);
        cuCtxGetDevice(device: *mut CUdevice);
        cuStreamIsCapturing(stream: CUstream, status: *mut u32);
        cuEventCreate(event: *mut CUevent, flags: c_uint);
        cuEventRecord(event: CUevent, stream: CUstream);
        cuEventElapsedTime(milliseconds: *mut f32, from: CUevent, to: CUevent);
        cuEventDestroy_v2(event: CUevent);
    }
}

impl Driver {
    /// The driver, which is opened and started once.
    pub(crate) fn get() -> Result<&'static Self, Error> {
        static DRIVER: OnceLock<Result<Driver, Error>> = OnceLock::new();
        let driver = DRIVER.get_or_init(|| {
            // SAFETY: NVIDIA's driver asks nothing of the process that loads it.
            unsafe { Library::new(system::DRIVER) }.and_then(Self::bind).map_err(|error| {
                Error::Unavailable(format!("no usable NVIDIA driver is installed ({error})"))
            })
        });
        let driver = driver.as_ref().map_err(Error::clone)?;
        // SAFETY: this may be called at any time, and any number of times.
        match unsafe { (driver.cuInit)(0) } {
            status if status == CUresult::CUDA_ERROR_NO_DEVICE as u32 => Err(Self::no_device()),
            status => driver.check("cuInit", status).map(|()| driver),
        }
    }

    pub(crate) fn no_device() -> Error {
        let reason = "NVIDIA's driver sees no device; check nvidia-smi and CUDA_VISIBLE_DEVICES";
        Error::Unavailable(reason.into())
    }

    pub(crate) fn device_count(&self) -> Result<c_int, Error> {
        let mut count = 0;
        // SAFETY: the pointer is to a local.
        unsafe { self.cuDeviceGetCount(&mut count) }.map(|()| count)
    }

    /// The newest CUDA that it runs, as major and minor version.
    pub(crate) fn version(&self) -> Result<(c_int, c_int), Error> {
        let mut version = 0;
        // SAFETY: the pointer is to a local.
        unsafe { self.cuDriverGetVersion(&mut version) }?;
        Ok((version / 1000, version % 1000 / 10))
    }

    /// # Safety
    /// `event` is live.
    pub(crate) unsafe fn has_happened(&self, event: CUevent) -> Result<bool, Error> {
        // SAFETY: as the caller promises.
        self.is_ready("cuEventQuery", unsafe { (self.cuEventQuery)(event) })
    }

    /// # Safety
    /// `stream` is live.
    pub(crate) unsafe fn is_idle(&self, stream: CUstream) -> Result<bool, Error> {
        // SAFETY: as the caller promises.
        self.is_ready("cuStreamQuery", unsafe { (self.cuStreamQuery)(stream) })
    }

    fn is_ready(&self, call: &'static str, status: u32) -> Result<bool, Error> {
        match status == CUresult::CUDA_ERROR_NOT_READY as u32 {
            true => Ok(false),
            false => self.check(call, status).map(|()| true),
        }
    }

    /// Makes a context this thread's current one, until the guard is dropped.
    ///
    /// # Safety
    /// `context` outlives the guard.
    pub(crate) unsafe fn enter(&self, context: CUcontext) -> Result<Current<'_>, Error> {
        // SAFETY: as the caller promises.
        unsafe { self.cuCtxPushCurrent_v2(context) }.map(|()| Current(self, context))
    }

    fn check(&self, call: &'static str, status: u32) -> Result<(), Error> {
        if status == 0 {
            return Ok(());
        }
        let mut words = std::ptr::null();
        // SAFETY: the driver leaves null or a static string.
        let words = unsafe {
            (self.cuGetErrorString)(status, &mut words);
            text(words)
        };
        let error = Error::Driver { call, reason: format!("{words} ({status})") };
        if FATAL.iter().any(|&fatal| fatal as u32 == status) {
            tracing::warn!("{error}");
            return Err(Error::DeviceLost);
        }
        Err(error)
    }
}

/// Gives the thread its own context back when it is dropped.
pub(crate) struct Current<'a>(&'a Driver, CUcontext);

impl Drop for Current<'_> {
    fn drop(&mut self) {
        // SAFETY: the guard cannot leave the thread on which it pushed the context.
        super::warn(unsafe { self.0.cuCtxPopCurrent_v2(&mut self.1) });
    }
}
