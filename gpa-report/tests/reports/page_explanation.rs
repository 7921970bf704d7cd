//! Pictures, findings and shader listings in the page, and the page of a diff.

use gpa_core::{Picture, SampleKind};
use gpa_report::{Capture, DiffOptions, diff, explain};
use serde_json::json;

use crate::{
    chromium::{in_browser, on_page},
    scene::*,
    support::*,
};

/// With experiments which show that the blurs are limited by their pixels.
fn explained() -> Capture {
    let mut capture = pictured();
    let results = capture.results;
    let times = results.column("GPUTime").unwrap().bits().to_vec();
    let is_blur = |row: gpa_core::Row<'_>| row.attribute("pipeline") == Some(BLUR);
    let quick: Vec<_> = results.rows().map(|row| if is_blur(row) { 5000 } else { LOST }).collect();
    let experiments = ["TimeWithoutPixels", "TimeWithFlatShader", "TimeWithoutTextures"];
    let results = experiments.iter().fold(results, |results, name| with(results, name, &quick));
    capture.results = with(results, "IsolatedTime", &times);
    capture
}

#[test]
fn the_page_opens_on_the_costliest_draws_and_why_they_are_costly() {
    let capture = explained();
    let findings = explain(&capture.results).findings;
    let evidence = [0, 1, 2].map(|at| &findings[at].evidence);
    let steps = "({
        title: reader.texts('#picture-title'),
        numbers: reader.find('#stage .number').filter(reader.canSee).map((it) => it.textContent).sort(),
        highlights: reader.highlights(),
        rings: reader.find('#stage .ring').length,
        corner: reader.texts('#stage .corner p'),
        evidence: reader.displayed('.evidence').map((it) => it.textContent),
        thumbnails: reader.texts('#thumbnails .label'),
        selected: (reader.click('.finding', 1), await reader.settle(),
            [reader.texts('#details > p'), reader.highlights()]),
        hidden: (reader.click('.finding', 0), await reader.settle(),
            [reader.texts('#stage figcaption')[0].trim(), reader.highlights()]),
        hashes: /0000000000|dead/.test(reader.texts('#page')[0]),
        overdraw: (reader.click('#overdraw'), await reader.settle(), [reader.texts('#picture-title'),
            reader.find('#stage img')[0].naturalWidth, reader.displayed('#legend i').length]),
        pass: (reader.click('#overdraw'), reader.click('#thumbnails .choice', 3), await reader.settle(),
            [reader.texts('#picture-title'), reader.find('#stage img')[0].naturalWidth, reader.highlights()]),
        lacking: (reader.press('Home'), reader.press('ArrowDown'), await reader.settle(),
            [reader.texts('#details > p'), reader.find('#details figure').length]),
    })";
    let expected = json!({
        "title": ["Frame 5"],
        "numbers": ["1", "2", "3"],
        "highlights": [[0, 25], [75, 77.5]],
        "rings": 1,
        "corner": ["3Draw 13 covers no pixel"],
        "evidence": evidence,
        "thumbnails": ["frame 5", "render pass 1", "render pass 2", "render pass 3"],
        "selected": [["render pass 2 / draw 27 of frame 5"], [[75, 77.5]]],
        "hidden": ["Draw 41 is partly hidden (hatched).", [[0, 50]]],
        "hashes": false,
        "overdraw": [["Frame 5: overdraw of render pass 3"], 8, 7],
        "pass": [["Frame 5: render pass 3"], 20, [[0, 25]]],
        "lacking": [["render pass 1 / draw 1 of frame 5"], 0],
    });
    assert_eq!(in_browser(&capture, steps), expected);
}

#[test]
fn a_draw_to_a_target_of_another_shape_is_shown_in_its_own_pass() {
    let mut capture = pictured();
    let results = &mut capture.results;
    results.pictures.retain(|picture| picture.frames.is_empty() && picture.hash != 0xc1);
    results.add_pictures(&Picture::new(0xc1, *b"\x89PNG, but damaged"));
    let target = |pass| if pass == 2 { "256x256" } else { "400x300" };
    results.set_attribute("target", |row| row.render_pass_number().map(target));
    results.set_attribute(Picture::TARGET, |row| {
        (row.render_pass_number()? != 2).then_some("0000000000000002")
    });
    let steps = "[reader.texts('#picture-title, #stage .corner p'), reader.highlights(),
        (reader.click('#costliest .choice', 1), await reader.settle(), reader.texts('#picture-title')),
        reader.highlights(), reader.find('#stage img').length,
        reader.find('#stage .picture').map((box) => box.clientWidth / box.clientHeight)]";
    let opening = [
        "Frame 5: render pass 3",
        "2Draw 27 is in render pass 2",
        "3Draw 13 has a damaged picture",
    ];
    let expected = json!([opening, [[0, 25]], ["Frame 8: render pass 2"], [[75, 77.5]], 0, [1]]);
    assert_eq!(in_browser(&capture, steps), expected);
}

