//! Ids that stand for other work from one pass to the next, as those of a shared counter can.

use gpa_core::{MissingKind, Results, SampleDesc, Session, testing::Simulator};

use crate::{catalogs, support::*};

const OTHER: Result<u64, MissingKind> = Err(MissingKind::NotRecorded);

/// Samples take ids in recording order. A word is `label`, or `label=work` for one that has work
/// and ends at once, or `)` to end the innermost. `_` is no label.
fn run(mut session: Session<Simulator>, scripts: &[&str]) -> Results {
    assert_eq!(session.passes().len(), scripts.len());
    for (pass, script) in session.passes().zip(scripts) {
        let (mut recorder, mut ids) = (Recorder::new(&pass), 0..);
        for word in script.split(' ') {
            if word == ")" {
                recorder.close();
                continue;
            }
            let (label, work) = word.split_once('=').map_or((word, None), |(a, b)| (a, Some(b)));
            let sample = SampleDesc::region(ids.next().unwrap(), label.trim_matches('_'));
            recorder.list.begin_sample(sample).unwrap();
            work.into_iter().for_each(|work| _ = recorder.work(work.parse().unwrap()).close());
        }
        recorder.run(&pass);
    }
    session.end().unwrap().wait(NOW).unwrap()
}

fn second_pass(first: &str, second: &str) -> (Vec<Result<u64, MissingKind>>, Vec<String>) {
    let results = run(session(&BOTH), &[first, second]);
    assert!(column(&results, "GPUTime").iter().all(Result::is_ok));
    (column(&results, "IAVertices"), results.warnings)
}

#[test]
fn samples_that_swap_ids_lose_their_values_and_the_others_keep_theirs() {
    let (values, warnings) = second_pass("all a=1 b=2 c=4 )", "all b=2 a=1 c=4 )");
    assert_eq!(values, [Ok(7), OTHER, OTHER, Ok(4)]);
    let [warning] = &warnings[..] else { panic!("{warnings:?}") };
    assert!(warning.starts_with(r#"sample 1 is "a" in pass 0 and "b" in pass 1; values of"#));
}

#[test]
fn a_swap_is_seen_through_numbers_empty_labels_and_labels_that_repeat() {
    for (first, second) in [
        ("mesh1=1 mesh2=2", "mesh2=2 mesh1=1"),
        ("a0=1 b0=2", "b1=2 a1=1"),
        ("a=1 _=2", "_=2 a=1"),
        ("ab=1 a=2", "a=2 ab=1"),
        ("left draw=1 ) right draw=2 )", "right draw=2 ) left draw=1 )"),
        ("thread a=1 ) thread b=2 )", "thread b=2 ) thread a=1 )"),
    ] {
        let (values, warnings) = second_pass(first, second);
        assert!(values.iter().all(|value| *value == OTHER), "{first}: {values:?}");
        assert!(warnings[0].contains("are missing"), "{warnings:?}");
    }
}

#[test]
fn labels_in_one_pass_only_or_with_its_number_keep_their_values() {
    for (first, second, is_warned) in [
        ("all a=1 b=2 )", "_ _=1 _=2 )", false),
        ("_ _=1 _=2 )", "all a=1 b=2 )", false),
        ("all a=1 b=2 )", "all _=1 _=2 )", false),
        ("pass0 a0=1 b0=2 )", "pass1 a1=1 b1=2 )", true),
        ("timing a=1 b=2 )", "counting a=1 b=2 )", true),
    ] {
        let (values, warnings) = second_pass(first, second);
        assert_eq!(values, [Ok(3), Ok(1), Ok(2)], "{first}");
        assert_eq!(warnings.len(), usize::from(is_warned), "{first}: {warnings:?}");
        assert!(warnings.iter().all(|warning| warning.contains("joined by id all the same")));
    }
}

#[test]
fn the_same_ids_in_another_order_are_no_swap() {
    let results = replay(&mut session(&BOTH), |list, pass| {
        for id in if pass.index() == 0 { [1, 2] } else { [2, 1] } {
            list.draw(id, id.into());
        }
    });
    assert_both(&results, &[1, 2]);
    assert_eq!(results.warnings, [""; 0]);
}

#[test]
fn a_swap_is_seen_in_a_repeat_and_in_any_pass_of_a_group() {
    let (usual, swapped) = ("a=1 b=2 c=4", "b=2 a=1 c=4");
    let repeated = context().session(["GPUTime"]).repeats(2, 0).begin().unwrap();
    let results = run(repeated, &[usual, swapped]);
    assert_eq!(column(&results, "GPUTime"), [OTHER, OTHER, Ok(4)]);
    assert!(results.warnings[0].contains("in pass 0 of repeat 1"), "{:?}", results.warnings);
    for scripts in [[swapped, usual, usual], [usual, usual, swapped]] {
        let grouped = catalogs::grouped().context().session(["Slow"]).begin().unwrap();
        let values = column(&run(grouped, &scripts), "Slow");
        assert!(values[..2] == [OTHER; 2] && values[2].is_ok(), "{values:?}");
    }
}
