use gpa_counters::{
    Catalog, CatalogBuilder, Column, CounterDesc, CounterInfo, Missing, MissingKind, RawDesc,
    Source, Value, ValueType,
};
use proptest::prelude::*;

use crate::{BLOCKS, assert_says, lacking, load, seeded};

fn counts(values: &[u64]) -> Column {
    Column::from_bits(ValueType::U64, values.to_vec())
}

fn reals(values: &[f64]) -> Column {
    Column::from_bits(ValueType::F64, values.iter().map(|real| real.to_bits()).collect())
}

/// A catalog with the raw counters `a`, `b` and `odd name`, and the counter `x`.
fn catalog(value_type: ValueType, define: impl Fn(CounterDesc) -> CounterDesc) -> Catalog {
    let mut builder = CatalogBuilder::new("test");
    for name in ["a", "b", "odd name"] {
        builder.raw(RawDesc::new(name, Source::Software));
    }
    builder
        .constant("half", 0.5)
        .counter(define(CounterDesc::new(CounterInfo::new("x", value_type))));
    builder.build().unwrap()
}

/// `raw` is indexed like the catalog's raw counters.
fn evaluate(catalog: &Catalog, name: &str, raw: &[Column]) -> Vec<Value> {
    let counter = catalog.counter(catalog.find(name).unwrap());
    let inputs: Vec<_> = counter.inputs().iter().map(|id| &raw[id.index()]).collect();
    let values: Vec<_> = counter.evaluate(&inputs, raw[0].len()).iter().collect();
    // A single row takes another way through the code than a batch.
    for (row, expected) in values.iter().enumerate().take(16) {
        let twice = |input: &&Column| {
            let mut column = Column::new(input.value_type());
            column.extend([input.get(row), input.get(row)].into_iter().flatten());
            column
        };
        let columns: Vec<_> = inputs.iter().map(twice).collect();
        for rows in [1, 2] {
            let value = counter.evaluate(&Vec::from_iter(&columns), rows).get(0);
            assert_eq!(value.as_ref(), Some(expected), "row {row} among {rows}");
        }
    }
    values
}

pub(crate) fn rpn(text: &str, value_type: ValueType) -> Value {
    evaluate(&catalog(value_type, |x| x.rpn(text)), "x", &[counts(&[0])]).remove(0)
}

/// With `a` 7, `b` 2 and `odd name` 0.
fn infix(text: &str, value_type: ValueType) -> Value {
    let catalog = catalog(value_type, |x| x.formula(text));
    evaluate(&catalog, "x", &[counts(&[7]), counts(&[2]), counts(&[0])]).remove(0)
}

#[test]
fn every_rpn_operator_computes_in_the_counters_type() {
    let wrapped = |below: u64| below.wrapping_neg();
    for (text, real, count) in [
        ("(9) (4) + (2) *", 26.0, 26),
        ("(4), (9), -", -5.0, wrapped(5)),
        ("(9),(4),/", 2.25, 2),
        ("(9),(0),/", 0.0, 0),
        ("(8),half,*", 4.0, 0),
        ("(3),(5),(6),(1),SUM4", 15.0, 15),
        ("(3),(8),avg", 5.5, 5),
        ("(3),(8),(6),max3,(7),min", 7.0, 7),
        ("(5),(6),(2),ifnotzero,(1),(9),(0),ifnotzero,+", 7.0, 7),
        ("(5),(9),(7),(1),(0),(3),comparemax3", 7.0, 7),
        ("(5),(9),(0),(0),comparemax", 0.0, 0),
        ("(-5),(-3),(1),(0),comparemax", -5.0, wrapped(5)),
        ("(1),(2),(10),(40),vecsum2,*", 462.0, 462),
        ("(9),(8),(1),(6),vecsub2,/", 4.0, 4),
        ("(9),(8),(2),(0),vecdiv2,+", 4.5, 4),
        ("(2),(9),(4),scalarmul2,-", 10.0, 10),
        ("(5),(9),(4),scalarsub2,+", 1.0, wrapped(3)),
        ("(9),(3),(2),scalardiv2,-", 3.0, 3),
        ("(18446744073709551615),(2),+", 18446744073709551616.0, 1),
    ] {
        assert_eq!(rpn(text, ValueType::F64), Value::F64(real), "{text}");
        assert_eq!(rpn(text, ValueType::U64), Value::U64(count), "{text}");
    }
}

