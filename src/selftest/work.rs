//! Draws and dispatches whose amounts are known.

use std::time::{Duration, Instant};

use anyhow::Result;
use gpa_core::Results;
use gpa_vulkan::{
    CommandBuffer, CommandList, RenderPass,
    ash::{Device as Raw, vk},
};

use super::{
    device::{Device, TIME_LIMIT},
    shaders::{self, WORKGROUP_SIZE},
};

const SIZE: vk::Extent2D = vk::Extent2D { width: 256, height: 256 };
const FORMAT: vk::Format = vk::Format::R8G8B8A8_UNORM;

#[derive(Clone, Copy)]
pub(super) enum Command {
    /// Each triangle covers a square with this side.
    Draw {
        triangles: u32,
        side: u32,
    },
    Dispatch {
        workgroups: u32,
    },
}

/// A command's sample has its position as its id. One more sample holds them all.
pub(super) const ALL: [(&str, Command); 4] = [
    ("a draw of large triangles", Command::Draw { triangles: 5, side: SIZE.width }),
    ("a draw of many triangles", Command::Draw { triangles: 7000, side: 8 }),
    ("a small dispatch", Command::Dispatch { workgroups: 7 }),
    ("a large dispatch", Command::Dispatch { workgroups: 3000 }),
];

#[derive(Default)]
pub(super) struct Amounts {
    pub(super) triangles: u64,
    pub(super) pixels: u64,
    pub(super) workgroups: u64,
}

impl Amounts {
    pub(super) fn of_sample(id: u32) -> Self {
        let mut sum = Self::default();
        for (_, command) in ALL.get(id as usize..=id as usize).unwrap_or(&ALL) {
            match *command {
                Command::Draw { triangles, side } => {
                    sum.triangles += u64::from(triangles);
                    sum.pixels += u64::from(triangles * side * side);
                }
                Command::Dispatch { workgroups } => sum.workgroups += u64::from(workgroups),
            }
        }
        sum
    }

    pub(super) fn invocations(&self) -> u64 {
        self.workgroups * u64::from(WORKGROUP_SIZE)
    }
}

/// The values of these counters, and how long all passes took by the CPU's clock.
pub(super) fn measure(device: &Device, counters: &[&str]) -> Result<(Results, Duration)> {
    let (raw, start) = (&device.handle, Instant::now());
    // SAFETY: each handle comes from an earlier call on this device, which keeps it until it is idle,
    // and each structure outlives its call.
    unsafe {
        let (drawing, computing) = (Drawing::new(device)?, Computing::new(device)?);
        let pool = vk::CommandPoolCreateInfo::default().queue_family_index(device.family);
        let pool = device.own(raw.create_command_pool(&pool, None), Raw::destroy_command_pool)?;
        let one =
            vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1);
        // The first use of a pipeline may cost a driver work of its own.
        let request =
            device.context.session(counters).sample_count(ALL.len() as u32 + 1).repeats(1, 1);
        let mut session = request.begin()?;
        for pass in session.passes() {
            let commands = raw.allocate_command_buffers(&one)?[0];
            raw.begin_command_buffer(commands, &Default::default())?;
            let mut list = pass.begin_list(CommandBuffer::new(commands, device.family))?;
            let mut all = list.region(ALL.len() as u32, "all work")?;
            for (id, (label, command)) in (0..).zip(ALL) {
                match command {
                    Command::Draw { triangles, side } => {
                        drawing.record((raw, commands), &mut all, (id, label), [triangles, side])?
                    }
                    Command::Dispatch { workgroups } => {
                        computing.bind(raw, commands);
                        let _sample = all.dispatch(id, label)?;
                        raw.cmd_dispatch(commands, workgroups, 1, 1);
                    }
                }
                barrier(raw, commands);
            }
            drop(all);
            let list = list.end()?;
            raw.end_command_buffer(commands)?;
            pass.submission([list])?.submit(device.queue, vk::Fence::null())?;
        }
        Ok((session.end()?.wait(TIME_LIMIT)?, start.elapsed()))
    }
}

/// # Safety
/// `commands` is recording, outside a render pass.
unsafe fn barrier(raw: &Raw, commands: vk::CommandBuffer) {
    let (all, access) = (vk::PipelineStageFlags::ALL_COMMANDS, vk::AccessFlags::MEMORY_WRITE);
    let written = [vk::MemoryBarrier::default()
        .src_access_mask(access)
        .dst_access_mask(access | vk::AccessFlags::MEMORY_READ)];
    // SAFETY: as the caller promises.
    unsafe { raw.cmd_pipeline_barrier(commands, all, all, Default::default(), &written, &[], &[]) };
}

