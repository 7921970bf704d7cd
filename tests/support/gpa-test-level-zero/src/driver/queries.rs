//! Metric queries, and calculating values from raw data.

use super::{Array, Command, Driver, Engine, Handle, Outcome, Report, STALE, devices::*, raw_data};
use crate::{device::TILED, types::*};

pub(super) struct Pool {
    pub(super) device: usize,
    group: usize,
    skips: bool,
    taken: Vec<bool>,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Fresh,
    Counting,
    Ended,
    Flushed,
}

pub(super) struct Query {
    pool: Handle,
    pub(super) device: usize,
    pub(super) group: usize,
    pub(super) skips: bool,
    stage: Stage,
    begin: u64,
    pub(super) bytes: u64,
    flag: u64,
}

impl Query {
    pub(super) fn is_counting(&self) -> bool {
        self.stage == Stage::Counting
    }
}

impl Driver {
    pub(super) fn require_active(&mut self, command: &Command) -> Outcome {
        let Command::Begin(query) = command else { return Ok(()) };
        let query = self.queries.get(query).ok_or(STALE)?;
        let active = query.skips || self.is_active(query.device, query.group);
        self.require(active, "a query runs while its group is not active")
    }

    pub(super) fn begin_query(&mut self, engine: &mut Engine, handle: Handle) -> Outcome {
        let query = self.queries.get_mut(&handle).ok_or(STALE)?;
        let (fresh, group, skips) = (query.stage == Stage::Fresh, query.group, query.skips);
        (query.stage, query.begin) = (Stage::Counting, self.ticks * NANOSECONDS_PER_TICK);
        let alike = |open: &Query| open.skips == skips && open.group == group;
        let nested = engine.open.iter().filter_map(|open| self.queries.get(open)).any(alike);
        engine.skipping |= skips;
        engine.open.push(handle);
        self.require(fresh && !nested, "a query began without a reset, or inside another")
    }

    pub(super) fn end_query(&mut self, engine: &mut Engine, handle: Handle) -> Outcome {
        self.require(engine.open.contains(&handle), "a query ended that had not begun")?;
        let query = self.queries.get_mut(&handle).ok_or(STALE)?;
        (query.stage, query.flag) = (Stage::Ended, std::mem::take(&mut self.settings.flag));
        engine.skipping &= !query.skips;
        engine.open.retain(|&open| open != handle);
        engine.unflushed.push(handle);
        Ok(())
    }

    pub(super) fn flush_queries(&mut self, engine: &mut Engine) {
        for query in engine.unflushed.drain(..) {
            let ended = self.queries.get_mut(&query).filter(|query| query.stage == Stage::Ended);
            ended.into_iter().for_each(|query| query.stage = Stage::Flushed);
        }
    }

    fn require_idle(&mut self, handle: Handle) -> Outcome {
        self.queries.get(&handle).ok_or(STALE)?;
        self.require(!self.is_busy(handle), "a query was reset or destroyed while in use")
    }

    /// The values of each tile.
    fn calculate(&mut self, group: Handle, data: &[u8]) -> Outcome<Vec<Vec<zet_typed_value_t>>> {
        let (device, group) = self.group(group)?;
        let reports = raw_data::reports(data, units(device).len());
        self.require(reports.is_some(), "raw data was cut, or has an earlier read's sizes")?;
        let reports = reports.unwrap_or_default();
        let mut sets =
            vec![Vec::new(); if self.settings.one_set { 1 } else { units(device).len() }];
        for report in &reports {
            self.require(report.group == group as u64, "raw data of another group")?;
            let values = self.groups[group].metrics.iter().map(|metric| metric.value(report));
            sets.get_mut(report.tile as usize)
                .into_iter()
                .for_each(|set| set.extend(values.clone()));
        }
        match (reports.is_empty(), device) {
            (false, _) => Ok(sets),
            (true, TILED) => Err(ZE_RESULT_ERROR_INVALID_SIZE),
            (true, _) => Err(ZE_RESULT_NOT_READY),
        }
    }
}

