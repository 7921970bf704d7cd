use ash::vk::RenderingFlags;
use gpa_test_vulkan::{Options, Rendering, Rig, SIZE, WORKGROUP};
use gpa_vulkan::{Error, ListOptions, MissingKind, RenderPass, SampleDesc, Subpass};

use crate::support::*;

#[test]
fn plain_draws_and_a_dispatch_give_every_standard_counter() {
    let rig = Rig::default();
    let results = replay(&rig, &["all"], |list| {
        list.enter().draw(1, 4).draw(2, 0).draw(3, 7).leave().dispatch(4, 5);
    });
    assert_triangles(&results, &[4, 0, 7, 0]);
    assert_eq!(counts(&results, "CSInvocations"), [0, 0, 0, 5 * WORKGROUP]);
    assert_eq!(counts(&results, "AnySamplesPassed"), [1, 0, 1, 0]);
    assert_eq!(counts(&results, "CInvocations"), [4, 0, 7, 0]);
    assert_eq!(counts(&results, "VSInvocations"), [12, 0, 21, 0]);
    assert!(counts(&results, "PSInvocations")[2] >= 70);
    for unused in ["HSInvocations", "DSInvocations", "GSInvocations"] {
        assert_eq!(counts(&results, unused), [0; 4]);
    }
    assert_eq!(column(&results, "Overdraw")[0], Ok(40.0 / f64::from(SIZE * SIZE)));
    let [start, end, duration] =
        ["Start", "End", "Duration"].map(|name| counts(&results, &format!("Execution{name}")));
    assert!(start[0] == 0 && start.is_sorted() && duration[3] > 0);
    assert!((0..4).all(|row| start[row] + duration[row] == end[row]));
}

#[test]
fn nested_samples_cross_render_pass_and_subpass_boundaries() {
    let rig = Rig::default();
    let results = replay(&rig, &DRAWN, |list| {
        list.begin(1).enter().work(1).begin(2).draw(3, 2).work(4).close().leave();
        let area = RenderPass::new(SIZE, SIZE);
        list.list.begin_render_pass(area, || list.commands.begin_render_pass()).unwrap();
        list.begin(4).work(8);
        list.list.next_subpass(Subpass::new(), || list.commands.next_subpass()).unwrap();
        list.work(16);
        list.list.end_render_pass(|| list.commands.end_render_pass()).unwrap();
        list.close().close();
    });
    assert_triangles(&results, &[31, 6, 2, 24]);
}

#[test]
fn guards_and_touching_samples_add_up() {
    let rig = Rig::default();
    let results = replay(&rig, &DRAWN, |Recorder { list, commands }| {
        let (sample, rendering) =
            (SampleDesc::render_pass(0, "opaque").container(), Rendering::default());
        let (begin, end) = (|| commands.begin_rendering(rendering), || commands.end_rendering());
        let mut opaque = list.render_pass(sample, rendering.describe(), begin, end).unwrap();
        let mut all = opaque.region(1, "all").unwrap();
        let mut draw = all.draw(2, "first").unwrap();
        commands.draw(1, 10);
        draw.next(SampleDesc::draw(3, "second")).unwrap();
        commands.draw(2, 10);
    });
    assert_triangles(&results, &[3, 3, 1, 2]);
}

#[test]
fn threads_record_one_pass_under_a_continued_sample() {
    let rig = Rig::default();
    let results = each_pass(&rig, &DRAWN, |pass| {
        let mut first = Recorder::new(&rig, pass);
        first.begin(1000);
        let record = |thread: u32| {
            let mut list = Recorder::new(&rig, pass);
            list.list.continue_sample(1000).unwrap();
            list.enter().work(1);
            (0..50).for_each(|draw| _ = list.draw(thread * 50 + draw, thread));
            list.leave();
            list.end()
        };
        let lists = std::thread::scope(|scope| {
            [1, 2, 3, 4].map(|t| scope.spawn(move || record(t))).map(|t| t.join().unwrap())
        });
        first.close();
        submit(&rig, pass, [&first.end()].into_iter().chain(&lists));
    });
    let draws = (1..=4).flat_map(|triangles| [triangles; 50]);
    assert_triangles(&results, &[4 + 500].into_iter().chain(draws).collect::<Vec<_>>());
}

