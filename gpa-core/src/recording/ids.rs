//! The sample ids that a pass has handed out, as a paged atomic bitset.

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use dashmap::DashMap;

const PAGE_WORDS: usize = 16;
pub(crate) const PAGE_IDS: u32 = 64 * PAGE_WORDS as u32;

/// A bit is the only thing that these atomics protect, so no ordering is needed.
#[derive(Default)]
struct Page([AtomicU64; PAGE_WORDS]);

#[derive(Default)]
pub(crate) struct IdSet {
    pages: DashMap<u32, Arc<Page>>,
}

impl IdSet {
    pub(crate) fn contains(&self, id: u32) -> bool {
        self.word(id / PAGE_IDS, (id % PAGE_IDS / 64) as usize) >> (id % 64) & 1 == 1
    }

    pub(crate) fn len(&self) -> usize {
        let ones = |page: &Page| page.0.iter().map(|w| w.load(Relaxed).count_ones()).sum::<u32>();
        self.pages.iter().map(|page| ones(&page) as usize).sum()
    }

    /// Takes all of `ids`, or none of them and returns one that was taken before.
    pub(crate) fn take_all(&self, ids: &[u32]) -> Result<(), u32> {
        let mut cursor = IdCursor::default();
        let Some(clash) = ids.iter().position(|&id| !cursor.take(self, id)) else { return Ok(()) };
        self.give_back(ids[..clash].iter().copied());
        Err(ids[clash])
    }

    pub(crate) fn give_back(&self, ids: impl IntoIterator<Item = u32>) {
        let mut cursor = IdCursor::default();
        let mut ids = ids.into_iter().peekable();
        while let Some(id) = ids.next() {
            // Neighbours go back in one step.
            let mut bits = 0;
            while let Some(next) = ids.next_if(|next| next / 64 == id / 64) {
                bits |= 1 << (next % 64);
            }
            cursor.with_bit(self, id, |word, bit| word.fetch_and(!(bit | bits), Relaxed));
        }
    }

    /// The ids that `other` lacks, in rising order.
    pub(crate) fn without(&self, other: &Self) -> Vec<u32> {
        let mut ids = Vec::new();
        for page in &self.pages {
            for (index, word) in page.0.iter().enumerate() {
                let mut bits = word.load(Relaxed);
                if bits != 0 {
                    bits &= !other.word(*page.key(), index);
                }
                while bits != 0 {
                    ids.push(page.key() * PAGE_IDS + index as u32 * 64 + bits.trailing_zeros());
                    bits &= bits - 1;
                }
            }
        }
        ids.sort_unstable();
        ids
    }

    fn word(&self, page: u32, index: usize) -> u64 {
        self.pages.get(&page).map_or(0, |page| page.0[index].load(Relaxed))
    }
}

/// A list's cursor in the set. It keeps the last page, so consecutive ids never visit the map.
#[derive(Default)]
pub(crate) struct IdCursor(Option<(u32, Arc<Page>)>);

impl IdCursor {
    /// Takes `id`, unless it was taken before.
    #[inline(always)]
    pub(crate) fn take(&mut self, set: &IdSet, id: u32) -> bool {
        self.with_bit(set, id, |word, bit| word.fetch_or(bit, Relaxed) & bit == 0)
    }

    #[inline(always)]
    fn with_bit<T>(&mut self, set: &IdSet, id: u32, act: impl FnOnce(&AtomicU64, u64) -> T) -> T {
        let page = match &self.0 {
            Some((held, page)) if *held == id / PAGE_IDS => page,
            _ => self.turn_to(set, id / PAGE_IDS),
        };
        act(&page.0[(id % PAGE_IDS / 64) as usize], 1 << (id % 64))
    }

    #[cold]
    fn turn_to(&mut self, set: &IdSet, number: u32) -> &Page {
        &self.0.insert((number, set.pages.entry(number).or_default().clone())).1
    }
}
