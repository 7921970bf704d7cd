//! Running commands.

use super::{Driver, Handle, Outcome, Pending, STALE, devices::TIMESTAMP_MASK};
use crate::types::*;

#[derive(Clone, Copy)]
pub(super) enum Command {
    Fill { memory: Handle, offset: usize, size: usize, byte: u8 },
    Timestamp { memory: Handle, offset: usize },
    Barrier,
    Wait(Handle),
    Signal(Handle),
    Begin(Handle),
    End(Handle),
    FlushMetrics,
    Marker { streamer: Handle, value: u32 },
}

impl Command {
    /// The object that must be alive when it runs, or 0.
    pub(super) fn object(&self) -> Handle {
        match *self {
            Self::Fill { memory, .. } | Self::Timestamp { memory, .. } => memory,
            Self::Wait(it) | Self::Signal(it) | Self::Begin(it) | Self::End(it) => it,
            Self::Marker { streamer, .. } => streamer,
            Self::Barrier | Self::FlushMetrics => 0,
        }
    }
}

#[derive(Default)]
pub(super) struct Engine {
    pub(super) device: usize,
    pub(super) pending: Pending,
    /// Bytes of fills that have begun and not retired.
    in_flight: u64,
    pub(super) skipping: bool,
    /// The queries that count here now, and those that have ended and are not flushed.
    pub(super) open: Vec<Handle>,
    pub(super) unflushed: Vec<Handle>,
}

impl Engine {
    pub(super) fn new(device: usize) -> Self {
        Self { device, ..Self::default() }
    }
}

impl Driver {
    /// Runs every engine until it is idle or waits for an event.
    pub(super) fn run(&mut self) -> Outcome {
        if self.settings.lost {
            return Err(ZE_RESULT_ERROR_DEVICE_LOST);
        }
        let mut progress = !self.settings.paused;
        while std::mem::take(&mut progress) {
            let mut engines: Vec<_> = std::mem::take(&mut self.engines).into_iter().collect();
            engines.sort_by_key(|&(handle, _)| handle);
            for (_, engine) in &mut engines {
                while let Some(command) = engine.pending.pop_front_if(|next| !self.blocks(next)) {
                    progress = true;
                    if self.execute(engine, command) == Err(STALE) {
                        let _ = self.require(false, "a command's object was gone when it ran");
                    }
                }
            }
            self.engines.extend(engines);
        }
        Ok(())
    }

    fn blocks(&self, command: &Command) -> bool {
        matches!(command, Command::Wait(on) if self.events.get(on).is_some_and(|e| !e.signalled))
    }

    fn execute(&mut self, engine: &mut Engine, command: Command) -> Outcome {
        match command {
            Command::Fill { .. } if engine.skipping => {}
            Command::Fill { memory, offset, size, byte } => {
                let words = self.memory.get_mut(&memory).ok_or(STALE)?;
                // SAFETY: the range was checked against this allocation when it was appended.
                unsafe { words.as_mut_ptr().cast::<u8>().add(offset).write_bytes(byte, size) };
                engine.in_flight += size as u64;
            }
            Command::Timestamp { memory, offset } => {
                self.memory.get_mut(&memory).ok_or(STALE)?[offset / 8] =
                    self.ticks & TIMESTAMP_MASK;
            }
            Command::Barrier => self.retire(engine),
            Command::Wait(event) => self.events.get(&event).map(|_| ()).ok_or(STALE)?,
            Command::Signal(event) => self.events.get_mut(&event).ok_or(STALE)?.signalled = true,
            Command::Begin(query) => {
                self.require_active(&command)?;
                self.begin_query(engine, query)?;
            }
            Command::End(query) => {
                self.retire(engine);
                self.end_query(engine, query)?;
            }
            Command::FlushMetrics => self.flush_queries(engine),
            Command::Marker { streamer, value } => self.mark(streamer, value)?,
        }
        Ok(())
    }

    fn retire(&mut self, engine: &mut Engine) {
        let bytes = std::mem::take(&mut engine.in_flight);
        self.ticks += bytes;
        for query in &engine.open {
            self.queries.entry(*query).and_modify(|query| query.bytes += bytes);
        }
        self.streamers.values_mut().for_each(|streamer| streamer.count(engine.device, bytes));
    }
}