#[test]
fn a_pass_that_was_drawn_upside_down_is_turned_over_in_the_frame() {
    let mut capture = pictured();
    let mut presented =
        png(1, [40, 30], |x, y| if x > 8 && (2..10).contains(&y) { 255 } else { 0 });
    presented.frames = vec![5];
    let target = png(2, [40, 30], |x, y| if x > 8 && (20..28).contains(&y) { 255 } else { 0 });
    let whole = png(0xc3, [4, 3], |_, _| 255);
    let results = &mut capture.results;
    results.pictures.retain(|picture| ![1, 2, 0xc3].contains(&picture.hash));
    results.add_pictures(&[presented, target, whole]);
    let steps = "[reader.texts('#stage figcaption')[0].trim(), reader.texts('#stage .corner p')[0],
        Math.round(parseFloat(reader.find('#stage .ring')[0].style.top))]";
    let note = "Draw 27 was drawn upside down, and is turned over here.";
    assert_eq!(in_browser(&capture, steps), json!([note, "1Draw 41 covers the whole picture", 32]));
}

#[test]
fn a_long_shader_is_listed_around_its_hot_lines_and_stays_text() {
    let mut capture = desktop();
    capture.results.add_shaders([&blur_shader(ODD_LABELS[0], 1200)]);
    let steps = "[(reader.click('#costliest .choice'), reader.texts('#stages button')),
        reader.texts('#listing .hot td'), reader.texts('#listing td').filter((it) => it.includes('left out')),
        reader.find('img').length,
        (reader.click('#costliest .choice', 3), reader.find('#listing tr').length)]";
    let expected = json!([
        ["fragment 100.0%"],
        ["25.0%", "1,200", "20", "float a = b + b;", "75.0%", "1,200", "700", ODD_LABELS[0]],
        ["… 15 lines left out", "… 671 lines left out", "… 296 lines left out"],
        0,
        0,
    ]);
    assert_eq!(in_browser(&capture, steps), expected);
}

#[test]
fn a_program_that_never_presents_opens_grouped_by_pipeline() {
    let mut results = empty();
    for pipeline in ["a1", "b2", "a1", "b2"] {
        push(
            &mut results,
            0,
            None,
            (SampleKind::Dispatch, "vkCmdDispatch"),
            &[("pipeline", pipeline)],
        );
    }
    let capture = Capture::new(with(results, "GPUTime", &[1, 2, 1, 4]));
    let steps = "[reader.texts('#table-rows .row'), reader.displayed('#pictures, #frames, #shaders').length]";
    let expected = json!([["b2  2 dispatches75.0%6 ns", "a1  2 dispatches25.0%2 ns"], 0]);
    assert_eq!(in_browser(&capture, steps), expected);
}

#[test]
fn a_diff_shows_both_captures_side_by_side() {
    let [mut old, mut new] = [pictured(), pictured()].map(|mut capture| {
        capture.keep_frames(6..=6).unwrap();
        capture.results
    });
    let mut vertices = new.column("IAVertices").unwrap().bits().to_vec();
    vertices[13] *= 2;
    new = with(new, "IAVertices", &vertices);
    new.pictures.retain(|picture| picture.frames.is_empty());
    old.add_shaders([&blur_shader(ODD_LABELS[0], 100)]);
    new.add_shaders([&blur_shader(ODD_LABELS[0], 200)]);
    let changes = diff(&old, &new, &DiffOptions::new().fail_above(1.0)).unwrap();
    let page = text(|out| changes.write_html(ODD_LABELS[0], "new.json", out));
    let steps = "[reader.texts('#verdict b, #sides h2, figcaption'), reader.texts('tr.fail td'),
        reader.find('img').map((it) => [it.naturalWidth, it.y === reader.find('img')[0].y]),
        reader.texts('#growth li')[0].split(' at ')[1]]";
    let old_heading = format!("Old: {}", ODD_LABELS[0]);
    let path = format!("render pass 1 / vkCmdDraw(vertexCount=6 firstVertex=12) [{BLUR}]");
    let expected = json!([
        ["FAIL", old_heading, "New: new.json", "frame 6", "frame 6, its last render pass"],
        ["changed", "13", path, "IAVertices", "212", "424", "+100.00%", "FAIL"],
        [[40, true], [20, true]],
        format!("blur.frag:700: {}", ODD_LABELS[0]),
    ]);
    assert_eq!(on_page(&page, steps), expected);
}
