//! Automatic ids, with which passes are matched by label path.

use std::{collections::HashSet, thread};

use gpa_core::{
    Error, Execution, ListOptions, Results, SampleDesc, SampleKind, Session, testing::Simulator,
};

use crate::{catalogs, support::*};

/// Records a list for each script of a pass. One may start with `name:`. They begin in that order,
/// and are submitted in it or, in every pass but the first, in reverse if `reverse`.
fn record(session: &Session<Simulator>, passes: &[&[&str]], reverse: bool) {
    assert_eq!(session.passes().len(), passes.len());
    for (position, (pass, scripts)) in session.passes().zip(passes).enumerate() {
        let list = |script: &&str| {
            let (name, script) = script.split_once(':').unwrap_or(("", script));
            scripted(&pass, ListOptions::primary().name(name), script).0
        };
        let mut lists: Vec<_> = scripts.iter().map(list).collect();
        if reverse && position > 0 {
            lists.reverse();
        }
        pass.submission(lists).unwrap().run();
    }
}

fn run(mut session: Session<Simulator>, passes: &[&[&str]], reverse: bool) -> Results {
    record(&session, passes, reverse);
    let results = session.end().unwrap().wait(NOW).unwrap();
    assert_eq!(results.warnings, [""; 0]);
    results
}

#[test]
fn passes_match_however_their_work_is_ordered_and_spread_over_lists() {
    for (first, second, reverse) in [
        (&["a x=1 )", "b x=2 )"][..], &["b x=2 )", "a x=1 )"][..], false),
        (&["a=1 b=2", "c=4"], &["a=1", "c=4 b=2"], false),
        // Siblings with one label: by their lists' names, what they hold, and the order that they run in.
        (&["left:x=1", "right:x=2"], &["right:x=2", "left:x=1"], false),
        (&["job a=1 )", "job b=2 )"], &["job b=2 )", "job a=1 )"], false),
        (&["x=1", "x=2"], &["x=2", "x=1"], true),
    ] {
        let results = run(session(&BOTH), &[first, second], reverse);
        assert_eq!(counts(&results, "IAVertices"), counts(&results, "GPUTime"), "{second:?}");
        assert_eq!(counts(&results, "GPUTime").first(), Some(&1));
    }
}

#[test]
fn threads_take_ids_at_once_and_each_row_has_its_own() {
    let mut session = context().session(BOTH).repeats(2, 0).begin().unwrap();
    for pass in session.passes() {
        let job = |job: u64| {
            let mut list = Recorder::new(&pass);
            list.script("job");
            (0..1500).for_each(|draw| _ = list.script(&format!("draw={}", 10_000 * job + draw)));
            list.close();
            list.end()
        };
        let lists = thread::scope(|scope| {
            [0, 1, 2].map(|n| scope.spawn(move || job(n))).map(|job| job.join().unwrap())
        });
        pass.submission(lists).unwrap().run();
    }
    let results = session.end().unwrap().wait(NOW).unwrap();
    let draws = |job: u64| 10_000 * job..10_000 * job + 1500;
    let expected: Vec<u64> =
        (0..3).flat_map(|job| [draws(job).sum()].into_iter().chain(draws(job))).collect();
    assert_both(&results, &expected);
    assert_eq!(HashSet::<u32>::from_iter(ids(&results)).len(), 4503);
}

#[test]
fn a_path_that_a_pass_lacks_or_has_less_often_is_missing_and_never_another_samples_value() {
    let mut differing = session(&BOTH);
    record(&differing, &[&["all a=1 b=2 x=4 x=8 )"], &["all b=2 x=8 )"]], false);
    assert_error!(differing.end(), Error::SamplesDiffer(_));
    let results = differing.partial(NOW);
    assert_eq!(table(&results, "GPUTime"), "all=15 all/a=1 all/b=2 all/x=4 all/x=8 all/x=?");
    assert_eq!(table(&results, "IAVertices"), "all=10 all/a=? all/b=2 all/x=? all/x=? all/x=8");
    assert!(results.warnings[0].contains("same label paths"), "{:?}", results.warnings);
}

#[test]
fn a_pass_group_shares_queries_only_between_the_same_samples() {
    let grouped = || catalogs::grouped().context().session(["Slow"]).begin().unwrap();
    let mut session = grouped();
    for pass in session.passes() {
        let mut scripts = ["a x=1 )", "b x=2 )"];
        scripts.rotate_left(pass.index() % 2);
        let mut lists = scripts.map(|script| scripted(&pass, ListOptions::primary(), script).0);
        lists.rotate_left(pass.index() % 2);
        assert_eq!(Vec::from_iter(lists[1].sample_ids()), [(1 << 31) + 1024, (1 << 31) + 1025]);
        pass.submission(lists).unwrap().run();
    }
    assert_eq!(table(&session.end().unwrap().wait(NOW).unwrap(), "Slow"), "a=1 a/x=1 b=2 b/x=2");

    let swapped = run(grouped(), &[&["a=1 b=2 c=4"], &["a=1 c=4 b=2"], &["a=1 b=2 c=4"]], false);
    assert_eq!(table(&swapped, "Slow"), "a=1 b=? c=?");
}

#[test]
fn automatic_ids_mix_with_given_ones_continue_and_are_copied() {
    let results = replay(&mut session(&BOTH), |list, pass| {
        // Gives the passes other ids.
        (pass.index() == 1).then(|| scripted(pass, ListOptions::primary(), "other=1").0.discard());
        let secondary = scripted(pass, ListOptions::secondary().repeated(), "cached=4");
        let mut first = Recorder::new(pass);
        first.begin(7).script(["a=1 b=2", "b=2 a=1"][pass.index()]);
        let open = first.list.sample(SampleDesc::automatic(SampleKind::Region, "open")).unwrap();
        let id = open.open_sample().unwrap();
        open.leave_open();
        first.run(pass);
        list.list.continue_sample(id).unwrap();
        list.execute(&secondary).execute(&secondary).close();
        let copied = [Execution::copied(&secondary.0, &[8])];
        list.list.execute(&copied, || list.commands.execute(&secondary.1)).unwrap();
        list.close();
    });
    assert_both(&results, &[15, 1, 2, 8, 4, 4, 4]);
    assert_eq!(HashSet::<u32>::from_iter(ids(&results)).len(), 7);
    assert_eq!([7, 8].map(|id| results.sample(id).unwrap().index()), [0, 6]);
}

#[test]
fn a_list_that_is_recorded_again_gets_the_ids_of_the_discarded_one() {
    let session = session(&BOTH);
    let pass = session.pass(0).unwrap();
    let record = || scripted(&pass, ListOptions::primary(), "a=1 +b=1").0;
    record().discard().unwrap();
    assert_eq!(pass.sample_count(), 0);
    assert_eq!(
        [record(), record()].map(|list| list.sample_ids().next()),
        [Some(1 << 31), Some((1 << 31) + 1024)]
    );
}
