//! What a user asks for.

use std::{borrow::Cow, sync::Arc};

use super::RawId;
use crate::{Column, CounterInfo, Missing, MissingKind, Value, ValueType, formula::Program};

/// A counter of one [`Catalog`](super::Catalog) and of those derived from it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CounterId(pub(crate) u32);

impl CounterId {
    /// Its position among the catalog's counters.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Argument {
    Input(usize),
    Computed(usize),
}

/// One formula: the counter's own, or that of a counter which it names.
#[derive(Debug)]
pub(super) struct FormulaCall {
    pub(super) program: Arc<Program>,
    pub(super) arguments: Vec<Argument>,
    pub(super) output: ValueType,
}

/// How a counter is computed. Each formula that it depends on runs once, and its own runs last.
#[derive(Debug)]
pub(super) struct CounterDefinition {
    pub(super) info: CounterInfo,
    pub(super) inputs: Vec<RawId>,
    pub(super) steps: Vec<FormulaCall>,
    /// The longest chain of counters that name each other, ending in this one.
    pub(super) depth: usize,
}

/// Something that a user asks for: a description, and a formula over raw counters.
#[derive(Clone, Debug)]
pub struct Counter {
    pub(super) definition: Arc<CounterDefinition>,
    pub(super) unavailable: Option<Missing>,
    /// The positions of the inputs that read zero.
    pub(super) zeros: Vec<usize>,
    /// Whether it has one formula, whose arguments are its inputs in their order.
    is_direct: bool,
}

impl Counter {
    pub(super) fn new(definition: CounterDefinition) -> Self {
        let inputs = (0..definition.inputs.len()).map(Argument::Input);
        let is_direct =
            matches!(&definition.steps[..], [step] if step.arguments.iter().copied().eq(inputs));
        Self { definition: Arc::new(definition), unavailable: None, zeros: Vec::new(), is_direct }
    }

    /// Its name, unit, type and description.
    pub fn info(&self) -> &CounterInfo {
        &self.definition.info
    }

    /// Every raw counter that it needs, also through other counters, once each.
    pub fn inputs(&self) -> &[RawId] {
        &self.definition.inputs
    }

    /// Whether it is a count that equals its one input, wherever that is a count.
    #[doc(hidden)]
    pub fn is_its_input(&self) -> bool {
        let copies =
            |step: &FormulaCall| step.output == ValueType::U64 && step.program.is_identity();
        self.zeros.is_empty()
            && matches!(&self.definition.steps[..], [step] if step.arguments == [Argument::Input(0)] && copies(step))
    }

    /// Computes `rows` values from one column per entry of [`inputs`](Self::inputs), of either type.
    ///
    /// A row is missing where an input is (with the first such reason), where an input's column
    /// is too short or absent, and where the formula has no finite value. Large results are
    /// computed on rayon's threads.
    pub fn evaluate(&self, inputs: &[&Column], rows: usize) -> Column {
        match (rows == 1).then(|| self.run_row(inputs, |column| column.first_count())).flatten() {
            Some(Value::U64(count)) => return Column::from_bits(ValueType::U64, vec![count]),
            Some(Value::F64(real)) => {
                return Column::from_bits(ValueType::F64, vec![real.to_bits()]);
            }
            _ => {}
        }
        let is_whole = inputs.len() >= self.inputs().len()
            && self.zeros.is_empty()
            && inputs.iter().all(|column| column.len() >= rows);
        if is_whole {
            return self.run(inputs, rows);
        }
        let zero = Column::from_bits(ValueType::U64, vec![0; rows]);
        let complete = |position: usize| match inputs.get(position) {
            _ if self.zeros.binary_search(&position).is_ok() => Cow::Borrowed(&zero),
            Some(&column) if column.len() >= rows => Cow::Borrowed(column),
            short => Cow::Owned(padded(short.copied(), rows)),
        };
        let columns: Vec<_> = (0..self.inputs().len()).map(complete).collect();
        self.run(&columns.iter().map(AsRef::as_ref).collect::<Vec<_>>(), rows)
    }

    /// Computes one sample's value. `counts` has each raw counter's, at its [`RawId::index`]. This
    /// is quicker than [`evaluate`](Self::evaluate) with a column for each input, and gives the same.
    pub fn evaluate_sample(&self, counts: &[u64]) -> Value {
        let count = |raw: &RawId| counts.get(raw.index()).copied();
        self.run_row(self.inputs(), count).unwrap_or_else(|| {
            let column = |raw| Column::from_bits(ValueType::U64, Vec::from_iter(count(raw)));
            let columns: Vec<_> = self.inputs().iter().map(column).collect();
            self.evaluate(&Vec::from_iter(&columns), 1).get(0).unwrap_or_else(no_input)
        })
    }

    /// One row, in the usual case that a quicker way can compute it.
    fn run_row<A>(&self, inputs: &[A], count: impl Fn(&A) -> Option<u64>) -> Option<Value> {
        let step =
            self.definition.steps.first().filter(|_| self.is_direct && self.zeros.is_empty())?;
        step.program.run_row(inputs.get(..self.inputs().len())?, count, step.output)
    }

    fn run(&self, inputs: &[&Column], rows: usize) -> Column {
        let mut results: Vec<Column> = Vec::with_capacity(self.definition.steps.len());
        for step in &self.definition.steps {
            let column = |argument: &Argument| match *argument {
                Argument::Input(position) => inputs[position],
                Argument::Computed(position) => &results[position],
            };
            let arguments: Vec<&Column> = step.arguments.iter().map(column).collect();
            results.push(step.program.run(&arguments, rows, step.output));
        }
        results.pop().unwrap_or_else(|| padded(None, rows))
    }
}

fn no_input() -> Value {
    Value::Missing(Missing::new(MissingKind::NotRecorded, "an input has no value for this sample"))
}

fn padded(column: Option<&Column>, rows: usize) -> Column {
    let mut column = column.cloned().unwrap_or_else(|| Column::new(ValueType::U64));
    column.extend(std::iter::repeat_n(no_input(), rows - column.len()));
    column
}
