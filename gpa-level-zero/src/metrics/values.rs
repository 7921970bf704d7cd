//! From a device's raw data to values, for each tile and for all together.

use std::ptr::null_mut;

use gpa_core::{Column, Error, Missing, MissingKind, Value};
use gpa_intel::Nature;

use super::Group;
use crate::{gpu::Gpu, sys::*};

/// A value for each metric of a group, or none at all where the device gave no report.
pub(crate) type Report = [zet_typed_value_t];

/// Where a raw counter is found.
#[derive(Clone, Copy, Debug)]
pub(crate) struct MetricLocation {
    /// A position among the groups of the pass.
    pub(crate) group: usize,
    pub(crate) metric: usize,
    /// `None` for the whole device.
    pub(crate) tile: Option<usize>,
}

/// Has the driver calculate values, into buffers that are used again.
#[derive(Default)]
pub(crate) struct Calculator {
    values: Vec<zet_typed_value_t>,
    counts: Vec<u32>,
}

impl Calculator {
    /// For each tile, the values of its reports, one report after another.
    pub(crate) fn run(
        &mut self,
        gpu: &Gpu,
        group: &Group,
        data: &[u8],
    ) -> Result<Vec<&Report>, Error> {
        // The driver answers empty data with "not ready".
        if data.is_empty() {
            return Ok(Vec::new());
        }
        let (api, kind) = (gpu.api, ZET_METRIC_GROUP_CALCULATION_TYPE_METRIC_VALUES);
        let (group, size, data) = (group.handle, data.len(), data.as_ptr());
        let tiled = !gpu.tiles.is_empty();
        let (mut sets, mut total) = (u32::from(!tiled), 0);
        // SAFETY: the data is this group's, and each array is null or as long as its count says.
        let call = |sets: &mut u32, total: &mut u32, counts, values| unsafe {
            match tiled {
                true => api.zetMetricGroupCalculateMultipleMetricValuesExp(
                    group, kind, size, data, sets, total, counts, values,
                ),
                false => {
                    api.zetMetricGroupCalculateMetricValues(group, kind, size, data, total, values)
                }
            }
        };
        let sized = call(&mut sets, &mut total, null_mut(), null_mut());
        // Data from tiles has a header even when none of them reported, which Intel's driver
        // calls an invalid size.
        let is_empty = sized.code == ZE_RESULT_NOT_READY
            || (tiled && sized.code == ZE_RESULT_ERROR_INVALID_SIZE);
        if is_empty || sized.check().map(|()| total == 0)? {
            return Ok(Vec::new());
        }
        self.values.resize(total as usize, zet_typed_value_t::default());
        self.counts.clear();
        self.counts.resize(sets as usize, 0);
        let status =
            call(&mut sets, &mut total, self.counts.as_mut_ptr(), self.values.as_mut_ptr());
        if status.code != ZE_RESULT_WARNING_DROPPED_DATA {
            status.check()?;
        }
        if !tiled {
            self.counts[0] = total;
        }
        let mut rest = self.values.as_slice();
        let split = |&count: &u32| rest.split_off(..count as usize).unwrap_or_default();
        Ok(self.counts.iter().take(sets as usize).map(split).collect())
    }
}

fn invalid(reason: &str) -> Value {
    Value::Missing(Missing::new(MissingKind::Invalid, reason))
}

impl zet_typed_value_t {
    /// The value by its own type, which need not be the one that its metric declares.
    pub(crate) fn get(self) -> Value {
        let [a, b, c, d, ..] = self.value.to_ne_bytes();
        match self.r#type {
            ZET_VALUE_TYPE_UINT32 => Value::U64(u32::from_ne_bytes([a, b, c, d]).into()),
            ZET_VALUE_TYPE_UINT64 => Value::U64(self.value),
            ZET_VALUE_TYPE_FLOAT32 => gpa_intel::real(f32::from_ne_bytes([a, b, c, d]).into()),
            ZET_VALUE_TYPE_FLOAT64 => gpa_intel::real(f64::from_bits(self.value)),
            ZET_VALUE_TYPE_BOOL8 => Value::U64((a != 0).into()),
            other => invalid(&format!("the driver gave a value of the unknown type {other}")),
        }
    }
}

impl Group {
    /// An empty column for a raw counter.
    pub(crate) fn column(&self, wanted: MetricLocation) -> Column {
        Column::new(self.metrics[wanted.metric].info.value_type)
    }

    /// The whole number that a report has for a metric.
    pub(crate) fn count(report: &Report, metric: Option<usize>) -> Option<u64> {
        report.get(metric?)?.get().as_u64()
    }

    /// A raw counter's value, from one report of each tile.
    pub(crate) fn value(
        &self,
        wanted: MetricLocation,
        tiles: &[&Report],
        tile_count: usize,
    ) -> Value {
        let metric = &self.metrics[wanted.metric];
        match (wanted.tile, tiles) {
            (_, []) => self.read(&[], wanted.metric),
            (None, [only]) => self.read(only, wanted.metric),
            (Some(tile), _) if tiles.len() == tile_count => self.read(tiles[tile], wanted.metric),
            (Some(_), _) => Value::Missing(Missing::new(
                MissingKind::DeviceLacks,
                "the driver does not report tile by tile; open the tile itself",
            )),
            (None, _) => {
                let part = |report: &&Report| {
                    let duration = Self::count(report, self.duration).unwrap_or(1);
                    (self.read(report, wanted.metric), duration)
                };
                let parts: Vec<_> = tiles.iter().map(part).collect();
                gpa_intel::combine(metric.nature.over_tiles(), metric.info.value_type, &parts)
            }
        }
    }

    fn read(&self, report: &Report, metric: usize) -> Value {
        if report.len() < self.metrics.len() {
            return invalid("the device gave no report");
        }
        let is_set = |flag: usize| Self::count(report, Some(flag)).is_some_and(|set| set != 0);
        match self.faults.iter().find(|(flag, _)| is_set(*flag)) {
            // The flags themselves stay readable, since they tell what happened.
            Some((_, fault)) if self.metrics[metric].nature != Nature::Flag => {
                Value::Missing(fault.clone())
            }
            _ => report[metric].get(),
        }
    }
}
