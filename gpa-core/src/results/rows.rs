//! The samples of a table, without their values.

use std::{collections::HashMap, ops::Range, sync::OnceLock};

use crate::SampleKind;

pub(crate) const NO_PARENT: u32 = u32::MAX;

/// The most bytes of labels and attributes in one table. Unit tests reach it with little memory.
pub(crate) const MOST_TEXT: usize = if cfg!(test) { 1 << 16 } else { u32::MAX as usize };

/// A run of bytes in a text arena.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Text {
    start: u32,
    len: u32,
}

impl Text {
    /// Appends `text` to `arena`. The caller keeps that under 4 GiB.
    #[inline]
    pub(crate) fn store(arena: &mut String, text: &str) -> Self {
        let start = arena.len() as u32;
        arena.push_str(text);
        Self { start, len: text.len() as u32 }
    }

    /// A range of it; nothing if that reaches past its end.
    #[inline]
    pub(crate) fn part(self, range: Range<u32>) -> Self {
        match range.end <= self.len {
            true => Self { start: self.start + range.start, len: range.end - range.start },
            false => Self::default(),
        }
    }

    pub(crate) fn of(self, arena: &str) -> &str {
        let start = self.start as usize;
        arena.get(start..start + self.len as usize).unwrap_or_default()
    }
}

/// All that joining values needs of a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Link {
    pub(crate) id: u32,
    /// The index of an earlier row, or [`NO_PARENT`].
    pub(crate) parent: u32,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Details {
    pub(crate) frame: u32,
    pub(crate) label: Text,
    pub(crate) kind: SampleKind,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Attribute {
    pub(crate) owner: u32,
    pub(crate) key: Text,
    pub(crate) value: Text,
}

/// The part of `attributes`, which are sorted by owner, that belongs to `owner`.
pub(crate) fn attribute_range(attributes: &[Attribute], owner: u32) -> Range<usize> {
    let start = attributes.partition_point(|attribute| attribute.owner < owner);
    start..start + attributes[start..].iter().take_while(|a| a.owner == owner).count()
}

/// Samples in execution order; a parent stands before its children.
#[derive(Clone, Debug, Default)]
pub(crate) struct Rows {
    links: Vec<Link>,
    /// One per link, or none in rows that only serve to join values.
    pub(crate) details: Vec<Details>,
    pub(crate) attributes: Vec<Attribute>,
    pub(crate) text: String,
    /// Whether some text did not fit, and reads as empty.
    pub(crate) lacks_text: bool,
    /// Built on the first look-up, which most readers never make.
    first_with_id: OnceLock<HashMap<u32, u32>>,
    /// Per row that is a render pass, its number in its frame. Built on first use, too.
    render_pass_numbers: OnceLock<HashMap<usize, u32>>,
    /// Per row, its first child and its next sibling, or [`NO_PARENT`]. Built on first use, too.
    relatives: OnceLock<Vec<[u32; 2]>>,
}

impl Rows {
    pub(crate) fn len(&self) -> usize {
        self.links.len()
    }

    pub(crate) fn push(&mut self, frame: u32, id: u32, parent: u32, kind: SampleKind, label: &str) {
        let label = self.store(label);
        self.link([Link { id, parent }]);
        self.details.push(Details { frame, label, kind });
    }

    /// Adds rows without their details, and returns them.
    #[inline]
    pub(crate) fn link(&mut self, rows: impl IntoIterator<Item = Link>) -> &mut [Link] {
        self.first_with_id.take();
        self.render_pass_numbers.take();
        self.relatives.take();
        let first = self.len();
        self.links.extend(rows);
        &mut self.links[first..]
    }

    pub(crate) fn set_id(&mut self, row: usize, id: u32) {
        self.first_with_id.take();
        self.links[row].id = id;
    }

    #[inline]
    pub(crate) fn links(&self) -> &[Link] {
        &self.links
    }

    pub(crate) fn reserve(&mut self, rows: usize, with_details: bool) {
        self.links.reserve(rows);
        self.details.reserve(if with_details { rows } else { 0 });
    }

    pub(crate) fn store(&mut self, text: &str) -> Text {
        if text.len() > MOST_TEXT - self.text.len() {
            self.lacks_text = true;
            return Text::default();
        }
        Text::store(&mut self.text, text)
    }

    /// Gives a row an attribute. No later row has one yet.
    pub(crate) fn attach(&mut self, row: usize, key: &str, value: &str) {
        let owner = row as u32;
        let (key, value) = (self.store(key), self.store(value));
        self.attributes.push(Attribute { owner, key, value });
    }

    pub(crate) fn ids(&self) -> impl Iterator<Item = u32> + '_ {
        self.links.iter().map(|record| record.id)
    }

    /// Whether both have the same ids in the same order.
    pub(crate) fn has_ids_of(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
            || (self.len() == other.len()
                && self.ids().zip(other.ids()).fold(true, |same, (a, b)| same & (a == b)))
    }

    pub(crate) fn label(&self, row: usize) -> &str {
        self.details.get(row).map_or("", |details| details.label.of(&self.text))
    }

    pub(crate) fn attributes(&self, row: usize) -> impl Iterator<Item = (&str, &str)> {
        self.attributes[attribute_range(&self.attributes, row as u32)]
            .iter()
            .map(|attribute| (attribute.key.of(&self.text), attribute.value.of(&self.text)))
    }

    pub(crate) fn find(&self, id: u32) -> Option<usize> {
        let index = self.first_with_id.get_or_init(|| {
            let rows = self.links.iter().enumerate().rev();
            rows.map(|(row, record)| (record.id, row as u32)).collect()
        });
        index.get(&id).map(|&row| row as usize)
    }

    /// Other rows may stand between them, where a sample lies on several lists.
    pub(crate) fn children(&self, row: usize) -> impl Iterator<Item = usize> {
        let relatives = self.relatives.get_or_init(|| {
            let mut relatives = vec![[NO_PARENT; 2]; self.len()];
            for (row, link) in self.links.iter().enumerate().rev() {
                if let Some([first_child, _]) = relatives.get_mut(link.parent as usize) {
                    relatives[row][1] = std::mem::replace(first_child, row as u32);
                }
            }
            relatives
        });
        let relative = move |row: usize, which: usize| {
            let found = relatives.get(row)?[which];
            (found != NO_PARENT).then_some(found as usize)
        };
        std::iter::successors(relative(row, 0), move |&child| relative(child, 1))
    }

    pub(crate) fn render_pass_number(&self, row: usize) -> Option<u32> {
        let numbers = self.render_pass_numbers.get_or_init(|| {
            let mut counts = HashMap::new();
            let number = |(row, details): (usize, &Details)| {
                (row, *counts.entry(details.frame).and_modify(|count| *count += 1).or_insert(1))
            };
            let rows = self.details.iter().enumerate();
            rows.filter(|(_, details)| details.kind == SampleKind::RenderPass).map(number).collect()
        });
        numbers.get(&row).copied()
    }
}

