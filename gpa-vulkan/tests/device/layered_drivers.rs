//! The ways of Mesa's drivers, as the test layer copies them.

use std::sync::atomic::Ordering::SeqCst;

use gpa_test_vulkan::{Control, Driver, Rig};
use gpa_vulkan::MissingKind;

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
fn a_driver_that_hides_the_extension_has_its_own_cure_named() {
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
        assert!(cures.iter().all(|&(of, cure)| why.contains(cure) == (of == driver)), "{why}");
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
