//! The instrumented shaders of one pipeline, whose counters lie one after the other.

use std::ops::Range;

use gpa_core::Shader;
use gpa_report::stage_word;
use gpa_spirv::{
    Description, EntryPoint, FragmentMode, Instrumented, Options, Profile, Stage, Work,
};
use gpa_vulkan::CommandWork;

use super::Functions;
use crate::{replay::Reason, state::recipe::StageCode};

struct Counted {
    stage: StageCode,
    /// That of `stage`, with the device's size of subgroups if it requires none.
    entry: EntryPoint,
    description: Description,
    instrumented: Instrumented,
    counters: Range<usize>,
}

pub(super) struct CountedShaders {
    /// The pipeline's hash.
    pub(super) pipeline: u64,
    all: Vec<Counted>,
    /// Whether these only count, so that the program's own shaders must draw after them.
    pub(super) only_count: bool,
}

/// Counting is a side effect, with which a driver tests depth only after the shader. The tests can
/// be forced ahead of it again, but then a fragment that the shader drops would have written depth.
fn fragment_mode(own: &Description, has_alpha_to_coverage: bool) -> FragmentMode {
    if own.has_early_tests || own.writes_depth_or_stencil || own.writes_memory {
        FragmentMode::AsGiven
    } else if own.drops_coverage || has_alpha_to_coverage {
        FragmentMode::CountOnly
    } else {
        FragmentMode::EarlyTests
    }
}

impl CountedShaders {
    pub(super) fn new(
        functions: &Functions,
        pipeline: u64,
        stages: &[&StageCode],
        has_alpha_to_coverage: bool,
    ) -> Result<Self, Reason> {
        let mut own = Self { pipeline, all: Vec::new(), only_count: false };
        for &stage in stages {
            if own.find(stage).is_some() {
                continue;
            }
            let (words, mut entry, word) =
                (&stage.code.words, stage.entry.clone(), stage_word(stage.entry.stage));
            entry.subgroup_size.get_or_insert(functions.subgroup_size);
            let failed = |error| {
                format!(
                    "its {word} shader {:016x} cannot be instrumented: {error}",
                    stage.code.hash
                )
            };
            let description = gpa_spirv::describe(words, &entry).map_err(failed)?;
            let fragment = (entry.stage == Stage::Fragment)
                .then(|| fragment_mode(&description, has_alpha_to_coverage));
            let options = Options {
                fragment: fragment.unwrap_or_default(),
                ..functions.options(entry.stage)
            };
            let instrumented = gpa_spirv::instrument(words, &entry, options).map_err(failed)?;
            let counters = own.counters()..own.counters() + instrumented.counters();
            own.only_count |= fragment == Some(FragmentMode::CountOnly);
            own.all.push(Counted {
                stage: stage.clone(),
                entry,
                description,
                instrumented,
                counters,
            });
        }
        if own.only_count && own.all.iter().any(|one| one.description.writes_memory) {
            return Err("counting fragments that may be discarded takes a second draw, and its earlier stages write to memory".into());
        }
        Ok(own)
    }

    fn find(&self, stage: &StageCode) -> Option<&Counted> {
        self.all.iter().find(|one| one.stage == *stage)
    }

    pub(super) fn counters(&self) -> usize {
        self.all.last().map_or(0, |last| last.counters.end)
    }

    /// The code for one of its stages, when the counters of all begin at `address`.
    pub(super) fn code(&self, stage: &StageCode, address: u64) -> Option<Vec<u32>> {
        self.find(stage).map(|one| one.instrumented.code(address + 8 * one.counters.start as u64))
    }

    pub(super) fn work(&self, counters: &[u64]) -> CommandWork {
        let (mut sum, mut by_stage, mut lacks_divergence) = (Work::default(), [0; 3], false);
        for one in &self.all {
            let work = one.instrumented.work(&counters[one.counters.clone()]);
            let main = [Stage::Vertex, Stage::Fragment, Stage::Compute]
                .iter()
                .position(|&main| main == one.stage.entry.stage);
            main.inspect(|&position| by_stage[position] = work.alu_ops);
            lacks_divergence |= work.branches > 0 && !one.instrumented.counts_divergence();
            sum += work;
        }
        let [vertex, fragment, compute] = by_stage;
        let values = [
            sum.alu_ops,
            vertex,
            fragment,
            compute,
            sum.transcendental_ops,
            sum.texture_samples,
            sum.buffer_bytes_read,
            sum.buffer_bytes_written,
            sum.atomic_ops,
            sum.branches,
            sum.divergent_branches,
            sum.discards,
            sum.image_writes,
        ];
        CommandWork { values, lacks_divergence }
    }

    /// What a capture keeps of these counts. Their code is saved apart.
    pub(super) fn for_capture(&self, counters: &[u64]) -> impl Iterator<Item = Shader> {
        self.all.iter().map(|one| {
            let blocks = one.instrumented.blocks(&counters[one.counters.clone()]);
            let mut shader = Shader::new(one.stage.code.hash);
            shader.uses.push(gpa_report::shader_use(
                self.pipeline,
                Profile { entry: one.entry.clone(), blocks },
            ));
            shader
        })
    }
}
