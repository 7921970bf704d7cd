//! What the layer makes of each way to use Vulkan.

use gpa_core::MissingKind;

use crate::support::*;

const UNMEASURABLE: Result<u64, MissingKind> = Err(MissingKind::Unmeasurable);

#[track_caller]
fn assert_timed(results: &gpa_core::Results) {
    for counter in ["GPUTime", "IsolatedTime"] {
        assert!(!results.column(counter).unwrap().has_missing(), "{counter}");
    }
}

#[test]
fn every_command_lies_under_its_render_pass_and_labels_and_the_picture_is_unchanged() {
    let ran = Run::subject("", "labelled").finish();
    assert!(!ran.printed.contains("\x1b[2J"), "a label reached the terminal unescaped");
    let results = ran.expect(0, "3 passes").unwrap();
    assert_eq!(results.warnings, [""; 0]);
    let expected = [
        "frame \u{fffd}=\x1b[2J 30",
        ".vkCmdFillBuffer 0",
        ".render pass 30",
        "..vkCmdDraw 10",
        "..late 20",
        "...vkCmdDraw 20",
        ".late 0",
        "..vkCmdDispatch 0",
        ".vkCmdCopyImageToBuffer 0",
        ".vkCmdDispatch 0",
        "vkCmdDispatch 0",
    ];
    assert_eq!(outline(&results, "SamplesPassed"), expected);
    assert_eq!(outline(&results, "CSInvocations")[6], ".late 24");
    assert_timed(&results);
    let draw = results.row(5).unwrap();
    assert_eq!(
        draw.attribute("arguments"),
        Some("vertexCount=6 instanceCount=1 firstVertex=0 firstInstance=0")
    );
    assert_eq!(draw.attribute("target"), Some("32x32"));
    let pipeline = |row| results.row(row).unwrap().attribute("pipeline").unwrap();
    assert!(pipeline(3) == pipeline(5) && pipeline(5) != pipeline(7), "ids follow the shaders");
}

#[test]
fn regions_only_gives_rows_to_render_passes_and_labels() {
    let results = Run::subject("--regions-only", "labelled").results();
    assert_eq!(outline(&results, "IAPrimitives")[1..], [".render pass 3", "..late 2", ".late 0"]);
    assert_eq!(results.row(0).unwrap().value("CSInvocations").unwrap().as_u64(), Some(32));
}

#[test]
fn each_execution_of_a_reused_primary_and_of_its_secondary_gets_its_rows() {
    for options in ["", "--relaunch"] {
        let results = Run::subject(options, "secondaries").results();
        assert_eq!(draws(&results, "SamplesPassed"), [10, 20, 20].map(Ok).repeat(3));
        assert_timed(&results);
    }
}

#[test]
fn only_replay_measures_a_secondary_that_runs_twice_in_one_render_pass() {
    let results = Run::subject("", "twice").results();
    assert_eq!(draws(&results, "IAPrimitives"), [1, 2, 2, 2, 2].map(Ok).repeat(3));
    let results = Run::subject("--relaunch", "twice").results();
    assert_eq!(
        draws(&results, "IAPrimitives"),
        [&[Ok(1)][..], &[UNMEASURABLE; 4]].concat().repeat(3)
    );
}

#[test]
fn threads_multiview_and_suspended_rendering() {
    let results = Run::subject("", "split").results();
    assert_eq!(draws(&results, "SamplesPassed"), [Ok(20), Ok(40)]);
    assert_timed(&results);
}

#[test]
fn nothing_is_added_around_a_command_buffer_between_a_suspension_and_its_resumption() {
    let results = Run::subject("", "between").results();
    assert_eq!(draws(&results, "SamplesPassed"), [10, 20].map(Ok).repeat(2));
    assert!(draws(&results, "GPUTime").iter().all(Result::is_ok));
}

#[test]
fn sixty_four_threads_record_at_once() {
    let expected: Vec<_> = (1..=64).flat_map(|triangles| [Ok(triangles); 8]).collect();
    let results = Run::subject("", "threads").results();
    assert_eq!(draws(&results, "IAPrimitives"), expected);
    assert_timed(&results);
}

#[test]
fn a_stencil_attachment_alone_describes_its_render_pass() {
    let results = Run::subject("--counters IAPrimitives", "stencil").results();
    assert_eq!(outline(&results, "IAPrimitives"), ["portal mask 0"]);
}

#[test]
fn a_multi_draw_is_one_row_with_the_vertices_of_all_its_draws() {
    let results = Run::subject("--counters IAVertices", "multi-draw").results();
    assert_eq!(draws(&results, "IAVertices"), [Ok(18)]);
    let arguments = results.row(1).unwrap().attribute("arguments");
    assert_eq!(arguments, Some("drawCount=2 vertexCount=9 instanceCount=2"));
}

