//! The objects that one batch's replays need, and running the layer's own command buffers.

use std::time::Duration;

use ash::vk;

use super::{
    Gpu, Reason,
    gpu::failed,
    memory::{Blocks, Location},
};
use crate::state::Objects;

/// How long the GPU may take for one run of a batch.
const RUN_LIMIT: Duration = Duration::from_secs(600);

/// A buffer of the layer's. The address is that of its mapping, if it lies on the host.
#[derive(Clone, Copy)]
pub(super) struct Buffer {
    pub(super) handle: vk::Buffer,
    address: usize,
    words: usize,
}

impl Buffer {
    /// It lies on the host, its scratch is alive, and nothing else uses it meanwhile.
    pub(super) unsafe fn words<'a>(self) -> &'a mut [u32] {
        std::slice::from_raw_parts_mut(
            std::ptr::with_exposed_provenance_mut(self.address),
            self.words,
        )
    }
}

/// It destroys its objects when it is dropped, unless the GPU may still use them.
pub(super) struct Scratch<'a> {
    pub(super) gpu: &'a Gpu,
    pub(super) queue: vk::Queue,
    objects: &'a Objects,
    blocks: &'a mut Blocks,
    pub(super) pool: vk::CommandPool,
    fence: vk::Fence,
    /// Whether work has been submitted that was not seen to finish.
    pub(super) is_pending: bool,
    buffers: Vec<vk::Buffer>,
    images: Vec<vk::Image>,
    query_pools: Vec<vk::QueryPool>,
    pub(super) render_passes: Vec<vk::RenderPass>,
}

pub(super) unsafe fn new_pool(gpu: &Gpu, family: u32) -> Result<vk::CommandPool, Reason> {
    let info = vk::CommandPoolCreateInfo::default().queue_family_index(family);
    gpu.device.create_command_pool(&info, None).map_err(failed("vkCreateCommandPool"))
}

/// A new command buffer of a pool, with what `record` puts in it.
pub(super) unsafe fn record<T>(
    gpu: &Gpu,
    pool: vk::CommandPool,
    record: impl FnOnce(vk::CommandBuffer) -> T,
) -> Result<(vk::CommandBuffer, T), Reason> {
    let info = vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1);
    let handle =
        gpu.device.allocate_command_buffers(&info).map_err(failed("vkAllocateCommandBuffers"))?[0];
    gpu.device
        .begin_command_buffer(handle, &Default::default())
        .map_err(failed("vkBeginCommandBuffer"))?;
    let recorded = record(handle);
    gpu.device.end_command_buffer(handle).map_err(failed("vkEndCommandBuffer"))?;
    Ok((handle, recorded))
}

/// As [`Scratch::buffer`], in these `blocks`. Its handle joins `all`, even if it gets no memory.
pub(super) unsafe fn buffer(
    (gpu, objects): (&Gpu, &Objects),
    (blocks, all): (&mut Blocks, &mut Vec<vk::Buffer>),
    size: u64,
    location: Location,
    usage: vk::BufferUsageFlags,
) -> Result<Buffer, Reason> {
    let (device, size) = (&gpu.device, size.next_multiple_of(4));
    let usage = usage | vk::BufferUsageFlags::TRANSFER_SRC | vk::BufferUsageFlags::TRANSFER_DST;
    let handle =
        device.create_buffer(&vk::BufferCreateInfo::default().size(size).usage(usage), None);
    let handle = *all.push_mut(handle.map_err(failed("vkCreateBuffer"))?);
    let place =
        blocks.allocate((gpu, objects), device.get_buffer_memory_requirements(handle), location)?;
    device
        .bind_buffer_memory(handle, place.memory, place.offset)
        .map_err(failed("vkBindBufferMemory"))?;
    Ok(Buffer { handle, address: place.address, words: (size / 4) as usize })
}

impl<'a> Scratch<'a> {
    pub(super) unsafe fn new(
        gpu: &'a Gpu,
        objects: &'a Objects,
        blocks: &'a mut Blocks,
        (queue, family): (vk::Queue, u32),
    ) -> Result<Self, Reason> {
        let (fence, is_pending, buffers, images, query_pools, render_passes) = Default::default();
        let pool = new_pool(gpu, family)?;
        let mut scratch = Self {
            gpu,
            queue,
            objects,
            blocks,
            pool,
            fence,
            is_pending,
            buffers,
            images,
            query_pools,
            render_passes,
        };
        scratch.fence =
            gpu.device.create_fence(&Default::default(), None).map_err(failed("vkCreateFence"))?;
        Ok(scratch)
    }

