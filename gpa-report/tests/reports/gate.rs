//! When a diff passes, fails, or cannot tell.

use gpa_core::{Results, RowDesc, SampleKind, Spread};
use gpa_report::{
    DiffOptions, Verdict,
    Verdict::{Fail, Pass},
    diff,
};

use crate::support::*;

fn above(percent: f64) -> DiffOptions {
    DiffOptions::new().fail_above(percent)
}

fn verdict(old: &Results, new: &Results, options: DiffOptions) -> Verdict {
    diff(old, new, &options).unwrap().verdict()
}

#[track_caller]
fn assert_inconclusive(verdict: Verdict, cause: &str) {
    assert!(matches!(&verdict, Verdict::Inconclusive(why) if why.contains(cause)), "{verdict:?}");
}

fn one(count: u64) -> Results {
    draws([("mesh", count)])
}

#[test]
fn a_rise_fails_only_past_both_the_percentage_and_the_floor() {
    for (old, new, options, expected) in [
        (100, 107, above(7.0), Pass),
        (100, 108, above(7.0), Fail),
        (100, 1, above(0.0), Pass),
        (0, 1, above(1e9), Fail),
        (0, 10, above(0.0).floor(10.0), Pass),
        (0, 11, above(0.0).floor(10.0), Fail),
        (0, 11, above(0.0).floor(10.0).floor_for("iavertices", 11.0), Pass),
        (100, 150, above(1.0).fail_above_for("IA*", 50.0), Pass),
        (1 << 60, (1 << 60) + 1, above(0.0), Fail),
        (1, 100, DiffOptions::new(), Pass),
    ] {
        assert_eq!(verdict(&one(old), &one(new), options), expected, "{old} to {new}");
    }
}

#[test]
fn a_row_fails_even_if_the_total_falls() {
    let (old, new) = (draws([("a", 10), ("b", 1000)]), draws([("a", 20), ("b", 500)]));
    assert_eq!(verdict(&old, &new, above(5.0)), Fail);
}

#[test]
fn an_added_draw_counts_through_its_region_and_the_total() {
    let more = draws([("mesh", 100), ("extra", 3)]);
    assert_eq!(verdict(&one(100), &more, above(5.0)), Pass);
    assert_eq!(verdict(&one(100), &more, above(2.0)), Fail);
    let rows = [("big", None), ("hud", None), ("text", Some(1)), ("icon", Some(1))];
    let old = with(tree(&rows[..3]), "IAVertices", &[10_000, 6, 6]);
    let new = with(tree(&rows), "IAVertices", &[10_000, 12, 6, 6]);
    assert_eq!(verdict(&old, &new, above(5.0)), Fail);
}

#[test]
fn only_exact_counters_are_gated_unless_others_are_named() {
    let [old, new] = [10, 90].map(|n| with(with(one(3), "GPUTime", &[n]), "PSInvocations", &[n]));
    assert_eq!(verdict(&old, &new, above(5.0)), Pass);
    assert_eq!(verdict(&old, &new, above(5.0).counters(["PSInvocations"])), Fail);
    assert_eq!(verdict(&old, &new, DiffOptions::new().fail_above_for("GPUTime", 5.0)), Fail);
}

#[test]
fn driver_dependent_counters_are_not_gated_across_drivers() {
    let old = with(one(3), "PSInvocations", &[10]);
    let mut new = old.clone();
    new.device.driver = "2.0".into();
    assert_eq!(verdict(&old, &new, above(5.0)), Pass);
    assert_inconclusive(verdict(&old, &new, above(5.0).counters(["all"])), "the drivers differ");
}

#[test]
fn changes_inside_the_noise_of_repeats_are_ignored() {
    let timed = |minimum, median, range| {
        let mut results = one(3);
        let spread = Spread::new(column(&[minimum]), column(&[range]));
        results.push_column(counter("GPUTime"), column(&[median]), Some(spread)).unwrap();
        results
    };
    let (old, noisy, slower) = (timed(90, 100, 40), timed(125, 150, 40), timed(131, 150, 40));
    let options = DiffOptions::new().fail_above_for("GPUTime", 5.0);
    let within = diff(&old, &noisy, &options).unwrap();
    assert_eq!((within.verdict(), within.changed(), within.unchanged()), (Pass, 0, 1));
    assert_eq!(verdict(&old, &slower, options), Fail);
}

#[test]
fn a_gated_counter_that_is_missing_never_passes() {
    let (whole, lost) = (draws([("a", 1), ("b", 1)]), draws([("a", 1), ("b", LOST)]));
    assert_inconclusive(verdict(&whole, &lost, above(5.0)), "new capture at b: the query was lost");
    assert_inconclusive(verdict(&lost, &whole, above(5.0)), "old capture at b");
    assert_inconclusive(verdict(&lost, &lost, above(5.0)), "IAVertices is missing");
    let wider = with(whole.clone(), "IAPrimitives", &[1, 1]);
    assert_inconclusive(verdict(&wider, &whole, above(5.0)), "IAPrimitives is not in the new");
    assert_eq!(verdict(&whole, &wider, above(5.0)), Pass);
    let lacking = with(whole, "IAPrimitives", &[LOST, LOST]);
    assert_eq!(verdict(&lacking, &lacking, above(5.0)), Pass);
    assert_inconclusive(
        verdict(&lacking, &lacking, above(5.0).counters(["all"])),
        "missing throughout",
    );
}

#[test]
fn counters_pair_by_name_in_any_order_and_letter_case() {
    let old = with(one(3), "IAPrimitives", &[1]);
    let new = |vertices| {
        let primitives = with(tree(&[("mesh", None)]), "IAPrimitives", &[1]);
        let (mut results, mut info) = (primitives, counter("IAVertices"));
        info.name.make_ascii_uppercase();
        results.push_column(info, column(&[vertices]), None).unwrap();
        results
    };
    assert_eq!([3, 4].map(|vertices| verdict(&old, &new(vertices), above(0.0))), [Pass, Fail]);
}

