//! Devices and failures that only the test layer can simulate.

use std::sync::atomic::Ordering::SeqCst;

use ash::vk::{self, CommandBufferUsageFlags as Usage};
use gpa_test_vulkan::{Control, Options, Rig, WORKGROUP};
use gpa_vulkan::{Error, Execution, ListOptions, MissingKind, Results};

use crate::support::*;

const QUEUE_CANNOT: Result<f64, MissingKind> = Err(MissingKind::QueueCannot);

/// A dispatch on the graphics and on the compute family, and a fill on the transfer family.
fn on_three_families(rig: &Rig, counters: &[&str], [compute, transfer]: [u32; 2]) -> Results {
    each_pass(rig, counters, |pass| {
        for (id, family) in [(1, 0), (2, compute), (3, transfer)] {
            let mut list = Recorder::on_family(rig, pass, family);
            list.begin(id);
            if family == transfer {
                list.commands.fill()
            } else {
                list.commands.dispatch(id)
            }
            list.close();
            list.run(rig, pass);
        }
    })
}

pub(crate) fn check_queue_families(rig: &Rig, families: [u32; 2]) {
    let results = on_three_families(
        rig,
        &["GPUTime", "CSInvocations", "IAVertices", "SamplesPassed"],
        families,
    );
    assert!(counts(&results, "GPUTime").iter().all(|&time| time < LIMIT.as_nanos() as u64));
    let invocations = WORKGROUP as f64;
    assert_eq!(
        column(&results, "CSInvocations"),
        [Ok(invocations), Ok(2.0 * invocations), QUEUE_CANNOT]
    );
    for graphics in ["IAVertices", "SamplesPassed"] {
        assert_eq!(column(&results, graphics), [Ok(0.0), QUEUE_CANNOT, QUEUE_CANNOT]);
    }
    let skipped = &results.passes[1].skipped;
    assert!(
        skipped
            .iter()
            .any(|(raw, why)| raw == "IAVertices" && why.reason().contains("no graphics"))
    );
}

#[test]
fn lists_of_three_queue_families_share_a_pass_and_skip_what_they_cannot_count() {
    let (rig, _) = Rig::over_test_layer(|_| (), |_| ());
    check_queue_families(&rig, [1, 2]);
    let results = on_three_families(&rig, &["Workgroups", "Half Vertices"], [1, 2]);
    assert_eq!(column(&results, "Workgroups"), [Ok(1.0), Ok(2.0), QUEUE_CANNOT]);
    assert_eq!(column(&results, "Half Vertices"), [Ok(0.0), QUEUE_CANNOT, QUEUE_CANNOT]);

    let session = rig.context().session(["GPUTime"]).begin().unwrap();
    let pass = session.pass(0).unwrap();
    let mixed =
        pass.submission([0, 1].map(|family| Recorder::on_family(&rig, &pass, family).end()));
    assert!(matches!(mixed, Err(Error::Unsupported(_))));
}

#[test]
fn a_transfer_queue_has_no_times_without_host_reset() {
    let (rig, _) = Rig::over_test_layer(|_| (), |on| on.host_query_reset = false);
    let results = on_three_families(&rig, &["GPUTime"], [1, 2]);
    assert!(matches!(column(&results, "GPUTime")[..], [Ok(_), Ok(_), QUEUE_CANNOT]));
}

#[test]
fn a_36_bit_timestamp_wraps_inside_a_sample() {
    let (rig, control) =
        Rig::over_test_layer(|control| control.timestamp_bits.store(36, SeqCst), |_| ());
    control.clock.store((1 << 36) - 40, SeqCst);
    let results = replay(&rig, &["GPUTime"], |list| {
        _ = list.enter().draw(1, 10).draw(2, 20).draw(3, 1).leave()
    });
    assert_eq!(counts(&results, "GPUTime"), [30, 60, 3]);
}

