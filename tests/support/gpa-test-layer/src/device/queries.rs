//! The profiling lock, and query pools. Those for performance queries never reach the driver.

use std::{ffi::c_void, ptr, sync::atomic::Ordering::SeqCst};

use ash::vk;

use super::{Allocator, OUT_OF_MEMORY, device_of};
use crate::{Driver, chained, instance::chosen, model::PerformancePool};

pub(super) unsafe extern "system" fn acquire_lock(
    device: vk::Device,
    _info: *const c_void,
) -> vk::Result {
    let control = device_of(device).control;
    if control.fails() {
        return vk::Result::ERROR_OUT_OF_HOST_MEMORY;
    }
    let taken = control.lock_busy.load(SeqCst) || control.lock_held.swap(true, SeqCst);
    match taken {
        true if control.is(Driver::Radv) => vk::Result::ERROR_UNKNOWN,
        true => vk::Result::TIMEOUT,
        false => vk::Result::SUCCESS,
    }
}

pub(super) unsafe extern "system" fn release_lock(device: vk::Device) {
    device_of(device).model.lock().release_lock();
}

pub(super) unsafe extern "system" fn create_query_pool(
    handle: vk::Device,
    info: &vk::QueryPoolCreateInfo<'_>,
    allocator: Allocator,
    out: *mut vk::QueryPool,
) -> vk::Result {
    let device = device_of(handle);
    if device.control.fails() {
        return OUT_OF_MEMORY;
    }
    device.control.objects_created.fetch_add(1, SeqCst);
    let create = device.next.fp_v1_0().create_query_pool;
    let s_type = vk::StructureType::QUERY_POOL_PERFORMANCE_CREATE_INFO_KHR;
    let Some(ours) =
        chained::<vk::QueryPoolPerformanceCreateInfoKHR<'_>>(info.p_next, s_type).next()
    else {
        return create(handle, info, allocator, out);
    };
    // A small real pool provides a unique handle.
    let stand_in =
        vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TIMESTAMP).query_count(1);
    let result = create(handle, &stand_in, allocator, out);
    let (family, counters, size) = ((*ours).queue_family_index, chosen(&*ours), info.query_count);
    device.control.performance_queries.fetch_add(size, SeqCst);
    let (queries, never_ready) = Default::default();
    let pool = PerformancePool { family, counters, size, queries, never_ready };
    device.model.lock().pools.insert(*out, pool);
    result
}

pub(super) unsafe extern "system" fn destroy_query_pool(
    handle: vk::Device,
    pool: vk::QueryPool,
    a: Allocator,
) {
    let device = device_of(handle);
    let mut model = device.model.lock();
    model.pools.remove(&pool);
    model.timestamps.retain(|(of, _), _| *of != pool);
    (device.next.fp_v1_0().destroy_query_pool)(handle, pool, a);
}

pub(super) unsafe extern "system" fn reset_query_pool(
    handle: vk::Device,
    pool: vk::QueryPool,
    first: u32,
    count: u32,
) {
    let device = device_of(handle);
    let mut model = device.model.lock();
    if model.pools.contains_key(&pool) {
        return model.reset(pool, first..first + count);
    }
    let names = [c"vkResetQueryPoolEXT", c"vkResetQueryPool"];
    let reset: vk::PFN_vkResetQueryPool =
        std::mem::transmute(names.iter().find_map(|name| (device.proc)(handle, name.as_ptr())));
    reset(handle, pool, first, count);
}

/// Whether the first 64-bit value of each of the driver's own queries is one too large.
fn miscounts() -> bool {
    std::env::var_os("GPA_TEST_MISCOUNT").is_some()
}

pub(super) unsafe extern "system" fn get_results(
    handle: vk::Device,
    pool: vk::QueryPool,
    first: u32,
    count: u32,
    size: usize,
    data: *mut c_void,
    stride: u64,
    flags: vk::QueryResultFlags,
) -> vk::Result {
    let device = device_of(handle);
    let control = device.control;
    if control.fails() {
        return OUT_OF_MEMORY;
    }
    let places = (0..count)
        .map(|index| ((pool, first + index), data.byte_add((u64::from(index) * stride) as usize)));
    if device.model.lock().pools.contains_key(&pool) {
        control.require(vk::QueryResultFlags::WAIT.contains(flags), "09440: forbidden flags");
        let mut result = vk::Result::SUCCESS;
        for (query, place) in places {
            if device.model.lock().pools[&pool].never_ready.contains(&query.1) {
                result = vk::Result::NOT_READY;
                continue;
            }
            let results = device.model.lock().results(query);
            let end = place.byte_offset_from(data) as usize + size_of_val(&results[..]);
            assert!(end <= size, "00817: the data is too small");
            if control.is(Driver::OldTurnip) {
                let packed: Vec<u32> = results.iter().map(|result| result.uint32).collect();
                ptr::copy_nonoverlapping(packed.as_ptr(), place.cast(), packed.len());
            } else {
                ptr::copy_nonoverlapping(results.as_ptr(), place.cast(), results.len());
            }
        }
        return result;
    }
    let result = (device.next.fp_v1_0().get_query_pool_results)(
        handle, pool, first, count, size, data, stride, flags,
    );
    if miscounts() && result == vk::Result::SUCCESS {
        places.clone().for_each(|(_, place)| *place.cast::<u64>() += 1);
    }
    if let bits @ 1.. = control.timestamp_bits.load(SeqCst) {
        let model = device.model.lock();
        for (ticks, place) in
            places.filter_map(|(query, place)| Some((model.timestamps.get(&query)?, place)))
        {
            place.cast::<u64>().write(ticks & (u64::MAX >> (64 - bits)));
        }
    }
    result
}
