//! Finding CUPTI, calling it, and what its failures mean.

use std::{
    env,
    ffi::c_char,
    path::{Path, PathBuf},
    sync::OnceLock,
};

use cudarc::cupti::sys::CUptiResult::*;
use gpa_core::Error;
use libloading::Library;
use parking_lot::Mutex;

use super::{
    Driver,
    calls::{Call, RangeEnable},
    system::{self, COMPANIONS, NO_PERMISSION},
    text,
};

/// Names the one folder to look in.
const FOLDER_VARIABLE: &str = "GPA_CUPTI";

pub(crate) struct Cupti {
    library: Library,
    _companions: Vec<Library>,
    /// CUPTI does not promise that its host calls are thread-safe. They never wait for the GPU.
    host_calls: Mutex<()>,
}

impl Cupti {
    /// The library, which is opened once.
    pub(crate) fn get() -> Result<&'static Self, Error> {
        static CUPTI: OnceLock<Result<Cupti, Error>> = OnceLock::new();
        CUPTI.get_or_init(Self::find).as_ref().map_err(Error::clone)
    }

    fn find() -> Result<Self, Error> {
        // A CUPTI that is newer than the driver loads, and then fails every call.
        let newest = Driver::get().and_then(Driver::version).map_or(13, |(major, _)| major);
        let folders = folders();
        let mut places = folders
            .iter()
            .flat_map(|f| system::cupti_names(f, newest).into_iter().map(move |name| (f, name)));
        places.find_map(|(folder, name)| Self::open(folder, &name)).ok_or_else(|| {
            Error::Unavailable(format!(
                "CUPTI 12.8 to {newest}.x was not found; install the CUDA toolkit or the Python \
                 package nvidia-cuda-cupti, and set {FOLDER_VARIABLE} to the folder of {}",
                system::CUPTI
            ))
        })
    }

    fn open(folder: &Path, name: &str) -> Option<Self> {
        // SAFETY: NVIDIA's libraries ask nothing of the process that loads them.
        let open = |name: &str| unsafe { Library::new(folder.join(name)) }.ok();
        let library = open(name)?;
        // SAFETY: the symbol is only looked for.
        unsafe { library.get::<*const ()>(RangeEnable::NAME.as_bytes()) }.ok()?;
        let _companions = COMPANIONS.into_iter().filter_map(open).collect();
        Some(Self { library, _companions, host_calls: Mutex::new(()) })
    }

    /// Makes the call that takes these parameters, and returns them as CUPTI left them.
    ///
    /// # Safety
    /// Every pointer in `params` is as CUPTI's header asks for this call.
    pub(crate) unsafe fn call<P: Call>(&self, params: P) -> Result<P, Error> {
        // SAFETY: as the caller promises.
        let (params, status) = unsafe { self.try_call(params) }?;
        self.check(P::NAME, status).map(|()| params)
    }

    /// As [`call`](Self::call), but leaves the status to the caller.
    ///
    /// # Safety
    /// As for that.
    pub(crate) unsafe fn try_call<P: Call>(&self, mut params: P) -> Result<(P, u32), Error> {
        type Function<P> = unsafe extern "C" fn(*mut P) -> u32;
        // SAFETY: `Call` pairs each name with the struct that it takes.
        let function = unsafe { self.library.get::<Function<P>>(P::NAME.as_bytes()) };
        let function = function
            .map_err(|_| Error::Unavailable(format!("this CUPTI lacks {}; update it", P::NAME)))?;
        let _alone = P::NAME.starts_with("cuptiProfilerHost").then(|| self.host_calls.lock());
        let pointer = &raw mut params;
        // SAFETY: as the caller promises, and the pointer is to a local.
        let status = unsafe {
            let status = function(pointer);
            P::clear_answered_enum(pointer);
            status
        };
        Ok((params, status))
    }

    pub(crate) fn check(&self, call: &'static str, status: u32) -> Result<(), Error> {
        match (status, permanent_cause(status)) {
            (0, _) => Ok(()),
            (_, Some(reason)) => Err(Error::Unavailable(reason.into())),
            (_, None) => Err(Error::Driver { call, reason: self.describe(status) }),
        }
    }

    fn describe(&self, status: u32) -> String {
        type Function = unsafe extern "C" fn(u32, *mut *const c_char) -> u32;
        let mut name = std::ptr::null();
        // SAFETY: this is the signature in cupti_result.h; it leaves null or a static string.
        let name = unsafe {
            if let Ok(function) = self.library.get::<Function>(b"cuptiGetResultString") {
                function(status, &mut name);
            }
            text(name)
        };
        let busy = status == CUPTI_ERROR_HARDWARE_BUSY as u32;
        let hint = if busy { "; stop the other profiler that has the counters" } else { "" };
        format!("{name} ({status}){hint}")
    }
}

/// Where to look, in order.
fn folders() -> Vec<PathBuf> {
    if let Some(folder) = env::var_os(FOLDER_VARIABLE).filter(|folder| !folder.is_empty()) {
        return vec![folder.into()];
    }
    let named = ["CUDA_HOME", "CUDA_PATH"].into_iter().filter_map(env::var_os);
    let toolkits =
        named.filter(|toolkit| !toolkit.is_empty()).chain(system::TOOLKIT.map(Into::into));
    let inside = |toolkit| ["lib64", "extras/CUPTI/lib64"].map(|lib| Path::new(&toolkit).join(lib));
    system::search_path().into_iter().chain(toolkits.flat_map(inside)).collect()
}

/// The cause of a status that comes from the machine's set-up, and so will not go away.
fn permanent_cause(status: u32) -> Option<&'static str> {
    [
        (CUPTI_ERROR_INSUFFICIENT_PRIVILEGES, NO_PERMISSION),
        (
            CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES,
            "this virtual GPU may not be profiled; its host must allow that",
        ),
        (CUPTI_ERROR_VIRTUALIZED_DEVICE_NOT_SUPPORTED, "CUPTI cannot profile this virtual GPU"),
        (
            CUPTI_ERROR_CONFIDENTIAL_COMPUTING_NOT_SUPPORTED,
            "CUPTI cannot profile under confidential computing",
        ),
        (CUPTI_ERROR_MIG_DEVICE_NOT_SUPPORTED, "CUPTI cannot profile this MIG instance"),
        (CUPTI_ERROR_WSL_DEVICE_NOT_SUPPORTED, "CUPTI cannot profile this GPU under WSL"),
    ]
    .into_iter()
    .find_map(|(known, reason)| (known as u32 == status).then_some(reason))
}