#[test]
fn sums_add_from_the_top_of_the_stack() {
    assert_eq!(rpn("(1e16),(1),(1),sum3", ValueType::F64), Value::F64(1e16 + 2.0));
    assert_eq!(rpn("(1),(1),(1e16),sum3", ValueType::F64), Value::F64(1e16));
}

#[test]
fn infix_has_the_usual_precedence_and_divides_reals() {
    for (text, expected) in [
        ("A / b", 3.5),
        ("a - b - 1 + a * b / 4", 7.5),
        ("-(a - b) * -half", 2.5),
        ("max(a, b, 9) + MIN(a, b) + abs(b - a)", 16.0),
        ("`Odd Name` + 1_000 + 2.5e-1 + .5", 1000.75),
    ] {
        assert_eq!(infix(text, ValueType::F64), Value::F64(expected), "{text}");
    }
    assert_eq!(infix("a / b", ValueType::U64), Value::U64(3));
}

#[test]
fn an_infix_formula_without_a_value_is_missing() {
    for (text, value_type, reason) in [
        ("a / `odd name`", ValueType::F64, "divides by zero"),
        ("1 / (a / 0)", ValueType::F64, "divides by zero"),
        ("min(1, a / 0) + 1", ValueType::F64, "divides by zero"),
        ("max(a / 0, 1)", ValueType::U64, "divides by zero"),
        ("a * 1e308", ValueType::F64, "not a finite number"),
        ("b - a", ValueType::U64, "does not fit a count"),
    ] {
        let value = infix(text, value_type);
        assert_eq!(value.missing().map(Missing::kind), Some(MissingKind::Undefined), "{text}");
        assert_says(value, reason);
    }
}

#[test]
fn an_error_points_at_the_column() {
    for (definition, expected) in [
        ("X = L2Hits +", "column 13: expected a name, a number or `(`, found the end"),
        ("X = (L2Hits", "column 12: expected `)`"),
        ("é = 2 L2Hits", "column 7: expected an operator"),
        (
            "X = 2 * L2Hist",
            "column 9: there is no counter or constant `L2Hist`; did you mean `L2Hits`",
        ),
        ("X = 1.2.3", "column 5: `1.2.3` is not a number"),
        ("X = 1 + `L2Hits", "column 9: this backtick is never closed"),
        ("X = sqrt(4)", "column 5: `sqrt` is no function"),
        ("X = max(4)", "column 5: `max` takes two or more"),
        ("X = X + 1", "column 5: `X` is defined by itself"),
        ("L2Hits / 2", "column 8: expected `=` after the name"),
        ("= 1", "column 1: expected `Name = formula`"),
    ] {
        assert_says(load(BLOCKS).with_derived(definition).unwrap_err(), expected);
    }
}

#[test]
fn a_users_formula_shadows_a_built_in_and_can_name_it() {
    let before = load(BLOCKS);
    let after = before.with_derived("l2hits = L2Hits / 8").unwrap();
    let after = after.with_derived("Twice = 2 * L2Hits").unwrap();
    assert_eq!(after.find("L2Hits"), before.find("L2Hits"));
    let raw = [10, 5, 0, 20, 5].map(|count| counts(&[count]));
    assert_eq!(evaluate(&after, "L2Hits", &raw), [Value::F64(3.75)]);
    assert_eq!(evaluate(&after, "Twice", &raw), [Value::F64(7.5)]);
    assert_eq!(evaluate(&after, "L2HitRate", &raw), [Value::F64(75.0)]);
}

#[test]
fn a_counter_reached_by_many_paths_is_computed_once() {
    let mut catalog = catalog(ValueType::F64, |x| x.raw(["a"])).with_derived("y = x").unwrap();
    for _ in 0..30 {
        for definition in ["x = x + y", "y = x - y"] {
            catalog = catalog.with_derived(definition).unwrap();
        }
    }
    assert_eq!(evaluate(&catalog, "x", &[counts(&[1])]), [Value::F64(2_178_309.0)]);
}

#[test]
fn a_missing_input_makes_its_row_missing_with_that_reason() {
    let catalog = catalog(ValueType::F64, |x| x.formula("a / b"));
    let mut b = counts(&[2, 9, 0]);
    b.set_missing(1, &lacking());
    let values = evaluate(&catalog, "x", &[counts(&[1, 1, 1, 1]), b]);
    assert_eq!(values[..2], [Value::F64(0.5), Value::Missing(lacking())]);
    let kinds: Vec<_> = values[2..].iter().map(|value| value.missing().unwrap().kind()).collect();
    assert_eq!(kinds, [MissingKind::Undefined, MissingKind::NotRecorded]);
}

