//! Idle blocks and events, kept for the next list.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
    time::Duration,
};

use gpa_core::Error;
use parking_lot::Mutex;

use super::{
    Activation, Orphans, QueryKind, Slots,
    blocks::{QueryBlock, TimestampBlock},
};
use crate::gpu::{Event, Gpu};

/// What the sessions of a context share.
pub(crate) struct Store {
    pub(crate) orphans: Orphans,
    /// Alive while any session or query pool needs the device's counters.
    activation: Mutex<Weak<Activation>>,
    pub(crate) gpu: Arc<Gpu>,
}

impl Store {
    pub(crate) fn new(gpu: Gpu) -> Self {
        Self { orphans: Orphans::default(), activation: Mutex::default(), gpu: Arc::new(gpu) }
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

/// A session's spares. They go with it, so that a stream can open afterwards.
pub struct Shelf {
    spares: Mutex<Spares>,
    /// Present if the session has hardware passes.
    pub(crate) activation: Option<Arc<Activation>>,
    pub(crate) time_limit: Duration,
    pub(crate) store: Arc<Store>,
}

#[derive(Default)]
struct Spares {
    queries: HashMap<QueryKind, Vec<QueryBlock>>,
    timestamps: Vec<TimestampBlock>,
    events: Vec<Event>,
}

impl Shelf {
    pub(crate) fn new(store: &Arc<Store>, hardware: bool, limit: Duration) -> Result<Self, Error> {
        let activation = hardware.then(|| store.activation()).transpose()?;
        Ok(Self { spares: Mutex::default(), activation, time_limit: limit, store: store.clone() })
    }

    pub(super) fn query_block(&self, kind: QueryKind) -> Result<QueryBlock, Error> {
        let spare = self.spares.lock().queries.get_mut(&kind).and_then(Vec::pop);
        spare.map_or_else(|| QueryBlock::new(&self.store.gpu, kind, self.store.activation()?), Ok)
    }

    pub(super) fn timestamp_block(&self) -> Result<TimestampBlock, Error> {
        let spare = self.spares.lock().timestamps.pop();
        spare.map_or_else(|| TimestampBlock::new(&self.store.gpu), Ok)
    }

    pub(crate) fn event(&self) -> Result<Event, Error> {
        let spare = self.spares.lock().events.pop();
        spare.map_or_else(|| Event::new(&self.store.gpu), Ok)
    }

    /// Takes back what the device is done with. What cannot be reset is destroyed, as it would
    /// show its old values again.
    pub(super) fn give_back(&self, mut slots: Slots, event: Option<Event>) {
        slots.query_blocks.retain_mut(|block| block.reset().is_ok());
        let event = event.filter(|event| event.reset().is_ok());
        let mut spares = self.spares.lock();
        for block in slots.query_blocks {
            spares.queries.entry(block.kind).or_default().push(block);
        }
        spares.timestamps.append(&mut slots.timestamp_blocks);
        spares.events.extend(event);
    }
}
