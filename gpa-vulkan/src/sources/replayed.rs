//! The groups `ShaderWork` and `WhatIf`. A layer finds their values for each command, by replaying it
//! with other shaders, and this source gives each segment the sum of its commands.

use std::sync::{
    Arc, OnceLock,
    atomic::{AtomicU32, Ordering::Relaxed},
};

use gpa_core::{
    Column, Error, Missing, MissingKind, Value, ValueType,
    backend::{Begin, Begun, End, Placement, Reading, Segment, unmeasurable},
};
use gpa_counters::{
    CatalogBuilder, shader_work,
    what_if::{self, Experiment},
};

use super::{
    AnyRecorder, CommandState, FamilyPlan, PassCounters, PassRules, QueueFamily, Recorder, Source,
};
use crate::{Adapter, Vulkan, gpu::Gpu, queries::QueryReader};

/// For a layer: one command's values.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, Default)]
pub struct CommandWork {
    /// In the order of `ShaderWork`. The pass of an experiment has only the first.
    pub values: [u64; shader_work::COUNT],
    /// Whether a stage that has no subgroup votes executed a branch.
    pub lacks_divergence: bool,
}

/// For a layer: the values of some lists' commands.
#[doc(hidden)]
#[derive(Debug, Default)]
pub struct CommandValues {
    recorded: AtomicU32,
    work: OnceLock<Vec<Result<CommandWork, Missing>>>,
}

impl CommandValues {
    /// Notes that a command is recorded.
    pub fn add_command(&self) {
        self.recorded.fetch_add(1, Relaxed);
    }

    /// Gives the work of each command, before the lists are read.
    pub fn set(&self, work: Vec<Result<CommandWork, Missing>>) {
        self.work.get_or_init(|| work);
    }
}

fn position(counter: &str) -> Option<usize> {
    shader_work::position(counter).or(Experiment::of(counter).map(|_| 0))
}

pub(super) struct Replayed;

impl Source for Replayed {
    fn add_counters(&self, adapter: &Adapter, catalog: &mut CatalogBuilder) {
        let missing = |reason| Missing::new(MissingKind::DeviceLacks, reason);
        let missing = adapter.why_no_shader_work.map(missing);
        shader_work::add(catalog, missing.as_ref());
        what_if::add(catalog, missing.as_ref());
    }

    fn measures(&self, _: &Adapter, counter: &str) -> bool {
        position(counter).is_some()
    }

    fn open_pass(&self, _: &Vulkan, _: PassCounters<'_>) -> Result<PassRules, Error> {
        Ok(PassRules {
            placement: Placement::OneAtATime,
            inheritable: false,
            copyable: false,
            copies_secondaries: false,
            needs_counter_pass_index: false,
        })
    }

    fn plan(&self, _: &Vulkan, pass: PassCounters<'_>, _: QueueFamily) -> FamilyPlan {
        let positions: Arc<[_]> = pass.names.iter().copied().filter_map(position).collect();
        let new_recorder = move || {
            Ok(AnyRecorder::boxed(WorkRecorder { positions: positions.clone(), counts: None }))
        };
        FamilyPlan { skipped: vec![None; pass.names.len()], new_recorder: Box::new(new_recorder) }
    }
}

/// Each mark of a segment is the number of commands before it.
struct WorkRecorder {
    /// Those of the pass's counters in the group.
    positions: Arc<[usize]>,
    counts: Option<Arc<CommandValues>>,
}

fn not_counted() -> Missing {
    unmeasurable("its shaders were not instrumented")
}

impl Recorder for WorkRecorder {
    fn begin(&mut self, _: &Gpu, commands: &CommandState, _: &Begin<'_>) -> Result<Begun, Error> {
        let Some(counts) = &commands.command_values else {
            return Ok(Begun::Declined(not_counted()));
        };
        Ok(Begun::At(self.counts.get_or_insert_with(|| counts.clone()).recorded.load(Relaxed)))
    }

    fn end(&mut self, _: &Gpu, _: &CommandState, segment: End) -> Result<u32, Error> {
        Ok(self.counts.as_ref().map_or(segment.begin, |counts| counts.recorded.load(Relaxed)))
    }

    fn is_empty(&self) -> bool {
        self.counts.is_none()
    }

    fn read(&self, _: &QueryReader<'_>, segments: &[Segment]) -> Result<Reading, Error> {
        let Some(work) = self.counts.as_ref().and_then(|counts| counts.work.get()) else {
            return Ok(Reading::Missing(not_counted()));
        };
        let no_votes = Missing::new(
            MissingKind::DeviceLacks,
            "one of its stages has no subgroup operations on this device",
        );
        let column = |&position: &usize| {
            let is_divergence =
                Some(position) == shader_work::position(shader_work::DIVERGENT_BRANCHES);
            let add = |sum: u64, command: &Result<CommandWork, Missing>| match command {
                Ok(work) if is_divergence && work.lacks_divergence => Err(no_votes.clone()),
                Ok(work) => Ok(sum.saturating_add(work.values[position])),
                Err(missing) => Err(missing.clone()),
            };
            let mut column = Column::new(ValueType::U64);
            column.extend(segments.iter().map(|segment| {
                let commands =
                    work.get(segment.begin as usize..segment.end as usize).ok_or_else(not_counted);
                commands
                    .and_then(|all| all.iter().try_fold(0, add))
                    .map_or_else(Value::Missing, Value::U64)
            }));
            column
        };
        Ok(Reading::Values {
            columns: self.positions.iter().map(column).collect(),
            durations: Vec::new(),
        })
    }
}
