//! The LIST argument: names, groups and patterns separated by commas, `all`, or `@FILE`.

use std::path::Path;

use anyhow::ensure;
use gpa_counters::{Catalog, CounterId, text};

use crate::output;

/// The help of every `--counters` option.
pub(crate) const HELP: &str =
    "Names, groups or * patterns separated by commas, `all`, or @FILE with a name on each line";

/// The counters that the lists ask for.
pub(crate) fn select(catalog: &Catalog, lists: &[String]) -> anyhow::Result<Vec<CounterId>> {
    let items = items_of_all(lists, |name| catalog.find(name).is_some())?;
    catalog.note_on_all(&items).inspect(|note| output::note(format_args!("note: {note}")));
    Ok(catalog.select(items)?)
}

/// The [`items`] of every `--counters`, in order.
pub(crate) fn items_of_all(
    lists: &[String],
    is_name: impl Fn(&str) -> bool,
) -> anyhow::Result<Vec<String>> {
    let each: anyhow::Result<Vec<_>> = lists.iter().map(|list| items(list, &is_name)).collect();
    Ok(each?.concat())
}

/// The items of a list, with its files read. `is_name` keeps a name that has commas in one piece.
pub(crate) fn items(list: &str, is_name: impl Fn(&str) -> bool) -> anyhow::Result<Vec<String>> {
    let mut items = Vec::new();
    let is_file = |item: &str| item.strip_prefix('@').is_some_and(|path| Path::new(path).is_file());
    for item in split(list, &[','], |item| is_name(item) || is_file(item)) {
        let Some(path) = item.strip_prefix('@').filter(|_| !is_name(item)) else {
            items.push(item.to_owned());
            continue;
        };
        let contents = text::read(Path::new(path))?;
        let lines = contents.split(['\n', '\r']).map(|line| line.trim_matches(is_blank));
        let lines = lines.filter(|line| !line.starts_with('#') || is_name(line));
        let before = items.len();
        items.extend(
            lines.flat_map(|line| split(line, &[',', ';', '\t'], &is_name)).map(str::to_owned),
        );
        ensure!(items.len() > before, "{path} names no counter; write a name on each line");
    }
    ensure!(!items.is_empty(), "the list of counters is empty; give names, groups or `all`");
    Ok(items)
}

fn split<'a>(line: &'a str, separators: &[char], is_whole: impl Fn(&str) -> bool) -> Vec<&'a str> {
    if line.contains(separators) && is_whole(unquote(line)) {
        return vec![unquote(line)];
    }
    line.split(separators).map(unquote).filter(|item| !item.is_empty()).collect()
}

/// Spreadsheets add double quotes, and formulas teach backticks.
fn unquote(item: &str) -> &str {
    let item = item.trim_matches(is_blank);
    let inside = |quote| item.strip_prefix(quote)?.strip_suffix(quote);
    ['"', '\'', '`'].into_iter().find_map(inside).map_or(item, str::trim)
}

/// Files that were joined have byte-order marks inside, and old ones end in Ctrl-Z.
fn is_blank(c: char) -> bool {
    c.is_whitespace() || matches!(c, '\u{feff}' | '\u{200b}' | '\u{1a}')
}
