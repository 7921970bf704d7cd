//! The compiled form of a formula, and the assembler that both parsers feed.

use std::{collections::HashSet, ops::Range};

use super::FormulaError;
use crate::{ValueType, limits};

/// A number as each type of arithmetic sees it. A count above 2^53 has no exact real.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Constant {
    pub(crate) count: u64,
    pub(crate) real: f64,
}

impl Constant {
    pub(crate) fn count(count: u64) -> Self {
        Self { count, real: count as f64 }
    }

    pub(crate) fn real(real: f64) -> Self {
        // Negative numbers wrap, like the rest of `u64` arithmetic.
        Self { count: if real < 0.0 { real as i64 as u64 } else { real as u64 }, real }
    }

    pub(crate) fn parse(text: &str) -> Option<Self> {
        let real = || text.parse().ok().filter(|real: &f64| real.is_finite()).map(Self::real);
        text.parse().ok().map(Self::count).or_else(real)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Operand {
    Argument(u32),
    Constant(u32),
    Register(u32),
}

/// All but `Select` fold their operands from the left, so a sum of 96 inputs is one instruction.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Op {
    Add,
    Subtract,
    /// A negative real becomes 0; counts wrap.
    SubtractClamped,
    Multiply,
    DivideOrZero,
    /// Division by zero gives NaN, which every other operation passes on.
    Divide,
    Min,
    Max,
    /// Of three operands, the second if the third is not 0, else the first.
    Select,
}

#[derive(Debug)]
pub(super) struct Instruction {
    pub(super) op: Op,
    /// Never one of the operands.
    pub(super) target: usize,
    pub(super) operands: Vec<Operand>,
    /// The operands again, if they are arguments that follow each other, upwards or downwards.
    pub(super) consecutive: Option<Range<usize>>,
}

fn consecutive(operands: &[Operand]) -> Option<Range<usize>> {
    let (&Operand::Argument(first), &Operand::Argument(last)) =
        operands.first().zip(operands.last())?
    else {
        return None;
    };
    let (low, high) = (first.min(last), first.max(last));
    let expected = || (low..=high).map(Operand::Argument);
    let given = || operands.iter().copied();
    (given().eq(expected()) || given().eq(expected().rev()))
        .then_some(low as usize..high as usize + 1)
}

#[derive(Debug)]
pub(crate) struct Program {
    pub(super) arithmetic: ValueType,
    pub(super) instructions: Vec<Instruction>,
    pub(super) constants: Vec<Constant>,
    pub(super) registers: usize,
    pub(super) result: Operand,
    /// How many different arguments it reads.
    pub(super) arguments_read: usize,
    /// The number of operands: a measure of both memory and the work for one row.
    pub(crate) size: usize,
}

impl Program {
    pub(crate) fn is_identity(&self) -> bool {
        matches!(self.result, Operand::Argument(0))
    }

    /// The program that returns its one argument.
    pub(crate) fn identity(value_type: ValueType) -> Self {
        Assembler::default().finish(Operand::Argument(0), value_type)
    }
}

/// Collects instructions, each of which writes a register of its own until [`Self::finish`].
#[derive(Default)]
pub(super) struct Assembler {
    instructions: Vec<Instruction>,
    constants: Vec<Constant>,
    size: usize,
}

impl Assembler {
    pub(super) fn constant(&mut self, constant: Constant) -> Operand {
        self.constants.push(constant);
        Operand::Constant(self.constants.len() as u32 - 1)
    }

    pub(super) fn emit(&mut self, op: Op, operands: impl Into<Vec<Operand>>) -> Operand {
        let (target, operands): (_, Vec<_>) = (self.instructions.len(), operands.into());
        self.size += operands.len();
        self.instructions.push(Instruction {
            op,
            target,
            consecutive: consecutive(&operands),
            operands,
        });
        Operand::Register(target as u32)
    }

    pub(super) fn check_size(&self, at: usize) -> Result<(), FormulaError> {
        match self.size > limits::FORMULA_OPERANDS {
            true => Err(FormulaError::new(
                at,
                format!("more than {} operands", limits::FORMULA_OPERANDS),
            )),
            false => Ok(()),
        }
    }

    /// Reuses each register after its last reader, so that the working set stays in cache.
    pub(super) fn finish(mut self, mut result: Operand, arithmetic: ValueType) -> Program {
        let (mut readers, mut arguments) = (vec![0_u32; self.instructions.len()], HashSet::new());
        for operand in self.instructions.iter().flat_map(|step| &step.operands).chain([&result]) {
            match *operand {
                Operand::Register(register) => readers[register as usize] += 1,
                Operand::Argument(index) => _ = arguments.insert(index),
                Operand::Constant(_) => {}
            }
        }
        let (mut assigned, mut free, mut registers) = (Vec::new(), Vec::new(), 0);
        for instruction in &mut self.instructions {
            instruction.target = free.pop().unwrap_or(registers);
            registers = registers.max(instruction.target + 1);
            assigned.push(instruction.target);
            for operand in &mut instruction.operands {
                if let Operand::Register(register) = operand {
                    let writer = *register as usize;
                    *register = assigned[writer] as u32;
                    readers[writer] -= 1;
                    if readers[writer] == 0 {
                        free.push(assigned[writer]);
                    }
                }
            }
        }
        if let Operand::Register(register) = &mut result {
            *register = assigned[*register as usize] as u32;
        }
        let Self { instructions, constants, size } = self;
        let (arguments_read, size) = (arguments.len(), size + 1);
        Program { arithmetic, instructions, constants, registers, result, arguments_read, size }
    }
}
