//! Which frames are kept, and what is said of those that are not.

use gpa_core::Results;

use crate::support::*;

fn frames(results: &Results) -> Vec<u32> {
    results.rows().map(|row| row.frame()).collect()
}

#[test]
fn the_frames_of_an_earlier_device_are_not_kept_beside_the_one_that_was_asked_for() {
    let results = Run::script(EACH_SUBMIT, "2 * draw:1 go; renew; 9 * draw:2 go").results();
    assert_eq!((frames(&results), draws(&results, "IAPrimitives")), (vec![5, 5], vec![Ok(2)]));
}

#[test]
fn a_device_that_is_destroyed_during_a_frame_keeps_its_work_in_that() {
    let options = "--counters IAPrimitives --frame-boundary label:flip --frames 1";
    let script = "draw:1 go queue:flip queue-end draw:2 go renew draw:3 go queue:flip queue-end";
    assert_eq!(draws(&Run::script(options, script).results(), "IAPrimitives"), [Ok(2), Ok(3)]);
}

#[test]
fn a_program_marks_its_own_frames_on_a_driver_that_lacks_the_extension() {
    let results = Run::subject("--counters IAPrimitives", "marked frames").results();
    assert_eq!((frames(&results)[0], draws(&results, "IAPrimitives")), (5, vec![Ok(6), Ok(1)]));
}

#[test]
fn a_label_that_never_ends_a_frame_is_named() {
    let run = Run::script(
        "--counters IAPrimitives --frame-boundary label:typo",
        "label:frame draw:1 end go",
    );
    run.finish().expect(0, "the label \"typo\" never came");
}

#[test]
fn frames_passes_and_repeats_that_one_run_does_not_reach_are_an_error() {
    for (options, frames, gap) in [
        ("--frames 2..5", 7, "pass 1 of frame 3, and all of frame 4..5"),
        ("--repeat 5", 12, "3 of 5 repeats"),
    ] {
        let options = format!("--one-run --frame-boundary submit {options}");
        let ran = Run::script(&options, &format!("{frames} * draw:1 go")).finish();
        assert!(ran.expect(2, gap).unwrap().incomplete[0].contains(gap));
    }
}

#[test]
fn frames_that_differ_between_passes_get_one_warning() {
    let options =
        "--relaunch --counters GPUTime,IAPrimitives --frame-boundary submit --frames 0..29";
    let ran = Run::script(options, "30 * draw:1 go | 30 * draw:2 go").finish();
    assert_eq!(ran.expect(0, "30 frames are like this").unwrap().warnings.len(), 1);
}

#[test]
fn an_empty_frame_is_stored_even_if_it_is_the_only_one() {
    let ran = Run::script(&format!("{EACH_SUBMIT} --frames 1"), "draw:1 go go").finish();
    assert_eq!(ran.expect(2, "holds no draw").unwrap().empty_frames, [1]);
}
