//! Vertices, primitives, invocations and samples: pipeline statistics and occlusion queries.

mod read;
mod record;

use std::sync::Arc;

use ash::vk::{self, QueryPipelineStatisticFlags as Statistic};
use gpa_core::{Error, backend::Placement};
use gpa_counters::standard;
pub(crate) use record::StatisticsRecorder;

use super::{AnyRecorder, FamilyPlan, PassCounters, PassRules, QueueFamily, Source};
use crate::{
    Adapter, Features, Vulkan,
    queries::{PoolKind, QueryAllocator},
};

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

const MESH_STAGES: Statistic = Statistic::from_raw(
    Statistic::TASK_SHADER_INVOCATIONS_EXT.as_raw()
        | Statistic::MESH_SHADER_INVOCATIONS_EXT.as_raw(),
);

/// Every statistic that a device with these features counts.
pub(crate) fn enabled_flags(features: Features) -> Statistic {
    let is_enabled = |&bit: &Statistic| Counter::Statistic(bit).missing_feature(features).is_none();
    let enabled = STATISTICS.into_iter().map(|(_, bit)| bit).filter(is_enabled);
    enabled.fold(Statistic::empty(), |all, bit| all | bit)
}

/// What a raw counter reads.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Counter {
    Statistic(Statistic),
    SamplesPassed,
    AnySamplesPassed,
}

impl Counter {
    fn named(name: &str) -> Option<Self> {
        match name {
            standard::SAMPLES_PASSED => Some(Self::SamplesPassed),
            standard::ANY_SAMPLES_PASSED => Some(Self::AnySamplesPassed),
            _ => STATISTICS.iter().find(|row| row.0 == name).map(|row| Self::Statistic(row.1)),
        }
    }

    fn missing_feature(self, features: Features) -> Option<&'static str> {
        match self {
            Self::Statistic(_) if !features.pipeline_statistics => Some("pipelineStatisticsQuery"),
            Self::Statistic(bit) if MESH_STAGES.contains(bit) && !features.mesh_shader_queries => {
                Some("meshShaderQueries")
            }
            Self::SamplesPassed if !features.precise_occlusion => Some("occlusionQueryPrecise"),
            _ => None,
        }
    }

    /// Why it cannot be counted on this family, in segments that are placed like this.
    fn why_skipped(self, family: QueueFamily, placement: Placement) -> Option<&'static str> {
        match self {
            // As a layer's check, it would be active around the program's own occlusion queries.
            Self::SamplesPassed if placement != Placement::OneAtATime => {
                Some("cannot count it beside whole render passes")
            }
            Self::Statistic(Statistic::COMPUTE_SHADER_INVOCATIONS) => {
                (!family.supports(vk::QueueFlags::COMPUTE)).then_some("runs no compute work")
            }
            _ => (!family.supports(vk::QueueFlags::GRAPHICS)).then_some("runs no graphics work"),
        }
    }
}

pub(crate) struct Statistics;

impl Source for Statistics {
    fn measures(&self, _: &Adapter, counter: &str) -> bool {
        Counter::named(counter).is_some()
    }

    fn missing_feature(&self, counter: &str, features: Features) -> Option<&'static str> {
        Counter::named(counter)?.missing_feature(features)
    }

    /// A pass without counters is one of these too, and begins no query.
    fn open_pass(&self, _: &Vulkan, pass: PassCounters<'_>) -> Result<PassRules, Error> {
        let placement =
            if pass.names.is_empty() { Placement::Overlapping } else { Placement::OneAtATime };
        Ok(PassRules {
            placement,
            inheritable: true,
            copyable: true,
            copies_secondaries: false,
            needs_counter_pass_index: false,
        })
    }

    fn plan(&self, vulkan: &Vulkan, pass: PassCounters<'_>, family: QueueFamily) -> FamilyPlan {
        let plan = StatisticsPlan::new(vulkan, pass.names, family, Placement::OneAtATime);
        FamilyPlan {
            skipped: plan.skipped.clone(),
            new_recorder: Box::new(move || {
                Ok(AnyRecorder::Statistics(StatisticsRecorder::new(&plan)))
            }),
        }
    }
}

/// The queries that a segment may have. They index the arrays of a plan and a recorder.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Query {
    Statistics,
    /// In place of the first around mesh draws, where Vulkan allows fewer statistics.
    MeshStatistics,
    Occlusion,
}

impl Query {
    const ALL: [Self; 3] = [Self::Statistics, Self::MeshStatistics, Self::Occlusion];
}

/// The queries that some counters need on one queue family.
pub(super) struct StatisticsPlan {
    /// As in [`FamilyPlan`].
    pub(super) skipped: Vec<Option<&'static str>>,
    /// Those that are not skipped.
    counters: Vec<Counter>,
    /// By [`Query`]; `None` where no counter needs it.
    allocators: [Option<Arc<QueryAllocator>>; 3],
}

impl StatisticsPlan {
    pub(super) fn new(
        vulkan: &Vulkan,
        names: &[&str],
        family: QueueFamily,
        placement: Placement,
    ) -> Arc<Self> {
        let (mut skipped, mut counters) = (Vec::new(), Vec::new());
        let (mut statistics, mut occlusion) = (Statistic::empty(), None);
        for name in names {
            let counter = Counter::named(name).ok_or("cannot count it in this pass");
            let counter = counter.and_then(|c| c.why_skipped(family, placement).map_or(Ok(c), Err));
            skipped.push(counter.err());
            counters.extend(counter);
            match counter {
                Ok(Counter::Statistic(bit)) => statistics |= bit,
                Ok(_) => occlusion = Some(PoolKind::Occlusion),
                Err(_) => {}
            }
        }
        let around_meshes = MESH_STAGES
            | Statistic::FRAGMENT_SHADER_INVOCATIONS
            | Statistic::COMPUTE_SHADER_INVOCATIONS;
        let pool = |flags: Statistic| (!flags.is_empty()).then_some(PoolKind::Statistics(flags));
        let kinds = [pool(statistics), pool(statistics & around_meshes), occlusion];
        let allocators = kinds.map(|kind| Some(vulkan.query_allocator(family, kind?)));
        Arc::new(Self { skipped, counters, allocators })
    }
}
