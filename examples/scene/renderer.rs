//! A forward renderer: shadows, then opaque objects, then transparent ones from back to front.

use std::{
    collections::{HashMap, hash_map::Entry},
    ops::Range,
    panic, thread,
};

use anyhow::Result;
use glam::{Mat4, Vec3, vec3};
use gpa_vulkan::ash::vk;

use crate::{
    model::{Mesh, Model, Object},
    pipeline::Style,
    support::Gpu,
    targets::{Images, Layer, SCREEN, Target},
};

const THREADS: usize = 4;
const TOWARDS_CAMERA: Vec3 = vec3(0.4, 0.45, 1.0);
const TOWARDS_LIGHT: Vec3 = vec3(-0.4, 0.8, 0.4);

pub(crate) struct Renderer<'a> {
    pub(crate) gpu: &'a Gpu,
    pub(crate) stages: Vec<Stage<'a>>,
}

/// One render pass of the frame.
pub(crate) struct Stage<'a> {
    pub(crate) gpu: &'a Gpu,
    /// No two stages or draws have the same.
    pub(crate) id: u32,
    pub(crate) name: &'static str,
    pub(crate) width: u32,
    pub(crate) height: u32,
    draws: Vec<Draw>,
    pub(crate) target: Target,
    inputs: Inputs,
}

pub(crate) struct Draw {
    pub(crate) id: u32,
    pub(crate) label: String,
    pipeline: vk::Pipeline,
    mesh: Mesh,
    instances: Range<u32>,
}

/// What every draw reads.
#[derive(Clone, Copy)]
struct Inputs {
    positions: vk::Buffer,
    indices: vk::Buffer,
    layout: vk::PipelineLayout,
    set: vk::DescriptorSet,
}

/// As in `scene.wgsl`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Instance {
    to_world: Mat4,
    to_camera: Mat4,
    to_light: Mat4,
    color: [f32; 4],
}

impl<'a> Renderer<'a> {
    pub(crate) fn new(gpu: &'a Gpu, model: &Model) -> Result<Self> {
        let images = Images::new(gpu)?;
        let inputs = Inputs::new(gpu, model, &images)?;
        let (mut stages, mut pipelines) = (Vec::new(), HashMap::new());
        let (mut next_id, mut screen_drawn) = (0, false);
        for (layer, name) in [
            (Layer::Shadow, "shadow map"),
            (Layer::Opaque, "opaque"),
            (Layer::Transparent, "transparent"),
        ] {
            let objects = objects_in(model, layer);
            if objects.is_empty() {
                continue;
            }
            let target = images.target(gpu, layer, !screen_drawn)?;
            screen_drawn = layer != Layer::Shadow;
            let mut draws = Vec::new();
            for (id, (instances, object)) in (next_id + 1..).zip(objects) {
                let style = Style::of(object, layer, model.shadows);
                let pipeline = match pipelines.entry(style) {
                    Entry::Occupied(known) => *known.get(),
                    Entry::Vacant(new) => *new.insert(style.build(gpu, inputs.layout, target)?),
                };
                let (label, mesh) = (object.label.clone(), object.mesh.clone());
                draws.push(Draw { id, label, pipeline, mesh, instances });
            }
            let (id, vk::Extent2D { width, height }) = (next_id, target.extent);
            next_id += 1 + draws.len() as u32;
            stages.push(Stage { gpu, id, name, width, height, draws, target, inputs });
        }
        Ok(Self { gpu, stages })
    }
}

/// The objects of a layer in the order of drawing, each with its instances among the model's.
fn objects_in(model: &Model, layer: Layer) -> Vec<(Range<u32>, &Object)> {
    let belongs = |object: &Object| match layer {
        Layer::Shadow => model.shadows && !object.material.blended,
        Layer::Opaque => !object.material.blended,
        Layer::Transparent => object.material.blended,
    };
    let instances = model.objects.iter().scan(0..0, |range, object| {
        *range = range.end..range.end + object.transforms.len() as u32;
        Some(range.clone())
    });
    let mut objects: Vec<_> = instances.zip(&model.objects).filter(|(_, o)| belongs(o)).collect();
    if layer == Layer::Transparent {
        let nearness = |object: &Object| object.centre().dot(TOWARDS_CAMERA);
        objects.sort_by(|(_, a), (_, b)| nearness(a).total_cmp(&nearness(b)));
    }
    objects
}

