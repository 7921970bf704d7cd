//! Draws and dispatches whose hardware counts are known.

use gpa_test_vulkan::{Options, Rig, spirv};
use gpa_vulkan::ash::{
    Device,
    vk::{self, PipelineBindPoint as BindPoint, ShaderStageFlags as Stage},
};

pub(crate) const SIZE: u32 = 512;
const FORMAT: vk::Format = vk::Format::R8G8B8A8_UNORM;
const ALL: vk::ImageSubresourceRange = vk::ImageSubresourceRange {
    aspect_mask: vk::ImageAspectFlags::COLOR,
    base_mip_level: 0,
    level_count: 1,
    base_array_layer: 0,
    layer_count: 1,
};
const BUFFER_BYTES: u64 = 256 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Work {
    /// One triangle over the whole target, with 64 sines a pixel.
    HeavyPixels,
    /// 300,000 vertices of 256 sines each, which cover no pixel.
    HeavyVertices,
    /// So many vertices, of triangles that cover a pixel or two.
    Tiny(u32),
    /// So many workgroups of 64 invocations, each of which adds to a word of its own.
    Dispatch(u32),
}

impl Work {
    pub(crate) fn is_draw(self) -> bool {
        !matches!(self, Self::Dispatch(_))
    }
}

fn sines(count: u32, size: f32) -> String {
    format!(
        "@vertex fn main(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {{
            var x = f32(index);
            for (var i = 0; i < {count}; i++) {{ x = sin(x); }}
            let corner = vec2f(vec2(index % 3 == 1, index % 3 == 2));
            return vec4f(corner * {size:?} - 1, select(0.0, 0.5, x > 1e9), 1);
        }}"
    )
}

fn pixels(count: u32) -> String {
    format!(
        "@fragment fn main(@builtin(position) at: vec4f) -> @location(0) vec4f {{
            var x = at.x;
            for (var i = 0; i < {count}; i++) {{ x = sin(x); }}
            return vec4f(x);
        }}"
    )
}

const COMPUTE: &str = "@group(0) @binding(0) var<storage, read_write> words: array<u32>;
    @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) { words[id.x] += 1; }";

/// Its objects last until the process ends, so it has no validation layer.
pub(crate) struct Scene {
    pub(crate) rig: Rig,
    image: vk::Image,
    view: vk::ImageView,
    layout: vk::PipelineLayout,
    set: vk::DescriptorSet,
    /// In the order of [`Work`].
    pipelines: [vk::Pipeline; 4],
}

unsafe fn stage<'a>(
    device: &Device,
    stage: Stage,
    source: &str,
) -> vk::PipelineShaderStageCreateInfo<'a> {
    let code = spirv(source, (1, 3));
    let module = unsafe {
        device.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(&code), None)
    };
    vk::PipelineShaderStageCreateInfo::default().stage(stage).module(module.unwrap()).name(c"main")
}

unsafe fn graphics(
    device: &Device,
    layout: vk::PipelineLayout,
    vertex: &str,
    fragment: &str,
) -> vk::Pipeline {
    let stages =
        unsafe { [stage(device, Stage::VERTEX, vertex), stage(device, Stage::FRAGMENT, fragment)] };
    let input = vk::PipelineVertexInputStateCreateInfo::default();
    let assembly = vk::PipelineInputAssemblyStateCreateInfo::default()
        .topology(vk::PrimitiveTopology::TRIANGLE_LIST);
    let viewports = [vk::Viewport::default().width(SIZE as f32).height(SIZE as f32).max_depth(1.0)];
    let scissors = [vk::Extent2D { width: SIZE, height: SIZE }.into()];
    let viewport =
        vk::PipelineViewportStateCreateInfo::default().viewports(&viewports).scissors(&scissors);
    let raster = vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0);
    let samples = vk::PipelineMultisampleStateCreateInfo::default()
        .rasterization_samples(vk::SampleCountFlags::TYPE_1);
    let writing = [vk::PipelineColorBlendAttachmentState::default()
        .color_write_mask(vk::ColorComponentFlags::RGBA)];
    let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&writing);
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
        .layout(layout)
        .push_next(&mut rendering);
    unsafe { device.create_graphics_pipelines(Default::default(), &[info], None) }.unwrap()[0]
}

unsafe fn target(rig: &Rig) -> (vk::Image, vk::ImageView) {
    let info = vk::ImageCreateInfo::default()
        .image_type(vk::ImageType::TYPE_2D)
        .format(FORMAT)
        .extent(vk::Extent2D { width: SIZE, height: SIZE }.into())
        .mip_levels(1)
        .array_layers(1)
        .samples(vk::SampleCountFlags::TYPE_1)
        .usage(vk::ImageUsageFlags::COLOR_ATTACHMENT);
    let view =
        vk::ImageViewCreateInfo::default().view_type(vk::ImageViewType::TYPE_2D).format(FORMAT);
    unsafe {
        let image = rig.device.create_image(&info, None).unwrap();
        let memory = rig.allocate(
            rig.device.get_image_memory_requirements(image),
            vk::MemoryPropertyFlags::DEVICE_LOCAL,
        );
        rig.device.bind_image_memory(image, memory, 0).unwrap();
        (
            image,
            rig.device.create_image_view(&view.image(image).subresource_range(ALL), None).unwrap(),
        )
    }
}

