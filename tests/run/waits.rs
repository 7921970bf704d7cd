//! Work that has not finished when the layer would like to read it.

use crate::support::*;

#[test]
fn a_frame_may_wait_for_something_that_the_program_does_later() {
    let results = Run::subject(&format!("{EACH_SUBMIT} --frames 0..1"), "late signal").results();
    assert_eq!(draws(&results, "IAPrimitives"), [Ok(3), Ok(4)]);
}

#[test]
fn a_device_may_be_destroyed_while_the_last_frame_of_another_is_waited_for() {
    let ran = Run::subject(&format!("{EACH_SUBMIT} --frames 0"), "destroyed meanwhile").finish();
    assert!(ran.printed.contains("the other device is gone"), "{}", ran.printed);
    assert_eq!(draws(&ran.expect(0, "").unwrap(), "IAPrimitives"), [Ok(3)]);
}

#[test]
fn a_command_buffer_takes_turns_on_two_queues_or_else_its_values_are_missing() {
    let results = over_test_layer("--counters CSInvocations", "two queues").results();
    let expected = ["queue 1.0 16", ".vkCmdDispatch 16", "queue 1.1 16", ".vkCmdDispatch 16"];
    assert_eq!(outline(&results, "CSInvocations"), expected);
    let ran = over_test_layer("--counters CSInvocations", "two queues at once").finish();
    let results = ran.expect(0, "two queues at once").unwrap();
    assert!(results.warnings[0].contains("two queues at once"));
    let counts = results.column("CSInvocations").unwrap();
    assert_eq!(counts.iter().filter(|count| count.missing().is_some()).count(), 4);
}

#[test]
fn a_frame_of_many_submissions_has_all_their_values_and_holds_few_objects() {
    let options = "--counters IAPrimitives --frame-boundary label:flip --frames 1";
    let results = over_test_layer(options, "backlog").results();
    let expected: Vec<_> = (1..=3).cycle().take(200).map(Ok).collect();
    assert_eq!(draws(&results, "IAPrimitives"), expected);
}

/// Windows ends the other threads before a library learns of an exit.
#[cfg(target_os = "linux")]
#[test]
fn an_exit_does_not_wait_for_work_that_only_the_program_could_let_run() {
    // The layer's longest wait outlasts the timeout, which would give status 2.
    let ran = Run::script("--counters IAPrimitives --timeout 25s", "draw:1 gated exit:0").finish();
    let results = ran.expect(0, "before the GPU had finished").unwrap();
    assert_eq!(draws(&results, "IAPrimitives"), [Err(gpa_core::MissingKind::NotReady)]);
    assert_eq!(results.incomplete.len(), 1);
}

#[test]
fn a_program_that_only_polls_is_saved_from_time_to_time() {
    let ran = Run::script("--counters IAPrimitives", "draw:4 poll saved _exit").finish();
    assert_eq!(draws(&ran.results.unwrap(), "IAPrimitives"), [Ok(4)]);
}
