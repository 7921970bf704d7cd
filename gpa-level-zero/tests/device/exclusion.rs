//! Who may have a device's counters.

use gpa_level_zero::{Context, Error, LevelZeroList, StreamDesc};
use gpa_test_level_zero::device;

use crate::support::*;

fn holder<T>(outcome: Result<T, Error>) -> Option<&'static str> {
    outcome.err().map(|error| match error {
        Error::CountersInUse { holder } => holder,
        other => panic!("{other}"),
    })
}

/// Who keeps a stream and a hardware session from this context.
fn holders(context: &Context) -> [Option<&'static str>; 2] {
    let stream = holder(context.stream(&StreamDesc::new(["BytesWritten"], PERIOD)));
    [stream, holder(context.session(["CsThreads"]).begin())]
}

#[test]
fn streams_and_queries_refuse_each_other_and_work_again_afterwards() {
    let rig = Rig::new();
    let other = adapter(device::PLAIN).open().unwrap();
    for _ in 0..2 {
        let stream = rig.stream(&["CsThreads"]);
        assert_eq!([holders(&rig.context), holders(&other)], [[Some("a stream"); 2]; 2]);
        drop(stream);

        let mut session = rig.session(&THREE_PASSES);
        rig.replay(&session, rig.fills(&[3]));
        assert_bytes(&finish(&mut session), &[3]);
        for holder in [holders(&rig.context), holders(&other)].concat() {
            assert!(holder.unwrap().contains("session"));
        }
        drop(session);
        assert_eq!([holders(&other), holders(&rig.context)], [[None; 2]; 2]);
    }
}

#[test]
fn the_unfinished_work_of_a_dropped_session_keeps_a_stream_out() {
    let rig = Rig::new();
    rig.driver.control("pause");
    rig.replay(&rig.session(&["CsThreads"]), rig.fills(&[3]));
    assert!(holders(&rig.context)[0].unwrap().contains("unfinished"));
    rig.driver.control("resume");
    assert_eq!(holders(&rig.context), [None; 2]);
}

#[test]
fn times_can_be_measured_beside_a_stream_but_nothing_skipped() {
    let rig = Rig::new();
    let _stream = rig.stream(&["CsThreads"]);
    let results = rig.measure(&["GPUTime"], |list, commands| {
        assert_eq!(holder(list.begin_skipping()), Some("a stream"));
        rig.fills(&[3])(list, commands);
    });
    assert_eq!(number(&results, 0, "GPUTime"), 30.0);
}

#[test]
fn a_tile_excludes_its_root_device_and_not_the_other_tile() {
    let rig = Rig::on(device::TILES[0], &[]);
    let _stream = rig.stream(&["CsThreads"]);
    assert_eq!(holders(&adapter(device::TILED).open().unwrap()), [Some("a stream"); 2]);
    assert_eq!(holders(&adapter(device::TILES[1]).open().unwrap()), [None; 2]);
}

#[test]
fn a_stream_that_another_process_holds_is_named_as_the_cause() {
    let rig = Rig::on(device::PLAIN, &["other-process"]);
    let error = rig.context.stream(&StreamDesc::new(["CsThreads"], PERIOD)).unwrap_err();
    // On a machine whose kernel forbids the counters, that is the likelier cause.
    let cause = gpa_intel::missing_permission().unwrap_or("another process".into());
    assert!(error.to_string().contains(&cause), "{error}");
}
