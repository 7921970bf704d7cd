//! A catalog is refused in a few words, or gives sound plans and values.
#![no_main]

use gpa_counters::{Catalog, Error, Missing, MissingKind, testing::check_plan};

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
    gpa_fuzz::mutate_json(data, size, most, seed)
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let catalog = match Catalog::from_json(bytes) {
        Ok(catalog) => catalog,
        Err(error) => return assert!(error.to_string().chars().count() < 1000, "{error}"),
    };
    for (id, counter) in catalog.counters() {
        assert_eq!(catalog.select([&counter.info().name]).unwrap(), [id]);
        gpa_fuzz::check_counter(counter, 3);
    }
    plan_all(&catalog);
    plan_all(&catalog.narrowed(|raw| {
        let is_lacking = (bytes.len() >> (raw.id().index() / 3 % 8)) % 2 == 1;
        is_lacking.then(|| Missing::new(MissingKind::DeviceLacks, "not on this chip"))
    }));
});

fn plan_all(catalog: &Catalog) {
    let request: Vec<_> = catalog.counters().map(|(id, _)| id).collect();
    match catalog.plan(&request) {
        Ok(plan) => assert_eq!(check_plan(catalog, &request, &plan), Ok(())),
        Err(error) => assert!(matches!(error, Error::Unplannable { .. } | Error::TooLarge { .. })),
    }
}
