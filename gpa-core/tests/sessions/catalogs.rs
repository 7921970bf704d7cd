use std::{sync::Arc, time::Duration};

use gpa_core::{
    Catalog, Column, CounterInfo, Error, MissingKind, RenderPass, SampleDesc, Source, Value,
    ValueType,
    backend::Placement,
    testing::{Simulator, Work},
};
use gpa_counters::{CatalogBuilder, Combine, CounterDesc, DriverPasses, RawCounter, RawDesc};

use crate::support::*;

/// One slot, so `A` and `B` take a pass each, and a raw counter for each way to join segments.
pub(crate) fn hardware() -> Simulator {
    let json = r#"{"format": 1, "name": "Small",
        "blocks": [{"name": "One", "slots": 1}, {"name": "Rules", "slots": 8}],
        "raw": [{"name": "a", "block": "One", "event": 0}, {"name": "b", "block": "One", "event": 1},
            {"name": "first", "block": "Rules", "event": 0, "combine": "first"},
            {"name": "last", "block": "Rules", "event": 1, "combine": "last"},
            {"name": "max", "block": "Rules", "event": 2, "combine": "max"},
            {"name": "mean", "block": "Rules", "event": 3, "combine": "mean"},
            {"name": "none", "block": "Rules", "event": 4, "combine": "none"}],
        "counters": [COUNTERS {"name": "Both", "type": "u64", "unit": "", "raw": ["a", "b"], "rpn": "0,1,+"}]}"#;
    let counter =
        |raw| format!(r#"{{"name": "{raw}", "type": "u64", "unit": "", "raw": ["{raw}"]}},"#);
    let counters = ["a", "b", "first", "last", "max", "mean", "none"].map(counter).concat();
    let catalog = Catalog::from_json(json.replace("COUNTERS", &counters).as_bytes()).unwrap();
    Simulator::with_catalog(catalog)
}

/// A counter that the driver needs three passes for.
pub(crate) fn grouped() -> Simulator {
    struct ThreePasses;
    impl DriverPasses for ThreePasses {
        fn passes(&self, _: &[&RawCounter]) -> Result<u32, String> {
            Ok(3)
        }
    }
    let mut builder = CatalogBuilder::new("Grouped");
    builder.driver(Arc::new(ThreePasses));
    builder.raw(RawDesc::new("Slow", Source::Hardware).driver_scheduled());
    builder.counter(CounterDesc::new(CounterInfo::new("Slow", ValueType::U64)).raw(["Slow"]));
    Simulator::with_catalog(builder.build().unwrap())
}

#[test]
fn segments_combine_by_each_raw_counters_own_rule() {
    let results = replay(&mut hardware().context().session(["all"]).begin().unwrap(), |list, _| {
        list.begin(1).work(10).draw(2, 40).work(30).close();
    });
    let parent = |counter| column(&results, counter)[0];
    assert_eq!(["Both", "first", "last", "max"].map(parent), [Ok(160), Ok(10), Ok(30), Ok(40)]);
    assert_eq!(parent("mean"), Ok(33), "(10 * 10 + 40 * 40 + 30 * 30) / 80");
    assert_eq!(column(&results, "none"), [Err(MissingKind::CannotCombine), Ok(40)]);
}

#[test]
fn the_second_session_that_wants_the_hardware_counters_is_refused() {
    let context = hardware().context();
    let first = context.session(["a"]).begin().unwrap();
    assert_error!(context.session(["b"]).begin(), Error::CountersInUse { .. });
    drop(first);
    context.session(["b"]).begin().unwrap();
}

#[test]
fn passes_that_exclude_each_other_run_one_at_a_time() {
    let request = hardware().exclusive_passes().context().session(["Both"]);
    let mut session = request.time_limit(Duration::from_millis(5)).begin().unwrap();
    let passes: Vec<_> = session.passes().collect();
    let record = |pass| {
        let mut list = Recorder::new(pass);
        list.draw(1, 4);
        list.end()
    };
    let lists: Vec<_> = passes.iter().map(record).collect();
    let first = passes[0].submission([&lists[0]]).unwrap();
    assert_error!(passes[1].submission([&lists[1]]), Error::PassBusy { pass: 1, other: 0 });
    first.run();
    passes[1].submission([&lists[1]]).unwrap().run();
    assert!(passes[0].is_collected());
    assert_eq!(counts(&session.end().unwrap().wait(NOW).unwrap(), "Both"), [8]);
}

#[test]
fn a_counters_scope_decides_which_samples_have_it() {
    let unmeasurable = Err(MissingKind::Unmeasurable);
    for (placement, expected) in [
        (Placement::OutsideRenderPasses, [Ok(9), Ok(4), unmeasurable]),
        (Placement::WholeList, [Ok(9), unmeasurable, unmeasurable]),
    ] {
        let context = hardware().hardware_placement(placement).context();
        let results = replay(&mut context.session(["a"]).begin().unwrap(), |list, _| {
            list.list.begin_sample(SampleDesc::region(1, "").whole_list()).unwrap();
            list.work(5).begin(2).list.begin_render_pass(RenderPass::new(1, 1), || ()).unwrap();
            list.draw(3, 4).list.end_render_pass(|| ()).unwrap();
            list.close().close();
        });
        assert_eq!(column(&results, "a"), expected, "{placement:?}");
    }
}

