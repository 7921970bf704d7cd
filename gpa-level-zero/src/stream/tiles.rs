//! Lining up the reports of tiles, which each keep their own time and buffer.

use std::collections::VecDeque;

use super::streamer::MARKER;
use crate::{
    metrics::{Group, Report},
    sys::zet_typed_value_t,
};

/// The bit of `ReportReason` for a report that the period caused.
const TIMER: u64 = 1;

/// When a report was taken, in nanoseconds since its tile's first, and its marker or 0.
pub(super) type Stamp = (u64, u32);

#[derive(Default)]
struct Tile {
    stamps: VecDeque<Stamp>,
    values: Vec<zet_typed_value_t>,
    /// How many of `values` belong to reports that have been taken.
    taken: usize,
    /// The latest report's timestamp, its time as in a [`Stamp`], and how long it lasted.
    latest: Option<(Option<u64>, u64, u64)>,
}

/// The reports that have been read from the driver and not handed on.
pub(super) struct Backlog {
    tiles: Vec<Tile>,
    width: usize,
    period: u64,
    timestamp: Option<usize>,
    duration: Option<usize>,
    marker: Option<usize>,
    reason: Option<usize>,
    /// How many reports of one tile may wait for those of another.
    pub(super) most_waiting: usize,
}

impl Backlog {
    pub(super) fn new(group: &Group, period: u64, most_waiting: usize) -> Self {
        Self {
            tiles: Vec::new(),
            width: group.metrics.len(),
            period,
            timestamp: group.position("QueryBeginTime"),
            duration: group.duration,
            marker: group.position(MARKER),
            reason: group.position("ReportReason"),
            most_waiting,
        }
    }

    /// How many rows are there for certain.
    pub(super) fn ready(&self) -> usize {
        self.tiles.iter().map(|tile| tile.stamps.len()).min().unwrap_or(0)
    }

    /// Adds each tile's reports.
    pub(super) fn extend(&mut self, sets: &[&Report]) {
        self.tiles.resize_with(self.tiles.len().max(sets.len()), Tile::default);
        for (tile, values) in self.tiles.iter_mut().zip(sets) {
            tile.values.drain(..std::mem::take(&mut tile.taken));
            for report in values.chunks_exact(self.width) {
                let timestamp = Group::count(report, self.timestamp);
                let time = tile.latest.map_or(0, |(before, time, lasted)| {
                    // Timestamps wrap within minutes on some chips, at a width that no call tells.
                    let step = timestamp.zip(before).and_then(|(now, then)| now.checked_sub(then));
                    time.saturating_add(step.unwrap_or(lasted))
                });
                let lasted = Group::count(report, self.duration).unwrap_or(self.period);
                tile.latest = Some((timestamp, time, lasted));
                // On some chips the field holds noise in the timer's reports.
                let marked = Group::count(report, self.reason) != Some(TIMER);
                let marker = Group::count(report, self.marker).filter(|_| marked);
                tile.stamps.push_back((time, marker.unwrap_or(0) as u32));
                tile.values.extend_from_slice(report);
            }
        }
    }

    /// Takes the earliest report with those that the other tiles took at that time, and gives
    /// `row` one for each tile, empty where a tile has none.
    pub(super) fn take(&mut self, row: impl FnOnce(&[&Report])) -> Option<Stamp> {
        let overdue = self.tiles.iter().any(|tile| tile.stamps.len() > self.most_waiting);
        let earliest = *self.tiles.iter().filter_map(|tile| tile.stamps.front()).min()?;
        if self.ready() == 0 && !overdue {
            return None;
        }
        let (width, tolerance) = (self.width, self.period / 2);
        let matches = |&mut (time, marker): &mut Stamp| {
            time - earliest.0 <= tolerance && marker == earliest.1
        };
        let reports = self.tiles.iter_mut().map(|tile| {
            let length = tile.stamps.pop_front_if(matches).map_or(0, |_| width);
            tile.taken += length;
            &tile.values[tile.taken - length..tile.taken]
        });
        row(&reports.collect::<Vec<_>>());
        Some(earliest)
    }
}
