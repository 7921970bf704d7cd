//! The behaviour of Mesa's drivers, as the test layer imitates it.

use std::{sync::atomic::Ordering::SeqCst, thread, time::Duration};

use gpa_intel::missing_permission;
use gpa_test_vulkan::{Control, Driver, Rendering, Rig};
use gpa_vulkan::{Error, MissingKind};

use crate::support::*;

fn rig(driver: Driver) -> (Rig, &'static Control) {
    Rig::over_test_layer(|control| control.driver.set(driver).unwrap(), |_| ())
}

fn two_draws(list: &mut Recorder<'_>) {
    list.enter().draw(1, 1).draw(2, 5).leave();
}

#[test]
fn turnip_has_hardware_counters_only_from_the_version_that_gets_them_right() {
    let (old, _) = rig(Driver::OldTurnip);
    let context = old.context();
    assert!(context.adapter().why_no_hardware_counters().unwrap().contains("before Mesa 25.1"));
    assert!(context.catalog().find("Vertices").is_none());
    assert_triangles(&replay(&old, &DRAWN, two_draws), &[1, 5]);

    let (new, _) = rig(Driver::Turnip);
    assert_eq!(new.context().adapter().why_no_hardware_counters(), None);
    assert_eq!(counts(&replay(&new, &["Vertices"], two_draws), "Vertices"), [3, 15]);
}

#[test]
fn a_driver_that_hides_the_extension_has_its_own_fix_named() {
    let cures = [
        (Driver::Anv, "dev.i915.perf_stream_paranoid=0"),
        (Driver::Turnip, "TU_DEBUG=perfc"),
        (Driver::Radv, "RDNA2"),
    ];
    for (driver, _) in cures {
        let hide = |control: &Control| {
            control.driver.set(driver).unwrap();
            control.hides_extension.store(true, SeqCst);
        };
        let (rig, _) = Rig::over_test_layer(hide, |_| ());
        let why = rig.context().adapter().why_no_hardware_counters().unwrap().to_owned();
        assert!(cures.iter().all(|&(of, fix)| why.contains(fix) == (of == driver)), "{why}");
    }
}

#[test]
fn a_bandwidth_is_never_added_unless_it_is_a_whole_number_of_bytes() {
    let (rig, _) = rig(Driver::Anv);
    let [rate, total] = ["GPU MEMORY BYTE READ BW", "Texture Memory Read BW (Bytes)"];
    let results = replay(&rig, &[rate, total], |list| {
        two_draws(list.begin(0));
        list.close();
    });
    assert_eq!(column(&results, rate), [Err(MissingKind::CannotCombine), Ok(12.5), Ok(12.5)]);
    assert_eq!(counts(&results, total), [18, 3, 15]);
}

fn lock_error(driver: Driver) -> Error {
    let (rig, control) = rig(driver);
    control.lock_busy.store(true, SeqCst);
    rig.context().session(["Draws"]).time_limit(Duration::from_millis(30)).begin().unwrap_err()
}

#[test]
fn a_lock_that_fails_names_the_drivers_cause() {
    let radv = lock_error(Driver::Radv).to_string();
    assert!(radv.contains("ERROR_UNKNOWN") && radv.contains("power state"), "{radv}");
    let anv = lock_error(Driver::Anv).to_string();
    assert!(anv.contains(&missing_permission().unwrap_or("counter stream".into())), "{anv}");
}

#[test]
fn the_lock_is_waited_for_on_a_driver_that_times_out_at_once() {
    let (rig, control) = rig(Driver::Anv);
    let context = rig.context();
    control.lock_busy.store(true, SeqCst);
    let other_program = thread::spawn(|| {
        thread::sleep(Duration::from_millis(200));
        control.lock_busy.store(false, SeqCst);
    });
    let session = context.session(["Draws"]).time_limit(LIMIT).begin();
    other_program.join().unwrap();
    // Where the kernel forbids the counters, waiting cannot help.
    assert_eq!(session.is_ok(), missing_permission().is_none(), "{session:?}");
}

#[test]
fn a_multiview_sample_and_its_neighbours_have_counters_though_only_one_view_is_ever_ready() {
    for driver in [Driver::V3dv, Driver::Anv] {
        let (rig, _) = rig(driver);
        let results = replay(&rig, &["Vertices", "Triple Vertices"], |list| {
            two_draws(list);
            list.enter_with(Rendering { view_mask: 0b11, ..Rendering::default() });
            list.draw(3, 2).leave().enter().draw(4, 7).leave();
        });
        assert_eq!(counts(&results, "Vertices"), [3, 15, 6, 21], "{driver:?}");
        assert_eq!(counts(&results, "Triple Vertices"), [9, 45, 18, 63], "{driver:?}");
        rig.instance.excuse_pass_group();
    }
}
