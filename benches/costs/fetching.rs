//! Times `vkGetQueryPoolResults`, to separate the driver's share of reading from the library's.

use std::{
    cell::Cell,
    ffi::{CStr, c_void},
    ptr,
    time::Duration,
};

use gpa_test_vulkan::Rig;
use gpa_vulkan::{
    Context, ContextDesc,
    ash::{Device, vk},
};

use crate::timed;

thread_local! {
    static GET_RESULTS: Cell<Option<vk::PFN_vkGetQueryPoolResults>> = const { Cell::new(None) };
    static TIME_IN_DRIVER: Cell<Duration> = const { Cell::new(Duration::ZERO) };
}

unsafe extern "system" fn timed_get_results(
    device: vk::Device,
    pool: vk::QueryPool,
    first: u32,
    count: u32,
    size: usize,
    data: *mut c_void,
    stride: u64,
    flags: vk::QueryResultFlags,
) -> vk::Result {
    let (get_results, mut result) = (GET_RESULTS.get().unwrap(), vk::Result::SUCCESS);
    let call =
        || result = unsafe { get_results(device, pool, first, count, size, data, stride, flags) };
    TIME_IN_DRIVER.set(TIME_IN_DRIVER.get() + timed(call));
    result
}

/// A context whose calls of `vkGetQueryPoolResults` are timed. It is read on this thread.
pub(crate) fn context(rig: &Rig) -> Context {
    let (instance, handle) = (&rig.instance, rig.device.handle());
    GET_RESULTS.set(Some(rig.device.fp_v1_0().get_query_pool_results));
    let load = |name: &CStr| match name == c"vkGetQueryPoolResults" {
        true => timed_get_results as *const c_void,
        false => unsafe { instance.handle.get_device_proc_addr(handle, name.as_ptr()) }
            .map_or(ptr::null(), |function| function as *const c_void),
    };
    let device = unsafe { Device::load_with(load, handle) };
    let desc = ContextDesc::new(instance.gpu, rig.features);
    unsafe { Context::new(&instance.entry, &instance.handle, &device, desc) }.unwrap()
}

/// How long `work` took, and how much of that it spent in `vkGetQueryPoolResults`.
pub(crate) fn time_with_driver_share(work: impl FnOnce()) -> (Duration, Duration) {
    TIME_IN_DRIVER.take();
    (timed(work), TIME_IN_DRIVER.take())
}
