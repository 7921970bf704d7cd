//! The machine's OpenCL devices.

use gpa_core::Error;
use gpa_opencl::Adapter;

use super::{Device, Listing, listing};

pub(super) fn list() -> Listing {
    listing(gpa_opencl::adapters(), describe)
}

fn describe(adapter: Adapter) -> Result<Device, Error> {
    // The catalog's unavailable counters say why there are only times, so no note does.
    let notes = Vec::new();
    Ok(Device { info: adapter.info().clone(), catalog: adapter.catalog().clone(), notes })
}
