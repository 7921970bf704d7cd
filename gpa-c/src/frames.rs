//! The frame profiler.

use std::ffi::c_char;

use gpa_core::{FrameSample, Missing, MissingKind, Statistics, Value};
use gpa_vulkan::FrameProfiler;

use crate::{
    GPA_NO_PARENT, GpaContext, GpaFrames, GpaPass, GpaRequest, GpaResults,
    arguments::{self, Out, at, fill_element, growable},
    counters::named,
    handles::{Owner, Table},
    pass::PASSES,
    request,
    results::RESULTS,
    sample::kind_code,
    status::{GpaStatus, Result, guard},
    strings::{Described, Strings},
};

pub(crate) static PROFILERS: Table<Described<FrameProfiler>> = Table::new("frame profiler");

fn change(frames: GpaFrames, act: impl FnOnce(&mut FrameProfiler)) -> GpaStatus {
    guard(|| {
        PROFILERS.with(frames.id, |profiler| {
            act(&mut profiler.object);
            Ok(())
        })
    })
}

/// Starts a profiler that measures one pass of the request in each frame, and never waits.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpa_frames_create(
    context: GpaContext,
    request: *const GpaRequest,
    frames: *mut GpaFrames,
) -> GpaStatus {
    // SAFETY: the crate's contract.
    guard(|| unsafe {
        let out = Out::new(frames, "frames")?;
        let profiler = request::read(context, request)?.frame_profiler()?;
        out.set(GpaFrames { id: PROFILERS.insert(Owner(context.id), profiler) })
    })
}

/// Destroys a frame profiler, at any time.
#[unsafe(no_mangle)]
pub extern "C" fn gpa_frames_destroy(frames: GpaFrames) -> GpaStatus {
    guard(|| PROFILERS.remove(frames.id).map(drop))
}

/// Reads the frames that have finished, and gives the pass to record the next one with. A frame is
/// read only after the handles of its pass and its lists, other than reusable ones, are destroyed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpa_frames_begin(frames: GpaFrames, pass: *mut GpaPass) -> GpaStatus {
    guard(|| {
        // SAFETY: the crate's contract.
        let out = unsafe { Out::new(pass, "pass") }?;
        let (owner, pass) = PROFILERS.with_owner(frames.id, |profiler| {
            // Labels may change with every frame, so they cannot be kept for ever.
            profiler.strings = Strings::default();
            Ok(profiler.object.begin_frame())
        })?;
        out.set(GpaPass { id: PASSES.insert(owner, pass) })
    })
}

/// Reads the frames that have finished, as gpa_frames_begin does.
#[unsafe(no_mangle)]
pub extern "C" fn gpa_frames_poll(frames: GpaFrames) -> GpaStatus {
    change(frames, FrameProfiler::poll)
}

/// One of the frames that the last gpa_frames_begin or gpa_frames_poll read, oldest first, with the
/// counters of its pass; gpa_results_save saves it. Past the last, GPA_STATUS_NOT_FOUND.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpa_frames_results(
    frames: GpaFrames,
    index: u32,
    results: *mut GpaResults,
) -> GpaStatus {
    guard(|| {
        // SAFETY: the crate's contract.
        let out = unsafe { Out::new(results, "results") }?;
        let frame = PROFILERS.with(frames.id, |profiler| {
            at(
                profiler.object.finished_frames().get(index as usize).cloned(),
                "finished frame",
                index,
            )
        })?;
        out.set(GpaResults { id: RESULTS.insert(Owner::NONE, frame) })
    })
}

/// Turns measuring off or on, from the next frame. Lists are still recorded and submitted.
#[unsafe(no_mangle)]
pub extern "C" fn gpa_frames_set_enabled(frames: GpaFrames, enabled: u32) -> GpaStatus {
    change(frames, |profiler| profiler.set_enabled(enabled != 0))
}

/// Sets how many values the median and percentile cover: 120 unless set.
#[unsafe(no_mangle)]
pub extern "C" fn gpa_frames_set_window(frames: GpaFrames, values: u32) -> GpaStatus {
    change(frames, |profiler| profiler.set_window(values as usize))
}

/// Measures other counters from the next frame, keeping the history of those that stay.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpa_frames_set_counters(
    frames: GpaFrames,
    request: *const GpaRequest,
) -> GpaStatus {
    guard(|| {
        let (Owner(id), ()) = PROFILERS.with_owner(frames.id, |_| Ok(()))?;
        // SAFETY: the crate's contract.
        let request = unsafe { request::read(GpaContext { id }, request) }?;
        PROFILERS.with(frames.id, |profiler| Ok(profiler.object.set_counters(request)?))
    })
}

