//! Sessions with a device-wide sampler, which is simulated.

use gpa_test_vulkan::{Options, Rendering, Rig};
use gpa_vulkan::{Execution, ListOptions, MissingKind, Pass, Results, Subpass, ash::vk};

use crate::{
    secondaries::SECONDARIES,
    simulated_sampler::{COUNTERS, Step, note, open},
    support::*,
};

impl Recorder<'_> {
    fn counted(&mut self, count: u32) -> &mut Self {
        note(self.commands.handle, Step::Work(count.into()));
        self.work(count)
    }

    fn sample(&mut self, id: u32, count: u32) -> &mut Self {
        self.begin(id).counted(count).close()
    }
}

fn measure(rig: &Rig, further: &[&str], record: impl Fn(&Pass)) -> Results {
    let (_alone, context) = open(rig);
    let mut session = context.session(COUNTERS).enable(further).begin().unwrap();
    session.passes().for_each(|pass| record(&pass));
    finish(&mut session)
}

#[test]
fn nested_and_continued_samples_add_up_beside_times_and_statistics() {
    let rig = Rig::default();
    let results = measure(&rig, &["GPUTime", "IAPrimitives"], |pass| {
        let [mut first, mut second] = [(); 2].map(|()| Recorder::new(&rig, pass));
        first
            .begin(1)
            .enter()
            .counted(1)
            .begin(2)
            .sample(3, 2)
            .counted(4)
            .sample(4, 8)
            .close()
            .leave();
        second.list.continue_sample(1).unwrap();
        second.enter().sample(5, 16).leave().close();
        first.run(&rig, pass);
        second.run(&rig, pass);
    });
    assert_eq!(results.passes.len(), 4);
    assert_eq!(counts(&results, COUNTERS[0]), [31, 14, 2, 8, 16]);
    assert_eq!(counts(&results, COUNTERS[0]), counts(&results, "IAPrimitives"));
    assert_eq!(counts(&results, COUNTERS[1]), [62, 28, 4, 16, 32]);
}

#[test]
fn a_secondarys_samples_lie_among_those_of_its_primary() {
    let rig = Rig::default();
    let results = measure(&rig, &[], |pass| {
        let commands =
            rig.secondary(vk::CommandBufferUsageFlags::RENDER_PASS_CONTINUE, Default::default());
        let mut inner = Recorder::with(commands, pass, ListOptions::secondary_in(Subpass::new()));
        inner.sample(2, 1).counted(2).sample(3, 4);
        let (ended, inner) = inner.finish();
        let mut list = Recorder::new(&rig, pass);
        list.begin(1).enter_with(Rendering::with(SECONDARIES));
        note(list.commands.handle, Step::Execute(inner.handle));
        list.list.execute(&[Execution::new(&ended)], || list.commands.execute(&inner)).unwrap();
        list.leave().close().enter().sample(4, 8).leave();
        list.run(&rig, pass);
    });
    assert_eq!(counts(&results, COUNTERS[0]), [7, 1, 4, 8]);
}

#[test]
fn draws_that_run_together_are_missing_while_their_parent_and_the_others_have_values() {
    let rig = Rig::default();
    let results = measure(&rig, &[], |pass| {
        let mut list = Recorder::new(&rig, pass);
        list.begin(1).enter().begin(2);
        note(list.commands.handle, Step::LongWork(1));
        list.list.next_sample(gpa_vulkan::SampleDesc::region(3, "")).unwrap();
        list.counted(2).close().sample(4, 4).leave().close();
        list.run(&rig, pass);
    });
    let together = Err(MissingKind::Unmeasurable);
    assert_eq!(column(&results, COUNTERS[0]), [Ok(7.0), together, together, Ok(4.0)]);
}

#[test]
fn without_statistics_queries_only_whole_render_passes_are_told_apart() {
    let rig = Rig::new(Options { features: |on| *on = Default::default(), ..Options::default() });
    let results = measure(&rig, &[], |pass| {
        let mut list = Recorder::new(&rig, pass);
        list.begin(1).enter().sample(2, 1).sample(3, 2).leave().close();
        list.run(&rig, pass);
    });
    let together = Err(MissingKind::Unmeasurable);
    assert_eq!(column(&results, COUNTERS[0]), [Ok(3.0), together, together]);
}
