//! How one value changed, and whether that fails the gate.

use gpa_core::Value;

use super::counters::{Compared, Limit, Measured};
use crate::numbers::sum;

/// A counter before and after. A side is `None` where the row does not exist.
pub(super) struct Delta {
    /// The position among the compared counters.
    pub(super) counter: usize,
    pub(super) old: Option<Value>,
    pub(super) new: Option<Value>,
    /// Whether the ranges over repeats overlap.
    pub(super) is_noise: bool,
    /// Whether it rose past its threshold, but a look-alike of the old capture accounts for that.
    pub(super) is_look_alike: bool,
    pub(super) fails: bool,
}

impl Delta {
    /// Compares the sums over some rows of each capture.
    pub(super) fn new(
        position: usize,
        counter: &Compared<'_>,
        old: Option<&[usize]>,
        new: Option<&[usize]>,
    ) -> Self {
        let value = |side: Measured<'_>, rows: &[usize]| sum(side.values, rows.iter().copied());
        let mut delta = Self {
            counter: position,
            old: old.map(|rows| value(counter.old, rows)),
            new: new.map(|rows| value(counter.new, rows)),
            is_noise: false,
            is_look_alike: false,
            fails: false,
        };
        if let (Some(old), Some(new), Some((before, after))) = (old, new, delta.numbers()) {
            let (old, new) = (extremes(counter.old, old), extremes(counter.new, new));
            let (low, high) = (old.unwrap_or((before, before)), new.unwrap_or((after, after)));
            delta.is_noise =
                old.or(new).is_some() && delta.differs() && high.0 <= low.1 && low.0 <= high.1;
            delta.fails = !delta.is_within(counter.limit) && delta.rise() > Some(0.0);
        }
        delta
    }

    fn numbers(&self) -> Option<(f64, f64)> {
        number(self.old.as_ref()?).zip(number(self.new.as_ref()?))
    }

    /// The new number less the old. Counts are subtracted exactly, however large.
    pub(super) fn rise(&self) -> Option<f64> {
        match (&self.old, &self.new) {
            (Some(Value::U64(old)), Some(Value::U64(new))) => {
                Some((i128::from(*new) - i128::from(*old)) as f64)
            }
            _ => self.numbers().map(|(old, new)| new - old),
        }
    }

    /// The rise in percent of the old number, unless that is zero.
    pub(super) fn percent(&self) -> Option<f64> {
        Some(self.rise()? * 100.0 / self.numbers()?.0.abs()).filter(|percent| percent.is_finite())
    }

    pub(super) fn differs(&self) -> bool {
        let has_number = |side: &Option<Value>| side.as_ref().and_then(number).is_some();
        self.rise().map_or(has_number(&self.old) != has_number(&self.new), |rise| rise != 0.0)
    }

    /// The capture in which the row exists but has no number, and why.
    pub(super) fn gap(&self) -> Option<(&'static str, &str)> {
        [("new", &self.new), ("old", &self.old)].into_iter().find_map(|(capture, value)| {
            let value = value.as_ref().filter(|value| number(value).is_none())?;
            Some((capture, value.missing().map_or("it is not a finite number", |why| why.reason())))
        })
    }

    /// Whether it is noise, or neither rose nor fell past the limit.
    pub(super) fn is_within(&self, limit: Option<Limit>) -> bool {
        let exceeds = |limit: Limit| {
            self.rise().is_some_and(|rise| rise.abs() > limit.floor)
                && self.percent().is_none_or(|percent| percent.abs() > limit.percent)
        };
        self.is_noise || !limit.is_some_and(exceeds)
    }
}

fn number(value: &Value) -> Option<f64> {
    value.as_f64().filter(|number| number.is_finite())
}

/// The least and the most that the rows added up to over the repeats, at the widest.
fn extremes(side: Measured<'_>, rows: &[usize]) -> Option<(f64, f64)> {
    let spread = side.spread?;
    let least = number(&sum(&spread.minimum, rows.iter().copied()))?;
    Some((least, least + number(&sum(&spread.range, rows.iter().copied()))?))
}