impl Inputs {
    fn new(gpu: &Gpu, model: &Model, images: &Images) -> Result<Self> {
        let aspect = SCREEN.width as f32 / SCREEN.height as f32;
        let [camera, light] = model.cameras([(TOWARDS_CAMERA, aspect), (TOWARDS_LIGHT, 1.0)]);
        let instances = model.objects.iter().flat_map(|object| {
            object.transforms.iter().map(|&to_world| Instance {
                to_world,
                to_camera: camera * to_world,
                to_light: light * to_world,
                color: object.material.color,
            })
        });
        let instances: Vec<_> = instances.collect();
        let instances = gpu.buffer(vk::BufferUsageFlags::STORAGE_BUFFER, &instances)?;
        let (layout, set) = gpu.bindings(instances, model.shadows.then_some(images.shadow_map))?;
        Ok(Self {
            positions: gpu.buffer(vk::BufferUsageFlags::VERTEX_BUFFER, &model.positions)?,
            indices: gpu.buffer(vk::BufferUsageFlags::INDEX_BUFFER, &model.indices)?,
            layout,
            set,
        })
    }
}

impl Stage<'_> {
    /// Shares the draws out among threads, and returns what each made, in the order of drawing.
    pub(crate) fn on_threads<T: Send>(
        &self,
        record: impl Fn(&[Draw]) -> Result<(vk::CommandBuffer, T)> + Sync,
    ) -> Result<(Vec<vk::CommandBuffer>, Vec<T>)> {
        thread::scope(|scope| {
            let shares = self.draws.chunks(self.draws.len().div_ceil(THREADS));
            let threads: Vec<_> = shares.map(|draws| scope.spawn(|| record(draws))).collect();
            let joined = threads.into_iter().map(|thread| thread.join());
            joined.map(|made| made.unwrap_or_else(|cause| panic::resume_unwind(cause))).collect()
        })
    }

    /// Begins the render pass, for secondary command buffers.
    ///
    /// # Safety
    /// `commands` is primary, and is recording outside a render pass.
    pub(crate) unsafe fn begin(&self, commands: vk::CommandBuffer) {
        let far = vk::ClearDepthStencilValue { depth: 1.0, stencil: 0 };
        let clears = [vk::ClearValue { depth_stencil: far }, vk::ClearValue::default()];
        let info = vk::RenderPassBeginInfo::default()
            .render_pass(self.target.render_pass)
            .framebuffer(self.target.framebuffer)
            .render_area(self.target.extent.into())
            .clear_values(&clears);
        let contents = vk::SubpassContents::SECONDARY_COMMAND_BUFFERS;
        // SAFETY: as the caller promises.
        unsafe { self.gpu.device.cmd_begin_render_pass(commands, &info, contents) };
    }

    /// A secondary command buffer that is ready for this stage's draws.
    pub(crate) fn begin_secondary(&self) -> Result<vk::CommandBuffer> {
        let commands = self.gpu.command_buffer(vk::CommandBufferLevel::SECONDARY)?;
        let inheritance = vk::CommandBufferInheritanceInfo::default()
            .render_pass(self.target.render_pass)
            .framebuffer(self.target.framebuffer);
        let info = vk::CommandBufferBeginInfo::default()
            .flags(vk::CommandBufferUsageFlags::RENDER_PASS_CONTINUE)
            .inheritance_info(&inheritance);
        let (device, Inputs { positions, indices, layout, set }) = (&self.gpu.device, self.inputs);
        let point = vk::PipelineBindPoint::GRAPHICS;
        // SAFETY: the buffer is new, and what it binds lives as long as the device.
        unsafe {
            device.begin_command_buffer(commands, &info)?;
            device.cmd_bind_vertex_buffers(commands, 0, &[positions], &[0]);
            device.cmd_bind_index_buffer(commands, indices, 0, vk::IndexType::UINT32);
            device.cmd_bind_descriptor_sets(commands, point, layout, 0, &[set], &[]);
        }
        Ok(commands)
    }

    /// # Safety
    /// `commands` comes from this stage's [`begin_secondary`](Self::begin_secondary), and is still
    /// recording.
    pub(crate) unsafe fn draw(&self, commands: vk::CommandBuffer, draw: &Draw) {
        let (device, mesh) = (&self.gpu.device, &draw.mesh);
        let (first, count) = (mesh.indices.start, mesh.indices.len() as u32);
        let (first_instance, instances) = (draw.instances.start, draw.instances.len() as u32);
        // SAFETY: as the caller promises; the model's indices are in range.
        unsafe {
            device.cmd_bind_pipeline(commands, vk::PipelineBindPoint::GRAPHICS, draw.pipeline);
            device.cmd_draw_indexed(
                commands,
                count,
                instances,
                first,
                mesh.first_vertex,
                first_instance,
            );
        }
    }
}
