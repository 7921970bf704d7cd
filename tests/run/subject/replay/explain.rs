//! Commands whose state, pixels and limits are known.

use gpa_vulkan::ash::{
    Device,
    vk::{
        self, DescriptorType as Type, ImageLayout as Layout, ImageUsageFlags as Usage,
        PipelineBindPoint as Point, ShaderStageFlags as Stage,
    },
};

use super::{
    shader_work::{COVERING, glsl},
    tools::*,
};

const RESOURCES: &str = "layout(binding = 0) uniform sampler2D picture; layout(binding = 1) buffer Data { vec4 data[]; };";

/// A texture of noise and a buffer, for all stages.
struct Resources<'a> {
    objects: &'a Objects<'a>,
    layout: vk::PipelineLayout,
    set: vk::DescriptorSet,
}

fn device_buffer(objects: &Objects<'_>, size: u64, contents: &[u32]) -> Buffer {
    let (device, handle, source) = (
        objects.device,
        objects.unbound_buffer(size, &[]),
        objects.buffer(Memory::Mapped, contents),
    );
    let memory = objects
        .allocate(unsafe { device.get_buffer_memory_requirements(handle) }, Memory::Unmapped);
    unsafe { device.bind_buffer_memory(handle, memory, 0) }.unwrap();
    // The host is slow, and only textures need more than a constant.
    let offsets = (0..size.min(1 << 24)).step_by(source.size as usize);
    let regions = Vec::from_iter(
        offsets.map(|at| vk::BufferCopy::default().dst_offset(at).size(source.size.min(size - at))),
    );
    objects.run(|commands| unsafe {
        device.cmd_fill_buffer(commands, handle, 0, size, 1.0_f32.to_bits());
        objects.barrier(commands, &[]);
        device.cmd_copy_buffer(commands, source.handle, handle, &regions)
    });
    Buffer { handle, size, words: &[] }
}

fn square(side: u32) -> vk::Extent2D {
    vk::Extent2D { width: side, height: side }
}

impl<'a> Resources<'a> {
    fn new(objects: &'a Objects<'a>, (side, levels): (u32, u32), bytes: u64) -> Self {
        let (device, buffer) = (objects.device, device_buffer(objects, bytes, &noise(1, 4096)));
        let texture = objects.empty_image(
            image_info(COLOR, Usage::SAMPLED).extent(square(side).into()).mip_levels(levels),
        );
        let region = |part: Subresource| {
            texture.region(part, 0).image_extent(square(side >> part.level).into())
        };
        let regions = Vec::from_iter(texture.subresources().into_iter().map(region));
        objects.run(|commands| unsafe {
            objects.barrier(commands, &texture.all_to(Layout::TRANSFER_DST_OPTIMAL));
            device.cmd_copy_buffer_to_image(
                commands,
                buffer.handle,
                texture.handle,
                Layout::TRANSFER_DST_OPTIMAL,
                &regions,
            );
            objects.barrier(commands, &texture.all_to(Layout::SHADER_READ_ONLY_OPTIMAL));
        });
        let view = vk::ImageViewCreateInfo::default()
            .image(texture.handle)
            .view_type(vk::ImageViewType::TYPE_2D)
            .format(COLOR);
        let view =
            view.subresource_range(texture.range(FIRST).level_count(vk::REMAINING_MIP_LEVELS));
        let sampler = vk::SamplerCreateInfo::default()
            .min_filter(vk::Filter::LINEAR)
            .max_lod(vk::LOD_CLAMP_NONE);
        let image = vk::DescriptorImageInfo {
            sampler: objects
                .keep(unsafe { device.create_sampler(&sampler, None) }, Device::destroy_sampler),
            image_view: objects
                .keep(unsafe { device.create_image_view(&view, None) }, Device::destroy_image_view),
            image_layout: Layout::SHADER_READ_ONLY_OPTIMAL,
        };
        let set_layout = objects.set_layout(
            Stage::ALL,
            &[(Type::COMBINED_IMAGE_SAMPLER, 1), (Type::STORAGE_BUFFER, 1)],
            Default::default(),
        );
        let set = objects.set(&set_layout, &[Descriptor { image }, buffer.whole()], Update::Writes);
        Self { objects, layout: objects.pipeline_layout(&[&set_layout]), set }
    }

