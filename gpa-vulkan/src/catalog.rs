//! A device's counters, and the query that each comes from.

use ash::vk::QueryPipelineStatisticFlags as Statistic;
use gpa_core::{Catalog, Error, Missing, MissingKind};
use gpa_counters::{
    CatalogBuilder,
    standard::{self, Support},
};

use crate::{Adapter, Features};

const STATISTICS: [(&str, Statistic); 13] = [
    (standard::IA_VERTICES, Statistic::INPUT_ASSEMBLY_VERTICES),
    (standard::IA_PRIMITIVES, Statistic::INPUT_ASSEMBLY_PRIMITIVES),
    (standard::VS_INVOCATIONS, Statistic::VERTEX_SHADER_INVOCATIONS),
    (standard::GS_INVOCATIONS, Statistic::GEOMETRY_SHADER_INVOCATIONS),
    (standard::GS_PRIMITIVES, Statistic::GEOMETRY_SHADER_PRIMITIVES),
    (standard::C_INVOCATIONS, Statistic::CLIPPING_INVOCATIONS),
    (standard::C_PRIMITIVES, Statistic::CLIPPING_PRIMITIVES),
    (standard::PS_INVOCATIONS, Statistic::FRAGMENT_SHADER_INVOCATIONS),
    (standard::HS_INVOCATIONS, Statistic::TESSELLATION_CONTROL_SHADER_PATCHES),
    (standard::DS_INVOCATIONS, Statistic::TESSELLATION_EVALUATION_SHADER_INVOCATIONS),
    (standard::CS_INVOCATIONS, Statistic::COMPUTE_SHADER_INVOCATIONS),
    (standard::TS_INVOCATIONS, Statistic::TASK_SHADER_INVOCATIONS_EXT),
    (standard::MS_INVOCATIONS, Statistic::MESH_SHADER_INVOCATIONS_EXT),
];

pub(crate) const MESH_STAGES: Statistic = Statistic::from_raw(
    Statistic::TASK_SHADER_INVOCATIONS_EXT.as_raw()
        | Statistic::MESH_SHADER_INVOCATIONS_EXT.as_raw(),
);

/// Every statistic that a device with these features counts.
pub(crate) fn all_statistics(features: Features) -> Statistic {
    let counted = |bit: &Statistic| Field::Statistic(*bit).lacks(features).is_none();
    STATISTICS
        .map(|(_, bit)| bit)
        .into_iter()
        .filter(counted)
        .fold(Statistic::empty(), |a, b| a | b)
}

/// What a raw counter reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Field {
    /// Timestamps, whose first is taken at the top of the pipe or else at the bottom.
    Time {
        from_top: bool,
    },
    /// Timestamps with no other work running.
    IsolatedTime,
    Statistic(Statistic),
    SamplesPassed,
    AnySamplesPassed,
    /// An index into the device's hardware counters.
    Hardware(usize),
}

impl Field {
    /// `None` for the render area, which no query reads.
    pub(crate) fn of(adapter: &Adapter, raw_counter: &str) -> Option<Self> {
        match raw_counter {
            standard::GPU_TIME => Some(Self::Time { from_top: false }),
            standard::EXECUTION_DURATION | standard::EXECUTION_START | standard::EXECUTION_END => {
                Some(Self::Time { from_top: true })
            }
            standard::ISOLATED_TIME => Some(Self::IsolatedTime),
            standard::SAMPLES_PASSED => Some(Self::SamplesPassed),
            standard::ANY_SAMPLES_PASSED => Some(Self::AnySamplesPassed),
            _ => {
                let statistic = STATISTICS.iter().find(|(name, _)| *name == raw_counter);
                let statistic = statistic.map(|&(_, bit)| Self::Statistic(bit));
                statistic.or_else(|| adapter.counters.position(raw_counter).map(Self::Hardware))
            }
        }
    }

    pub(crate) fn is_time(self) -> bool {
        matches!(self, Self::Time { .. } | Self::IsolatedTime)
    }

    /// The feature that it needs and that is not among `features`.
    pub(crate) fn lacks(self, features: Features) -> Option<&'static str> {
        match self {
            Self::Statistic(_) if !features.pipeline_statistics => Some("pipelineStatisticsQuery"),
            Self::Statistic(bit) if MESH_STAGES.contains(bit) && !features.mesh_shader_queries => {
                Some("meshShaderQueries")
            }
            Self::SamplesPassed if !features.precise_occlusion => Some("occlusionQueryPrecise"),
            Self::Hardware(_) if !features.performance_query => {
                Some("performanceCounterQueryPools")
            }
            _ => None,
        }
    }
}

/// The counters of a device that could have `features`.
pub(crate) fn build(adapter: &Adapter, features: Features) -> Result<Catalog, Error> {
    let lacking = |field: Field| match field {
        _ if field.is_time() && adapter.timestamp_period.is_none() => {
            Some("the driver reports no usable timestamp period".to_owned())
        }
        _ if field.is_time() && adapter.families.iter().all(|f| f.timestamp_valid_bits == 0) => {
            Some("no queue of the device writes timestamps".to_owned())
        }
        _ => field.lacks(features).map(|feature| match field.lacks(adapter.supported) {
            Some(_) => format!("the device lacks {feature}"),
            None => "mesh shaders are not enabled on the device".to_owned(),
        }),
    };
    let mut builder = CatalogBuilder::new(&adapter.info.name);
    let support = |name: &str| match Field::of(adapter, name).and_then(lacking) {
        Some(reason) => Support::Unavailable(Missing::new(MissingKind::DeviceLacks, reason)),
        None => Support::Offered,
    };
    standard::add(&mut builder, support);
    standard::add_isolated_time(&mut builder, support(standard::ISOLATED_TIME));
    adapter.counters.add_to(&mut builder);
    Ok(builder.build()?)
}
