// Every triangle covers the whole target, so the scissor alone decides how many samples pass.
@vertex
fn vertex(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {
    let corner = index % 3u;
    return vec4f(f32(corner & 1u) * 4.0 - 1.0, f32(corner >> 1u) * 4.0 - 1.0, 0.0, 1.0);
}

// Blended by addition, so a pixel counts the triangles over it.
@fragment
fn fragment() -> @location(0) vec4f {
    return vec4f(1.0 / 255.0);
}

@compute @workgroup_size(8)
fn compute() {}