    /// The `statements` may change `colour`.
    fn graphics(&self, vertex: &str, statements: &str, graphics: Graphics<'_>) -> vk::Pipeline {
        let source = format!(
            "{RESOURCES} layout(location = 0) out vec4 colour; void main() {{ colour = vec4(0.25); {statements} }}"
        );
        let (vertex, fragment) = (glsl("vert", vertex), glsl("frag", &source));
        self.objects.graphics_pipeline(Graphics {
            geometry: Some((Stage::VERTEX, &vertex)),
            fragment: Some(&fragment),
            layout: Some(self.layout),
            ..graphics
        })
    }

    fn compute(&self, statements: &str) -> vk::Pipeline {
        let source = format!(
            "{RESOURCES} layout(local_size_x = 64) in; void main() {{ uint id = gl_GlobalInvocationID.x; {statements} }}"
        );
        self.objects.compute_pipeline(&glsl("comp", &source), self.layout, Default::default())
    }

    fn bind(&self, commands: vk::CommandBuffer, point: Point, pipeline: vk::Pipeline) {
        unsafe {
            self.objects.device.cmd_bind_pipeline(commands, point, pipeline);
            self.objects.device.cmd_bind_descriptor_sets(
                commands,
                point,
                self.layout,
                0,
                &[self.set],
                &[],
            );
        }
    }
}

/// On black, a textured draw covers ten pixels of the first row. A nearer one covers six of them, and a
/// third lies behind both. A dispatch reads the texture too.
pub(super) fn textured(objects: &Objects<'_>) {
    let (resources, color, depth) =
        (Resources::new(objects, (64, 3), 1 << 14), objects.color_target(), objects.depth_target());
    let [textured, plain] = [
        "colour += texture(picture, gl_FragCoord.xy) / 64;",
        "colour += sin(gl_FragCoord.x) / 64; colour.a = 1;",
    ]
    .map(|statements| {
        let has_alpha_to_coverage = statements.contains("sin");
        let graphics = Graphics { depth: DEPTH, has_alpha_to_coverage, ..Default::default() };
        resources.graphics(COVERING, statements, graphics)
    });
    let kernel = resources.compute("data[id] += texelFetch(picture, ivec2(id, 3), 0);");
    objects.run(|commands| unsafe {
        objects.clear(commands, &color, FIRST, Layout::GENERAL, 0);
        objects.barrier(commands, &[]);
        objects.render(commands, &color, Some(&depth), || {
            for (pipeline, pixels, tenths) in [(textured, 10, 5), (plain, 6, 4), (plain, 8, 9)] {
                resources.bind(commands, Point::GRAPHICS, pipeline);
                objects.bind_graphics(commands, pipeline, pixels);
                objects.device.cmd_draw(commands, 3, 1, 0, tenths);
            }
        });
        resources.bind(commands, Point::COMPUTE, kernel);
        objects.dispatch(commands, 1);
    });
    objects.print_digest(&[], &[&color, &depth]);
}

const SIDE: u32 = 1024;
/// A mesh has so many vertices along each side.
const MESH_SIDE: u32 = 224;

/// A grid on few pixels, moved `across`, whose vertices each take so many sines.
fn mesh(sines: u32, across: f32) -> String {
    format!(
        "void main() {{ int at = gl_VertexIndex % {}; vec2 place = vec2(at % {MESH_SIDE}, at / {MESH_SIDE}) / 4096; float x = place.x;
        for (int i = 0; i < {sines}; i++) x = sin(x + place.y); gl_Position = vec4(place + {across:?}, 0.5 + x / 4, 1); }}",
        MESH_SIDE * MESH_SIDE
    )
}

/// Unless they `are_shared`, each corner of a vertex has a number of its own.
fn mesh_indexes(are_shared: bool) -> Vec<u32> {
    let cells = (0..MESH_SIDE - 1).flat_map(|y| (0..MESH_SIDE - 1).map(move |x| y * MESH_SIDE + x));
    let corners = [0, 1, MESH_SIDE, 1, MESH_SIDE + 1, MESH_SIDE];
    let copy = |corner: u32| if are_shared { 0 } else { corner * MESH_SIDE * MESH_SIDE };
    cells
        .flat_map(|cell| (0..).zip(corners).map(move |(corner, step)| cell + step + copy(corner)))
        .collect()
}

