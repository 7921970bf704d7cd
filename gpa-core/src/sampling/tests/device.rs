//! A simulated device: what runs when, and what a sampler reports of it.

use std::ops::Range;

use crate::{
    ValueType,
    sampling::{Activity, Gap, Limits, MARKERS, Quantity, Reports, Separation, Timeline},
};

pub(super) const SKEW: u64 = 1_000;
/// For how long a context switch idles the shaders.
const SWITCH_TIME: u64 = 130_000;
/// What the memory counter counts in a nanosecond on an idle device.
pub(super) const BACKGROUND: f64 = 0.25;

/// A count of the shaders, its rate, and a count of the memory.
pub(super) const QUANTITIES: [Quantity; 3] = [
    Quantity { value_type: ValueType::U64, is_rate: false, idle_limit: None },
    Quantity { value_type: ValueType::F64, is_rate: true, idle_limit: None },
    Quantity { value_type: ValueType::U64, is_rate: false, idle_limit: Some(1.0) },
];

#[derive(Clone, Copy, Debug)]
pub(super) struct Work {
    pub(super) time: u64,
    pub(super) count: u64,
}

/// Where another process takes the device: in which stretch of the submission, counted over its
/// gaps and the work between them; how far into that, in percent; and what it runs.
pub(super) type Intrusion = (usize, u64, Work);

#[derive(Clone, Debug)]
pub(super) struct Conditions {
    pub(super) period: u64,
    /// How far the reports' clock is ahead.
    pub(super) offset: i64,
    /// How long before the submission the sampler starts.
    pub(super) lead: u64,
    /// By how much the shaders' activity, their count and the memory's count are late.
    pub(super) skews: [i64; 3],
    pub(super) shows_switches: bool,
    pub(super) intrusions: Vec<Intrusion>,
    /// Runs of lost reports: how far through the reports, in thousandths, and how many.
    pub(super) losses: Vec<(usize, usize)>,
}

impl Conditions {
    pub(super) fn quiet() -> Self {
        let (intrusions, losses) = Default::default();
        let (period, offset, lead, skews) = (8_000, 0, 50_000, [0; 3]);
        Self { period, offset, lead, skews, shows_switches: true, intrusions, losses }
    }

    pub(super) fn limits(&self) -> Limits {
        Limits {
            shortest_period: self.period,
            longest_period: 32 * self.period,
            most_reports: 1 << 20,
            skew: SKEW,
            // A clock that is far off shows that such a claim is false.
            has_timestamp_clock: self.offset == 0 || self.offset.abs() > 400_000,
            timestamp_time: 600,
            unseen_switch_time: (!self.shows_switches).then_some(48_000),
        }
    }
}

pub(super) struct Device<'a> {
    conditions: &'a Conditions,
    now: u64,
    stretches: usize,
    /// When shaders run, with what they count.
    busy: Vec<(Range<u64>, u64)>,
    switches: Vec<Range<u64>>,
    pub(super) timeline: Timeline,
}

/// Large, as a real clock's.
const START: u64 = 1_800_000_000_000_000_000;

impl<'a> Device<'a> {
    /// Runs a submission with a gap of `gap_time` around each piece of work.
    pub(super) fn run(conditions: &'a Conditions, gap_time: u64, work: &[Work]) -> Self {
        let (busy, switches, timeline) = Default::default();
        let mut device = Self { conditions, now: START, stretches: 0, busy, switches, timeline };
        device.timeline.markers[0] = device.marker(0, gap_time);
        device.timeline.gaps = vec![device.gap(gap_time)];
        for &one in work {
            device.pass(one.time, Some(one.count));
            let gap = device.gap(gap_time);
            device.timeline.gaps.push(gap);
        }
        device.timeline.markers[1] = device.marker(1, gap_time);
        device
    }

    fn marker(&mut self, which: usize, gap_time: u64) -> Vec<Gap> {
        let gap = |(position, length): (usize, u32)| {
            (position > 0).then(|| self.pass(3_000, Some(1)));
            self.gap(gap_time * u64::from(length))
        };
        MARKERS[which].into_iter().enumerate().map(gap).collect()
    }

    fn gap(&mut self, time: u64) -> Gap {
        let begin = self.now;
        self.pass(time, None);
        Gap { begin, end: self.now, separation: Separation::Certain }
    }

    /// One stretch, which has a count if shaders run in it.
    fn pass(&mut self, time: u64, count: Option<u64>) {
        let mut intrusions = self.conditions.intrusions.iter();
        let intrusion = intrusions.find(|(stretch, ..)| *stretch == self.stretches);
        self.stretches += 1;
        let Some(&(_, percent, other)) = intrusion else { return self.spend(time, count) };
        let early = (time * percent / 100).clamp(1, time - 1);
        self.spend(early, count.map(|count| count / 2));
        self.switch();
        self.spend(other.time, Some(other.count));
        self.switch();
        self.spend(time - early, count.map(|count| count - count / 2));
    }

    fn switch(&mut self) {
        self.switches.push(self.now..self.now + SWITCH_TIME);
        self.now += SWITCH_TIME;
    }

    fn spend(&mut self, time: u64, count: Option<u64>) {
        self.busy.extend(count.map(|count| (self.now..self.now + time, count)));
        self.now += time;
    }

    /// What shaders count in a stretch of time.
    fn counted(&self, time: Range<u64>) -> f64 {
        let until = |now: u64, (busy, count): &(Range<u64>, u64)| {
            count * (now.clamp(busy.start, busy.end) - busy.start) / (busy.end - busy.start)
        };
        self.busy.iter().map(|one| until(time.end, one) - until(time.start, one)).sum::<u64>()
            as f64
    }

    pub(super) fn reports(&self) -> Reports {
        let &Conditions { period, offset, lead, skews, shows_switches, .. } = self.conditions;
        let mut ends: Vec<_> =
            (START - lead..self.now + 4 * period).step_by(period as usize).collect();
        for &(place, count) in &self.conditions.losses {
            let first = ends.len() * place / 1000;
            ends.drain(first..ends.len().min(first + count));
        }
        let mut reports = Reports { period, values: vec![Vec::new(); 3], ..Reports::default() };
        for end in ends {
            let [shaders, count, memory] = skews.map(|skew| {
                let end = end.wrapping_add_signed(-skew);
                end - period..end
            });
            let overlaps = |time: &Range<u64>| time.start < shaders.end && shaders.start < time.end;
            reports.ends.push(end.wrapping_add_signed(offset));
            reports.activity.push(Activity {
                shaders: self.busy.iter().any(|(time, _)| overlaps(time)),
                context_switch: shows_switches && self.switches.iter().any(overlaps),
                transfers: false,
            });
            let (count, period) = (self.counted(count), period as f64);
            let values = [count, count / period, self.counted(memory) + BACKGROUND * period];
            reports.values.iter_mut().zip(values).for_each(|(column, value)| column.push(value));
        }
        reports
    }
}
