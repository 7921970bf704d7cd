//! Sessions in an engine's own command buffers.

use std::{collections::BTreeMap, time::Duration};

use gpa_test_vulkan::Instance;
use gpa_vulkan::{
    Context, ContextDesc, MissingKind, RenderPass, Results, SampleDesc, SampleKind, ash::vk,
};

use crate::{
    program::Load,
    scene::{SIZE, Scene, Work},
    values::*,
};

fn open(scene: &Scene) -> Context {
    let Instance { entry, handle, gpu, .. } = &scene.rig.instance;
    let desc = ContextDesc::new(*gpu, scene.rig.features).sampler(gpa_cuda::SAMPLER);
    let context = unsafe { Context::new(entry, handle, &scene.rig.device, desc) }.unwrap();
    assert_eq!(context.adapter().why_no_hardware_counters(), None);
    context
}

fn measure(scene: &Scene, context: &Context, frame: &[Work], counters: &[&str]) -> Results {
    let mut session = context.session(counters).begin().unwrap();
    for pass in session.passes() {
        let commands = scene.rig.commands();
        let (handle, mut list) = (commands.handle, pass.begin_list(commands.target()).unwrap());
        list.begin_sample(SampleDesc::new(0, SampleKind::RenderPass, "")).unwrap();
        list.begin_render_pass(RenderPass::new(SIZE, SIZE), || scene.begin_rendering(handle))
            .unwrap();
        for (id, &work) in (1..).zip(frame).filter(|(_, work)| work.is_draw()) {
            let _sample = list.draw(id, "").unwrap();
            scene.record(handle, work);
        }
        list.end_render_pass(|| scene.end_rendering(handle)).unwrap();
        list.end_sample().unwrap();
        for (id, &work) in (1..).zip(frame).filter(|(_, work)| !work.is_draw()) {
            let _sample = list.dispatch(id, "").unwrap();
            scene.record(handle, work);
        }
        let list = list.end().unwrap();
        commands.end();
        unsafe { pass.submission([list]).unwrap().submit(scene.rig.queue(0), vk::Fence::null()) }
            .unwrap();
    }
    session.end().unwrap().wait(Duration::from_secs(60)).unwrap()
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn every_known_count_is_exact() {
    let scene = Scene::new();
    let results = measure(&scene, &open(&scene), &frame("mixed"), &REQUEST);
    assert_eq!(check(&results, &frame("mixed")), (31, vec![]));
    check_rates(&results);
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn the_draws_of_one_render_pass_are_told_apart() {
    let scene = Scene::new();
    let results = measure(&scene, &open(&scene), &frame("many"), &[VERTEX_THREADS]);
    assert_eq!(check(&results, &frame("many")), (2001, vec![]));
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn beside_another_process_each_count_is_right_or_missing() {
    let (scene, _load) = (Scene::new(), Load::start());
    let (context, mut totals) = (open(&scene), [0; 2]);
    for name in ["mixed"; 8].into_iter().chain(["many"]) {
        let (right, missing) =
            check(&measure(&scene, &context, &frame(name), &[SINES, VERTEX_THREADS]), &frame(name));
        totals = [totals[0] + right, totals[1] + missing.len()];
    }
    println!("right and missing: {totals:?}");
    assert!(totals[0] > 0 && totals[1] > 0, "the load must disturb some");
}

/// This shows which counters have an idle background, and what each ratio divides by.
#[test]
#[ignore = "needs an NVIDIA GPU"]
fn nearly_every_ratio_and_count_of_a_sample_has_a_value_if_it_fits_a_pass() {
    let scene = Scene::new();
    let context = open(&scene);
    let all = |pattern| context.catalog().select([pattern]).unwrap().into_iter();
    // All of them would take minutes.
    let chosen = all("*.sum").chain(all("*.ratio")).step_by(12);
    let names = Vec::from_iter(chosen.map(|id| &*context.catalog().counter(id).info().name));
    let results = measure(&scene, &context, &[Work::HeavyPixels, Work::Dispatch(1000)], &names);
    let mut outcomes = BTreeMap::<_, Vec<_>>::new();
    for (counter, column) in results.counters().iter().zip(results.columns()) {
        let is_zero_by_zero = |reason: &str| reason.contains("zero");
        let outcome = match (1..3)
            .find_map(|row| column.missing(row).filter(|why| !is_zero_by_zero(why.reason())))
        {
            None => "measured",
            Some(why) if why.kind() == MissingKind::DeviceLacks => "needs several passes",
            Some(why) => why.reason(),
        };
        outcomes.entry(outcome).or_default().push(&*counter.name);
    }
    let [measured, unfit] =
        ["measured", "needs several passes"].map(|key| outcomes.remove(key).unwrap().len());
    println!(
        "{} passes: {measured} measured, {unfit} need several passes; {outcomes:?}",
        results.passes.len()
    );
    assert!(outcomes.values().map(Vec::len).sum::<usize>() * 100 < measured);
}
