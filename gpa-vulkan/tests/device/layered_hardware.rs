//! `VK_KHR_performance_query`, as the test layer offers it.

use std::sync::atomic::Ordering::SeqCst;

use ash::vk;
use gpa_test_vulkan::{Rendering, Rig};
use gpa_vulkan::{Error, ListOptions, MissingKind, SampleDesc, Scope, Value};

use crate::{
    secondaries::{SECONDARIES, execute, secondary},
    support::*,
};

const UNMEASURABLE: Result<f64, MissingKind> = Err(MissingKind::Unmeasurable);

fn rig() -> Rig {
    Rig::over_test_layer(|_| (), |_| ()).0
}

#[test]
fn counters_come_with_their_families_units_scopes_and_flags() {
    let rig = rig();
    let context = rig.context();
    let find = |name| {
        context
            .adapter()
            .hardware_counters()
            .iter()
            .find(|counter| counter.info.name == name)
            .unwrap()
    };
    assert_eq!(context.adapter().hardware_counters().len(), 12);
    assert_eq!(
        (find("Busy").info.unit.as_str(), find("Busy").queue_families().collect()),
        ("percent", vec![0, 1])
    );
    assert_eq!(find("Tile Vertices").scope, Scope::RenderPass);
    assert_eq!(find("Debt").storage, vk::PerformanceCounterStorageKHR::INT32);
    assert_eq!(
        find("vulkan.GpuTime").flags,
        vk::PerformanceCounterDescriptionFlagsKHR::CONCURRENTLY_IMPACTED
    );
}

#[test]
fn a_catalog_that_outlives_its_instance_refuses_to_ask_the_driver() {
    let rig = rig();
    let catalog = rig.context().catalog().clone();
    let [hardware, time] = ["Vertices", "GPUTime"].map(|name| [catalog.find(name).unwrap()]);
    assert_eq!(catalog.plan(&hardware).unwrap().passes().len(), 1);
    drop(rig);
    assert!(catalog.plan(&hardware).unwrap_err().to_string().contains("has been dropped"));
    assert_eq!(catalog.plan(&time).unwrap().passes().len(), 1);
}

#[test]
fn one_request_mixes_times_statistics_and_every_storage_type() {
    let hardware = ["Vertices", "Draws", "Workgroups", "Half Vertices", "Busy", "Debt"];
    for features in [|_: &mut _| (), |on: &mut gpa_vulkan::Features| on.host_query_reset = false] {
        let (rig, _) = Rig::over_test_layer(|_| (), features);
        let results = replay(&rig, &[&DRAWN[..], &hardware].concat(), |list| {
            list.begin(1).enter().draw(2, 3).work(2).leave().dispatch(3, 4).close();
        });
        assert_eq!(results.passes.len(), 5);
        assert_triangles(&results, &[5, 3, 0]);
        let expected = [[15.0, 9.0, 0.0], [2.0, 1.0, 0.0], [4.0, 0.0, 4.0], [7.5, 4.5, 0.0]];
        for (counter, expected) in hardware.iter().zip(expected) {
            assert_eq!(column(&results, counter), expected.map(Ok), "{counter}");
        }
        assert_eq!(column(&results, "Debt"), [-2.0, -1.0, 0.0].map(Ok));
        assert_eq!(column(&results, "Busy"), [Err(MissingKind::CannotCombine), Ok(62.5), Ok(62.5)]);
    }
}

#[test]
fn each_scope_is_respected_and_the_rest_is_missing_with_the_reason() {
    let rig = rig();
    let results = replay(&rig, &["Tile Vertices", "Buffer Vertices"], |list| {
        list.list.begin_sample(SampleDesc::region(1, "").whole_list()).unwrap();
        list.begin(2).enter().draw(3, 2).leave().close().enter().work(1).leave().close();
    });
    assert_eq!(column(&results, "Tile Vertices"), [Ok(9.0), Ok(6.0), UNMEASURABLE]);
    assert_eq!(column(&results, "Buffer Vertices"), [Ok(9.0), UNMEASURABLE, UNMEASURABLE]);
    rig.instance.ignore_command_buffer_scope();
}

#[test]
fn a_pass_group_shares_queries_between_lists_recorded_in_any_order() {
    let rig = rig();
    let results = each_pass(&rig, &["Triple Vertices"], |pass| {
        assert_eq!(pass.group().unwrap().count, 3);
        let mut first = Recorder::new(&rig, pass);
        first.begin(0);
        let mut lists = [1, 2, 3].map(|_| None);
        for turn in 0..3 {
            let id = (turn + pass.index() as u32) % 3 + 1;
            let mut list = Recorder::with(
                rig.commands(),
                pass,
                ListOptions::primary().name(format!("part {id}")),
            );
            list.list.continue_sample(0).unwrap();
            list.enter().work(10 * id).draw(id, id).leave();
            lists[id as usize - 1] = Some(list.end());
        }
        first.close();
        submit(&rig, pass, lists.iter().flatten().chain([&first.end()]));
    });
    assert_eq!(counts(&results, "Triple Vertices"), [66, 1, 2, 3].map(|triangles| triangles * 9));
    rig.instance.excuse_pass_group();
}

