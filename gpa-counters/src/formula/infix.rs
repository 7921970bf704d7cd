//! Formulas as people write them: `100 * Hits / (Hits + Misses)`.

use super::{
    FormulaError,
    program::{Assembler, Constant, Op, Operand, Program},
};
use crate::{ValueType, error::excerpt, limits};

/// What a name in a formula stands for.
pub(crate) enum Meaning {
    Argument(usize),
    Constant(Constant),
}

/// Says what a name means, or why it means nothing.
pub(crate) type Resolve<'a> = &'a mut dyn FnMut(&str) -> Result<Meaning, String>;

/// Compiles `text` from byte `start` on.
pub(crate) fn compile(
    text: &str,
    start: usize,
    resolve: Resolve<'_>,
) -> Result<Program, FormulaError> {
    FormulaError::check_length(text)?;
    let mut parser = Parser { text, at: start, resolve, assembler: Assembler::default() };
    let result = parser.sum(0)?;
    match parser.peek() {
        None => Ok(parser.assembler.finish(result, ValueType::F64)),
        Some(_) => Err(parser.expected("an operator (+ - * /) or the end")),
    }
}

/// The name in `Name = formula`, and the byte at which the formula starts.
pub(crate) fn split_definition(text: &str) -> Result<(&str, usize), FormulaError> {
    let mut resolve = |_: &str| Err(String::new());
    let mut parser = Parser { text, at: 0, resolve: &mut resolve, assembler: Assembler::default() };
    let name = parser.name()?.ok_or_else(|| parser.expected("`Name = formula`"))?;
    if !parser.take('=') {
        return Err(parser.expected("`=` after the name, as in `Name = formula`"));
    }
    Ok((name, parser.at))
}

struct Parser<'a, 'r> {
    text: &'a str,
    at: usize,
    resolve: Resolve<'r>,
    assembler: Assembler,
}

impl<'a> Parser<'a, '_> {
    fn sum(&mut self, depth: usize) -> Result<Operand, FormulaError> {
        self.chain(depth, [('+', Op::Add), ('-', Op::Subtract)], Self::product)
    }

    fn product(&mut self, depth: usize) -> Result<Operand, FormulaError> {
        self.chain(depth, [('*', Op::Multiply), ('/', Op::Divide)], Self::factor)
    }

    fn chain(
        &mut self,
        depth: usize,
        operators: [(char, Op); 2],
        operand: fn(&mut Self, usize) -> Result<Operand, FormulaError>,
    ) -> Result<Operand, FormulaError> {
        let mut left = operand(self, depth)?;
        while let Some(&(_, op)) = operators.iter().find(|(symbol, _)| self.take(*symbol)) {
            let right = operand(self, depth)?;
            left = self.assembler.emit(op, [left, right]);
            self.assembler.check_size(self.at)?;
        }
        Ok(left)
    }

    fn factor(&mut self, depth: usize) -> Result<Operand, FormulaError> {
        let (next, start) = (self.peek(), self.at);
        if depth > limits::DEPTH {
            return Err(FormulaError::new(
                start,
                format!("nested more than {} deep", limits::DEPTH),
            ));
        }
        if self.take('-') {
            let operands = [self.assembler.constant(Constant::count(0)), self.factor(depth + 1)?];
            return Ok(self.assembler.emit(Op::Subtract, operands));
        }
        if self.take('+') {
            return self.factor(depth + 1);
        }
        if self.take('(') {
            let inner = self.sum(depth + 1)?;
            return if self.take(')') { Ok(inner) } else { Err(self.expected("`)`")) };
        }
        if next.is_some_and(|c| c.is_ascii_digit() || c == '.') {
            return self.number();
        }
        let name = self.name()?.ok_or_else(|| self.expected("a name, a number or `(`"))?;
        if self.take('(') {
            return self.call(name, start, depth + 1);
        }
        Ok(match (self.resolve)(name).map_err(|problem| FormulaError::new(start, problem))? {
            Meaning::Argument(index) => Operand::Argument(index as u32),
            Meaning::Constant(constant) => self.assembler.constant(constant),
        })
    }

    fn call(&mut self, name: &str, start: usize, depth: usize) -> Result<Operand, FormulaError> {
        let function = name.to_ascii_lowercase();
        if !["min", "max", "abs"].contains(&function.as_str()) {
            let problem = format!("`{}` is no function: there are min, max and abs", excerpt(name));
            return Err(FormulaError::new(start, problem));
        }
        let mut operands = vec![self.sum(depth)?];
        while self.take(',') {
            operands.push(self.sum(depth)?);
        }
        if !self.take(')') {
            return Err(self.expected("`,` or `)`"));
        }
        let result = match (function.as_str(), &operands[..]) {
            ("abs", &[value]) => {
                let zero = self.assembler.constant(Constant::count(0));
                let negated = self.assembler.emit(Op::Subtract, [zero, value]);
                self.assembler.emit(Op::Max, [value, negated])
            }
            ("abs", _) => return Err(FormulaError::new(start, "`abs` takes one value")),
            (_, [_]) => {
                return Err(FormulaError::new(start, format!("`{name}` takes two or more values")));
            }
            ("min", _) => self.assembler.emit(Op::Min, operands),
            _ => self.assembler.emit(Op::Max, operands),
        };
        self.assembler.check_size(start).map(|()| result)
    }

    fn number(&mut self) -> Result<Operand, FormulaError> {
        let (start, mut previous) = (self.at, ' ');
        let word = self.take_while(|c| {
            let exponent_sign = matches!((previous, c), ('e' | 'E', '+' | '-'));
            previous = c;
            exponent_sign || continues_name(c)
        });
        let problem = || format!("`{}` is not a number; quote a name in backticks", excerpt(word));
        let number = Constant::parse(&word.replace('_', ""));
        Ok(self.assembler.constant(number.ok_or_else(|| FormulaError::new(start, problem()))?))
    }

    fn name(&mut self) -> Result<Option<&'a str>, FormulaError> {
        let (next, start) = (self.peek(), self.at);
        if self.take('`') {
            let name = self.take_while(|c| c != '`');
            let unclosed = || FormulaError::new(start, "this backtick is never closed");
            return self.take('`').then_some(Some(name)).ok_or_else(unclosed);
        }
        let starts_name = next.is_some_and(|c| c.is_alphabetic() || c == '_');
        Ok(starts_name.then(|| self.take_while(continues_name)))
    }

    fn take_while(&mut self, mut wanted: impl FnMut(char) -> bool) -> &'a str {
        let rest = &self.text[self.at..];
        let taken = &rest[..rest.find(|c| !wanted(c)).unwrap_or(rest.len())];
        self.at += taken.len();
        taken
    }

    /// The next character that is not a space.
    fn peek(&mut self) -> Option<char> {
        self.take_while(char::is_whitespace);
        self.text[self.at..].chars().next()
    }

    fn take(&mut self, symbol: char) -> bool {
        let found = self.peek() == Some(symbol);
        self.at += if found { symbol.len_utf8() } else { 0 };
        found
    }

    fn expected(&mut self, what: &str) -> FormulaError {
        let found = self.peek().map_or("the end".to_owned(), |c| format!("`{c}`"));
        FormulaError::new(self.at, format!("expected {what}, found {found}"))
    }
}

fn continues_name(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '.'
}
