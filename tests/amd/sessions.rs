//! Values through the library.

use std::sync::atomic::Ordering::SeqCst;

use gpa_core::MissingKind;
use gpa_test_vulkan::{Commands, Radeon, Rendering, Rig};
use gpa_vulkan::{
    EndedList, Error, Execution, ListOptions, Pass, SampleDesc, Subpass,
    ash::vk::{self, CommandBufferUsageFlags as Usage, RenderingFlags},
};

use crate::support::*;

#[test]
fn nested_and_continued_samples_get_every_counter_with_a_pass_for_each_stage_mask() {
    let (rig, _) = radeon(Radeon::Whole);
    let results = measure(&rig, HARDWARE, |pass| frame(&rig, pass));
    assert_eq!(results.passes.len(), 3);
    assert_work(&results, 13, &FRAME);
}

#[test]
fn a_formula_reads_the_standard_time_and_the_standard_group_stays_cheap() {
    let (rig, _) = radeon(Radeon::Whole);
    let results = measure(&rig, "amd.Timing,GPUTime", |pass| frame(&rig, pass));
    assert_eq!(results.passes.len(), 2);
    assert_eq!(column(&results, "GPUTime"), [21.0, 3.0, 6.0, 0.0].map(Ok));
    let busy =
        |work: Work| work.0 as f64 / 1e9 * 1e9 * sum(0, 1, 24, 0, work) / sum(0, 1, 0, 0, work);
    assert_eq!(column(&results, "BusyTime"), FRAME.map(|work| Ok(busy(work))));
    assert_eq!(rig.context().session(["Timing"]).begin().unwrap().passes().count(), 2);
}

#[test]
fn a_smaller_chip_reads_absent_instances_as_zero_and_says_what_else_it_lacks() {
    let (rig, _) = radeon(Radeon::Cut);
    let counters = "Texture,L2CacheRequestCount,FetchSize,Instructions,WavesPerSimd";
    let results = measure(&rig, counters, |pass| frame(&rig, pass));
    assert_eq!(column(&results, "TexFetches"), FRAME.map(|work| Ok(sum(8, 2, 32, 0, work))));
    let requests = FRAME.map(|work| Ok(expected("L2CacheRequestCount", work)));
    assert_eq!(column(&results, "L2CacheRequestCount"), requests);
    // The device selects one event of TA, though the catalog says two.
    assert_eq!(results.passes.len(), 2);
    let skipped = results.passes.iter().flat_map(|pass| &pass.skipped);
    let mut skipped: Vec<_> =
        skipped.map(|(raw, why)| format!("{raw}: {}", why.reason())).collect();
    skipped.sort();
    let absent = ["TA2_BUSY", "TA2_FETCHES", "TA3_BUSY", "TA3_FETCHES"];
    assert_eq!(skipped[3..7], absent.map(|raw| format!("{raw}: the device has 2 of the block TA")));
    assert_eq!(skipped.len(), 8, "{skipped:?}");
    for (counter, reason) in [
        ("FetchSize", "the device's GL2C has no event 9"),
        ("Instructions", "the device has no block SQWGP"),
        ("WavesPerSimd", "the driver does not report NUM_SIMDS"),
    ] {
        let value = results.sample(1).unwrap().value(counter).unwrap();
        assert_eq!(value.missing().unwrap().reason(), reason);
    }
}

#[test]
fn a_variant_is_found_by_its_revision_and_no_sum_leaves_out_an_instance() {
    let (rig, _) = radeon(Radeon::Variant);
    let results = measure(&rig, "TexFetches,FetchSize", |pass| frame(&rig, pass));
    assert_eq!(column(&results, "TexFetches"), FRAME.map(|work| Ok(2.0 * sum(8, 4, 33, 0, work))));
    let value = results.sample(1).unwrap().value("FetchSize").unwrap();
    let reason = "the device has 3 of the block GL2C, and its catalog 2";
    assert_eq!(value.missing().unwrap().reason(), reason);
}

