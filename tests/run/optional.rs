//! What Debian's software driver cannot do. Each test fails on a device without its extensions.

use gpa_core::{MissingKind, Results, SampleKind};

use crate::support::*;

const COUNTERS: &str = "--counters GPUTime,IAVertices,CSInvocations,SamplesPassed";

/// Profiles a scenario, all of whose rows must get a time.
fn profile(options: &str, scenario: &str) -> Results {
    let results = Run::subject(options, scenario).results();
    assert!(!results.column("GPUTime").unwrap().has_missing());
    results
}

fn rows(results: &Results) -> Vec<(SampleKind, &str)> {
    results.rows().map(|row| (row.kind(), row.label())).collect()
}

fn attributes<'a>(results: &'a Results, key: &str) -> Vec<&'a str> {
    results.rows().map(|row| row.attribute(key).unwrap_or_default()).collect()
}

#[test]
#[ignore = "needs a device with mesh shaders"]
fn mesh_draws_count_mesh_invocations_and_no_vertices() {
    let results = profile(&format!("{COUNTERS},MSInvocations,CInvocations"), "meshes");
    let expected = [
        "render pass 180",
        ".vkCmdDraw 10",
        ".vkCmdDrawMeshTasksEXT 50",
        ".vkCmdDrawMeshTasksIndirectEXT 30",
        ".vkCmdDrawMeshTasksIndirectCountEXT 70",
        ".vkCmdDraw 20",
    ];
    assert_eq!(outline(&results, "SamplesPassed")[1..], expected);
    assert_eq!(draws(&results, "MSInvocations"), [0, 5, 3, 7, 0].map(Ok));
    assert_eq!(draws(&results, "IAVertices"), [3, 0, 0, 0, 6].map(Ok));
    assert_eq!(draws(&results, "CInvocations")[1..4], [Err(MissingKind::Unmeasurable); 3]);
    let arguments = ["groupCountX=5 groupCountY=1 groupCountZ=1", "drawCount=1", "maxDrawCount=9"];
    assert_eq!(attributes(&results, "arguments")[3..6], arguments);
}

#[test]
#[ignore = "needs a device with shader objects and mesh shaders"]
fn the_pipeline_id_follows_the_shader_objects_that_are_bound() {
    let results = profile(COUNTERS, "shader objects");
    let dispatches = ["vkCmdDispatch 8", "vkCmdDispatch 32", "vkCmdDispatch 8"];
    assert_eq!(outline(&results, "CSInvocations")[..3], dispatches);
    assert_eq!(draws(&results, "SamplesPassed"), [Ok(10), Ok(20)]);
    let [small, large, small_again, _, shaded, unshaded] = attributes(&results, "pipeline")[..]
    else {
        panic!("{:?}", rows(&results));
    };
    assert_eq!(small, small_again);
    assert_eq!(std::collections::BTreeSet::from(["", small, large, shaded, unshaded]).len(), 5);
}

#[test]
#[ignore = "needs a device with acceleration structures"]
fn building_and_copying_an_acceleration_structure_get_rows() {
    let results = profile(COUNTERS, "acceleration structures");
    let expected = [
        (SampleKind::Dispatch, "vkCmdBuildAccelerationStructuresKHR"),
        (SampleKind::Transfer, "vkCmdCopyAccelerationStructureKHR"),
        (SampleKind::Dispatch, "vkCmdDispatch"),
    ];
    assert_eq!(rows(&results), expected);
    assert_eq!(attributes(&results, "arguments")[0], "infoCount=1");
    // A driver may build with compute shaders of its own, which must not reach the next row.
    assert_eq!(outline(&results, "CSInvocations")[2], "vkCmdDispatch 8");
}

#[test]
#[ignore = "needs a device with ray tracing pipelines"]
fn traces_get_rows_and_a_deferred_pipeline_has_the_id_of_its_shaders() {
    let results = profile(COUNTERS, "rays");
    let commands = ["vkCmdTraceRaysKHR", "vkCmdTraceRaysIndirectKHR", "vkCmdTraceRaysIndirect2KHR"];
    assert_eq!(rows(&results), commands.map(|command| (SampleKind::Dispatch, command)));
    assert_eq!(attributes(&results, "arguments")[0], "width=4 height=3 depth=2");
    assert_eq!(attributes(&results, "pipeline_name"), ["deferred", "", ""]);
    let ids = attributes(&results, "pipeline");
    assert!(!ids[0].is_empty() && ids == [ids[0]; 3], "{ids:?}");
}

#[test]
#[ignore = "needs a device with generated commands"]
fn a_command_buffer_that_preprocesses_commands_is_never_recorded_again() {
    let ran = Run::subject("--counters SamplesPassed", "preprocessed").finish();
    ran.expect(0, "measured only once, as it ran, because its vkCmdPreprocessGeneratedCommandsEXT");
}

#[test]
#[ignore = "needs a device with generated commands and mesh shaders"]
fn generated_commands_are_dispatches_draws_or_mesh_draws_by_their_stages() {
    let results = profile(&format!("{COUNTERS},MSInvocations"), "generated");
    assert_eq!(rows(&results)[1], (SampleKind::Dispatch, "vkCmdExecuteGeneratedCommandsEXT"));
    let invocations = results.row(1).unwrap().value("CSInvocations").unwrap();
    let counted = (!results.device.name.contains("NVIDIA")).then_some(48);
    assert_eq!(invocations.as_u64(), counted, "NVIDIA's driver gives 0, which must be missing");
    assert_eq!(draws(&results, "IAVertices"), [Ok(12), Ok(0)]);
    assert_eq!(draws(&results, "MSInvocations"), [Ok(0), Ok(10)]);
    assert_eq!(draws(&results, "SamplesPassed"), [Ok(40), Ok(100)]);
}

#[test]
#[ignore = "needs a device with shader objects and mesh shaders"]
fn a_heavy_draw_after_a_tiny_one_has_nearly_all_of_their_isolated_time() {
    let ran = Run::subject("--frame-boundary submit --top 1", "tiny and heavy").finish();
    assert!(ran.printed.contains("vertexCount=300000"), "{}", ran.printed);
    println!("{}", ran.printed);
    let results = ran.expect(0, "").unwrap();
    let [Ok(tiny), Ok(heavy)] = draws(&results, "IsolatedTime")[..] else { panic!("{results:?}") };
    println!("IsolatedTime {tiny} and {heavy}; GPUTime {:?}", draws(&results, "GPUTime"));
    assert!(heavy > 9 * tiny);
}
