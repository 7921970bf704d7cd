//! A device's counters, and the query that each comes from.

use gpa_core::{Catalog, Error, Missing, MissingKind};
use gpa_counters::{
    CatalogBuilder,
    standard::{self, Support},
};
use wgpu::Features;

use super::wgpu;

/// In the order of their bits, which is that of a query's words.
pub(crate) const STATISTICS: [&str; 5] = [
    standard::VS_INVOCATIONS,
    standard::C_INVOCATIONS,
    standard::C_PRIMITIVES,
    standard::PS_INVOCATIONS,
    standard::CS_INVOCATIONS,
];

/// What a raw counter reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Field {
    Time,
    /// A word of a statistics query.
    Statistic(usize),
    AnySamplesPassed,
}

impl Field {
    /// `None` for what wgpu has no query for.
    pub(crate) fn of(raw_counter: &str) -> Option<Self> {
        match raw_counter {
            standard::GPU_TIME
            | standard::EXECUTION_DURATION
            | standard::EXECUTION_START
            | standard::EXECUTION_END => Some(Self::Time),
            standard::ANY_SAMPLES_PASSED => Some(Self::AnySamplesPassed),
            _ => STATISTICS.iter().position(|&name| name == raw_counter).map(Self::Statistic),
        }
    }
}

/// The reason for which a value is missing without `needed`, if the device is without it.
pub(crate) fn lacking(features: Features, needed: Features) -> Option<Missing> {
    let (name, _) = (needed - features).iter_names().next()?;
    let reason = format!(
        "the device was created without {name}; gpa_wgpu::features requests it where it exists"
    );
    Some(Missing::new(MissingKind::DeviceLacks, reason))
}

pub(crate) fn build(name: &str, features: Features, period: f64) -> Result<Catalog, Error> {
    let no_period = || {
        let reason = "the driver reports no usable timestamp period";
        (!period.is_normal()).then(|| Missing::new(MissingKind::DeviceLacks, reason))
    };
    let mut builder = CatalogBuilder::new(name);
    standard::add(&mut builder, |name| {
        let missing = match Field::of(name) {
            None => return Support::Omitted,
            Some(Field::Time) => lacking(features, Features::TIMESTAMP_QUERY).or_else(no_period),
            Some(Field::Statistic(_)) => lacking(features, Features::PIPELINE_STATISTICS_QUERY),
            Some(Field::AnySamplesPassed) => None,
        };
        missing.map_or(Support::Offered, Support::Unavailable)
    });
    Ok(builder.build()?)
}
