//! Hardware counters, from CUPTI's range profiler.
//!
//! A pass group holds CUPTI's passes once for each level of nesting. Each level is a run of the
//! profiler that sees only that level's segments, as flat ranges.

mod profiler;
mod replay;
mod tracker;

use std::{sync::Arc, time::Duration};

use gpa_core::{
    Error,
    backend::{Begun, Reading, Segment, SegmentKey, SessionDesc},
};
pub(crate) use replay::Replay;

use crate::{StreamHandle, sys};

/// CUPTI's start-up time and memory grow with the room for ranges, used or not.
const USUAL_SAMPLES: u32 = 64;
const MOST_SAMPLES: u32 = 4096;

/// What a session has said beforehand.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// With no depth given there are no replays for levels, and nested samples share one range.
    pub(crate) innermost_only: bool,
    levels: u32,
    /// How many ranges a level holds.
    ranges: u32,
    time: Duration,
}

impl Limits {
    pub(crate) fn of(desc: &SessionDesc<'_>) -> Result<Self, Error> {
        let samples = desc.samples.unwrap_or(USUAL_SAMPLES).clamp(1, u32::MAX / 2);
        if desc.hardware && samples > MOST_SAMPLES {
            return Err(Error::Unsupported(format!(
                "a pass of CUDA's hardware counters holds at most {MOST_SAMPLES} samples; split the \
                 work into several sessions"
            )));
        }
        let innermost_only = desc.depth.is_none();
        // A parent then resumes after each child.
        let ranges = if innermost_only { 2 * samples } else { samples };
        let levels = desc.depth.unwrap_or(1).max(1);
        Ok(Self { innermost_only, levels, ranges, time: desc.time_limit })
    }
}

/// The segments of one list.
pub(crate) struct Ranges {
    replay: Arc<Replay>,
    stream: StreamHandle,
    /// For each open segment, whether CUPTI has a range open for it.
    open: Vec<bool>,
    recording: bool,
}

impl Ranges {
    pub(crate) fn begin(&mut self, key: SegmentKey) -> Result<Begun, Error> {
        Ok(match self.replay.begin(self.stream, key, self.open.len() as u32)? {
            Ok(range_use) => {
                self.open.push(range_use.measured);
                Begun::At(range_use.range)
            }
            Err(missing) => Begun::Declined(missing),
        })
    }

    pub(crate) fn end(&mut self) -> Result<(), Error> {
        if self.open.pop() == Some(true) { self.replay.end(self.stream) } else { Ok(()) }
    }

    /// Lets the next list begin.
    pub(crate) fn finish(&mut self) {
        while !self.open.is_empty() {
            sys::warn(self.end());
        }
        if std::mem::take(&mut self.recording) {
            self.replay.end_list();
        }
    }

    pub(crate) fn read(&self, segments: &[Segment]) -> Result<Reading, Error> {
        self.replay.read(segments)
    }
}

impl Drop for Ranges {
    fn drop(&mut self) {
        self.finish();
    }
}
