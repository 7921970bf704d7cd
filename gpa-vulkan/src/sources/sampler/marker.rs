//! The markers around a submission, and the event by which its end is seen.

use std::sync::Arc;

use ash::vk;
use gpa_core::Error;

use super::gaps::GapWriter;
use crate::{
    gpu::{Gpu, failure},
    sources::CommandState,
};

/// A compute shader of one invocation that does nothing.
#[rustfmt::skip]
const EMPTY_SHADER: [u32; 35] = [
    0x0723_0203, 0x0001_0000, 0, 5, 0,
    0x0002_0011, 1,                        // OpCapability Shader
    0x0003_000E, 0, 1,                     // OpMemoryModel Logical GLSL450
    0x0005_000F, 5, 1, 0x6E69_616D, 0,     // OpEntryPoint GLCompute %1 "main"
    0x0006_0010, 1, 17, 1, 1, 1,           // OpExecutionMode %1 LocalSize 1 1 1
    0x0002_0013, 2,                        // %2 = OpTypeVoid
    0x0003_0021, 3, 2,                     // %3 = OpTypeFunction %2
    0x0005_0036, 2, 1, 0, 3,               // %1 = OpFunction %2 None %3
    0x0002_00F8, 4,                        // %4 = OpLabel
    0x0001_00FD,                           // OpReturn
    0x0001_0038,                           // OpFunctionEnd
];

/// The shortest work that a sampler sees.
pub(super) struct BurstPipeline {
    gpu: Arc<Gpu>,
    layout: vk::PipelineLayout,
    handle: vk::Pipeline,
}

impl BurstPipeline {
    pub(super) fn new(gpu: &Arc<Gpu>) -> Result<Self, Error> {
        let (device, failed) = (&gpu.device, |call| move |result| failure(call, result));
        let mut made =
            Self { gpu: gpu.clone(), layout: Default::default(), handle: Default::default() };
        // SAFETY: the device is alive, the code is valid SPIR-V that uses no resource, and after an
        // early return dropping `made` frees what was made.
        unsafe {
            made.layout = device
                .create_pipeline_layout(&Default::default(), None)
                .map_err(failed("vkCreatePipelineLayout"))?;
            let code = vk::ShaderModuleCreateInfo::default().code(&EMPTY_SHADER);
            let module =
                device.create_shader_module(&code, None).map_err(failed("vkCreateShaderModule"))?;
            let stage =
                vk::PipelineShaderStageCreateInfo::default().stage(vk::ShaderStageFlags::COMPUTE);
            let info =
                vk::ComputePipelineCreateInfo::default().stage(stage.module(module).name(c"main"));
            let pipelines = device.create_compute_pipelines(
                Default::default(),
                &[info.layout(made.layout)],
                None,
            );
            device.destroy_shader_module(module, None);
            made.handle =
                pipelines.map_err(|(_, result)| failure("vkCreateComputePipelines", result))?[0];
        }
        Ok(made)
    }

    /// Records a marker whose gaps have these lengths.
    ///
    /// # Safety
    /// `handle` is recording outside a render pass, on a queue that computes, and `self` outlives its run.
    pub(super) unsafe fn record_marker(
        &self,
        handle: vk::CommandBuffer,
        writer: &mut GapWriter,
        lengths: &[u32],
    ) -> Result<(), Error> {
        let (gpu, commands) = (&*self.gpu, CommandState::new(handle));
        // SAFETY: the caller guarantees it.
        unsafe {
            gpu.device.cmd_bind_pipeline(handle, vk::PipelineBindPoint::COMPUTE, self.handle)
        };
        for (position, &length) in lengths.iter().enumerate() {
            if position > 0 {
                // SAFETY: as above, and the pipeline is bound.
                unsafe { gpu.device.cmd_dispatch(handle, 1, 1, 1) };
            }
            writer.write((gpu, &commands), (1, false), length)?;
        }
        Ok(())
    }
}

impl Drop for BurstPipeline {
    fn drop(&mut self) {
        // SAFETY: each submission that uses them keeps them; null handles are allowed.
        unsafe {
            self.gpu.device.destroy_pipeline(self.handle, None);
            self.gpu.device.destroy_pipeline_layout(self.layout, None);
        }
    }
}

/// Unlike the submission's fence, another thread may read it at any time.
pub(super) struct EndEvent {
    gpu: Arc<Gpu>,
    handle: vk::Event,
}

impl EndEvent {
    pub(super) fn new(gpu: &Arc<Gpu>) -> Result<Self, Error> {
        // SAFETY: the device is alive.
        let handle = unsafe { gpu.device.create_event(&Default::default(), None) };
        Ok(Self {
            gpu: gpu.clone(),
            handle: handle.map_err(|result| failure("vkCreateEvent", result))?,
        })
    }

    /// # Safety
    /// `commands` is recording outside a render pass, and `self` outlives its run.
    pub(super) unsafe fn record(&self, commands: vk::CommandBuffer) {
        // SAFETY: the caller guarantees it.
        unsafe {
            self.gpu.device.cmd_set_event(
                commands,
                self.handle,
                vk::PipelineStageFlags::ALL_COMMANDS,
            )
        };
    }

    /// After a failure, such as a lost device, there is nothing to wait for either.
    pub(super) fn has_happened(&self) -> bool {
        // SAFETY: the event is alive.
        unsafe { self.gpu.device.get_event_status(self.handle) != Ok(false) }
    }
}

impl Drop for EndEvent {
    fn drop(&mut self) {
        // SAFETY: its submission keeps it until the GPU is done with it.
        unsafe { self.gpu.device.destroy_event(self.handle, None) };
    }
}
