use ash::vk::{CommandBufferUsageFlags as Usage, RenderingFlags};
use gpa_test_vulkan::{Commands, Rendering, Rig, WORKGROUP};
use gpa_vulkan::{Contents, EndedList, Error, Execution, ListOptions, MissingKind, Pass, Subpass};

use crate::support::*;

pub(crate) const SECONDARIES: RenderingFlags = RenderingFlags::CONTENTS_SECONDARY_COMMAND_BUFFERS;

/// Samples 1 and 2, of one and two triangles, with four more between them.
pub(crate) fn secondary<'a>(
    rig: &'a Rig,
    pass: &Pass,
    repeated: bool,
) -> (EndedList, Commands<'a>) {
    let (options, usage) = (ListOptions::secondary_in(Subpass::new()), Usage::RENDER_PASS_CONTINUE);
    let (options, usage) = if repeated {
        (options.repeated(), usage | Usage::SIMULTANEOUS_USE)
    } else {
        (options, usage)
    };
    let mut list = Recorder::with(rig.secondary(usage, Default::default()), pass, options);
    list.draw(1, 1).work(4).draw(2, 2);
    list.finish()
}

pub(crate) fn execute(
    list: &mut Recorder<'_>,
    (ended, commands): &(EndedList, Commands<'_>),
    ids: &[u32],
) -> Result<(), Error> {
    list.list.execute(&[Execution::copied(ended, ids)], || list.commands.execute(commands))
}

#[test]
fn a_parent_includes_all_the_work_of_its_secondaries() {
    let rig = Rig::default();
    let results = each_pass(&rig, &DRAWN, |pass| {
        let (ended, commands) = secondary(&rig, pass, false);
        let mut list = Recorder::new(&rig, pass);
        list.begin(10).enter_with(Rendering::with(SECONDARIES)).begin(11);
        list.list.execute(&[Execution::new(&ended)], || list.commands.execute(&commands)).unwrap();
        list.close().leave().close();
        list.run(&rig, pass);
    });
    assert_triangles(&results, &[7, 7, 1, 2]);
}

#[test]
fn each_execution_of_a_secondary_has_its_own_values() {
    let rig = Rig::default();
    let results = each_pass(&rig, &[&DRAWN[..], &["ExecutionStart"]].concat(), |pass| {
        let secondary = secondary(&rig, pass, true);
        for first_id in [10, 30] {
            let mut list = Recorder::new(&rig, pass);
            for id in [first_id, first_id + 10] {
                list.begin(id).enter_with(Rendering::with(SECONDARIES));
                execute(&mut list, &secondary, &[id + 1, id + 2]).unwrap();
                let again = execute(&mut list, &secondary, &[98, 99]);
                assert!(matches!(again, Err(Error::TwiceInRenderPass { .. })));
                list.leave().close();
            }
            list.run(&rig, pass);
        }
    });
    assert_triangles(&results, &[7, 1, 2].repeat(4));
    let starts = counts(&results, "ExecutionStart");
    assert!([1, 4, 7].iter().all(|&row| starts[row] < starts[row + 3]), "{starts:?}");
}

#[test]
fn a_repeated_secondary_runs_outside_render_passes_and_across_a_suspension() {
    let rig = Rig::default();
    let results = each_pass(&rig, &["GPUTime", "CSInvocations", "IAPrimitives"], |pass| {
        let commands = rig.secondary(Usage::SIMULTANEOUS_USE, Default::default());
        let mut compute = Recorder::with(commands, pass, ListOptions::secondary().repeated());
        compute.dispatch(3, 2);
        let usage = Usage::RENDER_PASS_CONTINUE | Usage::SIMULTANEOUS_USE;
        let commands = rig.secondary_in(RenderingFlags::SUSPENDING, usage, Default::default());
        let mut draws =
            Recorder::with(commands, pass, ListOptions::secondary_in(Subpass::new()).repeated());
        draws.draw(1, 1).draw(2, 2);
        let (compute, draws) = (compute.finish(), draws.finish());
        let mut first = Recorder::new(&rig, pass);
        execute(&mut first, &compute, &[10]).unwrap();
        execute(&mut first, &compute, &[11]).unwrap();
        first.enter_with(Rendering::with(SECONDARIES | RenderingFlags::SUSPENDING));
        execute(&mut first, &draws, &[12, 13]).unwrap();
        first.leave();
        let mut second = Recorder::with(rig.commands(), pass, ListOptions::primary().resuming());
        second.enter_with(Rendering::with(RenderingFlags::RESUMING)).leave();
        let mut third = Recorder::new(&rig, pass);
        third.enter_with(Rendering::with(SECONDARIES | RenderingFlags::SUSPENDING));
        execute(&mut third, &draws, &[14, 15]).unwrap();
        third.leave().enter_with(Rendering::with(RenderingFlags::RESUMING)).leave();
        submit(&rig, pass, &[first, second, third].map(Recorder::end));
    });
    assert_eq!(counts(&results, "CSInvocations"), [2 * WORKGROUP, 2 * WORKGROUP, 0, 0, 0, 0]);
    assert_eq!(counts(&results, "IAPrimitives"), [0, 0, 1, 2, 1, 2]);
    assert_eq!(counts(&results, "GPUTime").len(), 6);
    // Validation layer 1.4.341 takes a secondary inside a suspending render pass to lie after it.
    rig.instance.excuse("vkCmdExecuteCommands(): pCommandBuffers[0] records vkCmd");
}

#[test]
fn a_secondary_without_samples_is_counted_only_where_queries_are_inherited() {
    let rig = Rig::default();
    let results = replay(&rig, &DRAWN, |list| {
        let secondary = rig
            .secondary(Usage::RENDER_PASS_CONTINUE, rig.context().inheritance(Default::default()));
        secondary.draw(6, 10);
        secondary.end();
        let rendering = Rendering::with(SECONDARIES);
        let whole = rendering.describe().contents(Contents::InheritingSecondaries).whole();
        list.begin(1);
        list.list.begin_render_pass(whole, || list.commands.begin_rendering(rendering)).unwrap();
        list.list
            .execute(&[Execution::inheriting()], || list.commands.execute(&secondary))
            .unwrap();
        list.leave().close();
    });
    let expected = |count| {
        if rig.features.inherited_queries { Ok(count) } else { Err(MissingKind::Unmeasurable) }
    };
    assert_eq!(column(&results, "IAPrimitives"), [expected(6.0)]);
    assert_eq!(column(&results, "SamplesPassed"), [expected(60.0)]);
    rig.instance.ignore_inherited_statistics();
    assert!(counts(&results, "GPUTime")[0] > 0);
}
