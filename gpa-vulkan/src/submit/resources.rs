//! The fence and command buffers that go with one submission.

use std::sync::Arc;

use ash::vk;
use crossbeam::queue::SegQueue;
use gpa_core::Error;

use crate::gpu::{Gpu, failure};

/// Resources that can be reused, all of one queue family.
pub(crate) type FreeSubmitResources = Arc<SegQueue<SubmitResources>>;

/// Each has its own command pool, so that threads need no lock to record.
pub(crate) struct SubmitResources {
    gpu: Arc<Gpu>,
    family: u32,
    pub(super) fence: vk::Fence,
    pool: vk::CommandPool,
    buffers: Vec<vk::CommandBuffer>,
    used: usize,
}

impl SubmitResources {
    pub(super) fn new(gpu: &Arc<Gpu>, family: u32) -> Result<Self, Error> {
        // SAFETY: the device is alive.
        let fence = unsafe { gpu.device.create_fence(&Default::default(), None) }
            .map_err(|result| failure("vkCreateFence", result))?;
        Ok(Self {
            gpu: gpu.clone(),
            family,
            fence,
            pool: Default::default(),
            buffers: Vec::new(),
            used: 0,
        })
    }

    /// Records another command buffer.
    pub(super) fn record(
        &mut self,
        record: impl FnOnce(vk::CommandBuffer) -> Result<(), Error>,
    ) -> Result<vk::CommandBuffer, Error> {
        let device = &self.gpu.device;
        let failed = |call| move |result| failure(call, result);
        // SAFETY: the pool is not shared, and its buffers past `used` are in the initial state.
        unsafe {
            if self.pool == vk::CommandPool::null() {
                let info = vk::CommandPoolCreateInfo::default()
                    .flags(vk::CommandPoolCreateFlags::TRANSIENT)
                    .queue_family_index(self.family);
                self.pool = device
                    .create_command_pool(&info, None)
                    .map_err(failed("vkCreateCommandPool"))?;
            }
            if self.used == self.buffers.len() {
                let info = vk::CommandBufferAllocateInfo::default()
                    .command_pool(self.pool)
                    .command_buffer_count(1);
                let allocated = device.allocate_command_buffers(&info);
                self.buffers.extend(allocated.map_err(failed("vkAllocateCommandBuffers"))?);
            }
            let commands = self.buffers[self.used];
            self.used += 1;
            let info = vk::CommandBufferBeginInfo::default()
                .flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
            device.begin_command_buffer(commands, &info).map_err(failed("vkBeginCommandBuffer"))?;
            record(commands)?;
            device.end_command_buffer(commands).map_err(failed("vkEndCommandBuffer"))?;
            Ok(commands)
        }
    }

    /// Resets it for another submission, and returns whether that succeeded.
    ///
    /// # Safety
    /// Neither its fence nor any of its command buffers is pending.
    pub(super) unsafe fn reset(&mut self) -> bool {
        let (device, used) = (&self.gpu.device, std::mem::take(&mut self.used));
        // SAFETY: the caller guarantees it.
        unsafe {
            device.reset_fences(&[self.fence]).is_ok()
                && (used == 0 || device.reset_command_pool(self.pool, Default::default()).is_ok())
        }
    }
}

impl Drop for SubmitResources {
    fn drop(&mut self) {
        // SAFETY: a completion, which owns these, is dropped only when none of them is pending.
        unsafe {
            self.gpu.device.destroy_command_pool(self.pool, None);
            self.gpu.device.destroy_fence(self.fence, None);
        }
    }
}
