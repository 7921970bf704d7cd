//! What a list has recorded, in flat arrays.

use std::{ops::Range, sync::Arc};

use crossbeam::queue::ArrayQueue;

use crate::{
    Missing, SampleDesc, SampleKind,
    backend::Segment,
    results::rows::{Attribute, Text, attribute_range},
};

/// Stands for no record, segment or row.
pub(crate) const NONE: u32 = u32::MAX;

/// What a record stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// The beginning of a sample.
    Origin,
    /// A further part of a sample that began on another list.
    Continuation,
    /// A part of a sample that any list may begin.
    Shared,
    /// Work that counts as its parent's.
    Hidden,
}

/// One list's part of a sample.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Record {
    pub(crate) id: u32,
    pub(crate) parent: u32,
    /// Where its label ends in the arena; it starts where the previous record's ends.
    pub(crate) label_end: u32,
    pub(crate) kind: SampleKind,
    pub(crate) role: Role,
    /// Whether its list chose the id.
    pub(crate) automatic: bool,
}

impl Record {
    /// Whether no other list can have taken its id.
    pub(crate) fn owns_id(&self) -> bool {
        self.role == Role::Origin || self.automatic
    }
}

/// Work of a sample that no segment measured.
#[derive(Clone, Debug)]
pub(crate) struct UnmeasuredWork {
    pub(crate) record: u32,
    /// As [`Segment::measuring_ancestor`].
    pub(crate) measuring_ancestor: u32,
    pub(crate) missing: Missing,
}

/// A render pass, for the counter of samples in the render area.
#[derive(Clone, Debug)]
pub(crate) struct RenderArea {
    pub(crate) samples: u64,
    /// The innermost record that was open when it began.
    pub(crate) enclosing: u32,
    /// The records that began inside it.
    pub(crate) inside: Range<u32>,
    pub(crate) resumed: bool,
}

/// A list's samples, and the segments that measure them.
#[derive(Debug, Default)]
pub(crate) struct SampleLog {
    pub(crate) records: Vec<Record>,
    pub(crate) segments: Vec<Segment>,
    pub(crate) unmeasured: Vec<UnmeasuredWork>,
    pub(crate) areas: Vec<RenderArea>,
    pub(crate) labels: String,
    /// Whether any record may be automatic.
    pub(crate) has_automatic: bool,
    attributes: Vec<Attribute>,
    attribute_text: String,
}

impl SampleLog {
    const LIMIT: usize = 1 << 30;

    /// Whether this sample fits, so that every index and offset stays within a `u32`.
    #[inline(always)]
    pub(crate) fn has_room(&self, desc: &SampleDesc<'_>) -> bool {
        let labels = self.labels.len() + desc.label.len();
        (labels | self.records.len() | self.segments.len()) < Self::LIMIT
            && (desc.attributes.is_empty() || self.has_room_for(desc.attributes))
    }

    #[inline(never)]
    fn has_room_for(&self, attributes: &[(&str, &str)]) -> bool {
        let text: usize = attributes.iter().map(|(key, value)| key.len() + value.len()).sum();
        self.attribute_text.len() + text < Self::LIMIT
    }

    #[inline(always)]
    pub(crate) fn push(&mut self, desc: &SampleDesc<'_>, id: u32, parent: u32, role: Role) {
        if !desc.attributes.is_empty() {
            self.push_attributes(desc.attributes);
        }
        let label_end = (self.labels.len() + desc.label.len()) as u32;
        let (kind, automatic) = (desc.kind, desc.automatic);
        self.records.push(Record { id, parent, label_end, kind, role, automatic });
        self.labels.push_str(desc.label);
    }

    /// Stores the attributes of the record that is pushed next.
    #[inline(never)]
    fn push_attributes(&mut self, attributes: &[(&str, &str)]) {
        let owner = self.records.len() as u32;
        for (key, value) in attributes {
            let key = Text::store(&mut self.attribute_text, key);
            let value = Text::store(&mut self.attribute_text, value);
            self.attributes.push(Attribute { owner, key, value });
        }
    }

    #[inline]
    pub(crate) fn label_range(&self, record: usize) -> Range<u32> {
        let start = record.checked_sub(1).map_or(0, |before| self.records[before].label_end);
        start..self.records[record].label_end
    }

    pub(crate) fn label(&self, record: usize) -> &str {
        let Range { start, end } = self.label_range(record);
        &self.labels[start as usize..end as usize]
    }

    /// Whether both have the same labels, nested alike.
    pub(crate) fn has_labels_of(&self, other: &Self) -> bool {
        let key = |record: &Record| (record.id, record.parent, record.label_end, record.role);
        let pairs = self.records.iter().zip(&other.records);
        self.records.len() == other.records.len()
            && self.labels == other.labels
            && pairs.fold(true, |same, (a, b)| same & (key(a) == key(b)))
    }

    /// The attributes of these records, each with its record.
    pub(crate) fn attributes(
        &self,
        records: Range<usize>,
    ) -> impl Iterator<Item = (usize, &str, &str)> {
        let text = self.attribute_text.as_str();
        let first = attribute_range(&self.attributes, records.start as u32).start;
        let all = self.attributes[first..].iter();
        all.map(|a| (a.owner as usize, a.key.of(text), a.value.of(text)))
            .take_while(move |(record, ..)| *record < records.end)
    }

    /// The ids of the samples that began here, in recording order.
    pub(crate) fn ids(&self) -> impl Iterator<Item = u32> + '_ {
        self.records.iter().filter(|record| record.role == Role::Origin).map(|record| record.id)
    }

    fn clear(&mut self) {
        self.records.clear();
        self.segments.clear();
        self.unmeasured.clear();
        self.areas.clear();
        self.labels.clear();
        self.has_automatic = false;
        self.attributes.clear();
        self.attribute_text.clear();
    }
}

/// The arrays of finished lists, so that a steady frame loop allocates none.
#[derive(Clone)]
pub(crate) struct SampleLogPool(Arc<ArrayQueue<SampleLog>>);

impl SampleLogPool {
    const KEPT: usize = 128;

    pub(crate) fn new() -> Self {
        Self(Arc::new(ArrayQueue::new(Self::KEPT)))
    }

    pub(crate) fn take(&self) -> SampleLog {
        self.0.pop().unwrap_or_default()
    }

    pub(crate) fn give(&self, mut log: SampleLog) {
        log.clear();
        // A full queue hands the log back, and it is freed.
        drop(self.0.push(log));
    }
}
