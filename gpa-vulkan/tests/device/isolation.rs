//! `IsolatedTime`. Whether it keeps draws apart is checked on real GPUs, through `gpa run`.

use gpa_test_vulkan::{Options, Rendering, Rig};
use gpa_vulkan::{MissingKind, SampleDesc};

use crate::support::*;

#[test]
fn every_sample_has_an_isolated_time_and_a_container_the_sum_of_its_children() {
    let rig = Rig::default();
    let results = replay(&rig, &["GPUTime", "IsolatedTime"], |list| {
        list.list.begin_sample(SampleDesc::region(0, "").container()).unwrap();
        list.dispatch(1, 50_000).enter().draw(2, 1).leave();
        list.enter_with(Rendering { view_mask: 0b11, ..Rendering::default() })
            .draw(3, 2)
            .leave()
            .close();
    });
    assert_eq!(results.passes.len(), 2);
    let times = counts(&results, "IsolatedTime");
    assert_eq!(times[0], times[1..].iter().sum::<u64>());
    assert!(times[1] > 0 && times[0] < LIMIT.as_nanos() as u64, "{times:?}");
}

#[test]
fn without_statistics_only_work_outside_render_passes_is_isolated() {
    let rig =
        Rig::new(Options { features: |on| on.pipeline_statistics = false, ..Options::default() });
    let results =
        replay(&rig, &["*Time"], |list| _ = list.dispatch(0, 1).enter().draw(1, 1).leave());
    let times = column(&results, "IsolatedTime");
    assert!(times[0].is_ok() && times[1] == Err(MissingKind::Unmeasurable), "{times:?}");
}