/// Nine draws, each in a render pass, and five dispatches, for a GPU. `tests/run/explain.rs` has their limits.
/// If it `is_mended`, the first has shared vertices, the second is culled, and the texture has mipmaps.
pub(super) fn limits(objects: &Objects<'_>, is_mended: bool) {
    let (device, resources) =
        (objects.device, Resources::new(objects, (2048, if is_mended { 12 } else { 1 }), 1 << 28));
    let color =
        objects.empty_image(image_info(COLOR, Usage::COLOR_ATTACHMENT).extent(square(SIDE).into()));
    objects.run(|commands| objects.barrier(commands, &color.all_to(Layout::GENERAL)));
    let indexes = mesh_indexes(is_mended);
    let (count, indexes) =
        (indexes.len() as u32, device_buffer(objects, 4 * indexes.len() as u64, &indexes));
    let draws = [
        (mesh(256, 0.0), "", (count, 1)),
        (mesh(256, 2.0), "", (300_000, u32::from(!is_mended))),
        (
            COVERING.into(),
            "for (int i = 0; i < 32; i++) colour += texture(picture, gl_FragCoord.xy * mat2(0.0371, 0.0113, 0.0197, 0.0419) + i * 0.137);",
            (3, 1),
        ),
        (mesh(0, 0.0), "", (3_000_000, 1)),
        (
            COVERING.into(),
            "float x = gl_FragCoord.x; for (int i = 0; i < 256; i++) x = sin(x); colour += x;",
            (3, 1),
        ),
        (
            COVERING.into(),
            "colour = texture(picture, gl_FragCoord.xy / 2048); for (int i = 0; i < 256; i++) colour = colour * colour.yzwx + 0.1;",
            (3, 1),
        ),
        (COVERING.replace("/ 10.0", "/ 100.0"), "", (3, 64)),
        (
            COVERING.into(),
            "uint at = uint(gl_FragCoord.y) * 1031 + uint(gl_FragCoord.x) * 14009; for (uint i = 0; i < 16; i++) colour += data[at + i * 4099];",
            (3, 1),
        ),
        (mesh(0, 0.0), "", (3, 1)),
    ];
    let draws = draws.map(|(vertex, statements, counts)| {
        (
            resources.graphics(&vertex, statements, Graphics { size: SIDE, ..Default::default() }),
            counts,
        )
    });
    let dispatches = [
        (
            "vec4 x = data[id]; for (int i = 0; i < 1024; i++) x = x * x.yzwx + 0.1; data[id] = x;",
            1 << 14,
        ),
        ("data[id + (1 << 23)] = data[id];", 1 << 17),
        (
            "vec4 sum = vec4(0); for (int i = 0; i < 64; i++) sum += textureLod(picture, vec2(id & 4095, id >> 12) * mat2(0.0371, 0.0113, 0.0197, 0.0419) + i * 0.137, 0); data[id] = sum;",
            1 << 14,
        ),
        ("data[id] = vec4(1);", 1),
        ("if (id == ~0u) data[0] = vec4(1);", 1 << 18),
    ];
    let dispatches =
        dispatches.map(|(statements, workgroups)| (resources.compute(statements), workgroups));
    println!("digest of nothing, since the shaders race");
    objects.run(|commands| unsafe {
        device.cmd_bind_index_buffer(commands, indexes.handle, 0, vk::IndexType::UINT32);
        for (index, (pipeline, (vertices, instances))) in draws.into_iter().enumerate() {
            objects.render(commands, &color, None, || {
                resources.bind(commands, Point::GRAPHICS, pipeline);
                device.cmd_set_scissor(commands, 0, &[square(SIDE).into()]);
                match index {
                    0 => device.cmd_draw_indexed(commands, vertices, instances, 0, 0, 0),
                    _ => device.cmd_draw(commands, vertices, instances, 0, 0),
                }
            });
        }
        for (pipeline, workgroups) in dispatches {
            resources.bind(commands, Point::COMPUTE, pipeline);
            objects.dispatch(commands, workgroups);
        }
    });
}
