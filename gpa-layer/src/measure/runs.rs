//! Under replay, each submission runs once for every pass and repeat.

use std::sync::Arc;

use ash::vk;
use gpa_core::{PassGroup, PassSummary, Shader, backend::unmeasurable};
use gpa_counters::{
    shader_work::{self, ALU_OPS},
    standard::ISOLATED_TIME,
    what_if::Experiment,
};
use gpa_vulkan::Vulkan;

use super::{
    Recorded,
    frame::{Queries, RowDetails},
};

#[derive(Clone, Copy)]
pub(crate) struct Run {
    pub(crate) pass: usize,
    pub(super) repeat: u32,
    /// Whether each draw must run alone.
    pub(crate) isolates: bool,
    /// Whether that gives each draw an instance of its render pass.
    pub(crate) splits_render_passes: bool,
    /// Whether it runs instrumented shaders.
    pub(crate) counts_shaders: bool,
    /// Its values come from a replay for each costly command.
    pub(crate) experiment: Option<Experiment>,
    /// The counter by which it can rank commands.
    pub(crate) ranks: Option<&'static str>,
    /// Whether a device-wide sampler counts it, which is worth running again after a disturbance.
    pub(crate) is_sampled: bool,
    pub(crate) group: Option<PassGroup>,
}

/// The passes in the order in which they are taken. Isolation goes last, so that a series of
/// launches that is cut short has the counts.
pub(super) fn ordered(
    vulkan: &Vulkan,
    passes: &[PassSummary],
    groups: &[Option<PassGroup>],
    regions_only: bool,
) -> Vec<Run> {
    let run = |(pass, (summary, &group)): (usize, (&PassSummary, _))| {
        let is_sampled = summary.enabled.first().is_some_and(|raw| vulkan.samples(raw));
        let counts_shaders =
            summary.enabled.first().is_some_and(|raw| shader_work::position(raw).is_some());
        let experiment = summary.enabled.first().and_then(|raw| Experiment::of(raw));
        let isolates = is_sampled
            || counts_shaders
            || experiment.is_some()
            || summary.enabled == [ISOLATED_TIME];
        Run {
            pass,
            repeat: 0,
            isolates,
            splits_render_passes: counts_shaders || (isolates && !regions_only),
            counts_shaders,
            experiment,
            ranks: [ISOLATED_TIME, ALU_OPS]
                .into_iter()
                .find(|name| summary.enabled.iter().any(|raw| raw == name)),
            is_sampled,
            group,
        }
    };
    let mut runs: Vec<Run> = passes.iter().zip(groups).enumerate().map(run).collect();
    runs.get_mut(1..).unwrap_or_default().sort_by_key(|run| run.isolates);
    runs
}

pub(crate) struct Runs {
    /// Repeat by repeat.
    pub(crate) all: Vec<Run>,
    /// The position of the one that the real run can measure, which is not one of a group, a sampler or
    /// other shaders.
    pub(crate) real: Option<usize>,
}

impl Runs {
    pub(super) fn new(passes: &[Run], repeats: u32) -> Self {
        let all =
            (0..repeats).flat_map(|repeat| passes.iter().map(move |&run| Run { repeat, ..run }));
        let alone = passes.iter().enumerate().filter(|(_, run)| {
            run.group.is_none()
                && !run.is_sampled
                && !run.counts_shaders
                && run.experiment.is_none()
        });
        Self {
            all: all.collect(),
            real: alone.min_by_key(|(_, run)| run.isolates).map(|(at, _)| at),
        }
    }

    /// The pass that the command buffers of the real run are recorded for.
    pub(crate) fn real_pass(&self) -> usize {
        self.real.map_or(0, |position| self.all[position].pass)
    }

    /// The queries of every run, with stand-ins for those that were not made.
    pub(super) fn complete(&self, replayed: &Replayed, real: Option<&Queries>) -> Vec<Queries> {
        let measured = |position: usize| match replayed.recorded {
            None if Some(position) == self.real => real,
            _ => replayed.runs.get(position)?.as_ref(),
        };
        let positions = 0..self.all.len();
        let Some(model) = positions.clone().find_map(measured).or(real) else { return Vec::new() };
        let missing = unmeasurable(replayed.failure.as_deref().unwrap_or("it was not replayed"));
        positions
            .map(|at| {
                measured(at).map_or_else(|| model.without_values(missing.clone()), Queries::clone)
            })
            .collect()
    }
}

/// What replay has done with one batch, before its real run.
#[derive(Default)]
pub(crate) struct Replayed {
    /// By position among the runs.
    pub(crate) runs: Vec<Option<Queries>>,
    /// A replay's command buffers, if the rows are those and the real run measures nothing.
    pub(crate) recorded: Option<Vec<Arc<Recorded>>>,
    /// Copies that take the place of the batch's command buffers in the real run.
    pub(crate) substitute: Option<Vec<(vk::CommandBuffer, Arc<Recorded>)>>,
    /// Those whose work was counted.
    pub(crate) shaders: Vec<Shader>,
    pub(crate) details: Option<Arc<RowDetails>>,
    /// Whether the program was held up.
    pub(crate) has_stalled: bool,
    /// Why runs are missing.
    failure: Option<String>,
    pub(crate) warning: Option<String>,
}

impl Replayed {
    /// Leaves only the real run, for a reason that ends a sentence about the batch.
    pub(crate) fn fail(&mut self, reason: &str) {
        (self.runs, self.recorded, self.shaders, self.details) = Default::default();
        self.failure = Some(format!(
            "its submission could not be replayed, because {reason}; --relaunch measures it"
        ));
        self.warning = Some(format!(
            "a submission was measured only once, as it ran, because {reason}; --relaunch gives its other counters"
        ));
    }
}