fn stage(
    device: &Device,
    stage: vk::ShaderStageFlags,
    code: &[u32],
) -> Result<vk::PipelineShaderStageCreateInfo<'static>> {
    // SAFETY: the code is valid SPIR-V.
    let made = unsafe {
        device.handle.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(code), None)
    };
    let module = device.own(made, Raw::destroy_shader_module)?;
    Ok(vk::PipelineShaderStageCreateInfo::default().stage(stage).module(module).name(c"main"))
}

fn own_pipeline(
    device: &Device,
    made: Result<Vec<vk::Pipeline>, (Vec<vk::Pipeline>, vk::Result)>,
) -> Result<vk::Pipeline> {
    device.own(made.map(|all| all[0]).map_err(|(_, result)| result), Raw::destroy_pipeline)
}

struct Drawing {
    begin: vk::RenderPassBeginInfo<'static>,
    pipeline: vk::Pipeline,
}

impl Drawing {
    fn new(device: &Device) -> Result<Self> {
        use vk::ShaderStageFlags as Stage;
        let (raw, one) = (&device.handle, vk::SampleCountFlags::TYPE_1);
        let image = vk::ImageCreateInfo::default()
            .image_type(vk::ImageType::TYPE_2D)
            .format(FORMAT)
            .extent(SIZE.into());
        let image = image
            .mip_levels(1)
            .array_layers(1)
            .samples(one)
            .usage(vk::ImageUsageFlags::COLOR_ATTACHMENT);
        let whole = vk::ImageSubresourceRange::default()
            .aspect_mask(vk::ImageAspectFlags::COLOR)
            .level_count(1)
            .layer_count(1);
        let view = vk::ImageViewCreateInfo::default()
            .view_type(vk::ImageViewType::TYPE_2D)
            .format(FORMAT)
            .subresource_range(whole);
        // A clear could be a draw of the driver's, which hardware counts too.
        let layout = vk::ImageLayout::COLOR_ATTACHMENT_OPTIMAL;
        let attachments = [vk::AttachmentDescription::default()
            .format(FORMAT)
            .samples(one)
            .load_op(vk::AttachmentLoadOp::DONT_CARE)
            .final_layout(layout)];
        let colour = [vk::AttachmentReference::default().layout(layout)];
        let subpasses = [vk::SubpassDescription::default().color_attachments(&colour)];
        let render_pass =
            vk::RenderPassCreateInfo::default().attachments(&attachments).subpasses(&subpasses);
        let stages = [
            stage(device, Stage::VERTEX, &shaders::vertex()?)?,
            stage(device, Stage::FRAGMENT, &shaders::fragment()?)?,
        ];
        let input = vk::PipelineVertexInputStateCreateInfo::default();
        let assembly = vk::PipelineInputAssemblyStateCreateInfo::default()
            .topology(vk::PrimitiveTopology::TRIANGLE_LIST);
        let viewports = [vk::Viewport::default()
            .width(SIZE.width as f32)
            .height(SIZE.height as f32)
            .max_depth(1.0)];
        let viewport =
            vk::PipelineViewportStateCreateInfo::default().viewports(&viewports).scissor_count(1);
        let raster = vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0);
        let samples = vk::PipelineMultisampleStateCreateInfo::default().rasterization_samples(one);
        // Without blending, a GPU may shade only the last triangle.
        let adding = [vk::PipelineColorBlendAttachmentState::default()
            .blend_enable(true)
            .src_color_blend_factor(vk::BlendFactor::ONE)
            .dst_color_blend_factor(vk::BlendFactor::ONE)
            .color_write_mask(vk::ColorComponentFlags::RGBA)];
        let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&adding);
        let dynamic = vk::PipelineDynamicStateCreateInfo::default()
            .dynamic_states(&[vk::DynamicState::SCISSOR]);
        let pipeline = vk::GraphicsPipelineCreateInfo::default()
            .stages(&stages)
            .vertex_input_state(&input)
            .input_assembly_state(&assembly)
            .viewport_state(&viewport)
            .rasterization_state(&raster)
            .multisample_state(&samples)
            .color_blend_state(&blend)
            .dynamic_state(&dynamic);
        // SAFETY: each handle comes from an earlier call, and every device can blend to this format.
        unsafe {
            let image = device.own(raw.create_image(&image, None), Raw::destroy_image)?;
            raw.bind_image_memory(
                image,
                device.allocate(raw.get_image_memory_requirements(image))?,
                0,
            )?;
            let views = [device
                .own(raw.create_image_view(&view.image(image), None), Raw::destroy_image_view)?];
            let render_pass =
                device.own(raw.create_render_pass(&render_pass, None), Raw::destroy_render_pass)?;
            let framebuffer = vk::FramebufferCreateInfo::default()
                .render_pass(render_pass)
                .attachments(&views)
                .width(SIZE.width)
                .height(SIZE.height)
                .layers(1);
            let framebuffer =
                device.own(raw.create_framebuffer(&framebuffer, None), Raw::destroy_framebuffer)?;
            let layout = device.own(
                raw.create_pipeline_layout(&Default::default(), None),
                Raw::destroy_pipeline_layout,
            )?;
            let pipeline = [pipeline.layout(layout).render_pass(render_pass)];
            Ok(Self {
                begin: vk::RenderPassBeginInfo::default()
                    .render_pass(render_pass)
                    .framebuffer(framebuffer)
                    .render_area(SIZE.into()),
                pipeline: own_pipeline(
                    device,
                    raw.create_graphics_pipelines(Default::default(), &pipeline, None),
                )?,
            })
        }
    }

    /// The sample holds a render pass, since some hardware counters measure nothing smaller.
    ///
    /// # Safety
    /// `commands` is the list's, and is outside a render pass.
    unsafe fn record(
        &self,
        (raw, commands): (&Raw, vk::CommandBuffer),
        list: &mut CommandList,
        (id, label): (u32, &str),
        [triangles, side]: [u32; 2],
    ) -> Result<()> {
        let mut sample = list.draw(id, label)?;
        // SAFETY: as the caller promises.
        unsafe {
            let begin =
                || raw.cmd_begin_render_pass(commands, &self.begin, vk::SubpassContents::INLINE);
            sample.begin_render_pass(RenderPass::new(SIZE.width, SIZE.height), begin)?;
            raw.cmd_bind_pipeline(commands, vk::PipelineBindPoint::GRAPHICS, self.pipeline);
            raw.cmd_set_scissor(commands, 0, &[vk::Extent2D { width: side, height: side }.into()]);
            raw.cmd_draw(commands, 3 * triangles, 1, 0, 0);
            Ok(sample.end_render_pass(|| raw.cmd_end_render_pass(commands))?)
        }
    }
}

