//! Runs a program on one row of counts, where setting up blocks would cost more than the arithmetic.

use super::{
    number::Number,
    program::{Instruction, Op, Operand, Program},
};
use crate::{Value, ValueType};

/// Up to here every count is a real, so counts add up as their reals do, bit for bit.
const EXACT_SUM: u64 = 1 << f64::MANTISSA_DIGITS;
/// Registers lie on the stack. Hardly any formula needs more.
const REGISTERS: usize = 32;

impl Program {
    /// The result, unless `count` gives none for an argument or the row would be missing.
    /// [`Self::run`] takes those cases.
    pub(crate) fn run_row<A>(
        &self,
        arguments: &[A],
        count: impl Fn(&A) -> Option<u64>,
        output: ValueType,
    ) -> Option<Value> {
        if self.registers > REGISTERS {
            return None;
        }
        // An argument that the formula ignores must be there too.
        if self.arguments_read != arguments.len() {
            arguments.iter().try_for_each(|argument| count(argument).map(drop))?;
        }
        match (self.arithmetic, output) {
            (ValueType::U64, ValueType::U64) => self.compute_row(arguments, count).map(Value::U64),
            (ValueType::F64, ValueType::F64) => self
                .compute_row(arguments, count)
                .filter(|real: &f64| real.is_finite())
                .map(Value::F64),
            _ => None,
        }
    }

    fn compute_row<T: Number, A>(
        &self,
        arguments: &[A],
        count: impl Fn(&A) -> Option<u64>,
    ) -> Option<T> {
        let mut registers = [T::ZERO; REGISTERS];
        let value = |registers: &[T; REGISTERS], operand: &Operand| match *operand {
            Operand::Argument(index) => count(&arguments[index as usize]).map(T::from_count),
            Operand::Constant(index) => Some(T::from_constant(self.constants[index as usize])),
            Operand::Register(index) => Some(registers[index as usize]),
        };
        for Instruction { op, target, operands, consecutive } in &self.instructions {
            // Most operands are in such sums and maxima, which are quicker in integers.
            let of_counts = match (op, consecutive.clone().map(|range| &arguments[range])) {
                (Op::Add, Some(terms)) => {
                    let add = |(sum, bound): (u64, u64), term| {
                        count(term).map(|term| (sum.wrapping_add(term), bound | term))
                    };
                    let (sum, bound) = terms.iter().try_fold((0, 0), add)?;
                    (bound.saturating_mul(terms.len() as u64) <= EXACT_SUM).then_some(sum)
                }
                (Op::Max, Some(terms)) => {
                    Some(terms.iter().try_fold(0, |most, term| Some(count(term)?.max(most)))?)
                }
                _ => None,
            };
            registers[*target] = match of_counts {
                Some(count) => T::from_count(count),
                None => fold(*op, operands.iter().map(|operand| value(&registers, operand)))?,
            };
        }
        value(&registers, &self.result)
    }
}

#[inline]
fn fold<T: Number>(op: Op, mut operands: impl Iterator<Item = Option<T>>) -> Option<T> {
    let first = operands.next()??;
    let mut all =
        |op: fn(T, T) -> T| operands.try_fold(first, |result, next| Some(op(result, next?)));
    match op {
        Op::Add => all(T::add),
        Op::Subtract => all(T::subtract),
        Op::SubtractClamped => all(T::subtract_clamped),
        Op::Multiply => all(T::multiply),
        Op::DivideOrZero => all(T::divide_or_zero),
        Op::Divide => all(T::divide),
        Op::Min => all(T::least),
        Op::Max => all(T::greatest),
        Op::Select => {
            let (second, condition) = (operands.next()??, operands.next()??);
            Some(if condition == T::ZERO { first } else { second })
        }
    }
}
