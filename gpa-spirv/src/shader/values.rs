//! The type of each value, the size of each type, and which pointers lead into buffers.

use spirv::{Op, Scope, StorageClass};

use super::{Parsed, constants::Constants};
use crate::{
    Error,
    declarations::Declarations,
    module::{Instruction, Table},
};

#[derive(Clone, Copy, Default)]
pub(crate) struct Type {
    /// How many numbers a scalar, vector or matrix holds.
    pub(crate) components: u64,
    /// Its size without padding.
    pub(crate) bytes: u64,
    /// The columns of a matrix.
    pub(crate) columns: u64,
    /// The type that a pointer points to.
    pub(crate) pointee: u32,
    /// The scope of a cooperative matrix.
    scope: Option<Scope>,
    is_buffer_pointer: bool,
}

impl Type {
    fn scalar(bits: u32) -> Self {
        Self { components: 1, bytes: bits.div_ceil(8).into(), ..Self::default() }
    }

    fn repeat(self, count: u64) -> Self {
        let (components, bytes) =
            (self.components.saturating_mul(count), self.bytes.saturating_mul(count));
        Self { components, bytes, ..Self::default() }
    }

    /// One invocation's share of an amount of work on a value of this type.
    pub(crate) fn share(
        self,
        amount: u64,
        workgroup_size: Option<[u32; 3]>,
        subgroup_size: u32,
    ) -> u64 {
        let invocations = match (self.scope, workgroup_size) {
            (None, _) => 1,
            (Some(Scope::Workgroup), Some(size)) => {
                size.into_iter().map(u64::from).fold(1, u64::saturating_mul)
            }
            _ => subgroup_size.into(),
        };
        amount.div_ceil(invocations.max(1))
    }
}

pub(crate) struct Values<'a> {
    pub(crate) constants: Constants<'a>,
    pub(crate) declarations: Declarations,
    /// The first stands for every id that is no type.
    types: Vec<Type>,
    type_indices: Table<u32>,
    type_ids: Table<u32>,
    /// Pointers of the `Uniform` class that lead into a storage buffer.
    in_buffer_block: Table<bool>,
}

impl<'a> Values<'a> {
    pub(super) fn new(parsed: &Parsed<'a>, specialization: &[(u32, u64)]) -> Result<Self, Error> {
        let module = &parsed.module;
        let mut values = Self {
            constants: Constants::new(specialization),
            declarations: Declarations::new(module),
            types: vec![Type::default()],
            type_indices: module.table(),
            type_ids: module.table(),
            in_buffer_block: module.table(),
        };
        for &instruction in parsed.globals() {
            let Self { constants, types, type_indices, .. } = &mut values;
            constants.read(instruction, |id| {
                let Type { components, bytes, .. } = types[type_indices.get(id) as usize];
                // A boolean has no size.
                if components == 1 { bytes.min(8) as u32 * 8 } else { 0 }
            })?;
            values.declarations.read(instruction)?;
            values.read(instruction)?;
        }
        parsed.bodies().iter().try_for_each(|&instruction| values.read(instruction))?;
        Ok(values)
    }

    pub(crate) fn get_type(&self, type_id: u32) -> Type {
        self.types[self.type_indices.get(type_id) as usize]
    }

    pub(crate) fn type_id_of(&self, value: u32) -> u32 {
        self.type_ids.get(value)
    }

    pub(crate) fn type_of(&self, value: u32) -> Type {
        self.get_type(self.type_id_of(value))
    }

    /// Whether a value is a device address or a pointer into a storage buffer.
    pub(crate) fn points_into_buffer(&self, value: u32) -> bool {
        self.type_of(value).is_buffer_pointer || self.in_buffer_block.get(value)
    }

    fn read(&mut self, instruction: Instruction<'_>) -> Result<(), Error> {
        use Op::*;
        if let Some(declared) = self.declared_type(instruction)? {
            let [id] = instruction.first()?;
            self.type_indices.set(id, self.types.len() as u32)?;
            self.types.push(declared);
        } else if let &[type_id, id, ref rest @ ..] = instruction.operands
            // Names and decorations come before all types, so this finds only result types.
            && self.type_indices.get(type_id) != 0
        {
            self.type_ids.set(id, type_id)?;
            let is_inside = match (instruction.op, rest) {
                (Some(AccessChain | InBoundsAccessChain | CopyObject), &[base, ..]) => {
                    self.in_buffer_block.get(base)
                }
                _ => false,
            };
            self.in_buffer_block
                .set(id, is_inside || self.declarations.is_buffer_block(type_id))?;
        }
        Ok(())
    }

    fn declared_type(&self, instruction: Instruction<'_>) -> Result<Option<Type>, Error> {
        use Op::*;
        let Some(op) = instruction.op.filter(|op| op.is_type()) else { return Ok(None) };
        let length = |id| self.constants.get(id).unwrap_or(1);
        Ok(Some(match op {
            TypeBool => Type::scalar(0),
            TypeInt | TypeFloat => Type::scalar(instruction.first::<2>()?[1]),
            TypeVector | TypeMatrix => {
                let [_, element, count] = instruction.first()?;
                Type { columns: count.into(), ..self.get_type(element).repeat(count.into()) }
            }
            TypeVectorIdEXT => {
                let [_, element, count] = instruction.first()?;
                self.get_type(element).repeat(length(count))
            }
            TypeArray => {
                let [_, element, count] = instruction.first()?;
                Type { components: 0, ..self.get_type(element).repeat(length(count)) }
            }
            TypeStruct => {
                let ([_], members) = instruction.split()?;
                let sizes = members.iter().map(|&member| self.get_type(member).bytes);
                Type { bytes: sizes.fold(0, u64::saturating_add), ..Type::default() }
            }
            TypeCooperativeMatrixKHR | TypeCooperativeMatrixNV => {
                let [_, element, scope, rows, columns] = instruction.first()?;
                Type {
                    columns: length(columns),
                    scope: Scope::from_u32(length(scope) as u32),
                    ..self.get_type(element).repeat(length(rows)).repeat(length(columns))
                }
            }
            TypePointer | TypeForwardPointer | TypeUntypedPointerKHR => {
                use StorageClass::*;
                let ([_, class], pointee) = instruction.split()?;
                let class = StorageClass::from_u32(class);
                Type {
                    bytes: 8,
                    pointee: pointee.first().copied().unwrap_or(0),
                    is_buffer_pointer: matches!(class, Some(StorageBuffer | PhysicalStorageBuffer)),
                    ..Type::default()
                }
            }
            _ => Type::default(),
        }))
    }
}
