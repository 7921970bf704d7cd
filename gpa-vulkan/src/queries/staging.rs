//! Host-visible memory for the results of lists that run again before they are read.

use std::{ptr::NonNull, sync::Arc};

use ash::vk;
use gpa_core::Error;
use parking_lot::Mutex;

use super::{QueryCopy, results::RESULT_FLAGS};
use crate::gpu::{Gpu, failure};

const SMALLEST_BUFFER: usize = 8192;
const WORD: u64 = 8;

struct Buffer {
    gpu: Arc<Gpu>,
    handle: vk::Buffer,
    memory: vk::DeviceMemory,
    mapped: NonNull<u64>,
    words: usize,
}

// SAFETY: the mapping is only read, and is valid on any thread until the buffer is dropped.
unsafe impl Send for Buffer {}
// SAFETY: as above.
unsafe impl Sync for Buffer {}

impl Buffer {
    fn new(gpu: &Arc<Gpu>, words: usize) -> Result<Self, Error> {
        let device = &gpu.device;
        let (handle, memory) = Default::default();
        let mut buffer =
            Self { gpu: gpu.clone(), handle, memory, mapped: NonNull::dangling(), words };
        let usage = vk::BufferUsageFlags::TRANSFER_DST | vk::BufferUsageFlags::TRANSFER_SRC;
        let info = vk::BufferCreateInfo::default().size(words as u64 * WORD).usage(usage);
        let failed = |call| move |result| failure(call, result);
        // SAFETY: the device is alive, and each handle was made just above its use. After an early
        // return, dropping `buffer` frees what was made.
        unsafe {
            buffer.handle = device.create_buffer(&info, None).map_err(failed("vkCreateBuffer"))?;
            let needs = device.get_buffer_memory_requirements(buffer.handle);
            let info = vk::MemoryAllocateInfo::default()
                .allocation_size(needs.size)
                .memory_type_index(readable_memory(gpu, needs.memory_type_bits)?);
            buffer.memory =
                device.allocate_memory(&info, None).map_err(failed("vkAllocateMemory"))?;
            device
                .bind_buffer_memory(buffer.handle, buffer.memory, 0)
                .map_err(failed("vkBindBufferMemory"))?;
            let mapped = device.map_memory(buffer.memory, 0, vk::WHOLE_SIZE, Default::default());
            let mapped = NonNull::new(mapped.map_err(failed("vkMapMemory"))?.cast());
            buffer.mapped =
                mapped.ok_or(failure("vkMapMemory", vk::Result::ERROR_MEMORY_MAP_FAILED))?;
            buffer.mapped.write_bytes(0, words);
        }
        Ok(buffer)
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        // SAFETY: an arena lives while the GPU may use it; null handles are allowed.
        unsafe {
            self.gpu.device.destroy_buffer(self.handle, None);
            self.gpu.device.free_memory(self.memory, None);
        }
    }
}

fn readable_memory(gpu: &Gpu, allowed: u32) -> Result<u32, Error> {
    use vk::MemoryPropertyFlags as Flags;
    let types = (0..).zip(gpu.adapter.memory.memory_types_as_slice());
    let readable = types.filter(|(index, memory)| {
        allowed >> index & 1 == 1
            && memory.property_flags.contains(Flags::HOST_VISIBLE | Flags::HOST_COHERENT)
    });
    let best =
        readable.min_by_key(|(_, memory)| !memory.property_flags.contains(Flags::HOST_CACHED));
    let none = || Error::Unsupported("the device has no host-coherent memory for buffers".into());
    best.map(|(index, _)| index).ok_or_else(none)
}

/// Buffers that can be reused. Each belongs to one queue family.
#[derive(Clone, Default)]
pub(crate) struct FreeBuffers(Arc<Mutex<Vec<Buffer>>>);

/// Words in a buffer of a [`StagingArena`].
#[derive(Clone, Copy, Debug)]
pub(crate) struct StagingRange {
    buffer: vk::Buffer,
    first_word: usize,
    pub(crate) words: usize,
}

/// Allocates words of staging buffers, and frees them all when it is dropped.
pub(crate) struct StagingArena {
    buffers: Vec<Buffer>,
    /// How much of the last buffer is allocated.
    used: usize,
    free: FreeBuffers,
}

