//! From what a user types to counters.

use std::collections::{HashMap, HashSet};

use super::{Catalog, CounterId, names::nearest};
use crate::{Error, error::excerpt, limits, text::fold};

impl Catalog {
    /// The counters that `items` ask for, in that order and once each.
    ///
    /// An item is a counter's name, else a group, `all`, or a pattern in which `*` stands for any
    /// text. Letter case and surrounding spaces do not matter. An item that matches nothing is an
    /// error, with the nearest names. Counters that are [on request](Self::is_on_request) match
    /// `all` or a pattern only if no other does.
    pub fn select(
        &self,
        items: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Vec<CounterId>, Error> {
        let (mut selected, mut taken) = (Vec::new(), vec![false; self.counters().len()]);
        let (mut seen, mut index) = (HashSet::new(), None);
        let mut patterns = 0;
        for item in items {
            let item = item.as_ref();
            let matches = match self.find(item) {
                Some(id) => vec![id],
                None if !seen.insert(fold(item)) => continue,
                None => {
                    patterns += usize::from(item.contains('*'));
                    Error::check_size(patterns, limits::PATTERNS, "patterns in a request")?;
                    index.get_or_insert_with(|| Index::new(self)).matches(&fold(item))
                }
            };
            if matches.is_empty() {
                return Err(self.unknown(item));
            }
            let is_new = |id: &CounterId| !std::mem::replace(&mut taken[id.index()], true);
            selected.extend(matches.into_iter().filter(is_new));
        }
        Ok(selected)
    }

    /// Whether `all` leaves this counter out, as it does the thousands that a sampler has.
    pub fn is_on_request(&self, id: CounterId) -> bool {
        self.entries().counters.get(id.index()).is_some_and(|desc| desc.is_on_request)
    }

    /// What to tell a user whose `items` ask for `all`, if that leaves out counters of this device.
    pub fn note_on_all(&self, items: impl IntoIterator<Item = impl AsRef<str>>) -> Option<String> {
        items.into_iter().find(|item| matches!(&*fold(item.as_ref().trim()), "all" | "*"))?;
        let mut left_out = self
            .counters()
            .filter(|&(id, _)| self.is_on_request(id) && self.unavailable(id).is_none());
        let (first, others) = (&left_out.next()?.1.info().name, left_out.count());
        Some(format!(
            "`all` leaves out {first} and {others} more; ask for those by name, group or pattern"
        ))
    }

    fn unknown(&self, item: &str) -> Error {
        let infos = || self.counters().map(|(_, counter)| counter.info());
        let groups: HashSet<&str> = infos().map(|info| info.group.as_str()).collect();
        let names = infos().map(|info| info.name.as_str()).chain(groups);
        let nearest = nearest(&item.replace('*', ""), names);
        Error::UnknownCounter { name: excerpt(item.trim()), nearest }
    }
}

/// Folded names and groups, made only when a request has more than plain names.
struct Index {
    /// Of ordinary counters, and of those on request.
    names: [Vec<(CounterId, String)>; 2],
    groups: HashMap<String, Vec<CounterId>>,
}

impl Index {
    fn new(catalog: &Catalog) -> Self {
        let mut index = Self { names: Default::default(), groups: HashMap::new() };
        for (id, counter) in catalog.counters() {
            let names = &mut index.names[usize::from(catalog.is_on_request(id))];
            names.push((id, fold(&counter.info().name)));
            index.groups.entry(fold(&counter.info().group)).or_default().push(id);
        }
        index.groups.remove("");
        index
    }

    fn matches(&self, item: &str) -> Vec<CounterId> {
        let pattern = match (item, self.groups.get(item)) {
            ("all", _) => "*",
            (_, Some(group)) => return group.clone(),
            _ => item,
        };
        let (Some((head, _)), Some((_, tail))) =
            (pattern.split_once('*'), pattern.rsplit_once('*'))
        else {
            return Vec::new();
        };
        let middle = &pattern[head.len()..pattern.len() - tail.len()];
        let pieces: Vec<&str> = middle.split('*').filter(|piece| !piece.is_empty()).collect();
        let fits = |name: &str| {
            let inner = name.strip_prefix(head)?.strip_suffix(tail)?;
            pieces.iter().try_fold(inner, |rest, piece| Some(rest.split_once(piece)?.1)).map(drop)
        };
        let matching = |names: &Vec<(CounterId, String)>| -> Vec<_> {
            names.iter().filter_map(|(id, name)| fits(name).map(|()| *id)).collect()
        };
        self.names.iter().map(matching).find(|ids| !ids.is_empty()).unwrap_or_default()
    }
}