    /// A buffer to copy from and to, which also has this `usage`. `size` is not 0.
    pub(super) unsafe fn buffer(
        &mut self,
        size: u64,
        location: Location,
        usage: vk::BufferUsageFlags,
    ) -> Result<Buffer, Reason> {
        buffer((self.gpu, self.objects), (self.blocks, &mut self.buffers), size, location, usage)
    }

    pub(super) unsafe fn image(
        &mut self,
        info: &vk::ImageCreateInfo<'_>,
    ) -> Result<vk::Image, Reason> {
        let device = &self.gpu.device;
        let handle = *self
            .images
            .push_mut(device.create_image(info, None).map_err(failed("vkCreateImage"))?);
        let needs = device.get_image_memory_requirements(handle);
        let place = self.blocks.allocate((self.gpu, self.objects), needs, Location::Device)?;
        device
            .bind_image_memory(handle, place.memory, place.offset)
            .map_err(failed("vkBindImageMemory"))?;
        Ok(handle)
    }

    pub(super) unsafe fn query_pool(
        &mut self,
        info: &vk::QueryPoolCreateInfo<'_>,
    ) -> Result<vk::QueryPool, Reason> {
        let pool =
            self.gpu.device.create_query_pool(info, None).map_err(failed("vkCreateQueryPool"))?;
        Ok(*self.query_pools.push_mut(pool))
    }

    /// A command buffer whose commands follow all earlier work, and precede all later.
    pub(super) unsafe fn record(
        &self,
        commands: impl FnOnce(vk::CommandBuffer),
    ) -> Result<vk::CommandBuffer, Reason> {
        let between_barriers = |handle| {
            self.gpu.barrier(handle, &[], &[]);
            commands(handle);
            self.gpu.barrier(handle, &[], &[]);
        };
        record(self.gpu, self.pool, between_barriers).map(|(handle, ())| handle)
    }

    /// Frees command buffers that have finished.
    pub(super) unsafe fn free(&self, handles: &[vk::CommandBuffer]) {
        self.gpu.device.free_command_buffers(self.pool, handles);
    }

    /// Submits batches to a queue that no other thread uses, and waits for all its work. Says whether that has finished.
    pub(super) unsafe fn submit_and_wait(
        &mut self,
        queue: vk::Queue,
        batches: &[vk::SubmitInfo<'_>],
        limit: Duration,
    ) -> Result<bool, Reason> {
        let device = &self.gpu.device;
        self.is_pending = true;
        device.queue_submit(queue, batches, self.fence).map_err(failed("vkQueueSubmit"))?;
        match device.wait_for_fences(&[self.fence], true, limit.as_nanos() as u64) {
            Err(vk::Result::TIMEOUT) => return Ok(false),
            waited => waited.map_err(failed("vkWaitForFences"))?,
        }
        self.is_pending = false;
        device.reset_fences(&[self.fence]).map_err(failed("vkResetFences")).map(|()| true)
    }

    /// Gives up on a wait for work that uses none of its objects, and returns the fence.
    pub(super) fn abandon_fence(&mut self) -> vk::Fence {
        self.is_pending = false;
        std::mem::take(&mut self.fence)
    }

    /// Runs command buffers after what has been submitted, and waits for them.
    pub(super) unsafe fn run(&mut self, buffers: &[vk::CommandBuffer]) -> Result<(), Reason> {
        let has_finished = self.submit_and_wait(
            self.queue,
            &[vk::SubmitInfo::default().command_buffers(buffers)],
            RUN_LIMIT,
        )?;
        has_finished
            .then_some(())
            .ok_or_else(|| format!("a replay took more than {} seconds", RUN_LIMIT.as_secs()))
    }

    /// Records a command buffer, and runs it.
    pub(super) unsafe fn run_once(
        &mut self,
        commands: impl FnOnce(vk::CommandBuffer),
    ) -> Result<(), Reason> {
        let handles = [self.record(commands)?];
        self.run(&handles).map(|()| self.free(&handles))
    }
}

impl Drop for Scratch<'_> {
    fn drop(&mut self) {
        if self.is_pending {
            return self.blocks.leak();
        }
        let device = &self.gpu.device;
        // SAFETY: they are all of this device, and no work that uses them is pending.
        unsafe {
            device.destroy_command_pool(self.pool, None);
            device.destroy_fence(self.fence, None);
            self.buffers.iter().for_each(|&one| device.destroy_buffer(one, None));
            self.images.iter().for_each(|&one| device.destroy_image(one, None));
            self.query_pools.iter().for_each(|&one| device.destroy_query_pool(one, None));
            self.render_passes.iter().for_each(|&one| device.destroy_render_pass(one, None));
        }
        self.blocks.reset();
    }
}
