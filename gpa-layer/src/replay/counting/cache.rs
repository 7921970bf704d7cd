//! Instrumented pipelines and their counters, which are kept from one batch to the next.

use std::{collections::HashMap, hash::Hash, sync::Arc};

use ash::vk;

use super::{Functions, attributes, shaders::CountedShaders};
use crate::{
    measure::{Profiler, launcher},
    replay::{
        Gpu, Reason,
        memory::{Blocks, Location},
        scratch,
        shader_plan::Use,
        variant::{Bound, Differences, Variant, in_parallel},
    },
    state::{Objects, recipe::Recipe, shaders::Shaders},
};

pub(in crate::replay) const NO_RECIPE: &str =
    "its shaders were given as binaries, or with a structure that gpa cannot copy";

/// Where some shaders count.
pub(super) struct Counters {
    pub(super) shaders: Arc<CountedShaders>,
    pub(super) buffer: vk::Buffer,
    address: u64,
}

impl Counters {
    pub(super) fn bytes(&self) -> u64 {
        8 * self.shaders.counters().max(1) as u64
    }
}

/// What to bind in place of the program's shaders.
pub(super) struct Replacement {
    pub(super) variant: Variant,
    pub(super) counters: Arc<Counters>,
}

/// A pipeline's hash, and whether alpha makes its coverage.
type ShadersKey = (u64, bool);

/// A use, with what the layer knows of its shaders.
struct Known<'a> {
    bound: &'a Bound,
    recipes: Vec<Arc<Recipe>>,
    shaders: ShadersKey,
    slot: u32,
}

/// The addresses of the recipes, and the rest of [`Known`].
type ReplacementKey = (Vec<usize>, bool, u32);

impl<'a> Known<'a> {
    fn new(wanted: &'a Use, objects: &Objects) -> Option<Self> {
        let (all, recipes) = (wanted.bound.shaders(objects), wanted.bound.recipes(objects)?);
        let alpha_to_coverage =
            recipes.first()?.alpha_to_coverage.unwrap_or(wanted.sets_alpha_to_coverage);
        let shaders = (Shaders::together(all.into_iter()).hash?, alpha_to_coverage);
        Some(Self { bound: &wanted.bound, recipes, shaders, slot: wanted.slot })
    }

    fn key(&self) -> ReplacementKey {
        (
            self.recipes.iter().map(|one| Arc::as_ptr(one).addr()).collect(),
            self.shaders.1,
            self.slot,
        )
    }
}

#[derive(Default)]
pub(crate) struct Cache {
    shaders: HashMap<ShadersKey, Result<Arc<CountedShaders>, Reason>>,
    /// By shaders and slot. Pipelines that differ only in their state then have the same code, which
    /// a driver compiles once.
    counters: HashMap<(ShadersKey, u32), Result<Arc<Counters>, Reason>>,
    /// Each keeps the recipes of its key alive.
    #[expect(clippy::type_complexity, reason = "it is named nowhere else")]
    replacements: HashMap<ReplacementKey, (Result<Arc<Replacement>, Reason>, Vec<Arc<Recipe>>)>,
    buffers: Vec<vk::Buffer>,
    blocks: Blocks,
}

/// Makes, on all cores, what each key stands for that is not `known`.
fn make_new<'a, K: Eq + Hash + Send, V: Send>(
    all: &'a [Option<Known<'a>>],
    (key, is_known): (impl Fn(&Known<'_>) -> K, impl Fn(&K) -> bool),
    make: impl Fn(&Known<'_>) -> V + Sync,
) -> Result<Vec<(K, V)>, Reason> {
    let new: HashMap<_, _> =
        all.iter().flatten().map(|one| (key(one), one)).filter(|(key, _)| !is_known(key)).collect();
    in_parallel(new.into_iter().collect(), |(key, one)| (key, make(one)))
}

impl Cache {
    /// The replacement for each use, or why its work cannot be counted.
    pub(super) unsafe fn replacements(
        &mut self,
        (gpu, functions): (&Gpu, &Functions),
        profiler: &Profiler,
        uses: &[Use],
    ) -> Result<Vec<Result<Arc<Replacement>, Reason>>, Reason> {
        let objects = &*profiler.device.objects;
        let all: Vec<_> = uses.iter().map(|one| Known::new(one, objects)).collect();

        let is_described = |hash: &u64| profiler.pipelines.contains_key(hash);
        let described = make_new(&all, (|one| one.shaders.0, is_described), |one| {
            one.recipes
                .iter()
                .flat_map(|recipe| recipe.all_stages())
                .for_each(|stage| launcher::save_shader(&stage.code));
            attributes::of(gpu, functions, one.bound, &one.recipes)
        })?;
        described
            .into_iter()
            .for_each(|(hash, attributes)| _ = profiler.pipelines.insert(hash, attributes));

        let instrumented =
            make_new(&all, (|one| one.shaders, |key| self.shaders.contains_key(key)), |one| {
                let stages: Vec<_> =
                    one.recipes.iter().flat_map(|recipe| recipe.all_stages()).collect();
                CountedShaders::new(functions, one.shaders.0, &stages, one.shaders.1).map(Arc::new)
            })?;
        self.shaders.extend(instrumented);

        for one in all.iter().flatten() {
            self.counters.entry((one.shaders, one.slot)).or_insert_with(|| {
                let mut counters = Counters {
                    shaders: self.shaders[&one.shaders].clone()?,
                    buffer: Default::default(),
                    address: 0,
                };
                let usage = vk::BufferUsageFlags::STORAGE_BUFFER
                    | vk::BufferUsageFlags::SHADER_DEVICE_ADDRESS;
                let owners = (&mut self.blocks, &mut self.buffers);
                counters.buffer = scratch::buffer(
                    (gpu, objects),
                    owners,
                    counters.bytes(),
                    Location::Device,
                    usage,
                )
                .map_err(|_| super::NO_MEMORY)?
                .handle;
                counters.address = functions.address(counters.buffer);
                Ok(Arc::new(counters))
            });
        }

        let counters = &self.counters;
        let replace = |one: &Known<'_>| {
            let counters = counters[&(one.shaders, one.slot)].clone()?;
            let code = |stage: &_| counters.shaders.code(stage, counters.address);
            let differences = Differences {
                is_read_only: counters.shaders.only_count,
                ..Differences::of_code(&code)
            };
            let variant = Variant::new((gpu, functions), (one.bound, &one.recipes), &differences);
            let variant = variant.map_err(|reason| {
                format!("its instrumented shaders could not be compiled: {reason}")
            })?;
            Ok(Arc::new(Replacement { variant, counters }))
        };
        let made =
            make_new(&all, (|one| one.key(), |key| self.replacements.contains_key(key)), |one| {
                (replace(one), one.recipes.clone())
            })?;
        self.replacements.extend(made);
        let found = |one: &Option<Known<'_>>| {
            self.replacements[&one.as_ref().ok_or(NO_RECIPE)?.key()].0.clone()
        };
        Ok(all.iter().map(found).collect())
    }

    /// No work that uses it is pending.
    pub(crate) unsafe fn free(&mut self, gpu: &Gpu) {
        let Some(functions) = gpu.counting.as_ref().filter(|_| !self.shaders.is_empty()) else {
            return;
        };
        let made = self.replacements.values().filter_map(|(made, _)| made.as_ref().ok());
        made.for_each(|one| one.variant.destroy(gpu, functions));
        self.buffers.iter().for_each(|&buffer| gpu.device.destroy_buffer(buffer, None));
        self.blocks.free(gpu);
        *self = Self::default();
    }
}
