//! One value from the reports of several tiles or commands.

use gpa_counters::{
    Combine, Missing, MissingKind, Value, ValueType,
    combine::{Accumulator, NoValue},
};

/// Combines values, each with its duration. The result is missing if any of them is.
pub fn combine(rule: Combine, value_type: ValueType, parts: &[(Value, u64)]) -> Value {
    let values = || parts.iter().map(|(value, _)| value);
    if let Some(missing) = values().find(|value| value.missing().is_some()) {
        return missing.clone();
    }
    // Reports that agree need no rule, so an identifier that every tile shares stays readable.
    if rule != Combine::Sum && values().all(|value| *value == parts[0].0) {
        return values().next().cloned().unwrap_or_else(|| Value::Missing(NoValue::no_work()));
    }
    // A driver may give reals for a metric that it declares as a count.
    let all_counts = values().all(|value| value.as_u64().is_some());
    let arithmetic = if all_counts { value_type } else { ValueType::F64 };
    let mut accumulator = Accumulator::default();
    for (value, duration) in parts {
        let bits = match arithmetic {
            ValueType::U64 => value.as_u64(),
            ValueType::F64 => value.as_f64().map(f64::to_bits),
        };
        accumulator.add(rule, arithmetic, bits.unwrap_or_default(), Some(*duration));
    }
    let missing = |kind, reason| Value::Missing(Missing::new(kind, reason));
    match (accumulator.finish(rule, arithmetic), arithmetic) {
        (Ok(count), ValueType::U64) => Value::U64(count),
        (Ok(bits), ValueType::F64) => match (f64::from_bits(bits), value_type) {
            (real, ValueType::F64) => Value::F64(real),
            (real, _) if (0.0..u64::MAX as f64).contains(&real) => Value::U64(real.round() as u64),
            _ => missing(MissingKind::Invalid, "the number does not fit a count"),
        },
        (Err(NoValue::NoParts), _) => Value::Missing(NoValue::no_work()),
        (Err(NoValue::SeveralParts), _) => {
            missing(MissingKind::CannotCombine, "its parts differ, and no rule joins them")
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_real_that_no_count_can_hold_is_not_joined_to_zero() {
        let sum = |real| combine(Combine::Sum, ValueType::U64, &[(Value::F64(real), 1)]);
        assert_eq!(
            [2.6, -5.0, f64::NAN, 1e30].map(|real| sum(real).as_u64()),
            [Some(3), None, None, None]
        );
    }

    #[test]
    fn without_a_rule_only_reports_that_agree_have_a_value() {
        let of = |counts: &[u64]| {
            let parts: Vec<_> = counts.iter().map(|&count| (Value::U64(count), 1)).collect();
            let value = combine(Combine::None, ValueType::U64, &parts);
            value.as_u64().ok_or_else(|| value.missing().map(Missing::kind))
        };
        assert_eq!(of(&[4, 4]), Ok(4));
        assert_eq!(of(&[4, 5]), Err(Some(MissingKind::CannotCombine)));
        assert_eq!(of(&[]), Err(Some(MissingKind::Undefined)));
    }
}
