//! The Vulkan layer behind `gpa run`, for programs that cannot be changed.
//!
//! This crate is a part of the `gpa` command, and has no API for other users.
//!
//! # Safety
//! Each hook is called by the loader with arguments that are valid by the Vulkan specification,
//! external synchronisation included, and passes them on to the next layer. That one rule makes
//! every unsafe operation in a hook sound, so hooks do not repeat it.
#![cfg(target_os = "linux")]
#![allow(unsafe_op_in_unsafe_fn)]

mod capture;
mod chain;
mod device;
mod instance;
mod objects;
#[doc(hidden)]
pub mod protocol;
mod queue;
mod record;
mod shaders;

/// A function from names to hooks.
macro_rules! hook_table {
    ($($hook:path: $($name:literal)|+,)*) => {
        pub(crate) fn hook(name: &[u8]) -> ash::vk::PFN_vkVoidFunction {
            let hook = match name {
                $($($name)|+ => $hook as *const (),)*
                _ => return None,
            };
            // SAFETY: it is a function, which the loader calls with the signature of its name.
            Some(unsafe { std::mem::transmute::<*const (), unsafe extern "system" fn()>(hook) })
        }
    };
}
use hook_table;

/// Runs a part of the layer's own work. A panic there stops the profiling, not the program.
#[inline]
fn guarded<T>(work: impl FnOnce() -> T) -> Option<T> {
    let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
    outcome.inspect_err(|_| capture::fault("the layer panicked")).ok()
}
