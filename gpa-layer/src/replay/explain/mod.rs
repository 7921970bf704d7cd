//! What `--explain` and `WhatIf` add to a batch's replays: experiments on its costliest commands,
//! pictures, and the state of each command.

mod cache;
mod camera;
mod draw_state;
mod encode;
mod readback;
mod targets;
mod trial;

use std::cmp::Reverse;

use ash::vk;
pub(super) use cache::Cache;
use cache::Change;
pub(super) use camera::Camera;
use gpa_core::{Missing, backend::unmeasurable};
use gpa_counters::{shader_work::ALU_OPS, standard::ISOLATED_TIME, what_if::Experiment};
use gpa_vulkan::CommandWork;
pub(super) use trial::Trial;

use super::{
    Gpu, Reason,
    rerecord::Changes,
    scratch::Scratch,
    shader_plan::{LastSet, Plan, Planned},
    steps::Steps,
    variant::Bound,
};
use crate::measure::{
    Action, BindPoint, Profiler, Queries, Recorded, RowDetails, Run, follow::Boundary, launcher,
};

/// One for each row of a command.
pub(super) type Values = Vec<Result<CommandWork, Missing>>;

/// A batch, as it is replayed.
#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    pub(super) gpu: &'a Gpu,
    pub(super) profiler: &'a Profiler,
    /// That of its queue.
    pub(super) family: u32,
    pub(super) steps: &'a Steps<'a>,
    pub(super) changes: &'a Changes,
}

/// The least that each command has cost in any run.
pub(super) struct Costs {
    /// `None` if they are not needed.
    counter: Option<&'static str>,
    each: Vec<Option<u64>>,
}

impl Costs {
    /// It ranks as reports do.
    pub(super) fn new(profiler: &Profiler) -> Self {
        let has_experiments =
            profiler.runs.iter().flat_map(|runs| &runs.all).any(|run| run.experiment.is_some());
        let counter = match profiler.job.explains {
            true if profiler.is_cpu() => Some(ALU_OPS),
            explains => (explains || has_experiments).then_some(ISOLATED_TIME),
        };
        Self { counter, each: Vec::new() }
    }

    pub(super) fn add(
        &mut self,
        profiler: &Profiler,
        run: Run,
        recorded: &[std::sync::Arc<Recorded>],
        queries: &Queries,
    ) {
        if self.counter.is_some() && run.ranks == self.counter {
            let own = profiler.command_costs(run, recorded, queries).unwrap_or_default();
            self.each.resize(own.len(), None);
            self.each
                .iter_mut()
                .zip(own)
                .for_each(|(least, own)| *least = least.iter().copied().chain(own).min());
        }
    }
}

/// One row of a command that runs known shaders.
struct Shaded {
    bound: Bound,
    point: BindPoint,
    last_set: LastSet,
    /// A position among the batch's render passes.
    render_pass: Option<usize>,
}

struct RenderPass {
    /// That of the step which begins it.
    position: usize,
    stays_whole: bool,
}

pub(super) struct Explanation<'a> {
    context: Context<'a>,
    /// One for each row of a command.
    commands: Vec<Result<Shaded, &'static str>>,
    render_passes: Vec<RenderPass>,
    /// Positions among the commands, the costliest first.
    chosen: Vec<usize>,
}

