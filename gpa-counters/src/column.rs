//! The values of one counter for many samples.

use std::collections::HashMap;

use crate::{Missing, MissingKind, Value, ValueType};

/// A value per row: eight bytes each, and four more once any row is missing.
#[derive(Clone, Debug)]
pub struct Column {
    value_type: ValueType,
    bits: Vec<u64>,
    /// Boxed, so that the thousands of raw columns of one sample fit into the cache.
    missing: Option<Box<MissingRows>>,
}

#[derive(Clone, Debug, Default)]
struct MissingRows {
    /// Per row, 0 or one more than an index into `reasons`. Rows past its end have a number.
    codes: Vec<u32>,
    reasons: Vec<Missing>,
    code_of: HashMap<Missing, u32>,
}

impl Column {
    /// An empty column.
    pub fn new(value_type: ValueType) -> Self {
        Self::from_bits(value_type, Vec::new())
    }

    /// A column of numbers: counts as they are, reals as [`f64::to_bits`].
    pub fn from_bits(value_type: ValueType, bits: Vec<u64>) -> Self {
        Self { value_type, bits, missing: None }
    }

    /// A column in which every row is missing for one reason.
    pub fn all_missing(value_type: ValueType, rows: usize, missing: &Missing) -> Self {
        let mut column = Self::from_bits(value_type, vec![0; rows]);
        let all = column.missing.insert(Box::default());
        all.codes = vec![all.code(missing); rows];
        column
    }

    /// The type of the numbers.
    pub fn value_type(&self) -> ValueType {
        self.value_type
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.bits.len()
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.bits.is_empty()
    }

    /// Every row in the form that [`Self::from_bits`] takes, with 0 where it is missing.
    pub fn bits(&self) -> &[u64] {
        &self.bits
    }

    /// Whether any row is missing.
    #[inline]
    pub fn has_missing(&self) -> bool {
        self.missing.as_ref().is_some_and(|rows| rows.codes.iter().any(|&code| code != 0))
    }

    /// Why the row is missing, if it is.
    #[inline]
    pub fn missing(&self, row: usize) -> Option<&Missing> {
        let rows = self.missing.as_ref()?;
        rows.reasons.get(rows.codes.get(row)?.checked_sub(1)? as usize)
    }

    /// The first row, if this is a column of counts that never had a missing one.
    #[inline]
    pub(crate) fn first_count(&self) -> Option<u64> {
        let is_plain = self.value_type == ValueType::U64 && self.missing.is_none();
        self.bits.first().copied().filter(|_| is_plain)
    }

    /// The row's value, or `None` past the end.
    #[inline]
    pub fn get(&self, row: usize) -> Option<Value> {
        let bits = *self.bits.get(row)?;
        Some(match (self.missing(row), self.value_type) {
            (Some(missing), _) => Value::Missing(missing.clone()),
            (None, ValueType::U64) => Value::U64(bits),
            (None, ValueType::F64) => Value::F64(f64::from_bits(bits)),
        })
    }

    /// Every row's value.
    pub fn iter(&self) -> impl Iterator<Item = Value> + '_ {
        (0..self.len()).filter_map(|row| self.get(row))
    }

    /// Adds a row. A number of the other type is converted to the column's: a real loses its
    /// fraction, and one that no count can hold is missing.
    pub fn push(&mut self, value: Value) {
        let bits = match (value, self.value_type) {
            (Value::U64(count), ValueType::U64) => count,
            (Value::U64(count), ValueType::F64) => (count as f64).to_bits(),
            (Value::F64(real), ValueType::U64) if is_count(real) => real as u64,
            (Value::F64(_), ValueType::U64) => {
                let reason = "the number does not fit a count";
                return self.push(Value::Missing(Missing::new(MissingKind::Invalid, reason)));
            }
            (Value::F64(real), ValueType::F64) => real.to_bits(),
            (Value::Missing(missing), _) => {
                self.bits.push(0);
                return self.set_missing(self.bits.len() - 1, &missing);
            }
        };
        self.bits.push(bits);
    }

    /// Makes a row missing. A row past the end is ignored.
    pub fn set_missing(&mut self, row: usize, missing: &Missing) {
        if row >= self.bits.len() {
            return;
        }
        let rows = self.missing.get_or_insert_default();
        if row >= rows.codes.len() {
            rows.codes.resize(self.bits.len(), 0);
        }
        rows.codes[row] = rows.code(missing);
        self.bits[row] = 0;
    }
}

impl MissingRows {
    fn code(&mut self, missing: &Missing) -> u32 {
        // Runs of one reason are the rule, and need no hashing.
        if self.reasons.last() == Some(missing) {
            return self.reasons.len() as u32;
        }
        *self.code_of.entry(missing.clone()).or_insert_with(|| {
            self.reasons.push(missing.clone());
            self.reasons.len() as u32
        })
    }
}

/// Whether a real is a count once its fraction is dropped. Converting any other makes up a number.
pub(crate) fn is_count(real: f64) -> bool {
    real > -1.0 && real < u64::MAX as f64
}

impl PartialEq for Column {
    fn eq(&self, other: &Self) -> bool {
        self.value_type == other.value_type
            && self.bits == other.bits
            && (0..self.len()).all(|row| self.missing(row) == other.missing(row))
    }
}

impl Extend<Value> for Column {
    fn extend<I: IntoIterator<Item = Value>>(&mut self, values: I) {
        values.into_iter().for_each(|value| self.push(value));
    }
}
