//! Sessions without a GPU: NVIDIA's CUPTI plans them, and stand-ins run them.
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod libraries;
mod rig;

use std::{
    panic::{self, AssertUnwindSafe},
    sync::atomic::Ordering::SeqCst,
    time::Duration,
};

use gpa_cuda::{Error, MissingKind, Results, Session};
use rig::{Rig, Stream, variable};

const LIMIT: Duration = Duration::from_secs(20);
const BLOCKS: &str = "sm__ctas_launched.sum";
/// A timing pass, and a group of several.
const COUNTERS: [&str; 4] =
    ["GPUTime", BLOCKS, "lts__t_sectors.sum", "smsp__sass_inst_executed.sum"];

fn finish(session: &mut Session) -> Results {
    session.end().unwrap().wait(LIMIT).unwrap()
}

/// Asserts that no value differs from what its sample's id says, and counts those that are there.
#[track_caller]
fn right_values(results: &Results) -> usize {
    let mut present = 0;
    for (row, counter) in results.rows().flat_map(|row| COUNTERS.map(|name| (row, name))) {
        let Some(value) = row.value(counter).and_then(|value| value.as_u64()) else { continue };
        let factor = if counter == "GPUTime" { 1000 } else { 1 };
        assert_eq!(value, u64::from(row.id()) * factor, "{counter}");
        present += 1;
    }
    present
}

#[track_caller]
fn assert_works(session: &mut Session, stream: &Stream) {
    session.passes().for_each(|pass| stream.kernels(&pass, &[3, 40]).unwrap());
    let results = finish(session);
    assert_eq!(right_values(&results), 2 * results.counters().len());
}

#[test]
fn any_failing_call_gives_an_error_or_a_missing_value_and_the_next_run_works() {
    let (rig, stream) = (Rig::new(), Stream::default());
    let mut session = rig.context.session(COUNTERS).begin().unwrap();
    assert!(session.passes().len() >= 3);
    let mut affected = 0;
    for nth in 1.. {
        variable("fail_in").store(nth, SeqCst);
        let refused =
            session.passes().filter(|pass| stream.kernels(pass, &[5, 7]).is_err()).count();
        let present = right_values(&session.partial(LIMIT));
        if variable("fail_in").swap(0, SeqCst) > 0 {
            assert_eq!((refused, present), (0, 8));
            break;
        }
        affected += usize::from(present < 8);
        session.restart();
        assert_works(&mut session, &stream);
        session.restart();
    }
    assert!(affected > 50, "{affected}");
}

#[test]
fn thousands_of_sessions_use_the_events_of_the_first() {
    let (rig, stream) = (Rig::new(), Stream::default());
    let run = |sessions| {
        for _ in 0..sessions {
            assert_works(&mut rig.context.session(["GPUTime"]).begin().unwrap(), &stream);
        }
        variable("live_events").load(SeqCst)
    };
    assert_eq!(run(3), run(2000));
}

#[test]
fn sixty_four_threads_time_their_own_streams_in_one_pass() {
    let rig = Rig::new();
    let mut session = rig.context.session(["GPUTime"]).begin().unwrap();
    let pass = &session.pass(0).unwrap();
    std::thread::scope(|scope| {
        for id in 1..=64 {
            scope.spawn(move || Stream::default().kernels(pass, &[id, 64 + id]).unwrap());
        }
    });
    assert_eq!(right_values(&finish(&mut session)), 128);
}

#[test]
fn a_panic_inside_a_sample_costs_only_that_sample() {
    let (rig, stream) = (Rig::new(), Stream::default());
    let mut session = rig.context.session(COUNTERS).begin().unwrap();
    for pass in session.passes() {
        let doomed = AssertUnwindSafe(|| {
            let mut list = stream.begin_list(&pass).unwrap();
            let _sample = list.dispatch(3, "doomed").unwrap();
            stream.launch(999);
            panic::resume_unwind(Box::new("the program's own bug"));
        });
        assert!(pass.index() != 1 || panic::catch_unwind(doomed).is_err());
        stream.kernels(&pass, &[3, 40]).unwrap();
    }
    assert!(matches!(session.end(), Err(Error::ListDropped { .. })));
    let results = finish(&mut session);
    let ran_twice = results.sample(3).unwrap().value(BLOCKS).unwrap();
    assert_eq!(ran_twice.missing().unwrap().kind(), MissingKind::NotRecorded);
    assert_eq!(right_values(&results), 5);
}

#[test]
fn a_parent_includes_its_children_with_and_without_a_depth() {
    let (rig, stream) = (Rig::new(), Stream::default());
    for request in [rig.context.session(COUNTERS), rig.context.session(COUNTERS).depth(2)] {
        let mut session = request.begin().unwrap();
        for pass in session.passes() {
            let mut list = stream.begin_list(&pass).unwrap();
            let mut parent = list.region(12, "parent").unwrap();
            for id in [3, 7] {
                stream.launch(1);
                let _child = parent.dispatch(id, "child").unwrap();
                stream.launch(id);
            }
            parent.end().unwrap();
            pass.submission([list.end().unwrap()]).unwrap();
        }
        assert_eq!(right_values(&finish(&mut session)), 12);
    }
}

#[test]
fn a_session_dropped_in_the_middle_of_its_group_gives_the_profiler_up() {
    let (rig, stream) = (Rig::new(), Stream::default());
    let session = rig.context.session(COUNTERS).begin().unwrap();
    stream.kernels(&session.pass(1).unwrap(), &[1]).unwrap();
    drop(session);
    assert_works(&mut rig.context.session(COUNTERS).begin().unwrap(), &stream);
}
