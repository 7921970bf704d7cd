//! NVIDIA's two libraries. The types are cudarc's, but the calls are looked up here: cudarc's own
//! loader panics on a missing symbol, cannot be given a folder, and reads any status as an enum.

pub(crate) mod calls;
mod cupti;
mod driver;
#[cfg_attr(not(windows), path = "linux.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

use std::ffi::{CStr, c_char};

pub(crate) use cupti::Cupti;
pub(crate) use driver::Driver;
use gpa_core::Error;

/// A handle that threads may share.
#[derive(Debug)]
pub(crate) struct Raw<T>(pub(crate) *mut T);

// SAFETY: the driver is thread-safe, and each of CUPTI's objects is used behind `&mut` or a lock.
unsafe impl<T> Send for Raw<T> {}
// SAFETY: as for `Send`.
unsafe impl<T> Sync for Raw<T> {}

impl<T> Clone for Raw<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Raw<T> {}

/// # Safety
/// `string` is null, which gives an empty text, or ends in a zero byte.
pub(crate) unsafe fn text(string: *const c_char) -> String {
    if string.is_null() {
        return String::new();
    }
    // SAFETY: as the caller promises.
    unsafe { CStr::from_ptr(string) }.to_string_lossy().into_owned()
}

/// Memory for one of CUPTI's images, whose size follows from the caller's request.
pub(crate) fn image(bytes: usize) -> Result<Vec<u8>, Error> {
    // `vec!` gets zeroed pages without touching them, but would abort where this fails.
    Vec::<u8>::new().try_reserve_exact(bytes).map_err(|_| {
        Error::Unsupported(format!("CUPTI needs {bytes} bytes; ask for fewer samples or counters"))
    })?;
    Ok(vec![0; bytes])
}

/// Reports a failure where nothing can be returned, as in a drop.
pub(crate) fn warn<T>(result: Result<T, Error>) {
    if let Err(error) = result {
        tracing::warn!("{error}");
    }
}
