use gpa_core::{
    Error, FrameProfiler, SampleDesc, Value,
    testing::{Simulator, Submission},
};

use crate::{catalogs, support::*};

/// Records a frame of labelled draws under "scene", with ids that mean nothing from frame to frame.
fn frame(profiler: &mut FrameProfiler<Simulator>, draws: &[(&str, u64)]) -> Submission {
    let pass = profiler.begin_frame();
    let mut list = Recorder::new(&pass);
    list.list.begin_sample(SampleDesc::region(0, "scene")).unwrap();
    for (id, (label, amount)) in (1..).zip(draws) {
        list.list.begin_sample(SampleDesc::draw(id, label)).unwrap();
        list.work(*amount).close();
    }
    list.close();
    pass.submission([list.end()]).unwrap()
}

fn latest(profiler: &FrameProfiler<Simulator>, label: &str, counter: &str) -> Option<(u64, u64)> {
    let statistics = profiler.find(&["scene", label])?.statistics(counter)?;
    Some((statistics.latest.as_u64()?, statistics.age))
}

#[test]
fn samples_are_matched_by_label_path_while_the_scene_changes() {
    let mut profiler = context().session(BOTH).frame_profiler().unwrap();
    frame(&mut profiler, &[("rock", 1), ("tree", 2), ("tree", 3)]).run();
    frame(&mut profiler, &[("bird", 9), ("tree", 20), ("tree", 30)]).run();
    profiler.poll();
    assert_eq!(BOTH.map(|c| latest(&profiler, "tree", c)), [Some((2, 1)), Some((20, 0))]);
    assert_eq!(BOTH.map(|c| latest(&profiler, "bird", c)), [None, Some((9, 0))]);
    let second_tree = profiler.samples().last().unwrap();
    assert_eq!((second_tree.path(), second_tree.occurrence()), (vec!["scene", "tree"], 1));
    assert_eq!(second_tree.statistics("GPUTime").unwrap().latest, Value::U64(3));
}

#[test]
fn the_window_gives_the_median_and_95th_percentile() {
    let mut profiler = context().session(["GPUTime"]).frame_profiler().unwrap();
    profiler.set_window(100);
    (1..=300).for_each(|time| frame(&mut profiler, &[("rock", time)]).run());
    profiler.poll();
    let rock = profiler.find(&["scene", "rock"]).unwrap().statistics("gputime").unwrap();
    assert_eq!([rock.latest, rock.median, rock.p95], [300, 250, 295].map(Value::U64));
    assert_eq!(rock.count, 100);
}

#[test]
fn frames_in_flight_do_not_block_and_arrive_with_their_age() {
    let mut profiler = context().session(["GPUTime"]).frame_profiler().unwrap();
    let in_flight = [1, 2, 3].map(|time| frame(&mut profiler, &[("rock", time)]));
    assert_eq!(latest(&profiler, "rock", "GPUTime"), None);
    for (submission, expected) in in_flight.into_iter().zip([(1, 2), (2, 1), (3, 0)]) {
        submission.run();
        profiler.poll();
        assert_eq!(latest(&profiler, "rock", "GPUTime"), Some(expected));
        assert_eq!(profiler.finished_frames().len(), 1);
    }
}

#[test]
fn counters_change_while_it_runs_and_turned_off_it_records_nothing() {
    let context = context();
    let mut profiler = context.session(["GPUTime"]).frame_profiler().unwrap();
    let old = frame(&mut profiler, &[("rock", 4)]);
    assert_error!(profiler.set_counters(context.session(["Nonsense"])), Error::Counters(_));
    assert_error!(
        profiler.set_counters(crate::support::context().session(BOTH)),
        Error::OtherContext
    );
    profiler.set_counters(context.session(["IAVertices", "GPUTime"])).unwrap();
    old.run();
    profiler.set_enabled(false);
    let pass = profiler.begin_frame();
    let mut list = Recorder::new(&pass);
    assert_eq!(list.draw(1, 1).draw(1, 1).commands.query_count(), 0);
    list.run(&pass);
    assert_eq!(latest(&profiler, "rock", "GPUTime"), Some((4, 1)));
    profiler.set_enabled(true);
    (0..2).for_each(|_| frame(&mut profiler, &[("rock", 6)]).run());
    profiler.poll();
    assert_eq!(latest(&profiler, "rock", "IAVertices"), Some((6, 0)));
    assert_eq!(profiler.find(&["scene", "rock"]).unwrap().statistics("GPUTime").unwrap().count, 2);
}

#[test]
fn a_pass_that_excludes_others_is_kept_until_its_frames_finish() {
    let context = catalogs::hardware().exclusive_passes().context();
    let mut profiler = context.session(["Both", "a"]).frame_profiler().unwrap();
    let first = frame(&mut profiler, &[("rock", 5)]);
    frame(&mut profiler, &[("rock", 1000)]).run();
    first.run();
    frame(&mut profiler, &[("rock", 7)]).run();
    profiler.poll();
    assert!(profiler.take_error().is_none());
    assert_eq!(latest(&profiler, "rock", "Both"), Some((12, 2)), "as old as its older input");
}

