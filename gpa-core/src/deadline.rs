//! Time limits as points in time.

use std::time::{Duration, Instant};

/// `limit` from now, or a year if that overflows.
pub(crate) fn deadline_after(limit: Duration) -> Instant {
    Instant::now() + limit.min(Duration::from_secs(365 * 24 * 3600))
}
