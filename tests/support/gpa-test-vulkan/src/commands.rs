//! Command buffers, and commands whose counts are known.

use std::{cell::Cell, ffi::CString};

use ash::{ext, vk};
use gpa_vulkan::{CommandBuffer, Contents, RenderPass};

use crate::{
    Rig, SIZE,
    scene::{FORMAT, LAYERS, Pipeline},
};

const AREA: vk::Rect2D = vk::Rect2D {
    offset: vk::Offset2D { x: 0, y: 0 },
    extent: vk::Extent2D { width: SIZE, height: SIZE },
};

/// A dynamic render pass over the whole target.
#[derive(Clone, Copy, Debug, Default)]
pub struct Rendering {
    /// Its multiview mask.
    pub view_mask: u32,
    /// Its contents, and whether it suspends or resumes.
    pub flags: vk::RenderingFlags,
}

impl Rendering {
    /// One with these flags and no multiview.
    pub fn with(flags: vk::RenderingFlags) -> Self {
        Self { view_mask: 0, flags }
    }

    /// Its description for a list.
    pub fn describe(self) -> RenderPass {
        let secondaries =
            self.flags.contains(vk::RenderingFlags::CONTENTS_SECONDARY_COMMAND_BUFFERS);
        RenderPass::new(SIZE, SIZE)
            .view_mask(self.view_mask)
            .contents(if secondaries { Contents::Secondaries } else { Contents::Inline })
            .suspending(self.flags.contains(vk::RenderingFlags::SUSPENDING))
            .resuming(self.flags.contains(vk::RenderingFlags::RESUMING))
    }
}

/// A command buffer with a pool of its own.
pub struct Commands<'a> {
    rig: &'a Rig,
    /// The command buffer.
    pub handle: vk::CommandBuffer,
    /// Its queue family.
    pub family: u32,
    /// The pipeline that fits the current subpass.
    pipeline: Cell<Pipeline>,
}

impl Rig {
    /// A primary command buffer of the graphics family, begun to be submitted once.
    pub fn commands(&self) -> Commands<'_> {
        self.commands_with(0, vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT)
    }

    /// A primary command buffer that has begun.
    pub fn commands_with(&self, family: u32, usage: vk::CommandBufferUsageFlags) -> Commands<'_> {
        let commands = self.allocate_commands(family, vk::CommandBufferLevel::PRIMARY);
        commands.begin(usage);
        commands
    }

    /// A secondary command buffer that has begun, for a [`Rendering`] without multiview if `usage`
    /// continues a render pass.
    pub fn secondary(
        &self,
        usage: vk::CommandBufferUsageFlags,
        inheritance: vk::CommandBufferInheritanceInfo<'_>,
    ) -> Commands<'_> {
        self.secondary_in(Default::default(), usage, inheritance)
    }

    /// The same, for a [`Rendering`] that suspends or resumes.
    pub fn secondary_in(
        &self,
        flags: vk::RenderingFlags,
        usage: vk::CommandBufferUsageFlags,
        inheritance: vk::CommandBufferInheritanceInfo<'_>,
    ) -> Commands<'_> {
        let commands = self.allocate_commands(0, vk::CommandBufferLevel::SECONDARY);
        let mut rendering = vk::CommandBufferInheritanceRenderingInfo::default()
            .flags(flags)
            .color_attachment_formats(&[FORMAT])
            .rasterization_samples(vk::SampleCountFlags::TYPE_1);
        let inheritance = inheritance.push_next(&mut rendering);
        let info =
            vk::CommandBufferBeginInfo::default().flags(usage).inheritance_info(&inheritance);
        self.without_failures(|| unsafe {
            self.device.begin_command_buffer(commands.handle, &info)
        })
        .unwrap();
        commands
    }

    /// A command buffer that has not begun.
    pub fn allocate_commands(&self, family: u32, level: vk::CommandBufferLevel) -> Commands<'_> {
        let info = vk::CommandPoolCreateInfo::default()
            .flags(vk::CommandPoolCreateFlags::RESET_COMMAND_BUFFER)
            .queue_family_index(family);
        let handle = self.without_failures(|| unsafe {
            let pool = self.device.create_command_pool(&info, None).unwrap();
            self.pools.lock().push(pool);
            let info = vk::CommandBufferAllocateInfo::default().command_pool(pool).level(level);
            self.device.allocate_command_buffers(&info.command_buffer_count(1)).unwrap()[0]
        });
        Commands {
            rig: self,
            handle,
            family,
            pipeline: Cell::new(Pipeline::Dynamic { view_mask: 0 }),
        }
    }
}

