//! The frame profiler.

use std::{env, process::Command, time::Instant};

use crate::api::{ContextOptions, FrameProfiler};
use gpa_wgpu::Value;

use crate::support::{GROUP_SIZE, Gpu, LIMIT, logged};

/// Runs a frame to its end, and has the profiler read it.
fn frame(gpu: &Gpu, profiler: &mut FrameProfiler, groups: u32) {
    let pass = profiler.begin_frame();
    let mut encoder = gpu.encoder(&pass, "main");
    gpu.dispatch(&mut encoder, "blur", groups);
    gpu.submit(&pass, [encoder]);
    drop(pass);
    assert!(gpu.context.wait_idle(LIMIT));
    profiler.poll();
}

fn latest(profiler: &FrameProfiler) -> Value {
    profiler.find(&["compute", "blur"]).unwrap().statistics("CSInvocations").unwrap().latest
}

#[test]
fn dropped_frames_do_no_harm_and_recycled_queries_hold_no_old_value() {
    let gpu = Gpu::new();
    let mut profiler = gpu.context.session(["CSInvocations"]).frame_profiler().unwrap();
    for round in 1..=40 {
        let pass = profiler.begin_frame();
        let mut encoder = gpu.encoder(&pass, "main");
        gpu.dispatch(&mut encoder, "blur", 999);
        match round % 3 {
            0 => drop(encoder),
            1 => drop(encoder.finish()),
            _ => drop(pass.submission([encoder.finish().unwrap()])),
        }
        drop(pass);
        frame(&gpu, &mut profiler, round);
        assert_eq!(latest(&profiler), Value::U64(u64::from(round) * GROUP_SIZE));
    }
    assert_eq!(format!("{profiler:?}"), "FrameProfiler(80 frames, 0 in flight)");
}

#[test]
fn turned_off_it_measures_nothing_until_it_is_turned_on() {
    let gpu = Gpu::new();
    let mut profiler = gpu.context.session(["CSInvocations"]).frame_profiler().unwrap();
    for (enabled, groups, seen) in [(true, 1, 1), (false, 2, 1), (true, 3, 3)] {
        profiler.set_enabled(enabled);
        frame(&gpu, &mut profiler, groups);
        assert_eq!(latest(&profiler), Value::U64(seen * GROUP_SIZE));
    }
    assert!(profiler.take_error().is_none());
}

#[test]
fn a_misspelt_counter_is_reported() {
    let gpu = Gpu::new();
    let mut profiler = gpu.context.session(["CSInvocations"]).frame_profiler().unwrap();
    frame(&gpu, &mut profiler, 1);
    assert_eq!(profiler.find(&["compute"]).unwrap().statistics("CSInvocation"), None);
    let error = profiler.take_error().unwrap().to_string();
    assert!(error.contains("no counter \"CSInvocation\"; it measures CSInvocations"), "{error}");
}

#[test]
fn debug_groups_reach_wgpu_if_asked_for_even_while_it_is_off() {
    for (debug_groups, label) in [(false, "ungrouped scope"), (true, "scope with a group")] {
        let gpu = Gpu::with(|features| features, ContextOptions::new().debug_groups(debug_groups));
        let mut profiler = gpu.context.session(["GPUTime"]).frame_profiler().unwrap();
        profiler.set_enabled(false);
        let pass = profiler.begin_frame();
        let mut encoder = gpu.encoder(&pass, "main");
        gpu.render_pass(&mut encoder, Default::default()).scope(label).draw(0..3, 0..1);
        gpu.submit(&pass, [encoder]);
        assert_eq!(logged(label).is_some(), debug_groups);
    }
}

#[test]
fn the_example_prints_both_counters_of_each_draw() {
    let example =
        env::current_exe().unwrap().parent().unwrap().with_file_name("examples/triangles");
    let output = Command::new(example).output().expect("cargo test builds the example");
    let out = String::from_utf8(output.stdout).unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let medians = |path| -> Vec<u64> {
        let lines = out.lines().filter_map(|line| line.strip_prefix(path));
        lines.map(|rest| rest.split_whitespace().next().unwrap().parse().unwrap()).collect()
    };
    // The large triangle covers half of 512 by 512 pixels, and is eight times as wide as the small.
    let (small, large) = (medians("triangles/small"), medians("triangles/large"));
    assert!(large[1] >= 512 * 511 / 2 && (64 * 63 / 2..large[1] / 32).contains(&small[1]), "{out}");
}

#[test]
fn once_calibrated_a_sample_lies_on_the_cpus_clock() {
    let gpu = Gpu::new();
    let request = gpu.context.session(["ExecutionStart", "ExecutionEnd"]);
    let mut profiler = request.frame_profiler().unwrap();
    frame(&gpu, &mut profiler, 1);
    assert_eq!(profiler.find(&["compute"]).unwrap().cpu_span(), None);

    let off_by = gpu.context.calibrate(LIMIT).unwrap();
    let before = Instant::now();
    frame(&gpu, &mut profiler, 1);
    let span = profiler.find(&["compute"]).unwrap().cpu_span().unwrap();
    assert!(before <= span.start + off_by && span.end <= Instant::now() + off_by);
}

/// tracy-client is built without its `enable` feature here, so it opens no socket.
#[cfg(feature = "tracy")]
#[test]
fn each_timed_sample_becomes_a_tracy_zone() {
    let gpu = Gpu::new();
    let tracy = crate::api::Tracy::new(&gpu.context, tracy_client::Client::start()).unwrap();
    let mut profiler = gpu.context.session(crate::api::Tracy::COUNTERS).frame_profiler().unwrap();
    frame(&gpu, &mut profiler, 1);
    let sent: Vec<_> = profiler.finished_frames().iter().map(|frame| tracy.send(frame)).collect();
    assert_eq!(sent, [2]);
}
