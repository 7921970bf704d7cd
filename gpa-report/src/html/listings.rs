//! The shader listings that the page holds: those of the costliest pipelines, cut to a size.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
};

use gpa_spirv::{Line, Listing};
use serde::Serialize;

use crate::{numbers::finite, shaders::Used, text::shorten, view::View};

/// Listing a shader takes milliseconds.
const MOST_PIPELINES: usize = 100;
/// No pipeline is added once the listings have about this size.
const MOST_BYTES: usize = 3 << 20;
/// What a line takes in JSON besides its text.
const BYTES_PER_LINE: usize = 90;
const MOST_LINES: usize = 400;
/// How many lines stay on each side of a costly one where a listing is cut.
const CONTEXT: usize = 4;
const LONGEST_LINE: usize = 240;
const HOT_SPOTS: usize = 3;

/// `ShaderListing` in page/types.d.ts.
#[derive(Default, Serialize)]
pub(super) struct ShaderListing {
    hash: String,
    stage: String,
    /// Why there are no lines.
    problem: Option<String>,
    weight: f64,
    hot_spots: Vec<(f64, String)>,
    length: usize,
    lines: Vec<ListedLine>,
}

#[derive(Serialize)]
struct ListedLine {
    /// Its position in the whole listing.
    at: usize,
    /// Only where it changes.
    file: Option<String>,
    number: Option<u32>,
    text: String,
    executions: Option<f64>,
    /// Of the shader's work.
    share: f32,
}

/// Each pipeline's shaders, by the value of its attribute `pipeline`.
pub(super) fn listings<'a>(view: &View<'a>) -> BTreeMap<&'a str, Vec<ShaderListing>> {
    let (mut all, mut bytes) = (BTreeMap::new(), 0);
    for (pipeline, hash) in costliest_pipelines(view) {
        let used = Used::all(view.results, |_, one| one.pipeline == hash);
        let shaders: Vec<_> = used.iter().map(shader).collect();
        let lines = shaders.iter().flat_map(|shader| &shader.lines);
        let file = |line: &ListedLine| line.file.as_ref().map_or(0, String::len);
        bytes += lines.map(|line| line.text.len() + file(line) + BYTES_PER_LINE).sum::<usize>();
        all.extend((!shaders.is_empty()).then_some((pipeline, shaders)));
        if bytes >= MOST_BYTES || all.len() == MOST_PIPELINES {
            break;
        }
    }
    all
}

fn costliest_pipelines<'a>(view: &View<'a>) -> Vec<(&'a str, u64)> {
    let results = view.results;
    if results.shaders.is_empty() {
        return Vec::new();
    }
    let mut costs = BTreeMap::new();
    for row in results.rows() {
        let Some(pipeline) = row.attribute("pipeline") else { continue };
        let cost = view.cost.and_then(|cost| finite(&results.columns()[cost], row.index()));
        *costs.entry(pipeline).or_insert(0.0) += cost.unwrap_or(0.0);
    }
    let mut costs = Vec::from_iter(costs);
    costs.sort_by(|a, b| b.1.total_cmp(&a.1));
    let with_hash = |(text, _)| Some((text, u64::from_str_radix(text, 16).ok()?));
    costs.into_iter().filter_map(with_hash).collect()
}

fn shader(used: &Used<'_>) -> ShaderListing {
    let (hash, stage) = (format!("{:016x}", used.shader.hash), used.stage().into());
    let named = ShaderListing { hash, stage, ..ShaderListing::default() };
    let listing = match used.listing() {
        Ok(listing) => listing,
        Err(error) => return ShaderListing { problem: Some(error.to_string()), ..named },
    };
    let weight: f64 = listing.lines.iter().map(|line| line.work.weight() as f64).sum();
    let share = |part: u64| part as f64 / weight.max(1.0);
    let spots = listing.hot_spots().into_iter().take(HOT_SPOTS);
    let hot_spots = spots
        .map(|spot| (share(spot.work.weight()), shorten(&spot.to_string(), LONGEST_LINE).into()))
        .collect();
    let mut last_file = "";
    let mut lines = Vec::new();
    for at in kept_lines(&listing) {
        let Line { place, text, executions, work } = &listing.lines[at];
        let file = place.as_ref().map(|place| &*place.file).filter(|&file| file != last_file);
        last_file = file.unwrap_or(last_file);
        lines.push(ListedLine {
            at,
            file: file.map(|file| shorten(file, LONGEST_LINE).into()),
            number: place.as_ref().map(|place| place.line),
            text: shorten(text, LONGEST_LINE).replace('\t', "    "),
            executions: executions.map(|count| count as f64),
            share: share(work.weight()) as f32,
        });
    }
    ShaderListing { weight, hot_spots, length: listing.lines.len(), lines, ..named }
}

/// The positions of all lines, or of those around the costliest if there are too many.
fn kept_lines(listing: &Listing) -> Vec<usize> {
    let length = listing.lines.len();
    let mut by_weight: Vec<_> = (0..length).collect();
    if length <= MOST_LINES {
        return by_weight;
    }
    let weight = |at: usize| listing.lines[at].work.weight();
    by_weight.sort_by_key(|&at| Reverse(weight(at)));
    let mut kept = BTreeSet::new();
    for at in by_weight {
        if kept.len() + 2 * CONTEXT >= MOST_LINES || (weight(at) == 0 && !kept.is_empty()) {
            break;
        }
        kept.extend(at.saturating_sub(CONTEXT)..length.min(at + CONTEXT + 1));
    }
    kept.into_iter().collect()
}
