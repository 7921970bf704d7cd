//! A courtyard whose objects are each costly, or wasteful, in another way.

use std::f32::consts::{PI, TAU};

use glam::{Mat4, Quat, Vec3, vec3};
use gpa_vulkan::ash::vk;

use crate::model::{Material, Mesh, Model, Object};

pub(crate) fn scene() -> Model {
    let mut model = Model { shadows: true, ..Model::default() };
    let floor = surface(&mut model, [1, 1], |u, v| vec3(2.0 * u - 1.0, 0.0, 1.0 - 2.0 * v));
    let pane = surface(&mut model, [1, 1], |u, v| vec3(2.0 * u - 1.0, 2.0 * v - 1.0, 0.0));
    let column = surface(&mut model, [24, 1], |u, v| around(u, 0.12) + Vec3::Y * v);
    let coarse_ball = surface(&mut model, [24, 12], ball);
    let fine_ball = surface(&mut model, [200, 100], ball);
    let torus = surface(&mut model, [96, 32], |u, v| {
        around(u, 1.0 + 0.25 * (v * TAU).cos()) + Vec3::Y * 0.25 * (v * TAU).sin()
    });

    let solid = |r, g, b| Material {
        color: [r, g, b, 1.0],
        blended: false,
        double_sided: false,
        marble: false,
    };
    let stone = solid(0.7, 0.7, 0.6);
    let marble = Material { marble: true, ..solid(0.9, 0.9, 0.9) };
    let glass =
        Material { color: [0.6, 0.8, 1.0, 0.3], blended: true, double_sided: true, marble: false };
    let mut place = |label: &str, mesh: &Mesh, material, position: [f32; 3], size: f32| {
        let transform = Mat4::from_scale_rotation_translation(
            Vec3::splat(size),
            Quat::IDENTITY,
            position.into(),
        );
        let (mesh, transforms) = (mesh.clone(), vec![transform]);
        model.objects.push(Object { label: label.into(), mesh, transforms, material });
    };
    place("marble globe", &coarse_ball, marble, [0.0, 1.4, 0.0], 1.4);
    place("gem, hidden in globe", &coarse_ball, solid(0.8, 0.1, 0.2), [0.0, 1.4, 0.0], 0.5);
    place("pearl, too detailed", &fine_ball, solid(1.0, 0.9, 0.8), [2.2, 0.15, 2.2], 0.15);
    place("fountain rim", &torus, stone, [0.0, 0.4, 0.0], 1.7);
    place("left column", &column, stone, [-2.5, 0.0, -2.5], 3.0);
    place("right column", &column, stone, [2.5, 0.0, -2.5], 3.0);
    place("floor", &floor, solid(0.4, 0.5, 0.3), [0.0, 0.0, 0.0], 3.0);
    place("glass dome", &coarse_ball, glass, [0.0, 1.4, 0.0], 2.2);
    place("far mist", &pane, glass, [0.0, 1.5, 2.5], 2.2);
    place("near mist", &pane, glass, [0.0, 1.5, 3.0], 2.2);
    model
}

/// The point `turn` of the way round a circle on the ground.
fn around(turn: f32, radius: f32) -> Vec3 {
    vec3((turn * TAU).sin(), 0.0, (turn * TAU).cos()) * radius
}

fn ball(u: f32, v: f32) -> Vec3 {
    around(u, (v * PI).sin()) - Vec3::Y * (v * PI).cos()
}

/// A grid of two triangles per cell, which faces whoever sees `u` run right and `v` up.
fn surface(model: &mut Model, [columns, rows]: [u32; 2], at: impl Fn(f32, f32) -> Vec3) -> Mesh {
    let grid = |columns, rows| (0..rows).flat_map(move |y| (0..columns).map(move |x| (x, y)));
    let point = |(x, y)| at(x as f32 / columns as f32, y as f32 / rows as f32).to_array();
    let cell = |(x, y)| {
        let (below, above) = (y * (columns + 1) + x, (y + 1) * (columns + 1) + x);
        [below, below + 1, above + 1, below, above + 1, above]
    };
    let positions: Vec<_> = grid(columns + 1, rows + 1).map(point).collect();
    let indices: Vec<_> = grid(columns, rows).flat_map(cell).collect();
    model.add_mesh(vk::PrimitiveTopology::TRIANGLE_LIST, &positions, &indices)
}
