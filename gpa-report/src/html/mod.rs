//! The HTML report: one file that holds its data, style and script.

mod findings;
mod listings;

use std::io::{self, Write};

use gpa_core::{Results, Value};
use serde::Serialize;

use crate::{
    Capture, GroupBy, TableOptions,
    capture::document,
    file::buffered,
    json::{self, Array, Number, Object, object},
    never_presents,
    numbers::total,
    pictures::picture_size,
    text::{is_unlabelled_pass, sample_name},
    timeline::{Basis, Timeline},
    view::{View, assign_groups, warnings},
};

const HEAD: &str = concat!(
    include_str!("../../page/head.html"),
    "<title>gpa report</title>\n<style>\n",
    include_str!("../../page/style.css"),
    include_str!("../../page/report.css"),
    include_str!("../../page/explanation.css"),
    include_str!("../../page/table.css"),
    "</style>\n</head>\n<body>\n",
    "<noscript>This report needs JavaScript. It loads nothing from the network.</noscript>\n",
    // The script builds the page from this layout, so that a saved copy starts afresh too.
    "<div id=\"page\"></div>\n<script id=\"layout\" type=\"text/html\">\n",
    include_str!("../../page/body.html"),
    "</script>\n<script id=\"data\" type=\"application/json\">",
);

const TAIL: &str = concat!(
    "</script>\n<script>\n\"use strict\";\n",
    include_str!("../../page/dom.js"),
    include_str!("../../page/format.js"),
    include_str!("../../page/column.js"),
    include_str!("../../page/model.js"),
    include_str!("../../page/counterparts.js"),
    include_str!("../../page/filter.js"),
    include_str!("../../page/groups.js"),
    include_str!("../../page/pictures.js"),
    include_str!("../../page/view.js"),
    include_str!("../../page/address.js"),
    include_str!("../../page/names.js"),
    include_str!("../../page/overview.js"),
    include_str!("../../page/mask.js"),
    include_str!("../../page/orientation.js"),
    include_str!("../../page/figure.js"),
    include_str!("../../page/stage.js"),
    include_str!("../../page/findings.js"),
    include_str!("../../page/frames.js"),
    include_str!("../../page/timeline.js"),
    include_str!("../../page/table.js"),
    include_str!("../../page/controls.js"),
    include_str!("../../page/details.js"),
    include_str!("../../page/shaders.js"),
    include_str!("../../page/streams.js"),
    include_str!("../../page/main.js"),
    "</script>\n</body>\n</html>\n",
);

/// Writes a capture as a web page that needs no network: its pictures and findings, the costliest
/// draws, a timeline, a table that sorts, filters and groups, and plots of any streams.
///
/// The page holds the text of the costliest pipelines' shaders, if the capture has their code.
pub fn write_html(capture: &Capture, out: impl Write) -> io::Result<()> {
    let results = &capture.results;
    // The page opens with the costliest commands.
    let options = TableOptions::new().top(usize::MAX);
    let view = View::new(results, &options)?;
    let tree = &view.tree;
    let timeline = Timeline::new(results, tree);
    let roots: Vec<_> = tree.roots().collect();
    let is_item = tree.work_items(results);
    let unlabelled = || results.rows().filter(|&row| is_unlabelled_pass(row));
    let spans = &timeline.spans;
    // The shape is `PageData` in page/types.d.ts.
    let data = object! {
        capture: document(capture, &[]),
        warnings: warnings(results),
        remarks: view.remarks(),
        cost: view.cost,
        frame_cost: View::new(results, &TableOptions::new().group_by(GroupBy::Frame))?.cost,
        never_presents: never_presents(results),
        names: Object(|| unlabelled().map(|row| (row.index(), sample_name(row)))),
        groupings: object! {
            pipeline: grouping(results, GroupBy::Pipeline),
            pass: grouping(results, GroupBy::RenderPass),
            label: grouping(results, GroupBy::Label),
        },
        picture_sizes: Array(|| results.pictures.iter().map(picture_size)),
        explanation: findings::explanation(results, tree.frames.len()),
        has_shaders: !results.shaders.is_empty(),
        listings: listings::listings(&view),
        is_item: Array(|| is_item.iter().map(|&is_item| u8::from(is_item))),
        totals: totals(results, &roots),
        frames: Array(|| tree.frames.iter().zip(&timeline.frames).map(|(frame, span)| object! {
            number: frame.number,
            start: span.start,
            length: span.length,
            totals: totals(results, &frame.roots),
        })),
        timeline: object! {
            explanation: timeline.explanation(),
            timed: timeline.basis != Basis::Untimed,
            start: Array(|| spans.iter().map(|span| span.map(|span| span.start))),
            length: Array(|| spans.iter().map(|span| span.unwrap_or_default().length)),
            lane: Array(|| spans.iter().map(|span| span.unwrap_or_default().lane)),
        },
    };
    buffered(out, |out| {
        out.write_all(HEAD.as_bytes())?;
        json::write(&data, &mut *out)?;
        out.write_all(TAIL.as_bytes())
    })
}

/// Per counter: `null` if it does not add up, else its sum or the reason why there is none.
fn totals<'a>(results: &'a Results, roots: &'a [usize]) -> impl Serialize {
    let entry = |sum: Value| object! { missing: sum.missing().map(ToString::to_string), number: Number(sum) };
    Array(move || {
        (0..results.counters().len())
            .map(move |at| total(results, at, roots.iter().copied()).map(entry))
    })
}

fn grouping(results: &Results, key: GroupBy) -> impl Serialize {
    let (groups, group_of) = assign_groups(results, key);
    object! { names: Vec::from_iter(groups.into_iter().map(|group| group.name)), group_of: group_of }
}
