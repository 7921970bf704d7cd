//! Contexts, memory and events.

use super::{Array, Driver, Handle, Outcome, STALE};
use crate::types::*;

pub(super) struct Event {
    pool: Handle,
    pub(super) signalled: bool,
}

impl Driver {
    pub(super) fn require_host_visible(&mut self, event: Handle) -> Outcome {
        let pool = self.event_pools[&self.events.get(&event).ok_or(STALE)?.pool];
        self.require(pool.flags & ZE_EVENT_POOL_FLAG_HOST_VISIBLE != 0, "event is not host-visible")
    }

    /// The allocation that holds `size` bytes at `address`, and the offset in it.
    pub(super) fn allocation(&self, address: usize, size: usize) -> Outcome<(Handle, usize)> {
        let holds = |(&base, words): (&Handle, &Vec<u64>)| {
            let offset = address.checked_sub(base)?;
            (offset + size <= size_of_val(&**words)).then_some((base, offset))
        };
        self.memory.iter().find_map(holds).ok_or(STALE)
    }
}

entries! {
    fn zeContextCreate(driver, _driver: Handle, _desc: &ze_context_desc_t, context: &mut Handle) {
        *context = driver.handle();
        driver.contexts.insert(*context, ());
        Ok(())
    }

    fn zeContextDestroy(driver, context: Handle) {
        driver.contexts.remove(&context).ok_or(STALE)
    }

    fn zeMemAllocHost(
        driver, context: Handle, _desc: Handle, size: usize, _alignment: usize, to: &mut Handle
    ) {
        driver.contexts.get(&context).ok_or(STALE)?;
        // Fresh memory is not zero, and looks like a timestamp.
        let mut words = vec![12_345; size.div_ceil(8)];
        *to = words.as_mut_ptr() as Handle;
        driver.memory.insert(*to, words);
        Ok(())
    }

    fn zeMemFree(driver, context: Handle, memory: Handle) {
        driver.contexts.get(&context).ok_or(STALE)?;
        driver.require(!driver.is_busy(memory), "memory was freed while in use")?;
        driver.memory.remove(&memory).map(drop).ok_or(STALE)
    }

    fn zeEventPoolCreate(
        driver, context: Handle, desc: &ze_event_pool_desc_t, _count: u32, _devices: Array<Handle>,
        pool: &mut Handle
    ) {
        driver.contexts.get(&context).ok_or(STALE)?;
        *pool = driver.handle();
        driver.event_pools.insert(*pool, *desc);
        Ok(())
    }

    fn zeEventPoolDestroy(driver, pool: Handle) {
        let empty = driver.events.values().all(|event| event.pool != pool);
        driver.require(empty, "an event pool was destroyed before its events")?;
        driver.event_pools.remove(&pool).map(drop).ok_or(STALE)
    }

    fn zeEventCreate(driver, pool: Handle, desc: &ze_event_desc_t, event: &mut Handle) {
        let count = driver.event_pools.get(&pool).ok_or(STALE)?.count;
        driver.require(desc.index < count, "an event's index is out of range")?;
        *event = driver.handle();
        driver.events.insert(*event, Event { pool, signalled: false });
        Ok(())
    }

    fn zeEventDestroy(driver, event: Handle) {
        let attached = driver.streamers.values().any(|streamer| streamer.event == event);
        driver.require(!attached && !driver.is_busy(event), "an event was destroyed while in use")?;
        driver.events.remove(&event).map(drop).ok_or(STALE)
    }

    fn zeEventHostSignal(driver, event: Handle) {
        driver.events.get_mut(&event).ok_or(STALE)?.signalled = true;
        Ok(())
    }

    fn zeEventHostSynchronize(driver, event: Handle, nanoseconds: u64) {
        driver.require(nanoseconds != u64::MAX, "a wait has no time limit")?;
        driver.require_host_visible(event)?;
        driver.run()?;
        driver.advance_streams();
        if driver.events[&event].signalled { Ok(()) } else { Err(ZE_RESULT_NOT_READY) }
    }

    fn zeEventHostReset(driver, event: Handle) {
        driver.require(!driver.is_busy(event), "an event was reset while in use")?;
        driver.events.get_mut(&event).ok_or(STALE)?.signalled = false;
        Ok(())
    }
}
