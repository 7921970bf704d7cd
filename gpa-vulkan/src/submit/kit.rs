//! The fence and command buffers that go with one submission.

use std::sync::Arc;

use ash::vk;
use crossbeam::queue::SegQueue;
use gpa_core::Error;

use crate::gpu::{Gpu, failure};

/// Kits between uses, all of one queue family.
pub(crate) type SpareKits = Arc<SegQueue<Kit>>;

/// Each has its own command pool, so that threads need no lock to record.
pub(crate) struct Kit {
    gpu: Arc<Gpu>,
    family: u32,
    pub(super) fence: vk::Fence,
    pool: vk::CommandPool,
    buffers: Vec<vk::CommandBuffer>,
    used: usize,
}

impl Kit {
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
        record: impl FnOnce(vk::CommandBuffer),
    ) -> Result<vk::CommandBuffer, Error> {
        let device = &self.gpu.device;
        let failed = |call| move |result| failure(call, result);
        // SAFETY: the pool is this kit's alone, and its buffers past `used` are in the initial state.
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
            record(commands);
            device.end_command_buffer(commands).map_err(failed("vkEndCommandBuffer"))?;
            Ok(commands)
        }
    }

    /// Makes it ready for another submission, or says that it cannot be.
    ///
    /// # Safety
    /// Nothing of it is pending.
    pub(super) unsafe fn reset(&mut self) -> bool {
        let (device, used) = (&self.gpu.device, std::mem::take(&mut self.used));
        // SAFETY: as the caller promises.
        unsafe {
            device.reset_fences(&[self.fence]).is_ok()
                && (used == 0 || device.reset_command_pool(self.pool, Default::default()).is_ok())
        }
    }
}

impl Drop for Kit {
    fn drop(&mut self) {
        // SAFETY: a completion, which owns the kit, is dropped only when nothing of it is pending.
        unsafe {
            self.gpu.device.destroy_command_pool(self.pool, None);
            self.gpu.device.destroy_fence(self.fence, None);
        }
    }
}
