//! The machine's Vulkan devices.

use gpa_core::Error;
use gpa_vulkan::Adapter;

use super::{Device, Listing, listing};

pub(super) fn list() -> Listing {
    listing(gpa_vulkan::adapters(), describe)
}

fn describe(adapter: Adapter) -> Result<Device, Error> {
    let adapter = adapter.with_sampler(gpa_cuda::SAMPLER)?;
    let why = adapter.why_no_hardware_counters();
    let notes = why.map(|why| format!("no hardware counters: {why}")).into_iter().collect();
    Ok(Device { info: adapter.info().clone(), catalog: adapter.catalog().clone(), notes })
}
