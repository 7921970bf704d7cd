//! The postfix notation of AMD's catalogs.

use super::{
    FormulaError,
    program::{Assembler, Constant, Op, Operand, Program},
};
use crate::{ValueType, error::excerpt};

/// Compiles a formula whose arguments are a counter's `inputs` raw counters.
pub(crate) fn compile(
    text: &str,
    inputs: usize,
    arithmetic: ValueType,
    constant: impl Fn(&str) -> Option<Constant>,
) -> Result<Program, FormulaError> {
    FormulaError::check_length(text)?;
    let mut assembler = Assembler::default();
    let mut stack = Vec::new();
    for token in text.split(|c: char| c == ',' || c.is_whitespace()).filter(|t| !t.is_empty()) {
        let at = token.as_ptr().addr() - text.as_ptr().addr();
        let fault =
            |problem: &str| FormulaError::new(at, format!("`{}` {problem}", excerpt(token)));
        if token.bytes().all(|byte| byte.is_ascii_digit()) {
            let index = token.parse().ok().filter(|&index: &u32| (index as usize) < inputs);
            let problem = || fault(&format!("names a missing input: `raw` lists {inputs}, from 0"));
            stack.push(Operand::Argument(index.ok_or_else(problem)?));
        } else if let Some(number) = token.strip_prefix('(') {
            let number = number.strip_suffix(')').and_then(Constant::parse);
            stack.push(assembler.constant(number.ok_or_else(|| fault("is not a number"))?));
        } else if let Some((operator, n)) = Operator::parse(token) {
            if n == 0 {
                return Err(fault("needs a count of at least 1"));
            }
            let (needs, holds) = (operator.operands(n), stack.len());
            let problem = || fault(&format!("takes {needs} values, and the stack holds {holds}"));
            let operands = stack.split_off(holds.checked_sub(needs).ok_or_else(problem)?);
            operator.emit(operands, &mut assembler, &mut stack);
            assembler.check_size(at)?;
        } else {
            let value = constant(token).ok_or_else(|| fault("is no operator or constant"))?;
            stack.push(assembler.constant(value));
        }
    }
    match stack[..] {
        [result] => Ok(assembler.finish(result, arithmetic)),
        _ => Err(FormulaError::new(text.len(), format!("{} values remain, not one", stack.len()))),
    }
}

#[derive(Clone, Copy)]
enum Operator {
    Binary(Op),
    Reduce(Op),
    Average,
    IfNotZero,
    CompareMax,
    Pairwise(Op),
    ScalarFirst(Op),
    ScalarDivide,
}

impl Operator {
    fn parse(token: &str) -> Option<(Self, usize)> {
        let name = token.trim_end_matches(|c: char| c.is_ascii_digit());
        let digits = &token[name.len()..];
        let operator = match (name.to_ascii_lowercase().as_str(), digits) {
            ("+", "") => Self::Binary(Op::Add),
            ("-", "") => Self::Binary(Op::Subtract),
            ("*", "") => Self::Binary(Op::Multiply),
            ("/", "") => Self::Binary(Op::DivideOrZero),
            ("ifnotzero", "") => Self::IfNotZero,
            ("sum", _) => Self::Reduce(Op::Add),
            ("max", _) => Self::Reduce(Op::Max),
            ("min", _) => Self::Reduce(Op::Min),
            ("avg", _) => Self::Average,
            ("comparemax", _) => Self::CompareMax,
            ("vecsum", _) => Self::Pairwise(Op::Add),
            ("vecsub", _) => Self::Pairwise(Op::Subtract),
            ("vecdiv", _) => Self::Pairwise(Op::DivideOrZero),
            ("scalarmul", _) => Self::ScalarFirst(Op::Multiply),
            ("scalarsub", _) => Self::ScalarFirst(Op::SubtractClamped),
            ("scalardiv", _) => Self::ScalarDivide,
            _ => return None,
        };
        Some((operator, if digits.is_empty() { 2 } else { digits.parse().ok()? }))
    }

    fn operands(self, n: usize) -> usize {
        match self {
            Self::Binary(_) | Self::Reduce(_) | Self::Average => n,
            Self::IfNotZero => 3,
            Self::CompareMax | Self::Pairwise(_) => n.saturating_mul(2),
            Self::ScalarFirst(_) | Self::ScalarDivide => n.saturating_add(1),
        }
    }

    fn emit(self, mut operands: Vec<Operand>, asm: &mut Assembler, stack: &mut Vec<Operand>) {
        let count = operands.len();
        let (left, right) = operands.split_at(count / 2);
        match self {
            Self::Binary(op) => stack.push(asm.emit(op, operands)),
            Self::IfNotZero => stack.push(asm.emit(Op::Select, operands)),
            Self::Reduce(op) => {
                // Reals round, so the order shows in the last bit.
                operands.reverse();
                stack.push(asm.emit(op, operands));
            }
            Self::Average => {
                operands.reverse();
                let sum = asm.emit(Op::Add, operands);
                let count = asm.constant(Constant::count(count as u64));
                stack.push(asm.emit(Op::DivideOrZero, [sum, count]));
            }
            Self::CompareMax => {
                // Starting from any chosen value, not from 0, keeps a negative maximum right.
                let chosen = || left.iter().zip(right);
                let zero = asm.constant(Constant::count(0));
                let any = chosen().fold(zero, |any, (&v, &c)| asm.emit(Op::Select, [any, v, c]));
                stack.push(chosen().fold(any, |largest, (&v, &c)| {
                    let candidate = asm.emit(Op::Select, [largest, v, c]);
                    asm.emit(Op::Max, [largest, candidate])
                }));
            }
            Self::Pairwise(op) => {
                stack.extend(left.iter().zip(right).map(|(&a, &b)| asm.emit(op, [a, b])));
            }
            Self::ScalarFirst(op) => {
                stack.extend(operands[1..].iter().map(|&v| asm.emit(op, [operands[0], v])));
            }
            Self::ScalarDivide => {
                let (values, scalar) = (&operands[..count - 1], operands[count - 1]);
                stack.extend(values.iter().map(|&v| asm.emit(Op::DivideOrZero, [v, scalar])));
            }
        }
    }
}
