//! Windows.

pub(crate) mod keyboard;
pub(crate) mod loader;
mod processes;
mod program;
pub(crate) mod sockets;
pub(crate) mod terminal;

use std::{
    fs::File,
    io,
    os::windows::io::{AsHandle, AsRawHandle, FromRawHandle, OwnedHandle},
    process::ExitStatus,
};

pub(crate) use processes::lineage;
pub use program::{Program, supervise_if_asked};
pub(crate) use sockets::command_line;
use windows_sys::{
    Win32::{
        Foundation::{HANDLE, INVALID_HANDLE_VALUE},
        Storage::FileSystem::{FILE_TYPE_PIPE, GetFileType},
    },
    core::BOOL,
};

/// The status of an exception has the severity of a warning or an error, and no facility. A program
/// that returns -1 has all bits set.
pub(crate) fn has_crashed(status: ExitStatus) -> bool {
    const CPP_EXCEPTION: u32 = 0xE06D_7363;
    let code = status.code().unwrap_or(0) as u32;
    matches!(code >> 16, 0x8000 | 0xC000) || code == CPP_EXCEPTION
}

/// Standard input, and whether it is a pipe.
pub(crate) fn standard_input() -> io::Result<(File, bool)> {
    let file = File::from(io::stdin().as_handle().try_clone_to_owned()?);
    // SAFETY: the handle is open.
    let is_pipe = unsafe { GetFileType(file.as_raw_handle()) } == FILE_TYPE_PIPE;
    Ok((file, is_pipe))
}

fn check(succeeded: BOOL) -> io::Result<()> {
    if succeeded == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// # Safety
/// `handle` is what a call that makes a handle has just returned.
unsafe fn own(handle: HANDLE) -> io::Result<OwnedHandle> {
    check((!handle.is_null() && handle != INVALID_HANDLE_VALUE).into())?;
    // SAFETY: nothing else closes it.
    Ok(unsafe { OwnedHandle::from_raw_handle(handle) })
}

#[cfg(test)]
mod tests {
    use std::os::windows::process::ExitStatusExt;

    #[test]
    fn only_an_exception_is_a_crash() {
        let crashed = |code| super::has_crashed(super::ExitStatus::from_raw(code));
        assert_eq!([0xC000_0005, 0x8000_0003, 0xE06D_7363].map(crashed), [true; 3]);
        assert_eq!([0, 3, u32::MAX].map(crashed), [false; 3]);
    }
}