#[test]
fn a_counter_that_overflows_is_missing_there_and_in_its_parent() {
    let (rig, _) = radeon(Radeon::Whole);
    let results = measure(&rig, "Instructions", |pass| frame(&rig, pass));
    let [small, large] = [FRAME[1], FRAME[2]].map(|work| Ok(sum(49, 1, 43, 0, work)));
    let invalid = Err(MissingKind::Invalid);
    assert_eq!(column(&results, "Instructions"), [invalid, small, large, invalid]);
}

/// A repeated secondary with sample 1, a dispatch of two workgroups.
fn secondary<'a>(rig: &'a Rig, pass: &Pass) -> (EndedList, Commands<'a>) {
    let commands = rig.secondary(Usage::SIMULTANEOUS_USE, Default::default());
    let options = ListOptions::secondary().repeated();
    let mut list = pass.begin_list_with(commands.target(), options).unwrap();
    let sample = list.dispatch(1, "").unwrap();
    commands.dispatch(2);
    drop(sample);
    (end(list, &commands), commands)
}

#[test]
fn each_execution_of_a_secondary_is_copied_before_the_next() {
    let (rig, _) = radeon(Radeon::Whole);
    let results = measure(&rig, "Runs,CSWaves", |pass| {
        let (inner, buffer) = secondary(&rig, pass);
        for first in [10, 20] {
            let (mut list, commands) = begin(&rig, pass);
            for id in [first, first + 1] {
                let execution = [Execution::copied(&inner, std::slice::from_ref(&id))];
                list.execute(&execution, || commands.execute(&buffer)).unwrap();
            }
            submit(&rig, pass, [&end(list, &commands)]);
        }
    });
    assert_eq!(column(&results, "Runs"), [1.0, 2.0, 3.0, 4.0].map(Ok));
    assert_eq!(column(&results, "CSWaves"), [Ok(expected("CSWaves", (0, 2))); 4]);
}

#[test]
fn a_list_that_ends_in_a_suspended_render_pass_ends_its_session_before() {
    let (rig, _) = radeon(Radeon::Whole);
    let (suspending, resuming) = (RenderingFlags::SUSPENDING, RenderingFlags::RESUMING);
    let secondaries = RenderingFlags::CONTENTS_SECONDARY_COMMAND_BUFFERS;
    let results = measure(&rig, "Waves", |pass| {
        let usage = Usage::RENDER_PASS_CONTINUE | Usage::SIMULTANEOUS_USE;
        let buffer = rig.secondary_in(suspending, usage, Default::default());
        let options = ListOptions::secondary_in(Subpass::new()).repeated();
        let mut inner = pass.begin_list_with(buffer.target(), options).unwrap();
        inner.begin_sample(SampleDesc::region(9, "")).unwrap();
        buffer.draw(7, 1);
        inner.end_sample().unwrap();
        let inner = end(inner, &buffer);
        let parts = [(1, suspending | secondaries), (2, suspending | resuming), (3, resuming)];
        let lists = parts.map(|(id, flags)| {
            let (rendering, commands) = (Rendering::with(flags), rig.commands());
            let options = ListOptions::primary();
            let options = if id == 1 { options } else { options.resuming() };
            let mut list = pass.begin_list_with(commands.target(), options).unwrap();
            if id == 1 {
                let _sample = list.dispatch(id, "").unwrap();
                commands.dispatch(1);
            }
            let enter = || commands.begin_rendering(rendering);
            list.begin_render_pass(rendering.describe(), enter).unwrap();
            if id == 1 {
                list.execute(&[Execution::new(&inner)], || commands.execute(&buffer)).unwrap();
            } else {
                let _sample = list.draw(id, "").unwrap();
                commands.draw(id, 1);
            }
            list.end_render_pass(|| commands.end_rendering()).unwrap();
            end(list, &commands)
        });
        submit(&rig, pass, &lists);
    });
    assert_work(&results, 1, &[(0, 1), (21, 0), (6, 0), (9, 0)]);
}

