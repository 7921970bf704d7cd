//! The devices, their metric groups, and activation.

use super::{Array, Driver, Handle, Outcome, STALE, text};
use crate::{METRICS_LIBRARIES, device::*, types::*};

const THE_DRIVER: Handle = 0x10;
const FIRST_DEVICE: Handle = 0x100;
const GROUP: Handle = 1 << 40;
pub(super) const TIMESTAMP_MASK: u64 = (1 << 36) - 1;
pub(super) const NANOSECONDS_PER_TICK: u64 = 10;

pub(super) fn device(handle: Handle) -> Outcome<usize> {
    handle.checked_sub(FIRST_DEVICE).filter(|&index| index <= BARE).ok_or(STALE)
}

/// The tiles of a device, or the device itself.
pub(super) fn units(device: usize) -> Vec<usize> {
    if device == TILED { TILES.to_vec() } else { vec![device] }
}

/// The part of a device's work that falls to its n-th unit.
pub(super) fn share(device: usize, unit: usize, bytes: u64) -> u64 {
    match (device, unit) {
        (TILED, 0) => bytes / 4,
        (TILED, _) => bytes - bytes / 4,
        _ => bytes,
    }
}

impl Driver {
    /// The device and the position of a group.
    pub(super) fn group(&self, handle: Handle) -> Outcome<(usize, usize)> {
        let (device, index) = (handle >> 32 & 0xff, handle >> 16 & 0xffff);
        (handle & GROUP != 0 && index < self.groups.len()).then_some((device, index)).ok_or(STALE)
    }

    pub(super) fn is_active(&self, device: usize, group: usize) -> bool {
        let has = |unit| self.active.get(unit).is_some_and(|active| active.contains(&group));
        units(device).iter().all(has)
    }
}

pub(super) fn overlap(a: usize, b: usize) -> bool {
    units(a).iter().any(|unit| units(b).contains(unit))
}

fn metrics_enabled() -> bool {
    std::env::var("ZET_ENABLE_METRICS").is_ok_and(|value| value == "1")
}

