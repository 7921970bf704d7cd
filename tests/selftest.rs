//! `gpa selftest` on Mesa's software driver, and on the test layer where that miscounts.
#![allow(clippy::unwrap_used)]

use std::process::Command;

const RIGHT: &str = "right: GPUTime, ExecutionDuration, IsolatedTime, IAVertices, IAPrimitives, \
    VSInvocations, CInvocations, HSInvocations, DSInvocations, GSInvocations, PSInvocations, \
    CSInvocations, SamplesPassed, AnySamplesPassed";

fn selftest(layers: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_gpa"));
    command.arg("selftest").env("VK_LOADER_DRIVERS_SELECT", "*lvp*");
    command.env("VK_ADD_LAYER_PATH", gpa_test_vulkan::test_layer_folder());
    command.env("VK_INSTANCE_LAYERS", layers);
    command
}

#[track_caller]
fn printed(command: &mut Command, status: i32) -> String {
    let output = command.output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert_eq!(output.status.code(), Some(status), "{text}");
    assert!(!text.contains("VUID-") && !text.contains(gpa_test_vulkan::VIOLATION), "{text}");
    text
}

#[test]
fn a_driver_that_counts_right_passes_with_a_short_result() {
    let text = printed(&mut selftest("VK_LAYER_KHRONOS_validation"), 0);
    assert!(text.contains("llvmpipe") && text.contains(RIGHT), "{text}");
    assert!(text.contains("PASS: 14 counters right and 0 wrong"), "{text}");
    assert!(text.lines().count() <= 8, "{text}");
}

#[test]
fn a_driver_that_counts_one_too_many_fails_and_the_values_are_named() {
    let mut command = selftest("VK_LAYER_GPA_test");
    assert!(printed(&mut command, 0).contains(RIGHT));
    let text = printed(command.env("GPA_TEST_MISCOUNT", "1"), 1);
    assert!(text.contains("a draw of large triangles has 18, and not 15"), "{text}");
    assert!(text.contains("WRONG: IAVertices") && text.contains("WRONG: SamplesPassed"), "{text}");
    assert!(text.contains("FAIL: ") && !text.contains("PASS"), "{text}");
}

#[test]
fn a_name_that_no_device_has_is_an_error() {
    let text = printed(selftest("").args(["--name", "no such GPU"]), 2);
    assert!(text.contains("no such Vulkan device"), "{text}");
}
