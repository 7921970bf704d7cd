//! Idle blocks and events, kept for the next list.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
    time::Duration,
};

use gpa_core::Error;
use parking_lot::Mutex;

use super::{
    Activation, DroppedLists, QueryKind, Slots,
    blocks::{QueryBlock, TimestampBlock},
};
use crate::gpu::{Event, Gpu};

/// What the sessions of a context share.
pub(crate) struct ContextState {
    pub(crate) dropped_lists: DroppedLists,
    /// Alive while any session or query pool needs the device's counters.
    activation: Mutex<Weak<Activation>>,
    pub(crate) gpu: Arc<Gpu>,
}

impl ContextState {
    pub(crate) fn new(gpu: Gpu) -> Self {
        Self {
            dropped_lists: DroppedLists::default(),
            activation: Mutex::default(),
            gpu: Arc::new(gpu),
        }
    }

    fn activation(&self) -> Result<Arc<Activation>, Error> {
        let mut current = self.activation.lock();
        if let Some(activation) = current.upgrade() {
            return Ok(activation);
        }
        let activation = Arc::new(Activation::new(&self.gpu)?);
        *current = Arc::downgrade(&activation);
        Ok(activation)
    }
}

/// Hands out a session's query pools, timestamps and events, and reuses them. They go with the
/// session, so that a stream can open afterwards.
pub struct QueryAllocator {
    free: Mutex<FreeResources>,
    /// Present if the session has hardware passes.
    pub(crate) activation: Option<Arc<Activation>>,
    pub(crate) time_limit: Duration,
    pub(crate) shared: Arc<ContextState>,
}

#[derive(Default)]
struct FreeResources {
    queries: HashMap<QueryKind, Vec<QueryBlock>>,
    timestamps: Vec<TimestampBlock>,
    events: Vec<Event>,
}

impl QueryAllocator {
    pub(crate) fn new(
        shared: &Arc<ContextState>,
        hardware: bool,
        limit: Duration,
    ) -> Result<Self, Error> {
        let activation = hardware.then(|| shared.activation()).transpose()?;
        Ok(Self { free: Mutex::default(), activation, time_limit: limit, shared: shared.clone() })
    }

    pub(super) fn query_block(&self, kind: QueryKind) -> Result<QueryBlock, Error> {
        let spare = self.free.lock().queries.get_mut(&kind).and_then(Vec::pop);
        spare.map_or_else(|| QueryBlock::new(&self.shared.gpu, kind, self.shared.activation()?), Ok)
    }

    pub(super) fn timestamp_block(&self) -> Result<TimestampBlock, Error> {
        let spare = self.free.lock().timestamps.pop();
        spare.map_or_else(|| TimestampBlock::new(&self.shared.gpu), Ok)
    }

    pub(crate) fn event(&self) -> Result<Event, Error> {
        let spare = self.free.lock().events.pop();
        spare.map_or_else(|| Event::new(&self.shared.gpu), Ok)
    }

    /// Takes back what the device is done with. What cannot be reset is destroyed, as it would
    /// show its old values again.
    pub(super) fn give_back(&self, mut slots: Slots, event: Option<Event>) {
        slots.query_blocks.retain_mut(|block| block.reset().is_ok());
        let event = event.filter(|event| event.reset().is_ok());
        let mut free = self.free.lock();
        for block in slots.query_blocks {
            free.queries.entry(block.kind).or_default().push(block);
        }
        free.timestamps.append(&mut slots.timestamp_blocks);
        free.events.extend(event);
    }
}
