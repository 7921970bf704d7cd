//! From timestamps, which wrap, to the standard timing counters.

use std::time::{Duration, Instant};

use gpa_counters::standard;

use super::layout::Layout;
use crate::{
    Column, Missing, MissingKind, ValueType,
    backend::{Clock, Reading, Span},
};

/// A calibration is matched to a timestamp only if the counter takes this long to wrap.
const SHORTEST_CALIBRATED_WRAP: Duration = Duration::from_secs(60);

impl Clock {
    /// The ticks from `from` to `to`, taking the shorter way round.
    #[inline]
    fn between(self, from: u64, to: u64) -> i64 {
        let unused = 64 - self.bits.clamp(1, 64);
        ((to.wrapping_sub(from) << unused) as i64) >> unused
    }

    /// The span, if it was written and does not end before it begins.
    #[inline]
    fn valid(self, span: Option<Span>) -> Option<Span> {
        span.filter(|span| self.between(span.begin, span.end) >= 0)
    }

    #[inline]
    fn nanoseconds(self, ticks: i64) -> u64 {
        // Signed, which takes a CPU one instruction.
        ((ticks as f64 * self.period + 0.5) as i64).max(0) as u64
    }
}

/// The segments of a pass on one axis that does not wrap.
pub(super) struct Timeline {
    /// For each execution, each segment's begin in ticks from the first that was seen.
    begins: Vec<Vec<i64>>,
    earliest: i64,
    /// The raw timestamp at `earliest`.
    origin: Option<(Clock, u64)>,
}

impl Timeline {
    pub(super) fn new(layout: &Layout<'_>) -> Self {
        let mut timeline = Self { begins: Vec::new(), earliest: 0, origin: None };
        // Each timestamp is placed against the one before, so a pass may outlast a wrap.
        let mut previous: Option<(Clock, u64, i64)> = None;
        for placed in &layout.placed {
            let mut begins = Vec::new();
            if let &Reading::Spans { clock, ref spans } = &*placed.reading
                && let Some(first) = spans.iter().find_map(|&span| clock.valid(span))
            {
                let mut at = previous.map_or(0, |(other, raw, at)| {
                    let common = Clock { bits: other.bits.min(clock.bits), ..clock };
                    at.wrapping_add(common.between(raw, first.begin))
                });
                let (mut raw, mut earliest) = (first.begin, (at, first.begin));
                begins = vec![0; spans.len()];
                for (begin, &span) in begins.iter_mut().zip(spans) {
                    let Some(span) = clock.valid(span) else { continue };
                    at = at.wrapping_add(clock.between(raw, span.begin));
                    (*begin, raw) = (at, span.begin);
                    if at < earliest.0 {
                        earliest = (at, raw);
                    }
                }
                previous = Some((clock, raw, at));
                if timeline.origin.is_none() || earliest.0 < timeline.earliest {
                    (timeline.earliest, timeline.origin) = (earliest.0, Some((clock, earliest.1)));
                }
            }
            timeline.begins.push(begins);
        }
        timeline
    }

    /// A timing counter for each segment of an execution, unless `name` is not one.
    pub(super) fn column(
        &self,
        placed: usize,
        clock: Clock,
        spans: &[Option<Span>],
        name: &str,
    ) -> Option<Column> {
        let (with_begin, with_end) = match name {
            standard::GPU_TIME | standard::EXECUTION_DURATION => (true, true),
            standard::EXECUTION_START => (true, false),
            standard::EXECUTION_END => (false, true),
            _ => return None,
        };
        let (mut values, mut valid) = (vec![0; spans.len()], 0);
        for ((value, &span), at) in values.iter_mut().zip(spans).zip(&self.begins[placed]) {
            let Some(span) = clock.valid(span) else { continue };
            let begin = at.saturating_sub(self.earliest);
            let end = begin.saturating_add(clock.between(span.begin, span.end));
            // Both ends are rounded before they are subtracted, so that touching samples add up.
            *value = match (with_begin, with_end) {
                (true, true) => clock.nanoseconds(end) - clock.nanoseconds(begin),
                (true, false) => clock.nanoseconds(begin),
                (false, _) => clock.nanoseconds(end),
            };
            valid += 1;
        }
        let mut column = Column::from_bits(ValueType::U64, values);
        if valid < spans.len() {
            let [backwards, unwritten] =
                ["its end timestamp lies before its begin", "the device wrote no timestamp"]
                    .map(|reason| Missing::new(MissingKind::Invalid, reason));
            for (index, span) in
                spans.iter().enumerate().filter(|(_, s)| clock.valid(**s).is_none())
            {
                column.set_missing(index, if span.is_some() { &backwards } else { &unwritten });
            }
        }
        Some(column)
    }

    /// The CPU time of the pass's first timestamp, given the device's timestamp at `then`.
    pub(super) fn cpu_origin(&self, ticks: u64, then: Instant) -> Option<Instant> {
        let (clock, origin) = self.origin?;
        let wrap = 2f64.powi(clock.bits as i32) * clock.period;
        if wrap < SHORTEST_CALIBRATED_WRAP.as_nanos() as f64 {
            return None;
        }
        let since = clock.between(origin, ticks);
        let distance = Duration::from_nanos(clock.nanoseconds(since.saturating_abs()));
        if since >= 0 { then.checked_sub(distance) } else { then.checked_add(distance) }
    }
}
