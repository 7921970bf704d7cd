//! Tells the driver's part of reading results from the library's.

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
    static FETCH: Cell<Option<vk::PFN_vkGetQueryPoolResults>> = const { Cell::new(None) };
    static SPENT: Cell<Duration> = const { Cell::new(Duration::ZERO) };
}

unsafe extern "system" fn timed_fetch(
    device: vk::Device,
    pool: vk::QueryPool,
    first: u32,
    count: u32,
    size: usize,
    data: *mut c_void,
    stride: u64,
    flags: vk::QueryResultFlags,
) -> vk::Result {
    let (fetch, mut result) = (FETCH.get().unwrap(), vk::Result::SUCCESS);
    let call = || result = unsafe { fetch(device, pool, first, count, size, data, stride, flags) };
    SPENT.set(SPENT.get() + timed(call));
    result
}

/// A context whose calls of `vkGetQueryPoolResults` are timed. It is read on this thread.
pub(crate) fn context(rig: &Rig) -> Context {
    let (instance, handle) = (&rig.instance, rig.device.handle());
    FETCH.set(Some(rig.device.fp_v1_0().get_query_pool_results));
    let load = |name: &CStr| match name == c"vkGetQueryPoolResults" {
        true => timed_fetch as *const c_void,
        false => unsafe { instance.handle.get_device_proc_addr(handle, name.as_ptr()) }
            .map_or(ptr::null(), |function| function as *const c_void),
    };
    let device = unsafe { Device::load_with(load, handle) };
    let desc = ContextDesc::new(instance.gpu, rig.features);
    unsafe { Context::new(&instance.entry, &instance.handle, &device, desc) }.unwrap()
}

/// How long `work` took, and how much of that it spent in `vkGetQueryPoolResults`.
pub(crate) fn timed_apart(work: impl FnOnce()) -> (Duration, Duration) {
    SPENT.take();
    (timed(work), SPENT.take())
}
