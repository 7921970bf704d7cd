//! The size of performance pools, on a driver that allows one in a command buffer. The test layer
//! fails a test whose command buffer uses two.

use std::sync::atomic::Ordering::SeqCst;

use gpa_test_vulkan::{Control, Driver, Rendering, Rig};
use gpa_vulkan::{EndedList, MissingKind, Pass, Value};

use crate::{
    secondaries::{SECONDARIES, execute, secondary},
    support::*,
};

/// A pass each.
const THREE_PASSES: [&str; 3] = ["Draws", "Workgroups", "Debt"];
const DEFAULT_POOL: u32 = 16_384;

fn rig() -> (Rig, &'static Control) {
    Rig::over_test_layer(|control| control.driver.set(Driver::Anv).unwrap(), |_| ())
}

fn dispatches(rig: &Rig, pass: &Pass, ids: std::ops::Range<u32>) -> EndedList {
    let mut list = Recorder::new(rig, pass);
    ids.for_each(|id| _ = list.dispatch(id, 2));
    list.end()
}

#[test]
fn only_the_first_pass_has_a_pool_of_the_default_size() {
    for (samples, later_pool) in [(10, 1024), (1500, 2 * 1536)] {
        let (rig, control) = rig();
        let results = each_pass(&rig, &THREE_PASSES, |pass| {
            submit(&rig, pass, [&dispatches(&rig, pass, 0..samples)]);
        });
        assert_eq!(counts(&results, "Workgroups"), vec![2; samples as usize]);
        assert!(results.columns().iter().all(|column| !column.has_missing()));
        assert_eq!(control.performance_queries.load(SeqCst), DEFAULT_POOL + 2 * later_pool);
    }
}

#[test]
fn a_sample_count_sizes_the_first_pool_too() {
    let (rig, control) = rig();
    let mut session = rig.context().session(["Workgroups"]).sample_count(10).begin().unwrap();
    let pass = session.pass(0).unwrap();
    // A list for each sample is the most that ten can need.
    submit(&rig, &pass, &(0..10).map(|id| dispatches(&rig, &pass, id..id + 1)).collect::<Vec<_>>());
    assert_eq!(counts(&finish(&mut session), "Workgroups"), [2; 10]);
    assert_eq!(control.performance_queries.load(SeqCst), 12 * 64);
}

#[test]
fn passes_that_take_turns_with_ever_larger_submissions_lose_no_sample() {
    let (rig, _) = rig();
    let mut session = rig.context().session(THREE_PASSES).begin().unwrap();
    for ids in [0..1, 1..1200, 1200..1201, 1201..4000] {
        session
            .passes()
            .for_each(|pass| submit(&rig, &pass, [&dispatches(&rig, &pass, ids.clone())]));
    }
    let results = finish(&mut session);
    assert_eq!(results.len(), 4000);
    assert!(results.columns().iter().all(|column| !column.has_missing()));
}

#[test]
fn a_full_pool_says_so_and_is_replaced_only_once_its_lists_are_submitted() {
    let (rig, _) = rig();
    let mut session = rig.context().session(["Vertices"]).sample_count(1).begin().unwrap();
    let pass = session.pass(0).unwrap();
    // The pool has three blocks. A secondary takes one, and waits while another list overflows.
    let waiting = secondary(&rig, &pass, false);
    submit(&rig, &pass, [&dispatches(&rig, &pass, 100..230)]);
    let mut primary = Recorder::new(&rig, &pass);
    primary.dispatch(3, 1).enter_with(Rendering::with(SECONDARIES));
    execute(&mut primary, &waiting, &[4, 5]).unwrap();
    primary.leave();
    primary.run(&rig, &pass);
    submit(&rig, &pass, [&dispatches(&rig, &pass, 300..500)]);

    let results = finish(&mut session);
    let value = |id| results.sample(id).unwrap().value("Vertices").unwrap();
    assert_eq!([227, 4, 5, 300, 499].map(value), [0, 3, 6, 0, 0].map(Value::U64));
    for missing in [228, 229, 3].map(|id| value(id).missing().cloned().unwrap()) {
        assert_eq!(missing.kind(), MissingKind::Unmeasurable);
        assert!(missing.reason().contains("sample count"));
    }
}

#[test]
fn a_frame_loop_keeps_its_pools() {
    let (rig, control) = rig();
    let context = rig.context();
    let mut profiler = context.session(THREE_PASSES).frame_profiler().unwrap();
    for _ in 0..60 {
        let pass = profiler.begin_frame();
        submit(&rig, &pass, [&dispatches(&rig, &pass, 0..100)]);
        assert!(context.wait_idle(LIMIT));
    }
    assert_eq!(control.performance_queries.load(SeqCst), DEFAULT_POOL + 2 * 1024);
}
