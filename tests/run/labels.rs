//! Labels and names: each holds just its own work, however it lies.

use crate::support::*;

fn primitives(script: &str) -> Vec<String> {
    outline(&Run::script("--counters IAPrimitives", script).results(), "IAPrimitives")
}

#[test]
fn a_label_that_ends_inside_a_render_pass_holds_only_the_draws_before_its_end() {
    let expected = ["render pass 51", ".a 1", "..vkCmdDraw 1", ".vkCmdDraw 50"];
    assert_eq!(primitives("label:a draw:1 end draw:50 go"), expected);
    // With no work after its end, it holds the render pass.
    assert_eq!(primitives("label:a draw:1 end go"), ["a 1", ".render pass 1", "..vkCmdDraw 1"]);
}

#[test]
fn a_label_that_leaves_its_render_pass_has_a_row_for_each_part() {
    let script = "label:shadows draw:1 end label:scene draw:2 leave draw:4 leave end go";
    let results = Run::script("--counters IAPrimitives,Overdraw", script).results();
    let expected = [
        "render pass 3",
        ".shadows 1",
        "..vkCmdDraw 1",
        ".scene 2",
        "..vkCmdDraw 2",
        "scene 4",
        ".render pass 4",
        "..vkCmdDraw 4",
    ];
    assert_eq!(outline(&results, "IAPrimitives"), expected);
    let parts = [1, 3, 5].map(|row| results.row(row).unwrap().attribute("part"));
    assert_eq!(parts, [None, Some("1 of 2"), Some("2 of 2")]);
    let overdraw =
        [1, 3, 5].map(|row| results.row(row).unwrap().value("Overdraw").unwrap().as_f64());
    assert_eq!(overdraw, [10.0, 20.0, 40.0].map(|samples| Some(samples / 1024.0)));
}

#[test]
fn the_labels_of_a_queue_and_of_its_command_buffers_end_apart() {
    let regions = |script| {
        let results = Run::script("--counters CSInvocations --regions-only", script).results();
        outline(&results, "CSInvocations")
    };
    let crossing = "queue:q dispatch:1 go label:a dispatch:2 go queue-end dispatch:3 end go";
    assert_eq!(regions(crossing), ["q 24", ".a 16", "a 24"]);
    let over_two = "queue:first label:scene dispatch:1 go queue-end \
        queue:second dispatch:2 end dispatch:4 go queue-end";
    assert_eq!(regions(over_two), ["first 8", ".scene 8", "second 48", ".scene 16"]);
    let around = "label:a dispatch:1 go queue:q dispatch:2 go queue-end label:empty end end go";
    assert_eq!(regions(around), ["a 24", ".q 16", ".empty 0"]);
}

#[test]
fn a_label_that_outlasts_a_frame_holds_the_next_ones_work_too() {
    let script = "queue:q label:a draw:1 go draw:2 leave end draw:3 go";
    let results =
        Run::script(&format!("{EACH_SUBMIT} --regions-only --frames 1"), script).results();
    assert_eq!(
        outline(&results, "IAPrimitives"),
        ["q 5", ".a 2", "..render pass 2", ".render pass 3"]
    );
}

#[test]
fn a_command_gets_a_first_name_that_is_given_later_and_keeps_the_one_that_it_had() {
    let results = Run::subject("--counters CSInvocations", "late names").results();
    let names =
        results.rows().map(|row| row.attribute("pipeline_name").or(row.attribute("objects")));
    assert_eq!(names.collect::<Vec<_>>(), ["sky", "bloom", "blur"].map(Some));
}

#[test]
fn debug_markers_are_labels_and_names_on_a_driver_that_lacks_them() {
    let results = Run::subject("--counters CSInvocations", "markers").results();
    let expected = ["lighting 16", ".vkCmdDispatch 16", "vkCmdDispatch 8"];
    assert_eq!(outline(&results, "CSInvocations"), expected);
    assert_eq!(results.row(1).unwrap().attribute("pipeline_name"), Some("tiles"));
}

#[test]
fn a_program_may_name_objects_with_the_extension_off() {
    let ran = Run::subject("", "extensions off").finish();
    assert!(
        ran.printed.contains("1 passed") && !ran.printed.contains("naming gave Some(ERROR"),
        "{}",
        ran.printed
    );
}
