//! The same frame with no profiling in it, but with labels, as an engine would draw it for `gpa run`.

use std::ffi::CString;

use anyhow::Result;
use gpa_vulkan::ash::vk;

use crate::renderer::{Draw, Renderer, Stage};

/// Each frame is one submission.
pub(crate) fn render(renderer: &Renderer<'_>, frames: u32) -> Result<()> {
    let gpu = renderer.gpu;
    // SAFETY: the buffers record until they are ended here, and each submission finishes before the next.
    unsafe {
        let commands = [gpu.begin_commands()?];
        for stage in &renderer.stages {
            let (buffers, _) = stage.on_threads(|draws| Ok((record(stage, draws)?, ())))?;
            let name = CString::new(stage.name)?;
            let named =
                vk::DebugUtilsObjectNameInfoEXT::default().object_handle(stage.target.render_pass);
            gpu.labels.set_debug_utils_object_name(&named.object_name(&name))?;
            stage.begin(commands[0]);
            gpu.device.cmd_execute_commands(commands[0], &buffers);
            gpu.device.cmd_end_render_pass(commands[0]);
        }
        gpu.device.end_command_buffer(commands[0])?;
        for _ in 0..frames {
            let batch = vk::SubmitInfo::default().command_buffers(&commands);
            gpu.device.queue_submit(gpu.queue, &[batch], vk::Fence::null())?;
            gpu.device.queue_wait_idle(gpu.queue)?;
        }
    }
    Ok(())
}

fn record(stage: &Stage<'_>, draws: &[Draw]) -> Result<vk::CommandBuffer> {
    let (commands, gpu) = (stage.begin_secondary()?, stage.gpu);
    // SAFETY: only this thread records the buffer.
    unsafe {
        for draw in draws {
            let label = CString::new(draw.label.replace('\0', ""))?;
            gpu.labels.cmd_begin_debug_utils_label(
                commands,
                &vk::DebugUtilsLabelEXT::default().label_name(&label),
            );
            stage.draw(commands, draw);
            gpu.labels.cmd_end_debug_utils_label(commands);
        }
        gpu.device.end_command_buffer(commands)?;
    }
    Ok(commands)
}
