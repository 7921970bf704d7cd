//! Samples whose parts independent jobs record in any order.

use gpa_core::{Error, ListOptions, MissingKind, SampleDesc};

use crate::{catalogs, support::*};

fn share(list: &mut Recorder, id: u32) -> &mut Recorder {
    list.list.begin_sample(SampleDesc::region(id, "shared").shared()).unwrap();
    list
}

#[test]
fn parts_add_up_in_every_order_of_recording() {
    let jobs = [
        "+frame +shadows near=1 =8 ) )",
        "+frame +shadows far=2 ) sky=16 )",
        "+frame +shadows =4 ) )",
    ];
    for order in [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]] {
        let mut session = session(&BOTH);
        for pass in session.passes() {
            let mut lists = [None, None, None];
            for job in if pass.index() == 0 { [0, 1, 2] } else { order } {
                lists[job] = Some(scripted(&pass, ListOptions::primary(), jobs[job]).0);
            }
            pass.submission(lists.iter().flatten()).unwrap().run();
        }
        let results = session.end().unwrap().wait(NOW).unwrap();
        let expected =
            "frame=31 frame/shadows=15 frame/shadows/near=1 frame/shadows/far=2 frame/sky=16";
        assert_eq!(BOTH.map(|counter| table(&results, counter)), [expected; 2]);
    }
}

#[test]
fn a_given_id_is_shared_by_primaries_secondaries_and_the_passes_of_a_group() {
    let grouped = catalogs::grouped().context().session(["Slow"]).begin().unwrap();
    for (mut session, counter) in
        [(session(&BOTH), "GPUTime"), (session(&BOTH), "IAVertices"), (grouped, "Slow")]
    {
        let results = replay(&mut session, |list, pass| {
            let mut secondary = Recorder::with(pass, ListOptions::secondary());
            share(&mut secondary, 2).work(1).close();
            let mut other = Recorder::new(pass);
            share(&mut other, 1).execute(&secondary.finish());
            share(&mut other, 2).begin(3).work(2);
            other.run(pass);
            list.list.continue_sample(3).unwrap();
            list.work(4).close().close().close();
            share(list, 1).work(8).close();
        });
        assert_eq!((ids(&results), counts(&results, counter)), (vec![1, 2, 3], vec![15, 7, 6]));
    }
}

#[test]
fn a_shared_id_is_no_other_samples_and_is_free_once_its_lists_are_discarded() {
    let session = session(&BOTH);
    let pass = session.pass(0).unwrap();
    let [mut first, mut second] = [(); 2].map(|()| Recorder::new(&pass));
    share(first.draw(1, 1), 2).close();
    share(&mut second, 2).close();
    assert_error!(
        second.list.begin_sample(SampleDesc::region(1, "").shared()),
        Error::DuplicateSample { id: 1, .. }
    );
    assert_error!(
        second.list.begin_sample(SampleDesc::region(2, "")),
        Error::DuplicateSample { id: 2, .. }
    );
    first.end().discard().unwrap();
    assert!(pass.has_sample(2));
    second.list.discard();
    assert_eq!(pass.sample_count(), 0);
}

#[test]
fn it_is_missing_while_a_part_may_follow_and_if_its_parts_have_other_parents() {
    let mut session = session(&["IAVertices"]);
    let pass = session.pass(0).unwrap();
    let [mut first, mut second] = [(); 2].map(|()| Recorder::new(&pass));
    share(&mut first, 1).work(1).close().draw(2, 2);
    first.run(&pass);
    assert_eq!(column(&session.partial(NOW), "IAVertices"), [Err(MissingKind::NotReady), Ok(2)]);
    share(second.begin(3), 1).work(4).close().close();
    second.run(&pass);
    let (results, unmeasurable) =
        (session.end().unwrap().wait(NOW).unwrap(), Err(MissingKind::Unmeasurable));
    assert_eq!(column(&results, "IAVertices"), [unmeasurable, Ok(2), unmeasurable]);
}
