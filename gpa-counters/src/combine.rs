//! What each [`Combine`] rule computes, for the segments of a sample and the tiles of a device
//! alike. Shared with gpa-core and the backends; not for outside use.

use crate::{Combine, Missing, MissingKind, ValueType};

/// Combines the parts of one value, in the order in which they ran. Numbers are in the form of
/// [`Column::bits`](crate::Column::bits), and every call takes the same rule and type.
#[derive(Clone, Copy, Debug, Default)]
pub struct Accumulator {
    bits: u64,
    parts: u32,
    /// For a mean: the sum of durations, which is NaN if any is unknown, and of values times them.
    weight: f64,
    weighted: f64,
}

/// Why a rule gives no value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoValue {
    /// The rule needs at least one part.
    NoParts,
    /// The rule takes only one part, or it is a mean and the durations are not known.
    SeveralParts,
}

impl NoValue {
    /// The reason to give for [`Self::NoParts`].
    pub fn no_work() -> Missing {
        Missing::new(MissingKind::Undefined, "the sample holds no work")
    }
}

impl Accumulator {
    /// Adds a part. Durations may be in any unit.
    #[inline(always)]
    pub fn add(&mut self, rule: Combine, value_type: ValueType, bits: u64, duration: Option<u64>) {
        let real = |bits: u64| match value_type {
            ValueType::U64 => bits as f64,
            ValueType::F64 => f64::from_bits(bits),
        };
        self.bits = match (rule, value_type) {
            _ if self.parts == 0 => bits,
            (Combine::Sum, ValueType::U64) => self.bits.saturating_add(bits),
            (Combine::Sum, ValueType::F64) => (real(self.bits) + real(bits)).to_bits(),
            (Combine::Last, _) => bits,
            (Combine::Max, ValueType::U64) => self.bits.max(bits),
            (Combine::Max, ValueType::F64) => real(self.bits).max(real(bits)).to_bits(),
            (Combine::First | Combine::Mean | Combine::None, _) => self.bits,
        };
        self.parts += 1;
        let weight = duration.map_or(f64::NAN, |duration| duration as f64);
        self.weight += weight;
        self.weighted += weight * real(bits);
    }

    /// The value of the parts so far.
    #[inline(always)]
    pub fn finish(&self, rule: Combine, value_type: ValueType) -> Result<u64, NoValue> {
        match (rule, self.parts) {
            (Combine::Sum | Combine::Max, _) | (_, 1) => Ok(self.bits),
            (_, 0) => Err(NoValue::NoParts),
            (Combine::First | Combine::Last, _) => Ok(self.bits),
            (Combine::Mean, _) if self.weight > 0.0 => Ok(match value_type {
                ValueType::U64 => (self.weighted / self.weight).round() as u64,
                ValueType::F64 => (self.weighted / self.weight).to_bits(),
            }),
            (Combine::Mean | Combine::None, _) => Err(NoValue::SeveralParts),
        }
    }
}
