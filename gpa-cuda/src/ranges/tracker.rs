//! Which ranges each pass of a group has held. CUPTI joins passes by range name without a check,
//! so only a range that was in each of its passes exactly once has values.

use std::{collections::HashMap, hash::Hash};

use gpa_core::{Missing, MissingKind, backend::unmeasurable};

pub(super) struct RangeTracker<Key> {
    passes_per_level: u32,
    capacity: u32,
    /// How many ranges each level has.
    counts: Vec<u32>,
    numbers: HashMap<(Key, u32), u32>,
    ranges: Vec<Range>,
}

#[derive(Default)]
struct Range {
    /// How many passes have measured it.
    passes: u32,
    invalid: bool,
    values: Option<Vec<f64>>,
}

/// A segment in one pass.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct RangeUse {
    /// Its number, the same in every pass.
    pub(super) range: u32,
    /// Whether this pass measures it.
    pub(super) measured: bool,
}

impl<Key: Eq + Hash + Copy> RangeTracker<Key> {
    pub(super) fn new(passes_per_level: u32, levels: u32, capacity: u32) -> Self {
        let counts = vec![0; levels as usize];
        Self { passes_per_level, capacity, counts, numbers: HashMap::new(), ranges: Vec::new() }
    }

    /// Notes that a pass of the group has a segment with `level` others open around it.
    pub(super) fn add_use(&mut self, pass: u32, key: Key, level: u32) -> Result<RangeUse, Missing> {
        let number = match self.numbers.get(&(key, level)) {
            Some(&number) => number,
            None => self.add(key, level)?,
        };
        let range = &mut self.ranges[number as usize];
        let is_measured_level = pass / self.passes_per_level == level;
        range.invalid |= is_measured_level && range.passes != pass % self.passes_per_level;
        let measured = is_measured_level && !range.invalid;
        range.passes += u32::from(measured);
        Ok(RangeUse { range: number, measured })
    }

    fn add(&mut self, key: Key, level: u32) -> Result<u32, Missing> {
        let refuse = |reason| Err(unmeasurable(reason));
        match self.counts.get_mut(level as usize) {
            None => return refuse("it is nested deeper than the session's depth; raise that"),
            Some(count) if *count == self.capacity => {
                return refuse("CUPTI has no room for its range; raise the session's sample_count");
            }
            Some(count) => *count += 1,
        }
        let number = self.ranges.len() as u32;
        self.numbers.insert((key, level), number);
        self.ranges.push(Range::default());
        Ok(number)
    }

    pub(super) fn fill(&mut self, range: u32, values: Vec<f64>) {
        if let Some(range) = self.ranges.get_mut(range as usize) {
            range.values = Some(values);
        }
    }

    pub(super) fn values(&self, range: u32) -> Result<&[f64], Missing> {
        let whole = |range: &&Range| !range.invalid && range.passes == self.passes_per_level;
        let Some(range) = self.ranges.get(range as usize).filter(whole) else {
            let reason = "it did not run exactly once in each pass of its group";
            return Err(Missing::new(MissingKind::NotRecorded, reason));
        };
        let dropped = || Missing::new(MissingKind::Invalid, "CUPTI dropped its range");
        range.values.as_deref().ok_or_else(dropped)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Runs passes of flat samples, a letter each, and fills in whatever was measured.
    fn replay(passes: &[&str], capacity: u32) -> RangeTracker<char> {
        let mut tracker = RangeTracker::new(passes.len() as u32, 1, capacity);
        for (pass, samples) in (0..).zip(passes) {
            for key in samples.chars() {
                if let Ok(RangeUse { range, measured: true }) = tracker.add_use(pass, key, 0) {
                    tracker.fill(range, vec![f64::from(u32::from(key))]);
                }
            }
        }
        tracker
    }

    fn with_values(tracker: &RangeTracker<char>) -> String {
        let values = (0..10).filter_map(|range| tracker.values(range).ok());
        values.map(|values| char::from(values[0] as u8)).collect()
    }

    #[test]
    fn only_a_range_that_ran_once_in_every_pass_has_values() {
        assert_eq!(with_values(&replay(&["abc", "cba", "bac"], 9)), "abc");
        assert_eq!(with_values(&replay(&["abcd", "abbde", "abce"], 9)), "a");
        // The right total, in the wrong passes.
        assert_eq!(with_values(&replay(&["aab", "b"], 9)), "b");
    }

    #[test]
    fn ranges_beyond_the_capacity_or_depth_are_refused_with_the_remedy() {
        let mut tracker = replay(&["abc", "cba"], 2);
        assert_eq!(with_values(&tracker), "ab");
        assert!(tracker.add_use(1, 'c', 0).unwrap_err().reason().contains("sample_count"));
        assert!(tracker.add_use(1, 'z', 1).unwrap_err().reason().contains("depth"));
    }

    #[test]
    fn each_level_is_measured_in_its_own_passes_and_may_be_dropped() {
        let mut tracker = RangeTracker::new(2, 2, 1);
        let mut measured = |pass| {
            [('p', 0), ('c', 1)]
                .map(|(key, level)| tracker.add_use(pass, key, level).unwrap().measured)
        };
        let (parent, child) = ([true, false], [false, true]);
        assert_eq!([0, 1, 2, 3].map(&mut measured), [parent, parent, child, child]);
        tracker.fill(0, vec![7.0]);
        assert_eq!(tracker.values(0), Ok(&[7.0][..]));
        assert_eq!(tracker.values(1).unwrap_err().reason(), "CUPTI dropped its range");
    }
}
