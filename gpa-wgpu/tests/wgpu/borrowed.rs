//! Scopes on encoders and passes that the program keeps.

use gpa_wgpu::{Error, Results};
use wgpu::Features;

use crate::{
    api::{ContextOptions, Encoder, ScopeDesc, ScopeList, take_commands},
    support::{GROUP_SIZE, Gpu, LIMIT, attachments, count, missing, row},
};

/// Runs a session over one list, which `record` gives one encoder's work, and another resolves.
fn measure(gpu: &Gpu, record: impl Fn(&mut ScopeList, &mut wgpu::CommandEncoder)) -> Results {
    gpu.replay(&["all"], |pass| {
        let (mut list, mut work) = (ScopeList::new(pass, "lent").unwrap(), gpu.bare_encoder());
        record(&mut list, &mut work);
        gpu.queue.submit([work.finish()]);
        resolve(gpu, list).unwrap();
    })
}

fn resolve(gpu: &Gpu, list: ScopeList) -> Result<(), Error> {
    let mut encoder = gpu.bare_encoder();
    let resolved = list.resolve(&mut encoder);
    gpu.queue.submit([encoder.finish()]);
    resolved
}

fn column(results: &Results, counter: &str) -> Vec<Option<u64>> {
    results.column(counter).unwrap().iter().map(|value| value.as_u64()).collect()
}

#[test]
fn scopes_with_and_without_guards_count_in_a_lent_pass() {
    for debug_groups in [false, true] {
        let gpu = Gpu::with(|features| features, ContextOptions::new().debug_groups(debug_groups));
        let results = measure(&gpu, |list, encoder| {
            let pass = &mut gpu.bare_pass(encoder);
            pass.draw(0..300, 0..1);
            list.begin_scope(pass, "plot");
            pass.draw(0..3, 0..1);
            list.scope(pass, ScopeDesc::draw("axes")).draw(0..6, 0..1);
            pass.draw(0..12, 0..1);
            list.begin_scope(pass, ScopeDesc::draw("points"));
            pass.draw(0..24, 0..1);
            list.end_scope(pass);
            pass.draw(0..48, 0..1);
            list.end_scope(pass);
            pass.draw(0..300, 0..1);
        });
        assert_eq!(column(&results, "VSInvocations"), [93, 6, 24].map(Some));
        let [plot, axes, points] =
            ["plot", "axes", "points"].map(|it| count(&results, it, "GPUTime"));
        assert!(plot >= axes + points);
        missing(&results, "axes", "AnySamplesPassed", "without gpa's occlusion");
    }
}

#[test]
fn a_pass_that_is_stored_beside_its_encoder_needs_no_timestamps_inside_it() {
    let gpu = Gpu::with(|all| all - Features::TIMESTAMP_QUERY_INSIDE_PASSES, Default::default());
    let results = measure(&gpu, |list, encoder| {
        let desc = wgpu::ComputePassDescriptor { label: Some("kernels"), ..Default::default() };
        let mut stored = list.begin_compute_pass(encoder, &desc).forget_lifetime();
        stored.set_pipeline(&gpu.compute);
        stored.dispatch_workgroups(1, 1, 1);
        list.scope(&mut stored, ScopeDesc::dispatch("sum")).dispatch_workgroups(4, 1, 1);
        list.end_scope(&mut stored);
        drop(stored);

        let color_attachments = &attachments(&gpu.target);
        let desc = wgpu::RenderPassDescriptor { color_attachments, ..Default::default() };
        let mut own = list.begin_render_pass(encoder, &desc);
        own.set_pipeline(&gpu.render);
        own.draw(0..3, 0..1);
        list.end_scope(&mut own);
        drop(own);
        list.scope(&mut gpu.bare_pass(encoder), "lent").draw(0..6, 0..1);
    });
    assert_eq!(column(&results, "CSInvocations"), [5, 4, 0, 0].map(|it| Some(it * GROUP_SIZE)));
    assert_eq!(column(&results, "VSInvocations"), [0, 0, 3, 6].map(Some));
    assert_eq!(column(&results, "AnySamplesPassed"), [Some(0), Some(0), Some(1), None]);
    assert!(count(&results, "kernels", "GPUTime") > 0);
    missing(&results, "sum", "GPUTime", "INSIDE_PASSES");
}

#[test]
fn a_span_times_foreign_command_buffers_and_has_no_counts() {
    let gpu = Gpu::with(|features| features, ContextOptions::new().debug_groups(true));
    let results = gpu.replay(&["GPUTime", "VSInvocations"], |pass| {
        let [mut span, mut other] =
            ["span", "other"].map(|name| ScopeList::new(pass, name).unwrap());
        let [mut first, mut foreign, mut last] = [(); 3].map(|()| gpu.bare_encoder());
        span.begin_scope(&mut first, "span");
        span.scope(&mut gpu.bare_pass(&mut first), "known").draw(0..3, 0..1);
        other.scope(&mut gpu.bare_pass(&mut foreign), "foreign").draw(0..30_000, 0..1);
        span.end_scope(&mut last);
        span.begin_scope(&mut last, ScopeDesc::transfer("copies"));
        span.end_scope(&mut last);
        [span, other].into_iter().for_each(|list| list.resolve(&mut last).unwrap());
        gpu.queue.submit([first, foreign, last].map(wgpu::CommandEncoder::finish));
    });
    assert!(count(&results, "span", "GPUTime") >= count(&results, "foreign", "GPUTime"));
    assert_eq!(column(&results, "VSInvocations"), [None, Some(3), Some(0), Some(30_000)]);
    missing(&results, "span", "VSInvocations", "did not record");
}

