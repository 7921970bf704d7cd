use gpa_core::{Error, Missing, MissingKind, Source, Value, testing::Simulator};

use crate::support::*;

#[test]
fn counters_are_enabled_and_disabled_by_name_group_or_all() {
    let context = context();
    assert_eq!(context.session(["all"]).pass_count().unwrap(), 3);
    let request = context.session(["all"]).disable(["timing"]).enable(["gputime"]);
    assert_eq!(request.pass_count().unwrap(), 2);
    let sources: Vec<_> = request.begin().unwrap().passes().map(|pass| pass.source()).collect();
    assert_eq!(sources, [Source::Timing, Source::Software]);
    assert_error!(context.session(["all"]).disable(["all"]).begin(), Error::NoCounters);
    assert!(context.session(["GPUTim"]).begin().unwrap_err().to_string().contains("GPUTime"));
}

#[test]
fn a_users_formula_joins_passes_and_its_division_by_zero_is_missing() {
    let request = context().session(["IAVertices"]).derive("Rate = 3 * IAVertices / GPUTime");
    let results = replay(&mut request.begin().unwrap(), |list, _| _ = list.draw(1, 4).draw(2, 0));
    assert_eq!(results.sample(1).unwrap().value("rate"), Some(Value::F64(3.0)));
    assert_eq!(results.columns()[1].missing(1).map(Missing::kind), Some(MissingKind::Undefined));
}

#[test]
fn a_counter_that_the_driver_lacks_is_missing_with_the_reason() {
    let lacking = Missing::new(MissingKind::DeviceLacks, "no vertex shaders here");
    let lacks = |name: &str| (name == "VSInvocations").then(|| lacking.clone());
    let catalog = context().catalog().narrowed(|raw| lacks(raw.name()));
    let context = Simulator::with_catalog(catalog).context();
    for request in [&["VertexReuse"][..], &["VertexReuse", "IAVertices"]] {
        let mut session = context.session(request).begin().unwrap();
        let results = replay(&mut session, |list, _| _ = list.draw(1, 4));
        assert_eq!(results.columns()[0].missing(0).map(Missing::kind), Some(lacking.kind()));
        assert!(results.columns()[0].missing(0).unwrap().reason().contains(lacking.reason()));
        assert_eq!(results.row(0).unwrap().flat()[..8], [0; 8]);
    }
}

#[test]
fn a_raw_counter_that_is_turned_off_is_skipped_and_makes_its_counters_missing() {
    let mut session = session(&["VertexReuse", "IAVertices", "GPUTime"]);
    let (timing, pass) = (session.pass(0).unwrap(), session.pass(1).unwrap());
    timing.set_all_enabled(false).unwrap();
    pass.set_all_enabled(false).unwrap();
    pass.set_enabled("iavertices", true).unwrap();
    assert_error!(pass.set_enabled("GPUTime", true), Error::NotInPass { pass: 1, .. });
    assert_eq!((pass.enabled(), pass.position("IAVertices")), (vec!["IAVertices"], Some(0)));
    let skipped: Vec<_> = pass.skipped().into_iter().map(|(raw, why)| (raw, why.kind())).collect();
    assert_eq!(skipped, [("VSInvocations", MissingKind::TurnedOff)]);
    let results = replay(&mut session, |list, pass| {
        assert_eq!(list.draw(1, 4).commands.query_count(), pass.index());
    });
    assert_error!(pass.set_all_enabled(true), Error::PassBegun { pass: 1 });
    let off = [Err(MissingKind::TurnedOff)];
    assert_eq!(["GPUTime", "VertexReuse"].map(|counter| column(&results, counter)), [off; 2]);
    assert_eq!(counts(&results, "IAVertices"), [4]);
}
