//! Finding one's way in the page of an unlabelled capture of several frames.

use gpa_core::SampleKind;
use gpa_report::{Capture, GroupBy, TableOptions};
use serde_json::json;

use crate::{chromium::in_browser, scene::*, support::*};

#[test]
fn the_view_survives_back_a_reload_a_link_and_a_saved_copy() {
    let steps = "{
        const view = () => [reader.values('#frame, #cost, #filter'), reader.texts('#totals dd')[0],
            reader.texts('#costliest .value')[0], reader.labels().length, reader.texts('#details p')[0],
            reader.texts('[aria-sort], [aria-selected=true] .place'), reader.stretch(),
            reader.find('option').length];
        reader.enter('#frame', 'Frame 7');
        reader.enter('#cost', 'IAVertices');
        reader.enter('#filter', 'pipeline=f97d');
        reader.click('#table-head .cell');
        reader.click('#costliest .choice');
        reader.click('#zoom-in');
        const seen = [view()];
        await reader.leave();
        await reader.back();
        seen.push(view());
        await reader.reload();
        seen.push(view());
        const address = reader.window().location.href;
        await reader.visit('report.html#frame=99&sample=x&cost=y&rows=z&pass=g1&time=-1');
        const unknown = reader.values('#frame, #cost, #arrangement');
        await reader.visit(address);
        seen.push(view());
        await reader.openSavedCopy();
        return [[...seen, view()], unknown];
    }";
    let view = json!([
        ["Frame 7", "IAVertices", "pipeline=f97d"],
        "1,312",
        "614",
        6,
        "render pass 3 / draw 40 of frame 7",
        ["IAVertices", "draw 40"],
        "from 328 µs to 656 µs",
        24,
    ]);
    let expected = json!([vec![view; 5], ["All frames", "GPUTime", "tree"]]);
    assert_eq!(in_browser(&desktop(), steps), expected);
}

#[test]
fn draws_are_told_apart_and_followed_from_frame_to_frame() {
    let steps = "({
        subtitle: reader.texts('#subtitle')[0],
        costliest: reader.texts('#costliest .place, #costliest .path').slice(0, 8),
        first_row: reader.texts('#table-rows .sample')[0],
        followed: (reader.click('#costliest .choice', 1), reader.enter('#frame', 'Frame 7'),
            reader.texts('#details > p, [aria-selected=true] .cell').slice(0, 4)),
        axis: reader.stretch(),
        culled: (reader.enter('#frame', 'Frame 5'), reader.press('Home'), reader.press('ArrowDown'),
            reader.enter('#frame', 'Frame 7'), reader.texts('#details > p, [aria-selected=true]')),
        found_again: (reader.clickAt('#frame-chart', 300, 50), reader.texts('#details > p')),
        chart: reader.texts('#frame-range')[0],
    })";
    let mut capture = desktop();
    capture.results.passes = fixture().results.passes;
    let expected = json!({
        "subtitle": "Vulkan · 1.0 · 167 samples · 4 frames · 12 render passes",
        "costliest": [
            "frame 8, draw 41", "render pass 3 /", "frame 8, draw 27", "render pass 2 /",
            "frame 8, draw 13", "render pass 1 /", "frame 5, draw 1", "render pass 1 /",
        ],
        "first_row": "frame 5render pass 1  400x300",
        "followed": ["207 µs", "414", "render pass 2 / draw 26 of frame 7"],
        "axis": "from 0 ns to 656 µs",
        "culled": ["Frame 7 has nothing like draw 1 of frame 5."],
        "found_again": ["render pass 1 / draw 1 of frame 8"],
        "chart": "GPUTime: 651 µs to 660 µs; click a frame to show only that",
    });
    assert_eq!(in_browser(&capture, steps), expected);
}

#[test]
fn the_timeline_and_the_table_stay_on_the_selection() {
    let steps = "{
        const isInTable = () => {
            reader.find('#table')[0].scrollIntoView();
            return reader.canSee(reader.find('[aria-selected=true] .name')[0]);
        };
        reader.enter('#filter', 'firstVertex=11');
        reader.click('#table-rows .row', 21);
        const selected = reader.texts('#details > p');
        for (let step = 0; step < 8; step++) reader.click('#zoom-in');
        const cleared = (reader.enter('#filter', ''), isInTable());
        const sorted = (reader.click('#table-head .cell'), isInTable());
        reader.click('#details button');
        reader.clickTimeline(0.5, 50);
        return [selected, cleared, sorted, reader.texts('#details > p')];
    }";
    let selected = ["render pass 2 / draw 26 of frame 8"];
    assert_eq!(in_browser(&desktop(), steps), json!([selected, true, true, selected]));
}

