//! A graphics pipeline for each way of drawing.

use std::ffi::CStr;

use anyhow::Result;
use gpa_vulkan::ash::{Device, vk};

use crate::{
    model::Object,
    support::Gpu,
    targets::{Layer, Target},
};

const SHADERS: &str = include_str!("scene.wgsl");

/// What sets one pipeline apart from another.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Style {
    layer: Layer,
    topology: vk::PrimitiveTopology,
    cull: vk::CullModeFlags,
    fragment_shader: Option<&'static CStr>,
}

impl Style {
    pub(crate) fn of(object: &Object, layer: Layer, shadows: bool) -> Self {
        let cull = match object.material.double_sided {
            true => vk::CullModeFlags::NONE,
            // Mirroring turns the triangles round.
            false if object.transforms[0].determinant() < 0.0 => vk::CullModeFlags::FRONT,
            false => vk::CullModeFlags::BACK,
        };
        let fragment_shader = match layer {
            Layer::Shadow => None,
            Layer::Opaque if shadows && object.material.marble => Some(c"marble"),
            Layer::Opaque if shadows => Some(c"shadowed"),
            Layer::Opaque | Layer::Transparent => Some(c"plain"),
        };
        Self { layer, topology: object.mesh.topology, cull, fragment_shader }
    }

    pub(crate) fn build(
        self,
        gpu: &Gpu,
        layout: vk::PipelineLayout,
        target: Target,
    ) -> Result<vk::Pipeline> {
        let stage = |stage, name: &'static CStr| -> Result<_> {
            let module = gpu.shader(SHADERS, name.to_str()?)?;
            Ok(vk::PipelineShaderStageCreateInfo::default().stage(stage).module(module).name(name))
        };
        let stages = match self.fragment_shader {
            None => vec![stage(vk::ShaderStageFlags::VERTEX, c"from_light")?],
            Some(name) => vec![
                stage(vk::ShaderStageFlags::VERTEX, c"from_camera")?,
                stage(vk::ShaderStageFlags::FRAGMENT, name)?,
            ],
        };
        let binding = [vk::VertexInputBindingDescription::default().stride(12)];
        let position =
            [vk::VertexInputAttributeDescription::default().format(vk::Format::R32G32B32_SFLOAT)];
        let input = vk::PipelineVertexInputStateCreateInfo::default()
            .vertex_binding_descriptions(&binding)
            .vertex_attribute_descriptions(&position);
        let assembly = vk::PipelineInputAssemblyStateCreateInfo::default().topology(self.topology);
        let (width, height) = (target.extent.width as f32, target.extent.height as f32);
        let viewports = [vk::Viewport::default().width(width).height(height).max_depth(1.0)];
        let scissors = [target.extent.into()];
        let viewport = vk::PipelineViewportStateCreateInfo::default()
            .viewports(&viewports)
            .scissors(&scissors);
        let raster = vk::PipelineRasterizationStateCreateInfo::default()
            .cull_mode(self.cull)
            .line_width(1.0);
        let samples = vk::PipelineMultisampleStateCreateInfo::default()
            .rasterization_samples(vk::SampleCountFlags::TYPE_1);
        let blended = self.layer == Layer::Transparent;
        let depth = vk::PipelineDepthStencilStateCreateInfo::default()
            .depth_test_enable(true)
            .depth_write_enable(!blended)
            .depth_compare_op(vk::CompareOp::LESS);
        let color = [vk::PipelineColorBlendAttachmentState::default()
            .blend_enable(blended)
            .src_color_blend_factor(vk::BlendFactor::SRC_ALPHA)
            .dst_color_blend_factor(vk::BlendFactor::ONE_MINUS_SRC_ALPHA)
            .dst_alpha_blend_factor(vk::BlendFactor::ONE)
            .color_write_mask(vk::ColorComponentFlags::RGBA)];
        let blend = vk::PipelineColorBlendStateCreateInfo::default()
            .attachments(&color[..stages.len() - 1]);
        let info = [vk::GraphicsPipelineCreateInfo::default()
            .stages(&stages)
            .vertex_input_state(&input)
            .input_assembly_state(&assembly)
            .viewport_state(&viewport)
            .rasterization_state(&raster)
            .multisample_state(&samples)
            .depth_stencil_state(&depth)
            .color_blend_state(&blend)
            .layout(layout)
            .render_pass(target.render_pass)];
        // SAFETY: the layout has the shaders' bindings, and the render pass their outputs.
        let made = unsafe { gpu.device.create_graphics_pipelines(Default::default(), &info, None) };
        Ok(gpu.own(made.map_err(|(_, error)| error)?[0], Device::destroy_pipeline))
    }
}
