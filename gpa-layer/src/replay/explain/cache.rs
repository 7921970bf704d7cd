//! Changed pipelines and the frame's highest costs, which are kept from one batch to the next.

use std::{
    cmp::Reverse,
    collections::{BinaryHeap, HashMap},
    sync::Arc,
};

use ash::vk;
use gpa_counters::what_if::Experiment;
use gpa_spirv::{Grid, Stage};

use super::Context;
use crate::{
    replay::{
        Gpu, Reason,
        counting::{Functions, NO_RECIPE},
        memory::{Blocks, Location},
        scratch,
        variant::{Bound, Differences, Variant, in_parallel},
    },
    state::recipe::{Recipe, StageCode},
};

/// The most cells along a side of the grid that coverage is noted in.
pub(super) const GRID_SIDE: u32 = 512;

const NO_FUNCTIONS: &str = "the device cannot run instrumented shaders";

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Change {
    Experiment(Experiment),
    /// It draws nothing, and notes its fragments in the grid at this address: those that pass the tests, or all.
    Coverage {
        address: u64,
        is_tested: bool,
    },
}

type Made = Result<Arc<Variant>, Reason>;
/// The addresses of the recipes.
type Key = (Vec<usize>, Change);

#[derive(Default)]
pub(crate) struct Cache {
    /// Each keeps the recipes of its key alive.
    variants: HashMap<Key, (Made, Vec<Arc<Recipe>>)>,
    /// With its address.
    grid: Option<(vk::Buffer, u64)>,
    buffers: Vec<vk::Buffer>,
    blocks: Blocks,
    /// Those of this frame.
    highest_costs: (u32, BinaryHeap<Reverse<u64>>),
}

impl Cache {
    /// Notes a cost, and says whether it is among the `most` highest of its frame so far.
    pub(super) fn is_among_costliest(&mut self, frame: u32, cost: u64, most: usize) -> bool {
        if self.highest_costs.0 != frame {
            self.highest_costs = (frame, BinaryHeap::new());
        }
        let highest = &mut self.highest_costs.1;
        highest.push(Reverse(cost));
        highest.len() <= most || highest.pop() != Some(Reverse(cost))
    }

    pub(super) unsafe fn grid(
        &mut self,
        Context { gpu, profiler, .. }: Context<'_>,
    ) -> Result<(vk::Buffer, u64), Reason> {
        if let Some(grid) = self.grid {
            return Ok(grid);
        }
        let functions = gpu.counting.as_ref().ok_or(NO_FUNCTIONS)?;
        let size =
            4 * (Grid::WORDS as u64 + Grid::CELL_WORDS as u64 * u64::from(GRID_SIDE * GRID_SIDE));
        let usage =
            vk::BufferUsageFlags::STORAGE_BUFFER | vk::BufferUsageFlags::SHADER_DEVICE_ADDRESS;
        let owners = (&mut self.blocks, &mut self.buffers);
        let buffer = scratch::buffer(
            (gpu, &profiler.device.objects),
            owners,
            size,
            Location::Device,
            usage,
        )?
        .handle;
        Ok(*self.grid.insert((buffer, functions.address(buffer))))
    }

    /// What to bind in place of each of these, or why nothing can be.
    pub(super) unsafe fn variants(
        &mut self,
        Context { gpu, profiler, .. }: Context<'_>,
        wanted: Vec<(&Bound, Change)>,
    ) -> Result<Vec<Made>, Reason> {
        let Some(functions) = &gpu.counting else {
            return Ok(vec![Err(NO_FUNCTIONS.into()); wanted.len()]);
        };
        let (mut keys, mut new) = (Vec::new(), HashMap::new());
        for (bound, change) in wanted {
            let recipes = bound.recipes(&profiler.device.objects);
            let key = recipes
                .as_ref()
                .map(|all| (all.iter().map(|one| Arc::as_ptr(one).addr()).collect(), change));
            new.extend(
                key.clone()
                    .filter(|key| !self.variants.contains_key(key))
                    .zip(recipes.map(|all| (bound, all))),
            );
            keys.push(key);
        }
        let make = |(key, (bound, recipes)): (Key, (_, Vec<_>))| {
            let made = make((gpu, functions), (bound, &recipes), key.1).map(Arc::new);
            (key, (made, recipes))
        };
        self.variants.extend(in_parallel(new.into_iter().collect(), make)?);
        Ok(keys.into_iter().map(|key| self.variants[&key.ok_or(NO_RECIPE)?].0.clone()).collect())
    }