#[test]
fn a_pass_group_takes_resubmitted_lists_and_is_read_after_its_last_pass() {
    let mut session = grouped().context().session(["Slow"]).begin().unwrap();
    let mut list = Recorder::new(&session.pass(0).unwrap());
    list.draw(1, 6);
    let list = list.end();
    for pass in session.passes() {
        assert!(session.partial(NOW).columns()[0].iter().all(|value| value.missing().is_some()));
        pass.submission([&list]).unwrap().run();
    }
    assert_eq!(counts(&session.end().unwrap().wait(NOW).unwrap(), "Slow"), [6]);
}

#[test]
fn a_sample_whose_segments_differ_within_a_pass_group_is_missing() {
    let results =
        replay(&mut grouped().context().session(["Slow"]).begin().unwrap(), |list, pass| {
            list.draw(1, 6).begin(2);
            if pass.index() == 1 {
                list.list.begin_render_pass(RenderPass::new(1, 1), || ()).unwrap();
                list.list.end_render_pass(|| ()).unwrap();
            }
            list.close();
        });
    assert_eq!(column(&results, "Slow"), [Ok(6), Err(MissingKind::NotRecorded)]);
}

/// What a piece of work counts for a raw counter: scattered, but the same in every pass.
fn reading(raw: &str, piece: u64) -> u64 {
    raw.bytes().fold(piece + 1, |hash, byte| (hash * 31 + u64::from(byte)) % 100_003)
}

/// Four threads record a continued region with ten draws each; every value is then computed
/// again from the work alone.
fn check_threaded_session(catalog: Catalog) -> usize {
    let context = Simulator::with_catalog(catalog.clone()).context();
    let mut session = context.session(["all"]).begin().unwrap();
    let work = |piece: u64| Work::lasting(1).counts(move |raw| reading(raw, piece));
    for pass in session.passes() {
        let mut first = Recorder::new(&pass);
        first.list.begin_sample(SampleDesc::region(1000, "frame").container()).unwrap();
        let record = |thread: u32| {
            let mut recorder = Recorder::new(&pass);
            recorder.list.continue_sample(1000).unwrap();
            recorder.commands.work(work((100 + thread).into()));
            for id in thread * 10..thread * 10 + 10 {
                recorder.begin(id).commands.work(work(id.into()));
                recorder.close();
            }
            recorder.end()
        };
        let lists = std::thread::scope(|scope| {
            [0, 1, 2, 3].map(|t| scope.spawn(move || record(t))).map(|t| t.join().unwrap())
        });
        first.close();
        pass.submission([first.end()].into_iter().chain(lists)).unwrap().run();
    }
    let results = session.end().unwrap().wait(NOW).unwrap();
    assert_eq!((results.len(), results.counters().len()), (41, catalog.counters().len()));
    for (_, counter) in catalog.counters() {
        for row in results.rows().skip(1) {
            let input = |&raw: &_| {
                Column::from_bits(
                    ValueType::U64,
                    vec![reading(catalog.raw(raw).name(), row.id().into())],
                )
            };
            let inputs: Vec<_> = counter.inputs().iter().map(input).collect();
            let expected = counter.evaluate(&inputs.iter().collect::<Vec<_>>(), 1).get(0);
            assert_eq!(row.value(&counter.info().name), expected, "{}", counter.info().name);
        }
        let pieces = (0..4).flat_map(|t| [100 + t].into_iter().chain(t * 10..t * 10 + 10));
        let total = |&raw: &_| {
            let raw = catalog.raw(raw);
            let values = pieces.clone().map(|piece| reading(raw.name(), piece));
            match raw.combine() {
                Combine::Sum => Some(values.sum()),
                Combine::Max => values.max(),
                Combine::First => Some(reading(raw.name(), 100)),
                // The region's last segment lies after its last draw, and holds no work.
                Combine::Last => Some(0),
                Combine::Mean => Some((values.sum::<u64>() as f64 / 44.0).round() as u64),
                _ => None,
            }
            .map(|total| Column::from_bits(ValueType::U64, vec![total]))
        };
        let inputs: Option<Vec<_>> = counter.inputs().iter().map(total).collect();
        let expected =
            inputs.and_then(|i| counter.evaluate(&i.iter().collect::<Vec<_>>(), 1).get(0));
        let actual = results.row(0).unwrap().value(&counter.info().name);
        let actual = actual.filter(|value: &Value| value.missing().is_none());
        assert_eq!(actual, expected, "{}", counter.info().name);
    }
    session.passes().len()
}

#[test]
fn a_threaded_session_over_a_small_catalog_gives_every_value() {
    assert_eq!(check_threaded_session(hardware().context().catalog().clone()), 2);
}

#[test]
#[ignore = "needs GPA_REFERENCE"]
fn a_threaded_session_over_the_reference_gfx11_catalog_gives_every_value() {
    let folder = std::path::PathBuf::from(std::env::var_os("GPA_REFERENCE").unwrap());
    let catalog = Catalog::load(folder.join("amd/gfx11.catalog.json")).unwrap();
    assert_eq!(check_threaded_session(catalog), 23);
}
