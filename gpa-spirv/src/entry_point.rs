//! Which shader of a module is meant.

use spirv::{ExecutionModel, Op};

use crate::{
    Error,
    module::{Instruction, Module, string},
};

/// A stage of a pipeline.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[allow(missing_docs)]
pub enum Stage {
    Vertex,
    TessellationControl,
    TessellationEvaluation,
    Geometry,
    Fragment,
    Compute,
    Task,
    Mesh,
    RayGeneration,
    Intersection,
    AnyHit,
    ClosestHit,
    Miss,
    Callable,
}

impl Stage {
    fn of(model: u32) -> Option<Self> {
        use ExecutionModel::*;
        Some(match ExecutionModel::from_u32(model)? {
            Vertex => Self::Vertex,
            TessellationControl => Self::TessellationControl,
            TessellationEvaluation => Self::TessellationEvaluation,
            Geometry => Self::Geometry,
            Fragment => Self::Fragment,
            GLCompute => Self::Compute,
            TaskNV | TaskEXT => Self::Task,
            MeshNV | MeshEXT => Self::Mesh,
            RayGenerationKHR => Self::RayGeneration,
            IntersectionKHR => Self::Intersection,
            AnyHitKHR => Self::AnyHit,
            ClosestHitKHR => Self::ClosestHit,
            MissKHR => Self::Miss,
            CallableKHR => Self::Callable,
            Kernel => return None,
        })
    }
}

/// An entry point, as a pipeline uses it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct EntryPoint {
    /// Its name in the module.
    pub name: String,
    /// Its stage.
    pub stage: Stage,
    /// The `SpecId` and the bits of each specialization constant that the pipeline sets.
    pub specialization: Vec<(u32, u64)>,
    /// How many invocations share a cooperative matrix of subgroup scope. Without it, 32 do.
    pub subgroup_size: Option<u32>,
}

/// Lists a module's entry points for Vulkan's stages, with no specialization.
pub fn entry_points(code: &[u32]) -> Result<Vec<EntryPoint>, Error> {
    let instructions = Module::new(code)?.instructions()?;
    let entry = |Declared { name, stage, .. }| EntryPoint {
        name,
        stage,
        specialization: vec![],
        subgroup_size: None,
    };
    Ok(instructions.into_iter().filter_map(Declared::read).map(entry).collect())
}

/// An `OpEntryPoint`.
pub(crate) struct Declared<'a> {
    pub(crate) instruction: Instruction<'a>,
    pub(crate) stage: Stage,
    pub(crate) function: u32,
    pub(crate) interface: &'a [u32],
    name: String,
}

impl<'a> Declared<'a> {
    fn read(instruction: Instruction<'a>) -> Option<Self> {
        let (Some(Op::EntryPoint), &[model, function, ref rest @ ..]) =
            (instruction.op, instruction.operands)
        else {
            return None;
        };
        let (name, interface) = string(rest);
        Some(Self { instruction, stage: Stage::of(model)?, function, interface, name })
    }

    pub(crate) fn find(globals: &[Instruction<'a>], entry: &EntryPoint) -> Result<Self, Error> {
        let mut all = globals.iter().copied().filter_map(Self::read);
        all.find(|it| it.stage == entry.stage && it.name == entry.name).ok_or(Error::EntryPoint)
    }
}
