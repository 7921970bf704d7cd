//! The library alone, over a backend that does nothing.

use std::{hint::black_box, sync::Barrier, thread, time::Duration, time::Instant};

use gpa_core::{CommandList, Context};

use crate::{ALLOCATOR, Figure, best_of, nanoseconds_each, null, null::Null, timed};

const LABEL: &str = "opaque/rock";
const SAMPLES: u32 = 10_000;
const MILLION: u32 = 1_000_000;

fn record(list: &mut CommandList<Null>, count: u32, id: impl Fn(u32) -> u32) {
    let label = black_box(LABEL);
    for index in 0..count {
        let _sample = black_box(&mut *list).draw(id(index), label).unwrap();
    }
}

/// The time to record a list, in a session of its own.
fn one_list(context: &Context<Null>, count: u32, id: impl Fn(u32) -> u32) -> Duration {
    let session = context.session(["GPUTime"]).begin().unwrap();
    let mut list = session.pass(0).unwrap().begin_list(()).unwrap();
    timed(|| record(&mut list, count, id))
}

/// The time from the first thread's start to the last one's end, each recording `count` samples.
fn threads(context: &Context<Null>, threads: u32, count: u32, id: fn(u32, u32) -> u32) -> Duration {
    let session = context.session(["GPUTime"]).begin().unwrap();
    let (pass, start) = (session.pass(0).unwrap(), Barrier::new(threads as usize));
    let work = |thread| {
        let mut list = pass.begin_list(()).unwrap();
        start.wait();
        let began = Instant::now();
        record(&mut list, count, |index| id(thread, index));
        (began, Instant::now(), list)
    };
    let spans: Vec<_> = thread::scope(|scope| {
        let running: Vec<_> =
            (0..threads).map(|thread| scope.spawn(move || work(thread))).collect();
        running.into_iter().map(|thread| thread.join().unwrap()).collect()
    });
    spans.iter().map(|span| span.1).max().unwrap() - spans.iter().map(|span| span.0).min().unwrap()
}

/// The heap that a session which has been read holds for each sample, beyond its label and value.
/// The samples have a parent, whose work between them takes segments of its own in a counting pass.
fn bytes_per_sample(counter: &str) -> f64 {
    let mut session = null::context().session([counter]).begin().unwrap();
    let (pass, before) = (session.pass(0).unwrap(), ALLOCATOR.live_bytes());
    let mut list = pass.begin_list(()).unwrap();
    record(&mut list.region(MILLION, LABEL).unwrap(), MILLION, |index| index);
    pass.submission([list.end().unwrap()]).unwrap();
    let results = session.end().unwrap().wait(Duration::ZERO).unwrap();
    assert!(!results.columns()[0].has_missing());
    drop(results);
    let each = (ALLOCATOR.live_bytes() - before) as f64 / f64::from(MILLION);
    each - (LABEL.len() + size_of::<u64>()) as f64
}

pub(crate) fn measure() -> Vec<Figure> {
    let context = &null::context();
    let mut profiler = context.session(["GPUTime"]).frame_profiler().unwrap();
    profiler.set_enabled(false);
    let [consecutive, scattered, off] = best_of(
        1000,
        [
            &mut || one_list(context, SAMPLES, |index| index),
            &mut || one_list(context, SAMPLES, |index| index.wrapping_mul(2_654_435_761)),
            &mut || {
                let mut list = profiler.begin_frame().begin_list(()).unwrap();
                timed(|| record(&mut list, SAMPLES, |index| index))
            },
        ],
    )
    .map(|time| nanoseconds_each(time, SAMPLES));
    let [million] = best_of(20, [&mut || one_list(context, MILLION, |index| index)]);
    let million = nanoseconds_each(million, MILLION);

    let cores = thread::available_parallelism().unwrap().get().min(16) as u32;
    let [one, all, interleaved] = best_of(
        20,
        [
            &mut || threads(context, 1, MILLION, |_, index| index),
            &mut || threads(context, cores, MILLION, |thread, index| thread << 24 | index),
            &mut || threads(context, cores, MILLION / 10, |thread, index| index * 16 + thread),
        ],
    );
    let speed_up = f64::from(cores) * one.as_secs_f64() / all.as_secs_f64();
    let each = |time| format!("{:.1} ns a sample on one thread", nanoseconds_each(time, MILLION));
    let [timing, counting] = ["GPUTime", "IAVertices"].map(bytes_per_sample);
    vec![
        Figure::new(
            "sample_ns",
            "begin and end, consecutive ids",
            consecutive,
            "GPUPerfAPI: about 2,000, not in this run",
        ),
        Figure::new("", "  scattered ids", scattered, ""),
        Figure::new(
            "",
            &format!("  ids interleaved over {cores} threads"),
            nanoseconds_each(interleaved, MILLION / 10),
            "",
        ),
        Figure::new("", "  frame profiler off", off, ""),
        Figure::new(
            "growth",
            "1,000,000 samples over 10,000",
            million / consecutive,
            format!("{million:.1} ns over {consecutive:.1}"),
        ),
        Figure::new(
            "bytes_per_sample",
            "heap beyond values and label",
            timing.max(counting),
            format!("{timing:.0} in a timing pass, {counting:.0} in a counting one"),
        ),
        Figure::new(
            "",
            &format!("samples a second, {cores} threads over one"),
            speed_up,
            each(one),
        ),
    ]
}
