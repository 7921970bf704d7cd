//! A metric streamer as the source of a [`Stream`](gpa_core::Stream).

mod streamer;
mod tiles;

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use gpa_core::{
    Error,
    backend::{RawReports, ReportSource, StreamPlan, StreamSettings},
};
pub(crate) use streamer::Streamer;
use tiles::Backlog;

use crate::{
    gpu::Gpu,
    metrics::{Calculator, MetricLocation, SelectedMetrics},
};

pub(crate) struct StreamSource {
    pub(crate) streamer: Arc<Streamer>,
    wanted: Vec<MetricLocation>,
    backlog: Backlog,
    calculator: Calculator,
    buffer: Vec<u8>,
    /// How long to sleep between two looks at the notification event.
    poll_interval: Duration,
    /// An overflow, or reports that could not be calculated, that no read has reported yet.
    overflowed: bool,
    latest_time: u64,
}

impl StreamSource {
    pub(crate) fn open(
        gpu: &Arc<Gpu>,
        selected: SelectedMetrics,
        plan: &StreamPlan,
    ) -> Result<(Self, StreamSettings), Error> {
        let group = selected.groups.into_iter().next().ok_or(Error::NoCounters)?;
        let (streamer, granted) = Streamer::open(gpu, group, plan)?;
        let period = granted.period.as_nanos() as u64;
        let gathering = granted.period.saturating_mul(granted.notify_count);
        let source = Self {
            backlog: Backlog::new(&streamer.group, period, granted.capacity as usize),
            streamer: Arc::new(streamer),
            wanted: selected.wanted,
            calculator: Calculator::default(),
            buffer: Vec::new(),
            poll_interval: (gathering / 8).min(Duration::from_millis(2)),
            overflowed: false,
            latest_time: 0,
        };
        Ok((source, granted))
    }

    fn refill(&mut self, limit: usize) -> Result<(), Error> {
        let Streamer { event, group, gpu, .. } = &*self.streamer;
        let limit = u32::try_from(limit).unwrap_or(u32::MAX);
        // A read ends at the first tile that has dropped reports. Reading again at once gets the
        // others, and has all tiles resume at the same time.
        for _ in 0..=gpu.metrics.tiles {
            let (data, overflowed) = self.streamer.read(limit, &mut self.buffer)?;
            let sets = self.calculator.run(gpu, group, data);
            self.overflowed |= overflowed || sets.is_err();
            self.backlog.extend(&sets?);
            if !overflowed {
                break;
            }
        }
        event.iter().try_for_each(|event| event.reset())
    }
}

impl ReportSource for StreamSource {
    fn wait(&mut self, limit: Duration) -> Result<bool, Error> {
        let Some(event) = &self.streamer.event else { return Ok(false) };
        let start = Instant::now();
        // Intel's driver waits for an event by spinning, which would take a core from the program.
        while !event.wait(Duration::ZERO)? {
            let Some(left) = limit.checked_sub(start.elapsed()) else { return Ok(false) };
            std::thread::sleep(left.min(self.poll_interval));
        }
        Ok(true)
    }

    fn read(&mut self, limit: usize) -> Result<RawReports, Error> {
        if self.backlog.ready() < limit {
            self.refill(limit - self.backlog.ready())?;
        }
        let (group, tile_count) = (&self.streamer.group, self.streamer.gpu.metrics.tiles);
        let mut reports = RawReports {
            columns: self.wanted.iter().map(|&raw| group.column(raw)).collect(),
            overflowed: std::mem::take(&mut self.overflowed),
            ..RawReports::default()
        };
        while reports.times.len() < limit {
            let stamp = self.backlog.take(|tiles| {
                for (column, &raw) in reports.columns.iter_mut().zip(&self.wanted) {
                    column.push(group.value(raw, tiles, tile_count));
                }
            });
            let Some((time, marker)) = stamp else { break };
            reports.markers.extend((marker != 0).then_some((reports.times.len(), marker)));
            // A tile that was given up on may still come with earlier reports.
            self.latest_time = self.latest_time.max(time);
            reports.times.push(self.latest_time);
        }
        Ok(reports)
    }

    fn flush(&mut self) {
        self.backlog.most_waiting = 0;
    }
}
