//! Exact counts for known work.

use std::{sync::mpsc, thread};

use crate::api::{ContextOptions, ScopeDesc};
use gpa_wgpu::{SampleKind, Value};

use crate::support::{GROUP_SIZE, Gpu, LIMIT, count, row};

#[test]
fn nested_draws_count_in_themselves_and_their_ancestors() {
    for debug_groups in [false, true] {
        let gpu = Gpu::with(|features| features, ContextOptions::new().debug_groups(debug_groups));
        let results = gpu.measure(&["all"], |encoder| {
            encoder.begin_scope("frame");
            let mut pass = gpu.render_pass(encoder, Default::default());
            let mut props = pass.scope("props");
            let seen = ScopeDesc::draw("seen").attributes(&[("material", "chalk")]);
            props.scope(seen).draw(0..6, 0..1);
            props.draw(0..3, 1..2);
            props.scope(ScopeDesc::draw("unseen")).draw(0..3, 1..5);
            drop(props);
            drop(pass);
            gpu.dispatch(encoder, "blur", 5);
            encoder.end_scope().unwrap();
        });
        let labels: Vec<_> = results.rows().map(|row| row.label()).collect();
        assert_eq!(labels, ["frame", "render", "props", "seen", "unseen", "compute", "blur"]);
        let parents: Vec<_> = results.rows().map(|row| Some(row.parent()?.index())).collect();
        assert_eq!(parents, [None, Some(0), Some(1), Some(2), Some(2), Some(0), Some(5)]);
        let column =
            |counter| labels.iter().map(|l| count(&results, l, counter)).collect::<Vec<_>>();
        assert_eq!(column("VSInvocations"), [21, 21, 21, 6, 12, 0, 0]);
        assert_eq!(column("CInvocations"), [7, 7, 7, 2, 4, 0, 0]);
        assert_eq!(column("CSInvocations"), [160, 0, 0, 0, 0, 160, 160]);
        assert_eq!(column("AnySamplesPassed"), [1, 1, 1, 1, 0, 0, 0]);
        // Drivers may shade and clip more than they must, but not less.
        assert!(count(&results, "seen", "PSInvocations") >= 2 * 16 * 16);
        assert!(count(&results, "seen", "CPrimitives") >= 2);
        assert_eq!(count(&results, "unseen", "PSInvocations"), 0);
        assert_eq!(row(&results, "unseen").value("PrimitivesCulled"), Some(Value::F64(100.0)));

        let [frame, render, .., compute, blur] = column("GPUTime")[..] else { unreachable!() };
        assert!(frame >= render + compute && render > 0 && compute >= blur && blur > 0);
        assert_eq!(row(&results, "seen").attribute("material"), Some("chalk"));
        assert_eq!(row(&results, "render").kind(), SampleKind::RenderPass);
    }
}

#[test]
fn a_derived_counter_joins_two_passes() {
    let gpu = Gpu::new();
    let request = gpu.context.session(["GPUTime"]).derive("Rate = CSInvocations / GPUTime");
    let mut session = request.begin().unwrap();
    assert_eq!(session.passes().len(), 2);
    for pass in session.passes() {
        let mut encoder = gpu.encoder(&pass, "only");
        gpu.dispatch(&mut encoder, "blur", 3);
        gpu.submit(&pass, [encoder]);
    }
    let results = session.end().unwrap().wait(LIMIT).unwrap();
    let rate = (3 * GROUP_SIZE) as f64 / count(&results, "blur", "GPUTime") as f64;
    assert_eq!(row(&results, "blur").value("Rate"), Some(Value::F64(rate)));
    assert_eq!(session.wait(LIMIT).unwrap(), results);
}

#[test]
fn a_scope_spans_encoders_that_threads_record_in_another_order_each_pass() {
    let gpu = &Gpu::with(|features| features, ContextOptions::new().debug_groups(true));
    let counters = ["GPUTime", "CSInvocations", "ExecutionStart"];
    let results = gpu.replay(&counters, |pass| {
        let mut first = gpu.encoder(pass, "first");
        let frame = first.begin_scope("frame");
        gpu.dispatch(&mut first, "setup", 100);
        let mut order = [1, 2, 3, 4];
        order.rotate_left(pass.index());
        let (done, next) = mpsc::channel();
        let mut workers: Vec<_> = thread::scope(|threads| {
            let start = |worker: u32| {
                let done = done.clone();
                let thread = threads.spawn(move || {
                    let mut encoder = gpu.encoder(pass, &format!("worker {worker}"));
                    encoder.continue_scope(frame).unwrap();
                    gpu.dispatch(&mut encoder, &format!("first {worker}"), worker);
                    done.send(()).unwrap();
                    gpu.dispatch(&mut encoder, &format!("second {worker}"), 10 * worker);
                    (worker, encoder)
                });
                next.recv().unwrap();
                thread
            };
            order.map(start).into_iter().map(|thread| thread.join().unwrap()).collect()
        });
        workers.sort_by_key(|&(worker, _)| worker);
        let mut last = gpu.encoder(pass, "last");
        last.continue_scope(frame).unwrap();
        last.end_scope().unwrap();
        gpu.submit(pass, [first]);
        gpu.submit(pass, workers.into_iter().map(|(_, encoder)| encoder).chain([last]));
    });
    assert_eq!(results.rows().filter(|row| row.parent().is_none()).count(), 1);
    assert_eq!(count(&results, "frame", "CSInvocations"), 210 * GROUP_SIZE);
    let mut times = 0;
    for worker in 1..=4 {
        let label = format!("second {worker}");
        assert_eq!(count(&results, &label, "CSInvocations"), 10 * worker * GROUP_SIZE);
        times += count(&results, &label, "GPUTime");
    }
    assert!(count(&results, "frame", "GPUTime") > times);
    let starts = results.column("ExecutionStart").unwrap();
    assert!(!starts.has_missing() && starts.bits().is_sorted());
}

#[test]
fn scopes_that_change_places_between_passes_keep_their_values() {
    let gpu = Gpu::new();
    let results = gpu.replay(&["GPUTime", "CSInvocations"], |pass| {
        let mut work = [("first", 1), ("blur", 2), ("bloom", 3)];
        work.swap(1, 1 + pass.index());
        let mut encoder = gpu.encoder(pass, "frame");
        work.iter().for_each(|&(label, groups)| gpu.dispatch(&mut encoder, label, groups));
        gpu.submit(pass, [encoder]);
    });
    assert_eq!(count(&results, "first", "CSInvocations"), 32);
    assert_eq!(["blur", "bloom"].map(|label| count(&results, label, "CSInvocations")), [64, 96]);
}

#[test]
fn a_forgotten_scope_ends_with_its_parent() {
    let gpu = Gpu::with(|features| features, ContextOptions::new().debug_groups(true));
    let results = gpu.measure(&["GPUTime", "VSInvocations"], |encoder| {
        let mut pass = gpu.render_pass(encoder, Default::default());
        std::mem::forget(pass.scope("forgotten"));
        pass.draw(0..3, 0..1);
    });
    assert_eq!(count(&results, "forgotten", "VSInvocations"), 3);
    assert!(count(&results, "render", "GPUTime") >= count(&results, "forgotten", "GPUTime"));
}