impl Commands<'_> {
    /// Begins it again.
    pub fn begin(&self, usage: vk::CommandBufferUsageFlags) {
        let info = vk::CommandBufferBeginInfo::default().flags(usage);
        self.rig
            .without_failures(|| unsafe {
                self.rig.device.begin_command_buffer(self.handle, &info)
            })
            .unwrap();
    }

    /// Ends it.
    pub fn end(&self) -> vk::CommandBuffer {
        self.rig
            .without_failures(|| unsafe { self.rig.device.end_command_buffer(self.handle) })
            .unwrap();
        self.handle
    }

    /// The command buffer as the target of a list.
    pub fn target(&self) -> CommandBuffer {
        unsafe { CommandBuffer::new(self.handle, self.family) }
    }

    /// Clears the target and begins to render to it, or resumes.
    pub fn begin_rendering(&self, rendering: Rendering) {
        let (device, target, general) =
            (&self.rig.device, self.rig.target(), vk::ImageLayout::GENERAL);
        let colour = [vk::RenderingAttachmentInfo::default()
            .image_view(target.view)
            .image_layout(general)
            .load_op(vk::AttachmentLoadOp::CLEAR)];
        let info = vk::RenderingInfo::default()
            .flags(rendering.flags)
            .render_area(AREA)
            .layer_count(1)
            .view_mask(rendering.view_mask)
            .color_attachments(&colour);
        if !rendering.flags.contains(vk::RenderingFlags::RESUMING) {
            self.barrier(vk::ImageLayout::UNDEFINED, general);
        }
        unsafe { device.cmd_begin_rendering(self.handle, &info) };
        self.pipeline.set(Pipeline::Dynamic { view_mask: rendering.view_mask });
    }

    /// Ends or suspends dynamic rendering.
    pub fn end_rendering(&self) {
        unsafe { self.rig.device.cmd_end_rendering(self.handle) };
    }

    /// Begins a render pass object of two subpasses.
    pub fn begin_render_pass(&self) {
        let (target, clear) = (self.rig.target(), [vk::ClearValue::default()]);
        let info = vk::RenderPassBeginInfo::default()
            .render_pass(target.render_pass)
            .framebuffer(target.framebuffer)
            .render_area(AREA)
            .clear_values(&clear);
        unsafe {
            self.rig.device.cmd_begin_render_pass(self.handle, &info, vk::SubpassContents::INLINE)
        };
        self.pipeline.set(Pipeline::Subpass(0));
    }

    /// Moves to the second subpass.
    pub fn next_subpass(&self) {
        unsafe { self.rig.device.cmd_next_subpass(self.handle, vk::SubpassContents::INLINE) };
        self.pipeline.set(Pipeline::Subpass(1));
    }

    /// Ends the render pass object.
    pub fn end_render_pass(&self) {
        unsafe { self.rig.device.cmd_end_render_pass(self.handle) };
    }

    /// Binds the subpass's pipeline, with which each triangle covers `pixels` of one row.
    pub fn bind(&self, pixels: u32) {
        self.bind_pipeline(self.pipeline.get(), pixels);
    }

    /// Draws triangles that each cover `pixels`.
    pub fn draw(&self, triangles: u32, pixels: u32) {
        self.bind(pixels);
        unsafe { self.rig.device.cmd_draw(self.handle, 3 * triangles, 1, 0, 0) };
    }

    /// The same with a mesh shader, which runs once for each triangle.
    pub fn draw_meshes(&self, triangles: u32, pixels: u32) {
        self.bind_pipeline(Pipeline::Mesh, pixels);
        let meshes = ext::mesh_shader::Device::new(&self.rig.instance.handle, &self.rig.device);
        unsafe { meshes.cmd_draw_mesh_tasks(self.handle, triangles, 1, 1) };
    }

    /// Dispatches workgroups of [`WORKGROUP`](crate::WORKGROUP) invocations.
    pub fn dispatch(&self, workgroups: u32) {
        let pipeline = self.rig.pipeline(Pipeline::Compute);
        unsafe {
            self.rig.device.cmd_bind_pipeline(
                self.handle,
                vk::PipelineBindPoint::COMPUTE,
                pipeline,
            );
            self.rig.device.cmd_dispatch(self.handle, workgroups, 1, 1);
        }
    }

    /// Fills a buffer, which any queue can.
    pub fn fill(&self) {
        unsafe {
            self.rig.device.cmd_fill_buffer(
                self.handle,
                self.rig.target().buffer,
                0,
                vk::WHOLE_SIZE,
                0,
            )
        };
    }

    /// Copies the target to where [`Rig::pixels`] reads it.
    pub fn copy_target(&self) {
        let (target, source) = (self.rig.target(), vk::ImageLayout::TRANSFER_SRC_OPTIMAL);
        let region = vk::BufferImageCopy::default()
            .image_subresource(
                vk::ImageSubresourceLayers::default()
                    .aspect_mask(LAYERS.aspect_mask)
                    .layer_count(1),
            )
            .image_extent(AREA.extent.into());
        self.barrier(vk::ImageLayout::GENERAL, source);
        unsafe {
            self.rig.device.cmd_copy_image_to_buffer(
                self.handle,
                target.image,
                source,
                target.buffer,
                &[region],
            )
        };
    }

    /// Executes a secondary command buffer.
    pub fn execute(&self, secondary: &Self) {
        unsafe { self.rig.device.cmd_execute_commands(self.handle, &[secondary.handle]) };
    }

    /// Begins a debug label.
    pub fn begin_label(&self, label: &[u8]) {
        let name = CString::new(label).unwrap();
        let label = vk::DebugUtilsLabelEXT::default().label_name(&name);
        unsafe { self.debug_utils().cmd_begin_debug_utils_label(self.handle, &label) };
    }

    /// Ends a debug label.
    pub fn end_label(&self) {
        unsafe { self.debug_utils().cmd_end_debug_utils_label(self.handle) };
    }

    fn debug_utils(&self) -> ext::debug_utils::Device {
        ext::debug_utils::Device::new(&self.rig.instance.handle, &self.rig.device)
    }

    /// Binds a graphics pipeline, with which each triangle covers `pixels` of one row.
    pub fn bind_pipeline(&self, kind: Pipeline, pixels: u32) {
        let (device, pipeline) = (&self.rig.device, self.rig.pipeline(kind));
        unsafe {
            device.cmd_bind_pipeline(self.handle, vk::PipelineBindPoint::GRAPHICS, pipeline);
            device.cmd_set_scissor(
                self.handle,
                0,
                &[vk::Extent2D { width: pixels, height: 1 }.into()],
            );
        }
    }

    fn barrier(&self, from: vk::ImageLayout, to: vk::ImageLayout) {
        let (all, access) = (vk::PipelineStageFlags::ALL_COMMANDS, vk::AccessFlags::MEMORY_WRITE);
        let barrier = vk::ImageMemoryBarrier::default()
            .src_access_mask(access)
            .dst_access_mask(access | vk::AccessFlags::MEMORY_READ)
            .old_layout(from)
            .new_layout(to)
            .image(self.rig.target().image)
            .subresource_range(LAYERS);
        unsafe {
            self.rig.device.cmd_pipeline_barrier(
                self.handle,
                all,
                all,
                Default::default(),
                &[],
                &[],
                &[barrier],
            )
        };
    }
}