entries! {
    fn zetMetricQueryPoolCreate(
        driver, context: Handle, on: Handle, group: Handle, desc: &zet_metric_query_pool_desc_t,
        to: &mut Handle
    ) {
        driver.contexts.get(&context).ok_or(STALE)?;
        let (owner, group) = driver.group(group)?;
        let fits = owner == device(on)? && !driver.groups[group].over_time;
        driver.require(fits, "a pool's group is time-based, or of another device")?;
        if driver.streamers.values().any(|streamer| overlap(streamer.device, owner)) {
            return Err(ZE_RESULT_ERROR_NOT_AVAILABLE);
        }
        *to = driver.handle();
        let skips = desc.r#type == ZET_METRIC_QUERY_POOL_TYPE_EXECUTION;
        let taken = vec![false; desc.count as usize];
        driver.pools.insert(*to, Pool { device: owner, group, skips, taken });
        Ok(())
    }

    fn zetMetricQueryPoolDestroy(driver, pool: Handle) {
        let empty = driver.queries.values().all(|query| query.pool != pool);
        driver.require(empty, "a pool was destroyed before its queries")?;
        driver.pools.remove(&pool).map(drop).ok_or(STALE)
    }

    fn zetMetricQueryCreate(driver, pool: Handle, index: u32, to: &mut Handle) {
        let Pool { device, group, skips, ref mut taken } = *driver.pools.get_mut(&pool).ok_or(STALE)?;
        let free = taken.get_mut(index as usize).is_some_and(|taken| !std::mem::replace(taken, true));
        driver.require(free, "a query's index is out of range, or taken")?;
        *to = driver.handle();
        let stage = Stage::Fresh;
        let query = Query { pool, device, group, skips, stage, begin: 0, bytes: 0, flag: 0 };
        driver.queries.insert(*to, query);
        Ok(())
    }

    fn zetMetricQueryDestroy(driver, query: Handle) {
        driver.require_idle(query)?;
        driver.queries.remove(&query).map(drop).ok_or(STALE)
    }

    fn zetMetricQueryReset(driver, query: Handle) {
        driver.require_idle(query)?;
        let query = driver.queries.get_mut(&query).ok_or(STALE)?;
        (query.stage, query.bytes) = (Stage::Fresh, 0);
        Ok(())
    }

    fn zetMetricQueryGetData(driver, query: Handle, size: &mut usize, to: Array<u8>) {
        let Query { device, group, stage, begin, bytes, flag, .. } =
            *driver.queries.get(&query).ok_or(STALE)?;
        driver.require(stage == Stage::Flushed, "a query was read before its end and a barrier")?;
        driver.require(driver.is_active(device, group), "a query was read after deactivation")?;
        let mut data = raw_data::Writer::new(to, *size, units(device).len());
        for tile in 0..units(device).len() {
            let bytes = share(device, tile, bytes);
            let (group, nanoseconds) = (group as u64, bytes * NANOSECONDS_PER_TICK);
            // Only the last tile has the flag, so that the first stays readable.
            let flag = if tile + 1 == units(device).len() { flag } else { 0 };
            let report = Report { group, tile: tile as u64, begin, nanoseconds, bytes, marker: 0, flag };
            data.add(tile, &[report]);
        }
        *size = data.size;
        Ok(())
    }

    fn zetCommandListAppendMetricQueryBegin(driver, list: Handle, query: Handle) {
        let Query { device, skips, .. } = *driver.queries.get(&query).ok_or(STALE)?;
        if skips && overlap(device, TILED) {
            return Err(ZE_RESULT_ERROR_UNKNOWN);
        }
        let same = driver.lists.get(&list).ok_or(STALE)?.device == device;
        driver.require(same, "a query was appended to another device's list")?;
        if driver.engines.contains_key(&list) {
            driver.require_active(&Command::Begin(query))?;
        }
        driver.append(list, Vec::new(), Some(Command::Begin(query)), 0)
    }

    fn zetCommandListAppendMetricQueryEnd(
        driver, list: Handle, query: Handle, signal: Handle, count: u32, _waits: Handle
    ) {
        driver.require(count == 0, "a query's end takes no wait events")?;
        driver.append(list, Vec::new(), Some(Command::End(query)), signal)
    }

    fn zetCommandListAppendMetricMemoryBarrier(driver, list: Handle) {
        driver.append(list, Vec::new(), Some(Command::FlushMetrics), 0)
    }

    fn zetMetricGroupCalculateMetricValues(
        driver, group: Handle, _kind: u32, size: usize, data: Array<u8>, count: &mut u32,
        values: Array<zet_typed_value_t>
    ) {
        let tiled = driver.group(group)?.0 == TILED;
        driver.require(!tiled, "data of several tiles needs the call for several sets")?;
        values.list(count, &driver.calculate(group, &data.read(size))?[0])
    }

    fn zetMetricGroupCalculateMultipleMetricValuesExp(
        driver, group: Handle, _kind: u32, size: usize, data: Array<u8>, set_count: &mut u32,
        total: &mut u32, counts: Array<u32>, values: Array<zet_typed_value_t>
    ) {
        let sets = driver.calculate(group, &data.read(size))?;
        counts.list(set_count, &sets.iter().map(|set| set.len() as u32).collect::<Vec<_>>())?;
        values.list(total, &sets.concat())
    }
}
