//! What sort of work a command does.

use ash::vk::{self, ShaderStageFlags as Stage};
use gpa_vulkan::{Geometry, SampleKind};

/// Where shaders are bound.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum BindPoint {
    Graphics,
    Compute,
    Rays,
}

impl BindPoint {
    pub(crate) fn of_pipeline(point: vk::PipelineBindPoint) -> Option<Self> {
        match point {
            vk::PipelineBindPoint::GRAPHICS => Some(Self::Graphics),
            vk::PipelineBindPoint::COMPUTE => Some(Self::Compute),
            vk::PipelineBindPoint::RAY_TRACING_KHR => Some(Self::Rays),
            _ => None,
        }
    }

    pub(crate) fn of_shader_object(stage: Stage) -> Self {
        if stage == Stage::COMPUTE { Self::Compute } else { Self::Graphics }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Work {
    pub(crate) kind: SampleKind,
    /// Whose shaders it runs, if that is known.
    pub(crate) shaders: Option<BindPoint>,
    pub(crate) geometry: Geometry,
}

pub(crate) const DRAW: Work = Work::new(SampleKind::Draw, Some(BindPoint::Graphics));
pub(crate) const MESH_DRAW: Work = Work { geometry: Geometry::Meshes, ..DRAW };
pub(crate) const DISPATCH: Work = Work::new(SampleKind::Dispatch, Some(BindPoint::Compute));
pub(crate) const TRACE: Work = Work::new(SampleKind::Dispatch, Some(BindPoint::Rays));
pub(crate) const BUILD: Work = Work::new(SampleKind::Dispatch, None);
pub(crate) const TRANSFER: Work = Work::new(SampleKind::Transfer, None);

impl Work {
    const fn new(kind: SampleKind, shaders: Option<BindPoint>) -> Self {
        Self { kind, shaders, geometry: Geometry::Vertices }
    }

    /// Generated commands may bind other shaders, but of the same stages.
    pub(crate) fn generated(stages: Stage) -> Self {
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

    pub(crate) fn generated_at(point: vk::PipelineBindPoint) -> Self {
        let draws = point == vk::PipelineBindPoint::GRAPHICS;
        Self::generated(if draws { Stage::VERTEX } else { Stage::COMPUTE })
    }
}
