//! Which rows a diff matches.

use gpa_core::{Results, RowDesc, SampleKind};
use gpa_report::{DiffOptions, Verdict, diff};
use proptest::{prelude::*, sample::Index};

use crate::support::*;

/// Added, removed and changed.
fn tally(old: &Results, new: &Results) -> [usize; 3] {
    let diff = diff(old, new, &DiffOptions::new()).unwrap();
    [diff.added(), diff.removed(), diff.changed()]
}

fn unlabelled(counts: &[u64]) -> Results {
    draws(counts.iter().map(|&count| ("", count)))
}

#[test]
fn one_draw_among_a_thousand_look_alikes_is_one_addition() {
    let patterns: [fn(u64) -> u64; 3] = [|_| 3, |n| n % 7, |n| n * 3];
    for (pattern, place) in
        patterns.iter().flat_map(|pattern| [0, 500, 1000].map(|at| (pattern, at)))
    {
        let counts: Vec<_> = (0..1000).map(pattern).collect();
        let mut more = counts.clone();
        more.insert(place, 100_000);
        // Time differs in every row, as it does between two runs.
        let old = with(unlabelled(&counts), "GPUTime", &[10; 1000]);
        let new = with(unlabelled(&more), "GPUTime", &[11; 1001]);
        assert_eq!((tally(&old, &new), tally(&new, &old)), ([1, 0, 0], [0, 1, 0]));
        let report = json(|out| diff(&old, &new, &DiffOptions::new()).unwrap().write_json(out));
        assert_eq!(report["added"][0]["new"]["sample"], place);
    }
}

#[test]
fn changed_look_alikes_are_changes() {
    let mut counts = vec![3; 1000];
    (counts[300], counts[600]) = (6, 6);
    assert_eq!(tally(&unlabelled(&[3; 1000]), &unlabelled(&counts)), [0, 0, 2]);
    assert_eq!(tally(&unlabelled(&[10, 20]), &unlabelled(&[20, 30])), [0, 0, 2]);
}

#[test]
fn one_steady_counter_places_an_addition_when_another_changes_everywhere() {
    let counts: Vec<_> = (0..300).collect();
    let mut more = counts.clone();
    more.insert(120, 999);
    let old = with(unlabelled(&counts), "PSInvocations", &[1; 300]);
    let new = with(unlabelled(&more), "PSInvocations", &[2; 301]);
    let options = DiffOptions::new().counters(["IAVertices"]);
    let diff = diff(&old, &new, &options).unwrap();
    assert_eq!([diff.added(), diff.removed(), diff.changed()], [1, 0, 0]);
}

#[test]
fn long_blocks_are_added_and_removed_whole() {
    let counts: Vec<_> = (0..20_000).collect();
    let mut edited = counts.clone();
    edited.splice(15_000..15_000, 50_000..50_400);
    edited.drain(100..600);
    assert_eq!(tally(&unlabelled(&counts), &unlabelled(&edited)), [400, 500, 0]);
}

#[test]
fn rows_match_only_under_the_same_labels() {
    let frame = |parent| {
        let rows =
            [("a", None), ("b", None), ("x", Some(0)), ("y", Some(1)), ("mesh", Some(parent))];
        with(tree(&rows), "IAVertices", &[0; 5])
    };
    assert_eq!(tally(&frame(0), &frame(1)), [1, 1, 0]);
}

#[test]
fn unlabelled_passes_are_told_apart_by_their_contents() {
    let frame = |meshes: &[&str]| {
        let rows =
            meshes.iter().enumerate().flat_map(|(at, &mesh)| [("", None), (mesh, Some(at * 2))]);
        with(tree(&Vec::from_iter(rows)), "IAVertices", &vec![3; meshes.len() * 2])
    };
    assert_eq!(tally(&frame(&["a", "b"]), &frame(&["new", "a", "b"])), [2, 0, 0]);
}

#[test]
fn reordered_draws_have_only_moved() {
    let old = draws([("a", 1), ("b", 2), ("c", 3)]);
    assert_eq!(tally(&old, &draws([("c", 3), ("b", 2), ("a", 1)])), [0, 0, 0]);
    assert_eq!(tally(&old, &draws([("c", 9), ("a", 1), ("b", 2)])), [0, 0, 1]);
}

#[test]
fn a_draw_with_another_pipeline_is_gated_against_the_one_that_it_replaces() {
    let frame = |pipeline, count| {
        let mut results = empty();
        for (id, attributes) in
            [[("pipeline", "steady")], [("pipeline", pipeline)]].iter().enumerate()
        {
            let mut row = RowDesc::new(id as u32, SampleKind::Draw, "vkCmdDraw");
            row.attributes = attributes;
            results.push_row(row).unwrap();
        }
        with(results, "IAVertices", &[1_000_000, count])
    };
    let (old, same_cost, costlier) = (frame("a", 10), frame("b", 10), frame("b", 20));
    assert_eq!(tally(&old, &same_cost), [1, 1, 0]);
    let verdict = |new| diff(&old, new, &DiffOptions::new().fail_above(5.0)).unwrap().verdict();
    assert_eq!([verdict(&same_cost), verdict(&costlier)], [Verdict::Pass, Verdict::Fail]);
}

#[test]
fn transfers_of_the_first_release_match_those_of_today() {
    let frame = |arguments: [&str; 3]| {
        let mut results = empty();
        let commands = ["vkCmdFillBuffer", "vkCmdCopyBuffer2", "vkCmdCopyBuffer2KHR"];
        for (id, (command, arguments)) in (0..).zip(commands.into_iter().zip(arguments)) {
            let attributes = [("arguments", arguments)];
            let mut row = RowDesc::new(id, SampleKind::Transfer, command);
            row.attributes = &attributes;
            results.push_row(row).unwrap();
        }
        with(results, "IAVertices", &[0; 3])
    };
    let first = frame(["size=-1", "regionCount=1", "regionCount=2"]);
    let today = frame(["size=VK_WHOLE_SIZE", "regionCount=1 size=64", "regionCount=2 size=8"]);
    let larger = frame(["size=VK_WHOLE_SIZE", "regionCount=1 size=99", "regionCount=2 size=8"]);
    assert_eq!([tally(&first, &today), tally(&today, &first)], [[0, 0, 0]; 2]);
    assert_eq!(tally(&today, &larger), [1, 1, 0]);
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn insertions_alone_are_reported_as_additions_alone(
        counts in prop::collection::vec(0..4_u64, 1..300),
        insertions in prop::collection::vec((any::<Index>(), 0..6_u64), 0..80),
    ) {
        let mut more = counts.clone();
        insertions.iter().for_each(|(place, count)| more.insert(place.index(more.len() + 1), *count));
        prop_assert_eq!(tally(&unlabelled(&counts), &unlabelled(&more)), [insertions.len(), 0, 0]);
    }

    #[test]
    fn every_row_of_unrelated_frames_is_accounted_for(
        old in prop::collection::vec((0..3_usize, 0..5_u64), 1..400),
        new in prop::collection::vec((0..3_usize, 0..5_u64), 1..400),
    ) {
        let frame = |rows: &[(usize, u64)]| draws(rows.iter().map(|&(label, count)| (["a", "b", ""][label], count)));
        let [added, removed, _] = tally(&frame(&old), &frame(&new));
        prop_assert_eq!(old.len() - removed, new.len() - added);
    }
}