#[test]
fn a_compute_queue_counts_and_a_transfer_queue_says_that_it_cannot() {
    let (rig, _) = radeon(Radeon::Whole);
    let results = measure(&rig, "CSWaves", |pass| {
        for family in [1, 2] {
            let commands = rig.commands_with(family, Default::default());
            let mut list = pass.begin_list(commands.target()).unwrap();
            let sample = list.dispatch(family, "").unwrap();
            if family == 1 {
                commands.dispatch(4)
            } else {
                commands.fill()
            }
            drop(sample);
            let submission = pass.submission([end(list, &commands)]).unwrap();
            unsafe { submission.submit(rig.queue(family), vk::Fence::null()) }.unwrap();
        }
    });
    let expected = [Ok(expected("CSWaves", (0, 4))), Err(MissingKind::QueueCannot)];
    assert_eq!(column(&results, "CSWaves"), expected);
}

#[test]
fn the_lists_of_a_session_reuse_the_drivers_sessions() {
    let (rig, control) = radeon(Radeon::Whole);
    let session = rig.context().session(["Waves"]).begin().unwrap();
    let (pass, commands) = (session.pass(0).unwrap(), [(); 3].map(|()| rig.commands()));
    let before = control.objects_created.load(SeqCst);
    for (id, commands) in (0..).zip(&commands) {
        let mut list = pass.begin_list(commands.target()).unwrap();
        drop(list.dispatch(id, "").unwrap());
        end(list, commands).discard().unwrap();
    }
    assert_eq!(control.objects_created.load(SeqCst), before + 1);
}

#[test]
fn a_device_without_the_feature_names_it() {
    let rig = rig_with(control(Radeon::Whole), |on| on.amd_gpa_interface = false);
    let error = rig.context().session(["Waves"]).begin().unwrap_err();
    assert!(matches!(error, Error::FeatureNotEnabled { feature: "VK_AMD_gpa_interface", .. }));
}

/// Goes on after every error. Returns the values of a dispatch and of a repeated secondary.
fn frame_despite_errors(rig: &Rig) -> Vec<Result<f64, MissingKind>> {
    let mut session = rig.context().session(["Waves"]).begin().unwrap();
    let pass = session.pass(0).unwrap();
    let (primary, buffer) =
        (rig.commands(), rig.secondary(Usage::SIMULTANEOUS_USE, Default::default()));
    let levels =
        [(1, &primary, ListOptions::primary()), (2, &buffer, ListOptions::secondary().repeated())];
    let [mut list, inner] = levels.map(|(id, commands, options)| {
        let mut list = pass.begin_list_with(commands.target(), options).unwrap();
        let _sample = list.dispatch(id, "");
        commands.dispatch(id);
        drop(_sample);
        list
    });
    let (inner, _) = inner.end_anyway();
    buffer.end();
    list.execute(&[Execution::new(&inner)], || primary.execute(&buffer)).unwrap();
    let (ended, _) = list.end_anyway();
    primary.end();
    let submission = pass.submission([ended]);
    _ = submission.and_then(|one| unsafe { one.submit(rig.queue(0), vk::Fence::null()) });
    _ = session.end().and_then(|session| session.wait(LIMIT));
    let results = session.partial(LIMIT);
    let value = |id| results.sample(id).and_then(|row| row.value("Waves")?.as_f64());
    [1, 2].map(|id| value(id).ok_or(MissingKind::DriverError)).to_vec()
}

#[test]
fn a_failure_of_any_call_gives_no_wrong_number_and_leaves_nothing_behind() {
    let (rig, control) = radeon(Radeon::Whole);
    let right = [1, 2].map(|workgroups| Ok(expected("Waves", (0, workgroups))));
    let mut with_missing = 0;
    for call in 1.. {
        control.fail_in.store(call, SeqCst);
        let values = frame_despite_errors(&rig);
        assert!(
            values.iter().zip(right).all(|(&own, right)| own.is_err() || own == right),
            "{call}"
        );
        with_missing += usize::from(values != right);
        let every_call_has_failed = control.fail_in.swap(0, SeqCst) > 0;
        assert!(!control.profiling_clocks.load(SeqCst), "{call}");
        assert_eq!(frame_despite_errors(&rig), right, "{call}");
        if every_call_has_failed {
            break;
        }
    }
    assert!(with_missing >= 12, "{with_missing}");
}
