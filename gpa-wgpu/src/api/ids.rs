//! Sample ids that the user need not choose.
//!
//! A session joins its passes by id, but threads begin their encoders in any order. So ids come in
//! blocks, and all passes give the same block to the same encoder name and first label.

use std::{
    collections::HashMap,
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
    ops::Range,
    sync::Arc,
};

use parking_lot::Mutex;

const BLOCK: u32 = 1024;

/// How many blocks may go unused by every pass before the table starts afresh.
const STALE_BLOCKS: usize = 1024;

/// A hash of what takes a block, and how many such the pass held already.
type BlockKey = (u64, usize);

#[derive(Default)]
struct Table {
    blocks: HashMap<BlockKey, u32>,
    /// The most blocks that one pass has held.
    busiest: usize,
}

/// The blocks of a session or a frame profiler.
#[derive(Default)]
pub struct SessionIds(Mutex<Arc<Mutex<Table>>>);

impl SessionIds {
    pub(crate) fn open_pass(&self) -> Arc<PassIds> {
        let mut current = self.0.lock();
        // Labels that change with every frame would fill it. A session's passes agree, so never do.
        let stale = |table: &Table| table.blocks.len() > table.busiest + STALE_BLOCKS;
        if stale(&current.lock()) {
            *current = Arc::default();
        }
        Arc::new(PassIds { table: current.clone(), held: Mutex::default() })
    }
}

pub(crate) struct PassIds {
    table: Arc<Mutex<Table>>,
    held: Mutex<Held>,
}

#[derive(Default)]
struct Held {
    by_key: HashMap<u64, Vec<bool>>,
    count: usize,
}

/// The ids of one encoder. Its blocks are free again once it is dropped or discarded.
pub(crate) struct ListIds {
    pass: Arc<PassIds>,
    /// Stands for the encoder's name and the blocks so far.
    key: u64,
    blocks: Vec<BlockKey>,
    free: Range<u32>,
}

pub(crate) fn hash(value: impl std::hash::Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

impl ListIds {
    pub(crate) fn new(pass: &Arc<PassIds>, name: u64) -> Self {
        Self { pass: pass.clone(), key: name, blocks: Vec::new(), free: 0..0 }
    }

    #[inline]
    pub(crate) fn next(&mut self, label: &str) -> u32 {
        self.free.next().unwrap_or_else(|| self.take_block(label))
    }

    #[cold]
    fn take_block(&mut self, label: &str) -> u32 {
        let key = hash((self.key, label));
        let mut held = self.pass.held.lock();
        let in_use = held.by_key.entry(key).or_default();
        let occurrence = in_use.iter().position(|&held| !held).unwrap_or(in_use.len());
        in_use.resize(in_use.len().max(occurrence + 1), false);
        in_use[occurrence] = true;
        held.count += 1;

        let mut table = self.pass.table.lock();
        table.busiest = table.busiest.max(held.count);
        let unused = table.blocks.len() as u32;
        // Past 2^32 ids they repeat, which the pass refuses as duplicates.
        let first = table.blocks.entry((key, occurrence)).or_insert(unused).wrapping_mul(BLOCK);
        self.blocks.push((key, occurrence));
        (self.key, self.free) = (hash((key, occurrence)), first + 1..first.saturating_add(BLOCK));
        first
    }
}

impl Drop for ListIds {
    fn drop(&mut self) {
        for (key, occurrence) in self.blocks.drain(..) {
            let mut held = self.pass.held.lock();
            held.count -= 1;
            held.by_key.entry(key).and_modify(|in_use| in_use[occurrence] = false);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn labels_that_change_every_frame_do_not_fill_the_table() {
        let session = SessionIds::default();
        for frame in 0..10 * STALE_BLOCKS {
            let id = ListIds::new(&session.open_pass(), 0).next(&format!("frame {frame}"));
            assert!(((id / BLOCK) as usize) < STALE_BLOCKS + 2);
        }
    }
}
