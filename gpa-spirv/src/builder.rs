//! Writes new declarations and instructions, with ids that the module does not use.

use std::collections::HashMap;

use spirv::{Op, Scope, StorageClass};

use crate::shader::Parsed;

/// Appends an instruction, which the caller knows to have fewer than 65,535 operands.
pub(crate) fn encode(words: &mut Vec<u32>, op: Op, operands: &[u32]) {
    words.push((operands.len() as u32 + 1) << 16 | op as u32);
    words.extend(operands);
}

pub(crate) struct Builder<'a> {
    parsed: &'a Parsed<'a>,
    pub(crate) bound: u32,
    pub(crate) decorations: Vec<u32>,
    /// Types, constants and variables.
    pub(crate) declarations: Vec<u32>,
    /// Instructions for functions, which the caller takes.
    pub(crate) code: Vec<u32>,
    /// The new variables.
    pub(crate) variables: Vec<(u32, StorageClass)>,
    pub(crate) uint: u32,
    pub(crate) bool: u32,
    constants: HashMap<u32, u32>,
    /// The label of the block that is being written.
    block: u32,
}

impl<'a> Builder<'a> {
    pub(crate) fn new(parsed: &'a Parsed<'a>) -> Self {
        let (decorations, declarations, code, variables, constants) = Default::default();
        let mut builder = Self {
            parsed,
            bound: parsed.module.bound as u32,
            decorations,
            declarations,
            code,
            variables,
            uint: 0,
            bool: 0,
            constants,
            block: 0,
        };
        builder.uint = builder.unique_type(Op::TypeInt, &[32, 0]);
        builder.bool = builder.unique_type(Op::TypeBool, &[]);
        builder
    }

    pub(crate) fn id(&mut self) -> u32 {
        self.bound += 1;
        self.bound - 1
    }

    /// A type that a module may declare only once. Ask for each only once, too.
    pub(crate) fn unique_type(&mut self, op: Op, operands: &[u32]) -> u32 {
        let existing = self.parsed.all(op).find(|it| it.get(1..) == Some(operands));
        existing.map_or_else(|| self.new_type(op, operands), |it| it[0])
    }

    pub(crate) fn new_type(&mut self, op: Op, operands: &[u32]) -> u32 {
        let id = self.id();
        encode(&mut self.declarations, op, &[&[id], operands].concat());
        id
    }

    pub(crate) fn pointer_type(&mut self, class: StorageClass, pointee: u32) -> u32 {
        self.new_type(Op::TypePointer, &[class as u32, pointee])
    }

    /// Declares a constant or variable.
    pub(crate) fn declare(&mut self, op: Op, type_id: u32, operands: &[u32]) -> u32 {
        let id = self.id();
        encode(&mut self.declarations, op, &[&[type_id, id], operands].concat());
        id
    }

    pub(crate) fn constant(&mut self, value: u32) -> u32 {
        if let Some(&id) = self.constants.get(&value) {
            return id;
        }
        let id = self.declare(Op::Constant, self.uint, &[value]);
        self.constants.insert(value, id);
        id
    }

    pub(crate) fn variable(&mut self, pointer_type: u32, class: StorageClass) -> u32 {
        let id = self.declare(Op::Variable, pointer_type, &[class as u32]);
        self.variables.push((id, class));
        id
    }

    pub(crate) fn decorate(&mut self, op: Op, operands: &[u32]) {
        encode(&mut self.decorations, op, operands);
    }

    /// Writes an instruction that has no result.
    pub(crate) fn emit(&mut self, op: Op, operands: &[u32]) {
        encode(&mut self.code, op, operands);
    }

    /// Writes one that has.
    pub(crate) fn value(&mut self, op: Op, type_id: u32, operands: &[u32]) -> u32 {
        let id = self.id();
        self.code.extend([(operands.len() as u32 + 3) << 16 | op as u32, type_id, id]);
        self.code.extend(operands);
        id
    }

    pub(crate) fn integer(&mut self, op: Op, operands: &[u32]) -> u32 {
        self.value(op, self.uint, operands)
    }

    pub(crate) fn boolean(&mut self, op: Op, operands: &[u32]) -> u32 {
        self.value(op, self.bool, operands)
    }

    /// `value` if `condition` holds, and otherwise 0.
    pub(crate) fn zero_unless(&mut self, condition: u32, value: u32) -> u32 {
        let zero = self.constant(0);
        self.integer(Op::Select, &[condition, value, zero])
    }

    pub(crate) fn mask(&mut self, value: u32, mask: u32) -> u32 {
        let mask = self.constant(mask);
        self.integer(Op::BitwiseAnd, &[value, mask])
    }

    pub(crate) fn is_not_zero(&mut self, value: u32) -> u32 {
        let zero = self.constant(0);
        self.boolean(Op::INotEqual, &[value, zero])
    }

    pub(crate) fn subgroup(&mut self, op: Op, type_id: u32, operands: &[u32]) -> u32 {
        let scope = self.constant(Scope::Subgroup as u32);
        self.value(op, type_id, &[&[scope], operands].concat())
    }

    pub(crate) fn label(&mut self, id: u32) {
        self.emit(Op::Label, &[id]);
        self.block = id;
    }

    /// Writes an `if`. Returns what `body` does, and the blocks that lead to what follows: from the
    /// body, and past it.
    pub(crate) fn when<T>(
        &mut self,
        condition: u32,
        body: impl FnOnce(&mut Self) -> T,
    ) -> (T, [u32; 2]) {
        let (header, first, merge) = (self.block, self.id(), self.id());
        self.emit(Op::SelectionMerge, &[merge, 0]);
        self.emit(Op::BranchConditional, &[condition, first, merge]);
        self.label(first);
        let (result, last) = (body(self), self.block);
        self.emit(Op::Branch, &[merge]);
        self.label(merge);
        (result, [last, header])
    }
}
