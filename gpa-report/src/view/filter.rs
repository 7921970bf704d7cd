//! Which rows a filter keeps.

use gpa_core::{Results, Row};

use crate::{pictures::PICTURE_KEYS, text::sample_name, tree::parent_index};

/// Per row, whether every filter holds for it or for a sample around it.
pub(super) fn kept_rows(results: &Results, filters: &[String]) -> Vec<bool> {
    let mut kept = vec![true; results.len()];
    for filter in filters {
        let filter = Filter::new(results, filter);
        let mut holds = vec![false; results.len()];
        for row in results.rows() {
            let at = row.index();
            holds[at] = parent_index(row).is_some_and(|parent| holds[parent]) || filter.holds(row);
            kept[at] &= holds[at];
        }
    }
    kept
}

struct Filter<'a> {
    key: Option<&'a str>,
    text: String,
}

impl<'a> Filter<'a> {
    /// Labels and arguments hold `=` too, so it splits only after a key that the capture has.
    fn new(results: &Results, filter: &'a str) -> Self {
        let is_key = |key| {
            matches!(key, "label" | "kind")
                || results.rows().any(|row| row.attribute(key).is_some())
        };
        match filter.split_once('=') {
            Some((key, text)) if is_key(key) => Self { key: Some(key), text: text.to_lowercase() },
            _ => Self { key: None, text: filter.to_lowercase() },
        }
    }

    fn holds(&self, row: Row<'_>) -> bool {
        let is_in = |field: &str| field.to_lowercase().contains(&self.text);
        match self.key {
            // A picture's hash could hold the start of a pipeline's by chance.
            None => {
                is_in(&sample_name(row))
                    || row
                        .attributes()
                        .any(|(key, value)| is_in(value) && !PICTURE_KEYS.contains(&key))
            }
            Some("label") => is_in(&sample_name(row)),
            Some("kind") => is_in(row.kind().name()),
            Some(key) => row.attribute(key).is_some_and(is_in),
        }
    }
}
