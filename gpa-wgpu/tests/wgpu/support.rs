//! A device, and work whose counts are known.

use std::{
    sync::{Mutex, Once},
    time::Duration,
};

use crate::api::{Context, ContextOptions, Encoder, Pass, Scope, ScopeDesc};
use gpa_wgpu::{Missing, Results, Row, Value};
use wgpu::Features;

pub(crate) const LIMIT: Duration = Duration::from_secs(60);
pub(crate) const GROUP_SIZE: u64 = 32;

const SHADER: &str = "
    // Instance 0 covers the target; the others lie beside it.
    @vertex fn vertex(@builtin(vertex_index) v: u32, @builtin(instance_index) i: u32)
        -> @builtin(position) vec4f {
        let corner = vec2f(f32(v % 3u == 1u), f32(v % 3u == 2u)) * 4.0 - 1.0;
        return vec4(corner + 10.0 * f32(i), 0.0, 1.0);
    }
    @fragment fn fragment() -> @location(0) vec4f { return vec4(1.0); }
    @compute @workgroup_size(32) fn compute() {}";

/// What wgpu has logged in any test: the layer's messages, and debug groups.
struct Log(Mutex<Vec<String>>);

static LOG: Log = Log(Mutex::new(Vec::new()));

impl log::Log for Log {
    fn enabled(&self, _: &log::Metadata<'_>) -> bool {
        true
    }

    fn log(&self, record: &log::Record<'_>) {
        let line = format!("{}: {}", record.level(), record.args());
        // wgpu marks its shaders as written in WGSL, a name that older layers do not know.
        let about_wgsl = line.contains("source language operand: 10");
        if (record.target().starts_with("wgpu_hal") && !about_wgsl) || line.contains("debug_group")
        {
            self.0.lock().unwrap().push(line);
        }
    }

    fn flush(&self) {}
}

pub(crate) fn logged(text: &str) -> Option<String> {
    LOG.0.lock().unwrap().iter().find(|line| line.contains(text)).cloned()
}

pub(crate) struct Gpu {
    pub(crate) context: Context,
    pub(crate) device: wgpu::Device,
    pub(crate) queue: wgpu::Queue,
    pub(crate) target: wgpu::TextureView,
    pub(crate) render: wgpu::RenderPipeline,
    pub(crate) compute: wgpu::ComputePipeline,
}

impl Gpu {
    pub(crate) fn new() -> Self {
        Self::with(|features| features, ContextOptions::new())
    }