impl PartialEq for Rows {
    fn eq(&self, other: &Self) -> bool {
        let key = |details: &Details| (details.frame, details.kind);
        self.links == other.links
            && self.details.iter().map(key).eq(other.details.iter().map(key))
            && (0..self.len()).all(|row| {
                self.label(row) == other.label(row)
                    && self.attributes(row).eq(other.attributes(row))
            })
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::MOST_TEXT;
    use crate::{
        Error, Pass, SampleDesc, Value,
        testing::{Commands, Simulator, Work},
    };

    /// A list for each draw, whose label takes two fifths of the room.
    fn record(pass: &Pass<Simulator>, draws: u32) {
        for id in 0..draws {
            let (commands, label) = (Commands::new(), "x".repeat(MOST_TEXT * 2 / 5));
            let mut list = pass.begin_list(commands.clone()).unwrap();
            list.begin_sample(SampleDesc::draw(id, &label)).unwrap();
            commands.work(Work::lasting(7));
            list.end_sample().unwrap();
            pass.submission([list.end().unwrap()]).unwrap().run();
        }
    }

    fn check(draws: u32, fits: bool) {
        let context = Simulator::new().unwrap().context();
        let mut session = context.session(["GPUTime"]).begin().unwrap();
        session.passes().for_each(|pass| record(&pass, draws));
        let results = session.end().unwrap().wait(Duration::ZERO).unwrap();
        let last = results.rows().next_back().unwrap();
        assert_eq!((last.label().is_empty(), last.value("GPUTime")), (!fits, Some(Value::U64(7))));
        assert_eq!(results.warnings.iter().any(|warning| warning.contains("4 GiB")), !fits);

        let mut profiler = context.session(["GPUTime"]).frame_profiler().unwrap();
        record(&profiler.begin_frame(), draws);
        profiler.poll();
        assert_eq!(matches!(profiler.take_error(), Some(Error::TooMuchText)), !fits);
    }

    #[test]
    fn labels_past_the_limit_are_reported_and_their_values_kept() {
        // In unit tests a pass has loom's locks, which work only inside a model.
        loom::model(|| {
            let thread = loom::thread::Builder::new().stack_size(1 << 18);
            let checks = || [(2, true), (3, false)].map(|(draws, fits)| check(draws, fits));
            thread.spawn(checks).unwrap().join().unwrap();
        });
    }
}
