//! Measures the draws of a paint callback, in the render pass that eframe lends it.
//!
//! With a number as its argument, it prints their counts after so many frames, and ends.

use std::sync::{Arc, Mutex};

use eframe::{egui, egui_wgpu};
use gpa_wgpu::{Context, FrameProfiler, ScopeDesc, ScopeList};

const SHADER: &str = "
    @vertex fn vertex(@builtin(vertex_index) v: u32, @builtin(instance_index) i: u32) -> @builtin(position) vec4f {
        return vec4(f32(v + 3 * (i % 10)) / 16 - 0.9, f32(v % 2 + 2 * (i / 10)) / 12 - 0.9, 0, 1);
    }
    @fragment fn fragment() -> @location(0) vec4f { return vec4(0.2, 0.6, 1, 1); }";

#[derive(Clone)]
struct Plot {
    pipeline: wgpu::RenderPipeline,
    profiling: Arc<Mutex<(FrameProfiler, Option<ScopeList>)>>,
}

impl egui_wgpu::CallbackTrait for Plot {
    fn prepare(
        &self,
        _: &wgpu::Device,
        _: &wgpu::Queue,
        _: &egui_wgpu::ScreenDescriptor,
        encoder: &mut wgpu::CommandEncoder,
        _: &mut egui_wgpu::CallbackResources,
    ) -> Vec<wgpu::CommandBuffer> {
        if let Ok((profiler, list)) = self.profiling.lock().as_deref_mut() {
            // eframe lends no encoder after its pass, so this one resolves the previous frame.
            let resolved = list.take().map_or(Ok(()), |previous| previous.resolve(encoder));
            let next = resolved.and_then(|()| ScopeList::new(&profiler.begin_frame(), "plot"));
            *list = next.inspect_err(|error| eprintln!("{error}")).ok();
        }
        Vec::new()
    }

    fn paint(
        &self,
        _: egui::PaintCallbackInfo,
        pass: &mut wgpu::RenderPass<'static>,
        _: &egui_wgpu::CallbackResources,
    ) {
        pass.set_pipeline(&self.pipeline);
        let mut profiling = self.profiling.lock();
        for (label, instances) in [("first row", 0..10), ("other rows", 10..100)] {
            match profiling.as_deref_mut() {
                Ok((_, Some(list))) => {
                    list.scope(pass, ScopeDesc::draw(label)).draw(0..3, instances)
                }
                _ => pass.draw(0..3, instances),
            }
        }
    }
}

impl Plot {
    fn new(state: &egui_wgpu::RenderState) -> Result<Self, gpa_wgpu::Error> {
        let source = wgpu::ShaderSource::Wgsl(SHADER.into());
        let module = &state
            .device
            .create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source });
        let (entry_point, compilation_options) =
            (None, wgpu::PipelineCompilationOptions::default());
        let pipeline = state.device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label: None,
            layout: None,
            vertex: wgpu::VertexState {
                module,
                entry_point,
                compilation_options: compilation_options.clone(),
                buffers: &[],
            },
            fragment: Some(wgpu::FragmentState {
                module,
                entry_point,
                compilation_options,
                targets: &[Some(state.target_format.into())],
            }),
            primitive: Default::default(),
            depth_stencil: None,
            multisample: Default::default(),
            multiview_mask: None,
            cache: None,
        });
        let context = Context::new(&state.device, &state.queue)?;
        let profiler = context.session(["GPUTime", "VSInvocations"]).frame_profiler()?;
        Ok(Self { pipeline, profiling: Arc::new(Mutex::new((profiler, None))) })
    }

    fn lines(&self) -> Vec<String> {
        let Ok(profiling) = self.profiling.lock() else { return Vec::new() };
        let line = |sample: gpa_wgpu::FrameSample<'_>| {
            let (time, vertices) =
                (sample.statistics("GPUTime")?, sample.statistics("VSInvocations")?);
            Some(format!("{}: {} vertices, {} ns", sample.label(), vertices.median, time.median))
        };
        profiling.0.samples().filter_map(line).collect()
    }
}

impl eframe::App for Plot {
    fn ui(&mut self, ui: &mut egui::Ui, _: &mut eframe::Frame) {
        self.lines().into_iter().for_each(|line| _ = ui.label(line));
        let (area, _) = ui.allocate_exact_size(ui.available_size(), egui::Sense::hover());
        ui.painter().add(egui_wgpu::Callback::new_paint_callback(area, self.clone()));
        ui.ctx().request_repaint();
        let last = std::env::args().nth(1).and_then(|frames| frames.parse().ok());
        if last == Some(ui.ctx().cumulative_frame_nr()) {
            println!("{}", self.lines().join("\n"));
            ui.ctx().send_viewport_cmd(egui::ViewportCommand::Close);
        }
    }
}

fn main() -> eframe::Result {
    let mut options = eframe::NativeOptions::default();
    if let egui_wgpu::WgpuSetup::CreateNew(setup) = &mut options.wgpu_options.wgpu_setup {
        let usual = setup.device_descriptor.clone();
        setup.device_descriptor = Arc::new(move |adapter| wgpu::DeviceDescriptor {
            required_features: gpa_wgpu::features(adapter),
            ..usual(adapter)
        });
    }
    eframe::run_native(
        "gpa in eframe",
        options,
        Box::new(|creation| {
            Ok(Box::new(Plot::new(creation.wgpu_render_state.as_ref().ok_or("no wgpu")?)?))
        }),
    )
}
