//! Wait and completion events, and skipped execution.

use gpa_level_zero::{
    Error, Events, Handle, LevelZeroList, LevelZeroSample, MissingKind, SampleDesc,
};

use crate::support::*;

fn events(waits: &[Handle], signal: Handle) -> Events<'_> {
    // SAFETY: the events are the app's, which outlives its lists' work.
    unsafe { Events::none().wait_for(waits).signal(signal) }
}

#[test]
fn a_sample_ends_after_its_waits_and_then_signals_in_every_kind_of_pass() {
    let rig = Rig::new();
    let mut session = rig.session(&[&THREE_PASSES[..], &["Small"]].concat());
    session.pass(3).unwrap().set_all_enabled(false).unwrap();
    for pass in session.passes() {
        let (waits, done) = ([rig.app.event(), rig.app.event()], rig.app.event());
        let list = rig.record(&pass, |list, commands| {
            let sample = list.dispatch(0, "fill").unwrap();
            rig.app.fill(commands, 12, 1);
            sample.end_with(events(&waits, done)).unwrap();
        });
        rig.submit(&pass, [list]);
        for wait in waits {
            assert!(!rig.app.is_signalled(done));
            rig.app.signal(wait);
        }
        assert!(rig.app.is_signalled(done));
    }
    assert_bytes(&finish(&mut session), &[12]);
}

#[test]
fn a_failed_append_is_an_error_and_signals_nothing() {
    for (counter, call) in [
        ("CsThreads", "zetCommandListAppendMetricQueryEnd"),
        ("CsThreads", "zeCommandListAppendWaitOnEvents"),
        ("GPUTime", "zeCommandListAppendWriteGlobalTimestamp"),
        ("GPUTime", "zeCommandListAppendWaitOnEvents"),
    ] {
        let rig = Rig::new();
        let (wait, done) = (rig.app.event(), rig.app.event());
        rig.app.signal(wait);
        let results = rig.measure(&[counter], |list, commands| {
            list.begin_sample(SampleDesc::dispatch(7, "fails")).unwrap();
            rig.driver.control(&format!("fail {call} after 0"));
            let error = list.end_sample_with(events(&[wait], done)).unwrap_err();
            assert!(matches!(error, Error::Driver { call: failed, .. } if failed == call));
            rig.fills(&[5])(list, commands);
        });
        assert!(!rig.app.is_signalled(done), "{call}");
        assert!(missing(&results, 7, counter).is_some(), "{call}");
        assert!(number(&results, 0, counter) > 0.0);
    }
}

#[test]
fn skipped_work_costs_nothing_and_writes_nothing() {
    let rig = Rig::new();
    let results = rig.measure(&THREE_PASSES, |list, commands| {
        let mut frame = list.region(9, "frame").unwrap();
        rig.app.fill(commands, 40, 1);
        frame.begin_skipping().unwrap();
        let skipped = frame.dispatch(0, "skipped").unwrap();
        rig.app.fill(commands, 1000, 2);
        drop(skipped);
        frame.end_skipping(Events::none()).unwrap();
        frame.metric_barrier().unwrap();
        rig.app.fill(commands, 2, 3);
    });
    assert_bytes(&results, &[42, 0]);
    assert_eq!([rig.app.byte(0), rig.app.byte(39)], [3, 1]);
}

#[test]
fn a_chip_that_cannot_skip_names_those_that_can_and_its_list_goes_on() {
    let rig = Rig::on(gpa_test_level_zero::device::TILES[0], &[]);
    let results = rig.measure(&THREE_PASSES, |list, commands| {
        let refusal = list.begin_skipping().unwrap_err();
        assert!(matches!(&refusal, Error::Unsupported(why) if why.contains("Tiger Lake")));
        rig.fills(&[7])(list, commands);
    });
    assert_bytes(&results, &[7]);
}

#[test]
fn a_skipped_scope_waits_and_signals_in_a_session_of_times_alone() {
    let rig = Rig::new();
    let (wait, done, never) = (rig.app.event(), rig.app.event(), rig.app.event());
    let mut session = rig.session(&["GPUTime"]);
    rig.replay(&session, |list, commands| {
        list.begin_skipping().unwrap();
        rig.fills(&[64])(list, commands);
        rig.driver.control("fail zetCommandListAppendMetricQueryEnd after 0");
        list.end_skipping(events(&[], never)).unwrap_err();
        list.end_skipping(events(&[wait], done)).unwrap();
    });
    assert!(!rig.app.is_signalled(done));
    rig.app.signal(wait);
    assert_eq!(number(&finish(&mut session), 0, "GPUTime"), 0.0);
    assert!(rig.app.is_signalled(done) && !rig.app.is_signalled(never));
}

#[test]
fn unbalanced_scopes_are_errors_and_skip_no_later_work() {
    let rig = Rig::new();
    let mut session = rig.session(&["GPUTime"]);
    let pass = session.pass(0).unwrap();
    let (commands, handle) = rig.app.list();
    let mut list = pass.begin_list(handle).unwrap();
    assert!(list.end_skipping(Events::none()).is_err());
    assert!(matches!(list.end_sample_with(Events::none()), Err(Error::NoOpenSample { .. })));
    list.begin_skipping().unwrap();
    assert!(list.begin_skipping().is_err());
    let (list, error) = list.end_anyway();
    assert!(error.unwrap().to_string().contains("end_skipping"));
    rig.app.close(commands);
    rig.submit(&pass, [list, rig.record(&pass, rig.fills(&[6]))]);
    assert_eq!(number(&finish(&mut session), 0, "GPUTime"), 60.0);
}

#[test]
fn a_lost_inconsistent_or_overrun_report_is_missing_with_its_parent() {
    for flag in ["ReportLost", "ReportInconsistent", "OverrunOccured"] {
        let rig = Rig::on(0, &[&format!("flag {flag}")]);
        let results = rig.measure(&["CsThreads", flag], |list, commands| {
            let mut parent = list.sample(SampleDesc::region(9, "parent").container()).unwrap();
            rig.fills(&[1, 2])(&mut parent, commands);
        });
        let value = results.sample(0).unwrap().value("CsThreads").unwrap();
        assert!(value.missing().unwrap().reason().contains(flag));
        let kinds = [9, 0, 1].map(|id| missing(&results, id, "CsThreads"));
        assert_eq!(kinds, [Some(MissingKind::Invalid), Some(MissingKind::Invalid), None]);
        assert_eq!([0, 1].map(|id| number(&results, id, flag)), [1.0, 0.0]);
    }
}
