use gpa_core::{Contents, Edge, Error, ListOptions, MissingKind, RenderPass, SampleDesc, Subpass};

use crate::support::*;

#[test]
fn a_parent_includes_its_children_and_the_work_between_them() {
    let results = replay(&mut session(&BOTH), |list, _| {
        list.work(1000).begin(1).work(1).draw(2, 10).work(2).begin(3).draw(4, 20).close().close();
    });
    assert_both(&results, &[33, 10, 20, 20]);
    assert_eq!(parents(&results), [None, Some(1), Some(1), Some(3)]);
    assert_eq!(results.sample(4).unwrap().label(), "sample 4");
}

#[test]
fn touching_samples_share_a_timestamp_and_a_container_has_no_counting_queries() {
    let results = replay(&mut session(&BOTH), |recorder, pass| {
        let commands = recorder.commands.clone();
        let mut all = recorder.list.sample(SampleDesc::region(9, "all").container()).unwrap();
        let mut draw = all.draw(0, "").unwrap();
        for id in 1..4 {
            commands.work(gpa_core::testing::Work::lasting(5).count("IAVertices", 5));
            draw.next(SampleDesc::draw(id, "").attributes(&[("mesh", "cube")])).unwrap();
        }
        drop(draw);
        drop(all);
        assert_eq!(commands.query_count(), [2 + 5, 4][pass.index()]);
    });
    assert_both(&results, &[15, 5, 5, 5, 0]);
    let meshes = [0, 1].map(|id| results.sample(id).unwrap().attribute("mesh"));
    assert_eq!(meshes, [None, Some("cube")]);
}

#[test]
fn overdraw_divides_by_the_render_areas_that_a_sample_lies_in_or_encloses() {
    let results = replay(&mut session(&["Overdraw"]), |list, _| {
        list.begin(1);
        for (id, area) in [(2, RenderPass::new(10, 10)), (3, RenderPass::new(5, 10).samples(2))] {
            list.list.begin_render_pass(area, || ()).unwrap();
            list.draw(id, 50 * u64::from(id)).list.end_render_pass(|| ()).unwrap();
        }
        list.draw(4, 0).close();
    });
    let overdraw: Vec<_> = results.columns()[0].iter().map(|value| value.as_f64()).collect();
    assert_eq!(overdraw, [Some(1.25), Some(1.0), Some(1.5), None]);
}

#[test]
fn a_render_pass_counted_as_a_whole_leaves_its_draws_times_only() {
    let results = replay(&mut session(&BOTH), |list, _| {
        let commands = list.commands.clone();
        let clear = || commands.work(gpa_core::testing::Work::lasting(7).counts(|_| 7));
        list.begin(1).list.begin_render_pass(RenderPass::new(1, 1).whole(), clear).unwrap();
        list.draw(2, 10).list.end_render_pass(|| ()).unwrap();
        list.close();
    });
    assert_eq!(counts(&results, "GPUTime"), [17, 10]);
    assert_eq!(column(&results, "IAVertices"), [Ok(17), Err(MissingKind::Unmeasurable)]);
}

#[test]
fn no_query_stands_between_suspending_and_resuming() {
    let mut session = session(&BOTH);
    for pass in session.passes() {
        let area = RenderPass::new(4, 4);
        let mut first = Recorder::new(&pass);
        first.begin(1).list.begin_render_pass(area.suspending(true), || ()).unwrap();
        first.work(5);
        let commands = first.commands.clone();
        let before = first.list.end_render_pass(|| commands.query_count()).unwrap();
        assert_error!(first.list.begin_render_pass(area, || ()), Error::Suspended { .. });
        let first = first.end();
        assert_eq!(commands.query_count(), before);

        let mut second = Recorder::with(&pass, ListOptions::primary().resuming());
        second.list.continue_sample(1).unwrap();
        let commands = second.commands.clone();
        let resume = area.resuming(true);
        assert_eq!(second.list.begin_render_pass(resume, || commands.query_count()).unwrap(), 0);
        second.draw(2, 6).list.end_render_pass(|| ()).unwrap();
        second.close();
        pass.submission([first, second.end()]).unwrap().run();
    }
    assert_both(&session.end().unwrap().wait(NOW).unwrap(), &[11, 6]);
}

