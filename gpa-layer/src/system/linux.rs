//! Linux.

use std::{
    ffi::CString,
    fs::File,
    io,
    mem::MaybeUninit,
    os::unix::{ffi::OsStrExt, fs::OpenOptionsExt},
    path::Path,
};

use super::Handlers;

/// Nothing is left to do: the layer is linked never to be unloaded.
pub(crate) fn stay_loaded() {}

/// Makes the log, to read it without waiting. It is a named pipe, which works when the disk is full.
pub(crate) fn create_log(path: &Path) -> io::Result<File> {
    let name = CString::new(path.as_os_str().as_bytes())?;
    // SAFETY: the path ends in a NUL.
    if unsafe { libc::mkfifo(name.as_ptr(), 0o600) } != 0 {
        return Err(io::Error::last_os_error());
    }
    File::options().read(true).write(true).custom_flags(libc::O_NONBLOCK).open(path)
}

/// Both ends read and write, so that neither waits for the other, or dies without it.
pub(crate) fn open_log(path: &Path) -> io::Result<File> {
    File::options().read(true).write(true).open(path)
}

pub(crate) fn register(handlers: Handlers) {
    // SAFETY: the layer is never unloaded, so the handlers stay valid.
    unsafe {
        libc::atexit(handlers.at_exit);
        let Handlers { before_fork, after_fork, in_child, .. } = handlers;
        libc::pthread_atfork(Some(before_fork), Some(after_fork), Some(in_child));
    }
}

/// A thread that `spawn` starts inherits the mask, and so never takes a signal from the program's.
pub(crate) fn without_signals<T>(spawn: impl FnOnce() -> T) -> T {
    let mut own = MaybeUninit::uninit();
    // SAFETY: each set of signals is written before it is read.
    unsafe {
        libc::pthread_sigmask(libc::SIG_SETMASK, &blocked_signals(), own.as_mut_ptr());
        let spawned = spawn();
        libc::pthread_sigmask(libc::SIG_SETMASK, own.as_ptr(), std::ptr::null_mut());
        spawned
    }
}

/// All but those of the thread's own faults. Blocking one of these makes it fatal, and a layer such
/// as GFXReconstruct handles `SIGSEGV` to see mapped memory being used.
fn blocked_signals() -> libc::sigset_t {
    use libc::{SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP};
    let mut set = MaybeUninit::uninit();
    // SAFETY: `sigfillset` initialises the set.
    unsafe {
        libc::sigfillset(set.as_mut_ptr());
        for signal in [SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS] {
            libc::sigdelset(set.as_mut_ptr(), signal);
        }
        set.assume_init()
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_thread_takes_its_own_faults_and_none_of_the_programs_signals() {
        // SAFETY: the set is initialised.
        let is_blocked =
            |signal| unsafe { libc::sigismember(&super::blocked_signals(), signal) } == 1;
        assert_eq!([libc::SIGINT, libc::SIGALRM].map(is_blocked), [true; 2]);
        assert_eq!([libc::SIGSEGV, libc::SIGBUS].map(is_blocked), [false; 2]);
    }
}
