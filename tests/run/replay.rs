//! Replay leaves what the program computes unchanged, and gives every pass from one launch.

use gpa_core::{Results, Row};

use crate::replay_support::*;

#[test]
fn sets_that_stay_bound_are_restored_for_each_bind_point() {
    Subject::new("bind points").assert_replays(&[16, 32, 10, 48]);
}

#[test]
fn a_linked_pipeline_writes_what_its_library_does() {
    Subject::new("libraries").with_recent_extensions().assert_replays(&[16, 32, 10, 48]);
}

#[test]
fn writes_through_push_descriptors_are_restored() {
    Subject::new("push descriptors").assert_replays(&[16, 32, 48].repeat(2));
}

/// Debian's software driver crashes on this by itself.
#[test]
fn push_descriptors_outlast_their_layout_and_template() {
    Subject::new("destroyed layout")
        .with_recent_extensions()
        .assert_replays(&[16, 32, 48].repeat(2));
}

#[test]
fn writes_through_device_addresses_are_restored() {
    Subject::new("addresses").assert_replays(&[1; 3]);
}

#[test]
fn writes_through_descriptor_buffers_are_restored() {
    Subject::new("descriptor buffers").with_recent_extensions().assert_replays(&[32; 2]);
}

#[test]
fn bindless_arrays_may_change_after_recording_and_hold_destroyed_objects() {
    Subject::new("bindless").with_recent_extensions().assert_replays(&[16; 2]);
}

#[test]
fn a_shader_objects_writes_are_restored() {
    Subject::new("shader objects").with_recent_extensions().assert_replays(&[32, 16]);
}

#[test]
fn a_mesh_shaders_writes_are_restored_and_its_indirect_draw_can_be_split() {
    let [whole, split] = Subject::new("meshes").with_recent_extensions().replay();
    [&whole, &split].into_iter().for_each(assert_complete);
    assert_eq!((counts(&whole), counts(&split)), (vec![20, 50], vec![20, 20, 30]));
}

#[test]
fn acceleration_structures_that_are_updated_in_place_are_restored() {
    let (build, trace) = ("vkCmdBuildAccelerationStructuresKHR", "vkCmdTraceRaysKHR");
    // Lavapipe 25.0.7 crashes on a statistics query in this program, with or without replay.
    let counters = "--counters GPUTime,IsolatedTime,SamplesPassed";
    for results in Subject::new("rays").with_recent_extensions().replay_with(counters) {
        assert_complete(&results);
        let labels: Vec<_> = commands(&results).map(|row| row.label()).collect();
        assert_eq!(labels, [build, build, trace, build, build, trace]);
    }
}

#[test]
fn split_draws_have_a_row_each_and_keep_their_draw_index() {
    let [whole, split] = Subject::new("draw index").replay();
    [&whole, &split].into_iter().for_each(assert_complete);
    assert_eq!(counts(&whole), [16, 16, 16, 16, 10, 10]);
    assert_eq!(counts(&split), [[2, 8, 6].repeat(4), [2, 8].repeat(2)].concat());
    let vertices: Vec<_> =
        commands(&split).map(|row| row.value("IAVertices").unwrap().as_u64()).collect();
    assert_eq!(vertices, [[3, 6, 3].map(Some).repeat(4), [3, 6].map(Some).repeat(2)].concat());
}

#[test]
fn transform_feedback_appends_once() {
    let [plain, counted] = Subject::new("transform feedback").replay();
    assert_complete(&plain);
    assert_eq!([counts(&plain), counts(&counted)], [[0, 0, 20, 0, 0, 40]; 2]);
    let work = commands(&counted).map(|row| row.value("VSALUOps").unwrap());
    let is_missing: Vec<_> = work
        .map(|work| work.missing().is_some_and(|why| why.reason().contains("transform feedback")))
        .collect();
    assert_eq!(is_missing, [true, true, false].repeat(2));
}

