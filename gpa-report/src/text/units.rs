//! Numbers as people read them.

use gpa_core::{CounterInfo, Value};

/// The units that a cell shows itself.
enum Unit {
    Nanoseconds,
    Bytes,
    Percent,
}

impl Unit {
    fn of(counter: &CounterInfo) -> Option<Self> {
        let is =
            |names: [&str; 2]| names.iter().any(|name| name.eq_ignore_ascii_case(&counter.unit));
        [
            (["ns", "nanoseconds"], Self::Nanoseconds),
            (["bytes", "byte"], Self::Bytes),
            (["percent", "percentage"], Self::Percent),
        ]
        .into_iter()
        .find_map(|(names, unit)| is(names).then_some(unit))
    }
}

pub(crate) fn is_nanoseconds(counter: &CounterInfo) -> bool {
    matches!(Unit::of(counter), Some(Unit::Nanoseconds))
}

/// A counter's name, with its unit where neither the name nor the cells tell it.
pub(crate) fn heading(counter: &CounterInfo) -> String {
    let unit = counter.unit.to_lowercase();
    let counts_things = counter.additive && unit != "cycles" && unit.len() > 3;
    let told = counts_things || unit == "ratio" || counter.name.to_lowercase().contains(&unit);
    if told || Unit::of(counter).is_some() {
        counter.name.clone()
    } else {
        format!("{} ({})", counter.name, counter.unit)
    }
}

/// A value, scaled to its unit.
pub(crate) fn readable(value: &Value, counter: &CounterInfo) -> String {
    match (value.as_f64(), Unit::of(counter)) {
        (Some(time), Some(Unit::Nanoseconds)) => readable_time(time),
        (Some(size), Some(Unit::Bytes)) => scaled(size, 1024.0, &["B", "KiB", "MiB", "GiB", "TiB"]),
        (Some(share), Some(Unit::Percent)) => format!("{}%", rounded(share)),
        _ => unscaled(value),
    }
}

/// A value with every digit of a count.
pub(crate) fn unscaled(value: &Value) -> String {
    match *value {
        Value::U64(count) => grouped(count),
        Value::F64(real) => rounded(real),
        Value::Missing(_) => "missing".into(),
    }
}

pub(crate) fn readable_time(nanoseconds: f64) -> String {
    scaled(nanoseconds, 1000.0, &["ns", "µs", "ms", "s"])
}

pub(crate) fn percent(share: f64) -> String {
    if share > 0.0 && share < 0.0005 { "<0.1%".into() } else { format!("{:.1}%", share * 100.0) }
}

/// A count with a comma between thousands.
pub(crate) fn grouped(count: u64) -> String {
    let mut digits = count.to_string();
    for at in (1..digits.len().saturating_sub(2)).rev().step_by(3) {
        digits.insert(at, ',');
    }
    digits
}

/// "1 pass", "2 passes".
pub(crate) fn counted(count: usize, noun: &str) -> String {
    let plural = if noun.ends_with('s') { "es" } else { "s" };
    format!("{} {noun}{}", grouped(count as u64), if count == 1 { "" } else { plural })
}

fn scaled(mut number: f64, step: f64, units: &[&str]) -> String {
    let mut unit = 0;
    while number.abs() >= step - 0.5 && unit + 1 < units.len() {
        number /= step;
        unit += 1;
    }
    let whole = unit == 0 && number.fract() == 0.0;
    format!("{} {}", if whole { number.to_string() } else { rounded(number) }, units[unit])
}

/// Three significant digits, or the whole part where that has more. Only zero reads as 0.
fn rounded(real: f64) -> String {
    match real.abs() {
        0.0 => "0".into(),
        ..0.001 | 1e15.. => format!("{real:.2e}"),
        ..0.9995 => format!("{real:.3}"),
        ..9.995 => format!("{real:.2}"),
        ..99.95 => format!("{real:.1}"),
        size if size.is_nan() => "NaN".into(),
        size => format!("{}{}", if real < 0.0 { "-" } else { "" }, grouped(size.round() as u64)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_are_grouped_by_thousands() {
        let texts = [0, 999, 1000, 123_456, 1_234_567, u64::MAX].map(grouped);
        let expected = ["0", "999", "1,000", "123,456", "1,234,567", "18,446,744,073,709,551,615"];
        assert_eq!(texts, expected);
    }

    #[test]
    fn times_keep_three_digits_across_units() {
        let texts = [0.0, 999.0, 1000.0, 12_345.0, 999_999.0, 7.2e12].map(readable_time);
        assert_eq!(texts, ["0 ns", "999 ns", "1.00 µs", "12.3 µs", "1.00 ms", "7,200 s"]);
    }

    #[test]
    fn a_small_real_never_reads_as_zero() {
        let texts = [1e-9, -0.25, -1234.5, f64::NAN, f64::INFINITY].map(rounded);
        assert_eq!(texts, ["1.00e-9", "-0.250", "-1,235", "NaN", "inf"]);
    }
}
