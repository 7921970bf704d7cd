//! Formulas: two notations that compile to one program, which runs over columns.

mod evaluate;
pub(crate) mod infix;
mod number;
mod program;
mod row;
pub(crate) mod rpn;

pub(crate) use program::{Constant, Program};

use crate::{Error, error::excerpt, limits};

/// What is wrong with a formula, and at which byte.
#[derive(Debug)]
pub(crate) struct FormulaError {
    at: usize,
    problem: String,
}

impl FormulaError {
    pub(crate) fn new(at: usize, problem: impl Into<String>) -> Self {
        Self { at, problem: problem.into() }
    }

    fn check_length(text: &str) -> Result<(), Self> {
        match text.len() > limits::FORMULA_BYTES {
            true => Err(Self::new(0, format!("longer than {} bytes", limits::FORMULA_BYTES))),
            false => Ok(()),
        }
    }

    pub(crate) fn into_error(self, counter: &str, text: &str) -> Error {
        let column = text.char_indices().take_while(|&(at, _)| at < self.at).count() + 1;
        Error::Formula { counter: excerpt(counter), column, problem: self.problem }
    }
}
