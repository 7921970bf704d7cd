//! The render target and pipelines, made when they are first used.

use std::collections::HashMap;

use ash::vk;

use crate::{Addressable, Rig};

/// The width and height of the render target.
pub const SIZE: u32 = 32;
/// The invocations in one workgroup of the compute shader.
pub const WORKGROUP: u64 = 8;

pub(crate) const FORMAT: vk::Format = vk::Format::R8G8B8A8_UNORM;
pub(crate) const LAYERS: vk::ImageSubresourceRange = vk::ImageSubresourceRange {
    aspect_mask: vk::ImageAspectFlags::COLOR,
    base_mip_level: 0,
    level_count: 1,
    base_array_layer: 0,
    layer_count: 3,
};

/// One of a rig's pipelines.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Pipeline {
    /// For dynamic rendering.
    Dynamic { view_mask: u32 },
    /// For a subpass of the render pass object.
    Subpass(u32),
    /// With a mesh shader, for dynamic rendering.
    Mesh,
    /// With a compute shader that does nothing.
    Compute,
}

/// Compiles WGSL to SPIR-V of this version.
pub fn spirv(source: &str, version: (u8, u8)) -> Vec<u32> {
    use naga::{back::spv, valid};
    let module = naga::front::wgsl::parse_str(source).unwrap();
    let info = valid::Validator::new(valid::ValidationFlags::all(), valid::Capabilities::all())
        .validate(&module);
    let options = spv::Options { lang_version: version, ..Default::default() };
    spv::write_vec(&module, &info.unwrap(), &options, None).unwrap()
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Target {
    pub(crate) image: vk::Image,
    pub(crate) view: vk::ImageView,
    /// Two subpasses.
    pub(crate) render_pass: vk::RenderPass,
    pub(crate) framebuffer: vk::Framebuffer,
    /// Host-visible, with room for one layer of the image.
    pub(crate) buffer: vk::Buffer,
    pub(crate) memory: [vk::DeviceMemory; 2],
    layout: vk::PipelineLayout,
}

#[derive(Default)]
pub(crate) struct Scene {
    target: Option<Target>,
    pipelines: HashMap<Pipeline, vk::Pipeline>,
    pub(crate) buffers: Vec<Addressable>,
}

impl Scene {
    pub(crate) fn destroy(&mut self, device: &ash::Device) {
        unsafe {
            for buffer in &self.buffers {
                device.destroy_buffer(buffer.handle, None);
                device.free_memory(buffer.memory, None);
            }
            let Some(target) = self.target else { return };
            self.pipelines.values().for_each(|&pipeline| device.destroy_pipeline(pipeline, None));
            device.destroy_pipeline_layout(target.layout, None);
            device.destroy_framebuffer(target.framebuffer, None);
            device.destroy_render_pass(target.render_pass, None);
            device.destroy_image_view(target.view, None);
            device.destroy_image(target.image, None);
            device.destroy_buffer(target.buffer, None);
            target.memory.iter().for_each(|&memory| device.free_memory(memory, None));
        }
    }
}

impl Rig {
    pub(crate) fn target(&self) -> Target {
        *self
            .scene
            .lock()
            .target
            .get_or_insert_with(|| self.without_failures(|| self.create_target()))
    }

    /// The layout of every pipeline, which is empty.
    pub fn layout(&self) -> vk::PipelineLayout {
        self.target().layout
    }

    /// A pipeline that the rig keeps.
    pub fn pipeline(&self, kind: Pipeline) -> vk::Pipeline {
        let target = self.target();
        *self
            .scene
            .lock()
            .pipelines
            .entry(kind)
            .or_insert_with(|| self.create_pipeline(kind, target))
    }

    /// A buffer that can be used by transfers and by indirect commands.
    pub fn buffer(&self) -> vk::Buffer {
        self.target().buffer
    }

    /// What [`Commands::copy_target`](crate::Commands::copy_target) copied, once it has run.
    pub fn pixels(&self) -> Vec<u8> {
        let memory = self.target().memory[1];
        unsafe {
            let mapped =
                self.device.map_memory(memory, 0, vk::WHOLE_SIZE, Default::default()).unwrap();
            let pixels =
                std::slice::from_raw_parts(mapped.cast::<u8>(), (SIZE * SIZE * 4) as usize)
                    .to_vec();
            self.device.unmap_memory(memory);
            pixels
        }
    }

    fn create_target(&self) -> Target {
        let (device, general) = (&self.device, vk::ImageLayout::GENERAL);
        let mut target = Target::default();
        let image = vk::ImageCreateInfo::default()
            .image_type(vk::ImageType::TYPE_2D)
            .format(FORMAT)
            .extent(vk::Extent3D { width: SIZE, height: SIZE, depth: 1 })
            .mip_levels(1)
            .array_layers(LAYERS.layer_count)
            .samples(vk::SampleCountFlags::TYPE_1)
            .usage(vk::ImageUsageFlags::COLOR_ATTACHMENT | vk::ImageUsageFlags::TRANSFER_SRC);
        let buffer = vk::BufferCreateInfo::default().size((SIZE * SIZE * 4).into()).usage(
            vk::BufferUsageFlags::TRANSFER_SRC
                | vk::BufferUsageFlags::TRANSFER_DST
                | vk::BufferUsageFlags::INDIRECT_BUFFER,
        );
        let attachments = [vk::AttachmentDescription::default()
            .format(FORMAT)
            .samples(vk::SampleCountFlags::TYPE_1)
            .load_op(vk::AttachmentLoadOp::CLEAR)
            .final_layout(general)];
        let colour = [vk::AttachmentReference { attachment: 0, layout: general }];
        let subpasses = [vk::SubpassDescription::default().color_attachments(&colour); 2];
        let (stage, access) = (
            vk::PipelineStageFlags::COLOR_ATTACHMENT_OUTPUT,
            vk::AccessFlags::COLOR_ATTACHMENT_WRITE,
        );
        let order = [vk::SubpassDependency::default()
            .dst_subpass(1)
            .src_stage_mask(stage)
            .dst_stage_mask(stage)
            .src_access_mask(access)
            .dst_access_mask(access)];
        let render_pass = vk::RenderPassCreateInfo::default()
            .attachments(&attachments)
            .subpasses(&subpasses)
            .dependencies(&order);
        let readable =
            vk::MemoryPropertyFlags::HOST_VISIBLE | vk::MemoryPropertyFlags::HOST_COHERENT;
        unsafe {
            target.image = device.create_image(&image, None).unwrap();
            target.buffer = device.create_buffer(&buffer, None).unwrap();
            target.memory = [
                self.allocate(
                    device.get_image_memory_requirements(target.image),
                    Default::default(),
                ),
                self.allocate(device.get_buffer_memory_requirements(target.buffer), readable),
            ];
            device.bind_image_memory(target.image, target.memory[0], 0).unwrap();
            device.bind_buffer_memory(target.buffer, target.memory[1], 0).unwrap();
            let view = vk::ImageViewCreateInfo::default()
                .image(target.image)
                .view_type(vk::ImageViewType::TYPE_2D_ARRAY)
                .format(FORMAT)
                .subresource_range(LAYERS);
            target.view = device.create_image_view(&view, None).unwrap();
            target.render_pass = device.create_render_pass(&render_pass, None).unwrap();
            let framebuffer = vk::FramebufferCreateInfo::default()
                .render_pass(target.render_pass)
                .attachments(std::slice::from_ref(&target.view))
                .width(SIZE)
                .height(SIZE)
                .layers(1);
            target.framebuffer = device.create_framebuffer(&framebuffer, None).unwrap();
            target.layout = device.create_pipeline_layout(&Default::default(), None).unwrap();
        }
        target
    }

    /// A shader module, which the caller destroys.
    pub fn compile(&self, source: &str, version: (u8, u8)) -> vk::ShaderModule {
        let words = spirv(source, version);
        let info = vk::ShaderModuleCreateInfo::default().code(&words);
        unsafe { self.device.create_shader_module(&info, None) }.unwrap()
    }

    fn create_pipeline(&self, kind: Pipeline, target: Target) -> vk::Pipeline {
        use vk::ShaderStageFlags as Stage;
        let shaders = self.compile(include_str!("shaders.wgsl"), (1, 0));
        let meshes =
            (kind == Pipeline::Mesh).then(|| self.compile(include_str!("mesh.wgsl"), (1, 4)));
        let stage = |stage, module, name| {
            vk::PipelineShaderStageCreateInfo::default().stage(stage).module(module).name(name)
        };
        let geometry = meshes.map_or(stage(Stage::VERTEX, shaders, c"vertex"), |m| {
            stage(Stage::MESH_EXT, m, c"mesh")
        });
        let stages = [geometry, stage(Stage::FRAGMENT, shaders, c"fragment")];
        let input = vk::PipelineVertexInputStateCreateInfo::default();
        let assembly = vk::PipelineInputAssemblyStateCreateInfo::default()
            .topology(vk::PrimitiveTopology::TRIANGLE_LIST);
        let viewports =
            [vk::Viewport::default().width(SIZE as f32).height(SIZE as f32).max_depth(1.0)];
        let viewport =
            vk::PipelineViewportStateCreateInfo::default().viewports(&viewports).scissor_count(1);
        let raster = vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0);
        let samples = vk::PipelineMultisampleStateCreateInfo::default()
            .rasterization_samples(vk::SampleCountFlags::TYPE_1);
        let adding = [vk::PipelineColorBlendAttachmentState::default()
            .blend_enable(true)
            .src_color_blend_factor(vk::BlendFactor::ONE)
            .dst_color_blend_factor(vk::BlendFactor::ONE)
            .color_write_mask(vk::ColorComponentFlags::RGBA)];
        let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&adding);
        let dynamic = vk::PipelineDynamicStateCreateInfo::default()
            .dynamic_states(&[vk::DynamicState::SCISSOR]);
        let mut rendering =
            vk::PipelineRenderingCreateInfo::default().color_attachment_formats(&[FORMAT]);
        let info = vk::GraphicsPipelineCreateInfo::default()
            .stages(&stages)
            .vertex_input_state(&input)
            .input_assembly_state(&assembly)
            .viewport_state(&viewport)
            .rasterization_state(&raster)
            .multisample_state(&samples)
            .color_blend_state(&blend)
            .dynamic_state(&dynamic)
            .layout(target.layout);
        if let Pipeline::Dynamic { view_mask } = kind {
            rendering.view_mask = view_mask;
        }
        let (device, cache) = (&self.device, vk::PipelineCache::null());
        unsafe {
            let created = match kind {
                Pipeline::Compute => {
                    let info = vk::ComputePipelineCreateInfo::default().stage(stage(
                        Stage::COMPUTE,
                        shaders,
                        c"compute",
                    ));
                    device.create_compute_pipelines(cache, &[info.layout(target.layout)], None)
                }
                Pipeline::Subpass(subpass) => device.create_graphics_pipelines(
                    cache,
                    &[info.render_pass(target.render_pass).subpass(subpass)],
                    None,
                ),
                _ => {
                    device.create_graphics_pipelines(cache, &[info.push_next(&mut rendering)], None)
                }
            };
            meshes
                .into_iter()
                .chain([shaders])
                .for_each(|module| device.destroy_shader_module(module, None));
            created.unwrap()[0]
        }
    }
}
