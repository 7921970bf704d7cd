//! The HTML report: one file that holds its data, style and script.

use std::io::{self, Write};

use gpa_core::{Results, Value};
use serde::Serialize;

use crate::{
    Capture, TableOptions,
    capture::document,
    file::buffered,
    json::{self, Array, Number, object},
    numbers::total,
    timeline::{Basis, Timeline},
    view::{View, warnings},
};

const HEAD: &str = concat!(
    include_str!("../page/head.html"),
    "<style>\n",
    include_str!("../page/style.css"),
    include_str!("../page/table.css"),
    "</style>\n",
    include_str!("../page/body.html"),
    "<script id=\"data\" type=\"application/json\">",
);

const TAIL: &str = concat!(
    "</script>\n<script>\n\"use strict\";\n",
    include_str!("../page/dom.js"),
    include_str!("../page/format.js"),
    include_str!("../page/model.js"),
    include_str!("../page/view.js"),
    include_str!("../page/overview.js"),
    include_str!("../page/timeline.js"),
    include_str!("../page/table.js"),
    include_str!("../page/details.js"),
    include_str!("../page/streams.js"),
    include_str!("../page/main.js"),
    "</script>\n</body>\n</html>\n",
);

/// Writes a capture as a web page that needs no network: the costliest draws, a timeline, a tree
/// table that sorts and filters, and plots of any streams.
pub fn write_html(capture: &Capture, out: impl Write) -> io::Result<()> {
    let results = &capture.results;
    // The page opens with the costliest commands.
    let options = TableOptions::new().top(usize::MAX);
    let view = View::new(results, &options)?;
    let tree = &view.tree;
    let timeline = Timeline::new(results, tree);
    let roots: Vec<_> = tree.roots().collect();
    let is_item = tree.work_items(results);
    let spans = &timeline.spans;
    // The shape is `PageData` in page/types.d.ts.
    let data = object! {
        capture: document(capture, &[]),
        warnings: warnings(results),
        remarks: view.remarks(),
        cost: view.cost,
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
