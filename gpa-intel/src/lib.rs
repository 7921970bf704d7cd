//! What gpa's backends share about Intel's drivers and metrics. Nothing here touches a GPU.
//!
//! **Not for outside use.** Only gpa's own crates depend on this, and it may change in any release.
#![forbid(unsafe_code)]
#![doc(hidden)]

mod combine;
mod metrics;
mod permission;

pub use combine::combine;
pub use metrics::{DURATION, Nature, add_timing, counter_name, fault, real};
pub use permission::missing_permission;

/// The names of the Metrics Discovery library, newest first.
pub const DISCOVERY_LIBRARIES: [&str; 2] = ["libigdmd.so.1", "libmd.so.1"];
/// The library that writes the commands of a query, which both of Intel's drivers load.
pub const METRICS_LIBRARY: &str = "libigdml.so.1";

/// The likely cause of a failure to open the counters, for which Intel's drivers have no status.
pub const ANOTHER_PROCESS: &str =
    "another process, such as a profiler, may have the GPU's counters open; only one can at a time";
