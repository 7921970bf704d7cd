//! Failing calls, lost devices, and things that are dropped too early.

use std::time::Duration;

use gpa_level_zero::{Error, MissingKind, Session, StreamDesc};
use gpa_test_level_zero::{Driver, device, weight};

use crate::support::*;

/// Records and submits as an engine that goes on after any error. Says whether it saw one.
fn carry_on(rig: &Rig, session: &Session) -> bool {
    let mut failed = false;
    for pass in session.passes() {
        let (commands, handle) = rig.app.list();
        let mut list = pass.begin_list(handle).unwrap();
        for id in 0..2 {
            let sample = list.dispatch(id, "fill");
            rig.app.fill(commands, 10 + id as usize, 1);
            failed |= sample.and_then(|sample| sample.end()).is_err();
        }
        let (list, error) = list.end_anyway();
        rig.app.close(commands);
        failed |= error.is_some() | rig.try_submit(&pass, &[list]).is_err();
        // A list without a marker is one that no pass can wait for.
        assert!(rig.app.is_idle());
    }
    failed
}

#[test]
fn any_failing_call_gives_an_error_or_a_missing_value_and_never_a_wrong_one() {
    let calls = "zeMemAllocHost zeEventPoolCreate zeEventCreate zeEventHostSynchronize \
        zeEventHostReset zeCommandListAppendBarrier zeCommandListAppendWriteGlobalTimestamp \
        zeCommandQueueExecuteCommandLists zetContextActivateMetricGroups zetMetricQueryPoolCreate \
        zetMetricQueryCreate zetMetricQueryReset zetMetricQueryGetData \
        zetCommandListAppendMetricQueryBegin zetCommandListAppendMetricQueryEnd \
        zetCommandListAppendMetricMemoryBarrier zetMetricGroupCalculateMetricValues";
    for call in calls.split(' ') {
        for successes in 0.. {
            let rig = Rig::new();
            rig.driver.control(&format!("fail {call} after {successes}"));
            let mut session = rig.session(&THREE_PASSES);
            let mut noticed = carry_on(&rig, &session);
            let results = session.partial(Duration::from_millis(50));
            for (row, name) in results.rows().flat_map(|row| THREE_PASSES.map(|name| (row, name))) {
                let factor = if name == "GPUTime" { 10 } else { weight(name) };
                let value = row.value(name).unwrap().as_u64();
                let right = (10 + u64::from(row.id())) * factor;
                assert!(value.is_none_or(|value| value == right), "{call} after {successes}");
                noticed |= value.is_none();
            }
            if rig.driver.control("failures-left") == 1 {
                assert!(successes > 0, "{call} is never called");
                rig.driver.control(&format!("fail {call} after 1000"));
                break;
            }
            let harmless = call.ends_with("Reset") || call.ends_with("Synchronize");
            assert!(noticed || harmless, "{call} failed unnoticed after {successes}");
            session.restart();
            rig.replay(&session, rig.fills(&[3, 4]));
            assert_bytes(&finish(&mut session), &[3, 4]);
            // SAFETY: the queue is idle.
            unsafe { rig.context.release_dropped_lists() };
        }
    }
}

#[test]
fn a_failure_while_listing_is_reported_for_its_device_only() {
    let driver = Driver::take();
    adapter(device::PLAIN);
    driver.control("fail zeDeviceGetProperties after 0");
    let adapters = gpa_level_zero::adapters().unwrap();
    assert_eq!(
        adapters.iter().map(Result::is_ok).collect::<Vec<_>>(),
        [false, true, true, true, true]
    );
    driver.control("fail zetMetricGetProperties after 3");
    assert!(adapter(device::PLAIN).why_no_hardware_counters().is_some());
}

#[test]
fn a_stream_that_fails_to_open_leaves_the_device_free() {
    let rig = Rig::new();
    for call in ["zeEventCreate", "zetContextActivateMetricGroups", "zetMetricStreamerOpen"] {
        rig.driver.control(&format!("fail {call} after 0"));
        let error = rig.context.stream(&StreamDesc::new(["CsThreads"], PERIOD)).unwrap_err();
        assert!(error.to_string().starts_with(call));
        drop(rig.stream(&["CsThreads"]));
    }
}

#[test]
fn passes_that_finished_survive_a_lost_device() {
    let rig = Rig::new();
    let mut session = rig.session(&["CsThreads", "BytesWritten"]);
    rig.replay(&session, rig.fills(&[2]));
    rig.driver.control("lose-device");
    assert!(matches!(session.end().unwrap().wait(LIMIT), Err(Error::DeviceLost)));
    let results = session.partial(LIMIT);
    assert_eq!(number(&results, 0, "CsThreads") as u64, 2 * weight("CsThreads"));
    assert_eq!(missing(&results, 0, "BytesWritten"), Some(MissingKind::DriverError));
}

#[test]
fn a_session_dropped_while_the_gpu_works_frees_nothing_until_it_is_done() {
    let rig = Rig::new();
    rig.driver.control("pause");
    let mut session = rig.session(&["GPUTime", "CsThreads"]);
    rig.replay(&session, rig.fills(&[2]));
    assert!(session.end().unwrap().poll().unwrap().is_none());
    drop(session);
    assert!(!rig.context.wait_idle(Duration::ZERO));
    assert_eq!(rig.driver.control("pools"), 1);
    rig.driver.control("resume");
    assert!(rig.context.wait_idle(LIMIT));
    assert_eq!(rig.driver.control("pools"), 0);
}

#[test]
fn an_immediate_list_that_is_dropped_keeps_its_queries() {
    for ends in [true, false] {
        let rig = Rig::new();
        rig.driver.control("pause");
        let session = rig.session(&["CsThreads"]);
        let (commands, handle) = rig.app.immediate_list();
        let mut list = session.pass(0).unwrap().begin_list(handle).unwrap();
        rig.fills(&[2])(&mut list, commands);
        if ends {
            list.end().unwrap().discard().unwrap()
        } else {
            drop(list)
        }
        drop(session);
        assert_eq!(rig.driver.control("pools"), 1);
        rig.driver.control("resume");
        assert!(rig.app.is_idle());
        let desc = StreamDesc::new(["CsThreads"], PERIOD);
        assert_eq!(rig.context.stream(&desc).is_ok(), ends);
        // SAFETY: the device is idle.
        unsafe { rig.context.release_dropped_lists() };
        rig.context.stream(&desc).unwrap();
    }
}

#[test]
fn after_a_failed_activation_the_earlier_pass_is_activated_again() {
    let rig = Rig::new();
    let mut session = rig.session(&THREE_PASSES);
    let passes: Vec<_> = session.passes().collect();
    let fill = |pass: usize, id: u32| {
        rig.record(&passes[pass], |list, commands| {
            let _sample = list.dispatch(id, "fill").unwrap();
            rig.app.fill(commands, 3 + id as usize, 1);
        })
    };
    rig.submit(&passes[1], [fill(1, 0)]);
    let refused = [fill(2, 0), fill(2, 1)];
    rig.driver.control("fail zetContextActivateMetricGroups after 0");
    assert!(rig.try_submit(&passes[2], &refused).is_err());
    rig.submit(&passes[1], [fill(1, 1)]);
    rig.submit(&passes[2], refused);
    rig.submit(&passes[0], [fill(0, 0), fill(0, 1)]);
    assert_bytes(&finish(&mut session), &[3, 4]);
}