impl<'a> Explanation<'a> {
    pub(super) unsafe fn new(context: Context<'a>, costs: &Costs, cache: &mut Cache) -> Self {
        let Context { gpu, profiler, steps, changes, .. } = context;
        let plan = Plan::new(steps, |_| false, |position| changes.rows_of(position));
        let (mut planned, mut commands, mut render_passes, mut render_pass) =
            (plan.commands.iter(), Vec::new(), Vec::new(), None);
        for (position, command) in steps.commands(0) {
            match (Action::of(&command.call), Boundary::of(&command.call)) {
                (Some(action), _) => {
                    let own = planned.by_ref().take(changes.rows_of(position));
                    commands.extend(own.map(|&one| match (one, action.bind_point()) {
                        (Planned::Counted { shaders, last_set, .. }, Some(point)) => Ok(Shaded {
                            bound: plan.uses[shaders].bound.clone(),
                            point,
                            last_set,
                            render_pass,
                        }),
                        (Planned::Uncounted(reason), _) => Err(reason),
                        _ => Err("it runs no shaders"),
                    }));
                }
                (_, Some(Boundary::Begin)) => {
                    render_pass = Some(render_passes.len());
                    let stays_whole =
                        changes.stays_whole((gpu, &profiler.device.objects), steps, position);
                    render_passes.push(RenderPass { position, stays_whole });
                }
                (_, Some(Boundary::End)) => render_pass = None,
                _ => {}
            }
        }
        let ranked = costs
            .each
            .iter()
            .zip(0..commands.len())
            .filter_map(|(cost, at)| Some((Reverse((*cost)?), at)));
        let mut ranked: Vec<_> = ranked.collect();
        ranked.sort_unstable();
        let (frame, most) = (launcher::frame(), profiler.job.explained);
        let chosen = ranked
            .into_iter()
            .take_while(|(cost, _)| cache.is_among_costliest(frame, cost.0, most));
        Self { context, chosen: chosen.map(|(_, at)| at).collect(), commands, render_passes }
    }

    /// Each chosen command's time in a replay of its own, which `run` makes.
    pub(super) unsafe fn experiment(
        &self,
        experiment: Experiment,
        cache: &mut Cache,
        scratch: &mut Scratch<'_>,
        run: impl Fn(&mut Scratch<'_>, &Trial) -> Result<(), Reason>,
    ) -> Result<Values, Reason> {
        let applies = |at: usize| match self.commands[at].as_ref().map_err(|reason| *reason)? {
            Shaded { point: BindPoint::Rays, .. } => Err("ray traces get no experiments"),
            Shaded { point: BindPoint::Compute, .. }
                if experiment != Experiment::WithoutTextures =>
            {
                Err("it is not a draw")
            }
            Shaded { render_pass: Some(pass), .. } if self.render_passes[*pass].stays_whole => {
                Err("its render pass cannot be split")
            }
            shaded => Ok(shaded),
        };
        let wanted = self
            .chosen
            .iter()
            .filter_map(|&at| Some((&applies(at).ok()?.bound, Change::Experiment(experiment))));
        let mut variants = cache.variants(self.context, wanted.collect())?.into_iter();
        let mut values =
            vec![
                Err(unmeasurable("it is not among the costliest draws and dispatches"));
                self.commands.len()
            ];
        let pool = Trial::query_pool(scratch)?;
        for &at in &self.chosen {
            let made = applies(at)
                .map_err(str::to_owned)
                .and_then(|shaded| Ok((shaded, variants.next().ok_or("it has no variant")??)));
            values[at] = match made {
                Ok((shaded, variant)) => {
                    let scissor =
                        shaded.last_set.scissor.filter(|_| experiment == Experiment::WithoutPixels);
                    let trial = Trial {
                        command: at,
                        render_pass: shaded.render_pass,
                        variant,
                        scissor,
                        pool,
                    };
                    run(scratch, &trial)?;
                    let mut work = CommandWork::default();
                    work.values[0] = trial.nanoseconds(self.context)?;
                    Ok(work)
                }
                Err(reason) => Err(unmeasurable(&reason)),
            };
        }
        Ok(values)
    }

    /// The rows' state, and their pictures from a replay that `run` makes. Without memory for those, they have none.
    pub(super) unsafe fn details(
        &self,
        presented: Option<vk::Image>,
        cache: &mut Cache,
        scratch: &mut Scratch<'_>,
        run: impl Fn(&mut Scratch<'_>, &Camera) -> Result<(), Reason>,
    ) -> Result<RowDetails, Reason> {
        let mut details = draw_state::of(self);
        if (presented.is_some() || !self.render_passes.is_empty())
            && let Ok(camera) = Camera::new(self, presented, cache, scratch)
        {
            run(scratch, &camera)?;
            camera.add_pictures(&mut details)?;
        }
        Ok(details)
    }
}
