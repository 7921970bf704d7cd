//! Mesa's real driver for AMD GPUs, without a card. Nothing runs, so no value is checked.

use std::{env, ffi::OsString, process::Command, thread};

use gpa_test_vulkan::{Options, Rendering, Rig, radv_environment};
use gpa_vulkan::{MissingKind, Results, Scope};

use crate::{
    secondaries::{SECONDARIES, execute, secondary},
    support::*,
};

/// Runs the calling test again in a process of its own, since the driver reads its environment
/// when it loads. In that process, `body` runs.
fn in_process<const N: usize>(
    environment: impl FnOnce() -> [(&'static str, OsString); N],
    body: fn(),
) {
    const INNER: &str = "GPA_TEST_INNER_PROCESS";
    if env::var_os(INNER).is_some() {
        return body();
    }
    let mut again = Command::new(env::current_exe().unwrap());
    again.args(["--exact", thread::current().name().unwrap()]).env(INNER, "1");
    let output = again.env_remove("VK_DRIVER_FILES").envs(environment()).output().unwrap();
    let [out, log] = [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
    assert!(output.status.success() && out.contains("1 passed"), "{}\n{out}{log}", output.status);
}

fn over_shim(body: fn()) {
    in_process(|| radv_environment("NAVI21"), body);
}

fn hardware_names(rig: &Rig) -> Vec<String> {
    let context = rig.context();
    context.adapter().hardware_counters().iter().map(|counter| counter.info.name.clone()).collect()
}

/// For each row, whether the driver returned a result for it. Its ratios are 0 / 0 here.
fn answered(results: &Results, counter: &str) -> Vec<Result<(), MissingKind>> {
    let answer = |value: Result<f64, _>| match value {
        Err(MissingKind::Undefined) => Ok(()),
        value => value.map(drop),
    };
    column(results, counter).into_iter().map(answer).collect()
}

#[test]
fn radv_records_submits_and_reads_every_counter() {
    over_shim(|| {
        for features in
            [|_: &mut _| (), |on: &mut gpa_vulkan::Features| on.host_query_reset = false]
        {
            let rig = Rig::new(Options { features, ..Options::default() });
            let names = hardware_names(&rig);
            let names: Vec<_> = names.iter().map(String::as_str).collect();
            let results = replay(&rig, &names, |list| {
                list.begin(1).enter().draw(2, 3).work(2).leave().dispatch(3, 4).close();
            });
            assert_eq!((names.len(), results.passes.len()), (17, 2));
            for counter in results.counters() {
                let parent =
                    if counter.additive { Ok(()) } else { Err(MissingKind::CannotCombine) };
                assert_eq!(answered(&results, &counter.name), [parent, Ok(()), Ok(())]);
            }
        }
    });
}

#[test]
fn radv_takes_performance_queries_in_secondaries_under_multiview_and_beyond_one_pool() {
    over_shim(|| {
        let rig = Rig::default();
        let results = each_pass(&rig, &["Waves"], |pass| {
            let mut list = Recorder::new(&rig, pass);
            list.enter_with(Rendering::with(SECONDARIES));
            execute(&mut list, &secondary(&rig, pass, false), &[2001, 2002]).unwrap();
            list.leave().enter_with(Rendering { view_mask: 0b11, ..Rendering::default() });
            list.draw(2003, 1).leave();
            (100..1600).for_each(|id| _ = list.dispatch(id, 1));
            list.run(&rig, pass);
        });
        assert_eq!(answered(&results, "Waves"), [Ok(()); 1503]);
        rig.free_commands();
        unsafe { rig.context().release_profiling_lock() }.unwrap();
    });
}

#[test]
fn radv_names_the_chips_that_have_counters() {
    in_process(
        || radv_environment("NAVI31"),
        || {
            let rig = Rig::default();
            assert!(rig.context().adapter().why_no_hardware_counters().unwrap().contains("RDNA2"));
        },
    );
}

#[test]
fn radv_lists_plans_locks_and_survives_its_infinite_timestamp_period() {
    in_process(|| [("RADV_FORCE_FAMILY", "navi21".into())], without_a_kernel);
}

/// The system's own RADV, whose null device can do no more than this.
fn without_a_kernel() {
    let rig = Rig::new(Options { device: Some("RADV"), ..Options::default() });
    let context = rig.context();
    let hardware = context.adapter().hardware_counters();
    assert_eq!(hardware.len(), 17);
    assert!(hardware.iter().all(|counter| counter.scope == Scope::Command));
    let adds =
        |name| hardware.iter().find(|counter| counter.info.name == name).unwrap().info.additive;
    assert_eq!(
        ["VRAM read size", "L2 cache hit ratio", "VALU Busy"].map(adds),
        [true, false, false]
    );

    let time = context.catalog().find("GPUTime").unwrap();
    assert_eq!(context.catalog().unavailable(time).unwrap().kind(), MissingKind::DeviceLacks);
    let names = hardware.iter().map(|counter| &counter.info.name);
    let session = context.session(names).enable(["GPUTime"]).begin().unwrap();
    assert_eq!(session.passes().filter(|pass| pass.group().is_none()).count(), 2);
    // A list makes its pass's pool. Without a card, recording anything would crash the driver.
    let commands = rig.allocate_commands(0, ash::vk::CommandBufferLevel::PRIMARY);
    session.passes().for_each(|pass| pass.begin_list(commands.target()).unwrap().discard());
    drop(session);
    rig.free_commands();
    unsafe { context.release_profiling_lock() }.unwrap();
}
