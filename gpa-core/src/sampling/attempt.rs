//! One run of a submission under the sampler, which may fill in what earlier runs lacked.

use std::{
    ops::Range,
    sync::{
        OnceLock,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use super::{Attribution, Quantity, failure::Failure};
use crate::{Column, Missing, Value, ValueType, backend::Reading};

/// How often the same work is run at most, and how often in a row without gaining a value.
const MOST_ATTEMPTS: u32 = 10;
const MOST_WITHOUT_GAIN: u32 = 2;

/// What the attempts before one have left.
#[derive(Debug)]
struct Earlier {
    attribution: Option<Attribution>,
    attempts: u32,
    without_gain: u32,
    lacking: usize,
}

/// A submission's values.
#[derive(Debug, Default)]
pub struct Attempt {
    earlier: OnceLock<Earlier>,
    outcome: OnceLock<Result<Attribution, Missing>>,
    /// How many of the values that were read are missing for a reason that may pass.
    lacking: AtomicUsize,
}

impl Attempt {
    /// Makes it a further run of the commands of `earlier`, which has been read.
    pub fn follow(&self, earlier: &Self) {
        self.earlier.get_or_init(|| Earlier {
            attribution: earlier.outcome.get().cloned().and_then(Result::ok),
            attempts: earlier.number(),
            without_gain: earlier.without_gain(),
            lacking: earlier.lacking.load(Relaxed),
        });
    }

    fn number(&self) -> u32 {
        self.earlier.get().map_or(0, |earlier| earlier.attempts) + 1
    }

    fn without_gain(&self) -> u32 {
        let earlier =
            self.earlier.get().filter(|earlier| earlier.lacking <= self.lacking.load(Relaxed));
        earlier.map_or(0, |earlier| earlier.without_gain + 1)
    }

    /// Whether a further run may give values that this one, which has been read, still lacks.
    pub fn is_worth_repeating(&self) -> bool {
        self.lacking.load(Relaxed) > 0
            && self.number() < MOST_ATTEMPTS
            && self.without_gain() < MOST_WITHOUT_GAIN
    }

    /// The values of segments, each given as the positions of its two gaps. `attribute` is called
    /// only for the first list that is read.
    pub fn read(
        &self,
        attribute: impl FnOnce() -> Result<Attribution, Missing>,
        quantities: &[Quantity],
        segments: impl Iterator<Item = Range<usize>>,
    ) -> Reading {
        let earlier = self.earlier.get().and_then(|earlier| earlier.attribution.as_ref());
        let complete = || match (attribute(), earlier) {
            (Ok(mut own), Some(earlier)) => {
                own.complete_with(earlier);
                Ok(own)
            }
            (own, earlier) => own.or_else(|missing| earlier.cloned().ok_or(missing)),
        };
        let attribution = match self.outcome.get_or_init(complete) {
            Ok(attribution) => attribution,
            Err(missing) => return Reading::Missing(missing.clone()),
        };
        let mut columns: Vec<_> =
            quantities.iter().map(|one| Column::new(one.value_type)).collect();
        let mut durations = Vec::new();
        for gaps in segments {
            let (duration, amounts) = attribution
                .between(gaps, quantities.len())
                .unwrap_or_else(|failure| (0, vec![Err(failure); quantities.len()]));
            durations.push(duration);
            for ((column, quantity), amount) in columns.iter_mut().zip(quantities).zip(amounts) {
                self.lacking.fetch_add(amount.is_err_and(Failure::may_pass).into(), Relaxed);
                column.push(value(quantity, amount, duration));
            }
        }
        Reading::Values { columns, durations }
    }
}

fn value(quantity: &Quantity, amount: Result<f64, Failure>, duration: u64) -> Value {
    match (amount, quantity.value_type) {
        (Err(failure), _) => Value::Missing(failure.missing()),
        (Ok(amount), _) if quantity.is_rate => Value::F64(amount / duration.max(1) as f64),
        (Ok(amount), ValueType::U64) => Value::U64(amount.round() as u64),
        (Ok(amount), ValueType::F64) => Value::F64(amount),
    }
}
