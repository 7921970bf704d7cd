//! What sort of work a command does.

use ash::vk::{self, ShaderStageFlags as Stage};
use gpa_vulkan::{Geometry, SampleKind};

/// Where shaders are bound.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum BindPoint {
    Graphics,
    Compute,
    Rays,
}

impl BindPoint {
    pub(super) fn of_pipeline(point: vk::PipelineBindPoint) -> Option<Self> {
        match point {
            vk::PipelineBindPoint::GRAPHICS => Some(Self::Graphics),
            vk::PipelineBindPoint::COMPUTE => Some(Self::Compute),
            vk::PipelineBindPoint::RAY_TRACING_KHR => Some(Self::Rays),
            _ => None,
        }
    }

    pub(super) fn of_shader_object(stage: Stage) -> Self {
        if stage == Stage::COMPUTE { Self::Compute } else { Self::Graphics }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Work {
    pub(super) kind: SampleKind,
    /// Whose shaders it runs, if that is known.
    pub(super) shaders: Option<BindPoint>,
    pub(super) geometry: Geometry,
}

pub(super) const DRAW: Work = Work::new(SampleKind::Draw, Some(BindPoint::Graphics));
pub(super) const MESH_DRAW: Work = Work { geometry: Geometry::Meshes, ..DRAW };
pub(super) const DISPATCH: Work = Work::new(SampleKind::Dispatch, Some(BindPoint::Compute));
pub(super) const TRACE: Work = Work::new(SampleKind::Dispatch, Some(BindPoint::Rays));
pub(super) const BUILD: Work = Work::new(SampleKind::Dispatch, None);
pub(super) const TRANSFER: Work = Work::new(SampleKind::Transfer, None);

impl Work {
    const fn new(kind: SampleKind, shaders: Option<BindPoint>) -> Self {
        Self { kind, shaders, geometry: Geometry::Vertices }
    }

    /// Generated commands may bind other shaders, but of the same stages.
    pub(super) fn generated(stages: Stage) -> Self {
        let like = match stages {
            _ if stages.contains(Stage::VERTEX) => DRAW,
            _ if stages.contains(Stage::MESH_EXT) => MESH_DRAW,
            _ if stages.contains(Stage::COMPUTE) => {
                Work { geometry: Geometry::GeneratedDispatches, ..DISPATCH }
            }
            _ => DISPATCH,
        };
        Self { shaders: None, ..like }
    }

    pub(super) fn generated_at(point: vk::PipelineBindPoint) -> Self {
        let draws = point == vk::PipelineBindPoint::GRAPHICS;
        Self::generated(if draws { Stage::VERTEX } else { Stage::COMPUTE })
    }
}
