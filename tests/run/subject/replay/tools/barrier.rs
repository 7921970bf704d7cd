//! Barriers between all commands, in each of their forms.

use gpa_vulkan::ash::vk::{self, AccessFlags as Access, PipelineStageFlags as Stages};

use super::{FIRST, Image, Objects};

#[derive(Clone, Copy, Debug)]
pub(crate) enum Barrier {
    Pipeline,
    Pipeline2,
    Event,
    Event2,
}

impl Objects<'_> {
    pub(crate) fn barrier(
        &self,
        commands: vk::CommandBuffer,
        images: &[vk::ImageMemoryBarrier<'_>],
    ) {
        self.barrier_by(Barrier::Pipeline, commands, images);
    }

    /// Releases or acquires an image, and leaves it in the general layout.
    pub(crate) fn transfer(
        &self,
        commands: vk::CommandBuffer,
        image: &Image,
        (from, to): (u32, u32),
    ) {
        let barrier = image.to(FIRST, vk::ImageLayout::GENERAL);
        let barrier = [barrier.src_queue_family_index(from).dst_queue_family_index(to)];
        let (all, flags) = (Stages::ALL_COMMANDS, Default::default());
        unsafe { self.device.cmd_pipeline_barrier(commands, all, all, flags, &[], &[], &barrier) };
    }

    pub(crate) fn barrier_by(
        &self,
        form: Barrier,
        commands: vk::CommandBuffer,
        images: &[vk::ImageMemoryBarrier<'_>],
    ) {
        let (before, after) = (Stages::ALL_COMMANDS, Stages::ALL_COMMANDS | Stages::HOST);
        let memory = [vk::MemoryBarrier::default()
            .src_access_mask(Access::MEMORY_WRITE)
            .dst_access_mask(Access::MEMORY_READ | Access::MEMORY_WRITE)];
        let stages = |stages: Stages| vk::PipelineStageFlags2::from_raw(stages.as_raw().into());
        let access = |access: Access| vk::AccessFlags2::from_raw(access.as_raw().into());
        let memory2 = memory.map(|barrier| {
            vk::MemoryBarrier2::default()
                .src_stage_mask(stages(before))
                .dst_stage_mask(stages(before))
                .src_access_mask(access(barrier.src_access_mask))
                .dst_access_mask(access(barrier.dst_access_mask))
        });
        let image2 = |barrier: &vk::ImageMemoryBarrier<'_>| {
            vk::ImageMemoryBarrier2::default()
                .src_stage_mask(stages(before))
                .dst_stage_mask(stages(before))
                .src_access_mask(access(barrier.src_access_mask))
                .dst_access_mask(access(barrier.dst_access_mask))
                .old_layout(barrier.old_layout)
                .new_layout(barrier.new_layout)
                .image(barrier.image)
                .subresource_range(barrier.subresource_range)
        };
        let images2: Vec<_> = images.iter().map(image2).collect();
        let dependency =
            vk::DependencyInfo::default().memory_barriers(&memory2).image_memory_barriers(&images2);
        let (device, flags) = (self.device, Default::default());
        unsafe {
            match form {
                Barrier::Pipeline => device.cmd_pipeline_barrier(
                    commands,
                    before,
                    after,
                    flags,
                    &memory,
                    &[],
                    images,
                ),
                Barrier::Pipeline2 => device.cmd_pipeline_barrier2(commands, &dependency),
                // Each event is reset, so that the command buffer can run again.
                Barrier::Event => {
                    let event = self.event();
                    device.cmd_set_event(commands, event, before);
                    device.cmd_wait_events(
                        commands,
                        &[event],
                        before,
                        before,
                        &memory,
                        &[],
                        images,
                    );
                    self.barrier(commands, &[]);
                    device.cmd_reset_event(commands, event, before);
                }
                Barrier::Event2 => {
                    let event = self.event();
                    device.cmd_set_event2(commands, event, &dependency);
                    device.cmd_wait_events2(commands, &[event], &[dependency]);
                    self.barrier(commands, &[]);
                    device.cmd_reset_event2(commands, event, stages(before));
                }
            }
        }
    }
}