    pub(crate) fn with(choose: fn(Features) -> Features, options: ContextOptions) -> Self {
        static LOGGER: Once = Once::new();
        LOGGER.call_once(|| {
            log::set_logger(&LOG).unwrap();
            log::set_max_level(log::LevelFilter::Trace);
        });
        let mut desc = wgpu::InstanceDescriptor::new_without_display_handle();
        desc.flags = wgpu::InstanceFlags::DEBUG
            | wgpu::InstanceFlags::VALIDATION
            | wgpu::InstanceFlags::VALIDATION_INDIRECT_CALL;
        let instance = wgpu::Instance::new(desc);
        let adapter = instance.request_adapter(&Default::default());
        let adapter = pollster::block_on(adapter).expect("install mesa-vulkan-drivers");
        // wgpu goes on without a layer that it cannot find.
        assert!(logged("Validation Layer Active").is_some(), "install vulkan-validationlayers");
        let required_features = choose(crate::api::features(&adapter));
        let required_limits = adapter.limits();
        let desc =
            wgpu::DeviceDescriptor { required_features, required_limits, ..Default::default() };
        let (device, queue) = pollster::block_on(adapter.request_device(&desc)).unwrap();
        let source = wgpu::ShaderSource::Wgsl(SHADER.into());
        let module =
            &device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source });
        let render = device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label: None,
            layout: None,
            vertex: wgpu::VertexState {
                module,
                entry_point: None,
                compilation_options: Default::default(),
                buffers: &[],
            },
            fragment: Some(wgpu::FragmentState {
                module,
                entry_point: None,
                compilation_options: Default::default(),
                targets: &[Some(wgpu::TextureFormat::Rgba8Unorm.into())],
            }),
            primitive: Default::default(),
            depth_stencil: None,
            multisample: Default::default(),
            multiview_mask: None,
            cache: None,
        });
        let compute = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: None,
            module,
            entry_point: None,
            compilation_options: Default::default(),
            cache: None,
        });
        let context = Context::with_options(&device, &queue, options).unwrap();
        Self { context, target: target(&device, 1), device, queue, render, compute }
    }

    pub(crate) fn encoder(&self, pass: &Pass, name: &str) -> Encoder {
        Encoder::new(pass, self.device.create_command_encoder(&Default::default()), name).unwrap()
    }

    pub(crate) fn submit(&self, pass: &Pass, encoders: impl IntoIterator<Item = Encoder>) {
        let lists = encoders.into_iter().map(|encoder| encoder.finish().unwrap());
        self.queue.submit(pass.submission(lists).unwrap());
    }

    /// Runs a session in which `record` records and submits each pass.
    pub(crate) fn replay(&self, counters: &[&str], record: impl Fn(&Pass)) -> Results {
        let mut session = self.context.session(counters).begin().unwrap();
        session.passes().for_each(|pass| record(&pass));
        session.end().unwrap().wait(LIMIT).unwrap()
    }

    /// Runs a session over one encoder.
    pub(crate) fn measure(&self, counters: &[&str], record: impl Fn(&mut Encoder)) -> Results {
        self.replay(counters, |pass| {
            let mut encoder = self.encoder(pass, "only");
            record(&mut encoder);
            self.submit(pass, [encoder]);
        })
    }

    /// A render pass that is ready to draw.
    pub(crate) fn render_pass<'a>(
        &self,
        encoder: &'a mut Encoder,
        desc: wgpu::RenderPassDescriptor<'_>,
    ) -> Scope<'a, wgpu::RenderPass<'static>> {
        let color_attachments = &attachments(&self.target);
        let desc = wgpu::RenderPassDescriptor { label: Some("render"), color_attachments, ..desc };
        let mut pass = encoder.begin_render_pass(&desc);
        pass.set_pipeline(&self.render);
        pass
    }

    pub(crate) fn bare_encoder(&self) -> wgpu::CommandEncoder {
        self.device.create_command_encoder(&Default::default())
    }

    /// A render pass that gpa does not know of, and that is ready to draw.
    pub(crate) fn bare_pass<'a>(
        &self,
        encoder: &'a mut wgpu::CommandEncoder,
    ) -> wgpu::RenderPass<'a> {
        let color_attachments = &attachments(&self.target);
        let desc = wgpu::RenderPassDescriptor { color_attachments, ..Default::default() };
        let mut pass = encoder.begin_render_pass(&desc);
        pass.set_pipeline(&self.render);
        pass
    }

    /// A compute pass around one dispatch that has the label.
    pub(crate) fn dispatch(&self, encoder: &mut Encoder, label: &str, groups: u32) {
        let desc = wgpu::ComputePassDescriptor { label: Some("compute"), ..Default::default() };
        let mut pass = encoder.begin_compute_pass(&desc);
        pass.set_pipeline(&self.compute);
        pass.scope(ScopeDesc::dispatch(label)).dispatch_workgroups(groups, 1, 1);
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            assert_eq!(logged("ERROR: VALIDATION").or_else(|| logged("WARN: VALIDATION")), None);
        }
    }
}

/// A target of 16 by 16 pixels.
pub(crate) fn target(device: &wgpu::Device, layers: u32) -> wgpu::TextureView {
    let texture = device.create_texture(&texture_descriptor! {
        label: None,
        size: wgpu::Extent3d { width: 16, height: 16, depth_or_array_layers: layers },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format: wgpu::TextureFormat::Rgba8Unorm,
        usage: wgpu::TextureUsages::RENDER_ATTACHMENT,
        view_formats: &[],
    });
    texture.create_view(&Default::default())
}

pub(crate) fn attachments(
    view: &wgpu::TextureView,
) -> [Option<wgpu::RenderPassColorAttachment<'_>>; 1] {
    let ops = Default::default();
    [Some(wgpu::RenderPassColorAttachment { view, depth_slice: None, resolve_target: None, ops })]
}

pub(crate) fn row<'a>(results: &'a Results, label: &str) -> Row<'a> {
    results.rows().find(|row| row.label() == label).unwrap_or_else(|| panic!("no row {label}"))
}

#[track_caller]
pub(crate) fn count(results: &Results, label: &str, counter: &str) -> u64 {
    match row(results, label).value(counter) {
        Some(Value::U64(count)) => count,
        other => panic!("{counter} of {label} is {other:?}"),
    }
}

/// Asserts that the value is missing for a reason that holds `words`.
#[track_caller]
pub(crate) fn missing(results: &Results, label: &str, counter: &str, words: &str) -> Missing {
    match row(results, label).value(counter) {
        Some(Value::Missing(missing)) if missing.reason().contains(words) => missing,
        other => panic!("{counter} of {label} is {other:?}"),
    }
}
