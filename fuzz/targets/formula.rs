//! A formula of either notation is refused in a few words, or gives sound values.
#![no_main]

use gpa_counters::{
    Catalog, CatalogBuilder, CounterDesc, CounterInfo, Error, RawDesc, Source, ValueType,
};

const RAW: [&str; 4] = ["a", "b", "c", "odd name"];

libfuzzer_sys::fuzz_target!(|text: &str| {
    // Only some batches are longer than the evaluator's block of rows, since those are slow.
    let rows = if text.len().is_multiple_of(16) { 1030 } else { 8 };
    let check = |outcome: Result<Catalog, Error>| match outcome {
        Ok(catalog) => catalog.counters().for_each(|(_, x)| gpa_fuzz::check_counter(x, rows)),
        Err(error) => assert!(error.to_string().chars().count() < 1000, "{error}"),
    };
    for value_type in [ValueType::U64, ValueType::F64] {
        let x = || CounterDesc::new(CounterInfo::new("x", value_type));
        check(catalog_with(x().formula(text)));
        check(catalog_with(x().raw(RAW).rpn(text)));
    }
    let plain = CounterDesc::new(CounterInfo::new("x", ValueType::U64)).raw(["a"]);
    check(text.split(';').try_fold(catalog_with(plain).unwrap(), |so_far, definition| {
        so_far.with_derived(definition)
    }));
});

fn catalog_with(counter: CounterDesc) -> Result<Catalog, Error> {
    let mut builder = CatalogBuilder::new("fuzz");
    for name in RAW {
        builder.raw(RawDesc::new(name, Source::Software));
    }
    builder.constant("half", 0.5).counter(counter).build()
}
