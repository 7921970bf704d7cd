//! One entry point of a module, with all that it can reach.

mod blocks;
mod constants;
mod parts;
mod values;

use std::collections::HashSet;

pub(crate) use blocks::cases;
pub(crate) use parts::{Function, Part, callback, may_stop};
use spirv::{BuiltIn, Decoration, ExecutionMode, Op, StorageClass};
pub(crate) use values::{Type, Values};

use crate::{
    EntryPoint, Error, Stage,
    entry_point::Declared,
    module::{Instruction, Module},
};

/// A module whose instructions have been told apart.
pub(crate) struct Parsed<'a> {
    pub(crate) module: Module<'a>,
    pub(crate) instructions: Vec<Instruction<'a>>,
    first_function: usize,
}

impl<'a> Parsed<'a> {
    pub(crate) fn new(code: &'a [u32]) -> Result<Self, Error> {
        let module = Module::new(code)?;
        let instructions = module.instructions()?;
        let first_function =
            instructions.iter().take_while(|it| it.op != Some(Op::Function)).count();
        Ok(Self { module, instructions, first_function })
    }

    /// The instructions before the first function.
    pub(crate) fn globals(&self) -> &[Instruction<'a>] {
        &self.instructions[..self.first_function]
    }

    /// All the others.
    pub(crate) fn bodies(&self) -> &[Instruction<'a>] {
        &self.instructions[self.first_function..]
    }

    /// The operands of each global instruction with this opcode.
    pub(crate) fn all(&self, op: Op) -> impl Iterator<Item = &'a [u32]> {
        self.globals().iter().filter(move |it| it.op == Some(op)).map(|it| it.operands)
    }

    /// The ids that are this built-in, and the structures that have it as a member.
    fn built_ins(&self, built_in: BuiltIn) -> impl Iterator<Item = u32> {
        let decoration = [Decoration::BuiltIn as u32, built_in as u32];
        let whole = self.all(Op::Decorate).filter(move |it| it.get(1..) == Some(&decoration));
        let members =
            self.all(Op::MemberDecorate).filter(move |it| it.get(2..) == Some(&decoration));
        whole.chain(members).map(|operands| operands[0])
    }
}

pub(crate) struct Shader<'a> {
    pub(crate) parsed: &'a Parsed<'a>,
    pub(crate) entry: Declared<'a>,
    pub(crate) values: Values<'a>,
    pub(crate) workgroup_size: Option<[u32; 3]>,
    pub(crate) subgroup_size: u32,
    /// Each comes before those that it calls, so the entry point is the first.
    pub(crate) functions: Vec<Function>,
    pub(crate) parts: Vec<Part<'a>>,
}

impl<'a> Shader<'a> {
    pub(crate) fn new(parsed: &'a Parsed<'a>, entry: &EntryPoint) -> Result<Self, Error> {
        let values = Values::new(parsed, &entry.specialization)?;
        let subgroup_size = entry.subgroup_size.unwrap_or(32);
        let entry = Declared::find(parsed.globals(), entry)?;
        let (functions, parts) = parts::read(parsed, &values, entry.function)?;
        let mut shader =
            Self { parsed, entry, values, workgroup_size: None, subgroup_size, functions, parts };
        if matches!(shader.entry.stage, Stage::Compute | Stage::Task | Stage::Mesh) {
            shader.workgroup_size = shader.find_workgroup_size();
        }
        Ok(shader)
    }

    /// The operands of an execution mode, if the entry point declares it.
    pub(crate) fn mode(&self, mode: ExecutionMode) -> Option<&'a [u32]> {
        let mut all =
            self.parsed.all(Op::ExecutionMode).chain(self.parsed.all(Op::ExecutionModeId));
        all.find_map(|operands| operands.strip_prefix(&[self.entry.function, mode as u32]))
    }

    /// The variable of the interface that is a built-in, or has it as a member.
    pub(crate) fn built_in(&self, built_in: BuiltIn, class: StorageClass) -> Option<u32> {
        let decorated: HashSet<_> = self.parsed.built_ins(built_in).collect();
        let interface: HashSet<_> = self.entry.interface.iter().collect();
        self.parsed.all(Op::Variable).find_map(|operands| {
            let &[pointer, id, own_class] = operands.first_chunk()?;
            let is_decorated = decorated.contains(&id)
                || decorated.contains(&self.values.get_type(pointer).pointee);
            (own_class == class as u32 && is_decorated && interface.contains(&id)).then_some(id)
        })
    }

    fn find_workgroup_size(&self) -> Option<[u32; 3]> {
        let constants = &self.values.constants;
        // The built-in overrides the execution modes.
        let built_in =
            self.parsed.built_ins(BuiltIn::WorkgroupSize).find_map(|id| constants.members(id));
        match built_in.or_else(|| self.mode(ExecutionMode::LocalSizeId)) {
            Some(ids) => {
                let [x, y, z] = ids.first_chunk()?.map(|id| constants.get(id));
                Some([x? as u32, y? as u32, z? as u32])
            }
            None => self.mode(ExecutionMode::LocalSize)?.first_chunk().copied(),
        }
    }
}
