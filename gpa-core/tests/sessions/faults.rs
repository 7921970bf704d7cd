use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    time::Duration,
};

use gpa_core::{
    Context, Error, MissingKind, Results, SampleDesc,
    testing::{Commands, Simulator, Work},
};

use crate::support::*;

#[test]
fn the_counters_of_finished_passes_survive_a_lost_device() {
    let simulator = Simulator::new().unwrap();
    let gpu = simulator.gpu();
    let mut session = simulator.context().session(BOTH).begin().unwrap();
    for pass in session.passes() {
        let mut list = Recorder::new(&pass);
        list.draw(1, 5);
        list.run(&pass);
        gpu.lose();
    }
    assert_error!(session.end().unwrap().wait(NOW), Error::DeviceLost);
    let results = session.partial(NOW);
    assert_eq!(column(&results, "GPUTime"), [Ok(5)]);
    assert_eq!(column(&results, "IAVertices"), [Err(MissingKind::DriverError)]);
}

#[test]
fn a_session_dropped_while_the_gpu_works_frees_nothing_in_use() {
    let simulator = Simulator::new().unwrap();
    let (gpu, context) = (simulator.gpu(), simulator.context());
    let session = context.session(["GPUTime"]).begin().unwrap();
    let pass = session.pass(0).unwrap();
    let submission = pass.submission([Recorder::new(&pass).end()]).unwrap();
    drop((pass, session));
    assert_eq!((context.wait_idle(NOW), gpu.live_lists()), (false, 1));
    submission.run();
    assert_eq!((context.wait_idle(NOW), gpu.live_lists()), (true, 0));
}

#[test]
fn a_context_is_not_idle_because_another_thread_waits_for_it() {
    let context = context();
    let session = context.session(["GPUTime"]).begin().unwrap();
    let pass = session.pass(0).unwrap();
    let submission = pass.submission([Recorder::new(&pass).end()]).unwrap();
    std::thread::scope(|scope| {
        let waiter = scope.spawn(|| context.wait_idle(Duration::from_secs(60)));
        let ever_idle = (0..20).any(|_| context.wait_idle(Duration::from_millis(2)));
        submission.run();
        assert_eq!((ever_idle, waiter.join().unwrap()), (false, true));
    });
}

#[test]
fn thousands_of_sessions_leave_nothing_behind() {
    let simulator = Simulator::new().unwrap();
    let (gpu, context) = (simulator.gpu(), simulator.context());
    for _ in 0..2000 {
        replay(&mut context.session(BOTH).begin().unwrap(), |list, _| _ = list.draw(1, 1));
        assert!(gpu.live_lists() <= 2);
    }
}

#[test]
fn a_panic_inside_a_sample_costs_only_that_list() {
    let mut session = session(&["GPUTime"]);
    let pass = session.pass(0).unwrap();
    let panicked = catch_unwind(AssertUnwindSafe(|| {
        let mut list = Recorder::new(&pass).list;
        let _sample = list.draw(1, "").unwrap();
        std::panic::resume_unwind(Box::new("the engine's own fault"));
    }));
    assert!(panicked.is_err());
    assert_error!(session.end(), Error::ListDropped { .. });
    assert_eq!(counts(&replay(&mut session, |list, _| _ = list.draw(1, 2)), "GPUTime"), [2]);
}

/// Records as an engine would that goes on after every error.
fn stubborn_frame(context: &Context<Simulator>, errors: &mut Vec<Error>) -> Option<Results> {
    let mut note = |error| errors.push(error);
    let mut session = context.session(BOTH).begin().map_err(&mut note).ok()?;
    for pass in session.passes() {
        let commands = Commands::new();
        let Ok(mut list) = pass.begin_list(commands.clone()).map_err(&mut note) else { continue };
        let outer = list.begin_sample(SampleDesc::region(0, "")).map_err(&mut note);
        for id in 1..3 {
            let sample = list.draw(id, "").map_err(&mut note);
            commands.work(Work::lasting(id.into()).count("IAVertices", id.into()));
            drop(sample);
            commands.work(Work::lasting(10).count("IAVertices", 10));
        }
        _ = outer.and_then(|()| list.end_sample().map_err(&mut note));
        let (ended, error) = list.end_anyway();
        error.map(&mut note);
        _ = pass.submission([ended]).map(|submission| submission.run()).map_err(&mut note);
    }
    _ = session.end().and_then(|session| session.wait(NOW)).map_err(&mut note);
    Some(session.partial(NOW))
}

#[test]
fn a_failure_at_any_driver_call_is_reported_gives_no_wrong_number_and_spares_the_next_session() {
    let simulator = Simulator::new().unwrap();
    let (gpu, context) = (simulator.gpu(), simulator.context());
    stubborn_frame(&context, &mut Vec::new());
    for call in 0..gpu.calls() {
        gpu.fail_call(call);
        let mut errors = Vec::new();
        for row in stubborn_frame(&context, &mut errors).iter().flat_map(Results::rows) {
            let right = [23, 1, 2][row.id() as usize];
            assert!(row.values().all(|value| value.as_u64().is_none_or(|v| v == right)), "{row:?}");
        }
        assert!(matches!(errors[..], [Error::Driver { .. }, ..]), "call {call}: {errors:?}");
        errors.clear();
        assert_both(&stubborn_frame(&context, &mut errors).unwrap(), &[23, 1, 2]);
        assert!(errors.is_empty());
    }
}

#[test]
fn a_list_of_another_repeat_frame_or_session_is_refused_with_what_differs() {
    let context = context();
    let begin = || context.session(["GPUTime"]).repeats(2, 1).begin().unwrap();
    let (mut session, other) = (begin(), begin());
    let passes: Vec<_> = session.passes().collect();
    let mut lists = [0, 1, 1, 1].map(|at| Recorder::new(&passes[at]).end()).into_iter();
    let mut check = |pass: &SimPass, expected: &str| {
        let error = pass.submission([lists.next().unwrap()]).map(drop).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    };
    check(&passes[1], "a warm-up of frame 0 cannot be used in pass 0 of repeat 0 of frame 0;");
    check(&passes[2], "repeat 0 of frame 0 cannot be used in pass 0 of repeat 1 of frame 0;");
    check(&other.pass(1).unwrap(), "in pass 0 of frame 0 of another request;");
    session.restart();
    check(&session.pass(1).unwrap(), "pass 0 of frame 0 cannot be used in pass 0 of frame 1;");
}
