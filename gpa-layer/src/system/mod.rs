//! What differs between operating systems. Each module has the same items.

#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod own;

pub(crate) use own::*;

/// What to call at events of the process, where the system has them and it is safe to.
#[cfg_attr(windows, expect(dead_code))]
pub(crate) struct Handlers {
    pub(crate) at_exit: extern "C" fn(),
    pub(crate) before_fork: unsafe extern "C" fn(),
    pub(crate) after_fork: unsafe extern "C" fn(),
    pub(crate) in_child: unsafe extern "C" fn(),
}