#[test]
fn a_pass_group_takes_the_same_buffers_again_and_can_be_repeated() {
    let (rig, _) = Rig::over_test_layer(|_| (), |on| on.host_query_reset = false);
    let mut session = rig.context().session(["Triple Vertices"]).repeats(2, 0).begin().unwrap();
    for group in session.passes().collect::<Vec<_>>().chunks(3) {
        let commands = rig.commands_with(0, vk::CommandBufferUsageFlags::SIMULTANEOUS_USE);
        let mut list = Recorder::with(commands, &group[0], ListOptions::primary());
        list.enter().draw(1, 4).leave();
        let list = list.end();
        group.iter().for_each(|pass| submit(&rig, pass, [&list]));
    }
    assert_eq!(counts(&finish(&mut session), "Triple Vertices"), [36]);
    rig.instance.excuse_pass_group();
}

#[test]
fn a_query_that_missed_a_pass_of_its_group_is_never_read() {
    let rig = rig();
    let mut session = rig.context().session(["Triple Vertices"]).begin().unwrap();
    for pass in session.passes() {
        let mut list = Recorder::new(&rig, &pass);
        list.enter().draw(1, 1).draw(if pass.index() == 1 { 3 } else { 2 }, 1).leave();
        list.run(&rig, &pass);
    }
    assert!(matches!(session.end(), Err(Error::SamplesDiffer(_))));
    assert_eq!(
        column(&session.partial(LIMIT), "Triple Vertices"),
        [Ok(9.0), Err(MissingKind::NotRecorded)]
    );
    rig.instance.excuse_pass_group();
}

#[test]
fn secondaries_have_hardware_counters_unless_they_are_repeated() {
    let rig = rig();
    for (repeated, expected) in [(false, [21.0, 3.0, 6.0].map(Ok)), (true, [UNMEASURABLE; 3])] {
        let results = each_pass(&rig, &["Vertices"], |pass| {
            let mut list = Recorder::new(&rig, pass);
            list.begin(10).enter_with(Rendering::with(SECONDARIES));
            execute(&mut list, &secondary(&rig, pass, repeated), &[11, 12]).unwrap();
            list.leave().close();
            list.run(&rig, pass);
        });
        assert_eq!(column(&results, "Vertices"), expected);
    }
}

#[test]
fn the_profiling_lock_is_held_until_the_engine_says_its_buffers_are_reset() {
    let (rig, control) =
        Rig::over_test_layer(|control| control.lock_busy.store(true, SeqCst), |_| ());
    let context = rig.context();
    assert!(matches!(context.session(["Draws"]).begin(), Err(Error::CountersInUse { .. })));
    context.session(["GPUTime"]).begin().unwrap();
    control.lock_busy.store(false, SeqCst);

    let session = context.session(["Draws"]).begin().unwrap();
    assert!(matches!(context.session(["Busy"]).begin(), Err(Error::CountersInUse { .. })));
    assert!(matches!(
        unsafe { context.release_profiling_lock() },
        Err(Error::CountersInUse { .. })
    ));
    drop(session);
    assert_eq!(
        counts(&replay(&rig, &["Draws"], |list| _ = list.enter().draw(1, 5).leave()), "Draws"),
        [1]
    );
    assert!(control.lock_held.load(SeqCst));
    rig.free_commands();
    unsafe { context.release_profiling_lock() }.unwrap();
    assert!(!control.lock_held.load(SeqCst));
}

#[test]
fn the_test_layer_really_catches_a_violation() {
    let (rig, control) = Rig::over_test_layer(|_| (), |_| ());
    replay(&rig, &["Draws"], |list| _ = list.dispatch(1, 1));
    unsafe { rig.context().release_profiling_lock() }.unwrap();
    assert_eq!(control.violations.swap(0, SeqCst), 1, "released before the buffer was reset");
}

#[test]
fn the_frame_profiler_takes_hardware_passes_in_turn_and_refuses_a_group() {
    let rig = rig();
    let context = rig.context();
    assert!(matches!(
        context.session(["Triple Vertices"]).frame_profiler(),
        Err(Error::PassGroupInFrames { .. })
    ));
    let mut profiler = context.session(["Vertices", "Half Vertices"]).frame_profiler().unwrap();
    for _ in 0..6 {
        let pass = profiler.begin_frame();
        let mut list = Recorder::new(&rig, &pass);
        list.enter().draw(1, 3).leave();
        list.run(&rig, &pass);
    }
    assert!(context.wait_idle(LIMIT));
    profiler.poll();
    let statistics =
        |counter| profiler.find(&[""]).unwrap().statistics(counter).map(|s| (s.p95, s.count));
    assert_eq!(statistics("Vertices"), Some((Value::U64(9), 3)));
    assert_eq!(statistics("Half Vertices"), Some((Value::F64(4.5), 3)));
}
