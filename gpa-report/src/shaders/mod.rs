//! The shaders of a capture: finding them by a hash, and putting their counts beside their text.

mod write;

use gpa_core::{Results, Shader, ShaderUse};
use gpa_spirv::{EntryPoint, Listing, Profile, Stage};

const STAGES: [(Stage, &str); 14] = [
    (Stage::Vertex, "vertex"),
    (Stage::TessellationControl, "tessellation-control"),
    (Stage::TessellationEvaluation, "tessellation-evaluation"),
    (Stage::Geometry, "geometry"),
    (Stage::Fragment, "fragment"),
    (Stage::Compute, "compute"),
    (Stage::Task, "task"),
    (Stage::Mesh, "mesh"),
    (Stage::RayGeneration, "ray-generation"),
    (Stage::Intersection, "intersection"),
    (Stage::AnyHit, "any-hit"),
    (Stage::ClosestHit, "closest-hit"),
    (Stage::Miss, "miss"),
    (Stage::Callable, "callable"),
];
/// How many shaders a message names.
const MOST_NAMED: usize = 12;

/// What a capture calls a stage.
pub fn stage_word(stage: Stage) -> &'static str {
    STAGES.iter().find(|known| known.0 == stage).map_or("", |known| known.1)
}

/// What a capture keeps of a profile.
pub fn shader_use(pipeline: u64, Profile { entry, blocks }: Profile) -> ShaderUse {
    let mut kept = ShaderUse::default();
    (kept.pipeline, kept.stage) = (pipeline, stage_word(entry.stage).into());
    (kept.entry_point, kept.specialization) = (entry.name, entry.specialization);
    kept.subgroup_size = entry.subgroup_size;
    for gpa_spirv::BlockCount { label, offset, executions, divergent } in blocks {
        let block = gpa_core::BlockCount { label, offset, executions, divergent };
        kept.blocks.extend((executions > 0).then_some(block));
    }
    kept
}

/// `None` for a stage that is newer than this crate.
fn profile(kept: &ShaderUse) -> Option<Profile> {
    let stage = STAGES.iter().find(|known| known.1 == kept.stage)?.0;
    let (name, specialization) = (kept.entry_point.clone(), kept.specialization.clone());
    let block = |&gpa_core::BlockCount { label, offset, executions, divergent }| {
        gpa_spirv::BlockCount { label, offset, executions, divergent }
    };
    Some(Profile {
        entry: EntryPoint { name, stage, specialization, subgroup_size: kept.subgroup_size },
        blocks: kept.blocks.iter().map(block).collect(),
    })
}

/// Why a capture cannot show a shader.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ShaderError {
    /// The capture has none.
    #[error("the capture has no shaders; measure the group ShaderWork to get them")]
    None,
    /// No hash starts as the first text does. The second names some shaders.
    #[error("no shader or pipeline of the capture has the hash {0:?}; its shaders are {1}")]
    Unknown(String, String),
    /// One was needed, and these fit.
    #[error("that hash stands for several shaders; choose one of {0}")]
    Several(String),
    /// The shader of this hash was saved without its code.
    #[error("the capture was saved without the code of shader {0:016x}")]
    NoCode(u64),
    /// The shader of this hash does not fit its counts, or is no SPIR-V.
    #[error("shader {0:016x} cannot be read")]
    Unreadable(u64, #[source] gpa_spirv::Error),
}

/// A shader, with some of its uses.
#[derive(Debug)]
pub(crate) struct Used<'a> {
    pub(crate) shader: &'a Shader,
    pub(crate) uses: Vec<&'a ShaderUse>,
}

impl<'a> Used<'a> {
    /// Each shader that has a use which `is_wanted`, in the order of their stages.
    pub(crate) fn all(
        results: &'a Results,
        is_wanted: impl Fn(&Shader, &ShaderUse) -> bool,
    ) -> Vec<Self> {
        let used = |shader: &'a Shader| Self {
            shader,
            uses: shader.uses.iter().filter(|one| is_wanted(shader, one)).collect(),
        };
        let mut all: Vec<_> =
            results.shaders.iter().map(used).filter(|one| !one.uses.is_empty()).collect();
        all.sort_by_key(|one| STAGES.iter().position(|known| known.1 == one.stage()));
        all
    }

    pub(crate) fn stage(&self) -> &'a str {
        self.uses.first().map_or("", |first| &first.stage)
    }

    fn code(&self) -> Result<&'a [u32], ShaderError> {
        self.shader.code.as_deref().ok_or(ShaderError::NoCode(self.shader.hash))
    }

    pub(crate) fn listing(&self) -> Result<Listing, ShaderError> {
        let profiles: Vec<_> = self.uses.iter().copied().filter_map(profile).collect();
        gpa_spirv::listing(self.code()?, &profiles)
            .map_err(|error| ShaderError::Unreadable(self.shader.hash, error))
    }
}

fn names(all: &[Used<'_>]) -> String {
    let named = all
        .iter()
        .take(MOST_NAMED)
        .map(|one| format!("{:016x} ({})", one.shader.hash, one.stage()));
    let others = (all.len() > MOST_NAMED).then(|| format!("and {} more", all.len() - MOST_NAMED));
    named.chain(others).collect::<Vec<_>>().join(", ")
}

/// The shader that a hash stands for, or those of a pipeline.
#[derive(Debug)]
pub struct ShaderChoice<'a>(Vec<Used<'a>>);

impl<'a> ShaderChoice<'a> {
    /// Finds the shaders, and those of the pipelines, whose hash starts with these digits.
    pub fn find(results: &'a Results, digits: &str) -> Result<Self, ShaderError> {
        let start = digits.trim().trim_matches(['[', ']']).to_ascii_lowercase();
        let fits = |hash: u64| !start.is_empty() && format!("{hash:016x}").starts_with(&start);
        let found = Used::all(results, |shader, one| fits(shader.hash) || fits(one.pipeline));
        match (found.is_empty(), results.shaders.is_empty()) {
            (false, _) => Ok(Self(found)),
            (true, true) => Err(ShaderError::None),
            (true, false) => {
                Err(ShaderError::Unknown(digits.into(), names(&Used::all(results, |_, _| true))))
            }
        }
    }

    /// The SPIR-V, as the bytes of a `.spv` file.
    pub fn spirv(&self) -> Result<Vec<u8>, ShaderError> {
        let [only] = &self.0[..] else { return Err(ShaderError::Several(names(&self.0))) };
        Ok(only.code()?.iter().flat_map(|word| word.to_le_bytes()).collect())
    }
}
