//! Handing out automatic ids.
//!
//! They come in blocks, so that a list takes a lock once in 1,024 samples. All passes of a frame
//! give the same block to lists that start alike, whichever thread comes first: a pass group needs
//! that to share its queries, and other passes then join without comparing labels.

use std::{collections::HashMap, ops::Range};

use parking_lot::Mutex;

use super::{PassRun, sharing::hash};
use crate::{backend::Backend, recording::PAGE_IDS};

/// Blocks end here. The ids above are for [renumbered](crate::recording::Recording::is_renumbered)
/// lists.
pub(crate) const FIRST_RENUMBERED_ID: u32 = 3 << 30;

/// Each block's number, by a hash of what takes it and how many such came before in the pass.
#[derive(Default)]
pub(crate) struct IdBlocks(Mutex<HashMap<(u64, u32), u32>>);

/// A list's current block.
#[derive(Default)]
pub(crate) struct IdBlock {
    /// Stands for the list's earlier blocks too.
    key: u64,
    pub(crate) free: Range<u32>,
}

impl<B: Backend> PassRun<B> {
    /// Replaces a list's block, and takes and returns its first id. `start` is the list's name, and
    /// the parent and label of the sample that needs the id. `None` once ids have run out.
    #[cold]
    pub(crate) fn take_block(
        &self,
        block: &mut IdBlock,
        start: (&str, Option<u32>, &str),
    ) -> Option<u32> {
        let key = hash((block.key, start));
        let mut state = self.state.lock();
        let mut blocks = self.id_blocks.0.lock();
        for occurrence in state.blocks_taken.get(&key).copied().unwrap_or(0).. {
            let unused = blocks.len() as u32;
            let number = *blocks.entry((key, occurrence)).or_insert(unused);
            let first = number.checked_mul(PAGE_IDS)?.checked_add(B::FIRST_AUTOMATIC_ID);
            let first = first.filter(|&first| first < FIRST_RENUMBERED_ID)?;
            if self.ids.take_all(&[first]).is_ok() {
                state.blocks_taken.insert(key, occurrence + 1);
                *block =
                    IdBlock { key: hash((key, occurrence)), free: first + 1..first + PAGE_IDS };
                return Some(first);
            }
        }
        None
    }
}
