//! The rows of a table as a forest per frame. Nothing here recurses, so any depth is safe.

use std::collections::{BTreeSet, HashMap};

use gpa_core::{Results, Row, SampleKind};

pub(crate) struct Frame {
    pub(crate) number: u32,
    /// The rows without a parent. An empty frame has none.
    pub(crate) roots: Vec<usize>,
}

pub(crate) struct Tree {
    /// In the order of their first rows. An empty one stands before the first with a higher number.
    pub(crate) frames: Vec<Frame>,
    pub(crate) depths: Vec<u32>,
    /// The children of row `r` are `children[starts[r]..starts[r + 1]]`.
    starts: Vec<usize>,
    children: Vec<usize>,
}

impl Tree {
    pub(crate) fn new(results: &Results) -> Self {
        let mut frames: Vec<Frame> = Vec::new();
        let mut position_of_frame = HashMap::new();
        let mut depths = vec![0; results.len()];
        let mut starts = vec![0; results.len() + 1];
        for row in results.rows() {
            if let Some(parent) = parent_index(row) {
                depths[row.index()] = depths[parent] + 1;
                starts[parent] += 1;
            } else {
                let position = *position_of_frame.entry(row.frame()).or_insert_with(|| {
                    frames.push(Frame { number: row.frame(), roots: Vec::new() });
                    frames.len() - 1
                });
                frames[position].roots.push(row.index());
            }
        }
        // Counts become ends; filling each list from its end then leaves its start.
        for row in 1..starts.len() {
            starts[row] += starts[row - 1];
        }
        let mut children = vec![0; starts[results.len()]];
        for row in results.rows().rev() {
            if let Some(parent) = parent_index(row) {
                starts[parent] -= 1;
                children[starts[parent]] = row.index();
            }
        }
        let empty = results.empty_frames.iter().filter(|n| !position_of_frame.contains_key(*n));
        let frames = with_empty_frames(frames, empty.copied().collect());
        Self { frames, depths, starts, children }
    }

    pub(crate) fn children(&self, row: usize) -> &[usize] {
        &self.children[self.starts[row]..self.starts[row + 1]]
    }

    /// The rows without a parent, of every frame.
    pub(crate) fn roots(&self) -> impl Iterator<Item = usize> + Clone {
        self.frames.iter().flat_map(|frame| frame.roots.iter().copied())
    }

    /// `roots` and everything below them, each row right before its children. `arrange` may
    /// reorder each list of siblings.
    pub(crate) fn walk(&self, roots: &[usize], arrange: impl Fn(&mut [usize])) -> Vec<usize> {
        let (mut order, mut pending) = (Vec::new(), Vec::new());
        let mut siblings = roots;
        loop {
            let start = pending.len();
            pending.extend_from_slice(siblings);
            arrange(&mut pending[start..]);
            pending[start..].reverse();
            let Some(row) = pending.pop() else { return order };
            order.push(row);
            siblings = self.children(row);
        }
    }

    /// Per row, whether it is a smallest piece of work: a command, or a sample with nothing
    /// inside it. No such row lies inside another, so they can be ranked against each other.
    pub(crate) fn work_items(&self, results: &Results) -> Vec<bool> {
        let mut is_item = vec![false; results.len()];
        let mut in_item = vec![false; results.len()];
        for row in results.rows() {
            let at = row.index();
            let inside = parent_index(row).is_some_and(|parent| in_item[parent]);
            let is_command = !matches!(row.kind(), SampleKind::Region | SampleKind::RenderPass);
            is_item[at] = !inside && (is_command || self.children(at).is_empty());
            in_item[at] = inside || is_item[at];
        }
        is_item
    }
}

fn with_empty_frames(frames: Vec<Frame>, empty: BTreeSet<u32>) -> Vec<Frame> {
    let mut empty = empty.into_iter().map(|number| Frame { number, roots: Vec::new() }).peekable();
    let mut all = Vec::new();
    for frame in frames {
        all.extend(std::iter::from_fn(|| empty.next_if(|next| next.number < frame.number)));
        all.push(frame);
    }
    all.extend(empty);
    all
}

pub(crate) fn parent_index(row: Row<'_>) -> Option<usize> {
    row.parent().map(|parent| parent.index())
}