#[test]
fn the_counters_of_finished_passes_survive_a_device_lost_in_pass_2() {
    // The validation layer stops following every fence once a call has lost the device.
    let control = &*Box::leak(Box::<Control>::default());
    let rig = Rig::new(Options { validation: false, control: Some(control), ..Options::default() });
    let mut session = rig.context().session(["IAVertices", "Draws"]).begin().unwrap();
    for pass in session.passes() {
        let mut list = Recorder::new(&rig, &pass);
        list.enter().draw(1, 2).leave();
        let submitted = unsafe {
            pass.submission([list.end()]).unwrap().submit(rig.queue(0), vk::Fence::null())
        };
        assert_eq!(matches!(submitted, Err(Error::DeviceLost)), control.lost.swap(true, SeqCst));
    }
    assert!(matches!(session.end().unwrap().wait(LIMIT), Err(Error::DeviceLost)));
    let results = session.partial(LIMIT);
    assert_eq!(column(&results, "IAVertices"), [Ok(6.0)]);
    assert_eq!(column(&results, "Draws"), [Err(MissingKind::DriverError)]);
}

/// Records as an engine would that goes on after every error. Sample N runs N workgroups.
fn frame_ignoring_errors(rig: &Rig, errors: &mut Vec<Error>) -> Option<Results> {
    let mut note = |error| errors.push(error);
    let request = rig.context().session(["GPUTime", "CSInvocations", "Workgroups"]);
    let mut session = request.begin().map_err(&mut note).ok()?;
    for pass in session.passes() {
        let mut record = |commands: &gpa_test_vulkan::Commands<'_>, options: ListOptions, id| {
            let begin = || pass.begin_list_with(commands.target(), options.clone());
            let mut list = begin().map_err(&mut note).or_else(|()| begin()).unwrap();
            let sample = list.dispatch(id, "").map_err(&mut note);
            commands.dispatch(id);
            drop(sample);
            list
        };
        let (primary, secondary) =
            (rig.commands(), rig.secondary(Usage::SIMULTANEOUS_USE, Default::default()));
        let (inner, inner_error) =
            record(&secondary, ListOptions::secondary().repeated(), 2).end_anyway();
        secondary.end();
        let mut list = record(&primary, ListOptions::primary(), 1);
        list.execute(&[Execution::new(&inner)], || primary.execute(&secondary)).unwrap();
        let (ended, error) = list.end_anyway();
        primary.end();
        error.into_iter().chain(inner_error).for_each(&mut note);
        let submit = |submission: gpa_vulkan::Submission| unsafe {
            submission.submit(rig.queue(0), vk::Fence::null())
        };
        _ = pass.submission([ended]).and_then(submit).map_err(&mut note);
    }
    _ = session.end().and_then(|session| session.wait(LIMIT)).map_err(&mut note);
    Some(session.partial(LIMIT))
}

#[test]
fn running_out_of_memory_at_any_call_gives_no_wrong_number_leaks_nothing_and_the_next_session_works()
 {
    let mut reported = 0;
    for call in 1.. {
        let (rig, control) = Rig::over_test_layer(|_| (), |on| on.host_query_reset = false);
        control.fail_in.store(call, SeqCst);
        let mut errors = Vec::new();
        for row in frame_ignoring_errors(&rig, &mut errors).iter().flat_map(Results::rows) {
            for (counter, each) in [("CSInvocations", WORKGROUP as f64), ("Workgroups", 1.0)] {
                let value = row.value(counter).unwrap().as_f64();
                assert!(
                    value.is_none_or(|value| value == each * f64::from(row.id())),
                    "call {call}: {row:?}"
                );
            }
        }
        reported += usize::from(errors.iter().any(|error| matches!(error, Error::Driver { .. })));
        let submit_failed = matches!(errors[..], [Error::Driver { call: "vkQueueSubmit", .. }, ..]);
        let every_call_has_failed = control.fail_in.swap(0, SeqCst) > 0;
        errors.clear();
        let results = frame_ignoring_errors(&rig, &mut errors).unwrap();
        assert!(errors.is_empty(), "after call {call}: {errors:?}");
        assert_eq!(counts(&results, "CSInvocations"), [WORKGROUP, 2 * WORKGROUP]);
        if submit_failed {
            // The validation layer counts a submit call that failed below it as pending.
            for part in ["in use", "active VkCommandBuffer", "already submitted"] {
                rig.instance.excuse(part);
            }
        }
        if every_call_has_failed {
            break;
        }
    }
    assert!(reported >= 30, "only {reported} failures were reported");
}
