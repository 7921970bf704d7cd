//! Runs a program over columns, an instruction at a time on a block of rows, so that the cost of
//! interpreting is shared and the inner loops are vectorised.

use rayon::prelude::*;

use super::{
    number::Number,
    program::{Instruction, Op, Operand, Program},
};
use crate::{Column, Missing, MissingKind, ValueType, column::is_count};

/// Long enough for the prefetcher to follow a column, short enough for the first-level cache.
const BLOCK_ROWS: usize = 1024;
/// Blocks get shorter where all registers together would hold more numbers than this.
const SCRATCH_NUMBERS: usize = 64 * 1024;
/// The operands times rows of one parallel task: some hundred microseconds.
const TASK_WORK: usize = 1 << 19;

impl Program {
    /// Every argument has at least `rows` rows.
    pub(crate) fn run(&self, arguments: &[&Column], rows: usize, output: ValueType) -> Column {
        let bits = match (self.result, self.arithmetic) {
            (Operand::Argument(index), _) if arguments[index as usize].value_type() == output => {
                return Self::finish_copy(arguments[index as usize], arguments, rows);
            }
            (_, ValueType::U64) => self.compute::<u64>(arguments, rows),
            (_, ValueType::F64) => self.compute::<f64>(arguments, rows),
        };
        let mut column = Column::from_bits(self.arithmetic, bits);
        inherit_missing(&mut column, arguments);
        arguments.iter().for_each(|argument| reject_inputs(&mut column, argument));
        let divides = || self.instructions.iter().any(|instruction| instruction.op == Op::Divide);
        reject_reals(&mut column, |real| real.is_nan() && divides(), "the formula divides by zero");
        reject_reals(&mut column, |real| !real.is_finite(), NOT_FINITE);
        if output == self.arithmetic {
            return column;
        }
        reject_reals(&mut column, |real| !is_count(real), "the result does not fit a count");
        let mut converted = Column::new(output);
        converted.extend(column.iter());
        converted
    }

    fn finish_copy(source: &Column, arguments: &[&Column], rows: usize) -> Column {
        let mut column = Column::from_bits(source.value_type(), source.bits()[..rows].to_vec());
        inherit_missing(&mut column, arguments);
        reject_reals(&mut column, |real| !real.is_finite(), NOT_FINITE);
        column
    }

    fn compute<T: Number>(&self, arguments: &[&Column], rows: usize) -> Vec<u64> {
        let mut bits = vec![0; rows];
        let task_rows = (TASK_WORK / self.size).max(BLOCK_ROWS);
        if rows < 2 * task_rows {
            self.compute_rows::<T>(arguments, 0, &mut bits);
        } else {
            let tasks = bits.par_chunks_mut(task_rows).enumerate();
            tasks.for_each(|(task, out)| self.compute_rows::<T>(arguments, task * task_rows, out));
        }
        bits
    }

    fn compute_rows<T: Number>(&self, arguments: &[&Column], first: usize, out: &mut [u64]) {
        // Two more than the program's: the result, and the condition of a `Select`.
        let registers = self.registers + 2;
        let width = (SCRATCH_NUMBERS / registers).min(BLOCK_ROWS).min(out.len()).max(1);
        let mut scratch = vec![T::ZERO; registers * width];
        let mut registers: Vec<&mut [T]> = scratch.chunks_exact_mut(width).collect();
        let (registers, [result, condition]) = registers.split_at_mut(self.registers) else {
            return;
        };
        for (index, out) in out.chunks_mut(width).enumerate() {
            let first = first + index * width;
            for instruction in &self.instructions {
                let target = std::mem::take(&mut registers[instruction.target]);
                let block = Block { program: self, arguments, registers, first };
                block.execute(instruction, &mut target[..out.len()], condition);
                registers[instruction.target] = target;
            }
            let block = Block { program: self, arguments, registers, first };
            block.fold(&mut result[..out.len()], &[self.result], |_, value| value);
            out.iter_mut().zip(result.iter()).for_each(|(out, value)| *out = value.to_bits());
        }
    }
}

const NOT_FINITE: &str = "the result is not a finite number";