#[test]
fn the_focus_stays_visible_and_dragged_text_stays_selected() {
    let steps = "{
        await reader.resize(700, 420);
        reader.click('#blank');
        const headings = reader.find('#table-head .cell');
        const hidden = [...headings, ...[...headings].reverse()].filter((heading) => {
            heading.focus();
            return !reader.canSee(heading);
        });
        reader.window().scrollTo(0, 0);
        const keys = ['Home', 'PageDown', 'PageDown', 'ArrowDown', 'End', 'PageUp', 'ArrowUp', 'Home'];
        const lost = keys.filter((key) => {
            reader.press(key);
            return !reader.canSee(reader.find('[aria-selected=true] .name')[0]);
        });
        const dragged = [];
        for (const place of ['#table-rows .row:nth-child(2) .cell', '#costliest .value', '#details dd'])
            dragged.push(await reader.dragOver(place));
        return [headings.length, hidden.length, lost, dragged];
    }";
    let expected = json!([14, 0, [], ["1.00 µs", "308 µs", "234 · 18.0%"]]);
    assert_eq!(in_browser(&desktop(), steps), expected);
}

#[test]
fn a_long_path_gives_way_to_the_name_and_details_stay_in_a_narrow_window() {
    let (mut results, long) = (empty(), "a region with a very long label ".repeat(4));
    for frame in [5, 6] {
        let region = push(&mut results, frame, None, (SampleKind::Region, &long), &[]);
        let pass = push(&mut results, frame, Some(region), PASS, &[]);
        push(&mut results, frame, Some(pass), DRAW, &[("arguments", &long)]);
    }
    let steps = "{
        reader.enter('#frame', 'Frame 6');
        reader.enter('#arrangement', 'flat');
        const cut = () => ['.path', '.label'].map((part) =>
            reader.find(`#costliest ${part}, #table-rows ${part}`).map(reader.isCut));
        const wide = cut();
        await reader.resize(420, 700);
        reader.click('#costliest .choice');
        return [wide, cut(), reader.canSee(reader.find('#details h2')[0]), reader.isCut(reader.find('html')[0])];
    }";
    let capture = Capture::new(with(results, "GPUTime", &[1000; 6]));
    let cut = [[true, true], [false, false]];
    assert_eq!(in_browser(&capture, steps), json!([cut, cut, true, false]));
}

#[test]
fn filters_and_groups_agree_with_the_command_line() {
    let capture = desktop();
    let report = |options| json(|out| gpa_report::write_json(&capture, &options, out));
    let filters = [
        "pipeline=F97D",
        "kind=render",
        "label=pass 2",
        "firstVertex=3",
        "target=f97d",
        "constructor=o",
    ];
    let counts = filters.map(|filter| {
        report(TableOptions::new().filter(filter))["samples"].as_array().unwrap().len()
    });
    let groups = [GroupBy::Pipeline, GroupBy::RenderPass, GroupBy::Label].map(|key| {
        let report = report(TableOptions::new().group_by(key));
        let groups = report["groups"].as_array().unwrap().iter();
        Vec::from_iter(groups.map(|it| json!([it["name"], it["values"]["IAVertices"]])))
    });
    let steps = "({
        counts: FILTERS.map((filter) => (reader.enter('#filter', filter), parseInt(reader.texts('#matched')[0]) || 0)),
        sum: (reader.enter('#filter', 'pipeline=f97d'), reader.texts('#matched')[0]),
        groups: (reader.enter('#filter', ''), ['pipeline', 'pass', 'label'].map((key) => {
            reader.enter('#arrangement', key);
            const sums = reader.texts('#table-rows .cell:last-child');
            return reader.labels().map((name, at) => [name, Number(sums[at].replace(',', ''))]);
        })),
        opened: (reader.enter('#arrangement', 'pipeline'), reader.enter('#frame', 'Frame 6'),
            reader.press('Home'), reader.press('ArrowRight'), reader.texts('#table-rows :is(.share, .place)')),
    })";
    let expected = json!({
        "counts": counts,
        "sum": "12 matching samples · GPUTime 2.48 ms (94.5%) · IAVertices 4,956 (94.5%)",
        "groups": groups,
        "opened": ["94.5%", "draw 41", "draw 27", "draw 13", "5.5%"],
    });
    assert_eq!(
        in_browser(&capture, &steps.replace("FILTERS", &json!(filters).to_string())),
        expected
    );
}

#[test]
fn counters_without_values_make_room_and_rank_nothing() {
    let steps = "[reader.texts('#table-head .cell'), reader.texts('#blank-count'),
        (reader.enter('#cost', 'IdleCounter0'), reader.texts('#costliest li')),
        reader.texts('#table-head .cell')]";
    let expected = json!([
        ["GPUTime", "IAVertices"],
        ["12 empty columns"],
        ["No sample has a value of IdleCounter0 other than 0."],
        ["IdleCounter0", "IAVertices", "GPUTime"],
    ]);
    assert_eq!(in_browser(&desktop(), steps), expected);
}
