//! Panics, many threads and many sessions.

use std::panic::{self, AssertUnwindSafe};

use gpa_level_zero::Error;

use crate::support::*;

#[test]
fn thousands_of_sessions_leave_no_object_behind() {
    let rig = Rig::new();
    let (commands, _) = rig.app.immediate_list();
    let before = rig.driver.control("objects");
    for round in 0..2000 {
        let mut session = rig.session(&THREE_PASSES);
        for pass in session.passes() {
            // SAFETY: the list is immediate, and lives as long as the rig.
            let handle = unsafe { gpa_level_zero::ListHandle::immediate(commands) };
            let mut list = pass.begin_list(handle).unwrap();
            rig.fills(&[1 + round % 50])(&mut list, commands);
            pass.submission([list.end().unwrap()]).unwrap().submitted();
        }
        // Every other one is dropped unread.
        if round % 2 == 0 {
            assert_bytes(&finish(&mut session), &[1 + round as u64 % 50]);
        }
    }
    assert!(rig.context.wait_idle(LIMIT));
    assert_eq!(rig.driver.control("objects"), before);
}

#[test]
fn sixty_four_threads_each_run_sessions_of_their_own() {
    let rig = Rig::new();
    let (app, context) = (&rig.app, &rig.context);
    let measure = move |bytes: usize| {
        let mut session = context.session(["GPUTime"]).begin().unwrap();
        let (pass, (commands, handle)) = (session.pass(0).unwrap(), app.immediate_list());
        let mut list = pass.begin_list(handle).unwrap();
        let sample = list.dispatch(0, "fill").unwrap();
        app.fill(commands, bytes, 1);
        sample.end().unwrap();
        pass.submission([list.end().unwrap()]).unwrap().submitted();
        // The device has one clock, so other threads' fills may add to this one's time.
        assert!(number(&finish(&mut session), 0, "GPUTime") >= 10.0 * bytes as f64);
    };
    std::thread::scope(|scope| {
        (1..=64).for_each(|bytes| drop(scope.spawn(move || (0..5).for_each(|_| measure(bytes)))));
    });
}

#[test]
fn a_panic_inside_a_sample_holds_up_no_later_pass() {
    for immediate in [false, true] {
        let rig = Rig::new();
        let mut session = rig.session(&THREE_PASSES);
        let (commands, handle) = if immediate { rig.app.immediate_list() } else { rig.app.list() };
        let caught = panic::catch_unwind(AssertUnwindSafe(|| {
            let mut list = session.pass(1).unwrap().begin_list(handle).unwrap();
            let _sample = list.dispatch(0, "doomed").unwrap();
            rig.app.fill(commands, 99, 1);
            panic::resume_unwind(Box::new("the program's own bug"));
        }));
        assert!(caught.is_err());
        rig.replay(&session, rig.fills(&[3, 4]));
        assert!(matches!(session.end(), Err(Error::ListDropped { .. })));
        assert_bytes(&finish(&mut session), &[3, 4]);
        assert!(rig.app.is_idle());
        // SAFETY: the device is idle.
        unsafe { rig.context.release_dropped_lists() };
    }
}
