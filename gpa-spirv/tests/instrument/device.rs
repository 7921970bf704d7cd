//! Runs a shader on the test device, with a storage buffer at binding 0 and the counters after it.
// The validation layer checks each call, and any message fails the test.
#![allow(clippy::undocumented_unsafe_blocks)]

use std::slice;

use ash::vk::{self, ShaderStageFlags as Stages};
use gpa_spirv::{Instrumented, Stage};
use gpa_test_vulkan::Rig;

use crate::tools::glsl;

/// The words of the storage buffer, each of which starts as its index.
const WORDS: usize = 1024;
const BYTES: u64 = 4 * WORDS as u64;
/// The pixels of a right triangle whose short sides are 7 pixels and a quarter long. Its long side
/// cuts through quads, so that there are helper invocations.
pub(crate) fn pixels() -> impl Iterator<Item = (u64, u64)> {
    (0..7).flat_map(|y| (0..7 - y).map(move |x| (x, y)))
}
const TRIANGLE: &str = "void main() {
    gl_Position = vec4(vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) * 7.25 / 4 - 1, 0, 1);
}";

/// The rig gives the validated instance. Its own device lacks demotion.
pub(crate) struct Device {
    device: ash::Device,
    buffer: vk::Buffer,
    memory: vk::DeviceMemory,
    mapped: *mut u32,
    address: u64,
    set_layout: vk::DescriptorSetLayout,
    layout: vk::PipelineLayout,
    pool: vk::CommandPool,
    triangle: Vec<u32>,
    pub(crate) subgroup_size: u64,
    rig: Rig,
}

impl Device {
    pub(crate) fn new() -> Self {
        let rig = Rig::default();
        let (instance, gpu) = (&rig.instance.handle, rig.instance.gpu);
        let features = vk::PhysicalDeviceFeatures::default().fragment_stores_and_atomics(true);
        let mut v12 = vk::PhysicalDeviceVulkan12Features::default()
            .buffer_device_address(true)
            .vulkan_memory_model(true)
            .vulkan_memory_model_device_scope(true);
        let mut v13 = vk::PhysicalDeviceVulkan13Features::default()
            .dynamic_rendering(true)
            .maintenance4(true)
            .shader_terminate_invocation(true)
            .shader_demote_to_helper_invocation(true);
        let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
        let extensions = [ash::khr::push_descriptor::NAME.as_ptr()];
        let info = vk::DeviceCreateInfo::default()
            .queue_create_infos(&queues)
            .enabled_extension_names(&extensions)
            .enabled_features(&features)
            .push_next(&mut v12)
            .push_next(&mut v13);
        unsafe {
            let mut subgroups = vk::PhysicalDeviceSubgroupProperties::default();
            let mut properties = vk::PhysicalDeviceProperties2::default().push_next(&mut subgroups);
            instance.get_physical_device_properties2(gpu, &mut properties);
            let device = instance.create_device(gpu, &info, None).unwrap();

            let usage =
                vk::BufferUsageFlags::STORAGE_BUFFER | vk::BufferUsageFlags::SHADER_DEVICE_ADDRESS;
            let info = vk::BufferCreateInfo::default().size(2 * BYTES).usage(usage);
            let buffer = device.create_buffer(&info, None).unwrap();
            let needs = device.get_buffer_memory_requirements(buffer);
            let mut flags = vk::MemoryAllocateFlagsInfo::default()
                .flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
            let info =
                rig.allocation(needs, vk::MemoryPropertyFlags::HOST_COHERENT).push_next(&mut flags);
            let memory = device.allocate_memory(&info, None).unwrap();
            device.bind_buffer_memory(buffer, memory, 0).unwrap();

            let bindings = [vk::DescriptorSetLayoutBinding::default()
                .descriptor_type(vk::DescriptorType::STORAGE_BUFFER)
                .descriptor_count(1)
                .stage_flags(Stages::ALL)];
            let info = vk::DescriptorSetLayoutCreateInfo::default()
                .flags(vk::DescriptorSetLayoutCreateFlags::PUSH_DESCRIPTOR_KHR)
                .bindings(&bindings);
            let set_layout = device.create_descriptor_set_layout(&info, None).unwrap();
            let info =
                vk::PipelineLayoutCreateInfo::default().set_layouts(slice::from_ref(&set_layout));
            Self {
                buffer,
                memory,
                mapped: device.map_memory(memory, 0, 2 * BYTES, Default::default()).unwrap().cast(),
                address: device.get_buffer_device_address(
                    &vk::BufferDeviceAddressInfo::default().buffer(buffer),
                ),
                set_layout,
                layout: device.create_pipeline_layout(&info, None).unwrap(),
                pool: device.create_command_pool(&Default::default(), None).unwrap(),
                triangle: glsl("triangle.vert", TRIANGLE),
                subgroup_size: subgroups.subgroup_size.into(),
                device,
                rig,
            }
        }
    }

    /// Runs the shader with each counter at `start`, and returns what it added to them.
    pub(crate) fn count(&self, shader: &Instrumented, stage: Stage, start: u64) -> Vec<u64> {
        assert!(shader.counters() < WORDS / 2);
        let counters =
            || unsafe { slice::from_raw_parts_mut(self.mapped.add(WORDS).cast(), WORDS / 2) };
        counters().fill(start);
        self.run(&shader.code(self.address + BYTES), stage);
        let mut added: Vec<u64> = counters().iter().map(|end: &u64| end - start).collect();
        assert!(added.split_off(shader.counters()).iter().all(|&beyond| beyond == 0));
        added
    }