#[test]
fn every_pass_sees_the_condition_that_the_program_saw() {
    for results in Subject::new("conditional").replay() {
        let dispatch = |count| (!results.device.name.contains("NVIDIA")).then_some(count);
        let expected =
            [Some(10), Some(20), Some(30), dispatch(16), Some(0), Some(0), Some(30), dispatch(0)];
        assert_eq!(Vec::from_iter(commands(&results).map(|row| count(row).as_u64())), expected);
    }
}

#[test]
fn nvidias_count_of_a_conditional_dispatch_is_missing() {
    let subject = Subject::new("conditional").over_test_layer().with("GPA_TEST_NVIDIA");
    let results = of_one_launch(subject.profile(""));
    let missing = commands(&results)
        .map(|row| count(row).missing().is_some_and(|why| why.reason().contains("condition")));
    assert_eq!(Vec::from_iter(missing), [false, false, false, true].repeat(2));
}

#[test]
fn subpasses_input_attachments_resolves_and_imageless_framebuffers() {
    for results in Subject::new("subpasses").replay() {
        // The subpasses differ in their samples per pixel.
        assert_complete_except(&results, &["Overdraw"]);
        assert_eq!(counts(&results), [16, 10, 20, 12, 8].repeat(2));
    }
}

#[test]
fn suspended_multiview_rendering() {
    Subject::new("suspended").assert_replays(&[20, 2, 40, 4, 60, 6].repeat(2));
}

#[test]
fn each_execution_of_a_simultaneous_secondary_is_measured() {
    Subject::new("simultaneous").assert_replays(&[20, 20, 16, 16]);
}

#[test]
fn each_execution_of_a_nested_secondary_is_measured() {
    Subject::new("nested").with_recent_extensions().assert_replays(&[20, 20, 16, 16]);
}

#[test]
fn contents_that_an_alias_destroys_are_restored() {
    Subject::new("aliases").assert_replays(&[256; 3]);
}

#[test]
fn an_image_that_may_have_lost_its_memory_to_a_buffer_is_not_copied() {
    for results in Subject::new("aliases with buffer").replay() {
        assert_measured_once(commands(&results).next().unwrap());
    }
}

#[test]
fn volumes_and_compressed_images_of_odd_sizes_are_restored() {
    Subject::new("shapes").assert_replays(&[256; 2]);
}

#[test]
fn each_plane_of_an_image_is_restored() {
    Subject::new("planes").with_recent_extensions().assert_replays(&[256]);
}

#[test]
fn depth_and_stencil_in_different_layouts_and_a_dynamic_resolve_are_restored() {
    Subject::new("aspects").assert_replays(&[16, 40, 16, 12]);
}

/// No other API really gave it that layout, which the validation layer knows.
#[test]
fn a_storage_image_whose_layout_only_its_acquisition_names_is_restored() {
    Subject::new("imported").without_validation().assert_replays(&[256]);
}

#[test]
fn an_image_that_was_released_to_another_api_is_left_alone() {
    Subject::new("listed and released").assert_replays(&[256]);
}

#[test]
fn a_submission_that_only_may_write_an_image_which_the_host_shares_is_measured_once() {
    for results in Subject::new("listed").replay() {
        assert_reason(commands(&results).next().unwrap(), "shared");
    }
}

#[test]
fn a_render_pass_discards_only_the_layers_of_its_framebuffer() {
    Subject::new("first layer").assert_replays(&[10]);
}

#[test]
fn a_preinitialized_image_is_restored() {
    Subject::new("preinitialized").assert_replays(&[256]);
}

#[test]
fn a_thread_may_write_beside_a_descriptors_range() {
    Subject::new("thread outside range").assert_replays(&[64; 20]);
}

#[test]
fn a_thread_may_write_inside_a_descriptors_range() {
    assert_no_write_is_lost("thread inside range");
}

