//! The gate on frames whose rows have no labels to tell them apart.

use gpa_core::{Results, RowDesc, SampleKind};
use gpa_report::{DiffOptions, Verdict, diff};
use proptest::{prelude::*, sample::Index};

use crate::support::*;

#[derive(Clone, Copy, Debug)]
struct Draw {
    pipeline: &'static str,
    /// An indirect draw's arguments do not show its size.
    is_indirect: bool,
    vertices: u64,
    primitives: u64,
}

fn draw(vertices: u64) -> Draw {
    Draw { pipeline: "a", is_indirect: false, vertices, primitives: vertices }
}

/// Render passes without labels, as `gpa run` gives them. Time follows the vertices.
fn frame(passes: &[Vec<Draw>]) -> Results {
    let (mut results, mut vertices, mut primitives) = (empty(), Vec::new(), Vec::new());
    for draws in passes {
        let id = results.len() as u32;
        let pass = results.push_row(RowDesc::new(id, SampleKind::RenderPass, "")).unwrap();
        vertices.push(draws.iter().map(|draw| draw.vertices).sum());
        primitives.push(draws.iter().map(|draw| draw.primitives).sum());
        for draw in draws {
            let arguments = if draw.is_indirect { 0 } else { draw.vertices }.to_string();
            let attributes = [("pipeline", draw.pipeline), ("arguments", &arguments)];
            let mut row = RowDesc::new(results.len() as u32, SampleKind::Draw, "vkCmdDraw");
            (row.parent, row.attributes) = (Some(pass), &attributes);
            results.push_row(row).unwrap();
            vertices.push(draw.vertices);
            primitives.push(draw.primitives);
        }
    }
    let results = with(with(results, "IAVertices", &vertices), "IAPrimitives", &primitives);
    with(results, "GPUTime", &vertices)
}

fn above(percent: f64) -> DiffOptions {
    DiffOptions::new().fail_above(percent).fail_above_for("GPUTime", percent)
}

fn verdict(old: &[Vec<Draw>], new: &[Vec<Draw>], percent: f64) -> Verdict {
    diff(&frame(old), &frame(new), &above(percent)).unwrap().verdict()
}

#[test]
fn a_smaller_draw_is_compared_with_the_one_nearest_in_size() {
    for (old, counters) in [[1, 50], [50, 1]].into_iter().zip([["IAVertices"], ["GPUTime"]]) {
        let [mut old, mut new] =
            [&old[..], &[49]].map(|sizes| frame(&[sizes.iter().copied().map(draw).collect()]));
        old.keep_columns(&counters);
        new.keep_columns(&counters);
        let options = DiffOptions::new().counters(counters).fail_above(2.0);
        let report = json(|out| diff(&old, &new, &options).unwrap().write_json(out));
        assert_eq!(report["verdict"], "pass");
        assert_eq!(report["added"][0]["values"][counters[0]]["percent"], -2.0);
    }
}

#[test]
fn reordered_look_alikes_have_not_changed() {
    let [old, new] = [[1, 2, 3], [3, 2, 1]].map(|counts| draws(counts.map(|count| ("", count))));
    let diff = diff(&old, &new, &DiffOptions::new().fail_above(0.0)).unwrap();
    assert_eq!((diff.verdict(), diff.unchanged()), (Verdict::Pass, 3));
}

#[test]
fn a_rise_that_a_look_alike_accounts_for_is_shown_and_passes_despite_small_rises() {
    let [old, new] = [[10, 1000, 5000], [900, 9, 5001]].map(|n| draws(n.map(|count| ("", count))));
    let diff = diff(&old, &new, &DiffOptions::new().fail_above(2.0)).unwrap();
    let table = text(|out| diff.write_table(out));
    assert!(table.contains("+8900.00%  look-alike") && table.contains("PASS"), "{table}");
    let report = json(|out| diff.write_json(out));
    assert_eq!(report["changed"][0]["values"]["IAVertices"]["look_alike"], true);
}