#[test]
fn a_child_that_was_recorded_first_joins_its_parent_and_groups_add_up() {
    let gpu = Gpu::new();
    let results = gpu.replay(&["GPUTime", "VSInvocations"], |pass| {
        let children = [1, 2].map(|size| {
            let mut child = ScopeList::child(pass, &format!("job {size}")).unwrap();
            let mut encoder = gpu.bare_encoder();
            let mut lent = gpu.bare_pass(&mut encoder);
            child.begin_scope(&mut lent, ScopeDesc::group("phase"));
            child.scope(&mut lent, ScopeDesc::draw("a")).draw(0..3 * size, 0..1);
            child.scope(&mut lent, ScopeDesc::draw("b").follows_previous()).draw(0..30, 0..1);
            drop(lent);
            (child, encoder)
        });
        let (mut list, mut encoders) =
            (ScopeList::new(pass, "frame").unwrap(), vec![gpu.bare_encoder()]);
        list.begin_scope(&mut encoders[0], "frame");
        for (child, work) in children {
            let mut after = gpu.bare_encoder();
            list.begin_scope(&mut after, ScopeDesc::region("job").follows_previous());
            list.append(&mut after, child);
            list.end_scope(&mut after);
            encoders.extend([work, after]);
        }
        list.end_scope(&mut encoders[4]);
        list.resolve(&mut encoders[4]).unwrap();
        gpu.queue.submit(encoders.into_iter().map(wgpu::CommandEncoder::finish));
    });
    let parents =
        Vec::from_iter(results.rows().map(|row| row.parent().map_or(-1, |it| it.index() as i32)));
    assert_eq!(parents, [-1, 0, 1, 2, 2, 0, 5, 6, 6]);
    let job = |size: u64| [None, Some(30 + 3 * size), Some(3 * size), Some(30)];
    assert_eq!(column(&results, "VSInvocations"), [&[None], &job(1)[..], &job(2)].concat());
    let times = Vec::from_iter(column(&results, "GPUTime").into_iter().map(Option::unwrap));
    assert_eq!([times[2], times[6]], [times[3] + times[4], times[7] + times[8]]);
    assert!(times[0] >= times[1] + times[5] && times[1] >= times[2] && times[5] >= times[6]);
}

#[test]
fn work_that_never_ran_does_not_get_an_earlier_frames_values() {
    let gpu = Gpu::new();
    let run = |is_submitted: bool| {
        gpu.replay(&["GPUTime", "VSInvocations"], |pass| {
            let (mut list, mut work) = (ScopeList::new(pass, "lent").unwrap(), gpu.bare_encoder());
            list.scope(&mut gpu.bare_pass(&mut work), "draw").draw(0..3, 0..1);
            gpu.queue.submit(is_submitted.then(|| work.finish()));
            resolve(&gpu, list).unwrap();
        })
    };
    assert_eq!(count(&run(true), "draw", "VSInvocations"), 3);
    let dropped = run(false);
    missing(&dropped, "draw", "GPUTime", "no timestamp");
    assert_eq!(count(&dropped, "draw", "VSInvocations"), 0);
}

#[test]
fn a_mistake_is_reported_and_costs_no_command() {
    let gpu = Gpu::new();
    let mut session = gpu.context.session(["VSInvocations"]).begin().unwrap();
    let pass = session.passes().next().unwrap();
    let (mut list, mut work) = (ScopeList::new(&pass, "lent").unwrap(), gpu.bare_encoder());
    let mut lent = gpu.bare_pass(&mut work);
    list.begin_scope(&mut lent, "draw");
    lent.draw(0..3, 0..1);
    list.end_scope(&mut gpu.bare_encoder());
    drop(list.scope(&mut gpu.bare_encoder(), "outside"));
    list.end_scope(&mut lent);
    list.end_scope(&mut lent);
    drop(lent);
    let error = list.resolve(&mut work).unwrap_err();
    assert!(error.to_string().contains("must end in it"), "{error}");
    gpu.queue.submit([work.finish()]);
    let results = session.end().unwrap().wait(LIMIT).unwrap();
    assert_eq!(row(&results, "draw").value("VSInvocations").unwrap().as_u64(), Some(3));
}

#[test]
fn a_failed_call_leaves_the_program_its_commands() {
    let gpu = Gpu::new();
    let source = gpu.device.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size: 8,
        usage: wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST,
        mapped_at_creation: false,
    });
    gpu.queue.write_buffer(&source, 0, &[1; 8]);
    let mut session = gpu.context.session(["GPUTime"]).begin().unwrap();
    let closed = session.passes().next().unwrap();
    gpu.submit(&closed, [gpu.encoder(&closed, "only")]);
    session.end().unwrap();

    let mut first = gpu.bare_encoder();
    first.clear_buffer(&source, 0, Some(4));
    let (error, first) = *Encoder::try_new(&closed, first, "late").unwrap_err();
    assert!(matches!(error, Error::PassClosed { .. }));

    let mut profiler = gpu.context.session(["GPUTime"]).frame_profiler().unwrap();
    let mut second = gpu.encoder(&profiler.begin_frame(), "stale");
    second.clear_buffer(&source, 4, None);
    let second = second.finish().unwrap();
    assert!(profiler.begin_frame().submission([&second]).is_err());
    gpu.queue.submit([first.finish(), take_commands(&second).unwrap()]);

    source.map_async(wgpu::MapMode::Read, .., Result::unwrap);
    gpu.device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
    assert_eq!(*source.get_mapped_range(..).unwrap(), [0; 8]);
}