#[test]
fn a_frame_whose_pass_is_never_dropped_is_reported() {
    let mut profiler = context().session(["GPUTime"]).frame_profiler().unwrap();
    let kept = profiler.begin_frame();
    Recorder::new(&kept).run(&kept);
    (0..20).for_each(|_| frame(&mut profiler, &[("rock", 1)]).run());
    assert!(matches!(profiler.take_error(), Some(Error::FrameHeld { frame: 0 })));
    assert_eq!(latest(&profiler, "rock", "GPUTime"), Some((1, 1)));
    (0..20).for_each(|_| frame(&mut profiler, &[("rock", 1)]).run());
    assert!(profiler.take_error().is_none());
}

#[test]
fn a_pass_group_is_refused() {
    let profiler = catalogs::grouped().context().session(["Slow"]).frame_profiler();
    assert_error!(profiler, Error::PassGroupInFrames { .. });
}

#[test]
fn dropped_frames_do_no_harm_and_samples_that_left_are_forgotten() {
    let simulator = Simulator::new().unwrap();
    let gpu = simulator.gpu();
    let mut profiler = simulator.context().session(BOTH).frame_profiler().unwrap();
    profiler.set_window(4);
    for number in 0..300 {
        frame(&mut profiler, &[(&format!("spark {number}"), 1)]).run();
        let dropped = profiler.begin_frame();
        drop(Recorder::new(&dropped).end());
        assert!(gpu.live_lists() <= 3);
    }
    assert!(profiler.take_error().is_none());
    assert!(profiler.find(&["scene", "spark 200"]).is_none());
    assert!(profiler.find(&["scene", "spark 299"]).is_some());
}

#[test]
fn work_on_every_other_frame_is_seen_by_both_passes() {
    let mut profiler = context().session(BOTH).frame_profiler().unwrap();
    for number in 0..1000 {
        frame(&mut profiler, &[("rock", 100), ("shadow", 900)][..1 + number % 2]).run();
    }
    profiler.poll();
    for counter in BOTH {
        assert_eq!(latest(&profiler, "shadow", counter).unwrap().0, 900);
        let scene = profiler.find(&["scene"]).unwrap().statistics(counter).unwrap();
        assert_eq!(scene.p95, Value::U64(1000), "{counter}");
    }
}

#[test]
fn periodic_work_is_seen_by_passes_that_wait_for_each_other() {
    for (period, frames_in_flight) in [(2, 1), (4, 2), (6, 3)] {
        let context = catalogs::hardware().exclusive_passes().context();
        let mut profiler = context.session(["a", "b"]).frame_profiler().unwrap();
        let mut in_flight = std::collections::VecDeque::new();
        for number in 0..300 {
            let draws = [("rock", 1), ("shadow", 9)];
            in_flight
                .push_back(frame(&mut profiler, &draws[..1 + usize::from(number % period == 1)]));
            if in_flight.len() == frames_in_flight {
                in_flight.pop_front().unwrap().run();
            }
        }
        let seen = ["a", "b"].map(|counter| latest(&profiler, "shadow", counter).map(|it| it.0));
        assert_eq!(seen, [Some(9); 2], "period {period}");
    }
}

#[test]
fn a_misspelt_counter_is_an_error_and_one_that_is_still_to_come_is_not() {
    let context = context();
    let mut profiler = context.session(BOTH).frame_profiler().unwrap();
    frame(&mut profiler, &[("rock", 1)]).run();
    profiler.poll();
    let scene = profiler.find(&["scene"]).unwrap();
    assert_eq!(scene.try_statistics("iavertices").unwrap(), None);
    assert_eq!(scene.try_statistics("GPUTime").unwrap().unwrap().latest, Value::U64(1));
    assert_error!(scene.try_statistics("GPUTiem"), Error::NotProfiled { .. });
    assert!(profiler.take_error().is_none());

    let ask = |profiler: &mut FrameProfiler<Simulator>, counter| {
        assert_eq!(latest(profiler, "rock", counter), None);
        profiler.take_error().map(|error| error.to_string())
    };
    let message = r#"the frame profiler has no counter "GPUTiem"; it measures GPUTime, IAVertices"#;
    assert_eq!(ask(&mut profiler, "GPUTiem").as_deref(), Some(message));
    assert_eq!(ask(&mut profiler, "GPUTiem"), None, "it is reported once");
    assert_eq!(ask(&mut profiler, "IAVertices"), None);
    profiler.set_counters(context.session(["IAVertices"])).unwrap();
    assert_eq!(ask(&mut profiler, "GPUTime"), None, "it was turned off on purpose");
}

#[test]
fn a_list_that_is_submitted_in_a_later_frame_is_refused_with_both_frames() {
    let mut profiler = context().session(["GPUTime"]).frame_profiler().unwrap();
    frame(&mut profiler, &[]).run();
    let pass = profiler.begin_frame();
    let [first, second] = [(); 2].map(|()| Recorder::new(&pass).end());
    let mut refusal = |enabled, list| {
        profiler.set_enabled(enabled);
        let error = profiler.begin_frame().submission([list]).map(drop).unwrap_err();
        assert!(matches!(error, Error::WrongPass { list: _, pass: 0 }), "{error}");
        error.to_string()
    };
    assert_eq!(
        refusal(true, first),
        "list 0 of pass 0 of frame 1 cannot be used in pass 0 of frame 2; record it again for that pass"
    );
    assert!(
        refusal(false, second).contains("frame 1 cannot be used in pass 0 of a frame that is not")
    );
}