#[test]
fn a_sample_that_ends_where_no_query_may_stand_is_missing() {
    let results = replay(&mut session(&["GPUTime"]), |list, _| {
        let area = RenderPass::new(1, 1).contents(Contents::Secondaries);
        list.begin(1).begin(2).work(3).list.begin_render_pass(area, || ()).unwrap();
        list.close().list.end_render_pass(|| ()).unwrap();
        list.close();
    });
    assert_eq!(column(&results, "GPUTime"), [Ok(3), Err(MissingKind::Unmeasurable)]);
}

#[test]
fn each_misuse_of_a_list_has_its_own_error_and_leaves_it_usable() {
    let results = replay(&mut session(&BOTH), |recorder, _| {
        let area = RenderPass::new(1, 1);
        let list = &mut recorder.draw(1, 4).list;
        assert_error!(list.draw(1, ""), Error::DuplicateSample { id: 1, .. });
        assert_error!(list.end_sample(), Error::NoOpenSample { .. });
        assert_error!(list.end_render_pass(|| panic!()), Error::NotInRenderPass { .. });
        assert_error!(list.next_subpass(Subpass::new(), || ()), Error::NotInRenderPass { .. });
        assert_error!(
            list.begin_render_pass(area.resuming(true), || ()),
            Error::NotSuspended { .. }
        );
        assert_error!(list.finish_edge(), Error::NoEdge { .. });
        list.begin_edge(Edge::BeginRenderPass(area)).unwrap();
        assert_error!(list.draw(2, ""), Error::EdgeOpen { .. });
        list.finish_edge().unwrap();
        assert_error!(list.begin_render_pass(area, || ()), Error::InRenderPass { .. });
        list.end_render_pass(|| ()).unwrap();
        recorder.draw(2, 5);
    });
    assert_both(&results, &[4, 5]);
}

#[test]
fn nesting_past_the_limit_is_refused() {
    let results = replay(&mut session(&BOTH), |list, _| {
        (0..256).for_each(|id| _ = list.begin(id));
        assert_error!(list.list.draw(256, ""), Error::TooDeep { id: 256, limit: 256 });
        list.work(9);
        (0..256).for_each(|_| _ = list.close());
    });
    assert_both(&results, &[9; 256]);
}

#[test]
fn ending_a_list_reports_what_a_guard_could_not_and_frees_its_ids() {
    let pass = session(&["GPUTime"]);
    let pass = pass.pass(0).unwrap();
    let mut list = Recorder::new(&pass).list;
    list.region(1, "").unwrap().begin_sample(SampleDesc::draw(2, "")).unwrap();
    assert_error!(list.end(), Error::InnerSampleOpen { inner: 2, outer: 1 });
    let mut list = Recorder::new(&pass).list;
    list.region(1, "").unwrap().end_sample().unwrap();
    let (_, error) = list.end_anyway();
    assert!(matches!(error, Some(Error::EndedTwice { id: 1 })));
}

#[test]
fn many_threads_record_one_pass_and_each_id_goes_to_one_of_them() {
    let mut session = session(&BOTH);
    for pass in session.passes() {
        let record = || {
            let mut recorder = Recorder::new(&pass);
            for id in 0..2000 {
                if recorder.list.begin_sample(SampleDesc::draw(id * 7919, "")).is_ok() {
                    recorder.work(id.into()).close();
                }
            }
            recorder.run(&pass);
        };
        std::thread::scope(|scope| (0..64).for_each(|_| _ = scope.spawn(record)));
        assert_eq!(pass.sample_count(), 2000);
    }
    let results = session.end().unwrap().wait(NOW).unwrap();
    assert_eq!(results.len(), 2000);
    assert_both(&results, &ids(&results).iter().map(|id| u64::from(id / 7919)).collect::<Vec<_>>());
}

#[test]
fn overdraw_is_missing_where_the_render_area_has_no_one_known_size() {
    let results = replay(&mut session(&["Overdraw"]), |recorder, _| {
        let known = RenderPass::new(5, 2).view_mask(0b11);
        recorder.begin(0);
        for (id, render_pass, next_mask) in
            [(1, known, 0b110), (2, known.unknown_samples(), 0b11), (3, known, 0b1)]
        {
            recorder.list.begin_render_pass(render_pass, || ()).unwrap();
            recorder
                .list
                .next_subpass(gpa_core::Subpass::new().view_mask(next_mask), || ())
                .unwrap();
            recorder.draw(id, 40).list.end_render_pass(|| ()).unwrap();
        }
        recorder.close();
    });
    let overdraw: Vec<_> = results.columns()[0].iter().map(|value| value.as_f64()).collect();
    assert_eq!(overdraw, [None, Some(2.0), None, None]);
}
