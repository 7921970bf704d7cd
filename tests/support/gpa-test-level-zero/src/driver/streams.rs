//! Metric streamers, whose buffers hold twice the notify count and then lose their oldest reports.

use std::{collections::VecDeque, time::Instant};

use super::{Array, Command, Driver, Handle, Outcome, Report, STALE, devices::*, raw_data};
use crate::types::*;

/// Periods are this many nanoseconds times a power of two.
const SHORTEST_PERIOD: u32 = 625;
/// Report timestamps wrap after this many nanoseconds, and start close to it.
const WRAP: u64 = 223_000_000_000;
const START: u64 = WRAP - 1_000_000_000;

#[derive(Clone, Default)]
struct Tile {
    reports: VecDeque<Report>,
    periods: u64,
    /// Work since the last report.
    bytes: u64,
    overflowed: bool,
}

pub(super) struct Streamer {
    pub(super) device: usize,
    pub(super) group: usize,
    pub(super) event: Handle,
    period: u64,
    notify_count: usize,
    opened: Instant,
    tiles: Vec<Tile>,
}

impl Streamer {
    pub(super) fn count(&mut self, device: usize, bytes: u64) {
        for (index, tile) in self.tiles.iter_mut().enumerate().filter(|_| device == self.device) {
            tile.bytes += share(device, index, bytes);
        }
    }

    /// The timer's report covers a period. A marker's covers no time, and leaves work to the next.
    fn report(&mut self, index: usize, marker: u32) {
        let tile = &mut self.tiles[index];
        let timer = marker == 0;
        let report = Report {
            group: self.group as u64,
            tile: index as u64,
            // Each tile has a clock of its own.
            begin: (START + index as u64 * 7_000_000 + tile.periods * self.period) % WRAP,
            nanoseconds: if timer { self.period } else { 0 },
            bytes: if timer { std::mem::take(&mut tile.bytes) } else { 0 },
            marker: marker.into(),
            flag: 0,
        };
        tile.periods += u64::from(timer);
        if tile.reports.len() == 2 * self.notify_count {
            tile.reports.pop_front();
            tile.overflowed = true;
        }
        tile.reports.push_back(report);
    }
}

impl Driver {
    pub(super) fn tick(&mut self, periods: u64, only: Option<usize>) {
        for streamer in self.streamers.values_mut() {
            for tile in (0..streamer.tiles.len()).filter(|&tile| only.is_none_or(|t| t == tile)) {
                (0..periods).for_each(|_| streamer.report(tile, 0));
            }
        }
    }

    /// Makes the reports that are due, and signals where enough have gathered.
    pub(super) fn advance_streams(&mut self) {
        for streamer in self.streamers.values_mut() {
            let due = streamer.opened.elapsed().as_nanos() as u64 / streamer.period;
            for tile in (0..streamer.tiles.len()).filter(|_| !self.settings.manual_time) {
                (streamer.tiles[tile].periods..due).for_each(|_| streamer.report(tile, 0));
            }
            if streamer.tiles.iter().any(|tile| tile.reports.len() >= streamer.notify_count) {
                self.events.entry(streamer.event).and_modify(|event| event.signalled = true);
            }
        }
    }

    pub(super) fn mark(&mut self, streamer: Handle, value: u32) -> Outcome {
        self.advance_streams();
        let streamer = self.streamers.get_mut(&streamer).ok_or(STALE)?;
        (0..streamer.tiles.len()).for_each(|tile| streamer.report(tile, value));
        Ok(())
    }
}

entries! {
    fn zetMetricStreamerOpen(
        driver, context: Handle, on: Handle, group: Handle, desc: &mut zet_metric_streamer_desc_t,
        event: Handle, to: &mut Handle
    ) {
        driver.contexts.get(&context).ok_or(STALE)?;
        let (device, (owner, group)) = (device(on)?, driver.group(group)?);
        if driver.streamers.values().any(|streamer| overlap(streamer.device, device)) {
            return Err(ZE_RESULT_ERROR_HANDLE_OBJECT_IN_USE);
        }
        if driver.pools.values().any(|pool| overlap(pool.device, device)) {
            return Err(ZE_RESULT_ERROR_NOT_AVAILABLE);
        }
        let fits = owner == device && driver.groups[group].over_time;
        driver.require(fits && driver.is_active(device, group), "no active time-based group")?;
        if driver.settings.other_process {
            return Err(ZE_RESULT_ERROR_UNKNOWN);
        }
        if event != 0 {
            driver.require_host_visible(event)?;
        }
        let multiple = (desc.samplingPeriod / SHORTEST_PERIOD).max(1);
        desc.samplingPeriod = SHORTEST_PERIOD << multiple.ilog2();
        desc.notifyEveryNReports = desc.notifyEveryNReports.clamp(4, 32_768).next_power_of_two();
        *to = driver.handle();
        let streamer = Streamer {
            device,
            group,
            event,
            period: desc.samplingPeriod.into(),
            notify_count: desc.notifyEveryNReports as usize,
            opened: Instant::now(),
            tiles: vec![Tile::default(); units(device).len()],
        };
        driver.streamers.insert(*to, streamer);
        Ok(())
    }

    fn zetMetricStreamerClose(driver, streamer: Handle) {
        driver.require(!driver.is_busy(streamer), "a streamer was closed before its marker ran")?;
        driver.streamers.remove(&streamer).map(drop).ok_or(STALE)
    }

    fn zetMetricStreamerReadData(driver, handle: Handle, limit: u32, size: &mut usize, to: Array<u8>) {
        driver.run()?;
        driver.advance_streams();
        let streamer = driver.streamers.get_mut(&handle).ok_or(STALE)?;
        // As in Intel's driver, the limit holds for each tile and only sizes the buffer.
        let tiles = streamer.tiles.len();
        let (header, each) = (raw_data::header_size(tiles), Report::SIZE * tiles);
        if *size == 0 {
            *size = header + (limit as usize).min(2 * streamer.notify_count) * each;
            return Ok(());
        }
        let room = (*size - header) / each;
        let mut data = raw_data::Writer::new(to, *size, tiles);
        let outcome = streamer.tiles.iter_mut().enumerate().try_for_each(|(index, tile)| {
            let reports: Vec<_> = tile.reports.drain(..room.min(tile.reports.len())).collect();
            let dropped = std::mem::take(&mut tile.overflowed);
            // A root device gives up at this tile, whose reports it has already taken.
            if !dropped || tiles == 1 {
                data.add(index, &reports);
            }
            if dropped { Err(ZE_RESULT_WARNING_DROPPED_DATA) } else { Ok(()) }
        });
        *size = data.size;
        outcome
    }

    fn zetCommandListAppendMetricStreamerMarker(driver, list: Handle, streamer: Handle, value: u32) {
        driver.streamers.get(&streamer).ok_or(STALE)?;
        driver.append(list, Vec::new(), Some(Command::Marker { streamer, value }), 0)
    }
}