struct Computing {
    layout: vk::PipelineLayout,
    set: vk::DescriptorSet,
    pipeline: vk::Pipeline,
}

impl Computing {
    fn new(device: &Device) -> Result<Self> {
        let (raw, kind, compute) =
            (&device.handle, vk::DescriptorType::STORAGE_BUFFER, vk::ShaderStageFlags::COMPUTE);
        let buffer =
            vk::BufferCreateInfo::default().size(4).usage(vk::BufferUsageFlags::STORAGE_BUFFER);
        let bindings = [vk::DescriptorSetLayoutBinding::default()
            .descriptor_type(kind)
            .descriptor_count(1)
            .stage_flags(compute)];
        let set_layout = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
        let sizes = [vk::DescriptorPoolSize { ty: kind, descriptor_count: 1 }];
        let pool = vk::DescriptorPoolCreateInfo::default().max_sets(1).pool_sizes(&sizes);
        let pipeline = vk::ComputePipelineCreateInfo::default().stage(stage(
            device,
            compute,
            &shaders::compute()?,
        )?);
        // SAFETY: each handle comes from an earlier call.
        unsafe {
            let buffer = device.own(raw.create_buffer(&buffer, None), Raw::destroy_buffer)?;
            raw.bind_buffer_memory(
                buffer,
                device.allocate(raw.get_buffer_memory_requirements(buffer))?,
                0,
            )?;
            let layouts = [device.own(
                raw.create_descriptor_set_layout(&set_layout, None),
                Raw::destroy_descriptor_set_layout,
            )?];
            let pool = device
                .own(raw.create_descriptor_pool(&pool, None), Raw::destroy_descriptor_pool)?;
            let set = raw.allocate_descriptor_sets(
                &vk::DescriptorSetAllocateInfo::default()
                    .descriptor_pool(pool)
                    .set_layouts(&layouts),
            )?[0];
            let whole = [vk::DescriptorBufferInfo::default().buffer(buffer).range(vk::WHOLE_SIZE)];
            raw.update_descriptor_sets(
                &[vk::WriteDescriptorSet::default()
                    .dst_set(set)
                    .descriptor_type(kind)
                    .buffer_info(&whole)],
                &[],
            );
            let layout = vk::PipelineLayoutCreateInfo::default().set_layouts(&layouts);
            let layout = device
                .own(raw.create_pipeline_layout(&layout, None), Raw::destroy_pipeline_layout)?;
            let made =
                raw.create_compute_pipelines(Default::default(), &[pipeline.layout(layout)], None);
            Ok(Self { layout, set, pipeline: own_pipeline(device, made)? })
        }
    }

    /// # Safety
    /// `commands` is recording.
    unsafe fn bind(&self, raw: &Raw, commands: vk::CommandBuffer) {
        let point = vk::PipelineBindPoint::COMPUTE;
        // SAFETY: as the caller promises.
        unsafe {
            raw.cmd_bind_pipeline(commands, point, self.pipeline);
            raw.cmd_bind_descriptor_sets(commands, point, self.layout, 0, &[self.set], &[]);
        }
    }
}
