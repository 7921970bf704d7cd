//! Queues, lists, and appending to them.

use super::{Array, Command, Driver, Engine, Handle, Outcome, Pending, STALE, devices::device};
use crate::types::*;

pub(super) struct List {
    pub(super) device: usize,
    immediate: bool,
    closed: bool,
    commands: Pending,
}

impl Driver {
    fn new_list(&mut self, device: usize, immediate: bool) -> Handle {
        let handle = self.handle();
        let list = List { device, immediate, closed: false, commands: Pending::new() };
        self.lists.insert(handle, list);
        handle
    }

    /// Appends a command between waits and a signal, any of which may be absent.
    pub(super) fn append(
        &mut self,
        handle: Handle,
        waits: Vec<Handle>,
        command: Option<Command>,
        signal: Handle,
    ) -> Outcome {
        let closed = self.lists.get(&handle).ok_or(STALE)?.closed;
        self.require(!closed, "a command was appended to a closed list")?;
        let list = self.lists.get_mut(&handle).ok_or(STALE)?;
        let to = match self.engines.get_mut(&handle) {
            Some(engine) => &mut engine.pending,
            None => &mut list.commands,
        };
        to.extend(waits.into_iter().map(Command::Wait).chain(command));
        to.extend((signal != 0).then_some(Command::Signal(signal)));
        Ok(())
    }
}

entries! {
    fn zeCommandQueueCreate(driver, _context: Handle, on: Handle, _desc: Handle, to: &mut Handle) {
        *to = driver.handle();
        driver.engines.insert(*to, Engine::new(device(on)?));
        Ok(())
    }

    fn zeCommandQueueDestroy(driver, queue: Handle) {
        driver.engines.remove(&queue).map(drop).ok_or(STALE)
    }

    fn zeCommandQueueExecuteCommandLists(
        driver, queue: Handle, count: u32, lists: Array<Handle>, _fence: Handle
    ) {
        for list in lists.read(count as usize) {
            let list = driver.lists.get(&list).ok_or(STALE)?;
            let (runnable, commands) = (list.closed && !list.immediate, list.commands.clone());
            driver.require(runnable, "an open or immediate list was executed")?;
            // Activation takes effect at submission.
            commands.iter().try_for_each(|command| driver.require_active(command))?;
            let engine = driver.engines.get_mut(&queue).ok_or(STALE)?;
            engine.pending.extend(commands.into_iter().chain([Command::Barrier]));
        }
        Ok(())
    }

    fn zeCommandQueueSynchronize(driver, queue: Handle, _nanoseconds: u64) {
        driver.run()?;
        let idle = driver.engines.get(&queue).ok_or(STALE)?.pending.is_empty();
        if idle { Ok(()) } else { Err(ZE_RESULT_NOT_READY) }
    }

    fn zeCommandListCreate(driver, _context: Handle, on: Handle, _desc: Handle, to: &mut Handle) {
        *to = driver.new_list(device(on)?, false);
        Ok(())
    }

    fn zeCommandListCreateImmediate(
        driver, _context: Handle, on: Handle, _desc: Handle, to: &mut Handle
    ) {
        *to = driver.new_list(device(on)?, true);
        driver.engines.insert(*to, Engine::new(device(on)?));
        Ok(())
    }

    fn zeCommandListDestroy(driver, list: Handle) {
        driver.engines.remove(&list);
        driver.lists.remove(&list).map(drop).ok_or(STALE)
    }

    fn zeCommandListClose(driver, list: Handle) {
        let list = driver.lists.get_mut(&list).ok_or(STALE)?;
        list.closed = true;
        let immediate = list.immediate;
        driver.require(!immediate, "an immediate list was closed")
    }

    fn zeCommandListAppendWriteGlobalTimestamp(
        driver, list: Handle, address: usize, signal: Handle, count: u32, waits: Array<Handle>
    ) {
        driver.require(address.is_multiple_of(8), "a timestamp is not aligned")?;
        let (memory, offset) = driver.allocation(address, 8)?;
        let command = Command::Timestamp { memory, offset };
        driver.append(list, waits.read(count as usize), Some(command), signal)
    }

    fn zeCommandListAppendBarrier(
        driver, list: Handle, signal: Handle, count: u32, waits: Array<Handle>
    ) {
        driver.append(list, waits.read(count as usize), Some(Command::Barrier), signal)
    }

    fn zeCommandListAppendMemoryFill(
        driver, list: Handle, address: usize, pattern: &u8, _pattern_size: usize, size: usize,
        signal: Handle, count: u32, waits: Array<Handle>
    ) {
        let (memory, offset) = driver.allocation(address, size)?;
        let command = Command::Fill { memory, offset, size, byte: *pattern };
        driver.append(list, waits.read(count as usize), Some(command), signal)
    }

    fn zeCommandListAppendWaitOnEvents(driver, list: Handle, count: u32, waits: Array<Handle>) {
        driver.append(list, waits.read(count as usize), None, 0)
    }
}
