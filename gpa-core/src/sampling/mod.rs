//! Counters for each sample, from a sampler that counts the whole device at a fixed period.
//!
//! **Not for outside use**, apart from [`SamplerProvider`].
//!
//! A backend keeps the device idle for a *gap* wherever a sample begins or ends, and reads the
//! timestamps at both ends of each gap. The reports between two gaps then count just the work
//! between them. Before and after a submission it runs a *marker*: short bursts of work between
//! gaps of known lengths, which show where its timestamps lie among the reports.
//!
//! [`SamplerThread`] runs the sampler around a submission, [`Attribution`] checks the gaps and adds
//! up the reports, and [`Tuning`] fits the period and the gaps to what earlier submissions needed.

mod attempt;
mod attribution;
mod failure;
mod offset;
mod reports;
#[cfg(test)]
mod tests;
mod thread;
mod tuning;

use std::{fmt, sync::Arc};

pub use attempt::Attempt;
pub use attribution::{Attribution, Gap, Separation, Timeline};
use gpa_counters::CatalogBuilder;
pub use offset::MARKERS;
pub use reports::{Activity, Reports};
pub use thread::{PendingReports, SamplerThread};
pub use tuning::{Spacing, Tuning};

use crate::{Error, ValueType};

/// Finds a GPU's device-wide sampler, which gives a backend its hardware counters. A vendor's crate
/// has one, such as `gpa_cuda::SAMPLER`.
#[derive(Clone, Copy)]
pub struct SamplerProvider(FindSampler);

/// `None` for a GPU of another vendor; an error says why this vendor's has no sampler.
pub type FindSampler = fn(&DeviceId) -> Result<Option<Arc<dyn Sampler>>, Error>;

impl SamplerProvider {
    #[doc(hidden)]
    pub const fn new(find: FindSampler) -> Self {
        Self(find)
    }

    #[doc(hidden)]
    pub fn find(self, device: &DeviceId) -> Result<Option<Arc<dyn Sampler>>, Error> {
        (self.0)(device)
    }
}

impl fmt::Debug for SamplerProvider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("SamplerProvider")
    }
}

/// What tells a GPU from the others, in every API.
#[derive(Clone, Copy, Debug)]
pub struct DeviceId {
    /// Its PCI vendor.
    pub vendor: u32,
    /// Its UUID.
    pub uuid: [u8; 16],
}

/// One GPU's sampler.
pub trait Sampler: Send + Sync {
    /// Adds its counters, and what decides their passes. A rate's parts join by their mean.
    fn add_counters(&self, catalog: &mut CatalogBuilder);

    /// How a raw counter's reports add up, if it is one of its own.
    fn quantity(&self, raw: &str) -> Option<Quantity>;

    /// What it can resolve.
    fn limits(&self) -> Limits;

    /// Sets it up for one pass. Only one [`Reporter`] exists at a time.
    fn open(&self, settings: &Settings) -> Result<Box<dyn Reporter>, Error>;
}

/// A sampler that is set up. It holds the device's counters until it is dropped.
pub trait Reporter {
    /// Once this returns, the device reports.
    fn start(&mut self) -> Result<(), Error>;

    /// Stops, and returns all reports since the start. It may start again, unless this failed.
    fn stop(&mut self) -> Result<Reports, Error>;
}

/// What a raw counter's number in a report means.
#[derive(Clone, Copy, Debug)]
pub struct Quantity {
    /// The type of its values.
    pub value_type: ValueType,
    /// Whether it is an amount per time, or a share of the time. Otherwise it is an amount.
    pub is_rate: bool,
    /// If it counts on an idle device too, the most that it does so in a nanosecond. More than that
    /// in a gap shows another program's transfers.
    pub idle_limit: Option<f64>,
}

/// What a sampler can resolve. Times are in nanoseconds.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The period to use unless the work is long.
    pub shortest_period: u64,
    /// The longest period that keeps its checks sound.
    pub longest_period: u64,
    /// How many reports the device can hold.
    pub most_reports: u64,
    /// How long before or after its time an event may be counted.
    pub skew: u64,
    /// Whether reports are expected on the clock of the timestamps. Otherwise gaps must be longer.
    pub has_timestamp_clock: bool,
    /// The least time that the device is expected to take over a timestamp.
    pub timestamp_time: u64,
    /// Where reports do not show context switches, the least time for which one idles the shaders.
    pub unseen_switch_time: Option<u64>,
}

/// What a sampler is to do in one pass.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Settings {
    /// The raw counters, which fit one pass.
    pub counters: Arc<[String]>,
    /// Nanoseconds between reports.
    pub period: u64,
    /// How many reports it must be able to hold.
    pub capacity: u64,
}
