//! Finds the lines or blocks at which the shaders of changed samples do more work.

use std::{
    cmp::Reverse,
    collections::{BTreeSet, HashMap},
    fmt,
};

use gpa_core::Results;
use gpa_spirv::HotSpot;

use super::Diff;
use crate::{
    shaders::Used,
    text::{grouped, shorten},
};

/// How many places a report names, and the least share of the largest rise that one must have.
const MOST_PLACES: usize = 5;
const LEAST_SHARE: u64 = 20;
/// Listing a shader takes milliseconds.
const MOST_PIPELINES: usize = 200;
const LONGEST_PLACE: usize = 160;

/// A place that does more work.
#[derive(serde::Serialize)]
pub(super) struct Growth {
    shader: String,
    stage: String,
    place: String,
    /// `None` if the old shader has no such place.
    old_executions: Option<u64>,
    new_executions: u64,
    #[serde(skip)]
    rise: u64,
}

impl fmt::Display for Growth {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { shader, stage, place, old_executions, new_executions, .. } = self;
        let before = old_executions.map_or("new".into(), |count| format!("was {}", grouped(count)));
        let (count, place) = (grouped(*new_executions), shorten(place, LONGEST_PLACE));
        write!(f, "more work in {stage} shader {shader}, {count} executions ({before}), at {place}")
    }
}

pub(super) fn growth(diff: &Diff<'_>) -> Vec<Growth> {
    if diff.old.shaders.is_empty() || diff.new.shaders.is_empty() {
        return Vec::new();
    }
    let mut changes: Vec<_> = diff.changes.iter().collect();
    changes.sort_by_key(|change| !change.fails());
    let hash = |text: Option<&str>| u64::from_str_radix(text?, 16).ok();
    let pairs = changes.into_iter().filter_map(|change| {
        let [old, new] = diff.work_of(change.matched)?;
        hash(old.pipeline).zip(hash(new.pipeline))
    });
    let mut seen = BTreeSet::new();
    let pairs = pairs.filter(|&pair| seen.insert(pair)).take(MOST_PIPELINES);
    let mut all: Vec<_> = pairs
        .flat_map(|(old, new)| of_pipeline(hot_spots(diff.old, old), hot_spots(diff.new, new)))
        .collect();
    all.sort_by_key(|growth| Reverse(growth.rise));
    let least = all.first().map_or(0, |largest| largest.rise / LEAST_SHARE);
    all.into_iter().take_while(|growth| growth.rise >= least).take(MOST_PLACES).collect()
}

/// A place, after its stage and its shader's hash.
type Spot<'a> = (&'a str, u64, HotSpot);

/// `None` if a shader of the pipeline cannot be listed, or it has none.
fn hot_spots(results: &Results, pipeline: u64) -> Option<Vec<Spot<'_>>> {
    let mut all = Vec::new();
    for used in Used::all(results, |_, one| one.pipeline == pipeline) {
        let spots = used.listing().ok()?.hot_spots().into_iter();
        all.extend(spots.map(|spot| (used.stage(), used.shader.hash, spot)));
    }
    Some(all).filter(|all| !all.is_empty())
}

/// An edit renumbers lines and blocks, so the surest likeness is tried first.
fn of_pipeline(old: Option<Vec<Spot<'_>>>, new: Option<Vec<Spot<'_>>>) -> Vec<Growth> {
    let Some((old, new)) = old.zip(new) else { return Vec::new() };
    let likenesses: [fn(&HotSpot) -> Option<String>; 4] = [
        |spot| Some(format!("{:?}", (&spot.text, spot.executions, spot.work))),
        |spot| spot.text.clone(),
        |spot| Some(format!("{:?}", (&spot.site, &spot.function))),
        // A block that only runs more often.
        |spot| {
            Some(format!("{:?}", (spot.in_loop, spot.work.weight().checked_div(spot.executions)?)))
                .filter(|_| spot.text.is_none())
        },
    ];
    let (mut partners, mut is_taken) = (vec![None; new.len()], vec![false; old.len()]);
    for likeness in likenesses {
        let mut free: HashMap<_, Vec<_>> = HashMap::new();
        for (at, (stage, _, spot)) in old.iter().enumerate().rev().filter(|&(at, _)| !is_taken[at])
        {
            likeness(spot)
                .into_iter()
                .for_each(|key| free.entry((*stage, key)).or_default().push(at));
        }
        for ((stage, _, spot), partner) in
            new.iter().zip(&mut partners).filter(|(_, partner)| partner.is_none())
        {
            *partner = likeness(spot).and_then(|key| free.get_mut(&(*stage, key))?.pop());
            partner.iter().for_each(|&at| is_taken[at] = true);
        }
    }
    let growth = |((stage, shader, spot), partner): (&Spot<'_>, Option<usize>)| {
        let before = partner.map(|at| &old[at].2);
        Growth {
            shader: format!("{shader:016x}"),
            stage: (*stage).into(),
            place: spot.to_string(),
            old_executions: before.map(|before| before.executions),
            new_executions: spot.executions,
            rise: spot
                .work
                .weight()
                .saturating_sub(before.map_or(0, |before| before.work.weight())),
        }
    };
    new.iter().zip(partners).map(growth).filter(|growth| growth.rise > 0).collect()
}