#[test]
fn a_fall_elsewhere_does_not_hide_the_rise_of_a_draw_that_can_be_told_apart() {
    let other = |vertices| Draw { pipeline: "b", ..draw(vertices) };
    let old = [vec![draw(1), other(50), other(7)]];
    assert_eq!(verdict(&old, &[vec![draw(49), other(7)]], 2.0), Verdict::Fail);
    let culled = |vertices, primitives| Draw { primitives, ..draw(vertices) };
    let old = [vec![culled(600, 10), culled(900, 300)]];
    assert_eq!(verdict(&old, &[vec![culled(600, 200), culled(900, 5)]], 2.0), Verdict::Fail);
}

#[test]
fn an_edited_shader_does_not_turn_an_improvement_into_a_failure() {
    let edited = |vertices| Draw { pipeline: "edited", ..draw(vertices) };
    let old = [vec![draw(10), draw(1000)]];
    assert_eq!(verdict(&old, &[vec![edited(900), edited(9)]], 2.0), Verdict::Pass);
    assert_eq!(verdict(&old, &[vec![edited(20), edited(900)]], 2.0), Verdict::Fail);
}

fn any_passes() -> impl Strategy<Value = Vec<Vec<Draw>>> {
    let size = || prop_oneof![1..6_u64, 100..200_u64];
    let draw = (prop::sample::select(vec!["a", "b"]), any::<bool>(), size(), size()).prop_map(
        |(pipeline, is_indirect, vertices, primitives)| Draw {
            pipeline,
            is_indirect,
            vertices,
            primitives,
        },
    );
    prop::collection::vec(prop::collection::vec(draw, 1..12), 1..4)
}

fn shuffled(passes: Vec<Vec<Draw>>) -> impl Strategy<Value = Vec<Vec<Draw>>> {
    Vec::from_iter(passes.into_iter().map(|draws| Just(draws).prop_shuffle())).prop_shuffle()
}

/// Some draws are removed and some made smaller, some passes are removed, and all are reordered.
fn improved(passes: Vec<Vec<Draw>>) -> impl Strategy<Value = Vec<Vec<Draw>>> {
    let improve = |&draw: &Draw| {
        let smaller = (1..=draw.vertices, 0..=draw.primitives)
            .prop_map(move |(vertices, primitives)| Some(Draw { vertices, primitives, ..draw }));
        prop_oneof![Just(Some(draw)), Just(None), smaller]
    };
    let passes = passes.iter().map(|draws| Vec::from_iter(draws.iter().map(improve)));
    (Vec::from_iter(passes), any::<Index>()).prop_flat_map(|(passes, kept)| {
        let passes = passes[..=kept.index(passes.len())].iter();
        shuffled(passes.map(|draws| draws.iter().flatten().copied().collect()).collect())
    })
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn an_improvement_passes_in_any_order(
        (old, new) in any_passes().prop_flat_map(|old| (Just(old.clone()), improved(old))),
        percent in prop::sample::select(vec![0.0, 2.0, 30.0]),
    ) {
        prop_assert_eq!(verdict(&old, &new, percent), Verdict::Pass);
        let [mut old, mut new] = [old, new].map(|passes| frame(&passes));
        old.keep_columns(&["GPUTime"]);
        new.keep_columns(&["GPUTime"]);
        prop_assert_eq!(diff(&old, &new, &above(percent)).unwrap().verdict(), Verdict::Pass);
    }

    #[test]
    fn one_draw_that_doubles_fails_though_no_total_rises_enough(
        mut old in any_passes(),
        (pass, place) in any::<(Index, Index)>(),
    ) {
        let pass = pass.index(old.len());
        let place = place.index(old[pass].len());
        old[pass].push(draw(1_000_000));
        let mut new = old.clone();
        new[pass][place].vertices *= 2;
        prop_assert_eq!(verdict(&old, &new, 30.0), Verdict::Fail);
    }

    #[test]
    fn a_draw_that_costs_more_with_the_same_arguments_fails_in_any_order(
        (old, new) in (any_passes(), any::<Index>()).prop_flat_map(|(passes, place)| {
            let mut old = passes.concat();
            let place = place.index(old.len());
            old.push(draw(1_000_000));
            let mut new = old.clone();
            new[place].primitives *= 2;
            (Just(old), Just(new).prop_shuffle())
        }),
    ) {
        prop_assert_eq!(verdict(&[old], &[new], 2.0), Verdict::Fail);
    }
}