/// The operands of the rows from `first` on.
struct Block<'a, T> {
    program: &'a Program,
    arguments: &'a [&'a Column],
    registers: &'a [&'a mut [T]],
    first: usize,
}

impl<T: Number> Block<'_, T> {
    fn execute(&self, instruction: &Instruction, target: &mut [T], condition: &mut [T]) {
        let (head, rest) = instruction.operands.split_at(1);
        self.fold(target, head, |_, value| value);
        match instruction.op {
            Op::Add => self.fold(target, rest, T::add),
            Op::Subtract => self.fold(target, rest, T::subtract),
            Op::SubtractClamped => self.fold(target, rest, T::subtract_clamped),
            Op::Multiply => self.fold(target, rest, T::multiply),
            Op::DivideOrZero => self.fold(target, rest, T::divide_or_zero),
            Op::Divide => self.fold(target, rest, T::divide),
            Op::Min => self.fold(target, rest, T::least),
            Op::Max => self.fold(target, rest, T::greatest),
            Op::Select => {
                let condition = &mut condition[..target.len()];
                self.fold(condition, &rest[1..], |_, value| value);
                self.zip(
                    target.iter_mut().zip(condition),
                    rest[0],
                    |(target, condition), value| {
                        *target = if *condition == T::ZERO { *target } else { value };
                    },
                );
            }
        }
    }

    fn fold(&self, target: &mut [T], operands: &[Operand], op: impl Fn(T, T) -> T) {
        for &operand in operands {
            self.zip(target.iter_mut(), operand, |target, value| *target = op(*target, value));
        }
    }

    /// Columns are converted as they are read, so no input is ever copied.
    #[inline]
    fn zip<I: Iterator>(&self, rows: I, operand: Operand, apply: impl Fn(I::Item, T)) {
        match operand {
            Operand::Constant(index) => {
                let value = T::from_constant(self.program.constants[index as usize]);
                rows.for_each(|row| apply(row, value));
            }
            Operand::Register(index) => {
                let values = self.registers[index as usize].iter();
                rows.zip(values).for_each(|(row, &value)| apply(row, value));
            }
            Operand::Argument(index) => {
                let column = self.arguments[index as usize];
                let rows = rows.zip(&column.bits()[self.first..]);
                match column.value_type() {
                    ValueType::U64 => rows.for_each(|(row, &bits)| apply(row, T::from_count(bits))),
                    ValueType::F64 => {
                        rows.for_each(|(row, &bits)| apply(row, T::from_real(f64::from_bits(bits))))
                    }
                }
            }
        }
    }
}

/// A row takes the reason of its first missing argument.
fn inherit_missing(column: &mut Column, arguments: &[&Column]) {
    for argument in arguments.iter().filter(|argument| argument.has_missing()) {
        for row in 0..column.len() {
            if let (Some(missing), None) = (argument.missing(row), column.missing(row)) {
                column.set_missing(row, missing);
            }
        }
    }
}

/// Arithmetic would turn some of these into plausible numbers: `1 / inf` is 0, and so is -4 as a
/// count.
fn reject_inputs(column: &mut Column, argument: &Column) {
    if argument.value_type() != ValueType::F64 {
        return;
    }
    let (is_usable, reason): (fn(f64) -> bool, _) = match column.value_type() {
        ValueType::U64 => (is_count, "an input is negative or too large for a count"),
        ValueType::F64 => (f64::is_finite, "an input is not a finite number"),
    };
    let mut missing = None;
    for row in 0..column.len() {
        if !is_usable(f64::from_bits(argument.bits()[row])) && column.missing(row).is_none() {
            let missing = missing.get_or_insert_with(|| Missing::new(MissingKind::Invalid, reason));
            column.set_missing(row, missing);
        }
    }
}

fn reject_reals(column: &mut Column, is_bad: impl Fn(f64) -> bool, reason: &str) {
    if column.value_type() != ValueType::F64 {
        return;
    }
    let is_bad = |bits: &u64| is_bad(f64::from_bits(*bits));
    let Some(first) = column.bits().iter().position(is_bad) else { return };
    let missing = Missing::new(MissingKind::Undefined, reason);
    for row in first..column.len() {
        if is_bad(&column.bits()[row]) {
            column.set_missing(row, &missing);
        }
    }
}
