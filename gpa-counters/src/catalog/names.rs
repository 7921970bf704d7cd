//! Names that match in any letter case, and guesses at misspelt ones.

use std::collections::HashMap;

use crate::{Error, error::excerpt, limits, text::fold};

/// The position of each name in one of a catalog's lists.
#[derive(Clone, Debug, Default)]
pub(crate) struct Names(HashMap<String, usize>);

impl Names {
    pub(crate) fn of<'a>(
        kind: &str,
        names: impl ExactSizeIterator<Item = &'a String>,
    ) -> Result<Self, Error> {
        Error::check_size(names.len(), limits::ENTRIES, "entries in a list of a catalog")?;
        let mut index = Self(HashMap::with_capacity(names.len()));
        for (position, name) in names.enumerate() {
            if name.trim().is_empty() {
                let entry = format!("{kind} number {}", position + 1);
                return Err(Error::Entry { entry, problem: "its name is empty".to_owned() });
            }
            if name.len() > limits::NAME_BYTES {
                let problem = format!("its name is longer than {} bytes", limits::NAME_BYTES);
                return Err(Error::entry(kind, name, problem));
            }
            if index.insert(name, position).is_some() {
                return Err(Error::entry(kind, name, "defined twice (letter case is ignored)"));
            }
        }
        Ok(index)
    }

    pub(crate) fn insert(&mut self, name: &str, position: usize) -> Option<usize> {
        self.0.insert(fold(name), position)
    }

    pub(crate) fn get(&self, name: &str) -> Option<usize> {
        self.0.get(&fold(name)).copied()
    }

    /// Looks up a name that the entry `owner` of kind `owner_kind` refers to.
    pub(crate) fn require(
        &self,
        (kind, name): (&str, &str),
        (owner_kind, owner): (&str, &str),
    ) -> Result<usize, Error> {
        let problem = || format!("there is no {kind} `{}`", excerpt(name));
        self.get(name).ok_or_else(|| Error::entry(owner_kind, owner, problem()))
    }
}

/// Up to three candidates that are a few edits from `name` or contain it, the nearest first.
pub(crate) fn nearest<'a>(name: &str, candidates: impl Iterator<Item = &'a str>) -> Vec<String> {
    let name = fold(name);
    // Comparing costs the product of the lengths, and nobody types more than this.
    if name.len() > 100 {
        return Vec::new();
    }
    let allowed = name.len() / 3 + 1;
    let score = |candidate: &'a str| {
        let folded = fold(candidate);
        let edits = (folded.len().abs_diff(name.len()) <= allowed)
            .then(|| strsim::osa_distance(&name, &folded))
            .filter(|&edits| edits <= allowed);
        let contains = (name.len() >= 3 && folded.contains(&name)).then_some(allowed);
        Some((edits.or(contains)?, candidate.len(), candidate))
    };
    let mut scored: Vec<_> = candidates.filter(|name| !name.is_empty()).filter_map(score).collect();
    scored.sort_unstable();
    scored.dedup();
    scored.iter().take(3).map(|&(.., candidate)| candidate.to_owned()).collect()
}
