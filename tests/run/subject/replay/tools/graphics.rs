//! Graphics pipelines that add to the colour, and count in the stencil where the depth test passes.

use gpa_test_vulkan::spirv;
use gpa_vulkan::ash::{
    Device,
    vk::{self, ImageLayout as Layout, ShaderStageFlags as Stage},
};

use super::{COLOR, DEPTH, FIRST, Image, Objects, SIZE, image_info};

/// Each triangle covers the target; or, `by_draw_index`, 2 columns for the first draw of a command, 4
/// for the second, and so on. A later instance lies nearer.
pub(crate) fn vertex_shader(by_draw_index: bool) -> Vec<u32> {
    let (enable, input, edge) = match by_draw_index {
        true => ("enable draw_index;", "@builtin(draw_index) draw: u32", "f32(draw) / 4 - 0.75"),
        false => ("", "", "1.0"),
    };
    let source = format!(
        "{enable} @vertex fn main(
            @builtin(vertex_index) vertex: u32, @builtin(instance_index) instance: u32, {input}
        ) -> @builtin(position) vec4f {{
            let corner = vec2f(f32(vertex % 3 & 1), f32(vertex % 3 >> 1));
            return vec4f({edge} - corner.x * 4, corner.y * 4 - 1, 0.875 - f32(instance) / 128, 1);
        }}"
    );
    spirv(&source, (1, 3))
}

pub(crate) fn fragment_shader(declarations: &str, statements: &str) -> Vec<u32> {
    let source = format!(
        "{declarations} @fragment fn main() -> @location(0) vec4f {{
            {statements}
            return vec4f(1, 2, 3, 4) / 255;
        }}"
    );
    spirv(&source, (1, 3))
}

#[derive(Clone, Copy)]
pub(crate) struct Graphics<'a> {
    /// The stage before rasterisation, if it is not the plain [`vertex_shader`].
    pub(crate) geometry: Option<(Stage, &'a [u32])>,
    pub(crate) fragment: Option<&'a [u32]>,
    /// Stages besides those two.
    pub(crate) further: &'a [(Stage, &'a [u32])],
    /// State that is dynamic besides the scissor.
    pub(crate) dynamic: &'a [vk::DynamicState],
    pub(crate) layout: Option<vk::PipelineLayout>,
    /// Null for dynamic rendering.
    pub(crate) render_pass: vk::RenderPass,
    pub(crate) subpass: u32,
    pub(crate) samples: vk::SampleCountFlags,
    pub(crate) has_alpha_to_coverage: bool,
    pub(crate) depth: vk::Format,
    pub(crate) view_mask: u32,
    /// The side of its viewport.
    pub(crate) size: u32,
    /// Whether it is linked from two libraries.
    pub(crate) is_linked: bool,
    /// Whether the state for tessellation and depth, and the scissors, cannot be read.
    pub(crate) has_wild_pointers: bool,
}

impl Default for Graphics<'_> {
    fn default() -> Self {
        let (geometry, fragment, layout, render_pass, subpass, depth, view_mask) =
            Default::default();
        let samples = vk::SampleCountFlags::TYPE_1;
        Self {
            geometry,
            fragment,
            further: &[],
            dynamic: &[],
            layout,
            render_pass,
            subpass,
            samples,
            has_alpha_to_coverage: false,
            depth,
            view_mask,
            size: SIZE,
            is_linked: false,
            has_wild_pointers: false,
        }
    }
}

