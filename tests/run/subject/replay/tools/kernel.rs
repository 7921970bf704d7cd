//! Compute pipelines that read binding 0 and accumulate into binding 1.

use gpa_test_vulkan::spirv;
use gpa_vulkan::ash::{
    Device,
    vk::{self, DescriptorType as Type},
};

use super::{Descriptor, Objects, SetLayout, Update, assembled};

pub(crate) const WORKGROUP: u32 = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Shader {
    /// From a buffer to a buffer.
    Buffer,
    /// From a buffer to an array of two, all with dynamic offsets.
    Dynamic,
    /// From a buffer to an array of two.
    Array,
    /// From a buffer to a texel buffer.
    Texels,
    /// From a sampled image to a buffer.
    Sample,
    /// From a sampled image to a storage image.
    Image,
    /// From a buffer to the arguments of a dispatch, a count, and three draws.
    Arguments,
}

/// The `statements` run for each invocation `i`.
pub(crate) fn compute_shader(declarations: &str, statements: &str) -> Vec<u32> {
    let source = format!(
        "enable wgpu_binding_array;
        struct Block {{ words: array<u32, 64> }}
        {declarations}
        @compute @workgroup_size({WORKGROUP}) fn main(@builtin(global_invocation_id) id: vec3u) {{
            let i = id.x;
            {statements}
        }}"
    );
    spirv(&source, (1, 3))
}

impl Shader {
    pub(crate) fn bindings(self) -> [(Type, u32); 2] {
        let (buffer, sampled) = ((Type::STORAGE_BUFFER, 1), (Type::SAMPLED_IMAGE, 1));
        match self {
            Self::Buffer | Self::Arguments => [buffer; 2],
            Self::Dynamic => [1, 2].map(|count| (Type::STORAGE_BUFFER_DYNAMIC, count)),
            Self::Array => [buffer, (Type::STORAGE_BUFFER, 2)],
            Self::Texels => [buffer, (Type::STORAGE_TEXEL_BUFFER, 1)],
            Self::Sample => [sampled, buffer],
            Self::Image => [sampled, (Type::STORAGE_IMAGE, 1)],
        }
    }

    pub(crate) fn code(self) -> Vec<u32> {
        let (source, read) = match self {
            Self::Sample | Self::Image => (
                "var source: texture_2d<f32>",
                "pack4x8unorm(textureLoad(source, vec2u(i, i / 16) % textureDimensions(source), 0))",
            ),
            _ => ("var<storage> source: array<u32>", "source[i % arrayLength(&source)]"),
        };
        let words = "var<storage, read_write> sum: array<u32>";
        let (sum, write) = match self {
            Self::Buffer | Self::Sample => {
                (words, "if i < arrayLength(&sum) { sum[i] = sum[i] * 3 + value + 1; }")
            }
            Self::Dynamic | Self::Array => (
                "var<storage, read_write> sum: binding_array<Block, 2>",
                "if i < 64 { sum[0].words[i] += value + 1; sum[1].words[i] -= value + 2; }",
            ),
            Self::Texels => (
                "var sum: texture_storage_1d<r32uint, read_write>",
                "if i < 64 { textureStore(sum, i, textureLoad(sum, i) * 3 + value + 1); }",
            ),
            Self::Image => (
                "var sum: texture_storage_2d<rgba8unorm, read_write>",
                "let at = vec2u(i % 16, i / 16);
                if all(at < textureDimensions(sum)) {
                    let mixed = pack4x8unorm(textureLoad(sum, at)) * 3 + value + 1;
                    textureStore(sum, at, unpack4x8unorm(mixed & 0x7f7f7f7f));
                }",
            ),
            Self::Arguments => (
                words,
                "if i == 0 || i == 3 { sum[i] = (sum[i] + value % 2) % 3 + 1; }
                else if i < 16 && i % 4 == 0 { sum[i] = 3 * ((sum[i] / 3 + value % 2) % 3 + 1); }
                else if i < 16 && i % 4 == 3 { sum[i] = (sum[i] + 1 + value % 8) % 64; }",
            ),
        };
        let declarations = format!("@group(0) @binding(0) {source}; @group(0) @binding(1) {sum};");
        let mut code = compute_shader(&declarations, &format!("let value = {read}; {write}"));
        if self == Self::Texels {
            assembled::turn_images_into_texel_buffers(&mut code);
        }
        code
    }
}

#[derive(Clone)]
pub(crate) struct Kernel {
    pub(crate) pipeline: vk::Pipeline,
    pub(crate) layout: vk::PipelineLayout,
    pub(crate) set_layout: SetLayout,
}

impl Objects<'_> {
    pub(crate) fn stage(
        &self,
        stage: vk::ShaderStageFlags,
        code: &[u32],
    ) -> vk::PipelineShaderStageCreateInfo<'static> {
        let info = vk::ShaderModuleCreateInfo::default().code(code);
        let module = self.keep(
            unsafe { self.device.create_shader_module(&info, None) },
            Device::destroy_shader_module,
        );
        vk::PipelineShaderStageCreateInfo::default().stage(stage).module(module).name(c"main")
    }

    pub(crate) fn compute_pipeline(
        &self,
        code: &[u32],
        layout: vk::PipelineLayout,
        flags: vk::PipelineCreateFlags,
    ) -> vk::Pipeline {
        // The module goes at once, as in most programs.
        let temporary = Objects::new(self.rig, Default::default());
        let stage = temporary.stage(vk::ShaderStageFlags::COMPUTE, code);
        let info =
            vk::ComputePipelineCreateInfo::default().stage(stage).layout(layout).flags(flags);
        let created =
            unsafe { self.device.create_compute_pipelines(Default::default(), &[info], None) };
        self.keep(Ok(created.unwrap()[0]), Device::destroy_pipeline)
    }

    pub(crate) fn kernel(&self, shader: Shader) -> Kernel {
        self.kernel_of(
            &shader.code(),
            self.set_layout(vk::ShaderStageFlags::COMPUTE, &shader.bindings(), Default::default()),
        )
    }

    pub(crate) fn kernel_of(&self, code: &[u32], set_layout: SetLayout) -> Kernel {
        let layout = self.pipeline_layout(&[&set_layout]);
        Kernel {
            pipeline: self.compute_pipeline(code, layout, Default::default()),
            layout,
            set_layout,
        }
    }

    pub(crate) fn bind(
        &self,
        commands: vk::CommandBuffer,
        kernel: &Kernel,
        set: vk::DescriptorSet,
        offsets: &[u32],
    ) {
        let point = vk::PipelineBindPoint::COMPUTE;
        unsafe {
            self.device.cmd_bind_pipeline(commands, point, kernel.pipeline);
            self.device.cmd_bind_descriptor_sets(
                commands,
                point,
                kernel.layout,
                0,
                &[set],
                offsets,
            );
        }
    }

    /// Dispatches what is bound, and adds a barrier.
    pub(crate) fn dispatch(&self, commands: vk::CommandBuffer, workgroups: u32) {
        unsafe { self.device.cmd_dispatch(commands, workgroups, 1, 1) };
        self.barrier(commands, &[]);
    }

    pub(crate) fn compute(
        &self,
        commands: vk::CommandBuffer,
        kernel: &Kernel,
        descriptors: &[Descriptor],
        workgroups: u32,
    ) {
        self.bind(commands, kernel, self.set(&kernel.set_layout, descriptors, Update::Writes), &[]);
        self.dispatch(commands, workgroups);
    }
}
