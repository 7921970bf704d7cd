//! What needs more than the one launch's whole frames: an abrupt end, and a timeline.

use crate::support::*;

#[test]
fn a_program_that_skips_its_exit_handlers_gives_the_table_of_one_that_does_not() {
    let options = "--counters GPUTime,IAPrimitives --repeat 2";
    let script = "queue:q label:a draw:1 leave go label:b draw:2 leave go draw:4 leave end go \
        label:b draw:8 leave end go end go queue-end label:a draw:16 leave end go";
    let whole = Run::script(options, script).results();
    let ran = Run::script(options, &format!("{script} _exit")).finish();
    let joined = ran.expect(0, "exited without destroying its device").unwrap();
    assert_eq!(outline(&joined, "IAPrimitives"), outline(&whole, "IAPrimitives"));
    assert_eq!((joined.repeats, joined.incomplete.len()), (2, 0));
    assert!(joined.rows().zip(whole.rows()).all(|(a, b)| a.attributes().eq(b.attributes())));
}

#[test]
fn a_timeline_that_replay_stalled_comes_from_one_more_launch_for_each_repeat() {
    let options = "--counters ExecutionStart,IAPrimitives,IsolatedTime --repeat 2";
    let ran = Run::script(options, "draw:1 go draw:2 go").finish();
    assert_eq!(ran.printed.matches("1 passed").count(), 3, "{}", ran.printed);
    let results = ran.expect(0, "starting it again for ExecutionStart").unwrap();
    assert_eq!(draws(&results, "IAPrimitives"), [Ok(1), Ok(2)]);
    let starts = draws(&results, "ExecutionStart");
    assert!(starts[0].unwrap() < starts[1].unwrap());
    assert_eq!((results.repeats, results.warnings.len(), results.incomplete.len()), (2, 0, 0));
}
