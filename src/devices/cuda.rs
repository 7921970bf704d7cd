//! The machine's CUDA devices.

use gpa_core::{Error, Stream, StreamDesc};
use gpa_cuda::Adapter;

use super::{Device, Listing, listing, usable};

pub(super) fn list() -> Listing {
    listing(gpa_cuda::adapters(), describe)
}

fn describe(adapter: Adapter) -> Result<Device, Error> {
    // Without hardware counters, the catalog's unavailable ones say why.
    let streams = adapter.chip().map(|chip| match adapter.stream_catalog() {
        Ok(streams) => format!("chip {chip}; streams: {} counters", streams.counters().len()),
        Err(why) => format!("chip {chip}; no streams: {why}"),
    });
    let notes = streams.into_iter().collect();
    Ok(Device { info: adapter.info().clone(), catalog: adapter.catalog().clone(), notes })
}

/// Opens a stream on the device at this position among the usable ones.
pub(crate) fn stream(position: usize, desc: &StreamDesc) -> Result<Stream, Error> {
    usable(gpa_cuda::adapters(), position)?.open()?.stream(desc)
}
