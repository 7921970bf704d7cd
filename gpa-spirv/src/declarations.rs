//! What a module's decorations and types say about its variables.

use std::collections::{HashMap, HashSet};

use spirv::{BuiltIn, Decoration, Op, StorageClass};

use crate::{
    Binding, Error,
    module::{Instruction, Module, Table, bytes},
};

/// What a value of some type can refer to.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Kind {
    /// Nothing that outlasts the shader, or nothing that it can write.
    #[default]
    Plain,
    /// A pointer to an invocation's own variable, which may hold another pointer or an image.
    Local,
    /// A device address.
    Address,
    /// A pointer to a descriptor, which a load turns into a handle.
    Descriptor,
    /// A pointer into a buffer or image, a storage image or the like, or a composite with one.
    Resource,
}

impl Kind {
    pub(crate) fn of_pointer(class: u32) -> Self {
        use StorageClass::*;
        match StorageClass::from_u32(class) {
            Some(Function | Private) => Self::Local,
            Some(PhysicalStorageBuffer) => Self::Address,
            Some(StorageBuffer | Uniform | Image | AtomicCounter) => Self::Resource,
            Some(UniformConstant | TileAttachmentQCOM) | None => Self::Descriptor,
            Some(_) => Self::Plain,
        }
    }

    /// Whether a write to it is a write to the variable that it came from.
    pub(crate) fn has_origin(self) -> bool {
        matches!(self, Self::Descriptor | Self::Resource)
    }
}

/// An array has its element's.
#[derive(Clone, Copy, Default)]
struct Type {
    kind: Kind,
    /// It, or what it points to, cannot be written in any storage class.
    is_read_only: bool,
    /// It, or what it points to, is a storage buffer even in the `Uniform` class.
    is_buffer_block: bool,
}

#[derive(Clone, Copy, Default)]
struct Decorations {
    set: Option<u32>,
    binding: Option<u32>,
    non_writable: bool,
    buffer_block: bool,
}

pub(crate) struct Declarations {
    types: Table<Type>,
    decorations: HashMap<u32, Decorations>,
    /// Structures and the indices of their members.
    non_writable_members: HashSet<(u32, u32)>,
    /// Instruction sets, such as debug information, that name variables without using them.
    non_semantic_sets: HashSet<u32>,
    /// The variables that can be written.
    pub(crate) writable: Vec<(u32, Option<Binding>)>,
    pub(crate) has_draw_index: bool,
}

impl Declarations {
    pub(crate) fn new(module: &Module<'_>) -> Self {
        Self {
            types: module.table(),
            decorations: HashMap::new(),
            non_writable_members: HashSet::new(),
            non_semantic_sets: HashSet::new(),
            writable: Vec::new(),
            has_draw_index: false,
        }
    }

    pub(crate) fn kind(&self, type_id: u32) -> Kind {
        self.types.get(type_id).kind
    }

    /// Whether a pointer of this type leads to a storage buffer even in the `Uniform` class.
    pub(crate) fn is_buffer_block(&self, type_id: u32) -> bool {
        self.types.get(type_id).is_buffer_block
    }

    pub(crate) fn is_non_semantic(&self, set: u32) -> bool {
        self.non_semantic_sets.contains(&set)
    }

    /// Takes an instruction from before the first function.
    pub(crate) fn read(&mut self, instruction: Instruction<'_>) -> Result<(), Error> {
        match instruction.op {
            Some(Op::ExtInstImport) => {
                let ([set], name) = instruction.split()?;
                if bytes(name).take(12).eq(*b"NonSemantic.") {
                    self.non_semantic_sets.insert(set);
                }
                Ok(())
            }
            Some(Op::Decorate | Op::MemberDecorate) => self.decorate(instruction),
            Some(Op::GroupDecorate) => self.apply_group(instruction),
            Some(Op::Variable | Op::UntypedVariableKHR) => self.declare_variable(instruction),
            Some(op) => self.declare_type(op, instruction),
            None => Ok(()),
        }
    }

    fn decorations(&self, id: u32) -> Decorations {
        self.decorations.get(&id).copied().unwrap_or_default()
    }

