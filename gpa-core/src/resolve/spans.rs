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

    /// How long a span is, unless it ends before it begins.
    pub fn ticks(self, span: Span) -> Option<u64> {
        self.between(span.begin, span.end).try_into().ok()
    }

    /// The span less `ticks`, or an empty one if it is shorter. An invalid span stays as it is.
    pub fn shorten(self, span: Span, ticks: u64) -> Span {
        let ticks = self.ticks(span).map_or(0, |length| length.min(ticks));
        Span { begin: span.begin.wrapping_add(ticks), ..span }
    }

    /// The span, if it was written and does not end before it begins.
    #[inline]
    fn valid(self, span: Option<Span>) -> Option<Span> {
        span.filter(|span| self.between(span.begin, span.end) >= 0)
    }

    #[inline]
    fn nanoseconds(self, ticks: i64) -> i64 {
        let exact = ticks as f64 * self.period;
        // Cheaper than `round`, which most CPUs' baseline has no instruction for.
        (exact + 0.5f64.copysign(exact)) as i64
    }
}

/// The segments of a pass on one axis that does not wrap.
pub(super) struct Timeline {
    /// For each execution, where its first valid segment begins, in ticks from the first one seen.
    firsts: Vec<i64>,
    earliest: i64,
    /// The raw timestamp at `earliest`.
    origin: Option<(Clock, u64)>,
}

/// Each valid span with its index, and its begin on an axis where the first begins at `at`. A
/// timestamp is placed against the one before, so a list may outlast a wrap.
#[inline]
fn unwrap(
    clock: Clock,
    spans: &[Option<Span>],
    mut at: i64,
) -> impl Iterator<Item = (usize, Span, i64)> {
    let mut before = spans.iter().find_map(|&span| clock.valid(span)).map_or(0, |span| span.begin);
    spans.iter().enumerate().filter_map(move |(index, &span)| {
        let span = clock.valid(span)?;
        at = at.wrapping_add(clock.between(std::mem::replace(&mut before, span.begin), span.begin));
        Some((index, span, at))
    })
}

impl Timeline {
    /// One on which each execution stands alone, which is enough for durations.
    pub(super) fn unrelated() -> Self {
        Self { firsts: Vec::new(), earliest: 0, origin: None }
    }

    pub(super) fn new(layout: &Layout<'_>) -> Self {
        let mut timeline = Self::unrelated();
        let mut previous: Option<(Clock, u64, i64)> = None;
        for execution in &layout.executions {
            let mut first_at = 0;
            if let &Reading::Spans { clock, ref spans } = &*execution.reading
                && let Some(first) = spans.iter().find_map(|&span| clock.valid(span))
            {
                first_at = previous.map_or(0, |(other, raw, at)| {
                    let common = Clock { bits: other.bits.min(clock.bits), ..clock };
                    at.wrapping_add(common.between(raw, first.begin))
                });
                for (_, span, at) in unwrap(clock, spans, first_at) {
                    previous = Some((clock, span.begin, at));
                    if timeline.origin.is_none() || at < timeline.earliest {
                        (timeline.earliest, timeline.origin) = (at, Some((clock, span.begin)));
                    }
                }
            }
            timeline.firsts.push(first_at);
        }
        timeline
    }

    /// A timing counter for each segment of an execution, unless `name` is not one.
    pub(super) fn column(
        &self,
        execution: usize,
        clock: Clock,
        spans: &[Option<Span>],
        name: &str,
    ) -> Option<Column> {
        let first_at = self.firsts.get(execution).map_or(0, |at| at.saturating_sub(self.earliest));
        // Both ends are rounded before they are subtracted, so that touching samples add up.
        Some(match name {
            standard::GPU_TIME | standard::ISOLATED_TIME | standard::EXECUTION_DURATION => {
                times(clock, spans, first_at, |begin, end| end.wrapping_sub(begin))
            }
            standard::EXECUTION_START => times(clock, spans, first_at, |begin, _| begin),
            standard::EXECUTION_END => times(clock, spans, first_at, |_, end| end),
            _ => return None,
        })
    }

    /// The CPU time of the pass's first timestamp, given the device's timestamp at `then`.
    pub(super) fn cpu_origin(&self, ticks: u64, then: Instant) -> Option<Instant> {
        let (clock, origin) = self.origin?;
        let wrap = 2f64.powi(clock.bits as i32) * clock.period;
        if wrap < SHORTEST_CALIBRATED_WRAP.as_nanos() as f64 {
            return None;
        }
        let since = clock.between(origin, ticks);
        let distance = Duration::from_nanos(clock.nanoseconds(since).unsigned_abs());
        if since >= 0 { then.checked_sub(distance) } else { then.checked_add(distance) }
    }
}

/// What `pick` makes of each span's begin and end in nanoseconds.
#[inline]
fn times(
    clock: Clock,
    spans: &[Option<Span>],
    first_at: i64,
    pick: impl Fn(i64, i64) -> i64,
) -> Column {
    // Most devices tick in whole nanoseconds, which need no rounding.
    let whole = clock.period as i64;
    let is_whole = whole as f64 == clock.period;
    let nanoseconds =
        |ticks: i64| if is_whole { ticks.wrapping_mul(whole) } else { clock.nanoseconds(ticks) };
    let mut values = Vec::with_capacity(spans.len());
    let mut valid = 0;
    for (index, span, begin) in unwrap(clock, spans, first_at) {
        let end = begin.saturating_add(clock.between(span.begin, span.end));
        if index > values.len() {
            values.resize(index, 0);
        }
        values.push(pick(nanoseconds(begin), nanoseconds(end)) as u64);
        valid += 1;
    }
    values.resize(spans.len(), 0);
    let mut column = Column::from_bits(ValueType::U64, values);
    if valid < spans.len() {
        let [backwards, unwritten] =
            ["its end timestamp lies before its begin", "the device wrote no timestamp"]
                .map(|reason| Missing::new(MissingKind::Invalid, reason));
        for (index, span) in spans.iter().enumerate().filter(|(_, s)| clock.valid(**s).is_none()) {
            column.set_missing(index, if span.is_some() { &backwards } else { &unwritten });
        }
    }
    column
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shortened_span_is_never_negative_and_may_cross_a_wrap() {
        let clock = Clock { period: 1.0, bits: 8 };
        let left = |begin, end| clock.ticks(clock.shorten(Span { begin, end }, 5));
        assert_eq!([left(10, 30), left(10, 12), left(254, 9)], [Some(15), Some(0), Some(6)]);
        assert_eq!(left(30, 10), None);
    }

    #[test]
    fn touching_spans_add_up_with_any_period_across_a_wrap_and_a_gap() {
        let clock = Clock { period: 52.08, bits: 8 };
        let span = |begin, end| Some(Span { begin, end });
        // The first was recorded first and ran last, so the others lie before the axis's zero.
        let spans = [span(30, 33), span(250, 253), None, span(253, 4), span(9, 5), span(4, 30)];
        let column = Timeline::unrelated().column(0, clock, &spans, standard::GPU_TIME).unwrap();
        let times: Vec<_> = column.iter().map(|time| time.as_u64()).collect();
        assert_eq!(times, [Some(156), Some(156), None, Some(365), None, Some(1354)]);
        assert_eq!(column.bits().iter().sum::<u64>(), (39.0 * clock.period).round() as u64);

        let clock = Clock { period: 10.0, ..clock };
        let column = Timeline::unrelated().column(0, clock, &spans, standard::GPU_TIME).unwrap();
        assert_eq!(column.bits(), [30, 30, 0, 70, 0, 260]);
    }
}
