//! The machine's Vulkan devices.

use gpa_core::Error;
use gpa_vulkan::Adapter;

use super::{Device, Listing, listing};

pub(super) fn list() -> Listing {
    listing(gpa_vulkan::adapters(), describe)
}

fn describe(adapter: Adapter) -> Result<Device, Error> {
    // As `gpa run` has them.
    let shader_work = adapter.instrumentation();
    let adapter = adapter.with_sampler(gpa_cuda::SAMPLER)?.with_shader_work(shader_work)?;
    let why = adapter.why_no_hardware_counters();
    let notes = why.map(|why| format!("no hardware counters: {why}")).into_iter().collect();
    Ok(Device { info: adapter.info().clone(), catalog: adapter.catalog().clone(), notes })
}
