//! What makes a row of one capture the same as a row of another.

use std::{borrow::Cow, collections::HashSet};

use gpa_core::{Column, Results, Row};

use super::counters::{additive, repeatable};
use crate::{
    numbers::finite,
    tree::Tree,
    work::{Work, hash},
};

/// A row among its siblings, from its coarsest trait to its finest.
#[derive(Clone, Copy, Default)]
pub(super) struct Signature {
    /// The kind and the label.
    pub(super) name: u64,
    /// The name and the pipeline. Pipelines that only one capture has count as one, since an
    /// edited shader gives a new id.
    pub(super) family: u64,
    /// The name, the pipeline and the arguments. Rows match if this does.
    pub(super) identity: u64,
    /// The identity and every detail, which tell identical-looking rows apart.
    pub(super) whole: u64,
    /// A byte per detail, so that two rows can be partly alike.
    details: [u8; DETAILS],
    /// The logarithm of the sum of its values.
    size: u8,
}

pub(super) const DETAILS: usize = 8;
/// The counters share this many details; the rest describe a row's objects and contents.
const COUNTER_DETAILS: usize = 5;

impl Signature {
    pub(super) fn differing_details(&self, other: &Self) -> u64 {
        self.details.iter().zip(&other.details).map(|(a, b)| u64::from(a != b)).sum()
    }

    /// From 0 to 17: how unlikely it is that one row became the other, by pipeline and then size.
    pub(super) fn distance(&self, other: &Self) -> u64 {
        let sizes = u8::BITS - self.size.abs_diff(other.size).leading_zeros();
        u64::from(self.family != other.family) * 9 + u64::from(sizes)
    }
}

/// A signature per row of the old and of the new capture.
pub(super) fn signatures(captures: [&Results; 2], trees: [&Tree; 2]) -> [Vec<Signature>; 2] {
    let [old, new] = captures;
    let [old_pipelines, new_pipelines]: [HashSet<_>; 2] =
        captures.map(|results| results.rows().filter_map(|row| Work::of(row).pipeline).collect());
    let pipelines = &old_pipelines & &new_pipelines;
    let lacks_size = |row: Row<'_>| {
        is_copy2(row.label()) && Work::of(row).arguments.is_some_and(|text| !text.contains(SIZE))
    };
    let has_copy_sizes = !old.rows().chain(new.rows()).any(lacks_size);
    let repeatable = repeatable(old, new);
    let sized_by = if repeatable.is_empty() { additive(old, new) } else { repeatable.clone() };
    [0, 1].map(|side| {
        let own = |columns: &[[_; 2]]| columns.iter().map(|both| both[side]).collect();
        let (repeatable, sized_by) = (own(&repeatable), own(&sized_by));
        Signer { pipelines: &pipelines, has_copy_sizes, repeatable, sized_by }
            .sign(captures[side], trees[side])
    })
}

struct Signer<'a> {
    /// Those that both captures have.
    pipelines: &'a HashSet<&'a str>,
    has_copy_sizes: bool,
    /// The columns that the same work always fills alike.
    repeatable: Vec<&'a Column>,
    sized_by: Vec<&'a Column>,
}

impl Signer<'_> {
    fn sign(&self, results: &Results, tree: &Tree) -> Vec<Signature> {
        let mut signatures = vec![Signature::default(); results.len()];
        for row in results.rows().rev() {
            let (at, work) = (row.index(), Work::of(row));
            let name = hash((work.kind, work.label));
            let family = hash((name, work.pipeline.filter(|id| self.pipelines.contains(id))));
            let arguments = self.arguments(work);
            let identity = hash((name, Work { arguments: arguments.as_deref(), ..work }.command()));
            let inside = tree.children(at).iter().map(|&child| &signatures[child]);
            let mut details = [0; DETAILS];
            // Neither the sum nor the least depends on the order of the contents.
            details[COUNTER_DETAILS..].copy_from_slice(&[
                hash((work.target, work.objects)),
                inside.clone().map(|child| child.whole).fold(0, u64::wrapping_add),
                inside.map(|child| child.identity).min().unwrap_or(0),
            ]);
            for (position, column) in self.repeatable.iter().enumerate() {
                let detail = &mut details[position % COUNTER_DETAILS];
                *detail = hash((*detail, column.bits()[at]));
            }
            let whole = hash((identity, details));
            let sum: f64 = self.sized_by.iter().filter_map(|column| finite(column, at)).sum();
            let (details, size) = (details.map(|bits| bits as u8), (sum.ln_1p() * 6.0) as u8);
            signatures[at] = Signature { name, family, identity, whole, details, size };
        }
        signatures
    }

    /// As gpa 0.1 wrote them, so that its baselines still match: `VK_WHOLE_SIZE` was -1, and
    /// `vkCmdCopyBuffer2` had no size.
    fn arguments<'a>(&self, work: Work<'a>) -> Option<Cow<'a, str>> {
        let text = work.arguments?;
        Some(if !self.has_copy_sizes && is_copy2(work.label) {
            text.split(SIZE).next().unwrap_or(text).into()
        } else if let Some(start) = text.strip_suffix("=VK_WHOLE_SIZE") {
            format!("{start}=-1").into()
        } else {
            text.into()
        })
    }
}

const SIZE: &str = " size=";

fn is_copy2(label: &str) -> bool {
    label.starts_with("vkCmdCopyBuffer2")
}