    /// What the last run left in the storage buffer.
    pub(crate) fn data(&self) -> Vec<u32> {
        unsafe { slice::from_raw_parts(self.mapped, WORDS) }.to_vec()
    }

    /// Dispatches two workgroups, or draws the triangle.
    pub(crate) fn run(&self, code: &[u32], stage: Stage) {
        let device = &self.device;
        unsafe {
            (0..WORDS).for_each(|at| self.mapped.add(at).write(at as u32));
            let modules = [code, &self.triangle].map(|code| {
                let info = vk::ShaderModuleCreateInfo::default().code(code);
                device.create_shader_module(&info, None).unwrap()
            });
            let (pipeline, point) = self.pipeline(modules, stage);
            let info = vk::CommandBufferAllocateInfo::default()
                .command_pool(self.pool)
                .command_buffer_count(1);
            let commands = device.allocate_command_buffers(&info).unwrap()[0];
            device.begin_command_buffer(commands, &Default::default()).unwrap();
            self.record(commands, pipeline, point);
            device.end_command_buffer(commands).unwrap();
            let submit = vk::SubmitInfo::default().command_buffers(slice::from_ref(&commands));
            device
                .queue_submit(device.get_device_queue(0, 0), &[submit], vk::Fence::null())
                .unwrap();
            device.device_wait_idle().unwrap();
            device.destroy_pipeline(pipeline, None);
            modules.into_iter().for_each(|module| device.destroy_shader_module(module, None));
        }
    }

    fn record(
        &self,
        commands: vk::CommandBuffer,
        pipeline: vk::Pipeline,
        point: vk::PipelineBindPoint,
    ) {
        let device = &self.device;
        let buffers = [vk::DescriptorBufferInfo { buffer: self.buffer, offset: 0, range: BYTES }];
        let write = vk::WriteDescriptorSet::default()
            .descriptor_type(vk::DescriptorType::STORAGE_BUFFER)
            .buffer_info(&buffers);
        let barrier = vk::MemoryBarrier::default()
            .src_access_mask(vk::AccessFlags::MEMORY_WRITE)
            .dst_access_mask(vk::AccessFlags::HOST_READ);
        unsafe {
            device.cmd_bind_pipeline(commands, point, pipeline);
            ash::khr::push_descriptor::Device::new(&self.rig.instance.handle, device)
                .cmd_push_descriptor_set(commands, point, self.layout, 0, &[write]);
            if point == vk::PipelineBindPoint::COMPUTE {
                device.cmd_dispatch(commands, 2, 1, 1);
            } else {
                let info = vk::RenderingInfo::default().render_area(area()).layer_count(1);
                device.cmd_begin_rendering(commands, &info);
                device.cmd_draw(commands, 3, 1, 0, 0);
                device.cmd_end_rendering(commands);
            }
            let (all, host) = (vk::PipelineStageFlags::ALL_COMMANDS, vk::PipelineStageFlags::HOST);
            device.cmd_pipeline_barrier(
                commands,
                all,
                host,
                Default::default(),
                &[barrier],
                &[],
                &[],
            );
        }
    }

    fn pipeline(
        &self,
        [shader, triangle]: [vk::ShaderModule; 2],
        stage: Stage,
    ) -> (vk::Pipeline, vk::PipelineBindPoint) {
        let cache = vk::PipelineCache::null();
        let staged = |module, stage| {
            vk::PipelineShaderStageCreateInfo::default().module(module).stage(stage).name(c"main")
        };
        if stage == Stage::Compute {
            let info = vk::ComputePipelineCreateInfo::default()
                .stage(staged(shader, Stages::COMPUTE))
                .layout(self.layout);
            let pipelines = unsafe { self.device.create_compute_pipelines(cache, &[info], None) };
            return (pipelines.unwrap()[0], vk::PipelineBindPoint::COMPUTE);
        }
        let stages = [staged(triangle, Stages::VERTEX), staged(shader, Stages::FRAGMENT)];
        let (viewports, scissors) = ([vk::Viewport::default().width(8.0).height(8.0)], [area()]);
        let viewport = vk::PipelineViewportStateCreateInfo::default()
            .viewports(&viewports)
            .scissors(&scissors);
        let assembly = vk::PipelineInputAssemblyStateCreateInfo::default()
            .topology(vk::PrimitiveTopology::TRIANGLE_LIST);
        let raster = vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0);
        let samples = vk::PipelineMultisampleStateCreateInfo::default()
            .rasterization_samples(vk::SampleCountFlags::TYPE_1);
        let (input, mut rendering) =
            (Default::default(), vk::PipelineRenderingCreateInfo::default());
        let info = vk::GraphicsPipelineCreateInfo::default()
            .stages(&stages)
            .vertex_input_state(&input)
            .input_assembly_state(&assembly)
            .viewport_state(&viewport)
            .rasterization_state(&raster)
            .multisample_state(&samples)
            .layout(self.layout)
            .push_next(&mut rendering);
        let pipelines = unsafe { self.device.create_graphics_pipelines(cache, &[info], None) };
        (pipelines.unwrap()[0], vk::PipelineBindPoint::GRAPHICS)
    }
}

fn area() -> vk::Rect2D {
    vk::Extent2D { width: 8, height: 8 }.into()
}

impl Drop for Device {
    fn drop(&mut self) {
        unsafe {
            self.device.destroy_command_pool(self.pool, None);
            self.device.destroy_pipeline_layout(self.layout, None);
            self.device.destroy_descriptor_set_layout(self.set_layout, None);
            self.device.destroy_buffer(self.buffer, None);
            self.device.free_memory(self.memory, None);
            self.device.destroy_device(None);
        }
    }
}