unsafe fn storage(rig: &Rig) -> (vk::PipelineLayout, vk::DescriptorSet) {
    let (device, kind) = (&rig.device, vk::DescriptorType::STORAGE_BUFFER);
    let info = vk::BufferCreateInfo::default()
        .size(BUFFER_BYTES)
        .usage(vk::BufferUsageFlags::STORAGE_BUFFER);
    let binding = [vk::DescriptorSetLayoutBinding::default()
        .descriptor_type(kind)
        .descriptor_count(1)
        .stage_flags(Stage::COMPUTE)];
    let sizes = [vk::DescriptorPoolSize { ty: kind, descriptor_count: 1 }];
    unsafe {
        let buffer = device.create_buffer(&info, None).unwrap();
        let memory = rig.allocate(
            device.get_buffer_memory_requirements(buffer),
            vk::MemoryPropertyFlags::DEVICE_LOCAL,
        );
        device.bind_buffer_memory(buffer, memory, 0).unwrap();
        let layouts = [device
            .create_descriptor_set_layout(
                &vk::DescriptorSetLayoutCreateInfo::default().bindings(&binding),
                None,
            )
            .unwrap()];
        let pool = device
            .create_descriptor_pool(
                &vk::DescriptorPoolCreateInfo::default().max_sets(1).pool_sizes(&sizes),
                None,
            )
            .unwrap();
        let set = device
            .allocate_descriptor_sets(
                &vk::DescriptorSetAllocateInfo::default()
                    .descriptor_pool(pool)
                    .set_layouts(&layouts),
            )
            .unwrap()[0];
        let whole = [vk::DescriptorBufferInfo::default().buffer(buffer).range(vk::WHOLE_SIZE)];
        device.update_descriptor_sets(
            &[vk::WriteDescriptorSet::default()
                .dst_set(set)
                .descriptor_type(kind)
                .buffer_info(&whole)],
            &[],
        );
        (
            device
                .create_pipeline_layout(
                    &vk::PipelineLayoutCreateInfo::default().set_layouts(&layouts),
                    None,
                )
                .unwrap(),
            set,
        )
    }
}

impl Scene {
    pub(crate) fn new() -> Self {
        let rig = Rig::new(Options { validation: false, ..Options::default() });
        unsafe {
            let (device, (image, view), (layout, set)) = (&rig.device, target(&rig), storage(&rig));
            let compute = vk::ComputePipelineCreateInfo::default()
                .stage(stage(device, Stage::COMPUTE, COMPUTE))
                .layout(layout);
            let pipelines = [
                graphics(device, layout, &sines(0, 4.0), &pixels(64)),
                graphics(device, layout, &sines(256, 0.0), &pixels(0)),
                graphics(device, layout, &sines(0, 0.01), &pixels(0)),
                device.create_compute_pipelines(Default::default(), &[compute], None).unwrap()[0],
            ];
            Self { rig, image, view, layout, set, pipelines }
        }
    }

    pub(crate) fn begin_rendering(&self, commands: vk::CommandBuffer) {
        let (device, general, stages) =
            (&self.rig.device, vk::ImageLayout::GENERAL, vk::PipelineStageFlags::ALL_COMMANDS);
        let barrier = vk::ImageMemoryBarrier::default()
            .image(self.image)
            .subresource_range(ALL)
            .new_layout(general);
        let colour =
            vk::RenderingAttachmentInfo::default().image_view(self.view).image_layout(general);
        let colour = [colour.load_op(vk::AttachmentLoadOp::DONT_CARE)];
        let info = vk::RenderingInfo::default()
            .render_area(vk::Extent2D { width: SIZE, height: SIZE }.into());
        unsafe {
            device.cmd_pipeline_barrier(
                commands,
                stages,
                stages,
                Default::default(),
                &[],
                &[],
                &[barrier],
            );
            device.cmd_begin_rendering(commands, &info.layer_count(1).color_attachments(&colour));
        }
    }

    pub(crate) fn end_rendering(&self, commands: vk::CommandBuffer) {
        unsafe { self.rig.device.cmd_end_rendering(commands) };
    }

    pub(crate) fn record(&self, commands: vk::CommandBuffer, work: Work) {
        let device = &self.rig.device;
        let (pipeline, vertices) = match work {
            Work::HeavyPixels => (0, 3),
            Work::HeavyVertices => (1, 300_000),
            Work::Tiny(vertices) => (2, vertices),
            Work::Dispatch(groups) => unsafe {
                device.cmd_bind_pipeline(commands, BindPoint::COMPUTE, self.pipelines[3]);
                device.cmd_bind_descriptor_sets(
                    commands,
                    BindPoint::COMPUTE,
                    self.layout,
                    0,
                    &[self.set],
                    &[],
                );
                return device.cmd_dispatch(commands, groups, 1, 1);
            },
        };
        unsafe {
            device.cmd_bind_pipeline(commands, BindPoint::GRAPHICS, self.pipelines[pipeline]);
            device.cmd_draw(commands, vertices, 1, 0, 0);
        }
    }
}
