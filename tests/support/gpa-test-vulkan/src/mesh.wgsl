enable wgpu_mesh_shader;

struct Vertex {
    @builtin(position) position: vec4f,
}

struct Primitive {
    @builtin(triangle_indices) corners: vec3u,
}

struct Output {
    @builtin(vertices) vertices: array<Vertex, 3>,
    @builtin(primitives) primitives: array<Primitive, 1>,
    @builtin(vertex_count) vertex_count: u32,
    @builtin(primitive_count) primitive_count: u32,
}

var<workgroup> output: Output;

// One triangle over the whole target for each workgroup.
@mesh(output) @workgroup_size(1)
fn mesh(@builtin(local_invocation_index) invocation: u32) {
    output.vertex_count = 3u;
    output.primitive_count = 1u;
    output.vertices[0].position = vec4f(-1.0, -1.0, 0.0, 1.0);
    output.vertices[1].position = vec4f(3.0, -1.0, 0.0, 1.0);
    output.vertices[2].position = vec4f(-1.0, 3.0, 0.0, 1.0);
    output.primitives[0].corners = vec3u(0u, 1u, 2u);
}
