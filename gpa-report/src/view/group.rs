//! Splits the work into groups, so that each piece counts in exactly one.

use std::collections::HashMap;

use gpa_core::{Results, Row, SampleKind};

use super::GroupBy;
use crate::{
    text::{own_label, sample_path},
    tree::parent_index,
};

#[derive(Default)]
pub(crate) struct Group {
    pub(crate) name: String,
    /// The rows whose values add up to the group's. None lies inside another.
    pub(crate) rows: Vec<usize>,
    pub(crate) draws: usize,
    pub(crate) dispatches: usize,
}

/// The group of the rows that have no key.
const REST: usize = 0;

/// The groups that hold some of the `kept` rows.
pub(super) fn groups(results: &Results, key: GroupBy, kept: &[bool]) -> Vec<Group> {
    let (mut groups, group_of) = assign(results, key);
    // A row stands for everything inside it only if all of that is in its group.
    let mut is_whole = kept.to_vec();
    for row in results.rows().rev() {
        if let Some(parent) = parent_index(row) {
            is_whole[parent] &= is_whole[row.index()] && group_of[row.index()] == group_of[parent];
        }
    }
    for row in results.rows().filter(|row| is_whole[row.index()]) {
        let group = &mut groups[group_of[row.index()]];
        group.draws += usize::from(row.kind() == SampleKind::Draw);
        group.dispatches += usize::from(row.kind() == SampleKind::Dispatch);
        if !parent_index(row).is_some_and(|parent| is_whole[parent]) {
            group.rows.push(row.index());
        }
    }
    groups.rotate_left(1);
    groups.retain(|group| !group.rows.is_empty());
    if key == GroupBy::Frame && !kept.contains(&false) {
        let empty = |&number| Group { name: frame_name(number), ..Group::default() };
        groups.extend(results.empty_frames.iter().map(empty));
    }
    groups
}

fn frame_name(number: u32) -> String {
    format!("frame {number}")
}

/// Empty groups, and each row's position among them.
pub(crate) fn assign(results: &Results, key: GroupBy) -> (Vec<Group>, Vec<usize>) {
    let rest = match key {
        GroupBy::Pipeline => "(no pipeline)",
        GroupBy::RenderPass => "(outside render passes)",
        GroupBy::Label => "(no label)",
        GroupBy::Frame => "(no frame)",
    };
    let mut groups = vec![Group { name: rest.into(), ..Group::default() }];
    let mut position_of = HashMap::new();
    let mut passes_seen = HashMap::new();
    let mut group_of: Vec<usize> = Vec::with_capacity(results.len());
    for row in results.rows() {
        let inherited = parent_index(row).map_or(REST, |parent| group_of[parent]);
        let own = match key {
            GroupBy::Pipeline => row.attribute("pipeline").map(String::from),
            GroupBy::Frame => (inherited == REST).then(|| frame_name(row.frame())),
            GroupBy::Label => own_label(row).map(String::from),
            GroupBy::RenderPass => (row.kind() == SampleKind::RenderPass && inherited == REST)
                .then(|| pass_name(row, &mut passes_seen)),
        };
        group_of.push(own.map_or(inherited, |own| {
            *position_of.entry(own).or_insert_with_key(|own| {
                let name = match row.attribute("pipeline_name") {
                    Some(name) if key == GroupBy::Pipeline => format!("{name} [{own}]"),
                    _ => own.clone(),
                };
                groups.push(Group { name, ..Group::default() });
                groups.len() - 1
            })
        }));
    }
    (groups, group_of)
}

/// Labelled passes that look alike are numbered within their frame, so each joins the same pass of other
/// frames.
fn pass_name(row: Row<'_>, seen: &mut HashMap<(u32, String), usize>) -> String {
    let path = sample_path(row);
    match *seen.entry((row.frame(), path.clone())).and_modify(|count| *count += 1).or_insert(1) {
        1 => path,
        nth => format!("{path} #{nth}"),
    }
}
