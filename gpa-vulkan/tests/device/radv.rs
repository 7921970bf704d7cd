//! Mesa's real driver for AMD GPUs, which runs without a card as far as listing and planning go.

use std::{env, process::Command};

use gpa_test_vulkan::{Options, Rig};
use gpa_vulkan::{MissingKind, Scope};

const FAMILY: &str = "RADV_FORCE_FAMILY";

#[test]
fn radv_lists_plans_locks_and_survives_its_infinite_timestamp_period() {
    // The driver reads the variable when it loads, so the test runs again in a process of its own.
    if env::var_os(FAMILY).is_none() {
        let mut again = Command::new(env::current_exe().unwrap());
        let output = again
            .arg("radv_lists")
            .env(FAMILY, "navi21")
            .env_remove("VK_DRIVER_FILES")
            .output()
            .unwrap();
        let printed = String::from_utf8_lossy(&output.stdout);
        assert!(output.status.success() && printed.contains("1 passed"), "{output:?}");
        return;
    }
    let rig = Rig::new(Options { device: Some("RADV"), ..Options::default() });
    let context = rig.context();
    let hardware = context.adapter().hardware_counters();
    assert_eq!(hardware.len(), 17);
    assert!(hardware.iter().all(|counter| counter.scope == Scope::Command));
    let adds =
        |name| hardware.iter().find(|counter| counter.info.name == name).unwrap().info.additive;
    assert_eq!(
        ["VRAM read size", "L2 cache hit ratio", "VALU Busy"].map(adds),
        [true, false, false]
    );

    let time = context.catalog().find("GPUTime").unwrap();
    assert_eq!(context.catalog().unavailable(time).unwrap().kind(), MissingKind::DeviceLacks);
    let names = hardware.iter().map(|counter| &counter.info.name);
    let session = context.session(names).enable(["GPUTime"]).begin().unwrap();
    assert_eq!(session.passes().filter(|pass| pass.group().is_none()).count(), 2);
    // A list makes its pass's pool. Without a card, recording anything would crash the driver.
    let commands = rig.allocate_commands(0, ash::vk::CommandBufferLevel::PRIMARY);
    session.passes().for_each(|pass| pass.begin_list(commands.target()).unwrap().discard());
    drop(session);
    rig.free_commands();
    unsafe { context.release_profiling_lock() }.unwrap();
}
