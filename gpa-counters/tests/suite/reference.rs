//! Real catalogs, against AMD's results and the best known plans.

use gpa_counters::{Catalog, Column, CounterId, Plan, Value, ValueType, testing::check_plan};
use serde::Deserialize;

use crate::{data, formulas::rpn, lacking};

fn checked_plan(catalog: &Catalog, request: &[CounterId]) -> Plan {
    let plan = catalog.plan(request).unwrap();
    assert_eq!(check_plan(catalog, request, &plan), Ok(()));
    plan
}

#[test]
#[ignore = "needs GPA_REFERENCE"]
fn reference_plans_are_as_short_as_the_best_known() {
    let mut count = 0;
    let stored = data::AMD.into_iter().chain(data::INTEL).map(|chip| (chip, data::catalog(chip)));
    for (chip, catalog) in stored.chain(data::AMD.map(|c| (c, data::catalog_with_block_types(c)))) {
        for (index, request) in data::requests(chip).into_iter().enumerate() {
            let passes =
                checked_plan(&catalog, &catalog.select(&request.counters).unwrap()).passes().len();
            assert!(passes <= request.best.min(request.peer), "{chip}, request {index}: {passes}");
            count += 1;
        }
    }
    assert_eq!(count, 2 * 1466 + 228);
}

#[test]
#[ignore = "needs GPA_REFERENCE"]
fn fresh_requests_to_reference_catalogs_come_close_to_their_lower_bounds() {
    for (chips, excess_per_mille) in [(&data::AMD[..], 10), (&data::INTEL[..], 0)] {
        let (mut passes, mut bound) = (0, 0);
        for catalog in chips.iter().map(|chip| data::catalog(chip)) {
            for mut request in data::fresh_requests(&catalog, 40, 150) {
                let plan = checked_plan(&catalog, &request);
                request.sort();
                assert_eq!(catalog.plan(&request).unwrap(), plan);
                passes += plan.passes().len();
                bound += plan.lower_bound();
            }
        }
        assert!(passes * 1000 <= bound * (1000 + excess_per_mille), "{passes} against {bound}");
    }
}

#[test]
#[ignore = "needs GPA_REFERENCE"]
fn a_smaller_chip_than_the_reference_keeps_every_counter() {
    let is_absent = |name: &str| (80..96).any(|unit| name.starts_with(&format!("TA{unit}_")));
    let catalog = data::catalog("amd/gfx11").narrowed(|raw| is_absent(raw.name()).then(lacking));
    let request = catalog.select(["all"]).unwrap();
    assert!(request.iter().all(|&id| catalog.unavailable(id).is_none()));
    assert!(
        checked_plan(&catalog, &request).passes().iter().any(|pass| !pass.skipped().is_empty())
    );
}

#[test]
#[ignore = "needs GPA_REFERENCE"]
fn reference_values_are_equal_to_the_last_bit() {
    #[derive(Deserialize)]
    struct Case {
        counter: String,
        inputs: Vec<u64>,
        result: f64,
    }
    for chip in data::AMD {
        let (catalog, cases) =
            (data::catalog(chip), data::cases::<Case>(&format!("{chip}.values.json")));
        assert!(cases.len() >= catalog.counters().len());
        for Case { counter: name, inputs, result } in cases {
            let counter = catalog.counter(catalog.find(&name).unwrap());
            let mut counts = vec![0; catalog.raw_counters().len()];
            counter
                .inputs()
                .iter()
                .zip(&inputs)
                .for_each(|(raw, &count)| counts[raw.index()] = count);
            assert_eq!(
                counter.evaluate_sample(&counts).as_f64().map(f64::to_bits),
                Some(result.to_bits()),
                "{name}"
            );
            // One row and several take different loops.
            for rows in [1, 9] {
                let column = |&count| Column::from_bits(ValueType::U64, vec![count; rows]);
                let columns: Vec<Column> = inputs.iter().map(column).collect();
                let values = counter.evaluate(&columns.iter().collect::<Vec<_>>(), rows);
                assert_eq!(
                    values,
                    Column::from_bits(ValueType::F64, vec![result.to_bits(); rows]),
                    "{name}"
                );
            }
        }
    }
}

#[test]
#[ignore = "needs GPA_REFERENCE"]
fn reference_operators_are_equal_in_both_types() {
    #[derive(Deserialize)]
    struct Case {
        rpn: String,
        f64: f64,
        u64: u64,
    }
    let cases = data::cases::<Case>("amd/operators.json");
    assert!(!cases.is_empty());
    for case in cases {
        assert_eq!(rpn(&case.rpn, ValueType::F64), Value::F64(case.f64), "{}", case.rpn);
        assert_eq!(rpn(&case.rpn, ValueType::U64), Value::U64(case.u64), "{}", case.rpn);
    }
}