    fn decorate(&mut self, instruction: Instruction<'_>) -> Result<(), Error> {
        let (target, member, decoration, rest) = if instruction.op == Some(Op::Decorate) {
            let ([target, decoration], rest) = instruction.split()?;
            (target, None, decoration, rest)
        } else {
            let ([target, member, decoration], rest) = instruction.split()?;
            (target, Some(member), decoration, rest)
        };
        let (all, value) = (&mut self.decorations, rest.first().copied());
        match (Decoration::from_u32(decoration), member) {
            (Some(Decoration::BuiltIn), _) => {
                self.has_draw_index |= value == Some(BuiltIn::DrawIndex as u32);
            }
            (Some(Decoration::NonWritable), Some(member)) => {
                self.non_writable_members.insert((target, member));
            }
            (Some(Decoration::NonWritable), _) => {
                all.entry(target).or_default().non_writable = true
            }
            (Some(Decoration::BufferBlock), _) => {
                all.entry(target).or_default().buffer_block = true
            }
            (Some(Decoration::DescriptorSet), _) => all.entry(target).or_default().set = value,
            (Some(Decoration::Binding), _) => all.entry(target).or_default().binding = value,
            _ => {}
        }
        Ok(())
    }

    fn apply_group(&mut self, instruction: Instruction<'_>) -> Result<(), Error> {
        let ([group], targets) = instruction.split()?;
        let group = self.decorations(group);
        for &target in targets {
            let own = self.decorations.entry(target).or_default();
            own.set = own.set.or(group.set);
            own.binding = own.binding.or(group.binding);
            own.non_writable |= group.non_writable;
            own.buffer_block |= group.buffer_block;
        }
        Ok(())
    }

    fn declare_type(&mut self, op: Op, instruction: Instruction<'_>) -> Result<(), Error> {
        let read_only = Type { is_read_only: true, ..Type::default() };
        let holding = |holds| if holds { Kind::Resource } else { Kind::Plain };
        let declared = match op {
            Op::TypeSampler | Op::TypeAccelerationStructureKHR => read_only,
            Op::TypeImage => match instruction.first()? {
                [_, _, _, _, _, _, 1] => read_only,
                _ => Type { kind: Kind::Resource, ..Type::default() },
            },
            Op::TypeArray | Op::TypeRuntimeArray | Op::TypeSampledImage => {
                let [_, element] = instruction.first()?;
                let element = self.types.get(element);
                Type { kind: holding(element.kind.has_origin()), ..element }
            }
            Op::TypeStruct => {
                let ([id], members) = instruction.split()?;
                let is_read_only = |index| self.non_writable_members.contains(&(id, index));
                Type {
                    kind: holding(members.iter().any(|&member| self.kind(member).has_origin())),
                    is_read_only: (0..members.len() as u32).all(is_read_only),
                    is_buffer_block: self.decorations(id).buffer_block,
                }
            }
            Op::TypePointer => {
                let [_, class, pointee_id] = instruction.first()?;
                let (kind, pointee) = (Kind::of_pointer(class), self.types.get(pointee_id));
                // This finds the handles of types that are newer than this crate.
                if kind == Kind::Descriptor && !pointee.is_read_only {
                    self.types.set(pointee_id, Type { kind: Kind::Resource, ..pointee })?;
                }
                Type { kind, ..pointee }
            }
            Op::TypeUntypedPointerKHR => {
                let [_, class] = instruction.first()?;
                Type { kind: Kind::of_pointer(class), ..Type::default() }
            }
            _ => return Ok(()),
        };
        let [id] = instruction.first()?;
        self.types.set(id, declared)
    }

    fn declare_variable(&mut self, instruction: Instruction<'_>) -> Result<(), Error> {
        let ([pointer, id, class], rest) = instruction.split()?;
        let data = rest.first().filter(|_| instruction.op == Some(Op::UntypedVariableKHR));
        let data = self.types.get(data.copied().unwrap_or(pointer));
        let Decorations { set, binding, non_writable, .. } = self.decorations(id);
        let is_uniform = class == StorageClass::Uniform as u32 && !data.is_buffer_block;
        let is_read_only = is_uniform || data.is_read_only || non_writable;
        if Kind::of_pointer(class).has_origin() && !is_read_only {
            self.writable
                .push((id, set.zip(binding).map(|(set, binding)| Binding { set, binding })));
        }
        Ok(())
    }
}