#[test]
fn a_sample_continues_across_a_suspended_render_pass() {
    let rig = Rig::default();
    let results = each_pass(&rig, &DRAWN, |pass| {
        let mut first = Recorder::new(&rig, pass);
        first.begin(1).enter_with(Rendering::with(RenderingFlags::SUSPENDING)).draw(2, 3).leave();
        let mut second = Recorder::with(rig.commands(), pass, ListOptions::primary().resuming());
        second.list.continue_sample(1).unwrap();
        second.enter_with(Rendering::with(RenderingFlags::RESUMING)).work(5).leave().close();
        let first = first.end();
        assert!(matches!(pass.submission([&first]), Err(Error::Unsupported(_))));
        submit(&rig, pass, [&first, &second.end()]);
    });
    assert_triangles(&results, &[8, 3]);
}

#[test]
fn a_view_mask_of_three_takes_three_queries_whose_counts_are_added() {
    let rig = Rig::default();
    let results = replay(&rig, &["GPUTime", "SamplesPassed", "IAPrimitives", "Overdraw"], |list| {
        list.begin(0).enter_with(Rendering { view_mask: 0b111, ..Rendering::default() });
        // Enough to cross the end of a block, which three does not divide.
        (1..=40).for_each(|id| _ = list.draw(id, 2));
        list.leave().close();
    });
    assert_eq!(counts(&results, "SamplesPassed"), [&[2400][..], &[60; 40]].concat());
    assert_eq!(column(&results, "Overdraw")[1], Ok(20.0 / f64::from(SIZE * SIZE)));
    assert!(counts(&results, "IAPrimitives")[1..].iter().all(|count| [2, 6].contains(count)));
    assert!(counts(&results, "GPUTime")[0] > 0);
}

#[test]
fn a_render_pass_measured_whole_has_counts_and_its_draws_have_times() {
    let rig = Rig::default();
    let results = replay(&rig, &DRAWN, |list| {
        let rendering = Rendering::default();
        list.begin(1);
        list.list
            .begin_render_pass(rendering.describe().whole(), || {
                list.commands.begin_rendering(rendering)
            })
            .unwrap();
        list.draw(2, 3).leave().close();
    });
    assert_eq!(column(&results, "SamplesPassed"), [Ok(30.0), Err(MissingKind::Unmeasurable)]);
    assert_eq!(counts(&results, "GPUTime").len(), 2);
}

#[test]
fn pools_grow_inside_a_render_pass_of_100_000_samples() {
    // Validating this many queries takes minutes; the tests above cross blocks with it on.
    let rig = Rig::new(Options { validation: false, ..Options::default() });
    let results = replay(&rig, &["IAVertices"], |list| {
        list.enter().commands.bind(0);
        for id in 0..100_000 {
            let _sample = list.list.draw(id, "").unwrap();
            unsafe { rig.device.cmd_draw(list.commands.handle, id % 4 * 3, 1, 0, 0) };
        }
        list.leave();
    });
    assert!(counts(&results, "IAVertices").into_iter().eq((0..100_000).map(|id| id % 4 * 3)));
}

#[test]
fn a_feature_that_was_not_enabled_is_an_error_that_names_it_and_the_call() {
    let rig = Rig::new(Options { features: |on| *on = Default::default(), ..Options::default() });
    for (counter, feature) in
        [("IAVertices", "pipelineStatisticsQuery"), ("Overdraw", "occlusionQueryPrecise")]
    {
        let error = rig.context().session([counter]).begin().unwrap_err().to_string();
        assert!(error.contains(feature) && error.contains("Features::enable"), "{error}");
    }
    let results =
        replay(&rig, &["GPUTime", "AnySamplesPassed"], |list| _ = list.enter().draw(1, 2).leave());
    assert_eq!(counts(&results, "AnySamplesPassed"), [1]);
}

#[test]
fn the_validation_layer_really_catches_a_violation() {
    let rig = Rig::default();
    let session = rig.context().session(["SamplesPassed"]).begin().unwrap();
    let mut list = Recorder::new(&rig, &session.pass(0).unwrap());
    list.begin(1).commands.end();
    let messages = rig.instance.take_messages();
    assert!(
        messages.iter().any(|text| text.contains("00061") || text.contains("in progress")),
        "{messages:?}"
    );
}

#[test]
fn no_invocations_of_generated_dispatches_are_missing_since_a_driver_may_not_count_them() {
    use gpa_vulkan::{Geometry, VulkanList};
    let results = replay(&Rig::default(), &["CSInvocations", "IAVertices"], |recorder| {
        recorder.list.set_geometry(Geometry::GeneratedDispatches).unwrap();
        recorder.dispatch(1, 2).dispatch(2, 0);
    });
    let counted = Ok(2.0 * WORKGROUP as f64);
    assert_eq!(column(&results, "CSInvocations"), [counted, Err(MissingKind::Unmeasurable)]);
    assert_eq!(counts(&results, "IAVertices"), [0, 0]);
}