impl StagingArena {
    pub(crate) fn new(free: &FreeBuffers) -> Self {
        Self { buffers: Vec::new(), used: 0, free: free.clone() }
    }

    pub(crate) fn allocate(&mut self, gpu: &Arc<Gpu>, words: usize) -> Result<StagingRange, Error> {
        loop {
            if let Some(last) = self.buffers.last().filter(|last| self.used + words <= last.words) {
                self.used += words;
                return Ok(StagingRange {
                    buffer: last.handle,
                    first_word: self.used - words,
                    words,
                });
            }
            // Doubling keeps the number of allocations, which devices limit, small.
            let doubled = self.buffers.last().map_or(SMALLEST_BUFFER, |last| last.words * 2);
            let size = words.next_power_of_two().max(doubled);
            let mut free = self.free.0.lock();
            let buffer = match free.iter().position(|buffer| buffer.words == size) {
                Some(index) => free.swap_remove(index),
                None => Buffer::new(gpu, size)?,
            };
            self.buffers.push(buffer);
            self.used = 0;
        }
    }

    /// The words of an allocation; none if it is another arena's.
    ///
    /// # Safety
    /// The GPU has finished writing them, and does not write them again while they are borrowed.
    pub(crate) unsafe fn read(&self, range: StagingRange) -> &[u64] {
        let Some(buffer) = self.buffers.iter().find(|buffer| buffer.handle == range.buffer) else {
            return &[];
        };
        // SAFETY: the range lies in the mapping, which is aligned and was zeroed when it was made.
        unsafe {
            NonNull::slice_from_raw_parts(buffer.mapped.add(range.first_word), range.words).as_ref()
        }
    }
}

impl Drop for StagingArena {
    fn drop(&mut self) {
        if !self.buffers.is_empty() {
            self.free.0.lock().append(&mut self.buffers);
        }
    }
}

impl StagingRange {
    /// Records the copy of queries to here.
    ///
    /// # Safety
    /// `commands` is recording outside a render pass, on a queue that handles queries, and the
    /// queries have ended before it in submission order.
    pub(crate) unsafe fn copy_queries(
        self,
        gpu: &Gpu,
        commands: vk::CommandBuffer,
        from: &QueryCopy,
    ) {
        // SAFETY: the caller guarantees it; the allocation has room for every query of its list.
        unsafe {
            gpu.device.cmd_copy_query_pool_results(
                commands,
                from.queries.pool,
                from.queries.first,
                from.queries.count,
                self.buffer,
                (self.first_word + from.first_word) as u64 * WORD,
                from.stride as u64 * WORD,
                RESULT_FLAGS | vk::QueryResultFlags::WAIT,
            );
        }
    }

    /// Records the copy of an allocation of the same size to here.
    ///
    /// # Safety
    /// `commands` is recording outside a render pass, after [`Self::make_visible`] for `from`.
    pub(crate) unsafe fn copy_from(self, gpu: &Gpu, commands: vk::CommandBuffer, from: Self) {
        let region = vk::BufferCopy {
            src_offset: from.first_word as u64 * WORD,
            dst_offset: self.first_word as u64 * WORD,
            size: self.words as u64 * WORD,
        };
        // SAFETY: the caller guarantees it.
        unsafe { gpu.device.cmd_copy_buffer(commands, from.buffer, self.buffer, &[region]) };
    }

    /// Records a barrier between earlier copies and both the host and later copies.
    ///
    /// # Safety
    /// `commands` is recording outside a render pass.
    pub(crate) unsafe fn make_visible(gpu: &Gpu, commands: vk::CommandBuffer) {
        use vk::{AccessFlags as Access, PipelineStageFlags as Stage};
        let barrier = vk::MemoryBarrier::default()
            .src_access_mask(Access::TRANSFER_WRITE)
            .dst_access_mask(Access::HOST_READ | Access::TRANSFER_READ | Access::TRANSFER_WRITE);
        let (after, flags) = (Stage::HOST | Stage::TRANSFER, vk::DependencyFlags::empty());
        // SAFETY: the caller guarantees it.
        unsafe {
            gpu.device.cmd_pipeline_barrier(
                commands,
                Stage::TRANSFER,
                after,
                flags,
                &[barrier],
                &[],
                &[],
            );
        }
    }
}