#[test]
fn comparing_nothing_never_passes() {
    let timed = with(tree(&[("mesh", None)]), "GPUTime", &[1]);
    assert_inconclusive(
        verdict(&one(1), &draws([]), DiffOptions::new()),
        "new capture has no samples",
    );
    assert_inconclusive(
        verdict(&one(1), &draws([("other", 1)]), above(5.0)),
        "no sample in common",
    );
    assert_inconclusive(verdict(&one(1), &timed, DiffOptions::new()), "share no measured counter");
    assert_inconclusive(verdict(&timed, &timed, above(5.0)), "nothing was gated");
}

/// A draw for each frame number, label and count of vertices.
fn frames(rows: &[(u32, &str, u64)], empty_frames: &[u32]) -> Results {
    let mut results = empty();
    results.empty_frames = empty_frames.into();
    for &(frame, label, _) in rows {
        let mut row = RowDesc::new(0, SampleKind::Draw, label);
        row.frame = frame;
        results.push_row(row).unwrap();
    }
    with(results, "IAVertices", &Vec::from_iter(rows.iter().map(|row| row.2)))
}

#[test]
fn a_frame_without_a_partner_cannot_be_gated() {
    let (two, one) = (frames(&[(1, "a", 10), (2, "a", 20)], &[]), frames(&[(2, "a", 20)], &[]));
    assert_inconclusive(verdict(&two, &one, above(0.0)), "frame 1, which only the old capture");
    assert_inconclusive(verdict(&one, &two, above(0.0)), "frame 1, which only the new capture");
    let longer = frames(&[(2, "a", 20)], &[3, 4, 5, 6, 7, 8, 9]);
    assert_inconclusive(verdict(&one, &longer, above(0.0)), "frames 3, 4, 5, 6, 7 and 2 more");
    let ungated = diff(&two, &one, &DiffOptions::new()).unwrap();
    assert_eq!((ungated.verdict(), ungated.unchanged()), (Pass, 1));
    assert!(text(|out| ungated.write_table(out)).contains("note: not compared: frame 1,"));
}

#[test]
fn frames_of_other_numbers_pair_in_order_but_pass_only_with_every_sample() {
    let old = frames(&[(5, "a", 10), (5, "b", 50)], &[]);
    let new = |rows| verdict(&old, &frames(rows, &[]), above(0.0));
    assert_eq!(new(&[(7, "a", 10), (7, "b", 40)]), Pass);
    assert_eq!(new(&[(7, "a", 20)]), Fail);
    assert_inconclusive(new(&[(0, "a", 10)]), "frame 0 in place of frame 5, without 1 sample");
    assert_eq!(new(&[(5, "a", 10)]), Pass);
}

#[test]
fn an_empty_frame_has_a_total_of_zero() {
    let idle = frames(&[(0, "a", 64), (2, "a", 64)], &[1]);
    let busy = frames(&[(0, "a", 64), (1, "a", 64_000), (2, "a", 64)], &[]);
    assert_eq!(verdict(&idle, &busy, above(2.0)), Fail);
    assert_eq!(verdict(&busy, &idle, above(2.0)), Pass);
    assert_eq!(verdict(&idle, &idle, above(2.0)), Pass);
    let nothing = frames(&[], &[0, 1, 2]);
    assert_eq!(verdict(&nothing, &busy, above(2.0)), Fail);
    assert_inconclusive(verdict(&busy, &nothing, above(2.0)), "new capture has no samples");
    assert_inconclusive(verdict(&nothing, &nothing, above(2.0)), "nothing was compared");
}

#[test]
fn an_incomplete_capture_gives_no_verdict_whatever_its_numbers() {
    let cut = |count| {
        let mut results = one(count);
        results.incomplete = vec!["game failed".into()];
        results
    };
    for options in [above(2.0), DiffOptions::new()] {
        for count in [1, 100, 200] {
            let [of_new, of_old] = [(one(100), cut(count)), (cut(count), one(100))]
                .map(|(old, new)| verdict(&old, &new, options.clone()));
            assert_inconclusive(of_new, "the new capture is incomplete: game failed");
            assert_inconclusive(of_old, "the old capture is incomplete: game failed");
        }
    }
    let table = text(|out| diff(&one(100), &cut(200), &above(2.0)).unwrap().write_table(out));
    assert!(table.contains("%  FAIL") && table.contains("note: 2 values rose past"), "{table}");
}

#[test]
fn a_cut_list_keeps_the_failures() {
    let (old, new) = (draws([("fell", 9), ("rose", 1)]), draws([("fell", 5), ("rose", 2)]));
    let table = text(|out| diff(&old, &new, &above(5.0).top(1)).unwrap().write_table(out));
    let expected = "\
status   sample  label    counter     old  new    change  gate
changed       1  rose     IAVertices    1    2  +100.00%  FAIL
total            frame 0  IAVertices   10    7   -30.00%

0 added, 0 removed, 2 changed, 0 unchanged; 1 difference not listed
FAIL: 1 value rose past the threshold (IAVertices 5%)
";
    assert_eq!(table, expected);
}

#[test]
fn bad_options_are_errors() {
    let error = |options| diff(&one(1), &one(1), &options).unwrap_err().to_string();
    assert!(error(above(f64::NAN)).contains("NaN is no threshold"));
    assert!(error(above(1.0).floor(-1.0)).contains("-1 is no threshold"));
    assert!(error(above(1.0).fail_above_for("Typo", 1.0)).contains("no counter \"Typo\""));
}
