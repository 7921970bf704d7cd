//! Reads one column of numbers.

use std::fmt;

use gpa_core::{Column, Missing, ValueType};
use gpa_counters::text::without_position;
use serde::{
    Deserialize, Deserializer,
    de::{self, DeserializeSeed, SeqAccess, Unexpected, Visitor},
};
use serde_json::value::RawValue;

use super::schema::MissingRecord;
use crate::{json::LARGEST_EXACT_DOUBLE, text::shorten};

/// In characters. Reports repeat a reason in every row that it applies to.
const LONGEST_REASON: usize = 2000;

/// The numbers stay text until their type is known, so each then takes eight bytes.
#[derive(Deserialize)]
pub(super) struct Values<'a> {
    #[serde(borrow)]
    numbers: &'a RawValue,
    missing: Vec<MissingRecord>,
}

impl Values<'_> {
    /// The column, which must have `rows` rows, or what is wrong with it.
    pub(super) fn into_column(self, value_type: ValueType, rows: usize) -> Result<Column, String> {
        let (mut bits, mut unexplained) = (Vec::new(), Vec::new());
        let numbers = Numbers { value_type, bits: &mut bits, nulls: &mut unexplained };
        if let Err(error) = self.numbers.deserialize_seq(numbers) {
            return Err(format!("row {}: {}", bits.len(), without_position(&error)));
        }
        if bits.len() != rows {
            return Err(format!("it has {} values for {rows} rows", bits.len()));
        }
        let mut column = Column::from_bits(value_type, bits);
        for record in self.missing {
            let why = Missing::new(record.kind.0, shorten(&record.reason, LONGEST_REASON));
            for row in record.rows {
                if !unexplained.get_mut(row).is_some_and(std::mem::take) {
                    return Err(format!("row {row} is listed as missing twice, or is not null"));
                }
                column.set_missing(row, &why);
            }
        }
        match unexplained.iter().position(|&null| null) {
            Some(row) => Err(format!("row {row} is null, but no reason is given")),
            None => Ok(column),
        }
    }
}

struct Numbers<'a> {
    value_type: ValueType,
    bits: &'a mut Vec<u64>,
    nulls: &'a mut Vec<bool>,
}

impl<'de> Visitor<'de> for Numbers<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an array of numbers")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut numbers: A) -> Result<(), A::Error> {
        while let Some(bits) = numbers.next_element_seed(Bits(self.value_type))? {
            self.bits.push(bits.unwrap_or(0));
            self.nulls.push(bits.is_none());
        }
        Ok(())
    }
}

/// One number as [`Column::from_bits`] takes it, or `None` for `null`.
struct Bits(ValueType);

impl<'de> DeserializeSeed<'de> for Bits {
    type Value = Option<u64>;

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<Option<u64>, D::Error> {
        input.deserialize_any(self)
    }
}

impl Visitor<'_> for Bits {
    type Value = Option<u64>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.0 {
            ValueType::U64 => "a whole number from 0 to 2^64 - 1, or null",
            ValueType::F64 => "a number or null",
        })
    }

    fn visit_unit<E: de::Error>(self) -> Result<Option<u64>, E> {
        Ok(None)
    }

    fn visit_u64<E: de::Error>(self, count: u64) -> Result<Option<u64>, E> {
        match self.0 {
            ValueType::U64 => Ok(Some(count)),
            ValueType::F64 => self.visit_f64(count as f64),
        }
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<Option<u64>, E> {
        self.visit_f64(number as f64)
    }

    fn visit_f64<E: de::Error>(self, real: f64) -> Result<Option<u64>, E> {
        // Other tools rewrite 1000000 as 1e6.
        let whole = real.fract() == 0.0 && (0.0..=LARGEST_EXACT_DOUBLE as f64).contains(&real);
        match self.0 {
            ValueType::F64 => Ok(Some(real.to_bits())),
            ValueType::U64 if whole => Ok(Some(real as u64)),
            ValueType::U64 => Err(E::invalid_value(Unexpected::Float(real), &self)),
        }
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Option<u64>, E> {
        let bits = match self.0 {
            ValueType::U64 => text.parse().ok(),
            // A NaN's sign is not written, so it is not read either.
            ValueType::F64 => text
                .parse()
                .ok()
                .map(|real: f64| if real.is_nan() { f64::NAN } else { real }.to_bits()),
        };
        bits.map(Some).ok_or_else(|| E::invalid_value(Unexpected::Str(text), &self))
    }
}
