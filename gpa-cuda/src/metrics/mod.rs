//! What a chip can measure. Nothing here needs a GPU.

mod catalog;
mod host;
mod sampled;

pub(crate) use catalog::{THROUGHPUT_GROUP, columns, for_sessions, for_streams, times_only};
pub(crate) use host::{Chip, Config, Mode};
pub(crate) use sampled::{SampledMetrics, SampledPass};
