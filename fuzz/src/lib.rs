//! Checks that several targets make.

mod mutate;

use std::io;

use gpa_counters::{Column, Counter, Missing, MissingKind, Value, ValueType};
use gpa_report::Diff;
pub use mutate::mutate_json;

const COUNTS: [u64; 7] = [0, 1, 2, 1000, (1 << 53) + 1, 1 << 63, u64::MAX];
const REALS: [f64; 7] = [0.0, 0.5, -3.0, 1e308, 5e-324, f64::INFINITY, f64::NAN];
/// The rows of an [`input`] repeat after this many.
const PERIOD: usize = COUNTS.len() + 1;

/// Extreme numbers and a missing one, in another order for each position.
fn input(position: usize, rows: impl Iterator<Item = usize>) -> Column {
    let value_type = if position % 3 == 2 { ValueType::F64 } else { ValueType::U64 };
    let lost = Missing::new(MissingKind::Invalid, "lost");
    let mut column = Column::new(value_type);
    column.extend(rows.map(|row| match ((row * (2 * position + 1)) % PERIOD, value_type) {
        (at, _) if at == COUNTS.len() => Value::Missing(lost.clone()),
        (at, ValueType::U64) => Value::U64(COUNTS[at]),
        (at, ValueType::F64) => Value::F64(REALS[at]),
    }));
    column
}

/// A batch gives what its samples give alone: a finite number of the counter's type, or a reason.
pub fn check_counter(counter: &Counter, rows: usize) {
    let evaluate = |rows: std::ops::Range<usize>| {
        let inputs: Vec<_> =
            (0..counter.inputs().len()).map(|at| input(at, rows.clone())).collect();
        let values = counter.evaluate(&Vec::from_iter(&inputs), rows.len());
        for row in 0..rows.len() {
            let lacks_input = inputs.iter().any(|input| input.missing(row).is_some());
            assert!(!lacks_input || values.missing(row).is_some(), "a number was made up");
        }
        values
    };
    let batch = evaluate(0..rows);
    assert_eq!((batch.len(), batch.value_type()), (rows, counter.info().value_type));
    let alone: Vec<_> = (0..PERIOD.min(rows)).map(|row| evaluate(row..row + 1)).collect();
    for (row, value) in batch.iter().enumerate() {
        assert!(value.as_f64().is_none_or(f64::is_finite));
        assert_eq!(Some(value), alone[row % PERIOD].get(0), "row {row}");
    }
}

/// What `write` produces, which must be whole lines that cannot act on a terminal.
pub fn text(write: impl FnOnce(&mut Vec<u8>) -> io::Result<()>) -> String {
    let mut bytes = Vec::new();
    write(&mut bytes).unwrap();
    let text = String::from_utf8(bytes).unwrap();
    assert!(text.ends_with('\n'));
    assert!(!text.contains(|c: char| c.is_control() && !"\t\r\n".contains(c)), "{text:?}");
    text
}

/// Checks that `write` produces JSON.
pub fn json(write: impl FnOnce(&mut Vec<u8>) -> io::Result<()>) {
    serde_json::from_str::<serde_json::Value>(&text(write)).unwrap();
}

/// Writes a diff in every format.
pub fn write_diff(diff: &Diff<'_>) {
    text(|out| diff.write_table(out));
    text(|out| diff.write_markdown(out));
    json(|out| diff.write_json(out));
}
