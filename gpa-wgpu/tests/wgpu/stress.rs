//! Panics, many threads and many sessions.

use std::panic::{self, AssertUnwindSafe};

use gpa_wgpu::Error;

use crate::support::{GROUP_SIZE, Gpu, LIMIT, count};

fn doomed(gpu: &Gpu, encoder: &mut crate::api::Encoder) {
    let mut pass = gpu.render_pass(encoder, Default::default());
    let mut scope = pass.scope("doomed");
    scope.draw(0..3, 0..1);
    panic::resume_unwind(Box::new("the program's own bug"));
}

#[test]
fn a_panic_ends_its_scopes_and_the_encoder_goes_on() {
    let gpu = Gpu::new();
    let results = gpu.measure(&["GPUTime", "VSInvocations", "CSInvocations"], |encoder| {
        assert!(panic::catch_unwind(AssertUnwindSafe(|| doomed(&gpu, encoder))).is_err());
        gpu.dispatch(encoder, "blur", 2);
    });
    assert_eq!(count(&results, "doomed", "VSInvocations"), 3);
    assert_eq!(count(&results, "blur", "CSInvocations"), 2 * GROUP_SIZE);
    assert!(!results.column("GPUTime").unwrap().has_missing());
}

#[test]
fn an_encoder_that_a_panic_took_is_reported_once_and_recorded_again() {
    let gpu = Gpu::new();
    let mut session = gpu.context.session(["CSInvocations"]).begin().unwrap();
    let pass = session.pass(0).unwrap();
    let lost = AssertUnwindSafe(|| doomed(&gpu, &mut gpu.encoder(&pass, "main")));
    assert!(panic::catch_unwind(lost).is_err());
    let mut encoder = gpu.encoder(&pass, "main");
    gpu.dispatch(&mut encoder, "blur", 2);
    gpu.submit(&pass, [encoder]);
    assert!(matches!(session.end(), Err(Error::ListDropped { .. })));
    let results = session.end().unwrap().wait(LIMIT).unwrap();
    assert_eq!((results.len(), count(&results, "blur", "CSInvocations")), (2, 2 * GROUP_SIZE));
}

#[test]
fn sixty_four_threads_record_and_submit_one_pass() {
    let gpu = &Gpu::new();
    let results = gpu.replay(&["GPUTime", "CSInvocations"], |pass| {
        let record = move |groups: u32| {
            let mut encoder = gpu.encoder(pass, &groups.to_string());
            gpu.dispatch(&mut encoder, &groups.to_string(), groups);
            gpu.submit(pass, [encoder]);
        };
        std::thread::scope(|scope| (1..=64).for_each(|n| drop(scope.spawn(move || record(n)))));
    });
    for groups in 1..=64 {
        assert_eq!(count(&results, &groups.to_string(), "CSInvocations"), groups * GROUP_SIZE);
    }
}

#[test]
fn two_thousand_sessions_keep_no_more_objects_than_the_first() {
    let gpu = Gpu::new();
    let run = |sessions: u64| {
        for groups in (0..sessions).map(|session| 1 + session % 5) {
            let record = |encoder: &mut _| gpu.dispatch(encoder, "blur", groups as u32);
            let results = gpu.measure(&["CSInvocations"], record);
            assert_eq!(count(&results, "blur", "CSInvocations"), groups * GROUP_SIZE);
        }
        assert!(gpu.context.wait_idle(LIMIT));
        let live = gpu.device.get_internal_counters().hal;
        [live.query_sets, live.buffers, live.command_encoders].map(|kind| kind.read())
    };
    let first = run(1);
    assert!(first[0] > 0);
    assert_eq!(run(2000), first);
}
