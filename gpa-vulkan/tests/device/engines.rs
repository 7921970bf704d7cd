//! Jobs, command buffers that are kept, and mistakes that must not cost a frame.

use std::thread;

use ash::vk::CommandBufferUsageFlags as Usage;
use gpa_test_vulkan::{Commands, Rendering, Rig};
use gpa_vulkan::{
    Edge, EndedList, Error, Execution, ListOptions, MissingKind, Pass, SampleDesc, SampleKind,
    Subpass,
};

use crate::{
    secondaries::{SECONDARIES, secondary},
    support::*,
};

fn labelled(label: &str) -> SampleDesc<'_> {
    SampleDesc::automatic(SampleKind::Region, label)
}

/// Draws under a shared sample.
fn job(mut list: Recorder<'_>, label: &str, triangles: u32) -> EndedList {
    list.list.begin_sample(labelled("scene").shared()).unwrap();
    list.enter().list.begin_sample(labelled(label)).unwrap();
    list.work(triangles).close().leave().close();
    list.end()
}

fn kept_primary(rig: &Rig, pass: &Pass, triangles: u32) -> EndedList {
    let commands = rig.commands_with(0, Usage::SIMULTANEOUS_USE);
    job(Recorder::with(commands, pass, ListOptions::primary().reusable()), "kept", triangles)
}

fn kept_secondary<'a>(rig: &'a Rig, pass: &Pass) -> (EndedList, Commands<'a>) {
    let commands =
        rig.secondary(Usage::RENDER_PASS_CONTINUE | Usage::SIMULTANEOUS_USE, Default::default());
    let mut list =
        Recorder::with(commands, pass, ListOptions::secondary_in(Subpass::new()).reusable());
    list.list.begin_sample(labelled("cached")).unwrap();
    list.work(2).close();
    list.finish()
}

