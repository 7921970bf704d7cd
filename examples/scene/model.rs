//! A scene, apart from how it is drawn.

use std::ops::Range;

use glam::{Mat4, Vec3};
use gpa_vulkan::ash::vk;

/// Their data fits the 128 MiB that every device allows a storage buffer.
pub(crate) const MAX_INSTANCES: usize = 600_000;

#[derive(Default)]
pub(crate) struct Model {
    pub(crate) positions: Vec<[f32; 3]>,
    pub(crate) indices: Vec<u32>,
    pub(crate) objects: Vec<Object>,
    /// Whether opaque objects are drawn into a shadow map first.
    pub(crate) shadows: bool,
}

#[derive(Clone)]
pub(crate) struct Mesh {
    pub(crate) topology: vk::PrimitiveTopology,
    pub(crate) indices: Range<u32>,
    pub(crate) first_vertex: i32,
    /// Two opposite corners of a box around it.
    bounds: [Vec3; 2],
}

pub(crate) struct Object {
    pub(crate) label: String,
    pub(crate) mesh: Mesh,
    /// One for each instance, and at least one. All of them mirror, or none, unless it is double-sided.
    pub(crate) transforms: Vec<Mat4>,
    pub(crate) material: Material,
}

#[derive(Clone, Copy)]
pub(crate) struct Material {
    pub(crate) color: [f32; 4],
    pub(crate) blended: bool,
    pub(crate) double_sided: bool,
    /// Whether it has the costly fragment shader.
    pub(crate) marble: bool,
}

fn bounds(points: impl Iterator<Item = Vec3>) -> [Vec3; 2] {
    let finite = points.filter(|point| point.is_finite());
    finite.fold([Vec3::MAX, Vec3::MIN], |[low, high], point| [low.min(point), high.max(point)])
}

impl Model {
    /// Each index must be that of one of `positions`.
    pub(crate) fn add_mesh(
        &mut self,
        topology: vk::PrimitiveTopology,
        positions: &[[f32; 3]],
        indices: &[u32],
    ) -> Mesh {
        let (first_index, first_vertex) = (self.indices.len() as u32, self.positions.len() as i32);
        self.positions.extend(positions);
        self.indices.extend(indices);
        let bounds = bounds(positions.iter().copied().map(Vec3::from));
        Mesh { topology, indices: first_index..self.indices.len() as u32, first_vertex, bounds }
    }

    /// Cameras that look at the model from each direction, and just fit all of it in.
    pub(crate) fn cameras<const N: usize>(&self, views: [(Vec3, f32); N]) -> [Mat4; N] {
        const FIELD_OF_VIEW: f32 = 0.7;
        let [low, high] = bounds(self.objects.iter().flat_map(Object::corners));
        let (centre, radius) = ((low + high) / 2.0, (low.distance(high) / 2.0).max(1e-6));
        let distance = radius / (FIELD_OF_VIEW / 2.0).sin();
        let (near, far) = (distance - radius * 1.01, distance + radius * 1.01);
        views.map(|(direction, aspect)| {
            let eye = centre + direction.normalize() * distance;
            Mat4::perspective_rh(FIELD_OF_VIEW, aspect, near, far)
                * Mat4::look_at_rh(eye, centre, Vec3::Y)
        })
    }
}

impl Object {
    fn corners(&self) -> impl Iterator<Item = Vec3> {
        self.transforms.iter().flat_map(|transform| {
            (0..8).map(|corner| {
                let side = |axis: usize| self.mesh.bounds[corner >> axis & 1][axis];
                transform.transform_point3(Vec3::new(side(0), side(1), side(2)))
            })
        })
    }

    pub(crate) fn centre(&self) -> Vec3 {
        let [low, high] = bounds(self.corners());
        (low + high) / 2.0
    }
}
