//! Instrumented modules of every stage pass the validator.

use gpa_spirv::{FragmentMode, Options, Stage, describe, entry_points, instrument};

use crate::{
    all_options, only_entry,
    tools::{assemble, assert_valid, glsl, glsl_with, optimize, wgsl},
};

const SHARED: &str = "layout(binding = 0) readonly buffer Data { int data[]; };
    float work() {
        float sum = 0;
        for (int i = 0; i < data[0]; i++) {
            switch (data[i]) { case 1: continue; case 2: return sum; default: sum += sin(sum); }
        }
        return sum;
    }\n";
const MESH: &str = "GL_EXT_mesh_shader";
const RAYS: &str = "GL_EXT_ray_tracing";

/// The stage, its file's extension, the GLSL extension that it needs, its declarations, and its body.
const STAGES: [(Stage, &str, &str, &str, &str); 16] = [
    (Stage::Vertex, "vert", "", "", "gl_Position = vec4(work());"),
    (
        Stage::TessellationControl,
        "tesc",
        "",
        "layout(vertices = 3) out;",
        "barrier(); gl_TessLevelInner[0] = work();",
    ),
    (Stage::TessellationEvaluation, "tese", "", "layout(quads) in;", "gl_Position = vec4(work());"),
    (
        Stage::Geometry,
        "geom",
        "",
        "layout(points) in; layout(points, max_vertices = 1) out;",
        "if (work() > 0) EmitVertex();",
    ),
    (
        Stage::Fragment,
        "frag",
        "GL_ARB_fragment_shader_interlock",
        "layout(pixel_interlock_ordered) in;",
        "beginInvocationInterlockARB(); if (work() > 0) discard; endInvocationInterlockARB();",
    ),
    (Stage::Compute, "comp", "", "layout(local_size_x_id = 1) in;", "barrier(); work();"),
    (Stage::Task, "task", MESH, "", "EmitMeshTasksEXT(uint(work()), 1, 1);"),
    (Stage::Task, "task", "GL_NV_mesh_shader", "", "gl_TaskCountNV = uint(work());"),
    (
        Stage::Mesh,
        "mesh",
        MESH,
        "layout(points, max_vertices = 1, max_primitives = 1) out;",
        "SetMeshOutputsEXT(uint(work()), 1);",
    ),
    (
        Stage::Mesh,
        "mesh",
        "GL_NV_mesh_shader",
        "layout(points, max_vertices = 1, max_primitives = 1) out;",
        "gl_PrimitiveCountNV = uint(work());",
    ),
    (
        Stage::RayGeneration,
        "rgen",
        RAYS,
        "layout(location = 0) callableDataEXT float v;",
        "v = work(); executeCallableEXT(0, 0);",
    ),
    (Stage::Intersection, "rint", RAYS, "", "while (reportIntersectionEXT(work(), 0)) work();"),
    (
        Stage::AnyHit,
        "rahit",
        RAYS,
        "",
        "if (work() > 0) ignoreIntersectionEXT; if (work() < 0) terminateRayEXT;",
    ),
    (
        Stage::ClosestHit,
        "rchit",
        RAYS,
        "layout(location = 0) rayPayloadInEXT float v;",
        "v = work();",
    ),
    (Stage::Miss, "rmiss", RAYS, "layout(location = 0) rayPayloadInEXT float v;", "v = work();"),
    (
        Stage::Callable,
        "rcall",
        RAYS,
        "layout(location = 0) callableDataInEXT float v;",
        "v = work();",
    ),
];

fn assert_all_valid(code: &[u32]) {
    assert_valid(code);
    for entry in entry_points(code).unwrap() {
        for options in [Options::default(), all_options(FragmentMode::CountOnly)[3]] {
            let code = instrument(code, &entry, options).unwrap().code(0x1234_5678_9abc_def0);
            assert_valid(&code);
            assert_eq!(only_entry(&code), entry);
        }
    }
}