/// Executes a secondary in each of two render passes.
fn twice(rig: &Rig, pass: &Pass, (ended, commands): &(EndedList, Commands<'_>)) -> EndedList {
    let mut list = Recorder::new(rig, pass);
    list.list.begin_sample(labelled("scene").shared()).unwrap();
    for _ in 0..2 {
        list.enter_with(Rendering::with(SECONDARIES));
        list.list.execute(&[Execution::new(ended)], || list.commands.execute(commands)).unwrap();
        list.leave();
    }
    list.close();
    list.end()
}

fn jobs(rig: &Rig, pass: &Pass) {
    let record = |(label, triangles)| {
        job(
            Recorder::with(rig.commands(), pass, ListOptions::primary().name(label)),
            label,
            triangles,
        )
    };
    let lists = thread::scope(|scope| {
        let running = [("a", 1), ("b", 2), ("c", 4)].map(|job| scope.spawn(move || record(job)));
        running.map(|job| job.join().unwrap())
    });
    submit(rig, pass, &lists);
}

#[test]
fn jobs_share_a_sample_and_need_no_ids() {
    let rig = Rig::default();
    assert_triangles(&each_pass(&rig, &DRAWN, |pass| jobs(&rig, pass)), &[7, 1, 2, 4]);
}

#[test]
fn a_pass_group_takes_jobs_beside_a_kept_list_in_every_repeat() {
    let (rig, _) = Rig::over_test_layer(|_| (), |_| ());
    let mut session = rig.context().session(["Triple Vertices"]).repeats(2, 0).begin().unwrap();
    let kept = kept_primary(&rig, &session.pass(0).unwrap(), 8);
    for pass in session.passes() {
        jobs(&rig, &pass);
        submit(&rig, &pass, [&kept, &job(Recorder::new(&rig, &pass), "d", 16)]);
    }
    assert_eq!(
        counts(&finish(&mut session), "Triple Vertices"),
        [31, 1, 2, 4, 8, 16].map(|triangles| 9 * triangles)
    );
    rig.instance.excuse_pass_group();
}

#[test]
fn a_session_runs_kept_buffers_in_repeats_and_later_frames() {
    let rig = Rig::default();
    let mut session = rig.context().session(DRAWN).repeats(2, 0).begin().unwrap();
    let record = |pass| (kept_primary(&rig, &pass, 3), kept_secondary(&rig, &pass));
    let kept: Vec<_> = session.passes().take(2).map(record).collect();
    for _ in 0..2 {
        for pass in session.passes() {
            let (primary, secondary) = &kept[pass.index()];
            submit(&rig, &pass, [primary, &twice(&rig, &pass, secondary)]);
        }
        assert_triangles(&finish(&mut session), &[7, 3, 2, 2]);
        session.restart();
    }
}

#[test]
fn kept_buffers_run_in_every_frame_and_count_in_those_of_their_pass() {
    let rig = Rig::default();
    let mut profiler = rig.context().session(["GPUTime", "IAPrimitives"]).frame_profiler().unwrap();
    let counting = (profiler.begin_frame(), profiler.begin_frame()).1;
    let (primary, secondary) = (kept_primary(&rig, &counting, 3), kept_secondary(&rig, &counting));
    drop(counting);
    for frame in 0..12 {
        profiler.set_enabled(frame % 3 != 0);
        let pass = profiler.begin_frame();
        assert_eq!(pass.fits(&primary), pass.index() == 1);
        submit(&rig, &pass, [&primary, &twice(&rig, &pass, &secondary)]);
    }
    assert!(rig.context().wait_idle(LIMIT));
    profiler.poll();
    let seen = |counter| {
        Vec::from_iter(profiler.samples().map(|sample| sample.statistics(counter).unwrap()))
    };
    let counted =
        seen("IAPrimitives").into_iter().map(|seen| (seen.p95.as_u64().unwrap(), seen.count));
    assert_eq!(Vec::from_iter(counted), [(7, 4), (3, 4), (2, 4), (2, 4)]);
    assert!(seen("GPUTime").iter().all(|seen| seen.count == 0));
    assert!(profiler.take_error().is_none());
}

#[test]
fn mistakes_leave_a_valid_command_buffer_that_draws() {
    let rig = Rig::default();
    let earlier = rig.context().session(DRAWN).begin().unwrap();
    let stale = secondary(&rig, &earlier.pass(1).unwrap(), false);
    let results = each_pass(&rig, &DRAWN, |pass| {
        let (mut untold, mut wrong) = (Recorder::new(&rig, pass), Recorder::new(&rig, pass));
        untold.enter().draw(1, 1).leave().begin(2).commands.begin_rendering(Rendering::default());
        untold.work(1);
        untold.list.edge_anyway(Edge::EndRenderPass, || untold.commands.end_rendering());
        untold.close().enter().draw(3, 1).leave();

        let (rendering, Recorder { list, commands }) = (Rendering::with(SECONDARIES), &mut wrong);
        let (begin, end) = (|| commands.begin_rendering(rendering), || commands.end_rendering());
        let mut guard = list.render_pass_anyway(
            SampleDesc::render_pass(4, ""),
            rendering.describe(),
            begin,
            end,
        );
        guard
            .edge_anyway(Edge::Execute(&[Execution::new(&stale.0)]), || commands.execute(&stale.1));
        drop(guard);
        commands.copy_target();

        let [(untold, first), (wrong, second)] =
            [untold, wrong].map(|list| (list.list.end_anyway(), list.commands.end()).0);
        assert!(matches!(
            (first, second),
            (Some(Error::NotInRenderPass { .. }), Some(Error::WrongPass { .. }))
        ));
        submit(&rig, pass, [&untold, &wrong]);
        // The secondary is not for simultaneous use.
        unsafe { rig.device.queue_wait_idle(rig.queue(0)) }.unwrap();
    });
    let missing = Err(MissingKind::Unmeasurable);
    assert_eq!(column(&results, "IAPrimitives"), [Ok(1.0), missing, missing, missing]);
    assert_eq!(rig.pixels().chunks(4).filter(|&pixel| pixel != [0; 4]).count(), 10);
}
