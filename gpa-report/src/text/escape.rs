//! Keeps a user's text from acting on whatever displays it.

use std::borrow::Cow;

/// Makes text safe to print on one line of a terminal.
///
/// Control characters, line separators and the marks that reorder text become Rust escapes.
///
/// ```
/// assert_eq!(gpa_report::escape_controls("a\n\x1b[2Jb"), r"a\n\u{1b}[2Jb");
/// ```
pub fn escape_controls(text: &str) -> Cow<'_, str> {
    escape_where(text, acts_on_display)
}

pub(crate) fn acts_on_display(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Makes text safe as a CSV field. Tabs and line ends stay, since quoting covers them.
pub(crate) fn escape_cell(text: &str) -> Cow<'_, str> {
    let text = escape_where(text, |c| acts_on_display(c) && !matches!(c, '\t' | '\n' | '\r'));
    let is_formula = text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    if is_formula || text.starts_with(['\t', '\n', '\r']) {
        format!("'{text}").into()
    } else {
        text
    }
}

/// Makes text a code span that can stand in a table's cell. Only there do forges leave alone
/// what looks like a link, a mention or an emoji.
pub(crate) fn escape_markdown(text: &str) -> String {
    if text.is_empty() {
        return String::new();
    }
    let text = escape_controls(text);
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run + 1);
    let space = if longest_run > 0 { " " } else { "" };
    // Parsers disagree on whether `\\|` ends a cell, so a backslash never touches the escape.
    let text = text.replace("\\|", "\\ |").replace('|', "\\|");
    format!("{fence}{space}{text}{space}{fence}")
}

fn escape_where(text: &str, is_active: fn(char) -> bool) -> Cow<'_, str> {
    if !text.contains(is_active) {
        return Cow::Borrowed(text);
    }
    let mut escaped = String::with_capacity(text.len() + 8);
    for character in text.chars() {
        if is_active(character) {
            escaped.extend(character.escape_default());
        } else {
            escaped.push(character);
        }
    }
    Cow::Owned(escaped)
}

/// Text for an HTML element, or for an attribute in double quotes.
pub(crate) fn escape_html(text: &str) -> String {
    let entities = [('&', "&amp;"), ('<', "&lt;"), ('>', "&gt;"), ('"', "&quot;")];
    let visible = escape_controls(text).to_string();
    entities.into_iter().fold(visible, |text, (character, entity)| text.replace(character, entity))
}
