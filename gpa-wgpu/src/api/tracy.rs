//! Samples as GPU zones in the Tracy profiler.

use std::{
    fmt,
    time::{Duration, Instant},
};

use gpa_core::{Error, Results, Row};
use gpa_counters::standard::{EXECUTION_END, EXECUTION_START};
use tracy_client::{Client, GpuContext, GpuContextType, GpuSpan};

use super::{Context, wgpu};

const START_AND_END: [&str; 2] = [EXECUTION_START, EXECUTION_END];
const CALIBRATION_LIMIT: Duration = Duration::from_secs(5);

/// A GPU timeline in Tracy.
///
/// ```no_run
/// # fn run(context: gpa_wgpu::Context, client: tracy_client::Client) -> Result<(), gpa_wgpu::Error> {
/// use gpa_wgpu::Tracy;
///
/// let tracy = Tracy::new(&context, client)?;
/// let mut profiler = context.session(Tracy::COUNTERS).frame_profiler()?;
/// loop {
///     let pass = profiler.begin_frame();
///     for frame in profiler.finished_frames() {
///         tracy.send(frame);
///     }
///     // Record and submit the frame.
/// }
/// # }
/// ```
pub struct Tracy {
    timeline: GpuContext,
    /// The moment that Tracy knows as GPU time 0.
    epoch: Instant,
}

impl Tracy {
    /// The counters that zones are made of.
    pub const COUNTERS: &[&str] = &START_AND_END;

    /// Adds a timeline for the device. This [calibrates](Context::calibrate) the context.
    pub fn new(context: &Context, client: Client) -> Result<Self, Error> {
        let off_by = context.calibrate(CALIBRATION_LIMIT)?;
        let api = match context.backend().device.adapter_info().backend {
            wgpu::Backend::Vulkan => GpuContextType::Vulkan,
            wgpu::Backend::Dx12 => GpuContextType::Direct3D12,
            wgpu::Backend::Gl => GpuContextType::OpenGL,
            _ => GpuContextType::Invalid,
        };
        // Early enough that no later work seems to lie before it.
        let now = Instant::now();
        let epoch = now.checked_sub(off_by).unwrap_or(now);
        let gpu_now = (now - epoch).as_nanos() as i64;
        let timeline = client.new_gpu_context(Some(&context.device().name), api, gpu_now, 1.0);
        let timeline = timeline.map_err(|error| Error::Unavailable(format!("Tracy: {error}")))?;
        Ok(Self { timeline, epoch })
    }

    /// Sends a zone for each sample that has both [`COUNTERS`](Self::COUNTERS), and returns how
    /// many those were. Send frames in the order in which they ran.
    pub fn send(&self, results: &Results) -> usize {
        let origin = results.time_origin().and_then(|at| at.checked_duration_since(self.epoch));
        let Some(origin) = origin else { return 0 };
        let at = |time: u64| (origin.as_nanos() as u64).saturating_add(time) as i64;
        let (mut open, mut sent): (Vec<Option<GpuSpan>>, _) = (Vec::new(), 0);
        for event in events(results) {
            match event {
                Event::Begin(label, time) => {
                    let zone = self.timeline.span_alloc(shorten(label), "", "", 0).ok();
                    zone.iter().for_each(|zone| zone.upload_timestamp_start(at(time)));
                    open.push(zone);
                }
                Event::End(time) => {
                    let Some(mut zone) = open.pop().flatten() else { continue };
                    zone.end_zone();
                    zone.upload_timestamp_end(at(time));
                    sent += 1;
                }
            }
        }
        sent
    }
}

/// Tracy keeps the size of a zone's description in 16 bits.
fn shorten(label: &str) -> &str {
    &label[..label.floor_char_boundary(1024)]
}

#[derive(Debug, PartialEq)]
enum Event<'a> {
    Begin(&'a str, u64),
    End(u64),
}

/// The samples that have times, nested as Tracy wants them.
fn events(results: &Results) -> Vec<Event<'_>> {
    let [Some(starts), Some(ends)] = START_AND_END.map(|name| results.column(name)) else {
        return Vec::new();
    };
    let span = |row: usize| Some((starts.get(row)?.as_u64()?, ends.get(row)?.as_u64()?));
    let mut events = Vec::new();
    // The row and the end of each open zone.
    let mut open: Vec<(usize, u64)> = Vec::new();
    for row in results.rows() {
        let Some((start, end)) = span(row.index()) else { continue };
        let encloses =
            |zone| std::iter::successors(row.parent(), Row::parent).any(|up| up.index() == zone);
        while let Some((_, end)) = open.pop_if(|(zone, _)| !encloses(*zone)) {
            events.push(Event::End(end));
        }
        events.push(Event::Begin(row.label(), start));
        open.push((row.index(), end));
    }
    events.extend(open.into_iter().rev().map(|(_, end)| Event::End(end)));
    events
}

impl fmt::Debug for Tracy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tracy").finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use gpa_core::{
        Column, CounterInfo, DeviceInfo, Missing, MissingKind, RowDesc, SampleKind, ValueType,
    };

    use super::{Event::*, *};

    #[test]
    fn zones_nest_past_a_sample_that_has_no_time() {
        let mut results = Results::new(DeviceInfo::default());
        let tree = [("frame", None), ("untimed", Some(0)), ("a", Some(1)), ("b", Some(0))];
        for (id, (label, parent)) in (0..).zip(tree) {
            let mut row = RowDesc::new(id, SampleKind::Region, label);
            row.parent = parent;
            results.push_row(row).unwrap();
        }
        for (name, times) in START_AND_END.into_iter().zip([[0, 0, 2, 5], [9, 0, 4, 8]]) {
            let mut column = Column::from_bits(ValueType::U64, times.into());
            column.set_missing(1, &Missing::new(MissingKind::DeviceLacks, "no timestamps here"));
            results.push_column(CounterInfo::new(name, ValueType::U64), column, None).unwrap();
        }
        let nested = [Begin("frame", 0), Begin("a", 2), End(4), Begin("b", 5), End(8), End(9)];
        assert_eq!(events(&results), nested);
    }
}
