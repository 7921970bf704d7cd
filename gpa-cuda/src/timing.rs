//! Times, from an event at each end of a segment.

use std::sync::{Arc, OnceLock};

use gpa_core::{
    Error,
    backend::{Clock, Reading, Segment, Span},
};

use crate::{
    StreamHandle,
    gpu::{Event, Gpu},
};

/// Where a pass's origin lies on the clock that this module builds from time differences. Other
/// streams' events may come before it.
const ORIGIN: u64 = 1 << 62;

/// CUDA tells only the time between two events, so a pass counts from its first.
pub(crate) type Origin = OnceLock<Arc<Event>>;

/// The events of one list.
pub(crate) struct TimingEvents {
    origin: Arc<Event>,
    events: Vec<Event>,
    /// Counts this list among those that are recording.
    pub(crate) recording: Option<Arc<()>>,
}

impl TimingEvents {
    pub(crate) fn new(
        gpu: &Arc<Gpu>,
        stream: StreamHandle,
        origin: &Origin,
        recording: Arc<()>,
    ) -> Result<Self, Error> {
        let first = match origin.get() {
            Some(first) => first.clone(),
            None => Arc::new(gpu.record(stream)?),
        };
        let origin = origin.get_or_init(|| first).clone();
        Ok(Self { origin, events: Vec::new(), recording: Some(recording) })
    }

    pub(crate) fn origin(&self) -> Arc<Event> {
        self.origin.clone()
    }

    pub(crate) fn mark(&mut self, gpu: &Arc<Gpu>, stream: StreamHandle) -> Result<u32, Error> {
        self.events.push(gpu.record(stream)?);
        Ok(self.events.len() as u32 - 1)
    }

    pub(crate) fn read(&self, segments: &[Segment]) -> Result<Reading, Error> {
        // A difference comes as an `f32`, which is exact only if short. So each event is placed
        // against the one before.
        let (mut previous, mut time) = (&*self.origin, ORIGIN);
        let mut times = Vec::with_capacity(self.events.len());
        for event in &self.events {
            (previous, time) = (event, time.wrapping_add_signed(event.since(previous)?));
            times.push(time);
        }
        let at = |mark: u32| times.get(mark as usize).copied();
        let spans = segments.iter().map(|s| Some(Span { begin: at(s.begin)?, end: at(s.end)? }));
        Ok(Reading::Spans { clock: Clock { period: 1.0, bits: 64 }, spans: spans.collect() })
    }
}
