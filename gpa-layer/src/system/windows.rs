//! Windows.

use std::{fs::File, io, path::Path, ptr};

use windows_sys::Win32::System::LibraryLoader::{
    GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, GET_MODULE_HANDLE_EX_FLAG_PIN, GetModuleHandleExW,
};

use super::Handlers;

/// The loader frees layers with each instance, but this one has a thread, and counts frames across them.
pub(crate) fn stay_loaded() {
    let flags = GET_MODULE_HANDLE_EX_FLAG_PIN | GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS;
    // SAFETY: with these flags, the second argument is any address in the library.
    unsafe { GetModuleHandleExW(flags, stay_loaded as *const u16, &mut ptr::null_mut()) };
}

/// Makes the log, to read it without waiting. It is a file that grows.
pub(crate) fn create_log(path: &Path) -> io::Result<File> {
    File::create_new(path)
}

/// Each write goes to the end as a whole.
pub(crate) fn open_log(path: &Path) -> io::Result<File> {
    File::options().append(true).open(path)
}

/// There is no `fork`. A library hears of the exit only once the driver's threads have been ended,
/// when no wait for the GPU could succeed.
pub(crate) fn register(_: Handlers) {}

pub(crate) fn without_signals<T>(spawn: impl FnOnce() -> T) -> T {
    spawn()
}
