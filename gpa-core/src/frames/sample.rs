//! What a caller reads of one sample's history.

use std::{fmt, ops::Range, time::Instant};

use super::{
    Statistics,
    history::{History, Node},
    paths::{Path, PathId},
};
use crate::{Error, SampleKind};

/// A sample as the frame profiler has seen it over many frames.
#[derive(Clone, Copy)]
pub struct FrameSample<'a> {
    pub(super) history: &'a History,
    pub(super) key: PathId,
    pub(super) node: &'a Path<Node>,
    pub(super) frames: u64,
}

impl<'a> FrameSample<'a> {
    /// Its label.
    pub fn label(&self) -> &'a str {
        &self.node.label
    }

    /// How many earlier siblings have the same label.
    pub fn occurrence(&self) -> u32 {
        self.node.occurrence
    }

    /// What it brackets.
    pub fn kind(&self) -> SampleKind {
        self.node.value.kind
    }

    /// The sample that encloses it.
    pub fn parent(&self) -> Option<Self> {
        self.history.sample(self.node.parent?, self.frames)
    }

    /// How many samples enclose it.
    pub fn depth(&self) -> usize {
        std::iter::successors(self.parent(), Self::parent).count()
    }

    /// Its position among the [`samples`](super::FrameProfiler::samples), unless the latest
    /// finished frame lacks it.
    pub fn index(&self) -> Option<usize> {
        let row = self.node.value.row as usize;
        (self.history.latest.keys.get(row) == Some(&self.key)).then_some(row)
    }

    /// Its children in the latest finished frame, in execution order.
    pub fn children(&self) -> impl Iterator<Item = FrameSample<'a>> + use<'a> {
        let Self { history, frames, .. } = *self;
        let rows = self.index().into_iter().flat_map(|row| history.latest.rows.children(row));
        rows.filter_map(move |row| history.sample(history.latest.keys[row], frames))
    }

    /// Its attributes in the latest finished frame, as keys and values.
    pub fn attributes(&self) -> impl Iterator<Item = (&'a str, &'a str)> + use<'a> {
        let rows = &self.history.latest.rows;
        self.index().into_iter().flat_map(|row| rows.attributes(row))
    }

    /// The value of one attribute.
    pub fn attribute(&self, key: &str) -> Option<&'a str> {
        self.attributes().find(|&(name, _)| name == key).map(|(_, value)| value)
    }

    /// The labels of its ancestors and then its own.
    pub fn path(&self) -> Vec<&'a str> {
        let lineage = std::iter::successors(Some(*self), Self::parent);
        let mut path: Vec<_> = lineage.map(|sample| sample.label()).collect();
        path.reverse();
        path
    }

    /// How a counter has behaved, once a frame has measured it.
    ///
    /// A name that the profiler has never had gives `None` too, and once an error from
    /// [`take_error`](super::FrameProfiler::take_error).
    pub fn statistics(&self, counter: &str) -> Option<Statistics> {
        self.try_statistics(counter).unwrap_or_else(|error| {
            self.history.note_unknown(counter, error);
            None
        })
    }

    /// [`statistics`](Self::statistics), with an error if the profiler does not measure the counter.
    pub fn try_statistics(&self, counter: &str) -> Result<Option<Statistics>, Error> {
        let counters = self.history.counters();
        match counters.iter().zip(&self.node.value.windows).find(|(info, _)| info.is_named(counter))
        {
            Some((info, window)) => Ok(window.statistics(info.value_type, self.frames)),
            None => Err(Error::NotProfiled {
                name: counter.into(),
                measured: counters.iter().map(|info| info.name.clone()).collect(),
            }),
        }
    }

    /// When the GPU last ran it, on the CPU's clock. This needs `ExecutionStart`, `ExecutionEnd`
    /// and a device with calibrated timestamps.
    pub fn cpu_span(&self) -> Option<Range<Instant>> {
        self.node.value.cpu_span.clone()
    }
}

impl fmt::Debug for FrameSample<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "FrameSample({:?})", self.path())
    }
}