#[test]
fn the_programs_own_query_stays_right_and_only_replay_measures_a_counter_that_clashes() {
    let results = Run::subject("", "own query").results();
    assert_eq!(draws(&results, "SamplesPassed"), [Ok(40), Ok(50)]);
    let results = Run::subject("--relaunch", "own query").results();
    assert_eq!(draws(&results, "SamplesPassed"), [UNMEASURABLE, Ok(50)]);
    assert_eq!(draws(&results, "IAPrimitives"), [Ok(4), Ok(5)]);
}

#[test]
fn several_devices_and_queues_each_get_their_rows() {
    assert_eq!(draws(&Run::subject("", "two devices").results(), "IAPrimitives"), [Ok(1), Ok(2)]);
    let results = over_test_layer("", "queues").results();
    let expected = [
        "queue 0.0 8",
        ".vkCmdDispatch 8",
        "queue 1.0 16",
        ".vkCmdDispatch 16",
        "queue 2.0 -",
        ".vkCmdFillBuffer -",
    ];
    assert_eq!(outline(&results, "CSInvocations"), expected);
    assert_timed(&results);
}

#[test]
fn submits_or_labels_can_end_frames_and_passes_can_be_repeated() {
    let results = Run::subject("--frame-boundary submit --frames 4", "growing").results();
    assert_eq!(draws(&results, "IAPrimitives"), [Ok(3)]);
    let results =
        Run::subject("--frame-boundary label:flip --frames 2..3 --repeat 2", "growing").results();
    assert_eq!(draws(&results, "IAPrimitives"), [Ok(3), Ok(4)]);
    assert_eq!((results.repeats, results.rows().next_back().unwrap().frame()), (2, 3));
    assert_eq!(results.spread(1).unwrap().range.bits(), [0; 6]);
}

#[test]
fn one_run_takes_its_passes_from_consecutive_frames() {
    let ran = Run::subject("--one-run --frame-boundary submit", "steady").finish();
    assert!(!ran.printed.contains("launch 2"));
    let results = ran.expect(0, "3 passes").unwrap();
    assert_eq!(draws(&results, "IAVertices"), [Ok(3), Ok(6)]);
    assert_timed(&results);
    let ran = Run::subject("--one-run --frame-boundary submit", "recorded once").finish();
    let results = ran.expect(0, "does not record its command buffers again").unwrap();
    assert_eq!(draws(&results, "IAVertices"), [Err(MissingKind::NotRecorded)]);
}

#[test]
fn hardware_counters_and_a_pass_group_come_from_a_program_that_knows_of_neither() {
    let scenarios = [("steady", &[3, 6][..]), ("recorded once", &[9])];
    for (way, (scenario, vertices)) in
        ["--repeat 2", "--relaunch"].into_iter().flat_map(|way| scenarios.map(|one| (way, one)))
    {
        let options = format!("{way} --frame-boundary submit --counters Triple*,Tile*");
        let results = over_test_layer(&options, scenario).results();
        assert_eq!(
            draws(&results, "Triple Vertices"),
            vertices.iter().map(|v| Ok(3 * v)).collect::<Vec<_>>()
        );
        assert_eq!(outline(&results, "Tile Vertices")[..2], ["render pass 9", ".vkCmdDraw -"]);
    }
}

#[test]
fn replay_takes_a_pass_group_from_one_frame_with_identical_work_in_it() {
    for counters in ["Triple*", "GPUTime,Triple*"] {
        let results = over_test_layer(&format!("--counters {counters}"), "secondaries").results();
        assert_eq!(draws(&results, "Triple Vertices"), [9, 18, 18].map(Ok).repeat(3));
    }
}

#[test]
fn work_that_differs_between_passes_is_named_and_never_joined() {
    let message = "differs at sample 2: pass 0 ran vkCmdDraw vertexCount=6";
    let results = Run::subject("--relaunch", "differing").finish().expect(0, message).unwrap();
    assert_eq!(
        outline(&results, "IAPrimitives"),
        ["render pass -", ".vkCmdDraw 1", ".vkCmdDraw -", ".vkCmdDraw 3"]
    );
    assert!(!results.column("GPUTime").unwrap().has_missing());
}

#[test]
fn the_check_counter_flags_a_program_that_animates_by_the_clock() {
    let ran = over_test_layer("--relaunch --counters IAVertices,Vertices", "animated").finish();
    let results = ran.expect(0, "leave out --relaunch").unwrap();
    assert_eq!(
        results.row(1).unwrap().attribute("check"),
        Some("SamplesPassed ranged from 10 to 11")
    );
    assert_eq!((results.counters().len(), draws(&results, "Vertices")), (2, vec![Ok(3)]));
}