/// Returns, once, the latest failure or misuse that made some of a frame's values missing.
#[unsafe(no_mangle)]
pub extern "C" fn gpa_frames_take_error(frames: GpaFrames) -> GpaStatus {
    guard(|| {
        let error = PROFILERS.with(frames.id, |profiler| Ok(profiler.object.take_error()))?;
        Ok(error.map_or(Ok(()), Err)?)
    })
}

/// One counter of one sample over many frames. The strings last until the next gpa_frames_begin.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct GpaFrameSample {
    /// sizeof(GpaFrameSample).
    pub size: usize,
    /// How many samples enclose it.
    pub depth: u32,
    /// A GPA_KIND.
    pub kind: u32,
    /// How many numbers the window holds.
    pub count: u64,
    /// How many frames have begun since the one that gave `latest`; 0 if none has measured it.
    pub age: u64,
    /// The value from the latest frame that measured it; NaN if it is missing.
    pub latest: f64,
    /// The median of the window; NaN if that is empty.
    pub median: f64,
    /// Its 95th percentile; NaN if it is empty.
    pub p95: f64,
    /// Samples are matched across frames by their labels and those of their ancestors.
    pub label: *const c_char,
    /// Why `latest` is missing, or NULL.
    pub missing: *const c_char,
    /// The index of the earlier sample that encloses it, or GPA_NO_PARENT.
    pub parent: u32,
    /// How many later samples have it as their parent.
    pub child_count: u32,
    /// How many earlier siblings have the same label.
    pub occurrence: u32,
    /// How many pairs `attributes` holds.
    pub attribute_count: u32,
    /// A key, its value, the next key and so on.
    pub attributes: *const *const c_char,
}

growable!(GpaFrameSample up to missing);

impl GpaFrameSample {
    fn new(sample: FrameSample<'_>, counter: &str, strings: &mut Strings) -> Self {
        let seen = sample.statistics(counter);
        let number = |pick: fn(&Statistics) -> &Value| {
            seen.as_ref().and_then(|seen| pick(seen).as_f64()).unwrap_or(f64::NAN)
        };
        let missing = match &seen {
            Some(seen) => seen.latest.missing().cloned(),
            None => Some(Missing::new(MissingKind::NotReady, "no frame has measured it yet")),
        };
        let (attribute_count, attributes) = strings.attributes(sample.attributes());
        let parent = sample.parent().and_then(|parent| parent.index());
        Self {
            size: 0,
            depth: sample.depth() as u32,
            kind: kind_code(sample.kind()),
            count: seen.as_ref().map_or(0, |seen| seen.count as u64),
            age: seen.as_ref().map_or(0, |seen| seen.age),
            latest: number(|seen| &seen.latest),
            median: number(|seen| &seen.median),
            p95: number(|seen| &seen.p95),
            label: strings.keep(sample.label()),
            missing: strings.reason(missing.as_ref()),
            parent: parent.map_or(GPA_NO_PARENT, |parent| parent as u32),
            child_count: sample.children().count() as u32,
            occurrence: sample.occurrence(),
            attribute_count,
            attributes,
        }
    }
}

/// One counter for the samples of the latest finished frame, parents before their children. `count`
/// gets how many there are, and `samples` the first `capacity` of them. Set `samples->size`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpa_frames_read(
    frames: GpaFrames,
    counter: *const c_char,
    capacity: u32,
    samples: *mut GpaFrameSample,
    count: *mut u32,
) -> GpaStatus {
    let read = |Described { object, strings }: &mut Described<FrameProfiler>| -> Result {
        // SAFETY: the crate's contract, and only the first `capacity` elements are written.
        unsafe {
            let (out, counter) = (Out::new(count, "count")?, arguments::text(counter, "counter")?);
            named(object.counters().iter().find(|info| info.is_named(counter)), counter)?;
            for (index, sample) in (0..capacity).zip(object.samples()) {
                fill_element(
                    samples,
                    index,
                    "samples",
                    GpaFrameSample::new(sample, counter, strings),
                )?;
            }
            out.set(object.samples().count() as u32)
        }
    };
    guard(|| PROFILERS.with(frames.id, read))
}
