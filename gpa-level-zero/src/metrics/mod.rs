//! A device's metric groups, as one catalog for sessions and one for streams.

mod group;
mod values;

use std::{collections::HashMap, sync::Arc};

use gpa_core::{Catalog, Error, Missing, MissingKind, backend::Clock};
use gpa_counters::{CatalogBuilder, RawId, portable, text::fold};
pub(crate) use group::Group;
use group::Metric;
pub(crate) use values::{Calculator, MetricLocation, Report};

use crate::{availability, sys::*};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Sampling {
    Queries,
    Streams,
}

pub(crate) struct Metrics {
    queries: MetricCatalog,
    streams: MetricCatalog,
    /// How many tiles have counters of their own; 0 where there is only one.
    pub(crate) tiles: usize,
    pub(crate) why_none: Option<String>,
}

/// What one way of sampling can measure.
pub(crate) struct MetricCatalog {
    pub(crate) catalog: Catalog,
    pub(crate) groups: Vec<Arc<Group>>,
}

impl Metrics {
    /// # Safety
    /// `device` is a device's handle.
    pub(crate) unsafe fn new(
        api: &Api,
        device: Raw,
        name: &str,
        tiles: usize,
        clock: Option<Clock>,
    ) -> Result<Self, Error> {
        // SAFETY: as the caller promises.
        let (mut groups, failure) = match unsafe { Group::all(api, device) } {
            Ok(groups) => (groups, None),
            Err(Error::DeviceLost) => return Err(Error::DeviceLost),
            Err(error) => (Vec::new(), Some(error)),
        };
        let why_none = groups.is_empty().then(|| availability::why_no_metrics(failure));
        let metrics = name_counters(&mut groups);
        let groups: Vec<_> = groups.into_iter().map(Arc::new).collect();
        let tiles = if tiles > 1 { tiles } else { 0 };
        let metric_catalog = |sampling| {
            let mut builder = CatalogBuilder::new(name);
            if sampling == Sampling::Queries {
                let no_clock = Missing::new(MissingKind::DeviceLacks, "it has no timestamps");
                gpa_intel::add_timing(&mut builder, clock.is_none().then_some(&no_clock));
            }
            MetricCatalog::new(builder, sampling, &groups, &metrics, tiles)
        };
        let (queries, streams) =
            (metric_catalog(Sampling::Queries)?, metric_catalog(Sampling::Streams)?);
        Ok(Self { queries, streams, tiles, why_none })
    }

    pub(crate) fn of(&self, sampling: Sampling) -> &MetricCatalog {
        match sampling {
            Sampling::Queries => &self.queries,
            Sampling::Streams => &self.streams,
        }
    }
}

/// The distinct metrics. One that shares its name with a different one gets its group's in front.
fn name_counters(groups: &mut [Group]) -> Vec<Metric> {
    let mut distinct: Vec<Metric> = Vec::new();
    let mut known: HashMap<String, usize> = HashMap::new();
    for group in groups {
        for metric in &mut group.metrics {
            while let Some(&at) = known.get(&fold(&metric.info.name)) {
                if distinct[at].is_like(metric) {
                    break;
                }
                metric.info.name = format!("{}.{}", group.name, metric.info.name);
            }
            known.entry(fold(&metric.info.name)).or_insert_with(|| {
                distinct.push(metric.clone());
                distinct.len() - 1
            });
        }
    }
    distinct
}

fn tile_name(tile: usize, name: &str) -> String {
    format!("tile{tile}.{name}")
}

impl MetricCatalog {
    fn new(
        mut builder: CatalogBuilder,
        sampling: Sampling,
        all: &[Arc<Group>],
        metrics: &[Metric],
        tiles: usize,
    ) -> Result<Self, Error> {
        let mut groups: Vec<Arc<Group>> = Vec::new();
        let mut measured = std::collections::HashSet::new();
        for group in all.iter().filter(|group| group.serves(sampling)) {
            if groups.iter().any(|earlier| earlier.name.eq_ignore_ascii_case(&group.name)) {
                continue;
            }
            let names = || group.metrics.iter().map(|metric| metric.info.name.clone());
            let of_tiles = (0..tiles).flat_map(|tile| names().map(move |n| tile_name(tile, &n)));
            // A streamer reads one group, whatever the domains allow.
            let domain = if sampling == Sampling::Queries { group.domain } else { 0 };
            builder.set(&group.name, domain, names().chain(of_tiles));
            measured.extend(names());
            groups.push(group.clone());
        }
        let elsewhere = Missing::new(
            MissingKind::DeviceLacks,
            match sampling {
                Sampling::Queries => "the driver offers it only in streams",
                Sampling::Streams => "the driver does not offer it over time",
            },
        );
        for tile in [None].into_iter().chain((0..tiles).map(Some)) {
            for metric in metrics {
                let unavailable = (!measured.contains(&metric.info.name)).then_some(&elsewhere);
                let mut info = metric.info.clone();
                if let Some(tile) = tile {
                    (info.name, info.group) = (tile_name(tile, &info.name), format!("tile{tile}"));
                }
                if tile.is_none() || unavailable.is_none() {
                    metric.nature.add(&mut builder, info, unavailable);
                }
            }
        }
        portable::add(&mut builder, portable::Vendor::Intel);
        Ok(Self { catalog: builder.build()?, groups })
    }

    pub(crate) fn group(&self, name: &str) -> Option<&Arc<Group>> {
        self.groups.iter().find(|group| group.name.eq_ignore_ascii_case(name.trim()))
    }

    pub(crate) fn members(&self, group: &str) -> Option<Vec<String>> {
        Some(self.group(group)?.metrics.iter().map(|metric| metric.info.name.clone()).collect())
    }

    /// The groups of a planned pass, and for each raw counter which of them has it, and where.
    pub(crate) fn locate(&self, sets: &[String], raw: &[RawId]) -> Result<SelectedMetrics, Error> {
        let groups: Vec<_> = sets.iter().filter_map(|set| self.group(set).cloned()).collect();
        let locate = |&raw: &RawId| {
            let name = self.catalog.raw(raw).name();
            let of_tile = name.strip_prefix("tile").and_then(|rest| rest.split_once('.'));
            let of_tile = of_tile.and_then(|(tile, name)| Some((Some(tile.parse().ok()?), name)));
            let (tile, name) = of_tile.unwrap_or((None, name));
            let found = groups.iter().enumerate().find_map(|(at, group)| {
                let metric = group.metrics.iter().position(|metric| metric.info.name == name)?;
                Some(MetricLocation { group: at, metric, tile })
            });
            found.ok_or_else(|| Error::Unsupported(format!("no group of the pass has {name}")))
        };
        Ok(SelectedMetrics { wanted: raw.iter().map(locate).collect::<Result<_, _>>()?, groups })
    }
}

/// Where the raw counters of a pass or stream come from.
#[derive(Default)]
pub(crate) struct SelectedMetrics {
    pub(crate) groups: Vec<Arc<Group>>,
    pub(crate) wanted: Vec<MetricLocation>,
}
