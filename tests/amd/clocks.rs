//! The profiling clock mode, through the library.

use std::{panic, sync::atomic::Ordering::SeqCst};

use gpa_core::Clocks;
use gpa_test_vulkan::Radeon;
use gpa_vulkan::{Error, ash::vk};

use crate::support::*;

#[test]
fn it_is_set_once_for_a_session_with_hardware_counters_and_for_no_other() {
    let (rig, control) = radeon(Radeon::Whole);
    let state = || (control.profiling_clocks.load(SeqCst), control.clock_settings.load(SeqCst));
    let results = measure(&rig, "Timing,IAVertices", |pass| frame(&rig, pass));
    assert_eq!((state(), results.device.clocks), ((false, 0), Clocks::Unknown));
    let results = measure(&rig, "GPUTime,Cores", |pass| {
        assert_eq!(state(), (true, 1));
        frame(&rig, pass);
    });
    assert_eq!((state(), results.device.clocks), ((false, 1), Clocks::Stable));
}

#[test]
fn it_is_restored_after_a_panic_a_lost_device_and_work_that_nobody_waits_for() {
    let (rig, control) = radeon(Radeon::Whole);
    let fail = || measure(&rig, "Waves", |_| panic::resume_unwind(Box::new(())));
    assert!(panic::catch_unwind(panic::AssertUnwindSafe(fail)).is_err());
    assert!(!control.profiling_clocks.load(SeqCst));
    for is_lost in [false, true] {
        let session = rig.context().session(["Waves"]).begin().unwrap();
        let pass = session.pass(0).unwrap();
        let (mut list, commands) = begin(&rig, &pass);
        drop(list.dispatch(0, "").unwrap());
        control.lost.store(is_lost, SeqCst);
        let submission = pass.submission([end(list, &commands)]).unwrap();
        assert_eq!(unsafe { submission.submit(rig.queue(0), vk::Fence::null()) }.is_err(), is_lost);
        drop((pass, session));
        assert!(!control.profiling_clocks.load(SeqCst));
    }
    assert_eq!(control.clock_settings.load(SeqCst), 3);
}

#[test]
fn a_refusal_is_an_error_that_names_its_causes() {
    let (rig, control) = radeon(Radeon::Whole);
    control.lock_busy.store(true, SeqCst);
    let error = rig.context().session(["Waves"]).begin().unwrap_err();
    assert!(matches!(error, Error::Driver { call: "vkSetGpaDeviceClockModeAMD", .. }));
    assert!(error.to_string().contains("on Linux may need root"), "{error}");
    control.lock_busy.store(false, SeqCst);
    assert_work(&measure(&rig, "Waves", |pass| frame(&rig, pass)), 1, &FRAME);
}

#[test]
fn a_frame_profiler_holds_it_until_it_is_dropped() {
    let (rig, control) = radeon(Radeon::Whole);
    let mut profiler = rig.context().session(["PSWaves"]).frame_profiler().unwrap();
    for _ in 0..3 {
        frame(&rig, &profiler.begin_frame());
        assert!(rig.context().wait_idle(LIMIT));
        profiler.poll();
        assert_work(profiler.finished_frames().last().unwrap(), 1, &FRAME);
    }
    drop(profiler);
    assert!(!control.profiling_clocks.load(SeqCst));
    assert_eq!(control.clock_settings.load(SeqCst), 1);
}