entries! {
    fn zeInit(_driver, _flags: u32) {
        // SAFETY: the libraries are the tests' empty ones, or Intel's.
        let loads = |name| unsafe { libloading::Library::new(name) }.is_ok();
        let starts = !metrics_enabled() || METRICS_LIBRARIES.into_iter().all(loads);
        if starts { Ok(()) } else { Err(ZE_RESULT_ERROR_DEPENDENCY_UNAVAILABLE) }
    }

    fn zeDriverGet(_driver, count: &mut u32, drivers: Array<Handle>) {
        drivers.list(count, &[THE_DRIVER])
    }

    fn zeDriverGetApiVersion(driver, _handle: Handle, version: &mut u32) {
        *version = driver.api_version;
        Ok(())
    }

    fn zeDriverGetProperties(driver, _handle: Handle, properties: &mut ze_driver_properties_t) {
        (properties.uuid, properties.driverVersion) = ([7; 16], 1);
        driver.require(properties.stype == ZE_STRUCTURE_TYPE_DRIVER_PROPERTIES, "wrong stype")
    }

    fn zeDriverGetExtensionProperties(_driver, _handle: Handle, count: &mut u32, _to: Handle) {
        *count = 0;
        Ok(())
    }

    fn zeDeviceGet(_driver, _handle: Handle, count: &mut u32, devices: Array<Handle>) {
        devices.list(count, &[PLAIN, TILED, BARE].map(|index| FIRST_DEVICE + index))
    }

    fn zeDeviceGetSubDevices(_driver, handle: Handle, count: &mut u32, tiles: Array<Handle>) {
        let all = TILES.map(|index| FIRST_DEVICE + index);
        tiles.list(count, if device(handle)? == TILED { &all } else { &[] })
    }

    fn zeDeviceGetProperties(driver, handle: Handle, properties: &mut ze_device_properties_t) {
        let index = device(handle)?;
        let tile = TILES.iter().position(|&tile| tile == index);
        let newer = properties.stype == ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2;
        driver.require(!newer || driver.api_version >= ZE_API_VERSION_1_2, "stype is too new")?;
        properties.timerResolution = match newer || driver.api_version == ZE_API_VERSION_1_1 {
            true => 1_000_000_000 / NANOSECONDS_PER_TICK,
            false => NANOSECONDS_PER_TICK,
        };
        properties.r#type = ZE_DEVICE_TYPE_GPU;
        properties.flags = tile.map_or(0, |_| ZE_DEVICE_PROPERTY_FLAG_SUBDEVICE);
        properties.subdeviceId = tile.unwrap_or(0) as u32;
        properties.timestampValidBits = TIMESTAMP_MASK.count_ones();
        properties.name = text(match index {
            PLAIN => "Test device",
            BARE => "Test device without metrics",
            _ => "Test device with tiles",
        });
        Ok(())
    }

    fn zeDeviceGetGlobalTimestamps(driver, _device: Handle, host: &mut u64, ticks: &mut u64) {
        (*host, *ticks) = (0, driver.ticks & TIMESTAMP_MASK);
        Ok(())
    }

    fn zetMetricGroupGet(driver, handle: Handle, count: &mut u32, groups: Array<Handle>) {
        let device = device(handle)?;
        let offered = if metrics_enabled() && device != BARE { driver.groups.len() } else { 0 };
        let all: Vec<_> = (0..offered).map(|index| GROUP | device << 32 | index << 16).collect();
        groups.list(count, &all)
    }

    fn zetMetricGroupGetProperties(driver, handle: Handle, to: &mut zet_metric_group_properties_t) {
        let group = &driver.groups[driver.group(handle)?.1];
        (to.name, to.domain) = (text(&group.name), group.domain);
        to.metricCount = group.metrics.len() as u32;
        to.samplingType = match group.over_time {
            true => ZET_METRIC_GROUP_SAMPLING_TYPE_FLAG_TIME_BASED,
            false => ZET_METRIC_GROUP_SAMPLING_TYPE_FLAG_EVENT_BASED,
        };
        Ok(())
    }

    fn zetMetricGet(driver, group: Handle, count: &mut u32, metrics: Array<Handle>) {
        let numbers = 1..=driver.groups[driver.group(group)?.1].metrics.len();
        metrics.list(count, &numbers.map(|number| group | number).collect::<Vec<_>>())
    }

    fn zetMetricGetProperties(driver, handle: Handle, to: &mut zet_metric_properties_t) {
        let metric = &driver.groups[driver.group(handle)?.1].metrics[(handle & 0xffff) - 1];
        (to.name, to.resultUnits) = (text(&metric.name), text(&metric.unit));
        (to.metricType, to.resultType) = (metric.metric_type, metric.value_type);
        to.component = text("Test");
        Ok(())
    }

    fn zetContextActivateMetricGroups(
        driver, context: Handle, handle: Handle, count: u32, groups: Array<Handle>
    ) {
        driver.contexts.get(&context).ok_or(STALE)?;
        let device = device(handle)?;
        let mut chosen: Vec<usize> = Vec::new();
        for group in groups.read(count as usize) {
            let (owner, group) = driver.group(group)?;
            let domain = |group: usize| driver.groups[group].domain;
            let clash = chosen.iter().any(|&other| domain(other) == domain(group));
            driver.require(owner == device && !clash, "groups of one domain, or another device")?;
            chosen.push(group);
        }
        let streamed = driver.streamers.values().map(|streamer| (streamer.device, streamer.group));
        let counting = driver.queries.iter().filter(|(handle, query)| {
            !query.skips && (query.is_counting() || driver.is_busy(**handle))
        });
        let mut used = streamed.chain(counting.map(|(_, query)| (query.device, query.group)));
        let kept = used.all(|(user, group)| !overlap(user, device) || chosen.contains(&group));
        driver.require(kept, "a group was deactivated while in use")?;
        driver.active.extend(units(device).into_iter().map(|unit| (unit, chosen.clone())));
        Ok(())
    }
}