#[test]
fn a_thread_may_write_inside_a_descriptors_range_only_now_and_then() {
    assert_no_write_is_lost("slow thread inside range");
}

#[test]
fn one_write_of_a_thread_is_kept_though_no_two_runs_agree() {
    Subject::new("thread beside times").replay();
}

#[test]
fn results_that_differ_in_each_run_are_not_taken_for_a_busy_threads() {
    Subject::new("busy thread beside times").replay();
}

#[track_caller]
fn assert_no_write_is_lost(scenario: &str) {
    for results in Subject::new(scenario).replay() {
        assert_eq!(commands(&results).count(), 20);
        for row in commands(&results).filter(|&row| count(row).as_u64() != Some(64)) {
            assert_measured_once(row);
        }
    }
}

#[test]
fn the_programs_queries_feed_later_work_in_every_pass() {
    for results in Subject::new("queries").replay() {
        // Our occlusion query cannot be open together with the program's.
        assert_complete_except(&results, &["SamplesPassed", "Overdraw"]);
        let counts: Vec<_> = commands(&results).map(|row| count(row).as_u64()).collect();
        assert!(
            matches!(counts[..], [None | Some(10), Some(160), None | Some(3), Some(48)]),
            "{counts:?}"
        );
    }
}

#[test]
fn ownership_passes_between_queue_families() {
    Subject::new("ownership").with_several_queues().assert_replays(&[16, 16, 48, 48, 32, 32]);
}

#[test]
fn threads_submit_to_their_queues_at_once() {
    Subject::new("threads")
        .with_several_queues()
        .assert_replays([16, 32, 48].map(|n| [n; 8]).as_flattened());
}

/// It has the first pass, and the others name the way to get them.
#[track_caller]
fn assert_measured_once(row: Row<'_>) {
    assert_eq!(row.value("GPUTime").unwrap().missing(), None);
    for value in [count(row), row.value("IsolatedTime").unwrap()] {
        assert!(
            value.missing().is_some_and(|why| why.reason().contains("--relaunch")),
            "{value:?}"
        );
    }
}

/// The last command must have this count, and the `earlier` ones be measured once.
#[track_caller]
fn assert_only_the_last_is_replayed(results: &Results, earlier: usize, expected: u64) {
    let rows: Vec<_> = commands(results).collect();
    assert_eq!(rows.len(), earlier + 1);
    rows[..earlier].iter().copied().for_each(assert_measured_once);
    assert_eq!(count(rows[earlier]).as_u64(), Some(expected));
}

#[test]
fn work_behind_a_later_signal_is_measured_once() {
    for results in Subject::new("late signal").replay() {
        assert_only_the_last_is_replayed(&results, 2, 48);
    }
}

#[test]
fn a_submission_whose_saved_state_does_not_fit_in_memory_is_measured_once() {
    for results in Subject::new("too large").over_test_layer().replay() {
        assert_only_the_last_is_replayed(&results, 1, 32);
        assert_reason(commands(&results).next().unwrap(), "does not fit in memory");
    }
}

#[track_caller]
fn assert_reason(row: Row<'_>, part: &str) {
    let value = count(row);
    assert!(value.missing().is_some_and(|why| why.reason().contains(part)), "{value:?}");
}

#[test]
fn a_submission_with_an_unknown_structure_is_measured_once() {
    for results in Subject::new("unknown structure").without_validation().replay() {
        assert_only_the_last_is_replayed(&results, 1, 20);
    }
}

#[test]
fn the_repeats_of_a_program_that_follows_the_clock_agree() {
    let results = of_one_launch(
        Subject::new("clock").profile("--repeat 5 --frame-boundary submit --frames 5..7"),
    );
    assert_complete(&results);
    assert_eq!(results.repeats, 5);
    // The depth test passes only if the frame's earlier runs were undone.
    assert!(matches!(counts(&results)[..], [1..=16, 1..=16, 1..=16]), "{:?}", counts(&results));
}
