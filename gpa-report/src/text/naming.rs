//! What reports call a sample or a device.

use std::{borrow::Cow, iter::successors};

use gpa_core::{DeviceInfo, Row, SampleKind};
use unicode_width::UnicodeWidthStr;

use super::{escape_controls, grid::WIDEST_COLUMN};

/// A path keeps its innermost labels, so that deep nesting does not make reports quadratic.
const LONGEST_PATH: usize = 6;
const LONGEST_NAME: usize = 80;

/// At most `most` characters: the start and the end, which is where similar names differ.
pub(crate) fn shorten(text: &str, most: usize) -> Cow<'_, str> {
    if text.len() <= most || text.chars().nth(most).is_none() {
        return Cow::Borrowed(text);
    }
    let head = text.char_indices().nth(most / 2).map_or(0, |(at, _)| at);
    let tail =
        text.char_indices().rev().take((most - 1) / 2).last().map_or(text.len(), |(at, _)| at);
    Cow::Owned(format!("{}…{}", &text[..head], &text[tail..]))
}

/// The layer stores "render pass" for one that the program did not label.
pub(crate) fn is_unlabelled_pass(row: Row<'_>) -> bool {
    row.kind() == SampleKind::RenderPass && matches!(row.label(), "" | "render pass")
}

/// The label, or `render pass N` for a render pass without one.
pub(crate) fn sample_name(row: Row<'_>) -> Cow<'_, str> {
    match is_unlabelled_pass(row).then(|| row.render_pass_number()).flatten() {
        Some(number) => Cow::Owned(format!("render pass {number}")),
        None => Cow::Borrowed(row.label()),
    }
}

/// The label that the program gave, as opposed to the name of a command.
pub(crate) fn own_label(row: Row<'_>) -> Option<&str> {
    Some(row.label()).filter(|&label| {
        !label.is_empty() && !is_unlabelled_pass(row) && row.attribute("command") != Some(label)
    })
}

fn label_or_kind(row: Row<'_>, most: usize) -> Cow<'_, str> {
    match sample_name(row) {
        Cow::Borrowed("") => Cow::Owned(format!("({})", row.kind())),
        Cow::Borrowed(label) => shorten(label, most),
        numbered @ Cow::Owned(_) => numbered,
    }
}

/// The label, with what tells a command from its neighbours. Each part has at most `most` characters.
fn name(row: Row<'_>, most: usize) -> String {
    let mut name = label_or_kind(row, most).into_owned();
    if let Some(arguments) = row.attribute("arguments").filter(|text| !text.is_empty()) {
        name += &format!("({})", shorten(arguments, most));
    }
    if let Some(part) = row.attribute("part") {
        name += &format!(" ({})", shorten(part, most));
    }
    let detail = ["pipeline_name", "pipeline", "target"].iter().find_map(|key| row.attribute(key));
    if let Some(detail) = detail {
        name += &format!(" [{}]", shorten(detail, most));
    }
    name
}

fn path(row: Row<'_>, most: usize) -> String {
    let mut ancestors = successors(row.parent(), Row::parent);
    let mut parts = vec![Cow::Owned(name(row, most))];
    parts.extend(ancestors.by_ref().take(LONGEST_PATH - 1).map(|row| label_or_kind(row, most)));
    parts.extend(ancestors.next().map(|_| Cow::Borrowed("…")));
    parts.reverse();
    parts.join(" / ")
}

/// A sample's name, after the labels of the enclosing samples.
pub(crate) fn sample_path(row: Row<'_>) -> String {
    path(row, LONGEST_NAME)
}

/// [`sample_path`], cut to fit a table's column.
pub(crate) fn path_cell(row: Row<'_>) -> String {
    fitted(LONGEST_NAME, |most| path(row, most))
}

/// A sample's name after `indent`, cut to fit a table's column.
pub(crate) fn name_cell(indent: &str, row: Row<'_>) -> String {
    fitted(LONGEST_NAME, |most| indent.to_owned() + &name(row, most))
}

/// Any text, cut to fit a table's column.
pub(crate) fn text_cell(text: &str) -> String {
    fitted(WIDEST_COLUMN, |most| shorten(text, most).into_owned())
}

/// What `compose` gives for the largest length of its parts, up to `most`, that fits a column.
fn fitted(most: usize, compose: impl Fn(usize) -> String) -> String {
    let fits = |text: &str| escape_controls(text).width() <= WIDEST_COLUMN;
    let whole = compose(most);
    if fits(&whole) {
        return whole;
    }
    let (mut fitting, mut too_long) = (1, most);
    while too_long - fitting > 1 {
        let middle = fitting.midpoint(too_long);
        *(if fits(&compose(middle)) { &mut fitting } else { &mut too_long }) = middle;
    }
    compose(fitting)
}

pub(crate) fn device_line(device: &DeviceInfo) -> String {
    let parts = [device.name.as_str(), &device.api, &device.driver];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(", ")
}
