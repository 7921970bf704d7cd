//! Relating the GPU's clock to the CPU's.

use std::time::{Duration, Instant};

use gpa_core::{Error, backend::Progress};
use wgpu::Features;

use super::{
    Context, Wgpu, catalog,
    queries::{Kind, QueryBlocks},
    read::Readback,
    wgpu,
};

impl Context {
    /// Relates the GPU's clock to the CPU's, which [`FrameSample::cpu_span`](crate::FrameSample)
    /// and [`Results::time_origin`](crate::Results::time_origin) need, and returns how far off the
    /// two may be. Call it again to undo drift.
    ///
    /// wgpu cannot read both clocks at once, so this submits timestamps and waits for them, for no
    /// longer than `limit`. It is most exact while the queue is idle.
    pub fn calibrate(&self, limit: Duration) -> Result<Duration, Error> {
        const ATTEMPTS: usize = 3;
        let backend = self.backend();
        if let Some(missing) = catalog::lacking(backend.features, Features::TIMESTAMP_QUERY) {
            return Err(Error::Unavailable(missing.to_string()));
        }
        let started = Instant::now();
        let mut best = read_clock(backend, limit)?;
        for _ in 1..ATTEMPTS {
            let again = read_clock(backend, limit.saturating_sub(started.elapsed()));
            best = again.map_or(best, |again| again.min(best));
        }
        let (took, before, ticks) = best;
        *backend.calibration.lock() = Some((ticks, before + took / 2));
        Ok(took / 2)
    }
}

/// How long a timestamp took to come back, when it was submitted, and its value.
fn read_clock(backend: &Wgpu, limit: Duration) -> Result<(Duration, Instant, u64), Error> {
    let mut encoder = backend.device.create_command_encoder(&Default::default());
    let mut query_blocks = QueryBlocks::new(Kind::Timestamp, false);
    let slot = query_blocks.take(&backend.allocator, 1)?;
    let (query_set, index) = query_blocks.query(slot);
    drop(encoder.begin_compute_pass(&wgpu::ComputePassDescriptor {
        label: Some("gpa calibration"),
        timestamp_writes: Some(wgpu::ComputePassTimestampWrites {
            query_set,
            beginning_of_pass_write_index: Some(index),
            end_of_pass_write_index: None,
        }),
    }));
    let readback = Readback::record(&backend.allocator, &mut encoder, query_blocks.blocks);
    let commands = encoder.finish();
    let before = Instant::now();
    backend.queue.submit([commands]);
    while backend.wait_for(limit.saturating_sub(before.elapsed()), || readback.progress())?
        == Progress::Pending
    {
        if before.elapsed() >= limit {
            return Err(Error::Unavailable("the queue was too busy to calibrate in time".into()));
        }
    }
    let took = before.elapsed();
    let words = readback.read(&backend.allocator).ok();
    let ticks = words.and_then(|words| words.timestamp(slot));
    let ticks = ticks.ok_or_else(|| Error::Unavailable("the device wrote no timestamp".into()))?;
    Ok((took, before, ticks))
}
