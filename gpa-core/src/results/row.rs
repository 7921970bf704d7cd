//! One sample of a table, to read or to add.

use std::fmt;

use super::{
    Results,
    rows::{Details, Link},
};
use crate::{SampleKind, Value};

/// A sample and its values.
#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub(super) results: &'a Results,
    pub(super) link: &'a Link,
    pub(super) details: &'a Details,
    pub(super) index: usize,
}

impl<'a> Row<'a> {
    /// Its position in the table.
    pub fn index(&self) -> usize {
        self.index
    }

    /// The frame that it belongs to.
    pub fn frame(&self) -> u32 {
        self.details.frame
    }

    /// The sample's id, which is unique in its frame.
    pub fn id(&self) -> u32 {
        self.link.id
    }

    /// The sample that encloses it, which is always an earlier row.
    pub fn parent(&self) -> Option<Row<'a>> {
        self.results.row(self.link.parent as usize)
    }

    /// How many samples enclose it.
    pub fn depth(&self) -> usize {
        std::iter::successors(self.parent(), Self::parent).count()
    }

    /// The samples whose parent it is, in execution order.
    pub fn children(&self) -> impl Iterator<Item = Row<'a>> + use<'a> {
        let results = self.results;
        results.rows.children(self.index).filter_map(|child| results.row(child))
    }

    /// What it brackets.
    pub fn kind(&self) -> SampleKind {
        self.details.kind
    }

    /// Its label, or an empty string.
    pub fn label(&self) -> &'a str {
        self.results.rows.label(self.index)
    }

    /// If it is a render pass, which of its frame's render passes it is, counted from 1.
    pub fn render_pass_number(&self) -> Option<u32> {
        self.results.rows.render_pass_number(self.index)
    }

    /// Its attributes, as keys and values.
    pub fn attributes(&self) -> impl Iterator<Item = (&'a str, &'a str)> + use<'a> {
        self.results.rows.attributes(self.index)
    }

    /// The value of one attribute.
    pub fn attribute(&self, key: &str) -> Option<&'a str> {
        self.attributes().find(|&(name, _)| name == key).map(|(_, value)| value)
    }

    /// The value of the named counter, or `None` if the table has no such column.
    pub fn value(&self, counter: &str) -> Option<Value> {
        self.results.column(counter)?.get(self.index)
    }

    /// A value per counter, in request order.
    pub fn values(&self) -> impl Iterator<Item = Value> + use<'a> {
        let index = self.index;
        self.results.columns.iter().filter_map(move |column| column.get(index))
    }

    /// GPUPerfAPI's layout: eight native-endian bytes per counter, in request order, with 0 for a
    /// missing value.
    pub fn flat(&self) -> Vec<u8> {
        let bits = self.results.columns.iter().filter_map(|column| column.bits().get(self.index));
        bits.flat_map(|bits| bits.to_ne_bytes()).collect()
    }
}

impl fmt::Debug for Row<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} {:?} ", self.kind(), self.id(), self.label())?;
        f.debug_list().entries(self.values()).finish()
    }
}

/// A row to add to a table with [`Results::push_row`].
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct RowDesc<'a> {
    /// The frame that it belongs to.
    pub frame: u32,
    /// The sample's id.
    pub id: u32,
    /// The index of an earlier row of the same frame that encloses it.
    pub parent: Option<usize>,
    /// What it brackets.
    pub kind: SampleKind,
    /// Its label.
    pub label: &'a str,
    /// Its attributes, as keys and values.
    pub attributes: &'a [(&'a str, &'a str)],
}

impl<'a> RowDesc<'a> {
    /// A row of frame 0 with no parent and no attributes.
    pub fn new(id: u32, kind: SampleKind, label: &'a str) -> Self {
        Self { frame: 0, id, parent: None, kind, label, attributes: &[] }
    }
}