    /// No work that uses it is pending.
    pub(crate) unsafe fn free(&mut self, gpu: &Gpu) {
        let Some(functions) = &gpu.counting else { return };
        self.variants
            .drain()
            .filter_map(|(_, (made, _))| made.ok())
            .for_each(|one| one.destroy(gpu, functions));
        self.buffers.drain(..).for_each(|buffer| gpu.device.destroy_buffer(buffer, None));
        self.blocks.free(gpu);
        self.grid = None;
    }
}

unsafe fn make(
    device: (&Gpu, &Functions),
    original @ (bound, recipes): (&Bound, &[Arc<Recipe>]),
    change: Change,
) -> Result<Variant, Reason> {
    let stages: Vec<_> = recipes.iter().flat_map(|recipe| recipe.all_stages()).collect();
    let is_last = |stage: &StageCode| matches!(stage.entry.stage, Stage::Fragment | Stage::Compute);
    let last = stages.iter().copied().find(|stage| is_last(stage));
    let replacement = match (change, last) {
        (Change::Experiment(Experiment::FlatShader), Some(own)) => {
            Some(gpa_spirv::with_flat_colour(&own.code.words, &own.entry))
        }
        (Change::Experiment(Experiment::WithoutTextures), Some(own)) => {
            Some(gpa_spirv::without_texture_reads(&own.code.words, &own.entry))
        }
        (Change::Experiment(_), _) => None,
        (Change::Coverage { address, is_tested }, _) => {
            // It is drawn twice.
            let writes = |stage: &&StageCode| {
                !is_last(stage)
                    && gpa_spirv::describe(&stage.code.words, &stage.entry)
                        .is_ok_and(|own| own.writes_memory)
            };
            let can_gain_stage = matches!((bound, recipes), (Bound::Pipeline(..), [one]) if one.libraries.is_empty() && !one.discards);
            if stages.iter().any(writes) || (last.is_none() && !can_gain_stage) {
                return Err("its coverage cannot be drawn".into());
            }
            Some(gpa_spirv::coverage_shader(
                last.map_or("main", |own| &own.entry.name),
                address,
                is_tested,
                // Where that state is dynamic, a program without a fragment shader has no use for it.
                recipes.first().and_then(|one| one.alpha_to_coverage).unwrap_or(last.is_some()),
            ))
        }
    };
    let replacement = replacement.transpose().map_err(|error| error.to_string())?;
    let code = |stage: &StageCode| {
        Some(replacement.as_ref().filter(|_| is_last(stage)).unwrap_or(&stage.code.words).clone())
    };
    let differences = Differences {
        is_read_only: matches!(change, Change::Coverage { .. }),
        shrinks_scissors: change == Change::Experiment(Experiment::WithoutPixels),
        added_fragment: replacement.as_deref().filter(|_| last.is_none()),
        ..Differences::of_code(&code)
    };
    Variant::new(device, original, &differences)
        .map_err(|reason| format!("its changed shaders could not be compiled: {reason}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_later_batch_has_only_what_is_among_its_frames_costliest() {
        let mut cache = Cache::default();
        let chosen = [(1, 9), (1, 5), (1, 4), (1, 5), (1, 7), (1, 6), (2, 1)]
            .map(|(frame, cost)| cache.is_among_costliest(frame, cost, 2));
        assert_eq!(chosen, [true, true, false, false, true, false, true]);
    }
}