#[test]
fn every_stage_from_glslang_with_each_kind_of_debug_information() {
    for (stage, suffix, extension, declarations, body) in STAGES {
        let needs = if extension.is_empty() {
            String::new()
        } else {
            format!("#extension {extension}: require\n")
        };
        let source = format!("{needs}{SHARED}{declarations}\nvoid main() {{ {body} }}");
        let oldest = if [MESH, RAYS].contains(&extension) { "spirv1.4" } else { "spirv1.0" };
        let compile = |flags: &[&str]| glsl_with(&format!("test.{suffix}"), flags, &source);
        let plain = compile(&["--target-env", oldest]);
        assert_eq!(only_entry(&plain).stage, stage);
        assert_all_valid(&optimize(&plain));
        assert_all_valid(&compile(&["--target-env", oldest, "-g"]));
        assert_all_valid(&compile(&["--target-env", "vulkan1.3"]));
        assert_all_valid(&compile(&["--target-env", "vulkan1.2", "-gVS"]));
    }
}

#[test]
fn entry_points_from_naga_that_share_a_function() {
    let source = "fn work(n: u32) -> f32 { var v = 0.0; for (var i = 0u; i < n; i++) { v += 1; } return v; }
        @vertex fn vertex(@builtin(vertex_index) n: u32) -> @builtin(position) vec4f { return vec4f(work(n)); }
        @fragment fn fragment() -> @location(0) vec4f { if work(3) > 1 { discard; } return vec4f(); }
        var<workgroup> total: f32;
        @compute @workgroup_size(4) fn compute() { total = work(2); }";
    for version in [(1, 0), (1, 3), (1, 4), (1, 6)] {
        assert_all_valid(&wgsl(source, version));
    }
}

#[test]
fn a_wide_switch_a_loop_of_one_block_and_a_block_that_is_never_reached() {
    let code = assemble(
        r#"OpCapability Shader OpCapability Int64 OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main" OpExecutionMode %main LocalSize 1 1 1
        %void = OpTypeVoid %fn = OpTypeFunction %void %bool = OpTypeBool %long = OpTypeInt 64 1
        %one = OpConstant %long 1
        %main = OpFunction %void None %fn
        %1 = OpLabel OpBranch %2
        %2 = OpLabel %i = OpPhi %long %one %1 %next %2 %next = OpIAdd %long %i %one
            %more = OpSLessThan %bool %next %i OpLoopMerge %3 %2 None OpBranchConditional %more %2 %3
        %3 = OpLabel OpSelectionMerge %6 None OpSwitch %i %4 -5000000000 %5 7 %4
        %4 = OpLabel OpReturn
        %5 = OpLabel OpReturn
        %6 = OpLabel OpUnreachable
        OpFunctionEnd"#,
    );
    assert_all_valid(&code);
    let shader = instrument(&code, &only_entry(&code), Options::default()).unwrap();
    let labels: Vec<_> = shader.blocks(&[]).iter().map(|block| block.label).collect();
    assert_eq!((labels, shader.counters()), (vec![1, 2, 3, 4, 5], 3));
    assert!(!shader.counts_divergence());
}

#[test]
fn only_what_the_options_ask_for_is_added() {
    let code = glsl_with("test.frag", &[], "void main() {}");
    let entry = only_entry(&code);
    let added = |options| {
        let shader = instrument(&code, &entry, options).unwrap();
        assert!(shader.counts_divergence());
        let code = shader.code(0);
        let found = describe(&code, &entry).unwrap();
        (code[1], found.has_early_tests, found.drops_coverage)
    };
    assert_eq!(added(all_options(FragmentMode::AsGiven)[1]), (0x1_0000, false, false));
    assert_eq!(added(all_options(FragmentMode::EarlyTests)[0]), (0x1_0000, true, false));
    assert_eq!(added(all_options(FragmentMode::CountOnly)[2]), (0x1_0300, true, true));
    assert_all_valid(&glsl("test.frag", "layout(early_fragment_tests) in; void main() {}"));
}
