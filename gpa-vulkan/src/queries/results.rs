//! Reading the results of queries, from the driver or from a copy.

use std::{mem, ptr};

use ash::vk;
use gpa_core::Error;

use super::{PoolKind, QueryBlocks, QueryCopy, QueryRange, copy_layout};
use crate::{
    gpu::{Gpu, failure},
    sources::ResultCopy,
};

/// So many results stay in the L1 cache while each column takes its values from them.
const CHUNK: usize = 256;

/// Every query but a performance query is read as 64-bit values and then its availability.
pub(super) const RESULT_FLAGS: vk::QueryResultFlags = vk::QueryResultFlags::from_raw(
    vk::QueryResultFlags::TYPE_64.as_raw() | vk::QueryResultFlags::WITH_AVAILABILITY.as_raw(),
);

/// Reads the queries of one execution of a list, which has completed.
pub(crate) struct QueryReader<'a> {
    pub(crate) gpu: &'a Gpu,
    /// For a repeated secondary, the copy that its recorder made.
    pub(crate) source_copy: Option<&'a dyn ResultCopy>,
    /// If the results were copied, each of the list's blocks with the words from its slot 0 on.
    copies: Option<Vec<(&'a QueryBlocks, &'a [u64])>>,
}

impl<'a> QueryReader<'a> {
    /// `copy` has the copied results, if there are any, and all of the list's blocks.
    pub(crate) fn new(gpu: &'a Gpu, copy: Option<(&'a [u64], Vec<&'a QueryBlocks>)>) -> Self {
        let copies = copy.map(|(words, all)| {
            let from = |first_word| words.get(first_word..).unwrap_or_default();
            copy_layout(all).map(|(blocks, first_word)| (blocks, from(first_word))).collect()
        });
        Self { gpu, source_copy: None, copies }
    }

    /// The results of timestamp queries, as [`QueryBlocks::copies`] gave them for word 0.
    pub(crate) fn timestamps(gpu: &Gpu, all: &[QueryCopy]) -> Result<QueryResults, Error> {
        let mut results = QueryResults::new(&PoolKind::Timestamp);
        for &QueryCopy { queries, first_word, stride } in all {
            results.skip_to(first_word / stride);
            results.fetch(gpu, queries)?;
        }
        Ok(results)
    }

    /// The results of one of the list's blocks.
    pub(crate) fn read(&self, blocks: &QueryBlocks) -> Result<QueryResults, Error> {
        let copy = self.copies.as_ref().map(|copies| {
            let own = copies.iter().find(|&&(copied, _)| ptr::eq(copied, blocks));
            own.map_or(&[][..], |&(_, words)| words)
        });
        let mut results = QueryResults::new(&blocks.allocator.kind);
        results.columns.iter_mut().for_each(|column| column.reserve_exact(blocks.len()));
        results.available.reserve_exact(blocks.len());
        for QueryCopy { queries, first_word, stride } in blocks.copies(0) {
            results.skip_to(first_word / stride);
            let own = first_word..first_word + queries.count as usize * stride;
            match copy {
                Some(words) => results.append(words.get(own).unwrap_or_default()),
                None => results.fetch(self.gpu, queries)?,
            }
        }
        Ok(results)
    }
}

/// The results of queries of one kind, by slot.
#[derive(Default)]
pub(crate) struct QueryResults {
    /// Words per query.
    stride: usize,
    /// For each value of a query, a number per slot.
    columns: Vec<Vec<u64>>,
    /// By slot.
    available: Vec<bool>,
    /// The buffer of [`Self::fetch`], which is reused so that it stays in the cache.
    words: Vec<u64>,
}

impl QueryResults {
    pub(crate) fn new(kind: &PoolKind) -> Self {
        Self { stride: kind.stride(), columns: vec![Vec::new(); kind.values()], ..Self::default() }
    }

    /// How many slots it has.
    pub(crate) fn len(&self) -> usize {
        self.available.len()
    }

    /// Adds a slot for each of these queries, whose submission has completed.
    pub(crate) fn fetch(&mut self, gpu: &Gpu, queries: QueryRange) -> Result<(), Error> {
        let mut words = mem::take(&mut self.words);
        words.resize(queries.count as usize * self.stride, 0);
        let has_availability = self.stride > self.columns.len();
        let flags = if has_availability { RESULT_FLAGS } else { vk::QueryResultFlags::empty() };
        // SAFETY: the queries were reset and then used, and `words` has `stride` words for each.
        let result = unsafe {
            (gpu.device.fp_v1_0().get_query_pool_results)(
                gpu.device.handle(),
                queries.pool,
                queries.first,
                queries.count,
                size_of_val(&words[..]),
                words.as_mut_ptr().cast(),
                (self.stride * size_of::<u64>()) as u64,
                flags,
            )
        };
        // Only reading each query alone tells which is not ready. v3dv completes only the first
        // view's performance query.
        if !has_availability && result == vk::Result::NOT_READY {
            if queries.count == 1 {
                self.skip_to(self.len() + 1);
                return Ok(());
            }
            let mut each = queries.first..queries.first + queries.count;
            return each
                .try_for_each(|first| self.fetch(gpu, QueryRange { first, count: 1, ..queries }));
        }
        // Availability says which are not ready: old Mesa never completes multiview's extra queries.
        if result != vk::Result::SUCCESS && result != vk::Result::NOT_READY {
            return Err(failure("vkGetQueryPoolResults", result));
        }
        for words in words.chunks_mut(CHUNK * self.stride) {
            self.append(words);
            // Clears availability, in case the driver leaves a query's words alone in the next call.
            words
                .chunks_exact_mut(self.stride)
                .flat_map(<[u64]>::last_mut)
                .for_each(|last| *last = 0);
        }
        self.words = words;
        Ok(())
    }

    fn append(&mut self, words: &[u64]) {
        match self.stride {
            // With a constant, timestamps and occlusion get vector instructions.
            2 if self.columns.len() == 1 => self.append_queries(words, 2, 1),
            stride => self.append_queries(words, stride, self.columns.len()),
        }
    }

    #[inline(always)]
    fn append_queries(&mut self, words: &[u64], stride: usize, values: usize) {
        let queries = words.chunks_exact(stride);
        for (position, column) in (0..values).zip(&mut self.columns) {
            column.extend(queries.clone().map(move |query| query[position]));
        }
        // A performance query has no word for its availability.
        self.available.extend(queries.map(move |query| query.get(values) != Some(&0)));
    }

    fn skip_to(&mut self, slot: usize) {
        self.columns.iter_mut().for_each(|column| column.resize(slot, 0));
        self.available.resize(slot, false);
    }

    pub(crate) fn all_available(&self) -> bool {
        // Without an early exit, the loop uses vector instructions.
        self.available.iter().fold(true, |all, &available| all & available)
    }

    /// Moves out every slot's value at `position`.
    pub(crate) fn take(&mut self, position: usize) -> Vec<u64> {
        self.columns.get_mut(position).map(mem::take).unwrap_or_default()
    }

    /// Looks up a slot's value at `position`, if it is available.
    #[inline]
    pub(crate) fn by_slot(&self, position: usize) -> impl Fn(usize) -> Option<u64> + Copy + '_ {
        let column = self.columns.get(position).map_or(&[][..], Vec::as_slice);
        let available = &self.available[..];
        move |slot| column.get(slot).copied().filter(|_| available.get(slot) == Some(&true))
    }
}
