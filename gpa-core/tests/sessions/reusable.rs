//! Lists that are recorded once and run in many frames.

use gpa_core::{EndedList, Error, Execution, ListOptions, SampleDesc, testing::Simulator};

use crate::{catalogs, support::*};

fn primary(pass: &SimPass, script: &str) -> EndedList<Simulator> {
    scripted(pass, ListOptions::primary().reusable(), script).0
}

#[test]
fn a_session_reuses_lists_in_its_repeats_and_later_frames() {
    let mut session = context().session(BOTH).repeats(2, 1).begin().unwrap();
    let record = |pass: SimPass| {
        let mut list = Recorder::with(&pass, ListOptions::primary().reusable());
        let secondary = scripted(&pass, ListOptions::secondary().reusable(), "tree=2");
        list.begin(1).script("rock=1").execute(&secondary).close();
        (list.end(), secondary)
    };
    let kept: Vec<_> = session.passes().take(2).map(record).collect();
    for frame in 1..=3 {
        for pass in session.passes() {
            assert_eq!(
                [0, 1].map(|index| pass.fits(&kept[index].0)),
                [0, 1].map(|index| index == pass.index())
            );
            let ((list, secondary), mut fresh) = (&kept[pass.index()], Recorder::new(&pass));
            fresh.script(&format!("new ={frame}")).execute(secondary).execute(secondary).close();
            pass.submission([list, &fresh.end()]).unwrap().run();
        }
        let results = session.end().unwrap().wait(NOW).unwrap();
        assert_both(&results, &[3, 1, 2, 4 + frame, 2, 2]);
        assert_eq!(std::collections::HashSet::<u32>::from_iter(ids(&results)).len(), 6);
        session.restart();
    }
}

#[test]
fn the_frame_profiler_reads_frames_whose_lists_are_kept_and_frees_them_after() {
    let simulator = Simulator::new().unwrap();
    let (gpu, context) = (simulator.gpu(), simulator.context());
    let mut profiler = context.session(BOTH).frame_profiler().unwrap();
    let (mut kept, mut in_flight) = ([None, None], Vec::new());
    for _ in 0..40 {
        let pass = profiler.begin_frame();
        let list = kept[pass.index()].get_or_insert_with(|| primary(&pass, "+scene rock=5 )"));
        let fresh = scripted(&pass, ListOptions::primary(), "+scene bird=2 )").0;
        in_flight.push(pass.submission([&*list, &fresh]).unwrap());
        (in_flight.len() == 3).then(|| in_flight.remove(0).run());
    }
    in_flight.into_iter().for_each(|submission| submission.run());
    profiler.poll();
    let scene = BOTH.map(|counter| profiler.find(&["scene"]).unwrap().statistics(counter).unwrap());
    assert_eq!(scene.map(|seen| (seen.median.as_u64(), seen.count)), [(Some(7), 20); 2]);
    assert!(profiler.take_error().is_none() && context.wait_idle(NOW));
    assert_eq!(gpu.live_lists(), 2);
    drop(kept);
    assert_eq!(gpu.live_lists(), 0);
}

#[test]
fn a_list_of_another_pass_runs_and_whatever_relies_on_it_is_missing() {
    let context = context();
    let mut profiler = context.session(BOTH).frame_profiler().unwrap();
    profiler.set_enabled(false);
    let other = context.session(BOTH).begin().unwrap();
    for stale in [profiler.begin_frame(), other.pass(0).unwrap(), other.pass(1).unwrap()] {
        let list = primary(&stale, "+all rock=1 )");
        let secondary = scripted(&stale, ListOptions::secondary().reusable(), "tree=2");
        let results = replay(&mut context.session(BOTH).begin().unwrap(), |fresh, pass| {
            assert!(!pass.fits(&list));
            pass.submission([&list]).unwrap().run();
            fresh.script("+all bird=4 ) forest").execute(&secondary).close();
        });
        assert_eq!(
            table(&results, "GPUTime"),
            "all=? all/rock=? all/bird=4 forest=2 forest/tree=?"
        );
        assert_eq!(
            table(&results, "IAVertices"),
            "all=? all/rock=? all/bird=4 forest=? forest/tree=?"
        );
    }
}

#[test]
fn queries_that_cannot_be_copied_are_read_before_they_run_again_or_else_missing() {
    let mut profiler = catalogs::hardware().context().session(["a"]).frame_profiler().unwrap();
    let passes = [(); 3].map(|()| profiler.begin_frame());
    let list = primary(&passes[0], "rock=3");
    passes[0].submission([&list]).unwrap().run();
    [1, 2]
        .map(|frame| passes[frame].submission([&list]).unwrap())
        .into_iter()
        .for_each(|late| late.run());
    drop(passes);
    profiler.poll();
    let frames = profiler.finished_frames().iter().map(|frame| table(frame, "a"));
    assert_eq!(Vec::from_iter(frames), ["rock=3", "rock=?", "rock=3"]);
}

#[test]
fn one_list_serves_every_pass_of_a_group_in_every_repeat() {
    let request = catalogs::grouped().context().session(["Slow"]);
    let mut session = request.repeats(2, 0).begin().unwrap();
    let list = primary(&session.pass(0).unwrap(), "rock=3");
    session.passes().for_each(|pass| pass.submission([&list]).unwrap().run());
    assert_eq!(table(&session.end().unwrap().wait(NOW).unwrap(), "Slow"), "rock=3");
}

#[test]
fn each_misuse_has_its_own_error() {
    let (session, foreign) = (session(&BOTH), session(&BOTH));
    let pass = session.pass(0).unwrap();
    let mut list = Recorder::with(&pass, ListOptions::primary().reusable());
    assert_error!(list.list.continue_sample(1), Error::ContinuedOnReusable { id: 1, .. });
    let once = Recorder::with(&pass, ListOptions::secondary()).end();
    assert_error!(list.list.execute(&[Execution::new(&once)], || ()), Error::WrongPass { .. });
    list.begin(2);
    let (list, error) = list.list.end_anyway();
    assert!(matches!(error, Some(Error::ContinuedOnReusable { id: 2, .. })));
    assert_error!(foreign.pass(0).unwrap().submission([&list]), Error::WrongPass { .. });
    assert_error!(pass.submission([&list, &list]), Error::DuplicateSample { id: 2, .. });
    pass.submission([&list]).unwrap().run();
    assert_eq!(table(&session.partial(NOW), "GPUTime"), "sample 2=?");

    let mut secondary = Recorder::with(&pass, ListOptions::secondary().reusable());
    secondary.draw(3, 1);
    let (secondary, mut fresh) = (secondary.finish(), Recorder::new(&pass));
    fresh.execute(&secondary);
    assert_error!(
        fresh.list.begin_sample(SampleDesc::draw(3, "")),
        Error::DuplicateSample { id: 3, .. }
    );
    fresh.list.discard();
    assert!(!pass.has_sample(3));
}