impl Objects<'_> {
    pub(crate) fn graphics_pipeline(&self, graphics: Graphics<'_>) -> vk::Pipeline {
        let mut stages = vec![
            match graphics.geometry {
                Some((stage, code)) => self.stage(stage, code),
                None => self.stage(Stage::VERTEX, &vertex_shader(false)),
            },
            self.stage(Stage::FRAGMENT, graphics.fragment.unwrap_or(&fragment_shader("", ""))),
        ];
        stages.extend(graphics.further.iter().map(|&(stage, code)| self.stage(stage, code)));
        let has_patches = stages.iter().any(|one| one.stage == Stage::TESSELLATION_CONTROL);
        let patches = vk::PipelineTessellationStateCreateInfo::default().patch_control_points(3);
        let input = vk::PipelineVertexInputStateCreateInfo::default();
        let assembly =
            vk::PipelineInputAssemblyStateCreateInfo::default().topology(if has_patches {
                vk::PrimitiveTopology::PATCH_LIST
            } else {
                vk::PrimitiveTopology::TRIANGLE_LIST
            });
        let viewports = [vk::Viewport::default()
            .width(graphics.size as f32)
            .height(graphics.size as f32)
            .max_depth(1.0)];
        let mut viewport =
            vk::PipelineViewportStateCreateInfo::default().viewports(&viewports).scissor_count(1);
        if graphics.has_wild_pointers {
            viewport.p_scissors = std::ptr::dangling();
        }
        let raster = vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0);
        let samples = vk::PipelineMultisampleStateCreateInfo::default()
            .rasterization_samples(graphics.samples)
            .alpha_to_coverage_enable(graphics.has_alpha_to_coverage);
        let counting = vk::StencilOpState::default()
            .compare_op(vk::CompareOp::ALWAYS)
            .pass_op(vk::StencilOp::INCREMENT_AND_WRAP)
            .write_mask(0xff);
        let depth = vk::PipelineDepthStencilStateCreateInfo::default()
            .depth_test_enable(graphics.depth == DEPTH)
            .depth_write_enable(graphics.depth == DEPTH)
            .depth_compare_op(vk::CompareOp::LESS)
            .stencil_test_enable(graphics.depth == DEPTH)
            .front(counting)
            .back(counting);
        let adding = [vk::PipelineColorBlendAttachmentState::default()
            .blend_enable(true)
            .src_color_blend_factor(vk::BlendFactor::ONE)
            .dst_color_blend_factor(vk::BlendFactor::ONE)
            .color_write_mask(vk::ColorComponentFlags::RGBA)];
        let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&adding);
        let dynamic = [graphics.dynamic, &[vk::DynamicState::SCISSOR]].concat();
        let dynamic = vk::PipelineDynamicStateCreateInfo::default().dynamic_states(&dynamic);
        let mut rendering = vk::PipelineRenderingCreateInfo::default()
            .view_mask(graphics.view_mask)
            .color_attachment_formats(&[COLOR])
            .depth_attachment_format(graphics.depth)
            .stencil_attachment_format(graphics.depth);
        let mut info = vk::GraphicsPipelineCreateInfo::default()
            .stages(&stages)
            .vertex_input_state(&input)
            .input_assembly_state(&assembly)
            .tessellation_state(&patches)
            .viewport_state(&viewport)
            .rasterization_state(&raster)
            .multisample_state(&samples)
            .depth_stencil_state(&depth)
            .color_blend_state(&blend)
            .dynamic_state(&dynamic)
            .layout(graphics.layout.unwrap_or_else(|| self.pipeline_layout(&[])))
            .render_pass(graphics.render_pass)
            .subpass(graphics.subpass);
        if graphics.render_pass == vk::RenderPass::null() {
            info = info.push_next(&mut rendering);
        }
        if graphics.has_wild_pointers {
            info.p_tessellation_state = std::ptr::dangling();
            info.p_depth_stencil_state = std::ptr::dangling();
        }
        let create = |info: vk::GraphicsPipelineCreateInfo<'_>| {
            let created =
                unsafe { self.device.create_graphics_pipelines(Default::default(), &[info], None) };
            self.keep(Ok(created.unwrap()[0]), Device::destroy_pipeline)
        };
        if !graphics.is_linked {
            return create(info);
        }
        use vk::GraphicsPipelineLibraryFlagsEXT as Parts;
        let halves = [
            (Parts::VERTEX_INPUT_INTERFACE | Parts::PRE_RASTERIZATION_SHADERS, &stages[..1]),
            (Parts::FRAGMENT_SHADER | Parts::FRAGMENT_OUTPUT_INTERFACE, &stages[1..]),
        ];
        let halves = halves.map(|(parts, stages)| {
            let mut parts = vk::GraphicsPipelineLibraryCreateInfoEXT::default().flags(parts);
            create(
                info.flags(vk::PipelineCreateFlags::LIBRARY_KHR)
                    .stages(stages)
                    .push_next(&mut parts),
            )
        });
        let mut libraries = vk::PipelineLibraryCreateInfoKHR::default().libraries(&halves);
        create(
            vk::GraphicsPipelineCreateInfo::default().layout(info.layout).push_next(&mut libraries),
        )
    }

    /// Binds a pipeline, and limits it to `pixels` of the first row.
    pub(crate) fn bind_graphics(
        &self,
        commands: vk::CommandBuffer,
        pipeline: vk::Pipeline,
        pixels: u32,
    ) {
        unsafe {
            self.device.cmd_bind_pipeline(commands, vk::PipelineBindPoint::GRAPHICS, pipeline);
            self.device.cmd_set_scissor(
                commands,
                0,
                &[vk::Extent2D { width: pixels, height: 1 }.into()],
            );
        }
    }

    pub(crate) fn draw(
        &self,
        commands: vk::CommandBuffer,
        pipeline: vk::Pipeline,
        triangles: u32,
        pixels: u32,
    ) {
        self.bind_graphics(commands, pipeline, pixels);
        unsafe { self.device.cmd_draw(commands, 3 * triangles, 1, 0, 0) };
    }

    pub(crate) fn color_target(&self) -> Image {
        self.image(image_info(COLOR, vk::ImageUsageFlags::COLOR_ATTACHMENT))
    }

    pub(crate) fn depth_target(&self) -> Image {
        self.image(image_info(DEPTH, vk::ImageUsageFlags::DEPTH_STENCIL_ATTACHMENT))
    }

    /// All layers of an image in the general layout, which are loaded and stored.
    pub(crate) fn attachment(&self, image: &Image) -> vk::RenderingAttachmentInfo<'static> {
        let view = self.view(image, FIRST, image.info.array_layers);
        vk::RenderingAttachmentInfo::default().image_view(view).image_layout(Layout::GENERAL)
    }

    /// Records `draws` in dynamic rendering, and then a barrier.
    pub(crate) fn render(
        &self,
        commands: vk::CommandBuffer,
        color: &Image,
        depth: Option<&Image>,
        draws: impl FnOnce(),
    ) {
        self.render_with(Default::default(), commands, color, depth, draws);
    }

    /// The same, with the flags and the chain of `info`.
    pub(crate) fn render_with(
        &self,
        info: vk::RenderingInfo<'_>,
        commands: vk::CommandBuffer,
        color: &Image,
        depth: Option<&Image>,
        draws: impl FnOnce(),
    ) {
        let (vk::Extent3D { width, height, .. }, color) =
            (color.info.extent, [self.attachment(color)]);
        let depth = depth.map(|depth| self.attachment(depth)).unwrap_or_default();
        let info = info
            .render_area(vk::Extent2D { width, height }.into())
            .layer_count(1)
            .color_attachments(&color);
        unsafe {
            self.device.cmd_begin_rendering(
                commands,
                &info.depth_attachment(&depth).stencil_attachment(&depth),
            )
        };
        draws();
        unsafe { self.device.cmd_end_rendering(commands) };
        self.barrier(commands, &[]);
    }
}