#[test]
fn frames_keep_their_numbers_when_the_program_makes_a_new_device() {
    let results = Run::subject("--frame-boundary submit --frames 1..2", "new device").results();
    assert_eq!(draws(&results, "IAPrimitives"), [Ok(2), Ok(3)]);
    assert_eq!(results.rows().map(|row| row.frame()).collect::<Vec<_>>(), [1, 1, 2, 2]);
}

#[test]
fn device_masks_and_a_secondary_from_another_pass_leave_the_program_valid() {
    assert_eq!(draws(&Run::subject("", "device group").results(), "IAPrimitives"), [Ok(3)]);
    let ran =
        Run::subject("--one-run --frame-boundary submit --frames 0", "kept secondary").finish();
    assert_eq!(draws(&ran.expect(0, "samples no secondary").unwrap(), "IAPrimitives"), [Ok(2)]);
}

#[test]
fn indirect_commands_have_their_real_counts_and_their_buffers_name() {
    let results = Run::subject("", "indirect").results();
    assert_eq!(
        outline(&results, "CSInvocations")[..3],
        ["vkCmdUpdateBuffer 0", "vkCmdDispatch 8", "vkCmdDispatchIndirect 144"]
    );
    assert_eq!(
        outline(&results, "SamplesPassed")[4..],
        [".vkCmdDrawIndirect 20", ".vkCmdDrawIndirectCount 40"]
    );
    let last = results.rows().next_back().unwrap();
    assert_eq!(
        ["arguments", "objects"].map(|key| last.attribute(key)),
        [Some("maxDrawCount=5"), Some("arguments")]
    );
}

#[test]
fn a_size_is_shown_for_both_kinds_of_copy_and_for_a_whole_buffer() {
    let results = Run::script("--counters IAPrimitives", "fill copy:16 go").results();
    let arguments: Vec<_> = results.rows().map(|row| row.attribute("arguments").unwrap()).collect();
    assert_eq!(arguments, ["size=VK_WHOLE_SIZE", "regionCount=1 size=16"]);
}

#[cfg(target_os = "linux")]
#[test]
fn one_call_that_executes_secondaries_is_split_only_to_reset_queries() {
    let mut run = Run::subject("--counters IAPrimitives,CSInvocations", "executed together");
    let (folder, layer) = (tempfile::tempdir().unwrap(), "VK_LAYER_LUNARG_gfxreconstruct");
    let file = folder.path().join("calls.gfxr");
    run.command.env("VK_INSTANCE_LAYERS", layer).env("GFXRECON_CAPTURE_FILE", &file);
    run.command.env("GFXRECON_CAPTURE_FILE_TIMESTAMP", "false");
    let results = run.results();
    assert_eq!(draws(&results, "IAPrimitives"), [1, 2, 3].map(Ok));
    assert_eq!(
        outline(&results, "CSInvocations")[4..],
        ["vkCmdDispatch 8", "vkCmdDispatch 16", "vkCmdDispatch 8"]
    );
    let mut convert = std::process::Command::new("gfxrecon-convert");
    let calls = convert.args(["--output", "stdout"]).arg(file).output().unwrap().stdout;
    // One in the render pass; outside it, one more for the secondary that comes again.
    assert_eq!(String::from_utf8_lossy(&calls).matches("vkCmdExecuteCommands").count(), 3);
}

#[cfg(target_os = "linux")]
#[test]
fn nested_secondaries_get_their_rows_in_order() {
    let mut run = Run::subject("", "nested");
    run.command.envs(gpa_test_vulkan::newer_lavapipe(run.folder.path()));
    let results = run.results();
    let expected = ["render pass 7", ".outer 7", "..vkCmdDraw 1", "..vkCmdDraw 2", "..vkCmdDraw 4"];
    assert_eq!(outline(&results, "IAPrimitives"), expected);
    assert_timed(&results);
}

/// On RADV, which runs nothing here. The later launches start from the first one's identifier.
#[cfg(target_os = "linux")]
#[test]
fn a_pipeline_from_a_module_identifier_has_the_id_of_its_code_in_every_launch() {
    let mut run = Run::subject("--relaunch --counters GPUTime,CSInvocations", "module identifier");
    run.command
        .envs(gpa_test_vulkan::radv_environment("NAVI21"))
        .env_remove("MESA_SHADER_CACHE_DISABLE");
    run.command.env("MESA_SHADER_CACHE_DIR", run.folder.path());
    let results = run.results();
    let ids: Vec<_> = results.rows().map(|row| row.attribute("pipeline").unwrap()).collect();
    assert!(ids.len() == 3 && ids[0] == ids[1] && ids[0] != ids[2], "{ids:?}");
}