#[test]
fn a_plain_counter_keeps_every_bit_and_makes_up_no_zero() {
    let plain = |value_type| catalog(value_type, |x| x.raw(["a"]));
    assert_eq!(
        evaluate(&plain(ValueType::U64), "x", &[counts(&[u64::MAX])]),
        [Value::U64(u64::MAX)]
    );
    assert_eq!(evaluate(&plain(ValueType::F64), "x", &[counts(&[3])]), [Value::F64(3.0)]);
    assert_says(&evaluate(&plain(ValueType::F64), "x", &[reals(&[f64::NAN])])[0], "not a finite");
    assert_says(&evaluate(&plain(ValueType::U64), "x", &[reals(&[-4.0])])[0], "negative");
    assert_eq!(evaluate(&plain(ValueType::F64), "x", &[counts(&[])]), []);
}

#[test]
fn an_input_that_is_not_finite_gives_no_number() {
    let inputs = [reals(&[f64::NAN, f64::INFINITY]), counts(&[0, 0])];
    let infix = catalog(ValueType::F64, |x| x.formula("1 / a"));
    let postfix = |text| catalog(ValueType::F64, |x| x.raw(["a", "b"]).rpn(text));
    for catalog in [infix, postfix("0,1,/"), postfix("(1),(2),0,ifnotzero")] {
        for value in evaluate(&catalog, "x", &inputs) {
            assert_says(value, "an input is not a finite number");
        }
    }
}

#[test]
fn a_real_that_is_no_count_is_missing_in_a_column_of_counts() {
    let mut column = Column::new(ValueType::U64);
    column.extend([2.5, -4.0, f64::NAN, 1e20].map(Value::F64));
    let counts: Vec<_> = column.iter().map(|value| value.as_u64()).collect();
    assert_eq!(counts, [Some(2), None, None, None]);
}

#[test]
fn a_result_large_enough_for_threads_has_every_row_right() {
    let catalog = catalog(ValueType::U64, |x| x.raw(["a", "b"]).rpn("0,0,*,1,0,ifnotzero,0,+"));
    let a: Vec<u64> = (0..300_001).collect();
    let b: Vec<u64> = a.iter().map(|a| a % 7).collect();
    let expected = a.iter().map(|a| Value::U64(a % 7 + a));
    assert!(evaluate(&catalog, "x", &[counts(&a), counts(&b)]).into_iter().eq(expected));
}

/// The text of a formula, and its value; NaN after a division by zero.
fn expression() -> impl Strategy<Value = (String, f64)> {
    let leaves = [("a", 7.0), ("b", 2.0), ("`odd name`", 0.0), ("half", 0.5), ("3", 3.0)];
    let leaf = (0..leaves.len()).prop_map(move |at| (leaves[at].0.to_owned(), leaves[at].1));
    leaf.prop_recursive(6, 40, 2, |inner| {
        (inner.clone(), inner, 0..5).prop_map(|((left, a), (right, b), op)| match op {
            0 => (format!("({left} + {right})"), a + b),
            1 => (format!("({left} - {right})"), a - b),
            2 => (format!("({left} * {right})"), a * b),
            3 => (format!("({left} / {right})"), if b == 0.0 { f64::NAN } else { a / b }),
            _ => (format!("max({left}, {right})"), if (a + b).is_nan() { a + b } else { a.max(b) }),
        })
    })
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn a_compiled_formula_equals_plain_arithmetic((text, expected) in expression()) {
        prop_assert_eq!(infix(&text, ValueType::F64).as_f64(), Some(expected).filter(|x| !x.is_nan()));
    }
}

#[test]
fn a_single_samples_sum_rounds_as_reals_do_and_needs_every_input() {
    let catalog = catalog(ValueType::F64, |x| x.raw(["a", "b", "odd name"]).rpn("0,1,2,sum3"));
    let raw = [counts(&[1, 1]), counts(&[2, 1 << 53]), counts(&[4, 1])];
    assert_eq!(evaluate(&catalog, "x", &raw), [7.0, 2f64.powi(53)].map(Value::F64));
    let counter = catalog.counter(catalog.find("x").unwrap());
    assert_eq!(counter.evaluate_sample(&[1, 1 << 53, 1]), Value::F64(2f64.powi(53)));
    assert_says(counter.evaluate_sample(&[1, 2]), "an input has no value");
}
