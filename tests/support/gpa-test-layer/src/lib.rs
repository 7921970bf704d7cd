//! A Vulkan layer for tests, which offers `VK_KHR_performance_query` over a driver without it, or
//! as a [`Radeon`] `VK_AMD_gpa_interface`.
//!
//! It computes counters from the draws and dispatches that it sees, reports each broken rule of
//! the extension, reports three queue families and fails calls on demand. It is not hardware.
//!
//! Every hook is called by the loader with arguments that are valid by the Vulkan specification,
//! and passes them on to the next layer; that is the rule behind each `unsafe` here.
#![allow(unsafe_op_in_unsafe_fn, clippy::missing_safety_doc)]

mod amd;
mod counters;
mod device;
mod driver;
mod instance;
mod model;

use std::{
    ffi::CStr,
    path::Path,
    sync::{
        OnceLock,
        atomic::{AtomicBool, AtomicI64, AtomicU32, AtomicU64, Ordering::SeqCst},
    },
};

pub use amd::{Radeon, count};
pub use driver::Driver;

/// The layer's name.
pub const NAME: &CStr = c"VK_LAYER_GPA_test";

/// What starts each line that the layer prints for a broken rule.
pub const VIOLATION: &str = "test layer violation";

/// With `GPA_TEST_RADEON`, it prints this and the number of each clock mode that is set.
pub const CLOCK_MODE: &str = "test layer clock mode";

/// A test's settings for the layer, and what the layer has observed. Its address is passed as the
/// application's name, from [`Control::application_name`]; any other name gets the defaults.
#[repr(C)]
#[derive(Debug, Default)]
pub struct Control {
    /// The driver to imitate, if any.
    pub driver: OnceLock<Driver>,
    /// The Radeon to imitate, if any. `GPA_TEST_RADEON` names one for a program without a control.
    pub radeon: OnceLock<Radeon>,
    /// Whether a Radeon is in its profiling clock mode.
    pub profiling_clocks: AtomicBool,
    /// How often that mode was set.
    pub clock_settings: AtomicU32,
    /// Hide the extension, as those drivers do without their own setting or permission.
    pub hides_extension: AtomicBool,
    /// If not 0, timestamps have this many bits and count vertices from [`Self::clock`].
    pub timestamp_bits: AtomicU32,
    /// The simulated clock.
    pub clock: AtomicU64,
    /// Refuse the profiling lock, or a Radeon's profiling clock mode.
    pub lock_busy: AtomicBool,
    /// Whether the profiling lock is held.
    pub lock_held: AtomicBool,
    /// Fail submissions and waits with a lost device.
    pub lost: AtomicBool,
    /// Counts down at each call that can fail; the call that takes it from 1 runs out of memory.
    pub fail_in: AtomicI64,
    /// While set, [`Self::fail_in`] does not count down.
    pub failures_paused: AtomicBool,
    /// If not 0, a larger allocation runs out of memory.
    pub largest_allocation: AtomicU64,
    /// How many query pools, fences, command pools, buffers and sessions were ever created.
    pub objects_created: AtomicU64,
    /// How many queries all performance pools were ever made with.
    pub performance_queries: AtomicU32,
    /// How many rules were broken.
    pub violations: AtomicU32,
}

impl Control {
    /// The application name that hands this to the layer.
    pub fn application_name(&'static self) -> String {
        format!("control={}", std::ptr::from_ref(self).expose_provenance())
    }

    fn is(&self, driver: Driver) -> bool {
        self.driver.get() == Some(&driver)
    }

    fn radeon(&self) -> Option<Radeon> {
        self.radeon.get().copied().or_else(Radeon::from_environment)
    }

    /// Whether it lacks `performanceCounterMultipleQueryPools`.
    fn has_one_pool(&self) -> bool {
        self.driver.get().is_some_and(|&is| is != Driver::Radv)
    }

    fn fails(&self) -> bool {
        !self.failures_paused.load(SeqCst) && self.fail_in.fetch_sub(1, SeqCst) == 1
    }

    fn require(&self, holds: bool, rule: &str) {
        if !holds {
            eprintln!("{VIOLATION}: {rule}");
            self.violations.fetch_add(1, SeqCst);
            #[cfg(test)]
            amd::tests::BROKEN.with_borrow_mut(|broken| broken.push(rule.to_owned()));
        }
    }
}

/// The manifest by which the loader finds the layer in `library`.
pub fn manifest(library: &Path) -> String {
    format!(
        r#"{{"file_format_version": "1.1.2", "layer": {{
            "name": {NAME:?}, "type": "GLOBAL", "library_path": {library:?},
            "api_version": "1.3.0", "implementation_version": "1", "description": "gpa's test layer",
            "functions": {{"vkGetInstanceProcAddr": "gpa_test_instance_proc", "vkGetDeviceProcAddr": "gpa_test_device_proc"}},
            "device_extensions": [{{"name": "VK_KHR_performance_query", "spec_version": "1"}},
                {{"name": "VK_AMD_gpa_interface", "spec_version": "1"}}]}}}}"#
    )
}

/// Looks `$name` up among hooks.
macro_rules! hooks {
    ($name:expr; $($key:literal => $hook:expr,)*) => {
        match std::ffi::CStr::from_ptr($name).to_bytes() {
            $($key => Some(std::mem::transmute::<*const (), unsafe extern "system" fn()>($hook as *const ())),)*
            _ => None,
        }
    };
}
use hooks;

/// The loader's dispatch pointer, which a handle shares with its parent instance or device.
unsafe fn dispatch_key(handle: impl ash::vk::Handle) -> usize {
    *(handle.as_raw() as *const usize)
}

/// The structures of one type in a chain.
unsafe fn chained<T>(
    first: *const std::ffi::c_void,
    s_type: ash::vk::StructureType,
) -> impl Iterator<Item = *mut T> {
    let first = Some(first.cast_mut().cast::<ash::vk::BaseOutStructure<'static>>());
    std::iter::successors(first.filter(|link| !link.is_null()), |&link| {
        Some((*link).p_next).filter(|link| !link.is_null())
    })
    .filter(move |&link| (*link).s_type == s_type)
    .map(|link| link.cast())
}
